package bind

import (
	"slices"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

const fileNameFunction = "input_file_name"

// fileName binds input_file_name(). As in Spark it looks into subqueries and views, and is empty for rows of no file.
func (s *site) fileName(e *ast.Call) (plan.Expr, error) {
	if len(e.Args) > 0 || e.Over != nil || e.Filter != nil {
		return nil, errorAt(e, sqlerr.UndefinedFunction, "%s takes no arguments or clauses", fileNameFunction)
	}
	if s.selection == nil {
		return nil, sqlerr.Unsupported("%s outside a SELECT", fileNameFunction).At(e.Position())
	}
	sources := fileSources(s.selection.input)
	if len(sources) == 0 {
		return &plan.Const{Value: types.TextValue("")}, nil
	} else if len(sources) > 1 {
		return nil, sqlerr.Unsupported("%s over more than one table", fileNameFunction).At(e.Position()).
			WithHint("Call it in a subquery of the table that you mean.")
	}
	name := &plan.Column{Name: fileNameFunction, Type: types.Of(types.Text)}
	switch source := sources[0].(type) {
	case *plan.Scan:
		if source.Location == nil {
			source.Location = name
		}
		name = source.Location
	case *plan.Project:
		if i := slices.IndexFunc(source.Outputs, func(o plan.Output) bool { return o.Expr == source.FileName }); i >= 0 {
			name = source.Outputs[i].Column
		} else {
			source.Outputs = append(source.Outputs, plan.Output{Column: name, Expr: source.FileName})
		}
	}
	if !plan.Expose(s.selection.input, sources[0], name) {
		return nil, sqlerr.Unsupported("%s over groups, a WITH query, row security or a view that hides its table", fileNameFunction).At(e.Position()).
			WithHint("Call it in the query that reads the table.")
	}
	return s.ref(name, e.Pos), nil
}

// fileSources returns the nodes whose rows come from files.
func fileSources(n plan.Node) (sources []plan.Node) {
	switch n := n.(type) {
	case *plan.Scan:
		return []plan.Node{n}
	case *plan.Project:
		if n.FileName != nil {
			return []plan.Node{n}
		}
	case *plan.With:
		return fileSources(n.Input)
	case *plan.CTERef, *plan.Barrier:
		return []plan.Node{&plan.Values{}} // it may have files, which are out of reach
	}
	for _, input := range plan.Inputs(n) {
		if sources = append(sources, fileSources(input)...); len(sources) > 1 {
			break
		}
	}
	return sources
}
