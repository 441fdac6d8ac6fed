package resolve

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"time"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// changes returns the rows of table_changes(name, from [, to]). The bounds are versions or times.
func (r *Resolver) changes(ctx context.Context, name string, bounds []plan.Expr) (plan.Node, error) {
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

// readChanges scans the files that have the type of change as a column, or else the others. What is the same for a
// whole file is given to the scan as its partition values.
func (r *Resolver) readChanges(t *Table, last *deltalog.Snapshot, files []deltalog.ChangeFile, typed bool) plan.Node {
	adds := []*deltalog.Add{}
	for _, f := range files {
		if typed == (f.Type == "") {
			add := *f.File
			add.PartitionValues = deltalog.PartitionValues{
				deltalog.ChangeTypeColumn: f.Type, deltalog.CommitVersionColumn: strconv.FormatInt(f.Version, 10),
				deltalog.CommitTimestampColumn: f.Timestamp.Format(time.RFC3339Nano),
			}
			maps.Copy(add.PartitionValues, f.File.PartitionValues)
			adds = append(adds, &add)
		}
	}
	read := r.Read(t, last)
	read.Past, read.Changes = last, adds
	scan := read.Scan
	scan.ByID = scan.ByID && !typed // the type of change has no id
	for _, f := range []plan.ScanField{
		table.ExtraField(deltalog.ChangeTypeColumn, types.Text), table.ExtraField(deltalog.CommitVersionColumn, types.BigInt),
		table.ExtraField(deltalog.CommitTimestampColumn, types.TimestampTZ),
	} {
		f.Partition = !typed || f.Name != deltalog.ChangeTypeColumn
		scan.Fields = append(scan.Fields, f)
	}
	return scan
}
