package txn

// A commit over several tables has three steps:
//
//  1. Each table gets an empty commit that marks it as prepared for the transaction. From then on no deltad server
//     writes to it without settling that transaction first.
//  2. One catalog record decides. It holds the changes of every table, and is the commit point.
//  3. Each table gets its changes, in a commit that also clears the mark.
//
// A writer that meets a mark finishes step 3, or aborts the transaction if there is no decision yet; the catalog takes
// only the first decision. A reader never writes: it applies a decided change in memory. The marks are txn actions,
// so they survive checkpoints and other engines' commits.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/lock"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

const (
	// preparedApp holds the transaction that the table is prepared for, or 0.
	preparedApp = "deltad.prepared"
	// decidedApp holds a version of the catalog that has the decision which the table applied last.
	decidedApp = "deltad.decided"
)

// decidedPart is one table's share of a decision.
type decidedPart struct {
	Table   catalog.ID          `json:"table"`
	Info    deltalog.CommitInfo `json:"info"`
	Actions []decidedAction     `json:"actions"`
}

type decidedAction struct {
	Add      *deltalog.Add            `json:"add,omitempty"`
	Remove   *deltalog.Remove         `json:"remove,omitempty"`
	Metadata *deltalog.Metadata       `json:"metaData,omitempty"`
	Protocol *deltalog.Protocol       `json:"protocol,omitempty"`
	Txn      *deltalog.Txn            `json:"txn,omitempty"`
	Domain   *deltalog.DomainMetadata `json:"domainMetadata,omitempty"`
	CDC      *deltalog.CDC            `json:"cdc,omitempty"`
}

func wrapAction(action deltalog.Action) (w decidedAction) {
	w.Add, _ = action.(*deltalog.Add)
	w.Remove, _ = action.(*deltalog.Remove)
	w.Metadata, _ = action.(*deltalog.Metadata)
	w.Protocol, _ = action.(*deltalog.Protocol)
	w.Txn, _ = action.(*deltalog.Txn)
	w.Domain, _ = action.(*deltalog.DomainMetadata)
	w.CDC, _ = action.(*deltalog.CDC)
	return w
}

func (w decidedAction) action() deltalog.Action {
	switch {
	case w.Add != nil:
		return w.Add
	case w.Remove != nil:
		return w.Remove
	case w.Metadata != nil:
		return w.Metadata
	case w.Protocol != nil:
		return w.Protocol
	case w.Txn != nil:
		return w.Txn
	case w.Domain != nil:
		return w.Domain
	}
	return w.CDC
}

func decidedParts(d catalog.Decide) (parts []decidedPart, err error) {
	if err := json.Unmarshal(d.Payload, &parts); err != nil {
		return nil, fmt.Errorf("%w: decision %d: %w", catalog.ErrCorrupt, d.ID, err)
	}
	return parts, nil
}

// decidedCommit returns a table's share of a decision, to follow the given version. Force leaves out the removal of
// files that are gone already.
func decidedCommit(d catalog.Decide, table Ref, s *deltalog.Snapshot, force bool) (c deltalog.Commit, _ error) {
	parts, err := decidedParts(d)
	i := slices.IndexFunc(parts, func(part decidedPart) bool { return part.Table == table.ID })
	if i < 0 {
		return c, err
	}
	c.Info = parts[i].Info
	added := map[string]bool{}
	for _, w := range parts[i].Actions {
		switch {
		case w.Add != nil:
			added[w.Add.Path] = true
		case w.Remove == nil || added[w.Remove.Path] || s.Holds(w.Remove):
		case force:
			continue
		default:
			return c, sqlerr.New(sqlerr.DataCorrupted, "table %s has a committed transaction that cannot be applied: another engine has since removed %s",
				table.Name, s.Locate(w.Remove.Path)).WithHint("With MODIFY on it, SET deltad.force_decided_commit = on lets the next write apply the rest of it. " +
				"The rows of that file may then be there twice: look at DESCRIBE HISTORY, and use DELETE or RESTORE.")
		}
		c.Actions = append(c.Actions, w.action())
	}
	return c, nil
}

func (tb *Table) forcesDecided() bool {
	force := tb.txn.options.ForceDecided
	return force != nil && force(tb.ID)
}

func preparedFor(s *deltalog.Snapshot) int64 {
	id, _ := s.AppVersion(preparedApp)
	return id
}

func (t *Txn) commitTogether(ctx context.Context, parts []*tableCommit) error {
	id := 1 + rand.Int64N(math.MaxInt64) //nolint:gosec // it only has to be unique
	payload, marked := make([]decidedPart, len(parts)), make([]*deltalog.Snapshot, len(parts))
	defer func() {
		for i, p := range parts {
			t.m.checkpoint(ctx, p.shared, marked[i], false)
		}
	}()
	// Not under the context that Each cancels after a failure, which would leave the other marks in doubt.
	if err := Each(ctx, len(parts), func(_ context.Context, i int) (err error) {
		payload[i] = decidedPart{Table: parts[i].ID, Info: parts[i].commit.Info}
		for _, action := range parts[i].commit.Actions {
			payload[i].Actions = append(payload[i].Actions, wrapAction(action))
		}
		marked[i], err = parts[i].mark(ctx, id)
		return err
	}); err != nil {
		return err
	}
	raw, err := json.Marshal(payload)
	if err != nil {
		return err
	}
	changes := slices.Concat(t.staged(false), t.m.applied.take(), []catalog.Change{catalog.Decide{ID: id, Commit: true, Payload: raw}})
	if err := t.commitCatalog(ctx, changes); err != nil {
		return err
	}
	// A reader whose catalog lacks the decision has begun by now, and must not meet the tables that have applied it.
	applying, decidedBy := t.m.readers.startCommit(), t.m.Catalog.Known().Version()
	var unfinished atomic.Bool
	err = Each(ctx, len(parts), func(_ context.Context, i int) error {
		t.m.readers.keep(&parts[i].shared.versions, applying, marked[i])
		if err := parts[i].apply(ctx, marked[i], decidedBy); err != nil {
			unfinished.Store(true)
			t.m.log.Warn("a decided commit is left for the next writer", zap.String("table", parts[i].Location), zap.Error(err))
		}
		return nil
	})
	if err == nil && !unfinished.Load() {
		t.m.applied.add(id)
	}
	return nil
}

// mark is step 1 for one table. It also waits for the table's new files.
func (p *tableCommit) mark(ctx context.Context, id int64) (_ *deltalog.Snapshot, err error) {
	checked := p.base
	if !p.commit.BaseIsLatest {
		if checked, err = p.base.CheckConflicts(ctx, p.commit); err != nil {
			return nil, err
		}
	}
	marked, err := p.Log().Commit(ctx, checked, deltalog.Commit{
		Actions: []deltalog.Action{&deltalog.Txn{AppID: preparedApp, Version: id}},
		Info:    p.txn.plainInfo("PREPARE TRANSACTION"), Read: p.commit.Read, Fence: preparedApp, BaseIsLatest: true,
	})
	if err == nil && p.commit.AwaitFiles != nil {
		err = p.commit.AwaitFiles()
	}
	if errors.Is(err, deltalog.ErrOutcomeUnknown) || errors.Is(err, objectstore.ErrOutcomeUnknown) {
		// Without a decision the transaction has certainly not committed.
		return marked, fmt.Errorf("cannot prepare table %s: %s", p.Name, err.Error())
	} else if err != nil {
		return marked, err
	}
	if marked.Version() != checked.Version()+1 {
		// Another commit slipped in, and the mark was checked against it only for what was read.
		whole := p.commit
		whole.Fence = ""
		if _, err := p.base.CheckConflicts(ctx, whole); err != nil {
			return marked, err
		}
	}
	if root, err := marked.Apply(p.commit.Actions); err == nil { // so that no reader has to decode the decision
		p.shared.decided.Store(&decidedSnapshot{marked, root})
	}
	return marked, nil
}

// apply is step 3 for one table, by the server that has the changes at hand.
func (p *tableCommit) apply(ctx context.Context, marked *deltalog.Snapshot, decidedBy int64) (err error) {
	actions := append(slices.Clip(p.commit.Actions), &deltalog.Txn{AppID: decidedApp, Version: decidedBy}, &deltalog.Txn{AppID: preparedApp})
	p.result, err = p.Log().Commit(objectstore.Freeing(ctx), marked, deltalog.Commit{Actions: actions, Info: p.commit.Info, BaseIsLatest: true})
	if err != nil {
		p.result, err = p.txn.m.resolvePrepared(ctx, p.Table)
	}
	return err
}

// decidedSnapshot is a version that is prepared for a transaction, and what that makes of it.
type decidedSnapshot struct{ marked, root *deltalog.Snapshot }

// withDecided returns a version that is prepared for a transaction with the changes of that.
func (tb *Table) withDecided(d catalog.Decide, s *deltalog.Snapshot) (*deltalog.Snapshot, error) {
	if known := tb.shared.decided.Load(); known != nil && known.marked == s {
		return known.root, nil
	}
	c, err := decidedCommit(d, tb.Ref, s, tb.forcesDecided())
	if err != nil {
		return nil, err
	}
	return s.Apply(c.Actions)
}

// appliedDecisions lists those that every table has applied. The next decision takes them out of the catalog.
type appliedDecisions struct {
	mu     sync.Mutex
	forget []catalog.Change
}

func (a *appliedDecisions) add(id int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.forget = append(a.forget, catalog.ForgetDecision{ID: id})
}

func (a *appliedDecisions) take() (forget []catalog.Change) {
	a.mu.Lock()
	defer a.mu.Unlock()
	forget, a.forget = a.forget, nil
	return forget
}

// resolvePrepared returns the latest version of a table that is held for writing, after ending any transaction that it
// is prepared for.
func (m *Manager) resolvePrepared(ctx context.Context, tb *Table) (*deltalog.Snapshot, error) {
	for tried := int64(-1); ; {
		latest, err := tb.Log().Latest(ctx)
		if err != nil || preparedFor(latest) == 0 {
			return latest, err
		}
		id, ctx := preparedFor(latest), objectstore.Freeing(ctx) // until it is settled, nothing can free the table's space
		state, err := m.Catalog.Latest(ctx)
		if err != nil {
			return nil, err
		}
		decision, decided := state.Decision(id)
		if !decided {
			// An abort is never forgotten: the server that prepared may only be paused.
			if _, err := m.Catalog.Commit(ctx, []catalog.Change{catalog.Decide{ID: id}}); err != nil && !errors.Is(err, catalog.ErrDecided) {
				return nil, err
			}
			continue
		}
		c := deltalog.Commit{Info: tb.txn.plainInfo("ROLLBACK PREPARED")}
		if decision.Commit {
			if c, err = decidedCommit(decision, tb.Ref, latest, tb.forcesDecided()); err != nil {
				return nil, err
			}
			c.Actions = append(c.Actions, &deltalog.Txn{AppID: decidedApp, Version: state.Version()})
		}
		c.Actions = append(c.Actions, &deltalog.Txn{AppID: preparedApp})
		_, err = tb.Log().Commit(ctx, latest, c)
		if err != nil && (!errors.Is(err, deltalog.ErrConflict) || latest.Version() == tried) {
			return nil, err
		}
		tried = latest.Version()
	}
}

// asDecided returns the table with exactly the commits over several tables that were decided when reading began:
// base is committed, and root is base with the one that it still lacks.
func (tb *Table) asDecided(ctx context.Context, s *deltalog.Snapshot) (base, root *deltalog.Snapshot, err error) {
	state := tb.txn.asOf
	for {
		applied, _ := s.AppVersion(decidedApp)
		if applied <= state.Version() {
			break
		}
		if err := tb.checkCatalogReaches(ctx, applied); err != nil {
			return nil, nil, err
		}
		if s, err = s.Table().At(ctx, s.Version()-1); err != nil {
			return nil, nil, err
		}
	}
	d, ok := state.Decision(preparedFor(s))
	if !ok || !d.Commit {
		return s, s, nil
	}
	root, err = tb.withDecided(d, s)
	return s, root, err
}

func (m *Manager) finish(ctx context.Context, state *catalog.State, d catalog.Decide) error {
	parts, err := decidedParts(d)
	if err != nil {
		return err
	}
	for _, part := range parts {
		if object := state.Get(part.Table); object != nil {
			if err := m.finishTable(ctx, object, d.ID); err != nil {
				return err
			}
		}
	}
	_, err = m.Catalog.Commit(ctx, []catalog.Change{catalog.ForgetDecision{ID: d.ID}})
	return err
}

// Published returns the latest version of the table's log, once that has all that is committed: other engines know
// nothing of decisions. Several tables of a transaction may be asked at once, but only if none of them is held.
func (tb *Table) Published(ctx context.Context) (*deltalog.Snapshot, error) {
	m := tb.txn.m
	s, err := tb.Log().Latest(ctx)
	if err != nil || preparedFor(s) == 0 {
		return s, err
	} else if tb.IsHeld() {
		return m.resolvePrepared(ctx, tb)
	}
	state, err := m.Catalog.Latest(ctx)
	if err != nil {
		return nil, err
	}
	if d, _ := state.Decision(preparedFor(s)); d.Commit && state.Get(tb.ID) != nil {
		if err := m.finishTable(ctx, state.Get(tb.ID), d.ID); err != nil {
			return nil, err
		}
	}
	return tb.Log().Latest(ctx)
}

func (m *Manager) finishTable(ctx context.Context, object *catalog.Object, id int64) error {
	t := m.Begin(new(Session))
	defer t.Rollback(ctx)
	if err := t.CatchUp(ctx); err != nil {
		return err
	}
	tb := t.Table(Ref{Location: object.Table.Location, Name: object.Name, ID: object.ID, Managed: true})
	if latest, err := tb.Log().Latest(ctx); err != nil || preparedFor(latest) != id {
		return err
	}
	if err := tb.hold(ctx, lock.Exclusive); err != nil {
		return err
	}
	_, err := m.resolvePrepared(ctx, tb)
	return err
}
