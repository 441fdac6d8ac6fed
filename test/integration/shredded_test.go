package integration

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

// The table is the first two versions that Spark writes in TestShreddedVariants of test/spark.
func TestATableWithShreddedVariants(t *testing.T) {
	server := harness.Start(t, harness.Options{Dialect: "spark"})
	conn, location := server.Connect(t), filepath.Join(server.External, "t")
	require.NoError(t, os.CopyFS(location, os.DirFS("testdata/shredded")))
	harness.Exec(t, conn, "CREATE TABLE t LOCATION '"+location+"'", `CREATE VIEW want AS SELECT id, CASE id % 8
		WHEN 0 THEN NULL WHEN 1 THEN 'null' WHEN 2 THEN '{"a":"other","z":[]}'
		ELSE concat('{"a":', id, ',"b":{"c":[1.5,null,', id, '],"d":"x"},"k', id, '":true}') END AS j FROM range(40)`)
	const matches = `SELECT count(*) FROM t JOIN want USING (id) WHERE to_json(v) <=> j AND to_json(s.v) <=> j AND to_json(m['k']) <=> j
		AND CASE WHEN id % 5 = 0 THEN l IS NULL ELSE to_json(l[0]) <=> j AND l[1] IS NULL AND to_json(l[2]) <=> j END`
	assert.Equal(t, []string{"40"}, harness.Rows(t, conn, matches))
	for _, change := range []string{
		"DELETE FROM t WHERE try_variant_get(v, '$.a', 'int') = 3", "UPDATE t SET s.n = 0 WHERE id = 4",
		"MERGE INTO t USING (SELECT 6 AS id) n ON t.id = n.id WHEN MATCHED THEN UPDATE SET v = s.v", "OPTIMIZE t", "ALTER TABLE t DROP FEATURE variantShredding",
	} {
		harness.Exec(t, conn, change)
		assert.Equal(t, []string{"39"}, harness.Rows(t, conn, matches), change)
	}
}
