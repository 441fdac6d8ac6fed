package explain

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// kinds has PostgreSQL's names for DuckDB's operators. The others keep their own.
var kinds = map[string]string{
	"HASH_JOIN": "Hash Join", "PIECEWISE_MERGE_JOIN": "Merge Join", "IE_JOIN": "Merge Join",
	"NESTED_LOOP_JOIN": "Nested Loop", "BLOCKWISE_NL_JOIN": "Nested Loop", "CROSS_PRODUCT": "Nested Loop",
	"HASH_GROUP_BY": "Aggregate", "PERFECT_HASH_GROUP_BY": "Aggregate", "UNGROUPED_AGGREGATE": "Aggregate", "PARTITIONED_AGGREGATE": "Aggregate",
	"ORDER_BY": "Sort", "TOP_N": "Sort", "WINDOW": "WindowAgg", "STREAMING_WINDOW": "WindowAgg", "UNNEST": "ProjectSet",
	"STREAMING_LIMIT": "Limit", "UNION": "Append", "REC_CTE": "Recursive Union", "REC_CTE_SCAN": "WorkTable Scan", "CTE_SCAN": "CTE Scan",
	"DUMMY_SCAN": Result, "EMPTY_RESULT": Result, "COLUMN_DATA_SCAN": "Values Scan", "EXPRESSION_SCAN": "Values Scan",
	"RANGE": "Function Scan", "GENERATE_SERIES": "Function Scan", "INOUT_FUNCTION": "Function Scan", "STREAMING_SAMPLE": "Subquery Scan",
	"CREATE_TABLE_AS": "Materialize", "BATCH_CREATE_TABLE_AS": "Materialize", "INSERT": "Materialize", "BATCH_INSERT": "Materialize",
	"COPY_TO_FILE": "Write Files", "BATCH_COPY_TO_FILE": "Write Files",
}

func titleCase(name string) string {
	words := strings.Fields(strings.ReplaceAll(name, "_", " "))
	for i, word := range words {
		words[i] = word[:1] + strings.ToLower(word[1:])
	}
	return strings.Join(words, " ")
}

// yield is the columns of an operator.
type yield struct {
	columns []output
	// atMost is set if the operator may have left out some, which the engine's plan does not tell.
	atMost bool
	// atLeast is set for a scan that may also yield the places of rows, which it does not tell either.
	atLeast bool
}

func (y yield) orFewer() yield {
	y.atMost = true
	return y
}

func (y yield) beside(other yield) yield {
	return yield{slices.Concat(y.columns, other.columns), y.atMost || other.atMost, y.atLeast || other.atLeast || y.columns == nil || other.columns == nil}
}

// readBy returns the columns for expressions that refer to them by position, or none if the positions are in doubt.
func (y yield) readBy(expressions ...string) []output {
	last := "#" + strconv.Itoa(len(y.columns)-1)
	if y.atLeast || y.atMost && !slices.Contains(tokens.FindAllString(strings.Join(expressions, " "), -1), last) {
		return nil
	}
	return y.columns
}

func (b *builder) node(op *operator) (*Node, yield) {
	n := &Node{Kind: cmp.Or(kinds[op.Name], titleCase(op.Name)), JoinType: titleCase(op.text("Join Type"))}
	inputs := make([]yield, max(len(op.Children), 2))
	for i, child := range op.Children {
		var node *Node
		node, inputs[i] = b.node(child)
		if n.Children = append(n.Children, node); i == 0 && op.Name == "CTE" {
			b.cteColumns[op.text("Table Index")] = inputs[0]
		}
	}
	var out yield
	switch {
	case op.Name == "PROJECTION" && len(n.Children) == 1:
		out.columns = b.outputs(op, inputs[0], "Projections")
		return n.Children[0].absorb(op).yields(out), out
	case (op.Name == "RESULT_COLLECTOR" || op.Name == "EXECUTE") && len(n.Children) == 1:
		return n.Children[0], inputs[0]
	case op.Name == "CTE" && len(n.Children) == 2:
		return b.with(op, n.Children[0], n.Children[1]), inputs[1]
	case op.readsFiles() || op.Info["Table"] != nil:
		out = b.scan(op, n)
	case n.JoinType != "" || n.Kind == "Nested Loop":
		out = b.join(op, n, inputs[0], inputs[1])
	default:
		out = b.other(op, n, inputs[0])
	}
	n.measure(op, b.rowsRead(op))
	return n.yields(out), out
}

func (b *builder) outputs(op *operator, input yield, property string) (columns []output) {
	s := b.scope(op, input.readBy(op.Info[property]...))
	for _, item := range op.Info[property] {
		columns = append(columns, s.output(parse(item)))
	}
	return columns
}

func texts(columns []output) (texts []string) {
	for _, c := range columns {
		texts = append(texts, c.text)
	}
	return texts
}

const and = " AND "

func (n *Node) detail(name, separator string, columns []output) {
	if len(columns) > 0 {
		n.Details = append(n.Details, Detail{Name: name, Items: texts(columns), Separator: separator})
	}
}

// with hangs a CTE under the plan that reads it.
func (b *builder) with(op *operator, cte, body *Node) *Node {
	cte.Subplan = "CTE " + b.cte(op.text("Table Index"))
	body.Children = slices.Insert(body.Children, 0, cte)
	body.Estimate.Startup += cte.Estimate.Total
	body.Estimate.Total += cte.Estimate.Total
	if body.Actual != nil && cte.Actual != nil {
		body.Actual.Time += cte.Actual.Time
	}
	return body.absorb(op)
}

func (b *builder) scan(op *operator, n *Node) yield {
	node := b.scans[op]
	switch i := slices.IndexFunc(b.Tables, func(t Table) bool { return t.Node == node }); {
	case op.Info["Table"] != nil:
		if n.Kind, n.Relation = "CTE Scan", b.Stored[scratchTable(op)]; n.Relation == "" {
			n.Kind = "Values Scan"
		}
	case readsDeletions(op):
		n.Kind = "Deletion Vector Scan"
	case i < 0:
		n.Kind = "File Scan"
	default:
		n.Kind, n.Relation, n.Alias, n.Scans = "Seq Scan", b.Tables[i].Relation, b.aliases[node], []Scan{b.Tables[i].Scan}
		b.shown[node] = true
	}
	filters := slices.DeleteFunc(b.outputs(op, yield{}, "Filters"), func(filter output) bool {
		return strings.HasPrefix(filter.text, "optional: Dynamic Filter") // a sort tells the scan what it no longer needs
	})
	for i := range filters {
		filters[i].text = strings.TrimPrefix(filters[i].text, "optional: ")
	}
	n.detail("Filter", and, filters)
	return yield{columns: b.outputs(op, yield{}, "Projections"), atLeast: node != nil && readsPlaces(node)}
}

var conditionNames = map[string]string{"Hash Join": "Hash Cond", "Merge Join": "Merge Cond"}

func (b *builder) join(op *operator, n *Node, left, right yield) yield {
	n.JoinType = cmp.Or(n.JoinType, "Inner")
	var conditions []output
	for _, item := range slices.Concat(op.Info["Conditions"], op.Info["Condition"]) {
		terms := parse(item)
		// The positions on each side of a comparison are those of that side's input.
		at := max(0, slices.IndexFunc(terms, func(t term) bool { return t.text == "IS" || strings.ContainsAny(t.text[:1], "<>=!") }))
		side := func(input yield, terms []term) string {
			if at == 0 {
				input = yield{}
			}
			return b.scope(op, input.readBy(source(terms))).output(terms).text
		}
		text := side(left, terms[:at]) + side(right, terms[at:])
		if at > 0 {
			text = "(" + text + ")"
		}
		conditions = append(conditions, output{text: text})
	}
	if !slices.ContainsFunc(op.Children, readsDeletions) {
		n.detail(cmp.Or(conditionNames[n.Kind], "Join Filter"), and, conditions)
	}
	switch n.JoinType {
	case "Semi", "Anti":
		return left.orFewer()
	case "Right Semi", "Right Anti":
		return right.orFewer()
	case "Mark":
		right = yield{columns: []output{{"SUBQUERY", 1}}}
	}
	return left.beside(right).orFewer()
}

func (b *builder) other(op *operator, n *Node, input yield) yield {
	switch n.Kind {
	case "Aggregate":
		keys, measures := b.outputs(op, input, "Groups"), b.outputs(op, input, "Aggregates")
		n.detail("Group Key", "", keys)
		return yield{columns: slices.Concat(keys, measures)}
	case "WindowAgg":
		measures := b.outputs(op, input, "Projections")
		n.detail("Window", ", ", measures)
		return input.beside(yield{columns: measures})
	case "Sort":
		n.detail("Sort Key", "", b.outputs(op, input, "Order By"))
		n.detail("Limit", " ", b.outputs(op, input, "Top"))
		return input.orFewer()
	case "Filter":
		n.detail("Filter", and, b.outputs(op, input, "Expression"))
		return input.orFewer()
	case "Limit", "Subquery Scan", "Append":
		return input
	case "Write Files": // what it takes has the names of the files
		for _, child := range n.Children {
			child.Output = nil
		}
	case "CTE Scan":
		n.Relation = b.cte(op.text("CTE Index"))
		return b.cteColumns[op.text("CTE Index")].orFewer()
	}
	return yield{}
}

func (n *Node) yields(out yield) *Node {
	if n.Output, n.Estimate.Width = texts(out.columns), 0; slices.Contains(n.Output, unnamed) {
		n.Output = nil
	}
	for _, c := range out.columns {
		n.Estimate.Width += c.width
	}
	return n
}
