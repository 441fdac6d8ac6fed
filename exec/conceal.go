package exec

import (
	"context"
	"errors"

	"go.uber.org/zap"

	"deltad/exec/internal/run"
	"deltad/internal/engine"
	"deltad/internal/sqlerr"
)

// conceal is classify for an error of a statement, which may have read what its user may not.
func (c *conn) conceal(ctx context.Context, ex *run.Execution, err error) error {
	e, ok := errors.AsType[*sqlerr.Error](classify(ctx, err))
	if !ok {
		return nil
	}
	shown := ex.Secrecy.Conceal(e)
	if shown != e && e.IsFault() {
		c.db.options.Logger.Error("an error was withheld from its user", zap.Int32("pid", c.activity.PID()), zap.String("message", e.Message))
	}
	return shown
}

// concealing is conceal for the errors of a stream.
func (c *conn) concealing(ex *run.Execution, next run.Stream) run.Stream {
	return func(ctx context.Context) (*engine.Batch, error) {
		batch, err := next(ctx)
		return batch, c.conceal(ctx, ex, err)
	}
}
