package pgcatalog

import (
	"cmp"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/spelling"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// phrasing is where an expression stands: over some columns, in an object of a schema.
type phrasing struct {
	s       *system
	in      *schema
	columns []*column
	// calls has, among other objects, the functions that it may call.
	calls []catalog.ID
	// byDelta tells that Delta's rules say what it means.
	byDelta bool
	// rows, if set, has the names of several rows with the columns, by which each reference is qualified.
	rows []string
}

func (r *relation) phrasing() phrasing {
	p := phrasing{s: r.s, in: r.schema, columns: r.read().columns}
	if r.isTable() {
		p.calls = slices.Clone(r.object.Needs)
		for _, index := range r.object.Table.Indexes {
			p.calls = append(p.calls, index.Form.Routines()...)
		}
		for _, rule := range r.object.Security.Rules() {
			p.calls = append(p.calls, rule.Needs...)
		}
	}
	return p
}

// likely returns the schemas of the columns' types, and then that of the expression's owner.
func (p phrasing) likely() (schemas []*schema) {
	for _, c := range p.columns {
		if inner := table.Innermost(c.typ); inner.IsEnum() && p.s.typeOf(inner).in != nil {
			schemas = append(schemas, p.s.typeOf(inner).in)
		}
	}
	return append(schemas, p.in)
}

// hiddenExtension returns the schema of an extension that the session's search path does not find, or the empty string.
func (s *system) hiddenExtension(name string) string {
	if o := s.ex.Txn.Catalog().Extension(s.directory().database, name); o != nil {
		if in := s.directory().schemaByOID(oid(o.Parent)); !slices.Contains(s.directory().searched, in) {
			return s.schemaName(in)
		}
	}
	return ""
}

// definedType finds a type that a stored text names. The search path of its author is not known, so a bare name is looked
// for in some likely schemas, and then in all.
func (s *system) definedType(name []string, likely ...*schema) *pgType {
	schemas := slices.Concat(likely, s.directory().searched, s.directory().schemas)
	if len(name) > 1 {
		schemas = []*schema{s.directory().schema(name[len(name)-2])}
	}
	for _, in := range schemas {
		for _, t := range s.ownTypes().all {
			if t.in == in && (t.object != nil || t.name() == citextName) && strings.EqualFold(t.name(), name[len(name)-1]) {
				return t
			}
		}
	}
	return nil
}

// extensionFunctions has the extension that brings each of some functions to PostgreSQL.
var extensionFunctions = map[string]string{
	"digest": "pgcrypto", "hmac": "pgcrypto", "gen_random_bytes": "pgcrypto", "uuid_generate_v1": "uuid-ossp", "uuid_generate_v1mc": "uuid-ossp",
	"uuid_generate_v3": "uuid-ossp", "uuid_generate_v4": "uuid-ossp", "uuid_generate_v5": "uuid-ossp", "uuid_nil": "uuid-ossp",
	"uuid_ns_dns": "uuid-ossp", "uuid_ns_url": "uuid-ossp", "uuid_ns_oid": "uuid-ossp", "uuid_ns_x500": "uuid-ossp",
}

// qualify gives a schema to the types and functions in a text that the session's search path does not find.
// calls is that of phrasing.
func (s *system) qualify(text string, calls []catalog.ID, likely ...*schema) string {
	qualified, err := parser.QualifyNames(text, func(name []string, isType bool) string {
		if !isType {
			return cmp.Or(s.hiddenRoutine(name, calls), s.hiddenExtension(extensionFunctions[name[len(name)-1]]))
		} else if t := s.definedType(name, likely...); t != nil && (len(name) > 1 || !t.isVisible()) {
			return t.schemaName()
		}
		return ""
	})
	if err != nil {
		return text
	}
	return qualified
}

// hiddenRoutine returns the schema of the one among some routines that a name means, if the session needs that to find it.
func (s *system) hiddenRoutine(name []string, calls []catalog.ID) string {
	for _, id := range calls {
		f := s.routine(oid(id))
		if f != nil && strings.EqualFold(f.object.Name, name[len(name)-1]) && (len(name) == 1 && !f.isVisible() || len(name) > 1 && s.directory().schema(name[len(name)-2]) == f.in) {
			return s.schemaName(f.in)
		}
	}
	return ""
}

func (p phrasing) typeName(t types.Type, secondDigits *int) string {
	depth, elem := t.Dimensions()
	if depth == 0 {
		elem = t
	}
	switch {
	case elem.IsUnresolved():
		if found := p.s.definedType(elem.Defined.Written, p.likely()...); found != nil {
			return found.format(noModifier) + strings.Repeat("[]", min(depth, 1))
		}
		return ""
	case elem.IsNested(), elem.Kind == types.TinyInt, elem.Kind == types.Variant, elem.Kind == types.Void:
		return ""
	}
	return p.s.typeOf(t).format(int((&column{typ: t, secondDigits: secondDigits}).modifier()))
}

// spell writes an expression in PostgreSQL's dialect as PostgreSQL would or, failing that, as it is. as is the type that
// it is assigned to.
func (p phrasing) spell(text string, as types.Type, pretty bool) string {
	var over bind.Relation
	for _, c := range p.columns {
		over.Columns = append(over.Columns, &plan.Column{Name: c.name, Type: c.typ})
	}
	env := p.s.ex.Env().CallingOnly(p.calls, nil)
	env.Type = func(name []string) (types.Type, *types.Domain, error) {
		if t := p.s.definedType(name, p.likely()...); t != nil && t.object != nil {
			return resolve.TypeOf(p.s.ex.Txn.Catalog(), t.object)
		}
		return types.Type{}, nil, types.Undefined(name)
	}
	binder, scope := env.RuleBinder(ast.Postgres), bind.NewScope(over, nil)
	for _, name := range p.rows {
		scope = scope.Join(bind.NewScope(bind.Relation{Name: []string{name}, Columns: over.Columns}, nil))
	}
	inRow := func(name ast.Name) bool { return len(name) == 2 && slices.Contains(p.rows, name[0].Name) }
	named := func(name ast.Name) *column { // it may follow the table's name
		if i := slices.IndexFunc(p.columns, func(c *column) bool { return strings.EqualFold(c.name, name.Last().Name) }); i >= 0 {
			if len(name) == 1 || inRow(name) || len(name) == 2 && p.columns[i].of != nil && strings.EqualFold(name[0].Name, p.columns[i].of.name) {
				return p.columns[i]
			}
		}
		return nil
	}
	spelled, ok := spelling.Env{
		TypeOf: func(e ast.Expr) types.Type {
			if ref, ok := e.(*ast.ColumnRef); ok && named(ref.Name) != nil {
				return named(ref.Name).typ
			}
			if bound, err := binder.Expr(p.s.ctx, scope, e, "a stored expression"); err == nil {
				return bound.Type()
			}
			return types.Type{}
		},
		Column: func(name ast.Name) (string, bool) {
			switch c := named(name); {
			case c == nil:
				return "", false
			case inRow(name):
				return name[0].Name + "." + quote(c.name), c.domain != nil
			case c.of == nil: // that of a domain
				return c.name, c.domain != nil
			default:
				return quote(c.name), c.domain != nil
			}
		},
		Rows: p.rows, CitextSchema: p.s.hiddenExtension(citextName), TypeName: p.typeName, Pretty: pretty, FloatDivision: p.byDelta,
	}.Expr(text, as)
	if !ok {
		parsed, _ := parser.ParseExpr(text, ast.Postgres) // then it gets no brackets
		spelled = either(pretty || isBracketed(text), text, table.Bracketed(parsed, text)).text
	}
	return p.s.qualify(spelled, p.calls, p.likely()...)
}

// isBracketed reports whether the first bracket of a text is closed at its end.
func isBracketed(text string) bool {
	inner, opens := strings.CutPrefix(text, "(")
	inner, closes := strings.CutSuffix(inner, ")")
	_, err := parser.ParseExpr(inner, ast.Postgres)
	return opens && closes && err == nil
}

// spell returns one of a table's expressions in the session's dialect.
func (r *relation) spell(rule table.Written, as types.Type, pretty bool) string {
	text := r.s.ex.Env().SpellRule(r.s.ctx, rule, r.read().metadata)
	if rule.Sequences != nil {
		text = r.s.ex.Names.SpellSequences(text, func(o *catalog.Object) string { return r.s.className(oid(o.ID)) })
	}
	if r.s.ex.Names.Settings.Dialect != ast.Postgres || text == resolve.AsSparkSQL(rule.Stored, ast.Postgres) {
		return text
	}
	p := r.phrasing()
	p.byDelta = table.RulesOf(r.read().metadata) == table.DeltaRules
	return p.spell(text, as, pretty)
}

func (c *constraint) condition(pretty bool) string {
	text := c.of.spell(c.check, types.Of(types.Bool), pretty)
	return either(pretty || c.of.s.ex.Names.Settings.Dialect == ast.Postgres, text, "("+text+")").text
}

func (c *column) expression() cell {
	switch {
	case !c.hasDefault():
		return null
	case c.sequence != nil:
		return text("nextval(" + resolve.QuoteText(c.sequence.qualified(), ast.Postgres) + "::regclass)")
	}
	return text(c.of.spell(c.rule, c.typ, false))
}

// indexExpression leaves one in Spark's dialect as it was written.
func (r *relation) indexExpression(e *catalog.IndexExpr, pretty bool) string {
	if !e.Spark {
		return r.phrasing().spell(e.SQL, types.Type{}, pretty)
	}
	parsed, _ := table.ParseIndexExpr(e) // then it gets no brackets
	return either(pretty, e.SQL, table.Bracketed(parsed, e.SQL)).text
}

// expressionText is pg_get_expr. The catalogs hold the text that is not pretty.
func expressionText(s *system, args []string) cell {
	r := s.directory().byOID[oidOf(args[1])]
	if args[2] != "true" || r == nil || s.ex.Names.Settings.Dialect != ast.Postgres {
		return text(args[0])
	}
	return text(r.phrasing().spell(args[0], types.Type{}, true))
}

func (t *pgType) domainDefault() cell {
	if t.object.Type.Default == "" {
		return null
	}
	return text(phrasing{s: t.s, in: t.in, calls: t.object.Needs}.spell(t.object.Type.Default, t.base().typ, false))
}

func (t *pgType) domainCondition(check catalog.DomainCheck, pretty bool) string {
	value := &column{name: "VALUE", typ: t.base().typ}
	if over := t.s.typeByOID(oid(t.object.Type.Over)); over != nil && over.isDomain() {
		value.domain = &types.Domain{}
	}
	return phrasing{s: t.s, in: t.in, columns: []*column{value}, calls: t.object.Needs}.spell(check.Condition, types.Of(types.Bool), pretty)
}
