package txn

import (
	"context"
	"errors"
	"slices"
	"time"

	"deltad/exec/internal/index"
	"deltad/exec/internal/lock"
	"deltad/internal/sql/ast"
	"deltad/objectstore"
)

// slowUpload is how long a commit may wait for its files before it reads the log once more.
const slowUpload = time.Second

// sharesCommit reports whether the transaction is nothing but edits of single rows, which the committer takes.
func (t *Txn) sharesCommit(written []*Table) bool {
	if len(t.changes) > 0 || t.options.Isolation == ast.Serializable && slices.ContainsFunc(t.tables, func(tb *Table) bool { return tb.use != unread }) {
		return false
	}
	return !slices.ContainsFunc(written, func(tb *Table) bool {
		return tb.temporary || tb.use == dependedOn || slices.ContainsFunc(tb.changes, func(c Change) bool { return c.reserved == nil })
	})
}

// groupCommit gives the committer the operations of real tables. If it leads, they take the rows of the whole group.
type groupCommit struct {
	txn   *Txn
	parts []*groupPart
	// hadLeases tells that no other server has written the tables since this one last did.
	hadLeases bool
	// started is the commit's time for readers.
	started int64
	// committed has the parts that the group has written, once that has succeeded.
	committed []*tableCommit
}

type groupPart struct {
	tableCommit
	edits    []RowEdit
	files    rowFiles
	reserved []*reservation
}

func (t *Txn) commitInGroup(ctx context.Context, written []*Table) error {
	g := &groupCommit{txn: t, hadLeases: true}
	r := &commitRequest{author: author{t.options.User, t.options.UserMetadata}}
	for _, tb := range inLockOrder(written) {
		g.hadLeases = g.hadLeases && t.m.leases.Holds(tb.Location)
		if _, err := tb.acquire(ctx, lock.Intent, ast.Block); err != nil {
			return err
		}
		g.parts, r.parts = append(g.parts, &groupPart{tableCommit: tableCommit{Table: tb, grouped: true}}), append(r.parts, tb.requestPart())
	}
	t.m.readers.remove(t)
	err := t.m.committer.commit(ctx, r, &commitOps{
		takeTurns: g.takeTurns, endTurns: t.endTurns, cached: g.cached, refresh: g.refresh, check: g.check,
		encode: g.encode, upload: g.upload, discard: g.discard, publish: g.publish,
	})
	if errors.Is(err, ErrStale) {
		r.parts[0].shared.counters.giveBack(r.parts[0].reserved)
	}
	if g.committed != nil { // it led a group, whose commit may stand without it
		t.finishCommit(objectstore.Detach(ctx), g.committed)
	}
	return err
}

// requestPart shares nothing with the transaction that changes: a follower may give up while the leader still uses it.
func (tb *Table) requestPart() *requestPart {
	reserved, _ := tb.reservations()
	return &requestPart{Ref: tb.Ref, shared: tb.shared, rows: tb.rows.net(), reserved: reserved, definition: tb.root.Fingerprint(), assumed: tb.txn.assumed}
}

// checkDefinition fails if the rows were not checked against what a state says of their table.
func (p *requestPart) checkDefinition(state tableState) error {
	if p.assumed != nil && (!state.catalog.SameObjects(p.assumed.catalog) || state.table.Fingerprint() != p.definition) {
		return ErrStale
	}
	if err := p.checkListed(state.catalog); err != nil {
		return err
	}
	if state.table.Fingerprint() != p.definition {
		return definitionConflict(p.Name)
	}
	if lost := p.shared.counters.lost(p.reserved, state.table.Metadata()); lost != nil {
		return identityConflict(lost, p.Name)
	}
	return nil
}

func (g *groupCommit) takeTurns(ctx context.Context) error {
	for _, p := range g.parts {
		if err := p.takeTurn(ctx); err != nil {
			return err
		}
	}
	g.started = g.txn.m.readers.startCommit()
	return nil
}

func (g *groupCommit) cached() groupState {
	if !g.hadLeases || objectstore.IsLocal(g.parts[0].Location) {
		return nil
	}
	state := groupState{}
	for _, p := range g.parts {
		s := p.Log().Known()
		if s == nil || preparedFor(s) != 0 {
			return nil
		}
		state[p.shared] = tableState{g.txn.m.Catalog.Known(), s}
	}
	return state
}

func (g *groupCommit) refresh(ctx context.Context) (groupState, error) {
	m, states := g.txn.m, make([]tableState, len(g.parts))
	err := Each(ctx, len(g.parts), func(ctx context.Context, i int) (err error) {
		p, state := g.parts[i], &states[i]
		*state, err = m.latest(ctx, p.Log())
		if p.Managed && state.catalog != nil && state.catalog.Get(p.ID) == nil { // whatever is left of its log
			state.table = p.root
			return nil // for check to tell those who write it
		}
		if err == nil && preparedFor(state.table) != 0 {
			state.table, err = m.resolvePrepared(ctx, p.Table)
		}
		return err
	})
	state := make(groupState, len(states))
	for i, p := range g.parts {
		state[p.shared] = states[i]
	}
	return state, err
}

func (g *groupCommit) check(ctx context.Context, r *commitRequest, state groupState) (err error) {
	for _, own := range g.parts {
		p := r.part(own.shared)
		if p == nil {
			continue
		}
		if err = p.checkDefinition(state[p.shared]); err == nil {
			p.places, err = own.validate(ctx, state[p.shared].table, &p.rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (g *groupCommit) encode(ctx context.Context, members []*commitRequest, state groupState) (err error) {
	for _, own := range g.parts {
		var batch rowBatch
		var places []index.Place
		own.reserved = nil
		for _, r := range members {
			if p := r.part(own.shared); p != nil {
				batch.edits, batch.statements = append(batch.edits, p.rows.edits...), append(batch.statements, p.rows.statements...)
				places, own.reserved = append(places, p.places...), append(own.reserved, p.reserved...)
			}
		}
		if own.files, err = own.encode(ctx, state[own.shared].table, &batch, places); err != nil {
			return err
		}
		own.rows, own.edits, own.changes = nil, batch.edits, own.files.changes
	}
	return nil
}

func (g *groupCommit) upload(ctx context.Context) error {
	var uploads []upload
	for _, p := range g.parts {
		uploads = append(uploads, p.uploads()...)
		if vectors := p.files.vectors; vectors != nil {
			upload, err := p.uploadOfVectors(vectors)
			if err != nil {
				return err
			}
			uploads = append(uploads, upload)
		}
	}
	return uploadAll(ctx, uploads)
}

func (g *groupCommit) discard(ctx context.Context) {
	for _, p := range g.parts {
		p.discard(ctx)
		p.placed = nil
	}
}

func (g *groupCommit) publish(ctx context.Context, after groupState, uploaded func() error) (err error) {
	current := true
	if !objectstore.IsLocal(g.parts[0].Location) { // on disk the log's file is written and synced meanwhile
		began := time.Now()
		if err := uploaded(); err != nil {
			return err
		}
		current = time.Since(began) < slowUpload
	}
	var parts []*tableCommit
	defer func() {
		for i := 0; err != nil && i < len(parts); i++ {
			parts[i].failed(err)
		}
	}()
	for _, p := range g.parts {
		if len(p.changes) == 0 { // those who wrote it have failed
			continue
		}
		s := after[p.shared].table
		g.txn.m.readers.keep(&p.shared.versions, g.started, s)
		p.base, p.root, parts = s, s, append(parts, &p.tableCommit)
		if err := p.describe(p.reserved, s.Metadata(), s); err != nil {
			return err
		}
		p.commit.Read, p.commit.BaseIsLatest, p.commit.AwaitFiles = p.files.read, current, uploaded
		p.outcome = inDoubt // if there is a panic
	}
	if len(parts) > 1 {
		err = g.txn.commitTogether(ctx, parts)
	} else {
		parts[0].result, err = parts[0].Log().Commit(ctx, parts[0].base, parts[0].commit)
	}
	if err != nil {
		return err
	}
	for _, p := range g.parts {
		if p.result != nil { // the leader's own view may have another definition, if it has failed for that
			p.shared.departures.note(p.result.Version(), p.reader(p.result).Keys.Row, p.edits)
		}
	}
	g.committed = parts
	return nil
}
