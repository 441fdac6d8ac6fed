package txn

// A consistent snapshot is the catalog and the managed tables at one moment, found without locks and from any process.
//
// The moment is the time of the newest commit that a first pass finds. A second pass takes all that is no newer. A commit's
// file is stamped before it is visible, and after all that it rests on is visible, so nothing is taken without its causes.
// That needs a clock that does not go back meanwhile. That transactions are whole does not: the catalog's decisions settle it.

import (
	"context"
	"fmt"
	"time"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/objectstore"
)

// bucketTick is longer than the step of the times that buckets give.
const bucketTick = 1100 * time.Millisecond

// clockSkew is more than the clocks of servers on a shared disk should differ by.
const clockSkew = 10 * time.Second

// ConsistentSnapshot is a warehouse at one moment.
type ConsistentSnapshot struct {
	Catalog *catalog.State
	Moment  time.Time

	store    objectstore.Store
	onDisk   bool
	versions map[catalog.ID]int64
}

// ManagedTables returns the tables of a state that lie in the warehouse.
func ManagedTables(state *catalog.State) (tables []*catalog.Object) {
	for o := range state.Objects() {
		if o.Table != nil && o.Table.Managed {
			tables = append(tables, o)
		}
	}
	return tables
}

// StoredTables is ManagedTables with the dropped ones that are retained.
func StoredTables(state *catalog.State) []*catalog.Object {
	tables := ManagedTables(state)
	for _, d := range state.AllDropped() {
		if d.Object.Table.Managed {
			tables = append(tables, &d.Object)
		}
	}
	return tables
}

// TakeConsistentSnapshot returns one with all that was committed before the call.
func TakeConsistentSnapshot(ctx context.Context, store objectstore.Store, names *catalog.Catalog, warehouse string) (*ConsistentSnapshot, error) {
	first, err := names.Latest(ctx)
	if err != nil {
		return nil, err
	}
	c := &ConsistentSnapshot{store: store, onDisk: objectstore.IsLocal(warehouse), versions: map[catalog.ID]int64{}}
	for _, o := range StoredTables(first) {
		s, err := deltalog.NewTable(store, o.Table.Location).Latest(ctx)
		if err != nil {
			if now, nowErr := names.Latest(ctx); nowErr == nil && !now.Keeps(o.Table.Location) {
				continue // it was dropped, and the snapshot lies after that
			}
			return nil, fmt.Errorf("table %s: %w", o.Name, err)
		}
		c.versions[o.ID] = s.Version()
		c.notBefore(s.Written())
	}
	// The catalog comes last, so it has every decision that those versions have applied.
	if first, err = names.Latest(ctx); err != nil {
		return nil, err
	}
	c.notBefore(first.Written())
	if !c.onDisk {
		select {
		case <-time.After(bucketTick):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	c.Catalog, err = names.Advance(ctx, first, func(written time.Time) bool { return !written.After(c.Moment) })
	if err != nil {
		return nil, err
	}
	for _, o := range StoredTables(c.Catalog) {
		if err := c.advance(ctx, o); err != nil {
			return nil, fmt.Errorf("table %s: %w", o.Name, err)
		}
	}
	return c, nil
}

func (c *ConsistentSnapshot) notBefore(t time.Time) {
	// On disk a file from the future was written before the clock was put back, or on another machine.
	if now := time.Now(); c.onDisk && t.Sub(now) > clockSkew {
		t = now
	}
	if t.After(c.Moment) {
		c.Moment = t
	}
}

// advance moves a table on from the first pass, or from its creation if it is newer than that.
func (c *ConsistentSnapshot) advance(ctx context.Context, o *catalog.Object) error {
	for commit, err := range deltalog.NewTable(c.store, o.Table.Location).Stamps(ctx, c.versions[o.ID]) {
		decided, later := standing(c.Catalog, commit)
		if err != nil || later {
			return err
		}
		if decided || !commit.Written.After(c.Moment) {
			c.versions[o.ID] = commit.Version
		}
	}
	return nil
}

// standing reports whether a commit prepares or applies a transaction that a catalog has decided, and whether it rests on a later catalog.
func standing(state *catalog.State, commit deltalog.Stamp) (decided, later bool) {
	applied, applies := commit.Apps[decidedApp]
	decision, _ := state.Decision(commit.Apps[preparedApp])
	return applies || decision.Commit, applied > state.Version()
}

// Table returns a managed table of the snapshot, and the decided commit that this version still lacks, if any.
func (c *ConsistentSnapshot) Table(ctx context.Context, o *catalog.Object) (*deltalog.Snapshot, *deltalog.Commit, error) {
	s, err := deltalog.NewTable(c.store, o.Table.Location).Following(c.Catalog.Follow).At(ctx, c.versions[o.ID])
	if err != nil {
		return nil, nil, err
	}
	decision, _ := c.Catalog.Decision(preparedFor(s))
	if !decision.Commit {
		return s, nil, nil
	}
	commit, err := decidedCommit(decision, Ref{ID: o.ID, Name: o.Name}, s, false)
	commit.Actions = append(commit.Actions, &deltalog.Txn{AppID: decidedApp, Version: c.Catalog.Version()}, &deltalog.Txn{AppID: preparedApp})
	return s, &commit, err
}
