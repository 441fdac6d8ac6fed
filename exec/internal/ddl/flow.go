package ddl

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"deltad/catalog"
	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// CreateFlow adds a flow to a streaming table, or replaces the one of its name.
func CreateFlow(ctx context.Context, ex *run.Execution, stmt *ast.CreateFlow) (d Defined, _ error) {
	o, err := lockedStreaming(ctx, ex, stmt.Table)
	if err != nil {
		return d, err
	}
	flow, err := defineFlow(ctx, ex, &stmt.Flow, nil, ast.StreamingTableObject)
	if err != nil {
		return d, err
	}
	if err := checkName(stmt.Name); err != nil {
		return d, err
	}
	d.ID = o.ID
	d.Reworded, err = putFlow(ex, o.ID, cmp.Or(stmt.Name.Name, catalog.OwnFlow), flow)
	return d, err
}

// DropFlow runs DROP FLOW. The rows that the flow has written stay.
func DropFlow(ctx context.Context, ex *run.Execution, stmt *ast.DropFlow) error {
	o, err := lockedStreaming(ctx, ex, stmt.Table)
	if err != nil {
		return err
	}
	flow := ex.Txn.Catalog().Lookup(o.ID, stmt.Name.Name)
	if flow == nil || flow.View == nil {
		return skipIf(ex, stmt.IfExists, sqlerr.New(sqlerr.UndefinedObject, "%s has no flow %q", called(ex, o), stmt.Name.Name))
	}
	// Its progress and its state stay until a full refresh, so a flow of the same name goes on from there.
	return dropParts(ex, []*catalog.Object{flow})
}

func lockedStreaming(ctx context.Context, ex *run.Execution, name ast.Name) (*catalog.Object, error) {
	if _, err := ex.LockedTable(ctx, name, catalog.Owns); err != nil {
		return nil, err
	}
	return FindDerived(ex, ast.StreamingTableObject, name)
}

func defineFlow(ctx context.Context, ex *run.Execution, flow *ast.Flow, names []ast.ViewColumn, kind ast.ObjectKind) (definedView, error) {
	d, err := defineView(ctx, ex, &ast.CreateView{Query: flow.Query, Text: flow.Text, Spark: flow.Spark, Columns: names}, false, true)
	if e, ok := errors.AsType[*sqlerr.Error](err); ok && flow.Changes != nil {
		e.Position = 0 // it would point into the query that was made of the clauses
	}
	streaming := kind == ast.StreamingTableObject
	switch {
	case err != nil:
		return d, err
	case d.streams && !streaming:
		return d, sqlerr.New(sqlerr.InvalidObjectDefinition, "a materialized view cannot read a STREAM").WithHint("Leave STREAM out, or create a streaming table.")
	case streaming && !d.streams && !flow.Once:
		return d, sqlerr.New(sqlerr.InvalidObjectDefinition, "the query of a streaming table must read a STREAM").
			WithHint("Write FROM STREAM(table) or FROM STREAM read_files(...), or create a materialized view.")
	case d.query == nil && names != nil:
		return d, sqlerr.New(sqlerr.UndefinedFile, "the stream has no files yet, so its columns cannot be renamed").WithHint("Give read_files the option schema.")
	}
	if d.Flow = (&catalog.Flow{Streams: streaming && names == nil, Once: flow.Once, Changes: changesOf(flow.Changes)}); d.Flow.Streams {
		d.Columns = nil
	}
	if flow.Changes != nil { // the table gets its columns when the flow runs
		d.query = nil
	}
	return d, nil
}

func changesOf(c *ast.Changes) *catalog.Changes {
	if c == nil {
		return nil
	}
	return &catalog.Changes{
		Keys: c.Keys, History: c.History, Columns: catalog.ColumnChoice(c.Columns), Tracked: catalog.ColumnChoice(c.Tracked),
		IgnoreNulls: (*catalog.ColumnChoice)(c.IgnoreNulls),
	}
}

// putFlow reports whether it has changed the text of one that was there.
func putFlow(ex *run.Execution, id catalog.ID, name string, flow definedView) (reworded bool, _ error) {
	state := ex.Txn.Catalog()
	whole, old := state.Get(id), state.Lookup(id, name)
	if strings.Contains(name, StateMark) {
		return false, sqlerr.New(sqlerr.InvalidName, "the name of a flow cannot hold %q", StateMark)
	}
	if !ex.Names.Actor().StandsFor(whole.Owner) { // nobody may borrow rights beyond their own
		return false, sqlerr.New(sqlerr.InsufficientPrivilege, "must be owner of %s", called(ex, whole))
	}
	o := catalog.Object{ID: state.NewID(), Parent: id, Kind: catalog.KindView, Name: name, Owner: whole.Owner, Created: time.Now().UTC(), View: flow.View, Needs: flow.needs}
	changes := []catalog.Change{catalog.Create{Object: o}}
	if old != nil && reflect.DeepEqual(old.View, flow.View) {
		return false, nil
	} else if old != nil {
		changes = []catalog.Change{catalog.Alter{ID: old.ID, View: flow.View}, catalog.SetNeeds{ID: old.ID, Needs: flow.needs}}
	}
	for _, change := range changes {
		if err := ex.Txn.ChangeCatalog(change); err != nil {
			return false, err
		}
	}
	for sources, i := ex.Txn.Catalog().Upstream(id), 0; i < len(sources); i++ {
		for _, further := range ex.Txn.Catalog().Upstream(sources[i].ID) {
			if !slices.Contains(sources, further) {
				sources = append(sources, further)
			}
		}
		if sources[i].ID == id {
			return false, sqlerr.New(sqlerr.InvalidObjectDefinition, "%s would read itself", called(ex, whole))
		}
	}
	return old != nil && (old.View.SQL != flow.SQL || !reflect.DeepEqual(old.View.Flow.Changes, flow.Flow.Changes)), nil
}

// StateMark stands between the name of a flow and the number of one of its state tables.
const StateMark = "#"

func dropParts(ex *run.Execution, parts []*catalog.Object) error {
	for _, part := range parts {
		if err := ex.Txn.ChangeCatalog(catalog.Drop{ID: part.ID}); err != nil {
			return err
		}
	}
	return nil
}
