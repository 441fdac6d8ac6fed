package exec

import (
	"context"
	"sync"

	"deltad/exec/internal/index"
	"deltad/exec/internal/pgcatalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/upkeep"
	"deltad/internal/engine"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// compactor is a txn.Compactor. It merges the files of one table at a time, and beside that purges those of one.
type compactor struct {
	server           *run.Server
	manager          *txn.Manager
	merging, purging sync.Mutex
}

func (c *compactor) Merge(ctx context.Context, ref txn.Ref, sooner map[string]int) (crowded []string, err error) {
	err = c.run(ctx, &c.merging, func(ex *run.Execution, written func()) (err error) {
		crowded, err = upkeep.Merge(ctx, ex, ref, sooner, written)
		return err
	})
	return crowded, err
}

func (c *compactor) Purge(ctx context.Context, ref txn.Ref) (more bool, err error) {
	err = c.run(ctx, &c.purging, func(ex *run.Execution, written func()) (err error) {
		more, err = upkeep.Purge(ctx, ex, ref, written)
		return err
	})
	return more, err
}

// run gives work a turn until it has written its files. Its commit may then wait for a table's lock for any time.
func (c *compactor) run(ctx context.Context, turn *sync.Mutex, work func(ex *run.Execution, written func()) error) error {
	turn.Lock()
	endTurn := sync.OnceFunc(turn.Unlock)
	defer endTurn()
	tx := c.manager.Begin(new(txn.Session))
	defer tx.Rollback(ctx)
	ex := c.server.NewExecution(ctx, background{}, tx, settings.New(), bind.Params{})
	defer ex.Close(ctx)
	err := ex.Start(ctx)
	if err == nil {
		err = work(ex, endTurn)
	}
	if sqlerr.Is(classify(ctx, err), sqlerr.SerializationFailure) {
		return nil // the table was dropped, or another engine came first
	}
	return err
}

// loadIndex is a txn.Loader. It has an engine connection of its own, since the statement that waits for it may be using one.
func (db *Database) loadIndex(ctx context.Context, tb *txn.Table, load index.Load, each func(*engine.Batch) error) error {
	ex := db.server.NewExecution(ctx, background{}, tb.Txn(), settings.New(), bind.Params{})
	defer ex.Close(ctx)
	return ex.LoadIndex(ctx, tb, load, each)
}

// background is the run.Session of work that no client has asked for. That binds no user's text, which alone could hold
// a report or a call that acts on a session.
type background struct{ run.Session }

func (background) Login() resolve.Login { return resolve.Login{Trusted: true} }

func (background) Variables() func(string) (types.Value, bool) { return nil }

func (background) Invoke(_ context.Context, _ *run.Execution, call run.Invocation) (types.Value, error) {
	return types.Value{}, sqlerr.Unsupported("calling %s in the background", call.Routine.Name)
}

func (background) System(ctx context.Context, ex *run.Execution) run.System {
	return pgcatalog.New(ctx, ex, nil)
}
