package pgcatalog

import (
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/settings"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
)

// PostgreSQL's estimates for a routine that gives none.
const usualCost, usualRows = 100, 1000

func (f *routine) language() string {
	return either(f.Language == catalog.PLpgSQL, plpgsqlName, "sql").text
}

// typeText keeps the lengths and scales that count in Databricks' spelling.
func (f *routine) typeText(p catalog.Param) string {
	if p.Of == catalog.Root && (strings.Contains(p.Type, "(") || strings.Contains(p.Type, "<")) {
		return p.Type
	}
	return f.s.formatType(f.typeOID(p), noModifier)
}

func (f *routine) defaultOf(p catalog.Param) cell {
	if p.Default == "" || resolve.RoutineDialect(f.Routine) != ast.Postgres {
		return optional(p.Default)
	}
	typed, _ := f.s.ex.Names.TypedParam(f.s.ctx, f.Routine, p) // without its type it gets no cast
	return text(phrasing{s: f.s, in: f.in, calls: f.object.Needs}.spell(p.Default, typed.Type, false))
}

func (f *routine) arguments(withDefaults bool) string {
	modes := map[string]string{"i": either(f.Procedure, "IN ", "").text, "o": "OUT ", "b": "INOUT ", "v": "VARIADIC "}
	var items []string
	for _, p := range f.Params {
		item := modes[p.Mode] + either(p.Name == "", "", quote(p.Name)+" ").text + f.typeText(p)
		if withDefaults && p.Default != "" {
			item += " DEFAULT " + f.defaultOf(p).text
		}
		if p.Mode != "t" {
			items = append(items, item)
		}
	}
	return strings.Join(items, ", ")
}

func (f *routine) result() string {
	var columns []string
	for _, p := range f.Params {
		if p.Mode == "t" {
			columns = append(columns, quote(p.Name)+" "+f.typeText(p))
		}
	}
	if columns != nil {
		return "TABLE(" + strings.Join(columns, ", ") + ")"
	}
	return either(f.Set, "SETOF ", "").text + f.typeText(f.Result())
}

// showsParsedBody reports whether the body is shown as one that is no string. That takes names which mean the same under any path.
func (f *routine) showsParsedBody() bool {
	if f.Databricks || !f.IsBound() {
		return false
	}
	query, _ := resolve.BodyQuery(f.Routine)
	return query != nil
}

// source is the body as a string.
func (f *routine) source() string {
	if parsed, _ := parser.Parse(f.Body, resolve.RoutineDialect(f.Routine)); f.Language == catalog.SQLReturn && len(parsed) == 0 {
		return "SELECT " + f.Body
	}
	return f.Body
}

// shownSettings adds what a body needs that is shown as a string, though it is none.
func (f *routine) shownSettings() []catalog.RoutineSetting {
	shown := slices.Clone(f.Settings)
	if f.IsBound() && !f.showsParsedBody() && len(f.SearchPath) > 0 && !slices.ContainsFunc(shown, func(s catalog.RoutineSetting) bool { return s.Name == settings.SearchPath.Name }) {
		path := catalog.RoutineSetting{Name: settings.SearchPath.Name}
		for _, in := range f.path() {
			path.Values = append(path.Values, f.s.schemaName(in))
		}
		shown = append(shown, path)
	}
	if f.Databricks {
		shown = append(shown, catalog.RoutineSetting{Name: catalog.SpellingSetting, Values: []string{f.Dialect}})
	}
	return shown
}

func (f *routine) path() (path []*schema) {
	for _, name := range f.SearchPath {
		if in := f.s.directory().schema(name); in != nil {
			path = append(path, in)
		}
	}
	return path
}

// parsedBody is the body as it was written, with the schemas that this session's search path lacks.
func (f *routine) parsedBody() cell {
	if !f.showsParsedBody() {
		return null
	}
	mentions, _ := f.s.ex.Names.RoutineMentions(f.s.ctx, f.object, &resolve.Custom{Now: f.s.ex.Txn.Started, System: f.s}) // a broken one has those up to its error
	sql := f.Body
	if respelled, err := parser.RespellTables(sql, ast.Postgres, f.s.tableEdits(mentions)); err == nil {
		sql = respelled
	}
	sql = f.s.qualify(sql, f.object.Needs, f.path()...)
	if named, err := parser.RenameSequences(sql, func(name string) string { return f.s.sequenceIn(f.path(), name) }); err == nil {
		sql = named
	}
	return either(f.Atomic, "BEGIN ATOMIC\n "+sql+";\nEND", "RETURN "+sql)
}

// definition is pg_get_functiondef.
func (f *routine) definition() string {
	sql := "CREATE OR REPLACE " + strings.ToUpper(f.Noun()) + " " + f.qualified(false) + "(" + f.arguments(true) + ")\n"
	if !f.Procedure {
		sql += " RETURNS " + f.result() + "\n"
	}
	sql += " LANGUAGE " + f.language() + "\n"
	attributes := map[string]string{"i": " IMMUTABLE", "s": " STABLE"}[f.Volatility] + map[string]string{"s": " PARALLEL SAFE", "r": " PARALLEL RESTRICTED"}[f.Parallel] +
		when(f.Strict, text(" STRICT")).text + when(f.Definer, text(" SECURITY DEFINER")).text + when(f.Leakproof, text(" LEAKPROOF")).text +
		when(f.Cost != 0 && f.Cost != usualCost, text(" COST "+float(f.Cost).text)).text + when(f.Rows != 0 && f.Rows != usualRows, text(" ROWS "+float(f.Rows).text)).text
	if attributes != "" {
		sql += attributes + "\n"
	}
	for _, setting := range f.shownSettings() {
		var values []string
		for _, value := range setting.Values {
			values = append(values, resolve.QuoteText(value, ast.Postgres))
		}
		sql += " SET " + quote(setting.Name) + " TO " + strings.Join(values, ", ") + "\n"
	}
	if body := f.parsedBody(); body.set {
		return sql + body.text + "\n"
	}
	tag := "$" + f.Noun()
	for strings.Contains(f.source(), tag) {
		tag += "x"
	}
	return sql + "AS " + tag + "$" + f.source() + tag + "$\n"
}
