package lock

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/internal/sqlerr"
)

var errWaiting = errors.New("still waiting")

// ask requests a lock beside the test, and returns once that has ended or is queued. The result tells which, at any time.
func ask(ctx context.Context, locks *Table, owner *Owner, name string) (result func() error) {
	err := errWaiting
	go func() { err = locks.Acquire(ctx, owner, name) }()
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
		require.True(t, locks.TryAcquire(new(Owner), "b"), "other locks are free")
		for i := range owners {
			require.NoError(t, results[i]())
			assert.Empty(t, locks.Awaited(&owners[i]))
			for later := i + 1; later < len(owners); later++ {
				require.ErrorIs(t, results[later](), errWaiting)
				assert.Equal(t, "a", locks.Awaited(&owners[later]))
			}
			require.True(t, locks.Release(&owners[i], "a"))
			assert.Equal(t, i == len(owners)-1, locks.TryAcquire(new(Owner), "a"), "nobody jumps the queue")
		}
	})
}

func TestALockIsReleasedAsOftenAsItWasTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks Table
		var holder, waiter Owner
		require.True(t, locks.TryAcquire(&holder, "a"))
		waited := ask(t.Context(), &locks, &waiter, "a")
		require.NoError(t, ask(t.Context(), &locks, &holder, "a")(), "the holder does not queue behind its own waiter")
		assert.False(t, locks.Release(&waiter, "a"))
		require.True(t, locks.Release(&holder, "a"))
		require.ErrorIs(t, waited(), errWaiting)
		require.True(t, locks.Release(&holder, "a"))
		require.NoError(t, waited())
		assert.False(t, locks.Release(&holder, "a"))
		require.True(t, locks.Release(&waiter, "a"))
		assert.Empty(t, locks.locks)
	})
}

func TestTheRequestThatClosesACycleFails(t *testing.T) {
	for size := 2; size <= 4; size++ {
		synctest.Test(t, func(t *testing.T) {
			var locks Table
			owners := make([]Owner, size)
			for i := range owners {
				require.True(t, locks.TryAcquire(&owners[i], fmt.Sprint(i)))
			}
			var results []func() error
			for i := range owners {
				results = append(results, ask(t.Context(), &locks, &owners[i], fmt.Sprint((i+1)%size)))
			}
			assert.True(t, sqlerr.Is(results[size-1](), sqlerr.DeadlockDetected))
			assert.Empty(t, locks.Awaited(&owners[size-1]))
			for i := size - 1; i > 0; i-- { // the others go on, one by one
				require.ErrorIs(t, results[i-1](), errWaiting)
				require.True(t, locks.Release(&owners[i], fmt.Sprint(i)))
				require.NoError(t, results[i-1]())
			}
		})
	}
}

func TestAWaitThatWasCanceledLeavesNoTrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks Table
		var holder, quitter, next Owner
		require.True(t, locks.TryAcquire(&holder, "a"))
		require.True(t, locks.TryAcquire(&quitter, "b"))
		ctx, cancel := context.WithCancelCause(t.Context())
		quit, waited := ask(ctx, &locks, &quitter, "a"), ask(t.Context(), &locks, &next, "a")
		cancel(assert.AnError)
		require.ErrorIs(t, quit(), assert.AnError)

		noCycle := ask(t.Context(), &locks, &holder, "b")
		require.ErrorIs(t, noCycle(), errWaiting)
		locks.Release(&quitter, "b")
		require.NoError(t, noCycle())
		locks.Release(&holder, "a")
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
		require.True(t, locks.TryAcquire(&holder, "a"))
		require.NoError(t, locks.Acquire(hooked{ctx, func() { locks.Release(&holder, "a") }}, &waiter, "a"))
		require.True(t, locks.Release(&waiter, "a"))
		require.Empty(t, locks.locks)
	}
}
