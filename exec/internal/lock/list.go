package lock

import "slices"

// Entry is a lock that an owner holds in a mode, or waits for.
type Entry struct {
	Name    Name
	Mode    Mode
	Granted bool
}

// Of returns an owner's locks on tables and its advisory ones, and whichever it waits for. Those that it holds on rows
// may be very many, and are left out.
func (t *Table) Of(owner *Owner) (entries []Entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for name, s := range t.locks {
		if name.Kind != Relation && name.Kind != Advisory {
			continue
		}
		if h := s.holderOf(owner); h != nil {
			for mode, depth := range h.depth {
				if depth > 0 {
					entries = append(entries, Entry{name, Mode(mode), true})
				}
			}
		}
	}
	if owner.waitsFor != nil {
		entries = append(entries, Entry{owner.waitsFor.name, owner.wants, false})
	}
	return entries
}

// Blocks reports whether an owner holds the lock that another waits for, in a mode that is in its way.
func (t *Table) Blocks(owner, waiter *Owner) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return waiter.waitsFor != nil && slices.Contains(slices.Collect(waiter.waitsFor.blockers(waiter, waiter.wants)), owner)
}
