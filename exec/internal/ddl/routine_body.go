package ddl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// complete binds what is bound at a routine's creation. It gives the routine the list of what it needs and, if it has
// none, the result of its body.
func complete(ctx context.Context, ex *run.Execution, o *catalog.Object) error {
	routine := o.Routine
	var query *ast.Query
	var err error
	if routine.IsBound() {
		if query, err = resolve.BodyQuery(routine); err != nil {
			return err
		}
	}
	var columns []*plan.Column
	err = ex.Bind(ctx, run.ToDescribe, func(r *resolve.Resolver) (err error) {
		columns, err = r.CheckRoutine(ctx, o, query)
		o.Needs, routine.Reads = r.NamedTypes(), r.Named()
		return err
	})
	if err != nil {
		return err
	}
	needs := slices.Concat(o.Needs, routine.Reads, []catalog.ID{routine.ReturnsOf})
	for _, p := range routine.Params {
		needs = append(needs, p.Of)
	}
	o.Needs = nil
	for _, id := range needs {
		switch needed := ex.Txn.Catalog().Get(id); {
		case ex.Txn.IsTemporary(needed) && !ex.Txn.IsTemporary(o):
			return badRoutine("a permanent %s cannot depend on temporary %s", o.Noun(), called(ex, needed))
		case needed == nil, slices.Contains(o.Needs, id), routine.Databricks && slices.Contains(routine.Reads, id): // as there, its tables may go
		default:
			o.Needs = append(o.Needs, id)
		}
	}
	if result := routine.Result(); result.Type != "" || result.Of != catalog.Root {
		return nil
	}
	return deriveResult(ctx, ex, routine, columns)
}

func deriveResult(ctx context.Context, ex *run.Execution, r *catalog.Routine, columns []*plan.Column) error {
	if !r.Set && len(columns) != 1 {
		return badRoutine("the query of a scalar function must have one column")
	}
	for _, c := range columns {
		if c.Type.Holds(types.Type.IsEnum) {
			return badRoutine("function result type must be specified")
		}
		p, err := ex.Names.ParamOf(ctx, ast.RoutineParam{Name: c.Name, Mode: "t", Type: ast.RoutineType{Type: c.Type, Text: c.Type.Spark()}}, true)
		switch {
		case err != nil:
			return err
		case r.Set:
			r.Params = append(r.Params, p)
		default:
			r.Returns = p.Type
		}
	}
	return nil
}

// checkStatements checks a body of SQL that is a string. One query is also bound, unless each call has its own types.
func checkStatements(ctx context.Context, ex *run.Execution, o *catalog.Object) error {
	routine := o.Routine
	query, err := resolve.BodyQuery(routine)
	switch {
	case err != nil:
		return err
	case query == nil:
		return checkLast(routine)
	case routine.IsBound() || routine.Settings != nil || slices.ContainsFunc(routine.Params, func(p catalog.Param) bool { return strings.HasPrefix(p.Type, "any") }):
		return nil
	}
	err = ex.Bind(ctx, run.ToDescribe, func(r *resolve.Resolver) error {
		_, err := r.CheckRoutine(ctx, o, query)
		return err
	})
	if sqlerr.Is(err, sqlerr.InsufficientPrivilege) { // the caller's count
		return nil
	}
	return err
}

// checkLast makes sure that the last statement of a function gives its result.
func checkLast(r *catalog.Routine) error {
	parsed, err := parser.Parse(r.Body, resolve.RoutineDialect(r))
	if err != nil || r.Result().Type == "void" {
		return err
	}
	if len(parsed) > 0 && parser.YieldsRows(parsed[len(parsed)-1].Statement) {
		return nil
	}
	return badRoutine("return type mismatch in function declared to return %s", cmp.Or(r.Result().Type, "record")).
		WithDetail("Function's final statement must be SELECT or INSERT/UPDATE/DELETE RETURNING.")
}

// checkBody finds the errors in a body that need no call to show.
func checkBody(ctx context.Context, ex *run.Execution, o *catalog.Object) error {
	if !ex.Settings.Bool(settings.CheckBodies) {
		return nil
	}
	if o.Routine.Language == catalog.SQLStatements {
		return checkStatements(ctx, ex, o)
	} else if o.Routine.IsSQL() {
		return nil
	}
	_, err := resolve.ProgramOf(o)
	if e, ok := errors.AsType[*sqlerr.Error](err); ok && e.Position > 0 {
		line := strings.Count(o.Routine.Body[:min(e.Position-1, len(o.Routine.Body))], "\n") + 1
		e.Position, e.Where = 0, fmt.Sprintf("compilation of %s %q near line %d", o.Noun(), o.Name, line)
	}
	return err
}
