package pgcatalog

import (
	"math"
	"regexp"

	"deltad/exec/internal/lock"
)

// WithLocks tells where the session's locks are, for pg_locks.
func (a *Activity) WithLocks(locks *lock.Table, owner *lock.Owner) *Activity {
	a.all.mu.Lock()
	defer a.all.mu.Unlock()
	a.locks, a.owner = locks, owner
	return a
}

var lockModes = map[lock.Mode]string{
	lock.KeyShare: "AccessShareLock", lock.NoKeyUpdate: "ExclusiveLock", lock.Share: "ShareLock", lock.Exclusive: "ExclusiveLock",
	lock.Intent: "RowExclusiveLock",
}

func lockRows(s *system) (rows []row) {
	for _, a := range s.session.all.list() {
		if a.locks == nil {
			continue
		}
		for _, e := range a.locks.Of(a.owner) {
			cells := s.lockedObject(e.Name)
			cells["locktype"], cells["pid"], cells["mode"] = text(string(e.Name.Kind)), number(a.pid), text(lockModes[e.Mode])
			cells["granted"], cells["fastpath"] = flag(e.Granted), flag(false)
			rows = append(rows, cells.row)
		}
	}
	return rows
}

// advisoryName is the Object of such a lock: one or two numbers, and a catalog.
var advisoryName = regexp.MustCompile(`^advisory lock (-?\d+)(?: (-?\d+))? of (.*)$`)

func (s *system) lockedObject(name lock.Name) record {
	state := s.ex.Txn.Catalog()
	if tables := state.TablesAt(name.Object); len(tables) > 0 {
		o := state.Whole(tables[0])
		return record{"relation": number(o.ID), "database": number(state.Get(o.Parent).Parent)}
	}
	parts := advisoryName.FindStringSubmatch(name.Object)
	if name.Kind != lock.Advisory || parts == nil {
		return record{}
	}
	high, low, keys := atoi(parts[1]), atoi(parts[2]), 2
	if parts[2] == "" {
		high, low, keys = high>>32, high, 1
	}
	cells := record{"classid": number(high & math.MaxUint32), "objid": number(low & math.MaxUint32), "objsubid": number(keys)}
	if o := s.findDatabase(parts[3]); o != nil {
		cells["database"] = number(o.ID)
	}
	return cells
}

// blockingSessions is pg_blocking_pids.
func blockingSessions(s *system, args []string) cell {
	all := s.session.all.list()
	var pids []string
	for _, waiter := range all {
		for _, a := range all {
			if number(waiter.pid).text == args[0] && waiter.locks != nil && waiter.locks.Blocks(a.owner, waiter.owner) {
				pids = append(pids, number(a.pid).text)
			}
		}
	}
	return arrayText(pids)
}
