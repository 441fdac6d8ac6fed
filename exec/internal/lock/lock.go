// Package lock queues the sessions of one server behind named locks, in order of arrival, and detects deadlocks.
package lock

import (
	"context"
	"iter"
	"slices"
	"sync"
)

// Owner stands for one session. It waits for at most one lock at a time.
type Owner struct {
	waitsFor *state
	wants    Mode
	granted  chan struct{}
	// passes are holders of the Intent whom it does not wait for, since they wait for it.
	passes []*Owner
	// visited is the latest search for a cycle that has come by.
	visited int64
}

type state struct {
	name    Name
	holders []holder
	queue   []*Owner
}

type holder struct {
	owner *Owner
	depth [modeCount]int32
}

func (h *holder) modes() (held Modes) {
	for mode, depth := range h.depth {
		if depth > 0 {
			held = held.With(Mode(mode))
		}
	}
	return held
}

// Table holds all locks. Its zero value is ready for use.
type Table struct {
	mu       sync.Mutex
	locks    map[Name]*state
	searches int64
}

// Acquire waits for a lock. An owner may take a lock again, and releases it in each mode as often as it took it.
//
// One who has the Intent on a table and comes to want the whole of it does not wait for others with the Intent who are
// waiting for it in turn. That would be a deadlock which rows alone would not have made. So an owner must check in the
// end that the rows which it had locked are unchanged.
func (t *Table) Acquire(ctx context.Context, owner *Owner, name Name, mode Mode) error {
	t.mu.Lock()
	s, taken := t.take(owner, name, mode)
	if taken {
		t.mu.Unlock()
		return nil
	}
	granted := make(chan struct{})
	owner.waitsFor, owner.wants, owner.granted, owner.passes = s, mode, granted, nil
	place := len(s.queue)
	if s.holderOf(owner) != nil { // those in the queue may be waiting for it
		place = slices.IndexFunc(append(s.queue, nil), func(o *Owner) bool { return s.holderOf(o) == nil })
	}
	s.queue = slices.Insert(s.queue, place, owner)
	if s.serve(); !t.untangle(owner) {
		t.leave(owner)
		t.mu.Unlock()
		return deadlock(name)
	}
	t.mu.Unlock()
	select {
	case <-granted:
		return nil
	case <-ctx.Done():
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if owner.waitsFor == nil {
		return nil
	}
	t.leave(owner)
	return context.Cause(ctx)
}

// Awaited returns the kind of lock that an owner waits for, if any.
func (t *Table) Awaited(owner *Owner) Kind {
	t.mu.Lock()
	defer t.mu.Unlock()
	if owner.waitsFor == nil {
		return ""
	}
	return owner.waitsFor.name.Kind
}

// TryAcquire takes a lock if that needs no wait.
func (t *Table) TryAcquire(owner *Owner, name Name, mode Mode) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, taken := t.take(owner, name, mode)
	return taken
}

func (t *Table) take(owner *Owner, name Name, mode Mode) (_ *state, taken bool) {
	s := t.locks[name]
	if s == nil {
		if t.locks == nil {
			t.locks = map[Name]*state{}
		}
		s = &state{name: name}
		t.locks[name] = s
	}
	own := s.holderOf(owner)
	if own == nil || !own.modes().Covers(mode) {
		for range s.blockers(owner, mode) {
			return s, false
		}
	}
	if own == nil && slices.ContainsFunc(s.queue, func(o *Owner) bool { return conflict(mode, o.wants) }) {
		return s, false
	}
	s.grant(owner, mode)
	return s, true
}

// Release gives a lock back, and reports whether the owner held it.
func (t *Table) Release(owner *Owner, name Name, mode Mode) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.locks[name]
	if s == nil {
		return false
	}
	h := s.holderOf(owner)
	if h == nil || h.depth[mode] == 0 {
		return false
	}
	if h.depth[mode]--; h.modes() == 0 {
		last := len(s.holders) - 1
		*h, s.holders = s.holders[last], s.holders[:last]
	}
	if s.serve(); len(s.holders) == 0 {
		delete(t.locks, name)
	}
	return true
}

func (t *Table) leave(owner *Owner) {
	s := owner.waitsFor
	owner.waitsFor = nil
	s.queue = slices.DeleteFunc(s.queue, func(o *Owner) bool { return o == owner })
	s.serve()
}

func conflict(a, b Mode) bool { return conflicts[a]&(1<<b) != 0 }

func (s *state) holderOf(owner *Owner) *holder {
	for i := range s.holders {
		if s.holders[i].owner == owner {
			return &s.holders[i]
		}
	}
	return nil
}

// blockers yields the holders that keep an owner from having the lock in a mode.
func (s *state) blockers(owner *Owner, mode Mode) iter.Seq[*Owner] {
	return func(yield func(*Owner) bool) {
		for i := range s.holders {
			h := &s.holders[i]
			if h.owner == owner || h.modes()&conflicts[mode] == 0 {
				continue
			}
			passed := s.mayPass(owner, h) && (h.owner.waitsFor == s || owner.waitsFor == s && slices.Contains(owner.passes, h.owner))
			if !passed && !yield(h.owner) {
				return
			}
		}
	}
}

func (s *state) mayPass(owner *Owner, h *holder) bool {
	return h.modes() == 1<<Intent && s.holderOf(owner) != nil
}

func (s *state) grant(owner *Owner, mode Mode) {
	h := s.holderOf(owner)
	if h == nil {
		s.holders = append(s.holders, holder{owner: owner})
		h = &s.holders[len(s.holders)-1]
	}
	h.depth[mode]++
}

// serve grants the lock to each waiter whom neither a holder nor an earlier waiter is in the way of.
func (s *state) serve() {
	var ahead Modes
	s.queue = slices.DeleteFunc(s.queue, func(o *Owner) bool {
		blocked := ahead&conflicts[o.wants] != 0
		if !blocked {
			for range s.blockers(o, o.wants) {
				blocked = true
				break
			}
		}
		if blocked {
			ahead = ahead.With(o.wants)
			return false
		}
		s.grant(o, o.wants)
		o.waitsFor = nil
		close(o.granted)
		return true
	})
}
