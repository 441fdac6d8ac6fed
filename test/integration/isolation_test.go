package integration

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"deltad/test/harness"
)

// client is one session of a test with several.
type client struct {
	t    *testing.T
	conn *pgx.Conn
}

// twoClients starts a server with twoTables.
func twoClients(t *testing.T) (a, b client) {
	t.Helper()
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	a, b = client{t, server.Connect(t)}, client{t, server.Connect(t)}
	a.ok(twoTables)
	return a, b
}

// state runs SQL and returns its SQLSTATE, or "".
func (c client) state(sql string) string {
	_, err := c.conn.Exec(c.t.Context(), sql)
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	assert.NoError(c.t, err, sql)
	return ""
}

func (c client) ok(sql string) {
	c.t.Helper()
	_, err := c.conn.Exec(c.t.Context(), sql)
	require.NoError(c.t, err, sql)
}

func (c client) number(sql string) (n int64) {
	c.t.Helper()
	require.NoError(c.t, c.conn.QueryRow(c.t.Context(), sql).Scan(&n), sql)
	return n
}

// later runs SQL that is expected to wait for a lock.
func (c client) later(sql string) <-chan string {
	done := make(chan string, 1)
	go func() { done <- c.state(sql) }()
	return done
}

const twoTables = "CREATE TABLE x AS SELECT 1 AS n; CREATE TABLE y AS SELECT 1 AS n"

func TestReadCommittedSeesOnlyAndAllCommits(t *testing.T) {
	a, b := twoClients(t)
	a.ok("BEGIN; INSERT INTO x VALUES (10); CREATE TABLE z (n INT)")
	assert.EqualValues(t, 1, b.number("SELECT sum(n) FROM x"))
	assert.Equal(t, "42P01", b.state("SELECT * FROM z"))
	b.ok("UPDATE x SET n = 2") // an insert holds no lock
	assert.EqualValues(t, 12, a.number("SELECT sum(n) FROM x"))
	a.ok("UPDATE x SET n = n + 1; COMMIT")
	assert.EqualValues(t, 14, b.number("SELECT sum(n) FROM x"))
}

func TestRepeatableReadKeepsOneMomentOfAllTables(t *testing.T) {
	a, b := twoClients(t)
	a.ok("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT * FROM x")
	b.ok("UPDATE x SET n = 2")
	b.ok("UPDATE y SET n = 2")
	b.ok("SET spark.databricks.delta.retentionDurationCheck.enabled = false")
	b.ok("VACUUM x RETAIN 0 HOURS")
	assert.EqualValues(t, 2, a.number("SELECT x.n + y.n FROM x, y"))
	assert.Equal(t, "40001", a.state("UPDATE x SET n = n + 10; COMMIT"))
	a.ok("ROLLBACK")
	assert.EqualValues(t, 2, a.number("SELECT n FROM x"))
}

func TestSerializableRefusesWriteSkew(t *testing.T) {
	a, b := twoClients(t)
	a.ok("BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO x SELECT sum(n) FROM y")
	b.ok("BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO y SELECT sum(n) FROM x")
	a.ok("COMMIT")
	assert.Equal(t, "40001", b.state("COMMIT"))
	assert.EqualValues(t, 1, b.number("SELECT count(*) FROM y"))
}

func TestDeadlockFailsOneTransaction(t *testing.T) {
	a, b := twoClients(t)
	a.ok("BEGIN; UPDATE x SET n = n + 1")
	b.ok("BEGIN; UPDATE y SET n = n + 1")
	first, second := a.later("UPDATE y SET n = n + 1"), b.later("UPDATE x SET n = n + 1")
	assert.ElementsMatch(t, []string{"", "40P01"}, []string{<-first, <-second})
	a.ok("COMMIT")
	b.ok("COMMIT")
	assert.EqualValues(t, 22, a.number("SELECT 10 * x.n + y.n FROM x, y"))
}

func TestWaitsEndAtTheirTimeouts(t *testing.T) {
	a, b := twoClients(t)
	a.ok("BEGIN; DELETE FROM x")
	assert.Equal(t, "55P03", b.state("SET lock_timeout = 20; UPDATE x SET n = 5"))
	b.ok("SET statement_timeout = 20")
	assert.Equal(t, "57014", b.state("INSERT INTO x VALUES (5)"))
	assert.Equal(t, "57014", b.state("SELECT count(*) FROM range(100000000000) WHERE id % 7 = 3"))
}

func TestAVanishedClientCommitsNothingAndFreesItsLocks(t *testing.T) {
	a, b := twoClients(t)
	a.ok("BEGIN; DELETE FROM x")
	waiting := b.later("UPDATE x SET n = n + 1")
	require.NoError(t, a.conn.PgConn().Conn().Close())
	assert.Empty(t, <-waiting)
	assert.EqualValues(t, 2, b.number("SELECT sum(n) FROM x"))
}

func TestAnInsertIsNotCommittedUnderRulesThatItNeverMet(t *testing.T) {
	a, b := twoClients(t)
	a.ok("BEGIN; INSERT INTO x VALUES (-1)")
	b.ok("ALTER TABLE x ADD CONSTRAINT positive CHECK (n > 0)")
	assert.Equal(t, "40001", a.state("COMMIT"))
	a.ok("BEGIN; INSERT INTO y VALUES (2)")
	b.ok("DROP TABLE y")
	assert.Equal(t, "40001", a.state("COMMIT"))
}

func TestAWriterThatWaitedFindsTheTableThatNowHasTheName(t *testing.T) {
	a, b := twoClients(t)
	a.ok("BEGIN; DROP TABLE x; ALTER TABLE y RENAME TO x; UPDATE x SET n = 10")
	waiting := b.later("UPDATE x SET n = n + 1")
	a.ok("COMMIT")
	assert.Empty(t, <-waiting)
	assert.EqualValues(t, 11, b.number("SELECT n FROM x"))
}

func TestOneOfManyClientsGetsAKey(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	admin := client{t, server.Connect(t)}
	admin.ok("CREATE TABLE k (id INT PRIMARY KEY)")
	var group errgroup.Group
	for range 6 {
		c := client{t, server.Connect(t)}
		group.Go(func() error {
			for id := range 5 {
				assert.Contains(t, []string{"", "23505"}, c.state(fmt.Sprintf("INSERT INTO k VALUES (%d)", id)))
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	assert.EqualValues(t, 5, admin.number("SELECT count(*) FROM k"))
}

// Two servers move amounts between two tables while readers on both add them up.
func TestReadersSeeAllOfATransactionOrNone(t *testing.T) {
	t.Parallel()
	first := harness.Start(t, harness.Options{})
	client{t, first.Connect(t)}.ok(twoTables)
	writing, done := context.WithCancel(t.Context())
	var writers, readers errgroup.Group
	for i, server := range []*harness.Server{first, harness.Start(t, first.Options)} {
		writer, reader := server.Connect(t), server.Connect(t)
		random := rand.New(rand.NewPCG(1, uint64(i)))
		writers.Go(func() error {
			for range 8 {
				n := random.IntN(100)
				if _, err := writer.Exec(t.Context(), fmt.Sprintf("UPDATE x SET n = n - %d; UPDATE y SET n = n + %d", n, n)); err != nil {
					return err
				}
			}
			return nil
		})
		readers.Go(func() error {
			for writing.Err() == nil {
				var sum int
				if err := reader.QueryRow(t.Context(), "SELECT x.n + y.n FROM x, y").Scan(&sum); err != nil || sum != 2 {
					return fmt.Errorf("the sum is %d: %w", sum, err)
				}
			}
			return nil
		})
	}
	assert.NoError(t, writers.Wait())
	done()
	assert.NoError(t, readers.Wait())
}

func TestForUpdateWaitsAndThenSeesTheLatestRows(t *testing.T) {
	a, b := twoClients(t)
	a.ok("BEGIN; SELECT * FROM x FOR UPDATE")
	assert.Equal(t, "55P03", b.state("SET lock_timeout = 20; UPDATE x SET n = 5"))
	waiting := b.later("INSERT INTO y SELECT n FROM (SELECT n FROM x FOR UPDATE) s")
	a.ok("UPDATE x SET n = 40; COMMIT")
	assert.Empty(t, <-waiting)
	assert.EqualValues(t, 41, a.number("SELECT sum(n) FROM y"))
}

func TestAdvisoryLocksEndWithTheirSession(t *testing.T) {
	a, b := twoClients(t)
	a.ok("SELECT pg_advisory_lock(7)")
	assert.Zero(t, b.number("SELECT pg_try_advisory_lock(7)::int"))
	waiting := b.later("SELECT pg_advisory_xact_lock(7)")
	require.NoError(t, a.conn.Close(t.Context()))
	assert.Empty(t, <-waiting)
}

func TestASessionThatIdlesOnALockIsEnded(t *testing.T) {
	a, b := twoClients(t)
	a.ok("SET deltad.idle_lock_timeout = 50")
	a.ok("BEGIN; DELETE FROM x")
	b.ok("UPDATE x SET n = n + 1")
	assert.EqualValues(t, 2, b.number("SELECT sum(n) FROM x"))
	_, err := a.conn.PgConn().ReceiveMessage(t.Context())
	assert.ErrorContains(t, err, "25P03")
}

func TestRepeatableReadTakesItsSnapshotAfterLockTable(t *testing.T) {
	a, b := twoClients(t)
	a.ok("BEGIN; UPDATE x SET n = 2")
	waiting := b.later("BEGIN ISOLATION LEVEL REPEATABLE READ; LOCK TABLE x")
	a.ok("COMMIT")
	assert.Empty(t, <-waiting)
	a.ok("UPDATE y SET n = 2")
	assert.EqualValues(t, 4, b.number("SELECT x.n + y.n FROM x, y"))
	a.ok("CREATE TABLE archive AS SELECT * FROM y; DELETE FROM y")
	assert.Equal(t, "40001", b.state("SELECT * FROM archive"))
}

func TestAThousandInsertsMakeOneCommitAndOneFile(t *testing.T) {
	a, _ := twoClients(t)
	a.ok("BEGIN")
	for n := range 1000 {
		a.ok(fmt.Sprintf("INSERT INTO x VALUES (%d)", n))
	}
	a.ok("COMMIT")
	assert.EqualValues(t, 1+999*1000/2, a.number("SELECT sum(n) FROM x"))
	assert.EqualValues(t, 1, a.number("SELECT max(version) FROM (DESCRIBE HISTORY x)"))
	assert.EqualValues(t, 2, a.number("SELECT numFiles FROM (DESCRIBE DETAIL x)"))
}
