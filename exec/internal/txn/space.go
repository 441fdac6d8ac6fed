package txn

import (
	"slices"

	"deltad/catalog"
	"deltad/deltalog"
)

// What freeing space writes: for each table that is dropped a lease and a label, and for each file that is removed a line.
const (
	bytesToDrop   = 8 << 10
	bytesToRemove = 512
)

// onlyFrees reports whether the transaction does nothing but drop objects and remove whole files.
func (t *Txn) onlyFrees(written []*Table) bool {
	drops := slices.ContainsFunc(t.changes, func(c catalogChange) bool {
		_, ok := c.Change.(catalog.Drop)
		return ok
	})
	return (drops || len(written) > 0) && !slices.ContainsFunc(written, func(tb *Table) bool {
		return tb.hasEdits() || slices.ContainsFunc(tb.actions(), func(action deltalog.Action) bool {
			_, removes := action.(*deltalog.Remove)
			return !removes
		})
	})
}

func (m *Manager) noteFiles(s *deltalog.Snapshot) {
	if s != nil && int64(s.NumFiles()) > m.mostFiles.Load() {
		m.mostFiles.Store(int64(s.NumFiles()))
	}
}

func (m *Manager) sizeReserve(state *catalog.State) {
	m.Reserve.Keep(int64(len(ManagedTables(state)))*bytesToDrop + m.mostFiles.Load()*bytesToRemove)
}
