package azure

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"deltad/objectstore/internal/remote"
)

// Delete tries a batch. What that does not settle goes one by one, since not every kind of account takes batches.
func (b *bucket) Delete(ctx context.Context, keys []string) (map[string]error, error) {
	deleted, err := b.deleteBatch(ctx, keys)
	if errors.Is(err, remote.ErrBusy) {
		return nil, err
	}
	var left []string
	for i, key := range keys {
		if !deleted[i] {
			left = append(left, key)
		}
	}
	return remote.DeleteEach(ctx, left, b.deleteOne)
}

func (b *bucket) deleteOne(ctx context.Context, key string) error {
	if _, err := b.client.NewBlobClient(key).Delete(ctx, nil); !errors.Is(err, fs.ErrNotExist) {
		return translate(err)
	}
	return nil
}

func (b *bucket) deleteBatch(ctx context.Context, keys []string) (map[int]bool, error) {
	batch, err := b.client.NewBatchBuilder()
	for i := 0; err == nil && i < len(keys); i++ {
		err = batch.Delete(keys[i], nil)
	}
	if err != nil || len(keys) == 1 {
		return nil, err
	}
	out, err := b.client.SubmitBatch(ctx, batch, nil)
	if err != nil {
		return nil, err
	}
	deleted := map[int]bool{}
	for _, response := range out.Responses {
		if response.ContentID != nil && response.Error == nil {
			deleted[*response.ContentID] = true
		}
	}
	return deleted, nil
}

func (b *bucket) Prune(ctx context.Context, folders []string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(remote.DeleteWorkers)
	for _, folder := range folders {
		group.Go(func() error {
			out, err := b.client.NewBlobClient(folder).GetProperties(ctx, nil)
			if err == nil && isFolder(out.Metadata) {
				err = b.deleteOne(ctx, folder)
			}
			if refusal, ok := errors.AsType[*remote.Error](err); ok && (refusal.Status == http.StatusConflict || refusal.Status == http.StatusNotFound) {
				return nil // it is not empty, or gone
			}
			return translate(err)
		})
	}
	return group.Wait()
}

// AbortUploads has nothing to do: Azure drops the blocks of an unfinished upload after a week.
func (b *bucket) AbortUploads(context.Context, string, time.Time) error { return nil }
