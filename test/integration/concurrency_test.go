package integration

import (
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

const clients = 16

// load is clients that insert into an identity table and raise a counter, with what the server acknowledged to them.
type load struct {
	mu      sync.Mutex
	rows    []string // id|label
	updates int
	runs    int
}

func newLoad(t *testing.T, server *harness.Server) *load {
	harness.Exec(t, server.Connect(t),
		"CREATE TABLE events (id BIGINT GENERATED ALWAYS AS IDENTITY, label STRING)",
		"CREATE TABLE counter (n INT)",
		"INSERT INTO counter VALUES (0)")
	return new(load)
}

// run has each client do its rounds, up to its first error, and returns those errors.
func (l *load) run(t *testing.T, server *harness.Server, rounds int, afterRound func()) (failures []error) {
	l.runs++
	conns := make([]*pgx.Conn, clients)
	for i := range conns {
		conns[i] = server.Connect(t)
	}
	var group sync.WaitGroup
	for client, conn := range conns {
		group.Go(func() {
			for round := range rounds {
				if err := l.round(t, conn, fmt.Sprintf("%d-%d-%d", l.runs, client, round)); err != nil {
					l.record(func() { failures = append(failures, err) })
					return
				}
				afterRound()
			}
		})
	}
	group.Wait()
	return failures
}

func (l *load) round(t *testing.T, conn *pgx.Conn, label string) error {
	var id int64
	if err := conn.QueryRow(t.Context(), "INSERT INTO events (label) VALUES ($1) RETURNING id", label).Scan(&id); err != nil {
		return err
	}
	l.record(func() { l.rows = append(l.rows, fmt.Sprintf("%d|%s", id, label)) })
	tag, err := conn.Exec(t.Context(), "UPDATE counter SET n = n + 1")
	if err != nil {
		return err
	}
	assert.Equal(t, "UPDATE 1", tag.String())
	l.record(func() { l.updates++ })
	return nil
}

func (l *load) record(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

// check finds all that was acknowledged, and at most inDoubt statements more.
func (l *load) check(t *testing.T, server *harness.Server, inDoubt int) {
	t.Helper()
	conn := server.Connect(t)
	rows := harness.Rows(t, conn, "SELECT id, label FROM events")
	require.Subset(t, rows, l.rows)
	require.Equal(t, []string{fmt.Sprintf("%d|%[1]d", len(rows))},
		harness.Rows(t, conn, "SELECT count(DISTINCT id), count(DISTINCT label) FROM events"))
	counter := harness.Rows(t, conn, "SELECT n FROM counter")
	require.Len(t, counter, 1)
	n, err := strconv.Atoi(counter[0])
	require.NoError(t, err)
	require.GreaterOrEqual(t, n, l.updates)
	require.LessOrEqual(t, len(rows)-len(l.rows)+n-l.updates, inDoubt)
	l.rows, l.updates = rows, n
}

// This one runs in the test's process, where the race detector sees the server.
func TestClientsTakeTurns(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	l := newLoad(t, server)
	require.Empty(t, l.run(t, server, 3, func() {}))
	l.check(t, server, 0)
}

func TestCommitsOutliveAKill(t *testing.T) {
	t.Parallel()
	process := harness.StartProcess(t, harness.Options{})
	l := newLoad(t, &process.Server)
	require.Empty(t, l.run(t, &process.Server, 8, func() {}))
	require.Equal(t, clients*8, l.updates)
	l.check(t, &process.Server, 0)
	process.Kill()
	process = harness.StartProcess(t, process.Options)
	l.check(t, &process.Server, 0)

	for _, killAfter := range []int32{1, 13, 40} {
		var rounds atomic.Int32
		failures := l.run(t, &process.Server, 1000, func() {
			if rounds.Add(1) == killAfter {
				process.Kill()
			}
		})
		require.Len(t, failures, clients)
		for _, err := range failures {
			require.NotContains(t, err.Error(), "SQLSTATE", "only the connection may fail")
		}
		process = harness.StartProcess(t, process.Options)
		l.check(t, &process.Server, clients)
	}
	require.Empty(t, l.run(t, &process.Server, 1, func() {}))
	l.check(t, &process.Server, 0)
}
