package txn

import (
	"context"
	"slices"

	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/internal/sqlerr"
)

type counterKey struct {
	tableID, column string
	start, step     int64
}

// counter hands out the values of one identity column to all transactions of the server that holds the lease.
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

// reservation is a run of values that a transaction was given.
type reservation struct {
	column  string
	last    deltalog.Identity
	counter *counter // nil in a table that starts afresh
	epoch   int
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

// ReserveIdentity returns the first of n values of an identity column that nobody else gets.
func (tb *Table) ReserveIdentity(ctx context.Context, column string, n int64) (int64, error) {
	id := identityOf(tb.view.Metadata(), column)
	reserved, afresh := tb.reservations()
	for _, r := range reserved {
		if r.column == column {
			id = table.Further(id, r.last)
		}
	}
	r := &reservation{column: column}
	if !afresh {
		if err := tb.lease(ctx); err != nil {
			return 0, err
		}
		m, key := tb.txn.m, counterKey{tb.view.Metadata().ID, column, id.Start, id.Step}
		latest := tb.root
		// The statement's own view will do, unless it is old or another server has had the lease since the last look.
		if tb.txn.keepsSnapshots() || !m.hasLooked(tb.handle, key, tb.generation) {
			var err error
			if latest, err = tb.Log().Latest(ctx); err != nil {
				return 0, tb.explainMissing(ctx, err)
			}
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		r.counter = tb.handle.counter(key, id)
		r.counter.observe(identityOf(latest.Metadata(), column))
		r.counter.generation = tb.generation
		id, r.epoch = table.Further(id, r.counter.issued), r.counter.epoch
	}
	first, _ := table.ValueAfter(id, 1)
	last, ok := table.ValueAfter(id, n)
	if !ok {
		return 0, sqlerr.New(sqlerr.SequenceGeneratorLimitExceeded, "identity column %s of table %s has run out of values", column, tb.Name)
	}
	id.Mark, id.HasMark = last, true
	if r.last = id; r.counter != nil {
		r.counter.issued = id
	}
	// While rows are buffered no savepoint lies between their reservations, so the last can stand for the one before.
	if last := len(tb.changes) - 1; tb.buffer != nil && last >= 0 && r.extends(tb.changes[last].reserved) {
		tb.changes[last].reserved = r
		return first, nil
	}
	tb.changes = append(tb.changes, Change{reserved: r})
	return first, nil
}

func (m *Manager) hasLooked(h *handle, key counterKey, generation int64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return generation != 0 && h.counters[key] != nil && h.counters[key].generation == generation
}

func (h *handle) counter(key counterKey, id deltalog.Identity) *counter {
	if h.counters[key] == nil {
		if h.counters == nil {
			h.counters = map[counterKey]*counter{}
		}
		id.HasMark = false
		h.counters[key] = &counter{issued: id, known: id}
	}
	return h.counters[key]
}

// reservations returns those made since the table last started afresh, and whether it did.
func (tb *Table) reservations() (reserved []*reservation, afresh bool) {
	for _, c := range slices.Backward(tb.changes) {
		if c.Afresh {
			return reserved, true
		}
		if c.reserved != nil {
			reserved = append(reserved, c.reserved)
		}
	}
	return reserved, false
}

// lostReservation returns one whose values someone else may have generated too, if any. Manager.mu must be held.
func lostReservation(reserved []*reservation, latest *deltalog.Snapshot) *reservation {
	for _, r := range reserved {
		if r.counter == nil {
			continue
		}
		if r.counter.observe(identityOf(latest.Metadata(), r.column)); r.counter.epoch != r.epoch {
			return r
		}
	}
	return nil
}

// claimMarks returns the definition with the marks moved past the transaction's values, or nil if none moves.
// It tells the counters first, so that they do not take the commit for someone else's.
func (tb *Table) claimMarks(latest *deltalog.Snapshot) (*deltalog.Metadata, error) {
	reserved, _ := tb.reservations()
	if len(reserved) == 0 {
		return nil, nil
	}
	tb.txn.m.mu.Lock()
	defer tb.txn.m.mu.Unlock()
	if r := lostReservation(reserved, latest); r != nil {
		return nil, conflict("[DELTA_METADATA_CHANGED] another writer moved identity column %s of table %s", r.column, tb.Name)
	}
	var moved *deltalog.Metadata
	current := tb.view.Metadata()
	for _, r := range reserved {
		if id := identityOf(current, r.column); id.Step != 0 && table.Beyond(r.last, id) {
			if moved == nil {
				moved = current.Clone()
				current = moved
			}
			moved.Schema.Find(r.column).SetIdentity(table.Further(id, r.last))
		}
		if r.counter != nil {
			r.counter.known = table.Further(r.counter.known, r.last)
		}
	}
	return moved, nil
}

// voidCounters stops the values that are out from being committed. After a failed commit the counters no longer know
// whose marks they see; after a table starts afresh they belong to its past.
func (tb *Table) voidCounters(forget bool) {
	tb.txn.m.mu.Lock()
	defer tb.txn.m.mu.Unlock()
	for _, c := range tb.handle.counters {
		c.known.HasMark, c.generation = false, 0
		c.epoch++
	}
	if forget {
		tb.handle.counters = nil
	}
}
