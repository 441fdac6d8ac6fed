package pgcatalog

import (
	"regexp"
	"slices"
	"strings"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// test is a condition that compares a column with constants, or matches it with a pattern. Values are text.
type test struct {
	column  *plan.Column
	among   []string
	pattern *regexp.Regexp
	negated bool
}

func (t *test) matches(value string) bool {
	if t.pattern != nil {
		return t.pattern.MatchString(value)
	}
	return slices.Contains(t.among, value)
}

func lower(s string) string { return strings.ToLower(s) }

// columnOf returns the column that e reads, if e changes neither its text nor, for a reg value, its OID.
func columnOf(e plan.Expr) *plan.Column {
	switch e := e.(type) {
	case *plan.Ref:
		return e.Column
	case *plan.Cast:
		from := e.Operand.Type()
		if from.IsInteger() && e.To.IsInteger() || from.IsString() && from.Kind != types.Char && e.To.IsString() && e.To.Length == 0 {
			return columnOf(e.Operand)
		}
	case *plan.Call:
		if len(e.Args) != 1 {
			break
		}
		if e.Name == "oid" && e.Args[0].Type().Kind == types.Reg {
			return columnOf(e.Args[0])
		}
		if cast, ok := e.Args[0].(*plan.Cast); ok && e.Name == "regclass" && cast.Operand.Type().IsInteger() {
			return columnOf(cast.Operand)
		}
	}
	return nil
}

// sequenceOwner returns c if e is the OID of pg_get_serial_sequence(c::regclass::text, ...).
func sequenceOwner(e plan.Expr) *plan.Column {
	for _, name := range []string{"oid", "regclass", "pg_get_serial_sequence"} {
		call, ok := e.(*plan.Call)
		if !ok || call.Name != name {
			return nil
		}
		e = call.Args[0]
	}
	if cast, ok := e.(*plan.Cast); ok && cast.Operand.Type().Alias == types.RegClass {
		return columnOf(cast.Operand)
	}
	return nil
}

// testOf returns nil for a condition of any other form.
func (n *narrowing) testOf(e plan.Expr) *test {
	t, ok := n.tests[e]
	if !ok {
		t = n.translate(e)
		n.tests[e] = t
	}
	return t
}

func (n *narrowing) translate(e plan.Expr) *test {
	switch e := e.(type) {
	case *plan.Not:
		if t := n.translate(e.Operand); t != nil {
			t.negated = !t.negated
			return t
		}
	case *plan.InList:
		return n.among(e.Operand, e.List, e.Not)
	case *plan.Compare:
		if e.Op != plan.Equal && e.Op != plan.NotEqual {
			break
		}
		if columnOf(e.Left) == nil {
			return n.among(e.Right, []plan.Expr{e.Left}, e.Op == plan.NotEqual)
		}
		return n.among(e.Left, []plan.Expr{e.Right}, e.Op == plan.NotEqual)
	case *plan.Call:
		if e.Name == "~" || e.Name == "~~" || e.Name == "~~*" {
			return n.matching(e)
		}
	}
	return nil
}

func (n *narrowing) among(operand plan.Expr, list []plan.Expr, negated bool) *test {
	t := &test{column: columnOf(operand), negated: negated}
	if t.column == nil {
		return nil
	}
	for _, e := range list {
		value, ok := n.constant(e)
		if !ok {
			return nil
		}
		t.among = append(t.among, value)
	}
	return t
}

// constant evaluates a number, text or reg value that is the same for every row.
func (n *narrowing) constant(e plan.Expr) (string, bool) {
	varies := plan.Volatile(e) || plan.HasSubquery(e) || plan.Holds(e, func(e plan.Expr) bool { _, ok := e.(*plan.Ref); return ok })
	if t := e.Type(); varies || !t.IsInteger() && !t.IsString() && t.Kind != types.Reg {
		return "", false
	}
	v, err := n.s.ex.Evaluate(n.s.ctx, e) // if it fails, the query itself will say so
	if err != nil || v.Null {
		return "", false
	}
	if v.Type.Kind == types.Reg {
		return regOID(v.Text).String(), true
	}
	return textOf(v), true
}

func (n *narrowing) matching(call *plan.Call) *test {
	t := n.among(call.Args[0], call.Args[1:], false)
	if t == nil {
		return nil
	}
	pattern := t.among[0]
	if call.Name != "~" {
		pattern = likeAsRegexp(pattern, t.among[1])
	}
	if call.Name == "~~*" {
		pattern = "(?i)" + pattern
	}
	if name, ok := soleMatch(pattern); ok {
		t.among = []string{name}
		return t
	}
	var err error
	if t.pattern, err = regexp.Compile("(?s)" + pattern); err != nil {
		return nil
	}
	return t
}

func likeAsRegexp(pattern, escape string) string {
	var out strings.Builder
	escaped := false
	for _, c := range pattern {
		switch {
		case !escaped && string(c) == escape:
			escaped = true
			continue
		case !escaped && c == '%':
			out.WriteString(".*")
		case !escaped && c == '_':
			out.WriteString(".")
		default:
			out.WriteString(regexp.QuoteMeta(string(c)))
		}
		escaped = false
	}
	return "^(" + out.String() + ")$"
}

// soleMatch returns the only text that a pattern of the form ^(text)$ matches.
func soleMatch(pattern string) (string, bool) {
	inner, opens := strings.CutPrefix(pattern, "^(")
	inner, closes := strings.CutSuffix(inner, ")$")
	return inner, opens && closes && regexp.QuoteMeta(inner) == inner
}
