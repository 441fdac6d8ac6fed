package harness

import (
	"os"
	"slices"

	"deltad/objectstore"
)

// A test that lacks credentials must fail, not make an SDK ask the machine's metadata service for some.
// Servers in processes of their own inherit this.
func init() {
	for name, value := range map[string]string{"AWS_EC2_METADATA_DISABLED": "true", "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential", "GOOGLE_APPLICATION_CREDENTIALS": os.DevNull} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
}

// withoutRealClouds sends the buckets that a test did not set up to a closed port on loopback.
func withoutRealClouds(stores []objectstore.Access) []objectstore.Access {
	const nowhere = "http://127.0.0.1:0"
	for _, fallback := range []objectstore.Access{
		{Bucket: "s3://", Endpoint: nowhere, AccessKeyID: "none", SecretAccessKey: "none"},
		{Bucket: "gs://", Endpoint: nowhere, Anonymous: true},
		{Bucket: "az://", Endpoint: nowhere, AccountKey: "bm9uZQ=="},
	} {
		if !slices.ContainsFunc(stores, func(s objectstore.Access) bool { return s.Bucket == fallback.Bucket }) {
			stores = append(slices.Clip(stores), fallback)
		}
	}
	return stores
}
