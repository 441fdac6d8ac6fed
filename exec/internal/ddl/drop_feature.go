package ddl

import (
	"context"
	"strconv"
	"strings"

	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

const dropFeatureOperation = "DROP FEATURE"

func (a *alteration) dropFeature(ctx context.Context, action *ast.DropFeature) error {
	s, name := a.target.Snapshot, action.Name.Name
	has, isProtection := s.HasFeature(name), strings.EqualFold(name, deltalog.CheckpointProtection)
	switch {
	// As in Spark, the statement that dropped a feature is run again to truncate the history.
	case action.TruncateHistory && s.HasFeature(deltalog.CheckpointProtection) && (isProtection || !has && deltalog.LeavesTraces(name)):
		return a.truncateHistory(ctx)
	case !has:
		return sqlerr.New(sqlerr.UndefinedObject, "[DELTA_FEATURE_DROP_FEATURE_NOT_PRESENT] table %s does not have the feature %s", a.target.Name(), name)
	case isProtection:
		return sqlerr.New(sqlerr.InvalidParameterValue,
			"[DELTA_FEATURE_CAN_ONLY_DROP_CHECKPOINT_PROTECTION_WITH_HISTORY_TRUNCATION] the feature %s can be dropped only with TRUNCATE HISTORY", name)
	case action.TruncateHistory && !deltalog.LeavesTraces(name):
		return sqlerr.New(sqlerr.InvalidParameterValue,
			"[DELTA_FEATURE_DROP_HISTORY_TRUNCATION_NOT_ALLOWED] TRUNCATE HISTORY is only for dropping a feature that readers must know, not %s", name)
	case strings.EqualFold(name, deltalog.WriteThroughDeltad):
		return a.share(ctx)
	}
	if err := a.removeFeature(ctx, name, false); err != nil {
		return err
	}
	if action.TruncateHistory {
		a.ex.Warn("the feature %s is dropped, but the history stays for those who are using it: run this statement again after %s to truncate it",
			name, a.m.TruncationDelay())
	}
	return nil
}

// removeFeature stages the new files, the definition and the protocol together, so that no version is left in between.
func (a *alteration) removeFeature(ctx context.Context, name string, truncated bool) error {
	t := a.target
	drop, err := t.Snapshot.PlanDrop(name)
	if err != nil {
		return err
	}
	change := txn.Change{Operation: dropFeatureOperation, Parameters: deltalog.TextMap{"featureName": drop.Feature, "truncateHistory": strconv.FormatBool(truncated)}}
	t.AllFiles() // a file that another engine adds meanwhile may use the feature
	switch {
	case drop.Unmaps:
		a.m = drop.Metadata
		err = a.rewrite(ctx, rewriting{operation: change.Operation, parameters: change.Parameters, values: func(old []*plan.Column) ([]plan.Expr, error) {
			return plan.Refs(old), nil
		}})
	case len(drop.Tainted) > 0:
		a.ex.Progress.Done("rewriting %d files of table %s", len(drop.Tainted), t.ShortName())
		edit := table.Edit{Removed: drop.Tainted}
		edit.Added, err = t.Files(ctx, t.Copies(edit.Removed).Scan)
		change.Actions, change.Metrics = edit.Actions(false), table.OutputMetrics(edit.Added)
	}
	if err != nil {
		return err
	}
	change.Actions = append(change.Actions, drop.Metadata, drop.Protocol)
	return a.stageAndReopen(ctx, change)
}

// stageAndReopen is stage for a change that brings its own definition, which the statement's next action must see.
func (a *alteration) stageAndReopen(ctx context.Context, change txn.Change) error {
	if err := a.stage(ctx, change); err != nil {
		return err
	}
	target, err := write.NewTarget(a.ex, a.target.Table)
	if err == nil {
		a.target = target
	}
	return err
}

// truncateHistory deletes the versions that need dropped features, and with them the need to protect checkpoints.
func (a *alteration) truncateHistory(ctx context.Context) error {
	tb := a.target.Table
	if tb.Dirty() {
		return sqlerr.New(sqlerr.ActiveSQLTransaction, "cannot truncate the history of table %s while it has uncommitted changes", tb.Name)
	}
	gone, err := tb.Log().TruncateHistory(ctx, tb.Committed())
	if err != nil {
		return err
	} else if !gone {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState,
			"[DELTA_FEATURE_DROP_HISTORICAL_VERSIONS_EXIST] the history of table %s can be truncated only %s after its last feature was dropped", tb.Name, a.m.TruncationDelay()).
			WithHint("If nobody uses the older versions, shorten the wait with the table property delta.dropFeatureTruncateHistory.retentionDuration.")
	}
	return a.removeFeature(ctx, deltalog.CheckpointProtection, true)
}
