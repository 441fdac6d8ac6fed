package ddl

import (
	"slices"
	"strings"

	"deltad/internal/sql/ast"
)

// The passes in which PostgreSQL runs the actions of one statement.
const (
	dropPass = iota
	typePass
	addPass
	attributePass
	keyPass
	foreignKeyPass
	lastPass
)

// passOf returns false for an action that PostgreSQL lacks, or would refuse for want of its column.
func (a *alteration) passOf(action ast.AlterAction) (int, bool) {
	switch action := action.(type) {
	case *ast.DropColumn:
		return dropPass, action.IfExists || a.m.Schema.Find(action.Column.String()) != nil
	case *ast.DropConstraint:
		return dropPass, true
	case *ast.AddColumn:
		return addPass, true
	case *ast.AlterColumn:
		switch exists := a.m.Schema.Find(action.Column.String()) != nil; {
		case action.Type != nil:
			return typePass, exists
		case action.DropDefault, action.DropIdentity, action.DropExpression, action.NotNull != nil && !*action.NotNull:
			return dropPass, exists
		}
		return attributePass, true
	case *ast.AddConstraint:
		if action.Constraint.Kind == ast.ForeignKey {
			return foreignKeyPass, true
		}
		return keyPass, true
	case *ast.ValidateConstraint, *ast.AlterConstraint, *ast.Tuning, *ast.SwitchTriggers, *ast.SwitchRowSecurity:
		return lastPass, true
	}
	return 0, false
}

// inPasses orders a statement's actions as PostgreSQL does, if it could run them. Else each sees what those before it did.
func (a *alteration) inPasses(actions []ast.AlterAction) []ast.AlterAction {
	passes := map[ast.AlterAction]int{}
	for _, action := range actions {
		pass, ok := a.passOf(action)
		if passes[action] = pass; !ok {
			return actions
		}
	}
	return slices.SortedStableFunc(slices.Values(actions), func(a, b ast.AlterAction) int { return passes[a] - passes[b] })
}

// typeChanges returns the first actions, as far as they only change the types of different columns.
func typeChanges(actions []ast.AlterAction) (changes []*ast.AlterColumn) {
	for _, action := range actions {
		c, ok := action.(*ast.AlterColumn)
		if !ok || c.Type == nil || len(c.Column) > 1 || c.Comment != nil || c.NotNull != nil || c.Placement != nil ||
			slices.ContainsFunc(changes, func(other *ast.AlterColumn) bool { return strings.EqualFold(other.Column.String(), c.Column.String()) }) {
			break
		}
		changes = append(changes, c)
	}
	return changes
}
