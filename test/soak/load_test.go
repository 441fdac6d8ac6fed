//go:build soak

package soak

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

var schema = []string{
	"CREATE TABLE facts AS SELECT g AS id, g % 100 AS kind, md5(g::text) AS label FROM generate_series(1, 20000) g",
	"CREATE TABLE accounts AS SELECT g AS id, 100 AS balance FROM generate_series(1, 100) g",
	"CREATE TABLE counters AS SELECT g AS id, 0 AS n FROM generate_series(1, 100) g",
	"CREATE TABLE events (client INT, note TEXT)",
}

// action is one piece of work. Events is how many rows it adds to that table.
type action struct {
	name           string
	weight, events int
	do             func(ctx context.Context, conn *pgx.Conn, n int) error
}

// statements runs each in turn, with a number for every #.
func statements(all ...string) func(context.Context, *pgx.Conn, int) error {
	return func(ctx context.Context, conn *pgx.Conn, n int) error {
		for _, sql := range all {
			if _, err := conn.Exec(ctx, strings.ReplaceAll(sql, "#", strconv.Itoa(n))); err != nil {
				return err
			}
		}
		return nil
	}
}

var actions = []action{
	{"lookup", 20, 0, func(ctx context.Context, conn *pgx.Conn, n int) error {
		return conn.QueryRow(ctx, "SELECT label FROM facts WHERE id = $1", n).Scan(new(string))
	}},
	{"total", 10, 0, func(ctx context.Context, conn *pgx.Conn, _ int) error {
		var total int
		if err := conn.QueryRow(ctx, "SELECT sum(balance) FROM accounts").Scan(&total); err != nil || total == 10000 {
			return err
		}
		return fmt.Errorf("the accounts hold %d", total)
	}},
	{"aggregate", 5, 0, statements("SELECT kind, count(*), max(label) FROM facts GROUP BY kind ORDER BY 2")},
	{"catalog", 2, 0, statements("SELECT relname, pg_get_userbyid(relowner) FROM pg_class")},
	{"insert", 20, 1, func(ctx context.Context, conn *pgx.Conn, n int) error {
		_, err := conn.Exec(ctx, "INSERT INTO events VALUES ($1, 'inserted')", n)
		return err
	}},
	{"update", 1, 0, statements("UPDATE counters SET n = n + 1 WHERE id = # RETURNING n")},
	{"transfer", 1, 0, statements("BEGIN", "UPDATE accounts SET balance = balance - 1 WHERE id = #",
		"UPDATE accounts SET balance = balance + 1 WHERE id = 101 - #", "COMMIT")},
	{"rollback", 3, 0, statements("BEGIN", "INSERT INTO events VALUES (#, 'undone')", "ROLLBACK")},
	{"cursor", 5, 0, statements("BEGIN", "DECLARE c CURSOR FOR SELECT * FROM facts", "FETCH # FROM c", "COMMIT")},
	{"held cursor", 3, 0, statements("CLOSE ALL", "DECLARE h CURSOR WITH HOLD FOR SELECT * FROM facts WHERE kind < 10", "FETCH # FROM h")},
	{"copy in", 3, 100, func(ctx context.Context, conn *pgx.Conn, _ int) error {
		_, err := conn.PgConn().CopyFrom(ctx, strings.NewReader(strings.Repeat("0\tcopied\n", 100)), "COPY events FROM STDIN")
		return err
	}},
	{"copy out", 3, 0, func(ctx context.Context, conn *pgx.Conn, _ int) error {
		_, err := conn.PgConn().CopyTo(ctx, io.Discard, "COPY facts TO STDOUT")
		return err
	}},
}

// expected are the errors of a load that cancels and contends: canceled, serialization failure, deadlock, lock timeout.
var expected = []string{"57014", "40001", "40P01", "55P03"}

type load struct {
	// Rows are uncertain when their client saw no acknowledgement.
	events, uncertain atomic.Int64

	mu       sync.Mutex
	outcomes map[string]int
}

func run(t *testing.T, url string, duration time.Duration) *load {
	l := &load{outcomes: map[string]int{}}
	var choices []action
	for _, a := range actions {
		choices = append(choices, slices.Repeat([]action{a}, a.weight)...)
	}
	end := time.Now().Add(duration)
	var clients sync.WaitGroup
	for client := range connections {
		clients.Go(func() {
			r := rand.New(rand.NewPCG(1, uint64(client)))
			for time.Now().Before(end) && !t.Failed() {
				conn, err := pgx.Connect(t.Context(), url)
				if !assert.NoError(t, err) {
					return
				}
				for usable := true; usable && time.Now().Before(end); {
					usable = l.step(t, conn, r, choices[r.IntN(len(choices))])
				}
				_ = conn.PgConn().Conn().Close()
				_ = conn.Close(t.Context())
			}
		})
	}
	clients.Wait()
	return l
}

// step does one action, during which it may cancel or hang up. It reports whether the connection is still of use.
func (l *load) step(t *testing.T, conn *pgx.Conn, r *rand.Rand, a action) bool {
	ctx, fate := t.Context(), r.IntN(20)
	drop, cancel := fate == 0, fate == 1 || fate == 2
	delay := time.Duration(r.Int64N(int64(time.Millisecond << r.IntN(10))))
	var disturbing sync.WaitGroup
	if socket := conn.PgConn().Conn(); drop || cancel {
		disturbing.Go(func() {
			if time.Sleep(delay); drop {
				_ = socket.Close()
			} else {
				_ = conn.PgConn().CancelRequest(ctx)
			}
		})
	}
	err := a.do(ctx, conn, 1+r.IntN(100))
	disturbing.Wait()

	outcome := a.name
	switch e, answered := errors.AsType[*pgconn.PgError](err); {
	case err == nil:
		l.events.Add(int64(a.events))
	case answered && slices.Contains(expected, e.Code):
		outcome = e.Code
	case drop && conn.IsClosed():
		outcome = "dropped"
		l.uncertain.Add(int64(a.events))
	default:
		t.Errorf("%s: %v", a.name, err)
	}
	l.mu.Lock()
	l.outcomes[outcome]++
	l.mu.Unlock()
	if !drop && conn.PgConn().TxStatus() != 'I' {
		_, err = conn.Exec(ctx, "ROLLBACK")
		return assert.NoError(t, err)
	}
	return !drop
}

func (l *load) check(t *testing.T, conn *pgx.Conn) {
	t.Log("outcomes:", l.outcomes)
	for _, a := range actions {
		assert.Positive(t, l.outcomes[a.name], a.name)
	}
	assert.Equal(t, []string{"10000"}, harness.Rows(t, conn, "SELECT sum(balance) FROM accounts"))
	var events int64
	require.NoError(t, conn.QueryRow(t.Context(), "SELECT count(*) FROM events").Scan(&events))
	assert.GreaterOrEqual(t, events, l.events.Load())
	assert.LessOrEqual(t, events, l.events.Load()+l.uncertain.Load())
}
