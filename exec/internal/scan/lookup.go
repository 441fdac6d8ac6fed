package scan

import (
	"context"
	"errors"
	"slices"

	"deltad/exec/internal/index"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

const (
	// maxLookups bounds the values that one scan is looked up by, and maxFoundCells what it then yields.
	maxLookups    = 1000
	maxFoundCells = 20_000
	// maxFoundBytes bounds the memory of those cells once they are decoded, when a nested one grows about nestedGrowth times.
	maxFoundBytes = 16 << 20
	nestedGrowth  = 20
)

// Found is a scan that has been looked up.
type Found struct {
	*Source
	Key  index.Key
	Rows int
}

// lookup is a scan whose table has keys or indexes.
type lookup struct {
	*Source
	indexes *index.Table
	// declared has the columns of each.
	declared [][]int
}

// LookUp returns an execution's copy of a plan with rows in the place of the scans that its conditions tie to a few
// values of a key or an index. Those are candidates: the conditions stay.
func (s *Set) LookUp(ctx context.Context, root plan.Node) (plan.Node, []Found, error) {
	var open []lookup
	if len(s.sources) > 0 {
		plan.Walk(root, func(n plan.Node) {
			scan, _ := n.(*plan.Scan)
			if l := s.lookupOf(s.sources[scan]); l.declared != nil {
				open = append(open, l)
			}
		})
	}
	if open == nil {
		return root, nil, nil
	}
	conditions, known := table.Conditions(root, s.evaluator(ctx)), &constants{root: root, found: map[plan.Node]plan.Node{}}
	equalities := table.Equalities{Evaluate: s.evaluator(ctx)}
	var done []Found
	for i := 0; i < len(open); i++ {
		l := open[i]
		equalities.Among = func(c *plan.Column) ([]types.Value, bool) { return known.among(l.Scan, c) }
		key, values := l.keyFor(equalities, conditions[l.Scan])
		if key.Columns == nil {
			continue
		}
		if done == nil {
			plan.MarkUnread(root)
		}
		rows, err := l.find(ctx, key, values)
		if err == nil {
			known.found[l.Scan], known.origins, done = rows, nil, append(done, Found{l.Source, key, len(rows.Rows)})
		} else if s.NoteFailure(l.Table.Ref, err); !errors.Is(err, index.ErrDeclined) {
			return nil, nil, err
		} else {
			l.byFiles = true
		}
		open, i = slices.Delete(open, i, i+1), -1 // a join may tie the earlier ones to these rows
	}
	if done == nil {
		return root, nil, nil
	}
	return plan.Replace(root, known.found), done, nil
}

func (s *Set) lookupOf(source *Source) lookup {
	if source == nil || source.View == nil || source.chosen || source.Guards || source.byFiles {
		return lookup{}
	}
	indexes := source.View.Indexes()
	l := lookup{source, indexes, slices.Clip(indexes.Keys.Declared)}
	if o := s.txn.Catalog().Get(source.Table.ID); o != nil {
		for _, plain := range o.Table.Indexes {
			if columns := index.Places(source.Snapshot.Metadata(), plain.Columns); columns != nil {
				l.declared = append(l.declared, columns)
			}
		}
	}
	return l
}

// keyFor returns the longest start of a key or index that a condition leaves few values for. A whole unique key comes first.
func (l lookup) keyFor(equalities table.Equalities, condition plan.Expr) (best index.Key, bestValues []index.Value) {
	for _, columns := range l.declared {
		var choices []index.Row
		count := 1
		for _, column := range columns {
			values, ok := equalities.Of(l.Scan.Fields[column].Column, condition)
			if !ok || count*len(values) > maxLookups {
				break
			}
			choices, count = append(choices, index.RowOf(values)), count*len(values)
		}
		if choices == nil {
			continue
		}
		key := index.NewKey(columns[:len(choices)], false)
		i := slices.IndexFunc(l.indexes.Keys.Unique, func(u index.Unique) bool { return slices.Equal(u.Columns, key.Columns) })
		if i >= 0 {
			key = l.indexes.Keys.Unique[i].Key
			return key, combine(key, choices, count)
		} else if len(key.Columns) > len(best.Columns) {
			best, bestValues = key, combine(key, choices, count)
		}
	}
	return best, bestValues
}

// combine returns the values of a key that have one of some cells in each column, each once.
func combine(key index.Key, choices []index.Row, count int) []index.Value {
	values := make([]index.Value, 0, count)
	for n := range count {
		value := key.With(func(i int) index.Cell {
			cell := choices[i][n%len(choices[i])]
			n /= len(choices[i])
			return cell
		})
		if !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return values
}

func (l lookup) find(ctx context.Context, key index.Key, values []index.Value) (*plan.Values, error) {
	var columns []int
	for i, f := range l.Scan.Fields {
		if !f.Unread {
			columns = append(columns, i)
		}
	}
	if !l.CanYield() || !l.indexes.Fits(l.Snapshot, len(l.declared)) {
		return nil, index.ErrDeclined
	}
	l.Table.NoteRead(nil)
	var rows []*txn.Row
	size := 0
	for _, value := range values {
		found, err := l.View.Find(ctx, key, value, columns, maxFoundCells/(len(l.Scan.Fields)+2)-len(rows))
		if err != nil {
			return nil, err
		}
		if rows, size = append(rows, found...), size+l.decodedSize(found, columns); size > maxFoundBytes {
			return nil, index.ErrDeclined
		}
	}
	return l.Yield(rows, columns), nil
}

func (l lookup) decodedSize(rows []*txn.Row, columns []int) (size int) {
	for _, i := range columns {
		growth := 1
		if l.Scan.Fields[i].Column.Type.IsNested() {
			growth = nestedGrowth
		}
		for _, row := range rows {
			size += growth * len(row.Cells[i])
		}
	}
	return size
}

// CanYield reports whether constants can stand for the scan.
func (src *Source) CanYield() bool {
	scan := src.Scan
	return scan.Tracking == nil && scan.Location == nil && !slices.ContainsFunc(scan.Fields, func(f plan.ScanField) bool {
		return f.Bytes != nil || !f.Unread && f.Column.Type.Holds(func(t types.Type) bool { return t.Kind == types.Variant || t.Kind == types.Void })
	})
}

// Yield returns a plan with the scan's columns and some rows. It has the values of some fields, and NULL in the others.
// The place of each row is its position, in file 0.
func (src *Source) Yield(rows []*txn.Row, fields []int) *plan.Values {
	cols := src.Scan.Columns()
	values, constants, cells := &plan.Values{Cols: cols}, make([]plan.Const, len(rows)*len(cols)), make([]plan.Expr, len(rows)*len(cols))
	for n, row := range rows {
		own := constants[n*len(cols) : (n+1)*len(cols)]
		for i, c := range cols {
			own[i].Value.Type, own[i].Value.Null, cells[n*len(cols)+i] = c.Type, i < len(src.Scan.Fields), &own[i]
		}
		for _, i := range fields {
			own[i].Value = row.Cells[i].Value(&cols[i].Type)
		}
		if src.Scan.Row != nil {
			own[len(src.Scan.Fields)+1].Value.Int = int64(n)
		}
		values.Rows = append(values.Rows, cells[n*len(cols):(n+1)*len(cols):(n+1)*len(cols)])
	}
	return values
}
