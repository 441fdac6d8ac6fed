package txn

import (
	"context"
	"errors"
	"slices"
	"time"

	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/objectstore"
)

// slowUpload is how long a commit may wait for its files before it reads the log once more.
const slowUpload = time.Second

// isSmallAppend reports whether the transaction is nothing but buffered rows for one table, which the committer takes.
func (t *Txn) isSmallAppend(written []*Table) bool {
	if len(written) != 1 || len(t.changes) > 0 {
		return false
	}
	if t.options.Isolation == ast.Serializable && slices.ContainsFunc(t.tables, func(tb *Table) bool { return tb.use != unread }) {
		return false
	}
	tb := written[0]
	return tb.buffer != nil && !tb.IsTemporary() && tb.use != dependedOn && !slices.ContainsFunc(tb.changes, func(c Change) bool { return c.reserved == nil })
}

// appendCommit gives the committer the operations of a real table.
type appendCommit struct {
	tableCommit
	// started is the commit's time for readers.
	started int64
}

func (tb *Table) commitAppend(ctx context.Context) error {
	t, a, r := tb.txn, &appendCommit{tableCommit: tableCommit{Table: tb}}, tb.commitRequest()
	t.m.readers.remove(t)
	err := tb.shared.committer.commit(ctx, r, &commitOps{
		lock: tb.lock, begin: a.begin, refresh: a.refresh, encode: a.encodeRows, upload: a.upload, discard: a.deleteFiles, publish: a.publish,
	})
	if errors.Is(err, ErrStale) {
		tb.shared.counters.giveBack(r.reserved)
	}
	if a.result != nil { // it led a group, whose commit may stand without it
		t.finishCommit(objectstore.Detach(ctx), []*tableCommit{&a.tableCommit})
	}
	return err
}

// commitRequest shares nothing with the transaction that changes: a follower may give up while the leader still uses it.
func (tb *Table) commitRequest() *commitRequest {
	ref, counters, definition, assumed := tb.Ref, &tb.shared.counters, tb.root.Fingerprint(), tb.txn.assumed
	reserved, _ := tb.reservations()
	return &commitRequest{
		rows: tb.buffer, reserved: reserved, author: author{tb.txn.options.User, tb.txn.options.UserMetadata}, needsRead: assumed != nil,
		check: func(state tableState) error {
			if assumed != nil && (!state.catalog.SameObjects(assumed.catalog) || state.table.Fingerprint() != definition) {
				return ErrStale
			}
			if err := ref.checkListed(state.catalog); err != nil {
				return err
			}
			if state.table.Fingerprint() != definition {
				return definitionConflict(ref.Name)
			}
			if lost := counters.lost(reserved, state.table.Metadata()); lost != nil {
				return identityConflict(lost, ref.Name)
			}
			return nil
		},
	}
}

func (a *appendCommit) begin(ctx context.Context) (*tableState, error) {
	m := a.txn.m
	hadLease := m.leases.Holds(a.Location)
	if err := a.acquire(ctx); err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	a.started = m.readers.startCommit()
	if s := a.Log().Known(); hadLease && !objectstore.IsLocal(a.Location) && s != nil && preparedFor(s) == 0 {
		return &tableState{m.Catalog.Known(), s}, nil
	}
	return nil, nil
}

func (a *appendCommit) refresh(ctx context.Context) (state tableState, err error) {
	m := a.txn.m
	state, err = m.latest(ctx, a.Log())
	if a.Managed && state.catalog != nil && state.catalog.Get(a.ID) == nil { // for the whole group, whatever is left of its log
		return state, a.checkListed(state.catalog)
	}
	if err == nil && preparedFor(state.table) != 0 {
		state.table, err = m.resolvePrepared(ctx, a.Table)
	}
	return state, err
}

func (a *appendCommit) encodeRows(s *deltalog.Snapshot, rows *table.Buffer) error {
	change, err := a.encode(s, rows)
	a.buffer, a.changes = nil, []Change{change}
	return err
}

func (a *appendCommit) deleteFiles(ctx context.Context) {
	a.discard(ctx)
	a.placed = nil
}

func (a *appendCommit) publish(ctx context.Context, after *deltalog.Snapshot, reserved []*reservation, uploaded func() error) error {
	current := true
	if !objectstore.IsLocal(a.Location) { // on disk the log's file is written and synced meanwhile
		began := time.Now()
		if err := uploaded(); err != nil {
			return err
		}
		current = time.Since(began) < slowUpload
	}
	a.txn.m.readers.keep(&a.shared.versions, a.started, after)
	a.root = after
	if err := a.describe(reserved, after.Metadata(), after); err != nil {
		return err
	}
	a.commit.BaseIsLatest, a.commit.AwaitFiles = current, uploaded
	a.outcome = inDoubt // if there is a panic
	var err error
	if a.result, err = a.Log().Commit(ctx, after, a.commit); err != nil {
		a.failed(err)
	}
	return err
}
