// Package explain is the tree of plan nodes that EXPLAIN shows. It makes one from DuckDB's plans and profiles, under the
// user's names, and writes it in PostgreSQL's text and JSON.
package explain

import (
	"time"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// The engines within the server.
const (
	DuckDB = "DuckDB, in this server"
	Go     = "this server, without DuckDB"
	// GoIfPossible is for rows whose checks have not been tried yet.
	GoIfPossible = Go + " unless a rule of the table needs it"
)

// The kinds of Node that mean more than their name.
const (
	Result      = "Result"
	ModifyTable = "ModifyTable"
)

// Node is an operator of a plan.
type Node struct {
	// Kind is PostgreSQL's name for it, where there is one.
	Kind string
	// Operation is that of a ModifyTable, and JoinType that of a join.
	Operation, JoinType string
	// Relation is what it scans or writes. Alias tells two scans of one table apart.
	Relation, Alias string
	// Subplan names rows that other nodes read.
	Subplan string
	// Engine is set on the top node.
	Engine string

	Estimate Estimate
	// Actual is nil unless the plan has run.
	Actual *Actual

	Output  []string
	Details []Detail
	// Scans has that of the node itself and, on the top node, those that the engine's plan does not show.
	Scans    []Scan
	Children []*Node
}

// Estimate is what is expected of a node. Its costs include those of its children.
type Estimate struct {
	Startup, Total float64
	Rows           int64
	Width          int
}

// Actual is what a node did. Its time includes that of its children.
type Actual struct {
	Time time.Duration
	Rows int64
	// BytesRead is that of a scan of files, and Written the number of rows that a ModifyTable changed.
	BytesRead, Written int64
}

// Detail is a property of a node, such as its filter.
type Detail struct {
	Name  string
	Items []string
	// Separator stands between the items of a condition. Without one they are a list.
	Separator string
}

// Scan is a read of a Delta table.
type Scan struct {
	Table string
	// Files is nil for a user who may not know.
	Files *Files
}

// Files is how many files of a version a scan reads.
type Files struct {
	Version     int64
	Chosen, All int
}

// rowCost is the cost of handling one row, as PostgreSQL's cpu_tuple_cost.
const rowCost = 0.01

// Leaf returns a node that makes some rows of the given columns.
func Leaf(kind, engine string, rows int64, columns []*plan.Column) *Node {
	n := &Node{Kind: kind, Engine: engine, Estimate: Estimate{Total: rowCost * float64(rows), Rows: rows, Width: Width(columns)}}
	for _, c := range columns {
		n.Output = append(n.Output, nameOf(c))
	}
	return n
}

// Over returns a node that takes all the rows of some plans before it yields those of the last.
func Over(kind string, plans ...*Node) *Node {
	n := &Node{Kind: kind, Engine: Go, Children: plans}
	for _, p := range plans {
		if p.Engine != Go {
			n.Engine = p.Engine
		}
		p.Engine = ""
		n.Estimate.Total += p.Estimate.Total + rowCost*float64(p.Estimate.Rows)
		n.Estimate.Rows = p.Estimate.Rows
	}
	n.Estimate.Startup = n.Estimate.Total
	return n
}

// Width estimates the bytes of a row from its types alone, as PostgreSQL does without statistics.
func Width(columns []*plan.Column) (width int) {
	for _, c := range columns {
		width += widthOf(c.Type)
	}
	return width
}

func widthOf(t types.Type) int {
	const ofVaryingSize = 32
	if size := int(t.Size()); size > 0 {
		return size
	}
	return ofVaryingSize
}
