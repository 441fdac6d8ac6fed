package upkeep

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

// deleteBatch is the most files that S3 deletes in one request.
const deleteBatch = 1000

// longestUpload is how long the writer of an unfinished upload is taken to be alive.
const longestUpload = 24 * time.Hour

// VacuumColumns returns the columns of Vacuum.
func VacuumColumns(stmt *ast.Vacuum, dialect ast.Dialect) []*plan.Column {
	if stmt.RetainHours == nil && !stmt.DryRun && dialect == ast.Postgres {
		return nil // this form is also PostgreSQL's, where it returns no rows, and clients insist on that
	}
	return []*plan.Column{run.Col("path", types.Text)}
}

// Vacuum runs VACUUM.
func Vacuum(ctx context.Context, ex *run.Execution, stmt *ast.Vacuum) (*run.Result, error) {
	if stmt.Table == nil {
		return nil, sqlerr.Unsupported("VACUUM without a table").WithHint("It deletes the files of older versions, so name each table.")
	}
	result := run.NewResult(VacuumColumns(stmt, ex.Settings.SQLDialect())...)
	target, err := write.Open(ctx, ex, stmt.Table, catalog.Owns)
	if err != nil {
		return nil, err
	}
	if err := vacuum(ctx, ex, target.Table, stmt, result); err != nil || target.Table.ID == catalog.Root {
		return result, err
	}
	parts := run.NewResult(result.Cols...)
	if stmt.DryRun {
		parts = result
	}
	for _, o := range ex.Txn.Catalog().StateTables(target.Table.ID) {
		part, err := write.OpenObject(ctx, ex, o)
		if err == nil {
			err = vacuum(ctx, ex, part.Table, stmt, parts)
		}
		if err != nil {
			return nil, err
		}
	}
	return result, nil
}

func vacuum(ctx context.Context, ex *run.Execution, tb *txn.Table, stmt *ast.Vacuum, result *run.Result) error {
	if tb.Dirty() {
		return sqlerr.New(sqlerr.ActiveSQLTransaction, "VACUUM cannot run while table %s has uncommitted changes", tb.Name)
	}
	if err := tb.Log().Verify(ctx); err != nil {
		return err
	}
	// Whatever the isolation level, only the latest version says which files are live.
	latest, err := tb.Log().Latest(ctx)
	if err != nil {
		return err
	}
	retention, err := retention(ex, stmt, latest.Metadata())
	if err != nil {
		return err
	}
	p, err := planVacuum(ctx, ex, tb, latest, retention)
	if err == nil && len(p.Delete) > 0 && !tb.IsTemporary() {
		var pinned []*deltalog.Snapshot
		if pinned, err = ex.Txn.Manager().PinnedElsewhere(ctx, tb.Location); len(pinned) > 0 {
			p, err = planVacuum(ctx, ex, tb, latest, retention, pinned...)
		}
	}
	if err != nil {
		return err
	}
	if p.Kept > 0 {
		ex.Notice("VACUUM keeps %d files that a running statement or a shallow clone still needs", p.Kept)
	}
	locations := make([]string, len(p.Delete))
	for i, object := range p.Delete {
		locations[i] = object.Location
	}
	if stmt.DryRun {
		for _, location := range locations {
			result.AddText(location)
		}
		return nil
	}
	result.AddText(tb.Location)
	err = ex.Progress.During("deleting files", func() error {
		var failures []error
		for done := 0; done < len(locations) && ctx.Err() == nil; done += deleteBatch {
			ex.Progress.Done("deleted %d of %d files", done, len(locations))
			failures = append(failures, ex.Txn.Manager().Store.Delete(ctx, tb.Location, locations[done:min(done+deleteBatch, len(locations))]...))
		}
		abandoned := time.Now().Add(-max(retention, longestUpload))
		return errors.Join(append(failures, ctx.Err(), objectstore.AbortUploads(ctx, ex.Txn.Manager().Store, tb.Location, abandoned))...)
	})
	if err != nil || retention > 0 {
		return err
	}
	return tb.PurgeDecisions(ctx)
}

func planVacuum(ctx context.Context, ex *run.Execution, tb *txn.Table, latest *deltalog.Snapshot, retention time.Duration, keep ...*deltalog.Snapshot) (p deltalog.VacuumPlan, err error) {
	needed, err := neededElsewhere(ctx, ex, tb, retention, retention < latest.Metadata().DeletedFileRetention())
	if err != nil {
		return p, err
	}
	err = ex.Progress.During("looking for unused files", func() (err error) {
		p, err = deltalog.PlanVacuum(ctx, latest, deltalog.VacuumOptions{Retention: retention, Keep: append(needed, keep...)})
		return err
	})
	return p, err
}

func retention(ex *run.Execution, stmt *ast.Vacuum, m *deltalog.Metadata) (time.Duration, error) {
	safe := m.DeletedFileRetention()
	if stmt.RetainHours == nil {
		return safe, nil
	}
	hours := *stmt.RetainHours
	if hours < 0 {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "the retention of VACUUM cannot be negative")
	}
	asked := time.Duration(math.Min(hours*float64(time.Hour), math.MaxInt64/2))
	if asked >= safe {
		return asked, nil
	}
	short := fmt.Sprintf("a retention of %g hours is shorter than the table's %g", hours, safe.Hours())
	if ex.Settings.Bool(settings.RetentionCheck) && !ex.Settings.Bool(settings.ParallelDelete) {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "[DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT] %s", short).
			WithHint("If no other engine is reading or writing the table, SET %s = false and run it again.", settings.RetentionCheck.Name)
	}
	ex.Warn("%s: older versions lose their files, and other engines that are reading them will fail", short)
	return asked, nil
}

// neededElsewhere returns the snapshots that running statements read, and those of shallow clones with what they need
// within their own retention or, if the user insists on it, the one given.
func neededElsewhere(ctx context.Context, ex *run.Execution, tb *txn.Table, retention time.Duration, insists bool) ([]*deltalog.Snapshot, error) {
	snapshots := ex.Txn.Manager().Pinned(tb.Location)
	for _, ref := range ex.Names.ClonesOf(tb.Location) {
		clone := ex.Txn.Table(ref)
		if err := clone.Load(ctx); ref.ID == 0 && errors.Is(err, deltalog.ErrNotATable) {
			continue // a clone without a name ends with its folder
		} else if err != nil {
			return nil, fmt.Errorf("cannot tell which files shallow clone %s needs: %w", ref.Name, err)
		}
		if !insists {
			retention = clone.Snapshot().Metadata().DeletedFileRetention()
		}
		needed, err := clone.Snapshot().WithRemoved(ctx, retention)
		if err != nil {
			return nil, err
		}
		snapshots = append(snapshots, needed)
	}
	return snapshots, nil
}
