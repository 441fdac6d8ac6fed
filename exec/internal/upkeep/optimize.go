// Package upkeep runs the statements that look after a table's files and history: OPTIMIZE, VACUUM, RESTORE and FSCK.
package upkeep

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"deltad/deltalog"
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

// Optimize prepares OPTIMIZE and REORG.
func Optimize(ctx context.Context, st *run.Statement, stmt *ast.Optimize) (*run.Prepared, error) {
	target, err := write.Open(ctx, st, stmt.Table)
	if err != nil {
		return nil, err
	}
	o := &optimization{st: st, target: target, columns: target.NewColumns(), purge: stmt.Purge}
	if err := cmp.Or(o.bindWhere(ctx, stmt), o.bindOrder(stmt)); err != nil {
		return nil, err
	}
	result := run.NewResult(run.Col("path", types.Text), &plan.Column{Name: "metrics", Type: o.metrics().Type})
	return &run.Prepared{Columns: result.Cols, Run: func(ctx context.Context) (run.Outcome, error) {
		err := o.run(ctx)
		return run.Outcome{Tag: map[bool]string{false: "OPTIMIZE", true: "REORG"}[o.purge], Rows: result.Add(types.TextValue(target.Table.Location), o.metrics()).Node()}, err
	}}, nil
}

type optimization struct {
	st      *run.Statement
	target  *write.Target
	columns []*plan.Column
	where   plan.Expr
	purge   bool
	// order is the columns of ZORDER BY, or those that the table is clustered by.
	order [][]string

	started    time.Time
	considered int
	bins       int
	partitions map[*table.Partition]bool
	edit       write.Edit
}

func (o *optimization) bindWhere(ctx context.Context, stmt *ast.Optimize) (err error) {
	if stmt.Where == nil {
		return nil
	}
	scope := bind.NewScope(bind.Relation{Name: o.st.TablePath(o.target.Table, stmt.Table), Columns: o.columns}, nil)
	if o.where, err = o.st.Binder().Condition(ctx, scope, stmt.Where, "WHERE"); err != nil {
		return err
	}
	for _, c := range write.Uses(o.where, o.columns) {
		if !o.target.Columns[slices.Index(o.columns, c)].Partition {
			return sqlerr.New(sqlerr.FeatureNotSupported,
				"[DELTA_NON_PARTITION_COLUMN_REFERENCE] OPTIMIZE ... WHERE may use only partition columns, and %q is not one", c.Name).At(stmt.Where.Position())
		}
	}
	return nil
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
	numbers, err := o.st.All(ctx, run.Pick(&plan.Filter{Input: values.Node(), Condition: o.where}, values.Cols[0]))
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
	size := targetSize(o.st, t.Snapshot)
	change := txn.Change{Operation: "OPTIMIZE", Parameters: deltalog.TextMap{"predicate": run.PredicateText(o.where)}}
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
			o.st.Progress.Done("ordered %d of %d partitions", i, len(partitions))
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
		o.st.Progress.Done("rewrote %d of %d files", len(o.edit.Removed), total)
		// Twice the size: a bin that grows a little in the rewrite must not leave a new small file.
		added, err := t.FilesOfSize(ctx, t.Copies(bin).Scan, 2*size)
		if err != nil {
			return err
		}
		o.note(files[bin[0]], bin, added)
	}
	o.st.Progress.Done("rewrote %d files as %d", len(o.edit.Removed), len(o.edit.Added))
	if !o.purge {
		change.Parameters["auto"], change.Parameters["zOrderBy"] = "false", run.JSONList(o.orderNames())
	}
	change.Actions = o.edit.Actions(false)
	change.Metrics = rewriteMetrics(o.edit)
	return t.Stage(change)
}

func targetSize(st *run.Statement, s *deltalog.Snapshot) int64 {
	size, ok := s.Metadata().TargetFileSize()
	if !ok {
		size, _ = strconv.ParseInt(st.Settings.Get(settings.OptimizeFileSize), 10, 64) // checked when it was set
	}
	return size
}

func rewriteMetrics(edit write.Edit) txn.Metrics {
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
