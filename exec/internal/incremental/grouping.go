package incremental

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Grouping is a GROUP BY or a DISTINCT. Its state has a row for each group: the keys, and then partial aggregates, of
// which the first counts the group's rows.
type Grouping struct {
	q     *Query
	input Input
	from  plan.Node
	keys  []*plan.Column
	// partials are measures over from. results makes each column of the node from the keys and those.
	partials []*plan.Measure
	results  []plan.Output
}

var (
	bigint = types.Of(types.BigInt)
	// part is a call of one of the engine's aggregates in a template.
	part       = regexp.MustCompile(`(\w+)\{([^{}]*)\}`)
	aggregates = []string{"count", "count_if", "sum", "avg", "mean", "min", "max"}
)

// groupingOf returns nil for a node that is none.
func groupingOf(n plan.Node) (*Grouping, Obstacle) {
	a, _ := n.(*plan.Aggregate)
	if union, ok := n.(*plan.SetOp); ok && !union.All {
		a = &plan.Aggregate{Input: &plan.SetOp{All: true, Left: union.Left, Right: union.Right, Cols: union.Cols}, Keys: union.Cols}
	}
	if a == nil {
		return nil, ""
	} else if a.Sets != nil {
		return nil, "grouping sets"
	}
	g := &Grouping{from: a.Input, keys: a.Keys, partials: []*plan.Measure{plan.Counter("count", nil)}, results: plan.Keep(a.Keys)}
	for _, key := range a.Keys {
		if !isPlain(key.Type) {
			return nil, Obstacle("groups by a value of type " + key.Type.Name())
		}
	}
	for _, m := range a.Measures {
		if obstacle := g.split(m); obstacle != "" {
			return nil, obstacle
		}
	}
	return g, ""
}

// isPlain reports whether equal values of a type are the same, and come back from a table as they were.
func isPlain(t types.Type) bool { return isText(t) || isStorable(t) }

func isText(t types.Type) bool {
	return slices.Contains([]types.Kind{types.Varchar, types.Char, types.Enumerated}, t.Kind)
}

func isStorable(t types.Type) bool {
	return !t.Holds(func(t types.Type) bool {
		return !t.IsInteger() && !slices.Contains([]types.Kind{
			types.Bool, types.Real, types.Double, types.Decimal, types.Text, types.Binary, types.Date, types.Time,
			types.Timestamp, types.TimestampTZ, types.UUID, types.Array, types.Struct,
		}, t.Kind)
	})
}

// split computes an aggregate by its own template from partial ones, so that the result has the same digits and errors.
func (g *Grouping) split(m *plan.Measure) (obstacle Obstacle) {
	if m.Distinct {
		return Obstacle(m.Call.Name + " with DISTINCT")
	} else if !slices.Contains(aggregates, m.Call.Name) {
		return Obstacle("the aggregate " + m.Call.Name)
	}
	result := &plan.Call{Result: m.Column.Type}
	operand := func(name, inner string) string {
		c := g.partial(m, name, inner)
		if c == nil {
			obstacle = Obstacle(m.Call.Name + " of type " + m.Call.Args[0].Type().Name())
			return ""
		}
		i := slices.IndexFunc(result.Args, func(e plan.Expr) bool { return plan.Same(e, plan.RefTo(c)) })
		if i < 0 {
			i, result.Args = len(result.Args), append(result.Args, plan.RefTo(c))
		}
		return "$" + strconv.Itoa(i+1)
	}
	result.DuckDB = part.ReplaceAllStringFunc(m.Call.DuckDB, func(call string) string {
		name, inner, _ := strings.Cut(strings.TrimSuffix(call, "}"), "{")
		if name == "avg" || name == "mean" {
			return "(CAST(" + operand("sum", inner) + " AS DOUBLE) / " + operand("count", inner) + ")"
		}
		return operand(name, inner)
	})
	g.results = append(g.results, plan.Output{Column: m.Column, Expr: result})
	return obstacle
}

// partial returns the column of one of the engine's aggregates over the arguments of m, or nil if it cannot be merged.
// Each sum follows its count.
func (g *Grouping) partial(m *plan.Measure, name, inner string) *plan.Column {
	if inner == "$*" && len(m.Call.Args) == 1 {
		inner = "$1"
	}
	t := bigint
	if name != "count" {
		switch t = m.Call.Args[0].Type(); {
		case inner != "$1" || !isPlain(t):
			return nil
		case name == "min" || name == "max":
		case name != "sum":
			return nil
		case t.IsInteger() || t.Kind == types.Decimal:
			t = types.DecimalOf(types.MaxPrecision, t.Scale)
		default:
			t = types.Of(types.Double)
		}
	}
	call := &plan.Call{Name: name, Args: m.Call.Args, Result: t, DuckDB: name + "{" + inner + "}"}
	for _, p := range g.partials {
		if plan.Same(p.Call, call) && (p.Filter == nil) == (m.Filter == nil) && (m.Filter == nil || plan.Same(p.Filter, m.Filter)) {
			return p.Column
		}
	}
	add := func(call *plan.Call) {
		g.partials = append(g.partials, &plan.Measure{Column: &plan.Column{Name: call.Name, Type: call.Result}, Call: call, Filter: m.Filter})
	}
	if name == "sum" {
		add(&plan.Call{Name: "count", Args: call.Args, Result: bigint, DuckDB: "count{$1}"})
	}
	add(call)
	return g.partials[len(g.partials)-1].Column
}

func (g *Grouping) over(rows plan.Node) plan.Node {
	return &plan.Aggregate{Input: rows, Keys: g.keys, Measures: g.partials}
}

// Columns returns new columns for the state, with the names and types that a table gives them.
func (g *Grouping) Columns() []*plan.Column {
	cols := plan.Like(g.over(nil).Columns())
	for i, c := range cols {
		if c.Name = "c" + strconv.Itoa(i+1); isText(c.Type) {
			c.Type = types.Of(types.Text)
		}
	}
	return cols
}

// typed gives rows of the state new columns, of the types that the query has.
func (g *Grouping) typed(state plan.Node) plan.Node {
	return plan.Under(state, plan.Like(g.over(nil).Columns()))
}

// Computed returns the state, made from all rows.
func (g *Grouping) Computed() plan.Node { return plan.Under(g.q.finish(g.over(g.from)), g.Columns()) }

// Set tells the query of the state's rows, and their change.
func (g *Grouping) Set(state Input) {
	results := func(rows func() plan.Node) func() plan.Node {
		if rows == nil {
			return nil
		}
		return func() plan.Node {
			return g.q.finish(&plan.Project{Input: &given{g.over(nil), func() plan.Node { return g.typed(rows()) }}, Outputs: g.results})
		}
	}
	g.input = Input{Now: results(state.Now), Before: results(state.Before), Added: results(state.Added), Removed: results(state.Removed)}
}
