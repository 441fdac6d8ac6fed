package objectstore

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"deltad/objectstore/internal/azure"
	"deltad/objectstore/internal/cache"
	"deltad/objectstore/internal/gcs"
	"deltad/objectstore/internal/remote"
	"deltad/objectstore/internal/s3"
)

// ErrCacheFull means that the files which are in use do not fit in the cache.
var ErrCacheFull = cache.ErrFull

// Passing marks fetches of files that are read once. Their copies are the first to leave the cache.
func Passing(ctx context.Context) context.Context { return cache.Passing(ctx) }

// Overdrawing marks fetches that take room beyond the cache's size, until their release, rather than fail with ErrCacheFull.
func Overdrawing(ctx context.Context) context.Context { return cache.Overdrawing(ctx) }

// Access says how to reach buckets. What it leaves empty is found as the vendor's SDK finds it.
type Access struct {
	// Bucket is "s3://name", "gs://name", "az://name" or "abfss://name@account.dfs.core.windows.net", or for all buckets
	// of a kind that have no entry of their own, "s3://", "gs://" or "az://".
	Bucket    string
	Endpoint  string
	Anonymous bool

	Region, Profile                            string
	PathStyle                                  *bool // by default, true with an endpoint
	AccessKeyID, SecretAccessKey, SessionToken string

	// Account is the Azure account that az:// means.
	Account                                string
	AccountKey, SASToken, ConnectionString string

	// CredentialsFile holds the key of a service account of Google's.
	CredentialsFile string

	// STSEndpoint is where Lend asks on S3 and at Google, and RoleARN the role whose rights it narrows on S3.
	STSEndpoint, RoleARN string
}

// Stores is the Store for every kind of location: local disk, S3, Azure and Google Cloud Storage.
type Stores struct {
	access []Access
	local  *local
	cache  *cache.Cache
	spool  string

	mu      sync.Mutex
	buckets map[string]*cloud
}

var _ Store = (*Stores)(nil)

// NewStores returns the stores. It makes no request. Files of a cloud store can be fetched once UseCache is called.
func NewStores(access []Access) *Stores {
	return &Stores{access: access, local: newLocal(), buckets: map[string]*cloud{}}
}

// UseCache keeps fetched files in a local folder, which nothing else may use, of at most size bytes.
// It must be called before the stores are used.
func (s *Stores) UseCache(dir string, size int64) (err error) {
	s.spool = dir
	s.cache, err = cache.Open(dir, size)
	return err
}

// Resolve is the package's Resolve for every kind of location.
func (s *Stores) Resolve(text string) (string, error) {
	if scheme := Scheme(text); scheme == "" || scheme == "file" {
		return Resolve(text)
	}
	a, _, err := s.find(text)
	if err != nil {
		return "", err
	}
	return a.asStored().String(), nil
}

// CacheSize returns the bytes in the cache of UseCache.
func (s *Stores) CacheSize() int64 { return s.cache.Size() }

// CacheLimit returns the size that UseCache was given.
func (s *Stores) CacheLimit() int64 { return s.cache.Limit() }

// BucketOf returns the location of the bucket that holds a resolved cloud location.
func BucketOf(location string) string {
	a, _ := parseAddress(location, "")
	return a.root()
}

func (s *Stores) entry(bucket string) Access {
	for _, access := range s.access {
		if access.Bucket == bucket {
			return access
		}
	}
	return Access{}
}

// find reads a location, and returns the entry for its bucket.
func (s *Stores) find(location string) (address, Access, error) {

	allAzure := s.entry("az://")
	_, rest, _ := strings.Cut(location, "://")
	name, _, _ := strings.Cut(rest, "/")
	short := s.entry("az://" + name)
	account := cmp.Or(short.account(), allAzure.account(), environment().account())
	a, err := parseAddress(location, account)
	if err != nil {
		return a, Access{}, err
	}
	all := s.entry(string(a.vendor))
	for _, access := range s.access {
		if own, err := parseAddress(access.Bucket, cmp.Or(access.account(), account)); err == nil && own.root() == a.root() {
			if a.vendor != vendorAzure || cmp.Or(all.Account, a.account) == a.account {
				access.Endpoint = cmp.Or(access.Endpoint, all.Endpoint)
			}
			access.Account = a.account
			return a, access, nil
		}
	}
	if a.vendor == vendorAzure && all.Account != "" && all.Account != a.account {
		return a, Access{}, nil // one account's endpoint and credentials are not for another
	}
	return a, all, nil
}

func openBucket(ctx context.Context, a address, o Access) (remote.Bucket, error) {
	switch a.vendor {
	case vendorGoogle:
		return gcs.Open(ctx, a.bucket, gcs.Options{Endpoint: o.Endpoint, STSEndpoint: o.STSEndpoint, CredentialsFile: o.CredentialsFile, Anonymous: o.Anonymous})
	case vendorS3:
		return s3.Open(ctx, a.bucket, s3.Options{
			Endpoint: o.Endpoint, Region: o.Region, Profile: o.Profile, PathStyle: o.PathStyle, Anonymous: o.Anonymous,
			AccessKeyID: o.AccessKeyID, SecretAccessKey: o.SecretAccessKey, SessionToken: o.SessionToken,
			STSEndpoint: o.STSEndpoint, RoleARN: o.RoleARN,
		})
	default:
	}
	o, err := o.forAccount(a.account)
	if err != nil {
		return nil, err
	}
	return azure.Open(a.bucket, azure.Options{
		Account: a.account, Endpoint: cmp.Or(o.Endpoint, "https://"+a.account+".blob."+a.domain), Anonymous: o.Anonymous,
		AccountKey: cmp.Or(o.setting("AccountKey"), o.AccountKey), SASToken: o.SASToken, ConnectionString: o.ConnectionString,
	})
}

// of returns the store that serves a location.
func (s *Stores) of(ctx context.Context, location string) (Store, error) {
	if IsLocal(location) {
		return s.local, nil
	}
	a, access, err := s.find(location)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	store := s.buckets[a.root()]
	s.mu.Unlock()
	if store != nil {
		return store, nil
	}
	bucket, err := openBucket(ctx, a, access)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, fmt.Errorf("open %s: %w", a.root(), err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.buckets[a.root()] == nil {
		s.buckets[a.root()] = &cloud{bucket: bucket, account: a.account, cache: s.cache, spool: s.spool, probing: make(chan struct{}, 1)}
	}
	return s.buckets[a.root()], nil
}

// cloudOf returns the bucket behind a store that serves a location, or nil. A store that wraps another, and adds nothing
// to its Fetch and Delete, says so with a method Unwrap.
func cloudOf(ctx context.Context, store Store, location string) (_ *cloud, err error) {
	type wrapper interface{ Unwrap() Store }
	for w, ok := store.(wrapper); ok; w, ok = store.(wrapper) {
		store = w.Unwrap()
	}
	if s, ok := store.(*Stores); ok {
		store, err = s.of(ctx, location)
	}
	c, _ := store.(*cloud)
	return c, err
}

// toWrite is of for a write, which has had no effect if there is no store.
func (s *Stores) toWrite(ctx context.Context, location string) (Store, error) {
	store, err := s.of(ctx, location)
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", err, ErrNotWritten)
	}
	return store, nil
}
