package bind

import (
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// changesByPath is table_changes for a location.
const changesByPath = "table_changes_by_path"

// tableChanges binds table_changes('table', from [, to]). A bound is a version if it is an integer, and else a time.
func (s *site) tableChanges(t *ast.TableFunction) (plan.Node, *Scope, error) {
	if s.env.Changes == nil || t.Ordinality {
		return nil, nil, sqlerr.Unsupported("table_changes here").At(t.Call.Position())
	}
	args := t.Call.Args
	usage := errorAt(t.Call, sqlerr.InvalidParameterValue, "table_changes takes a table's name as a string, and one or two versions or times")
	if len(args) < 2 || len(args) > 3 {
		return nil, nil, usage
	}
	name, ok := args[0].Value.(*ast.Literal)
	if !ok || name.Kind != ast.StringLiteral {
		return nil, nil, usage
	}
	var bounds []plan.Expr
	for _, arg := range args[1:] {
		bound, err := s.Expr(s.ctx, nil, arg.Value, "table_changes")
		if err != nil {
			return nil, nil, err
		}
		as := types.Of(types.TimestampTZ)
		if _, untyped := bound.(*plan.Param); bound.Type().IsInteger() || untyped && bound.Type().Kind == types.Unknown {
			as = types.Of(types.BigInt)
		}
		if bound, err = s.Cast(bound, as); err != nil {
			return nil, nil, locate(err, arg.Value)
		}
		bounds = append(bounds, bound)
	}
	table := name.Text
	if functionName(t.Call) == changesByPath {
		table = "delta.`" + strings.ReplaceAll(table, "`", "``") + "`"
	}
	node, err := s.env.Changes(s.ctx, table, bounds, t.Stream)
	return derived(node, t.Alias, locate(err, t.Call))
}
