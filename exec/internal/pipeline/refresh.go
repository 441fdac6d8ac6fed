package pipeline

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/ddl"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/bind"
	"deltad/internal/sqlerr"
)

// request is what a statement asks of a refresh.
type request struct {
	ddl.Defined
	full bool
	// empty leaves the table without rows, and its flows at their start.
	empty bool
}

// refresh is one of a table that is locked.
type refresh struct {
	request
	ex     *run.Execution
	object *catalog.Object
	target *write.Target
	// progress becomes the next one as the flows run.
	progress table.Progress
	tally
}

// tally is what the refresh has done so far.
type tally struct {
	// changed tells that there is something to commit, and reason why all was computed anew, if it was.
	changed bool
	reason  string
	metrics txn.Metrics
	actions []deltalog.Action
}

// idleProgress is after how long versions that changed no row are recorded as read, before the log forgets the last one that was.
const idleProgress = 24 * time.Hour

// resetProperty, if false, guards rows whose sources are gone against REFRESH ... FULL.
const resetProperty = "pipelines.reset.allowed"

// refreshTable returns the number of rows that it has written.
func refreshTable(ctx context.Context, outer *run.Execution, req request) (int64, error) {
	o, values := outer.Txn.Catalog().Get(req.ID), outer.Settings
	if o == nil || o.Derived == nil {
		return 0, sqlerr.New(sqlerr.SerializationFailure, "could not serialize access: the table was replaced")
	} else if o.Derived.Streaming { // its rows are never made again, so all must be made in one zone
		values = values.With(settings.TimeZone, o.Derived.Zone, true)
	}
	var ex *run.Execution
	if owner := outer.Txn.Catalog().Role(o.Owner); owner != nil && owner.Name != outer.Names.User() {
		ex = outer.ChildAs(ctx, owner, values) // or the system catalogs would show the owner what only the caller may see
	} else {
		ex = outer.ChildWith(ctx, bind.Params{}, values)
	}
	defer ex.Close(ctx)
	r := &refresh{request: req, ex: ex, object: o, tally: tally{metrics: txn.Metrics{}}}
	if err := r.open(ctx); err != nil {
		return 0, err
	}
	if err := ex.Progress.During("refreshing", func() error { return r.run(ctx) }); err != nil {
		return 0, err
	}
	return r.metrics["numOutputRows"], r.commit()
}

func (r *refresh) open(ctx context.Context) (err error) {
	for _, state := range r.ex.Txn.Catalog().StateTables(r.ID) { // before the sources get their snapshots
		if err := r.ex.TableOf(state).LockToWrite(ctx); err != nil {
			return err
		}
	}
	if r.target, err = write.OpenObject(ctx, r.ex, r.object); err != nil {
		return err
	}
	if r.full && strings.EqualFold(r.target.Snapshot.Properties()[resetProperty], "false") {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s %s does not allow a full refresh", r.object.Noun(), r.object.Name).
			WithDetail("Its property %s is false.", resetProperty)
	}
	if r.progress, err = table.ProgressOf(r.target.Snapshot); r.full || r.Afresh {
		r.progress, err = table.Progress{Round: r.progress.Round + 1, Flows: map[string]table.FlowProgress{}}, nil
		r.changed, r.reason = true, "it was asked for"
	}
	if r.Afresh {
		r.reason = "the table is new"
	}
	return err
}

func (r *refresh) run(ctx context.Context) error {
	if r.object.IsMaterializedView() && r.object.Derived.Unpopulated != r.empty {
		derived := *r.object.Derived
		derived.Unpopulated = r.empty
		if err := r.ex.Txn.ChangeCatalog(catalog.Alter{ID: r.ID, Derived: &derived}); err != nil {
			return err
		}
	}
	if r.empty || r.full && r.object.Derived.Streaming {
		if err := cmp.Or(r.replaceAll(ctx, r.target, nil), r.dropStates(func(string) bool { return true })); err != nil || r.empty {
			return err
		}
	}
	if err := r.checkFlows(); err != nil {
		return err
	}
	for _, o := range r.ex.Txn.Catalog().Flows(r.ID) {
		f := &flow{refresh: r, view: o, name: strings.ToLower(o.Name)}
		f.last, f.hasRun = r.progress.Flows[f.name]
		if err := f.run(ctx); err != nil {
			return err
		}
	}
	return nil
}

// attempt undoes what some work has staged if that fails, unless no other way could succeed either.
func (r *refresh) attempt(ctx context.Context, work func() error) (failure, err error) {
	mark, before := r.ex.Txn.Savepoint(), r.tally
	before.metrics = maps.Clone(r.metrics)
	if failure = work(); failure == nil {
		return nil, nil
	}
	e, _ := errors.AsType[*sqlerr.Error](failure)
	if ctx.Err() != nil || e != nil && slices.Contains([]string{"23", "40", "55", "57"}, string(e.Code[:2])) {
		return nil, failure
	}
	r.tally = before
	if err := r.ex.Txn.RollbackTo(mark); err != nil {
		return nil, err
	}
	r.target, err = write.NewTarget(r.ex, r.target.Table)
	return failure, err
}

// commit stages the record of the refresh, which gives the table's commit its name.
func (r *refresh) commit() error {
	if !r.changed {
		return nil
	}
	r.progress.Refreshed, r.progress.Rows = time.Now().UnixMilli(), rowsIn(r.target)
	change := txn.Change{Actions: append(r.actions, r.progress.Action()), Metrics: r.metrics}
	if !r.Afresh {
		change.Operation, change.Parameters = "REFRESH", deltalog.TextMap{"technique": "incremental"}
	}
	if !r.Afresh && r.reason != "" {
		change.Parameters = deltalog.TextMap{"technique": "full", "reason": r.reason}
	}
	r.reportViolations()
	return r.target.Stage(change)
}

func rowsIn(t *write.Target) int64 {
	n, _ := table.RowCount(slices.Collect(t.Snapshot.Files())) // deltad's own files all have counts
	return n
}
