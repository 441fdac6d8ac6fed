package catalog

// KindRoutine is a function or a procedure. Routines of one name differ in the types of their arguments.
const KindRoutine Kind = "function"

// Routine is the definition of a function or a procedure, with the settings that it was created under.
type Routine struct {
	Procedure bool    `json:"procedure,omitempty"`
	Params    []Param `json:"params,omitempty"`
	// Returns is spelled as Param.Type, or is void, record or trigger. It is empty where the outputs say it.
	Returns string `json:"returns,omitempty"`
	Set     bool   `json:"set,omitempty"`

	Language Language `json:"language"`
	Body     string   `json:"body"`
	Dialect  string   `json:"dialect"`
	// Catalog and SearchPath are where a body that is bound at its creation finds names. Any other uses the caller's path.
	Catalog    string   `json:"catalog"`
	SearchPath []string `json:"searchPath,omitempty"`

	// Volatility is pg_proc's letter: i, s or v.
	Volatility string `json:"volatility"`
	Strict     bool   `json:"strict,omitempty"`
	// Definer runs it with its owner's rights.
	Definer bool `json:"definer,omitempty"`
	// Settings are those of its SET clauses, which hold while it runs.
	Settings []RoutineSetting `json:"settings,omitempty"`
}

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
	// Type is a type as SQL spells it. Of, if set, is the enum, domain, table or view that stands in its place.
	Type string `json:"type"`
	Of   ID     `json:"of,omitempty"`
	// Default is in the routine's dialect.
	Default string `json:"default,omitempty"`
}

// RoutineSetting is a SET clause.
type RoutineSetting struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
}
