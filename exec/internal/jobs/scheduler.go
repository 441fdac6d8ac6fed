package jobs

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"deltad/catalog"
	"deltad/exec/internal/txn"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

// mostAtOnce bounds the jobs of each kind that are at work.
var mostAtOnce = map[Kind]int{Cron: 32, Refresh: 32, Optimization: 2}

const (
	sweepInterval = time.Hour
	// The catalog is read every catalogTicks ticks, and before each run on a timetable.
	catalogTicks = 4
)

// Host is the server that a Scheduler runs in.
type Host interface {
	// NewPID returns the id for a session.
	NewPID() int32
	// Run runs SQL text in a new session. A quiet one stays out of the history of statements.
	Run(ctx context.Context, login Login, pid int32, text string, quiet bool) Outcome
	// Advise tells whether OPTIMIZE would help a table and, unless it was asked lately, whether VACUUM would.
	Advise(ctx context.Context, table *catalog.Object, vacuumAsked time.Time) (Advice, error)
	// Count is told of each run that has ended.
	Count(kind Kind, err error)
}

// Outcome is how SQL text ran.
type Outcome struct {
	// Message is what the last statement answered.
	Message string
	Err     error
	// Committed tells that a part may have been committed despite Err.
	Committed bool
}

// Advice is what upkeep would help a table.
type Advice struct{ Optimize, Vacuum, VacuumAsked bool }

// Scheduler runs the jobs of a warehouse while no other server does.
type Scheduler struct {
	Host     Host
	Manager  *txn.Manager
	Journals Journals
	// Leases must be its own, since it keeps one for as long as there are jobs.
	Leases *objectstore.Leases
	Server string
	Log    *zap.Logger

	leading, running, lastRun atomic.Int64
}

// Leading is 1 while this server is the one that runs the jobs, and else 0.
func (s *Scheduler) Leading() int64 { return s.leading.Load() }

// Running counts the jobs that are running a statement.
func (s *Scheduler) Running() int64 { return s.running.Load() }

// tick is the unit of all polling. In a bucket every request is paid for.
func (s *Scheduler) tick() time.Duration {
	if objectstore.IsLocal(s.Journals.folder) {
		return 250 * time.Millisecond
	}
	return time.Second
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

func active(state *catalog.State) []*Job {
	return slices.DeleteFunc(All(state), func(j *Job) bool { return j.Paused })
}

// Keep runs jobs until the context ends. While there are none it asks the store nothing: statements and housekeeping
// bring the catalog up to date.
func (s *Scheduler) Keep(ctx context.Context) {
	var known *catalog.State
	for wanted := false; ctx.Err() == nil; sleep(ctx, s.tick()) {
		if state := s.Manager.Catalog.Known(); known == nil || !state.SameObjects(known) {
			known, wanted = state, len(active(state)) > 0
		}
		if !wanted {
			continue
		}
		waiting, cancel := context.WithTimeout(ctx, time.Minute) // the jobs may be gone by then
		lease, err := s.Leases.Acquire(waiting, s.Journals.folder)
		if err == nil {
			s.lead(ctx)
			lease.Release()
		} else if waiting.Err() == nil {
			s.Log.Warn("cannot take the lease of the scheduler", zap.Error(err))
			sleep(ctx, s.Leases.TTL())
		}
		cancel()
	}
}

// term is the time for which a server has the lease. One goroutine uses it.
type term struct {
	*Scheduler
	state   *catalog.State
	workers map[Key]*worker
	busy    map[Kind]int
	done    chan *worker
}

var (
	errStopped = sqlerr.New(sqlerr.AdminShutdown, "the server stopped, or lost the lease of the scheduler")
	errRemoved = sqlerr.New(sqlerr.QueryCanceled, "job canceled")
)

// lead returns when the lease is lost or no job is left.
func (s *Scheduler) lead(parent context.Context) {
	s.leading.Store(1)
	defer s.leading.Store(0)
	ctx, stop := context.WithCancelCause(context.WithoutCancel(parent))
	watched := make(chan struct{})
	go func() { // apart from the loop below, which may be waiting for the store
		defer close(watched)
		for parent.Err() == nil && ctx.Err() == nil && s.Leases.Holds(s.Journals.folder) {
			sleep(parent, s.tick())
		}
		stop(errStopped)
	}()
	t := &term{Scheduler: s, workers: map[Key]*worker{}, busy: map[Kind]int{}, done: make(chan *worker)}
	var read, swept time.Time
	for ctx.Err() == nil {
		if time.Since(read) >= catalogTicks*s.tick() {
			if err := t.follow(ctx); err != nil {
				s.warn(ctx, "cannot read the jobs in the catalog", err)
				sleep(ctx, s.Leases.TTL()/2)
				continue
			}
			if read = time.Now(); len(t.workers) == 0 {
				break
			}
		}
		wake := t.startDue(ctx, time.Now().Add(s.tick()))
		if time.Since(swept) > sweepInterval {
			s.warn(ctx, "cannot delete old records of jobs", s.Journals.sweep(ctx, s.Manager.Catalog))
			swept = time.Now()
		}
		select {
		case w := <-t.done:
			t.finished(w)
		case <-time.After(time.Until(wake)):
		case <-ctx.Done():
		}
	}
	stop(errStopped)
	for t.busy[Cron]+t.busy[Refresh]+t.busy[Optimization] > 0 {
		t.finished(<-t.done)
	}
	<-watched
}

func (s *Scheduler) warn(ctx context.Context, what string, err error) {
	if err != nil && ctx.Err() == nil {
		s.Log.Warn(what, zap.Error(err))
	}
}

// follow reads the catalog, and has a worker for each job.
func (t *term) follow(ctx context.Context) error {
	if _, err := t.Manager.Catalog.Latest(ctx); err != nil {
		return err
	}
	t.adopt()
	return nil
}

func (t *term) adopt() {
	state := t.Manager.Catalog.Known()
	if t.state != nil && state.SameObjects(t.state) {
		return
	}
	t.state = state
	gone := maps.Clone(t.workers)
	for _, job := range All(state) {
		w := t.workers[job.Key]
		if job.Paused && (w == nil || w.cancel == nil) { // a pause lets a run end
			continue
		} else if w == nil {
			w = &worker{task: task{Scheduler: t.Scheduler}}
			t.workers[job.Key] = w
		}
		delete(gone, job.Key)
		if w.job, w.after = job, nil; job.Kind == Refresh {
			w.after = ancestors(state, job.Object)
		}
		w.plan()
	}
	for key, w := range gone {
		if w.job = nil; w.cancel != nil {
			w.cancel(errRemoved)
		} else {
			delete(t.workers, key)
		}
	}
}

// worker is the place of a job in a term.
type worker struct {
	// job is nil once it is gone.
	job *Job
	// after has the tables whose refreshes go first.
	after map[catalog.ID]bool
	// due is when there is something to do, unless it is zero. It stays while the worker is busy.
	due time.Time
	// cancel is set while the worker is busy. Only its goroutine may then use task.
	cancel context.CancelCauseFunc
	task   task
}

func (w *worker) plan() {
	if w.cancel == nil {
		w.task.Job = w.job
		w.due = w.task.due()
	}
}

// startDue returns when to call it again, at the latest.
func (t *term) startDue(ctx context.Context, wake time.Time) time.Time {
	t.adopt()
	now := time.Now()
	var ready []*worker
	for _, w := range t.workers {
		switch {
		case w.cancel != nil || w.due.IsZero() || t.busy[w.job.Kind] >= mostAtOnce[w.job.Kind]:
		case !w.due.After(now):
			ready = append(ready, w)
		case w.due.Before(wake):
			wake = w.due
		}
	}
	slices.SortFunc(ready, func(a, b *worker) int { return a.due.Compare(b.due) })
	for _, w := range ready {
		if t.busy[w.job.Kind] >= mostAtOnce[w.job.Kind] || t.waits(w) {
			continue
		}
		t.busy[w.job.Kind]++
		own, cancel := context.WithCancelCause(ctx)
		w.cancel, w.task.state, w.task.peers = cancel, t.state, len(t.workers)
		go func() {
			w.task.do(own)
			cancel(nil)
			t.done <- w
		}()
	}
	return wake
}

// waits reports whether a table that a worker's reads was due no later, and is not done. Those in a cycle do not count.
func (t *term) waits(w *worker) bool {
	for id := range w.after {
		if first := t.workers[Key{Kind: Refresh, Object: id}]; first != nil && !first.after[w.job.Object] && !first.due.IsZero() && !first.due.After(w.due) {
			return true
		}
	}
	return false
}

func (t *term) finished(w *worker) {
	key := w.task.Key
	t.busy[key.Kind]--
	if w.cancel = nil; w.job == nil || w.job.Paused {
		delete(t.workers, key)
		return
	}
	w.plan()
	if !w.task.refreshed {
		return
	}
	for _, next := range t.workers {
		if next.cancel == nil && next.after[key.Object] && next.task.nextLook.After(time.Now()) {
			next.task.nextLook = time.Now()
			next.plan()
		}
	}
}
