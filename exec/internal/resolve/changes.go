package resolve

import (
	"cmp"
	"context"
	"errors"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// changes returns the rows of table_changes(name, from [, to]). The bounds are versions or times.
func (r *Resolver) changes(ctx context.Context, name string, bounds []plan.Expr, stream bool) (plan.Node, error) {
	r.opaque = "table_changes"
	parsed, err := parser.ParseExpr(name, r.dialect())
	ref, ok := parsed.(*ast.ColumnRef)
	if err != nil || !ok {
		return nil, sqlerr.New(sqlerr.InvalidName, "%q is not the name of a table", name)
	}
	t, err := r.use(r.find(ref.Name, catalog.MaySelect))
	if e, ok := errors.AsType[*sqlerr.Error](err); ok {
		e.Position = 0
	}
	if err != nil {
		return nil, err
	}
	if stream {
		start, ok := bounds[0].(*plan.Const)
		if !ok || len(bounds) > 1 || !start.Type().IsInteger() || start.Value.Null || start.Value.Int < 0 {
			return nil, sqlerr.Unsupported("a stream of table_changes with other bounds than one constant version")
		}
		return r.feedStream(ctx, t, ast.Stream{Feed: true, Start: &start.Value.Int})
	}
	answer, err := r.ask(func(ctx context.Context, p Prober) (a Answer) {
		a.snapshot, a.changes, a.err = p.Changes(ctx, t.Ref, bounds)
		return a
	})
	if err != nil {
		return nil, err
	}
	first := len(r.result.Reads)
	rows := plan.UnionAll(r.readChanges(t, answer.snapshot, answer.changes, true), r.readChanges(t, answer.snapshot, answer.changes, false))
	if t.Guard == nil {
		return rows, nil
	}
	shown, err := t.Guard.relation(ctx, bind.Relation{Node: rows, Columns: rows.Columns()}, r.result.Reads[first:]...)
	return plan.Pick(shown.Node, shown.Columns...), err
}

// feedStream returns a scan of no files, in whose place a flow puts the changes that it has not read.
func (r *Resolver) feedStream(ctx context.Context, t *Table, stream ast.Stream) (plan.Node, error) {
	if err := cmp.Or(r.mayStream(), r.define(ctx, t)); err != nil {
		return nil, err
	}
	if t.Guard != nil {
		return nil, sqlerr.Unsupported("a stream of the change data feed of a table with row security")
	}
	scan := r.readChanges(t, t.Definition, nil, false)
	r.streams[scan] = stream
	return scan, nil
}

func (r *Resolver) readChanges(t *Table, last *deltalog.Snapshot, files []deltalog.ChangeFile, typed bool) plan.Node {
	read := r.Read(t, last)
	read.Past, read.Changes = last, table.AsChanges(read.Scan, files, typed)
	return read.Scan
}
