package pipeline

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"deltad/exec/internal/incremental"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

// smallChange is the bytes of changed files that are always followed. More are, unless they exceed the whole table's.
const smallChange = 64 << 20

// materialize refreshes a materialized view: by the changes to its sources if it can, and else in full.
func (f *flow) materialize(ctx context.Context) error {
	q, obstacle := incremental.Analyze(f.Query, f.inputs, false)
	reason, err := f.findChanges(ctx, obstacle)
	if err != nil {
		return err
	}
	if reason == "" {
		if !f.sourcesChanged() {
			return nil
		}
		failure, err := f.attempt(ctx, func() error { return f.follow(ctx, q) })
		if failure == nil {
			return err
		}
		reason = "the changes could not be followed: " + causeOf(failure)
	}
	f.changed, f.reason = true, cmp.Or(f.reason, reason)
	if err := f.retype(); err != nil {
		return err
	}
	if f.next.Plan != "" {
		f.next.Plan = f.fingerprint(ctx)
	}
	if q != nil && f.next.Plan != "" && len(q.Groupings) > 0 {
		// A partial aggregate may fail to be stored although the query's result can be.
		if failure, err := f.attempt(ctx, func() error { return f.compute(ctx, q) }); failure == nil {
			return err
		}
		f.next.Plan = ""
	}
	if err := f.dropStates(func(string) bool { return true }); err != nil {
		return err
	}
	return f.put(ctx, incremental.Change{Added: f.Query}, true)
}

// causeOf never quotes an error, which could hold values that readers of the history may not see.
func causeOf(failure error) string {
	e, _ := errors.AsType[*sqlerr.Error](failure)
	switch {
	case errors.Is(failure, errOutOfStep):
		return errOutOfStep.Error()
	case errors.Is(failure, objectstore.ErrNotExist), e != nil && e.Code == sqlerr.UndefinedFile:
		return "a file of an earlier version is gone"
	case e != nil:
		return "error " + string(e.Code)
	}
	return "an earlier version could not be read"
}

func (f *flow) sourcesChanged() bool {
	return slices.ContainsFunc(f.sources, func(s *source) bool { return s.input.Added != nil || s.input.Removed != nil })
}

// findChanges gives each input its change, or returns why the view must be computed in full. If nothing has changed
// it needs no reason, whatever the query.
func (f *flow) findChanges(ctx context.Context, obstacle incremental.Obstacle) (reason string, _ error) {
	switch {
	case f.Opaque != "":
		return "it reads " + f.Opaque, nil
	case f.ex.System.CallsBack():
		return "it calls a function of the system catalogs or of a sequence", nil
	case obstacle == incremental.Volatile:
		return "its query has " + string(obstacle), nil
	}
	f.next.Plan = f.fingerprint(ctx)
	for _, s := range f.sources {
		if s.input.Fixed {
			continue
		} else if s.Snapshot.IsStaged() || s.Table.Dirty() {
			f.next = table.FlowProgress{}
			return "a source has changes that are not committed yet", nil
		}
		cause, err := f.findChange(ctx, s, reason == "" && f.last.Plan == f.next.Plan)
		if reason = cmp.Or(reason, cause); err != nil {
			return "", err
		}
	}
	switch {
	case f.last.Plan == "":
		return "the last refresh left nothing to build on", nil
	case f.progress.Rows != rowsIn(f.target): // as after FSCK
		return errOutOfStep.Error(), nil
	case f.last.Plan != f.next.Plan:
		return "its query, the columns of a source, or a value that it depends on such as the time or the time zone, has changed", nil
	case obstacle != "" && (reason != "" || f.sourcesChanged()):
		return "its query has " + string(obstacle), nil
	}
	return reason, nil
}

func (f *flow) findChange(ctx context.Context, s *source, wanted bool) (reason string, _ error) {
	next, last, known := f.advance(s, s.Snapshot)
	if !wanted || known && last.Digest == next.Digest {
		return "", nil
	}
	gap := "there is a gap in the history of a source"
	if !known || last.Version > next.Version {
		return gap, nil
	}
	old, err := s.at(ctx, last)
	if err != nil {
		return gap, ctx.Err()
	}
	d, err := s.Snapshot.Since(ctx, old)
	if err != nil {
		return gap, ctx.Err()
	} else if d.Size() > max(smallChange, 2*s.Snapshot.SizeInBytes()) {
		return "most of a source has been written anew", nil
	}
	s.input.Added, s.input.Removed = f.files(s, d.Added), f.files(s, d.Removed)
	s.input.Before = func() plan.Node { return f.version(s, old) }
	return "", nil
}

// fingerprint is a hash of all that decides the view's rows but for the rows of its sources. It is empty if there is none.
func (f *flow) fingerprint(ctx context.Context) string {
	hash := sha256.New()
	shape := plan.Fresh(f.Query, func(n plan.Node) plan.Node {
		i := slices.IndexFunc(f.sources, func(s *source) bool { return plan.Node(s.bound) == n })
		if i < 0 {
			return nil
		}
		s := f.sources[i]
		if fmt.Fprintln(hash, s.Table.ID, s.Snapshot.Metadata().ID, s.bound.ByID); s.input.Fixed {
			fmt.Fprintln(hash, s.Snapshot.Digest())
		}
		for _, field := range s.bound.Fields {
			fmt.Fprintln(hash, field.Name, field.ID, field.Partition, field.Stored.Spark(), spell(field.Column.Type))
		}
		return &plan.Stored{Name: "source", Cols: plan.Like(n.Columns())}
	})
	shape, err := f.withoutDropped(ctx, f.named(shape)) // a condition may rest on the time
	if err != nil {
		return ""
	}
	sql, err := duckdb.Query(ctx, shape, nil)
	if err != nil {
		return ""
	}
	fmt.Fprintln(hash, sql, f.object.Derived.Expectations)
	for _, c := range f.target.Columns {
		fmt.Fprintln(hash, spell(c.SQL))
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

func spell(t types.Type) string {
	if inner := table.Innermost(t); inner.IsEnum() {
		return fmt.Sprintf("%s%q", t.Spark(), inner.Defined.Labels)
	}
	return t.Spark()
}

// compute makes the state tables and the view from all rows.
func (f *flow) compute(ctx context.Context, q *incremental.Query) error {
	var names []string
	for i, g := range q.Groupings {
		state, err := f.state(ctx, i, g.Columns(), true)
		if err == nil {
			err = f.replaceAll(ctx, state, g.Computed())
		}
		if err != nil {
			return err
		}
		g.Set(incremental.Input{Now: f.rowsOf(state, state.Snapshot)})
		names = append(names, f.stateName(i))
	}
	if err := f.dropStates(func(name string) bool { return !slices.Contains(names, name) }); err != nil {
		return err
	}
	return f.put(ctx, incremental.Change{Added: q.Rows()}, true)
}

// retype gives the view's columns the types that those of its query have come to have.
func (f *flow) retype() error {
	if f.object.Derived.Declared || f.Afresh {
		return nil
	}
	m, differs := f.target.Snapshot.Metadata().Clone(), false
	for i, c := range f.Query.Columns() {
		old := f.target.Columns[i]
		field, err := table.NewField(old.Name, f.target.Rules.Settle(f.target.Rules.FromQuery(write.Unconstrained(c.Type), true)))
		if err != nil {
			return err
		} else if spell(table.TypeOf(field)) != spell(old.SQL) {
			field.SetComment(old.Comment())
			m.Schema.Fields[i], differs = field, true
		}
	}
	if !differs {
		return nil
	}
	edit := table.Edit{Removed: f.target.AllFiles()}
	if err := f.target.DefineAfresh(m); err != nil {
		return err
	}
	return f.target.Stage(txn.Change{Actions: edit.Actions(true)})
}
