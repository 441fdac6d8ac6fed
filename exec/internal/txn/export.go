package txn

import (
	"context"

	"github.com/google/uuid"

	"deltad/catalog"
	"deltad/internal/sqlerr"
)

// exported is the view of a transaction that keeps its snapshots, for others to take on while it lasts.
type exported struct {
	of     *Txn
	asOf   *catalog.State
	moment *moment
}

// ExportSnapshot returns a name for what the transaction sees.
func (t *Txn) ExportSnapshot() (string, error) {
	if !t.KeepsSnapshots() {
		return "", sqlerr.Unsupported("exporting the snapshot of a READ COMMITTED transaction").WithHint("Begin it with ISOLATION LEVEL REPEATABLE READ.")
	}
	id := uuid.NewString()
	t.m.exports.Store(id, exported{t, t.asOf, t.moment})
	t.releases = append(t.releases, func(context.Context) { t.m.exports.Delete(id) })
	return id, nil
}

// ImportSnapshot makes a transaction that has just begun to read see what another does.
func (t *Txn) ImportSnapshot(id string) error {
	found, _ := t.m.exports.Load(id)
	e, ok := found.(exported)
	if !ok || !t.m.readers.join(t, e.of) {
		return sqlerr.New(sqlerr.InvalidParameterValue, "invalid snapshot identifier: %q", id)
	}
	t.moment, t.prefetched = e.moment, nil
	t.renewView(e.asOf)
	return nil
}
