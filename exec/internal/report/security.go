package report

import (
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/sql/parser"
)

func (r relation) security() *catalog.Security {
	if r.object == nil {
		return &catalog.Security{}
	}
	return r.object.Security.Clone()
}

// callOf returns the function of a row filter or a mask, and its arguments.
func callOf(names *resolve.Names, rule *catalog.Rule) (function string, args []string) {
	text := names.RuleText(rule, nil)
	function, args, err := parser.SplitCall(text, resolve.DialectOfRule(rule))
	if err != nil {
		return text, nil
	}
	return function, args
}

func filterText(names *resolve.Names, rule *catalog.Rule) string {
	function, args := callOf(names, rule)
	return function + " ON (" + strings.Join(args, ", ") + ")"
}

func maskText(names *resolve.Names, rule *catalog.Rule) string {
	function, args := callOf(names, rule)
	if len(args) > 1 {
		return function + " USING COLUMNS (" + strings.Join(args[1:], ", ") + ")"
	}
	return function
}

// policyText is what follows the table in CREATE POLICY.
func policyText(names *resolve.Names, p catalog.Policy) string {
	text := "FOR " + p.Command.Word() + " TO " + table.QuoteNames(p.Roles, ", ")
	if p.Restrictive {
		text = "AS RESTRICTIVE " + text
	}
	if p.Using != nil {
		text += " USING (" + names.RuleText(p.Using, nil) + ")"
	}
	if p.Check != nil {
		text += " WITH CHECK (" + names.RuleText(p.Check, nil) + ")"
	}
	return text
}

func describeSecurity(ex *run.Execution, r relation, section func(string), detail func(name, value string)) {
	s := r.security()
	if s.Enabled {
		detail("Row Level Security", map[bool]string{false: "ENABLED", true: "FORCED"}[s.Forced])
	}
	if s.Filter != nil {
		detail("Row Filter", filterText(&ex.Names, s.Filter))
	}
	if len(s.Masks) > 0 {
		section("Column Masks")
	}
	for _, mask := range s.Masks {
		detail(mask.Column, maskText(&ex.Names, mask.Rule))
	}
	if len(s.Policies) > 0 {
		section("Policies")
	}
	for _, p := range s.Policies {
		detail(p.Name, policyText(&ex.Names, p))
	}
}

// policies adds the statements that give a table its policies.
func (w *statementWriter) policies(name []string) {
	add := func(format string, args ...any) {
		w.lines[len(w.lines)-1] += ";"
		w.line(format, args...)
	}
	if w.security.Enabled {
		add("ALTER TABLE %s ENABLE ROW LEVEL SECURITY", table.QuoteNames(name, "."))
	}
	if w.security.Forced {
		add("ALTER TABLE %s FORCE ROW LEVEL SECURITY", table.QuoteNames(name, "."))
	}
	for _, p := range w.security.Policies {
		add("CREATE POLICY %s ON %s %s", table.QuoteName(p.Name), table.QuoteNames(name, "."), policyText(w.names, p))
	}
}

// mask returns the clause of a column that has one.
func (w *statementWriter) mask(column string) string {
	if rule := w.security.MaskOf(column); rule != nil {
		return " MASK " + maskText(w.names, rule)
	}
	return ""
}
