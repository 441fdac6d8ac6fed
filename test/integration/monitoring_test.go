package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"deltad/test/harness"
)

func TestProgress(t *testing.T) {
	s := harness.Start(t, harness.Options{})
	config, err := pgx.ParseConfig(s.URL())
	require.NoError(t, err)
	var notices []string
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { notices = append(notices, n.Message) }
	conn, err := pgx.ConnectConfig(t.Context(), config)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	said := func(statements ...string) string {
		notices = nil
		harness.Exec(t, conn, statements...)
		return strings.Join(notices, "\n")
	}
	const slowRows = "SELECT i % 4 AS p, md5(i::text) AS s FROM generate_series(1, 100000) AS i"
	assert.Empty(t, said("SET deltad.progress_interval = '1h'", "CREATE TABLE t PARTITIONED BY (p) AS "+slowRows))
	assert.Empty(t, said("SET deltad.progress_interval = 0", "INSERT INTO t "+slowRows))
	assert.Empty(t, said("SET deltad.progress_interval = '1ms'", slowRows))
	assert.Regexp(t, `progress after \w+: writing files, .*B so far`, said("INSERT INTO t "+slowRows))
	assert.Contains(t, said("CREATE TABLE u AS "+slowRows), "writing files")
	assert.Regexp(t, `rewrote [369] of 12 files`, said("OPTIMIZE t"))

	data := strings.Repeat("1\tx\n", 200000)
	notices = nil
	_, err = conn.PgConn().CopyFrom(t.Context(), strings.NewReader(data), "COPY t FROM STDIN")
	require.NoError(t, err)
	assert.Regexp(t, `read \d+ rows`, strings.Join(notices, "\n"))
	require.NoError(t, os.WriteFile(filepath.Join(s.External, "a.csv"), []byte(strings.ReplaceAll(data, "\t", ",")), 0o600))
	assert.Regexp(t, `read \d+ rows`, said("COPY INTO t FROM '"+s.External+"' FILEFORMAT = CSV"))

	folder, old := harness.Rows(t, conn, "SELECT location FROM (DESCRIBE DETAIL u)")[0], time.Now().AddDate(-1, 0, 0)
	for i := range 2500 {
		path := filepath.Join(folder, fmt.Sprint("stray", i))
		require.NoError(t, os.WriteFile(path, []byte("xy"), 0o600))
		require.NoError(t, os.Chtimes(path, old, old))
	}
	const expired = "SELECT * FROM (DESCRIBE FILE SIZES u) WHERE state = 'expired'"
	assert.Equal(t, []string{"expired|4096|2500|5000"}, harness.Rows(t, conn, expired))
	assert.Regexp(t, `deleted \d+ of 2500 files|looking for unused files`, said("VACUUM u"))
	assert.Empty(t, harness.Rows(t, conn, expired))
}

func TestFileSizesForeseeOptimize(t *testing.T) {
	conn := harness.Start(t, harness.Options{}).Connect(t)
	for _, layout := range []string{"", "PARTITIONED BY (p)", "CLUSTER BY (n)", "TBLPROPERTIES ('delta.targetFileSize' = '20000')"} {
		harness.Exec(t, conn, "DROP TABLE IF EXISTS t", "CREATE TABLE t (p INT, n BIGINT) "+layout)
		for i := range 7 {
			harness.Exec(t, conn, fmt.Sprintf("INSERT INTO t SELECT i %% %d, i * 7919 FROM generate_series(1, 1000) AS i", 1+i%3))
		}
		foreseen := harness.Rows(t, conn, `SELECT sum(numFiles) FILTER (WHERE state = 'optimizable'), sum(numFiles) FILTER (WHERE state = 'projected')
			FROM (DESCRIBE FILE SIZES t)`)
		harness.Exec(t, conn, "OPTIMIZE t")
		assert.Equal(t, harness.Rows(t, conn, `SELECT operationMetrics['numRemovedFiles'], operationMetrics['numAddedFiles'] FROM (DESCRIBE HISTORY t LIMIT 1)`), foreseen, layout)
	}
}

func TestFirstRowsReadOnlyTheirFiles(t *testing.T) {
	conn := harness.Start(t, harness.Options{}).Connect(t)
	harness.Exec(t, conn, "CREATE TABLE t (n INT) TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')")
	for i := range 3 {
		harness.Exec(t, conn, fmt.Sprintf("INSERT INTO t SELECT i FROM generate_series(%d, %d) AS i", i*10, i*10+9))
	}
	harness.Exec(t, conn, "DELETE FROM t WHERE n % 10 = 0")
	for limit := range 30 {
		assert.Len(t, harness.Rows(t, conn, fmt.Sprint("SELECT n + 1 FROM t LIMIT ", limit)), min(limit, 27))
	}
	assert.Equal(t, []string{"29"}, harness.Rows(t, conn, "SELECT n FROM t ORDER BY n DESC LIMIT 1"))

	first := harness.Rows(t, conn, "SELECT n FROM t LIMIT 9")
	paths, err := filepath.Glob(harness.Rows(t, conn, "SELECT location FROM (DESCRIBE DETAIL t)")[0] + "/*.parquet")
	require.NoError(t, err)
	needed := 0
	for _, path := range paths {
		require.NoError(t, os.Rename(path, path+".away"))
		if _, err := conn.Exec(t.Context(), "SELECT n FROM t LIMIT 9"); err != nil {
			needed++
		}
		require.NoError(t, os.Rename(path+".away", path))
	}
	assert.Len(t, first, 9)
	assert.Equal(t, 1, needed)
}

func TestSlowStatementLog(t *testing.T) {
	core, log := observer.New(zap.WarnLevel)
	harness.Exec(t, harness.Start(t, harness.Options{SlowStatement: time.Hour, Logger: zap.New(core)}).Connect(t), "SELECT 1")
	assert.Zero(t, log.Len())

	conn := harness.Start(t, harness.Options{SlowStatement: time.Nanosecond, Logger: zap.New(core)}).Connect(t)
	logged := func(sql string, params ...any) map[string]any {
		_, _ = conn.Exec(t.Context(), sql, params...)
		entries := log.TakeAll()
		require.Len(t, entries, 1, sql)
		assert.NotContains(t, fmt.Sprint(entries[0].ContextMap()), "hunter2")
		return entries[0].ContextMap()
	}
	const query = "SELECT $1::text FROM generate_series(1, 5000)"
	assert.Subset(t, logged(query, "hunter2"), map[string]any{"user": "test", "rows": int64(5000), "statement": query, "sqlstate": "00000"})
	logged("CREATE TABLE t (n INT) TBLPROPERTIES ('fs.s3a.secret.key' = 'hunter2')")
	assert.Equal(t, int64(2), logged("INSERT INTO t VALUES (1), (2) RETURNING n")["rows"])
	assert.Equal(t, "22012", logged("SELECT 1 / (n - 2) FROM t")["sqlstate"])
	assert.Equal(t, "SELECT '\uFFFD"+strings.Repeat("é", 995)+"…", logged("SELECT '\u009b" + strings.Repeat("é", 5000) + "'")["statement"])
	logged("SELECT '" + strings.Repeat(" ", 1970) + "postgres://etl:hunter2@db/x'") // which is cut before the @
	logged("CREATE USER boss SUPERUSER PASSWORD 'hunter2'")
}

func TestActivityIsTruthful(t *testing.T) {
	s := harness.Start(t, harness.Options{})
	watcher, holder, conn := s.Connect(t), s.Connect(t), s.Connect(t)
	of := func(columns string) string {
		return fmt.Sprintf("SELECT %s FROM pg_stat_activity WHERE pid = %d", columns, conn.PgConn().PID())
	}
	state := of("concat_ws('/', state, wait_event_type, wait_event, xact_start <= query_start)")
	await(t, watcher, of("host(client_addr) || ':' || client_port"), conn.PgConn().Conn().LocalAddr().String())
	await(t, watcher, state, "idle/Client/ClientRead")

	rows, err := conn.Query(t.Context(), "SELECT repeat('x', 1000) FROM generate_series(1, 50000)") // more than the socket holds
	require.NoError(t, err)
	require.True(t, rows.Next())
	assert.Equal(t, []string{"active|t"}, harness.Rows(t, watcher, of("state, xact_start <= query_start")))
	rows.Close()
	await(t, watcher, state, "idle/Client/ClientRead")

	harness.Exec(t, holder, "CREATE TABLE t (n INT)", "BEGIN", "LOCK TABLE t", "SELECT pg_advisory_lock(1)")
	harness.Exec(t, conn, "BEGIN")
	for _, wait := range [][3]string{{"DELETE FROM t", "relation", "COMMIT"}, {"SELECT pg_advisory_lock(1)", "advisory", "SELECT pg_advisory_unlock(1)"}} {
		waiting := conn.PgConn().Exec(t.Context(), wait[0])
		await(t, watcher, of("concat_ws('/', state, wait_event_type, wait_event)"), "active/Lock/"+wait[1])
		harness.Exec(t, holder, wait[2])
		require.NoError(t, waiting.Close())
	}
	await(t, watcher, of("state || ' ' || (xact_start < query_start)"), "idle in transaction true")
	_, err = conn.Exec(t.Context(), "SELECT 1 / 0")
	require.Error(t, err)
	await(t, watcher, state, "idle in transaction (aborted)/Client/ClientRead")
}
