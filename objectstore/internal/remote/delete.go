package remote

import (
	"context"
	"errors"
	"io/fs"
	"sync"

	"golang.org/x/sync/errgroup"
)

// DeleteWorkers is how many single deletions are sent at once.
const DeleteWorkers = 16

// DeleteEach is Bucket.Delete by a request for each key.
func DeleteEach(ctx context.Context, keys []string, remove func(ctx context.Context, key string) error) (map[string]error, error) {
	var mu sync.Mutex
	failures := map[string]error{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(DeleteWorkers)
	for _, key := range keys {
		group.Go(func() error {
			err := remove(ctx, key)
			if errors.Is(err, ErrBusy) || errors.Is(err, ErrNoAnswer) {
				return err
			} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
				mu.Lock()
				defer mu.Unlock()
				failures[key] = err
			}
			return nil
		})
	}
	return failures, group.Wait()
}
