package upkeep

import (
	"context"
	"errors"
	"time"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/jobs"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

const (
	// OPTIMIZE helps if it saves worthFiles files, or frees one part in worthShare of the table from deleted rows.
	worthFiles, worthShare = 4, 10
	// vacuumLooks is how often in a table's retention its folder is listed.
	vacuumLooks = 7
)

// SetOptimization runs ALTER with PREDICTIVE OPTIMIZATION.
func SetOptimization(_ context.Context, ex *run.Execution, stmt *ast.SetOptimization) error {
	o, err := ex.Names.Find(stmt.Kind, stmt.Name)
	if stmt.IfExists && resolve.IsMissing(err) {
		ex.Notice("%s %q does not exist, skipping", stmt.Kind, stmt.Name.String())
		return nil
	} else if err == nil {
		err = ex.Names.Authorize(o, catalog.Owns)
	}
	switch {
	case err != nil:
		return err
	case o.Table == nil && o.Kind != catalog.KindCatalog && o.Kind != catalog.KindSchema:
		return sqlerr.New(sqlerr.WrongObjectType, "%q is a %s, which has no files to optimize", o.Name, o.Kind)
	case ex.Txn.IsTemporary(o), o.Table != nil && !o.Table.Managed:
		return sqlerr.Unsupported("predictive optimization of an external or temporary table").WithHint("Run OPTIMIZE and VACUUM with cron.schedule.")
	}
	return ex.Txn.ChangeCatalog(catalog.SetOptimization{ID: o.ID, Enabled: stmt.Enabled})
}

// Advise does the work of jobs.Host.Advise, by the measures of DescribeFiles.
func Advise(ctx context.Context, ex *run.Execution, o *catalog.Object, vacuumAsked time.Time) (a jobs.Advice, _ error) {
	tb := ex.TableOf(o)
	latest, err := tb.Published(ctx)
	if err != nil {
		return a, err
	}
	if a.Optimize, err = optimizeHelps(latest, targetSize(ex, latest)); err != nil {
		return a, err
	}
	if a.VacuumAsked = time.Since(vacuumAsked) >= latest.Metadata().DeletedFileRetention()/vacuumLooks; !a.VacuumAsked {
		return a, nil
	}
	expired := histogram{}
	err = foreseeVacuum(ctx, ex, tb, latest, expired, histogram{})
	for _, part := range ex.Txn.Catalog().StateTables(o.ID) {
		if err == nil {
			latest, err = ex.TableOf(part).Published(ctx)
		}
		if err == nil {
			err = foreseeVacuum(ctx, ex, ex.TableOf(part), latest, expired, histogram{})
		}
	}
	if a.Vacuum = len(expired) > 0; errors.Is(err, deltalog.ErrUnsupported) {
		err = nil
	}
	return a, err
}

// optimizeHelps is false where a plain OPTIMIZE would undo a ZORDER.
func optimizeHelps(s *deltalog.Snapshot, size int64) (bool, error) {
	projected := histogram{}
	chosen, err := foreseeOptimize(s, size, projected)
	saved, freed := int64(len(chosen)), int64(0)
	for _, class := range projected {
		saved -= class.files
	}
	clustered := len(s.ClusteringPaths()) > 0
	for add := range chosen {
		if !clustered && isOrdered(add) {
			return false, err
		}
		freed += add.Size - liveBytes(add)
	}
	return saved >= worthFiles || freed > s.SizeInBytes()/worthShare, err
}
