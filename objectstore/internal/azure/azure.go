// Package azure reaches a container of Azure Blob Storage or ADLS Gen2, through the Blob API, which serves both.
package azure

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"golang.org/x/sync/errgroup"

	"deltad/objectstore/internal/remote"
)

// Options say where an account is and how to log in. Without credentials, the SDK's default chain is used.
type Options struct {
	Account, Endpoint                      string
	AccountKey, SASToken, ConnectionString string
	Anonymous                              bool
}

const (
	blockSize = 16 << 20
	// folderKey is the metadata by which an account with a hierarchical namespace shows a folder as a blob.
	folderKey = "hdi_isfolder"
)

type bucket struct{ client *container.Client }

// Open returns a container.
func Open(name string, o Options) (remote.Bucket, error) {
	client, err := newClient(name, o)
	if err != nil {
		return nil, err
	}
	return &bucket{client}, nil
}

func newClient(name string, o Options) (*container.Client, error) {
	options := &container.ClientOptions{ClientOptions: azcore.ClientOptions{
		Transport: remote.Client,
		Retry:     policy.RetryOptions{MaxRetries: remote.Attempts - 1, RetryDelay: remote.MaxDelay / 5, MaxRetryDelay: remote.MaxDelay},
	}}
	address := runtime.JoinPaths(o.Endpoint, url.PathEscape(name))
	switch {
	case o.Anonymous:
		return container.NewClientWithNoCredential(address, options)
	case o.ConnectionString != "":
		client, err := container.NewClientFromConnectionString(o.ConnectionString, name, options)
		if err != nil {
			return nil, errors.New("the connection string is not valid")
		}
		return client, nil
	case o.AccountKey != "":
		key, err := container.NewSharedKeyCredential(o.Account, o.AccountKey)
		if err != nil {
			return nil, errors.New("the account key is not base64")
		}
		return container.NewClientWithSharedKeyCredential(address, key, options)
	case o.SASToken != "":
		return container.NewClientWithNoCredential(address+"?"+strings.TrimPrefix(o.SASToken, "?"), options)
	}
	credential, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return nil, err
	}
	return container.NewClient(address, credential, options)
}

func translate(err error) error {
	if refusal, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return &remote.Error{Status: refusal.StatusCode, Code: refusal.ErrorCode}
	}
	return remote.WithoutURL(err)
}

func info(key string, size *int64, modified *time.Time, etag *azcore.ETag) remote.Info {
	return remote.Info{
		Key: key, Size: *cmp.Or(size, new(int64)), ModTime: *cmp.Or(modified, new(time.Time)),
		ETag: strings.Trim(string(*cmp.Or(etag, new(azcore.ETag))), `"`),
	}
}

func isFolder(metadata map[string]*string) bool {
	for key := range metadata {
		if strings.EqualFold(key, folderKey) {
			return true
		}
	}
	return false
}

func (b *bucket) Get(ctx context.Context, key string, r remote.Range) (io.ReadCloser, remote.Info, error) {
	out, err := b.client.NewBlobClient(key).DownloadStream(ctx, &blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: r.Offset, Count: r.Length}})
	if err != nil {
		return nil, remote.Info{}, translate(err)
	}
	if isFolder(out.Metadata) {
		return nil, remote.Info{}, cmp.Or(out.Body.Close(), fs.ErrNotExist)
	}
	found := info(key, out.ContentLength, out.LastModified, out.ETag)
	if _, total, ok := strings.Cut(*cmp.Or(out.ContentRange, new(string)), "/"); ok {
		found.Size, _ = strconv.ParseInt(total, 10, 64) // a wrong size fails the read
	}
	return out.Body, found, nil
}

func (b *bucket) Head(ctx context.Context, key string) (remote.Info, error) {
	out, err := b.client.NewBlobClient(key).GetProperties(ctx, nil)
	if err != nil {
		return remote.Info{}, translate(err)
	}
	if isFolder(out.Metadata) {
		return remote.Info{}, fs.ErrNotExist
	}
	return info(key, out.ContentLength, out.LastModified, out.ETag), nil
}

func (b *bucket) List(ctx context.Context, prefix, after string, recursive bool) iter.Seq2[remote.Info, error] {
	var from *string
	if after != "" {
		from = &after
	}
	include := container.ListBlobsInclude{Metadata: true}
	if recursive {
		pager := b.client.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{Prefix: &prefix, StartFrom: from, Include: include})
		return items(ctx, pager, func(page container.ListBlobsFlatResponse) []*container.BlobItem { return page.Segment.BlobItems })
	}
	pager := b.client.NewListBlobsHierarchyPager("/", &container.ListBlobsHierarchyOptions{Prefix: &prefix, StartFrom: from, Include: include})
	return items(ctx, pager, func(page container.ListBlobsHierarchyResponse) []*container.BlobItem { return page.Segment.BlobItems })
}

func items[Page any](ctx context.Context, pager *runtime.Pager[Page], of func(Page) []*container.BlobItem) iter.Seq2[remote.Info, error] {
	return func(yield func(remote.Info, error) bool) {
		for pager.More() {
			page, err := pager.NextPage(ctx)
			if err != nil {
				yield(remote.Info{}, translate(err))
				return
			}
			for _, item := range of(page) {
				if p := item.Properties; !isFolder(item.Metadata) && !yield(info(*item.Name, p.ContentLength, p.LastModified, p.ETag), nil) {
					return
				}
			}
		}
	}
}

func conditions(c remote.Condition) *blob.AccessConditions {
	modified := &blob.ModifiedAccessConditions{}
	if c.Absent {
		modified.IfNoneMatch = new(azcore.ETagAny)
	} else if c.ETag != "" {
		modified.IfMatch = new(azcore.ETag(`"` + c.ETag + `"`))
	}
	return &blob.AccessConditions{ModifiedAccessConditions: modified}
}

func (b *bucket) Put(ctx context.Context, key string, data []byte, c remote.Condition) (remote.Info, error) {
	out, err := b.client.NewBlockBlobClient(key).Upload(ctx, streaming.NopCloser(bytes.NewReader(data)), &blockblob.UploadOptions{AccessConditions: conditions(c)})
	return info(key, new(int64(len(data))), out.LastModified, out.ETag), translate(err)
}

func (b *bucket) Upload(ctx context.Context, key string, file *os.File, c remote.Condition) error {
	_, err := b.client.NewBlockBlobClient(key).UploadFile(ctx, file, &blockblob.UploadFileOptions{
		BlockSize: blockSize, Concurrency: 4, AccessConditions: conditions(c),
	})
	return translate(err)
}

// Delete tries a batch. What that does not settle goes one by one, since not every kind of account takes batches.
func (b *bucket) Delete(ctx context.Context, keys []string) (map[string]error, error) {
	deleted := b.deleteBatch(ctx, keys)
	var (
		group    errgroup.Group
		mu       sync.Mutex
		failures = map[string]error{}
	)
	group.SetLimit(16)
	for i, key := range keys {
		if deleted[i] {
			continue
		}
		group.Go(func() error {
			if _, err := b.client.NewBlobClient(key).Delete(ctx, nil); err != nil && !errors.Is(translate(err), fs.ErrNotExist) {
				mu.Lock()
				defer mu.Unlock()
				failures[key] = translate(err)
			}
			return nil
		})
	}
	return failures, group.Wait()
}

func (b *bucket) deleteBatch(ctx context.Context, keys []string) map[int]bool {
	batch, err := b.client.NewBatchBuilder()
	for i := 0; err == nil && i < len(keys); i++ {
		err = batch.Delete(keys[i], nil)
	}
	if err != nil || len(keys) == 1 {
		return nil
	}
	out, err := b.client.SubmitBatch(ctx, batch, nil)
	if err != nil {
		return nil
	}
	deleted := map[int]bool{}
	for _, response := range out.Responses {
		if response.ContentID != nil && response.Error == nil {
			deleted[*response.ContentID] = true
		}
	}
	return deleted
}
