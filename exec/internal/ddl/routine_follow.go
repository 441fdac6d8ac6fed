package ddl

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// noteCalls collects the functions that a stored expression calls. If immutableIn names its place, they must be immutable.
func noteCalls(ex *run.Execution, ids *[]catalog.ID, immutableIn string) resolve.Called {
	return func(o *catalog.Object, direct bool) error {
		switch r := o.Routine; {
		case ex.Txn.IsTemporary(o):
			return sqlerr.New(sqlerr.InvalidObjectDefinition, "a stored expression cannot call temporary function %s", o.Name)
		case direct && immutableIn != "" && (r.Volatility == "v" || r.Volatility == "s" && !r.Databricks):
			return sqlerr.New(sqlerr.InvalidObjectDefinition, "functions in %s must be marked IMMUTABLE", immutableIn)
		case !slices.Contains(*ids, o.ID):
			*ids = append(*ids, o.ID)
		}
		return nil
	}
}

func isLeftToServer(e plan.Expr) bool {
	call, ok := e.(*plan.Call)
	return ok && call.Routine != 0
}

// eachIndexCalling visits the indexes that call a function and are not unique. Their tables do not need it.
func eachIndexCalling(ex *run.Execution, f *catalog.Object, visit func(catalog.ID, catalog.Index) error) error {
	if f.Routine == nil {
		return nil
	}
	for o := range ex.Txn.Catalog().Objects() {
		for _, index := range cmp.Or(o.Table, &catalog.Table{}).Indexes {
			if !slices.Contains(index.Form.Routines(), f.ID) {
				continue
			} else if err := visit(o.ID, index); err != nil {
				return err
			}
		}
	}
	return nil
}

func freeFromIndexes(ex *run.Execution, needed *catalog.Object, cascade bool) error {
	return eachIndexCalling(ex, needed, func(of catalog.ID, index catalog.Index) error {
		if !cascade {
			return stillNeeded(called(ex, needed), "index "+index.Name)
		}
		ex.Notice("drop cascades to index %s", index.Name)
		return ex.Txn.ChangeCatalog(catalog.SetIndex{Table: of, Old: index.Name})
	})
}

// restateCallers expands a function anew in the defaults and CHECKs that call it. What a table has stored by it cannot follow.
func restateCallers(ctx context.Context, ex *run.Execution, old *catalog.Object, next *catalog.Routine) error {
	was := old.Routine
	if was.Body == next.Body && was.Strict == next.Strict && was.Dialect == next.Dialect && slices.Equal(was.Params, next.Params) && reflect.DeepEqual(was.Settings, next.Settings) {
		return nil
	}
	for _, o := range ex.Txn.Catalog().Dependents(old.ID) {
		if o.Table == nil {
			continue
		}
		a, err := alterDependent(ctx, ex, o)
		if err == nil {
			err = a.restateCalls(ctx, old)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *alteration) restateCalls(ctx context.Context, f *catalog.Object) (err error) {
	refusal := func(what string) error {
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot change %s because %s of table %s depends on it", called(a.ex, f), what, a.target.ShortName()).
			WithHint("Its stored values would be wrong. Drop it first, and add it again afterwards.")
	}
	for _, key := range a.target.Keys {
		if slices.Contains(key.Shape().Routines(), f.ID) {
			return refusal("index " + key.Name)
		}
	}
	changed := false
	for i, c := range a.target.Columns {
		if w := c.Written(); err != nil || !slices.Contains(w.Types, f.ID) || w.Sequences != nil {
			continue
		} else if c.Generation() != "" {
			return refusal("generated column " + c.Name)
		}
		changed, err = true, a.restateDefault(ctx, &a.m.Schema.Fields[i], c)
	}
	for _, check := range table.Checks(a.m) {
		if err == nil && slices.Contains(check.Types, f.ID) {
			changed, err = true, a.restateCheck(ctx, check)
		}
	}
	if err != nil || !changed {
		return err
	}
	return a.commit(ctx, "CHANGE COLUMN", deltalog.TextMap{})
}

// renameRoutine gives a routine another name or schema, and has the texts that are bound to it follow.
func renameRoutine(ctx context.Context, ex *run.Execution, f *catalog.Object, change catalog.Rename) error {
	c := typeChange{of: f, rename: func(name []string) []string {
		if !strings.EqualFold(name[len(name)-1], f.Name) || len(name) > 1 && name[0] == "pg_catalog" {
			return nil
		} else if len(name) == 1 && change.Parent == f.Parent {
			return []string{change.Name}
		}
		return []string{ex.Names.SchemaName(ex.Txn.Catalog().Get(change.Parent)), change.Name}
	}}
	if err := ex.ChangeCatalog(change); err != nil {
		return err
	}
	if err := followCallsInTriggers(ex, c); err != nil {
		return err
	}
	for _, o := range ex.Txn.Catalog().Dependents(f.ID) {
		if slices.ContainsFunc(o.Needs, func(id catalog.ID) bool {
			other := ex.Txn.Catalog().Get(id)
			return id != f.ID && other.Routine != nil && strings.EqualFold(other.Name, f.Name)
		}) {
			return sqlerr.Unsupported("renaming a function while %s calls it and another of its name", called(ex, o))
		} else if err := c.followCalls(ctx, ex, o); err != nil {
			return err
		}
	}
	return eachIndexCalling(ex, f, func(of catalog.ID, index catalog.Index) (err error) {
		index.Form = table.CopyOf(index.Form)
		for _, e := range index.Form.Exprs() {
			if e.SQL, err = parser.RenameCalls(e.SQL, table.DialectOf(e), c.rename); err != nil {
				return err
			}
		}
		return ex.Txn.ChangeCatalog(catalog.SetIndex{Table: of, Old: index.Name, New: &index})
	})
}

func (c typeChange) followCalls(ctx context.Context, ex *run.Execution, o *catalog.Object) (err error) {
	switch {
	case o.Table != nil:
		return c.followInTable(ctx, ex, o, c.of.ID)
	case o.Type != nil:
		if err := c.followInDomain(ctx, ex, o); err != nil {
			return err
		}
		return typeChange{of: o}.follow(ctx, ex, o.ID)
	case o.View != nil:
		return c.followInView(ctx, ex, o)
	case o.Routine == nil:
		return nil
	}
	r, dialect := *o.Routine, resolve.RoutineDialect(o.Routine)
	if r.Params = slices.Clone(r.Params); r.IsBound() {
		r.Body, err = parser.RenameCalls(r.Body, dialect, c.rename)
	}
	for i := 0; err == nil && i < len(r.Params); i++ {
		r.Params[i].Default, err = parser.RenameCalls(r.Params[i].Default, dialect, c.rename)
	}
	if err != nil {
		return err
	}
	return ex.Txn.ChangeCatalog(catalog.Alter{ID: o.ID, Routine: &r})
}

// followInView also follows the outputs that had the function's name.
func (c typeChange) followInView(ctx context.Context, ex *run.Execution, o *catalog.Object) error {
	text, err := parser.RenameCalls(o.View.SQL, resolve.DialectOf(o.View), c.rename)
	if err != nil {
		return err
	}
	view := withText(o, text)
	_, broken := ex.Mentions(ctx, view)
	if broken != nil {
		view.View.Columns = slices.Clone(view.View.Columns)
		for i, column := range view.View.Columns {
			if rest, ok := strings.CutPrefix(column.Source, c.of.Name); ok && (rest == "" || rest[0] == '(') {
				view.View.Columns[i].Source = ex.Txn.Catalog().Get(c.of.ID).Name + rest
			}
		}
		_, broken = ex.Mentions(ctx, view)
	}
	if broken != nil {
		return reader{name: called(ex, o)}.refusal(sqlerr.FeatureNotSupported, "rename "+called(ex, c.of), broken)
	}
	return ex.Txn.ChangeCatalog(catalog.Alter{ID: o.ID, View: view.View})
}

// followedByRoutines renames a relation or a schema, and has the bodies follow that are bound to what is in it.
func followedByRoutines(ctx context.Context, ex *run.Execution, renamed *catalog.Object, rename func() error) error {
	moved, mentions := ex.Txn.Catalog().Tree(renamed.ID), map[*catalog.Object][]resolve.Mention{}
	for _, o := range moved {
		for _, f := range ex.Txn.Catalog().Dependents(o.ID) {
			if f.Routine != nil && slices.Contains(f.Routine.Reads, o.ID) {
				mentions[f], _ = ex.RoutineMentions(ctx, f) // one that is broken stays so
			}
		}
	}
	err := rename()
	for f, all := range mentions {
		var edits []parser.TableEdit
		for _, m := range all {
			if state := ex.Txn.Catalog(); err == nil && slices.Contains(moved, m.Of) {
				path := state.Path(m.Of.ID)
				if path[1] = ex.Names.SchemaName(state.Get(state.Get(m.Of.ID).Parent)); strings.EqualFold(path[0], f.Routine.Catalog) {
					path = path[1:]
				}
				edits = append(edits, parser.TableEdit{Table: m.Name, Name: path})
			}
		}
		r := *f.Routine
		if err == nil {
			r.Body, err = parser.RespellTables(r.Body, resolve.RoutineDialect(&r), edits)
		}
		if err == nil {
			err = ex.Txn.ChangeCatalog(catalog.Alter{ID: f.ID, Routine: &r})
		}
	}
	return err
}
