package objectstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/google/uuid"

	"deltad/objectstore/internal/remote"
)

// ErrLeasesClosed is returned by Acquire after Close.
var ErrLeasesClosed = errors.New("leases are closed")

// LeaseOptions tunes Leases. Zero values mean the defaults.
type LeaseOptions struct {
	// TTL is how long a lease lasts without renewal: 10 seconds.
	TTL time.Duration
	// Idle is how long an unused lease is kept: 10 seconds.
	Idle time.Duration
	// Poll is how often a holder looks for requests, and a waiter for its turn: 100 milliseconds. The times of turns follow from it.
	Poll time.Duration
}

// Leases takes and keeps the leases of one server.
//
// A lease orders servers so that their commits rarely conflict. It does not make them safe, since a paused server
// can outlive its lease: put-if-absent does. Nor does it order the callers within a server, who all share it.
type Leases struct {
	store   Store
	owner   string
	session string // tells this process from an earlier one with the same owner
	opts    LeaseOptions

	mu      sync.Mutex
	tables  map[string]*holding
	closed  bool
	keepers sync.WaitGroup
}

// holding is this server's interest in one table's lease. Leases.mu guards it.
type holding struct {
	users, waiters int
	generation     int64
	validUntil     time.Time
	// drainUntil holds new users back while another server keeps asking, so that the present ones come to an end.
	drainUntil time.Time
	lastUsed   time.Time
	holder     string // the other server that was last seen with the lease
	failures   int
	err        error         // the latest failure
	changed    chan struct{} // closed and replaced when waiters should look again
	wake       chan struct{}
	stop       context.CancelFunc
	stopped    chan struct{}
	keeper     *keeper
}

// Lease is one use of a table's lease.
type Lease struct {
	generation int64
	release    func()
}

// NewLeases returns the leases of the server named owner. No other running server may have that name;
// a server that restarts under it takes its leases back without waiting.
func NewLeases(store Store, owner string, opts LeaseOptions) *Leases {
	opts.TTL = cmp.Or(opts.TTL, 10*time.Second)
	opts.Idle = cmp.Or(opts.Idle, 10*time.Second)
	opts.Poll = cmp.Or(opts.Poll, 100*time.Millisecond)
	session := uuid.NewString()
	return &Leases{store: store, owner: cmp.Or(owner, session), session: session, opts: opts, tables: map[string]*holding{}}
}

// TTL is how long a lease lasts without renewal.
func (l *Leases) TTL() time.Duration { return l.opts.TTL }

// Acquire waits until this server holds the lease of the table at a location. If it already does, no request is made.
// Once this server has had its slice and another asks for the lease, the caller waits for that one's turn to end.
func (l *Leases) Acquire(ctx context.Context, table string) (*Lease, error) {
	return l.acquire(ctx, table, false)
}

// Join is Acquire for a caller whom the present users may be waiting for. As long as there are any, it goes first.
func (l *Leases) Join(ctx context.Context, table string) (*Lease, error) {
	return l.acquire(ctx, table, true)
}

// Holds reports whether this server has the lease of a table.
func (l *Leases) Holds(table string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	h := l.tables[table]
	return h != nil && time.Now().Before(h.validUntil)
}

func (l *Leases) acquire(ctx context.Context, table string, joins bool) (*Lease, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		if l.closed {
			return nil, ErrLeasesClosed
		}
		h := l.holding(table)
		if lease := l.use(h, joins); lease != nil {
			return lease, nil
		}
		if err := l.wait(ctx, h); err != nil {
			if h.holder != "" {
				return nil, fmt.Errorf("wait for the lease of %s, held by %s: %w", table, h.holder, err)
			}
			return nil, fmt.Errorf("take the lease of %s: %w", table, err)
		}
	}
}

// TryAcquire is Acquire that returns nil instead of waiting.
func (l *Leases) TryAcquire(table string) *Lease {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.use(l.tables[table], false)
}

func (l *Leases) use(h *holding, joins bool) *Lease {
	if now := time.Now(); h == nil || !now.Before(h.validUntil) || now.Before(h.drainUntil) && (!joins || h.users == 0) {
		return nil
	}
	h.users++
	return &Lease{generation: h.generation, release: sync.OnceFunc(func() { l.release(h) })}
}

// holding returns the table's holding, and starts its keeper if it is new.
func (l *Leases) holding(table string) *holding {
	h := l.tables[table]
	if h == nil {
		ctx, stop := context.WithCancel(context.Background())
		h = &holding{changed: make(chan struct{}), wake: make(chan struct{}, 1), stop: stop, stopped: make(chan struct{})}
		l.tables[table] = h
		h.keeper = l.newKeeper(table, h)
		l.keepers.Go(func() { h.keeper.run(ctx) })
	}
	return h
}

// wait gives up the mutex until the keeper has news.
func (l *Leases) wait(ctx context.Context, h *holding) error {
	changed, failures := h.changed, h.failures
	if h.waiters++; h.waiters == 1 && !time.Now().Before(h.validUntil) {
		h.nudge()
	}
	l.mu.Unlock()
	select {
	case <-changed:
	case <-h.stopped:
	case <-ctx.Done():
	}
	l.mu.Lock()
	h.waiters--
	h.lastUsed = time.Now()
	if h.failures != failures {
		return h.err
	}
	return ctx.Err()
}

func (l *Leases) release(h *holding) {
	l.mu.Lock()
	defer l.mu.Unlock()
	h.users--
	h.lastUsed = time.Now()
	if h.users == 0 && h.lastUsed.Before(h.drainUntil) {
		h.nudge()
	}
}

// nudge has the keeper take its next step at once.
func (h *holding) nudge() {
	select {
	case h.wake <- struct{}{}:
	default:
	}
}

// Forget stops keeping the lease of a table that is about to be deleted. Once it returns, nothing more is written there
// unless the lease is acquired again.
func (l *Leases) Forget(table string) {
	l.mu.Lock()
	h := l.tables[table]
	delete(l.tables, table)
	l.mu.Unlock()
	if h != nil {
		h.stop()
		<-h.stopped
	}
}

// Close gives up every lease, so that other servers need not wait for them to expire. It tries no longer than that would take.
func (l *Leases) Close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(remote.Hurry(ctx), l.opts.TTL)
	defer cancel()
	l.mu.Lock()
	tables := l.tables
	l.tables, l.closed = nil, true
	l.mu.Unlock()
	for _, h := range tables {
		h.stop()
	}
	l.keepers.Wait()
	var failures []error
	for _, h := range tables {
		failures = append(failures, h.keeper.surrender(ctx))
	}
	return errors.Join(failures...)
}

// Release ends this use. The server keeps the lease until it is idle or another server asks. Calling it again does nothing.
func (l *Lease) Release() { l.release() }

// Generation rises whenever a server takes the lease. If two uses have the same one, no other server held it in between.
func (l *Lease) Generation() int64 { return l.generation }
