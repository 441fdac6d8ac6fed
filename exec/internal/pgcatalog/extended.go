package pgcatalog

import (
	"context"
	"slices"
	"strings"

	"deltad/exec/internal/jobs"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
)

// extended is a system with the views of extensions and of the schema deltad. They are in no list of relations, a user's
// own relation hides them, and finding their rows may fail.
type extended struct {
	system
	statements *Statements
	journals   jobs.Journals
}

var extendedSources = map[string]func(*extended) ([]row, error){
	"pg_stat_statements": statementRows, "pg_stat_statements_info": statementsInfo, "job": cronJobs, "job_run_details": cronRuns,
	"jobs": jobRows, "job_runs": runRows, "derived_tables": derivedRows, "expectations": expectationRows,
}

// NewExtended is New with the views of jobs and of past statements.
func NewExtended(ctx context.Context, ex *run.Execution, session *Activity, statements *Statements, journals jobs.Journals) run.System {
	return &extended{system{ex: ex, session: session, ctx: ctx}, statements, journals}
}

// view returns the one that a name ends in, or nil.
func (*extended) view(name ast.Name) *systemTable {
	if last := lower(name.Last().Name); extendedSources[last] != nil {
		return systemTablesByName()[last]
	}
	return nil
}

func (s *extended) Has(name ast.Name, path []string) bool {
	view := s.view(name)
	switch {
	case view == nil:
		return s.system.Has(name, path)
	case len(name) > 3, len(name) == 3 && !s.isCurrent(name[0].Name):
		return false
	case view.schema == publicSchema: // its extension may have been created in any
	case len(name) == 1 && !slices.Contains(path, view.schema), len(name) > 1 && !strings.EqualFold(name[len(name)-2].Name, view.schema):
		return false
	}
	_, err := s.ex.Names.FindRelation(name)
	return err != nil
}

func (s *extended) Relation(name ast.Name, path []string) bind.Relation {
	view := s.view(name)
	if view == nil {
		return s.system.Relation(name, path)
	}
	relation := s.system.Relation(resolve.NameFrom(view.schema, view.name), path)
	if len(name) > 1 {
		relation.Name[1] = name[len(name)-2].Name
	}
	return relation
}

func (s *extended) Prepare(ctx context.Context, root plan.Node) (err error) {
	if s.ctx = ctx; len(s.scans) > 0 {
		plan.Walk(root, func(n plan.Node) {
			if sc := s.scanOf(n); sc != nil && !sc.filled && err == nil && extendedSources[sc.table.name] != nil {
				sc.rows, err = extendedSources[sc.table.name](s)
				sc.filled, sc.count.Value.Int = true, int64(len(sc.rows))
			}
		})
	}
	if err != nil {
		return err
	}
	return s.system.Prepare(ctx, root)
}
