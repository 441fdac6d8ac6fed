package run

import (
	"cmp"
	"context"

	"deltad/catalog"
	"deltad/exec/internal/lock"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/txn"
	"deltad/internal/sqlerr"
)

// admission is what the checks of a plan have found.
type admission uint8

const (
	// stale tells that the plan rests on something that has changed.
	stale admission = iota
	admitted
	// waited is admitted after taking a lock, so what was read before may be out of date.
	waited
)

// admit is what each execution does before it trusts a plan: authorize, lock, and check the dependencies.
func (ex *Execution) admit(ctx context.Context, deps *resolve.Dependencies, purpose Purpose) (admission, error) {
	if err := ex.renew(ctx, deps); err != nil {
		return stale, err
	}
	if err := ex.Start(ctx, deps.Refs()...); err != nil {
		return stale, err
	}
	if deps.Writes && purpose == ToRun {
		if err := ex.BeginWrite(); err != nil {
			return stale, err
		}
	}
	state := admitted
	for locking := true; locking; { // any name may mean something else after a wait
		if !deps.Hold(&ex.Names) {
			return stale, nil
		}
		err := deps.Authorize(&ex.Names)
		if locking = false; err == nil && purpose == ToRun {
			locking, err = ex.lockNext(ctx, deps)
		}
		if err != nil {
			return stale, err
		} else if locking {
			state = waited
		}
	}
	ex.Secrecy.Hidden = ex.Secrecy.Hidden || deps.Hidden
	for _, t := range deps.Tables {
		if t.Definition == nil {
			continue
		}
		tb := ex.Txn.Table(t.Ref)
		err := tb.LoadDefinition(ctx)
		if err == nil && t.Lock >= resolve.ToWrite && purpose == ToRun {
			err = tb.Flush(ctx)
		}
		if err == nil && t.Lock == resolve.ForUpdate && purpose == ToRun {
			err = tb.CheckCurrent(ctx)
		}
		if t.InView {
			ex.Scans.NoteFailure(t.Ref, err)
		}
		if err != nil || !t.Fits(tb.Snapshot()) {
			return stale, err
		}
	}
	return state, nil
}

// lockNext waits for the first table that the plan must hold and the transaction does not, and reports whether there was one.
func (ex *Execution) lockNext(ctx context.Context, deps *resolve.Dependencies) (bool, error) {
	for _, t := range deps.Tables {
		if t.Lock == resolve.Unlocked {
			continue
		}
		if err := ex.checkWritable(); err != nil {
			return false, err
		}
		mode := lock.Exclusive
		if t.Lock == resolve.Rows && !deps.WantsWhole(t.Location) {
			mode = lock.Intent
		}
		if tb := ex.Txn.Table(t.Ref); !tb.Holds(mode) {
			return true, tb.Lock(ctx, mode, t.Wait)
		}
	}
	return false, nil
}

// Rescan starts the reads of the running plan anew, after the transaction has caught up.
func (ex *Execution) Rescan(ctx context.Context) error {
	if ex.written != nil {
		return errStartOver
	}
	if ex.rescans++; ex.rescans > maxBindings {
		return errUnsteady()
	}
	if state, err := ex.admit(ctx, ex.deps, ToRun); err != nil || state == stale {
		return cmp.Or(err, errUnsteady())
	}
	return ex.startScans(ctx, ex.deps, ToRun)
}

// LookAgain is Rescan for a statement that has met txn.ErrMoved.
func (ex *Execution) LookAgain(ctx context.Context) error {
	if err := ex.Txn.CatchUp(ctx); err != nil {
		return err
	}
	return ex.Rescan(ctx)
}

// startScans takes the snapshots that a plan reads, and locks the rows that it asks for.
func (ex *Execution) startScans(ctx context.Context, deps *resolve.Dependencies, purpose Purpose) error {
	if purpose == ToDescribe {
		return nil
	}
	ex.Secrecy.Quotes = ex.Secrecy.Quotes || deps.Masks
	for _, read := range deps.Reads {
		if o := ex.Txn.Catalog().Get(read.Table.ID); purpose == ToRun && o.IsMaterializedView() && o.Derived.Unpopulated {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "materialized view %q has not been populated", o.Name).
				WithHint("Use the REFRESH MATERIALIZED VIEW command.")
		}
		source, err := ex.Scans.Start(ctx, read, purpose == ToRun)
		if err != nil {
			return err
		}
		if version, unsettled := source.Snapshot.ReplacedCommit(); unsettled && !source.Guards && !source.IsPartial() {
			ex.Warn("a change to this table is missing: another writer overwrote version %d, and the owner has yet to apply or discard it", version)
		}
	}
	if purpose != ToRun {
		return nil
	}
	ex.deps = deps
	return ex.lockRows(ctx, deps.Lockings)
}

// Start brings what the transaction sees up to date, once for a client's statement. It is told which tables will be read.
func (ex *Execution) Start(ctx context.Context, tables ...txn.Ref) error {
	if ex.started {
		return nil
	}
	err := ex.Txn.StartStatement(ctx, ex.txnOptions(), tables...)
	ex.started = err == nil
	return err
}

// startOptimistic saves a blind append the requests of Start, if it can. Its commit makes the same ones.
func (ex *Execution) startOptimistic(deps *resolve.Dependencies) (err error) {
	if ex.Optimistic && !ex.started && len(deps.Tables) == 1 && len(deps.Reads) == 0 && deps.Tables[0].Lock == resolve.Unlocked {
		ex.started, err = ex.Txn.StartOptimistic(ex.txnOptions(), deps.Tables[0].Ref)
	}
	return err
}

func (ex *Execution) txnOptions() txn.Options {
	options := txn.Options{
		Isolation: ex.Settings.IsolationLevel(settings.Isolation), LockTimeout: ex.Settings.Duration(settings.LockTimeout),
		User: ex.Names.User(), UserMetadata: ex.Settings.Get(settings.UserMetadata),
	}
	if ex.Settings.Bool(settings.ForceDecided) {
		// It takes the right to change rows, since forcing may double some, and a reader's lock can apply a decision too.
		options.ForceDecided = func(id catalog.ID) bool {
			o := ex.Txn.Catalog().Get(id)
			return o != nil && ex.Names.Authorize(o, catalog.MayModify) == nil
		}
	}
	return options
}

// BeginWrite is the gate for every statement that changes tables or the catalog.
func (ex *Execution) BeginWrite() error {
	if err := ex.checkWritable(); err != nil {
		return err
	}
	for f := ex.family; f != nil && !f.writes; f = f.outer {
		f.writes = true
	}
	if ex.Progress == nil {
		ex.Progress = ex.session.NewProgress()
	}
	return nil
}

// Writes reports whether the statement, or one within it, has passed BeginWrite.
func (ex *Execution) Writes() bool { return ex.writes }

func (ex *Execution) checkWritable() error {
	if ex.Nesting.Steady {
		return sqlerr.New(sqlerr.FeatureNotSupported, "changing or locking data or definitions is not allowed in a non-volatile function")
	}
	if ex.Settings.Bool(settings.ReadOnly) {
		return sqlerr.New(sqlerr.ReadOnlySQLTransaction, "cannot change or lock data or definitions in a read-only transaction")
	}
	return nil
}
