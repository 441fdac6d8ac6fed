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

func startNode(t *testing.T, warehouse string, store objectstore.Store) *node {
	db, err := Open(t.Context(), Options{
		Warehouse: warehouse, wrapStore: func(objectstore.Store) objectstore.Store { return store },
		leases: objectstore.LeaseOptions{TTL: 60 * time.Millisecond, Poll: 20 * time.Millisecond},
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
	statements, err := n.Parse(sql)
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

func TestADeadlockBetweenServersEndsByTimeout(t *testing.T) {
	warehouse := t.TempDir()
	x, y := startNode(t, warehouse, objectstore.NewLocal()), startNode(t, warehouse, objectstore.NewLocal())
	defer x.stop()
	defer y.stop()
	x.must("CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT 1 AS n")
	x.must("BEGIN; UPDATE a SET n = 2")
	y.must("BEGIN; UPDATE b SET n = 3")
	_, err := x.run("UPDATE b SET n = 2")
	assert.True(t, sqlerr.Is(err, sqlerr.DeadlockDetected), err)
	y.must("UPDATE a SET n = 3; COMMIT")
	assert.Equal(t, "a(3) b(3)", y.contents())
}
