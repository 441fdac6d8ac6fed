package resolve

import (
	"deltad/catalog"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
)

// ProgramOf reads the body of a routine for the interpreter.
func ProgramOf(o *catalog.Object) (*ast.Program, error) {
	r := o.Routine
	h := parser.Heading{
		Name: o.Name, Dialect: RoutineDialect(r), Trigger: r.Returns == "trigger", Procedure: r.Procedure,
		Set: r.Set, Outputs: len(r.Outputs()) > 0, Void: r.Returns == "void",
	}
	for _, p := range r.Params {
		if p.IsInput() || !r.IsSQL() {
			h.Params = append(h.Params, p.Name)
		}
	}
	switch {
	case r.IsSQL():
		return parser.ParseStatements(r.Body, h, r.Language == catalog.SQLReturn)
	case r.Language == catalog.Script:
		return parser.ParseScript(r.Body, h)
	}
	return parser.ParsePLpgSQL(r.Body, h)
}
