package exec

import (
	"context"

	"deltad/exec/internal/pgcatalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/upkeep"
	"deltad/internal/sql/bind"
	"deltad/internal/sqlerr"
)

// compact runs a compaction in the background, one table at a time and in no session.
func (db *Database) compact(ctx context.Context, ref txn.Ref, sooner map[string]int) ([]string, error) {
	db.compacting.Lock()
	defer db.compacting.Unlock()
	tx := db.manager.Begin(new(txn.Session))
	defer tx.Rollback(ctx)
	st := &run.Statement{Server: db.server, Txn: tx, Settings: settings.New(), Params: &bind.Params{}, Trusted: true, Notify: func(sqlerr.Notice) {}}
	st.System = pgcatalog.New(ctx, st, nil)
	defer st.Close(ctx)
	if err := tx.StartStatement(ctx, txn.Options{}); err != nil {
		return nil, err
	}
	crowded, err := upkeep.Compact(ctx, st, ref, sooner)
	if sqlerr.Is(classify(ctx, err), sqlerr.SerializationFailure) {
		return nil, nil // the table was dropped, or another engine came first
	}
	return crowded, err
}
