package exec

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/deltalog"
	"deltad/internal/session"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
	"deltad/objectstore/storetest"
)

// quiet is a client that wants nothing but results.
type quiet struct{ session.Client }

func (quiet) Notice(sqlerr.Notice)           {}
func (quiet) ParameterStatus(string, string) {}

type node struct {
	t  *testing.T
	db *Database
	session.Session
}

// leaseTTL is short enough to wait for, and longer than a busy machine takes to renew a lease.
const leaseTTL = 3 * time.Second

func startNode(t *testing.T, warehouse string, store objectstore.Store) *node {
	db, err := Open(t.Context(), Options{
		Warehouse: warehouse, wrapStore: func(objectstore.Store) objectstore.Store { return store },
		leases: objectstore.LeaseOptions{TTL: leaseTTL, Poll: 20 * time.Millisecond},
	})
	require.NoError(t, err)
	// The tests do the housekeeping themselves, so that every run makes the same requests.
	db.stop()
	db.background.Wait()
	s, err := db.Connect(t.Context(), session.Login{User: "test", Client: quiet{}})
	require.NoError(t, err)
	return &node{t, db, s}
}

func (n *node) stop() {
	n.Close(n.t.Context())
	_ = n.db.Close(n.t.Context()) // its store may be failing
}

// run runs a query string as the wire does, and returns the first column of its last result.
func (n *node) run(sql string) (last []string, err error) {
	ctx := n.t.Context()
	statements, err := n.Parse(ctx, sql)
	require.NoError(n.t, err)
	for i, s := range statements {
		result, err := n.Execute(ctx, s, nil, i == len(statements)-1, nil)
		if err != nil {
			return nil, err
		}
		if last = nil; result.Rows != nil {
			last = n.read(ctx, result.Rows)
		}
	}
	return last, n.Sync(ctx)
}

func (n *node) read(ctx context.Context, rows session.Rows) (texts []string) {
	defer rows.Close()
	for {
		batch, err := rows.Next(ctx)
		require.NoError(n.t, err)
		if batch == nil {
			return texts
		}
		for row := range batch.Len() {
			texts = append(texts, batch.Column(0).Value(row).Text)
		}
	}
}

func (n *node) must(sql string) []string {
	rows, err := n.run(sql)
	require.NoError(n.t, err, sql)
	return rows
}

// contents returns every table with its rows.
func (n *node) contents() string {
	var tables []string
	for _, name := range n.must("SELECT tableName FROM (SHOW TABLES)") {
		tables = append(tables, name+n.must("SELECT '(' || string_agg(n::text, ' ' ORDER BY n) || ')' FROM " + name)[0])
	}
	return strings.Join(tables, " ")
}

func dataFiles(t *testing.T, warehouse string) (n int) {
	require.NoError(t, filepath.WalkDir(filepath.Join(warehouse, "tables"), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".parquet") && !strings.Contains(path, "_delta_log") {
			n++
		}
		return err
	}))
	return n
}

func TestTheFolderOfACreateThatDiedIsDeletedInTime(t *testing.T) {
	warehouse, store := t.TempDir(), storetest.NewFaulty(objectstore.NewLocal())
	victim, dead := startNode(t, warehouse, store), false
	victim.must("CREATE TABLE kept AS SELECT 1 AS n")
	store.Inject(func(op, location string) storetest.Fault {
		if dead = dead || op == "PutIfAbsent" && strings.Contains(location, "/catalog/"); dead {
			return storetest.Before
		}
		return storetest.None
	})
	_, err := victim.run("CREATE TABLE lost AS SELECT 1 AS n")
	require.Error(t, err)
	victim.stop()

	other := startNode(t, warehouse, objectstore.NewLocal())
	defer other.stop()
	require.NoError(t, other.db.manager.Tidy(t.Context()))
	require.Equal(t, 2, dataFiles(t, warehouse), "its server may only be paused")
	markers, _ := filepath.Glob(filepath.Join(warehouse, "_deltad", "pending", "*"))
	require.Len(t, markers, 1)
	require.NoError(t, os.Chtimes(markers[0], time.Time{}, time.Now().Add(-25*time.Hour)))
	require.NoError(t, other.db.manager.Tidy(t.Context()))
	assert.Equal(t, 1, dataFiles(t, warehouse))
	assert.Equal(t, "kept(1)", other.contents())
}

// slowToDelete is a store in which a folder takes for ever to delete.
type slowToDelete struct {
	objectstore.Store
	begun func()
}

func (s slowToDelete) DeleteAll(ctx context.Context, _ string) error {
	s.begun()
	<-ctx.Done()
	return ctx.Err()
}

func TestAServerThatStopsLeavesADroppedTableToTheNext(t *testing.T) {
	warehouse, store := t.TempDir(), storetest.NewFaulty(objectstore.NewLocal())
	n := startNode(t, warehouse, store)
	n.must("CREATE TABLE a AS SELECT 1 AS n")
	store.Inject(func(op, _ string) storetest.Fault {
		if op == "DeleteAll" {
			return storetest.Before
		}
		return storetest.None
	})
	n.must("DROP TABLE a")
	n.stop()

	deleting, begun := context.WithCancel(t.Context())
	db, err := Open(t.Context(), Options{Warehouse: warehouse, wrapStore: func(s objectstore.Store) objectstore.Store { return slowToDelete{s, begun} }})
	require.NoError(t, err)
	<-deleting.Done()
	require.NoError(t, db.Close(t.Context()))
	require.Equal(t, 1, dataFiles(t, warehouse))

	n = startNode(t, warehouse, objectstore.NewLocal())
	defer n.stop()
	require.NoError(t, n.db.manager.Tidy(t.Context()))
	assert.Zero(t, dataFiles(t, warehouse))
}

// fullDisk is a store that has no room for data files.
type fullDisk struct{ objectstore.Store }

func (fullDisk) PutFile(_ context.Context, location, _ string) error {
	return &fs.PathError{Op: "write", Path: location, Err: syscall.ENOSPC}
}

func TestAFullDiskFailsTheStatement(t *testing.T) {
	warehouse := t.TempDir()
	seed := startNode(t, warehouse, objectstore.NewLocal())
	seed.must("CREATE TABLE a AS SELECT 1 AS n")
	seed.stop()
	n := startNode(t, warehouse, fullDisk{objectstore.NewLocal()})
	defer n.stop()
	_, err := n.run("UPDATE a SET n = 2")
	assert.True(t, sqlerr.Is(err, sqlerr.DiskFull), err)
	assert.Equal(t, "a(1)", n.contents())
}

// panicky is a store with a bug.
type panicky struct{ objectstore.Store }

func (panicky) PutFile(context.Context, string, string) error { panic("a bug") }

func TestAPanicInOneOfSeveralTransfersFailsTheStatement(t *testing.T) {
	n := startNode(t, t.TempDir(), panicky{objectstore.NewLocal()})
	defer n.stop()
	n.must("CREATE TABLE a (n INT, p INT) PARTITIONED BY (p)")
	_, err := n.run("INSERT INTO a VALUES (1, 1), (2, 2)")
	assert.True(t, sqlerr.Is(err, sqlerr.InternalError), err)
	assert.Empty(t, n.must("SELECT n FROM a"))
}

// holdingOneTableEach starts two servers with open transactions: x has changed a, and y has changed b.
func holdingOneTableEach(t *testing.T) (x, y *node) {
	warehouse := t.TempDir()
	x, y = startNode(t, warehouse, objectstore.NewLocal()), startNode(t, warehouse, objectstore.NewLocal())
	x.must("CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT 1 AS n")
	x.must("BEGIN; UPDATE a SET n = 2")
	y.must("BEGIN; UPDATE b SET n = 3")
	return x, y
}

func TestADeadlockBetweenServersEndsByTimeout(t *testing.T) {
	t.Parallel()
	x, y := holdingOneTableEach(t)
	defer x.stop()
	defer y.stop()
	_, err := x.run("UPDATE b SET n = 2")
	assert.True(t, sqlerr.Is(err, sqlerr.DeadlockDetected), err)
	y.must("UPDATE a SET n = 3; COMMIT")
	assert.Equal(t, "a(3) b(3)", y.contents())
}

// paused is a store that does something else before its first data file is published.
type paused struct {
	objectstore.Store
	meanwhile func()
}

func (p *paused) PutFile(ctx context.Context, location, localPath string) error {
	if work := p.meanwhile; work != nil {
		p.meanwhile = nil
		work()
	}
	return p.Store.PutFile(ctx, location, localPath)
}

func TestACancelEndsTheWaitForASharedCommitThatIsStuck(t *testing.T) {
	t.Parallel()
	store := &paused{Store: objectstore.NewLocal()}
	holder := startNode(t, t.TempDir(), store)
	defer holder.stop()
	holder.must("CREATE TABLE a (n INT)")
	insert := func(ctx context.Context) <-chan error {
		s, err := holder.db.Connect(ctx, session.Login{User: "test", Client: quiet{}})
		require.NoError(t, err)
		statements, err := s.Parse(ctx, "INSERT INTO a VALUES (1)")
		require.NoError(t, err)
		done := make(chan error, 1)
		go func() {
			_, err := s.Execute(ctx, statements[0], nil, true, nil)
			s.Close(t.Context())
			done <- err
		}()
		require.Eventually(t, func() bool { return holder.db.manager.Awaited(&s.(*conn).shared) == "commit" }, time.Minute, time.Millisecond)
		return done
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var leader <-chan error
	var followed error
	store.meanwhile = func() {
		leader = insert(t.Context())
		follower := insert(ctx)
		store.meanwhile = func() {
			cancel()
			followed = <-follower
		}
	}
	holder.must("INSERT INTO a VALUES (0)")
	require.NoError(t, <-leader)
	assert.True(t, sqlerr.Is(followed, sqlerr.TransactionResolutionUnknown), followed)
	assert.Equal(t, "a(0 1 1)", holder.contents())
}

// stopAtStep3 runs a transaction over tables a and b, on a server that dies once it has decided.
func stopAtStep3(t *testing.T, warehouse, sql string) {
	store, decided := storetest.NewFaulty(objectstore.NewLocal()), false
	n := startNode(t, warehouse, store)
	store.Inject(func(op, location string) storetest.Fault {
		if decided && op == "PutIfAbsent" {
			return storetest.Before
		}
		decided = decided || op == "PutIfAbsent" && strings.Contains(location, "/catalog/")
		return storetest.None
	})
	n.must(sql)
	n.stop()
}

func TestAServerThatOutlivedItsLeaseDoesNotCommitOverAPreparedTable(t *testing.T) {
	t.Parallel()
	warehouse := t.TempDir()
	leases := storetest.NewFaulty(objectstore.NewLocal())
	store := &paused{Store: leases}
	slow := startNode(t, warehouse, store)
	defer slow.stop()
	slow.must("CREATE TABLE a (n INT PRIMARY KEY); CREATE TABLE b AS SELECT 0 AS n")
	store.meanwhile = func() {
		leases.Inject(func(_, location string) storetest.Fault {
			if strings.Contains(location, "/lease") {
				return storetest.Before
			}
			return storetest.None
		})
		defer leases.Inject(nil)
		stopAtStep3(t, warehouse, "INSERT INTO a VALUES (1); UPDATE b SET n = 1")
	}
	_, err := slow.run("INSERT INTO a VALUES (1)")
	assert.True(t, sqlerr.Is(err, sqlerr.UniqueViolation), err)
	assert.Equal(t, "a(1) b(1)", slow.contents())
}

func TestADecidedCommitWhoseFileAnotherEngineRemovedIsReported(t *testing.T) {
	warehouse := t.TempDir()
	n := startNode(t, warehouse, objectstore.NewLocal())
	defer n.stop()
	n.must("CREATE TABLE a AS SELECT 0 AS n; CREATE TABLE b AS SELECT 0 AS n")
	log := deltalog.NewTable(objectstore.NewLocal(), n.must("SELECT location FROM (DESCRIBE DETAIL a)")[0])
	stopAtStep3(t, warehouse, "UPDATE a SET n = 1; UPDATE b SET n = 1")
	latest, err := log.Latest(t.Context())
	require.NoError(t, err)
	for add := range latest.Files() {
		_, err = log.Commit(t.Context(), latest, deltalog.Commit{Actions: []deltalog.Action{add.Remove(true)}})
		require.NoError(t, err)
	}
	for _, sql := range []string{"SELECT * FROM a", "UPDATE a SET n = 2"} {
		_, err = n.run(sql)
		assert.True(t, sqlerr.Is(err, sqlerr.DataCorrupted), err)
	}
	n.must("CREATE USER test SUPERUSER PASSWORD 'x'; CREATE USER reader PASSWORD 'x'; GRANT SELECT ON a TO reader")
	reader, err := n.db.Credentials(t.Context(), "reader")
	require.NoError(t, err)
	s, err := n.db.Connect(t.Context(), session.Login{User: "reader", Proof: reader.Verifier, Client: quiet{}})
	require.NoError(t, err)
	_, err = (&node{t, n.db, s}).run("SET deltad.force_decided_commit = on; SELECT * FROM a")
	s.Close(t.Context())
	assert.True(t, sqlerr.Is(err, sqlerr.DataCorrupted), "a reader cannot force it: %v", err)
	n.must("SET deltad.force_decided_commit = on; UPDATE a SET n = n + 1; RESET ALL")
	assert.Equal(t, "a(2) b(1)", n.contents())
}

func TestADeadlockThroughTheQueuesOfTwoServersEnds(t *testing.T) {
	t.Parallel()
	x, y := holdingOneTableEach(t)
	defer x.stop()
	defer y.stop()
	s, err := x.db.Connect(t.Context(), session.Login{User: "test", Client: quiet{}})
	require.NoError(t, err)
	defer s.Close(t.Context())
	queued := make(chan error)
	go func() {
		_, err := (&node{t, x.db, s}).run("UPDATE b SET n = n + 10")
		queued <- err
	}()
	require.Eventually(t, func() bool { return x.db.manager.Awaited(&s.(*conn).shared) == "lease" }, time.Minute, time.Millisecond,
		"it holds the lock of b while it waits")
	_, err = x.run("UPDATE b SET n = 2")
	assert.True(t, sqlerr.Is(err, sqlerr.DeadlockDetected), err)
	y.must("COMMIT")
	require.NoError(t, <-queued)
	assert.Equal(t, "a(1) b(13)", y.contents())
}
