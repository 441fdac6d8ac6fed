package integration

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
	"deltad/test/vendors"
)

// awaitRows waits until a query has some rows.
func awaitRows(t *testing.T, conn *pgx.Conn, sql string, want ...string) {
	t.Helper()
	for deadline := time.Now().Add(40 * time.Second); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if slices.Equal(want, harness.Rows(t, conn, sql)) {
			return
		}
	}
	require.Equal(t, want, harness.Rows(t, conn, sql), "%s, after the runs %q", sql, harness.Rows(t, conn, "SELECT name, status, error FROM deltad.job_runs"))
}

func TestJobsRunOnceOnTwoServers(t *testing.T) {
	t.Parallel()
	t.Run("disk", func(t *testing.T) {
		t.Parallel()
		runJobsOnTwoServers(t, harness.Start(t, harness.Options{}))
	})
	vendors.OnEach(t, func(t *testing.T, v *vendors.Store) { runJobsOnTwoServers(t, startOn(t, v)) })
}

func runJobsOnTwoServers(t *testing.T, first *harness.Server) {
	harness.Exec(t, first.Connect(t), "CREATE TABLE ticks (n int)",
		"SELECT cron.schedule('slow', '1 seconds', 'SELECT pg_sleep(600)'), cron.schedule('tick', '1 seconds', 'INSERT INTO ticks VALUES (1)')")
	awaitRows(t, first.Connect(t), "SELECT count(*) > 0 FROM ticks", "t")
	conn := harness.Start(t, first.Options).Connect(t)
	awaitRows(t, conn, "SELECT count(*) > 2 FROM ticks", "t")
	assert.Equal(t, []string{"running"}, harness.Rows(t, conn, "SELECT status FROM deltad.job_runs WHERE name = 'slow'"))

	first.Stop()
	awaitRows(t, conn, "SELECT count(DISTINCT server) FROM deltad.job_runs WHERE name = 'tick' AND status = 'succeeded'", "2")
	awaitRows(t, conn, "SELECT status, sqlstate FROM deltad.job_runs WHERE name = 'slow' ORDER BY runid", "failed|57P01", "running|NULL")
	harness.Exec(t, conn, "SELECT cron.alter_job(2, active => false)", "SELECT cron.unschedule('slow')")
	awaitRows(t, conn, "SELECT count(*) FROM cron.job_run_details WHERE status = 'running'", "0")
	awaitRows(t, conn, `SELECT count(*) = (SELECT count(*) FROM ticks), count(*) = count(DISTINCT due_time)
		FROM deltad.job_runs WHERE name = 'tick' AND status = 'succeeded'`, "t|t")
}

func TestACommandIsNotRepeatedAfterACrash(t *testing.T) {
	t.Parallel()
	p := harness.StartProcess(t, harness.Options{})
	conn := p.Connect(t)
	harness.Exec(t, conn, "CREATE TABLE ticks (n int)", `SELECT cron.schedule('1 seconds',
		$$INSERT INTO ticks VALUES (1); SELECT cron.alter_job(1, '0 0 29 2 *'); COMMIT; SELECT pg_sleep(600)$$)`)
	awaitRows(t, conn, "SELECT schedule FROM cron.job", "0 0 29 2 *")
	p.Kill()
	conn = harness.Start(t, p.Options).Connect(t)
	awaitRows(t, conn, "SELECT status, sqlstate FROM deltad.job_runs", "failed|08007")
	assert.Equal(t, []string{"1|29"}, harness.Rows(t, conn, "SELECT (SELECT count(*) FROM ticks), extract(day FROM next_run)::int FROM deltad.jobs"))
}

func TestJobsHaveTheirOwnersRights(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Options{})
	admin := s.Connect(t)
	harness.Exec(t, admin, "CREATE USER root SUPERUSER PASSWORD 'hunter2'", "CREATE USER ann PASSWORD 'a'", "CREATE USER bob PASSWORD 'b'",
		"CREATE EXTENSION pg_cron", "CREATE TABLE who (name text)", "GRANT USAGE ON SCHEMA cron TO ann")
	ann, bob := s.ConnectAs(t, "ann", "a"), s.ConnectAs(t, "bob", "b")
	refuses := func(conn *pgx.Conn, sql, code string) {
		_, err := conn.Exec(t.Context(), sql)
		assert.ErrorContains(t, err, code, sql)
	}
	refuses(bob, "SELECT cron.schedule('* * * * *', 'SELECT 1')", "42501")
	refuses(bob, "SELECT * FROM cron.job", "42501")
	refuses(ann, "SELECT cron.schedule_in_database('x', '* * * * *', 'SELECT 1', 'workspace', 'root')", "42501")
	harness.Exec(t, admin, "GRANT USAGE ON SCHEMA cron TO bob")
	harness.Exec(t, ann, "SELECT cron.schedule('mine', '3 seconds', 'INSERT INTO who VALUES (current_user)')")
	refuses(bob, "SELECT cron.unschedule(1)", "42704")
	refuses(bob, "SELECT cron.alter_job(1, command => 'SELECT 1')", "42704")
	refuses(admin, "DROP USER ann", "2BP01")

	awaitRows(t, ann, "SELECT attempt, sqlstate FROM deltad.job_runs ORDER BY runid LIMIT 2", "1|42501", "2|42501")
	harness.Exec(t, admin, "GRANT INSERT ON who TO ann")
	awaitRows(t, admin, "SELECT DISTINCT name FROM who", "ann")
	for _, view := range []string{"cron.job", "cron.job_run_details", "deltad.jobs", "deltad.job_runs"} {
		assert.Empty(t, harness.Rows(t, bob, "SELECT * FROM "+view), view)
	}

	refuses(bob, "SELECT pg_stat_statements_reset()", "42501")
	assert.Equal(t, []string{"<insufficient privilege>|NULL"},
		harness.Rows(t, bob, "SELECT DISTINCT query, queryid FROM pg_stat_statements WHERE pg_get_userbyid(userid) <> 'bob'"))
	assert.Equal(t, []string{"CREATE USER root SUPERUSER PASSWORD $1"}, harness.Rows(t, admin, "SELECT query FROM pg_stat_statements WHERE query LIKE '%SUPERUSER%'"))
}

func TestARefreshByAnAdminShowsTheOwnerNoMore(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Options{})
	admin := s.Connect(t)
	harness.Exec(t, admin, "CREATE USER root SUPERUSER PASSWORD 'r'", "CREATE USER ann PASSWORD 'a'", "GRANT CREATE ON SCHEMA public TO ann",
		"CREATE MATERIALIZED VIEW hidden AS SELECT 1 AS n")
	ann := s.ConnectAs(t, "ann", "a")
	harness.Exec(t, ann, `CREATE MATERIALIZED VIEW seen AS SELECT query FROM pg_stat_statements UNION ALL SELECT query FROM pg_stat_activity
		UNION ALL SELECT name FROM deltad.derived_tables UNION ALL SELECT table_name FROM information_schema.tables`)
	harness.Exec(t, admin, "REFRESH MATERIALIZED VIEW seen /* hidden */")
	assert.Empty(t, harness.Rows(t, ann, "SELECT * FROM seen WHERE query LIKE '%hidden%'"))
	assert.NotEmpty(t, harness.Rows(t, ann, "SELECT * FROM seen WHERE query = '<insufficient privilege>'"))
}

func TestPredictiveOptimization(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Options{NoScheduler: true})
	conn := s.Connect(t)
	for _, name := range []string{"kept", "spared"} {
		harness.Exec(t, conn, "CREATE TABLE "+name+" (n int) TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 0 hours')")
		for i := range 7 {
			harness.Exec(t, conn, "INSERT INTO "+name+" VALUES ("+strconv.Itoa(i)+")")
		}
		harness.Exec(t, conn, "DELETE FROM "+name+" WHERE n = 0")
	}
	harness.Exec(t, conn, "ALTER TABLE spared DISABLE PREDICTIVE OPTIMIZATION", "ALTER CATALOG workspace ENABLE PREDICTIVE OPTIMIZATION")
	s.Stop()
	s.NoScheduler = false
	conn = harness.Start(t, s.Options).Connect(t)
	awaitRows(t, conn, "SELECT name, split_part(command, ' ', 1), status FROM deltad.job_runs ORDER BY runid", "kept|OPTIMIZE|succeeded", "kept|VACUUM|succeeded")
	assert.Equal(t, []string{"settled|1"}, harness.Rows(t, conn, `SELECT state, "numFiles" FROM (DESCRIBE FILE SIZES kept)`))
	assert.Equal(t, []string{"21"}, harness.Rows(t, conn, "SELECT sum(n) FROM kept"))
	harness.Exec(t, conn, "ALTER TABLE spared INHERIT PREDICTIVE OPTIMIZATION")
	awaitRows(t, conn, "SELECT count(*) FROM deltad.job_runs WHERE status = 'succeeded'", "4")
}

func TestAPipelineFollowsItsSources(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Options{NoScheduler: true})
	conn := s.Connect(t)
	drop := func(name, rows string) {
		require.NoError(t, os.WriteFile(filepath.Join(s.External, "."+name), []byte(rows), 0o600))
		require.NoError(t, os.Rename(filepath.Join(s.External, "."+name), filepath.Join(s.External, name)))
	}
	drop("a.json", `{"n": 1}`)
	harness.Exec(t, conn,
		"CREATE STREAMING TABLE raw TRIGGER ON UPDATE AS SELECT * FROM STREAM read_files('"+s.External+"', format => 'json')",
		`CREATE STREAMING TABLE cleaned (CONSTRAINT positive EXPECT (n > 0) ON VIOLATION DROP ROW) TRIGGER ON UPDATE AS SELECT n FROM STREAM(raw)`,
		"CREATE TABLE factors AS SELECT 1 AS f",
		"CREATE MATERIALIZED VIEW summary TRIGGER ON UPDATE AS SELECT sum(n * (10 / f)) AS total FROM cleaned, factors",
		"OPTIMIZE factors")
	const stale = "SELECT name FROM deltad.derived_tables WHERE stale"
	assert.Empty(t, harness.Rows(t, conn, stale))
	harness.Exec(t, conn, "UPDATE factors SET f = 0")
	assert.Equal(t, []string{"summary"}, harness.Rows(t, conn, stale))

	other := s.Options
	other.NoScheduler = false
	harness.Start(t, other)
	awaitRows(t, conn, "SELECT last_error FROM deltad.derived_tables WHERE name = 'summary'", "division by zero")
	harness.Exec(t, conn, "UPDATE factors SET f = 5")
	drop("b.json", `{"n": 2}`+"\n"+`{"n": -1}`)
	awaitRows(t, conn, "SELECT total::int FROM summary", "6")
	awaitRows(t, conn, stale)
	assert.Equal(t, []string{"1"}, harness.Rows(t, conn, "SELECT count(*) FROM deltad.job_runs WHERE name = 'raw'"))
	assert.Equal(t, []string{"positive|1|1"}, harness.Rows(t, conn,
		"SELECT expectation, passed, failed FROM deltad.expectations JOIN deltad.job_runs USING (name, version)"))
}

func TestTablesThatAreDueTogetherRunInOrder(t *testing.T) {
	t.Parallel()
	conn := harness.Start(t, harness.Options{}).Connect(t)
	harness.Exec(t, conn, "CREATE TABLE base AS SELECT 1 AS n", "BEGIN",
		"CREATE MATERIALIZED VIEW z SCHEDULE EVERY 1 SECOND AS SELECT n FROM base",
		"CREATE MATERIALIZED VIEW a SCHEDULE CRON '* * * * * ?' AT TIME ZONE 'Asia/Kolkata' AS SELECT n + 1 AS n FROM z",
		"COMMIT", "UPDATE base SET n = 5")
	awaitRows(t, conn, "SELECT n FROM a", "6")
	awaitRows(t, conn, `SELECT count(*) > 1, bool_and(z.end_time <= a.start_time)
		FROM deltad.job_runs a JOIN deltad.job_runs z USING (due_time) WHERE a.name = 'a' AND z.name = 'z'`, "t|t")
	_, err := conn.Exec(t.Context(), "ALTER MATERIALIZED VIEW a ALTER SCHEDULE CRON '0 0 * * *'")
	assert.ErrorContains(t, err, "six fields")
}
