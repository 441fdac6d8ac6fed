package write

import (
	"context"
	"strings"

	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// HasKeys reports whether a write could break a key. Its rows must then be stored, and the table locked.
func (d *Definition) HasKeys() bool { return len(d.breakable) > 0 }

// KeyColumns returns the columns of a key from among those of the table.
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
	for _, key := range t.breakable {
		newKeys := t.KeyColumns(key, written.Columns())
		source := t.Read()
		source.Exclusive = true
		keys := t.KeyColumns(key, source.Columns())
		near, err := t.Near(ctx, written, newKeys, keys)
		if err != nil {
			return err
		}
		rows := &plan.Join{Kind: ast.SemiJoin, Left: &plan.Filter{Input: source.Scan, Condition: near}, Right: written, On: plan.AllEqual(keys, newKeys)}
		values, err := t.findDuplicate(ctx, rows, keys)
		if err != nil {
			return err
		} else if values == nil {
			continue
		}
		violation := t.duplicate(key, values, "duplicate key value violates unique constraint %q", "already exists")
		if set.Place != nil {
			words, err := set.Place.ofDuplicate(ctx, t.ex, set.Rows, newKeys, values[len(keys):])
			if violation.Message += words; err != nil {
				return err
			}
		}
		return violation
	}
	return nil
}

// ValidateKey fails if two rows of the table have the same key.
func (t *Target) ValidateKey(ctx context.Context, key table.Key) error {
	source := t.Read()
	source.Exclusive = true
	keys := t.KeyColumns(key, source.Columns())
	rows := &plan.Filter{Input: source.Scan, Condition: plan.AllEqual(keys, keys)} // NULLs are never duplicates
	values, err := t.findDuplicate(ctx, rows, keys)
	if values == nil {
		return err
	}
	return t.duplicate(key, values, "could not create unique index %q", "is duplicated")
}

// findDuplicate returns a key that several rows have, as text and then as it is, or nil.
func (t *Target) findDuplicate(ctx context.Context, rows plan.Node, keys []*plan.Column) ([]types.Value, error) {
	groups, count := plan.CountRows(rows, keys...)
	texts := &plan.Project{Input: plan.First(&plan.Filter{Input: groups, Condition: plan.Above(count, 1)})}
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

func (t *Target) duplicate(key table.Key, found []types.Value, message, verdict string) *sqlerr.Error {
	values := make([]string, len(key.Columns))
	for i := range values {
		values[i] = found[i].Text
	}
	violation := sqlerr.New(sqlerr.UniqueViolation, message, key.Name)
	if t.ex.Names.MayRead(t.Table.Ref) {
		violation = violation.WithDetail("Key (%s)=(%s) %s.", strings.Join(key.Columns, ", "), strings.Join(values, ", "), verdict)
	}
	violation.Table, violation.Constraint = t.ShortName(), key.Name
	return violation
}

// Near returns a condition on the table's columns, keys, that holds wherever they equal the values of a stored plan's
// columns. It is the range of those values, which lets a scan skip files.
func (t *Target) Near(ctx context.Context, stored plan.Node, values, keys []*plan.Column) (plan.Expr, error) {
	near := &plan.And{Terms: []plan.Expr{plan.Constant(types.BoolValue(true))}}
	bounds := &plan.Aggregate{Input: stored}
	var comparisons []*plan.Compare
	for i, c := range values {
		if c.Type.IsNested() || c.Type.Kind == types.Char {
			continue
		}
		bounds.Measures = append(bounds.Measures, Extreme("min", c), Extreme("max", c))
		comparisons = append(comparisons,
			&plan.Compare{Op: plan.GreaterOrEqual, Left: plan.RefTo(keys[i])}, &plan.Compare{Op: plan.LessOrEqual, Left: plan.RefTo(keys[i])})
	}
	if len(comparisons) == 0 {
		return near, nil
	}
	rows, err := t.ex.All(ctx, bounds)
	if err != nil {
		return nil, err
	}
	for i, c := range comparisons {
		c.Right = plan.Constant(rows[0][i])
		near.Terms = append(near.Terms, c)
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
