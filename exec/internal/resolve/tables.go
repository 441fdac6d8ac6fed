package resolve

import (
	"deltad/catalog"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// RefOf returns the reference to a table of the catalog.
func (n *Names) RefOf(o *catalog.Object) (txn.Ref, error) {
	if o.Table == nil {
		return txn.Ref{}, sqlerr.New(sqlerr.WrongObjectType, "%q is a %s, not a table", o.Name, o.Kind)
	}
	ref := txn.Ref{Location: o.Table.Location, Name: n.FullName(o), ID: o.ID, Managed: o.Table.Managed}
	if !ref.Managed {
		// The server may have been started again with fewer locations.
		if _, err := n.Locations.Resolve(ref.Location); err != nil {
			return ref, err
		}
	}
	return ref, nil
}

// RefAt returns the reference to the table in a folder, under its name in the catalog if it has one.
func (n *Names) RefAt(path string) (txn.Ref, error) {
	location, err := n.ResolveLocation(path)
	if err != nil {
		return txn.Ref{}, err
	}
	for o := range n.Txn.Catalog().Objects() {
		if o.Table != nil && o.Table.Location == location {
			return n.RefOf(o)
		}
	}
	return txn.Ref{Location: location, Name: "delta.`" + location + "`"}, nil
}

// meaning is what the name of a relation stands for.
type meaning struct {
	// object is nil for a table that is named by its path.
	object *catalog.Object
	// ref is empty for a view.
	ref txn.Ref
	err error
}

// find is the one way from a name to a table or view. It checks no privilege, but looks at a path only for an admin.
func (n *Names) find(name ast.Name) (m meaning) {
	switch format, path, byPath := PathName(name); {
	case n.IsSystem(name, n.path()):
		m.err = sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: %q is a system catalog", name.Last().Name)
	case byPath && format != "delta":
		m.err = sqlerr.Unsupported("using %s files as a table", format).At(name[0].Position())
	case byPath:
		m.ref, m.err = n.RefAt(path)
	default:
		if m.object, m.err = n.FindRelation(name); m.err == nil {
			m.ref, m.err = n.RefOf(m.object)
		}
	}
	return m
}

// FindTable returns a table on which the user has some privileges. SELECT stands for all its rows and values here.
func (n *Names) FindTable(name ast.Name, need catalog.Privileges) (txn.Ref, error) {
	m := n.find(name)
	if m.object != nil {
		if err := n.Authorize(m.object, need); err != nil {
			return txn.Ref{}, err
		}
	}
	if m.err == nil && need&catalog.MaySelect != 0 {
		m.err = n.CheckUnrestricted(m.ref, "read all of")
	}
	return m.ref, m.err
}

// ShortName is a table's name without its schema.
func (n *Names) ShortName(ref txn.Ref) string {
	if o := n.Txn.Catalog().Get(ref.ID); o != nil {
		return o.Name
	}
	return ref.Name
}

// asWritten returns the names that may qualify the columns of a relation. It prefers the user's own qualifiers, which
// may be other names of the same schema or catalog.
func (n *Names) asWritten(id catalog.ID, name ast.Name) []string {
	if _, _, byPath := PathName(name); byPath {
		return name.Parts()
	}
	path := n.Txn.Catalog().Path(id)
	return append(path[:len(path)-len(name)], name.Parts()...)
}

// ClonesOf returns the shallow clones that read files of the table at a location, whatever the user may read.
func (n *Names) ClonesOf(location string) (refs []txn.Ref) {
	state := n.Txn.Catalog()
	for _, o := range state.Clones(location) {
		refs = append(refs, txn.Ref{Location: o.Table.Location, Name: n.FullName(o), ID: o.ID, Managed: o.Table.Managed})
	}
	for _, o := range state.DroppedClones(location) {
		refs = append(refs, txn.Ref{Location: o.Table.Location, Name: o.Name + " (dropped)"})
	}
	for _, entry := range state.UnnamedClones(location) {
		refs = append(refs, txn.Ref{Location: entry.Location, Name: "delta.`" + entry.Location + "`"})
	}
	return refs
}
