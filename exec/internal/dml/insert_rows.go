package dml

import (
	"context"
	"errors"
	"slices"

	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// withoutStars returns an INSERT whose VALUES name each field where they had NEW.* or the like.
func withoutStars(ctx context.Context, r *resolve.Resolver, stmt *ast.Insert) (*ast.Insert, error) {
	if stmt.Source == nil {
		return stmt, nil
	}
	values, ok := stmt.Source.Body.(*ast.Values)
	if !ok || !slices.ContainsFunc(values.Rows, bind.HasStar) {
		return stmt, nil
	}
	b, spelled := r.Binder(), &ast.Values{Pos: values.Pos}
	for _, row := range values.Rows {
		row, err := b.SpellStars(ctx, row)
		if err != nil {
			return nil, err
		}
		spelled.Rows = append(spelled.Rows, row)
	}
	insert, source := *stmt, *stmt.Source
	insert.Source, source.Body = &source, spelled
	return &insert, nil
}

// bindRows aligns the source of an INSERT to the table.
func (ins *insert) bindRows(ctx context.Context) (write.Rows, error) {
	q := ins.stmt.Source
	if q == nil {
		return write.Rows{Input: plan.OneRow(), Variants: []write.Variant{ins.newVariant(nil)}}, nil
	}
	values, _ := q.Body.(*ast.Values)
	if q.With != nil || q.OrderBy != nil || q.Limit != nil || q.Offset != nil || ins.stmt.ByName {
		values = nil
	}
	names := ins.stmt.Columns
	if ins.views != nil {
		var err error
		if names, err = namesInView(ctx, ins.b, ins.stmt, ins.views.names); err != nil {
			return write.Rows{}, err
		}
	} else if evolving := ins.evolves(ins.stmt.SchemaEvolution); ins.stmt.ByName || evolving && !hasDefault(values) {
		// The source's own names and types come first here. It is bound again below, when the columns are known.
		probe, err := ins.b.Query(ctx, q)
		if err != nil {
			return write.Rows{}, err
		}
		if ins.stmt.ByName {
			names = nil
			for _, c := range probe.Columns() {
				names = append(names, ast.Ident{Name: c.Name})
			}
		}
		if evolving {
			if err := ins.evolve(ctx, probe.Columns(), names, values != nil); err != nil {
				return write.Rows{}, err
			}
		}
	}
	positions, err := ins.positions(names)
	if err != nil {
		return write.Rows{}, err
	}
	if ins.listed = values != nil; ins.listed {
		return ins.bindValues(ctx, values, positions)
	}
	want := make([]types.Type, len(positions))
	for i, column := range positions {
		want[i] = ins.target.Columns[column].SQL
	}
	source, err := ins.b.Source(ctx, q, want)
	if err != nil {
		return write.Rows{}, err
	}
	if err := ins.checkWidth(len(source.Columns()), len(positions), names != nil, q.Position()); err != nil {
		return write.Rows{}, err
	}
	variant := ins.newVariant(nil)
	for i, c := range source.Columns() {
		if variant.Values[positions[i]], err = ins.supply(positions[i], plan.RefTo(c)); err != nil {
			return write.Rows{}, err
		}
	}
	return write.Rows{Input: source, Variants: []write.Variant{variant}}, nil
}

// namesInView returns the columns of a view that an INSERT with a source gives values. first lists the view's first ones.
func namesInView(ctx context.Context, b *bind.Binder, stmt *ast.Insert, first func(n int) []ast.Ident) (names []ast.Ident, _ error) {
	if stmt.Columns != nil {
		return stmt.Columns, nil
	} else if values, ok := stmt.Source.Body.(*ast.Values); ok && !stmt.ByName {
		return first(len(values.Rows[0])), nil
	}
	probe, err := b.Source(ctx, stmt.Source, nil)
	if err != nil {
		return nil, err
	} else if !stmt.ByName {
		return first(len(probe.Columns())), nil
	}
	for _, c := range probe.Columns() {
		names = append(names, ast.Ident{Name: c.Name})
	}
	return names, nil
}

func hasDefault(values *ast.Values) bool {
	return values != nil && slices.ContainsFunc(slices.Concat(values.Rows...), isDefault)
}

func isDefault(e ast.Expr) bool {
	_, ok := e.(*ast.Default)
	return ok
}

// evolve adds what the source has and the table lacks. Without names the source's columns go by position, and those
// past the table's last keep their own names, which VALUES does not have.
func (ins *insert) evolve(ctx context.Context, source []*plan.Column, names []ast.Ident, nameless bool) error {
	positions, _ := ins.positions(nil) // only names can be wrong
	var incoming []*plan.Column
	for i, c := range source {
		switch {
		case i < len(names):
			incoming = append(incoming, &plan.Column{Name: names[i].Name, Type: c.Type})
		case names == nil && i >= len(positions) && !nameless:
			incoming = append(incoming, c)
		case names == nil && i < len(positions) && corresponds(c.Type, ins.target.Columns[positions[i]].SQL):
			incoming = append(incoming, &plan.Column{Name: ins.target.Columns[positions[i]].Name, Type: c.Type})
		}
	}
	return ins.target.BindEvolution(ctx, ins.r, incoming)
}

// corresponds is false for a struct that is given by position under other names, and so has not grown.
func corresponds(a, b types.Type) bool {
	if a.Elem != nil && b.Elem != nil {
		return corresponds(*a.Elem, *b.Elem)
	}
	return a.Fields == nil || slices.ContainsFunc(a.Fields, func(f types.Field) bool { return plan.FieldIndex(b, f.Name) >= 0 })
}

func withEvolutionHint(err error) error {
	if e, ok := errors.AsType[*sqlerr.Error](err); ok {
		e.Hint = "Add it with ALTER TABLE ... ADD COLUMN, or let the statement add it WITH SCHEMA EVOLUTION."
	}
	return err
}

func (e *edit) checkWidth(have, want int, listed bool, position int) error {
	switch {
	case have > want:
		return sqlerr.New(sqlerr.SyntaxError, "INSERT has more expressions than target columns").
			WithDetail("[DELTA_METADATA_MISMATCH] It gives %d values for %d columns of table %s.", have, want, e.target.Name()).At(position)
	case have < want && (listed || e.r.Settings().Dialect == ast.Spark):
		return sqlerr.New(sqlerr.SyntaxError, "INSERT has more target columns than expressions").At(position)
	}
	return nil
}

func (ins *insert) newVariant(when plan.Expr) write.Variant {
	variant := ins.target.NewVariant(when)
	for i, value := range ins.static {
		variant.Values[i] = value
	}
	return variant
}

func (ins *insert) supply(column int, e plan.Expr) (plan.Expr, error) {
	if identity, _ := ins.target.Columns[column].IsIdentity(); identity && ins.stmt.OverridingUser {
		return nil, nil
	}
	if ins.stmt.ByName {
		return ins.target.Supply(column, e)
	}
	return ins.target.SupplyInOrder(column, e, ins.evolves(ins.stmt.SchemaEvolution))
}

// bindValues casts each value by itself. Rows that have DEFAULT in the same places share a variant.
func (ins *insert) bindValues(ctx context.Context, values *ast.Values, positions []int) (write.Rows, error) {
	width := len(values.Rows[0])
	if err := ins.checkWidth(width, len(positions), ins.stmt.Columns != nil, values.Position()); err != nil {
		return write.Rows{}, err
	}
	input := &plan.Values{}
	for _, column := range positions[:width] {
		c := ins.target.Columns[column]
		input.Cols = append(input.Cols, &plan.Column{Name: c.Name, Type: c.SQL})
	}
	pattern := run.Col("pattern", types.Int)
	input.Cols = append(input.Cols, pattern)
	rows := write.Rows{Input: input}
	patterns := map[string]int{}
	for _, row := range values.Rows {
		if len(row) != width {
			return rows, sqlerr.New(sqlerr.SyntaxError, "VALUES lists must all be the same length").At(row[0].Position())
		}
		cells, omitted := make([]plan.Expr, width), make([]byte, width)
		for i, value := range row {
			var err error
			if cells[i], err = ins.value(ctx, nil, value, func(e plan.Expr) (plan.Expr, error) { return ins.supply(positions[i], e) }); err != nil {
				return rows, err
			}
			if cells[i] == nil {
				cells[i], omitted[i] = plan.Constant(types.NullOf(input.Cols[i].Type)), 1
			}
		}
		number, seen := patterns[string(omitted)]
		if !seen {
			number = len(patterns)
			patterns[string(omitted)] = number
			variant := ins.newVariant(plan.Is(pattern, number))
			for i := range row {
				if omitted[i] == 0 {
					variant.Values[positions[i]] = plan.RefTo(input.Cols[i])
				}
			}
			rows.Variants = append(rows.Variants, variant)
		}
		input.Rows = append(input.Rows, append(cells, plan.Constant(types.IntValue(int32(number)))))
	}
	if len(rows.Variants) == 1 {
		rows.Variants[0].When = nil
	}
	return rows, nil
}
