package bind

import (
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
)

// Routine is a user's function or procedure, with its types resolved.
type Routine struct {
	ID   uint32
	Name string
	// Params are all of them, in their order.
	Params []Parameter
	// Result is the type of what it returns, or of each element of its set. Several outputs make a record.
	Result                           Parameter
	Procedure, Set, Strict, Volatile bool
	// Databricks tells that it is in that spelling, whose arguments are cast as values for columns are.
	Databricks bool
	// Dialect is that of its defaults and its body.
	Dialect ast.Dialect
}

// Parameter is an input or an output of a Routine.
type Parameter struct {
	Name                    string
	Input, Output, Variadic bool
	// Pseudo is the name of a type that no column can have. Type is then Unknown, unless it is that of the outputs'
	// record, Void for void, or text for refcursor.
	Pseudo  string
	Type    types.Type
	Domain  *types.Domain
	Default string
}

// IsPolymorphic reports whether each call decides its type.
func (p Parameter) IsPolymorphic() bool { return strings.HasPrefix(p.Pseudo, "any") }

// Inputs returns the parameters that get values.
func (r *Routine) Inputs() (inputs []Parameter) {
	for _, p := range r.Params {
		if p.Input {
			inputs = append(inputs, p)
		}
	}
	return inputs
}

// Outputs returns the parameters that make up the result.
func (r *Routine) Outputs() (outputs []Parameter) {
	for _, p := range r.Params {
		if p.Output {
			outputs = append(outputs, p)
		}
	}
	return outputs
}
