package load

import (
	"context"
	"maps"
	"strings"

	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/trigger"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
)

func sameName(a, b string) bool { return strings.EqualFold(a, b) }

// bindByName sends each column of a plan to the table's column of that name, but for the position of a
// place, which may be nil.
func bindByName(ctx context.Context, t *write.Definition, input plan.Node, at *write.Place) (*write.Pipeline, error) {
	variant := t.NewVariant(nil)
	rows := write.Rows{Input: input, Variants: []write.Variant{variant}, Events: ast.OnInsert}
	for _, c := range input.Columns() {
		if at != nil && c == at.Position {
			rows.Carry = []*plan.Column{c}
			continue
		}
		i, err := t.Column(ast.Ident{Name: c.Name})
		if err != nil {
			return nil, err
		}
		if variant.Values[i], err = t.Supply(i, plan.RefTo(c)); err != nil {
			return nil, err
		}
	}
	pipeline, err := t.Bind(ctx, rows)
	if err == nil && at != nil {
		pipeline.Blame(at)
	}
	return pipeline, err
}

// appendRows stages the rows of a pipeline as part of a change, and returns their number.
func appendRows(ctx context.Context, ex *run.Execution, t *write.Target, pipeline *write.Pipeline, at *write.Place, change txn.Change) (count int64, err error) {
	defer func() { noteWhere(err) }()
	if err := t.Triggers.Begin(ctx, ex); err != nil {
		return 0, err
	}
	err = pipeline.Each(ctx, t, func(ctx context.Context, checked plan.Node, _ int64) (err error) {
		if t.HasKeys() || t.Triggers.HasAfter(ast.OnInsert) {
			if checked, _, err = ex.Store(ctx, checked); err != nil {
				return err
			}
		}
		set := write.ChangeSet{Rows: checked, New: pipeline.Live(checked), Place: at, Fired: []trigger.Rows{pipeline.Changes(checked)}}
		_, err = t.Apply(ctx, set, func(edit table.Edit) txn.Change {
			written, _ := table.RowCount(edit.Added)
			metrics := table.OutputMetrics(edit.Added)
			maps.Copy(metrics, change.Metrics)
			count, change.Metrics = count+written, metrics
			return change
		})
		change.Actions, change.Metrics = nil, nil
		return err
	})
	t.Triggers.End(ex)
	return count, err
}
