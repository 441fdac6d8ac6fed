package write

import (
	"context"
	"slices"

	"deltad/catalog"
	"deltad/exec/internal/table"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// BoundKey is a key whose parts and predicate are expressions over some columns that stand for the table's.
type BoundKey struct {
	table.Key
	Parts []plan.Expr
	// Where is nil unless the key is partial.
	Where plan.Expr

	cols []*plan.Column
}

// BindKey binds a key over the given columns, which are the table's in order.
func (d *Definition) BindKey(ctx context.Context, key table.Key, cols []*plan.Column) (*BoundKey, error) {
	k := &BoundKey{Key: key, cols: cols[:len(d.Columns)]}
	if key.IsPlain() {
		k.Parts = plan.Refs(d.KeyColumns(key, cols))
		return k, nil
	}
	// An alias may have given cols other names.
	named := d.NewColumns()
	bind := func(e *catalog.IndexExpr, predicate bool) (plan.Expr, error) {
		bound, err := d.env().IndexExpr(ctx, e, named, predicate)
		if err != nil {
			return nil, d.unevaluable("unique index "+key.Name, e.SQL, err)
		}
		return over(bound, named, cols), nil
	}
	var err error
	k.Parts = make([]plan.Expr, len(key.Form.Parts))
	for i, part := range key.Form.Parts {
		if part.Expr == nil {
			k.Parts[i] = plan.RefTo(cols[d.Snapshot.Schema().Index(part.Column)])
		} else if k.Parts[i], err = bind(part.Expr, false); err != nil {
			return nil, err
		}
	}
	if key.Form.Where != nil {
		k.Where, err = bind(key.Form.Where, true)
	}
	return k, err
}

// over returns an expression that reads the columns of to in place of those of from.
func over(e plan.Expr, from, to []*plan.Column) plan.Expr {
	return plan.Rewrite(e, func(e plan.Expr) plan.Expr {
		if i := positionOf(e, from); i >= 0 {
			return plan.RefTo(to[i])
		}
		return nil
	})
}

// positionOf returns which of cols an expression is, or -1.
func positionOf(e plan.Expr, cols []*plan.Column) int {
	if ref, ok := e.(*plan.Ref); ok {
		return slices.Index(cols, ref.Column)
	}
	return -1
}

// Values returns the key of a row of cols, for Same. That of a row outside a partial key is all NULL, since its parts
// might fail. Where NULLs are equal, one more value tells such a row apart.
func (k *BoundKey) Values(cols []*plan.Column) []plan.Expr {
	values := slices.Clone(k.Parts)
	if k.Where != nil && k.NullsNotDistinct {
		values = append(values, plan.Constant(types.BoolValue(true)))
	}
	for i, value := range values {
		if k.Where != nil {
			value = &plan.Case{Whens: []plan.When{{Condition: k.Where, Result: value}}, Else: plan.Constant(types.NullOf(value.Type()))}
		}
		values[i] = over(value, k.cols, cols)
	}
	return values
}

// Project returns the Values of some rows.
func (k *BoundKey) Project(rows plan.Node, cols []*plan.Column) *plan.Project {
	keys := &plan.Project{Input: rows}
	for _, value := range k.Values(cols) {
		keys.Outputs = append(keys.Outputs, plan.Computed("key", value))
	}
	return keys
}

// Same returns the condition that two rows with these Values conflict.
func (k *BoundKey) Same(left, right []plan.Expr) plan.Expr {
	same := &plan.And{}
	for i := range left {
		op := plan.Equal
		if k.NullsNotDistinct && i < len(k.Parts) {
			op = plan.NotDistinct
		}
		same.Terms = append(same.Terms, &plan.Compare{Op: op, Left: left[i], Right: right[i]})
	}
	return same
}
