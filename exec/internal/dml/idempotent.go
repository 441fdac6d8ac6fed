package dml

import (
	"context"
	"strconv"
	"strings"

	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// batchOf returns the application and version that the session gives its writes, or nil.
func batchOf(ex *run.Execution) (*deltalog.Txn, error) {
	app, version := ex.Settings.Get(settings.TxnAppID), ex.Settings.Get(settings.TxnVersion)
	if app == "" && version == "" {
		return nil, nil
	} else if app == "" || version == "" {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "[DELTA_INVALID_IDEMPOTENT_WRITES_OPTIONS] set both %s and %s, or neither",
			settings.TxnAppID.Name, settings.TxnVersion.Name)
	}
	n, err := strconv.ParseInt(version, 10, 64)
	return &deltalog.Txn{AppID: app, Version: n}, err
}

// unlessDone runs a statement unless its batch is committed already. The batch is recorded even if no row changes,
// so that a repeat cannot change rows that came later.
func (e *edit) unlessDone(ctx context.Context, ex *run.Execution, tag string, do runFunc) (n int64, rows plan.Node, _ error) {
	batch, err := batchOf(ex)
	if err != nil {
		return 0, nil, err
	}
	t, err := e.target.Open(ex)
	if err != nil {
		return 0, nil, err
	} else if batch == nil {
		return do(ctx, ex, t)
	}
	if done, ok := t.Table.Committed().AppVersion(batch.AppID); ok && done >= batch.Version {
		ex.Notice("skipping the write: table %s has version %d of application %q", t.Name(), done, batch.AppID)
		if e.returning != nil {
			rows = &plan.Values{Cols: e.returning.Columns()}
		}
		return 0, rows, nil
	}
	if n, rows, err = do(ctx, ex, t); err != nil {
		return 0, nil, err
	}
	change := txn.Change{Actions: []deltalog.Action{batch}}
	if !t.Table.Dirty() {
		change.Operation, change.Parameters = strings.Replace(tag, "INSERT 0", "WRITE", 1), deltalog.TextMap{}
	}
	return n, rows, t.Stage(change)
}
