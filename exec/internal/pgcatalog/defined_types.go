package pgcatalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/table"
	"deltad/internal/sql/types"
)

func typeSources() map[string]source {
	notRelation := keys{"oid": otherID}
	return map[string]source{
		"pg_type": {keys: notRelation, rows: func(s *system) []row {
			return each(slices.Concat(builtinTypes().all, s.ownTypes().all), (*pgType).cell)
		}},
		"pg_enum":                         {rows: enumLabels, keys: notRelation},
		"pg_extension":                    {rows: func(s *system) []row { return each(s.extensions(), record.row) }, keys: notRelation},
		"pg_available_extensions":         {rows: availableExtensions},
		"pg_available_extension_versions": {rows: availableExtensions},
	}
}

// ownTypes returns the types that are not in every database: enums, domains, rows, those of extensions, and their arrays.
func (s *system) ownTypes() *typeTable {
	if s.types != nil {
		return s.types
	}
	s.types = &typeTable{byOID: map[oid]*pgType{}}
	for _, in := range s.directory().schemas {
		for _, o := range in.types {
			t := &pgType{object: o, record: derived("anyenum", record{
				"typlen": number(4), "typtype": text("e"), "typcategory": text("E"),
				"typinput": builtinFunction("enum_in"), "typoutput": builtinFunction("enum_out"),
				"typreceive": builtinFunction("enum_recv"), "typsend": builtinFunction("enum_send"),
			})}
			if o.Type.Fields != nil {
				t.record = derived("record", record{"typtype": text("c"), "typcategory": text("C"), "typrelid": number(fieldsOID(o))})
			}
			s.addType(t, in, oid(o.ID), oid(o.ID)+1, o.Name, o.Owner)
		}
		for _, r := range in.relations {
			if id := r.rowType(); id != 0 {
				t := &pgType{record: derived("record", record{"typtype": text("c"), "typcategory": text("C"), "typrelid": number(r.oid)})}
				s.addType(t, in, id, id+1, r.name, r.object.Owner)
			}
		}
	}
	if citext, ok := parseType(citextName); ok && !citext.IsUnresolved() {
		in, owner := s.directory().schemas[0], ""
		if o := s.ex.Txn.Catalog().Extension(s.directory().database, citextName); o != nil {
			in, owner = s.directory().schemaByOID(oid(o.Parent)), o.Owner
		}
		t := &pgType{record: derived("text", record{"typispreferred": flag(false)})}
		s.addType(t, in, oid(citext.OID()), oid(types.ArrayOf(citext).OID()), citextName, owner)
	}
	for _, t := range s.types.all {
		if t.isDomain() {
			t.describeDomain()
		}
	}
	return s.types
}

// citextName is that of an extension and of its type.
const citextName = "citext"

// derived returns the row of a built-in type with some other cells.
func derived(from string, cells record) record {
	r := maps.Clone(builtinTypes().byName[from].record)
	maps.Copy(r, cells)
	return r
}

func (s *system) addType(t *pgType, in *schema, id, arrayID oid, name, owner string) {
	array := &pgType{record: derived("_text", record{"typelem": number(id), "typcollation": t.record["typcollation"]})}
	t.record["oid"], t.record["typname"], t.record["typarray"] = number(id), text(name), number(arrayID)
	array.record["oid"], array.record["typname"] = number(arrayID), text("_"+name)
	for _, added := range []*pgType{t, array} {
		added.s, added.in = s, in
		added.record["typnamespace"], added.record["typowner"] = number(in.oid), number(roleOID(owner))
		s.types.all, s.types.byOID[added.oid()] = append(s.types.all, added), added
	}
}

func (t *pgType) isDomain() bool { return t.object != nil && t.object.Type.IsDomain() }

// base returns a column with the type that is under a domain and under all its domains.
func (t *pgType) base() *column {
	under, domain, _ := resolve.TypeOf(t.s.ex.Txn.Catalog(), t.object) // it was parsed when it was made
	return &column{of: &relation{s: t.s}, typ: under, secondDigits: domain.SecondDigits}
}

func (t *pgType) describeDomain() {
	base := t.base()
	for _, name := range []string{"typlen", "typbyval", "typcategory", "typoutput", "typsend", "typalign", "typstorage", "typcollation"} {
		t.record[name] = base.pgType().record[name]
	}
	t.record["typinput"], t.record["typreceive"] = builtinFunction("domain_in"), builtinFunction("domain_recv")
	t.record["typtype"], t.record["typnotnull"] = text("d"), flag(t.object.Type.NotNull)
	t.record["typbasetype"], t.record["typtypmod"] = number(base.pgType().oid()), number(base.modifier())
	if over := t.object.Type.Over; over != catalog.Root {
		t.record["typbasetype"], t.record["typtypmod"] = number(over), number(-1)
	}
	t.record["typndims"] = when(base.pgType().isArray(), number(1))
	t.s.types.byOID[t.oid()+1].record["typcollation"] = t.record["typcollation"]
}

func (t *pgType) cell(name string) cell {
	switch {
	case t.isDomain() && (name == "typdefault" || name == "typdefaultbin"):
		return t.domainDefault()
	case t.object != nil && name == "typacl":
		return t.s.accessList(t.object, "")
	}
	return t.record[name]
}

// definedTypes returns the enums and domains.
func (s *system) definedTypes() []*pgType {
	return slices.DeleteFunc(slices.Clone(s.ownTypes().all), func(t *pgType) bool { return t.object == nil })
}

func enumLabels(s *system) (rows []row) {
	for _, t := range s.definedTypes() {
		for i, label := range t.object.Type.Labels {
			rows = append(rows, record{
				"oid": number(partOID(t.oid(), uint32(i))), "enumtypid": number(t.oid()), "enumsortorder": number(i + 1), "enumlabel": text(label),
			}.row)
		}
	}
	return rows
}

// domainCheck is a constraint of a domain.
type domainCheck struct {
	catalog.DomainCheck
	oid oid
	of  *pgType
}

func (s *system) domainChecks() (checks []domainCheck) {
	for _, t := range s.definedTypes() {
		for i, check := range t.object.Type.Checks {
			checks = append(checks, domainCheck{check, partOID(t.oid(), uint32(i)), t})
		}
	}
	return checks
}

func (c domainCheck) definition(pretty bool) string {
	return "CHECK (" + c.of.domainCondition(c.DomainCheck, pretty) + ")" + table.Key{NotValid: c.NotValid}.TimingClause()
}

// cell serves pg_constraint and the views of information_schema.
func (c domainCheck) cell(name string) cell {
	switch name {
	case "conbin":
		return text(c.of.domainCondition(c.DomainCheck, false))
	case "check_clause":
		return text("(" + c.of.domainCondition(c.DomainCheck, false) + ")")
	case "conname", "constraint_name":
		return text(c.Name)
	case "confupdtype", "confdeltype", "confmatchtype":
		return text(" ")
	case "is_deferrable", "initially_deferred":
		return yesNo(false)
	}
	return cmp.Or(c.of.placeCell(strings.Replace(name, "constraint_", "domain_", 1), "domain"), record{
		"oid": number(c.oid), "connamespace": number(c.of.in.oid), "contype": text("c"), "convalidated": flag(!c.NotValid),
		"contypid": number(c.of.oid()), "conislocal": flag(true),
	}[name])
}

// plpgsql is in every PostgreSQL, and tools take a database without it for a changed one.
const (
	plpgsqlName        = "plpgsql"
	plpgsqlOID     oid = 13564
	plpgsqlVersion     = "1.0"
)

func (s *system) extensions() []record {
	all := []record{{
		"oid": number(plpgsqlOID), "extname": text(plpgsqlName), "extowner": number(bootstrapRole), "extnamespace": number(catalogSchemaOID),
		"extversion": text(plpgsqlVersion),
	}}
	for _, o := range s.ex.Txn.Catalog().Extensions(s.directory().database) {
		all = append(all, record{
			"oid": number(o.ID), "extname": text(o.Name), "extowner": number(roleOID(o.Owner)), "extnamespace": number(o.Parent),
			"extrelocatable": flag(true), "extversion": text(catalog.ExtensionVersions[o.Name]),
		})
	}
	return all
}

func availableExtensions(s *system) (rows []row) {
	for _, name := range append(slices.Sorted(maps.Keys(catalog.ExtensionVersions)), plpgsqlName) {
		version := text(cmp.Or(catalog.ExtensionVersions[name], plpgsqlVersion))
		installed := slices.ContainsFunc(s.extensions(), func(e record) bool { return e["extname"].text == name })
		rows = append(rows, record{
			"name": text(name), "default_version": version, "installed_version": when(installed, version), "version": version,
			"installed": flag(installed), "superuser": flag(true), "trusted": flag(true), "relocatable": flag(name != plpgsqlName),
		}.row)
	}
	return rows
}
