//go:build spark

package spark

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/internal/testdata"
)

func TestVariants(t *testing.T) {
	bothWays(t, func(p *pair, creator, other engine) {
		p.exec(creator, "CREATE TABLE t (id INT, v VARIANT) USING DELTA"+p.at(),
			`INSERT INTO t SELECT 1, parse_json('{"b": [1, {"c": "é"}], "a": 1.25}') UNION ALL SELECT 2, NULL`)
		p.attach(other)
		p.exec(other, `INSERT INTO t SELECT 3, parse_json('{"a": 5000000000, "b": null}')`, `UPDATE t SET v = parse_json('{"a": -1}') WHERE id = 2`)
		p.exec(creator, "OPTIMIZE t")
		assert.Equal(p.t, []string{"1|1.25|é", "2|-1.00|NULL", "3|5000000000.00|NULL"},
			p.agree("SELECT id, variant_get(v, '$.a', 'decimal(12, 2)'), variant_get(v, '$.b[1].c', 'string') FROM t"))
	})
}

// TestPublicWidenedTable writes to the one public table that delta-rs cannot read.
func TestPublicWidenedTable(t *testing.T) {
	p := newPair(t)
	require.NoError(t, os.CopyFS(p.path, os.DirFS(filepath.Join(testdata.DeltaTables(t), "type-widening", "delta"))))
	p.attach(p.spark)
	p.attach(p.deltad)
	before := p.agree("SELECT * FROM t")
	p.exec(p.deltad, "INSERT INTO t SELECT * FROM t", "INSERT INTO t (int_long) VALUES (-1), (-2)",
		"UPDATE t SET int_long = int_long", "DELETE FROM t WHERE int_long < 0", "OPTIMIZE t")
	assert.ElementsMatch(t, slices.Repeat(before, 2), p.agree("SELECT * FROM t"))
}

func TestConvertedFolder(t *testing.T) {
	bothWays(t, func(p *pair, creator, other engine) {
		p.exec(p.spark, "CREATE TABLE files USING PARQUET PARTITIONED BY (k)"+p.at()+"AS SELECT id, if(id < 2, 'a b:%', NULL) AS k FROM range(4)", "DROP TABLE files")
		p.exec(creator, "CONVERT TO DELTA parquet.`"+p.path+"` PARTITIONED BY (k STRING)")
		p.attach(creator)
		p.attach(other)
		p.exec(other, "DELETE FROM t WHERE id = 1")
		assert.Equal(p.t, []string{"0|a b:%", "2|NULL", "3|NULL"}, p.agree("SELECT * FROM t"))
	})
}

func TestIdempotentWrites(t *testing.T) {
	const setting = "spark.databricks.delta.write."
	bothWays(t, func(p *pair, creator, other engine) {
		p.exec(creator, "CREATE TABLE t (n INT) USING DELTA"+p.at())
		p.attach(other)
		write := func(e engine, version, n string) {
			p.exec(e, "SET "+setting+"txnAppId = job", "SET "+setting+"txnVersion = "+version)
			defer p.exec(e, "RESET "+setting+"txnAppId", "RESET "+setting+"txnVersion")
			p.exec(e, "INSERT INTO t VALUES ("+n+")")
		}
		write(creator, "1", "1")
		write(other, "1", "-1")
		write(other, "2", "2")
		assert.Equal(p.t, []string{"1", "2"}, p.agree("SELECT * FROM t"))
	})
}

func TestCheckpointInPartsAndDeepClone(t *testing.T) {
	const partSize = "spark.databricks.delta.checkpoint.partSize"
	p := newPair(t)
	source := "delta.`" + p.path + "-source`"
	p.exec(p.spark, "SET "+partSize+" = 1", "CREATE TABLE "+source+" USING DELTA PARTITIONED BY (k) TBLPROPERTIES ('delta.checkpointInterval' = '1', "+
		vectors+") AS SELECT id, id % 2 AS k FROM range(6)", "DELETE FROM "+source+" WHERE id = 1", "RESET "+partSize)
	parts, err := filepath.Glob(p.path + "-source/_delta_log/*.checkpoint.*.*.parquet")
	require.NoError(t, err)
	require.Greater(t, len(parts), 1)
	p.exec(p.deltad, "DELETE FROM "+source+" WHERE id = 2", "CREATE TABLE t DEEP CLONE "+source+p.at())
	want := []string{"0|0", "3|1", "4|0", "5|1"}
	assert.Equal(t, want, p.agree("SELECT * FROM "+source))
	p.attach(p.spark)
	p.exec(p.spark, "INSERT INTO t VALUES (6, 0)")
	assert.Equal(t, slices.Concat(want, []string{"6|0"}), p.agree("SELECT * FROM t"))
}
