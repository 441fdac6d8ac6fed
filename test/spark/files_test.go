//go:build spark

package spark

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/internal/parquetfile"
)

func TestShreddedVariants(t *testing.T) {
	p := newPair(t)
	const rows = `SELECT id, v, named_struct('n', id, 'v', v) AS s, CASE WHEN id %% 5 > 0 THEN array(v, NULL, v) END AS l, map('k', v) AS m FROM (
		SELECT id, CASE id %% 8 WHEN 0 THEN NULL WHEN 1 THEN parse_json('null') WHEN 2 THEN parse_json('{"a":"other","z":[]}')
		ELSE parse_json(concat('{"a":', id, ',"b":{"c":[1.5,null,', id, '],"d":"x"},"k', id, '":true}')) END AS v FROM range(%d, %d, 1, 1))`
	const all = "SELECT id, to_json(v), s.n, to_json(s.v), size(l), to_json(l[0]), l[1] IS NULL, to_json(m['k']), variant_get(v, '$.b.d', 'string') FROM t"
	p.exec(p.spark, "CREATE TABLE t (id BIGINT, v VARIANT, s STRUCT<n: BIGINT, v: VARIANT>, l ARRAY<VARIANT>, m MAP<STRING, VARIANT>)"+p.at()+
		"TBLPROPERTIES ('delta.enableVariantShredding' = 'true', 'delta.columnMapping.mode' = 'name', 'delta.checkpointInterval' = 2, "+
		vectors+", "+feed+")", "INSERT INTO t "+fmt.Sprintf(rows, 0, 40), "INSERT INTO t "+fmt.Sprintf(rows, 40, 80), "UPDATE t SET id = -id WHERE id = 3")
	files, err := filepath.Glob(p.path + "/*/part-*.parquet")
	require.NoError(t, err)
	require.True(t, slices.ContainsFunc(files, func(file string) bool {
		info, err := parquetfile.Describe(file)
		return err == nil && info.Schema.Children[2].Children[1].IsShredded()
	}), "Spark shreds the variant in the struct")
	p.attach(p.deltad)
	assert.Len(t, p.agree(all), 80)
	p.agree("SELECT count(*) FROM t WHERE v IS NULL OR id > 70")
	p.agree("SELECT id, to_json(v), _change_type FROM table_changes('t', 3)")
	p.exec(p.deltad, "UPDATE t SET id = -id WHERE id = 4", "DELETE FROM t WHERE try_variant_get(v, '$.a', 'int') = 45",
		"MERGE INTO t USING (SELECT 46 AS id) n ON t.id = n.id WHEN MATCHED THEN UPDATE SET v = s.v")
	want := p.agree(all)
	p.exec(p.deltad, "ALTER TABLE t DROP FEATURE variantShredding", "OPTIMIZE t")
	assert.Equal(t, want, p.agree(all))
	assert.Len(t, want, 79)
}

func TestSparkGoesOnAfterFeaturesAreDropped(t *testing.T) {
	p := newPair(t)
	p.exec(p.spark, "CREATE TABLE t (id SMALLINT, s STRUCT<a: INT>, p STRING) PARTITIONED BY (p)"+p.at()+
		"TBLPROPERTIES ('delta.columnMapping.mode' = 'name', 'delta.enableTypeWidening' = 'true', "+vectors+", "+feed+")",
		"INSERT INTO t VALUES (1, struct(1), 'x'), (2, struct(2), 'x'), (3, NULL, NULL)", "DELETE FROM t WHERE id = 1")
	p.attach(p.deltad)
	p.exec(p.deltad, "ALTER TABLE t ALTER COLUMN id TYPE BIGINT, RENAME COLUMN s.a TO b", "ALTER TABLE t DROP FEATURE deletionVectors", "ALTER TABLE t DROP FEATURE typeWidening")
	p.agree("SELECT id, _change_type, _commit_version FROM table_changes('t', 2, 2)")
	p.exec(p.deltad, "ALTER TABLE t DROP FEATURE columnMapping")
	p.exec(p.spark, "REFRESH TABLE t")
	table := "delta.`" + p.path + "`"
	p.exec(p.spark, "INSERT INTO "+table+" VALUES (4, struct(4), 'y')", "DELETE FROM "+table+" WHERE id = 3")
	assert.Equal(t, []string{"2|2|x", "4|4|y"}, p.agree("SELECT id, s.b, p FROM "+table))
	assert.Equal(t, []string{"2|2", "3|NULL"}, p.agree("SELECT id, s.a FROM "+table+" VERSION AS OF 2"))
	assert.Contains(t, p.rows(p.spark, "SHOW TBLPROPERTIES "+table), "delta.minReaderVersion|1")
}

func TestSparkReadsExports(t *testing.T) {
	p := newPair(t)
	const rows = `SELECT id, 'a"b\\,c' AS s, id > 2 AS b, TIMESTAMP '2024-02-29 01:02:03.000004' AS at, double('-Infinity') AS f,
		element_at(array('a b/é', NULL, 'NULL', '%41=.'), int(id)) AS p FROM range(1, 5)`
	want := p.rows(p.spark, rows)
	for format, options := range map[string]string{"parquet": "", "json": ", COMPRESSION gzip", "csv": `, ESCAPE '\\'`} {
		folder := filepath.Join(p.path, format)
		p.exec(p.deltad, fmt.Sprintf("COPY (%s) TO '%s' (FORMAT %s, PARTITION_BY (p)%s)", rows, folder, format, options))
		p.exec(p.spark, fmt.Sprintf("CREATE OR REPLACE TEMP VIEW exported (id BIGINT, s STRING, b BOOLEAN, at TIMESTAMP, f DOUBLE, p STRING) USING %s OPTIONS (path '%s')", format, folder))
		assert.Equal(t, want, p.rows(p.spark, "SELECT * FROM exported"), format)
	}
}
