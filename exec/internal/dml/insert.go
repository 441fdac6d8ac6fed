package dml

import (
	"context"
	"errors"
	"slices"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/index"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

type insert struct {
	*edit
	stmt     *ast.Insert
	pipeline *write.Pipeline
	// xmax is set if RETURNING reads it and DO UPDATE may change rows. The rows that RETURNING gets must then be marked.
	xmax *plan.Column
	// static holds the values of PARTITION (a = 1) by column.
	static map[int]plan.Expr
	// listed is set if the rows are those of a VALUES list.
	listed bool
	// few is the number of rows if they can wait in memory, and else zero.
	few int64
	// query is the source, if the session's engine may run it.
	query plan.Node
	// over is nil unless the statement replaces rows.
	over        *overwrite
	partitionBy string
}

// Insert binds INSERT.
func Insert(ctx context.Context, r *resolve.Resolver, stmt *ast.Insert) (*run.Plan, error) {
	replaces := stmt.Overwrite || stmt.ReplaceWhere != nil
	need := catalog.MayInsert | when(replaces, catalog.MayDelete) | when(stmt.Returning != nil || stmt.ReplaceWhere != nil, catalog.MaySelect) |
		when(stmt.OnConflict != nil && stmt.OnConflict.Set != nil, catalog.MayUpdate|catalog.MaySelect)
	locks := locksNothing
	switch {
	case replaces || stmt.SchemaEvolution || r.Settings().AutoMerge:
		locks = locksTable
	case stmt.OnConflict != nil && stmt.OnConflict.Set != nil:
		locks = locksRows
	case stmt.OnConflict != nil:
		locks = locksKeys
	}
	stmt, err := withoutStars(ctx, r, stmt)
	if err != nil {
		return nil, err
	}
	way, err := wayTo(ctx, r, stmt.Table, ast.OnInsert, need)
	switch throughView := way.Layers != nil || way.Instead != nil; {
	case err != nil:
		return nil, err
	case throughView && (replaces || stmt.SchemaEvolution || stmt.Partition != nil):
		return nil, sqlerr.Unsupported("an INSERT into a view that overwrites, names a partition or evolves the schema")
	case way.Instead != nil:
		return insertInstead(ctx, r, way, stmt)
	}
	e, err := start(ctx, r, way, stmt.Table, need, stmt.With, locks)
	if err != nil {
		return nil, err
	}
	e.target.Overrides = stmt.OverridingSystem
	ins := &insert{edit: e, stmt: stmt}
	if err := ins.bindPartition(ctx); err != nil {
		return nil, err
	}
	rows, err := ins.bindRows(ctx)
	if err != nil {
		return nil, err
	}
	rows.Writes = resolve.Inserts
	if err := e.target.Guard().Selects(ctx, stmt.Returning != nil || stmt.OnConflict != nil && stmt.OnConflict.Columns != nil); err != nil {
		return nil, err
	}
	if err := ins.bindTriggers(ctx, replaces); err != nil {
		return nil, err
	}
	if ins.pipeline, err = e.bindPipeline(ctx, rows, ast.OnInsert, nil); err != nil {
		return nil, err
	}
	if err := ins.bindReturning(ctx); err != nil {
		return nil, err
	}
	if !replaces {
		ins.few = ins.pipeline.Few()
	}
	if stmt.OnConflict != nil {
		u, err := ins.bindConflict(ctx)
		if err != nil {
			return nil, err
		}
		return e.plan("INSERT 0", e.with(rows.Input), u.run), nil
	}
	read := e.returnedColumns()
	if replaces {
		if ins.over, err = ins.bindOverwrite(ctx); err != nil {
			return nil, err
		}
		old := ins.over.old.FieldColumns()
		for _, c := range write.Uses(ins.over.condition, old) { // the new rows must meet it too
			read = append(read, ins.pipeline.Columns[slices.Index(old, c)])
		}
	}
	ins.pipeline.PassVariants(read)
	ins.partitionBy = run.JSONList(e.target.Snapshot.Metadata().PartitionColumns)
	p := e.plan("INSERT 0", e.with(rows.Input), ins.run)
	p.Buffers = ins.few > 0 && e.target.Triggers == nil
	// A VALUES list is here already, triggers run here, and an overwrite by a condition changes files as a DELETE does.
	if p.Local = ins.listed || e.target.Triggers != nil || replaces && ins.over.condition != nil; !p.Local {
		ins.query = p.Query
	}
	return p, nil
}

func (ins *insert) bindTriggers(ctx context.Context, replaces bool) error {
	switch clause := ins.stmt.OnConflict; {
	case replaces:
		return ins.edit.bindTriggers(ctx, ast.OnInsert|ast.OnDelete, nil)
	case clause != nil && clause.Set != nil:
		return ins.edit.bindTriggers(ctx, ast.OnInsert|ast.OnUpdate, clause.Set)
	}
	return ins.edit.bindTriggers(ctx, ast.OnInsert, nil)
}

func (ins *insert) bindPartition(ctx context.Context) error {
	ins.static = map[int]plan.Expr{}
	for _, p := range ins.stmt.Partition {
		i, err := ins.target.Column(p.Column)
		if err != nil {
			return err
		}
		if !ins.target.Columns[i].Partition {
			return sqlerr.New(sqlerr.InvalidColumnReference, "%q is not a partition column of table %s", p.Column.Name, ins.target.Name()).
				At(p.Column.Position())
		}
		if ins.static[i] != nil {
			return duplicateColumn(p.Column)
		}
		if p.Value == nil {
			continue
		}
		value, err := ins.b.Expr(ctx, nil, p.Value, "PARTITION")
		if err != nil {
			return err
		}
		if ins.static[i], err = ins.target.Supply(i, value); err != nil {
			return err
		}
	}
	return nil
}

func (ins *insert) run(ctx context.Context, ex *run.Execution, t *write.Target) (int64, plan.Node, error) {
	if ins.query != nil {
		t.Engine = ex.EngineFor(ins.query)
	}
	if ins.over == nil {
		return eachChecked(ctx, ex, t, ins.pipeline, func(ctx context.Context, checked plan.Node, count int64) (int64, plan.Node, error) {
			return ins.write(ctx, ex, t, checked, ins.few > 0 || count >= 0 && count <= int64(t.MostEdits()))
		})
	}
	checked, err := ins.pipeline.Run(ctx, t)
	if err != nil {
		return 0, nil, err
	}
	return ins.write(ctx, ex, t, checked, false)
}

// write stages rows of the pipeline, which may be known to be few.
func (ins *insert) write(ctx context.Context, ex *run.Execution, t *write.Target, checked plan.Node, few bool) (count int64, returned plan.Node, _ error) {
	parameters := deltalog.TextMap{"mode": "Append", "partitionBy": ins.partitionBy}
	readAgain := ins.returning != nil || t.HasKeys() || ins.over != nil && ins.over.condition != nil || t.Triggers.HasAfter(ast.OnInsert)
	checked, err := ins.check(ctx, ex, t, checked, few, readAgain, func(rows [][]types.Value) (err error) {
		changes := make([]write.RowChange, len(rows))
		for i, row := range rows {
			changes[i].New = row
		}
		count = int64(len(rows))
		returned, err = t.Edit(ctx, changes, ins.returningOf(ins.pipeline.Columns, rows), appended(parameters, count))
		return err
	})
	if checked == nil {
		return count, returned, err
	}
	set := ins.changes(checked)
	set.New = checked
	if ins.over != nil {
		if err := ins.over.remove(ctx, ex, t, &set, parameters); err != nil {
			return 0, nil, err
		}
	}
	set.Fired = append(set.Fired, ins.pipeline.Changes(checked))
	returned, err = t.Apply(ctx, set, func(edit table.Edit) txn.Change {
		count, _ = table.RowCount(edit.Added)
		if stored, ok := checked.(*plan.Stored); ok { // the files may also have rows that were carried over
			count = stored.Rows
		}
		return txn.Change{Operation: "WRITE", Parameters: parameters, Metrics: table.OutputMetrics(edit.Added)}
	})
	return count, returned, err
}

// check computes the rows of the pipeline. If they are few it hands them to edit, and returns no plan. Otherwise, or if
// that declines, it takes the table if it must, and returns the plan of the rows. With readAgain they are stored.
func (ins *insert) check(ctx context.Context, ex *run.Execution, t *write.Target, checked plan.Node, few, readAgain bool, edit func([][]types.Value) error) (_ plan.Node, err error) {
	checked = ins.with(ins.pipeline.Live(checked))
	var rows [][]types.Value
	inMemory := t.MayEdit()
	switch {
	case inMemory && few:
		rows, err = ex.AllChecked(ctx, checked)
		checked = nil
	case readAgain && t.Engine == ex.Local():
		var count int64
		checked, count, err = ex.Store(ctx, checked)
		// Without keys there is no lock to save.
		if inMemory = inMemory && t.Used().Lock == resolve.Rows && count <= int64(t.MostEdits()); inMemory && err == nil {
			rows, err = ex.Few(ctx, checked, t.MostEdits())
		}
	default:
		inMemory = false
	}
	undo := attempt(ex, t)
	if inMemory && err == nil {
		end := ex.Remember()
		err = edit(rows)
		if end(err != nil); err == nil {
			return nil, nil
		}
	}
	if err != nil && !errors.Is(err, index.ErrDeclined) {
		return nil, err
	}
	if err := undo(); err != nil {
		return nil, err
	}
	if err := t.Hold(ctx); err != nil {
		return nil, err
	}
	if checked == nil {
		checked = run.RowsOf(ins.pipeline.Columns, rows)
	}
	return checked, nil
}

// appended describes an INSERT whose files may have the rows of other statements too.
func appended(parameters deltalog.TextMap, count int64) txn.Describe {
	return func(edit table.Edit) txn.Change {
		metrics := txn.Metrics{"numFiles": int64(len(edit.Added)), "numOutputRows": count, "numOutputBytes": table.Bytes(edit.Added)}
		return txn.Change{Operation: "WRITE", Parameters: parameters, Metrics: metrics}
	}
}

// positions returns the column that each of a source's values goes to: the named ones, or else the table's in order.
func (ins *insert) positions(names []ast.Ident) ([]int, error) {
	var positions []int
	for _, name := range names {
		i, err := ins.column(name, catalog.MayInsert)
		if err != nil {
			return nil, withEvolutionHint(err)
		}
		if slices.Contains(positions, i) || ins.static[i] != nil {
			return nil, duplicateColumn(name)
		}
		positions = append(positions, i)
	}
	for i := range ins.target.Columns {
		if names == nil && ins.static[i] == nil {
			positions = append(positions, i)
		}
	}
	return positions, nil
}

func duplicateColumn(name ast.Ident) error {
	return sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", name.Name).At(name.Position())
}
