package ddl

import (
	"context"
	"errors"
	"maps"
	"slices"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/txn"
	"deltad/objectstore"
)

// recordClone records a new shallow clone's source, and those that the source reads.
func recordClone(ex *run.Execution, clone *txn.Table, source *deltalog.Snapshot) error {
	sources := append(ex.Txn.Catalog().Sources(source.SourceFolders()), source.Table().Location())
	for _, entry := range ex.Txn.Catalog().Entries(source.Table().Location()) {
		sources = append(sources, entry.ClonedFrom...)
	}
	return editEntry(ex, clone, func(entry *catalog.Table) { entry.ClonedFrom = append(entry.ClonedFrom, sources...) })
}

// recordFound records the sources of a table that has just been given a name, in case it is a shallow clone.
func recordFound(ex *run.Execution, tb *txn.Table) error {
	state := ex.Txn.Catalog()
	err := editEntry(ex, tb, func(entry *catalog.Table) {
		entry.ClonedFrom = append(entry.ClonedFrom, state.Sources(tb.Snapshot().SourceFolders())...)
		for _, other := range state.Entries(tb.Location) {
			entry.ClonedFrom = append(entry.ClonedFrom, other.ClonedFrom...)
			maps.Copy(entry.Moved, other.Moved)
		}
	})
	if err != nil || len(state.Entries(tb.Location)) == len(state.TablesAt(tb.Location)) {
		return err
	}
	return forgetUnnamed(ex, tb.Location)
}

func forgetUnnamed(ex *run.Execution, location string) error {
	return ex.Txn.ChangeCatalog(catalog.NoteClone{Table: catalog.Table{Location: location}})
}

// editEntry changes what the catalog has of a table's sources. Earlier ones stay, for the clone's older versions.
// It takes no right, since it changes nothing that the table's users see.
func editEntry(ex *run.Execution, tb *txn.Table, edit func(*catalog.Table)) error {
	old := &catalog.Table{Location: tb.Location}
	o := ex.Txn.Catalog().Get(tb.ID)
	if o != nil {
		old = o.Table
	} else if entries := ex.Txn.Catalog().Entries(tb.Location); len(entries) > 0 {
		old = entries[0]
	}
	entry := *old
	entry.ClonedFrom, entry.Moved = slices.Clone(old.ClonedFrom), map[string]string{}
	maps.Copy(entry.Moved, old.Moved)
	edit(&entry)
	slices.Sort(entry.ClonedFrom)
	entry.ClonedFrom = slices.DeleteFunc(slices.Compact(entry.ClonedFrom), func(location string) bool { return location == tb.Location })
	switch {
	case slices.Equal(entry.ClonedFrom, old.ClonedFrom) && maps.Equal(entry.Moved, old.Moved):
		return nil
	case o == nil:
		return ex.Txn.ChangeCatalog(catalog.NoteClone{Table: entry})
	}
	return ex.Txn.ChangeCatalog(catalog.Alter{ID: o.ID, Table: &entry})
}

// untie frees an object that is about to be dropped from its sources, and from the clones whose folders are gone.
func untie(ctx context.Context, ex *run.Execution, o *catalog.Object) error {
	if o.Table == nil {
		return nil
	}
	for _, clone := range ex.Txn.Catalog().UnnamedClones(o.Table.Location) {
		_, err := deltalog.NewTable(ex.Txn.Manager().Store, clone.Location).Latest(ctx)
		if errors.Is(err, deltalog.ErrNotATable) {
			if err := forgetUnnamed(ex, clone.Location); err != nil {
				return err
			}
		}
	}
	if len(o.Table.ClonedFrom) == 0 {
		return nil
	}
	return ex.Txn.ChangeCatalog(catalog.Alter{ID: o.ID, Table: &catalog.Table{Location: o.Table.Location, Managed: o.Table.Managed}})
}

// moveSource has the clones of an external table follow it to a folder, if that has their files.
func moveSource(ctx context.Context, ex *run.Execution, from, to string) error {
	for _, ref := range ex.Names.ClonesOf(from) {
		if ref.ID == 0 && slices.ContainsFunc(ex.Txn.Catalog().DroppedClones(from), func(o *catalog.Object) bool { return o.Table.Location == ref.Location }) {
			ex.Warn("shallow clone %s still reads its files from %s", ref.Name, from)
			continue
		}
		clone := ex.Txn.Table(ref)
		err := clone.Load(ctx)
		if err == nil {
			err = findMoved(ctx, ex, clone.Snapshot(), from, to)
		} else if errors.Is(err, deltalog.ErrNotATable) {
			err = nil // it has moved too, and is yet to be followed
		}
		if errors.Is(err, objectstore.ErrNotExist) {
			ex.Warn("shallow clone %s still reads its files from %s, since they are not in %s", clone.Name, from, to)
			continue
		} else if err != nil {
			return err
		}
		if err := editEntry(ex, clone, func(entry *catalog.Table) {
			entry.ClonedFrom = append(slices.DeleteFunc(entry.ClonedFrom, func(source string) bool { return objectstore.Within(from, source) }), to)
			for earlier, now := range entry.Moved {
				if now == from {
					entry.Moved[earlier] = to
				}
			}
			entry.Moved[from] = to
			delete(entry.Moved, to)
		}); err != nil {
			return err
		}
	}
	return nil
}

// findMoved fails unless each file that a clone reads from one folder is in another.
func findMoved(ctx context.Context, ex *run.Execution, clone *deltalog.Snapshot, from, to string) error {
	var moved []string
	for add := range clone.Files() {
		for _, location := range clone.Locations(add) {
			if name, ok := objectstore.Relative(from, location); ok {
				moved = append(moved, objectstore.Join(to, name))
			}
		}
	}
	return txn.Each(ctx, len(moved), func(ctx context.Context, i int) error {
		_, err := ex.Txn.Manager().Store.Stat(ctx, moved[i])
		return err
	})
}
