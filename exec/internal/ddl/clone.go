package ddl

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

func clone(ctx context.Context, st *run.Statement, stmt *ast.CreateTable, target *write.Target) error {
	if len(stmt.Columns) > 0 || len(stmt.PartitionBy) > 0 || stmt.Comment != nil {
		return sqlerr.Unsupported("giving a clone its own columns, partitioning or comment")
	}
	if stmt.Clone.Shallow && isTemporary(st, target.Table) {
		return temporaryShallowClone()
	}
	shallow := stmt.Clone.Shallow && mayPin(st, stmt.Clone.Source.Name)
	if shallow { // the lock keeps VACUUM from the files until the catalog knows of the clone
		if _, err := st.ProtectedTable(ctx, stmt.Clone.Source.Name); err != nil {
			return err
		}
	}
	source, snapshot, err := st.TableAsOf(ctx, &stmt.Clone.Source)
	if err != nil {
		return err
	}
	switch {
	case source == target.Table:
		return sqlerr.New(sqlerr.InvalidTableDefinition, "cannot clone table %s onto itself", source.Name).WithHint("RESTORE brings back an older version.")
	case shallow && isTemporary(st, source):
		return temporaryShallowClone()
	case source.Dirty() && stmt.Clone.Source.AsOf == nil:
		return sqlerr.Unsupported("cloning table %s while it has uncommitted changes", source.Name).WithHint("COMMIT first.")
	}
	st.Defer(st.Txn.Manager().Pin(snapshot))
	for add := range snapshot.Files() {
		if err := st.CheckFiles(source, snapshot, add); err != nil {
			return err
		}
	}
	if shallow != stmt.Clone.Shallow {
		st.Notice("making a deep clone: only the owner of table %s may keep its files with a shallow one", source.Name)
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
		if err := recordClone(st, target.Table, snapshot); err != nil {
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
	err = target.Stage(txn.Change{Operation: "CLONE", Afresh: true, Actions: p.Actions, Metrics: metrics, Parameters: deltalog.TextMap{
		"source": source.Name, "sourceVersion": strconv.FormatInt(snapshot.Version(), 10), "isShallow": strconv.FormatBool(shallow),
	}})
	if err != nil || !slices.ContainsFunc(stmt.Properties, func(p ast.Option) bool { return isConstraintProperty(p.Key) }) {
		return err
	}
	return checkClone(ctx, st, target.Table)
}

// mayPin reports whether the user may lock a table, and keep it from being dropped and its files from being vacuumed.
func mayPin(st *run.Statement, name ast.Name) bool {
	o, err := st.FindRelation(name)
	return err != nil || st.Authorize(o, catalog.Owns) == nil // a path takes an admin
}

// checkClone checks the constraints of a clone that was given some which its source may not have.
func checkClone(ctx context.Context, st *run.Statement, tb *txn.Table) error {
	cloned, err := write.NewTarget(st, tb)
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
