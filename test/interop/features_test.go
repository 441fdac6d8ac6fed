//go:build interop

package interop

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

func TestDeletionVectors(t *testing.T) {
	p := newPair(t)
	const totals = "SELECT count(*), sum(id), sum(v) FROM t"
	p.exec("CREATE TABLE t"+p.at("t")+"TBLPROPERTIES ('delta.enableDeletionVectors' = true, 'delta.checkpointInterval' = 2) AS SELECT id, 0 AS v FROM range(100000)",
		"DELETE FROM t WHERE id % 2 = 1")
	p.agree(totals, "50000|2499950000|0")
	p.exec("UPDATE t SET v = 1 WHERE id < 10", "MERGE INTO t USING (VALUES (2), (99998)) s(id) ON t.id = s.id WHEN MATCHED THEN DELETE")
	p.agree(totals, "49998|2499850000|4")
	vectors, err := filepath.Glob(p.path("t") + "/deletion_vector_*.bin")
	require.NoError(t, err)
	require.Len(t, vectors, 3)
	p.exec("REORG TABLE t APPLY (PURGE)")
	p.agree(totals, "49998|2499850000|4")
	p.exec("RESTORE t TO VERSION AS OF 2", "DELETE FROM t WHERE id = 10")
	p.dropCommits()
	assert.Equal(t, []string{"49999|2499949990|5"}, p.peer("query", "t", totals))
}

func TestColumnMappingByName(t *testing.T) {
	for name, steps := range map[string][2]string{
		"from the start": {"TBLPROPERTIES ('delta.columnMapping.mode' = 'name')", "SELECT 1"},
		"later":          {"", "ALTER TABLE t SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t)
			p.exec("CREATE TABLE t (n INT, old STRING, r STRUCT<a: INT, b: INT>, p STRING) PARTITIONED BY (p)"+p.at("t")+steps[0],
				"INSERT INTO t VALUES (1, 'gone', named_struct('a', 2, 'b', 3), 'x')", steps[1],
				"ALTER TABLE t RENAME COLUMN n TO id", "ALTER TABLE t RENAME COLUMN r.b TO c", "ALTER TABLE t RENAME COLUMN p TO q",
				"ALTER TABLE t DROP COLUMN old", "ALTER TABLE t ADD COLUMN old STRING",
				"INSERT INTO t VALUES (4, named_struct('a', 5, 'c', 6), 'y', 'new')")
			p.agree("SELECT id, t.r.c, q, old FROM t", "1|3|x|NULL", "4|6|y|new")
			p.agree("SELECT id FROM t WHERE q = 'y' AND id > 3", "4")
		})
	}
}

func TestChangeDataFeed(t *testing.T) {
	for name, c := range map[string]struct{ layout, vectors string }{
		"plain": {"", "false"}, "partitioned": {"PARTITIONED BY (s)", "false"}, "deletion vectors": {"", "true"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t)
			p.exec("CREATE TABLE t (n INT, s STRING) "+c.layout+p.at("t")+
				"TBLPROPERTIES ('delta.enableChangeDataFeed' = true, 'delta.enableDeletionVectors' = "+c.vectors+")",
				"INSERT INTO t VALUES (1, 'a'), (2, 'a'), (3, 'b')", "UPDATE t SET s = 'c' WHERE n = 1", "DELETE FROM t WHERE n = 2",
				"MERGE INTO t USING (VALUES (3, 'd'), (4, 'd')) v(n, s) ON t.n = v.n WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
				"BEGIN", "INSERT INTO t VALUES (5, 'e')", "DELETE FROM t WHERE n = 4", "COMMIT", "TRUNCATE t")
			want := strings.Fields(`1|a|insert|1 2|a|insert|1 3|b|insert|1 1|a|update_preimage|2 1|c|update_postimage|2 2|a|delete|3
				3|b|update_preimage|4 3|d|update_postimage|4 4|d|insert|4 5|e|insert|5 4|d|delete|5 1|c|delete|6 3|d|delete|6 5|e|delete|6`)
			assert.ElementsMatch(t, want, p.peer("changes", "t", ""))
			assert.ElementsMatch(t, want, harness.Rows(t, p.conn, "SELECT n, s, _change_type, _commit_version FROM table_changes('t', 0)"))
		})
	}
}
