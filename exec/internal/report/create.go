package report

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/types"
)

// Create is SHOW CREATE TABLE. It gives a statement that makes the same table again, in the session's dialect.
func Create(ctx context.Context, ex *run.Execution, stmt *ast.ShowCreate) (*run.Result, error) {
	r, err := findRelation(ctx, ex, stmt.Table)
	if err != nil {
		return nil, err
	}
	w := statementWriter{dialect: ex.Settings.SQLDialect(), names: &ex.Names, security: r.security()}
	name := stmt.Table.Parts()
	if r.object != nil {
		name = ex.Txn.Catalog().Path(r.object.ID)
	}
	if r.table == nil {
		w.view(r, name)
	} else {
		m := r.table.Snapshot().Metadata()
		w.catalog, w.rules, w.rule = ex.Txn.Catalog(), table.RulesOf(m), func(c table.Column) string {
			return ex.Names.SpellSequences(ex.Env().SpellRule(ctx, c.Written(), m), w.fullName)
		}
		if r.derived() == nil {
			w.table(r, name)
		} else if err := w.derived(r, name); err != nil {
			return nil, err
		}
	}
	w.policies(name)
	return textResult("createtab_stmt").AddText(strings.Join(w.lines, "\n")), nil
}

type statementWriter struct {
	dialect  ast.Dialect
	lines    []string
	rules    table.Rules
	catalog  *catalog.State
	names    *resolve.Names
	security *catalog.Security
	// rule spells a column's stored expression.
	rule func(table.Column) string
}

func (w *statementWriter) line(format string, args ...any) {
	w.lines = append(w.lines, fmt.Sprintf(format, args...))
}

func (w *statementWriter) quote(s string) string { return resolve.QuoteText(s, w.dialect) }

func (w *statementWriter) comment(text string) string {
	if text == "" {
		return ""
	}
	return " COMMENT " + w.quote(text)
}

func (w *statementWriter) view(r relation, name []string) {
	var columns []string
	for _, c := range r.columns {
		columns = append(columns, table.QuoteName(c.Name)+w.comment(c.Comment()))
	}
	w.line("CREATE VIEW %s (\n  %s)", table.QuoteNames(name, "."), strings.Join(columns, ",\n  "))
	w.tail(r.object.Comment, r.properties())
	w.line("AS %s", r.object.View.SQL)
}

func (w *statementWriter) table(r relation, name []string) {
	var columns []string
	for _, c := range r.columns {
		columns = append(columns, w.column(c)+w.mask(c.Name))
	}
	w.line("CREATE TABLE %s (\n  %s)\nUSING delta", table.QuoteNames(name, "."), strings.Join(columns, ",\n  "))
	w.tableClauses(r)
}

func (w *statementWriter) tableClauses(r relation) {
	m := r.table.Snapshot().Metadata()
	if len(m.PartitionColumns) > 0 {
		w.line("PARTITIONED BY (%s)", table.QuoteNames(m.PartitionColumns, ", "))
	}
	var clustering []string
	for _, path := range r.table.Snapshot().ClusteringPaths() {
		clustering = append(clustering, table.QuoteNames(path, "."))
	}
	if clustering != nil {
		w.line("CLUSTER BY (%s)", strings.Join(clustering, ", "))
	}
	if !r.table.Managed && r.object != nil {
		w.line("LOCATION %s", w.quote(r.table.Location))
	}
	if w.security.Filter != nil {
		w.line("WITH ROW FILTER %s", filterText(w.names, w.security.Filter))
	}
	w.tail(m.Description, r.properties())
}

func (w *statementWriter) tail(comment string, properties map[string]string) {
	if comment != "" {
		w.line("COMMENT %s", w.quote(comment))
	}
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		pairs = append(pairs, w.quote(key)+" = "+w.quote(properties[key]))
	}
	if pairs != nil {
		w.line("TBLPROPERTIES (\n  %s)", strings.Join(pairs, ",\n  "))
	}
}

func (w *statementWriter) column(c table.Column) string {
	n, _ := c.Numbering()
	sequence := w.catalog.Get(n.Sequence)
	if c.Serial() || sequence != nil && !n.Identity && !c.Nullable && strings.EqualFold(sequence.Sequence.Column, c.Name) && sequence.Sequence.Step == 1 {
		return table.QuoteName(c.Name) + " SERIAL" + strconv.Itoa(int(c.SQL.Size())) + w.comment(c.Comment())
	}
	text := table.QuoteName(c.Name) + " " + w.typeName(c.SQL, c.SecondDigits())
	if domain := c.Domain(); domain != nil {
		text = table.QuoteName(c.Name) + " " + w.definedName(domain.ID, domain.Name)
	}
	if !c.Nullable {
		text += " NOT NULL"
	}
	switch id, identity := c.Identity(); {
	case identity:
		s, _ := table.IdentitySequence(c, id)
		text += identityClause(c, s)
	case sequence != nil && n.Identity:
		text += identityClause(c, *sequence.Sequence)
	case sequence != nil:
		text += " DEFAULT nextval(" + w.quote(w.fullName(sequence)) + ")"
	case c.Generation() != "":
		text += " GENERATED ALWAYS AS (" + w.rule(c) + ")"
	case c.Default() != "" || c.Written().IsOwn():
		text += " DEFAULT " + w.rule(c)
	}
	return text + w.comment(c.Comment())
}

func identityClause(c table.Column, s catalog.Sequence) string {
	_, always := c.IsIdentity()
	options := fmt.Sprintf("START WITH %d INCREMENT BY %d", s.Start, s.Step)
	if usual, _ := table.IdentitySequence(c, deltalog.Identity{Start: s.Start, Step: s.Step}); s.Min != usual.Min || s.Max != usual.Max {
		options += fmt.Sprintf(" MINVALUE %d MAXVALUE %d", s.Min, s.Max)
	}
	if s.Cycle {
		options += " CYCLE"
	}
	return fmt.Sprintf(" GENERATED %s AS IDENTITY (%s)", map[bool]string{false: "BY DEFAULT", true: "ALWAYS"}[always], options)
}

func (w *statementWriter) fullName(o *catalog.Object) string {
	path := w.catalog.Path(o.ID)
	for i, part := range path {
		path[i] = parser.Quote(part, `"`)
	}
	return strings.Join(path, ".")
}

func (w *statementWriter) definedName(id uint32, name string) string {
	if path := w.catalog.Path(catalog.ID(id)); path != nil {
		return table.QuoteNames(path, ".")
	}
	return table.QuoteName(name)
}

func (w *statementWriter) typeName(t types.Type, secondDigits *int) string {
	if t.IsEnum() {
		return w.definedName(t.Defined.ID, t.Defined.Name)
	}
	name := strings.ToUpper(t.Spark())
	switch t.Kind {
	case types.Array:
		return "ARRAY<" + w.typeName(*t.Elem, secondDigits) + ">"
	case types.Map:
		return "MAP<" + w.typeName(*t.Key, nil) + ", " + w.typeName(*t.Elem, nil) + ">"
	case types.Struct:
		var fields []string
		for _, f := range t.Fields {
			text := table.QuoteName(f.Name) + ": " + w.typeName(f.Type, nil)
			if f.NotNull {
				text += " NOT NULL"
			}
			fields = append(fields, text+w.comment(f.Comment))
		}
		return "STRUCT<" + strings.Join(fields, ", ") + ">"
	case types.Real:
		return "REAL" // FLOAT has eight bytes in one dialect and four in the other
	case types.Varchar:
		if t.Length == 0 {
			return "VARCHAR"
		}
	case types.Char:
		if t.Length == 0 {
			return "BPCHAR"
		}
	case types.Decimal:
		if t.Exact && t.Equal(w.rules.Numeric()) && (t.Unsized || w.dialect == ast.Postgres) {
			return "NUMERIC"
		}
	case types.TimestampTZ:
		if t.Bare = true; w.rules.Settle(t).Kind != t.Kind {
			name = "TIMESTAMPTZ"
		}
	default:
	}
	if secondDigits != nil {
		name += "(" + strconv.Itoa(*secondDigits) + ")"
	}
	return name
}
