package jobs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"deltad/catalog"
	"deltad/internal/redact"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

const (
	// A table's sources are looked at every lookTicks ticks, and its files' sizes every adviceTicks, or less often among many.
	lookTicks, adviceTicks = 2, 40
	// A look that finds nothing is followed by a rest of lookRest times its length, and upkeep by upkeepRest times.
	lookRest, upkeepRest = 5, 50
)

// task does the work of one job.
type task struct {
	*Scheduler
	*Job
	state *catalog.State
	// peers is how many jobs there are.
	peers int
	// journal is nil until it is read, and after a write has failed. notBefore spaces the attempts to read it.
	journal   *Journal
	notBefore time.Time

	// These are for a job without a timetable.
	nextLook, vacuumAsked time.Time
	// seen has the versions of the sources when the table was last known to lack nothing.
	seen map[string]int64
	// refreshed tells that the last call of do committed a refresh.
	refreshed bool
}

// due returns when do should be called, or the zero time for never.
func (t *task) due() time.Time {
	if t.journal == nil {
		return later(t.notBefore, time.Unix(0, 0))
	}
	at, _ := t.Next(t.journal)
	if t.timetable != nil {
		return at
	}
	if at.IsZero() {
		at = later(t.nextLook, time.Unix(0, 0))
		if last := t.journal.Last(); last != nil {
			at = later(at, last.Start.Add(t.spacing))
		}
	}
	return at
}

func (t *task) do(ctx context.Context) {
	var err error
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
		if err != nil {
			t.journal, t.notBefore = nil, time.Now().Add(5*time.Second)
			t.warn(ctx, "cannot keep the record of a job", err)
		}
	}()
	if t.refreshed = false; t.journal == nil {
		err = t.load(ctx)
		return
	}
	if t.timetable != nil { // another server may have removed the job, and then the term must look again
		var latest *catalog.State
		if latest, err = t.Manager.Catalog.Latest(ctx); err != nil || !latest.SameObjects(t.state) {
			return
		}
	}
	due, attempt := t.Next(t.journal)
	r := Run{Due: due, Attempt: attempt, Command: t.Command}
	switch {
	case t.Kind == Optimization:
		err = t.optimize(ctx, r)
	case t.timetable == nil:
		err = t.catchUp(ctx, r)
	default:
		err = t.run(ctx, r, false)
	}
}

// load reads the journal, and ends a run that a server has left behind. A command of pg_cron may have committed by then.
func (t *task) load(ctx context.Context) (err error) {
	if t.journal, err = t.Journals.Read(ctx, t.Key); err != nil {
		return err
	}
	last := t.journal.Last()
	if last == nil || last.Status != Running {
		return nil
	}
	t.end(last, Outcome{Err: sqlerr.New(sqlerr.TransactionResolutionUnknown, "the server stopped during the run, whose outcome is unknown"), Committed: true})
	return t.Journals.write(ctx, t.journal)
}

// catchUp refreshes a table if a source has changed. Only a refresh can tell whether there are new files.
func (t *task) catchUp(ctx context.Context, r Run) error {
	began, o := time.Now(), t.state.Get(t.Object)
	defer func() {
		if t.nextLook = time.Now().Add(lookTicks * t.tick()); !t.refreshed {
			t.nextLook = later(t.nextLook, time.Now().Add(min(lookRest*time.Since(began), time.Minute)))
		}
	}()
	sources, err := readSources(ctx, t.Manager, t.state, o)
	var since time.Time
	if err == nil && !maps.Equal(sources.versions(), t.seen) {
		since, err = sources.staleSince(ctx)
	}
	// A refresh meets the same obstacle, and reports it as the owner may see it.
	if changed := err != nil || !since.IsZero() || r.Attempt > 1; changed || streamsFiles(t.state, o) {
		if err := t.run(ctx, r, !changed); err != nil {
			return err
		}
	}
	if last := t.journal.Last(); err == nil && (last == nil || last.Status == Succeeded || since.IsZero()) {
		t.seen = sources.versions()
	}
	return nil
}

func (t *task) optimize(ctx context.Context, r Run) error {
	began := time.Now()
	defer func() {
		t.nextLook = time.Now().Add(max(time.Duration(max(adviceTicks, t.peers))*t.tick(), upkeepRest*time.Since(began)))
	}()
	if r.Attempt > 1 {
		t.vacuumAsked = time.Time{}
	}
	advice, err := t.Host.Advise(ctx, t.state.Get(t.Object), t.vacuumAsked)
	if advice.VacuumAsked {
		t.vacuumAsked = began
	}
	var commands []string
	if advice.Optimize || err != nil || r.Attempt > 1 && !advice.Vacuum { // it reports the obstacle, or shows that it is gone
		commands = append(commands, "OPTIMIZE ")
	}
	if advice.Vacuum {
		commands = append(commands, "VACUUM ")
	}
	for _, command := range commands {
		r.Command = command + quotedName(t.state, t.Object)
		if err := t.run(ctx, r, false); err != nil || ctx.Err() != nil || t.journal.Last().Status == Failed {
			return err
		}
	}
	return nil
}

// newRunID rises with the time, so that it is unique without a counter that the journals share.
func (s *Scheduler) newRunID() int64 {
	for {
		last := s.lastRun.Load()
		if id := max(last+1, time.Now().UnixMicro()); s.lastRun.CompareAndSwap(last, id) {
			return id
		}
	}
}

func cut(text string) string {
	if len(text) > maxText {
		return strings.ToValidUTF8(text[:maxText], "") + "…"
	}
	return text
}

// run fails only if the journal cannot be written. A tentative run is a refresh, which is safe to repeat: it is recorded
// afterwards, and only if it did something.
func (t *task) run(ctx context.Context, r Run, tentative bool) error {
	if ctx.Err() != nil {
		return nil
	}
	text := r.Command
	r.ID, r.Status, r.Start, r.Command = t.newRunID(), Running, time.Now().UTC(), cut(text)
	r.User, r.RoleID, r.Database, r.Server, r.PID = t.Login.User, t.Login.RoleID, t.Login.Database, t.Server, t.Host.NewPID()
	if r.Due.IsZero() {
		r.Due = r.Start
	}
	claim := func() {
		if t.journal.Name = t.Name; r.Attempt == 1 {
			t.journal.Served = r.Start
		}
		t.journal.add(r)
	}
	if !tentative {
		claim()
		if err := t.Journals.write(objectstore.Detach(ctx), t.journal); err != nil {
			return err
		}
	}
	before, outcome := t.lastRefresh(ctx), Outcome{Err: t.obstacle}
	if outcome.Err == nil {
		t.running.Add(1)
		outcome = t.Host.Run(ctx, t.Login, r.PID, text, tentative)
		t.running.Add(-1)
	}
	after := t.lastRefresh(ctx)
	t.refreshed = outcome.Err == nil && after.progress != before.progress
	if tentative {
		if !t.refreshed && (outcome.Err == nil || ctx.Err() != nil) {
			return nil
		}
		claim()
	}
	if t.refreshed {
		t.journal.Last().Version = &after.version
	}
	if outcome.Err != nil && t.Kind != Cron && t.isOutdated(ctx) { // the table was dropped or renamed just then
		outcome.Err = errRemoved
	}
	t.end(t.journal.Last(), outcome)
	return t.Journals.write(objectstore.Detach(ctx), t.journal)
}

func (t *task) isOutdated(ctx context.Context) bool {
	state, err := t.Manager.Catalog.Latest(ctx)
	return err == nil && !slices.Equal(state.Path(t.Object), t.state.Path(t.Object))
}

// end gives a run its outcome.
func (t *task) end(r *Run, outcome Outcome) {
	r.Status, r.End, r.Message = Succeeded, time.Now().UTC(), outcome.Message
	if t.Host.Count(t.Kind, outcome.Err); outcome.Err == nil {
		return
	}
	e, ok := errors.AsType[*sqlerr.Error](outcome.Err)
	if !ok {
		e = sqlerr.New(sqlerr.InternalError, "%v", outcome.Err)
	}
	r.Status, r.Code, r.Message = Failed, string(e.Code), e.Message
	if e.Detail != "" {
		r.Message += "\nDETAIL: " + e.Detail
	}
	r.Message = cut(r.Message)
	r.Retry = t.Kind != Cron || !outcome.Committed && r.Attempt < cronAttempts && !errors.Is(outcome.Err, ErrSignaled)
	level := zap.WarnLevel
	if e.Code == errStopped.Code || e.Message == errRemoved.Message {
		level = zap.InfoLevel
	}
	t.Log.Log(level, "job failed", zap.String("kind", string(t.Kind)), zap.String("name", t.Name), zap.Int64("jobid", t.ID), zap.String("user", r.User),
		zap.Int("attempt", r.Attempt), zap.Bool("retry", r.Retry), zap.String("sqlstate", r.Code), zap.String("error", cut(redact.Text(e.Message))))
}

// ErrSignaled is the Outcome of a run that a user has canceled.
var ErrSignaled = sqlerr.New(sqlerr.QueryCanceled, "canceling statement due to user request")
