package integration

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

func await(t *testing.T, conn *pgx.Conn, sql, want string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); harness.Rows(t, conn, sql)[0] != want; time.Sleep(10 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "%s never gave %s", sql, want)
	}
}

// queued runs each script up to its COMMIT while another session holds the table, then sends the COMMITs, frees the
// table, and returns how they ended.
func queued(t *testing.T, server *harness.Server, scripts []string) []error {
	holder, watcher := server.Connect(t), server.Connect(t)
	harness.Exec(t, holder, "BEGIN", "LOCK TABLE t")
	errs := make([]error, len(scripts))
	var group sync.WaitGroup
	for i, script := range scripts {
		conn := server.Connect(t)
		harness.Exec(t, conn, "BEGIN", script)
		group.Go(func() { _, errs[i] = conn.Exec(t.Context(), "COMMIT") })
	}
	await(t, watcher, "SELECT count(*) FROM pg_stat_activity WHERE query = 'COMMIT' AND wait_event_type = 'Lock'", strconv.Itoa(len(scripts)))
	harness.Exec(t, holder, "COMMIT")
	group.Wait()
	return errs
}

func TestWaitingInsertsShareACommit(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn := server.Connect(t)
	harness.Exec(t, conn, "CREATE TABLE t (id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, n INT CHECK (n > 0), p INT) PARTITIONED BY (p)")
	var scripts []string
	for n := range 12 {
		scripts = append(scripts, fmt.Sprintf("INSERT INTO t (n, p) VALUES (%d, %d); INSERT INTO t (n, p) VALUES (100, 0)", n+1, n%2))
	}
	scripts = append(scripts, "SET LOCAL spark.databricks.delta.commitInfo.userMetadata = 'mine'; INSERT INTO t (n, p) VALUES (1000, 0)")
	for _, err := range queued(t, server, scripts) {
		require.NoError(t, err)
	}
	assert.Equal(t, []string{"25|25|2278"}, harness.Rows(t, conn, "SELECT count(*), count(DISTINCT id), sum(n) FROM t"))
	assert.ElementsMatch(t, []string{"NULL|24|2|t", "mine|1|1|t"}, harness.Rows(t, conn, `SELECT userMetadata, sum(operationMetrics['numOutputRows']::int),
		max(operationMetrics['numFiles']), count(*) < 12 FROM (DESCRIBE HISTORY t) WHERE version > 0 GROUP BY 1`))

	server.Stop()
	conn = harness.Start(t, server.Options).Connect(t)
	assert.Equal(t, []string{"26"}, harness.Rows(t, conn, "INSERT INTO t (n) VALUES (1) RETURNING id"), "the commits held the highest mark")
}

func TestNoRowSlipsPastANewRuleInASharedCommit(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn, watcher := server.Connect(t), server.Connect(t)
	harness.Exec(t, conn, "CREATE TABLE t (n INT)")
	stale := server.Connect(t)
	harness.Exec(t, stale, "BEGIN", "INSERT INTO t VALUES (-1)")
	harness.Exec(t, conn, "ALTER TABLE t ADD CONSTRAINT positive CHECK (n > 0)", "BEGIN", "LOCK TABLE t")
	fresh := server.Connect(t)
	harness.Exec(t, fresh, "BEGIN", "INSERT INTO t VALUES (1)")
	var group sync.WaitGroup
	for i, waiter := range []*pgx.Conn{fresh, stale} { // so that the valid one leads
		group.Go(func() {
			if _, err := waiter.Exec(t.Context(), "COMMIT"); waiter == stale {
				assert.ErrorContains(t, err, "40001")
			} else {
				assert.NoError(t, err)
			}
		})
		await(t, watcher, "SELECT count(*) FROM pg_stat_activity WHERE query = 'COMMIT' AND wait_event_type = 'Lock'", strconv.Itoa(i+1))
	}
	harness.Exec(t, conn, "COMMIT")
	group.Wait()
	assert.Equal(t, []string{"1"}, harness.Rows(t, conn, "SELECT * FROM t"))
}

func TestAnInsertThatGivesUpWaitingIsNotCommitted(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn, impatient := server.Connect(t), server.Connect(t)
	harness.Exec(t, conn, "CREATE TABLE t (n INT)", "BEGIN", "LOCK TABLE t")
	harness.Exec(t, impatient, "SET lock_timeout = 20")
	_, err := impatient.Exec(t.Context(), "INSERT INTO t VALUES (1)")
	require.ErrorContains(t, err, "55P03")
	harness.Exec(t, conn, "COMMIT", "INSERT INTO t VALUES (2)")
	assert.Equal(t, []string{"2"}, harness.Rows(t, conn, "SELECT * FROM t"))
}

func TestBadRowsFailOnlyTheirOwnStatements(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn := server.Connect(t)
	harness.Exec(t, conn, "CREATE TABLE t (id BIGINT GENERATED ALWAYS AS IDENTITY, n INT CHECK (n % 3 > 0))")
	var group sync.WaitGroup
	for range clients {
		client := server.Connect(t)
		group.Go(func() {
			for n := range 30 {
				_, err := client.Exec(context.WithoutCancel(t.Context()), "INSERT INTO t (n) VALUES ($1)", n)
				assert.Equal(t, n%3 == 0, err != nil, "%d: %v", n, err)
			}
		})
	}
	group.Wait()
	assert.Equal(t, []string{fmt.Sprintf("%d|%[1]d|0", 20*clients)},
		harness.Rows(t, conn, "SELECT count(*), count(DISTINCT id), count(*) FILTER (WHERE n % 3 = 0) FROM t"))
}

// The files of VALUES are written by the server and those of SELECT by the engine, which is the reference here.
func TestBothWritersGiveTheSameRowsAndStatistics(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn, g := server.Connect(t), conditions{rand.New(rand.NewPCG(3, 4))}
	more := map[string][]string{
		"TINYINT": {"-128", "127"}, "SMALLINT": {"-32768", "5"}, "DECIMAL(4,2)": {"-99.99", "0.01"}, "DECIMAL(18,0)": {"-999999999999999999", "7"},
		"DECIMAL(38,10)": {"-9999999999999999999999999999.9999999999", "-1", "2"}, "BINARY": {`''`, `'\x00ff'`}, "TIME": {"'23:59:59.5'"},
		"UUID": {"'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"}, "JSONB": {`'{"b": 1, "a": [2]}'`}, "VARCHAR(3)": {"'é'", "''"},
	}
	for _, c := range prunedColumns {
		more[c.kind] = c.values
	}
	harness.Exec(t, conn, "CREATE TYPE mood AS ENUM ('low', 'fine', 'high')")
	minusZero := regexp.MustCompile(`-0(\.0)?\b`) // writers may choose either zero as a bound
	statistics := func(table string) (found []string) {
		commits, err := filepath.Glob(server.External + "/" + table + "/_delta_log/*.json")
		require.NoError(t, err)
		for _, path := range commits {
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			found = append(found, regexp.MustCompile(`"stats":".*?}"`).FindAllString(minusZero.ReplaceAllString(string(data), "0$1"), -1)...)
		}
		return found
	}
	for kind, values := range more {
		name := regexp.MustCompile(`\W`).ReplaceAllString(strings.ToLower(kind), "_")
		for _, writer := range []string{"go_", "engine_"} {
			harness.Exec(t, conn, fmt.Sprintf("CREATE TABLE %s%s (v %s) LOCATION '%s/%[1]s%[2]s'", writer, name, kind, server.External))
		}
		for range 4 {
			var rows []string
			for range 1 + g.IntN(3) {
				rows = append(rows, "(CAST("+g.pick(append([]string{"NULL"}, values...)...)+" AS "+kind+"))")
			}
			list := "VALUES " + strings.Join(rows, ", ")
			harness.Exec(t, conn, "INSERT INTO go_"+name+" "+list, "INSERT INTO engine_"+name+" SELECT * FROM ("+list+") v")
		}
		assert.ElementsMatch(t, harness.Rows(t, conn, "SELECT * FROM engine_"+name), harness.Rows(t, conn, "SELECT * FROM go_"+name), kind)
		require.Len(t, statistics("go_"+name), 4)
		if !strings.Contains(strings.Join(values, ""), "NaN") && kind != "STRING" { // where each writer leaves out other bounds
			assert.Equal(t, statistics("engine_"+name), statistics("go_"+name), kind)
		}
		for _, value := range values {
			condition := "v = CAST(" + value + " AS " + kind + ")"
			assert.Equal(t, harness.Rows(t, conn, "SELECT count(*) FILTER (WHERE "+condition+") FROM go_"+name),
				harness.Rows(t, conn, "SELECT count(*) FROM go_"+name+" WHERE "+condition), "%s: %s", kind, condition)
		}
	}
}

func TestCrowdedPartitionsAreCompacted(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn, reader := server.Connect(t), server.Connect(t)
	tables := []string{"managed", "off", "outside", "asked"}
	harness.Exec(t, conn, "CREATE TABLE managed (n INT, p INT) PARTITIONED BY (p)",
		"CREATE TABLE off (n INT, p INT) TBLPROPERTIES ('delta.autoOptimize.autoCompact' = false)",
		"CREATE TABLE outside (n INT, p INT) LOCATION '"+server.External+"/a'",
		"CREATE TABLE asked (n INT, p INT) LOCATION '"+server.External+"/b' TBLPROPERTIES ('delta.autoOptimize.autoCompact' = true)",
		"INSERT INTO managed VALUES (-1, 1)", "INSERT INTO managed VALUES (-2, 1)")
	insert := func(from, to int) {
		for n := from; n < to; n++ {
			for _, name := range tables {
				harness.Exec(t, conn, fmt.Sprintf("INSERT INTO %s VALUES (%d, 0)", name, n))
			}
		}
	}
	files := func(name string) string { return "SELECT numFiles FROM (DESCRIBE DETAIL " + name + ")" }
	insert(0, 255)
	assert.Equal(t, []string{"257"}, harness.Rows(t, conn, files("managed")))

	harness.Exec(t, reader, "BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT * FROM managed")
	insert(255, 260)
	harness.Exec(t, reader, "UPDATE managed SET n = 1000 WHERE n = 7", "COMMIT") // no compaction has pulled its file away
	await(t, conn, files("managed"), "3")
	await(t, conn, files("asked"), "1")
	assert.Equal(t, []string{"260"}, harness.Rows(t, conn, files("off")))
	assert.Equal(t, []string{"260"}, harness.Rows(t, conn, files("outside")))
	assert.Equal(t, []string{"262|34660"}, harness.Rows(t, conn, "SELECT count(*), sum(n) FROM managed"))
	assert.Equal(t, []string{"OPTIMIZE|true"}, harness.Rows(t, conn, "SELECT operation, operationParameters['auto'] FROM (DESCRIBE HISTORY asked LIMIT 1)"))
}

func TestConcurrentInsertsKeepTheirOwnValues(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	harness.Exec(t, server.Connect(t), `CREATE TABLE t (n INT CHECK (n >= 0), y TINYINT, l BIGINT, f DOUBLE, x DECIMAL(30, 2), o BOOLEAN, s TEXT, b BYTEA,
		d DATE, ts TIMESTAMPTZ, u UUID, nothing INT, twice INT GENERATED ALWAYS AS (n * 2))`)
	var group sync.WaitGroup
	for client := range clients {
		conn := server.Connect(t)
		group.Go(func() {
			for round := range 20 {
				n := client*20 + round
				values := strings.Split(fmt.Sprintf(`%d|%d|-%[1]d000000001|%[1]d.5|-1%020[1]d.25|%[3]c|é%[1]d|\x%04[1]x|%[4]d-01-02|%[4]d-01-02 03:04:05+00|f0eebc99-9c0b-4ef8-bb6d-%012[1]d`,
					n+1, n%100, "tf"[n%2], 2000+n), "|")
				got := harness.Rows(t, conn, "INSERT INTO t VALUES ('"+strings.Join(values, "', '")+"', NULL, DEFAULT) RETURNING *")
				assert.Equal(t, []string{fmt.Sprintf("%s|NULL|%d", strings.Join(values, "|"), 2*n+2)}, got)
			}
		})
	}
	group.Wait()
}
