package resolve

import (
	"cmp"
	"reflect"
	"slices"
	"sync/atomic"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
)

// Dependencies is all that a plan rests on, and all that it takes to run it. A binding that failed has them too, since
// its error holds only as long as they do. They do not change once the binding is over.
type Dependencies struct {
	// Tables are in the order in which the statement named them, so its target comes first.
	Tables []*Table
	Reads  []*Read
	// Lockings are the queries that lock rows, each after those within it.
	Lockings []*Locking
	// Writes tells that the statement has a target.
	Writes bool
	// Hidden tells that it reaches a table or file which its user may not read.
	Hidden bool
	// Masks tells that a mask or a policy outside any barrier could fail on a value that the user may not read.
	Masks bool
	// Size estimates the plan's bytes, without those for the statement's own text.
	Size int

	lookups []lookup
	needs   []need
	secrets []secret
	schema  string
	// facts each report whether the user's restriction on a table, or the user's groups, are as they were.
	facts    []func(*Names) bool
	routines []routineLookup
	// heldIn is the latest catalog in which Hold was true, if nothing else counts.
	heldIn atomic.Pointer[catalog.State]
}

// Table is a table that a plan uses.
type Table struct {
	txn.Ref
	// Definition is what the plan was bound by. It is nil if the plan takes a version that a probe has found.
	Definition *deltalog.Snapshot
	Lock       LockMode
	// Wait is what to do if another transaction has that lock.
	Wait ast.LockWait
	// Exact is set if the plan holds a copy of the metadata, so that even the marks of identity columns must not have moved.
	Exact bool
	// Partial is the privileges that the user has on only some of its columns.
	Partial catalog.Privileges
	// Guard is nil unless row security applies to this use.
	Guard *Guard
	// InView is set if a view has named it.
	InView bool
}

// LockMode is how a statement holds a table.
type LockMode uint8

// The modes.
const (
	Unlocked LockMode = iota
	// Rows keeps out only those who want the whole table. The statement locks rows as it runs, or else the table after all.
	Rows
	// ToWrite keeps other writers out until the transaction ends.
	ToWrite
	// ForUpdate is ToWrite for a query with a locking clause whose rows cannot be locked.
	ForUpdate
)

// Fits reports whether a snapshot of the table has the definition that the plan was bound by.
func (t *Table) Fits(s *deltalog.Snapshot) bool {
	return s.Fingerprint() == t.Definition.Fingerprint() && (!t.Exact || s.Metadata() == t.Definition.Metadata())
}

// Read is a scan in a plan. Each execution gives it a snapshot and files.
type Read struct {
	Table *Table
	Scan  *plan.Scan
	// Guards and Exclusive are those of scan.Source.
	Guards, Exclusive bool
	// Evolution is the actions with which the statement changes the table's definition before it reads.
	Evolution []deltalog.Action
	// Addresses is set if the plan reads ctid. The execution makes it the list of the first address of each file.
	Addresses *plan.Const
	// Past is the version to read, if the statement has asked for one.
	Past *deltalog.Snapshot
	// Changes is set for a read of the change data feed. It has the files, and may be empty.
	Changes []*deltalog.Add
}

// lookup is what a name meant, in the text of a view or else in the user's own.
type lookup struct {
	view *catalog.Object
	name ast.Name
	meaning
}

// need is some privileges on an object or, without one, an admin's right to do something.
type need struct {
	view, object *catalog.Object
	privileges   catalog.Privileges
	what         string
	// linked tells that a rule has the object by its ID, so that it takes no USAGE on its schema.
	linked bool
}

// secret is whether something was kept from an actor, which decides where a plan has barriers.
type secret struct {
	view   *catalog.Object
	id     catalog.ID
	secret bool
}

// Refs returns the tables that the plan uses.
func (d *Dependencies) Refs() []txn.Ref {
	refs := make([]txn.Ref, len(d.Tables))
	for i, t := range d.Tables {
		refs[i] = t.Ref
	}
	return refs
}

// WantsWhole reports whether any use of the table at a location locks all of it.
func (d *Dependencies) WantsWhole(location string) bool {
	return slices.ContainsFunc(d.Tables, func(t *Table) bool { return t.Location == location && t.Lock >= ToWrite })
}

// Hold reports whether all names still mean what they did, and views still hide what they did. The definitions of
// tables are left to Table.Fits.
func (d *Dependencies) Hold(n *Names) bool {
	state := n.Txn.Catalog()
	if d.heldIn.Load() == state {
		return true
	}
	if !d.hold(n) {
		return false
	}
	// Where a path leads, and what a view hides from a session, is not the catalog's alone to say.
	if len(d.secrets)+len(d.facts) == 0 && !slices.ContainsFunc(d.lookups, func(l lookup) bool { return l.err != nil || !l.ref.Managed }) {
		d.heldIn.Store(state)
	}
	return true
}

func (d *Dependencies) hold(n *Names) bool {
	for _, l := range d.lookups {
		now := n.in(l.view).find(l.name)
		// Each transaction has its own copy of a temporary object.
		if now.ref != l.ref || (now.err == nil) != (l.err == nil) || now.object != l.object && !reflect.DeepEqual(now.object, l.object) {
			return false
		}
	}
	for _, holds := range d.facts {
		if !holds(n) {
			return false
		}
	}
	for _, l := range d.routines {
		if !l.holds(n) {
			return false
		}
	}
	for _, s := range d.secrets {
		if n.in(s.view).isSecret(s.id) != s.secret {
			return false
		}
	}
	return d.schema == n.currentSchema()
}

// Authorize fails unless the user may do all that the statement does.
func (d *Dependencies) Authorize(n *Names) (err error) {
	for _, need := range d.needs {
		switch {
		case need.object == nil:
			err = n.in(need.view).NeedAdmin(need.what)
		case need.linked && need.privileges&^n.in(need.view).actorFor(need.object).Holds(need.object) == 0:
			continue
		default: // Hold has not compared the grants on a table that is named by its path
			err = n.in(need.view).Authorize(cmp.Or(n.Txn.Catalog().Get(need.object.ID), need.object), need.privileges)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
