package ddl

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

func clone(ctx context.Context, ex *run.Execution, stmt *ast.CreateTable, target *write.Target) error {
	if len(stmt.Columns) > 0 || len(stmt.PartitionBy) > 0 || stmt.Comment != nil {
		return sqlerr.Unsupported("giving a clone its own columns, partitioning or comment")
	}
	if stmt.Clone.Shallow && isTemporary(ex, target.Table) {
		return temporaryShallowClone()
	}
	shallow := stmt.Clone.Shallow && mayPin(ex, stmt.Clone.Source.Name)
	if shallow { // the lock keeps VACUUM from the files until the catalog knows of the clone
		if err := protect(ctx, ex, stmt.Clone.Source.Name); err != nil {
			return err
		}
	}
	source, snapshot, err := cloneSource(ctx, ex, &stmt.Clone.Source)
	if err != nil {
		return err
	}
	switch {
	case source == target.Table:
		return sqlerr.New(sqlerr.InvalidTableDefinition, "cannot clone table %s onto itself", source.Name).WithHint("RESTORE brings back an older version.")
	case shallow && isTemporary(ex, source):
		return temporaryShallowClone()
	case source.Dirty() && stmt.Clone.Source.AsOf == nil:
		return sqlerr.Unsupported("cloning table %s while it has uncommitted changes", source.Name).WithHint("COMMIT first.")
	}
	ex.Defer(ex.Txn.Manager().Pin(snapshot))
	for add := range snapshot.Files() {
		if err := ex.Scans.CheckFiles(source, snapshot, add); err != nil {
			return err
		}
	}
	if shallow != stmt.Clone.Shallow {
		ex.Notice("making a deep clone: only the owner of table %s may keep its files with a shallow one", source.Name)
	}
	options := deltalog.CloneOptions{Deep: !shallow, Properties: map[string]string{}}
	for _, p := range stmt.Properties {
		if strings.EqualFold(p.Key, table.RulesProperty) {
			return rulesAreFixed().At(p.Position())
		}
		options.Properties[p.Key] = p.Value
	}
	if target.Snapshot.Metadata() != nil {
		target.AllFiles()
	}
	var p deltalog.Plan
	if err := target.Table.Place(ctx, func() (_ []string, err error) {
		p, err = deltalog.PlanClone(ctx, snapshot, target.Snapshot, options)
		return p.Copied, err
	}); err != nil {
		return err
	}
	if shallow {
		if err := recordClone(ex, target.Table, snapshot); err != nil {
			return err
		}
	}
	metrics := txn.Metrics{
		"sourceTableSize": snapshot.SizeInBytes(), "sourceNumOfFiles": int64(snapshot.NumFiles()),
		"numRemovedFiles": p.Removed.Files, "removedFilesSize": p.Removed.Bytes, "numCopiedFiles": 0, "copiedFilesSize": 0,
	}
	if options.Deep {
		metrics["numCopiedFiles"], metrics["copiedFilesSize"] = p.Added.Files, p.Added.Bytes
	}
	err = target.StageCopy(txn.Change{Operation: "CLONE", Afresh: true, Actions: p.Actions, Metrics: metrics, Parameters: deltalog.TextMap{
		"source": source.Name, "sourceVersion": strconv.FormatInt(snapshot.Version(), 10), "isShallow": strconv.FormatBool(shallow),
	}})
	if err == nil {
		err = separate(ctx, ex, target.Table, source.ID)
	}
	if target.Snapshot = target.Table.Snapshot(); err == nil {
		err = target.NoteNeeds()
	}
	if err != nil || !slices.ContainsFunc(stmt.Properties, func(p ast.Option) bool { return isConstraintProperty(p.Key) }) {
		return err
	}
	return checkClone(ctx, ex, target.Table)
}

// separate keeps a new clone from sharing its source's sequences and foreign keys.
func separate(ctx context.Context, ex *run.Execution, clone *txn.Table, source catalog.ID) error {
	if len(table.Needs(clone.Snapshot().Metadata())) == 0 && len(ex.Txn.Catalog().Referrers(clone.ID)) == 0 {
		return nil
	}
	target, err := write.NewTarget(ex, clone)
	if err != nil {
		return err
	}
	a := newAlteration(ex, target)
	if err := a.standApart(ctx, source, true); err != nil {
		return err
	}
	if err := a.commit(ctx, "", nil); err != nil {
		return err
	}
	return target.CheckReplaced(ctx)
}

// mayPin reports whether the user may lock a table, and keep it from being dropped and its files from being vacuumed.
func mayPin(ex *run.Execution, name ast.Name) bool {
	o, err := ex.Names.FindRelation(name)
	return err != nil || ex.Names.Authorize(o, catalog.Owns) == nil // a path takes an admin
}

// checkClone checks the constraints of a clone that was given some which its source may not have.
func checkClone(ctx context.Context, ex *run.Execution, tb *txn.Table) error {
	cloned, err := write.NewTarget(ex, tb)
	if err != nil {
		return err
	}
	if err := cloned.CheckRules(ctx); err != nil {
		return err
	}
	return cloned.ValidateKeys(ctx)
}

func temporaryShallowClone() error {
	return sqlerr.New(sqlerr.InvalidTableDefinition, "a shallow clone and its source cannot be temporary tables").WithHint("Use DEEP CLONE.")
}

// protect keeps other sessions from changing or vacuuming a table until the transaction ends. Unlike
// run.Execution.LockedTable it needs no right to write to the table's folder.
func protect(ctx context.Context, ex *run.Execution, name ast.Name) error {
	ref, err := ex.Names.FindTable(name, catalog.MaySelect)
	if err != nil {
		return err
	}
	if err := ex.Txn.Table(ref).Protect(ctx); err != nil {
		return err
	}
	return ex.Txn.CatchUp(ctx)
}

// cloneSource returns a table, and the version of it that is to be cloned.
func cloneSource(ctx context.Context, ex *run.Execution, name *ast.TableName) (tb *txn.Table, snapshot *deltalog.Snapshot, err error) {
	if name.AsOf == nil {
		if tb, err = ex.Table(ctx, name.Name, catalog.MaySelect); err != nil {
			return nil, nil, err
		}
		return tb, tb.Snapshot(), nil
	}
	ref, err := ex.Names.FindTable(name.Name, catalog.MaySelect)
	if err != nil {
		return nil, nil, err
	}
	err = ex.Bind(ctx, run.ToRun, func(r *resolve.Resolver) (err error) {
		snapshot, err = r.Version(ctx, ref, name.AsOf)
		return err
	})
	return ex.Txn.Table(ref), snapshot, err
}
