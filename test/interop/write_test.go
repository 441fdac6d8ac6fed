//go:build interop

package interop

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/deltars"
	"deltad/test/harness"
)

func TestBuildsOnAppends(t *testing.T) {
	p := newPair(t)
	p.exec("CREATE TABLE t (n BIGINT, s STRING) PARTITIONED BY (s)"+p.at("t"),
		"ALTER TABLE t ADD CONSTRAINT positive CHECK (n > 0)", "INSERT INTO t VALUES (1, 'a b')")
	p.peer("append", "t", "SELECT 2 AS n, 'a b' AS s UNION ALL SELECT 3, 'c/%d'")
	p.agree("SELECT * FROM t", "1|a b", "2|a b", "3|c/%d")
	_, err := p.rs.Do(deltars.Request{Action: "append", Path: p.path("t"), SQL: "SELECT -1 AS n, 'x' AS s"})
	require.ErrorContains(t, err, "failed validation", "delta-rs enforces the server's constraint")

	p.exec("UPDATE t SET n = n * 10 WHERE n > 1", "OPTIMIZE t")
	p.agree("SELECT * FROM t", "1|a b", "20|a b", "30|c/%d")
	p.peer("delete", "t", "n = 20")
	p.agree("SELECT * FROM t", "1|a b", "30|c/%d")

	p.exec("BEGIN", "INSERT INTO t VALUES (4, 'e')")
	p.peer("append", "t", "SELECT 5 AS n, 'e' AS s")
	p.exec("COMMIT")
	p.agree("SELECT n FROM t", "1", "30", "4", "5")

	p.exec("BEGIN", "UPDATE t SET n = 6 WHERE n = 5")
	p.peer("delete", "t", "n = 5")
	_, err = p.conn.Exec(t.Context(), "COMMIT")
	require.ErrorContains(t, err, "40001", "the update would bring back a deleted row")

	p.peer("checkpoint", "t", "")
	p.server.Stop()
	p.dropCommits()
	p.conn = harness.Start(t, p.server.Options).Connect(t)
	p.exec("DELETE FROM t WHERE n = 30")
	p.agree("SELECT * FROM t", "1|a b", "4|e")
}

func TestATableStaysOpenToOthersWhenItsColumnsChange(t *testing.T) {
	p := newPair(t)
	p.exec(`CREATE TABLE t (n BIGINT, "a, (b)" STRING, junk INT, CHECK (n > 0))`+p.at("t"), "INSERT INTO t VALUES (1, '10', 0)")
	p.agree("SELECT * FROM t", "1|10|0")
	p.exec("ALTER TABLE t DROP junk", `ALTER TABLE t RENAME "a, (b)" TO m`, "ALTER TABLE t ALTER m TYPE bigint USING m::bigint + 1")
	p.peer("append", "t", "SELECT 2 AS n, 20 AS m")
	p.agree("SELECT n, m + 1 FROM t", "1|12", "2|21")
}

func TestFiltersFindValuesThatStatisticsMiss(t *testing.T) {
	p := newPair(t)
	p.exec("CREATE TABLE t (n BIGINT, f DOUBLE, c CHAR(3))" + p.at("t"))
	p.peer("append", "t", "SELECT * FROM (VALUES (1, 1.5, 'a'), (2, CAST('NaN' AS DOUBLE), 'a'), (3, 2.5, 'b')) v(n, f, c)")
	for filter, want := range map[string][]string{"f > 10": {"2"}, "f = 'NaN'": {"2"}, "f < 10": {"1", "3"}, "c = 'b'": {"3"}} {
		assert.ElementsMatch(t, want, harness.Rows(t, p.conn, "SELECT n FROM t WHERE "+filter), filter)
	}
}

func TestBothWriteAtOnce(t *testing.T) {
	const appends = 20
	p := newPair(t)
	p.exec("CREATE TABLE t (n BIGINT, s STRING)"+p.at("t")+"TBLPROPERTIES ('delta.checkpointInterval' = '5')", "INSERT INTO t VALUES (0, 'counter')")
	// delta-rs gives up after losing a few races for a version, so the server does one round for each append.
	rounds, done := make(chan int), make(chan struct{})
	go func() {
		defer close(done)
		for n := range rounds {
			for _, sql := range []string{fmt.Sprintf("INSERT INTO t VALUES (%d, 'deltad')", n), "UPDATE t SET n = n + 1 WHERE s = 'counter'"} {
				_, err := p.conn.Exec(t.Context(), sql)
				assert.NoError(t, err, sql)
			}
		}
	}()
	for n := range appends {
		rounds <- n
		r := deltars.Request{Action: "append", Path: p.path("t"), SQL: fmt.Sprintf("SELECT %d AS n, 'delta-rs' AS s", n)}
		_, err := p.rs.Do(r)
		if err != nil { // delta-rs takes an update that overtakes its append for a conflict; a round has only one
			assert.ErrorContains(t, err, "a concurrent transaction deleted data")
			_, err = p.rs.Do(r)
		}
		assert.NoError(t, err)
	}
	close(rounds)
	<-done
	p.agree("SELECT s, count(*), sum(n) FROM t GROUP BY s", "counter|1|20", "deltad|20|190", "delta-rs|20|190")
}

func TestPostgresCheckPassesNull(t *testing.T) {
	p := newPair(t)
	p.exec("CREATE TABLE t (id bigint, n bigint CHECK (n > 0))" + p.at("t") + "TBLPROPERTIES ('deltad.rules' = 'postgres')")
	p.peer("append", "t", "SELECT 1 AS id, CAST(NULL AS BIGINT) AS n")
	_, err := p.rs.Do(deltars.Request{Action: "append", Path: p.path("t"), SQL: "SELECT 2 AS id, -1 AS n"})
	require.ErrorContains(t, err, "failed validation")
	p.agree("SELECT * FROM t", "1|NULL")
}
