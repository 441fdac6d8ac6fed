//go:build spark

package spark

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	columns = "(id INT, v INT, s STRUCT<a: INT, l: ARRAY<STRUCT<x: STRING>>>, p STRING)"
	vectors = "'delta.enableDeletionVectors' = 'true'"
	feed    = "'delta.enableChangeDataFeed' = 'true'"
	tracked = "'delta.enableRowTracking' = 'true'"
)

// A feature is a kind of table. Features that do not touch each other share one, since Spark takes seconds a statement.
type feature struct {
	name, layout string
	properties   []string
	// upkeep ends each turn.
	upkeep string
}

var features = []feature{
	{"vectors_feed", "PARTITIONED BY (p)", []string{vectors, feed}, "REORG TABLE t APPLY (PURGE)"},
	{"name_mapping_feed", "PARTITIONED BY (p)", []string{"'delta.columnMapping.mode' = 'name'", feed}, "OPTIMIZE t ZORDER BY (id, s.a)"},
	{"row_tracking_v2_checkpoints", "", []string{tracked, vectors, "'delta.checkpointPolicy' = 'v2'"}, "OPTIMIZE t"},
	{"id_mapping_clustering_commit_timestamps", "CLUSTER BY (v, s.a)",
		[]string{"'delta.columnMapping.mode' = 'id'", "'delta.enableInCommitTimestamps' = 'true'", feed}, "OPTIMIZE t"},
}

func newRows(from, to int) string {
	return fmt.Sprintf(`SELECT CAST(id AS INT) AS id, 0 AS v, named_struct('a', CAST(id AS INT), 'l', array(named_struct('x', concat('x', id)))) AS s,
		CASE id %% 2 WHEN 0 THEN 'a b:%%' END AS p FROM range(%d, %d)`, from, to)
}

// turn returns statements that add rows, and change rows of this turn and of every one before.
func turn(table string, n int) []string {
	return []string{
		fmt.Sprintf("INSERT INTO %s %s", table, newRows(n*20, n*20+16)),
		fmt.Sprintf("UPDATE %s SET v = v + 1, s.a = -id WHERE id %% 5 = %d", table, n),
		fmt.Sprintf("DELETE FROM %s WHERE id %% 7 = %d", table, n),
		fmt.Sprintf(`MERGE INTO %s d USING (%s) n ON d.id = n.id WHEN MATCHED AND n.id %% 11 = %d THEN DELETE
			WHEN MATCHED AND n.id %% 6 = %[3]d THEN UPDATE SET v = d.v + 10, p = 'moved' WHEN NOT MATCHED AND n.id %% 20 > 16 THEN INSERT *`,
			table, newRows(0, n*20+20), n),
	}
}

// TestFeatures has the engines take turns at a table. After each, both must read what the same statements leave in a
// table without features.
func TestFeatures(t *testing.T) {
	for _, f := range features {
		t.Run(f.name, func(t *testing.T) { bothWays(t, f.test) })
	}
}

func (f feature) test(p *pair, creator, other engine) {
	properties := strings.Join(f.properties, ", ")
	p.exec(creator, "CREATE TABLE t "+columns+" USING DELTA "+f.layout+p.at()+"TBLPROPERTIES ('delta.checkpointInterval' = '3', "+properties+")")
	p.exec(p.deltad, "CREATE TABLE plain "+columns)
	p.attach(other)
	for n, e := range []engine{creator, other, creator} {
		p.exec(e, turn("t", n)...)
		p.exec(p.deltad, turn("plain", n)...)
		if n > 0 {
			p.exec(e, f.upkeep)
		}
		// This leaves the next engine a deletion vector to extend.
		last := fmt.Sprintf(" WHERE id = %d", n*20+13)
		p.exec(e, "DELETE FROM t"+last)
		p.exec(p.deltad, "DELETE FROM plain"+last)
		require.Equal(p.t, p.rows(p.deltad, "SELECT * FROM plain"), p.agree("SELECT * FROM t"), "after turn %d, of %s", n, e.name)
		if strings.Contains(properties, tracked) {
			assert.Equal(p.t, []string{"true"}, p.rows(p.spark, "SELECT count(DISTINCT _metadata.row_id) = count(*) FROM t"))
		}
	}
	checkpoints, err := filepath.Glob(p.path + "/_delta_log/*.checkpoint.*")
	require.NoError(p.t, err)
	assert.GreaterOrEqual(p.t, len(checkpoints), 3)
	p.agree("SELECT id FROM t WHERE s.a < -20 AND v > 0 AND p IS NULL")
	p.agree("SELECT count(*) FROM t")
	p.agree("SELECT * FROM t VERSION AS OF 9")
	if strings.Contains(properties, feed) {
		p.agree("SELECT * FROM table_changes('t', 0)")
		assert.Equal(p.t, p.rows(p.deltad, "SELECT id, v, p, 1 FROM plain"), p.rows(p.deltad, `SELECT id, v, p,
			sum(if(_change_type IN ('insert', 'update_postimage'), 1, -1)) AS n FROM table_changes('t', 0) GROUP BY id, v, p HAVING n <> 0`),
			"the changes add up to the table")
	}
}

// TestRowIDs has each engine rewrite rows whose ids the other has put in the hidden columns.
func TestRowIDs(t *testing.T) {
	for name, property := range map[string]string{"vectors": vectors, "id_mapping": "'delta.columnMapping.mode' = 'id'"} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t)
			p.exec(p.spark, "CREATE TABLE t USING DELTA"+p.at()+"TBLPROPERTIES ("+tracked+", "+property+") AS SELECT id, 0 AS v FROM range(0, 8, 1, 2)")
			p.attach(p.deltad)
			ids := p.rows(p.deltad, "SELECT id, _metadata.row_id FROM t WHERE id < 7")
			p.exec(p.spark, "UPDATE t SET v = 1 WHERE id = 1")
			p.exec(p.deltad, "UPDATE t SET v = 2 WHERE id = 2", "DELETE FROM t WHERE id = 7",
				"MERGE INTO t USING (SELECT 4 AS id, 4 AS v UNION ALL SELECT 9, 4) n ON t.id = n.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
				"OPTIMIZE t ZORDER BY (v)")
			p.agree("SELECT id, _metadata.row_id, _metadata.row_commit_version FROM t")
			p.exec(p.spark, "UPDATE t SET v = 6 WHERE id = 6")
			assert.Equal(t, ids, p.agree("SELECT id, _metadata.row_id FROM t WHERE id < 7"))
			assert.Equal(t, []string{"0|0", "1|1", "2|2", "3|0", "4|4", "5|0", "6|6", "9|4"}, p.agree("SELECT id, _metadata.row_commit_version FROM t"))
		})
	}
}
