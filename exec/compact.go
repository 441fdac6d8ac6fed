package exec

import (
	"context"

	"deltad/exec/internal/pgcatalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/upkeep"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// compact runs a compaction in the background, one table at a time and in no session.
func (db *Database) compact(ctx context.Context, ref txn.Ref, sooner map[string]int) ([]string, error) {
	db.compacting.Lock()
	defer db.compacting.Unlock()
	tx := db.manager.Begin(new(txn.Session))
	defer tx.Rollback(ctx)
	ex := db.server.NewExecution(ctx, background{}, tx, settings.New(), bind.Params{})
	defer ex.Close(ctx)
	if err := ex.Start(ctx); err != nil {
		return nil, err
	}
	crowded, err := upkeep.Compact(ctx, ex, ref, sooner)
	if sqlerr.Is(classify(ctx, err), sqlerr.SerializationFailure) {
		return nil, nil // the table was dropped, or another engine came first
	}
	return crowded, err
}

// background is the run.Session of work that no client has asked for. That binds no user's text, which alone could hold
// a report or a call that acts on a session.
type background struct{ run.Session }

func (background) Login() resolve.Login { return resolve.Login{Trusted: true} }

func (background) Variables() func(string) (types.Value, bool) { return nil }

func (background) System(ctx context.Context, ex *run.Execution) run.System {
	return pgcatalog.New(ctx, ex, nil)
}
