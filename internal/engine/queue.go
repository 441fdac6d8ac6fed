package engine

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"deltad/internal/sqlerr"
)

const (
	// turnMemory is the memory in which a heavy statement can spill its way through.
	turnMemory = 512 << 20
	// readerGrace is how long a result keeps its turn while it is read.
	readerGrace = time.Second
)

// queue lets a few heavy statements run at a time, in the order of their coming. Others never wait in it.
//
// A turn is held while the engine computes, and beyond that only for the grace. So whoever waits here, even with
// a table locked, waits for no lock, cursor or client.
type queue struct {
	turns *semaphore.Weighted
	grace time.Duration

	running, waiting atomic.Int64
}

// newQueue has few turns, since one statement can keep every thread busy.
func newQueue(config Config) *queue {
	turns := int64(max(2, runtime.GOMAXPROCS(0)/4))
	if config.MemoryLimit > 0 {
		turns = max(1, min(turns, config.MemoryLimit/turnMemory))
	}
	return &queue{turns: semaphore.NewWeighted(turns), grace: readerGrace}
}

// Running returns the number of statements that have a turn.
func (e *Engine) Running() int64 { return e.queue.running.Load() }

// Waiting returns the number of statements that wait for one.
func (e *Engine) Waiting() int64 { return e.queue.waiting.Load() }

// SetHeavy says whether the next statement must wait for a turn.
func (c *Conn) SetHeavy(heavy bool) { c.heavy = heavy }

// turn is the right to run a heavy statement. That of other statements is nil.
type turn struct {
	queue   *queue
	release func()
	expiry  *time.Timer
}

func (c *Conn) awaitTurn(ctx context.Context) (*turn, error) {
	if !c.heavy {
		return nil, nil
	}
	c.heavy = false
	c.closeRows() // which may have a turn
	t := &turn{queue: c.engine.queue}
	return t, t.take(ctx)
}

func (t *turn) take(ctx context.Context) error {
	t.queue.waiting.Add(1)
	defer t.queue.waiting.Add(-1)
	if t.queue.turns.Acquire(ctx, 1) != nil {
		return sqlerr.Canceled(ctx)
	}
	t.queue.running.Add(1)
	t.release = sync.OnceFunc(func() {
		t.queue.running.Add(-1)
		t.queue.turns.Release(1)
	})
	return nil
}

// lapse lets the turn end by itself after the grace.
func (t *turn) lapse() { t.expiry = time.AfterFunc(t.queue.grace, t.release) }

// resume undoes lapse, and queues again if it is too late for that.
func (t *turn) resume(ctx context.Context) error {
	if t.expiry.Stop() {
		return nil
	}
	return t.take(ctx)
}

func (t *turn) end() {
	if t == nil {
		return
	}
	if t.expiry != nil {
		t.expiry.Stop()
	}
	t.release()
}
