package pgcatalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/jobs"
)

// shownCommits is how far deltad.expectations looks back in a table's history.
const shownCommits = 100

func cronJobs(s *extended) (rows []row, _ error) {
	home, err := jobs.Home(s.ex)
	if err != nil {
		return nil, err
	}
	for _, job := range home.Jobs {
		if jobs.Manages(s.ex, job.Owner) {
			rows = append(rows, record{
				"jobid": number(job.ID), "schedule": text(job.Schedule), "command": text(job.Command), "nodename": text("localhost"),
				"database": text(job.Database), "username": text(ownerName(job.Owner)), "active": flag(!job.Paused), "jobname": optional(job.Name),
			}.row)
		}
	}
	return rows, nil
}

// ran reports whether a run of pg_cron was the user's, and not that of an earlier role of that name.
func (s *extended) ran(r *jobs.Run) bool {
	return s.ex.Names.Actor().Admin || jobs.Manages(s.ex, r.User) && s.ex.Txn.Catalog().HasRole(r.User, r.RoleID)
}

// jobRun is a run that the user may know of.
type jobRun struct {
	*jobs.Run
	of *jobs.Journal
}

func (s *extended) runs(wanted func(jobs.Key) bool) (runs []jobRun, _ error) {
	journals, err := s.journals.ReadAll(s.ctx, wanted)
	if err != nil {
		return nil, err
	}
	for _, journal := range journals {
		for i := range journal.Runs {
			if r := &journal.Runs[i]; journal.Kind != jobs.Cron || s.ran(r) {
				runs = append(runs, jobRun{r, journal})
			}
		}
	}
	slices.SortFunc(runs, func(a, b jobRun) int { return cmp.Compare(a.ID, b.ID) })
	return runs, nil
}

func cronRuns(s *extended) (rows []row, _ error) {
	home, err := jobs.Home(s.ex)
	if err != nil {
		return nil, err
	}
	runs, err := s.runs(func(k jobs.Key) bool { return k.Kind == jobs.Cron && k.Object == home.ID })
	for _, r := range runs {
		message := r.Message
		if r.Status == jobs.Failed {
			message = "ERROR: " + message
		}
		rows = append(rows, record{
			"jobid": number(r.of.ID), "runid": number(r.ID), "job_pid": number(r.PID), "database": text(r.Database), "username": text(r.User),
			"command": text(r.Command), "status": text(string(r.Status)), "return_message": optional(message), "start_time": instant(r.Start), "end_time": instant(r.End),
		}.row)
	}
	return rows, err
}

// shows reports whether a job belongs to the current catalog and, unless it is pg_cron's, to a table that the user sees.
func (s *extended) shows(k jobs.Key) bool {
	state := s.ex.Txn.Catalog()
	o := state.Get(k.Object)
	return o != nil && s.isCurrent(state.Path(o.ID)[0]) && (k.Kind == jobs.Cron || s.ex.Names.Sees(o))
}

func (s *extended) tableCells(o *catalog.Object) record {
	return record{"schema_name": text(s.ex.Names.SchemaName(s.ex.Txn.Catalog().Get(o.Parent))), "name": text(o.Name)}
}

func (s *extended) jobCells(k jobs.Key, name string) record {
	cells := record{"name": optional(name), "jobid": number(k.ID)}
	if k.Kind != jobs.Cron {
		cells = s.tableCells(s.ex.Txn.Catalog().Get(k.Object))
	}
	cells["kind"] = text(string(k.Kind))
	return cells
}

// ownsRun reports whether the user may see the error of a run, which can quote what its owner read.
func (s *extended) ownsRun(k jobs.Key, r *jobs.Run) bool {
	if k.Kind == jobs.Cron {
		return s.ran(r)
	}
	return s.ex.Names.Authorize(s.ex.Txn.Catalog().Get(k.Object), catalog.Owns) == nil
}

func runRows(s *extended) (rows []row, _ error) {
	runs, err := s.runs(s.shows)
	for _, r := range runs {
		cells := s.jobCells(r.of.Key, r.of.Name)
		maps.Copy(cells, record{
			"runid": number(r.ID), "attempt": number(r.Attempt), "status": text(string(r.Status)), "due_time": instant(r.Due), "start_time": instant(r.Start),
			"end_time": instant(r.End), "command": text(r.Command), "server": when(s.ex.Names.Actor().Admin, text(r.Server)),
		})
		if r.Version != nil {
			cells["version"] = number(*r.Version)
		}
		if r.Status == jobs.Failed && s.ownsRun(r.of.Key, r.Run) {
			cells["sqlstate"], cells["error"] = optional(r.Code), text(r.Message)
		}
		rows = append(rows, cells.row)
	}
	return rows, err
}

// shownJobs returns the keys of the jobs that are wanted and that the user may see, and their rows in deltad.jobs.
func (s *extended) shownJobs(wanted func(jobs.Key) bool) (keys []jobs.Key, cells map[jobs.Key]record, _ error) {
	shown := map[jobs.Key]*jobs.Job{}
	for _, job := range jobs.All(s.ex.Txn.Catalog()) {
		if wanted(job.Key) && s.shows(job.Key) && (job.Kind != jobs.Cron || s.ran(&jobs.Run{User: job.Login.User, RoleID: job.Login.RoleID})) {
			keys, shown[job.Key] = append(keys, job.Key), job
		}
	}
	journals, err := s.journals.ReadAll(s.ctx, func(k jobs.Key) bool { return shown[k] != nil })
	if err != nil {
		return nil, nil, err
	}
	cells = map[jobs.Key]record{}
	for _, journal := range journals {
		cells[journal.Key] = s.standing(shown[journal.Key], journal)
	}
	for k, job := range shown {
		if cells[k] == nil {
			cells[k] = s.standing(job, &jobs.Journal{})
		}
	}
	return keys, cells, nil
}

func (s *extended) standing(job *jobs.Job, journal *jobs.Journal) record {
	next, _ := job.Next(journal)
	cells := s.jobCells(job.Key, job.Name)
	maps.Copy(cells, record{"owner": text(job.Login.User), "schedule": text(job.Schedule), "active": flag(!job.Paused), "next_run": instant(next)})
	for _, r := range journal.Runs {
		if r.Status == jobs.Succeeded {
			cells["last_success"] = instant(r.End)
		}
	}
	if last := journal.Last(); last != nil {
		cells["last_run"], cells["last_status"] = instant(last.Start), text(string(last.Status))
		cells["last_error"] = when(last.Status == jobs.Failed && s.ownsRun(job.Key, last), text(last.Message))
	}
	return cells
}

func jobRows(s *extended) (rows []row, _ error) {
	keys, cells, err := s.shownJobs(func(jobs.Key) bool { return true })
	for _, k := range keys {
		rows = append(rows, cells[k].row)
	}
	return rows, err
}

func (s *extended) derivedTables() []*catalog.Object {
	return slices.DeleteFunc(s.ex.Txn.Catalog().Tree(s.directory().database), func(o *catalog.Object) bool { return o.Derived == nil || !s.ex.Names.Sees(o) })
}

// derivedRows leaves stale NULL where a table cannot be read, so that one such does not hide the others.
func derivedRows(s *extended) (rows []row, _ error) {
	_, scheduled, err := s.shownJobs(func(k jobs.Key) bool { return k.Kind == jobs.Refresh })
	if err != nil {
		return nil, err
	}
	gauge := jobs.Gauge{Manager: s.ex.Txn.Manager(), State: s.ex.Txn.Catalog()}
	for _, o := range s.derivedTables() {
		cells := s.tableCells(o)
		maps.Copy(cells, scheduled[jobs.Key{Kind: jobs.Refresh, Object: o.ID}])
		f, err := gauge.Of(s.ctx, o)
		maps.Copy(cells, record{
			"kind": text(o.Noun()), "owner": text(ownerName(o.Owner)), "last_refresh": instant(f.Refreshed),
			"stale": when(err == nil, flag(!f.StaleSince.IsZero() || o.Derived.Unpopulated)), "stale_since": when(err == nil, instant(f.StaleSince)),
		})
		rows = append(rows, cells.row)
	}
	return rows, s.ctx.Err()
}

// expectationRows has the counts in the histories of the tables that the user may read.
func expectationRows(s *extended) (rows []row, _ error) {
	for _, o := range s.derivedTables() {
		if len(o.Derived.Expectations) == 0 || !s.ex.Names.MayRead(s.ex.TableOf(o).Ref) || !s.ex.Txn.WasCommitted(o.ID) {
			continue
		}
		tb := s.ex.TableOf(o)
		if _, err := tb.Published(s.ctx); err != nil {
			return nil, err
		}
		history, err := tb.Log().History(s.ctx, shownCommits)
		if err != nil {
			return nil, err
		}
		for _, commit := range slices.Backward(history) {
			metrics := commit.Info.OperationMetrics
			for _, metric := range slices.Sorted(maps.Keys(metrics)) {
				stem, counts := strings.CutSuffix(metric, ".passed")
				name, expected := strings.CutPrefix(stem, "expectation.")
				if !counts || !expected {
					continue
				}
				cells := s.tableCells(o)
				maps.Copy(cells, record{
					"version": number(commit.Version), "refresh_time": instant(commit.Timestamp), "expectation": text(name),
					"passed": number(atoi(metrics[metric])), "failed": number(atoi(metrics[stem+".failed"])),
				})
				for _, e := range o.Derived.Expectations {
					if e.Name == name {
						cells["on_violation"] = optional(e.OnViolation)
					}
				}
				rows = append(rows, cells.row)
			}
		}
	}
	return rows, nil
}
