package dml

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/trigger"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// instead is a write to a view whose INSTEAD OF triggers take the rows.
type instead struct {
	r     *resolve.Resolver
	b     *bind.Binder
	on    *catalog.Object
	views views
	name  ast.TableName
	with  func(plan.Node) plan.Node
	// view is its rows, and rows what the triggers are given.
	view bind.Relation
	rows trigger.Rows
	// values has what the statement gives each column of the view, or nil.
	values []plan.Expr
	// other is what FROM or USING adds.
	other *bind.Scope
}

func startInstead(ctx context.Context, r *resolve.Resolver, way resolve.Way, name ast.TableName, with *ast.With, event ast.Events) (w *instead, err error) {
	w = &instead{r: r, b: r.Binder(), on: way.Instead, views: way.Layers, name: name, rows: trigger.Rows{Event: event}}
	if w.view, err = way.Written(ctx); err != nil {
		return nil, err
	}
	w.values = make([]plan.Expr, len(w.view.Columns))
	w.with, err = w.b.With(ctx, with)
	return w, err
}

// scope returns that of the statement's target, given the columns of the outermost view.
func (w *instead) scope(cols []*plan.Column) *bind.Scope {
	relation := bind.Relation{Name: w.view.Name, Columns: cols}
	if w.views != nil {
		relation.Name = w.views[0].Qualifiers(w.name.Name)
	}
	return bind.NewScope(relation, w.name.Alias)
}

func (w *instead) column(name ast.Ident, need catalog.Privileges) (int, error) {
	name, err := w.views.base(name, need)
	i := slices.IndexFunc(w.view.Columns, func(c *plan.Column) bool { return strings.EqualFold(c.Name, name.Name) })
	if err == nil && i < 0 {
		err = sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name.Name, w.on.Name).At(name.Position())
	}
	return i, err
}

// defaultOf returns that of a column, which is NULL unless a view says otherwise.
func (w *instead) defaultOf(ctx context.Context, column int) (plan.Expr, error) {
	c := w.view.Columns[column]
	value, err := w.views.defaultOf(ctx, w.r, c.Name, c.Type)
	if value == nil && err == nil {
		value, err = w.r.ViewDefault(ctx, w.on, column, c.Type)
	}
	return cmp.Or(value, plan.Constant(types.NullOf(c.Type))), err
}

func (w *instead) value(ctx context.Context, scope *bind.Scope, e ast.Expr, column int) (plan.Expr, error) {
	c := w.view.Columns[column]
	if isDefault(e) {
		return w.defaultOf(ctx, column)
	}
	bound, err := w.b.Expr(ctx, scope, e, "a column's new value")
	if err != nil {
		return nil, err
	}
	bound, err = w.b.Assign(bound, c.Type, c.Name)
	return bound, sqlerr.Locate(err, e.Position())
}

func insertInstead(ctx context.Context, r *resolve.Resolver, way resolve.Way, stmt *ast.Insert) (*run.Plan, error) {
	if stmt.OnConflict != nil {
		return nil, sqlerr.Unsupported("ON CONFLICT on a view with an INSTEAD OF trigger")
	}
	w, err := startInstead(ctx, r, way, stmt.Table, stmt.With, ast.OnInsert)
	if err != nil {
		return nil, err
	}
	if w.rows.Node = plan.OneRow(); stmt.Source != nil {
		if err := w.bindSource(ctx, stmt); err != nil {
			return nil, err
		}
	}
	return w.plan(ctx, "INSERT 0", stmt.Returning)
}

func (w *instead) bindSource(ctx context.Context, stmt *ast.Insert) error {
	outermost := w.views
	if outermost == nil {
		outermost = views{{View: w.on}}
	}
	names, err := namesInView(ctx, w.b, stmt, outermost.names)
	if err != nil {
		return err
	}
	positions, want := make([]int, len(names)), make([]types.Type, len(names))
	for i, name := range names {
		if positions[i], err = w.column(name, catalog.MayInsert); err != nil {
			return err
		} else if slices.Contains(positions[:i], positions[i]) {
			return duplicateColumn(name)
		}
		want[i] = w.view.Columns[positions[i]].Type
	}
	if values, ok := stmt.Source.Body.(*ast.Values); ok && hasDefault(values) {
		w.rows.Node, err = w.bindValues(ctx, values, positions)
	} else {
		w.rows.Node, err = w.b.Source(ctx, stmt.Source, want)
	}
	if err != nil {
		return err
	} else if len(w.rows.Node.Columns()) != len(names) {
		return errWidth(stmt.Source.Position())
	}
	for i, c := range w.rows.Node.Columns() {
		if w.values[positions[i]], err = w.b.Assign(plan.RefTo(c), want[i], names[i].Name); err != nil {
			return err
		}
	}
	return nil
}

func errWidth(position int) error {
	return sqlerr.New(sqlerr.SyntaxError, "INSERT must have as many expressions as target columns").At(position)
}

func (w *instead) bindValues(ctx context.Context, values *ast.Values, positions []int) (_ plan.Node, err error) {
	list := &plan.Values{}
	for _, column := range positions {
		list.Cols = append(list.Cols, new(*w.view.Columns[column]))
	}
	for _, row := range values.Rows {
		if len(row) != len(positions) {
			return nil, errWidth(row[0].Position())
		}
		cells := make([]plan.Expr, len(row))
		for i, value := range row {
			if cells[i], err = w.value(ctx, nil, value, positions[i]); err != nil {
				return nil, err
			}
		}
		list.Rows = append(list.Rows, cells)
	}
	return list, nil
}

// bindMatches binds the rows of the view that a WHERE picks, and returns their scope.
func (w *instead) bindMatches(ctx context.Context, from ast.TableExpr, where ast.Expr) (*bind.Scope, error) {
	rows, cols, err := w.views.visible(ctx, w.view.Node, w.view.Columns)
	if err != nil {
		return nil, err
	}
	if from != nil {
		var other plan.Node
		if other, w.other, err = w.b.From(ctx, from); err != nil {
			return nil, err
		}
		rows = &plan.Join{Left: rows, Right: other}
	}
	scope := w.scope(cols).Join(w.other)
	if where != nil {
		condition, err := w.b.Condition(ctx, scope, where, "WHERE")
		if err != nil {
			return nil, err
		}
		rows = &plan.Filter{Input: rows, Condition: condition}
	}
	w.rows.Node, w.rows.Old = rows, w.view.Columns
	return scope, nil
}

func updateInstead(ctx context.Context, r *resolve.Resolver, way resolve.Way, stmt *ast.Update) (*run.Plan, error) {
	w, err := startInstead(ctx, r, way, stmt.Table, stmt.With, ast.OnUpdate)
	if err != nil {
		return nil, err
	}
	scope, err := w.bindMatches(ctx, stmt.From, stmt.Where)
	if err != nil {
		return nil, err
	}
	for _, a := range stmt.Set {
		i, err := w.column(a.Target[0], catalog.MayUpdate)
		switch {
		case err != nil:
			return nil, err
		case len(a.Target) > 1 || a.Subscripts != nil:
			return nil, sqlerr.Unsupported("setting a part of a column of a view with an INSTEAD OF trigger").At(a.Target[0].Position())
		case w.values[i] != nil:
			return nil, sqlerr.New(sqlerr.SyntaxError, "multiple assignments to same column %q", a.Target.String())
		}
		if w.values[i], err = w.value(ctx, scope, a.Value, i); err != nil {
			return nil, err
		}
	}
	return w.plan(ctx, "UPDATE", stmt.Returning)
}

func deleteInstead(ctx context.Context, r *resolve.Resolver, way resolve.Way, stmt *ast.Delete) (*run.Plan, error) {
	w, err := startInstead(ctx, r, way, stmt.Table, stmt.With, ast.OnDelete)
	if err == nil {
		_, err = w.bindMatches(ctx, stmt.Using, stmt.Where)
	}
	if err != nil {
		return nil, err
	}
	return w.plan(ctx, "DELETE", stmt.Returning)
}

// bindNew adds the new rows, and returns the names of the columns that the statement sets.
func (w *instead) bindNew(ctx context.Context) (assigned []string, err error) {
	var outputs []plan.Output
	for i, c := range w.view.Columns {
		value := w.values[i]
		switch {
		case value != nil:
			assigned = append(assigned, c.Name)
		case w.rows.Event == ast.OnInsert:
			if value, err = w.defaultOf(ctx, i); err != nil {
				return nil, err
			}
		default:
			value = plan.RefTo(c)
		}
		outputs = append(outputs, plan.Output{Column: &plan.Column{Name: c.Name, Type: c.Type}, Expr: value})
		w.rows.New = append(w.rows.New, outputs[i].Column)
	}
	w.rows.Node = w.with(plan.Extend(w.rows.Node, outputs...))
	return assigned, nil
}

func (w *instead) plan(ctx context.Context, tag string, returning []ast.SelectItem) (*run.Plan, error) {
	if w.r.Settings().Idempotent {
		return nil, sqlerr.Unsupported("an idempotent write to a view with an INSTEAD OF trigger")
	}
	assigned, err := w.bindNew(ctx)
	if err != nil {
		return nil, err
	}
	triggers, err := trigger.Bind(ctx, w.r, w.on, w.view.Columns, w.rows.Event, assigned)
	if err != nil {
		return nil, err
	}
	taken := &plan.Values{Cols: w.rows.Node.Columns()}
	broken, err := w.bindChecks(ctx, taken)
	if err != nil {
		return nil, err
	}
	p := &run.Plan{Query: w.rows.Node, Local: true}
	p.Target = &run.Target{Operation: operationOf(tag), Ref: &txn.Ref{ID: w.on.ID, Name: w.on.Name}}
	var result plan.Node
	if len(returning) > 0 {
		rows, cols, err := w.views.over(ctx, plan.Pick(taken, taken.Cols...), w.rows.New, nil)
		if err == nil {
			result, err = w.b.Select(ctx, rows, w.scope(cols).Join(w.other), returning)
		}
		if err != nil {
			return nil, err
		}
		p.Returning, p.Columns = result.Columns(), run.ColumnsOf(result.Columns(), p.Query)
	}
	p.Run = func(ctx context.Context, ex *run.Execution) (outcome run.Outcome, _ error) {
		if err := triggers.Begin(ctx, ex); err != nil {
			return outcome, err
		}
		defer triggers.End(ex)
		err := triggers.Before(ctx, ex, w.rows, trigger.Writer{Write: func(ctx context.Context, rows plan.Node, count int64) (err error) {
			if outcome.Tag = tag + " " + strconv.FormatInt(count, 10); broken != nil {
				_, err = ex.Count(ctx, plan.Substitute(broken, taken, rows))
			}
			if result != nil && err == nil {
				outcome.Rows, _, err = ex.StoreResult(ctx, w.with(plan.Substitute(result, taken, rows)))
			}
			return err
		}})
		return outcome, err
	}
	return p, nil
}

// bindChecks returns a plan that fails on a row which breaks a CHECK OPTION, or nil.
func (w *instead) bindChecks(ctx context.Context, taken plan.Node) (plan.Node, error) {
	rows, violations, err := w.views.checkOptions(ctx, taken, w.rows.New)
	if violations == nil || w.rows.Event == ast.OnDelete {
		return nil, err
	}
	for _, v := range violations {
		rows = mustHold(rows, &plan.Not{Operand: v.When}, v.Error)
	}
	return rows, err
}
