package pgcatalog

import (
	"slices"
	"time"

	"deltad/catalog"
	"deltad/exec/internal/settings"
)

const utf8Encoding = 6

var collations = map[string]oid{"default": defaultCollation, "C": 950, "POSIX": 951, "ucs_basic": 12340}

func fixed(records ...record) source {
	return source{rows: func(*system) []row { return each(records, record.row) }}
}

// builtinRecords reads the rows of a table whose columns start with a prefix, and puts them in pg_catalog.
func builtinRecords(table, prefix string) []record {
	records := readRecords(table + ".tsv")
	for _, r := range records {
		r[prefix+"namespace"], r[prefix+"owner"] = number(catalogSchemaOID), number(bootstrapRole)
	}
	return records
}

// serverSources are the tables of pg_catalog that describe no relation.
func serverSources() map[string]source {
	builtin := func(table, prefix string) source {
		return source{rows: func(*system) []row { return each(builtinRecords(table, prefix), record.row) }, keys: keys{"oid": otherID}}
	}
	collation := func(name, provider string, locale cell) record {
		return record{
			"oid": number(collations[name]), "collname": text(name), "collnamespace": number(catalogSchemaOID), "collowner": number(bootstrapRole),
			"collprovider": text(provider), "collisdeterministic": flag(true), "collencoding": number(-1), "collcollate": locale, "collctype": locale,
		}
	}
	notRelation := keys{"oid": otherID}
	return map[string]source{
		"pg_namespace":       {rows: namespaces, keys: keys{"oid": schemaID, "nspname": schemaLabel}},
		"pg_cast":            builtin("pg_cast", "cast"),
		"pg_operator":        builtin("pg_operator", "opr"),
		"pg_opclass":         builtin("pg_opclass", "opc"),
		"pg_opfamily":        builtin("pg_opfamily", "opf"),
		"pg_default_acl":     {rows: defaultAccessLists},
		"pg_authid":          {rows: withoutPasswords(roleRows(false))},
		"pg_shadow":          {rows: withoutPasswords(roleRows(true))},
		"pg_group":           {rows: groups},
		"pg_database":        {rows: databases, keys: notRelation},
		"pg_shdescription":   {rows: databaseDescriptions},
		"pg_roles":           {rows: roleRows(false)},
		"pg_user":            {rows: roleRows(true)},
		"pg_auth_members":    {rows: memberships},
		"pg_db_role_setting": {rows: roleSettings},
		"pg_settings":        {rows: settingRows},

		"pg_timezone_names": {rows: timeZones},
		"pg_am":             fixed(accessMethods()...),
		"pg_collation": fixed(collation("default", "d", null), collation("C", "c", text("C")), collation("POSIX", "c", text("POSIX")),
			collation("ucs_basic", "c", text("C"))),
		"pg_tablespace": fixed(record{"oid": number(defaultTablespace), "spcname": text("pg_default"), "spcowner": number(bootstrapRole)}),
	}
}

func namespaces(s *system) []row {
	return each(s.directory().schemas, func(in *schema, name string) cell {
		switch name {
		case "oid":
			return number(in.oid)
		case "nspname", "schema_name":
			return text(s.schemaName(in))
		case "nspowner":
			return number(roleOID(in.owner))
		case "nspacl":
			return s.accessList(in.object, "")
		case "schema_owner":
			return text(ownerName(in.owner))
		case "catalog_name":
			return text(s.databaseName())
		}
		return null
	})
}

func databases(s *system) (rows []row) {
	for _, o := range s.ex.Txn.Catalog().Children(catalog.Root) {
		rows = append(rows, record{
			"oid": number(o.ID), "datname": text(o.Name), "datdba": number(roleOID(o.Owner)), "encoding": number(utf8Encoding),
			"datlocprovider": text("c"), "datallowconn": flag(true), "datconnlimit": number(-1), "dattablespace": number(defaultTablespace),
			"datacl": s.accessList(o, ""), "datcollate": text("C"), "datctype": text("C.UTF-8"),
		}.row)
	}
	return rows
}

func databaseDescriptions(s *system) (rows []row) {
	for _, o := range s.ex.Txn.Catalog().Children(catalog.Root) {
		rows = append(rows, description(address{"pg_database", oid(o.ID), 0}, o.Comment)...)
	}
	return rows
}

func settingRows(s *system) []row {
	return each(settings.All(), func(setting *settings.Setting, name string) cell {
		value := s.ex.Settings.Get(setting)
		switch name {
		case "name":
			return text(setting.Name)
		case "setting":
			return text(value)
		case "short_desc":
			return text(setting.Description)
		case "context":
			return either(setting.IsFixed(), "internal", "user")
		case "vartype":
			return either(slices.Contains([]string{"on", "off"}, setting.Default), "bool", "string")
		case "source":
			return either(value == setting.Default, "default", "session")
		case "boot_val":
			return text(setting.Default)
		case "reset_val":
			return text(s.ex.Settings.ResetAll().Get(setting))
		case "pending_restart":
			return flag(false)
		}
		return null
	})
}

func timeZones(s *system) []row {
	return each(readLines("zones.txt"), func(zone, name string) cell {
		if name == "name" {
			return text(zone)
		}
		location, err := time.LoadLocation(zone)
		if err != nil {
			return null
		}
		now := s.ex.Txn.Started.In(location)
		abbreviation, offset := now.Zone()
		switch name {
		case "abbrev":
			return text(abbreviation)
		case "utc_offset":
			return text(number(offset).text + " seconds")
		}
		return flag(now.IsDST())
	})
}
