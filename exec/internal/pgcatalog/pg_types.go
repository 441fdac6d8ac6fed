package pgcatalog

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	"deltad/catalog"
	"deltad/internal/sql/types"
)

// pgType is a row of pg_type. A built-in one has only its record.
type pgType struct {
	record record
	s      *system
	in     *schema
	// object is set for an enum or a domain.
	object *catalog.Object
}

type typeTable struct {
	all    []*pgType
	byOID  map[oid]*pgType
	byName map[string]*pgType
}

type functionTable struct {
	rows   []row
	byOID  map[oid]record
	byName map[string]record
}

var builtinFunctions = sync.OnceValue(func() functionTable {
	all := functionTable{byOID: map[oid]record{}, byName: map[string]record{}}
	for _, f := range readRecords("pg_proc.tsv") {
		f["pronamespace"], f["proowner"], f["prolang"] = number(catalogSchemaOID), number(bootstrapRole), number(internalLanguage)
		f["procost"], f["prokind"], f["proisstrict"], f["proparallel"], f["prosrc"] = number(1), text("f"), flag(true), text("s"), f["proname"]
		f["proargtypes"] = text("[" + strings.ReplaceAll(f["proargtypes"].text, " ", ",") + "]")
		all.rows, all.byOID[oidOf(f["oid"].text)], all.byName[f["proname"].text] = append(all.rows, f.row), f, f
	}
	return all
})

func builtinFunction(name string) cell {
	return reg(oidOf(builtinFunctions().byName[name]["oid"].text), name)
}

var builtinTypes = sync.OnceValue(func() typeTable {
	all := typeTable{byOID: map[oid]*pgType{}, byName: map[string]*pgType{}}
	for _, r := range readRecords("pg_type.tsv") {
		r["typnamespace"], r["typowner"] = number(catalogSchemaOID), number(bootstrapRole)
		r["typisdefined"], r["typdelim"], r["typtypmod"] = flag(true), text(","), number(-1)
		for _, column := range []string{"typsubscript", "typinput", "typoutput", "typreceive", "typsend", "typmodin", "typmodout", "typanalyze"} {
			r[column] = builtinFunction(r[column].text)
		}
		t := &pgType{record: r}
		all.all, all.byOID[t.oid()], all.byName[t.name()] = append(all.all, t), t, t
	}
	return all
})

func (t *pgType) oid() oid { return oidOf(t.record["oid"].text) }

func (t *pgType) name() string { return t.record["typname"].text }

func (t *pgType) isArray() bool {
	return strings.HasPrefix(t.name(), "_") && t.record["typelem"].text != "0"
}

func (t *pgType) element() *pgType { return t.s.typeByOID(oidOf(t.record["typelem"].text)) }

func (t *pgType) schemaName() string {
	if t.in == nil {
		return catalogSchema
	}
	return t.s.schemaName(t.in)
}

// typeByOID returns nil if there is no such type. A built-in one needs no system.
func (s *system) typeByOID(id oid) *pgType {
	if t := builtinTypes().byOID[id]; t != nil || s == nil {
		return t
	}
	return s.ownTypes().byOID[id]
}

// typeOf returns the type as which clients see a value. An enum of another catalog is text.
func (s *system) typeOf(t types.Type) *pgType {
	id, fallback := oid(t.OID()), "text"
	if depth, elem := t.Dimensions(); depth > 0 && elem.IsEnum() {
		id, fallback = oid(elem.Defined.ID)+1, "_text"
	} else if t.IsEnum() {
		id = oid(t.Defined.ID)
	}
	return cmp.Or(s.typeByOID(id), builtinTypes().byName[fallback])
}

// typeNamed returns the first type of a name in some schemas, or nil.
func (s *system) typeNamed(schemas []*schema, name string) *pgType {
	for _, in := range schemas {
		if t := builtinTypes().byName[name]; t != nil && in.oid == catalogSchemaOID {
			return t
		}
		for _, t := range s.ownTypes().all {
			if t.in == in && strings.EqualFold(t.name(), name) {
				return t
			}
		}
	}
	return nil
}

// isVisible reports whether the type's bare name finds it.
func (t *pgType) isVisible() bool {
	return t.in == nil || t.s.typeNamed(t.s.directory().searched, t.name()) == t
}

// noModifier is the modifier of a type that is named for itself, where -1 is that of a column which has none.
const noModifier = -2

// format is format_type.
func (t *pgType) format(modifier int) string {
	const header = 4
	switch {
	case t.isArray():
		return t.element().format(modifier) + "[]"
	case !t.isVisible():
		return quote(t.schemaName()) + "." + quote(t.name())
	case t.in != nil:
		return quote(t.name())
	}
	sql, ok := types.FromOID(uint32(t.oid()))
	name := cmp.Or(when(ok && sql.Kind != types.Unknown, text(sql.Name())).text, t.name())
	switch {
	case sql.Kind == types.Char && modifier == -1:
		return t.name()
	case modifier < 0:
	case sql.Kind == types.Decimal && modifier >= header:
		return fmt.Sprintf("%s(%d,%d)", name, (modifier-header)>>16, (modifier-header)&0xffff)
	case (sql.Kind == types.Char || sql.Kind == types.Varchar) && modifier > header:
		return fmt.Sprintf("%s(%d)", name, modifier-header)
	case sql.Kind == types.Interval && modifier&0xffff <= types.SecondDigits:
		return fmt.Sprintf("%s(%d)", name, modifier&0xffff)
	case sql.Kind == types.Time || sql.Kind == types.Timestamp || sql.Kind == types.TimestampTZ:
		return strings.Replace(name, " ", fmt.Sprintf("(%d) ", modifier), 1)
	}
	return name
}

// argumentTypes spells the types of a function's arguments.
func argumentTypes(f record, separator string) string {
	return (*system)(nil).typeNames(f["proargtypes"].text, separator)
}

// typeNames spells the types whose OIDs a text lists.
func (s *system) typeNames(list, separator string) string {
	var names []string
	for _, id := range strings.FieldsFunc(list, func(c rune) bool { return c < '0' || c > '9' }) {
		names = append(names, s.formatType(oidOf(id), noModifier))
	}
	return strings.Join(names, separator)
}

func builtinTypeName(id oid) string { return (*system)(nil).formatType(id, noModifier) }

func (s *system) formatType(id oid, modifier int) string {
	if t := s.typeByOID(id); t != nil {
		return t.format(modifier)
	}
	return either(id == 0, "-", "???").text
}
