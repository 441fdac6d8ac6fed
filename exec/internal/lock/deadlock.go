package lock

import (
	"cmp"
	"slices"

	"deltad/internal/sqlerr"
)

// maxJumps bounds how often one request has others change their places in queues.
const maxJumps = 64

func deadlock(name Name) error {
	what := name.Object
	if name.Kind == Row || name.Kind == Key { // its key may be a secret
		what = "a row of " + what
	}
	return sqlerr.New(sqlerr.DeadlockDetected, "deadlock detected").
		WithDetail("The lock on %s is held by a transaction that waits for this one.", what).
		WithHint("Run the transaction again, and change tables and rows in the same order everywhere.")
}

// remedy breaks a cycle: a waiter passes a holder or, without one, goes to the front of its queue as in PostgreSQL.
type remedy struct{ waiter, holder *Owner }

// untangle reports whether an owner that has just joined a queue will be served.
func (t *Table) untangle(owner *Owner) bool {
	for jumps := 0; jumps < maxJumps; {
		t.searches++
		r, found := t.findCycle(owner, owner)
		if r.waiter == nil {
			return !found
		}
		s := r.waiter.waitsFor
		if r.holder != nil {
			r.waiter.passes = append(r.waiter.passes, r.holder)
		} else {
			copy(s.queue[1:], s.queue[:slices.Index(s.queue, r.waiter)])
			s.queue[0] = r.waiter
			jumps++
		}
		s.serve()
	}
	return false
}

// findCycle looks for a way from one waiter to another, and returns a remedy for it if there is one.
func (t *Table) findCycle(from, to *Owner) (r remedy, found bool) {
	s := from.waitsFor
	if s == nil || from.visited == t.searches {
		return r, false
	}
	from.visited = t.searches
	leadsBack := func(next *Owner) bool {
		if r, found = (remedy{}), next == to; !found {
			r, found = t.findCycle(next, to)
		}
		return found
	}
	for next := range s.blockers(from, from.wants) {
		if !leadsBack(next) {
			continue
		}
		if r.waiter == nil && s.mayPass(from, s.holderOf(next)) {
			r = remedy{from, next}
		}
		return r, true
	}
	for _, next := range slices.Backward(s.queue[:slices.Index(s.queue, from)]) {
		if !conflict(from.wants, next.wants) {
			continue
		}
		if leadsBack(next) {
			return cmp.Or(r, remedy{waiter: from}), true
		}
		if conflicts[from.wants]&^conflicts[next.wants] == 0 && s.holderOf(next) == nil {
			break // it waits for all the others in turn
		}
	}
	return remedy{}, false
}
