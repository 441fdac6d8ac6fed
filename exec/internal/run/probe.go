package run

import (
	"context"
	"errors"
	"slices"
	"time"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// prober is an execution as a resolve.Prober. For a statement that is only described it finds just the columns.
type prober struct {
	ex       *Execution
	withRows bool
}

// Version does not need the table's latest version to be whole.
func (p prober) Version(ctx context.Context, ref txn.Ref, at plan.Expr, position int) (*deltalog.Snapshot, error) {
	tb := p.ex.Txn.Table(ref)
	loadErr := tb.LoadDefinition(ctx)
	damaged, _ := errors.AsType[*deltalog.DamagedCommitError](loadErr)
	if loadErr != nil && (damaged == nil || damaged.Version == 0) {
		return nil, loadErr
	}
	v := types.NullOf(at.Type())
	if p.withRows || !hasParam(at) {
		var err error
		if v, err = p.ex.Evaluate(ctx, at); err != nil {
			return nil, err
		}
	}
	switch {
	case !v.Null && v.Type.IsInteger():
		return tb.Log().At(ctx, v.Int)
	case !v.Null:
		return tb.Log().AtTime(ctx, time.UnixMicro(v.Int))
	case p.withRows:
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "the version or time to travel to is NULL").At(position)
	case damaged != nil:
		return tb.Log().At(ctx, damaged.Version-1)
	}
	return tb.Snapshot(), nil // it is a parameter, or a subquery reads a report, which has no rows yet
}

func hasParam(e plan.Expr) (found bool) {
	plan.WalkAll(e, func(e plan.Expr) {
		_, ok := e.(*plan.Param)
		found = found || ok
	})
	return found
}

func (p prober) Report(ctx context.Context, view *catalog.Object, report ast.Report) (*plan.Values, error) {
	ex := p.ex
	if view != nil {
		ex = ex.Child(ctx, bind.Params{})
		defer ex.Close(ctx)
		ex.Names = ex.Names.ForReportIn(view)
	}
	result, err := ex.session.Report(ctx, ex, report, p.withRows)
	if err != nil {
		return nil, err
	}
	return &result.Values, nil
}

func (p prober) Files(ctx context.Context, location string, options []ast.Option, quiet bool) (resolve.Files, error) {
	ex := p.ex
	if quiet {
		ex = ex.Child(ctx, bind.Params{})
		ex.Notify, ex.Progress, ex.engine = func(sqlerr.Notice) {}, nil, p.ex.engine // the rows may be stored there
		p.ex.Defer(ex.ReleaseFiles)
	}
	return ex.Server.Files(ctx, ex, location, options, p.withRows)
}

func (p prober) NewFiles(ctx context.Context, location string, options []ast.Option) (resolve.Files, error) {
	if p.ex.NewFiles == nil {
		return nil, sqlerr.Unsupported("a stream of files here")
	}
	return p.ex.NewFiles(ctx, location, options, p.withRows)
}

func (p prober) Changes(ctx context.Context, ref txn.Ref, bounds []plan.Expr) (*deltalog.Snapshot, []deltalog.ChangeFile, error) {
	tb := p.ex.Txn.Table(ref)
	if err := tb.LoadDefinition(ctx); err != nil || !p.withRows && slices.ContainsFunc(bounds, hasParam) {
		return tb.Snapshot(), nil, err
	}
	versions := []int64{0, tb.Snapshot().Version()}
	for i, bound := range bounds {
		version, err := p.changeBound(ctx, tb, bound, i == 0)
		if err != nil {
			return nil, nil, err
		}
		if versions[i] = version; i == 1 {
			versions[1] = min(version, tb.Snapshot().Version())
		}
	}
	if latest := tb.Snapshot(); versions[0] > versions[1] && versions[1] == latest.Version() && p.ex.Settings.Bool(settings.ChangesOutOfRange) {
		if p.withRows {
			tb.NoteRead(nil)
		}
		return latest, nil, nil
	} else if versions[0] > versions[1] {
		return nil, nil, sqlerr.New(sqlerr.InvalidParameterValue,
			"[DELTA_INVALID_CDC_RANGE] the changes would start at version %d, after they end at version %d", versions[0], versions[1])
	}
	last, err := tb.Log().At(ctx, versions[1])
	if err != nil || !p.withRows {
		return last, nil, err
	}
	files, err := last.Changes(ctx, versions[0])
	tb.NoteRead(nil)
	return last, files, err
}

// changeBound returns the version itself, or the first commit from a time on, or the last one up to it.
func (p prober) changeBound(ctx context.Context, tb *txn.Table, bound plan.Expr, first bool) (int64, error) {
	v, err := p.ex.Evaluate(ctx, bound)
	switch {
	case err != nil:
		return 0, err
	case v.Null:
		return 0, sqlerr.New(sqlerr.NullValueNotAllowed, "a bound of table_changes is NULL")
	case v.Type.IsInteger():
		return v.Int, nil
	}
	at := time.UnixMicro(v.Int)
	upTo := at
	if first {
		upTo = at.Add(-time.Microsecond)
	}
	switch before, after, err := tb.Log().Around(ctx, upTo); {
	case err != nil:
		return 0, err
	case before != nil && first:
		return before.Version + 1, nil
	case before != nil:
		return before.Version, nil
	case first && (after.Version == 0 || after.Timestamp.Equal(at)):
		return after.Version, nil
	}
	return 0, sqlerr.New(sqlerr.InvalidParameterValue, "the history of table %s does not reach back to %s", tb.Name, at.UTC().Format(time.DateTime))
}
