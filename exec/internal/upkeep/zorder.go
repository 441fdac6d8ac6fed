package upkeep

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/scan"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// orderTag marks the files that one run ordered together, with its columns and an id.
const orderTag = "deltad.order"

const maxOrderColumns = 8

// chooseOrder only checks FULL, since every run orders all that is not in the table's present order.
func (o *optimization) chooseOrder(stmt *ast.Optimize) error {
	s, names := o.target.Snapshot, stmt.ZOrder
	o.order = s.ClusteringPaths()
	switch {
	case stmt.Full && len(o.order) == 0:
		return sqlerr.New(sqlerr.InvalidParameterValue, "OPTIMIZE FULL needs a clustered table, and %s is not one", o.target.Table.Name)
	case len(names) > 0 && len(o.order) > 0:
		return sqlerr.New(sqlerr.InvalidParameterValue, "[DELTA_CLUSTERING_WITH_ZORDER_BY] table %s is clustered: OPTIMIZE it without ZORDER BY", o.target.Table.Name)
	case len(names) > maxOrderColumns:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "ZORDER BY takes at most %d columns", maxOrderColumns)
	}
	for _, name := range names {
		if _, err := s.SkippingPath(name.Parts()); err != nil {
			return err
		}
		o.order = append(o.order, name.Parts())
	}
	return nil
}

func (o *optimization) orderNames() []string {
	var names []string
	for _, path := range o.order {
		names = append(names, strings.Join(path, "."))
	}
	return names
}

func (o *optimization) tagPrefix() string { return strings.ToLower(run.JSONList(o.orderNames())) }

// isOrdered reports whether a partition is just as one run left it.
func (o *optimization) isOrdered(p *table.Partition) bool {
	tag := p.Files[0].Tags[orderTag]
	return strings.HasPrefix(tag, o.tagPrefix()) && !slices.ContainsFunc(p.Files, func(add *deltalog.Add) bool {
		return add.Tags[orderTag] != tag || add.DeletionVector != nil
	})
}

// reorder rewrites a partition along a Z-order curve, into files that each cover a small range of every column.
func (o *optimization) reorder(ctx context.Context, p *table.Partition, size int64) ([]*deltalog.Add, bool, error) {
	t := o.target
	if o.isOrdered(p) {
		return nil, false, nil
	}
	added, err := o.divide(ctx, p.Files, size, true)
	if sqlerr.Is(err, sqlerr.OutOfMemory) && added == nil {
		added, err = o.divide(ctx, p.Files, size, false)
	}
	if err != nil {
		return nil, false, err
	}
	tag := o.tagPrefix() + uuid.NewString()
	for _, add := range added {
		if add.Tags = map[string]string{orderTag: tag}; len(t.Snapshot.ClusteringPaths()) > 0 {
			add.ClusteringProvider = deltalog.ClusteringProvider
		}
	}
	return added, true, nil
}

// divide writes the rows of some files as files that follow each other on the curve. Unless sorted is set, only the
// places of the rows are sorted, and not the rows within a file: the engine cannot sort many wide rows. With an error
// it returns the files that it has written.
func (o *optimization) divide(ctx context.Context, files []*deltalog.Add, size int64, sorted bool) (added []*deltalog.Add, _ error) {
	source := o.target.Copies(files)
	columns := source.Scan.Columns()
	if !sorted {
		table.WithPlaces(source.Scan)
	}
	curve, z, err := o.curve(source)
	if err != nil {
		return nil, err
	}
	count := max((table.Bytes(files)+size-1)/size, 1)
	along := []plan.SortKey{{Expr: plan.RefTo(z)}}
	file := plan.Counter("ntile", &plan.Over{OrderBy: along})
	file.Call.Args, file.Call.DuckDB = []plan.Expr{plan.Constant(types.BigIntValue(count))}, "ntile{$1}"
	var rows plan.Node = &plan.Window{Input: curve, Measures: []*plan.Measure{file}}
	if sorted {
		rows = &plan.Sort{Input: rows, Keys: along}
	} else {
		places, _, err := o.ex.Store(ctx, plan.Pick(rows, source.Scan.File, source.Scan.Row, file.Column))
		if err != nil {
			return nil, err
		}
		defer o.ex.Unstore(ctx, places)
		again := o.target.Copies(files).Scan
		columns = again.Columns()
		table.WithPlaces(again)
		rows = &plan.Join{Kind: ast.InnerJoin, Left: again, Right: places, On: plan.AllEqual([]*plan.Column{again.File, again.Row}, places.Cols)}
	}
	stored, _, err := o.ex.Store(ctx, rows)
	if err != nil {
		return nil, err
	}
	defer o.ex.Unstore(ctx, stored)
	for n := range int(count) {
		if rows = (&plan.Filter{Input: stored, Condition: plan.Is(file.Column, n+1)}); sorted {
			rows = &plan.Sort{Input: rows, Keys: along}
		}
		written, err := o.target.FilesOfSize(ctx, plan.Pick(rows, columns...), 2*size)
		if err != nil {
			return added, err
		}
		added = append(added, written...)
	}
	return added, nil
}

// curve adds each row's place on the curve: the bits of its ranks in the columns, interleaved. Ranks, unlike the values
// themselves, are evenly spread whatever the type and the skew.
func (o *optimization) curve(source *scan.Source) (plan.Node, *plan.Column, error) {
	bits := min(12, 60/len(o.order))
	b := o.ex.Env().RuleBinder(ast.Postgres)
	var err error
	call := func(op string, left plan.Expr, right plan.Expr) plan.Expr {
		if err != nil {
			return left
		}
		e, callErr := b.Call(op, left, right)
		if err = callErr; err != nil {
			return left
		}
		return e
	}
	number := func(n int) plan.Expr { return plan.Constant(types.IntValue(int32(n))) }
	ranked, z := &plan.Window{Input: source.Scan}, plan.Constant(types.BigIntValue(0))
	for i, path := range o.order {
		value := plan.RefTo(source.Columns()[source.Snapshot.Schema().Index(path[0])])
		for _, name := range path[1:] {
			value = &plan.Field{Operand: value, Index: plan.FieldIndex(value.Type(), name)}
		}
		rank := plan.Counter("rank", &plan.Over{OrderBy: []plan.SortKey{{Expr: value}}})
		rank.Call.DuckDB = fmt.Sprintf("CAST(least(floor(percent_rank{} * %d), %d) AS BIGINT)", 1<<bits, 1<<bits-1)
		ranked.Measures = append(ranked.Measures, rank)
		for bit := range bits {
			z = call("+", z, call("*", call("%", call("/", plan.RefTo(rank.Column), number(1<<bit)), number(2)), plan.Constant(types.BigIntValue(1<<(bit*len(o.order)+i)))))
		}
	}
	place := plan.Computed("z", z)
	return &plan.Project{Input: ranked, Outputs: append(plan.Keep(source.Scan.Columns()), place)}, place.Column, err
}
