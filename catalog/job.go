package catalog

import (
	"fmt"
	"slices"
	"time"
)

// KindJob is the Error.Object of an error about a job.
const KindJob Kind = "job"

// maxJobs bounds what one user can add to a catalog.
const maxJobs = 1000

// Job is SQL text that runs on a schedule of pg_cron's.
type Job struct {
	ID       int64  `json:"id"`
	Name     string `json:"name,omitempty"`
	Schedule string `json:"schedule"`
	Command  string `json:"command"`
	Dialect  string `json:"dialect"`
	// Database names the catalog in which it runs.
	Database string `json:"database"`
	Owner    string `json:"owner,omitempty"`
	Paused   bool   `json:"paused,omitempty"`
	// Since is when it got its schedule, or went on after a pause.
	Since time.Time `json:"since"`
}

// SetJob adds a job to those of a catalog, or replaces or removes one. It fails with ErrMoved unless Old is what is there.
type SetJob struct {
	Catalog ID `json:"catalog"`
	// Without Old, New must have the ID after the catalog's LastJob.
	Old *Job `json:"old,omitempty"`
	New *Job `json:"new,omitempty"`
}

// SetOptimization turns predictive optimization on or off for an object and all in it. Nil leaves that to its parent.
type SetOptimization struct {
	ID      ID    `json:"id"`
	Enabled *bool `json:"enabled,omitempty"`
}

func (c SetJob) stored() storedChange          { return storedChange{SetJob: &c} }
func (c SetOptimization) stored() storedChange { return storedChange{SetOptimization: &c} }

func (j Job) equal(other Job) bool {
	j.Since, other.Since = j.Since.UTC(), other.Since.UTC()
	return j == other
}

func (c SetJob) apply(s *State) error {
	old, err := s.existing(c.Catalog)
	if err != nil {
		return err
	}
	o := *old
	o.Jobs = slices.Clone(o.Jobs)
	at := len(o.Jobs)
	if c.Old != nil {
		if at = slices.IndexFunc(o.Jobs, c.Old.equal); at < 0 {
			return newError(ErrMoved, KindJob, "job %d was changed meanwhile", c.Old.ID)
		}
		o.Jobs = slices.Delete(o.Jobs, at, at+1)
	} else if o.LastJob++; c.New == nil || c.New.ID != o.LastJob {
		return newError(ErrMoved, KindJob, "another job was scheduled meanwhile")
	}
	if c.New != nil {
		if err := s.checkJob(c.New, o.Jobs); err != nil {
			return err
		}
		o.Jobs = slices.Insert(o.Jobs, at, *c.New)
	}
	s.put(&o)
	return nil
}

func (s *State) checkJob(job *Job, others []Job) error {
	owned := 0
	for _, other := range others {
		if other.Owner != job.Owner {
			continue
		}
		if owned++; job.Name != "" && other.Name == job.Name {
			return newError(ErrExists, KindJob, "user %q already has a job %q", job.Owner, job.Name)
		}
	}
	if owned >= maxJobs {
		return newError(ErrInvalid, KindJob, "user %q has %d jobs, which is the limit: unschedule one first", job.Owner, maxJobs)
	}
	return s.checkOwner(job.Owner)
}

func (c SetOptimization) apply(s *State) error {
	old, err := s.existing(c.ID)
	if err != nil {
		return err
	}
	o := *old
	o.Optimized = c.Enabled
	s.put(&o)
	return nil
}

// Optimization reports whether predictive optimization is on for an object, and which object says so, if any.
func (s *State) Optimization(o *Object) (enabled bool, by *Object) {
	for ; o != nil; o = s.Get(o.Parent) {
		if o.Optimized != nil {
			return *o.Optimized, o
		}
	}
	return false, nil
}

// Period spells Every in the largest unit that divides it.
func (s *Schedule) Period() string {
	units := []time.Duration{7 * 24 * time.Hour, 24 * time.Hour, time.Hour, time.Minute, time.Second}
	i := max(0, slices.IndexFunc(units, func(unit time.Duration) bool { return s.Every%unit == 0 }))
	text := fmt.Sprintf("%d %s", int64(s.Every/units[i]), []string{"WEEK", "DAY", "HOUR", "MINUTE", "SECOND"}[i])
	if s.Every > units[i] {
		text += "S"
	}
	return text
}
