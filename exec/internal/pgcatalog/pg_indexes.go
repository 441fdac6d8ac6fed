package pgcatalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"deltad/catalog"
	"deltad/exec/internal/table"
	"deltad/internal/sql/types"
)

func (c *constraint) isUnique() bool { return c.Kind != "" }

func (c *constraint) method() string { return cmp.Or(c.Shape().Method, table.DefaultMethod) }

func accessMethods() (methods []record) {
	methods = append(methods, record{"oid": number(tableMethod), "amname": text("heap"), "amtype": text("t")})
	for _, name := range slices.Sorted(maps.Keys(table.IndexMethods)) {
		methods = append(methods, record{"oid": number(oid(table.IndexMethods[name])), "amname": text(name), "amtype": text("i")})
	}
	return methods
}

func indexClassCell(c *constraint, name string) cell {
	switch name {
	case "oid":
		return number(c.index)
	case "relname":
		return text(c.Name)
	case "relam":
		return number(oid(table.IndexMethods[c.method()]))
	case "relkind":
		return text("i")
	case "relnatts":
		return number(len(c.Shape().All()))
	case "relreplident":
		return text("n")
	case "reloptions":
		return when(c.Shape().Storage != nil, array(c.Shape().Storage))
	case "relispopulated":
		return flag(true)
	case "relnamespace", "relowner", "relpersistence", "reltuples":
		return classCell(c.of, name)
	}
	return null
}

// partType takes for text what cannot be bound, or has lost its column.
func (r *relation) partType(part catalog.IndexPart) types.Type {
	m := r.read().metadata
	if part.Expr != nil {
		if e, err := r.s.ex.Env().IndexExpr(r.s.ctx, part.Expr, table.PlanColumns(m), false); err == nil {
			return e.Type()
		}
	} else if i := m.Schema.Index(part.Column); i >= 0 {
		return r.read().columns[i].typ
	}
	return types.Of(types.Text)
}

func indexAttributes(r *relation) []row {
	var columns []*column
	for _, c := range r.indexes() {
		index, labels := &relation{s: r.s, oid: c.index}, table.IndexLabels(c.Shape())
		for i, part := range c.Shape().All() {
			columns = append(columns, &column{of: index, number: i + 1, name: labels[i], typ: r.partType(part)})
		}
	}
	return each(columns, attributeCell)
}

func perPart[T any](parts []catalog.IndexPart, value func(catalog.IndexPart) T) (values []T) {
	for _, part := range parts {
		values = append(values, value(part))
	}
	return values
}

func indexCell(c *constraint, name string) cell {
	form := c.Shape()
	switch name {
	case "indexrelid":
		return number(c.index)
	case "indrelid":
		return number(c.of.oid)
	case "indnatts":
		return number(len(form.All()))
	case "indnkeyatts":
		return number(len(form.Parts))
	case "indimmediate":
		return flag(!c.Deferrable)
	case "indisready", "indislive":
		return flag(true)
	case "indisvalid":
		return flag(table.FitsIndex(c.of.read().metadata, form))
	case "indisunique":
		return flag(c.isUnique())
	case "indnullsnotdistinct":
		return flag(c.NullsNotDistinct)
	case "indisprimary":
		return flag(c.Kind == table.PrimaryKey)
	case "indkey":
		return array(c.of.numbers(perPart(form.All(), func(part catalog.IndexPart) string { return part.Column })))
	case "indclass":
		return array(perPart(form.Parts, c.operatorClass))
	case "indoption":
		return array(perPart(form.Parts, orderBits))
	case "indcollation":
		return array(perPart(form.Parts, func(part catalog.IndexPart) oid {
			if i := c.of.read().metadata.Schema.Index(part.Column); i >= 0 && part.Collation == "" {
				return c.of.read().columns[i].collationOID()
			}
			return cmp.Or(collations[strings.Trim(part.Collation, `"`)], oidOf(c.of.s.typeOf(c.of.partType(part)).record["typcollation"].text))
		}))
	case "indexprs":
		var texts []string
		for _, part := range form.Parts {
			if part.Expr != nil {
				texts = append(texts, c.of.indexExpression(part.Expr, false))
			}
		}
		return optional(strings.Join(texts, ", "))
	case "indpred":
		if form.Where != nil {
			return text(c.of.indexExpression(form.Where, false))
		}
	case "schemaname", "tablename":
		return listingCell(c.of, name)
	case "indexname":
		return text(c.Name)
	case "indexdef":
		return text(c.indexDefinition(false))
	}
	return null
}

var operatorClasses = sync.OnceValue(func() []record { return builtinRecords("pg_opclass", "opc") })

// operatorClass returns the one that a part names or else the default of its type, or zero if PostgreSQL has neither.
func (c *constraint) operatorClass(part catalog.IndexPart) oid {
	t := c.of.s.typeOf(c.of.partType(part))
	name := cmp.Or(map[string]string{"varchar": "text", "cidr": "inet", citextName: "text"}[t.name()], t.name())
	if t.isArray() {
		name = "anyarray"
	} else if t.object != nil {
		name = "anyenum"
	}
	for _, class := range operatorClasses() {
		isDefault := class["opcdefault"].text == "t" && class["opcintype"] == builtinTypes().byName[name].record["oid"]
		if class["opcmethod"] == number(table.IndexMethods[c.method()]) && (class["opcname"].text == part.Class || part.Class == "" && isDefault) {
			return oidOf(class["oid"].text)
		}
	}
	return 0
}

func (c *constraint) includeClause() string {
	if include := c.Shape().Include; include != nil {
		return " INCLUDE (" + quoteAll(include) + ")"
	}
	return ""
}

func orderBits(part catalog.IndexPart) (bits int) {
	if part.Descending {
		bits |= 1
	}
	if part.NullsFirst {
		bits |= 2
	}
	return bits
}

func (c *constraint) partText(part catalog.IndexPart, pretty bool) string {
	if part.Expr != nil {
		return table.ExprPartText(part.Expr, c.of.indexExpression(part.Expr, pretty))
	}
	return quote(part.Column)
}

func partOptions(part catalog.IndexPart) (options string) {
	if part.Collation != "" {
		options += " COLLATE " + part.Collation
	}
	if part.Class != "" {
		options += " " + part.Class
	}
	return options + [...]string{"", " DESC NULLS LAST", " NULLS FIRST", " DESC"}[orderBits(part)]
}

func (c *constraint) indexDefinition(pretty bool) string {
	form, on := c.Shape(), quote(c.of.schemaName())+"."+quote(c.of.name)
	if pretty {
		on = c.of.qualified()
	}
	create := "CREATE INDEX "
	if c.isUnique() {
		create = "CREATE UNIQUE INDEX "
	}
	parts := perPart(form.Parts, func(part catalog.IndexPart) string { return c.partText(part, pretty) + partOptions(part) })
	sql := create + quote(c.Name) + " ON " + on + " USING " + c.method() + " (" + strings.Join(parts, ", ") + ")"
	if sql += c.includeClause() + c.NullsClause(); form.Storage != nil {
		options := slices.Clone(form.Storage)
		for i, option := range options {
			name, value, _ := strings.Cut(option, "=")
			if quote(value) != value {
				options[i] = name + "='" + strings.ReplaceAll(value, "'", "''") + "'"
			}
		}
		sql += " WITH (" + strings.Join(options, ", ") + ")"
	}
	if form.Where != nil {
		sql += " WHERE " + c.of.indexExpression(form.Where, pretty)
	}
	return sql
}
