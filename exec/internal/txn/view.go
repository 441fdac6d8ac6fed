package txn

import (
	"context"
	"slices"

	"deltad/deltalog"
	"deltad/exec/internal/index"
	"deltad/exec/internal/table"
	"deltad/internal/engine"
)

// A long batch is written to files before the engine reads its table, instead of being laid over it for each statement.
const maxLaidOver = 64 << 10

// Loader is an index.Loader for a table of a transaction.
type Loader func(ctx context.Context, tb *Table, load index.Load, each func(*engine.Batch) error) error

// View is a table as one statement sees it: files, and over them the transaction's edits so far. Later ones do not show.
type View struct {
	// Snapshot has the files.
	Snapshot *deltalog.Snapshot

	tb    *Table
	log   *rowLog
	edits int
	// version is the latest whose commit it has.
	version int64
}

// View returns the table as of the last Load.
func (tb *Table) View() View { return tb.viewOf(tb.view, tb.root) }

// ViewToScan is View for a statement whose plan may go to the engine.
func (tb *Table) ViewToScan(ctx context.Context) (View, error) {
	err := tb.flushBeyond(ctx, maxLaidOver)
	return tb.View(), err
}

// viewOf takes a snapshot with the transaction's staged files, and without.
func (tb *Table) viewOf(s, root *deltalog.Snapshot) View {
	v := View{Snapshot: s, tb: tb, version: root.Version()}
	if root.IsStaged() { // it has a decided commit
		v.version++
	}
	if tb.hasEdits() {
		v.log, v.edits = tb.rows, len(tb.rows.edits)
	}
	return v
}

// HasEdits reports whether the view has more than the files of its snapshot.
func (v View) HasEdits() bool { return v.log != nil }

// IsLevelWith reports whether two views of a table have the same commits.
func (v View) IsLevelWith(other View) bool { return v.version == other.version }

// Indexes returns what the server keeps in memory of the table under its present definition.
func (tb *Table) Indexes() *index.Table { return tb.shared.indexes.Of(tb.txn.m.Indexes, tb.view) }

// Indexes is Table.Indexes under the definition that the view has.
func (v View) Indexes() *index.Table { return v.tb.shared.indexes.Of(v.tb.txn.m.Indexes, v.Snapshot) }

func (tb *Table) reader(s *deltalog.Snapshot) index.Reader {
	m := tb.txn.m
	return index.Reader{
		Table: tb.shared.indexes.Of(m.Indexes, s), Snapshot: s,
		Load: func(ctx context.Context, load index.Load, each func(*engine.Batch) error) error {
			return m.Load(ctx, tb, load, each)
		},
	}
}

// Find returns the rows that have a value, with the cells of at least some columns. It fails with index.ErrDeclined if there
// are more than most.
func (v View) Find(ctx context.Context, key index.Key, value index.Value, columns []int, most int) (rows []*Row, _ error) {
	reader := v.tb.reader(v.Snapshot)
	places, err := reader.Find(ctx, key, value, most)
	if err != nil {
		return nil, err
	}
	hides := false
	if v.log != nil {
		v.log.noteGone(reader.Keys.Row)
		if hides = len(v.log.removedBy) > 0; hides {
			columns = slices.Compact(slices.Sorted(slices.Values(slices.Concat(columns, reader.Keys.Row.Columns))))
		}
	}
	for _, place := range places {
		cells, err := reader.Read(ctx, place, columns)
		if err != nil {
			return nil, err
		}
		if !hides || !isBefore(v.log.removedBy, reader.Keys.Row.Of(cells), v.edits) {
			rows = append(rows, &Row{Cells: cells, place: place})
		}
	}
	if v.log == nil {
		return rows, nil
	}
	for _, i := range v.log.making(key, value) {
		if i < v.edits && !isBefore(v.log.replacedBy, i, v.edits) {
			rows = append(rows, &Row{Cells: v.log.edits[i].New, madeBy: i + 1})
		}
	}
	if len(rows) > most {
		return nil, index.ErrDeclined
	}
	return rows, nil
}

func isBefore[K comparable](edits map[K]int, key K, end int) bool {
	i, ok := edits[key]
	return ok && i < end
}

// Files returns the view as files alone, for the engine. The transaction's rows are in scratch files that no commit takes.
func (v View) Files(ctx context.Context, scratchPath func() (string, error)) (*deltalog.Snapshot, error) {
	if v.log == nil {
		return v.Snapshot, nil
	}
	batch := (&rowBatch{edits: v.log.edits[:v.edits]}).net()
	reader := v.tb.reader(v.Snapshot)
	places, err := v.tb.locate(ctx, reader, &batch)
	if err != nil {
		return nil, err
	}
	var edit table.Edit
	if err := markRows(ctx, reader, places, &edit, (*deltalog.Add).Hiding); err != nil {
		return nil, err
	}
	if edit.Added, err = v.tb.writeNew(reader, &batch, scratchPath, nil); err != nil {
		return nil, err
	}
	return v.Snapshot.Apply(edit.Actions(true))
}

// Current returns the table with all that is committed by now, and the transaction's own changes. Locks keep the rows and
// keys that they stand for as they are there.
func (tb *Table) Current(ctx context.Context) (View, error) {
	if tb.isNew() || tb.temporary || tb.IsHeld() && !tb.txn.KeepsSnapshots() {
		return tb.View(), nil
	}
	s, err := tb.known(ctx)
	if err != nil {
		return View{}, tb.explainMissing(ctx, err)
	}
	if s == tb.root {
		return tb.View(), nil
	}
	if err := tb.canMoveTo(ctx, s); err != nil {
		return View{}, err
	}
	own := s
	if actions := tb.actions(); len(actions) > 0 {
		own, err = s.Apply(actions)
	}
	return tb.viewOf(own, s), err
}

// known returns the latest version. It asks the store unless this server has held the lease since it last did.
func (tb *Table) known(ctx context.Context) (s *deltalog.Snapshot, err error) {
	m := tb.txn.m
	if s = tb.Log().Known(); s == nil || !tb.leased || tb.shared.readUnder.Load() != tb.generation {
		state, err := m.latest(ctx, tb.Log())
		if err != nil {
			return nil, err
		}
		if s = state.table; tb.leased {
			tb.shared.readUnder.Store(tb.generation)
		}
	}
	if d, _ := m.Catalog.Known().Decision(preparedFor(s)); d.Commit {
		return tb.withDecided(d, s)
	}
	return s, nil
}
