package objectstore_test

import (
	"context"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/objectstore"
	"deltad/objectstore/internal/remote"
	"deltad/objectstore/storetest"
)

// These tests run on synctest's clock, so the default durations cost nothing and the timing is exact.

type server struct {
	*objectstore.Leases
	store *storetest.Faulty
}

func startServer(t *testing.T, owner string) server {
	store := storetest.NewFaulty(objectstore.NewLocal())
	s := server{objectstore.NewLeases(store, owner, objectstore.LeaseOptions{}), store}
	t.Cleanup(func() { _ = s.Close(context.Background()) })
	return s
}

func (s server) die() {
	s.store.Inject(func(string, string) storetest.Fault { return storetest.Before })
}

func (s server) take(t *testing.T, table string) (*objectstore.Lease, time.Duration) {
	t.Helper()
	start := time.Now()
	lease, err := s.Acquire(t.Context(), table)
	require.NoError(t, err)
	return lease, time.Since(start)
}

func TestHeldLeaseCostsNoRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table, a := t.TempDir(), startServer(t, "a")
		first, _ := a.take(t, table)
		first.Release()
		first.Release()
		a.die()
		second, _ := a.take(t, table)
		require.Equal(t, first.Generation(), second.Generation())
	})
}

// throttled is busy until a time, and holds a request for as long as it may.
type throttled struct {
	objectstore.Store
	until time.Time
}

func (s throttled) Get(ctx context.Context, location string) (data []byte, object objectstore.Object, err error) {
	err = remote.Retry(ctx, func(ctx context.Context) (err error) {
		if time.Now().Before(s.until) {
			return &remote.Error{Status: http.StatusServiceUnavailable}
		}
		data, object, err = s.Store.Get(ctx, location)
		return err
	})
	return data, object, err
}

func TestWaitersOutlastABusyStore(t *testing.T) {
	for spell, want := range map[time.Duration]error{40 * time.Second: nil, time.Hour: remote.ErrBusy} {
		synctest.Test(t, func(t *testing.T) {
			leases := objectstore.NewLeases(throttled{objectstore.NewLocal(), time.Now().Add(spell)}, "a", objectstore.LeaseOptions{})
			_, err := leases.Acquire(t.Context(), t.TempDir())
			assert.ErrorIs(t, err, want)
			start := time.Now()
			_ = leases.Close(t.Context())
			assert.Zero(t, time.Since(start))
		})
	}
}

func TestPauseInMidRequestFailsNoWaiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table, a := t.TempDir(), startServer(t, "a")
		var paused atomic.Bool
		a.store.Inject(func(string, string) (fault storetest.Fault) {
			if !paused.Swap(true) {
				time.Sleep(13 * time.Second)
				fault = storetest.Before
			}
			return fault
		})
		_, took := a.take(t, table)
		assert.Less(t, took, 14*time.Second)
	})
}

func TestLeaseIsRenewedWhileUsedAndPassedOnRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table, a, b := t.TempDir(), startServer(t, "a"), startServer(t, "b")
		held, _ := a.take(t, table)
		var wg sync.WaitGroup
		wg.Go(func() {
			ctx, cancel := context.WithTimeout(t.Context(), 25*time.Second)
			defer cancel()
			_, err := b.Acquire(ctx, table)
			assert.ErrorIs(t, err, context.DeadlineExceeded)
			assert.ErrorContains(t, err, "held by a")
		})
		time.Sleep(time.Second / 2)
		start := time.Now()
		joined, err := a.Join(t.Context(), table)
		require.NoError(t, err)
		require.Zero(t, time.Since(start))
		joined.Release()
		// New users wait for as long as b asks, across renewals, or overlapping ones would keep the lease for ever.
		again, waited := a.take(t, table)
		require.InDelta(t, 27, waited.Seconds(), 3)
		again.Release()
		wg.Wait()
		held.Release()
		next, waited := b.take(t, table)
		require.Less(t, waited, time.Second)
		require.Equal(t, held.Generation()+1, next.Generation())
	})
}

func TestLeaseOfDeadServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table, a := t.TempDir(), startServer(t, "a")
		first, _ := a.take(t, table)
		a.die()
		restarted := startServer(t, "a")
		second, waited := restarted.take(t, table)
		require.Zero(t, waited)
		restarted.die()
		third, waited := startServer(t, "b").take(t, table)
		require.InDelta(t, 12.5, waited.Seconds(), 2.5)
		require.Equal(t, []int64{1, 2}, []int64{second.Generation() - first.Generation(), third.Generation() - first.Generation()})
		_, err := a.Acquire(t.Context(), table)
		require.ErrorIs(t, err, storetest.ErrInjected, "an expired lease must not be handed out")
	})
}

func TestIdleOrClosedLeaseIsFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table, a, b := t.TempDir(), startServer(t, "a"), startServer(t, "b")
		lease, _ := a.take(t, table)
		lease.Release()
		time.Sleep(11 * time.Second)
		_, waited := b.take(t, table)
		require.Zero(t, waited)
		require.NoError(t, b.Close(t.Context()))
		_, waited = a.take(t, table)
		require.Zero(t, waited)
		_, err := b.Acquire(t.Context(), table)
		require.ErrorIs(t, err, objectstore.ErrLeasesClosed)
	})
}

func TestDeletedTableStaysDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, a := t.TempDir(), startServer(t, "a")
		forgotten, _ := a.take(t, root+"/t/forgotten")
		a.take(t, root+"/t/kept")
		a.Forget(root + "/t/forgotten")
		require.NoError(t, a.store.DeleteAll(t.Context(), root+"/t"))
		time.Sleep(12 * time.Second)
		forgotten.Release()
		require.NoError(t, a.Close(t.Context()))
		require.NoDirExists(t, root+"/t")
	})
}

func TestUnreadableLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, a := t.TempDir(), startServer(t, "a")
		require.NoError(t, a.store.Put(t.Context(), root+"/cut/_deltad/lease.json", strings.NewReader(`{"for`)))
		require.NoError(t, a.store.Put(t.Context(), root+"/new/_deltad/lease.json", strings.NewReader(`{"format":2,"owner":[]}`)))
		a.take(t, root+"/cut")
		_, err := a.Acquire(t.Context(), root+"/new")
		require.ErrorContains(t, err, "has format 2")
	})
}

func TestBusyServersTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := t.TempDir()
		var users, turns [3]atomic.Int32
		var wg sync.WaitGroup
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		for i := range users {
			s, random := startServer(t, string(rune('a'+i))), rand.New(rand.NewPCG(1, uint64(i)))
			s.store.Inject(func(string, string) storetest.Fault {
				return map[int]storetest.Fault{0: storetest.Before, 1: storetest.LostReply}[random.IntN(40)]
			})
			for worker := range 3 {
				wg.Go(func() {
					for ctx.Err() == nil {
						lease, err := s.Acquire(ctx, table)
						if err != nil {
							continue
						}
						users[i].Add(1)
						turns[i].Add(1)
						time.Sleep(time.Duration(13+10*worker) * time.Millisecond)
						assert.Zero(t, users[(i+1)%3].Load()+users[(i+2)%3].Load())
						users[i].Add(-1)
						lease.Release()
					}
				})
			}
		}
		wg.Wait()
		for i := range turns {
			require.Greater(t, turns[i].Load(), int32(20), "server %d", i)
		}
	})
}

// silent is a store that stops answering.
type silent struct {
	objectstore.Store
	since atomic.Bool
}

func (s *silent) Get(ctx context.Context, location string) ([]byte, objectstore.Object, error) {
	if s.since.Load() {
		<-ctx.Done()
	}
	return s.Store.Get(ctx, location)
}

func TestCloseDoesNotWaitLongForASilentStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &silent{Store: objectstore.NewLocal()}
		leases := objectstore.NewLeases(store, "a", objectstore.LeaseOptions{})
		for range 3 {
			_, err := leases.Acquire(t.Context(), t.TempDir())
			require.NoError(t, err)
		}
		store.since.Store(true)
		start := time.Now()
		require.ErrorIs(t, leases.Close(t.Context()), context.DeadlineExceeded)
		assert.Equal(t, leases.TTL(), time.Since(start))
	})
}

// inBucket serves s3://bucket/PATH from the local PATH.
type inBucket struct{ objectstore.Store }

func (b inBucket) Get(ctx context.Context, location string) ([]byte, objectstore.Object, error) {
	return b.Store.Get(ctx, strings.TrimPrefix(location, "s3://bucket"))
}

func (b inBucket) PutIfAbsent(ctx context.Context, location string, data []byte) (objectstore.Object, error) {
	return b.Store.PutIfAbsent(ctx, strings.TrimPrefix(location, "s3://bucket"), data)
}

func (b inBucket) CompareAndSwap(ctx context.Context, location, version string, data []byte) (objectstore.Object, error) {
	return b.Store.CompareAndSwap(ctx, strings.TrimPrefix(location, "s3://bucket"), version, data)
}

func TestALeaseInABucketIsPolledOftenOnlyWhileServersTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := func(owner string) server {
			store := storetest.NewFaulty(inBucket{objectstore.NewLocal()})
			s := server{objectstore.NewLeases(store, owner, objectstore.LeaseOptions{}), store}
			t.Cleanup(func() { _ = s.Close(context.Background()) })
			return s
		}
		table, a, b := "s3://bucket"+t.TempDir(), start("a"), start("b")
		lease, _ := a.take(t, table)
		lease.Release()
		var requests atomic.Int32
		a.store.Inject(func(string, string) storetest.Fault { requests.Add(1); return storetest.None })
		time.Sleep(3 * time.Second)
		assert.LessOrEqual(t, requests.Load(), int32(6))

		lease, waited := b.take(t, table)
		assert.LessOrEqual(t, waited, 600*time.Millisecond)
		lease.Release()
		_, waited = a.take(t, table)
		assert.LessOrEqual(t, waited, 200*time.Millisecond)
	})
}
