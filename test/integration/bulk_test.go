package integration

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

// With the files of the other keys gone from the disk, a statement succeeds only if it skips them.
func TestJoinedChangesReadOnlyFilesThatCanMatch(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn := server.Connect(t)
	harness.Exec(t, conn, "CREATE TABLE s AS SELECT * FROM (VALUES (1, 'a'), (20001, 'b'), (NULL, 'c')) v(id, note)")
	const update = " s ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = 1"
	for i, c := range []struct{ sql, tag string }{
		{"MERGE INTO t USING s" + update, "MERGE 2"},
		{"MERGE INTO t USING (SELECT * FROM s WHERE id < 0)" + update, "MERGE 0"},
		{"MERGE INTO t USING (SELECT id + 19000 AS id FROM range(3000))" + update + " WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)", "MERGE 3000"},
		{"MERGE INTO t USING (SELECT * FROM (SELECT id, row_number() OVER (PARTITION BY id) AS r FROM s) WHERE r = 1)" + update, "MERGE 2"},
		{"WITH c AS (SELECT DISTINCT id FROM s) MERGE INTO t USING c" + update, "MERGE 2"},
		{"UPDATE t SET n = 1 FROM s WHERE s.id + 1 = t.id AND s.note = 'b'", "UPDATE 1"},
		{"DELETE FROM t USING s WHERE t.name = 'k' || s.id", "DELETE 2"},
		{"DELETE FROM t WHERE id IN (SELECT id FROM s)", "DELETE 2"},
		{"DELETE FROM t WHERE EXISTS (SELECT 1 FROM s WHERE s.id = t.id)", "DELETE 2"},
	} {
		dir := fmt.Sprintf("%s/t%d", server.External, i)
		harness.Exec(t, conn, "DROP TABLE IF EXISTS t", "CREATE TABLE t LOCATION '"+dir+"' AS SELECT id + 10000 AS id, 'k' || id + 10000 AS name, 0 AS n FROM range(3)")
		require.NoError(t, os.Remove(onlyFile(t, dir+"/*.parquet")))
		harness.Exec(t, conn, "INSERT INTO t VALUES (1, 'k1', 0)", "INSERT INTO t VALUES (20001, 'k20001', 0), (20002, 'k20002', 0)")
		tag, err := conn.Exec(t.Context(), c.sql)
		require.NoError(t, err, c.sql)
		require.Equal(t, c.tag, tag.String(), c.sql)
	}
}

func TestSkippingByKeysLosesNoMatch(t *testing.T) {
	t.Parallel()
	conn := harness.Start(t, harness.Options{}).Connect(t)
	harness.Exec(t, conn, "CREATE TABLE t (id INT, n INT)", "CREATE TABLE s AS SELECT * FROM (VALUES (1, '1'), (NULL, 'x')) v(id, code)")
	for _, id := range []string{"1", "2", "3", "4", "NULL"} {
		harness.Exec(t, conn, "INSERT INTO t VALUES ("+id+", 0)")
	}
	count := func(sql string) int64 {
		harness.Exec(t, conn, "BEGIN")
		tag, err := conn.Exec(t.Context(), sql)
		require.NoError(t, err, sql)
		harness.Exec(t, conn, "ROLLBACK")
		return tag.RowsAffected()
	}
	for sql, want := range map[string]int64{
		"MERGE INTO t USING s ON t.id = s.id WHEN NOT MATCHED BY SOURCE THEN DELETE":                    4,
		"MERGE INTO t USING s ON t.id = s.id AND s.id > 1 WHEN NOT MATCHED THEN INSERT (id) VALUES (9)": 2,
		"MERGE INTO t USING s ON t.id IS NOT DISTINCT FROM s.id WHEN MATCHED THEN DELETE":               2,
		"MERGE INTO t USING s ON t.id = s.id OR t.id = 4 WHEN MATCHED THEN DELETE":                      2,
		"DELETE FROM t USING s WHERE t.id = coalesce(s.id, 3)":                                          2,
		"DELETE FROM t USING s WHERE t.id = s.id + t.id - 1":                                            4,
		"DELETE FROM t USING (SELECT count(*) AS id FROM s) s WHERE t.id = s.id":                        1,
		"DELETE FROM t USING (SELECT * FROM s ORDER BY id LIMIT 1) s WHERE t.id = code::int":            1,
		"DELETE FROM t WHERE id NOT IN (SELECT id FROM s WHERE id > 0)":                                 3,
		"DELETE FROM t WHERE id IN (SELECT t.id FROM s)":                                                4,
		"DELETE FROM t WHERE NOT EXISTS (SELECT 1 FROM s WHERE s.id = t.id)":                            4,
		"DELETE FROM t WHERE EXISTS (SELECT count(*) FROM s WHERE s.id = t.id)":                         5,
	} {
		require.Equal(t, want, count(sql), sql)
	}
	for range 10 {
		require.EqualValues(t, 1, count("DELETE FROM t USING (SELECT id + 1 AS id FROM range(4) ORDER BY random() LIMIT 1) s WHERE t.id = s.id"))
		require.EqualValues(t, 1, count("DELETE FROM t USING (SELECT 1 + floor(random() * 4)::int AS id) s WHERE t.id = s.id"))
	}
}

// Many tiny files are concatenated before the engine reads them, in runs of one writer and one schema.
func TestOptimizeKeepsTheRowsOfTinyFiles(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn, dir := server.Connect(t), server.External+"/t"
	harness.Exec(t, conn, "CREATE TABLE t (id BIGINT, s STRING, d DECIMAL(20, 0), p INT) PARTITIONED BY (p) LOCATION '"+dir+"'")
	for i := range 90 {
		switch {
		case i < 40:
			harness.Exec(t, conn, fmt.Sprintf("INSERT INTO t VALUES (%d, '', -%[1]d, 1), (NULL, NULL, NULL, 1)", i))
		case i == 50:
			harness.Exec(t, conn, "INSERT INTO t SELECT id, md5(id::text), id, 1 FROM range(5000)", "ALTER TABLE t ADD COLUMN a ARRAY<STRUCT<x: INT>>")
		case i < 65:
			harness.Exec(t, conn, fmt.Sprintf("INSERT INTO t (id, s, p) SELECT id + %d, 'same', id %% 2 FROM range(50)", i))
		default:
			harness.Exec(t, conn, fmt.Sprintf("INSERT INTO t (a, p) SELECT array(named_struct('x', %d), NULL), 1", i))
		}
	}
	const all = "SELECT * FROM t ORDER BY id, s, d, p, a::text"
	before := harness.Rows(t, conn, all)
	harness.Exec(t, conn, "OPTIMIZE t")
	require.Equal(t, before, harness.Rows(t, conn, all))
	require.Equal(t, []string{"2"}, harness.Rows(t, conn, "SELECT numFiles FROM (DESCRIBE DETAIL t)"))

	old, err := filepath.Glob(dir + "/p=1/*")
	require.NoError(t, err)
	harness.Exec(t, conn, "RESTORE t TO VERSION AS OF 45")
	for _, path := range old {
		require.NoError(t, os.Truncate(path, 100))
	}
	_, err = conn.Exec(t.Context(), "OPTIMIZE t")
	require.ErrorContains(t, err, "p=1")
}

func TestCopyKeepsTheExtremesOfEveryPrimitive(t *testing.T) {
	t.Parallel()
	conn := harness.Start(t, harness.Options{}).Connect(t)
	harness.Exec(t, conn, `CREATE TABLE t (a BOOLEAN, b TINYINT, c SMALLINT, d INT, e BIGINT, f REAL, g DOUBLE, h DECIMAL(4, 1), i DECIMAL(9, 2),
		j DECIMAL(18, 0), k DECIMAL(38, 9), l STRING, m VARCHAR(3), n BINARY, o DATE, p TIMESTAMP_NTZ, q TIMESTAMPTZ)`)
	rows := strings.Repeat(`t,-128,-32768,-2147483648,-9223372036854775808,NaN,-Infinity,-999.9,-9999999.99,-999999999999999999,`+
		`-99999999999999999999999999999.999999999,"",é😀x,\x00ff,0001-01-01,1969-12-31 23:59:59.999999,0001-01-01 00:00:00+00
,,,,,,,,,,,,,,,,
f,127,32767,2147483647,9223372036854775807,1.5,1e+300,999.9,0.01,999999999999999999,0.000000001,"a ""long""
text, of two lines",abc,\x,9999-12-31,2024-02-29 00:00:00,9999-12-31 23:59:59.999999+00
`, 1500)
	_, err := conn.PgConn().CopyFrom(t.Context(), strings.NewReader(rows), "COPY t FROM STDIN (FORMAT csv)")
	require.NoError(t, err)
	var out strings.Builder
	_, err = conn.PgConn().CopyTo(t.Context(), &out, "COPY t TO STDOUT (FORMAT csv)")
	require.NoError(t, err)
	require.Equal(t, rows, out.String())
}

// Readers skip pages by a file's page index, so a column whose bounds are left out must not have one.
func TestSmallFileWithoutBoundsHasNoPageIndex(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn, dir := server.Connect(t), server.External+"/t"
	harness.Exec(t, conn, "CREATE TABLE t (f DOUBLE, s STRING) LOCATION '"+dir+"'", "INSERT INTO t VALUES ('NaN', repeat('z', 5000)), (5, 'm')")
	data, err := os.ReadFile(onlyFile(t, dir+"/*.parquet"))
	require.NoError(t, err)
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	for _, column := range file.Metadata().RowGroups[0].Columns {
		require.Zero(t, column.ColumnIndexOffset)
	}
	require.Equal(t, []string{"5|m"}, harness.Rows(t, conn, "SELECT * FROM t WHERE f = 5 AND s = 'm'"))
}
