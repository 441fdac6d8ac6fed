// Package upkeep runs the statements that look after a table's files and history: OPTIMIZE, VACUUM, RESTORE and FSCK.
package upkeep

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Optimize binds OPTIMIZE and REORG.
func Optimize(ctx context.Context, r *resolve.Resolver, stmt *ast.Optimize) (*run.Plan, error) {
	need := catalog.MayModify
	if stmt.Where != nil {
		need |= catalog.MaySelect
	}
	d, err := write.Resolve(ctx, r, stmt.Table, need)
	if err != nil {
		return nil, err
	}
	d.Guard().Upkeep()
	d.LockRows(true)
	bound := optimization{columns: d.NewColumns(), purge: stmt.Purge}
	if bound.where, err = bindWhere(ctx, r, d, bound.columns, stmt); err != nil {
		return nil, err
	}
	tag := map[bool]string{false: "OPTIMIZE", true: "REORG"}[stmt.Purge]
	columns := []*plan.Column{run.Col("path", types.Text), {Name: "metrics", Type: bound.metrics().Type}}
	return &run.Plan{Columns: run.ColumnsOf(columns, nil), Run: func(ctx context.Context, ex *run.Execution) (_ run.Outcome, err error) {
		o := bound
		o.ex = ex
		if o.target, err = d.Open(ex); err != nil {
			return run.Outcome{}, err
		}
		// Beside writers of rows its commit may fail, so it needs to be a transaction that can run again, with the table.
		if o.beside = ex.Optimistic && !o.target.Table.IsHeld() && o.target.MayEdit(); !o.beside {
			err = o.target.Hold(ctx)
		}
		if err == nil {
			err = o.chooseOrder(stmt)
		}
		if err == nil {
			err = o.run(ctx)
		}
		return run.Outcome{Tag: tag, Rows: run.NewResult(columns...).Add(types.TextValue(o.target.Table.Location), o.metrics()).Node()}, err
	}}, nil
}

type optimization struct {
	ex      *run.Execution
	target  *write.Target
	columns []*plan.Column
	where   plan.Expr
	purge   bool
	// beside is set if others go on writing rows.
	beside bool
	// order is the columns of ZORDER BY, or those that the table is clustered by.
	order [][]string

	started    time.Time
	considered int
	bins       int
	partitions map[*table.Partition]bool
	edit       table.Edit
}

func bindWhere(ctx context.Context, r *resolve.Resolver, d *write.Definition, columns []*plan.Column, stmt *ast.Optimize) (plan.Expr, error) {
	if stmt.Where == nil {
		return nil, nil
	}
	scope := bind.NewScope(bind.Relation{Name: r.Qualifiers(d.Used(), stmt.Table), Columns: columns}, nil)
	where, err := r.Binder().Condition(ctx, scope, stmt.Where, "WHERE")
	if err != nil {
		return nil, err
	}
	for _, c := range write.Uses(where, columns) {
		if !d.Columns[slices.Index(columns, c)].Partition {
			return nil, sqlerr.New(sqlerr.FeatureNotSupported,
				"[DELTA_NON_PARTITION_COLUMN_REFERENCE] OPTIMIZE ... WHERE may use only partition columns, and %q is not one", c.Name).At(stmt.Where.Position())
		}
	}
	return where, nil
}

// chosen returns the partitions that WHERE picks.
func (o *optimization) chosen(ctx context.Context) ([]*table.Partition, error) {
	s := o.target.Snapshot
	all, err := table.Partitions(s, s.Files())
	if err != nil || o.where == nil {
		return all, err
	}
	values := run.NewResult(run.Col("number", types.BigInt))
	for _, name := range s.Metadata().PartitionColumns {
		values.Cols = append(values.Cols, o.columns[s.Schema().Index(name)])
	}
	for i, p := range all {
		values.Add(append([]types.Value{types.BigIntValue(int64(i))}, p.Values...)...)
	}
	numbers, err := o.ex.All(ctx, plan.Pick(&plan.Filter{Input: values.Node(), Condition: o.where}, values.Cols[0]))
	var chosen []*table.Partition
	for _, row := range numbers {
		chosen = append(chosen, all[row[0].Int])
	}
	return chosen, err
}

func (o *optimization) run(ctx context.Context) error {
	t := o.target
	o.started, o.partitions = time.Now(), map[*table.Partition]bool{}
	partitions, err := o.chosen(ctx)
	if err != nil {
		return err
	}
	files := map[*deltalog.Add]*table.Partition{}
	for _, p := range partitions {
		for _, add := range p.Files {
			files[add] = p
		}
	}
	o.considered = len(files)
	size := targetSize(o.ex, t.Snapshot)
	change := txn.Change{Operation: "OPTIMIZE", Parameters: deltalog.TextMap{"predicate": o.ex.PredicateText(o.where)}}
	match := func(add *deltalog.Add) bool { return files[add] != nil }
	var bins [][]*deltalog.Add
	switch {
	case o.purge:
		change.Operation, change.Parameters["applyPurge"] = "REORG", "true"
		dropped := t.Snapshot.HasDroppedColumns()
		for add := range t.Snapshot.Files() {
			if match(add) && (dropped || add.DeletionVector != nil) {
				bins = append(bins, []*deltalog.Add{add})
			}
		}
	case len(o.order) == 0:
		bins = deltalog.PlanCompaction(t.Snapshot, match, size)
	default:
		for i, p := range partitions {
			o.ex.Progress.Done("ordered %d of %d partitions", i, len(partitions))
			added, rewritten, err := o.reorder(ctx, p, size)
			if err != nil {
				return err
			}
			if rewritten {
				o.note(p, p.Files, added)
			}
		}
	}
	total := len(slices.Concat(bins...))
	for _, bin := range bins {
		o.ex.Progress.Done("rewrote %d of %d files", len(o.edit.Removed), total)
		// Twice the size: a bin that grows a little in the rewrite must not leave a new small file.
		added, err := t.FilesOfSize(ctx, t.Copies(bin).Scan, 2*size)
		if err != nil {
			return err
		}
		o.note(files[bin[0]], bin, added)
	}
	o.ex.Progress.Done("rewrote %d files as %d", len(o.edit.Removed), len(o.edit.Added))
	if !o.purge {
		change.Parameters["auto"], change.Parameters["zOrderBy"] = "false", run.JSONList(o.orderNames())
	}
	change.Metrics = rewriteMetrics(o.edit)
	if !o.beside || len(o.edit.Removed) == 0 {
		change.Actions = o.edit.Actions(false)
		return t.Stage(change)
	}
	o.ex.Rest()
	if done, err := t.Table.CommitMove(ctx, o.edit, func(table.Edit) txn.Change { return change }); done || err != nil {
		return err
	}
	return sqlerr.New(sqlerr.SerializationFailure, "could not serialize access: the files of table %s changed", t.Name())
}

func targetSize(ex *run.Execution, s *deltalog.Snapshot) int64 {
	size, ok := s.Metadata().TargetFileSize()
	if !ok {
		size, _ = strconv.ParseInt(ex.Settings.Get(settings.OptimizeFileSize), 10, 64) // checked when it was set
	}
	return size
}

func rewriteMetrics(edit table.Edit) txn.Metrics {
	return txn.Metrics{
		"numAddedFiles": int64(len(edit.Added)), "numAddedBytes": table.Bytes(edit.Added),
		"numRemovedFiles": int64(len(edit.Removed)), "numRemovedBytes": table.Bytes(edit.Removed),
	}
}

func (o *optimization) note(p *table.Partition, removed, added []*deltalog.Add) {
	o.edit.Added, o.edit.Removed = append(o.edit.Added, added...), append(o.edit.Removed, removed...)
	o.partitions[p] = true
	o.bins++
}

// metrics has those of Spark's fields that mean something without a cluster.
func (o *optimization) metrics() types.Value {
	var m record
	m.count("numFilesAdded", len(o.edit.Added))
	m.count("numFilesRemoved", len(o.edit.Removed))
	m.add("filesAdded", fileSizes(o.edit.Added))
	m.add("filesRemoved", fileSizes(o.edit.Removed))
	m.count("partitionsOptimized", len(o.partitions))
	m.count("numBins", o.bins)
	m.count("numBatches", min(o.bins, 1))
	m.count("totalConsideredFiles", o.considered)
	m.count("totalFilesSkipped", o.considered-len(o.edit.Removed))
	m.add("startTimeMs", types.BigIntValue(o.started.UnixMilli()))
	m.add("endTimeMs", types.BigIntValue(time.Now().UnixMilli()))
	m.count("numTableColumns", len(o.columns))
	return m.Value
}

func fileSizes(files []*deltalog.Add) types.Value {
	smallest, largest := types.NullOf(types.Of(types.BigInt)), types.NullOf(types.Of(types.BigInt))
	average := types.Value{Type: types.Of(types.Double)}
	if len(files) > 0 {
		bySize := func(a, b *deltalog.Add) int { return cmp.Compare(a.Size, b.Size) }
		smallest, largest = types.BigIntValue(slices.MinFunc(files, bySize).Size), types.BigIntValue(slices.MaxFunc(files, bySize).Size)
		average.Float = float64(table.Bytes(files)) / float64(len(files))
	}
	var r record
	r.add("min", smallest)
	r.add("max", largest)
	r.add("avg", average)
	r.count("totalFiles", len(files))
	r.add("totalSize", types.BigIntValue(table.Bytes(files)))
	return r.Value
}

// record builds a struct.
type record struct{ types.Value }

func (r *record) add(name string, v types.Value) {
	r.Type = types.StructOf(append(r.Type.Fields, types.Field{Name: name, Type: v.Type})...)
	r.Elems = append(r.Elems, v)
}

func (r *record) count(name string, n int) { r.add(name, types.BigIntValue(int64(n))) }
