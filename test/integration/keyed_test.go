package integration

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

// samples has for each type two values that differ little, and whether a key can be of it.
var samples = []struct {
	kind, a, b string
	isKey      bool
}{
	{"boolean", "t", "f", true},
	{"smallint", "-32768", "32767", true},
	{"bigint", "-9223372036854775808", "9223372036854775807", true},
	{"numeric(6,2)", "-1234.50", "1234.50", true},
	{"numeric(38,2)", "-123456789012345678901234567890.25", "92233720368547758.08", true},
	{"text", "", "é ", true},
	{"varchar(5)", "a", "a ", true},
	{"char(3)", "a  ", "ab ", true},
	{"bytea", `\x00`, `\x0000`, true},
	{"date", "0001-01-01", "1969-12-31", true},
	{"time", "00:00:00", "23:59:59.999999", true},
	{"timestamp", "1969-12-31 23:59:59.999999", "2024-02-29 00:00:00", true},
	{"timestamptz", "1969-12-31 23:59:59.999999+00", "2024-02-29 00:00:00+00", true},
	{"uuid", "00000000-0000-0000-0000-000000000001", "ffffffff-ffff-ffff-ffff-ffffffffffff", true},
	{"real", "NaN", "-1.5", false},
	{"double precision", "-Infinity", "1e-300", false},
	{"interval", "1 day", "1 year 2 mons -3 days +04:05:06.7", false},
	{"jsonb", `{"a": [1, null]}`, "null", false},
	{"text[]", `{a,NULL,""}`, "{}", false},
	{"numeric(20,2)[]", "{-1.50,NULL}", "{0.00}", false},
	{"double precision[]", "{NaN,1}", "{NULL}", false},
	{"uuid[]", "{00000000-0000-0000-0000-000000000001}", "{}", false},
	{"int[][]", "{{1,2},{3,4}}", "{{5}}", false},
}

// The values are written as PostgreSQL prints them, so each must come back as it went in: from the transaction's memory,
// from what the commit has left in the cache, from the engine, and after a restart.
func TestLookupsGiveEveryTypeBackAsItWas(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn := server.Connect(t)
	check := func(i int) {
		s := samples[i]
		want := []string{"1|" + s.b, "2|" + s.a, "3|NULL"}
		assert.Equal(t, want, harness.Rows(t, conn, fmt.Sprintf("SELECT id, v FROM t%d WHERE id IN (3, 2, 1, 4) ORDER BY id", i)), s.kind)
		assert.Equal(t, want, harness.Rows(t, conn, fmt.Sprintf("SELECT id, v FROM t%d WHERE id + 0 < 5 ORDER BY id", i)), s.kind)
		if s.isKey {
			assert.Equal(t, want[1:2], harness.Rows(t, conn, fmt.Sprintf("SELECT id, v FROM t%d WHERE v = '%s'", i, s.a)), s.kind)
			harness.Exec(t, conn, fmt.Sprintf("INSERT INTO t%d VALUES (4, '%s') ON CONFLICT (v) DO NOTHING", i, s.b))
			assert.Empty(t, harness.Rows(t, conn, fmt.Sprintf("SELECT id FROM t%d WHERE id = 4", i)), s.kind)
		}
	}
	for i, s := range samples {
		harness.Exec(t, conn, fmt.Sprintf("CREATE TABLE t%d (id int PRIMARY KEY, v %s %s, n int)", i, s.kind, map[bool]string{true: "UNIQUE"}[s.isKey]),
			fmt.Sprintf("INSERT INTO t%d VALUES (1, '%s'), (3, NULL), (4, NULL)", i, s.a),
			"BEGIN", fmt.Sprintf("UPDATE t%d SET v = '%s' WHERE id = 1", i, s.b), fmt.Sprintf("INSERT INTO t%d VALUES (2, '%s')", i, s.a),
			fmt.Sprintf("DELETE FROM t%d WHERE id = 4", i))
		check(i)
		harness.Exec(t, conn, "COMMIT")
		check(i)
		// The commit finds the row in another place, and compares what was cached with what the engine reads.
		harness.Exec(t, conn, "BEGIN", fmt.Sprintf("UPDATE t%d SET n = 1 WHERE id < 3", i))
		if s.kind != "int[][]" { // whose UPDATE holds the table
			harness.Exec(t, server.Connect(t), fmt.Sprintf("OPTIMIZE t%d", i))
		}
		harness.Exec(t, conn, "COMMIT")
	}
	server.Stop()
	conn = harness.Start(t, server.Options).Connect(t)
	for i := range samples {
		check(i)
	}
}

func TestIndexesTakeMemoryOnlyOnceTheyAreUsed(t *testing.T) {
	t.Parallel()
	const rows = 100_000
	server := harness.Start(t, harness.Options{})
	conn := server.Connect(t)
	harness.Exec(t, conn, fmt.Sprintf("CREATE TABLE t AS SELECT generate_series AS id FROM generate_series(1, %d); CREATE INDEX ON t (id)", rows))
	assert.Zero(t, metric(t, server, "index_bytes"))
	assert.Equal(t, []string{"7"}, harness.Rows(t, conn, "SELECT id FROM t WHERE id = 7"))
	assert.InDelta(t, 10*rows, metric(t, server, "index_bytes"), 5*rows)
}

func TestWhichScansAreLookedUp(t *testing.T) {
	t.Parallel()
	conn := harness.Start(t, harness.Options{}).Connect(t)
	harness.Exec(t, conn, "CREATE TABLE a (id bigint PRIMARY KEY, mail text UNIQUE, team int, n int)", "CREATE INDEX ON a (team)",
		"CREATE TABLE b (a bigint, line int, n int, PRIMARY KEY (a, line))",
		"INSERT INTO a SELECT i, 'm' || i, i % 100, i FROM generate_series(1, 1000) s(i)",
		"INSERT INTO b SELECT i / 3, i % 3, i FROM generate_series(0, 2999) s(i)")
	for query, want := range map[string]struct {
		sum     string
		lookups int
	}{
		"a WHERE id = 5":                                               {"5", 1},
		"a WHERE 5.0 = id AND n > 0":                                   {"5", 1},
		"a WHERE id = 5.5":                                             {"NULL", 1},
		"a WHERE id = NULL OR id = 2 + 3 OR id = 5":                    {"5", 1},
		"a WHERE id = ANY ('{5,6,5}')":                                 {"11", 1},
		"a WHERE mail = 'm' || 7":                                      {"7", 1},
		"a WHERE team = 1":                                             {"4510", 1},
		"b WHERE a = 1":                                                {"12", 1},
		"b WHERE (a, line) IN ((1, 0), (2, 1))":                        {"10", 1},
		"a WHERE id IN (SELECT line FROM b WHERE a = 9)":               {"3", 2},
		"(SELECT b.n FROM b JOIN a ON a.id = b.a WHERE mail = 'm2') j": {"21", 2},
		"(SELECT a.n FROM a LEFT JOIN b ON b.a = 1 AND a.id = 1) j":    {"500502", 1},
		"a WHERE id = 5 OR n = 6":                                      {"11", 0},
		"a WHERE id <> 5 AND id < 3":                                   {"3", 0},
		"b WHERE line = 0 AND n < 4":                                   {"3", 0},
	} {
		query = "SELECT sum(n) FROM " + query
		assert.Equal(t, []string{want.sum}, harness.Rows(t, conn, query), query)
		for _, explain := range []string{"EXPLAIN ", "EXPLAIN ANALYZE "} {
			plan := strings.Join(harness.Rows(t, conn, explain+query), "\n")
			assert.Equal(t, want.lookups, strings.Count(plan, "Index Scan"), "%s\n%s", query, plan)
		}
	}
}

func TestTransfersKeepTheirSumWhileFilesAreRewritten(t *testing.T) {
	t.Parallel()
	const accounts, movers, rounds = 40, 6, 40
	server := harness.Start(t, harness.Options{})
	conn := server.Connect(t)
	harness.Exec(t, conn, "CREATE TABLE account (id int PRIMARY KEY, balance int NOT NULL)", "CREATE TABLE entry (id bigserial PRIMARY KEY, account int, amount int)",
		fmt.Sprintf("INSERT INTO account SELECT i, 0 FROM generate_series(1, %d) s(i)", accounts))
	const mismatches = `SELECT count(*) FILTER (WHERE balance <> coalesce(amount, 0)), count(*), sum(balance)
		FROM account LEFT JOIN (SELECT account, sum(amount) AS amount FROM entry GROUP BY 1) e ON account = id`
	balanced := []string{fmt.Sprintf("0|%d|0", accounts)}
	var moving, watching sync.WaitGroup
	for mover := range uint64(movers) {
		conn, random := server.Connect(t), rand.New(rand.NewPCG(mover, 0))
		moving.Go(func() {
			for range rounds {
				from := 1 + random.IntN(accounts-1)
				to := from + 1 + random.IntN(accounts-from)
				harness.Exec(t, conn, "BEGIN", fmt.Sprintf("UPDATE account SET balance = balance - 3 WHERE id = %d", from),
					fmt.Sprintf("INSERT INTO account VALUES (%d, 3) ON CONFLICT (id) DO UPDATE SET balance = account.balance + 3", to),
					fmt.Sprintf("INSERT INTO entry (account, amount) VALUES (%d, -3), (%d, 3)", from, to), "COMMIT")
			}
		})
	}
	var done atomic.Bool
	for _, watch := range []func(*pgx.Conn){
		func(conn *pgx.Conn) { assert.Equal(t, balanced, harness.Rows(t, conn, mismatches)) },
		func(conn *pgx.Conn) { harness.Exec(t, conn, "OPTIMIZE account", "OPTIMIZE entry") },
	} {
		conn := server.Connect(t)
		watching.Go(func() {
			for !done.Load() {
				watch(conn)
			}
		})
	}
	moving.Wait()
	done.Store(true)
	watching.Wait()
	assert.Equal(t, balanced, harness.Rows(t, conn, mismatches))
	assert.Equal(t, []string{strconv.Itoa(2 * movers * rounds)}, harness.Rows(t, conn, "SELECT count(DISTINCT id) FROM entry"))
}

func TestAFileWithManyDeletedRowsIsRewritten(t *testing.T) {
	t.Parallel()
	conn := harness.Start(t, harness.Options{}).Connect(t)
	harness.Exec(t, conn, "CREATE TABLE t (id int PRIMARY KEY, n int)", "INSERT INTO t SELECT i, 0 FROM generate_series(1, 10000) s(i)",
		"UPDATE t SET n = 1 WHERE id <= 2000")
	await(t, conn, "SELECT operation FROM (DESCRIBE HISTORY t LIMIT 1)", "OPTIMIZE")
	assert.Equal(t, []string{"10000|2000"}, harness.Rows(t, conn, "SELECT count(*), sum(n) FROM t"))
}

func TestALockedTableHoldsUpNoOtherCompaction(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn, writer, holder := server.Connect(t), server.Connect(t), server.Connect(t)
	for _, name := range []string{"locked", "free"} {
		harness.Exec(t, conn, "CREATE TABLE "+name+" (id int PRIMARY KEY, n int)", "INSERT INTO "+name+" SELECT i, 0 FROM generate_series(1, 10000) s(i)")
	}
	harness.Exec(t, writer, "BEGIN", "UPDATE locked SET n = 1 WHERE id <= 2000")
	var locking sync.WaitGroup
	locking.Go(func() { harness.Exec(t, holder, "BEGIN", "LOCK TABLE locked") })
	await(t, conn, "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'relation'", "1")
	harness.Exec(t, writer, "COMMIT")
	locking.Wait()

	harness.Exec(t, conn, "UPDATE free SET n = 1 WHERE id <= 2000")
	await(t, conn, "SELECT operation FROM (DESCRIBE HISTORY free LIMIT 1)", "OPTIMIZE")
	harness.Exec(t, holder, "COMMIT")
	await(t, conn, "SELECT operation FROM (DESCRIBE HISTORY locked LIMIT 1)", "OPTIMIZE")
}

func TestATransactionOutgrowsItsMemoryForRows(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn := server.Connect(t)
	harness.Exec(t, conn, "CREATE TABLE t (id int PRIMARY KEY, s text)", "INSERT INTO t VALUES (0, '')", "BEGIN", "UPDATE t SET s = 'x'", "SAVEPOINT s")
	fill := func() {
		for i := 1; i <= 12; i++ {
			harness.Exec(t, conn, fmt.Sprintf("INSERT INTO t VALUES (%d, '%s')", i, strings.Repeat("y", 500_000)))
		}
	}
	fill()
	_, err := conn.Exec(t.Context(), "INSERT INTO t VALUES (1, '')")
	require.ErrorContains(t, err, "23505")
	harness.Exec(t, conn, "ROLLBACK TO s")
	assert.Equal(t, []string{"0|x"}, harness.Rows(t, conn, "SELECT * FROM t"))
	fill()
	harness.Exec(t, conn, "DELETE FROM t WHERE id IN (2, 12)", "COMMIT")
	assert.Equal(t, []string{"11|5000001"}, harness.Rows(t, server.Connect(t), "SELECT count(*), sum(length(s)) FROM t"))
}

func TestATableOwesNothingToTheOneThatWasInItsFolder(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn, folder := server.Connect(t), filepath.Join(server.External, "t")
	create := fmt.Sprintf("CREATE TABLE t (id int PRIMARY KEY, n int) LOCATION '%s' TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')", folder)
	harness.Exec(t, conn, create, "INSERT INTO t VALUES (1, 0)", "UPDATE t SET n = 1", "DELETE FROM t WHERE id = 1", "DROP TABLE t")
	require.NoError(t, os.RemoveAll(folder))
	harness.Exec(t, conn, create, "MERGE INTO t USING (VALUES (1)) s (id) ON t.id = s.id WHEN NOT MATCHED THEN INSERT VALUES (1, 0)")
	for n := 1; n <= 3; n++ {
		assert.Equal(t, []string{strconv.Itoa(n)}, harness.Rows(t, conn, "UPDATE t SET n = n + 1 WHERE id = 1 RETURNING n"))
	}
}

// Written out as SQL, these rows would take the engine minutes to plan.
func TestRowsWithLongArraysAreLookedUpAndChangedQuickly(t *testing.T) {
	t.Parallel()
	conn := harness.Start(t, harness.Options{}).Connect(t)
	harness.Exec(t, conn, "CREATE TABLE vectors (id int PRIMARY KEY, batch int, v real[])", "CREATE INDEX ON vectors (batch)",
		"INSERT INTO vectors SELECT i, least(i / 80, 1), array_agg(i + j ORDER BY j) FROM generate_series(0, 499) i, generate_series(1, 768) j GROUP BY i",
		"SET statement_timeout = '20s'")
	assert.Equal(t, []string{"1|768"}, harness.Rows(t, conn, "SELECT count(DISTINCT v), max(v[768]) FROM vectors WHERE id = 0"))
	assert.Equal(t, []string{"80|847"}, harness.Rows(t, conn, "SELECT count(DISTINCT v), max(v[768]) FROM vectors WHERE batch = 0"))
	assert.Equal(t, []string{"420|1267"}, harness.Rows(t, conn, "SELECT count(DISTINCT v), max(v[768]) FROM vectors WHERE batch = 1"))
	assert.NotContains(t, strings.Join(harness.Rows(t, conn, "EXPLAIN SELECT v FROM vectors WHERE batch = 1"), "\n"), "Index Scan")
	harness.Exec(t, conn, "UPDATE vectors SET v = v[2:] WHERE batch = 0")
	assert.Equal(t, []string{"80|847"}, harness.Rows(t, conn, "SELECT count(DISTINCT v), max(v[767]) FROM vectors WHERE id < 80"))
}
