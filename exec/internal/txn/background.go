package txn

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"deltad/deltalog"
	"deltad/objectstore"
)

// After a job that took longer than quickJob, the next of its kind waits restFactor times the excess. So a table of
// any size spends about a tenth of one core on each.
const (
	quickJob   = 10 * time.Millisecond
	restFactor = 10
	// A compaction's time includes its waits for locks, and the small files pile up while it rests.
	compactionRest = 10 * time.Second
)

const checkpointTimeout = time.Hour

// background runs the upkeep that commits ask for and do not wait for.
type background struct {
	log *zap.Logger
	// open ends with close.
	open    context.Context //nolint:containedctx // the lifetime of the workers
	stop    context.CancelFunc
	workers sync.WaitGroup
	mu      sync.Mutex
}

// job is one kind of upkeep of one table.
type job struct {
	// background.mu guards these.
	next    func(context.Context) error
	started bool
	// hurried ends the rest that follows the work in hand.
	hurried chan struct{}
	// running is held during the work.
	running sync.Mutex
}

func newBackground(log *zap.Logger) *background {
	open, stop := context.WithCancel(context.Background())
	return &background{log: log, open: open, stop: stop}
}

func (b *background) close() {
	b.mu.Lock()
	b.stop()
	b.mu.Unlock()
	b.workers.Wait()
}

// spawn starts work, unless the server is stopping.
func (b *background) spawn(work func(context.Context)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open.Err() == nil {
		b.workers.Go(func() { work(b.open) })
	}
}

// schedule has a job do some work soon. That replaces any which is still waiting.
func (b *background) schedule(table *sharedTable, j *job, longestRest time.Duration, work func(context.Context) error) {
	b.mu.Lock()
	started := j.started
	if j.next, j.started = work, true; !started {
		j.hurried = make(chan struct{}, 1)
	}
	hurried := j.hurried
	b.mu.Unlock()
	if started {
		return
	}
	b.spawn(func(ctx context.Context) {
		for work := b.takeNext(j); work != nil; work = b.takeNext(j) {
			began := time.Now()
			b.run(ctx, table, j, work)
			select {
			case <-time.After(min(restFactor*(time.Since(began)-quickJob), longestRest)):
			case <-hurried:
			case <-ctx.Done():
			}
		}
	})
}

// hurry has the work that waits start without a rest.
func (b *background) hurry(j *job) {
	b.mu.Lock()
	defer b.mu.Unlock()
	select {
	case j.hurried <- struct{}{}:
	default:
	}
}

func (b *background) takeNext(j *job) func(context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	work := j.next
	j.next, j.started = nil, work != nil
	return work
}

// run only logs a failure, since the commit that asked for the work stands.
func (b *background) run(ctx context.Context, table *sharedTable, j *job, work func(context.Context) error) {
	j.running.Lock()
	defer j.running.Unlock()
	var err error
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
		if err != nil && ctx.Err() == nil {
			b.log.Warn("upkeep failed", zap.String("table", table.log.Location()), zap.Error(err))
		}
	}()
	if !table.deleted.Load() {
		err = work(ctx)
	}
}

// checkpoint writes a checkpoint and cleans the log if that is due. With wait it does so before it returns.
func (m *Manager) checkpoint(ctx context.Context, table *sharedTable, s *deltalog.Snapshot, wait bool) {
	if s == nil || !s.CheckpointDue() {
		return
	}
	work := func(ctx context.Context) error {
		if !s.CheckpointDue() {
			return nil // the one that was being written is recent enough
		}
		ctx, cancel := context.WithTimeout(objectstore.Detach(ctx), checkpointTimeout) // a server that stops writes its last one
		defer cancel()
		if err := table.log.Checkpoint(ctx, s); err != nil {
			return err
		}
		return table.log.CleanLog(ctx, s)
	}
	if wait {
		m.background.run(ctx, table, &table.checkpoints, work)
	} else {
		m.background.schedule(table, &table.checkpoints, checkpointTimeout, work)
	}
}
