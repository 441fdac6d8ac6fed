package catalog

import (
	"slices"
	"strings"
)

// KindRoutine is a function or a procedure. Routines of one name differ in the types of their arguments.
const KindRoutine Kind = "function"

// Routine is the definition of a function or a procedure, with the settings that it was created under.
type Routine struct {
	Procedure bool    `json:"procedure,omitempty"`
	Params    []Param `json:"params,omitempty"`
	// Returns is spelled as Param.Type, or is void, record or trigger. It is empty where the outputs say it.
	Returns string `json:"returns,omitempty"`
	// ReturnsOf is to Returns what Param.Of is to its Type.
	ReturnsOf ID   `json:"returnsOf,omitempty"`
	Set       bool `json:"set,omitempty"`

	Language Language `json:"language"`
	Body     string   `json:"body"`
	Dialect  string   `json:"dialect"`
	// Atomic tells that its statements stood between BEGIN ATOMIC and END.
	Atomic bool `json:"atomic,omitempty"`
	// Databricks tells that it was written in that spelling. Its types then keep their lengths and scales, it has no
	// overloads, not everyone may call it, and current_user stays the caller.
	Databricks bool `json:"databricks,omitempty"`
	// Catalog and SearchPath are where a body that is bound at its creation finds names. Any other uses the caller's path.
	Catalog    string   `json:"catalog"`
	SearchPath []string `json:"searchPath,omitempty"`

	// Reads lists the tables and views that such a body names, if it is one query.
	Reads []ID `json:"reads,omitempty"`

	// Volatility is pg_proc's letter: i, s or v.
	Volatility string `json:"volatility"`
	Strict     bool   `json:"strict,omitempty"`
	// Definer runs it with its owner's rights.
	Definer bool `json:"definer,omitempty"`
	// Settings are those of its SET clauses, which hold while it runs.
	Settings []RoutineSetting `json:"settings,omitempty"`

	// These are only shown. Parallel is pg_proc's letter, and the empty ones have PostgreSQL's defaults.
	Leakproof bool    `json:"leakproof,omitempty"`
	Parallel  string  `json:"parallel,omitempty"`
	Cost      float64 `json:"cost,omitempty"`
	Rows      float64 `json:"rows,omitempty"`
}

// SpellingSetting stands in a dump for Routine.Databricks, which PostgreSQL's spelling has no words for. Its value is the dialect.
const SpellingSetting = "deltad.databricks_routine"

// Language is that of a routine's body.
type Language string

// The languages.
const (
	// SQLStatements is one or more statements, of which the last gives the result.
	SQLStatements Language = "sql"
	// SQLReturn is the expression or the query after RETURN.
	SQLReturn Language = "return"
	PLpgSQL   Language = "plpgsql"
	// Script is Databricks' BEGIN ... END.
	Script Language = "script"
)

// Param is an input or an output of a routine.
type Param struct {
	Name string `json:"name,omitempty"`
	// Mode is pg_proc's letter: i, o, b for both, v for variadic, or t for a column of RETURNS TABLE.
	Mode string `json:"mode"`
	// Type is a type as SQL spells it. Of, if set, is the enum, domain, table or view that stands in its place, and Type
	// is then empty or, for an array of that, [].
	Type string `json:"type"`
	Of   ID     `json:"of,omitempty"`
	// Default is in the routine's dialect.
	Default string `json:"default,omitempty"`
	Comment string `json:"comment,omitempty"`
}

// RoutineSetting is a SET clause.
type RoutineSetting struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
}

// IsInput reports whether a call gives the parameter a value.
func (p Param) IsInput() bool { return p.Mode == "i" || p.Mode == "b" || p.Mode == "v" }

// IsOutput reports whether the parameter is a part of the result.
func (p Param) IsOutput() bool { return p.Mode == "o" || p.Mode == "b" || p.Mode == "t" }

// HasTypeOf reports whether two parameters have one type.
func (p Param) HasTypeOf(other Param) bool { return p.Type == other.Type && p.Of == other.Of }

// Inputs returns the parameters that tell the routine from the others of its name.
func (r *Routine) Inputs() []Param {
	return slices.DeleteFunc(slices.Clone(r.Params), func(p Param) bool { return !p.IsInput() })
}

// Outputs returns the parameters that make up the result.
func (r *Routine) Outputs() []Param {
	return slices.DeleteFunc(slices.Clone(r.Params), func(p Param) bool { return !p.IsOutput() })
}

// Result returns the type of what the routine returns, or of each element of its set.
func (r *Routine) Result() Param {
	switch outputs := r.Outputs(); {
	case len(outputs) == 1 && !r.Procedure:
		return outputs[0]
	case len(outputs) > 0:
		return Param{Type: "record"}
	case r.Procedure:
		return Param{Type: "void"}
	}
	return Param{Type: r.Returns, Of: r.ReturnsOf}
}

// IsBound reports whether the body's names got their meaning at its creation, so that it needs what they name.
func (r *Routine) IsBound() bool { return r.Atomic || r.Language == SQLReturn }

// IsSQL reports whether the body is plain SQL, without variables.
func (r *Routine) IsSQL() bool { return r.Language == SQLStatements || r.Language == SQLReturn }

// Noun is function or procedure.
func (r *Routine) Noun() string {
	if r.Procedure {
		return "procedure"
	}
	return "function"
}

// routineMark keeps the names of routines apart from the others of their schema, and from their types.
const routineMark = "\x00\x00"

func (r *Routine) keyName(name string) string {
	var types []string
	for _, p := range r.Inputs() {
		types = append(types, p.Of.text()+p.Type)
	}
	return routineMark + name + routineMark + strings.Join(types, ",")
}

// Routines returns those of a name in a schema.
func (s *State) Routines(schema ID, name string) []*Object {
	return slices.Collect(withPrefix(s.names, nameKey(schema, routineMark+name+routineMark)))
}

// AllRoutines returns those of a schema, in the order of their names.
func (s *State) AllRoutines(schema ID) []*Object {
	return slices.Collect(withPrefix(s.names, nameKey(schema, routineMark)))
}
