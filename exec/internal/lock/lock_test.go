package lock

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/internal/sqlerr"
)

var errWaiting = errors.New("still waiting")

// ask requests a lock beside the test, and returns once that has ended or is queued. The result tells which, at any time.
func ask(ctx context.Context, locks *Table, owner *Owner, name string) (result func() error) {
	return askIn(ctx, locks, owner, name, Exclusive)
}

func named(name string) Name { return Name{Kind: Relation, Object: name} }

func askIn(ctx context.Context, locks *Table, owner *Owner, name string, mode Mode) (result func() error) {
	err := errWaiting
	go func() { err = locks.Acquire(ctx, owner, named(name), mode) }()
	synctest.Wait()
	return func() error {
		synctest.Wait()
		return err
	}
}

func TestWaitersAreServedInOrderOfArrival(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks Table
		var owners [4]Owner
		var results []func() error
		for i := range owners {
			results = append(results, ask(t.Context(), &locks, &owners[i], "a"))
		}
		require.True(t, locks.TryAcquire(new(Owner), named("b"), Exclusive), "other locks are free")
		for i := range owners {
			require.NoError(t, results[i]())
			assert.Empty(t, locks.Awaited(&owners[i]))
			for later := i + 1; later < len(owners); later++ {
				require.ErrorIs(t, results[later](), errWaiting)
				assert.Equal(t, Relation, locks.Awaited(&owners[later]))
			}
			require.True(t, locks.Release(&owners[i], named("a"), Exclusive))
			assert.Equal(t, i == len(owners)-1, locks.TryAcquire(new(Owner), named("a"), Exclusive), "nobody jumps the queue")
		}
	})
}

func TestALockIsReleasedAsOftenAsItWasTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks Table
		var holder, waiter Owner
		require.True(t, locks.TryAcquire(&holder, named("a"), Exclusive))
		waited := ask(t.Context(), &locks, &waiter, "a")
		require.NoError(t, ask(t.Context(), &locks, &holder, "a")(), "the holder does not queue behind its own waiter")
		assert.False(t, locks.Release(&waiter, named("a"), Exclusive))
		require.True(t, locks.Release(&holder, named("a"), Exclusive))
		require.ErrorIs(t, waited(), errWaiting)
		require.True(t, locks.Release(&holder, named("a"), Exclusive))
		require.NoError(t, waited())
		assert.False(t, locks.Release(&holder, named("a"), Exclusive))
		require.True(t, locks.Release(&waiter, named("a"), Exclusive))
		assert.Empty(t, locks.locks)
	})
}

func TestTheRequestThatClosesACycleFails(t *testing.T) {
	for size := 2; size <= 4; size++ {
		synctest.Test(t, func(t *testing.T) {
			var locks Table
			owners := make([]Owner, size)
			for i := range owners {
				require.True(t, locks.TryAcquire(&owners[i], named(fmt.Sprint(i)), Exclusive))
			}
			var results []func() error
			for i := range owners {
				results = append(results, ask(t.Context(), &locks, &owners[i], fmt.Sprint((i+1)%size)))
			}
			assert.True(t, sqlerr.Is(results[size-1](), sqlerr.DeadlockDetected))
			assert.Empty(t, locks.Awaited(&owners[size-1]))
			for i := size - 1; i > 0; i-- { // the others go on, one by one
				require.ErrorIs(t, results[i-1](), errWaiting)
				require.True(t, locks.Release(&owners[i], named(fmt.Sprint(i)), Exclusive))
				require.NoError(t, results[i-1]())
			}
		})
	}
}

func TestAWaitThatWasCanceledLeavesNoTrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks Table
		var holder, quitter, next Owner
		require.True(t, locks.TryAcquire(&holder, named("a"), Exclusive))
		require.True(t, locks.TryAcquire(&quitter, named("b"), Exclusive))
		ctx, cancel := context.WithCancelCause(t.Context())
		quit, waited := ask(ctx, &locks, &quitter, "a"), ask(t.Context(), &locks, &next, "a")
		cancel(assert.AnError)
		require.ErrorIs(t, quit(), assert.AnError)

		noCycle := ask(t.Context(), &locks, &holder, "b")
		require.ErrorIs(t, noCycle(), errWaiting)
		locks.Release(&quitter, named("b"), Exclusive)
		require.NoError(t, noCycle())
		locks.Release(&holder, named("a"), Exclusive)
		require.NoError(t, waited())
	})
}

// hooked is a context that runs a function at the moment that a waiter, already queued, begins to wait on it.
type hooked struct {
	context.Context //nolint:containedctx // it is one
	hook            func()
}

func (h hooked) Done() <-chan struct{} {
	h.hook()
	return h.Context.Done()
}

func TestAGrantThatRacesACancelIsKept(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for range 64 { // the waiter finds both, and either may wake it
		var locks Table
		var holder, waiter Owner
		require.True(t, locks.TryAcquire(&holder, named("a"), Exclusive))
		require.NoError(t, locks.Acquire(hooked{ctx, func() { locks.Release(&holder, named("a"), Exclusive) }}, &waiter, named("a"), Exclusive))
		require.True(t, locks.Release(&waiter, named("a"), Exclusive))
		require.Empty(t, locks.locks)
	}
}

// The table of PostgreSQL's manual, "Conflicting Row-Level Locks".
func TestRowModesConflictAsInPostgreSQL(t *testing.T) {
	modes := []Mode{KeyShare, Share, NoKeyUpdate, Exclusive}
	for i, line := range []string{"...X", "..XX", ".XXX", "XXXX"} {
		for j, mark := range line {
			var locks Table
			require.True(t, locks.TryAcquire(new(Owner), named("a"), modes[j]))
			assert.Equal(t, mark == '.', locks.TryAcquire(new(Owner), named("a"), modes[i]), "%d after %d", i, j)
		}
	}
}

func TestAStreamOfSharersDoesNotStarveAWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks Table
		var first, writer, second, third Owner
		require.True(t, locks.TryAcquire(&first, named("t"), Intent))
		wrote := ask(t.Context(), &locks, &writer, "t")
		later := []func() error{askIn(t.Context(), &locks, &second, "t", Intent), askIn(t.Context(), &locks, &third, "t", Intent)}
		require.ErrorIs(t, later[0](), errWaiting)
		locks.Release(&first, named("t"), Intent)
		require.NoError(t, wrote())
		require.ErrorIs(t, later[0](), errWaiting)
		locks.Release(&writer, named("t"), Exclusive)
		require.NoError(t, errors.Join(later[0](), later[1]()))
	})
}

func TestTwoWhoShareARowCannotBothUpdateIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks Table
		var a, b Owner
		require.True(t, locks.TryAcquire(&a, named("row"), Share) && locks.TryAcquire(&b, named("row"), Share))
		first := ask(t.Context(), &locks, &a, "row")
		assert.True(t, sqlerr.Is(ask(t.Context(), &locks, &b, "row")(), sqlerr.DeadlockDetected))
		locks.Release(&b, named("row"), Share)
		require.NoError(t, first())
	})
}

func TestThoseWhoNeedTheWholeTableTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks Table
		var a, b, waiter, busy Owner
		for _, owner := range []*Owner{&a, &b, &waiter, &busy} {
			require.True(t, locks.TryAcquire(owner, named("t"), Intent))
		}
		require.True(t, locks.TryAcquire(&a, named("row"), Exclusive))
		forRow := ask(t.Context(), &locks, &waiter, "row")
		first, second := ask(t.Context(), &locks, &a, "t"), ask(t.Context(), &locks, &b, "t")
		require.ErrorIs(t, first(), errWaiting, "one who is not waiting is waited for")
		locks.Release(&busy, named("t"), Intent)
		require.NoError(t, first())
		require.ErrorIs(t, second(), errWaiting)

		locks.Release(&a, named("row"), Exclusive)
		locks.Release(&a, named("t"), Exclusive)
		locks.Release(&a, named("t"), Intent)
		require.NoError(t, forRow())
		require.ErrorIs(t, second(), errWaiting)
		locks.Release(&waiter, named("t"), Intent)
		require.NoError(t, second())
	})
}

func TestTheOrderOfAQueueMakesNoDeadlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks Table
		var a, b, writer Owner
		require.True(t, locks.TryAcquire(&a, named("row"), Exclusive) && locks.TryAcquire(&b, named("t"), Intent))
		wrote, shared := ask(t.Context(), &locks, &writer, "t"), askIn(t.Context(), &locks, &a, "t", Intent)
		forRow := ask(t.Context(), &locks, &b, "row")
		require.NoError(t, shared())
		require.ErrorIs(t, forRow(), errWaiting)
		locks.Release(&a, named("row"), Exclusive)
		locks.Release(&a, named("t"), Intent)
		require.NoError(t, forRow())
		locks.Release(&b, named("t"), Intent)
		require.NoError(t, wrote())
	})
}

// Owners take random locks, and give up all on a deadlock. A cycle that was missed would leave the bubble blocked.
func TestRandomLockersAllEnd(t *testing.T) {
	for seed := range uint64(300) {
		synctest.Test(t, func(t *testing.T) {
			var locks Table
			var group sync.WaitGroup
			for n := range uint64(6) {
				group.Go(func() { lockAtRandom(t, &locks, rand.New(rand.NewPCG(seed, n))) })
			}
			group.Wait()
			assert.Empty(t, locks.locks)
		})
	}
}

func lockAtRandom(t *testing.T, locks *Table, r *rand.Rand) {
	var owner Owner
	for range 5 {
		name, mode := Name{Kind: Row, Key: fmt.Sprint(r.IntN(3))}, Mode(r.IntN(int(Intent)))
		if r.IntN(2) == 0 {
			name.Kind, mode = Relation, []Mode{Intent, Intent, Share, Exclusive}[r.IntN(4)]
		}
		time.Sleep(time.Duration(r.IntN(1000)))
		if err := locks.Acquire(t.Context(), &owner, name, mode); err != nil {
			assert.True(t, sqlerr.Is(err, sqlerr.DeadlockDetected))
			return
		}
		defer locks.Release(&owner, name, mode)
	}
}
