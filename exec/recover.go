package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/txn"
	"deltad/objectstore"
)

// ErrWouldBeOpen refuses to replace a lost catalog, and with it the users, by one that trusts every login.
var ErrWouldBeOpen = errors.New("the users were lost with the catalog, and a warehouse without users trusts every login")

// Keeper says who gets a warehouse whose catalog was lost.
type Keeper struct {
	Admin, Password string
	// Anyone allows a warehouse without users.
	Anyone bool
}

// FoundTable is a folder of a managed table that the catalog did not name.
type FoundTable struct {
	Location string
	// Name is empty if the table was not registered.
	Name string
	// Notes say why not, or what is uncertain.
	Notes []string

	path     []string
	labelled bool
	sources  []string
	created  time.Time
}

// Recover registers the managed tables that the catalog does not name, all at once, and starts a catalog if there is
// none. It deletes nothing.
func Recover(ctx context.Context, options Options, keeper Keeper) ([]*FoundTable, error) {
	locations, err := resolveLocations(options)
	if err != nil {
		return nil, err
	}
	r := &recovery{warehouse: locations.Warehouse, store: locations.Confine(locations.Stores)}
	r.names = catalog.OpenToRecover(locations.Stores, r.warehouse)
	if r.state, err = r.names.Latest(ctx); err != nil {
		return nil, err
	}
	lost := r.state.Version() < 0
	if lost && keeper.Admin == "" && !keeper.Anyone {
		return nil, ErrWouldBeOpen
	}
	found, err := r.search(ctx)
	if err != nil {
		return nil, err
	}
	if lost && len(found) == 0 {
		return nil, fmt.Errorf("there is no warehouse at %s", r.warehouse)
	}
	if r.state, err = r.names.Latest(ctx); err != nil { // servers may have created and dropped tables meanwhile
		return nil, err
	}
	found = slices.DeleteFunc(found, func(f *FoundTable) bool { return r.knows(f.Location) })
	if lost {
		r.stage(catalog.Founding())
	}
	if keeper.Admin != "" && !r.state.HasRoles() {
		r.stage(newAdmin(keeper.Admin, keeper.Password))
	}
	if err := r.register(ctx, found); err != nil {
		return nil, err
	}
	return found, nil
}

type recovery struct {
	warehouse string
	store     objectstore.Store
	names     *catalog.Catalog
	// state is the catalog with the changes, and err the first of them that was refused.
	state   *catalog.State
	changes []catalog.Change
	err     error
}

func (r *recovery) knows(folder string) bool {
	return r.state.Keeps(folder) || r.state.IsGarbage(folder)
}

func (r *recovery) search(ctx context.Context) (found []*FoundTable, _ error) {
	for folder, err := range r.names.TableFolders(ctx) {
		f := &FoundTable{Location: folder}
		if err == nil && !r.state.IsGarbage(folder) {
			err = r.inspect(ctx, f)
		}
		if err != nil {
			return nil, err
		}
		found = append(found, f)
	}
	return found, nil
}

// inspect gives the table a path if it is to be registered.
func (r *recovery) inspect(ctx context.Context, f *FoundTable) error {
	note := func(format string, args ...any) { f.Notes = append(f.Notes, fmt.Sprintf(format, args...)) }
	label, err := catalog.ReadLabel(ctx, r.store, f.Location)
	if err != nil {
		return err
	}
	if label != nil && label.Dropped && !r.knows(f.Location) {
		note("It is what remains of %s, which was dropped. Delete the folder, or only its _deltad to have it registered.", strings.Join(label.Path, "."))
		return nil
	}
	if label != nil && len(label.Path) > 3 && !r.knows(f.Location) {
		note("It holds what the refreshes of %s had to remember, and is of no use without its query.", strings.Join(label.Path[:3], "."))
		return nil
	}
	s, err := deltalog.NewTable(r.store, f.Location).Latest(ctx)
	switch {
	case errors.Is(err, deltalog.ErrNotATable):
		note("It has no commit: its CREATE or its DROP did not finish.")
		return nil
	case errors.Is(err, deltalog.ErrCorrupt) || errors.Is(err, deltalog.ErrUnsupported):
		note("It cannot be read: %v", err)
	case err != nil:
		return err
	default:
		creating, err := txn.BeingCreated(ctx, r.store, r.warehouse, f.Location)
		if err != nil || creating && r.state.Version() >= 0 {
			note("Its CREATE has not committed.")
			return err
		}
		inDoubt, err := txn.Rejoin(ctx, s, r.names)
		if err != nil {
			return fmt.Errorf("table %s: %w", f.Location, err)
		}
		if inDoubt {
			note("It lacks its part of a last transaction over several tables, which the others may have.")
		}
		f.sources, f.created = s.SourceFolders(), time.UnixMilli(s.Metadata().CreatedTime).UTC()
	}
	if f.labelled = label != nil; f.labelled {
		if f.path = label.Path; label.Retained {
			note("It was dropped, and its files were retained.")
			f.path[2] += "_dropped"
		}
		return nil
	}
	note("Its name is taken from its folder, and it may have been dropped.")
	f.path = []string{catalog.DefaultCatalog, catalog.DefaultSchema, cmp.Or(folderID.ReplaceAllString(path.Base(f.Location), ""), "table")}
	return nil
}

var folderID = regexp.MustCompile(`-?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

func (r *recovery) stage(change catalog.Change) {
	next, err := r.state.Apply([]catalog.Change{change})
	if r.err = cmp.Or(r.err, err); err == nil {
		r.state, r.changes = next, append(r.changes, change)
	}
}

func (r *recovery) register(ctx context.Context, found []*FoundTable) error {
	// Of two that want one name, a table with a label gets it, and then the younger.
	slices.SortStableFunc(found, func(x, y *FoundTable) int { return y.created.Compare(x.created) })
	ids := map[*FoundTable]catalog.ID{}
	for _, labelled := range []bool{true, false} {
		for _, f := range found {
			if f.path != nil && f.labelled == labelled {
				ids[f] = r.name(f)
			}
		}
	}
	for f, id := range ids {
		if sources := r.state.Sources(f.sources); len(sources) > 0 {
			r.stage(catalog.Alter{ID: id, Table: &catalog.Table{Location: f.Location, Managed: true, ClonedFrom: sources}})
		}
	}
	if r.err != nil {
		return r.err
	}
	if _, err := r.names.Commit(ctx, r.changes); err != nil {
		return err
	}
	for f, id := range ids {
		f.Name = strings.Join(r.state.Path(id), ".")
		if err := (catalog.Label{Path: r.state.Path(id)}).Write(ctx, r.store, f.Location); err != nil {
			return err
		}
	}
	slices.SortFunc(found, func(x, y *FoundTable) int {
		return cmp.Or(strings.Compare(x.Name, y.Name), strings.Compare(x.Location, y.Location))
	})
	return nil
}

// name stages a table, with its schema and catalog if they are missing. It belongs to the admins.
func (r *recovery) name(f *FoundTable) catalog.ID {
	o := catalog.Object{ID: catalog.Root}
	for i, kind := range []catalog.Kind{catalog.KindCatalog, catalog.KindSchema} {
		if parent := r.state.Lookup(o.ID, f.path[i]); parent != nil {
			o = *parent
			continue
		}
		o = catalog.Object{ID: r.state.NewID(), Parent: o.ID, Kind: kind, Name: f.path[i], Created: time.Now().UTC()}
		r.stage(catalog.Create{Object: o})
	}
	o = catalog.Object{
		ID: r.state.NewID(), Parent: o.ID, Kind: catalog.KindTable, Name: f.path[2], Created: cmp.Or(f.created, time.Now().UTC()),
		Table: &catalog.Table{Location: f.Location, Managed: true},
	}
	for n := 2; r.state.Lookup(o.Parent, o.Name) != nil; n++ {
		o.Name = fmt.Sprintf("%s_%d", f.path[2], n)
	}
	r.stage(catalog.Create{Object: o})
	return o.ID
}
