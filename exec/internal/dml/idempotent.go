package dml

import (
	"context"
	"strconv"
	"strings"

	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// batchOf returns the application and version that the session gives its writes, or nil.
func batchOf(st *run.Statement) (*deltalog.Txn, error) {
	app, version := st.Settings.Get(settings.TxnAppID), st.Settings.Get(settings.TxnVersion)
	if app == "" && version == "" {
		return nil, nil
	} else if app == "" || version == "" {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "[DELTA_INVALID_IDEMPOTENT_WRITES_OPTIONS] set both %s and %s, or neither",
			settings.TxnAppID.Name, settings.TxnVersion.Name)
	}
	n, err := strconv.ParseInt(version, 10, 64)
	return &deltalog.Txn{AppID: app, Version: n}, err
}

// lockFirst makes even an append wait for the table, so that of two repeats the second sees the first.
func lockFirst(open openFunc) openFunc {
	return func(ctx context.Context, st *run.Statement, name ast.Name) (*write.Target, error) {
		if _, err := st.LockedTable(ctx, name); err != nil {
			return nil, err
		}
		return open(ctx, st, name)
	}
}

// unlessDone runs a statement unless its batch is committed already. The batch is recorded even if no row changes,
// so that a repeat cannot change rows that came later.
func (e *edit) unlessDone(ctx context.Context, tag string, do func(context.Context) (int64, plan.Node, error)) (n int64, rows plan.Node, err error) {
	if e.batch == nil {
		return do(ctx)
	}
	if done, ok := e.target.Table.Committed().AppVersion(e.batch.AppID); ok && done >= e.batch.Version {
		e.st.Notice("skipping the write: table %s has version %d of application %q", e.target.Table.Name, done, e.batch.AppID)
		if e.returning != nil {
			rows = &plan.Values{Cols: e.returning.Columns()}
		}
		return 0, rows, nil
	}
	if n, rows, err = do(ctx); err != nil {
		return 0, nil, err
	}
	change := txn.Change{Actions: []deltalog.Action{e.batch}}
	if !e.target.Table.Dirty() {
		change.Operation, change.Parameters = strings.Replace(tag, "INSERT 0", "WRITE", 1), deltalog.TextMap{}
	}
	return n, rows, e.target.Stage(change)
}
