//go:build spark

package connect

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"deltad/objectstore"
	"deltad/test/harness"
)

// bucket is how the server and the cluster both reach s3://lake.
var bucket = objectstore.Access{Bucket: "s3://", AccessKeyID: "tester", SecretAccessKey: "not-a-secret"}

// startBucket does not wait for MinIO, which is ready long before Spark is.
func startBucket(scratch string) (stop func(), err error) {
	port, err := freePort()
	if err == nil {
		err = os.MkdirAll(filepath.Join(scratch, "buckets/lake"), 0o700)
	}
	if err != nil {
		return nil, err
	}
	bucket.Endpoint = "http://127.0.0.1:" + port
	command := exec.CommandContext(context.Background(), os.Getenv("DELTAD_TEST_MINIO"),
		"server", "--quiet", "--certs-dir", "certs", "--address", "127.0.0.1:"+port, "buckets")
	command.Dir, command.Env = scratch, []string{
		"MINIO_ROOT_USER=" + bucket.AccessKeyID, "MINIO_ROOT_PASSWORD=" + bucket.SecretAccessKey, "MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CI_CD=on",
		"HOME=" + scratch,
	}
	return func() { _, _ = command.Process.Kill(), command.Wait() }, command.Start()
}

func TestWarehouseInABucket(t *testing.T) {
	p := startWith(t, harness.Options{Warehouse: "s3://lake/a warehouse", Stores: []objectstore.Access{bucket}})
	harness.Exec(t, p.spark, "CREATE TABLE made PARTITIONED BY (p) AS SELECT id AS n, id % 2 AS p FROM range(1000)",
		"CREATE TABLE t (id bigint GENERATED ALWAYS AS IDENTITY, n bigint UNIQUE CHECK (n >= 0))", "INSERT INTO t (n) SELECT n FROM made")
	assert.Equal(t, "23514", ask(t, p.spark, "INSERT INTO t (n) SELECT -n FROM made").err.Code)
	assert.Equal(t, "23505", ask(t, p.spark, "INSERT INTO t (n) SELECT n + 999 FROM made").err.Code)
	assert.Equal(t, []string{`"1000" "1000" "500"`}, p.same(t, "SELECT count(*), count(DISTINCT id), sum(p) FROM t JOIN made USING (n)").rows)
	assert.Empty(t, p.strays(t, "made"))
	assert.Empty(t, p.strays(t, "t"))
}
