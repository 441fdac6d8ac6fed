package write

import (
	"context"
	"strings"

	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// HasKeys reports whether a write could break a key. Its rows must then be stored, and the table or their keys locked.
func (d *Definition) HasKeys() bool { return len(d.breakable)+len(d.references) > 0 }

// KeyColumns returns the columns of a plain key from among those of the table.
func (d *Definition) KeyColumns(key table.Key, cols []*plan.Column) []*plan.Column {
	picked := make([]*plan.Column, len(key.Columns))
	for i, name := range key.Columns {
		picked[i] = cols[d.Snapshot.Schema().Index(name)]
	}
	return picked
}

// checkKeys fails if one of the rows of a change set, which is staged, has the key of another row. Duplicates among other
// rows, which other engines may have written, do not count.
func (t *Target) checkKeys(ctx context.Context, set *ChangeSet) error {
	written := set.New
	for _, unbound := range t.breakable {
		if c := (txn.Constraint{Table: t.Table.ID, Name: unbound.Name}); c.Table != 0 && t.ex.Txn.IsDeferred(c, unbound.Timing) {
			t.ex.Txn.Defer(txn.Check{Constraint: c})
			continue
		}
		source := t.Read()
		source.Exclusive = true
		key, err := t.BindKey(ctx, unbound, source.Columns())
		if err != nil {
			return err
		}
		near, err := t.Near(ctx, key, written, written.Columns(), source.Columns())
		if err != nil {
			return err
		}
		all, fresh := key.Project(&plan.Filter{Input: source.Scan, Condition: near}, source.Columns()), key.Project(written, written.Columns())
		keys := all.Columns()
		rows := &plan.Join{Kind: ast.SemiJoin, Left: all, Right: fresh, On: key.Same(plan.Refs(keys), plan.Refs(fresh.Columns()))}
		values, err := t.findDuplicate(ctx, rows, keys)
		if err != nil {
			return err
		} else if values == nil {
			continue
		}
		violation := t.violation(key, values)
		if set.Place != nil {
			var repeated []plan.Expr
			for _, value := range values[len(keys):] {
				repeated = append(repeated, plan.Constant(value))
			}
			words, err := set.Place.ofDuplicate(ctx, t.ex, set.Rows, key.Same(key.Values(written.Columns()), repeated))
			if violation.Message += words; err != nil {
				return err
			}
		}
		return violation
	}
	return nil
}

// ValidateKey fails if two rows of the table have the same key, or if one breaks a foreign key that is not NotValid.
func (t *Target) ValidateKey(ctx context.Context, unbound table.Key) error {
	if unbound.Kind == table.ForeignKey {
		return t.link(unbound).Validate(ctx, t.ex, !unbound.NotValid)
	}
	key, values, err := t.anyDuplicate(ctx, unbound)
	if values == nil {
		return err
	}
	return t.duplicate(key, values, "could not create unique index %q", "is duplicated")
}

// anyDuplicate is findDuplicate among all rows.
func (t *Target) anyDuplicate(ctx context.Context, unbound table.Key) (*BoundKey, []types.Value, error) {
	source := t.Read()
	source.Exclusive = true
	key, err := t.BindKey(ctx, unbound, source.Columns())
	if err != nil {
		return nil, nil, err
	}
	all := key.Project(source.Scan, source.Columns())
	keys := plan.Refs(all.Columns())
	rows := &plan.Filter{Input: all, Condition: key.Same(keys, keys)} // leaves out the rows that conflict with none
	values, err := t.findDuplicate(ctx, rows, all.Columns())
	return key, values, err
}

// findDuplicate returns a key that several rows have, as text and then as it is, or nil.
func (t *Target) findDuplicate(ctx context.Context, rows plan.Node, keys []*plan.Column) ([]types.Value, error) {
	groups, count := plan.CountRows(rows, keys...)
	return t.spell(ctx, plan.First(&plan.Filter{Input: groups, Condition: plan.Above(count, 1)}), keys)
}

// spell returns the key of the first of some rows, as text and then as it is, or nil.
func (t *Target) spell(ctx context.Context, rows plan.Node, keys []*plan.Column) ([]types.Value, error) {
	texts := &plan.Project{Input: rows}
	for _, c := range keys {
		text, err := t.env().Binder().Cast(plan.RefTo(c), types.Of(types.Text))
		if err != nil {
			return nil, err
		}
		texts.Outputs = append(texts.Outputs, plan.Computed(c.Name, text))
	}
	texts.Outputs = append(texts.Outputs, plan.Keep(keys)...)
	found, err := t.ex.All(ctx, texts)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

func (t *Target) violation(key *BoundKey, found []types.Value) *sqlerr.Error {
	return t.duplicate(key, found, "duplicate key value violates unique constraint %q", "already exists")
}

func (t *Target) duplicate(key *BoundKey, found []types.Value, message, verdict string) *sqlerr.Error {
	values := make([]string, len(key.Parts))
	for i := range values {
		if values[i] = found[i].Text; found[i].Null {
			values[i] = "null"
		}
	}
	violation := sqlerr.New(sqlerr.UniqueViolation, message, key.Name)
	if t.ex.Names.MayRead(t.Table.Ref) {
		violation = violation.WithDetail("Key (%s)=(%s) %s.", key.PartsText(func(name string) string { return name }), strings.Join(values, ", "), verdict)
	}
	violation.Table, violation.Constraint = t.ShortName(), key.Name
	return violation
}

// Near returns a condition on the table's columns, cols, that holds for each row that has the key of one of a stored
// plan's, whose columns are values. It is the range of the key's plain columns, which lets a scan skip files.
func (t *Target) Near(ctx context.Context, key *BoundKey, stored plan.Node, values, cols []*plan.Column) (plan.Expr, error) {
	near := &plan.And{Terms: []plan.Expr{plan.Constant(types.BoolValue(true))}}
	if key.Where != nil {
		near.Terms = append(near.Terms, over(key.Where, key.cols, cols))
	}
	bounds := &plan.Aggregate{Input: stored}
	var bounded []*plan.Column
	for _, part := range key.Parts {
		if i := positionOf(part, key.cols); i >= 0 && !part.Type().IsNested() && part.Type().Kind != types.Char {
			bounds.Measures = append(bounds.Measures, Extreme("min", values[i]), Extreme("max", values[i]))
			bounded = append(bounded, cols[i])
		}
	}
	if bounded == nil {
		return near, nil
	}
	rows, err := t.ex.All(ctx, bounds)
	if err != nil {
		return nil, err
	}
	for i, c := range bounded {
		between := []plan.Expr{
			&plan.Compare{Op: plan.GreaterOrEqual, Left: plan.RefTo(c), Right: plan.Constant(rows[0][2*i])},
			&plan.Compare{Op: plan.LessOrEqual, Left: plan.RefTo(c), Right: plan.Constant(rows[0][2*i+1])},
		}
		if key.NullsNotDistinct {
			between = []plan.Expr{&plan.Or{Terms: []plan.Expr{&plan.And{Terms: between}, &plan.IsNull{Operand: plan.RefTo(c)}}}}
		}
		near.Terms = append(near.Terms, between...)
	}
	return near, nil
}

// Extreme returns the min or max of a column.
func Extreme(name string, c *plan.Column) *plan.Measure {
	return &plan.Measure{
		Column: &plan.Column{Name: name, Type: c.Type},
		Call:   &plan.Call{Name: name, Args: []plan.Expr{plan.RefTo(c)}, Result: c.Type, DuckDB: name + "{$1}"},
	}
}

// ValidateKeys is ValidateKey for every key that is enforced.
func (t *Target) ValidateKeys(ctx context.Context) error {
	for _, key := range t.enforcedKeys() {
		if err := t.ValidateKey(ctx, key); err != nil {
			return err
		}
	}
	return nil
}
