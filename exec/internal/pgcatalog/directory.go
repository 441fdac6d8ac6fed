package pgcatalog

import (
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
)

// oid identifies an object. That of a catalog, schema, table or view is its catalog.ID.
type oid uint32

// The OIDs that PostgreSQL gives to its own objects.
const (
	bootstrapRole     oid = 10
	catalogSchemaOID  oid = 11
	tableMethod       oid = 2
	internalLanguage  oid = 12
	defaultCollation  oid = 100
	defaultTablespace oid = 1663
	standardSchemaOID oid = 13207
	databaseOwnerRole oid = 6171
)

// The roles that every PostgreSQL has. The second stands for whoever owns the current database.
const bootstrapName, databaseOwnerName = "postgres", "pg_database_owner"

func oidOf(s string) oid {
	n, _ := strconv.ParseUint(s, 10, 32)
	return oid(n)
}

func (id oid) String() string { return strconv.FormatUint(uint64(id), 10) }

func hash(s string) uint32 {
	h := fnv.New32a()
	_, _ = h.Write([]byte(s))
	return h.Sum32()
}

func roleOID(name string) oid {
	const firstUserOID = 16384
	switch name {
	case "", bootstrapName:
		return bootstrapRole
	case databaseOwnerName:
		return databaseOwnerRole
	}
	return oid(firstUserOID + hash(name)>>2)
}

func ownerName(name string) string {
	if name == "" {
		return bootstrapName
	}
	return name
}

type schema struct {
	oid                  oid
	name, owner, comment string
	temporary            bool
	relations            []*relation
	object               *catalog.Object
	// types are its enums and domains.
	types []*catalog.Object
}

// directory is the names that a statement sees. Making it reads no log.
type directory struct {
	database  catalog.ID
	schemas   []*schema
	relations []*relation
	byOID     map[oid]*relation
	byName    map[string][]*relation // in lower case
	// searched is where a bare name is looked up, in order.
	searched []*schema
}

func (s *system) databaseName() string { return s.ex.Settings.Get(settings.Catalog) }

func (s *system) findDatabase(name string) *catalog.Object {
	return resolve.LookupCatalog(s.ex.Txn.Catalog(), name, s.ex.Names.User())
}

func (s *system) isCurrent(name string) bool {
	found := s.findDatabase(name)
	return found != nil && found.ID == s.directory().database
}

func (s *system) directory() *directory {
	if s.names != nil {
		return s.names
	}
	d := &directory{byOID: map[oid]*relation{}, byName: map[string][]*relation{}, schemas: []*schema{
		{oid: catalogSchemaOID, name: catalogSchema}, {oid: standardSchemaOID, name: standardSchema},
	}}
	add := func(in *schema, r *relation) {
		r.s, r.schema = s, in
		in.relations, d.relations, d.byOID[r.oid] = append(in.relations, r), append(d.relations, r), r
		d.byName[strings.ToLower(r.name)] = append(d.byName[strings.ToLower(r.name)], r)
	}
	for _, t := range systemTables() {
		add(d.schema(t.schema), &relation{oid: t.oid, name: t.name, kind: t.kind, builtin: t})
	}
	state := s.ex.Txn.Catalog()
	var objects []*catalog.Object
	if current := state.Lookup(catalog.Root, s.databaseName()); current != nil {
		d.database = current.ID
		objects = slices.DeleteFunc(slices.Clone(state.Children(current.ID)), s.ex.Txn.IsTemporary)
	}
	if temp := s.ex.Txn.TempSchema(); temp != nil {
		objects = append(objects, temp)
	}
	for _, o := range objects {
		in := &schema{oid: oid(o.ID), name: s.ex.Names.SchemaName(o), owner: s.ownerOf(o), comment: o.Comment, temporary: s.ex.Txn.IsTemporary(o), object: o}
		if s.ex.Settings.Outlasting(settings.Dialect) == ast.Spark.String() { // also for a query that is read in PostgreSQL's
			in.name = o.Name
		}
		if in.comment == "" && o.ID == d.database+1 && in.name == publicSchema {
			in.comment = "standard public schema"
		}
		if d.schemas = append(d.schemas, in); in.temporary && !slices.Contains(s.ex.Names.Settings.Schemas(), in.name) {
			d.searched = append(d.searched, in)
		}
		for _, child := range state.Children(o.ID) {
			if kind := either(child.IsMaterializedView(), "m", relationKinds[child.Kind]).text; kind != "" {
				add(in, &relation{oid: oid(child.ID), name: child.Name, kind: kind, object: child, sequence: child.Sequence})
			} else if child.Type != nil {
				if in.types = append(in.types, child); child.Type.Fields != nil {
					add(in, &relation{oid: fieldsOID(child), name: child.Name, kind: "c", object: child})
				}
			}
		}
	}
	if !slices.Contains(s.ex.Names.Settings.Schemas(), catalogSchema) {
		d.searched = append(d.searched, d.schemas[0])
	}
	d.searched = append(d.searched, d.path(s.ex)...)
	s.names = d
	return d
}

// ownerOf returns the owner that clients see. As in PostgreSQL, a catalog's first schema goes with the catalog.
func (s *system) ownerOf(o *catalog.Object) string {
	if in := s.ex.Txn.Catalog().Get(o.Parent); o.Kind == catalog.KindSchema && in != nil && o.ID == in.ID+1 && o.Owner == in.Owner {
		return databaseOwnerName
	}
	return ownerName(o.Owner)
}

var relationKinds = map[catalog.Kind]string{catalog.KindTable: "r", catalog.KindView: "v", catalog.KindSequence: "S"}

// path returns the schemas that the search path names.
func (d *directory) path(ex *run.Execution) (schemas []*schema) {
	for _, name := range ex.Names.Settings.Schemas() {
		if name == "$user" {
			name = ex.Names.User()
		}
		if found := d.schema(name); found != nil && !slices.Contains(schemas, found) {
			schemas = append(schemas, found)
		}
	}
	return schemas
}

// schema finds a schema by name, as resolve.LookupSchema does.
func (d *directory) schema(name string) *schema {
	other := map[string]string{publicSchema: defaultSchema, defaultSchema: publicSchema}[strings.ToLower(name)]
	for _, name := range []string{name, other} {
		for _, found := range d.schemas {
			if strings.EqualFold(found.name, name) || found.object != nil && strings.EqualFold(found.object.Name, name) {
				return found
			}
		}
	}
	return nil
}

func (d *directory) schemaByOID(id oid) *schema {
	if i := slices.IndexFunc(d.schemas, func(found *schema) bool { return found.oid == id }); i >= 0 {
		return d.schemas[i]
	}
	return nil
}

// relation returns the first table or view of a name in some schemas.
func (d *directory) relation(schemas []*schema, name string) *relation {
	for _, in := range schemas {
		for _, r := range d.byName[strings.ToLower(name)] {
			if r.schema == in {
				return r
			}
		}
	}
	return nil
}

// visible reports whether a bare name, which something in a schema has, finds that.
func (d *directory) visible(in *schema, name string) bool {
	first := d.relation(d.searched, name)
	return slices.Contains(d.searched, in) && (first == nil || first.schema == in)
}

// qualified spells a name with its schema, unless it is visible without.
func (s *system) qualified(in *schema, name string) string {
	if s.directory().visible(in, name) {
		return quote(name)
	}
	return quote(s.schemaName(in)) + "." + quote(name)
}

func (s *system) schemaName(in *schema) string {
	if s.renamed && in.object != nil && in.object.Name == defaultSchema {
		return otherName(in.name)
	}
	return in.name
}

func otherName(name string) string {
	return either(name == publicSchema, defaultSchema, publicSchema).text
}

func quote(name string) string { return parser.Quote(name, `"`) }

func quoteAll(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quote(name)
	}
	return strings.Join(quoted, ", ")
}

// fieldsOID is that of the relation whose columns are the fields of a composite type.
func fieldsOID(composite *catalog.Object) oid { return partOID(oid(composite.ID), 1) }
