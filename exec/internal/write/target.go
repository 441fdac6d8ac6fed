package write

import (
	"cmp"
	"context"
	"slices"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/scan"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// Target is a table that one execution writes.
type Target struct {
	// Definition has the execution's own snapshot, with its files.
	Definition
	Table *txn.Table
	// Engine runs the pipeline. It is the server's own unless the statement chooses another.
	Engine run.Engine
	// Earlier is what other parts of the statement have done to the table.
	Earlier *run.Footprint

	ex *run.Execution
	// uses is txn.Table.Uses when the statement found its rows, and held is set once Hold has passed.
	uses int
	held bool
	// entry is the table in the catalog at that time, if it has triggers.
	entry *catalog.Object
}

// Open returns the target of a plan that is ready to run.
func (d *Definition) Open(ex *run.Execution) (_ *Target, err error) {
	t := &Target{Definition: *d, Table: ex.Txn.Table(d.used.Ref), Engine: ex.Local(), ex: ex}
	t.Snapshot, t.sessionEnv, t.supplied, t.uses = t.Table.Snapshot(), ex.Env, nil, t.Table.Uses()
	if t.Triggers != nil {
		t.entry = ex.Txn.Catalog().Get(t.Table.ID)
	}
	if t.Earlier = ex.Footprint(d.used.Ref); t.Earlier.Redefined() || t.Earlier.Wrote() && len(t.actions) > 0 {
		return nil, t.Overlap()
	}
	if err := t.Snapshot.CheckSettled(); err != nil || len(t.actions) == 0 {
		return t, err
	}
	t.Snapshot, err = t.Snapshot.Apply(t.actions)
	return t, err
}

// Open locks a table for a utility statement that changes or removes what is there.
func Open(ctx context.Context, ex *run.Execution, name ast.Name, need catalog.Privileges) (*Target, error) {
	tb, err := ex.LockedTable(ctx, name, need)
	if err != nil {
		return nil, err
	}
	return NewTarget(ex, tb)
}

// NewTarget returns the target for a table that is loaded, or that starts empty and is to be defined.
func NewTarget(ex *run.Execution, tb *txn.Table) (*Target, error) {
	t := &Target{Engine: ex.Local(), Table: tb, ex: ex}
	t.Definition = Definition{Snapshot: tb.Snapshot(), name: tb.Name, shortName: ex.Names.ShortName(tb.Ref), sessionEnv: ex.Env}
	if t.Snapshot.Metadata() == nil {
		return t, nil
	}
	if err := cmp.Or(t.Snapshot.CheckWrite(), t.Snapshot.CheckSettled()); err != nil {
		return nil, err
	}
	return t, t.load()
}

// Hold takes the whole table for a plan that has not been able to lock just rows, and starts its reads again.
func (t *Target) Hold(ctx context.Context) error {
	if t.used == nil || t.used.Lock != resolve.Rows || t.held {
		return nil
	}
	t.ex.Rest()
	err := t.Table.LockToWrite(ctx)
	if err == nil {
		err = t.Table.Load(ctx)
	}
	if err == nil {
		err = t.ex.RescanFor(ctx, t.used)
	}
	t.Snapshot, t.uses, t.held = t.Table.Snapshot(), t.Table.Uses(), true
	return err
}

// Overlap returns the error for a change that could meet that of another part of the statement.
func (t *Target) Overlap() error {
	return sqlerr.Unsupported("changing table %s in this way in two parts of one statement", t.ShortName()).
		WithDetail("They may change the same rows.").WithHint("Use two statements in one transaction.")
}

// Read returns a new scan of the target, with the places of its rows, on which the statement's change rests.
func (t *Target) Read() *scan.Source {
	source := t.ex.Scans.Read(t.Table, t.Snapshot)
	source.Guards = true
	table.WithPlaces(source.Scan)
	return source
}

// Stage makes a change, together with the new definition if there is one, part of the transaction.
// A change that does nothing gets no version.
func (t *Target) Stage(c txn.Change) error {
	old := t.Table.Snapshot().Metadata()
	if err := t.StageCopy(c); err != nil || t.Table.Snapshot().Metadata() == old {
		return err
	}
	return t.NoteNeeds()
}

// StageCopy is Stage for a definition that still names what belongs to another table. NoteNeeds must follow once it does not.
func (t *Target) StageCopy(c txn.Change) error {
	c.Actions = slices.Concat(t.actions, c.Actions)
	if c.Afresh {
		c.Actions = append(c.Actions, t.forgetLoads()...)
	}
	if len(c.Actions) == 0 {
		return nil
	}
	fence, err := t.fence(c)
	if err != nil {
		return err
	}
	c.Actions = append(c.Actions, fence...)
	if err := t.Table.Stage(c); err != nil {
		return err
	}
	t.actions, t.Snapshot = nil, t.Table.Snapshot()
	return nil
}

// NoteNeeds tells the catalog what the table's definition has come to depend on.
func (t *Target) NoteNeeds() error {
	o, needs := t.ex.Txn.Catalog().Get(t.Table.ID), table.Needs(t.Snapshot.Metadata())
	// A table that comes from another warehouse, or goes back to an older version, may name what is not here.
	needs = slices.DeleteFunc(needs, func(id catalog.ID) bool { return t.ex.Txn.Catalog().Get(id) == nil })
	if o == nil || slices.Equal(o.Needs, needs) {
		return nil
	}
	for _, id := range needs {
		needed := t.ex.Txn.Catalog().Get(id)
		err := t.mayNeed(o, needed)
		if err == nil && needed.Type != nil && !t.ex.Txn.IsTemporary(o) { // the table holds a copy of it
			err = t.ex.Txn.ChangeCatalog(t.ex.Txn.Catalog().Expecting(id, false))
		}
		if err != nil {
			return err
		}
	}
	return t.ex.Txn.ChangeCatalog(catalog.SetNeeds{ID: o.ID, Needs: needs})
}

func (t *Target) mayNeed(o, needed *catalog.Object) error {
	switch temporary := t.ex.Txn.IsTemporary(o); {
	case slices.Contains(o.Needs, needed.ID) || needed.ID == o.ID:
	case needed.Table != nil && temporary && !t.ex.Txn.IsTemporary(needed):
		return sqlerr.New(sqlerr.InvalidTableDefinition, "constraints on temporary tables may reference only temporary tables")
	case !temporary && t.ex.Txn.IsTemporary(needed):
		return sqlerr.New(sqlerr.InvalidTableDefinition, "a permanent table cannot depend on temporary %s %s", needed.Kind, needed.Name)
	case needed.Table != nil:
		return t.ex.Names.AuthorizeReference(needed, t.referredColumns(needed.ID))
	case needed.Type != nil:
		return t.ex.Names.Authorize(needed, catalog.MayUse)
	}
	return nil
}

// OpenObject locks a table of the catalog and returns it as a target, without a look at the user's rights.
func OpenObject(ctx context.Context, ex *run.Execution, o *catalog.Object) (*Target, error) {
	tb := ex.TableOf(o)
	if err := tb.LockToWrite(ctx); err != nil {
		return nil, err
	}
	if err := tb.Load(ctx); err != nil {
		return nil, err
	}
	return NewTarget(ex, tb)
}
