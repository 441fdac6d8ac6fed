// Package scan gives the scans of a plan their data: it pins snapshots, chooses the files that a query's conditions leave,
// and makes those readable for the engine.
package scan

import (
	"context"
	"iter"

	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/engine"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Set is the scans of one execution.
type Set struct {
	host    Host
	txn     *txn.Txn
	names   *resolve.Names
	secrecy *resolve.Secrecy
	// sources has each under its own scan, and under that of the bound plan.
	sources map[*plan.Scan]*Source
}

// Host is what a Set needs of its execution.
type Host interface {
	Env() resolve.Env
	Evaluate(context.Context, plan.Expr) (types.Value, error)
	DuckDB() *engine.Engine
	plan.Room
}

// NewSet returns a set of no scans.
func NewSet(host Host, t *txn.Txn, names *resolve.Names, secrecy *resolve.Secrecy) Set {
	return Set{host: host, txn: t, names: names, secrecy: secrecy}
}

// Of returns the source of a scan, or nil if that does not read a table.
func (s *Set) Of(scan *plan.Scan) *Source { return s.sources[scan] }

// TableNames yields the name of each scan's table, in no order and with repeats.
func (s *Set) TableNames() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, source := range s.sources {
			if !yield(source.Table.Name) {
				return
			}
		}
	}
}

// Start gives a scan of a bound plan its snapshot. The table must be loaded. Runs is false if the plan is only looked at.
func (s *Set) Start(ctx context.Context, read *resolve.Read, runs bool) (_ *Source, err error) {
	tb, snapshot := s.txn.Table(read.Table.Ref), read.Past
	var view txn.View
	if snapshot == nil && read.Addresses != nil && runs { // rows in memory have none
		if err := tb.Settle(ctx); err != nil {
			return nil, err
		}
	}
	if snapshot == nil {
		if view, err = tb.ViewToScan(ctx); err != nil {
			return nil, err
		}
		snapshot = view.Snapshot
	}
	if len(read.Evolution) > 0 {
		if snapshot, err = snapshot.Apply(read.Evolution); err != nil {
			return nil, err
		}
	}
	source := s.add(tb, snapshot, read.Scan.Opened())
	source.Guards, source.Exclusive, source.Past = read.Guards && runs, read.Exclusive, read.Past != nil && read.Changes == nil
	source.byFiles, source.addresses = read.Guards && read.Table.Lock != resolve.Rows || read.Addresses != nil, read.Addresses
	if read.Changes != nil {
		source.Files, source.chosen, source.copied = read.Changes, true, true
	} else if snapshot == view.Snapshot {
		source.View = &view
	}
	s.sources[read.Scan] = source
	return source, nil
}

// Restart gives a scan that has been started a new source on the same view, whose files are yet to be chosen.
func (s *Set) Restart(read *resolve.Read) {
	old := s.sources[read.Scan]
	source := s.add(old.Table, old.View.Snapshot, read.Scan.Opened())
	source.Guards, source.Exclusive, source.View, source.byFiles = read.Guards, read.Exclusive, old.View, old.byFiles
	source.addresses = old.addresses
	s.sources[read.Scan] = source
}

// Read returns a new scan of a snapshot. Its files are chosen by the filters of the first plan that runs it.
func (s *Set) Read(tb *txn.Table, snapshot *deltalog.Snapshot) *Source {
	s.secrecy.Hidden = s.secrecy.Hidden || !s.names.MayRead(tb.Ref)
	return s.add(tb, snapshot, table.NewScan(snapshot))
}

// ReadView is Read with the edits of a view.
func (s *Set) ReadView(tb *txn.Table, view txn.View) *Source {
	source := s.Read(tb, view.Snapshot)
	source.View = &view
	return source
}

// ReadFiles returns a scan of some files of a snapshot. Those that are nil are left out, and keep their IDs.
// It is for copying rows, so its variants are not decoded.
func (s *Set) ReadFiles(tb *txn.Table, snapshot *deltalog.Snapshot, files []*deltalog.Add) *Source {
	source := s.Read(tb, snapshot)
	source.Files, source.chosen, source.copied, source.Scan.Variants = files, true, true, plan.VariantBytes
	return source
}

// ReadColumns is ReadFiles for a plan that decodes the values, and may have a use for only some of them.
func (s *Set) ReadColumns(tb *txn.Table, snapshot *deltalog.Snapshot, files []*deltalog.Add) *Source {
	source := s.Read(tb, snapshot)
	source.Files, source.chosen = files, true
	return source
}

// ReadChanges returns the rows of some files of the change data feed.
func (s *Set) ReadChanges(tb *txn.Table, snapshot *deltalog.Snapshot, files []deltalog.ChangeFile) (rows plan.Node) {
	for _, typed := range []bool{true, false} {
		source := s.Read(tb, snapshot)
		source.Files, source.chosen, source.copied = table.AsChanges(source.Scan, files, typed), true, true
		rows = plan.UnionAll(rows, source.Scan)
	}
	return rows
}

func (s *Set) add(tb *txn.Table, snapshot *deltalog.Snapshot, scan *plan.Scan) *Source {
	if s.sources == nil {
		s.sources = map[*plan.Scan]*Source{}
	}
	s.sources[scan] = &Source{Table: tb, Snapshot: snapshot, Scan: scan}
	s.host.Defer(s.txn.Manager().Pin(snapshot))
	return s.sources[scan]
}

// Prepare makes an execution's copy of a plan ready for DuckDB.
func (s *Set) Prepare(ctx context.Context, root plan.Node) error {
	sources, err := s.Choose(ctx, root) // this records the reads, which conflict even if the log answers them
	if err != nil {
		return err
	} else if len(sources) > 0 {
		s.countFromLog(ctx, root)
	}
	plan.MarkUnread(root)
	sources, err = s.Choose(ctx, root) // those that are left
	limited, _ := firstRows(root)
	for i := 0; err == nil && i < len(sources); i++ {
		err = s.open(ctx, sources[i], sources[i].Scan == limited)
	}
	if err != nil {
		return err
	}
	return s.feed(ctx, root)
}

// NoteFailure is told of each error about a table's files, whose names hold its partition values.
func (s *Set) NoteFailure(ref txn.Ref, err error) {
	s.secrecy.Quotes = s.secrecy.Quotes || err != nil && !s.names.MayRead(ref)
}
