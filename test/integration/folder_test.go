package integration

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

func onlyFile(t *testing.T, pattern string) string {
	found, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.Len(t, found, 1)
	return found[0]
}

func TestRepairForgetsLostFiles(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn, dir := server.Connect(t), server.External+"/t"
	harness.Exec(t, conn, "CREATE TABLE t PARTITIONED BY (p) LOCATION '"+dir+"' TBLPROPERTIES ('delta.enableDeletionVectors' = true) AS SELECT id, id % 3 AS p FROM range(6)",
		"DELETE FROM t WHERE id = 1")
	require.Empty(t, harness.Rows(t, conn, "FSCK REPAIR TABLE t"))
	lost, marked, vector := onlyFile(t, dir+"/p=0/*"), onlyFile(t, dir+"/p=1/*"), onlyFile(t, dir+"/*.bin")
	require.NoError(t, os.Remove(lost))
	require.NoError(t, os.Remove(vector))
	for _, sql := range []string{"FSCK REPAIR TABLE t DRY RUN", "FSCK REPAIR TABLE t"} {
		_, err := conn.Exec(t.Context(), "SELECT * FROM t")
		require.Error(t, err)
		require.ElementsMatch(t, []string{lost + "|t|NULL|f", marked + "|f|" + vector + "|t"}, harness.Rows(t, conn, sql))
	}
	require.ElementsMatch(t, []string{"2|2", "5|2"}, harness.Rows(t, conn, "SELECT * FROM t"))
	require.Equal(t, []string{"2|FSCK"}, harness.Rows(t, conn, "SELECT version, operation FROM (DESCRIBE HISTORY t LIMIT 1)"))
}

func writeParquet[T any](t *testing.T, path string, rows ...T) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
	require.NoError(t, parquet.WriteFile(path, rows))
}

func TestConvertToDelta(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn, dir := server.Connect(t), server.External
	type narrow struct {
		ID int64 `parquet:"id"`
	}
	type wide struct {
		ID   int64            `parquet:"id"`
		Tags []string         `parquet:"tags,list"`
		M    map[string]int32 `parquet:"m"`
		S    narrow           `parquet:"s"`
	}
	type unsigned struct {
		ID uint64 `parquet:"id"`
	}
	type text struct {
		ID string `parquet:"id"`
	}
	writeParquet(t, dir+"/t/n=01/k=a%3Ab c/1.parquet", narrow{1}, narrow{2})
	writeParquet(t, dir+"/t/n=2/k=__HIVE_DEFAULT_PARTITION__/2.parquet", wide{3, []string{"x"}, map[string]int32{"y": 4}, narrow{5}})
	writeParquet(t, dir+"/unsigned/1.parquet", unsigned{1})
	writeParquet(t, dir+"/mixed/1.parquet", narrow{1})
	writeParquet(t, dir+"/mixed/2.parquet", text{"a"})
	writeParquet(t, dir+"/junk/1.parquet", narrow{1})
	for _, name := range []string{"/t/_SUCCESS", "/junk/notes.txt"} {
		require.NoError(t, os.WriteFile(dir+name, []byte("no Parquet"), 0o600))
	}
	convert := func(rest string) string { return "CONVERT TO DELTA parquet.`" + dir + rest }
	refused := func(rest, reason string) {
		_, err := conn.Exec(t.Context(), convert(rest))
		require.ErrorContains(t, err, reason, rest)
	}
	refused("/t`", "partition columns")
	refused("/t` PARTITIONED BY (k STRING, n INT)", "partition columns")
	refused("/t` PARTITIONED BY (n INT, k DATE)", "22007")
	refused("/unsigned`", "0A000")
	refused("/mixed`", "42804")
	refused("/junk`", "notes.txt")
	refused("/nothing`", "no files")
	refused("/../elsewhere`", "42501")
	logs, err := filepath.Glob(dir + "/*/_delta_log")
	require.NoError(t, err)
	require.Empty(t, logs)

	harness.Exec(t, conn, convert("/t` PARTITIONED BY (n INT, k STRING)"), convert("/t`"), "CREATE TABLE t LOCATION '"+dir+"/t'")
	refused("/t/n=2` PARTITIONED BY (k STRING)", "inside the Delta table")
	require.Contains(t, firstScan(t, conn, "SELECT * FROM t WHERE id = 3"), "1 of 2 files")
	harness.Exec(t, conn, "DELETE FROM t WHERE id = 2")
	require.ElementsMatch(t, []string{"1|NULL|NULL|NULL|1|a:b c", `3|{x}|{"y":4}|{"id":5}|2|NULL`}, harness.Rows(t, conn, "SELECT * FROM t"))
	require.Equal(t, []string{"DELETE", "CONVERT"}, harness.Rows(t, conn, "SELECT operation FROM (DESCRIBE HISTORY t)"))
}

func TestErasure(t *testing.T) {
	t.Parallel()
	const secret = "zoe@example"
	for _, layout := range []string{
		"", "PARTITIONED BY (email)", "TBLPROPERTIES ('delta.enableDeletionVectors' = true, 'delta.checkpointInterval' = 2)",
		"PARTITIONED BY (email) TBLPROPERTIES ('delta.enableChangeDataFeed' = true, 'delta.checkpointPolicy' = 'v2')",
	} {
		server := harness.Start(t, harness.Options{})
		conn := server.Connect(t)
		harness.Exec(t, conn, "CREATE TABLE people (id INT, email STRING) "+layout,
			"INSERT INTO people VALUES (1, 'al@example'), (2, '"+secret+"'), (3, 'bo@example')", "UPDATE people SET id = 4 WHERE id = 2")
		require.NotEmpty(t, harness.Holders(t, server.Warehouse, "zoe"))
		harness.Exec(t, conn, harness.ErasureSteps(t)...)
		require.Empty(t, harness.Holders(t, server.Warehouse, "zoe"), layout)
		require.ElementsMatch(t, []string{"1|al@example", "3|bo@example"}, harness.Rows(t, conn, "SELECT * FROM people"))
	}
}

// Other engines mark variants with Parquet's own type, and put values in them that JSON lacks.
func TestVariantsOfAnotherEngine(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn, dir := server.Connect(t), server.External+"/t"
	harness.Exec(t, conn, "CREATE TABLE t (id BIGINT, v VARIANT) LOCATION '"+dir+"'")
	var file bytes.Buffer
	w := parquet.NewWriter(&file, parquet.NewSchema("t", parquet.Group{"id": parquet.Int(64), "v": parquet.Variant()}))
	for i, value := range []string{"\x00", "\x2c\x01\x00\x00\x00", "\x04"} { // null, the date 1970-01-02 and true
		_, err := w.WriteRows([]parquet.Row{{
			parquet.Int64Value(int64(i+1)).Level(0, 0, 0), parquet.ByteArrayValue([]byte{1, 0, 0}).Level(0, 0, 1),
			parquet.ByteArrayValue([]byte(value)).Level(0, 0, 2),
		}})
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	require.NoError(t, os.WriteFile(dir+"/theirs.parquet", file.Bytes(), 0o600))
	require.NoError(t, os.WriteFile(dir+"/_delta_log/00000000000000000001.json", fmt.Appendf(nil,
		`{"add":{"path":"theirs.parquet","partitionValues":{},"size":%d,"modificationTime":1,"dataChange":true}}`, file.Len()), 0o600))
	require.ElementsMatch(t, []string{"1|null", `2|"1970-01-02"`, "3|true"}, harness.Rows(t, conn, "SELECT * FROM t"))

	require.Equal(t, []string{"DATE"}, harness.Rows(t, conn, "SELECT schema_of_variant(v) FROM parquet.`"+dir+"/theirs.parquet` WHERE id = 2"))

	harness.Exec(t, conn, "DELETE FROM t WHERE id = 3", "UPDATE t SET id = 0 WHERE id = 1")
	isDate := func(table, after string) {
		require.Equal(t, []string{"DATE"}, harness.Rows(t, conn, "SELECT schema_of_variant(v) FROM "+table+" WHERE id = 2"), after)
	}
	isDate("t", "the rewrites")
	require.ElementsMatch(t, []string{"0|null", `2|"1970-01-02"`}, harness.Rows(t, conn, "SELECT * FROM t"))

	harness.Exec(t, conn, "CREATE VIEW seen AS SELECT * FROM t")
	for _, sql := range []string{
		"CREATE OR REPLACE TABLE u AS SELECT * FROM t",
		"INSERT INTO u SELECT * FROM seen ORDER BY id LIMIT 5 RETURNING id",
		"INSERT OVERWRITE u SELECT a.id, b.w FROM t a JOIN (SELECT id, v AS w FROM t WHERE CAST(v AS TEXT) IS DISTINCT FROM '') b USING (id)",
		"INSERT INTO u REPLACE WHERE id < 5 SELECT * FROM t",
		"MERGE INTO u USING t ON u.id = t.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
		"INSERT INTO u SELECT id + 1, v FROM t; UPDATE u SET id = id - 1; ALTER TABLE u ADD COLUMN n INT DEFAULT 1",
		"INSERT INTO u SELECT * FROM t; MERGE INTO u USING t ON u.id = t.id WHEN MATCHED THEN UPDATE SET id = t.id",
	} {
		harness.Exec(t, conn, "CREATE OR REPLACE TABLE u (id BIGINT, v VARIANT NOT NULL) TBLPROPERTIES ('delta.enableChangeDataFeed' = true)", sql)
		require.ElementsMatch(t, []string{"0|null", `2|"1970-01-02"`}, harness.Rows(t, conn, "SELECT id, v FROM u"), sql)
		isDate("u", sql)
	}

	// What reads the new value gets JSON.
	require.Equal(t, []string{`"1970-01-02"`}, harness.Rows(t, conn, "INSERT INTO u (id, v) SELECT * FROM t WHERE id = 2 RETURNING v"))
	require.Equal(t, []string{`2|"1970-01-02"`}, harness.Rows(t, conn, "INSERT INTO u SELECT * FROM t WHERE id = 2 RETURNING *"))
	harness.Exec(t, conn, "CREATE TABLE g (v VARIANT, day STRING GENERATED ALWAYS AS (CAST(v AS STRING)))", "INSERT INTO g (v) SELECT v FROM t WHERE id = 2")
	require.Equal(t, []string{"1970-01-02"}, harness.Rows(t, conn, "SELECT day FROM g"))
}

func TestConvertMergesStructsAndChangesAreFoundByPath(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn, dir := server.Connect(t), server.External+"/t"
	type older struct{ A int64 }
	type newer struct{ B, A int64 }
	writeParquet(t, dir+"/1.parquet", struct{ S older }{older{1}})
	writeParquet(t, dir+"/2.parquet", struct{ S newer }{newer{3, 2}})
	name := "delta.`" + dir + "`"
	harness.Exec(t, conn, "CONVERT TO DELTA parquet.`"+dir+"`")
	require.ElementsMatch(t, []string{"1|NULL", "2|3"}, harness.Rows(t, conn, "SELECT s.a, s.b FROM "+name))
	harness.Exec(t, conn, "ALTER TABLE "+name+" SET TBLPROPERTIES ('delta.enableChangeDataFeed' = true)", "DELETE FROM "+name+" WHERE s.b = 3")
	require.Equal(t, []string{"2|delete"}, harness.Rows(t, conn, "SELECT s.a, _change_type FROM table_changes_by_path('"+dir+"', 1)"))
}
