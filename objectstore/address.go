package objectstore

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

// address is a location in a cloud store.
type address struct {
	vendor vendor
	// bucket is the bucket or container. An Azure account's host is account.dfs.domain.
	bucket, account, domain, key string
}

// vendor is a kind of store, by the scheme of the entry for all its buckets.
type vendor string

const (
	vendorS3     vendor = "s3://"
	vendorAzure  vendor = "az://"
	vendorGoogle vendor = "gs://"
)

const azureDomain = "core.windows.net"

var (
	bucketName = regexp.MustCompile(`^[A-Za-z0-9$][A-Za-z0-9._-]*$`)
	// Only Azure's own domains, since a log can name any location and credentials follow it.
	azureHost = regexp.MustCompile(`^([a-z0-9]+)(?:\.(?:dfs|blob)\.(core\.windows\.net|core\.chinacloudapi\.cn|core\.usgovcloudapi\.net))?$`)
	signedURL = regexp.MustCompile(`(?i)[?&](sig|x-amz-signature|x-amz-credential|x-goog-signature|awsaccesskeyid)=`)
)

// IsLocal reports whether a location is on local disk.
func IsLocal(location string) bool { return Scheme(location) == "" }

// parseAddress reads every spelling of a cloud location. An az:// one belongs to the given account.
func parseAddress(location, account string) (address, error) {
	scheme := Scheme(location)
	rest, ok := strings.CutPrefix(location[len(scheme):], "://")
	authority, key, _ := strings.Cut(rest, "/")
	a := address{vendor: vendorS3, bucket: authority, key: strings.TrimPrefix(path.Clean("/"+key), "/")}
	form := "s3://bucket/path"
	switch scheme {
	case "s3", "s3a", "s3n":
	case "gs", "gcs":
		a.vendor, form = vendorGoogle, "gs://bucket/path"
	case "abfss", "abfs", "wasbs", "wasb", "az", "azure":
		form = "abfss://container@account.dfs.core.windows.net/path, or az://container/path once an account is configured"
		if container, host, named := strings.Cut(authority, "@"); named {
			a.bucket, account = container, host
		}
		host := azureHost.FindStringSubmatch(strings.ToLower(account))
		if ok = ok && host != nil; ok {
			a.vendor, a.account, a.domain = vendorAzure, host[1], host[2]
		}
		if a.domain == "" {
			a.domain = azureDomain
		}
	default:
		return a, unsupported(location)
	}
	if !ok || !bucketName.MatchString(a.bucket) || strings.ContainsRune(key, 0) || signedURL.MatchString(key) {
		// The text is not repeated, since a wrong one often holds credentials.
		return a, fmt.Errorf("%w: write it as %s, without credentials", ErrInvalidLocation, form)
	}
	return a, nil
}

// asStored returns the address that Azure makes of one, since it takes a backslash for a slash and drops the final dots
// of each name. Such a spelling must not pass for another place.
func (a address) asStored() address {
	if a.vendor == vendorAzure {
		names := strings.Split(path.Clean("/"+strings.ReplaceAll(a.key, `\`, "/")), "/")
		for i, name := range names {
			names[i] = strings.TrimRight(name, ".")
		}
		a.key = path.Join(names...)
	}
	return a
}

// root is the location of the bucket.
func (a address) root() string {
	if a.vendor == vendorAzure {
		return "abfss://" + a.bucket + "@" + a.account + ".dfs." + a.domain
	}
	return string(a.vendor) + a.bucket
}

func (a address) String() string { return Join(a.root(), a.key) }

// prefix starts the keys in the folder at the address.
func (a address) prefix() string {
	if a.key == "" {
		return ""
	}
	return a.key + "/"
}
