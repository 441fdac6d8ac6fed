package txn

import (
	"context"
	"encoding/json"
	"iter"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/index"
	"deltad/exec/internal/table"
	"deltad/internal/sql/types"
	"deltad/objectstore"
)

const roundTrip = 30 * time.Millisecond

// bucket is a local folder that passes for S3. On synctest's clock each request takes exactly one round trip.
type bucket struct {
	objectstore.Store
	folder   string
	requests atomic.Int64
	// catalogLag is how much later than the others a request for the catalog arrives.
	catalogLag time.Duration
}

func (b *bucket) send(location string) string {
	if !strings.HasSuffix(location, "lease.json") {
		b.requests.Add(1)
	}
	if strings.Contains(location, "/catalog") {
		time.Sleep(b.catalogLag)
	}
	time.Sleep(roundTrip)
	return b.path(location)
}

func (b *bucket) path(location string) string { return b.folder + strings.TrimPrefix(location, "s3:/") }

func (b *bucket) reply(object objectstore.Object, err error) (objectstore.Object, error) {
	object.Location = "s3:/" + strings.TrimPrefix(object.Location, b.folder)
	return object, err
}

func (b *bucket) Get(ctx context.Context, location string) ([]byte, objectstore.Object, error) {
	data, object, err := b.Store.Get(ctx, b.send(location))
	object, err = b.reply(object, err)
	return data, object, err
}

func (b *bucket) Stat(ctx context.Context, location string) (objectstore.Object, error) {
	return b.reply(b.Store.Stat(ctx, b.send(location)))
}

func (b *bucket) List(ctx context.Context, folder string, opts objectstore.ListOptions) iter.Seq2[objectstore.Object, error] {
	return func(yield func(objectstore.Object, error) bool) {
		for object, err := range b.Store.List(ctx, b.send(folder), opts) {
			if !yield(b.reply(object, err)) {
				return
			}
		}
	}
}

func (b *bucket) PutIfAbsent(ctx context.Context, location string, data []byte) (objectstore.Object, error) {
	return b.reply(b.Store.PutIfAbsent(ctx, b.send(location), data))
}

func (b *bucket) CompareAndSwap(ctx context.Context, location, version string, data []byte) (objectstore.Object, error) {
	return b.reply(b.Store.CompareAndSwap(ctx, b.send(location), version, data))
}

func (b *bucket) PutFile(ctx context.Context, location, localPath string) error {
	return b.Store.PutFile(ctx, b.send(location), localPath)
}

func (b *bucket) Delete(ctx context.Context, root string, locations ...string) error {
	return b.Store.Delete(ctx, b.path(root), b.send(locations[0]))
}

// server has made one INSERT into its table. The others are what another server or engine writes through.
type server struct {
	*testing.T
	m            *Manager
	bucket       *bucket
	ref          Ref
	otherCatalog *catalog.Catalog
	otherLog     *deltalog.Table
}

func onS3(t *testing.T, test func(*server)) {
	synctest.Test(t, func(t *testing.T) {
		const warehouse = "s3://lake"
		s := &server{T: t, bucket: &bucket{Store: objectstore.NewLocal(), folder: t.TempDir()}}
		other := &bucket{Store: s.bucket.Store, folder: s.bucket.folder}
		var err error
		s.otherCatalog, err = catalog.Open(t.Context(), other, warehouse)
		require.NoError(t, err)
		s.ref = register(t, s.otherCatalog, "t")
		s.otherLog = deltalog.NewTable(other, s.ref.Location)
		_, err = s.otherLog.Commit(t.Context(), s.otherLog.Empty(), deltalog.Commit{Actions: []deltalog.Action{protocol, definition(1)}})
		require.NoError(t, err)

		names, err := catalog.Open(t.Context(), s.bucket, warehouse)
		require.NoError(t, err)
		leases := objectstore.NewLeases(s.bucket, "a", objectstore.LeaseOptions{})
		s.m = NewManager(s.bucket, names, leases, warehouse, t.TempDir(), zap.NewNop())
		defer func() {
			s.m.Close()
			assert.NoError(t, leases.Close(t.Context()))
		}()
		_, err = s.insert(s.start())
		require.NoError(t, err)
		test(s)
	})
}

func (s *server) start() *Txn {
	t := s.m.Begin(new(Session))
	require.NoError(s, t.StartStatement(s.Context(), Options{}, s.ref))
	return t
}

func (s *server) startOptimistic() *Txn {
	t := s.m.Begin(new(Session))
	started, err := t.StartOptimistic(Options{}, s.ref)
	require.NoError(s, err)
	require.True(s, started)
	return t
}

func (s *server) insert(t *Txn) (id int64, err error) {
	tb := t.Table(s.ref)
	require.NoError(s, tb.LoadDefinition(s.Context()))
	id, err = tb.ReserveIdentity(s.Context(), "id", 1)
	require.NoError(s, err)
	row := []types.Value{types.BigIntValue(id)}
	edits := []RowEdit{{New: index.RowOf(row), NewStored: table.NewStoredRow(nil, row)}}
	require.NoError(s, tb.Edit(s.Context(), edits, func(table.Edit) Change { return Change{Operation: "WRITE"} }))
	return id, t.Commit(s.Context())
}

func (s *server) read() (*deltalog.Snapshot, error) {
	t := s.start()
	defer t.Rollback(s.Context())
	tb := t.Table(s.ref)
	err := tb.Load(s.Context())
	return tb.Snapshot(), err
}

func (s *server) elsewhere(action func(*deltalog.Metadata) deltalog.Action) {
	latest, err := s.otherLog.Latest(s.Context())
	require.NoError(s, err)
	_, err = s.otherLog.Commit(s.Context(), latest, deltalog.Commit{Actions: []deltalog.Action{action(latest.Metadata())}})
	require.NoError(s, err)
}

func (s *server) requireCost(roundTrips, requests int64, work func() error) {
	s.Helper()
	began, before := time.Now(), s.bucket.requests.Load()
	require.NoError(s, work())
	assert.Equal(s, time.Duration(roundTrips)*roundTrip, time.Since(began))
	assert.Equal(s, requests, s.bucket.requests.Load()-before)
}

func (s *server) dataFiles() (n int) {
	entries, err := os.ReadDir(s.bucket.path(s.ref.Location))
	require.NoError(s, err)
	for _, entry := range entries {
		if !entry.IsDir() {
			n++
		}
	}
	return n
}

func TestRoundTrips(t *testing.T) {
	onS3(t, func(s *server) {
		s.requireCost(1, 2, func() error { _, err := s.read(); return err })
		s.requireCost(3, 5, func() error { _, err := s.insert(s.startOptimistic()); return err })
		s.requireCost(4, 7, func() error { _, err := s.insert(s.start()); return err })
	})
}

func TestAnOptimisticInsertIsNotCommittedOnAnOutdatedView(t *testing.T) {
	for name, before := range map[string]func(*server){
		"catalog":    func(s *server) { register(s.T, s.otherCatalog, "other") },
		"definition": func(s *server) { s.elsewhere(func(m *deltalog.Metadata) deltalog.Action { return altered(m) }) },
	} {
		onS3(t, func(s *server) {
			before(s)
			failed := s.startOptimistic()
			_, err := s.insert(s.startOptimistic())
			require.ErrorIs(s, err, ErrStale, name)
			require.ErrorIs(s, failed.Confirm(s.Context()), ErrStale, name)
			require.NoError(s, s.startOptimistic().Confirm(s.Context()), name)
			assert.Equal(s, 1, s.dataFiles())

			id, err := s.insert(s.start())
			require.NoError(s, err)
			assert.EqualValues(s, 2, id, "the first run leaves no gap")
		})
	}
}

func TestAnOptimisticInsertFollowsWhatDoesNotConcernIt(t *testing.T) {
	onS3(t, func(s *server) {
		change(s.T, s.otherCatalog, catalog.Decide{ID: 7})
		s.elsewhere(func(*deltalog.Metadata) deltalog.Action { return &deltalog.Add{Path: "other"} })
		_, err := s.insert(s.startOptimistic())
		require.NoError(s, err)
		latest, err := s.otherLog.Latest(s.Context())
		require.NoError(s, err)
		assert.Equal(s, 3, latest.NumFiles())
	})
}

func TestAFreeVersionDoesNotMakeACommitSafe(t *testing.T) {
	type scenario struct {
		before func(*server)
		want   error
	}
	log := func(s *server) string { return s.bucket.path(s.ref.Location) + "/_delta_log" }
	for name, test := range map[string]scenario{
		"deleted log": {func(s *server) { require.NoError(s, os.RemoveAll(log(s))) }, deltalog.ErrNotATable},
		"gap in the log": {func(s *server) {
			s.elsewhere(func(*deltalog.Metadata) deltalog.Action { return &deltalog.Add{Path: "a"} })
			s.elsewhere(func(*deltalog.Metadata) deltalog.Action { return &deltalog.Add{Path: "b"} })
			require.NoError(s, os.Remove(log(s)+"/00000000000000000002.json"))
		}, deltalog.ErrCorrupt},
		"replaced table": {func(s *server) {
			require.NoError(s, os.RemoveAll(log(s)))
			_, err := s.otherLog.Commit(s.Context(), s.otherLog.Empty(), deltalog.Commit{Actions: []deltalog.Action{protocol, definition(1)}})
			require.NoError(s, err)
			s.elsewhere(func(*deltalog.Metadata) deltalog.Action { return &deltalog.Add{Path: "a"} })
		}, ErrStale},
		"dropped table": {func(s *server) { change(s.T, s.otherCatalog, catalog.Drop{ID: s.ref.ID}) }, ErrStale},
	} {
		onS3(t, func(s *server) {
			test.before(s)
			_, err := s.insert(s.startOptimistic())
			require.ErrorIs(s, err, test.want, name)
			assert.NoFileExists(s, log(s)+"/00000000000000000002.json", name)
			assert.Equal(s, 1, s.dataFiles(), name)
		})
	}
}

func TestATableReadBeforeADecisionIsReadAgain(t *testing.T) {
	onS3(t, func(s *server) {
		s.bucket.catalogLag = time.Second
		go func() { // between the statement's requests for the table and for the catalog
			time.Sleep(2 * roundTrip)
			s.elsewhere(func(*deltalog.Metadata) deltalog.Action { return &deltalog.Txn{AppID: preparedApp, Version: 7} })
			payload, _ := json.Marshal([]decidedPart{{Table: s.ref.ID, Actions: []decidedAction{{Add: &deltalog.Add{Path: "decided"}}}}})
			change(s.T, s.otherCatalog, catalog.Decide{ID: 7, Commit: true, Payload: payload})
		}()
		seen, err := s.read()
		require.NoError(s, err)
		assert.Equal(s, 2, seen.NumFiles())
	})
}

func TestTheErrorOfAnExpectedTableWaitsForLoad(t *testing.T) {
	onS3(t, func(s *server) {
		require.NoError(s, os.RemoveAll(s.bucket.path(s.ref.Location)))
		_, err := s.read()
		require.ErrorIs(s, err, deltalog.ErrNotATable)
	})
}
