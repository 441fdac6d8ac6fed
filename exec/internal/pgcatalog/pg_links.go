package pgcatalog

import (
	"cmp"
	"slices"

	"deltad/catalog"
	"deltad/exec/internal/table"
)

// linkSources are the tables whose rows are about an object of any class: comments and dependencies.
func linkSources() map[string]source {
	return map[string]source{
		"pg_description": {
			rows: otherDescriptions, ofRelation: descriptions, ofParts: partDescriptions, keys: keys{"objoid": relationID, "classoid": classID},
		},
		"pg_depend":   {rows: otherDependencies, ofRelation: dependencies, ofParts: partDependencies, keys: keys{"objid": relationID, "classid": classID}},
		"pg_shdepend": {rows: ownerships},
	}
}

// address is an object, or a column of one, by the system table that has it.
type address struct {
	class  string
	id     oid
	column int
}

func (r *relation) address() address { return address{"pg_class", r.oid, 0} }

func (r *relation) columnAddress(name string) address {
	return address{"pg_class", r.oid, r.numbers([]string{name})[0]}
}

func (in *schema) address() address { return address{"pg_namespace", in.oid, 0} }

func (t *pgType) address() address { return address{"pg_type", t.oid(), 0} }

func description(of address, comment string) []row {
	if comment == "" {
		return nil
	}
	return []row{record{"classoid": number(classOf(of.class)), "objoid": number(of.id), "objsubid": number(of.column), "description": text(comment)}.row}
}

func otherDescriptions(s *system) (rows []row) {
	rows = append(rows, triggerDescriptions(s)...)
	for _, in := range s.directory().schemas {
		rows = append(rows, description(in.address(), in.comment)...)
		for _, o := range in.types {
			rows = append(rows, description(address{"pg_type", oid(o.ID), 0}, o.Comment)...)
		}
	}
	for _, f := range s.routines() {
		rows = append(rows, description(f.address(), f.object.Comment)...)
	}
	for _, o := range s.ex.Txn.Catalog().Extensions(s.directory().database) {
		rows = append(rows, description(address{"pg_extension", oid(o.ID), 0}, o.Comment)...)
	}
	return rows
}

func descriptions(r *relation) []row {
	rows := description(r.address(), r.comment())
	for _, c := range r.outline() {
		rows = append(rows, description(address{"pg_class", r.oid, c.number}, c.comment)...)
	}
	return rows
}

func partDescriptions(r *relation) (rows []row) {
	for _, p := range r.policies() {
		rows = append(rows, description(p.address(), p.Comment)...)
	}
	for _, c := range r.constraints() {
		rows = append(rows, description(address{"pg_constraint", c.oid, 0}, c.Comment)...)
	}
	for _, c := range r.indexes() {
		rows = append(rows, description(address{"pg_class", c.index, 0}, c.IndexComment)...)
	}
	return rows
}

func objectDescription(s *system, args []string) cell {
	id, rows := oidOf(args[0]), otherDescriptions(s)
	if r := s.directory().byOID[id]; r != nil {
		rows = description(r.address(), r.comment())
	}
	for _, r := range s.directory().relations {
		if r.mayOwn(id) {
			rows = append(rows, partDescriptions(r)...)
		}
	}
	class := systemTablesByName()[args[1]]
	for _, r := range rows {
		if r("objoid") == number(id) && (args[1] == "" || class != nil && r("classoid") == number(class.oid)) {
			return r("description")
		}
	}
	return null
}

// The kinds of dependency: one that keeps the other object from being dropped, one that goes with it, one that is a part
// of it, and the member of an extension.
const normal, automatic, internal, member = "n", "a", "i", "e"

func dependency(from, on address, kind string) row {
	return record{
		"classid": number(classOf(from.class)), "objid": number(from.id), "objsubid": number(from.column),
		"refclassid": number(classOf(on.class)), "refobjid": number(on.id), "refobjsubid": number(on.column), "deptype": text(kind),
	}.row
}

// otherDependencies are those of types, extensions and the rules of views. Only a view that groups by a key takes a look at a log.
func otherDependencies(s *system) (rows []row) {
	state, d := s.ex.Txn.Catalog(), s.directory()
	rows = routineDependencies(s)
	needs := func(from address, ids []catalog.ID) {
		rows = append(rows, s.callDependencies(from, ids)...)
		for _, id := range ids {
			if r := d.byOID[oid(id)]; r != nil {
				rows = append(rows, dependency(from, r.address(), normal))
			} else if t := s.typeByOID(oid(id)); t != nil {
				rows = append(rows, dependency(from, t.address(), normal))
			}
		}
	}
	rows = append(rows, triggerDependencies(s)...)
	citext := state.Extension(d.database, citextName)
	for _, t := range s.ownTypes().all {
		switch r := d.byOID[oidOf(t.record["typrelid"].text)]; {
		case t.isArray():
			rows = append(rows, dependency(t.address(), t.element().address(), internal))
		case r != nil && t.object == nil:
			rows = append(rows, dependency(t.address(), r.address(), internal))
		case t.object != nil:
			rows = append(rows, dependency(t.address(), t.in.address(), normal))
			needs(t.address(), t.object.Needs)
		case citext != nil:
			rows = append(rows, dependency(t.address(), address{"pg_extension", oid(citext.ID), 0}, member))
		}
	}
	for _, c := range s.domainChecks() {
		rows = append(rows, dependency(address{"pg_constraint", c.oid, 0}, c.of.address(), automatic))
	}
	for _, o := range state.Extensions(d.database) {
		rows = append(rows, dependency(address{"pg_extension", oid(o.ID), 0}, address{"pg_namespace", oid(o.Parent), 0}, normal))
	}
	for _, r := range d.relations {
		if query := r.query(); query != nil {
			rule := address{"pg_rewrite", r.ruleOID(), 0}
			rows = append(rows, dependency(rule, r.address(), internal))
			needs(rule, slices.Concat(query.View.Reads, query.Needs))
			for _, id := range query.View.Grouped {
				if grouped := d.byOID[oid(id)]; grouped != nil {
					for _, key := range grouped.constraintsWhere(func(c *constraint) bool { return c.Kind == table.PrimaryKey }) {
						rows = append(rows, dependency(rule, address{"pg_constraint", key.oid, 0}, normal))
					}
				}
			}
		}
	}
	return rows
}

func dependencies(r *relation) []row {
	if r.builtin != nil {
		return nil
	} else if r.kind == "c" {
		return []row{dependency(r.address(), address{"pg_type", oid(r.object.ID), 0}, internal)}
	}
	rows := []row{dependency(r.address(), r.schema.address(), normal)}
	if r.sequence != nil {
		if owner := r.s.directory().byOID[oid(r.sequence.Table)]; owner != nil {
			rows = append(rows, dependency(r.address(), owner.columnAddress(r.sequence.Column), either(r.sequence.Identity, internal, automatic).text))
		}
	}
	for _, c := range r.read().columns {
		if t := c.pgType(); t.in != nil {
			rows = append(rows, dependency(r.columnAddress(c.name), t.address(), normal))
		}
	}
	return rows
}

func partDependencies(r *relation) []row {
	rows := append(ofIdentities(dependencies)(r), policyDependencies(r)...)
	onColumns := func(from address, of *relation, names []string, kind string) {
		if len(names) == 0 {
			rows = append(rows, dependency(from, of.address(), kind))
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			rows = append(rows, dependency(from, of.columnAddress(name), kind))
		}
	}
	for _, c := range r.read().constraints {
		self, index := address{"pg_constraint", c.oid, 0}, address{"pg_class", c.index, 0}
		rows = slices.Concat(rows, r.s.callDependencies(self, c.check.Types), r.s.callDependencies(index, c.Shape().Routines()))
		if c.oid == 0 {
			onColumns(index, r, c.Shape().Needs(), automatic)
			continue
		}
		if onColumns(self, r, c.columnNames(), automatic); c.index != 0 {
			rows = append(rows, dependency(index, self, internal))
		}
		if key := c.targetKey(); key != nil {
			onColumns(self, key.of, c.RefColumns, normal)
			rows = append(rows, dependency(self, address{"pg_class", key.index, 0}, normal))
		}
	}
	for _, c := range columnsWhere(r.read().columns, (*column).hasDefault) {
		self := address{"pg_attrdef", c.defaultOID, 0}
		rows = append(rows, dependency(self, r.columnAddress(c.name), either(c.generated, internal, automatic).text))
		if rows = append(rows, r.s.callDependencies(self, c.rule.Types)...); c.sequence != nil {
			rows = append(rows, dependency(self, c.sequence.address(), normal))
		}
		for _, id := range c.rule.Sequences {
			rows = append(rows, dependency(self, address{"pg_class", oid(id), 0}, normal))
		}
	}
	return rows
}

// ownerships leaves out what the first role owns, as PostgreSQL does.
func ownerships(s *system) (rows []row) {
	classes := map[catalog.Kind]string{catalog.KindSchema: "pg_namespace", catalog.KindType: "pg_type", catalog.KindExtension: "pg_extension", catalog.KindRoutine: "pg_proc"}
	for _, o := range s.ex.Txn.Catalog().Tree(s.directory().database) {
		owner := roleOID(s.ownerOf(o))
		if o.Kind == catalog.KindCatalog || owner == bootstrapRole || owner == databaseOwnerRole || s.ex.Txn.Catalog().IsPart(o) {
			continue
		}
		link := dependency(address{cmp.Or(classes[o.Kind], "pg_class"), oid(o.ID), 0}, address{"pg_authid", owner, 0}, "o")
		rows = append(rows, func(name string) cell { return cmp.Or(link(name), number(s.directory().database)) })
	}
	return rows
}
