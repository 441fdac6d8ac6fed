//go:build stores

package stores

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/deltars"
	"deltad/test/harness"
)

const accounts = 2000

// The tables of a bank, whose first column is their key.
var bankTables = map[string]string{
	"accounts": "id int PRIMARY KEY, balance bigint",
	"payments": "label text PRIMARY KEY, payer int, payee int, amount int",
	"tallies":  "id int PRIMARY KEY, n int",
}

// fate is what a client knows of its transaction.
type fate int

const (
	acknowledged fate = iota
	refused
	unknown
)

// bank is the part of TestChaos that works on tables with keys: a schema, and what its clients have heard.
type bank struct {
	t      *testing.T
	schema string
	// swept has VACUUM keep nothing. That also deletes the change feed, so only a bank that is not swept has one to replay.
	swept  bool
	acks   atomic.Int64
	upkeep atomic.Int64

	mu       sync.Mutex
	payments map[string]fate // by the row that each inserts
	tallies  map[int]*tally
}

// tally is the upserts of one key, which each add one.
type tally struct {
	returned []int
	unknown  int
}

func newBank(t *testing.T, server *harness.Process, schema string, swept bool) *bank {
	conn := server.Connect(t)
	harness.Exec(t, conn, "CREATE SCHEMA "+schema)
	for table, columns := range bankTables {
		harness.Exec(t, conn, fmt.Sprintf("CREATE TABLE %s.%s (%s) TBLPROPERTIES ('delta.enableChangeDataFeed' = true)", schema, table, columns))
	}
	harness.Exec(t, conn, fmt.Sprintf("INSERT INTO %s.accounts SELECT i, 0 FROM generate_series(0, %d) i", schema, accounts-1))
	return &bank{t: t, schema: schema, swept: swept, payments: map[string]fate{}, tallies: map[int]*tally{}}
}

// run sends statements one by one, so that a kill can fall between them. It returns the first value of each that has rows.
func (b *bank) run(ctx context.Context, conn *pgconn.PgConn, statements ...string) (values []string, _ fate) {
	for _, sql := range statements {
		result := conn.ExecParams(ctx, strings.ReplaceAll(sql, "@", b.schema+"."), nil, nil, nil, nil).Read()
		if refusal, ok := errors.AsType[*pgconn.PgError](result.Err); ok {
			assert.Contains(b.t, []string{"40001", "40P01"}, refusal.Code, "%s: %v", sql, refusal)
			if conn.Exec(ctx, "ROLLBACK").Close() != nil {
				_ = conn.Close(ctx)
			}
			return nil, refused
		}
		if result.Err != nil {
			_ = conn.Close(ctx)
			return nil, unknown
		}
		if len(result.Rows) > 0 {
			values = append(values, string(result.Rows[0][0]))
		}
	}
	return values, acknowledged
}

func (b *bank) pay(conn *pgconn.PgConn, random *rand.Rand, label string) fate {
	// The lower key goes first: between servers, a deadlock takes half a minute to find.
	payer := random.IntN(accounts - 1)
	payee, amount := payer+1+random.IntN(accounts-1-payer), 1+random.IntN(100)
	_, heard := b.run(b.t.Context(), conn, "BEGIN",
		fmt.Sprintf("UPDATE @accounts SET balance = balance - %d WHERE id = %d", amount, payer),
		fmt.Sprintf("UPDATE @accounts SET balance = balance + %d WHERE id = %d", amount, payee),
		fmt.Sprintf("INSERT INTO @payments VALUES ('%s', %d, %d, %d)", label, payer, payee, amount), "COMMIT")
	b.mu.Lock()
	defer b.mu.Unlock()
	b.payments[fmt.Sprintf("%s|%d|%d|%d", label, payer, payee, amount)] = heard
	return heard
}

func (b *bank) upsert(conn *pgconn.PgConn, random *rand.Rand) fate {
	// The keys drift upwards, so that clients race to insert new ones until the end.
	key := int(b.acks.Load()/8) + random.IntN(4)
	values, heard := b.run(b.t.Context(), conn,
		fmt.Sprintf("INSERT INTO @tallies AS t VALUES (%d, 1) ON CONFLICT (id) DO UPDATE SET n = t.n + 1 RETURNING n", key))
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.tallies[key] == nil {
		b.tallies[key] = new(tally)
	}
	if heard == unknown {
		b.tallies[key].unknown++
	}
	if heard == acknowledged && assert.Len(b.t, values, 1) {
		b.tallies[key].returned = append(b.tallies[key].returned, b.number(values[0]))
	}
	return heard
}

// audit weighs each balance by its account, so that a payment shows in the sum.
func (b *bank) audit(conn *pgconn.PgConn) {
	values, heard := b.run(b.t.Context(), conn, "BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT sum(id * balance) FROM @accounts",
		"SELECT coalesce(sum((payee - payer) * amount), 0) FROM @payments", "SELECT sum(balance) FROM @accounts", "COMMIT")
	if heard == acknowledged {
		assert.Equal(b.t, []string{values[0], values[0], "0"}, values, "a reader saw part of a payment")
	}
}

func (b *bank) transact(conn *pgconn.PgConn, random *rand.Rand, label string) {
	var heard fate
	if random.IntN(5) < 3 {
		heard = b.pay(conn, random, label)
	} else {
		heard = b.upsert(conn, random)
	}
	if heard == acknowledged {
		b.acks.Add(1)
	}
}

func (b *bank) maintain(ctx context.Context, conn *pgconn.PgConn, table string) {
	vacuum := "VACUUM @" + table
	if b.swept {
		vacuum += " RETAIN 0 HOURS"
	}
	if _, heard := b.run(ctx, conn, "SET spark.databricks.delta.retentionDurationCheck.enabled = false", "OPTIMIZE @"+table, vacuum); heard == acknowledged {
		b.upkeep.Add(1)
	}
}

// startBanks has clients on both servers work until ctx ends. The long form needs more of them to reach its count.
func (c *chaos) startBanks(ctx context.Context, writers *sync.WaitGroup) {
	for client := range max(4, min(64, c.leastAcks/1000)) {
		random := rand.New(rand.NewPCG(4, uint64(client)))
		b := c.banks[client/len(c.servers)%len(c.banks)]
		writers.Go(func() {
			c.repeat(ctx, client, func(conn *pgconn.PgConn, n int) { b.transact(conn, random, fmt.Sprintf("%d-%d", client, n)) })
		})
	}
	tables := slices.Sorted(maps.Keys(bankTables))
	for server := range c.servers {
		writers.Go(func() {
			c.repeat(ctx, server, func(conn *pgconn.PgConn, n int) {
				c.banks[(n+server)%len(c.banks)].maintain(ctx, conn, tables[n%len(tables)])
				c.rest(ctx, 2*time.Second)
			})
		})
		writers.Go(func() {
			c.repeat(ctx, server, func(conn *pgconn.PgConn, n int) {
				c.banks[n%len(c.banks)].audit(conn)
				c.rest(ctx, 200*time.Millisecond)
			})
		})
	}
}

func (c *chaos) bankAcks() (acks int) {
	for _, b := range c.banks {
		acks += int(b.acks.Load())
	}
	return acks
}

// awaitBankAcks may take any time, as long as there is progress.
func (c *chaos) awaitBankAcks(goal int) {
	for acks := c.bankAcks(); acks < goal; acks = c.bankAcks() {
		require.Eventually(c.t, func() bool { return c.bankAcks() > acks }, 2*time.Minute, 10*time.Millisecond, "the banks make no progress")
	}
}

func (b *bank) number(text string) int {
	n, err := strconv.Atoi(text)
	assert.NoError(b.t, err)
	return n
}

// finalTable is a table as deltad reads it in the end.
type finalTable struct {
	name, location string
	rows, changes  []string
}

// verify compares the tables with what the clients heard.
func (b *bank) verify(server *harness.Process) (tables []finalTable) {
	conn, random := server.Connect(b.t), rand.New(rand.NewPCG(5, 6))
	// Until a writer comes, other engines may lack a commit that a dead server had decided. These also leave deletion vectors.
	require.Equal(b.t, acknowledged, b.pay(conn.PgConn(), random, "last"))
	require.Equal(b.t, acknowledged, b.upsert(conn.PgConn(), random))
	stored := map[string]map[string]string{}
	for table := range bankTables {
		name := b.schema + "." + table
		final := finalTable{
			name: name, location: harness.Rows(b.t, conn, "SELECT location FROM (DESCRIBE DETAIL "+name+")")[0],
			rows: harness.Rows(b.t, conn, "SELECT * FROM "+name),
		}
		stored[table] = map[string]string{}
		for _, row := range final.rows {
			require.Empty(b.t, stored[table][keyOf(row)], "%s has a key twice", name)
			stored[table][keyOf(row)] = row
		}
		if !b.swept {
			for _, change := range harness.Rows(b.t, conn, "SELECT * FROM table_changes('"+name+"', 0)") {
				final.changes = append(final.changes, change[:strings.LastIndex(change, "|")]) // without the time
			}
		}
		tables = append(tables, final)
	}
	b.verifyPayments(stored["payments"], stored["accounts"])
	b.verifyTallies(stored["tallies"])
	b.t.Logf("%s: %d acknowledged transactions, and %d rounds of OPTIMIZE and VACUUM", b.schema, b.acks.Load(), b.upkeep.Load())
	return tables
}

func keyOf(row string) string {
	key, _, _ := strings.Cut(row, "|")
	return key
}

func (b *bank) verifyPayments(payments, balances map[string]string) {
	for row, heard := range b.payments {
		if heard == acknowledged {
			require.Equal(b.t, row, payments[keyOf(row)], "an acknowledged payment is lost")
		}
	}
	var moved [accounts]int
	for _, row := range payments {
		heard, made := b.payments[row]
		require.True(b.t, made && heard != refused, "the payment %s was refused or never made, and is there", row)
		cells := strings.Split(row, "|")
		moved[b.number(cells[1])] -= b.number(cells[3])
		moved[b.number(cells[2])] += b.number(cells[3])
	}
	want := map[string]string{}
	for id, balance := range moved {
		want[strconv.Itoa(id)] = fmt.Sprintf("%d|%d", id, balance)
	}
	assert.Equal(b.t, want, balances, "the balances are not those of the payments")
}

func (b *bank) verifyTallies(stored map[string]string) {
	for key, heard := range b.tallies {
		n := 0
		if _, text, found := strings.Cut(stored[strconv.Itoa(key)], "|"); found {
			n = b.number(text)
		}
		delete(stored, strconv.Itoa(key))
		slices.Sort(heard.returned)
		previous := 0
		for _, returned := range heard.returned {
			require.Greater(b.t, returned, previous, "two upserts of %d built on the same row", key)
			previous = returned
		}
		require.GreaterOrEqual(b.t, n, previous, "an acknowledged upsert of %d is lost", key)
		require.LessOrEqual(b.t, n, len(heard.returned)+heard.unknown, "an upsert of %d is doubled", key)
	}
	assert.Empty(b.t, stored, "nobody upserted these")
}

// compare has delta-rs read the table. Its queries apply deletion vectors, which its Arrow datasets refuse.
func (f finalTable) compare(t *testing.T, peer *deltars.Peer) {
	rows, err := peer.Do(deltars.Request{Action: "query", Path: f.location, SQL: "SELECT * FROM t"})
	require.NoError(t, err)
	harness.SameRows(t, f.rows, rows, "delta-rs reads "+f.name)
	if f.changes != nil {
		changes, err := peer.Do(deltars.Request{Action: "changes", Path: f.location})
		require.NoError(t, err)
		harness.SameRows(t, f.changes, changes, "delta-rs reads the feed of "+f.name)
		harness.SameRows(t, f.rows, replay(t, changes), "the feed of "+f.name+" replays")
	}
}

// replay applies changes, which end in their type and version. Each version must remove only rows that are there, and add only new keys.
func replay(t *testing.T, changes []string) []string {
	signs := map[string]int{"insert": 1, "update_postimage": 1, "update_preimage": -1, "delete": -1}
	versions := map[int]map[string]int{}
	for _, change := range changes {
		cells := strings.Split(change, "|")
		row, sign := strings.Join(cells[:len(cells)-2], "|"), signs[cells[len(cells)-2]]
		version, err := strconv.Atoi(cells[len(cells)-1])
		require.NoError(t, err)
		require.NotZero(t, sign, change)
		if versions[version] == nil {
			versions[version] = map[string]int{}
		}
		versions[version][row] += sign
	}
	rows := map[string]string{}
	for _, version := range slices.Sorted(maps.Keys(versions)) {
		for row, net := range versions[version] {
			if net < 0 {
				require.True(t, net == -1 && rows[keyOf(row)] == row, "version %d removes %s, which is not there", version, row)
				delete(rows, keyOf(row))
			}
		}
		for row, net := range versions[version] {
			if net > 0 {
				require.True(t, net == 1 && rows[keyOf(row)] == "", "version %d adds the key of %s again", version, row)
				rows[keyOf(row)] = row
			}
		}
	}
	return slices.Collect(maps.Values(rows))
}

// export copies the table to a folder, beside the rows and changes that test/spark expects of it.
func (f finalTable) export(t *testing.T, folder string) {
	copied := filepath.Join(folder, f.name)
	require.NoError(t, os.CopyFS(copied, os.DirFS(strings.TrimPrefix(f.location, "file://"))))
	require.NoError(t, os.WriteFile(copied+".rows", []byte(strings.Join(f.rows, "\n")), 0o600))
	if f.changes != nil {
		require.NoError(t, os.WriteFile(copied+".changes", []byte(strings.Join(f.changes, "\n")), 0o600))
	}
}

func (c *chaos) verifyBanks(peer *deltars.Peer) {
	var tables []finalTable
	for i, b := range c.banks {
		tables = append(tables, b.verify(c.servers[i%len(c.servers)].Load())...)
	}
	for i := range c.servers {
		c.servers[i].Load().Stop() // so that no compaction changes the files
	}
	for _, table := range tables {
		table.compare(c.t, peer)
		if c.export != "" {
			table.export(c.t, c.export)
		}
	}
}
