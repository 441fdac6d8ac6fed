package txn

import (
	"sync"

	"deltad/deltalog"
	"deltad/exec/internal/table"
)

// identityCounters hand out the values of one table's identity columns to all transactions of the server that holds the
// lease. The zero value is ready for use.
type identityCounters struct {
	mu       sync.Mutex
	byColumn map[counterKey]*counter
}

type counterKey struct {
	tableID, column string
	start, step     int64
}

func keyOf(m *deltalog.Metadata, column string) counterKey {
	id := identityOf(m, column)
	return counterKey{m.ID, column, id.Start, id.Step}
}

type counter struct {
	// issued is the furthest value handed out, and known the furthest committed mark that is accounted for.
	issued, known deltalog.Identity
	// epoch rises when someone else may have generated the values that are out; they can then not be committed.
	epoch int
	// generation is that of the lease under which the latest mark was read, or zero.
	generation int64
}

func (c *counter) observe(committed deltalog.Identity) {
	if table.Beyond(committed, c.known) {
		c.known, c.issued = committed, table.Further(c.issued, committed)
		c.epoch++
	}
}

// reservation is a run of values that a transaction was given: those beyond the mark of after, up to that of last.
type reservation struct {
	column      string
	after, last deltalog.Identity
	counter     *counter // nil in a table that starts afresh
	epoch       int
}

// newReservation returns the n values after a mark, or nil if the sequence ends before.
func newReservation(column string, after deltalog.Identity, n int64) *reservation {
	mark, ok := table.ValueAfter(after, n)
	if !ok {
		return nil
	}
	r := &reservation{column: column, after: after, last: after}
	r.last.Mark, r.last.HasMark = mark, true
	return r
}

func (r *reservation) first() int64 {
	first, _ := table.ValueAfter(r.after, 1)
	return first
}

func (r *reservation) extends(earlier *reservation) bool {
	return earlier != nil && r.column == earlier.column && r.counter == earlier.counter && r.epoch == earlier.epoch
}

func identityOf(m *deltalog.Metadata, column string) (id deltalog.Identity) {
	if field := m.Schema.Find(column); field != nil {
		id, _ = field.Identity()
	}
	return id
}

// isCurrent reports whether a column's mark has been read under this generation of the lease.
func (ic *identityCounters) isCurrent(key counterKey, generation int64) bool {
	ic.mu.Lock()
	defer ic.mu.Unlock()
	return generation != 0 && ic.byColumn[key] != nil && ic.byColumn[key].generation == generation
}

// reserve is newReservation for values that nobody else gets. Latest is the committed definition, as read under a
// generation of the lease.
func (ic *identityCounters) reserve(key counterKey, after deltalog.Identity, n int64, latest *deltalog.Metadata, generation int64) *reservation {
	ic.mu.Lock()
	defer ic.mu.Unlock()
	c := ic.byColumn[key]
	if c == nil {
		if ic.byColumn == nil {
			ic.byColumn = map[counterKey]*counter{}
		}
		unused := after
		unused.HasMark = false
		c = &counter{issued: unused, known: unused}
		ic.byColumn[key] = c
	}
	c.observe(identityOf(latest, key.column))
	c.generation = generation
	r := newReservation(key.column, table.Further(after, c.issued), n)
	if r != nil {
		r.counter, r.epoch, c.issued = c, c.epoch, r.last
	}
	return r
}

// giveBack takes back values that nobody has seen, newest first, unless later ones are out.
func (ic *identityCounters) giveBack(reserved []*reservation) {
	ic.mu.Lock()
	defer ic.mu.Unlock()
	for _, r := range reserved {
		if c := r.counter; c != nil && c.issued == r.last {
			c.issued = table.Further(r.after, c.known)
		}
	}
}

// lost returns a reservation whose values someone else may have generated too, if there is one.
func (ic *identityCounters) lost(reserved []*reservation, latest *deltalog.Metadata) *reservation {
	ic.mu.Lock()
	defer ic.mu.Unlock()
	return findLost(reserved, latest)
}

func findLost(reserved []*reservation, latest *deltalog.Metadata) *reservation {
	var observed *counter
	for _, r := range reserved {
		if r.counter == nil {
			continue
		}
		if r.counter != observed {
			observed = r.counter
			observed.observe(identityOf(latest, r.column))
		}
		if r.counter.epoch != r.epoch {
			return r
		}
	}
	return nil
}

// claim returns a definition with its marks moved past the reserved values, or nil if none moves. The counters then do
// not take its commit for someone else's. If a reservation is lost, it returns that instead.
func (ic *identityCounters) claim(reserved []*reservation, definition, latest *deltalog.Metadata) (moved *deltalog.Metadata, lost *reservation) {
	ic.mu.Lock()
	defer ic.mu.Unlock()
	if lost = findLost(reserved, latest); lost != nil {
		return nil, lost
	}
	furthest := map[string]deltalog.Identity{}
	for _, r := range reserved {
		furthest[r.column] = table.Further(r.last, furthest[r.column])
		if r.counter != nil {
			r.counter.known = table.Further(r.counter.known, r.last)
		}
	}
	for column, last := range furthest {
		if id := identityOf(definition, column); id.Step != 0 && table.Beyond(last, id) {
			if moved == nil {
				moved = definition.Clone()
			}
			moved.Schema.Find(column).SetIdentity(table.Further(id, last))
		}
	}
	return moved, nil
}

// invalidate stops the values that are out from being committed. After a failed commit the counters no longer know
// whose marks they see.
func (ic *identityCounters) invalidate() {
	ic.mu.Lock()
	defer ic.mu.Unlock()
	for _, c := range ic.byColumn {
		c.known.HasMark, c.generation = false, 0
		c.epoch++
	}
}

// restart is for a table that starts afresh: the values that are out belong to its past.
func (ic *identityCounters) restart() {
	ic.mu.Lock()
	defer ic.mu.Unlock()
	for _, c := range ic.byColumn {
		c.epoch++
	}
	ic.byColumn = nil
}
