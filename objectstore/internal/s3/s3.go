// Package s3 reaches a bucket of S3, or of a store that speaks its protocol.
package s3

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/logging"

	"deltad/objectstore/internal/remote"
)

// Options override what the SDK finds by itself.
type Options struct {
	Endpoint, Region, Profile                  string
	PathStyle                                  *bool
	AccessKeyID, SecretAccessKey, SessionToken string
	Anonymous                                  bool
	// STSEndpoint and RoleARN are for Lend.
	STSEndpoint, RoleARN string
}

const (
	regionHeader = "X-Amz-Bucket-Region"
	partSize     = 16 << 20
	// abortTimeout is how long the parts of an upload that failed or was canceled may take to remove.
	abortTimeout = 2 * time.Second
)

type bucket struct {
	client  *s3.Client
	name    *string
	options Options
	// narrows is set once the store has held lent credentials to their policy.
	narrows atomic.Bool
}

// Open returns a bucket.
func Open(ctx context.Context, name string, o Options) (remote.Bucket, error) {
	load := []func(*config.LoadOptions) error{config.WithRegion(o.Region), config.WithSharedConfigProfile(o.Profile), config.WithLogger(logging.Nop{})}
	if o.Anonymous {
		load = append(load, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	} else if o.AccessKeyID != "" {
		load = append(load, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(o.AccessKeyID, o.SecretAccessKey, o.SessionToken)))
	}
	settings, err := config.LoadDefaultConfig(ctx, load...)
	if err != nil {
		return nil, err
	}
	client := s3.NewFromConfig(settings, func(c *s3.Options) {
		if o.Endpoint != "" {
			c.BaseEndpoint = &o.Endpoint
		}
		c.Region, c.HTTPClient = cmp.Or(c.Region, "us-east-1"), remote.Client
		c.UsePathStyle = *cmp.Or(o.PathStyle, new(c.BaseEndpoint != nil))
		// Many compatible stores know only the checksums that S3 has always required.
		c.RequestChecksumCalculation, c.ResponseChecksumValidation = aws.RequestChecksumCalculationWhenRequired, aws.ResponseChecksumValidationWhenRequired
		// The SDK repeats only what it signed with a wrong clock, which it then corrects.
		c.Retryer = retry.NewStandard(func(r *retry.StandardOptions) {
			r.MaxAttempts, r.MaxBackoff, r.RateLimiter = 2, time.Millisecond, ratelimit.None
			r.Retryables = []retry.IsErrorRetryable{retry.IsErrorRetryableFunc(isClockSkew)}
		})
		c.APIOptions = append(c.APIOptions, adapt)
	})
	if client.Options().BaseEndpoint == nil && o.Region == "" {
		client = inRegionOf(ctx, client, name)
	}
	return &bucket{client: client, name: &name, options: o}, nil
}

// inRegionOf asks S3 where a bucket is, which it tells even to those whom it refuses.
func inRegionOf(ctx context.Context, client *s3.Client, name string) *s3.Client {
	_, err := client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &name})
	if refusal, ok := errors.AsType[*remote.Error](err); ok && refusal.Region != "" {
		return s3.New(client.Options(), func(c *s3.Options) { c.Region = refusal.Region })
	}
	return client
}

func info(key string, size *int64, modified *time.Time, etag *string) remote.Info {
	return remote.Info{Key: key, Size: aws.ToInt64(size), ModTime: aws.ToTime(modified), ETag: strings.Trim(aws.ToString(etag), `"`)}
}

func (b *bucket) Get(ctx context.Context, key string, r remote.Range) (io.ReadCloser, remote.Info, error) {
	input := &s3.GetObjectInput{Bucket: b.name, Key: &key}
	if r.Length > 0 {
		input.Range = new(fmt.Sprintf("bytes=%d-%d", r.Offset, r.Offset+r.Length-1))
	}
	out, err := b.client.GetObject(ctx, input)
	if err != nil {
		return nil, remote.Info{}, translate(err)
	}
	found := info(key, out.ContentLength, out.LastModified, out.ETag)
	if _, total, ok := strings.Cut(aws.ToString(out.ContentRange), "/"); ok {
		found.Size, _ = strconv.ParseInt(total, 10, 64) // a wrong size fails the read
	}
	return out.Body, found, nil
}

func (b *bucket) Head(ctx context.Context, key string) (remote.Info, error) {
	out, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: b.name, Key: &key})
	if err != nil {
		return remote.Info{}, translate(err)
	}
	return info(key, out.ContentLength, out.LastModified, out.ETag), nil
}

func (b *bucket) List(ctx context.Context, prefix, after string, recursive bool) iter.Seq2[remote.Info, error] {
	input := &s3.ListObjectsV2Input{Bucket: b.name, Prefix: &prefix, EncodingType: types.EncodingTypeUrl}
	if after != "" {
		input.StartAfter = &after
	}
	if !recursive {
		input.Delimiter = new("/")
	}
	return func(yield func(remote.Info, error) bool) {
		for pages := s3.NewListObjectsV2Paginator(b.client, input); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				yield(remote.Info{}, translate(err))
				return
			}
			for _, o := range page.Contents {
				key, err := decodeKey(o.Key, page.EncodingType)
				if !yield(info(key, o.Size, o.LastModified, o.ETag), err) || err != nil {
					return
				}
			}
		}
	}
}

// decodeKey reads a listed key. XML cannot hold every character, so S3 is asked to escape them, which not every store does.
func decodeKey(key *string, encoding types.EncodingType) (string, error) {
	if encoding != types.EncodingTypeUrl {
		return aws.ToString(key), nil
	}
	return url.QueryUnescape(aws.ToString(key))
}

func headers(c remote.Condition) (ifNoneMatch, ifMatch *string) {
	if c.Absent {
		return new("*"), nil
	} else if c.ETag != "" {
		return nil, new(`"` + c.ETag + `"`)
	}
	return nil, nil
}

func (b *bucket) Put(ctx context.Context, key string, data []byte, c remote.Condition) (remote.Info, error) {
	input := &s3.PutObjectInput{Bucket: b.name, Key: &key, Body: bytes.NewReader(data)}
	input.IfNoneMatch, input.IfMatch = headers(c)
	out, err := b.client.PutObject(ctx, input)
	if err != nil {
		return remote.Info{}, translate(err)
	}
	when, _ := middleware.GetServerTime(out.ResultMetadata) // the reply has no Last-Modified
	return info(key, new(int64(len(data))), &when, out.ETag), nil
}

// Upload sends a condition even if it is given none, since a bucket's policy may demand one.
func (b *bucket) Upload(ctx context.Context, key string, file *os.File, c remote.Condition) error {
	if c != (remote.Condition{}) {
		return b.upload(ctx, key, file, c)
	}
	if err := b.upload(ctx, key, file, remote.Condition{Absent: true}); !errors.Is(err, remote.ErrCondition) {
		return err
	}
	old, err := b.Head(ctx, key)
	if err == nil {
		err = b.upload(ctx, key, file, remote.Condition{ETag: old.ETag})
	}
	if errors.Is(err, fs.ErrPermission) && b.deleteOne(ctx, key) == nil { // the policy allows only new objects
		err = b.upload(ctx, key, file, remote.Condition{Absent: true})
	}
	if errors.Is(err, remote.ErrCondition) || errors.Is(err, fs.ErrNotExist) {
		return nil // another write overlapped this one, and counts as the later
	}
	return err
}

func (b *bucket) upload(ctx context.Context, key string, file *os.File, c remote.Condition) error {
	stat, err := file.Stat()
	if err != nil {
		return err
	}
	uploader := transfermanager.New(b.client, func(o *transfermanager.Options) {
		o.PartSizeBytes, o.MultipartUploadThreshold, o.Concurrency = partSize, partSize, 4
		o.RequestChecksumCalculation, o.FailTimeout = aws.RequestChecksumCalculationWhenRequired, abortTimeout
	})
	for range remote.Attempts {
		input := &transfermanager.UploadObjectInput{Bucket: b.name, Key: &key, Body: io.NewSectionReader(file, 0, stat.Size())}
		input.IfNoneMatch, input.IfMatch = headers(c)
		// A conflict ends an upload in parts, and so does a completion whose reply was lost.
		if _, err = uploader.UploadObject(ctx, input); !isGone(err) {
			break
		}
	}
	return translate(err)
}
