package integration

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/objectstore"
	"deltad/test/harness"
	"deltad/test/vendors"
)

func startOn(t *testing.T, v *vendors.Store) *harness.Server {
	return harness.Start(t, harness.Options{Warehouse: v.Folder(t), External: v.Folder(t), Stores: []objectstore.Access{v.Access}})
}

func TestPartitionsThatEndInADotOutliveVacuumOnAzure(t *testing.T) {
	v := vendors.StartAzure(t, vendors.Azure{Hierarchical: true})
	server := startOn(t, v)
	conn, store := server.Connect(t), objectstore.NewStores(server.Stores)
	harness.Exec(t, conn, "CREATE TABLE t (n INT, p STRING) PARTITIONED BY (p)", "INSERT INTO t VALUES (1, 'Acme Inc.'), (2, 'Acme Inc')")
	location := harness.Rows(t, conn, "SELECT location FROM (DESCRIBE DETAIL t)")[0]

	// Other writers leave the dot as it is.
	for _, key := range v.Keys(location + "/p=Acme%20Inc%2E")[1:] {
		data, _, err := store.Get(t.Context(), v.Root+"/"+key)
		require.NoError(t, err)
		_, err = store.PutIfAbsent(t.Context(), location+"/p=Acme Inc./theirs.parquet", data)
		require.NoError(t, err)
		_, err = store.PutIfAbsent(t.Context(), location+"/_delta_log/00000000000000000002.json", fmt.Appendf(nil,
			`{"add":{"path":"p=Acme%%20Inc./theirs.parquet","partitionValues":{"p":"Acme Inc."},"size":%d,"modificationTime":1,"dataChange":true}}`, len(data)))
		require.NoError(t, err)
	}
	v.Age(30 * 24 * time.Hour)
	harness.Exec(t, conn, "VACUUM t")
	server.Stop()
	options := server.Options
	options.Scratch = "" // so that the files must be in the store
	conn = harness.Start(t, options).Connect(t)
	assert.Equal(t, []string{"1|Acme Inc.", "1|Acme Inc.", "2|Acme Inc"}, harness.Rows(t, conn, "SELECT * FROM t ORDER BY n"))
	assert.Empty(t, harness.Rows(t, conn, "FSCK REPAIR TABLE t DRY RUN"))

	_, err := conn.Exec(t.Context(), "SELECT * FROM json.`"+server.Warehouse+"/_deltad./catalog`")
	assert.ErrorContains(t, err, "belongs to the server")
	harness.Exec(t, conn, "DROP TABLE t")
	assert.Empty(t, v.Keys(location))
}

func TestABusyStoreHoldsNoStatementPastItsEnd(t *testing.T) {
	vendors.OnEach(t, func(t *testing.T, v *vendors.Store) {
		server := startOn(t, v)
		conn := server.Connect(t)
		harness.Exec(t, conn, "CREATE TABLE t (n INT)", "INSERT INTO t VALUES (1)")
		for _, step := range []string{".parquet", "00002.json"} {
			var dark atomic.Bool
			v.Throttle(http.StatusServiceUnavailable, func(r *http.Request) bool {
				if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, step) && !dark.Swap(true) {
					assert.NoError(t, conn.PgConn().CancelRequest(t.Context()))
				}
				return dark.Load()
			})
			ctx, stop := context.WithTimeout(t.Context(), 30*time.Second) // less than the server's patience
			_, err := conn.Exec(ctx, "INSERT INTO t VALUES (2)")
			stop()
			require.ErrorContains(t, err, "57014")
		}
		var refused atomic.Int32
		v.Throttle(http.StatusTooManyRequests, func(r *http.Request) bool {
			return r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "00002.json") && refused.Add(1) < 5
		})
		harness.Exec(t, conn, "INSERT INTO t VALUES (3)")
		assert.Equal(t, []string{"1", "3"}, harness.Rows(t, conn, "SELECT n FROM t ORDER BY n"))
	})
}

func TestVacuumFreesTheUploadsOfADeadWriter(t *testing.T) {
	v := vendors.StartS3(t, vendors.S3{})
	conn := startOn(t, v).Connect(t)
	harness.Exec(t, conn, "CREATE TABLE t (n INT)")
	file := harness.Rows(t, conn, "SELECT location FROM (DESCRIBE DETAIL t)")[0] + "/half.parquet"
	v.BeginUpload(file)
	harness.Exec(t, conn, "VACUUM t")
	require.Len(t, v.Keys(file), 1, "its writer may be alive")
	v.Age(8 * 24 * time.Hour)
	harness.Exec(t, conn, "VACUUM t")
	require.Empty(t, v.Keys(file))
}
