package run

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"deltad/exec/internal/explain"
	"deltad/exec/internal/scan"
	"deltad/exec/internal/txn"
	"deltad/internal/engine"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/eval"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

func (l local) Explain(ctx context.Context, n plan.Node) (*explain.Node, error) {
	ex := l.ex
	n, found, err := ex.lookUpScans(ctx, n)
	if err != nil {
		return nil, err
	}
	if rows, ok := eval.Rows(n); ok {
		return ex.withLookups(explain.Leaf(explain.Result, explain.Go, int64(len(rows)), n.Columns()), found), nil
	}
	ex.Scans.ChooseForLimit(ctx, n)
	var query explain.Query
	sql, err := ex.print(ctx, n, &query)
	if err != nil {
		return nil, err
	}
	ex.SkipQueue()
	rows, err := ex.allOf(ctx, duckdb.Explain(sql), types.Of(types.Text), types.Of(types.Text))
	if err != nil {
		return nil, err
	}
	top, err := query.FromPlan([]byte(rows[0][1].Text))
	if err != nil {
		return nil, err
	}
	return ex.withLookups(top, found), nil
}

// withLookups puts under a plan the scans whose rows it was given as constants.
func (ex *Execution) withLookups(top *explain.Node, found []scan.Found) *explain.Node {
	for _, f := range found {
		node := explain.Leaf("Index Scan", "", 1, nil)
		node.Relation, node.Estimate.Width = ex.RelationName(f.Table.Ref), explain.Width(f.Columns())
		if top.Actual != nil {
			node.Actual = &explain.Actual{Rows: int64(f.Rows)}
		}
		if ex.Names.MayRead(f.Table.Ref) {
			key := explain.Detail{Name: "Index Key"}
			for _, column := range f.Key.Columns {
				key.Items = append(key.Items, f.Scan.Fields[column].Logical)
			}
			node.Details = []explain.Detail{key}
		}
		top.Children = append(top.Children, node)
	}
	return top
}

// Tables chooses the files of an execution's copy of a plan, and returns its scans as EXPLAIN tells them.
func (ex *Execution) Tables(ctx context.Context, n plan.Node) (tables []explain.Table) {
	var sources []*scan.Source
	chosen, _ := ex.Scans.Choose(ctx, n) // printing the plan says what is wrong
	for _, source := range chosen {
		if slices.Contains(sources, source) {
			continue
		}
		sources = append(sources, source)
		files := &explain.Files{Version: source.Snapshot.Version(), All: source.Snapshot.NumFiles()}
		for _, add := range source.Files {
			if add != nil {
				files.Chosen++
			}
		}
		tables = append(tables, explain.Table{
			Scan: explain.Scan{Table: source.Table.Name, Files: files}, Node: source.Scan, Relation: ex.RelationName(source.Table.Ref),
		})
	}
	return tables
}

// RelationName returns a table's name without its schema.
func (ex *Execution) RelationName(ref txn.Ref) string {
	if o := ex.Txn.Catalog().Get(ref.ID); o != nil {
		return o.Name
	}
	return ref.Name
}

// maxSteps bounds the steps that a profile keeps. A write may take one for each partition.
const maxSteps = 100

// profile is the steps of a statement that runs under EXPLAIN ANALYZE: the plans that it has run, in order.
type profile struct {
	steps []*explain.Node
	count int
	// stored names the step that has made each scratch table.
	stored map[string]string
	// printed is the query that conn was last given, or nil if that is no step.
	printed *explain.Query
	conn    *engine.Conn
	err     error
	// found has the lookups for the next step, which finish puts under that.
	found  []scan.Found
	finish func(*explain.Node, []scan.Found) *explain.Node
}

// Profile calls run, and returns the first plans that the statement ran meanwhile, with their figures, and the number of all.
// What the statement has stored is gone afterwards.
func (ex *Execution) Profile(run func() error) (steps []*explain.Node, count int, _ error) {
	p := &profile{stored: map[string]string{}, finish: ex.withLookups}
	ex.profile = p
	defer func() {
		ex.profile = nil
		ex.engine.release() // which ends its profiling
	}()
	if err := run(); err != nil {
		return nil, 0, err
	}
	p.collect()
	return p.steps, p.count, p.err
}

// IsProfiled reports whether the statement runs under Profile.
func (ex *Execution) IsProfiled() bool { return ex.profile != nil }

// printStep is Print under Profile.
func (ex *Execution) printStep(ctx context.Context, n plan.Node) (string, error) {
	p, query := ex.profile, &explain.Query{Stored: ex.profile.stored}
	conn, err := ex.Conn(ctx)
	if err == nil && !conn.IsProfiling() {
		var folder string
		if folder, err = ex.Txn.ScratchPath(); err == nil { // it outlasts a child, whose last step is collected later
			err = conn.StartProfiling(ctx, folder)
		}
	}
	if err != nil {
		return "", err
	}
	if n, err = ex.lookUp(ctx, n); err != nil {
		return "", err
	}
	var sql string
	ex.unprofiled(func() { sql, err = ex.print(ctx, n, query) })
	p.printed, p.conn = query, conn
	_, stale := conn.TakeProfile()
	return sql, cmp.Or(err, stale)
}

// unprofiled does work that only prepares a step, such as computing a constant or storing a long list.
func (ex *Execution) unprofiled(work func()) {
	if p := ex.profile; p != nil {
		p.collect()
		ex.profile, p.printed = nil, nil
		defer func() { ex.profile = p }()
	}
	work()
}

// collect takes the figures of the statement that DuckDB ran last, which the next one would overwrite. It returns the
// name of that step, if there was one.
func (p *profile) collect() string {
	if p == nil || p.printed == nil {
		return ""
	}
	document, err := p.conn.TakeProfile()
	var step *explain.Node
	if document != nil && err == nil {
		step, err = p.printed.FromProfile(document)
	}
	if p.err = cmp.Or(p.err, err); step == nil {
		return ""
	}
	return p.add(step)
}

func (p *profile) add(step *explain.Node) string {
	step, p.found = p.finish(step, p.found), nil
	p.count++
	name := "step_" + strconv.Itoa(p.count)
	if step.Subplan = "CTE " + name; p.count <= maxSteps {
		p.steps = append(p.steps, step)
	}
	return name
}

// noteStored is told that the last statement has made a scratch table.
func (p *profile) noteStored(table string) {
	if p != nil {
		p.stored[table] = p.collect()
	}
}

// evalRows is eval.RowsWith, as a step of the profile if there is one.
func (ex *Execution) evalRows(n plan.Node, handOver eval.Engine) (_ [][]types.Value, done bool) {
	if c := ex.calls; c != nil {
		end, outer := ex.Remember(), c.inGo
		c.inGo = true
		defer func() { c.inGo = outer; end(!done) }()
	}
	if ex.profile == nil {
		return eval.RowsWith(n, handOver)
	}
	ex.profile.collect()
	start, where, noted := time.Now(), explain.Go, handOver
	if handOver != nil {
		noted = func(call *plan.Call) (types.Value, bool) {
			where = explain.DuckDB
			return handOver(call)
		}
	}
	rows, ok := eval.RowsWith(n, noted)
	if ok {
		step := explain.Leaf(explain.Result, where, int64(len(rows)), n.Columns())
		step.Actual = &explain.Actual{Time: time.Since(start), Rows: int64(len(rows))}
		ex.profile.add(step)
	}
	return rows, ok
}
