package integration

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

func metric(t *testing.T, server *harness.Server, name string) float64 {
	t.Helper()
	families, err := server.DB.Metrics().Gather()
	require.NoError(t, err)
	for _, family := range families {
		if family.GetName() == "deltad_"+name {
			return family.GetMetric()[0].GetCounter().GetValue() + family.GetMetric()[0].GetGauge().GetValue()
		}
	}
	require.Fail(t, "no such metric", name)
	return 0
}

// outcomeOf runs one statement, and returns its rows, or else its tag or its SQLSTATE.
func outcomeOf(t *testing.T, conn *pgx.Conn, sql string) string {
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	if err != nil {
		return codeOf(err)
	}
	var rows []string
	for _, row := range results[0].Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = string(cell)
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	if results[0].FieldDescriptions == nil {
		return results[0].CommandTag.String()
	}
	return strings.Join(rows, ";")
}

// cached runs a statement until it takes a cached plan, which it must do the second time, and returns its answer.
func cached(t *testing.T, server *harness.Server, conn *pgx.Conn, sql string) string {
	t.Helper()
	outcomeOf(t, conn, sql)
	hits := metric(t, server, "plan_cache_hits_total")
	got := outcomeOf(t, conn, sql)
	require.Equal(t, hits+1, metric(t, server, "plan_cache_hits_total"), "%s gave %s without a cached plan", sql, got)
	return got
}

const (
	mapped    = "CREATE TABLE t (a INT, b TEXT) TBLPROPERTIES ('delta.columnMapping.mode' = 'name', 'delta.enableTypeWidening' = true); INSERT INTO t VALUES (1, 'x')"
	insertOne = "INSERT INTO t (a) VALUES (1) RETURNING *"
)

// Each change is made in the statement's own session, in another, and on another server.
func TestACachedPlanFollowsDefinitions(t *testing.T) {
	for _, c := range []struct{ setup, statement, before, change, after string }{
		{"", "SELECT * FROM t", "1|x", "ALTER TABLE t ADD COLUMN c INT; UPDATE t SET c = 3", "1|x|3"},
		{"", "SELECT * FROM t", "1|x", "ALTER TABLE t DROP COLUMN a", "x"},
		{"", "SELECT a FROM t", "1", "ALTER TABLE t RENAME COLUMN a TO c; ALTER TABLE t RENAME COLUMN b TO a", "x"},
		{"", "SELECT pg_typeof(a) FROM t", "integer", "ALTER TABLE t ALTER COLUMN a TYPE BIGINT", "bigint"},
		{"", "SELECT * FROM t", "1|x", "DROP TABLE t", "42P01"},
		{"", "SELECT * FROM t", "1|x", "DROP TABLE t; CREATE TABLE t (a INT, b TEXT); INSERT INTO t VALUES (2, 'y')", "2|y"},
		{"", "SELECT * FROM t", "1|x", "CREATE OR REPLACE TABLE t AS SELECT 'new' AS c", "new"},
		{"", "SELECT * FROM t", "1|x", "ALTER TABLE t RENAME TO u; CREATE VIEW t AS SELECT b FROM u", "x"},
		{"ALTER TABLE t ADD COLUMN c INT", "SELECT * FROM t", "1|x|", "RESTORE t TO VERSION AS OF 0", "1|x"},
		{"CREATE VIEW v AS SELECT a FROM t", "SELECT * FROM v", "1", "CREATE OR REPLACE VIEW v AS SELECT a + 1 AS a FROM t", "2"},
		{"CREATE VIEW v AS SELECT a FROM t; CREATE VIEW w AS SELECT a FROM v", "SELECT * FROM w", "1", "ALTER VIEW v AS SELECT 5 AS a", "5"},
		{"CREATE SCHEMA s; CREATE TABLE s.u AS SELECT 7 AS n", "SELECT * FROM s.u", "7", "ALTER SCHEMA s RENAME TO r", "42P01"},
		{"", "SELECT * FROM t", "1|x", "CREATE SCHEMA test; CREATE TABLE test.t AS SELECT 'own' AS c", "own"},
		{"", "SELECT current_schema()", "public", "CREATE SCHEMA test", "test"},
		{"", insertOne, "1|", "ALTER TABLE t ALTER COLUMN b SET DEFAULT 'd'", "1|d"},
		{"", insertOne, "1|", "DELETE FROM t; ALTER TABLE t ALTER COLUMN b SET NOT NULL", "23502"},
		{"", insertOne, "1|", "DELETE FROM t; ALTER TABLE t ADD CONSTRAINT c CHECK (a > 1)", "23514"},
		{"", insertOne, "1|", "DELETE FROM t WHERE b IS NULL; CREATE UNIQUE INDEX ON t (a)", "23505"},
		{"", "UPDATE t SET a = 1", "UPDATE 1", "ALTER TABLE t SET TBLPROPERTIES ('delta.appendOnly' = true)", "42809"},
		{"CREATE TABLE u (a INT PRIMARY KEY); INSERT INTO u VALUES (1)", "INSERT INTO u VALUES (1) ON CONFLICT DO NOTHING", "INSERT 0 0",
			"ALTER TABLE u DROP CONSTRAINT u_pkey", "INSERT 0 1"},
		{"", "MERGE INTO t USING (SELECT 1 AS a) s ON t.a = s.a WHEN MATCHED THEN UPDATE SET b = 'x'", "MERGE 1", "ALTER TABLE t DROP COLUMN b", "42703"},
	} {
		t.Run(c.change, func(t *testing.T) {
			t.Parallel()
			for _, where := range []string{"session", "server", "warehouse"} {
				server := harness.Start(t, harness.Options{})
				conn := server.Connect(t)
				changer := conn
				switch where {
				case "server":
					changer = server.Connect(t)
				case "warehouse":
					changer = harness.Start(t, server.Options).Connect(t)
				}
				harness.Exec(t, conn, mapped, c.setup)
				require.Equal(t, c.before, cached(t, server, conn, c.statement))
				harness.Exec(t, changer, strings.Split(c.change, "; ")...)
				assert.Equal(t, c.after, outcomeOf(t, conn, c.statement), where)
			}
		})
	}
}

func TestACachedPlanFollowsItsSession(t *testing.T) {
	const instant = "SELECT CAST(TIMESTAMPTZ '2024-01-01 00:00:00+00' AS TEXT)"
	for _, c := range []struct{ setup, statement, before, change, after string }{
		{"CREATE SCHEMA s; CREATE TABLE s.t AS SELECT 2 AS a", "SELECT a FROM t", "1", "SET search_path = s", "2"},
		{"CREATE CATALOG c; CREATE TABLE c.default.t AS SELECT 3 AS a", "SELECT a FROM t", "1", "USE CATALOG c", "3"},
		{"", "SELECT 3 / 2", "1", "SET deltad.dialect = spark", "1.5"},
		{"PREPARE p AS SELECT 3 / 2", "EXECUTE p", "1", "SET deltad.dialect = spark", "1.5"},
		{"", instant, "2024-01-01 00:00:00+00", "SET TimeZone = 'Asia/Tokyo'", "2024-01-01 09:00:00+09"},
		{"", "SELECT a FROM t", "1", "CREATE TEMP TABLE t AS SELECT 4 AS a", "4"},
		{"CREATE TEMP VIEW t AS SELECT 4 AS a", "SELECT a FROM t", "4", "DISCARD TEMP", "1"},
		{"BEGIN; ALTER TABLE t ADD COLUMN c INT", "SELECT * FROM t", "1|x|", "ROLLBACK", "1|x"},
		{"BEGIN; SAVEPOINT s; ALTER TABLE t ALTER COLUMN b SET DEFAULT 'd'", insertOne, "1|d", "ROLLBACK TO s", "1|"},
		{"BEGIN; CREATE TABLE u AS SELECT 1 AS n", "SELECT * FROM u", "1", "ROLLBACK", "42P01"},
		{"BEGIN; DROP TABLE t; CREATE TABLE t AS SELECT 5 AS a", "SELECT a FROM t", "5", "ROLLBACK", "1"},
		{"", insertOne, "1|", "BEGIN READ ONLY", "25006"},
		{"", "SELECT a FROM t FOR UPDATE", "1", "BEGIN READ ONLY", "25006"},
	} {
		t.Run(c.statement+" "+c.change, func(t *testing.T) {
			t.Parallel()
			server := harness.Start(t, harness.Options{})
			conn := server.Connect(t)
			harness.Exec(t, conn, mapped)
			harness.Exec(t, conn, strings.Split(c.setup, "; ")...)
			require.Equal(t, c.before, cached(t, server, conn, c.statement))
			harness.Exec(t, conn, strings.Split(c.change, "; ")...)
			assert.Equal(t, c.after, outcomeOf(t, conn, c.statement))
		})
	}
}

func TestACachedOverwriteFollowsTheMode(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn := server.Connect(t)
	const overwrite = "INSERT OVERWRITE p VALUES (1, 1)"
	harness.Exec(t, conn, "CREATE TABLE p (a INT, b INT) PARTITIONED BY (b)")
	cached(t, server, conn, overwrite)
	harness.Exec(t, conn, "INSERT INTO p VALUES (2, 2)", "SET spark.sql.sources.partitionOverwriteMode = dynamic", overwrite)
	assert.Equal(t, "1|1;2|2", outcomeOf(t, conn, "SELECT * FROM p ORDER BY a"))
}

func TestSessionsShareNoTemporaryTableThroughAPlan(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	a, b, c := server.Connect(t), server.Connect(t), server.Connect(t)
	harness.Exec(t, a, "CREATE TEMP TABLE mine AS SELECT 'a' AS who")
	harness.Exec(t, b, "CREATE TEMP TABLE mine AS SELECT 'b' AS who")
	assert.Equal(t, "a", cached(t, server, a, "SELECT who FROM mine"))
	assert.Equal(t, "42P01", outcomeOf(t, c, "SELECT who FROM mine"))
	assert.Equal(t, "b", cached(t, server, b, "SELECT who FROM mine"))
	assert.Equal(t, "a", outcomeOf(t, a, "SELECT who FROM mine"))
}

func TestACachedPlanFollowsRights(t *testing.T) {
	// The condition fails on the row that the view leaves out.
	const leaky = "SELECT id FROM shown WHERE 1 / (id - 2) < 0"
	for _, c := range []struct{ setup, statement, before, change, after string }{
		{"", "SELECT id FROM t", "1", "REVOKE SELECT ON t FROM readers", denied},
		{"", "SELECT id FROM t", "1", "REVOKE readers FROM reader", denied},
		{"", "SELECT id FROM t", "1", "REVOKE USAGE ON SCHEMA default FROM PUBLIC", denied},
		{"", "SELECT id FROM t", "1", "DROP USER reader; CREATE USER reader PASSWORD 'new'; GRANT readers TO reader", denied},
		{"", "SELECT id FROM v", "1", "ALTER VIEW v OWNER TO nobody", denied},
		{"GRANT MODIFY ON t TO reader", "UPDATE t SET p = 1", "UPDATE 1", "REVOKE MODIFY ON t FROM reader", denied},
		{"ALTER USER reader SUPERUSER", "SELECT count(*) FROM s.u", "0", "ALTER USER reader NOSUPERUSER", denied},
		{"INSERT INTO t VALUES (2, 1); CREATE VIEW shown AS SELECT id FROM t WHERE id % 2 = 1; GRANT SELECT ON shown TO reader",
			"SELECT id FROM shown WHERE id < 5", "1", "REVOKE readers FROM reader", "1"},
	} {
		t.Run(c.change, func(t *testing.T) {
			t.Parallel()
			m := newTeam(t)
			harness.Exec(t, m.admin, c.setup)
			require.Equal(t, c.before, cached(t, m.Server, m.reader, c.statement))
			assert.Equal(t, denied, outcomeOf(t, m.nobody, c.statement), "another user")
			harness.Exec(t, m.admin, strings.Split(c.change, "; ")...)
			misses := metric(t, m.Server, "plan_cache_misses_total")
			assert.Equal(t, c.after, outcomeOf(t, m.reader, c.statement))
			if c.after != denied { // the view now needs a barrier
				assert.Equal(t, misses+1, metric(t, m.Server, "plan_cache_misses_total"))
				assert.Equal(t, "1", outcomeOf(t, m.reader, leaky))
			}
		})
	}
}

func TestACachedPlanFollowsTheRightToLockATableBehindAPath(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	location := outcomeOf(t, m.admin, "SELECT location FROM (DESCRIBE DETAIL t)")
	harness.Exec(t, m.admin, "CREATE VIEW by_path AS SELECT id FROM delta.`"+location+"`", "GRANT SELECT ON by_path TO writer")
	const locking = "SELECT id FROM by_path FOR UPDATE"
	require.Equal(t, "1", cached(t, m.Server, m.writer, locking))
	harness.Exec(t, m.admin, "REVOKE MODIFY ON t FROM writer")
	assert.Equal(t, denied, outcomeOf(t, m.writer, locking))
}

func TestAnErrorOfBindingTellsNothingOfAForbiddenTable(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	for _, sql := range []string{"SELECT missing FROM t", "SELECT id || now() + p FROM v", "INSERT INTO t (missing) VALUES (1)", "SELECT * FROM t VERSION AS OF 99"} {
		assert.Equal(t, denied, outcomeOf(t, m.nobody, sql), sql)
		_, err := m.nobody.PgConn().Prepare(t.Context(), "", sql, nil)
		assert.Equal(t, denied, codeOf(err), sql)
	}
}

func TestACachedPlanFollowsAnotherEngine(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn := server.Connect(t)
	harness.Exec(t, conn, "CREATE TABLE t (n BIGINT) USING DELTA")
	const insert = "INSERT INTO t VALUES (1)"
	require.Equal(t, "INSERT 0 1", cached(t, server, conn, insert))
	require.Equal(t, "2", cached(t, server, conn, "SELECT sum(n) FROM t"))
	overwriteCommit(t, commitFile(t, conn, "t", 3), 5, true)
	assert.Equal(t, "7", outcomeOf(t, conn, "SELECT sum(n) FROM t"))

	created, err := os.ReadFile(commitFile(t, conn, "t", 0))
	require.NoError(t, err)
	for line := range strings.Lines(string(created)) {
		if strings.HasPrefix(line, `{"metaData"`) {
			checked := strings.Replace(line, `"configuration":{`, `"configuration":{"delta.constraints.big":"n > 1"`, 1)
			require.NotEqual(t, line, checked)
			require.NoError(t, os.WriteFile(commitFile(t, conn, "t", 4), []byte(`{"protocol":{"minReaderVersion":1,"minWriterVersion":3}}`+"\n"+checked), 0o600))
		}
	}
	assert.Equal(t, "23514", outcomeOf(t, conn, insert))
}

func TestWhatChangesBetweenExecutionsIsNotCached(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn := server.Connect(t)
	harness.Exec(t, conn, "CREATE TABLE t (id BIGINT GENERATED ALWAYS AS IDENTITY, at TIMESTAMPTZ DEFAULT now(), u UUID DEFAULT gen_random_uuid())")
	for _, sql := range []string{"SELECT now()", "SELECT localtimestamp(6)", "INSERT INTO t DEFAULT VALUES RETURNING id", "INSERT INTO t DEFAULT VALUES RETURNING at",
		"INSERT INTO t DEFAULT VALUES RETURNING u"} {
		assert.NotEqual(t, cached(t, server, conn, sql), outcomeOf(t, conn, sql), sql)
	}
	for _, sql := range []string{"SELECT TIMESTAMPTZ 'now'", "SELECT '{now}'::timestamptz[]"} {
		assert.NotEqual(t, outcomeOf(t, conn, sql), outcomeOf(t, conn, sql), sql)
	}
	assert.Equal(t, outcomeOf(t, conn, "SELECT rand(7)"), outcomeOf(t, conn, "SELECT rand(7)"))
	for _, value := range []string{"a", "b"} {
		harness.Exec(t, conn, "SET app.tenant = "+value)
		assert.Equal(t, value, outcomeOf(t, conn, "SELECT current_setting('app.tenant')"))
	}
	for _, value := range []string{"a", "b"} {
		harness.Exec(t, conn, "DECLARE OR REPLACE VARIABLE v STRING DEFAULT '"+value+"'")
		assert.Equal(t, value, outcomeOf(t, conn, "SELECT v"))
	}
	// A day passes too slowly to watch.
	conn, hits := server.Connect(t), metric(t, server, "plan_cache_hits_total")
	for _, sql := range []string{"SELECT DATE 'today'", "SELECT TIMESTAMP 'tomorrow 10:00'", "SET deltad.dialect = spark", "SELECT TIMESTAMP '10:00:00'"} {
		harness.Exec(t, conn, sql, sql)
	}
	assert.Equal(t, hits, metric(t, server, "plan_cache_hits_total"))
}

func TestDescribingAndExplainingTakeNoLock(t *testing.T) {
	a, b := twoClients(t)
	a.ok("BEGIN; UPDATE x SET n = 2")
	b.ok("SET lock_timeout = '10ms'; SET default_transaction_read_only = on")
	for _, sql := range []string{"UPDATE x SET n = 3", "SELECT * FROM x FOR UPDATE", "MERGE INTO x USING y ON true WHEN MATCHED THEN DELETE"} {
		_, err := b.conn.PgConn().Prepare(t.Context(), "", sql, nil)
		require.NoError(t, err, sql)
		b.ok("EXPLAIN " + sql)
	}
}

func TestThePlanCacheIsBounded(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn := server.Connect(t)
	const limit, length = 32 << 20, 5000
	for i := range 50 {
		harness.Exec(t, conn, fmt.Sprintf("SELECT %d, '%s'", i, strings.Repeat("x", length)))
	}
	assert.InDelta(t, limit, metric(t, server, "plan_cache_bytes"), limit/16)
	assert.LessOrEqual(t, metric(t, server, "plan_cache_bytes"), float64(limit))
}

// The race detector sees any execution that changes a plan.
func TestSessionsRunOnePlanAtOnce(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	harness.Exec(t, server.Connect(t),
		"CREATE TABLE t (id BIGINT GENERATED BY DEFAULT AS IDENTITY, k INT UNIQUE, n INT CHECK (n >= 0), s STRUCT<a INT>) TBLPROPERTIES ('delta.enableRowTracking' = true)",
		"CREATE TABLE log (k INT, at TIMESTAMPTZ DEFAULT now()) PARTITIONED BY (k)")
	const clients, rounds = 4, 2
	var all sync.WaitGroup
	for k := range clients {
		conn := server.Connect(t)
		all.Go(func() {
			for range rounds {
				for _, sql := range []string{
					"INSERT INTO log (k) VALUES ($1) RETURNING at",
					"INSERT INTO t (k, n) VALUES ($1, 0) ON CONFLICT (k) DO UPDATE SET n = t.n + 1 RETURNING id",
					"WITH mine AS (SELECT k FROM log WHERE k = $1) UPDATE t SET n = n + 1 WHERE k IN (SELECT k FROM mine) RETURNING n",
					"MERGE INTO t USING (SELECT CAST($1 AS INT) AS k) s ON t.k = s.k WHEN MATCHED THEN UPDATE SET n = n + 1",
					"SELECT count(*), (SELECT max(s.a) FROM t WHERE k = $1) FROM log WHERE k = $1",
					"SELECT sum(n) OVER (ORDER BY id) FROM t WHERE k = $1",
					"DELETE FROM t WHERE k = $1 AND n < 0",
				} {
					_, err := conn.Exec(t.Context(), sql, k)
					assert.NoError(t, err, sql)
				}
			}
		})
	}
	all.Wait()
	assert.Equal(t, []string{"0|5", "1|5", "2|5", "3|5"}, harness.Rows(t, server.Connect(t), "SELECT k, n FROM t ORDER BY k"))
	assert.Greater(t, metric(t, server, "plan_cache_hits_total"), float64(7*clients))
}
