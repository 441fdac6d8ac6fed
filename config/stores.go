package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/knadh/koanf/v2"

	"deltad/objectstore"
)

// storesKey is the one setting that only the file has. It may hold secrets, so no message repeats its values.
const storesKey = "stores"

// store is objectstore.Access as the file spells it.
type store struct {
	Bucket    string `koanf:"bucket"`
	Endpoint  string `koanf:"endpoint"`
	Anonymous bool   `koanf:"anonymous"`

	Region          string `koanf:"region"`
	Profile         string `koanf:"profile"`
	PathStyle       *bool  `koanf:"path-style"`
	AccessKeyID     string `koanf:"access-key-id"`
	SecretAccessKey string `koanf:"secret-access-key"`
	SessionToken    string `koanf:"session-token"`

	Account          string `koanf:"account"`
	AccountKey       string `koanf:"account-key"`
	SASToken         string `koanf:"sas-token"`
	ConnectionString string `koanf:"connection-string"`

	CredentialsFile string `koanf:"credentials-file"`

	STSEndpoint string `koanf:"sts-endpoint"`
	RoleARN     string `koanf:"role-arn"`
}

// stores returns the file's entries, with the flags laid over those for all buckets of a kind.
func (w written) stores(k *koanf.Koanf) ([]objectstore.Access, error) {
	var all []objectstore.Access
	entries := k.Slices(storesKey)
	if k.Exists(storesKey) && len(entries) == 0 {
		return nil, errors.New("invalid stores: give a list of entries, each with a bucket")
	}
	for i, entry := range entries {
		s, err := readStore(entry)
		if err != nil {
			return nil, fmt.Errorf("invalid entry %d of stores: %w", i+1, err)
		}
		all = append(all, objectstore.Access(s))
	}
	shared := func(bucket string) *objectstore.Access {
		if !slices.ContainsFunc(all, func(a objectstore.Access) bool { return a.Bucket == bucket }) {
			all = append(all, objectstore.Access{Bucket: bucket})
		}
		return &all[slices.IndexFunc(all, func(a objectstore.Access) bool { return a.Bucket == bucket })]
	}
	if w.GCSEndpoint != "" {
		shared("gs://").Endpoint = w.GCSEndpoint
	}
	if w.S3Endpoint+w.S3Region+w.S3PathStyle != "" {
		s3 := shared("s3://")
		s3.Endpoint, s3.Region = cmp.Or(w.S3Endpoint, s3.Endpoint), cmp.Or(w.S3Region, s3.Region)
		if pathStyle, err := strconv.ParseBool(w.S3PathStyle); err == nil {
			s3.PathStyle = &pathStyle
		} else if w.S3PathStyle != "" {
			return nil, fmt.Errorf("invalid s3-path-style %q: use true or false", w.S3PathStyle)
		}
	}
	if w.AzureAccount+w.AzureEndpoint != "" {
		azure := shared("az://")
		azure.Account, azure.Endpoint = cmp.Or(w.AzureAccount, azure.Account), cmp.Or(w.AzureEndpoint, azure.Endpoint)
	}
	return all, errors.Join(checkEndpoint("s3-endpoint", w.S3Endpoint), checkEndpoint("azure-endpoint", w.AzureEndpoint), checkEndpoint("gcs-endpoint", w.GCSEndpoint))
}

func readStore(entry *koanf.Koanf) (s store, err error) {
	var names []string
	for field := range reflect.TypeFor[store]().Fields() {
		names = append(names, field.Tag.Get("koanf"))
	}
	for _, key := range entry.Keys() {
		if !slices.Contains(names, key) {
			return s, unknownSetting(key, names)
		}
	}
	if entry.Unmarshal("", &s) != nil {
		return s, errors.New("anonymous and path-style take true or false, and the rest take text")
	}
	scheme, name, _ := strings.Cut(s.Bucket, "://")
	switch {
	case !slices.Contains([]string{"s3", "gs", "az", "abfss"}, scheme) || strings.Contains(strings.TrimSuffix(name, "/"), "/"):
		return s, errors.New("bucket must be s3://NAME, gs://NAME, az://NAME or abfss://NAME@ACCOUNT.dfs.core.windows.net, or s3://, gs:// or az:// for all")
	case (s.AccessKeyID == "") != (s.SecretAccessKey == ""):
		return s, errors.New("access-key-id and secret-access-key go together")
	}
	if name != "" {
		s.Bucket = strings.TrimSuffix(s.Bucket, "/")
	}
	return s, errors.Join(checkEndpoint("endpoint", s.Endpoint), checkEndpoint("sts-endpoint", s.STSEndpoint))
}

func checkEndpoint(name, endpoint string) error {
	u, err := url.Parse(endpoint)
	if endpoint != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "") {
		return fmt.Errorf("invalid %s: use a URL such as https://host:9000, without credentials", name)
	}
	return nil
}
