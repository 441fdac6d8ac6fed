package jobs

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
	"deltad/internal/timetable"
)

// The names of pg_cron and of its schema.
const (
	Extension = "pg_cron"
	Schema    = "cron"
)

// maxCommand bounds the bytes of a job's command, which every server keeps in memory.
const maxCommand = 256 << 10

// Home returns the current catalog, whose jobs the functions and tables of pg_cron are about, if the user may use those.
func Home(ex *run.Execution) (*catalog.Object, error) {
	home, err := ex.Names.FindCatalog(nil)
	if err != nil || ex.Names.Actor().Admin {
		return home, err
	}
	extension := ex.Txn.Catalog().Extension(home.ID, Extension)
	if extension == nil {
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for schema %s", Schema).
			WithHint("An admin can CREATE EXTENSION pg_cron, and GRANT USAGE ON SCHEMA cron.")
	}
	return home, ex.Names.Authorize(ex.Txn.Catalog().Get(extension.Parent), catalog.MayUse)
}

// Call runs a function of pg_cron.
func Call(ex *run.Execution, function string, args []types.Value) (types.Value, error) {
	home, err := Home(ex)
	if err = cmp.Or(err, ex.BeginWrite()); err != nil {
		return types.Value{}, err
	}
	c := cron{ex, home}
	if function == "cron.unschedule" || function == "cron.alter_job" {
		old, err := c.find(args[0])
		if err != nil {
			return types.Value{}, err
		} else if function == "cron.unschedule" {
			return types.BoolValue(true), ex.Txn.ChangeCatalog(catalog.SetJob{Catalog: home.ID, Old: old})
		}
		return types.TextValue(""), c.set(old, *old, change{args[1], args[2], args[3], args[4], args[5]})
	}
	absent := types.Value{Null: true}
	if len(args) == 2 {
		args = append([]types.Value{types.TextValue("")}, args...)
	}
	if len(args) == 3 {
		args = append(slices.Clip(args), types.TextValue(home.Name), absent, absent)
	}
	for i, name := range []string{"job_name", "schedule", "command", "database"} {
		if args[i].Null {
			return types.Value{}, sqlerr.New(sqlerr.NullValueNotAllowed, "%s can not be NULL", name)
		}
	}
	id, err := c.schedule(args[0].Text, change{args[1], args[2], args[3], args[4], args[5]})
	return types.BigIntValue(id), err
}

type cron struct {
	ex   *run.Execution
	home *catalog.Object
}

// change is what a call says of a job. NULL leaves a part as it is.
type change struct{ schedule, command, database, user, active types.Value }

func (c cron) named(name, owner string) *catalog.Job {
	if i := slices.IndexFunc(c.home.Jobs, func(j catalog.Job) bool { return name != "" && j.Name == name && j.Owner == owner }); i >= 0 {
		return &c.home.Jobs[i]
	}
	return nil
}

// find returns a job of the user's by name, or one that the user may manage by id.
func (c cron) find(key types.Value) (*catalog.Job, error) {
	if key.Null {
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "the id or name of a job can not be NULL")
	}
	if key.Type.IsString() {
		if job := c.named(key.Text, c.ex.Names.Owner()); job != nil {
			return job, nil
		}
		return nil, sqlerr.New(sqlerr.UndefinedObject, "could not find valid entry for job '%s'", key.Text)
	}
	for i, job := range c.home.Jobs {
		if job.ID == key.Int && Manages(c.ex, job.Owner) {
			return &c.home.Jobs[i], nil
		}
	}
	return nil, sqlerr.New(sqlerr.UndefinedObject, "could not find valid entry for job %d", key.Int)
}

// Manages reports whether the user may see and change the jobs that pg_cron runs as an owner.
func Manages(ex *run.Execution, owner string) bool {
	actor := ex.Names.Actor()
	return actor.Admin || owner == ex.Names.User() && actor.IsMember(owner)
}

func (c cron) schedule(name string, to change) (int64, error) {
	job := catalog.Job{ID: c.home.LastJob + 1, Name: name, Owner: c.ex.Names.Owner()}
	if !to.user.Null {
		job.Owner = to.user.Text
	}
	old := c.named(name, job.Owner)
	if old != nil {
		job = *old
	}
	return job.ID, c.set(old, job, to)
}

func (c cron) set(old *catalog.Job, job catalog.Job, to change) error {
	state, now := c.ex.Txn.Catalog(), time.Now().UTC()
	if !to.user.Null {
		if job.Owner = to.user.Text; job.Owner != c.ex.Names.User() {
			if err := c.ex.Names.NeedAdmin("schedule a job for another role"); err != nil {
				return err
			}
		}
		if state.HasRoles() && state.Role(job.Owner) == nil {
			return sqlerr.New(sqlerr.UndefinedObject, "role %q does not exist", job.Owner)
		}
	}
	if !to.schedule.Null && (old == nil || to.schedule.Text != job.Schedule) {
		if job.Schedule, job.Since = to.schedule.Text, now; len(job.Schedule)+len(job.Name) > maxText {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "the name and the schedule of a job may have %d bytes", maxText)
		}
		if _, err := timetable.Cron(job.Schedule, now); errors.Is(err, timetable.ErrUnsupported) {
			return sqlerr.Unsupported("the schedule %s", job.Schedule)
		} else if err != nil {
			return sqlerr.New(sqlerr.InvalidParameterValue, "invalid schedule: %s", job.Schedule).WithDetail("%v", err).
				WithHint("Use cron format (e.g. 5 4 * * *), or interval format '[1-59] seconds'.")
		}
	}
	if !to.command.Null {
		if job.Command, job.Dialect = to.command.Text, c.ex.Settings.Get(settings.Dialect); len(job.Command) > maxCommand {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "the command of a job may have %d bytes", maxCommand)
		}
	}
	if !to.active.Null && job.Paused != (to.active.Int == 0) {
		job.Paused, job.Since = !job.Paused, now
	}
	if !to.database.Null {
		database := resolve.LookupCatalog(state, to.database.Text, job.Owner)
		if database == nil {
			return sqlerr.New(sqlerr.InvalidCatalogName, "database %q does not exist", to.database.Text)
		}
		job.Database = database.Name
	}
	if !job.Paused {
		if err := mayConnect(state, job); err != nil {
			return err
		}
	}
	return c.ex.Txn.ChangeCatalog(catalog.SetJob{Catalog: c.home.ID, Old: old, New: &job})
}

// mayConnect fails unless the owner of a job could log in to its database.
func mayConnect(state *catalog.State, job catalog.Job) error {
	role, database := state.Role(job.Owner), state.Lookup(catalog.Root, job.Database)
	switch {
	case database == nil:
		return sqlerr.New(sqlerr.InvalidCatalogName, "database %q does not exist", job.Database)
	case role == nil:
		return nil
	case !role.Login:
		return sqlerr.New(sqlerr.InsufficientPrivilege, "role %q can not log in", role.Name).WithDetail("Jobs may only be run by roles that have the LOGIN attribute.")
	}
	if lacking, _ := state.Actor(role.Name).Lacks(database, catalog.MayUse); lacking != nil {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for database %q", database.Name).WithDetail("Role %q lacks USAGE on the catalog.", role.Name)
	}
	return nil
}
