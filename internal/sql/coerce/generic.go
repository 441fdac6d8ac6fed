package coerce

import (
	"regexp"
	"slices"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// A generic plan leaves its parameters open, and serves every execution. Many rules treat a constant better than an
// unknown value: a decimal has only the digits that it needs, and a pattern is translated once. So a parameter stays open
// only where that is known to change nothing. Any other statement gets a custom plan each time, with constants.

// NeedCustomPlan says that the statement must be bound anew for each execution.
func (r Rules) NeedCustomPlan() {
	if r.NotGeneric != nil {
		r.NotGeneric()
	}
}

// NeedValues is NeedCustomPlan if one of some expressions is a parameter.
func (r Rules) NeedValues(exprs ...plan.Expr) {
	if slices.ContainsFunc(exprs, plan.IsParam) {
		r.NeedCustomPlan()
	}
}

// Recast folds a cast of a generic plan, now that its operand is known.
func Recast(c plan.Cast, operand plan.Expr) (plan.Expr, error) {
	c.Operand = operand
	return Rules{Dialect: c.Dialect, Zone: c.Zone}.convert(c)
}

// These tell a time that is spelled out from one that is read by the clock.
var (
	startsWithDate = regexp.MustCompile(`^[\s{"]*\d{4}-\d`)
	relativeWord   = regexp.MustCompile(`(?i)now|today|tomorrow|yesterday`)
)

// isGeneric reports whether a cast is the same in every execution.
func isGeneric(c *plan.Cast) bool {
	from, to := c.Operand.Type(), c.To
	if constant, ok := c.Operand.(*plan.Const); ok {
		return !to.Holds(isTime) || !readsClock(constant.Value)
	}
	switch {
	case !plan.IsParam(c.Operand), from.Kind == types.Unknown:
		return true
	case from.Alias != types.NoAlias, to.Alias != types.NoAlias, to.Bare:
		return false
	case from.Equal(to), from.IsInteger() && to.IsInteger(), isUnpadded(from) && isUnpadded(to):
		return true
	}
	return c.Assign && (from.IsString() && to.IsString() || from.IsMoment() && to.IsMoment() ||
		from.IsNumeric() && to.IsNumeric() && (!from.IsFloat() || to.IsFloat()))
}

func isTime(t types.Type) bool { return t.IsMoment() || t.Kind == types.Time }

func isUnpadded(t types.Type) bool { return t.Kind == types.Text || t.Kind == types.Varchar }

func readsClock(v types.Value) bool {
	return v.Text != "" && (!startsWithDate.MatchString(v.Text) || relativeWord.MatchString(v.Text)) || slices.ContainsFunc(v.Elems, readsClock)
}

// comparesGenerically reports whether two types are compared alike whatever the value of either operand.
func comparesGenerically(a, b types.Type) bool {
	return a.Kind == types.Unknown || b.Kind == types.Unknown || a.IsInteger() && b.IsInteger() || a.Kind != types.Decimal && alike(a, b)
}
