package load

import (
	"context"
	"slices"

	"deltad/exec/internal/run"
	"deltad/internal/datafile"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

func textCall(name, template string, args ...plan.Expr) plan.Expr {
	return &plan.Call{Name: name, Args: args, Result: types.Of(types.Text), DuckDB: template}
}

// rescuedMembers returns the members of a group's rescued data, or NULL: the columns that are not wanted, and those
// that have a condition in lost. It adds the first kind to the scan.
func (s *source) rescuedMembers(g *parquetGroup, scan *plan.Scan, cols []*plan.Column, lost map[*plan.Column][]plan.Expr) (plan.Expr, error) {
	var members []plan.Expr
	for _, f := range g.fields {
		value, conditions := plan.RefTo(f.Column), lost[f.Column]
		if sameName(f.Name, s.bad.rescued) || !slices.ContainsFunc(cols, func(c *plan.Column) bool { return sameName(c.Name, f.Name) }) {
			scan.Fields, conditions = append(scan.Fields, f), []plan.Expr{&plan.IsNull{Operand: value, Not: true}}
		}
		if conditions == nil {
			continue
		}
		document, err := s.ex.Env().Binder().Call("to_jsonb", value)
		if err != nil {
			return nil, err
		}
		key := plan.Constant(types.TextValue(member(f.Name, "")))
		members = append(members, textCall("rescued_member", "CASE WHEN $1 THEN $2 || CAST($3 AS VARCHAR) END", anyOf(conditions), key, document))
	}
	if members == nil {
		return plan.Constant(types.NullOf(types.Of(types.Text))), nil
	}
	s.bad.mayRescue = true
	return textCall("rescued_members", "nullif(concat_ws(',', $*), '')", members...), nil
}

func anyOf(conditions []plan.Expr) plan.Expr {
	if len(conditions) == 1 {
		return conditions[0]
	}
	return &plan.Or{Terms: conditions}
}

// finishRescue makes objects of the members, and counts the rows that have any.
func (s *source) finishRescue(ctx context.Context, all *plan.Project, cols []*plan.Column) error {
	i, ends := badColumnIn(cols, s.bad.rescued), make([]string, len(s.files))
	for n, f := range s.files {
		ends[n] = "," + member(filePathKey, datafile.Quote(f.location)) + "}"
	}
	members := all.Outputs[i].Expr
	all.Outputs[i].Expr = textCall("rescued_data", "('{' || $1 || $2)", members, perFile(run.TextArray(ends), all.Input.Columns()[len(cols)]))
	count, err := s.ex.Count(ctx, &plan.Filter{Input: all.Input, Condition: &plan.IsNull{Operand: members, Not: true}})
	if s.bad.rows += count; count > 0 {
		s.ex.Warn("rows have rescued data: %d", count)
	}
	return err
}
