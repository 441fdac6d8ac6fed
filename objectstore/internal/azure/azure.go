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
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/service"

	"deltad/objectstore/internal/remote"
)

// Options say where an account is and how to log in. Without credentials, the SDK's default chain is used.
type Options struct {
	Account, Endpoint                      string
	AccountKey, SASToken, ConnectionString string
	Anonymous                              bool
}

const (
	// apiVersion is one that every account accepts. The SDK's own reaches some regions only months after its release.
	apiVersion = "2023-11-03"
	blockSize  = 16 << 20
	// folderKey is the metadata by which an account with a hierarchical namespace shows a folder as a blob.
	folderKey = "hdi_isfolder"
)

type bucket struct {
	client *container.Client
	name   string
	// key or identity can sign a SAS. Either may be nil.
	key      *container.SharedKeyCredential
	identity *service.Client
}

// Open returns a container.
func Open(name string, o Options) (_ remote.Bucket, err error) {
	b := &bucket{name: name}
	if o.AccountKey != "" && !o.Anonymous {
		if b.key, err = container.NewSharedKeyCredential(o.Account, o.AccountKey); err != nil {
			return nil, errors.New("the account key is not base64")
		}
	}
	if b.client, err = b.newClient(name, o); err != nil {
		return nil, err
	}
	return b, nil
}

func (b *bucket) newClient(name string, o Options) (*container.Client, error) {
	options := &container.ClientOptions{ClientOptions: azcore.ClientOptions{
		Transport: remote.Client, Retry: policy.RetryOptions{MaxRetries: -1}, PerCallPolicies: []policy.Policy{adapter{}},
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
		return container.NewClientWithSharedKeyCredential(address, b.key, options)
	case o.SASToken != "":
		return container.NewClientWithNoCredential(address+"?"+strings.TrimPrefix(o.SASToken, "?"), options)
	}
	credential, err := azidentity.NewDefaultAzureCredential(nil)
	if err == nil {
		b.identity, err = service.NewClient(o.Endpoint, credential, &service.ClientOptions{ClientOptions: options.ClientOptions})
	}
	if err != nil {
		return nil, err
	}
	return container.NewClient(address, credential, options)
}

// adapter is what every request passes through.
type adapter struct{}

func (adapter) Do(request *policy.Request) (response *http.Response, err error) {
	request.Raw().Header["x-ms-version"] = []string{apiVersion} // as the SDK spells it
	err = remote.Retry(request.Raw().Context(), func(ctx context.Context) (err error) {
		attempt := request.Clone(ctx)
		if request.Body() != nil { // the SDK closes what it has sent
			if err := attempt.SetBody(streaming.NopCloser(request.Body()), request.Raw().Header.Get("Content-Type")); err != nil {
				return err
			}
		}
		if response, err = attempt.Next(); err != nil || response.StatusCode < http.StatusMultipleChoices { //nolint:bodyclose // the SDK does
			return translate(err)
		}
		var failure struct{ Code, Message string }
		_ = runtime.UnmarshalAsXML(response, &failure) // it closes the body, which a HEAD or a gateway leaves empty
		return remote.Refusal(response, cmp.Or(response.Header.Get("x-ms-error-code"), failure.Code), failure.Message)
	})
	return response, err
}

func translate(err error) error {
	if refusal, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return &remote.Error{Status: refusal.StatusCode, Code: refusal.ErrorCode}
	}
	return remote.Unanswered(err)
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
	return func(yield func(remote.Info, error) bool) {
		var from, marker *string
		if after != "" && !recursive { // with folders, a recursive listing has an order of its own
			from = &after
		}
		for more := true; more; {
			items, next, err := b.page(remote.Slow(ctx), prefix, from, marker, recursive)
			if refusal, ok := errors.AsType[*remote.Error](err); ok && refusal.Status == http.StatusBadRequest && from != nil {
				from = nil // not every account knows it
				continue
			} else if err != nil {
				yield(remote.Info{}, err)
				return
			}
			for _, item := range items {
				found := info(*item.Name, item.Properties.ContentLength, item.Properties.LastModified, item.Properties.ETag)
				if found.Folder = isFolder(item.Metadata); !yield(found, nil) {
					return
				}
			}
			marker, more = next, next != nil && *next != ""
		}
	}
}

func (b *bucket) page(ctx context.Context, prefix string, from, marker *string, recursive bool) (_ []*container.BlobItem, next *string, _ error) {
	include := container.ListBlobsInclude{Metadata: true}
	if recursive {
		page, err := b.client.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{Prefix: &prefix, Marker: marker, Include: include}).NextPage(ctx)
		if err != nil {
			return nil, nil, translate(err)
		}
		return page.Segment.BlobItems, page.NextMarker, nil
	}
	options := &container.ListBlobsHierarchyOptions{Prefix: &prefix, StartFrom: from, Marker: marker, Include: include}
	page, err := b.client.NewListBlobsHierarchyPager("/", options).NextPage(ctx)
	if err != nil {
		return nil, nil, translate(err)
	}
	return page.Segment.BlobItems, page.NextMarker, nil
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
