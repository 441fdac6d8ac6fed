package objectstore_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"deltad/objectstore"
	"deltad/objectstore/storetest"
)

// compete has two servers run one transaction after another for ten seconds. Each takes the leases of the tables in turn, and
// works for a step under each. It returns how much of the time each server worked, and its longest transaction.
func compete(t *testing.T, store objectstore.Store, latency, step time.Duration, tables ...string) (shares [2]float64, longest [2]time.Duration) {
	const period = 10 * time.Second
	ctx, cancel := context.WithTimeout(t.Context(), period)
	defer cancel()
	var wg sync.WaitGroup
	for i, owner := range []string{"a", "b"} {
		leases := objectstore.NewLeases(slow{store, latency}, owner, objectstore.LeaseOptions{})
		t.Cleanup(func() { _ = leases.Close(context.Background()) })
		wg.Go(func() {
			for ctx.Err() == nil {
				began := time.Now()
				var held []*objectstore.Lease
				for _, table := range tables {
					if lease, err := leases.Acquire(ctx, table); err == nil {
						held = append(held, lease)
						time.Sleep(step)
						shares[i] += float64(step) / float64(period)
					}
				}
				for _, lease := range held {
					lease.Release()
				}
				longest[i] = max(longest[i], time.Since(began))
				time.Sleep(step / 20)
			}
		})
	}
	wg.Wait()
	return shares, longest
}

// slow takes some time for each change of a lease.
type slow struct {
	objectstore.Store
	latency time.Duration
}

func (s slow) CompareAndSwap(ctx context.Context, location, version string, data []byte) (objectstore.Object, error) {
	time.Sleep(s.latency)
	return s.Store.CompareAndSwap(ctx, location, version, data)
}

func TestBusyServersWorkMostOfTheTime(t *testing.T) {
	for name, c := range map[string]struct {
		store                 objectstore.Store
		root                  string
		tables                []string
		latency, step, atMost time.Duration
	}{
		"disk":       {objectstore.NewLocal(), "", []string{"/a"}, 2 * time.Millisecond, 2 * time.Millisecond, 350 * time.Millisecond},
		"two tables": {objectstore.NewLocal(), "", []string{"/a", "/b"}, 2 * time.Millisecond, 2 * time.Millisecond, 450 * time.Millisecond},
		"bucket":     {inBucket{objectstore.NewLocal()}, "s3://bucket", []string{"/a"}, 30 * time.Millisecond, 60 * time.Millisecond, 2 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				root := c.root + t.TempDir()
				var tables []string
				for _, table := range c.tables {
					tables = append(tables, root+table)
				}
				shares, longest := compete(t, c.store, c.latency, c.step, tables...)
				assert.Greater(t, shares[0]+shares[1], 0.75)
				assert.InDelta(t, shares[0], shares[1], 0.15)
				assert.Less(t, max(longest[0], longest[1]), c.atMost)
			})
		})
	}
}

func TestALongWaitIsPolledSlowly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table, a, b := t.TempDir(), startServer(t, "a"), startServer(t, "b")
		held, _ := a.take(t, table)
		var requests atomic.Int32
		time.AfterFunc(2*time.Second, func() {
			for _, s := range []server{a, b} {
				s.store.Inject(func(string, string) storetest.Fault { requests.Add(1); return storetest.None })
			}
		})
		time.AfterFunc(12*time.Second, held.Release)
		b.take(t, table)
		assert.Less(t, requests.Load(), int32(220), "ten a second for each, and the renewals")
	})
}
