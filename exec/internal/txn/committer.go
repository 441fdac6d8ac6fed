package txn

// Group commit. A transaction that has only buffered rows for one table waits for its lock like any other, and meanwhile
// stands in the table's commit queue. Whichever gets the lock is the leader:
//
//  1. It takes from the queue the followers that are valid on the table's state. Every row was checked by its own statement.
//  2. It writes the rows of all as one file for each partition, and starts to upload those.
//  3. If that state came from the cache, it reads the current one meanwhile. Members that are not valid on it fail, each
//     with its own error, and the rest go back to step 2.
//  4. It commits once the files are durable, and gives every member the outcome.
//
// Nobody waits for a group to fill. One that is not taken loses nothing: it gets the lock in turn, and leads.

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/objectstore"
)

// maxGroupSize is how many bytes of rows a group may have and still take another member.
const maxGroupSize = 32 << 20

// cancelGrace is far longer than a commit takes on a store that answers.
const cancelGrace = 1500 * time.Millisecond

var errLeaderPanicked = fmt.Errorf("%w: the transaction that was committing these rows failed", deltalog.ErrOutcomeUnknown)

// committer is the group commit queue of one table. Its zero value is ready for use.
type committer struct {
	mu    sync.Mutex
	queue []*commitRequest
}

// commitOps are all that the committer asks of locks and of the store. They act for the leader's transaction.
type commitOps struct {
	// lock waits for the table's lock, which the transaction holds until it ends.
	lock func(context.Context) error
	// begin keeps other servers out. It returns the cached state if refresh is slow and likely to agree, and otherwise nil.
	begin   func(context.Context) (*tableState, error)
	refresh func(context.Context) (tableState, error)
	// encode makes local files of rows. Upload puts them in the table's folder, and discard deletes them from there.
	encode  func(*deltalog.Snapshot, *table.Buffer) error
	upload  func(context.Context) error
	discard func(context.Context)
	// publish commits the files as the version after a snapshot, once uploaded has returned nil.
	publish func(ctx context.Context, after *deltalog.Snapshot, reserved []*reservation, uploaded func() error) error
}

// tableState is a table and the catalog, as a commit finds them.
type tableState struct {
	catalog *catalog.State
	table   *deltalog.Snapshot
}

// commitRequest is one transaction's rows.
type commitRequest struct {
	rows     *table.Buffer
	reserved []*reservation
	author   author
	// check fails if the rows may not be committed on a state. The leader calls it.
	check func(tableState) error
	// needsRead is set for an optimistic transaction until a leader begins to read the store. An earlier read may lack
	// what was committed before its statement began. In the queue, committer.mu guards it.
	needsRead bool

	// leaveQueue ends the wait for the lock.
	leaveQueue func()
	// outcome is made, under committer.mu, when the request joins a group. It gets one value.
	outcome chan error
}

// author is what a commit says about who made it.
type author struct{ user, userMetadata string }

// commit returns once the rows are durable, whether as a leader or as a follower.
func (c *committer) commit(ctx context.Context, r *commitRequest, ops *commitOps) error {
	queued, leaveQueue := context.WithCancel(ctx)
	defer leaveQueue()
	c.mu.Lock()
	r.leaveQueue, c.queue = leaveQueue, append(c.queue, r)
	c.mu.Unlock()

	err := ops.lock(queued)

	c.mu.Lock()
	follows := r.outcome != nil
	if !follows {
		c.queue = slices.DeleteFunc(c.queue, func(other *commitRequest) bool { return other == r })
	}
	c.mu.Unlock()
	switch {
	case follows:
		return r.follow(ctx)
	case err != nil:
		return err
	}
	r.outcome = make(chan error, 1)
	g := &commitGroup{members: []*commitRequest{r}}
	defer g.finish(errLeaderPanicked)
	g.finish(c.lead(ctx, g, ops))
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

// lead returns the outcome for the members that are left in the group.
func (c *committer) lead(ctx context.Context, g *commitGroup, ops *commitOps) error {
	cached, err := ops.begin(ctx)
	if err != nil {
		return err
	}
	// From here a cancel could only leave clients unsure of the outcome, so it only ends the wait for a store that is busy.
	ctx = objectstore.Detach(ctx)
	var state tableState
	if cached != nil {
		state = *cached
	} else if state, err = c.refresh(ctx, ops); err != nil {
		return err
	}
	if err := g.members[0].check(state); err != nil {
		return err
	}
	c.takeFollowers(g, state, cached == nil)
	for confirmed := cached == nil; len(g.members) > 0; confirmed = true {
		if again, err := g.write(ctx, &state, confirmed, ops); !again {
			return err
		}
		ops.discard(ctx)
	}
	return nil
}

// refresh reads a state that can confirm those who are in the queue by now.
func (c *committer) refresh(ctx context.Context, ops *commitOps) (tableState, error) {
	c.mu.Lock()
	for _, r := range c.queue {
		r.needsRead = false
	}
	c.mu.Unlock()
	return ops.refresh(ctx)
}

// takeFollowers is told whether the state is the last that the group will read.
func (c *committer) takeFollowers(g *commitGroup, state tableState, confirmed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	leader := g.members[0]
	size := leader.rows.Size
	c.queue = slices.DeleteFunc(c.queue, func(r *commitRequest) bool {
		if r.author != leader.author || size > maxGroupSize || confirmed && r.needsRead || r.check(state) != nil {
			return false
		}
		r.outcome = make(chan error, 1)
		g.members, size = append(g.members, r), size+r.rows.Size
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

// write is steps 2 to 4. It asks to be called again if the files hold rows of members that have failed.
func (g *commitGroup) write(ctx context.Context, state *tableState, confirmed bool, ops *commitOps) (again bool, err error) {
	var rows table.Buffer
	var reserved []*reservation
	for _, r := range g.members {
		rows.Merge(r.rows)
		reserved = append(reserved, r.reserved...)
	}
	if err := ops.encode(state.table, &rows); err != nil {
		return false, err
	}
	uploaded := start(func() error { return ops.upload(ctx) })
	defer uploaded() //nolint:errcheck // nothing may be deleted under it; its error counts only in publish
	if !confirmed {
		if *state, err = ops.refresh(ctx); err != nil {
			return false, err
		}
		if g.failInvalid(*state) {
			return true, nil
		}
	}
	return false, ops.publish(ctx, state.table, reserved, uploaded)
}

// failInvalid reports whether any member had to leave.
func (g *commitGroup) failInvalid(state tableState) (failed bool) {
	for i := len(g.members) - 1; i >= 0; i-- {
		r := g.members[i]
		if err := r.check(state); err != nil {
			g.members, failed = slices.Delete(g.members, i, i+1), true
			r.outcome <- err
		}
	}
	return failed
}
