// Package lock queues the sessions of one server behind named locks, in order of arrival, and detects deadlocks.
package lock

import (
	"context"
	"slices"
	"sync"

	"deltad/internal/sqlerr"
)

// Owner stands for one session. It waits for at most one lock at a time.
type Owner struct {
	waitsFor *state
	granted  chan struct{}
}

type state struct {
	name   string
	holder *Owner
	depth  int
	queue  []*Owner
}

// Table holds all locks. Its zero value is ready for use.
type Table struct {
	mu    sync.Mutex
	locks map[string]*state
}

// Acquire waits for a lock. An owner may take a lock again, and releases it as often as it took it.
func (t *Table) Acquire(ctx context.Context, owner *Owner, name string) error {
	t.mu.Lock()
	if t.take(owner, name) {
		t.mu.Unlock()
		return nil
	}
	s := t.locks[name]
	for next := s; next != nil; next = next.holder.waitsFor {
		if next.holder == owner {
			t.mu.Unlock()
			return sqlerr.New(sqlerr.DeadlockDetected, "deadlock detected").
				WithDetail("The lock on %s is held by a transaction that waits for this one.", name).
				WithHint("Run the transaction again, and change tables in the same order everywhere.")
		}
	}
	granted := make(chan struct{})
	owner.waitsFor, owner.granted = s, granted
	s.queue = append(s.queue, owner)
	t.mu.Unlock()

	select {
	case <-granted:
		return nil
	case <-ctx.Done():
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.holder == owner {
		return nil
	}
	owner.waitsFor = nil
	s.queue = slices.DeleteFunc(s.queue, func(o *Owner) bool { return o == owner })
	return context.Cause(ctx)
}

// Awaited returns the name of the lock that an owner waits for, if any.
func (t *Table) Awaited(owner *Owner) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if owner.waitsFor == nil {
		return ""
	}
	return owner.waitsFor.name
}

// TryAcquire takes a lock if that needs no wait.
func (t *Table) TryAcquire(owner *Owner, name string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.take(owner, name)
}

func (t *Table) take(owner *Owner, name string) bool {
	s := t.locks[name]
	if s == nil {
		if t.locks == nil {
			t.locks = map[string]*state{}
		}
		s = &state{name: name, holder: owner}
		t.locks[name] = s
	}
	if s.holder != owner {
		return false
	}
	s.depth++
	return true
}

// Release gives a lock back, and reports whether the owner held it.
func (t *Table) Release(owner *Owner, name string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.locks[name]
	if s == nil || s.holder != owner {
		return false
	}
	s.depth--
	switch {
	case s.depth > 0:
	case len(s.queue) == 0:
		delete(t.locks, name)
	default:
		s.holder, s.queue, s.depth = s.queue[0], s.queue[1:], 1
		s.holder.waitsFor = nil
		close(s.holder.granted)
	}
	return true
}
