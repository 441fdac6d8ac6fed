package ddl

import (
	"context"
	"slices"

	"deltad/catalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
)

// complete gives a new routine the list of what it needs.
func complete(_ context.Context, _ *run.Execution, o *catalog.Object) error {
	for _, p := range append(slices.Clone(o.Routine.Params), o.Routine.Result()) {
		if p.Of != catalog.Root && !slices.Contains(o.Needs, p.Of) {
			o.Needs = append(o.Needs, p.Of)
		}
	}
	return nil
}

// checkBody finds the errors in a body that need no call to show.
func checkBody(ctx context.Context, ex *run.Execution, o *catalog.Object) error {
	if !ex.Settings.Bool(settings.CheckBodies) {
		return nil
	}
	_, err := ex.Names.Typed(ctx, o)
	return err
}
