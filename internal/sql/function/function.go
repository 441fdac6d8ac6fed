// Package function is the one table of functions and operators. An entry gives a function's names, dialects,
// signature, volatility, translation for each engine and documentation. What is not in the table does not exist.
package function

import (
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/coerce"
	"deltad/internal/sql/plan"
)

// Kind tells where a function may be called.
type Kind uint8

// The kinds of function.
const (
	Scalar     Kind = iota
	Aggregate       // also serves as a window function
	OrderedSet      // an aggregate whose last argument comes from WITHIN GROUP
	Window
	Set // returns an array, whose elements become rows
)

// Env is what functions know of the session.
type Env struct {
	coerce.Rules
	User, SessionUser, Database, Schema string
	Setting                             func(name string) (string, bool)
	Groups                              func() []string
}

// entry is one signature of a function. Several entries of one name are overloads: the one whose parameters the
// arguments reach most cheaply wins, and of equals the first.
type entry struct {
	names         []string
	signature     string
	duckdb, spark string
	sparkQuery    string
	doc           string
	kind          Kind
	dialects      []ast.Dialect // nil for both
	isVolatile    bool
	mayGrow       bool
	rule          rule

	params   []param
	variadic bool
	labels   []string // the names of the parameters, if a call may use them
	result   string
}

// A rule finishes a call whose arguments have their parameters' types, where templates alone cannot.
type rule func(*call) error

// same stands for the template that passes the arguments to the engine's function of the entry's first name.
const same = "="

// fn makes an entry from its names, signature (see parseSignature), templates (see plan.Expand) and one line of
// documentation, which an overload may leave empty. An empty Spark template keeps it out of stored expressions
// and off a cluster.
func fn(names, signature, duckdb, spark, doc string) *entry {
	e := &entry{names: strings.Fields(names), signature: signature, duckdb: duckdb, spark: spark, doc: doc}
	e.parseSignature()
	return e
}

func (e *entry) postgres() *entry { e.dialects = []ast.Dialect{ast.Postgres}; return e }

func (e *entry) sparkOnly() *entry { e.dialects = []ast.Dialect{ast.Spark}; return e }

// inQuery gives the template for queries on Spark, where there is none that could also be stored.
func (e *entry) inQuery(template string) *entry { e.sparkQuery = template; return e }

func (e *entry) volatile() *entry { e.isVolatile = true; return e }

func (e *entry) grows() *entry { e.mayGrow = true; return e }

func (e *entry) with(r rule) *entry { e.rule = r; return e }

// computedBy gives the implementation in Go, after any rule. One that changes the DuckDB template drops it, unless by respell.
func (e *entry) computedBy(k *plan.Kernel) *entry {
	finish := e.rule
	return e.with(func(c *call) error {
		if c.Implement(k); finish == nil {
			return nil
		}
		return finish(c)
	})
}

// respell changes the DuckDB template to one that gives the same wherever the call's kernel gives anything.
func (c *call) respell(template string) {
	k := c.InGo()
	c.DuckDB = template
	c.Implement(k)
}

func (e *entry) named(params string) *entry { e.labels = strings.Fields(params); return e }

// section is a part of the table and of the reference.
type section struct {
	title   string
	kind    Kind
	entries []*entry
}

func sections() []section {
	return []section{
		{"Arithmetic operators", Scalar, arithmetic()},
		{"Mathematics", Scalar, mathematics()},
		{"Conditionals", Scalar, conditionals()},
		{"Strings", Scalar, stringFunctions()},
		{"Encodings and digests", Scalar, encodings()},
		{"Quoting", Scalar, quoting()},
		{"Patterns", Scalar, append(patterns(), regularExpressions()...)},
		{"Date and time operators", Scalar, timeOperators()},
		{"Dates and times", Scalar, append(timeFunctions(), calendarFunctions()...)},
		{"Formatting times and numbers", Scalar, formatting()},
		{"Spark's patterns", Scalar, sparkFormatting()},
		{"Spark's numbers", Scalar, sparkMathematics()},
		{"Spark's texts and bytes", Scalar, sparkTexts()},
		{"Spark's regular expressions", Scalar, sparkRegexps()},
		{"Spark's times", Scalar, sparkTimes()},
		{"Spark's intervals", Scalar, sparkIntervals()},
		{"Arrays", Scalar, append(arrays(), arrayTools()...)},
		{"Maps and structs", Scalar, append(mapsAndStructs(), mapTools()...)},
		{"JSON", Scalar, slices.Concat(jsonFunctions(), jsonChanges(), jsonBuilders())},
		{"JSON paths", Scalar, jsonPaths()},
		{"Spark's JSON and CSV in strings", Scalar, sparkText()},
		{"Variants", Scalar, variantFunctions()},
		{"Enums", Scalar, enumFunctions()},
		{"Network addresses", Scalar, networkFunctions()},
		{"The extension citext", Scalar, citextFunctions()},
		{"The extensions pgcrypto and uuid-ossp", Scalar, cryptoFunctions},
		{"The extensions pg_cron and pg_stat_statements", Scalar, jobFunctions()},
		{"Session", Scalar, sessionFunctions()},
		{"Settings, waiting and advisory locks", Scalar, serverFunctions()},
		{"Sequences", Scalar, sequenceFunctions()},
		{"The catalog", Scalar, catalogFunctions()},
		{"Set-returning functions of the catalog", Set, catalogSets()},
		{"Aggregates", Aggregate, aggregates()},
		{"Aggregates of Spark's", Aggregate, sparkAggregates()},
		{"Aggregates of JSON", Aggregate, jsonAggregates()},
		{"Ordered-set aggregates", OrderedSet, orderedSets()},
		{"Spark's aggregates of intervals", Aggregate, sparkIntervalAggregates()},
		{"Spark's ordered-set aggregates", OrderedSet, sparkOrderedSets()},
		{"Window functions", Window, windowFunctions()},
		{"Time windows", Scalar, timeWindows()},
		{"Set-returning functions of text", Set, textSets()},
		{"Set-returning functions of JSON", Set, append(jsonSets(), jsonPathSets()...)},
		{"Set-returning functions", Set, setFunctions()},
	}
}

// table holds the entries by dialect and name. init fills it because rules, which it holds, look up other functions.
var table [2]map[string][]*entry

func init() {
	for _, dialect := range []ast.Dialect{ast.Postgres, ast.Spark} {
		table[dialect] = map[string][]*entry{}
	}
	for _, s := range sections() {
		for _, e := range s.entries {
			e.kind = s.kind
			for dialect, byName := range table {
				if e.dialects != nil && !slices.Contains(e.dialects, ast.Dialect(dialect)) {
					continue
				}
				for _, name := range e.names {
					byName[name] = e.addTo(byName[name])
				}
			}
		}
	}
}

// addTo adds an entry to those of a name. One for a single dialect takes the place of one for both with its parameters.
func (e *entry) addTo(overloads []*entry) []*entry {
	i := slices.IndexFunc(overloads, func(shared *entry) bool {
		return shared.dialects == nil && shared.variadic == e.variadic && slices.EqualFunc(shared.params, e.params, func(a, b param) bool { return a.word == b.word })
	})
	if i < 0 || e.dialects == nil {
		return append(overloads, e)
	}
	overloads[i] = e
	return overloads
}

// overloads returns the entries of a name. A name of both an aggregate and a window function means the latter with OVER.
func (env *Env) overloads(name string, over bool) []*entry {
	all := table[env.Dialect][name]
	isWindow := func(e *entry) bool { return e.kind == Window }
	if len(all) == 0 || isWindow(all[0]) == isWindow(all[len(all)-1]) {
		return all
	}
	return slices.DeleteFunc(slices.Clone(all), func(e *entry) bool { return isWindow(e) != over })
}

// KindOf returns the kind of a function; one that does not exist counts as a scalar.
func (env *Env) KindOf(name string, over bool) Kind {
	if all := env.overloads(name, over); len(all) > 0 {
		return all[0].kind
	}
	return Scalar
}

// Bound is a resolved call.
type Bound struct {
	// Expr is a *plan.Call unless the function is a scalar.
	Expr        plan.Expr
	IgnoreNulls bool
	NoDistinct  bool // an aggregate that cannot take DISTINCT
	Unordered   bool // an aggregate to which ORDER BY means nothing
	// Column is the name of a set-returning function's column. With Spread its elements are structs, and their fields
	// are the columns.
	Column string
	Spread bool
	// InFrom, if set, is the name of that column when the call stands in FROM.
	InFrom string
	// Finish, if set, makes the value of an aggregate from the result of Expr.
	Finish func(plan.Expr) (plan.Expr, error)
}
