package foreign

import (
	"context"
	"errors"
	"strconv"

	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

func acts(action ast.KeyAction) bool { return action != "" && action != ast.KeyRestrict }

// Replaced is told of keys that may have left the parent with the rows that a statement overwrote. Others may have taken
// their place, so it runs no action.
func (l Link) Replaced(ex *run.Execution, keys Keys) { l.checkAtEnd(ex, keys, true) }

// Taken is told of the keys of the parent's rows that a statement has deleted, or has updated to the keys that follow them.
func (l Link) Taken(ex *run.Execution, keys Keys, updated bool) {
	action := l.OnDelete
	if updated {
		action = l.OnUpdate
	}
	if action == "" {
		l.checkAtEnd(ex, keys, true)
		return
	}
	ex.Later(func(ctx context.Context, ex *run.Execution) error {
		p, err := l.hold(ctx, ex, keys, true)
		if err != nil {
			return err
		}
		return p.act(ctx, action, keys, updated)
	})
}

func (p *pair) act(ctx context.Context, action ast.KeyAction, keys Keys, updated bool) error {
	children, err := p.children(ctx, keys)
	// The child's triggers for each statement fire even if no row changes.
	if children == nil && (err != nil || action == ast.KeyRestrict || len(p.ex.Txn.Catalog().Get(p.Child.ID).Triggers) == 0) {
		return err
	}
	if action == ast.KeyRestrict {
		key, err := p.first(ctx, children)
		if key == nil {
			return err
		}
		return p.violation(key, true)
	}
	rows := &plan.Project{Input: keys.node()}
	for i, c := range rows.Input.Columns() {
		rows.Outputs = append(rows.Outputs, plan.Computed(strconv.Itoa(i), plan.RefTo(c)))
	}
	err = p.ex.Follow(ctx, p.statement(action, updated), bind.Relation{Node: rows, Name: []string{keysName}, Columns: rows.Columns()})
	if e, ok := errors.AsType[*sqlerr.Error](err); ok && !p.ex.Names.MayRead(p.Child.Ref) { // it may show a row
		return sqlerr.New(e.Code, "the action of foreign key %q failed", p.Name).WithDetail("The whole error takes SELECT on table %s.", p.Child.Name)
	}
	// A default may be the very key that has gone, and a snapshot may lack some of the rows.
	if err == nil && (action == ast.KeySetDefault || p.ex.Txn.KeepsSnapshots()) {
		p.ex.Last(func(ctx context.Context, _ *run.Execution) error {
			if err := p.catchUp(ctx); err != nil {
				return err
			}
			return p.check(ctx, keys, true, true)
		})
	}
	return err
}

const childName, keysName = "child", "keys"

// statement returns the DELETE or UPDATE of the child that an action stands for.
func (p *pair) statement(action ast.KeyAction, updated bool) ast.Statement {
	key := func(i int) ast.Expr { return &ast.ColumnRef{Name: resolve.NameFrom(keysName, strconv.Itoa(i))} }
	var where ast.Expr
	var set []ast.Assignment
	for i, column := range p.Columns {
		equal := &ast.Binary{Op: "=", Left: &ast.ColumnRef{Name: resolve.NameFrom(childName, column)}, Right: key(i)}
		if where == nil {
			where = equal
		} else {
			where = &ast.Binary{Op: "and", Left: where, Right: equal}
		}
		if updated || p.SetColumns == nil || table.Lists(p.SetColumns, column) {
			values := map[ast.KeyAction]ast.Expr{ast.KeyCascade: key(len(p.Columns) + i), ast.KeySetNull: &ast.Literal{}, ast.KeySetDefault: &ast.Default{}}
			set = append(set, ast.Assignment{Target: resolve.NameFrom(column), Value: values[action]})
		}
	}
	child := ast.TableName{Name: p.ex.Names.NameOf(p.ex.Txn.Catalog().Get(p.Child.ID)), Alias: &ast.Alias{Name: ast.Ident{Name: childName}}}
	keys := &ast.TableName{Name: ast.Name{{}}, Loading: true}
	if action == ast.KeyCascade && !updated {
		return &ast.Delete{Table: child, Using: keys, Where: where}
	}
	return &ast.Update{Table: child, Set: set, From: keys, Where: where}
}
