package pgcatalog

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/types"
)

// relation is a table, view or sequence of the catalog, a built-in one, or the sequence of one of Delta's identities.
type relation struct {
	s          *system
	oid        oid
	name, kind string
	schema     *schema
	object     *catalog.Object
	builtin    *systemTable
	sequence   *catalog.Sequence
	// numbered is the identity column of which this is the sequence, if the catalog does not have it.
	numbered *column

	log     *tableLog
	columns []*column
}

// tableLog is what a table's log says. It is empty for anything else, and for a table that cannot be read.
type tableLog struct {
	snapshot    *deltalog.Snapshot // only if the user may read the table
	metadata    *deltalog.Metadata
	columns     []*column
	constraints []*constraint
	policies    []policy
	sequences   []*relation // those of Delta's identities
}

type column struct {
	of           *relation
	number       int
	name         string
	typ          types.Type
	notNull      bool
	comment      string
	collation    string
	secondDigits *int
	// rule is the default or, if generated, the expression.
	rule      table.Written
	generated bool
	domain    *types.Domain
	// named is the OID of the user's type, or of its arrays, that a field of a composite has.
	named oid
	// sequence gives the column its values, as an identity or else by a default.
	sequence         *relation
	identity, always bool
	defaultOID       oid
}

// constraint is a key or, without Kind, a CHECK or an index that is not unique.
type constraint struct {
	table.Key
	of    *relation
	check table.Written
	// oid is zero for a bare index, and index for what has none.
	oid, index oid
}

func (r *relation) isTable() bool { return r.object != nil && r.object.Table != nil }

func (r *relation) isView() bool { return r.object != nil && r.object.View != nil }

// query returns the view that is the relation or, for a materialized one, that fills it. Otherwise it returns nil.
func (r *relation) query() *catalog.Object {
	if r.isView() {
		return r.object
	} else if r.kind == "m" {
		return r.s.ex.Txn.Catalog().Lookup(r.object.ID, catalog.OwnFlow)
	}
	return nil
}

func (r *relation) hasRule() bool { return r.query() != nil }

func (r *relation) schemaName() string { return r.s.schemaName(r.schema) }

func (r *relation) qualified() string { return r.s.qualified(r.schema, r.name) }

// guard returns the object whose owner and grants count for the relation, or nil for a built-in one.
func (r *relation) guard() *catalog.Object {
	if r.numbered != nil {
		return r.numbered.of.object
	}
	return r.object
}

func (r *relation) owner() string {
	if r.guard() == nil {
		return bootstrapName
	}
	return ownerName(r.guard().Owner)
}

func (r *relation) comment() string {
	if r.object != nil && !r.isTable() && r.kind != "c" {
		return r.object.Comment
	}
	return r.read().metadata.Description
}

// The OID of a part of a relation, such as a constraint, lies a little above the relation's, so that its owner can
// be found without reading every log. It avoids the first two of every eight numbers, which the catalog gives out.
const partSpan = 8 * 2048

func partOID(owner oid, slot uint32) oid {
	slot %= partSpan / 8 * 6
	return owner + oid(slot/6*8+2+slot%6)
}

func (r *relation) mayOwn(part oid) bool {
	return r.object != nil && r.kind != "c" && part > r.oid && part-r.oid < partSpan && (part-r.oid)%8 >= 2
}

func (r *relation) ruleOID() oid { return partOID(r.oid, 0) }

// rowType returns the OID of the type of a table's or view's rows, or else zero. That of its arrays is the next number.
func (r *relation) rowType() oid {
	if !r.isTable() && !r.isView() {
		return 0
	}
	return partOID(r.oid, 1)
}

// skip tells the user why a relation is shown without some of what it has.
func (r *relation) skip(err error) {
	switch ex := r.s.ex; {
	case r.s.ctx.Err() != nil:
	case ex.Secrecy.Hidden || r.object != nil && (ex.Names.Authorize(r.object, catalog.MaySelect) != nil || ex.Names.IsRestricted(r.object.ID)): // the error may quote a file
		ex.Warn("the catalog shows %s incompletely", r.qualified())
	default:
		ex.Warn("the catalog shows %s incompletely: %v", r.qualified(), err)
	}
}

// read reads the log, once.
func (r *relation) read() *tableLog {
	if r.log != nil {
		return r.log
	}
	r.log = &tableLog{metadata: &deltalog.Metadata{}}
	if !r.isTable() {
		return r.log
	}
	// As in PostgreSQL, definitions are no secret.
	ref, err := r.s.ex.Names.RefOf(r.object)
	if err != nil {
		r.skip(err)
		return r.log
	}
	tb := r.s.ex.Txn.Table(ref)
	if err := tb.Load(r.s.ctx); err != nil {
		r.skip(err)
		return r.log
	}
	if r.log.metadata = tb.Snapshot().Metadata(); r.s.ex.Names.MayRead(tb.Ref) { // exact counts would tell of the rows that a view hides
		r.log.snapshot = tb.Snapshot()
	}
	taken := map[oid]bool{r.rowType(): true, r.rowType() + 1: true, r.ruleOID(): r.hasRule()}
	allot := func(kind, name string) oid {
		slot := hash(kind + strings.ToLower(name))
		for tries := 0; taken[partOID(r.oid, slot)] && tries < partSpan; tries++ {
			slot++
		}
		taken[partOID(r.oid, slot)] = true
		return partOID(r.oid, slot)
	}
	r.readConstraints(allot)
	r.readColumns(allot)
	for _, p := range r.security().Policies {
		r.log.policies = append(r.log.policies, policy{p, r, allot("policy", p.Name)})
	}
	return r.log
}

func (r *relation) readConstraints(allot func(kind, name string) oid) {
	keys, err := table.Keys(r.log.metadata)
	if err != nil {
		r.skip(err)
	}
	for _, key := range keys {
		c := &constraint{Key: key.In(r.s.ex.Txn.Catalog()), of: r}
		c.NotValid = c.NotValid || key.Kind == table.ForeignKey && !key.Enforced
		if key.Index {
			c.IndexComment = cmp.Or(key.IndexComment, key.Comment)
		}
		if !key.Index {
			c.oid = allot("constraint", key.Name)
		}
		if key.Kind != table.ForeignKey {
			c.index = allot("index", key.Name)
		}
		r.log.constraints = append(r.log.constraints, c)
	}
	for _, index := range r.object.Table.Indexes {
		r.log.constraints = append(r.log.constraints, &constraint{
			Key: table.Key{Name: index.Name, Index: true, Form: &index.Form, IndexComment: index.Comment}, of: r, index: allot("index", index.Name),
		})
	}
	for _, check := range table.Checks(r.log.metadata) {
		check.Stored = check.Condition
		r.log.constraints = append(r.log.constraints, &constraint{
			Key: table.Key{Name: check.Name, Enforced: true, NotValid: check.NotValid, Comment: check.Comment},
			of:  r, check: check.Written, oid: allot("constraint", check.Name),
		})
	}
}

func (r *relation) readColumns(allot func(kind, name string) oid) {
	for i, f := range table.Columns(r.log.metadata) {
		c := &column{
			of: r, number: i + 1, name: f.Name, typ: f.SQL, notNull: !f.Nullable, comment: f.Comment(),
			secondDigits: f.SecondDigits(), rule: f.Written(), generated: f.Generation() != "", domain: f.Domain(), collation: f.Collation(),
		}
		c.identity, c.always = f.IsIdentity()
		if identity, ok := f.Identity(); ok {
			sequence, _ := table.IdentitySequence(f, identity)
			sequence.Table = r.object.ID
			c.sequence = &relation{
				s: r.s, oid: allot("sequence", f.Name), name: r.name + "_" + f.Name + table.SequenceSuffix, kind: "S", schema: r.schema,
				sequence: &sequence, numbered: c,
			}
			r.log.sequences = append(r.log.sequences, c.sequence)
		} else if numbering, ok := f.Numbering(); ok {
			c.sequence = r.s.directory().byOID[oid(numbering.Sequence)]
		}
		if c.hasDefault() {
			c.defaultOID = allot("default", f.Name)
		}
		r.log.columns = append(r.log.columns, c)
	}
}

// attributes returns the columns of any relation. It binds a view, so the engine's callbacks must not call it.
func (r *relation) attributes() []*column {
	switch {
	case r.isTable():
		return r.read().columns
	case r.columns != nil:
	case r.kind == "c":
		row, _, _ := resolve.TypeOf(r.s.ex.Txn.Catalog(), r.object) // it was parsed when it was made
		for i, f := range row.Fields {
			c := &column{of: r, number: i + 1, name: f.Name, typ: f.Type}
			if field := r.object.Type.Fields[i]; field.Of != catalog.Root {
				c.named = oid(field.Of) + oid(min(len(field.Type), 1))
			}
			r.columns = append(r.columns, c)
		}
	case r.sequence != nil:
		for i, c := range sequenceColumns() {
			r.columns = append(r.columns, &column{of: r, number: i + 1, name: c.Name, typ: c.Type, notNull: true})
		}
	case r.builtin != nil:
		for i, c := range r.builtin.columns {
			r.columns = append(r.columns, &column{of: r, number: i + 1, name: c.name, typ: c.typ, notNull: c.notNull})
		}
	default:
		r.columns = []*column{}
		columns, err := r.s.ex.ViewColumns(r.s.ctx, r.object)
		if err != nil {
			r.skip(err)
			break
		}
		for i, c := range columns {
			r.columns = append(r.columns, &column{of: r, number: i + 1, name: c.Name, typ: c.Type})
			if own := r.object.View.Columns[i]; own.HasDefault() {
				const firstFree = 3                                                                                                    // after the rule and the two types
				r.columns[i].rule, r.columns[i].defaultOID = table.Written{Postgres: own.Default}, partOID(r.oid, firstFree+uint32(i)) //nolint:gosec // a position
			}
		}
	}
	return r.columns
}

// outline returns the columns without binding anything: those of a view have only their names and comments.
func (r *relation) outline() (columns []*column) {
	if !r.isView() {
		return r.attributes()
	}
	for i, c := range r.object.View.Columns {
		columns = append(columns, &column{of: r, number: i + 1, name: c.Name, comment: c.Comment})
	}
	return columns
}

// numbers returns the positions of some of a table's columns.
func (r *relation) numbers(names []string) []int {
	numbers := make([]int, len(names))
	for i, name := range names {
		numbers[i] = r.read().metadata.Schema.Index(name) + 1
	}
	return numbers
}

func (r *relation) constraintsWhere(keep func(*constraint) bool) []*constraint {
	return slices.DeleteFunc(slices.Clone(r.read().constraints), func(c *constraint) bool { return !keep(c) })
}

func (r *relation) constraints() []*constraint {
	return r.constraintsWhere(func(c *constraint) bool { return c.oid != 0 })
}

func (r *relation) indexes() []*constraint {
	return r.constraintsWhere(func(c *constraint) bool { return c.index != 0 })
}

func (r *relation) size() int64 {
	if snapshot := r.read().snapshot; snapshot != nil {
		return snapshot.SizeInBytes()
	}
	return 0
}

// liveRows returns -1 if the log does not say.
func (r *relation) liveRows() (total int64) {
	snapshot := r.read().snapshot
	if snapshot == nil {
		return -1
	}
	for add := range snapshot.Files() {
		n, ok := add.LiveRecords()
		if !ok {
			return -1
		}
		total += n
	}
	return total
}

func (c *column) hasDefault() bool {
	return c.rule.Stored != "" || c.rule.IsOwn() || c.sequence != nil && !c.identity
}

// pgType returns the column's domain, or else the type as which clients see it.
func (c *column) pgType() *pgType {
	if c.named != 0 {
		return c.of.s.typeByOID(c.named)
	}
	if c.domain != nil {
		if t := c.of.s.typeByOID(oid(c.domain.ID)); t != nil {
			return t
		}
	}
	return c.of.s.typeOf(c.typ)
}

// modifier is that of the column's type or, if it has a domain, of the type under that.
func (c *column) modifier() int32 {
	const allIntervalFields = 0x7FFF << 16
	switch {
	case c.secondDigits == nil:
		return c.typ.Modifier()
	case table.Innermost(c.typ).Kind == types.Interval:
		return allIntervalFields | int32(*c.secondDigits)
	}
	return int32(*c.secondDigits)
}

func (c *constraint) letter() string {
	if c.Kind == "" {
		return "c"
	}
	return strings.ToLower(string(c.Kind[:1]))
}

// columnNames returns the columns of a key, or those that a CHECK names.
func (c *constraint) columnNames() []string {
	if c.Kind != "" {
		return c.Columns
	}
	var names []string
	mentioned := parser.Names(c.check.Stored)
	if c.check.IsOwn() {
		_, _ = parser.Respell(c.check.Postgres, ast.Postgres, func(name ast.Name) (int, string) { // what cannot be read names nothing
			mentioned = append(mentioned, name[0].Name)
			return 0, ""
		})
	}
	for _, column := range c.of.read().columns {
		if slices.ContainsFunc(mentioned, func(name string) bool { return strings.EqualFold(name, column.name) }) {
			names = append(names, column.name)
		}
	}
	return names
}

// target returns the table that a foreign key refers to, if this database has it.
func (c *constraint) target() *relation {
	const parts = 3
	s := c.of.s
	if len(c.References) != parts {
		return nil
	}
	if c.Parent != catalog.Root {
		return s.directory().byOID[oid(c.Parent)]
	}
	in := s.directory().schema(c.References[1])
	if in == nil || !in.temporary && !s.isCurrent(c.References[0]) {
		return nil
	}
	return s.directory().relation([]*schema{in}, c.References[2])
}

// targetKey returns the key that a foreign key refers to, if there is one.
func (c *constraint) targetKey() *constraint {
	target := c.target()
	if target == nil {
		return nil
	}
	want := slices.Sorted(slices.Values(target.numbers(c.RefColumns)))
	for _, key := range target.indexes() {
		if key.isUnique() && key.IsPlain() && !key.Deferrable && slices.Equal(slices.Sorted(slices.Values(target.numbers(key.Columns))), want) {
			return key
		}
	}
	return nil
}

func (c *constraint) definition(pretty bool) string {
	switch c.Kind {
	case "":
		return "CHECK (" + c.condition(pretty) + ")" + c.TimingClause()
	case table.ForeignKey:
		name := table.QuoteNames(c.References, ".")
		if target := c.target(); target != nil {
			name = target.qualified()
		}
		return "FOREIGN KEY (" + quoteAll(c.Columns) + ") REFERENCES " + name + "(" + quoteAll(c.RefColumns) + ")" + c.Actions(quote) + c.TimingClause()
	default:
		return string(c.Kind) + c.NullsClause() + " (" + quoteAll(c.Columns) + ")" + c.includeClause() + c.TimingClause()
	}
}

// notNullName is PostgreSQL's name for the CHECK that information_schema shows for NOT NULL.
func (c *column) notNullName() string {
	return c.of.schema.oid.String() + "_" + c.of.oid.String() + "_" + strconv.Itoa(c.number) + "_not_null"
}
