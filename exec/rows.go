package exec

import (
	"context"
	"time"

	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/internal/engine"
	"deltad/internal/sqlerr"
)

// deadline is when statement_timeout ends a statement; its zero value is never.
type deadline struct{ at time.Time }

func (c *conn) deadline() deadline {
	if timeout := c.settings.Duration(settings.StatementTimeout); timeout > 0 {
		return deadline{time.Now().Add(timeout)}
	}
	return deadline{}
}

func (d deadline) apply(ctx context.Context) (context.Context, context.CancelFunc) {
	if d.at.IsZero() {
		return ctx, func() {}
	}
	return context.WithDeadlineCause(ctx, d.at, sqlerr.New(sqlerr.QueryCanceled, "canceling statement due to statement timeout"))
}

// rows is a result that is being read. It keeps its statement open.
type rows struct {
	c *conn
	// tx is nil for the result of a write that is committed already, which nothing may cancel any more.
	tx       *transaction
	ex       *run.Execution
	next     run.Stream
	deadline deadline
	// paused is when the client was last handed a batch: the time that it takes to ask again is not the statement's.
	paused      time.Time
	observation *observation
	// counted is set unless the statement's tag has told the number of rows.
	counted bool
}

func (r *rows) Next(ctx context.Context) (*engine.Batch, error) {
	r.c.activity.Resume(r.observation.text, r.observation.began)
	batch, err := r.read(ctx)
	if batch == nil {
		r.observation.end(err)
	} else if r.counted {
		r.observation.rows += int64(batch.Len() - batch.Start())
	}
	return batch, err
}

func (r *rows) read(ctx context.Context) (*engine.Batch, error) {
	if r.tx == nil {
		return r.next(context.WithoutCancel(ctx))
	}
	if r.tx != r.c.tx {
		return nil, sqlerr.New(sqlerr.InvalidCursorState, "the result was closed when its transaction ended")
	}
	if !r.deadline.at.IsZero() && !r.paused.IsZero() {
		r.deadline.at = r.deadline.at.Add(time.Since(r.paused))
	}
	ctx, cancel := r.deadline.apply(ctx)
	defer cancel()
	batch, err := r.next(ctx)
	r.paused = time.Now()
	return batch, r.c.conceal(ctx, r.ex, err)
}

func (r *rows) Close() {
	r.ex.Close(context.Background())
	r.observation.end(nil)
}
