package explain

import (
	"encoding/json"
	"fmt"
	"strings"

	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
)

// operator is a node of DuckDB's plan or profile.
type operator struct {
	Name     string           `json:"name"`
	Info     map[string]items `json:"extra_info"`
	Children []*operator      `json:"children"`

	Seconds *float64 `json:"timing"`
	Rows    int64    `json:"intermediate_rows"`
	Bytes   int64    `json:"bytes_scanned"`
}

// items is a property of an operator. DuckDB splits it at line ends, even within a literal.
type items []string

func (list *items) UnmarshalJSON(data []byte) error {
	lines := []string{""}
	if json.Unmarshal(data, &lines[0]) != nil {
		if err := json.Unmarshal(data, &lines); err != nil {
			return err
		}
	}
	first, quotes := 0, 0
	for i, line := range lines {
		if quotes += strings.Count(line, "'"); quotes%2 == 0 || i == len(lines)-1 {
			if item := strings.Join(lines[first:i+1], "\n"); item != "" {
				*list = append(*list, item)
			}
			first = i + 1
		}
	}
	return nil
}

func (op *operator) text(property string) string { return strings.Join(op.Info[property], " ") }

// Query is what the server knows of a query that it has printed for DuckDB.
type Query struct {
	Legend *duckdb.Legend
	// Tables has the scans of Delta tables, also those that the engine was not asked to make.
	Tables []Table
	// Stored names the scratch tables that hold the rows of earlier steps.
	Stored map[string]string
	// Limit is that of the result, or nil. The engine's estimates may ignore it.
	Limit *int64
}

// LimitOf returns the constant LIMIT at the top of a plan, or nil.
func LimitOf(n plan.Node) *int64 {
	switch n := n.(type) {
	case *plan.Project:
		return LimitOf(n.Input)
	case *plan.With:
		return LimitOf(n.Input)
	case *plan.Limit:
		if c, ok := n.Count.(*plan.Const); ok && !c.Value.Null && c.Value.Type.IsInteger() {
			return new(max(c.Value.Int, 0))
		}
	}
	return nil
}

// Table is a Scan, with its node in the plan.
type Table struct {
	Scan
	Node *plan.Scan
	// Relation is its name without the schema.
	Relation string
}

// FromPlan returns the tree of DuckDB's EXPLAIN (FORMAT JSON).
func (q Query) FromPlan(document []byte) (*Node, error) {
	var roots []*operator
	err := json.Unmarshal(document, &roots)
	return q.tree(roots, err)
}

// FromProfile returns the tree of DuckDB's profile of a statement that ran the query.
func (q Query) FromProfile(document []byte) (*Node, error) {
	var profile struct {
		Roots []*operator `json:"operator"`
	}
	err := json.Unmarshal(document, &profile)
	return q.tree(profile.Roots, err)
}

func (q Query) tree(roots []*operator, err error) (*Node, error) {
	if err != nil {
		return nil, fmt.Errorf("reading the engine's plan: %w", err)
	}
	root := Leaf(Result, DuckDB, 1, q.Legend.Outputs)
	names, b := root.Output, newBuilder(q, roots)
	if len(roots) > 0 {
		root, _ = b.node(roots[0])
	}
	root.Engine, root.Output, root.Estimate.Width = DuckDB, names, Width(q.Legend.Outputs)
	if q.Limit != nil {
		root.Estimate.Rows = min(root.Estimate.Rows, *q.Limit)
	}
	for _, t := range q.Tables {
		if !b.shown[t.Node] {
			root.Scans = append(root.Scans, t.Scan)
		}
	}
	return root, nil
}
