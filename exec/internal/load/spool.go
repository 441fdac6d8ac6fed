package load

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"

	"deltad/exec/internal/run"
	"deltad/internal/engine"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

const (
	// blockSize is the amount of input after which a block ends, even if its chunk has room.
	blockSize   = 1 << 20
	maxDecoders = 8
)

// block is some rows of the input, cut out but not decoded.
type block struct {
	rows, size int
	// decode fills a chunk, and notes the bad rows that it went past.
	decode func(*engine.Chunk, *badRows) error
	// report, if any, is then given those, in the order of the blocks.
	report func(*badRows) error
}

// badRows counts the rows that a load was told to skip, to mend with NULLs or to rescue values of, instead of failing.
type badRows struct {
	skipped, mended, rescued int
	first, firstRescued      error
	// records has the skipped rows of one block, for badRecordsPath.
	records []badRecord
}

func (b *badRows) add(more badRows) {
	b.skipped, b.mended, b.rescued = b.skipped+more.skipped, b.mended+more.mended, b.rescued+more.rescued
	b.first, b.firstRescued = cmp.Or(b.first, more.first), cmp.Or(b.firstRescued, more.firstRescued)
}

func (b *badRows) warn(ex *run.Execution) {
	if b.skipped > 0 {
		ex.Warn("malformed rows were skipped: %d. The first: %v", b.skipped, b.first)
	} else if b.mended > 0 {
		ex.Warn("malformed rows were read in part: %d. The first: %v", b.mended, b.first)
	}
	if b.rescued > 0 {
		ex.Warn("rows have rescued data: %d. The first: %v", b.rescued, b.firstRescued)
	}
}

// spool decodes blocks side by side, and stores their rows in order.
// With an error, and with io.EOF at the end, next gives the rows that came before it.
func spool(ctx context.Context, ex *run.Execution, cols []*plan.Column, next func() (block, error)) (plan.Node, error) {
	stored, err := newSegments(ctx, ex, cols)
	if err != nil {
		return nil, err
	}
	q := &queue{segments: stored}
	defer q.close()
	var end error
	var rows int64
	for end == nil {
		var b block
		if b, end = next(); b.rows > 0 {
			if err := q.start(ctx, b); err != nil {
				return nil, err
			}
			rows += int64(b.rows)
			ex.Progress.Done("read %d rows", rows)
		}
	}
	for len(q.jobs) > 0 { // first, since the earliest error is the one to report
		if _, err := q.finishOldest(ctx); err != nil {
			return nil, err
		}
	}
	if !errors.Is(end, io.EOF) {
		return nil, end
	}
	q.bad.warn(ex)
	return stored.finish(ctx)
}

// queue is the blocks that are being decoded.
type queue struct {
	*segments
	jobs []job
	bad  badRows
}

type job struct {
	chunk *engine.Chunk
	block
	bad  *badRows
	done chan error
}

func (q *queue) start(ctx context.Context, b block) (err error) {
	if err := q.ex.Spool(b.size); err != nil {
		return err
	}
	j := job{block: b, bad: &badRows{}, done: make(chan error, 1)}
	if len(q.jobs) > min(runtime.GOMAXPROCS(0), maxDecoders) {
		j.chunk, err = q.finishOldest(ctx)
	} else {
		j.chunk, err = q.appender.NewChunk()
	}
	if err != nil {
		return err
	}
	q.jobs = append(q.jobs, j)
	go func() {
		defer func() {
			if p := recover(); p != nil {
				j.done <- sqlerr.New(sqlerr.InternalError, "internal error: %v", p)
			}
		}()
		j.done <- b.decode(j.chunk, j.bad)
	}()
	return nil
}

func (q *queue) finishOldest(ctx context.Context) (*engine.Chunk, error) {
	j := q.jobs[0]
	q.jobs = q.jobs[1:]
	if err := <-j.done; err != nil {
		return nil, err
	}
	if q.bad.add(*j.bad); j.report != nil {
		if err := j.report(j.bad); err != nil {
			return nil, err
		}
	}
	j.rows -= j.bad.skipped
	return j.chunk, q.add(ctx, j.chunk, j.block)
}

func (q *queue) close() {
	for _, j := range q.jobs {
		<-j.done // the load has failed already
	}
	q.segments.close()
}
