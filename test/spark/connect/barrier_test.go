//go:build spark

package connect

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

func TestAViewIsABarrier(t *testing.T) {
	p := start(t)
	harness.Exec(t, p.local, "CREATE TABLE t (id INT, s TEXT) PARTITIONED BY (s)", "INSERT INTO t VALUES (1, '10'), (2, '20'), (3, 'hush')",
		"CREATE TABLE allowed AS SELECT * FROM (VALUES (1), (2)) v(k)", "CREATE VIEW v AS SELECT id, s FROM t JOIN allowed a(other) ON other = id",
		"CREATE VIEW broken AS SELECT id FROM t WHERE s::int > 0",
		"CREATE USER boss SUPERUSER PASSWORD 'x'", "CREATE USER bi PASSWORD 'x'", "GRANT SELECT ON v, broken, allowed TO bi")
	p.spark = p.ConnectAs(t, "bi", "x")
	harness.Exec(t, p.spark, "SET deltad.engine = 'spark'")
	for _, sql := range []string{
		"SELECT id FROM v WHERE s::int = 10 AND id < 9",
		"SELECT id FROM allowed JOIN v ON k * 10 = s::int WHERE k < 2",
		"SELECT k FROM allowed WHERE EXISTS (SELECT FROM v WHERE s::int < 20 AND id = k)",
		"SELECT n FROM allowed, LATERAL (SELECT max(id) AS n FROM v WHERE s::int = k * 10) m WHERE k = 1",
	} {
		p.requireSpark(t, sql)
		assert.Equal(t, []string{"1"}, harness.Rows(t, p.spark, sql), sql)
	}
	assert.NotContains(t, strings.Join(harness.Rows(t, p.spark, "EXPLAIN TABLE v"), "\n"), p.Warehouse)
	_, err := p.spark.Exec(t.Context(), "TABLE broken")
	require.ErrorContains(t, err, "22P02")
	assert.NotContains(t, err.Error(), "hush")
}

func TestRowSecurityHolds(t *testing.T) {
	p := start(t)
	harness.Exec(t, p.local, "CREATE TABLE t (id INT, s TEXT, pin TEXT)", "INSERT INTO t VALUES (1, '10', 'hush'), (2, 'hush', 'hush')",
		"CREATE USER boss SUPERUSER PASSWORD 'x'", "CREATE USER bi PASSWORD 'x'", "GRANT SELECT, UPDATE ON t TO bi",
		"ALTER TABLE t ENABLE ROW LEVEL SECURITY", "CREATE POLICY p ON t USING (id < length(current_user))",
		"CREATE FUNCTION stars(s STRING) RETURN CASE WHEN is_member('boss') THEN s ELSE '***' END", "ALTER TABLE t ALTER pin SET MASK stars")
	p.spark = p.ConnectAs(t, "bi", "x")
	harness.Exec(t, p.spark, "SET deltad.engine = 'spark'")
	const sql = "SELECT id, pin FROM t WHERE s::int > 0"
	p.requireSpark(t, sql)
	assert.Equal(t, []string{"1|***"}, harness.Rows(t, p.spark, sql))
	assert.Equal(t, []string{"***"}, harness.Rows(t, p.spark, "UPDATE t SET s = pin WHERE s::int > 0 RETURNING s"))
	harness.Exec(t, p.local, "ALTER TABLE t ALTER pin DROP MASK")
	assert.Equal(t, []string{"***|hush", "hush|hush"}, harness.Rows(t, p.local, "SELECT s, pin FROM t ORDER BY id"))
}
