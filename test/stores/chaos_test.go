//go:build stores

package stores

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/deltars"
	"deltad/test/harness"
)

var (
	kills     = flag.Int("kills", 6, "how often TestChaos kills a server")
	leastAcks = flag.Int("acks", 0, "the least number of transactions on tables with keys that TestChaos must have acknowledged on disk")
)

// call is one request of a client, and what it heard.
type call struct {
	kind, label string
	client      int
	start, end  time.Time
	// answer is the first row of the result. Without one, refused tells an error from a silence.
	answer         []string
	acked, refused bool
}

type chaos struct {
	t         *testing.T
	leastAcks int
	// export is the folder, if any, that gets copies of the banks' tables.
	export  string
	servers [2]atomic.Pointer[harness.Process]
	banks   []*bank
	mu      sync.Mutex
	calls   []call
}

// Each kind of call. A transfer raises the counter and notes the new value in the ledger, in one transaction.
var statements = map[string]string{
	"event":    "INSERT INTO events (label) VALUES ('%s') RETURNING id",
	"feed":     "INSERT INTO feed VALUES ('%s', 0)",
	"touch":    "UPDATE feed SET touched = 1 WHERE label <> '%s' AND touched = 0",
	"transfer": "UPDATE counter SET n = n + 1; INSERT INTO ledger SELECT n, '%s' FROM counter RETURNING n",
	"read":     "SELECT n, (SELECT count(*) FROM ledger WHERE label <> '%s') FROM counter",
	"compact":  "OPTIMIZE ledger -- %s",
}

var mix = strings.Fields(strings.Repeat("event event feed transfer transfer read read ", 3) + "touch compact")

// TestChaos has the clients of two servers, and delta-rs, write while the servers are killed and paused.
func TestChaos(t *testing.T) {
	t.Run("s3", func(t *testing.T) {
		s3 := startMinIO(t)
		(&chaos{t: t}).run(s3.options(t), s3.variables)
	})
	t.Run("disk", func(t *testing.T) {
		(&chaos{t: t, leastAcks: *leastAcks, export: os.Getenv("DELTAD_TEST_CHAOS_TABLES")}).run(harness.Options{Warehouse: t.TempDir()}, nil)
	})
}

func (c *chaos) run(options harness.Options, variables []string) {
	t := c.t
	options.External = t.TempDir() // one for both servers
	for i := range c.servers {
		c.servers[i].Store(harness.StartProcess(t, options))
	}
	conn := c.servers[0].Load().Connect(t)
	harness.Exec(t, conn, "CREATE TABLE events (id BIGINT GENERATED ALWAYS AS IDENTITY, label STRING)",
		"CREATE TABLE feed (label STRING, touched BIGINT)", "CREATE TABLE counter AS SELECT 0 AS n", "CREATE TABLE ledger (n INT, label STRING)")
	feed := harness.Rows(t, conn, "SELECT location FROM (DESCRIBE DETAIL feed)")[0]
	c.banks = []*bank{newBank(t, c.servers[0].Load(), "kept", false), newBank(t, c.servers[1].Load(), "swept", true)}

	ctx, stop := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stop()
	for client := range 8 {
		writers.Go(func() { c.client(ctx, client) })
	}
	c.startBanks(ctx, &writers)
	pipeline := c.startPipeline(ctx, &writers)
	peer := deltars.Start(t, variables...)
	writers.Go(func() { c.appender(ctx, peer, feed) })
	c.disturb()
	stop()
	writers.Wait()
	c.verify(peer, feed)
	c.verifyPipeline(pipeline)
	c.verifyBanks(peer)
}

func (c *chaos) disturb() {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range *kills {
		c.awaitAcks(3 + random.IntN(10))
		c.awaitBankAcks(c.leastAcks * round / *kills)
		time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
		victim := &c.servers[random.IntN(len(c.servers))]
		if round%25 == 2 {
			// Longer than a lease lasts, so the other server takes over and this one wakes up in mid-commit.
			require.NoError(c.t, victim.Load().Signal(syscall.SIGSTOP))
			time.Sleep(13 * time.Second)
			require.NoError(c.t, victim.Load().Signal(syscall.SIGCONT))
			c.awaitAcks(15)
		}
		victim.Load().Kill()
		victim.Store(harness.StartProcess(c.t, victim.Load().Options))
	}
	c.awaitAcks(20)
	c.awaitBankAcks(c.leastAcks)
	for _, b := range c.banks {
		require.Eventually(c.t, func() bool { return b.acks.Load() > 0 && b.upkeep.Load() > 0 }, 2*time.Minute, 10*time.Millisecond,
			"the writers of %s, or its OPTIMIZE and VACUUM, never got through", b.schema)
	}
}

func (c *chaos) awaitAcks(n int) {
	count := func() (acks int) {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, made := range c.calls {
			if made.acked && made.kind != "read" && made.client >= 0 {
				acks++
			}
		}
		return acks
	}
	goal := count() + n
	require.Eventually(c.t, func() bool { return count() >= goal }, 2*time.Minute, 10*time.Millisecond, "the writers make no progress")
}

func (c *chaos) record(made call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	made.end = time.Now()
	c.calls = append(c.calls, made)
}

// repeat takes steps on the client's server until ctx ends, and connects again when it must.
func (c *chaos) repeat(ctx context.Context, client int, step func(conn *pgconn.PgConn, n int)) {
	var conn *pgconn.PgConn
	for n := 0; ctx.Err() == nil; n++ {
		if conn == nil || conn.IsClosed() {
			var err error
			if conn, err = pgconn.Connect(ctx, c.servers[client%len(c.servers)].Load().URL()); err != nil {
				time.Sleep(20 * time.Millisecond)
				continue
			}
		}
		step(conn, n)
	}
	if conn != nil {
		_ = conn.Close(c.t.Context())
	}
}

func (c *chaos) client(ctx context.Context, client int) {
	random := rand.New(rand.NewPCG(3, uint64(client)))
	c.repeat(ctx, client, func(conn *pgconn.PgConn, n int) {
		made := call{kind: mix[random.IntN(len(mix))], label: fmt.Sprintf("%d-%d", client, n), client: client, start: time.Now()}
		results, err := conn.Exec(c.t.Context(), fmt.Sprintf(statements[made.kind], made.label)).ReadAll()
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
			made.refused = true
			assert.Contains(c.t, []string{"40001", "40P01"}, refusal.Code, "%s: %v", made.kind, err)
		}
		if made.acked = err == nil; made.acked {
			for _, row := range results[len(results)-1].Rows[:min(1, len(results[len(results)-1].Rows))] {
				for _, cell := range row {
					made.answer = append(made.answer, string(cell))
				}
			}
		}
		c.record(made)
		c.rest(ctx, 0)
	})
}

// rest waits longer in the long form, to leave the processor to the transactions that it counts.
func (c *chaos) rest(ctx context.Context, least time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(least + (least+100*time.Millisecond)*time.Duration(c.leastAcks/20_000)):
	}
}

func (c *chaos) appender(ctx context.Context, peer *deltars.Peer, feed string) {
	for n := 0; ctx.Err() == nil; n++ {
		made := call{kind: "feed", label: fmt.Sprintf("rs-%d", n), client: -1, start: time.Now()}
		_, err := peer.Do(deltars.Request{Action: "append", Path: feed, SQL: fmt.Sprintf("SELECT '%s' AS label, 0 AS touched", made.label)})
		made.acked = err == nil
		c.record(made)
		time.Sleep(500 * time.Millisecond)
	}
}

// stored returns the other column of a table by label, and checks that neither repeats.
func (c *chaos) stored(sql string) map[string]string {
	values, seen := map[string]string{}, map[string]bool{}
	for _, row := range harness.Rows(c.t, c.servers[1].Load().Connect(c.t), sql) {
		label, value, _ := strings.Cut(row, "|")
		assert.Empty(c.t, values[label], "%s has %s twice", sql, label)
		assert.False(c.t, seen[value], "%s has %s twice", sql, value)
		values[label], seen[value] = value, true
	}
	return values
}

func (c *chaos) verify(peer *deltars.Peer, feed string) {
	tables := map[string]map[string]string{
		"event": c.stored("SELECT label, id FROM events"), "transfer": c.stored("SELECT label, n FROM ledger"),
		"feed": c.stored("SELECT label, label FROM feed"),
	}
	var history []porcupine.Operation
	acks, silences, end := map[string]int{}, 0, time.Now()
	for _, made := range c.calls {
		value, present := tables[made.kind][made.label]
		switch {
		case made.acked && tables[made.kind] != nil:
			assert.True(c.t, present, "%s %s was acknowledged and is lost", made.kind, made.label)
			assert.True(c.t, made.answer == nil || made.answer[0] == value, "%+v is stored with %s", made, value)
		case made.refused:
			assert.False(c.t, present, "%s %s was refused and is there", made.kind, made.label)
		case !made.acked:
			made.end = end // the ledger tells whether it happened, but not when
			silences++
		}
		if made.acked {
			acks[made.kind]++
		}
		if made.kind == "read" && made.acked {
			value, present = made.answer[0], true
			assert.Equal(c.t, made.answer[0], made.answer[1], "a reader saw half of a transaction")
		}
		if present && (made.kind == "read" || made.kind == "transfer") {
			n, _ := strconv.Atoi(value)
			history = append(history, porcupine.Operation{
				ClientId: made.client, Input: made.kind, Output: n, Call: int64(made.start.Sub(end)), Return: int64(made.end.Sub(end)),
			})
		}
	}
	counter := porcupine.Model{
		Init: func() any { return 0 },
		Step: func(state, input, output any) (bool, any) {
			next := state.(int)
			if input == "transfer" {
				next++
			}
			return output == next, next
		},
	}
	assert.True(c.t, porcupine.CheckOperations(counter, history), "the counter's history is not linearizable")
	assert.Equal(c.t, []string{strconv.Itoa(len(tables["transfer"]))}, harness.Rows(c.t, c.servers[0].Load().Connect(c.t), "SELECT n FROM counter"))
	theirs, err := peer.Do(deltars.Request{Action: "query", Path: feed, SQL: "SELECT label FROM t"})
	require.NoError(c.t, err)
	assert.Len(c.t, theirs, len(tables["feed"]))
	assert.True(c.t, slices.ContainsFunc(theirs, func(label string) bool { return strings.HasPrefix(label, "rs-") }))
	assert.Positive(c.t, acks["transfer"]*acks["event"]*acks["read"]*silences)
	c.t.Logf("%d kills; acknowledged %v; %d calls without an answer", *kills, acks, silences)
}
