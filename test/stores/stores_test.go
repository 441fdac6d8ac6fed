//go:build stores

package stores

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/objectstore"
	"deltad/objectstore/storetest"
	"deltad/test/deltars"
	"deltad/test/harness"
	"deltad/test/slt"
	"deltad/test/vendors"
)

func TestContract(t *testing.T) {
	onEveryCloud(t, func(t *testing.T, c *cloud) {
		stores := objectstore.NewStores([]objectstore.Access{c.access})
		require.NoError(t, stores.UseCache(t.TempDir(), 1<<30))
		storetest.Contract(t, stores, c.folder)
	})
}

// TestScripts runs every script with the warehouse and the external tables in the store.
func TestScripts(t *testing.T) {
	paths, err := filepath.Glob("../integration/testdata/*.slt")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	runAll := func(t *testing.T, c *cloud) {
		for _, path := range paths {
			t.Run(strings.TrimSuffix(filepath.Base(path), ".slt"), func(t *testing.T) {
				t.Parallel()
				server := harness.Start(t, c.options(t))
				slt.Run(t, path, server.URL(), server.External, slt.Simple)
			})
		}
	}
	onEveryCloud(t, runAll)
	t.Run("vendors", func(t *testing.T) {
		vendors.OnEach(t, func(t *testing.T, v *vendors.Store) { runAll(t, &cloud{root: v.Root, access: v.Access}) })
	})
}

func TestDeltaRSReadsAndAppends(t *testing.T) {
	onEachCloud(t, func(t *testing.T, c *cloud) {
		server, peer := harness.Start(t, c.options(t)), deltars.Start(t, c.variables...)
		conn := server.Connect(t)
		harness.Exec(t, conn, "CREATE TABLE t (n BIGINT, p STRING) PARTITIONED BY (p)")
		location := harness.Rows(t, conn, "SELECT location FROM (DESCRIBE DETAIL t)")[0]
		var want []string
		for n := range 6 { // past a checkpoint
			harness.Exec(t, conn, fmt.Sprintf("INSERT INTO t VALUES (%d, 'a:b c')", n))
			_, err := peer.Do(deltars.Request{Action: "append", Path: location, SQL: fmt.Sprintf("SELECT %d AS n, 'x%%y' AS p", n)})
			require.NoError(t, err)
			want = append(want, fmt.Sprintf("%d|a:b c", n), fmt.Sprintf("%d|x%%y", n+10))
		}
		harness.Exec(t, conn, "UPDATE t SET n = n + 10 WHERE p = 'x%y'", "OPTIMIZE t",
			"SET spark.databricks.delta.retentionDurationCheck.enabled = false", "VACUUM t RETAIN 0 HOURS")
		rows, err := peer.Do(deltars.Request{Action: "query", Path: location, SQL: "SELECT n, p FROM t"})
		require.NoError(t, err)
		assert.ElementsMatch(t, want, rows)

		// A server with a cold cache, under another spelling of the location.
		options := server.Options
		options.Scratch = ""
		alias := strings.NewReplacer(c.root+"/", "az://"+bucket+"/")
		if c.access.Account == "" {
			alias = strings.NewReplacer("s3://", "s3a://")
		}
		assert.ElementsMatch(t, want, harness.Rows(t, harness.Start(t, options).Connect(t), "SELECT * FROM delta.`"+alias.Replace(location)+"`"))
	})
}

func TestLoadsFromABucket(t *testing.T) {
	onEveryCloud(t, func(t *testing.T, c *cloud) {
		server, stores := harness.Start(t, c.options(t)), objectstore.NewStores([]objectstore.Access{c.access})
		conn, folder := server.Connect(t), server.External+"/in"
		put := func(name, text string) {
			require.NoError(t, stores.Put(t.Context(), folder+"/"+name, strings.NewReader(text)))
		}
		load := "COPY INTO t FROM '" + folder + "' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')"
		put("a.csv", "n\n1\n")
		harness.Exec(t, conn, "CREATE TABLE t (n INT)", load)
		put("b.csv", "n\n2\n")
		harness.Exec(t, conn, load)
		assert.Equal(t, []string{"1", "2"}, harness.Rows(t, conn, "SELECT n FROM t ORDER BY n"))
		for n := range int64(2) {
			var file strings.Builder
			require.NoError(t, parquet.Write(&file, []struct{ N int64 }{{n}}))
			put("p/x.parquet", file.String())
			assert.Equal(t, []string{fmt.Sprint(n)}, harness.Rows(t, conn, "SELECT n FROM parquet.`"+folder+"/p`"))
		}
		put("a.csv", "n\n7\n")
		assert.Equal(t, []string{"7"}, harness.Rows(t, conn, "SELECT n FROM read_files('"+folder+"/a.csv')"), "not the copy in the cache")
	})
}

func TestErasureReachesTheBucketAndTheCache(t *testing.T) {
	onEveryCloud(t, func(t *testing.T, c *cloud) {
		options := c.options(t)
		options.Scratch = t.TempDir()
		server, stores := harness.Start(t, options), objectstore.NewStores([]objectstore.Access{c.access})
		conn := server.Connect(t)
		harness.Exec(t, conn, "CREATE TABLE people (id INT, email STRING) TBLPROPERTIES "+
			"('delta.enableDeletionVectors' = true, 'delta.enableChangeDataFeed' = true, 'delta.checkpointInterval' = 1)",
			"INSERT INTO people VALUES (1, 'al@example'), (2, 'zoe@example')", "UPDATE people SET id = 4 WHERE id = 2",
			"SELECT * FROM people", "SELECT * FROM people VERSION AS OF 1", "SELECT * FROM table_changes('people', 0)")
		require.NotEmpty(t, harness.Holders(t, options.Scratch, "zoe"))
		harness.Exec(t, conn, harness.ErasureSteps(t)...)
		assert.Empty(t, harness.Holders(t, options.Scratch, "zoe"))

		copies := t.TempDir()
		for object, err := range stores.List(t.Context(), server.Warehouse, objectstore.ListOptions{Recursive: true}) {
			require.NoError(t, err)
			data, _, err := stores.Get(t.Context(), object.Location)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(filepath.Join(copies, filepath.Base(object.Location)), data, 0o600))
		}
		assert.NotEmpty(t, harness.Holders(t, copies, "al@example"))
		assert.Empty(t, harness.Holders(t, copies, "zoe"))
	})
}
