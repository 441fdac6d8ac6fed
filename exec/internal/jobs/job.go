// Package jobs runs statements when they are due: the refreshes of derived tables, the commands of pg_cron, and predictive
// optimization.
//
// The catalog says which jobs there are. The server that holds the scheduler's lease runs them all. Each job has a journal
// in the warehouse, which a run must change by compare-and-swap before it starts, so a server that outlives its lease
// repeats nothing.
package jobs

import (
	"cmp"
	"fmt"
	"time"

	"deltad/catalog"
	"deltad/exec/internal/settings"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/types"
	"deltad/internal/timetable"
)

// Kind is a kind of job.
type Kind string

// The kinds of job.
const (
	Refresh      Kind = "refresh"
	Cron         Kind = "cron"
	Optimization Kind = "optimization"
)

// Key identifies a job: by its table or, for one of pg_cron, by its catalog and its id there.
type Key struct {
	Kind   Kind       `json:"kind"`
	Object catalog.ID `json:"object"`
	ID     int64      `json:"id,omitempty"`
}

// Login is the session in which a job runs.
type Login struct {
	// User is the owner, and RoleID that role's. An owner that is no role is Trusted: it dates from when every login was an admin.
	User, RoleID string
	Trusted      bool
	Database     string
	Settings     map[string]string
}

// Job is what the catalog says of one.
type Job struct {
	Key
	// Name is the table's or the job's own, and Schedule is as its owner would write it.
	Name, Schedule, Command string
	Login                   Login
	Paused                  bool

	// timetable is nil for a job that looks whether there is work.
	timetable timetable.Timetable
	since     time.Time
	// spacing is the least time between the runs of such a job.
	spacing time.Duration
	// obstacle is why its runs must fail.
	obstacle error
}

// All returns the jobs of a warehouse.
func All(state *catalog.State) (all []*Job) {
	for o := range state.Objects() {
		for _, job := range o.Jobs {
			all = append(all, cronJob(state, o, job))
		}
		if o.Derived != nil && o.Derived.Schedule != nil {
			all = append(all, refreshJob(state, o))
		}
		if o.Table == nil || !o.Table.Managed || o.Table.Temporary || state.IsPart(o) {
			continue
		}
		if enabled, _ := state.Optimization(o); enabled {
			job := tableJob(state, Optimization, o)
			job.Schedule = "PREDICTIVE OPTIMIZATION"
			all = append(all, job)
		}
	}
	return all
}

func loginOf(state *catalog.State, owner, database string, dialect string) Login {
	l := Login{User: cmp.Or(owner, "postgres"), Trusted: true, Database: database, Settings: map[string]string{settings.Dialect.Name: dialect}}
	if role := state.Role(owner); role != nil {
		l.RoleID, l.Trusted = role.ID, false
	}
	return l
}

func cronJob(state *catalog.State, home *catalog.Object, job catalog.Job) *Job {
	j := &Job{
		Key: Key{Cron, home.ID, job.ID}, Name: job.Name, Schedule: job.Schedule, Command: job.Command, Paused: job.Paused,
		Login: loginOf(state, job.Owner, job.Database, job.Dialect), since: job.Since, obstacle: mayConnect(state, job),
	}
	j.Login.Settings[settings.ApplicationName.Name] = Extension
	j.follow(timetable.Cron(job.Schedule, job.Since))
	return j
}

// follow gives a job its timetable. One that this server cannot read fails every hour, so that it is seen.
func (j *Job) follow(t timetable.Timetable, err error) {
	if j.timetable = t; err != nil {
		j.timetable, j.obstacle = timetable.Every{Period: time.Hour}, fmt.Errorf("invalid schedule: %w", err)
	}
}

func tableJob(state *catalog.State, kind Kind, o *catalog.Object) *Job {
	j := &Job{Key: Key{Kind: kind, Object: o.ID}, Name: o.Name, Login: loginOf(state, o.Owner, state.Path(o.ID)[0], ast.Postgres.String())}
	j.Login.Settings[settings.ApplicationName.Name] = "deltad " + string(kind)
	return j
}

// quotedName is an object's name in SQL.
func quotedName(state *catalog.State, id catalog.ID) (name string) {
	for _, part := range state.Path(id) {
		name += "." + parser.Quote(part, `"`)
	}
	return name[1:]
}

func refreshJob(state *catalog.State, o *catalog.Object) *Job {
	j, s := tableJob(state, Refresh, o), o.Derived.Schedule
	j.Schedule, j.since, j.Command = describe(s), s.Since, "REFRESH MATERIALIZED VIEW "+quotedName(state, o.ID)
	if o.Derived.Streaming {
		j.Command = "REFRESH STREAMING TABLE " + quotedName(state, o.ID)
	}
	j.Login.Settings[settings.TimeZone.Name] = cmp.Or(o.Derived.Zone, "UTC")
	switch {
	case s.OnUpdate:
		j.spacing = s.Every
	case s.Cron == "":
		j.timetable = timetable.Every{Period: s.Every}
	default:
		zone, err := types.LoadSparkZone(cmp.Or(s.Zone, "UTC"))
		if err != nil {
			j.follow(nil, err)
		} else {
			j.follow(timetable.Quartz(s.Cron, zone))
		}
	}
	return j
}

func describe(s *catalog.Schedule) string {
	period := "EVERY " + s.Period()
	switch {
	case s.OnUpdate && s.Every == 0:
		return "TRIGGER ON UPDATE"
	case s.OnUpdate:
		return "TRIGGER ON UPDATE AT MOST " + period
	case s.Cron != "":
		return fmt.Sprintf("CRON '%s' AT TIME ZONE '%s'", s.Cron, cmp.Or(s.Zone, "UTC"))
	}
	return period
}

const (
	firstRetry = time.Second
	// A command of pg_cron is tried cronAttempts times for each due time. Others are tried until they succeed.
	cronAttempts = 4
)

// backOff is how long to wait after some failures in a row. What follows its sources must not be left behind for long.
func (j *Job) backOff(failures int) time.Duration {
	longest := time.Hour
	if j.Kind == Refresh && j.timetable == nil {
		longest = time.Minute
	}
	return min(firstRetry<<min(failures-1, 20), longest)
}

// Next returns when a job runs next, and as which attempt. The time is zero if that is never, or not known.
// Of the times that have passed since its last run, only the first counts.
func (j *Job) Next(journal *Journal) (at time.Time, attempt int) {
	if j.Paused {
		return at, 0
	}
	if j.timetable != nil {
		at = j.timetable.Next(later(j.since, journal.Served))
	}
	last := journal.Last()
	if last == nil || !last.Retry || last.Start.Before(j.since) {
		return at, 1
	}
	if retry := last.End.Add(j.backOff(last.Attempt)); at.IsZero() || retry.Before(at) {
		return retry, last.Attempt + 1
	}
	return at, 1
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// ancestors returns the tables that a derived table reads, also through others.
func ancestors(state *catalog.State, id catalog.ID) map[catalog.ID]bool {
	found := map[catalog.ID]bool{}
	for queue := []catalog.ID{id}; len(queue) > 0; queue = queue[1:] {
		for _, o := range state.Upstream(queue[0]) {
			if !found[o.ID] {
				found[o.ID], queue = true, append(queue, o.ID)
			}
		}
	}
	return found
}
