package pipeline

import (
	"context"
	"errors"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

func metricOf(e catalog.Expectation, what string) string { return "expectation." + e.Name + "." + what }

// judged adds to some rows a column for each of some expectations, which is true where it is not met.
func (r *refresh) judged(ctx context.Context, rows plan.Node, by []catalog.Expectation) (_ plan.Node, violated []*plan.Column, _ error) {
	var absent, verdicts []plan.Output
	for _, c := range r.target.Columns { // another flow may give it
		if !slices.ContainsFunc(rows.Columns(), func(have *plan.Column) bool { return strings.EqualFold(have.Name, c.Name) }) {
			absent = append(absent, plan.Computed(c.Name, plan.Constant(types.NullOf(c.SQL))))
		}
	}
	rows = plan.Extend(rows, absent...)
	scope := bind.NewScope(bind.Relation{Name: []string{r.object.Name}, Columns: rows.Columns()}, nil)
	for _, e := range by {
		env := r.ex.Env()
		env.Dialect, env.Variable, env.System = resolve.DialectOf(&catalog.View{Dialect: e.Dialect}), nil, nil
		parsed, err := parser.ParseExpr(e.SQL, env.Dialect)
		var condition plan.Expr
		if err == nil {
			condition, err = env.Binder().Condition(ctx, scope, parsed, "EXPECT")
		}
		if failure, ok := errors.AsType[*sqlerr.Error](err); ok {
			failure.Position, failure.Detail = 0, "In expectation "+e.Name+"."
		}
		if err != nil {
			return nil, nil, err
		}
		verdicts = append(verdicts, plan.Computed(e.Name, write.Violates(condition)))
		violated = append(violated, verdicts[len(verdicts)-1].Column)
	}
	return plan.Extend(rows, verdicts...), violated, nil
}

// kept returns some columns of the judged rows that no expectation drops.
func kept(judged plan.Node, by []catalog.Expectation, violated, cols []*plan.Column) plan.Node {
	for i, e := range by {
		if ast.Violation(e.OnViolation) == ast.DropRow {
			judged = &plan.Filter{Input: judged, Condition: &plan.Not{Operand: plan.RefTo(violated[i])}}
		}
	}
	return plan.Pick(judged, cols...)
}

// withoutDropped is expect for rows that were counted when they came.
func (r *refresh) withoutDropped(ctx context.Context, rows plan.Node) (plan.Node, error) {
	dropping := slices.DeleteFunc(slices.Clone(r.object.Derived.Expectations), func(e catalog.Expectation) bool { return ast.Violation(e.OnViolation) != ast.DropRow })
	judged, violated, err := r.judged(ctx, rows, dropping)
	if err != nil {
		return nil, err
	}
	return kept(judged, dropping, violated, rows.Columns()), nil
}

// expect counts how new rows meet the expectations, which name their columns, and returns those that are to be written.
func (r *refresh) expect(ctx context.Context, rows plan.Node) (plan.Node, error) {
	if len(r.object.Derived.Expectations) == 0 {
		return rows, nil
	}
	judged, violated, err := r.judged(ctx, rows, r.object.Derived.Expectations)
	var total int64
	if err == nil {
		judged, total, err = r.store(ctx, judged)
	}
	if err != nil {
		return nil, err
	}
	counter := &plan.Aggregate{Input: judged}
	for _, c := range violated {
		counter.Measures = append(counter.Measures, plan.Counter("count", nil))
		counter.Measures[len(counter.Measures)-1].Filter = plan.RefTo(c)
	}
	counts, err := r.ex.All(ctx, counter)
	if err != nil {
		return nil, err
	}
	for i, e := range r.object.Derived.Expectations {
		failed := counts[0][i].Int
		if failed > 0 && ast.Violation(e.OnViolation) == ast.FailUpdate {
			return nil, r.violation(ctx, e, failed, plan.Pick(&plan.Filter{Input: judged, Condition: plan.RefTo(violated[i])}, rows.Columns()...))
		}
		r.metrics[metricOf(e, "passed")] += total - failed
		r.metrics[metricOf(e, "failed")] += failed
	}
	return kept(judged, r.object.Derived.Expectations, violated, rows.Columns()), nil
}

func (r *refresh) violation(ctx context.Context, e catalog.Expectation, failed int64, rows plan.Node) error {
	err := sqlerr.New(sqlerr.CheckViolation, "[EXPECTATION_VIOLATION] %d new rows of %s %s do not meet expectation %q", failed, r.object.Noun(), r.object.Name, e.Name).
		WithHint("Nothing was refreshed. Mend the rows or the query, or use ON VIOLATION DROP ROW.")
	shown := &plan.Project{Input: plan.First(rows)}
	for _, c := range rows.Columns() {
		if text, err := r.ex.Env().Binder().Cast(plan.RefTo(c), types.Of(types.Text)); err == nil {
			shown.Outputs = append(shown.Outputs, plan.Computed(c.Name, text))
		}
	}
	if first, _ := r.ex.All(ctx, shown); len(first) > 0 { // without it the error still stands
		var values []string
		for _, v := range first[0] {
			values = append(values, map[bool]string{true: "null", false: sqlerr.Shorten(v.Text, 64)}[v.Null])
		}
		err = err.WithDetail("Failing row contains (%s).", strings.Join(values, ", "))
	}
	return err
}

// reportViolations tells the client, so that no row is dropped in silence.
func (r *refresh) reportViolations() {
	for _, e := range r.object.Derived.Expectations {
		fate := "kept"
		if ast.Violation(e.OnViolation) == ast.DropRow {
			fate = "dropped"
		}
		if failed := r.metrics[metricOf(e, "failed")]; failed > 0 {
			r.ex.Notice("rows that do not meet expectation %s, and are %s: %d", e.Name, fate, failed)
		}
	}
}
