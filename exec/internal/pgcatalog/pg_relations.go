package pgcatalog

import (
	"cmp"
	"slices"

	"deltad/catalog"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
)

// relationSources are the tables of pg_catalog that describe relations and their columns.
func relationSources() map[string]source {
	classes := one(func(*relation) bool { return true }, classCell)
	attributes := func(r *relation) []row { return each(r.attributes(), attributeCell) }
	return map[string]source{
		"pg_class": {
			ofRelation: classes,
			ofParts:    func(r *relation) []row { return append(each(r.indexes(), indexClassCell), ofIdentities(classes)(r)...) },
			keys:       keys{"oid": relationID, "relname": relationName, "relkind": relationKind, "relnamespace": schemaID, "reltoastrelid": otherID},
		},
		"pg_attribute": {
			ofRelation: attributes, keys: keys{"attrelid": relationID},
			ofParts: func(r *relation) []row { return append(indexAttributes(r), ofIdentities(attributes)(r)...) },
		},
		"pg_attrdef":           {ofRelation: defaults, keys: keys{"oid": partID, "adrelid": relationID}},
		"pg_partitioned_table": {ofRelation: partitioning, keys: keys{"partrelid": relationID}},
		"pg_rewrite":           {ofRelation: one((*relation).hasRule, rewriteCell), keys: keys{"oid": partID, "ev_class": relationID}},
		"pg_tables":            {ofRelation: one(ofKind("r"), listingCell), keys: keys{"tablename": relationName, "schemaname": schemaLabel}},
		"pg_matviews":          {ofRelation: one(ofKind("m"), listingCell), keys: keys{"matviewname": relationName, "schemaname": schemaLabel}},
		"pg_views":             {ofRelation: one(ofKind("v"), listingCell), keys: keys{"viewname": relationName, "schemaname": schemaLabel}},
	}
}

func ofKind(kind string) func(*relation) bool {
	return func(r *relation) bool { return r.kind == kind }
}

// isStored reports whether PostgreSQL would keep the relation's rows in a heap.
func (r *relation) isStored() bool { return r.kind == "r" || r.kind == "m" }

// one makes a row for each relation that passes a test.
func one(keep func(*relation) bool, cells func(*relation, string) cell) func(*relation) []row {
	return func(r *relation) []row {
		if !keep(r) {
			return nil
		}
		return each([]*relation{r}, cells)
	}
}

func classCell(r *relation, name string) cell {
	const pageSize = 8192
	switch name {
	case "oid":
		return number(r.oid)
	case "relname":
		return text(r.name)
	case "relnamespace":
		return number(r.schema.oid)
	case "relacl":
		return when(r.kind != "c", r.s.accessList(r.object, ""))
	case "reltype":
		if r.kind == "c" {
			return number(r.object.ID)
		}
		return number(r.rowType())
	case "relowner":
		return number(roleOID(r.owner()))
	case "relam":
		return when(r.isStored(), number(tableMethod))
	case "relfilenode":
		return when(r.isTable(), number(r.oid))
	case "relpages":
		return number(int32(min((r.size()+pageSize-1)/pageSize, 1<<31-1)))
	case "reltuples":
		return number(r.liveRows())
	case "relhasindex":
		return flag(len(r.indexes()) > 0)
	case "relpersistence":
		return either(r.schema.temporary, "t", "p")
	case "relkind":
		return text(r.kind)
	case "relnatts":
		return number(len(r.outline()))
	case "relchecks":
		return number(len(table.Checks(r.read().metadata)))
	case "relhasrules":
		return flag(r.kind == "v" || r.kind == "m")
	case "relhastriggers": // psql looks for foreign keys, from or to a table, only if this is set
		return flag(len(r.triggers()) > 0 || slices.ContainsFunc(r.read().constraints, func(c *constraint) bool { return c.Kind != "" }))
	case "relrowsecurity":
		return flag(r.security().Enabled)
	case "relforcerowsecurity":
		return flag(r.security().Forced)
	case "reloptions":
		return r.viewOptions()
	case "relispopulated":
		return flag(r.kind != "m" || !r.object.Derived.Unpopulated)
	case "relreplident":
		return either(r.isTable(), "d", "n")

	}
	return null
}

func attributeCell(c *column, name string) cell {
	switch name {
	case "attrelid":
		return number(c.of.oid)
	case "attname":
		return text(c.name)
	case "attnum":
		return number(c.number)
	case "atttypid":
		return number(c.pgType().oid())
	case "attacl":
		return c.of.s.accessList(c.of.object, c.name)
	case "atttypmod":
		if c.pgType().isDomain() {
			return number(-1)
		}
		return number(c.modifier())
	case "attlen", "attbyval", "attalign", "attstorage":
		return c.pgType().record["typ"+name[len("att"):]]
	case "attcollation":
		return number(c.collationOID())
	case "attstattarget", "attcacheoff":
		return number(-1)
	case "attndims":
		return when(c.pgType().isArray(), number(1))
	case "attnotnull":
		return flag(c.notNull)
	case "atthasdef":
		return flag(c.hasDefault())
	case "attidentity":
		return when(c.identity, either(c.always, "a", "d"))
	case "attgenerated":
		return when(c.generated, text("s"))
	case "attislocal":
		return flag(true)
	}
	return null
}

func (c *column) collationOID() oid {
	return cmp.Or(collations[c.collation], oidOf(c.pgType().record["typcollation"].text))
}

func columnsWhere(columns []*column, keep func(*column) bool) []*column {
	return slices.DeleteFunc(slices.Clone(columns), func(c *column) bool { return !keep(c) })
}

func defaults(r *relation) []row {
	columns := r.read().columns
	if r.isView() && slices.ContainsFunc(r.object.View.Columns, catalog.ViewColumn.HasDefault) {
		columns = r.attributes()
	}
	return each(columnsWhere(columns, (*column).hasDefault), func(c *column, name string) cell {
		switch name {
		case "oid":
			return number(c.defaultOID)
		case "adrelid":
			return number(r.oid)
		case "adnum":
			return number(c.number)
		}
		return c.expression()
	})
}

func partitioning(r *relation) []row {
	columns := r.numbers(r.read().metadata.PartitionColumns)
	if len(columns) == 0 {
		return nil
	}
	none := array(make([]int, len(columns)))
	return []row{record{
		"partrelid": number(r.oid), "partstrat": text("l"), "partnatts": number(len(columns)), "partattrs": array(columns),
		"partclass": none, "partcollation": none,
	}.row}
}

func rewriteCell(r *relation, name string) cell {
	return record{
		"oid": number(r.ruleOID()), "rulename": text("_RETURN"), "ev_class": number(r.oid), "ev_type": text("1"),
		"ev_enabled": text("O"), "is_instead": flag(true), "ev_qual": text("<>"), "ev_action": r.viewDefinition(),
	}[name]
}

func listingCell(r *relation, name string) cell {
	switch name {
	case "schemaname":
		return text(r.schemaName())
	case "tablename", "viewname", "matviewname":
		return text(r.name)
	case "tableowner", "viewowner", "matviewowner":
		return text(r.owner())
	case "ispopulated":
		return classCell(r, "relispopulated")
	case "hasindexes":
		return classCell(r, "relhasindex")
	case "rowsecurity":
		return classCell(r, "relrowsecurity")
	case "hastriggers":
		return flag(len(r.triggers()) > 0)
	case "hasrules":
		return flag(false)
	case "definition":
		return r.viewDefinition()
	}
	return null
}

// constraintSources are the tables of pg_catalog that describe constraints and indexes.
func constraintSources() map[string]source {
	indexes := func(r *relation) []row { return each(r.indexes(), indexCell) }
	return map[string]source{
		"pg_constraint": {
			rows: func(s *system) []row { return each(s.domainChecks(), domainCheck.cell) },
			ofRelation: func(r *relation) []row {
				return append(each(r.constraints(), constraintCell), constraintTriggers(r)...)
			},
			keys: keys{"oid": partID, "conrelid": relationID, "connamespace": schemaID, "contypid": otherID},
		},
		"pg_index":   {ofRelation: indexes, keys: keys{"indexrelid": partID, "indrelid": relationID}},
		"pg_indexes": {ofRelation: indexes, keys: keys{"tablename": relationName, "schemaname": schemaLabel}},
	}
}

var actionLetters = map[ast.KeyAction]string{"": "a", ast.KeyRestrict: "r", ast.KeyCascade: "c", ast.KeySetNull: "n", ast.KeySetDefault: "d"}

func constraintCell(c *constraint, name string) cell {
	foreign := c.Kind == table.ForeignKey
	switch name {
	case "oid":
		return number(c.oid)
	case "conname":
		return text(c.Name)
	case "connamespace":
		return number(c.of.schema.oid)
	case "contype":
		return text(c.letter())
	case "convalidated":
		return flag(!c.NotValid)
	case "condeferrable":
		return flag(c.Deferrable)
	case "condeferred":
		return flag(c.Deferred)
	case "confdelsetcols":
		return when(c.SetColumns != nil, array(c.of.numbers(c.SetColumns)))
	case "conislocal":
		return flag(true)
	case "connoinherit":
		return flag(c.Kind != "")
	case "conrelid":
		return number(c.of.oid)
	case "conindid":
		return number(cmp.Or(c.targetKey(), c).index)
	case "confupdtype":
		return either(foreign, actionLetters[c.OnUpdate], " ")
	case "confdeltype":
		return either(foreign, actionLetters[c.OnDelete], " ")
	case "confmatchtype":
		return either(foreign, either(c.MatchFull, "f", "s").text, " ")
	case "conkey":
		return array(c.of.numbers(c.columnNames()))
	case "confrelid":
		if target := c.target(); target != nil {
			return number(target.oid)
		}
	case "confkey":
		if target := c.target(); target != nil {
			return array(target.numbers(c.RefColumns))
		}
	case "conbin":
		if c.Kind == "" {
			return text(c.condition(false))
		}
	}
	return null
}
