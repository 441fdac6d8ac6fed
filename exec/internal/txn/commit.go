package txn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/lock"
	"deltad/internal/sql/ast"
	"deltad/objectstore"
)

// tableCommit is one table's part in a commit.
type tableCommit struct {
	*Table
	commit deltalog.Commit
	result *deltalog.Snapshot
	// claimed is set once the identity counters expect the commit.
	claimed bool
	// grouped is set in a group commit.
	grouped bool
}

// Written returns the tables that have something to commit.
func (t *Txn) Written() []*Table {
	return slices.DeleteFunc(slices.Clone(t.tables), func(tb *Table) bool {
		return !tb.Dirty() || tb.Managed && t.state.Get(tb.ID) == nil
	})
}

// Commit makes the changes durable, all or none, and ends the transaction.
func (t *Txn) Commit(ctx context.Context) (err error) {
	defer t.Rollback(ctx)
	written := t.Written()
	if len(written) == 0 && len(t.changes) == 0 {
		return t.Confirm(ctx)
	}
	defer func() {
		if err == nil {
			t.m.commits.Add(1)
		}
	}()
	if err := cmp.Or(t.stagePositions(), t.checkKeptRows(ctx)); err != nil {
		return err
	}
	if t.sharesCommit(written) {
		return t.commitInGroup(ctx, written)
	}
	if err := t.Confirm(ctx); err != nil {
		return err
	}
	if err := t.holdAll(ctx, written); err != nil {
		return err
	}
	if t.onlyFrees(written) {
		ctx = objectstore.Freeing(ctx)
	}
	// From here a cancel could only leave the client unsure of the outcome, so it only ends the wait for a store that is busy.
	ctx = objectstore.Detach(ctx)
	parts := make([]*tableCommit, len(written))
	for i, tb := range written {
		parts[i] = &tableCommit{Table: tb}
	}
	if err := t.publish(ctx, parts); err != nil {
		for _, p := range parts {
			p.failed(err)
		}
		return err
	}
	t.finishCommit(ctx, parts)
	return nil
}

// finishCommit ends a transaction that is durable, and starts the upkeep that it calls for.
func (t *Txn) finishCommit(ctx context.Context, parts []*tableCommit) {
	dropped := t.dropped()
	t.label(ctx, dropped)
	for _, p := range parts {
		p.outcome = committed
		t.m.noteFiles(p.result)
		if _, afresh := p.reservations(); afresh {
			p.shared.counters.restart()
		}
	}
	t.keepTemporary()
	t.Rollback(ctx) // the next writer need not wait for the upkeep
	for _, p := range parts {
		// The client of an ALTER waits, since it may have asked for the log to be cleaned. A temporary table may go any time.
		t.m.checkpoint(ctx, p.shared, p.result, p.IsTemporary() || slices.ContainsFunc(p.actions(), isDefinition))
		t.m.noteGrowth(p)
	}
	if len(dropped) > 0 {
		t.m.collectGarbage(ctx, dropped...)
	}
}

func isDefinition(action deltalog.Action) bool {
	_, ok := action.(*deltalog.Metadata)
	return ok
}

func inLockOrder(tables []*Table) []*Table {
	return slices.SortedFunc(slices.Values(tables), func(a, b *Table) int { return strings.Compare(a.Location, b.Location) })
}

// holdAll keeps others from committing to the tables to write. Under SERIALIZABLE it does the same for those that were
// read, and checks that they have not changed.
func (t *Txn) holdAll(ctx context.Context, written []*Table) error {
	writes := make(map[*Table]bool, len(written))
	for _, tb := range written {
		writes[tb] = true
	}
	validates := func(tb *Table) bool {
		return tb.use != unread && t.options.Isolation == ast.Serializable && !tb.isNew()
	}
	tables := slices.DeleteFunc(inLockOrder(t.tables), func(tb *Table) bool { return !writes[tb] && !validates(tb) })
	for _, tb := range tables {
		hold := tb.protect
		if writes[tb] {
			hold = tb.hold
		}
		if err := hold(ctx, lock.Intent); err != nil {
			return err
		}
	}
	for _, tb := range tables { // after all locks, since no deadlock among turns would be found
		if err := tb.takeTurn(ctx); err != nil {
			return err
		}
		if validates(tb) {
			if err := tb.CheckCurrent(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// takeTurn waits until no other transaction of this server is committing to the table.
func (tb *Table) takeTurn(ctx context.Context) error {
	if slices.Contains(tb.txn.turns, tb.shared) {
		return nil
	}
	tb.txn.session.awaitsTurn.Store(true)
	defer tb.txn.session.awaitsTurn.Store(false)
	select {
	case tb.shared.turn <- struct{}{}:
		tb.txn.turns = append(tb.txn.turns, tb.shared)
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t *Txn) endTurns() {
	for _, table := range t.turns {
		<-table.turn
	}
	t.turns = nil
}

func (t *Txn) publish(ctx context.Context, parts []*tableCommit) error {
	t.m.readers.remove(t)
	started := t.m.readers.startCommit()
	var existing []*tableCommit
	for _, p := range parts {
		if err := p.prepare(ctx, started); err != nil {
			return err
		}
		if !p.isNew() && !p.IsTemporary() {
			existing = append(existing, p)
		}
	}
	// Nobody can see a new managed table before the catalog names it, so it needs no part in a decision.
	changes := t.staged(false)
	needsDecision := len(existing) > 1 || len(existing) == 1 && existing[0].Managed && len(changes) > 0
	if len(changes) > 0 {
		if err := t.catchUpCatalog(ctx); err != nil {
			return err
		}
	}
	for _, p := range parts {
		p.outcome = inDoubt // if there is a panic
	}
	err := commitEach(ctx, parts, func(p *tableCommit) bool { return p.isNew() || !p.IsTemporary() && !needsDecision })
	for _, p := range parts {
		if !p.announced.IsZero() && time.Since(p.announced) > abandonedAfter/2 {
			return conflict("creating table %s took so long that other servers may take it for abandoned", p.Name)
		}
	}
	switch {
	case err != nil:
	case needsDecision:
		err = t.commitTogether(ctx, existing)
	case len(changes) > 0:
		err = t.commitCatalog(ctx, changes)
		if i := slices.IndexFunc(parts, func(p *tableCommit) bool { return !p.Managed }); err != nil && i >= 0 {
			return fmt.Errorf("%w: external table %s is committed, but the changes to the catalog may not be: %s",
				deltalog.ErrOutcomeUnknown, parts[i].Name, err.Error())
		}
	}
	if err != nil {
		return err
	}
	// Temporary tables come last: they cannot conflict, and do not outlive a crash.
	if err := commitEach(ctx, parts, func(p *tableCommit) bool { return p.IsTemporary() && !p.isNew() }); err != nil {
		return fmt.Errorf("%w: all but a temporary table is committed: %w", deltalog.ErrOutcomeUnknown, err)
	}
	return nil
}

func commitEach(ctx context.Context, parts []*tableCommit, now func(*tableCommit) bool) (err error) {
	for _, p := range parts {
		if err == nil && now(p) {
			p.result, err = p.Log().Commit(ctx, p.base, p.commit)
		}
	}
	return err
}

func (t *Txn) catchUpCatalog(ctx context.Context) error {
	latest, err := t.m.Catalog.Latest(ctx)
	if err != nil {
		return err
	}
	return t.applyCatalog(latest)
}

// commitCatalog commits changes that were valid when they were staged, so a refusal now is a conflict.
func (t *Txn) commitCatalog(ctx context.Context, changes []catalog.Change) error {
	_, err := t.m.Catalog.Commit(ctx, changes)
	if refused, ok := errors.AsType[*catalog.Error](err); ok && refused.Kind != catalog.ErrCorrupt && refused.Kind != catalog.ErrNewerFormat && refused.Kind != catalog.ErrLost {
		return conflict("the catalog changed: %v", err)
	}
	return err
}

// prepare builds the commit and moves its data files into the table.
func (p *tableCommit) prepare(ctx context.Context, started int64) error {
	m := p.txn.m
	latest := p.base
	if !p.isNew() {
		var err error
		if latest, err = m.resolvePrepared(ctx, p.Table); err != nil {
			return err
		}
		m.readers.keep(&p.shared.versions, started, latest)
		if latest != p.base && p.onlyAppends() {
			if err := p.canMoveTo(ctx, latest); err != nil {
				return err
			}
			p.base, p.root = latest, latest
			if err := p.rebuild(); err != nil {
				return err
			}
		}
	}
	if err := p.flush(ctx); err != nil {
		return err
	}
	reserved, _ := p.reservations()
	if err := p.describe(reserved, p.view.Metadata(), latest); err != nil {
		return err
	}
	if err := p.announce(ctx); err != nil {
		return err
	}
	if err := p.checkPlaced(ctx); err != nil {
		return err
	}
	return uploadAll(ctx, p.uploads())
}

// describe builds the commit of the staged changes, which give the table a definition. It moves that definition's
// identity marks past the reserved values.
func (p *tableCommit) describe(reserved []*reservation, definition *deltalog.Metadata, latest *deltalog.Snapshot) error {
	p.commit = deltalog.Commit{Actions: p.actions(), Info: p.info(), Read: p.readSet(), Fence: preparedApp}
	if len(reserved) == 0 {
		return nil
	}
	moved, lost := p.shared.counters.claim(reserved, definition, latest.Metadata())
	if lost != nil {
		return identityConflict(lost, p.Name)
	}
	if p.claimed = true; moved != nil {
		p.commit.Actions = append(p.commit.Actions, moved)
	}
	return nil
}

// upload puts one file in a table's folder.
type upload func(context.Context) error

func uploadAll(ctx context.Context, uploads []upload) error {
	return Each(ctx, len(uploads), func(ctx context.Context, i int) error { return uploads[i](ctx) })
}

// uploads returns those of the staged data files and change files, which it counts as placed.
func (tb *Table) uploads() (uploads []upload) {
	for _, add := range tb.StagedFiles() {
		uploads = append(uploads, tb.uploadOf(add.Path))
	}
	for _, action := range tb.actions() {
		if cdc, ok := action.(*deltalog.CDC); ok {
			uploads = append(uploads, tb.uploadOf(cdc.Path))
		}
	}
	return uploads
}

func (tb *Table) uploadOf(path string) upload {
	return tb.uploadFrom(tb.local[path], tb.view.Locate(path))
}

func (tb *Table) uploadOfVectors(vectors *deltalog.VectorFile) (upload, error) {
	local, err := writeScratch(tb.txn.ScratchPath, vectors.Bytes())
	return tb.uploadFrom(local, vectors.Location()), err
}

func (tb *Table) uploadFrom(local, location string) upload {
	tb.placed = append(tb.placed, location)
	return func(ctx context.Context) error { return tb.txn.m.Store.PutFile(ctx, location, local) }
}

// checkPlaced fails if a data file that has waited in the table's folder is gone. VACUUM takes it for an orphan after
// a day, but cannot run from here to the commit.
func (tb *Table) checkPlaced(ctx context.Context) error {
	if len(tb.placed) == 0 {
		return nil
	}
	placed := slices.Sorted(slices.Values(tb.placed))
	var waiting []string
	for _, action := range tb.actions() {
		if add, ok := action.(*deltalog.Add); ok {
			if i, found := slices.BinarySearch(placed, tb.view.Locate(add.Path)); found {
				waiting = append(waiting, placed[i])
			}
		}
	}
	return Each(ctx, len(waiting), func(ctx context.Context, i int) error {
		_, err := tb.txn.m.Store.Stat(ctx, waiting[i])
		if errors.Is(err, objectstore.ErrNotExist) {
			return conflict("a new file of table %s was deleted before the commit, by VACUUM or by hand: %s", tb.Name, waiting[i])
		}
		return err
	})
}

// StagedFiles returns the new data files that the transaction has not removed again.
func (tb *Table) StagedFiles() []*deltalog.Add {
	var adds []*deltalog.Add
	removed := map[string]bool{}
	for _, action := range slices.Backward(tb.actions()) {
		switch a := action.(type) {
		case *deltalog.Remove:
			removed[a.Path] = true
		case *deltalog.Add:
			if tb.local[a.Path] != "" && !removed[a.Path] {
				adds = append(adds, a)
			}
		}
	}
	slices.Reverse(adds)
	return adds
}

// failed settles what is to become of a table's files after a commit that failed.
func (p *tableCommit) failed(cause error) {
	if p.claimed {
		p.shared.counters.invalidate()
	}
	switch {
	case errors.Is(cause, deltalog.ErrOutcomeUnknown) || errors.Is(cause, objectstore.ErrOutcomeUnknown):
		p.outcome = inDoubt
	case p.result != nil && (!p.isNew() || !p.Managed):
		p.outcome = committed
	default:
		p.outcome = uncommitted
	}
}

// discard deletes what the transaction put in the table's folder, unless it may be committed.
func (tb *Table) discard(ctx context.Context) {
	m := tb.txn.m
	var err error
	switch {
	case tb.outcome != uncommitted:
	case tb.isNew() && tb.Managed:
		m.retire(tb.Location)
		if tb.IsTemporary() || !tb.announced.IsZero() {
			err = m.Store.DeleteAll(ctx, tb.Location)
		}
	case len(tb.placed) > 0:
		err = m.Store.Delete(ctx, tb.Location, tb.placed...)
	}
	if err == nil && !tb.announced.IsZero() && tb.outcome != inDoubt {
		err = m.Store.Delete(ctx, pendingFolder(m.warehouse), pendingMarker(m.warehouse, tb.Location))
	}
	if err != nil {
		m.log.Warn("cannot delete uncommitted files", zap.String("table", tb.Location), zap.Error(err))
	}
}

// info describes the commit for the table's history.
func (tb *Table) info() deltalog.CommitInfo {
	info := tb.txn.plainInfo("")
	var operations []string
	metrics := Metrics{}
	for _, c := range tb.changes {
		if c.Operation != "" && !slices.Contains(operations, c.Operation) {
			operations = append(operations, c.Operation)
			info.Operation, info.OperationParameters = c.Operation, c.Parameters
		}
		for name, n := range c.Metrics {
			metrics[name] += n
		}
	}
	if len(operations) > 1 {
		info.Operation, info.OperationParameters = "TRANSACTION", deltalog.TextMap{"operations": strings.Join(operations, ", ")}
	}
	info.OperationMetrics = deltalog.TextMap{}
	for name, n := range metrics {
		info.OperationMetrics[name] = strconv.FormatInt(n, 10)
	}
	if tb.keptRowIDs() {
		info.Tags = deltalog.TextMap{deltalog.TagRowsPreserved: "true"}
	}
	return info
}

// keptRowIDs reports whether every statement ran under the row tracking that the table had before.
func (tb *Table) keptRowIDs() bool {
	if tb.root.Metadata() == nil {
		return false
	}
	before, tracked := tb.root.Metadata().RowTracking()
	for _, action := range tb.actions() {
		if m, ok := action.(*deltalog.Metadata); ok {
			now, _ := m.RowTracking()
			tracked = tracked && now == before
		}
	}
	return tracked
}

func (t *Txn) plainInfo(operation string) deltalog.CommitInfo {
	return deltalog.CommitInfo{Operation: operation, UserName: t.options.User, UserMetadata: t.options.UserMetadata}
}
