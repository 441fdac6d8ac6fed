package jobs

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
)

// published returns the latest version of a table. It checks no right.
func published(ctx context.Context, m *txn.Manager, ref txn.Ref) (*deltalog.Snapshot, error) {
	tx := m.Begin(new(txn.Session))
	defer tx.Rollback(ctx)
	if err := tx.Recall(); err != nil {
		return nil, err
	}
	return tx.Table(ref).Published(ctx)
}

func refOf(o *catalog.Object) txn.Ref {
	return txn.Ref{Location: o.Table.Location, Name: o.Name, ID: o.ID, Managed: o.Table.Managed}
}

// refreshMark changes with each refresh that commits.
type refreshMark struct{ progress, version int64 }

func (t *task) lastRefresh(ctx context.Context) (mark refreshMark) {
	if t.Kind != Refresh {
		return mark
	}
	if s, err := published(ctx, t.Manager, refOf(t.state.Get(t.Object))); err == nil {
		p, _ := table.ProgressOf(s) // a refresh reports the damage
		mark = refreshMark{p.Refreshed, s.Version()}
	}
	return mark
}

// source is a table that a flow reads.
type source struct {
	latest *deltalog.Snapshot
	// read is nil if the flow has no position in it.
	read *table.Position
}

// sources are those of a derived table.
type sources struct {
	own      *deltalog.Snapshot
	progress table.Progress
	tables   []source
}

func readSources(ctx context.Context, m *txn.Manager, state *catalog.State, o *catalog.Object) (s sources, err error) {
	if s.own, err = published(ctx, m, refOf(o)); err != nil {
		return s, err
	}
	if s.progress, err = table.ProgressOf(s.own); err != nil {
		return s, err
	}
	var refs []txn.Ref
	for _, flow := range state.Flows(o.ID) {
		progress, ran := s.progress.Flows[strings.ToLower(flow.Name)]
		if ran && flow.View.Flow != nil && flow.View.Flow.Once {
			continue
		}
		for _, p := range progress.Tables {
			if named := state.Get(p.ID); named != nil && named.Table != nil {
				refs, s.tables = append(refs, refOf(named)), append(s.tables, source{read: &p})
			} else if p.ID == catalog.Root {
				refs, s.tables = append(refs, txn.Ref{Location: p.Location, Name: p.Location}), append(s.tables, source{read: &p})
			}
		}
		for _, named := range state.Upstream(flow.ID) {
			if !slices.Contains(progress.Fixed, named.ID) && !slices.ContainsFunc(progress.Tables, func(p table.Position) bool { return p.ID == named.ID }) {
				refs, s.tables = append(refs, refOf(named)), append(s.tables, source{})
			}
		}
	}
	return s, txn.Each(ctx, len(refs), func(ctx context.Context, i int) (err error) {
		s.tables[i].latest, err = published(ctx, m, refs[i])
		return err
	})
}

// versions tells the states of the sources apart, and those of the table itself.
func (s sources) versions() map[string]int64 {
	versions := map[string]int64{"": s.own.Version()}
	for _, t := range s.tables {
		versions[t.latest.Metadata().ID+t.latest.Table().Location()] = t.latest.Version()
	}
	return versions
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// staleSince returns the time of the first change to a source that the table lacks, or the zero time.
func (s sources) staleSince(ctx context.Context) (since time.Time, _ error) {
	for _, t := range s.tables {
		first, err := t.firstUnread(ctx, s.own.Made())
		if err != nil {
			return since, err
		}
		since = earliest(since, first)
	}
	return since, nil
}

// firstUnread takes a commit that the log no longer has for a change at the time when the derived table was last written.
func (t source) firstUnread(ctx context.Context, written time.Time) (time.Time, error) {
	switch {
	case t.read == nil && !t.latest.Made().After(written):
		return time.Time{}, nil
	case t.read == nil, t.read.Version > t.latest.Version():
		return t.latest.Made(), nil
	}
	for stamp, err := range t.latest.StampsAfter(ctx, t.read.Version) {
		if errors.Is(err, deltalog.ErrMissingFile) {
			return written, nil
		} else if err != nil || stamp.ChangesRows {
			return stamp.Made, err
		}
	}
	return time.Time{}, nil
}

// streamsFiles reports whether a flow may take new files. A wrong yes costs only refreshes that do nothing.
func streamsFiles(state *catalog.State, o *catalog.Object) bool {
	return slices.ContainsFunc(state.Flows(o.ID), func(flow *catalog.Object) bool {
		return flow.View.Flow != nil && flow.View.Flow.Streams && !flow.View.Flow.Once && strings.Contains(strings.ToLower(flow.View.SQL), "read_files")
	})
}

// Freshness is how far a derived table is behind.
type Freshness struct {
	// Refreshed is the time of its last refresh that committed. StaleSince is that of the first change that it lacks, to a
	// table that it reads directly or through other derived tables. Either may be zero.
	Refreshed, StaleSince time.Time
}

// Gauge finds the Freshness of tables, and looks at each only once.
type Gauge struct {
	Manager *txn.Manager
	State   *catalog.State
	direct  map[catalog.ID]Freshness
}

// Of returns that of a derived table.
func (g *Gauge) Of(ctx context.Context, o *catalog.Object) (Freshness, error) {
	f, err := g.own(ctx, o)
	for id := range ancestors(g.State, o.ID) {
		if above := g.State.Get(id); above.Derived != nil && err == nil {
			var other Freshness
			other, err = g.own(ctx, above)
			f.StaleSince = earliest(f.StaleSince, other.StaleSince)
		}
	}
	return f, err
}

func (g *Gauge) own(ctx context.Context, o *catalog.Object) (Freshness, error) {
	f, known := g.direct[o.ID]
	if known {
		return f, nil
	}
	s, err := readSources(ctx, g.Manager, g.State, o)
	if s.progress.Refreshed != 0 {
		f.Refreshed = time.UnixMilli(s.progress.Refreshed)
	}
	if err == nil {
		f.StaleSince, err = s.staleSince(ctx)
	}
	if g.direct == nil {
		g.direct = map[catalog.ID]Freshness{}
	}
	if err == nil {
		g.direct[o.ID] = f
	}
	return f, err
}
