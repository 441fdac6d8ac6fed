package pgcatalog

import (
	"cmp"
	"slices"

	"deltad/exec/internal/table"
	"deltad/internal/sql/types"
)

// standardSources are the views of information_schema.
func standardSources() map[string]source {
	byTable := keys{"table_name": relationName, "table_schema": schemaLabel}
	byConstraint := keys{"constraint_schema": schemaLabel}
	views := map[string]source{
		"schemata":                {rows: namespaces},
		"character_sets":          {rows: characterSets},
		"tables":                  {ofRelation: one(func(*relation) bool { return true }, standardTableCell), keys: byTable},
		"views":                   {ofRelation: one(func(r *relation) bool { return r.kind == "v" }, standardTableCell), keys: byTable},
		"columns":                 {ofRelation: func(r *relation) []row { return each(r.attributes(), standardColumnCell) }, keys: byTable},
		"sequences":               {ofRelation: standardSequences, keys: keys{"sequence_schema": schemaLabel}},
		"table_privileges":        {ofRelation: tablePrivileges, keys: byTable},
		"table_constraints":       {ofRelation: tableConstraints, keys: byTable},
		"key_column_usage":        {ofRelation: keyColumns, keys: byTable},
		"check_constraints":       {ofRelation: checkConstraints, keys: byConstraint},
		"referential_constraints": {ofRelation: referentialConstraints, keys: byConstraint},
		"constraint_column_usage": {ofRelation: constraintColumns, keys: byConstraint},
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

// placeCell fills the columns that say which table a row is about.
func placeCell(r *relation, name string) cell {
	switch name {
	case "table_catalog", "constraint_catalog", "udt_catalog":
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
		return yesNo(r.isTable())
	case "is_typed", "is_updatable", "is_trigger_updatable", "is_trigger_deletable", "is_trigger_insertable_into":
		return yesNo(false)
	case "view_definition":
		return r.viewDefinition()
	case "check_option":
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
		return yesNo(!c.notNull)
	case "is_self_referencing", "identity_cycle":
		return yesNo(false)
	case "is_updatable":
		return yesNo(c.of.isTable())
	case "is_identity":
		return yesNo(c.isIdentity())
	case "datetime_precision":
		if c.secondDigits != nil && !c.typ.IsNested() {
			return number(*c.secondDigits)
		}
	}
	return cmp.Or(standardTypeCell(c.typ, name), identityCell(c, name), placeCell(c.of, name))
}

func identityCell(c *column, name string) cell {
	if !c.isIdentity() {
		return null
	}
	least, most := c.limits()
	return record{
		"identity_generation": either(c.identity.AllowExplicit, "BY DEFAULT", "ALWAYS"), "identity_start": number(c.identity.Start),
		"identity_increment": number(c.identity.Step), "identity_minimum": number(least), "identity_maximum": number(most),
	}[name]
}

// standardSequences shows those of serial columns. As in PostgreSQL, an identity's is left out.
func standardSequences(r *relation) (rows []row) {
	for _, c := range columnsWhere(r.read().columns, func(c *column) bool { return c.serial }) {
		least, most := c.limits()
		cells := record{
			"sequence_catalog": text(r.s.databaseName()), "sequence_schema": text(r.schemaName()), "sequence_name": text(c.sequenceName()),
			"start_value": number(c.identity.Start), "minimum_value": number(least), "maximum_value": number(most),
			"increment": number(c.identity.Step), "cycle_option": yesNo(false),
		}
		rows = append(rows, func(name string) cell { return cmp.Or(cells[name], standardTypeCell(c.typ, name)) })
	}
	return rows
}

var binaryDigits = map[types.Kind]int{types.TinyInt: 16, types.SmallInt: 16, types.Int: 32, types.BigInt: 64, types.Real: 24, types.Double: 53}

func standardTypeCell(t types.Type, name string) cell {
	const bytesPerCharacter, longestText = 4, 1 << 30
	plain, decimal := t.Alias == types.NoAlias, t.Kind == types.Decimal
	switch name {
	case "data_type":
		return either(typeOf(t).isArray() || t.IsVector(), "ARRAY", typeOf(t).format(noModifier))
	case "udt_schema":
		return text(catalogSchema)
	case "udt_name":
		return text(typeOf(t).name())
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
		if t.Kind == types.Date {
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
			"constraint_name": text(key.Name), "constraint_type": text(cmp.Or(string(key.Kind), "CHECK")), "is_deferrable": yesNo(false),
			"initially_deferred": yesNo(false), "enforced": yesNo(key.Enforced), "nulls_distinct": when(key.Kind == table.UniqueKey, yesNo(!key.NullsNotDistinct)),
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
			rows = append(rows, placed(r, record{"constraint_name": text(c.Name), "check_clause": text("((" + r.spell(c.check) + "))")}))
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
			"constraint_name": text(c.Name), "match_option": text("NONE"),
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
