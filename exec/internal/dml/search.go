package dml

import (
	"context"

	"deltad/exec/internal/run"
	"deltad/exec/internal/write"
	"deltad/internal/sql/plan"
)

// search is how an UPDATE, a DELETE or a MERGE finds the rows that it changes.
type search struct {
	old *plan.Scan
	// rows joins the target with other, which may be nil, by a condition.
	rows, other plan.Node
	condition   plan.Expr
	// query has the columns of rows that the statement goes on with.
	query plan.Node
}

func (e *edit) newSearch(old *plan.Scan, m match, needed []*plan.Column) *search {
	return &search{old: old, rows: m.rows, other: m.from, condition: m.condition, query: e.with(plan.Pick(m.rows, needed...))}
}

// searching is plan for a statement that has a search.
func (e *edit) searching(tag string, s *search, do runFunc) *run.Plan {
	p := e.plan(tag, e.with(s.rows), do)
	p.Search = s.query
	return p
}

// find returns the rows. The cluster finds them at once. Without one they are a plan that reads as few files as it can.
func (e *edit) find(ctx context.Context, ex *run.Execution, s *search, cluster run.Cluster) (plan.Node, error) {
	if cluster != nil {
		return cluster.Search(ctx, s.query, ex.Scans.Of(s.old))
	}
	e.narrow(ctx, ex, ex.Scans.Of(s.old), s.rows, s.other, s.condition)
	return s.rows, nil
}

// overFound returns a pipeline over the rows of a search.
func (e *edit) overFound(ctx context.Context, ex *run.Execution, s *search, cluster run.Cluster, pipeline *write.Pipeline) (*write.Pipeline, error) {
	found, err := e.find(ctx, ex, s, cluster)
	if err != nil || found == s.rows {
		return pipeline, err
	}
	return pipeline.Over(s.rows, found), nil
}
