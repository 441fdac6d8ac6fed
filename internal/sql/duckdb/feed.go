package duckdb

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"deltad/internal/engine"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// FedColumns returns the columns of a streamed scan that pass through its feed.
func FedColumns(n *plan.Scan) []*plan.Column {
	return slices.DeleteFunc(printedColumns(n), func(c *plan.Column) bool { return c.Type.Kind == types.Void })
}

func printedColumns(n *plan.Scan) []*plan.Column {
	cols := n.Columns()
	for i, f := range n.Fields {
		if f.Unread && f.Bytes == nil {
			cols[i] = nil
		}
	}
	return slices.DeleteFunc(cols, func(c *plan.Column) bool { return c == nil })
}

// fedTypes has one more than FedColumns if those are none, since a table needs a column.
func fedTypes(n *plan.Scan) (columns []types.Type) {
	for _, c := range FedColumns(n) {
		columns = append(columns, c.Type)
	}
	if columns == nil {
		return []types.Type{types.Of(types.Bool)}
	}
	return columns
}

func (p *printer) fed(n *plan.Scan) string {
	var list, shape []string
	fed := FedColumns(n)
	for i, t := range fedTypes(n) {
		c := &plan.Column{}
		if i < len(fed) {
			c = fed[i]
		}
		name := p.field(n, c)
		list, shape = append(list, name+" AS "+p.name(c)), append(shape, name+" "+TypeName(t))
	}
	for _, c := range printedColumns(n) {
		if c.Type.Kind == types.Void {
			list = append(list, cast("NULL", c.Type)+" AS "+p.name(c))
		}
	}
	return fmt.Sprintf("SELECT %s FROM %s(%d, CAST(NULL AS STRUCT(%s)), %d)",
		strings.Join(list, ", "), engine.FeedName, n.Stream.Feed, strings.Join(shape, ", "), EstimateRows(n.Files))
}

// FeedPart prints the query that feeds a streamed scan with the rows of one of its parts that meet a condition, which may be nil.
func FeedPart(ctx context.Context, part *plan.Scan, condition plan.Expr) (sql string, columns []types.Type, err error) {
	rows := &plan.Project{Input: part, Outputs: plan.Keep(FedColumns(part))}
	if condition != nil {
		rows.Input = &plan.Filter{Input: part, Condition: condition}
	}
	if len(rows.Outputs) == 0 {
		rows.Outputs = []plan.Output{plan.Computed("present", plan.Constant(types.BoolValue(true)))}
	}
	sql, err = Query(ctx, rows, nil)
	var list []string
	columns = fedTypes(part)
	for i, t := range columns {
		list = append(list, cast("c"+strconv.Itoa(i), t))
	}
	return "SELECT " + strings.Join(list, ", ") + " FROM (" + sql + ")", columns, err
}
