package pipeline

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/ddl"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/plan"
)

// stateFileSize is small, since a file is written again when one of its rows changes.
const stateFileSize = "16mb"

var errOutOfStep = errors.New("its rows or its state are not those that the last refresh left")

func (f *flow) stateName(n int) string { return f.name + ddl.StateMark + strconv.Itoa(n+1) }

// state returns a state table of the flow, which has some columns. With afresh it is made, or emptied.
func (f *flow) state(ctx context.Context, n int, cols []*plan.Column, afresh bool) (t *write.Target, err error) {
	m := newStateMetadata()
	for _, c := range cols {
		field, err := table.NewField(c.Name, write.Unconstrained(c.Type))
		if err != nil {
			return nil, err
		}
		m.Schema.Fields = append(m.Schema.Fields, field)
	}

	switch o := f.ex.Txn.Catalog().Lookup(f.ID, f.stateName(n)); {
	case o != nil:
		t, err = write.OpenObject(ctx, f.ex, o)
	case afresh:
		t, err = f.createState(ctx, f.stateName(n))
	default:
		err = errOutOfStep
	}
	switch {
	case err != nil:
		return nil, err
	case !afresh && !slices.EqualFunc(t.Columns, table.Columns(m), func(a, b table.Column) bool { return spell(a.SQL) == spell(b.SQL) }):
		return nil, errOutOfStep
	case !afresh:
		return t, nil
	}
	var edit table.Edit
	if old := t.Snapshot.Metadata(); old != nil {
		m.ID, m.CreatedTime, edit.Removed = old.ID, old.CreatedTime, t.AllFiles()
	}
	if err := t.DefineAfresh(m); err != nil {
		return nil, err
	}
	return t, t.Stage(txn.Change{Operation: "REFRESH", Afresh: true, Actions: edit.Actions(true)})
}

func newStateMetadata() *deltalog.Metadata {
	m := deltalog.NewMetadata(deltalog.Schema{})
	m.SetProperty("delta.targetFileSize", stateFileSize)
	m.SetProperty("delta.feature."+deltalog.WriteThroughDeltad, "supported")
	return m
}

func (r *refresh) createState(ctx context.Context, name string) (*write.Target, error) {
	o := catalog.Object{
		ID: r.ex.Txn.Catalog().NewID(), Parent: r.ID, Kind: catalog.KindTable, Name: name, Owner: r.object.Owner, Created: time.Now().UTC(),
		Table: &catalog.Table{Location: r.ex.Txn.Manager().Catalog.NewTableLocation(r.object.Name + "_state"), Managed: true},
	}
	if err := r.ex.Txn.ChangeCatalog(catalog.Create{Object: o}); err != nil {
		return nil, err
	}
	tb := r.ex.TableOf(&o)
	if err := tb.StartEmpty(ctx); err != nil {
		return nil, err
	}
	return write.NewTarget(r.ex, tb)
}

// dropStates drops the state tables that a test picks by their names.
func (r *refresh) dropStates(picks func(name string) bool) error {
	for _, o := range r.ex.Txn.Catalog().StateTables(r.ID) {
		if picks(o.Name) {
			if err := r.ex.Txn.ChangeCatalog(catalog.Drop{ID: o.ID}); err != nil {
				return err
			}
		}
	}
	return nil
}

// rowsOf returns what scans a version of a state table.
func (r *refresh) rowsOf(state *write.Target, snapshot *deltalog.Snapshot) func() plan.Node {
	return func() plan.Node { return r.ex.Scans.Read(state.Table, snapshot).Scan }
}
