//go:build stores

// Package stores tests the server on MinIO, Azurite and fake-gcs-server, which it starts on loopback. Run it with make test-stores.
package stores

import (
	"context"
	"encoding/base64"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/objectstore"
	"deltad/test/harness"
)

const (
	bucket = "lake"
	user   = "tester"
	secret = "a-secret-of-the-tests"
)

// cloud is a running store with one bucket.
type cloud struct {
	root   string
	access objectstore.Access
	// variables let delta-rs reach it.
	variables []string
	folders   atomic.Int32
}

func (c *cloud) folder(*testing.T) string { return c.root + "/f" + strconv.Itoa(int(c.folders.Add(1))) }

func (c *cloud) options(t *testing.T) harness.Options {
	return harness.Options{Warehouse: c.folder(t), External: c.folder(t), Stores: []objectstore.Access{c.access}}
}

func onEachCloud(t *testing.T, test func(*testing.T, *cloud)) {
	t.Run("s3", func(t *testing.T) { test(t, startMinIO(t)) })
	t.Run("azure", func(t *testing.T) { test(t, startAzurite(t)) })
}

// onEveryCloud also runs a test on Google's, where delta-rs and the counting proxy do not go.
func onEveryCloud(t *testing.T, test func(*testing.T, *cloud)) {
	onEachCloud(t, test)
	t.Run("gcs", func(t *testing.T) { test(t, startGoogle(t)) })
}

func freePort(t *testing.T) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	require.NoError(t, listener.Close())
	return port
}

// launch runs a program until the test's own servers have stopped, and returns its port once ready succeeds. A free port
// may be taken before the program listens on it, so one that exits is tried again on another.
func launch(t *testing.T, variable string, args func(port string) []string, env []string, ready func(port string) error) string {
	program := os.Getenv(variable)
	require.NotEmpty(t, program, "run make test-stores, or set %s", variable)
	for attempt := 1; ; attempt++ {
		port := freePort(t)
		ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
		command := exec.CommandContext(ctx, program, args(port)...)
		command.Dir, command.Env = t.TempDir(), append(os.Environ(), env...)
		require.NoError(t, command.Start())
		exited := make(chan struct{})
		go func() {
			_ = command.Wait() // its state says how it ended
			stop()
			close(exited)
		}()
		t.Cleanup(func() {
			stop()
			<-exited
		})
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			if ctx.Err() == nil {
				assert.NoError(c, ready(port))
			}
		}, 2*time.Minute, 100*time.Millisecond)
		if ctx.Err() == nil {
			return port
		}
		require.Less(t, attempt, 3, "%s ended with %s", program, command.ProcessState)
	}
}

func s3Client(endpoint string) *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: &endpoint, Region: "us-east-1", UsePathStyle: true, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(user, secret, ""),
	})
}

func startMinIO(t *testing.T) *cloud {
	port := launch(t, "DELTAD_TEST_MINIO",
		func(port string) []string {
			return []string{"server", "--quiet", "--certs-dir", "certs", "--address", "127.0.0.1:" + port, "data"}
		},
		[]string{"MINIO_ROOT_USER=" + user, "MINIO_ROOT_PASSWORD=" + secret, "MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CI_CD=on"},
		func(port string) error {
			_, err := s3Client("http://127.0.0.1:"+port).CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new(bucket)})
			return err
		})
	endpoint := "http://127.0.0.1:" + port
	return &cloud{
		root:   "s3://" + bucket,
		access: objectstore.Access{Bucket: "s3://", Endpoint: endpoint, AccessKeyID: user, SecretAccessKey: secret},
		variables: []string{
			"AWS_ENDPOINT_URL=" + endpoint, "AWS_ACCESS_KEY_ID=" + user, "AWS_SECRET_ACCESS_KEY=" + secret,
			"AWS_REGION=us-east-1", "AWS_ALLOW_HTTP=true",
		},
	}
}

func startAzurite(t *testing.T) *cloud {
	key := base64.StdEncoding.EncodeToString([]byte(secret))
	endpointAt := func(port string) string { return "http://127.0.0.1:" + port + "/" + user }
	credential, err := azblob.NewSharedKeyCredential(user, key)
	require.NoError(t, err)
	port := launch(t, "DELTAD_TEST_AZURITE",
		func(port string) []string {
			return []string{"--silent", "--inMemoryPersistence", "--skipApiVersionCheck", "--disableTelemetry", "--blobHost", "127.0.0.1", "--blobPort", port}
		},
		[]string{"AZURITE_ACCOUNTS=" + user + ":" + key},
		func(port string) error {
			conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", "127.0.0.1:"+port)
			if err != nil {
				return err
			}
			_ = conn.Close()
			client, err := azblob.NewClientWithSharedKeyCredential(endpointAt(port), credential, nil)
			if err == nil {
				_, err = client.CreateContainer(t.Context(), bucket, nil)
			}
			return err
		})
	return &cloud{
		root:   "abfss://" + bucket + "@" + user + ".dfs.core.windows.net",
		access: objectstore.Access{Bucket: "az://", Endpoint: endpointAt(port), Account: user, AccountKey: key},
		variables: []string{
			// Only as an emulator does delta-rs allow for a listing that ignores startFrom.
			"AZURE_STORAGE_USE_EMULATOR=true", "AZURITE_BLOB_STORAGE_URL=http://127.0.0.1:" + port,
			"AZURE_STORAGE_ACCOUNT_NAME=" + user, "AZURE_STORAGE_ACCOUNT_KEY=" + key,
		},
	}
}

func startGoogle(t *testing.T) *cloud {
	port := launch(t, "DELTAD_TEST_GCS",
		func(port string) []string {
			return []string{"-scheme", "http", "-host", "127.0.0.1", "-port", port, "-backend", "memory", "-log-level", "error", "-external-url", "http://127.0.0.1:" + port}
		}, nil,
		func(port string) error {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://127.0.0.1:"+port+"/storage/v1/b", strings.NewReader(`{"name":"`+bucket+`"}`))
			if err != nil {
				return err
			}
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				return err
			}
			return response.Body.Close()
		})
	return &cloud{root: "gs://" + bucket, access: objectstore.Access{Bucket: "gs://", Endpoint: "http://127.0.0.1:" + port, Anonymous: true}}
}
