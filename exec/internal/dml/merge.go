package dml

import (
	"cmp"
	"context"
	"slices"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/trigger"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// merge joins source and target once, and notes for each pair the clause that applies. Those pairs go through the
// write pipeline with one variant for each clause, and are stored; everything else is worked out from them.
type merge struct {
	*edit
	stmt        *ast.Merge
	old         *plan.Scan
	sourceScope *bind.Scope
	// hasSource is true where the pair has a source row, and clause is the number of its clause, from 1.
	hasSource, clause *plan.Column
	on                plan.Expr
	search            *search
	pipeline          *write.Pipeline
	changesKeys       bool
	// seenByTriggers is set if they are given its rows, so that not even a delete may repeat one.
	seenByTriggers bool
}

var mergeNeeds = map[ast.MergeAction]catalog.Privileges{
	ast.MergeInsert: catalog.MayInsert, ast.MergeUpdate: catalog.MayUpdate, ast.MergeDelete: catalog.MayDelete,
}

// Merge binds MERGE.
func Merge(ctx context.Context, r *resolve.Resolver, stmt *ast.Merge) (*run.Plan, error) {
	var need catalog.Privileges
	for _, clause := range stmt.Clauses {
		need |= mergeNeeds[clause.Action]
	}
	need = catalog.MaySelect | cmp.Or(need, catalog.MayUpdate)
	way, err := wayTo(ctx, r, stmt.Table, ast.OnDelete, need)
	if way.Layers != nil || way.Instead != nil || sqlerr.Is(err, sqlerr.ObjectNotInPrerequisiteState) {
		return nil, sqlerr.Unsupported("MERGE into a view")
	} else if err != nil {
		return nil, err
	}
	e, err := start(ctx, r, way, stmt.Table, need, stmt.With, locksTable)
	if err != nil {
		return nil, err
	}
	m := &merge{edit: e, stmt: stmt}
	source, scope, err := e.b.From(ctx, stmt.Source)
	if err != nil {
		return nil, err
	}
	m.sourceScope = scope
	if e.evolves(stmt.SchemaEvolution) {
		if err := m.evolve(ctx); err != nil {
			return nil, err
		}
	}
	read, id := e.readTracked()
	m.old = read.Scan
	target, err := e.target.Guard().Rows(ctx, m.old, m.old.FieldColumns(), catalog.ForSelect, read)
	if err != nil {
		return nil, err
	}
	pairs, err := m.bindPairs(ctx, source, target)
	if err == nil {
		pairs, err = m.guarded(ctx, pairs)
	}
	if err != nil {
		return nil, err
	}

	rows := write.Rows{Input: pairs, ID: id, Carry: []*plan.Column{m.old.File, m.old.Row, m.clause}, Writes: m.writes(ast.MergeInsert, ast.MergeUpdate)}
	if err := m.bindTriggers(ctx, &rows); err != nil {
		return nil, err
	}
	for i, clause := range stmt.Clauses {
		if clause.Action != ast.MergeUpdate && clause.Action != ast.MergeInsert {
			continue
		}
		variant, err := m.bindAction(ctx, clause, plan.Is(m.clause, i+1))
		if err != nil {
			return nil, err
		}
		rows.Variants = append(rows.Variants, variant)
		m.changesKeys = m.changesKeys || e.changesKey(variant, m.old.FieldColumns())
	}
	if m.pipeline, err = e.bindPipeline(ctx, rows, rows.Events, m.old); err != nil {
		return nil, err
	}
	m.pipeline.PassVariants(nil)
	matched := match{rows: rows.Input}
	if !m.has(ast.NotMatchedBySource) { // else every row of the target matters
		matched.from, matched.condition = source, m.on
	}
	m.search = e.newSearch(m.old, matched, m.pipeline.Reads())
	return e.searching("MERGE", m.search, m.run), nil
}

var mergeEvents = map[ast.MergeAction]ast.Events{ast.MergeInsert: ast.OnInsert, ast.MergeUpdate: ast.OnUpdate, ast.MergeDelete: ast.OnDelete}

// bindTriggers finds them, and gives each of the rows its event if one must know that.
func (m *merge) bindTriggers(ctx context.Context, rows *write.Rows) error {
	var set []ast.Assignment
	event := &plan.Case{Else: plan.Constant(types.IntValue(0))}
	for i, clause := range m.stmt.Clauses {
		rows.Events, set = rows.Events|mergeEvents[clause.Action], append(set, clause.Set...)
		event.Whens = append(event.Whens, plan.When{Condition: plan.Is(m.clause, i+1), Result: plan.Constant(types.IntValue(int32(mergeEvents[clause.Action])))})
		if clause.Star != nil && clause.Action == ast.MergeUpdate {
			for _, c := range m.starColumns(clause.Star) {
				set = append(set, ast.Assignment{Target: resolve.NameFrom(c.Name)})
			}
		}
	}
	err := m.edit.bindTriggers(ctx, rows.Events, set)
	if m.seenByTriggers = m.target.Triggers.SeesRows(rows.Events); m.seenByTriggers {
		output := plan.Computed("event", event)
		rows.Input, rows.EventOf = plan.Extend(rows.Input, output), output.Column
	}
	return err
}

func (m *merge) has(match ast.MergeMatch) bool {
	return slices.ContainsFunc(m.stmt.Clauses, func(c ast.MergeClause) bool { return c.Match == match })
}

// scopeFor returns what a kind of clause can see.
func (m *merge) scopeFor(match ast.MergeMatch) *bind.Scope {
	switch match {
	case ast.NotMatched:
		return m.sourceScope
	case ast.NotMatchedBySource:
		return m.scope(m.old.FieldColumns())
	default:
		return m.scope(m.old.FieldColumns()).Join(m.sourceScope)
	}
}

// bindPairs returns the pairs to which a clause with an effect applies.
func (m *merge) bindPairs(ctx context.Context, source, target plan.Node) (_ plan.Node, err error) {
	if m.on, err = m.b.Condition(ctx, m.scopeFor(ast.Matched), m.stmt.On, "ON"); err != nil {
		return nil, err
	}
	marker := plan.Computed("has_source", plan.Constant(types.BoolValue(true)))
	m.hasSource = marker.Column
	join := &plan.Join{Kind: ast.InnerJoin, Left: plan.Extend(source, marker), Right: target, On: m.on}
	switch inserts, bySource := m.has(ast.NotMatched), m.has(ast.NotMatchedBySource); {
	case inserts && bySource:
		join.Kind = ast.FullJoin
	case inserts:
		join.Kind = ast.LeftJoin
	case bySource:
		join.Kind = ast.RightJoin
	}
	number := func(n int) plan.Expr { return plan.Constant(types.IntValue(int32(n))) }
	// Nested, so that a clause's condition is evaluated only on its own kind of pair.
	var byMatch [3]plan.Expr
	for match := range byMatch {
		choice := &plan.Case{Else: number(0)}
		closed := false
		for i, clause := range m.stmt.Clauses {
			if clause.Match != ast.MergeMatch(match) {
				continue
			}
			if closed {
				return nil, sqlerr.New(sqlerr.SyntaxError, "unreachable WHEN clause specified after unconditional WHEN clause").At(clause.Position())
			}
			when := plan.When{Condition: plan.Constant(types.BoolValue(true)), Result: number(i + 1)}
			if closed = clause.Condition == nil; !closed {
				if when.Condition, err = m.b.Condition(ctx, m.scopeFor(clause.Match), clause.Condition, "WHEN"); err != nil {
					return nil, err
				}
			}
			if clause.Action == ast.MergeNothing {
				when.Result = number(0)
			}
			choice.Whens = append(choice.Whens, when)
		}
		if byMatch[match] = choice; len(choice.Whens) == 0 {
			byMatch[match] = choice.Else
		}
	}
	clause := plan.Computed("clause", &plan.Case{Else: byMatch[ast.Matched], Whens: []plan.When{
		{Condition: &plan.IsNull{Operand: plan.RefTo(m.old.Row)}, Result: byMatch[ast.NotMatched]},
		{Condition: &plan.IsNull{Operand: plan.RefTo(m.hasSource)}, Result: byMatch[ast.NotMatchedBySource]},
	}})
	m.clause = clause.Column
	return &plan.Filter{Input: plan.Extend(join, clause), Condition: plan.Above(m.clause, 0)}, nil
}

func (m *merge) run(ctx context.Context, ex *run.Execution, t *write.Target) (int64, plan.Node, error) {
	found, err := m.find(ctx, ex, m.search, ex.ClusterFor(ctx, m.search.query))
	if err == nil && t.Triggers.HasBefore(ast.OnInsert|ast.OnUpdate|ast.OnDelete) { // a repeat could be in another batch
		if found, _, err = ex.Store(ctx, m.with(plan.Pick(found, m.pipeline.Reads()...))); err == nil {
			_, _, err = m.places(ctx, ex, found)
		}
	}
	if err != nil {
		return 0, nil, err
	}
	return eachChecked(ctx, ex, t, m.pipeline.Over(m.search.rows, found), func(ctx context.Context, checked plan.Node, _ int64) (int64, plan.Node, error) {
		return m.write(ctx, ex, t, checked)
	})
}

func (m *merge) write(ctx context.Context, ex *run.Execution, t *write.Target, checked plan.Node) (int64, plan.Node, error) {
	stored, _, err := ex.Store(ctx, m.with(checked))
	if err != nil {
		return 0, nil, err
	}
	places, repeats, err := m.places(ctx, ex, stored)
	if err != nil {
		return 0, nil, err
	}
	byClause, _ := plan.CountRows(stored, m.clause)
	counts, err := ex.All(ctx, byClause)
	if err != nil {
		return 0, nil, err
	}
	byAction := map[ast.MergeAction]int64{ast.MergeDelete: -repeats}
	for _, row := range counts {
		byAction[m.stmt.Clauses[row[0].Int-1].Action] += row[1].Int
	}
	inserted, updated, deleted := byAction[ast.MergeInsert], byAction[ast.MergeUpdate], byAction[ast.MergeDelete]
	_, err = t.Apply(ctx, write.ChangeSet{
		Rows: stored, Source: ex.Scans.Of(m.old), Old: places, Deleted: m.doing(ast.MergeDelete, places), Updated: m.doing(ast.MergeUpdate, places),
		New: m.pipeline.Identified(stored), KeepsKeys: !m.changesKeys, Fired: []trigger.Rows{m.pipeline.Changes(stored)},
		Inserts: m.pipeline.Live(m.doing(ast.MergeInsert, stored)), Updates: m.pipeline.Live(m.doing(ast.MergeUpdate, stored)),
	}, func(edit table.Edit) txn.Change {
		return txn.Change{Operation: "MERGE", Parameters: m.parameters(ex), Metrics: mergeMetrics(edit, inserted, updated, deleted)}
	})
	return inserted + updated + deleted, nil, err
}

// doing returns the pairs whose clause has an action.
func (m *merge) doing(action ast.MergeAction, pairs plan.Node) plan.Node {
	or := &plan.Or{Terms: []plan.Expr{plan.Constant(types.BoolValue(false))}}
	for i, clause := range m.stmt.Clauses {
		if clause.Action == action {
			or.Terms = append(or.Terms, plan.Is(m.clause, i+1))
		}
	}
	return &plan.Filter{Input: pairs, Condition: or}
}

// places returns the target rows that change, each once, and how many pairs repeat one. Repeats are an error, unless
// all that a match does is delete.
func (m *merge) places(ctx context.Context, ex *run.Execution, stored plan.Node) (plan.Node, int64, error) {
	scan := m.old
	changed := &plan.Filter{Input: stored, Condition: &plan.IsNull{Operand: plan.RefTo(scan.Row), Not: true}}
	numbered, n := plan.NumberRows(changed, scan.File, scan.Row)
	repeats, err := ex.Count(ctx, &plan.Filter{Input: numbered, Condition: plan.Above(n, 1)})
	if err != nil || repeats == 0 {
		return changed, 0, err
	}
	if m.seenByTriggers || slices.ContainsFunc(m.stmt.Clauses, func(c ast.MergeClause) bool {
		return c.Match == ast.Matched && (c.Action != ast.MergeDelete || c.Condition != nil)
	}) {
		return nil, 0, sqlerr.New(sqlerr.CardinalityViolation,
			"[DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE] MERGE cannot change a row of %s a second time", m.target.Name()).
			WithHint("Ensure that not more than one source row matches any one target row.")
	}
	return once(changed, scan), repeats, nil
}

func (m *merge) parameters(ex *run.Execution) deltalog.TextMap {
	parameters := deltalog.TextMap{"predicate": ex.PredicateText(m.on)}
	for match, name := range [...]string{"matchedPredicates", "notMatchedPredicates", "notMatchedBySourcePredicates"} {
		actions := []map[string]string{}
		for _, c := range m.stmt.Clauses {
			if c.Match == ast.MergeMatch(match) && c.Action != ast.MergeNothing {
				actions = append(actions, map[string]string{"actionType": [...]string{"", "update", "delete", "insert"}[c.Action]})
			}
		}
		parameters[name] = run.JSONText(actions)
	}
	return parameters
}

func mergeMetrics(r table.Edit, inserted, updated, deleted int64) txn.Metrics {
	return txn.Metrics{
		"numTargetRowsInserted": inserted, "numTargetRowsUpdated": updated, "numTargetRowsDeleted": deleted,
		"numTargetRowsCopied": r.Copied, "numOutputRows": inserted + updated + r.Copied,
		"numTargetFilesAdded": int64(len(r.Added)), "numTargetBytesAdded": table.Bytes(r.Added),
		"numTargetFilesRemoved": int64(len(r.Removed) - len(r.Marked)), "numTargetBytesRemoved": table.Bytes(r.Removed) - table.Bytes(r.Marked),
		"numTargetDeletionVectorsAdded": int64(len(r.Marked)),
	}
}
