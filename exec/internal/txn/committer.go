package txn

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/index"
	"deltad/objectstore"
)

// Group commit. A transaction that has only edited single rows waits for the turn to commit to each of its tables, and
// meanwhile stands in the queue. Whichever gets its turns is the leader:
//
//  1. It takes from the queue the followers that write no other tables. Every row was checked by its own statement, and
//     locks keep the members' rows apart.
//  2. It checks each member against the tables' state. One that is not valid there fails with its own error.
//  3. It writes the rows of all as one file for each partition and one file of deletion vectors, and starts to upload those.
//  4. If that state came from the cache, it reads the current one meanwhile. If the files do not fit that, it goes back to step 2.
//  5. It commits once the files are durable, and gives every member the outcome.
//
// Nobody waits for a group to fill. One that is not taken loses nothing: it gets its turns later, and leads.

// maxGroupSize is how many bytes of rows a group may have and still take another member.
const maxGroupSize = 32 << 20

// cancelGrace is far longer than a commit takes on a store that answers.
const cancelGrace = 1500 * time.Millisecond

var errLeaderPanicked = fmt.Errorf("%w: the transaction that was committing these rows failed", deltalog.ErrOutcomeUnknown)

// committer is the queue for group commits. Its zero value is ready for use.
type committer struct {
	mu    sync.Mutex
	queue []*commitRequest
}

// commitOps are all that the committer asks of locks and of the store. They act for the leader's transaction.
type commitOps struct {
	// takeTurns waits until nobody else commits to the tables, and endTurns lets the next go.
	takeTurns func(context.Context) error
	endTurns  func()
	// cached returns the cached state if refresh is slow and likely to agree, and otherwise nil.
	cached  func() groupState
	refresh func(context.Context) (groupState, error)
	// check fails if a request may not be committed on a state.
	check func(context.Context, *commitRequest, groupState) error
	// encode makes local files of rows. Upload puts them in the tables' folders, and discard deletes them from there.
	encode  func(context.Context, []*commitRequest, groupState) error
	upload  func(context.Context) error
	discard func(context.Context)
	// publish commits the files as the versions after a state, once uploaded has returned nil.
	publish func(ctx context.Context, after groupState, uploaded func() error) error
}

// tableState is a table and the catalog, as a commit finds them.
type tableState struct {
	catalog *catalog.State
	table   *deltalog.Snapshot
}

// groupState has the state of each of the leader's tables.
type groupState map[*sharedTable]tableState

// commitRequest is one transaction's rows.
type commitRequest struct {
	parts  []*requestPart
	author author
	// leaveQueue ends the wait for the turns.
	leaveQueue func()
	// outcome is made, under committer.mu, when the request joins a group. It gets one value.
	outcome chan error
}

// requestPart is a request's share in one table.
type requestPart struct {
	Ref
	shared *sharedTable
	// rows is a net batch.
	rows       rowBatch
	reserved   []*reservation
	definition deltalog.Fingerprint
	// assumed is the view of an optimistic transaction.
	assumed *tableState
	// places are those of its old rows in the state that it was last checked against.
	places []index.Place
}

// author is what a commit says about who made it.
type author struct{ user, userMetadata string }

func (r *commitRequest) size() (size int) {
	for _, p := range r.parts {
		size += p.rows.size
	}
	return size
}

func (r *commitRequest) part(table *sharedTable) *requestPart {
	for _, p := range r.parts {
		if p.shared == table {
			return p
		}
	}
	return nil
}

// commit returns once the rows are durable, whether as a leader or as a follower.
func (c *committer) commit(ctx context.Context, r *commitRequest, ops *commitOps) error {
	queued, leaveQueue := context.WithCancel(ctx)
	defer leaveQueue()
	c.mu.Lock()
	r.leaveQueue, c.queue = leaveQueue, append(c.queue, r)
	c.mu.Unlock()

	err := ops.takeTurns(queued)

	c.mu.Lock()
	follows := r.outcome != nil
	if !follows {
		c.queue = slices.DeleteFunc(c.queue, func(other *commitRequest) bool { return other == r })
	}
	c.mu.Unlock()
	switch {
	case follows:
		ops.endTurns()
		return r.follow(ctx)
	case err != nil || ctx.Err() != nil:
		ops.endTurns()
		return cmp.Or(err, context.Cause(ctx))
	}
	r.outcome = make(chan error, 1)
	g := &commitGroup{members: []*commitRequest{r}}
	defer g.finish(errLeaderPanicked)
	// Before any read of the store, which must have all that was committed before a member's statement began.
	c.takeFollowers(g)
	// From here a cancel could only leave clients unsure of the outcome, so it only ends the wait for a store that is busy.
	g.finish(g.lead(objectstore.Detach(ctx), ops))
	return <-r.outcome
}

// follow waits for the leader. A cancel can now only leave the client unsure, so it counts only if the store is in trouble.
func (r *commitRequest) follow(ctx context.Context) error {
	select {
	case err := <-r.outcome:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-r.outcome:
		return err
	case <-time.After(cancelGrace):
		return fmt.Errorf("%w: the statement was canceled while its rows were being committed with those of others", deltalog.ErrOutcomeUnknown)
	}
}

func (c *committer) takeFollowers(g *commitGroup) {
	c.mu.Lock()
	defer c.mu.Unlock()
	leader := g.members[0]
	size := leader.size()
	c.queue = slices.DeleteFunc(c.queue, func(r *commitRequest) bool {
		if r.author != leader.author || size > maxGroupSize || slices.ContainsFunc(r.parts, func(p *requestPart) bool { return leader.part(p.shared) == nil }) {
			return false
		}
		r.outcome = make(chan error, 1)
		g.members, size = append(g.members, r), size+r.size()
		r.leaveQueue()
		return true
	})
}

// commitGroup is the requests that share a commit and have no outcome yet.
type commitGroup struct{ members []*commitRequest }

func (g *commitGroup) finish(outcome error) {
	for _, r := range g.members {
		r.outcome <- outcome
	}
	g.members = nil
}

// lead returns the outcome for the members that are left in the group.
func (g *commitGroup) lead(ctx context.Context, ops *commitOps) (err error) {
	defer ops.endTurns()
	state := ops.cached()
	confirmed := state == nil
	if confirmed {
		if state, err = ops.refresh(ctx); err != nil {
			return err
		}
	}
	for g.failInvalid(ctx, state, ops); len(g.members) > 0; confirmed = true {
		if again, err := g.write(ctx, &state, confirmed, ops); !again {
			return err
		}
		ops.discard(ctx)
	}
	return nil
}

// write is steps 3 to 5. It asks to be called again if the files do not fit the current state.
func (g *commitGroup) write(ctx context.Context, state *groupState, confirmed bool, ops *commitOps) (again bool, err error) {
	if err := ops.encode(ctx, g.members, *state); err != nil {
		return false, err
	}
	uploaded := start(func() error { return ops.upload(ctx) })
	defer uploaded() //nolint:errcheck // nothing may be deleted under it; its error counts only in publish
	if !confirmed {
		cached := *state
		if *state, err = ops.refresh(ctx); err != nil {
			return false, err
		}
		if !maps.Equal(cached, *state) && (g.failInvalid(ctx, *state, ops) || g.removesRows()) {
			return true, nil
		}
	}
	return false, ops.publish(ctx, *state, uploaded)
}

func (g *commitGroup) removesRows() bool {
	return slices.ContainsFunc(g.members, func(r *commitRequest) bool {
		return slices.ContainsFunc(r.parts, func(p *requestPart) bool { return len(p.places) > 0 })
	})
}

// failInvalid reports whether any member had to leave.
func (g *commitGroup) failInvalid(ctx context.Context, state groupState, ops *commitOps) (failed bool) {
	for i := len(g.members) - 1; i >= 0; i-- {
		r := g.members[i]
		if err := ops.check(ctx, r, state); err != nil {
			g.members, failed = slices.Delete(g.members, i, i+1), true
			r.outcome <- err
		}
	}
	return failed
}
