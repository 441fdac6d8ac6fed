package txn

// What lets tables outlive their catalog: the labels in their folders, and the marks that they keep of its decisions.

import (
	"context"
	"errors"
	"maps"
	"slices"

	"go.uber.org/zap"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

// dropped returns the folders of the managed tables that the transaction drops.
func (t *Txn) dropped() []string {
	if len(t.changes) == 0 {
		return nil
	}
	return slices.DeleteFunc(t.state.Garbage(), t.latest.IsGarbage)
}

// label tells the folders of managed tables what a commit has made of their names. The commit stands if that fails.
func (t *Txn) label(ctx context.Context, dropped []string) {
	labels := map[string]catalog.Label{}
	for _, change := range t.staged(false) {
		var named []*catalog.Object
		switch c := change.(type) {
		case catalog.Create:
			named = t.state.Tree(c.Object.ID)
		case catalog.Rename:
			named = t.state.Tree(c.ID)
		case catalog.Undrop:
			named = t.state.Tree(c.ID)
		case catalog.Retain:
			if d := t.state.Dropped(c.ID); d != nil && d.Object.Table.Managed {
				labels[d.Object.Table.Location] = catalog.Label{Path: d.Path, Retained: true}
			}
		}
		for _, o := range named {
			if o.Table != nil && o.Table.Managed {
				labels[o.Table.Location] = catalog.Label{Path: t.state.Path(o.ID)}
			}
		}
	}
	for _, location := range dropped {
		for _, o := range t.latest.TablesAt(location) {
			labels[location] = catalog.Label{Path: t.latest.Path(o.ID), Dropped: true}
		}
	}
	if len(labels) == 0 {
		return
	}
	folders := slices.Collect(maps.Keys(labels))
	if err := Each(ctx, len(folders), func(ctx context.Context, i int) error {
		return labels[folders[i]].Write(ctx, t.m.Store, folders[i])
	}); err != nil {
		t.m.log.Warn("cannot label a table's folder with its name", zap.Error(err))
	}
}

// labelTheRest labels the folders that have no label, as in a backup or after a crash.
func (m *Manager) labelTheRest(ctx context.Context, state *catalog.State) error {
	for _, o := range ManagedTables(state) {
		label, err := catalog.ReadLabel(ctx, m.Store, o.Table.Location)
		if err == nil && label == nil {
			if state, err = m.Catalog.Latest(ctx); err == nil && state.Get(o.ID) != nil {
				err = catalog.Label{Path: state.Path(o.ID)}.Write(ctx, m.Store, o.Table.Location)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// wasNamed reports whether a folder shows that a catalog has named its table: by a label, or by a second commit.
func wasNamed(ctx context.Context, store objectstore.Store, location string) (bool, error) {
	if label, err := catalog.ReadLabel(ctx, store, location); err != nil || label != nil {
		return true, err
	}
	s, err := deltalog.NewTable(store, location).Latest(ctx)
	if errors.Is(err, deltalog.ErrNotATable) {
		return false, nil
	}
	return err != nil || s.Version() > 0, err
}

// BeingCreated reports whether the folder of a managed table is that of a CREATE which has not committed, and may never.
func BeingCreated(ctx context.Context, store objectstore.Store, warehouse, location string) (bool, error) {
	if _, err := store.Stat(ctx, pendingMarker(warehouse, location)); errors.Is(err, objectstore.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	named, err := wasNamed(ctx, store, location)
	return !named, err
}

// checkCatalogReaches fails if the table has applied a decision that the catalog never had. A reader would take it for
// one that is too new, and read the table as it was before.
func (tb *Table) checkCatalogReaches(ctx context.Context, applied int64) error {
	latest, err := tb.txn.m.Catalog.Latest(ctx)
	if err == nil && latest.Version() < applied {
		return sqlerr.New(sqlerr.DataCorrupted, "table %s is newer than the catalog, which may have been put back from an older copy", tb.Name).
			WithHint("Run deltad recover.")
	}
	return err
}

// Rejoin makes a managed table forget the decisions that its catalog has lost. It reports whether the table is prepared
// for a transaction whose outcome is not known, which its next writer aborts.
func Rejoin(ctx context.Context, s *deltalog.Snapshot, names *catalog.Catalog) (inDoubt bool, err error) {
	state, err := names.Latest(ctx)
	if err != nil {
		return false, err
	}
	_, decided := state.Decision(preparedFor(s))
	if applied, _ := s.AppVersion(decidedApp); applied > max(state.Version(), 0) {
		_, err = s.Table().Commit(ctx, s, deltalog.Commit{
			Actions: []deltalog.Action{&deltalog.Txn{AppID: decidedApp}}, Info: deltalog.CommitInfo{Operation: "RECOVER"},
		})
	}
	return preparedFor(s) != 0 && !decided, err
}

// PurgeDecisions leaves nothing in the catalog's files of the table's commits over several tables. Their decisions hold
// statistics, partition values and conditions, as the table's log does.
func (tb *Table) PurgeDecisions(ctx context.Context) error {
	if _, decided := tb.root.AppVersion(decidedApp); !decided {
		return nil
	}
	m, ctx := tb.txn.m, objectstore.Freeing(ctx)
	state, err := m.Catalog.Latest(ctx)
	if err != nil {
		return err
	}
	var forget []catalog.Change
	for _, d := range state.Decisions() {
		if applied, err := m.isApplied(ctx, state, d); err != nil {
			return err
		} else if applied {
			forget = append(forget, catalog.ForgetDecision{ID: d.ID})
		}
	}
	return m.Catalog.Purge(ctx, forget)
}

// isApplied reports whether every table has its share of a decision to commit.
func (m *Manager) isApplied(ctx context.Context, state *catalog.State, d catalog.Decide) (bool, error) {
	if !d.Commit {
		return false, nil
	}
	parts, err := decidedParts(d)
	for _, part := range parts {
		if o := state.Get(part.Table); o != nil {
			if s, err := m.tables.open(o.Table.Location).log.Latest(ctx); err != nil || preparedFor(s) == d.ID {
				return false, err
			}
		}
	}
	return err == nil, err
}
