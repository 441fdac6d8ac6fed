package pgcatalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
)

// standardSources are the views of information_schema.
func standardSources() map[string]source {
	byTable := keys{"table_name": relationName, "table_schema": schemaLabel}
	byConstraint := keys{"constraint_schema": schemaLabel}
	views := map[string]source{
		"schemata":                        {rows: namespaces},
		"character_sets":                  {rows: characterSets},
		"tables":                          {ofRelation: one(func(*relation) bool { return true }, standardTableCell), keys: byTable},
		"views":                           {ofRelation: one(func(r *relation) bool { return r.kind == "v" }, standardTableCell), keys: byTable},
		"columns":                         {ofRelation: func(r *relation) []row { return each(r.attributes(), standardColumnCell) }, keys: byTable},
		"information_schema_catalog_name": {rows: func(s *system) []row { return []row{record{"catalog_name": text(s.databaseName())}.row} }},
		"collations":                      {rows: standardCollations},
		"domains":                         {rows: domains},
		"domain_udt_usage":                {rows: domains},
		"domain_constraints":              {rows: domainConstraints},
		"column_udt_usage":                {ofRelation: columnsOfType(func(*pgType) bool { return true }), keys: byTable},
		"column_domain_usage":             {ofRelation: columnsOfType((*pgType).isDomain), keys: byTable},
		"element_types":                   {ofRelation: elementTypes, keys: keys{"object_name": relationName, "object_schema": schemaLabel}},
		"view_table_usage":                {ofRelation: viewTables},
		"constraint_table_usage":          {ofRelation: constraintTables, keys: byConstraint},
		"role_table_grants":               {ofRelation: toRoles(tablePrivileges), keys: byTable},
		"column_privileges":               {ofRelation: columnPrivileges, keys: byTable},
		"role_column_grants":              {ofRelation: toRoles(columnPrivileges), keys: byTable},
		"usage_privileges":                {rows: usagePrivileges},
		"role_usage_grants":               {rows: toRoles(usagePrivileges)},
		"enabled_roles":                   {rows: enabledRoles},
		"applicable_roles":                {rows: applicableRoles},
		"table_privileges":                {ofRelation: tablePrivileges, keys: byTable},
		"table_constraints":               {ofRelation: tableConstraints, keys: byTable},
		"key_column_usage":                {ofRelation: keyColumns, keys: byTable},
		"check_constraints":               {rows: domainConstraints, ofRelation: checkConstraints, keys: byConstraint},
		"referential_constraints":         {ofRelation: referentialConstraints, keys: byConstraint},
		"constraint_column_usage":         {ofRelation: constraintColumns, keys: byConstraint},
	}
	for name, view := range views {
		if view.ofRelation != nil {
			view.ofRelation = visibleOnly(view.ofRelation)
			views[name] = view
		}
	}
	return views
}

func characterSets(s *system) []row {
	return []row{record{
		"character_set_name": text("UTF8"), "character_repertoire": text("UCS"), "form_of_use": text("UTF8"),
		"default_collate_catalog": text(s.databaseName()),
	}.row}
}

func standardCollations(s *system) []row {
	return each(slices.Sorted(maps.Keys(collations)), func(collation, name string) cell { return collationCell(s, collation, name) })
}

func collationCell(s *system, collation, name string) cell {
	return record{
		"collation_catalog": text(s.databaseName()), "collation_schema": text(catalogSchema), "collation_name": text(collation), "pad_attribute": text("NO PAD"),
	}[name]
}

// placeCell fills the three columns with a prefix that name a type.
func (t *pgType) placeCell(name, prefix string) cell {
	return record{prefix + "_catalog": text(t.s.databaseName()), prefix + "_schema": text(t.schemaName()), prefix + "_name": text(t.name())}[name]
}

func domains(s *system) []row {
	return each(slices.DeleteFunc(s.definedTypes(), func(t *pgType) bool { return !t.isDomain() }), func(t *pgType, name string) cell {
		switch name {
		case "domain_default":
			return t.domainDefault()
		case "dtd_identifier":
			return number(1)
		}
		return cmp.Or(t.placeCell(name, "domain"), standardTypeCell(t.base(), name))
	})
}

func domainConstraints(s *system) []row { return each(s.domainChecks(), domainCheck.cell) }

func columnsOfType(keep func(*pgType) bool) func(*relation) []row {
	return func(r *relation) []row {
		return each(columnsWhere(r.attributes(), func(c *column) bool { return keep(c.pgType()) }), standardColumnCell)
	}
}

func elementTypes(r *relation) []row {
	return each(columnsWhere(r.attributes(), func(c *column) bool { return c.pgType().isArray() }), func(c *column, name string) cell {
		if name == "data_type" || strings.HasPrefix(name, "udt_") {
			return standardTypeCell(&column{of: r, typ: table.Innermost(c.typ)}, name)
		}
		return cmp.Or(placeCell(r, strings.Replace(name, "object_", "table_", 1)), record{
			"object_type": text("TABLE"), "collection_type_identifier": number(c.number), "dtd_identifier": text("a" + number(c.number).text),
		}[name])
	})
}

func viewTables(r *relation) (rows []row) {
	if !r.isView() {
		return nil
	}
	for _, id := range r.object.View.Reads {
		if used := r.s.directory().byOID[oid(id)]; used != nil && used.kind != "m" {
			rows = append(rows, placed(used, record{"view_catalog": text(r.s.databaseName()), "view_schema": text(r.schemaName()), "view_name": text(r.name)}))
		}
	}
	return rows
}

// constraintTables shows for a foreign key the table that it refers to.
func constraintTables(r *relation) (rows []row) {
	for _, c := range r.constraints() {
		if c.Kind != "" {
			rows = append(rows, placed(cmp.Or(c.target(), r), record{"constraint_schema": text(r.schemaName()), "constraint_name": text(c.Name)}))
		}
	}
	return rows
}

// placeCell fills the columns that say which table a row is about.
func placeCell(r *relation, name string) cell {
	switch name {
	case "table_catalog", "constraint_catalog":
		return text(r.s.databaseName())
	case "table_schema", "constraint_schema":
		return text(r.schemaName())
	case "table_name":
		return text(r.name)
	}
	return null
}

// placed makes a row of some cells and those of placeCell.
func placed(r *relation, cells record) row {
	return func(name string) cell { return cmp.Or(cells[name], placeCell(r, name)) }
}

func standardTableCell(r *relation, name string) cell {
	switch name {
	case "table_type":
		if r.schema.temporary {
			return text("LOCAL TEMPORARY")
		}
		return either(r.kind == "v", "VIEW", "BASE TABLE")
	case "is_insertable_into":
		return yesNo(r.takes(ast.OnInsert, "", false))
	case "is_updatable":
		return yesNo(r.takes(ast.OnUpdate, "", false))
	case "is_trigger_updatable":
		return yesNo(r.isView() && r.object.HasInstead(ast.OnUpdate))
	case "is_trigger_deletable":
		return yesNo(r.isView() && r.object.HasInstead(ast.OnDelete))
	case "is_trigger_insertable_into":
		return yesNo(r.isView() && r.object.HasInstead(ast.OnInsert))
	case "is_typed":
		return yesNo(false)
	case "view_definition":
		return r.viewDefinition()
	case "check_option":
		if r.isView() && r.object.View.Check != "" {
			return text(strings.ToUpper(r.object.View.Check))
		}
		return text("NONE")
	}
	return placeCell(r, name)
}

func standardColumnCell(c *column, name string) cell {
	switch name {
	case "column_name":
		return text(c.name)
	case "ordinal_position", "dtd_identifier":
		return number(c.number)
	case "column_default":
		return when(!c.generated, c.expression())
	case "generation_expression":
		return when(c.generated, c.expression())
	case "is_generated":
		return either(c.generated, "ALWAYS", "NEVER")
	case "is_nullable":
		return yesNo(!c.notNull && (c.domain == nil || !c.domain.NotNull))
	case "identity_cycle":
		return yesNo(c.identity && c.sequence != nil && c.sequence.sequence.Cycle)
	case "is_self_referencing":
		return yesNo(false)
	case "is_updatable":
		return yesNo(c.of.takes(ast.OnUpdate, c.name, false))
	case "is_identity":
		return yesNo(c.identity)
	case "collation_catalog", "collation_schema", "collation_name":
		return when(c.collation != "", collationCell(c.of.s, c.collation, name))
	case "domain_catalog", "domain_schema", "domain_name":
		if t := c.pgType(); t.isDomain() {
			return t.placeCell(name, "domain")
		}
	}
	return cmp.Or(standardTypeCell(c, name), identityCell(c, name), placeCell(c.of, name))
}

func identityCell(c *column, name string) cell {
	if !c.identity || c.sequence == nil {
		return null
	}
	q := c.sequence.sequence
	return record{
		"identity_generation": either(c.always, "ALWAYS", "BY DEFAULT"), "identity_start": number(q.Start),
		"identity_increment": number(q.Step), "identity_minimum": number(q.Min), "identity_maximum": number(q.Max),
	}[name]
}

var binaryDigits = map[types.Kind]int{types.TinyInt: 16, types.SmallInt: 16, types.Int: 32, types.BigInt: 64, types.Real: 24, types.Double: 53}

// standardTypeCell describes a column's type or, if it has a domain, the type under that.
func standardTypeCell(c *column, name string) cell {
	const bytesPerCharacter, longestText = 4, 1 << 30
	t, shown := c.typ, c.of.s.typeOf(c.typ)
	plain, decimal := t.Alias == types.NoAlias && shown.in == nil, t.Kind == types.Decimal
	switch name {
	case "data_type":
		return either(shown.isArray() || t.IsVector(), "ARRAY", either(shown.in != nil, "USER-DEFINED", shown.format(noModifier)).text)
	case "udt_catalog":
		return text(c.of.s.databaseName())
	case "udt_schema":
		return text(shown.schemaName())
	case "udt_name":
		return text(shown.name())
	case "character_maximum_length":
		return when(t.Length > 0, number(t.Length))
	case "character_octet_length":
		return when(plain && t.IsString(), number(cmp.Or(t.Length*bytesPerCharacter, longestText)))
	case "numeric_precision":
		return when(plain && t.IsNumeric() && (!decimal || t.Modifier() >= 0), number(cmp.Or(binaryDigits[t.Kind], t.Precision)))
	case "numeric_precision_radix":
		return when(plain && t.IsNumeric(), either(decimal, "10", "2"))
	case "numeric_scale":
		return when(plain && t.IsInteger() || decimal && t.Modifier() >= 0, number(t.Scale))
	case "datetime_precision":
		if c.secondDigits != nil && !t.IsNested() {
			return number(*c.secondDigits)
		} else if t.Kind == types.Date {
			return number(0)
		}
		return when(t.Kind >= types.Time && t.Kind <= types.Interval, number(types.SecondDigits))
	}
	return null
}

func notNullColumns(r *relation) []*column {
	return columnsWhere(r.read().columns, func(c *column) bool { return c.notNull })
}

func tableConstraints(r *relation) (rows []row) {
	add := func(key table.Key) {
		rows = append(rows, placed(r, record{
			"constraint_name": text(key.Name), "constraint_type": text(cmp.Or(string(key.Kind), "CHECK")), "is_deferrable": yesNo(key.Deferrable),
			"initially_deferred": yesNo(key.Deferred), "enforced": yesNo(key.Enforced), "nulls_distinct": when(key.Kind == table.UniqueKey, yesNo(!key.NullsNotDistinct)),
		}))
	}
	for _, c := range r.constraints() {
		add(c.Key)
	}
	for _, c := range notNullColumns(r) {
		add(table.Key{Name: c.notNullName(), Enforced: true})
	}
	return rows
}

func checkConstraints(r *relation) (rows []row) {
	for _, c := range r.constraints() {
		if c.Kind == "" {
			rows = append(rows, placed(r, record{"constraint_name": text(c.Name), "check_clause": text("(" + c.condition(false) + ")" + c.TimingClause())}))
		}
	}
	for _, c := range notNullColumns(r) {
		rows = append(rows, placed(r, record{"constraint_name": text(c.notNullName()), "check_clause": text(c.name + " IS NOT NULL")}))
	}
	return rows
}

func keyColumns(r *relation) (rows []row) {
	for _, c := range r.constraints() {
		for i, column := range c.Columns {
			cells := placed(r, record{"constraint_name": text(c.Name), "column_name": text(column), "ordinal_position": number(i + 1)})
			rows = append(rows, func(name string) cell {
				if name != "position_in_unique_constraint" {
					return cells(name)
				}
				key := c.targetKey()
				if key == nil {
					return null
				}
				return number(slices.Index(key.of.numbers(key.Columns), key.of.numbers(c.RefColumns)[i]) + 1)
			})
		}
	}
	return rows
}

func referentialConstraints(r *relation) (rows []row) {
	for _, c := range r.constraints() {
		if c.Kind != table.ForeignKey {
			continue
		}
		cells := record{
			"constraint_name": text(c.Name), "match_option": either(c.MatchFull, "FULL", "NONE"),
			"update_rule": text(cmp.Or(string(c.OnUpdate), "NO ACTION")), "delete_rule": text(cmp.Or(string(c.OnDelete), "NO ACTION")),
		}
		if key := c.targetKey(); key != nil {
			cells["unique_constraint_catalog"], cells["unique_constraint_schema"] = text(r.s.databaseName()), text(key.of.schemaName())
			cells["unique_constraint_name"] = text(key.Name)
		}
		rows = append(rows, placed(r, cells))
	}
	return rows
}

// constraintColumns shows for a foreign key the columns that it refers to.
func constraintColumns(r *relation) (rows []row) {
	for _, c := range r.constraints() {
		used, columns := r, c.columnNames()
		if c.Kind == table.ForeignKey {
			if used, columns = c.target(), c.RefColumns; used == nil {
				continue
			}
		}
		for _, column := range columns {
			rows = append(rows, placed(used, record{"constraint_schema": text(r.schemaName()), "constraint_name": text(c.Name), "column_name": text(column)}))
		}
	}
	return rows
}
