// Package foreign enforces foreign keys.
//
// A write tells which values its rows have given to a key, or have taken from the table that one refers to. Both come to
// the same test, at the end of the statement or of the transaction: no row of the child has such a value unless the
// parent has it too.
//
// Both sides lock the value in the child, and then read all that is committed. So of two transactions that would leave an
// orphan together, the later sees the earlier, and a child's writer needs neither the lock nor the lease of the parent.
package foreign

import (
	"cmp"
	"context"
	"slices"

	"deltad/catalog"
	"deltad/exec/internal/index"
	"deltad/exec/internal/lock"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Link is an enforced foreign key, and the table that has it.
type Link struct {
	table.Key
	Child *txn.Table
}

// To returns the foreign keys that refer to a table, which is locked.
func To(ctx context.Context, ex *run.Execution, parent catalog.ID) (links []Link, _ error) {
	for _, o := range ex.Txn.Catalog().Referrers(parent) {
		child := ex.TableOf(o)
		view, err := current(ctx, child)
		if err != nil {
			return nil, err
		}
		keys, err := table.Keys(view.Snapshot.Metadata())
		if err != nil {
			return nil, err
		}
		for _, key := range keys {
			if key.Refers() && key.Parent == parent {
				links = append(links, Link{key, child})
			}
		}
	}
	return links, nil
}

func current(ctx context.Context, tb *txn.Table) (txn.View, error) {
	if err := tb.LoadDefinition(ctx); err != nil {
		return txn.View{}, err
	}
	return tb.Current(ctx)
}

func (l Link) constraint() txn.Constraint { return txn.Constraint{Table: l.Child.ID, Name: l.Name} }

// side is one of the two tables of a link.
type side struct {
	*txn.Table
	view txn.View
	// places and types are those of the key's columns.
	places []int
	types  []types.Type
}

func sideOf(ctx context.Context, tb *txn.Table, columns []string) (s side, _ error) {
	if err := tb.LoadDefinition(ctx); err != nil {
		return s, err
	}
	s.Table, s.view = tb, tb.View()
	schema := s.view.Snapshot.Schema()
	for _, name := range columns {
		i := schema.Index(name)
		if i < 0 {
			return s, sqlerr.New(sqlerr.InvalidForeignKey, "a foreign key needs column %q of table %s", name, tb.Name)
		}
		s.places, s.types = append(s.places, i), append(s.types, table.TypeOf(schema.Fields[i]))
	}
	return s, nil
}

// read returns a scan of the table, and the key's columns in it.
func (s side) read(ex *run.Execution) (plan.Node, []*plan.Column) {
	source := ex.Scans.ReadView(s.Table, s.view)
	all, cols := source.Columns(), make([]*plan.Column, len(s.places))
	for i, place := range s.places {
		cols[i] = all[place]
	}
	return source.Scan, cols
}

func (s side) isEmpty() bool { return s.view.Snapshot.NumFiles() == 0 && !s.view.HasEdits() }

// pair is a link with both of its tables.
type pair struct {
	Link
	ex            *run.Execution
	child, parent side
}

func (l Link) open(ctx context.Context, ex *run.Execution) (p *pair, err error) {
	o := ex.Txn.Catalog().Get(l.Parent)
	if o == nil || o.Table == nil {
		return nil, sqlerr.New(sqlerr.InvalidForeignKey, "the table that foreign key %q of table %s refers to does not exist", l.Name, l.Child.Name).
			WithHint("Remove the key with ALTER TABLE ... DROP CONSTRAINT.")
	}
	p = &pair{Link: l, ex: ex}
	if p.child, err = sideOf(ctx, l.Child, l.Columns); err == nil {
		p.parent, err = sideOf(ctx, ex.TableOf(o), l.RefColumns)
	}
	return p, err
}

// catchUp makes both sides show all that is committed.
func (p *pair) catchUp(ctx context.Context) (err error) {
	if p.child.view, err = current(ctx, p.child.Table); err == nil {
		p.parent.view, err = current(ctx, p.parent.Table)
	}
	return err
}

// isExact reports whether values of the two sides are equal just if their cells are.
func (p *pair) isExact() bool {
	return slices.EqualFunc(p.child.types, p.parent.types, func(a, b types.Type) bool {
		return index.CanBeKey(a) && index.CanBeKey(b) && (a.Equal(b) || a.IsInteger() && b.IsInteger() || a.IsNetwork() && b.IsNetwork() || isUnpadded(a) && isUnpadded(b))
	})
}

func isUnpadded(t types.Type) bool { return t.Kind == types.Text || t.Kind == types.Varchar }

// valueOf returns a key in a form that no other key of the child has.
func (p *pair) valueOf(key []types.Value) index.Value {
	cells := index.NewKey(p.child.places, false).With(func(i int) index.Cell { return index.CellOf(&key[i]) })
	return index.Value(p.Name) + "\x00" + cells
}

// lock holds some values against the other side. Where they are many it holds the child.
func (p *pair) lock(ctx context.Context, keys [][]types.Value, mode lock.Mode) error {
	whole := keys == nil || !p.isExact()
	tableMode := lock.Intent
	if keys == nil || whole && mode == lock.Exclusive {
		tableMode = lock.Share
	}
	p.ex.Rest()
	if err := p.Child.Lock(ctx, tableMode, ast.Block); err != nil || whole || p.Child.IsHeld() {
		return err
	}
	values := make([]index.Value, len(keys))
	for i, key := range keys {
		values[i] = p.valueOf(key)
	}
	slices.Sort(values) // so that two statements are never in a deadlock by these alone
	for _, value := range slices.Compact(values) {
		if err := p.Child.LockReference(ctx, value, mode); err != nil {
			return err
		}
	}
	return nil
}

// shareParents does what FOR KEY SHARE would, where the link refers to the key by which the parent's rows are locked.
func (p *pair) shareParents(ctx context.Context, keys [][]types.Value) error {
	row := p.parent.Indexes().Keys.Row
	if row == nil || !slices.Equal(row.Columns, p.parent.places) || !p.isExact() || p.Child.IsHeld() {
		return nil
	}
	p.ex.Rest()
	for _, key := range keys {
		if err := p.parent.ShareKey(ctx, row.With(func(i int) index.Cell { return index.CellOf(&key[i]) })); err != nil {
			return err
		}
	}
	return nil
}

// Validate fails unless the parent has the key that the link refers to, and with rows also unless all rows of the child,
// which is held, keep to it. The parent's writers wait until the transaction ends, and then know of the link.
func (l Link) Validate(ctx context.Context, ex *run.Execution, rows bool) error {
	p, err := l.open(ctx, ex)
	if err != nil {
		return err
	}
	if err := p.parent.Lock(ctx, lock.Share, ast.Block); err != nil {
		return err
	}
	if p, err = l.open(ctx, ex); err != nil {
		return err
	}
	if err := cmp.Or(p.checkDefinition(), p.catchUp(ctx)); err != nil || !rows {
		return err
	}
	return p.check(ctx, Keys{}, false, false)
}

func (p *pair) checkDefinition() error {
	keys, err := table.Keys(p.parent.view.Snapshot.Metadata())
	if err == nil && !slices.ContainsFunc(keys, func(k table.Key) bool { return k.Serves(p.RefColumns) }) {
		return sqlerr.New(sqlerr.InvalidForeignKey, "there is no unique constraint matching given keys for referenced table %q", p.ex.Names.ShortName(p.parent.Ref)).
			WithDetail("Foreign key %q needs one that is enforced, and not deferrable.", p.Name)
	}
	for i, a := range p.child.types {
		b := p.parent.types[i]
		alike := a.Kind == b.Kind || a.IsString() && b.IsString() || a.IsNetwork() && b.IsNetwork() || a.IsMoment() && b.IsMoment() || a.IsInteger() && b.IsNumeric() || a.IsNumeric() && b.IsFloat()
		if _, err := p.ex.Env().Binder().Call("=", plan.RefTo(&plan.Column{Type: a}), plan.RefTo(&plan.Column{Type: b})); err != nil || !alike {
			return sqlerr.New(sqlerr.DatatypeMismatch, "foreign key constraint %q cannot be implemented", p.Name).
				WithDetail("Key columns %q and %q are of incompatible types: %s and %s.", p.Columns[i], p.RefColumns[i], a.Name(), b.Name())
		}
	}
	return err
}
