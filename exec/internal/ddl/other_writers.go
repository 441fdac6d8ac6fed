package ddl

import (
	"context"
	"strconv"

	"deltad/deltalog"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sqlerr"
)

// share lets other engines write the table.
func (a *alteration) share(ctx context.Context) error {
	if err := a.target.Share(); err != nil {
		return err
	}
	return a.commit(ctx, "DROP FEATURE", deltalog.TextMap{"featureName": deltalog.WriteThroughDeltad, "truncateHistory": "false"})
}

func sharedIsFixed() *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "property %s cannot be changed directly", write.SharedProperty).
		WithHint("DROP FEATURE %[1]s sets it, and the property 'delta.feature.%[1]s' = 'supported' clears it.", deltalog.WriteThroughDeltad)
}

// settleReplaced applies or discards a commit that another writer overwrote, and that conflicts with what took its place.
func settleReplaced(ctx context.Context, tb *txn.Table, apply bool) error {
	version, unsettled := tb.Snapshot().ReplacedCommit()
	if !unsettled {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "table %s has no replaced commit", tb.Name)
	}
	actions, err := tb.Snapshot().PlanSettlement(ctx, apply)
	if err != nil {
		return err
	}
	change := txn.Change{Operation: "DISCARD REPLACED COMMIT", Actions: actions, Parameters: deltalog.TextMap{"version": strconv.FormatInt(version, 10)}}
	if apply {
		change.Operation = "APPLY REPLACED COMMIT"
	}
	return tb.Stage(change)
}
