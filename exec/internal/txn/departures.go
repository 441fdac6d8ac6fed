package txn

import (
	"slices"
	"sync"

	"deltad/exec/internal/index"
)

// keptDepartures is how many of a table's latest departures are remembered. A statement that has waited through more runs again.
const keptDepartures = 4096

// departures remembers the rows that this server's latest group commits have deleted, or given another Keys.Row. Rows are
// locked by that key. With this, a statement that has waited for one follows the row instead, as in PostgreSQL.
type departures struct {
	mu     sync.Mutex
	recent []departure
}

// departure says that a version gave a row another key, or none.
type departure struct {
	version  int64
	from, to index.Value
}

func (d *departures) note(version int64, key *index.Key, edits []RowEdit) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(d.recent) > 0 && d.recent[len(d.recent)-1].version >= version { // of a table that was in this folder before
		d.recent = d.recent[:len(d.recent)-1]
	}
	for _, e := range edits {
		if e.Old == nil {
			continue
		}
		if from, to := key.Of(e.Old.Cells), key.Of(e.New); from != to {
			d.recent = append(d.recent, departure{version, from, to})
		}
	}
	if len(d.recent) > 2*keptDepartures {
		d.recent = slices.Clone(d.recent[len(d.recent)-keptDepartures:])
	}
}

// first returns the first departure from a value after a version. Any beyond the latest is that of an earlier table.
func (d *departures) first(value index.Value, after, latest int64) (first departure, found bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, gone := range slices.Backward(d.recent) {
		if gone.version <= after {
			break
		} else if gone.from == value && gone.version <= latest {
			first, found = gone, true
		}
	}
	return first, found
}
