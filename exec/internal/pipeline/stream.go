package pipeline

import (
	"context"
	"errors"
	"slices"

	"deltad/deltalog"
	"deltad/exec/internal/incremental"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// stream adds to a streaming table what its query makes of the rows that have come since the last refresh.
func (f *flow) stream(ctx context.Context) error {
	actions, columns, bad := f.folders.record()
	f.next.Folders, f.actions = columns, append(f.actions, actions...)
	if len(actions) > 0 {
		f.metrics["numSourceFiles"] += int64(len(actions))
		f.metrics["numBadRecords"] += bad
	}
	for n := range f.Streams {
		if f.inputs[n] == nil { // the rows of new files
			f.inputs[n] = &incremental.Input{Added: func() plan.Node { return plan.Under(n, plan.Like(n.Columns())) }}
		}
	}
	if err := f.findAppends(ctx); err != nil {
		return err
	}
	q, obstacle := incremental.Analyze(f.Query, f.inputs, true)
	if obstacle != "" {
		return sqlerr.Unsupported("a streaming table whose query has %s", obstacle).WithHint("Stream the rows into a table, and put a materialized view over that.")
	}
	for _, g := range q.Groupings {
		for _, c := range g.Columns() {
			f.next.Plan += spell(c.Type) + " "
		}
		f.next.Plan += ";"
	}
	if f.next.Rules = f.Rules; f.hasRun && f.last.Rules != f.next.Rules {
		return f.needsFull("the row security of a source has changed")
	}
	if f.hasRun && (f.last.Plan != f.next.Plan || f.Reworded && f.next.Plan != "") {
		return f.needsFull("the groups of its query have changed").WithHint("CREATE OR REPLACE STREAMING TABLE reads all sources again.")
	}
	if _, _, err := f.judged(ctx, f.Query, f.object.Derived.Expectations); err != nil { // a faulty expectation shows before there are rows
		return err
	}
	idle := f.hasRun && len(actions) == 0 && !f.sourcesChanged()
	if f.view.View.Flow.Changes != nil && (!idle || f.Reworded) {
		f.changed = true
		return f.applyChanges(ctx, q)
	} else if idle {
		f.changed = f.changed || f.Reworded
		return nil
	}
	if err := f.evolve(ctx, f.Query.Columns()); err != nil {
		return err
	}
	f.changed = true
	if len(f.Streams) == 0 {
		return f.put(ctx, incremental.Change{Added: f.Query}, false)
	}
	err := f.follow(ctx, q)
	if errors.Is(err, errOutOfStep) {
		return f.needsFull(err.Error())
	}
	return err
}

func (f *flow) needsFull(why string) *sqlerr.Error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "streaming table %s cannot go on from where it was: %s", f.object.Name, why).
		WithHint("REFRESH STREAMING TABLE ... FULL empties it, and reads its sources from their start.")
}

// findAppends gives each stream of a table the rows that are new.
func (f *flow) findAppends(ctx context.Context) error {
	gained := false
	for _, s := range f.sources {
		if s.input.Fixed {
			continue
		}
		committed, err := f.committed(ctx, s)
		if err != nil {
			return err
		}
		next, last, known := f.advance(s, committed)
		if gained = gained || !known; f.Streams[s.bound].Feed {
			if err := f.findFeed(ctx, s, committed, last, known && last.Version >= 0); err != nil {
				return err
			}
			continue
		}
		added := slices.Collect(committed.Files())
		if known && last.Version >= 0 {
			if added, err = f.appended(ctx, s, committed, last, next); err != nil {
				return err
			}
		}
		s.input.Added = f.files(s, added)
	}
	lost := slices.ContainsFunc(f.last.Tables, func(last table.Position) bool {
		return !slices.ContainsFunc(f.next.Tables, func(next table.Position) bool { return sameTable(last, next) })
	})
	if gained && lost && !f.Reworded {
		return f.needsFull("a table that it reads has been dropped and made again")
	}
	return nil
}

// committed returns the last version of a source that is in its log, since a stream can name no other.
func (f *flow) committed(ctx context.Context, s *source) (*deltalog.Snapshot, error) {
	if s.Table.Dirty() {
		f.ex.Notice("the changes of this transaction to %s are left for the next refresh of %s", s.Table.Name, f.object.Name)
	}
	committed := s.Table.Committed()
	if s.Table.NoteRead(nil); committed.IsStaged() && committed.Version() >= 0 {
		return s.Table.Log().At(ctx, committed.Version())
	} else if committed.IsStaged() {
		return s.Table.Log().Empty(), nil
	}
	return committed, nil
}

// lastRead returns the version of a source from which a stream goes on.
func (f *flow) lastRead(ctx context.Context, s *source, now *deltalog.Snapshot, last table.Position) (*deltalog.Snapshot, error) {
	if last.Version > now.Version() { // the transaction's snapshot is older than the last refresh, or the log was put back
		return nil, f.needsFull("table " + s.Table.Name + " is older than the version that was last read")
	}
	old, err := s.at(ctx, last)
	if errors.Is(err, errGap) {
		return nil, f.needsFull("of table " + s.Table.Name + ", " + err.Error())
	}
	return old, err
}

func (f *flow) appended(ctx context.Context, s *source, now *deltalog.Snapshot, last, next table.Position) ([]*deltalog.Add, error) {
	if last == next {
		return nil, nil
	}
	old, err := f.lastRead(ctx, s, now, last)
	if err != nil {
		return nil, err
	}
	added, err := now.Appended(ctx, old, f.Streams[s.bound].SkipChanges)
	if errors.Is(err, deltalog.ErrUnsupported) {
		return nil, f.needsFull("in table " + s.Table.Name + ", " + err.Error()).WithDetail("STREAM(table) WITH (skipChangeCommits) passes over commits that change rows.")
	}
	return added, err
}

// evolve gives the table the columns and fields that a query has gained.
func (f *flow) evolve(ctx context.Context, cols []*plan.Column) error {
	if err := f.target.Evolve(ctx, cols); err != nil {
		return err
	}
	for _, c := range cols {
		have := f.target.Columns[f.target.Snapshot.Schema().Index(c.Name)]
		if field, err := table.NewField(c.Name, c.Type); err == nil && !f.object.Derived.Declared && deltalog.Widens(have.Type, field.Type) && !have.SQL.Equal(c.Type) {
			return sqlerr.New(sqlerr.DatatypeMismatch, "column %q of streaming table %s is %s, but its query now gives %s", c.Name, f.object.Name, have.SQL.Name(), c.Type.Name()).
				WithHint("Change it with ALTER TABLE ... ALTER COLUMN ... TYPE, or cast it in the query.")
		}
	}
	return f.target.Stage(txn.Change{})
}
