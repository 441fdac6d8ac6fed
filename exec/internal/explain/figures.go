package explain

import (
	"strconv"
	"time"
)

func (op *operator) time() time.Duration { return time.Duration(*op.Seconds * float64(time.Second)) }

// absorb counts an operator that PostgreSQL would not show as part of its input.
func (n *Node) absorb(op *operator) *Node {
	if n.Actual != nil && op.Seconds != nil {
		n.Actual.Time += op.time()
	}
	return n
}

// measure gives a node its figures. A scan reads more rows than it yields.
func (n *Node) measure(op *operator, read int64) {
	e, sink := &n.Estimate, len(n.Children) == 1 && (n.Kind == "Materialize" || n.Kind == "Write Files")
	if op.Seconds != nil {
		n.Actual = &Actual{Time: op.time(), Rows: op.Rows, BytesRead: op.Bytes}
	}
	var taken float64
	for i, child := range n.Children {
		taken += float64(child.Estimate.Rows)
		e.Total += child.Estimate.Total
		if i == 0 && n.Kind != "Sort" && n.Kind != "Aggregate" && !sink {
			e.Startup += child.Estimate.Startup
		} else if n.Kind != "Append" {
			e.Startup += child.Estimate.Total
		}
		if n.Actual != nil && child.Actual != nil {
			if n.Actual.Time += child.Actual.Time; sink { // its own rows are only its report
				n.Actual.Rows = child.Actual.Rows
			} else if op.Name == "UNION" && op.Rows == 0 { // rows pass it uncounted
				n.Actual.Rows += child.Actual.Rows
			}
		}
	}
	rows, err := strconv.ParseFloat(op.text("Estimated Cardinality"), 64)
	switch {
	case op.Name == "EMPTY_RESULT":
		rows = 0
	case op.Name == "UNGROUPED_AGGREGATE", err != nil && n.Children == nil:
		rows = 1
	case err != nil, sink, rows == 0 && n.Kind == "Limit":
		rows = taken
	}
	const most = 1 << 62 // the product of a few large tables is beyond any integer
	e.Rows = int64(min(rows, most))
	e.Total += rowCost * max(rows, taken, float64(read))
}
