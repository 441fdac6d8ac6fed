package explain

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"deltad/internal/sql/ast"
)

// JSON returns the document of PostgreSQL's JSON format.
func (p Plan) JSON(options ast.ExplainOptions) (string, error) {
	top := object{member("Plan", nodeObject(p.Root, "", options).String())}
	if options.Summary {
		top.add("Planning Time", milliseconds(p.Planning))
	}
	if options.Analyze {
		top.add("Triggers", "[]")
	}
	if options.Summary && options.Analyze {
		top.add("Execution Time", milliseconds(p.Execution))
	}
	var out bytes.Buffer
	err := json.Indent(&out, []byte("["+top.String()+"]"), "", "  ")
	return out.String(), err
}

// object is members in the order that PostgreSQL gives them, which depends on the node and the options.
type object []string

func member(name, value string) string { return jsonString(name) + ":" + value }

func (o object) String() string { return "{" + strings.Join(o, ",") + "}" }

func (o *object) add(name, value string) { *o = append(*o, member(name, value)) }

func (o *object) number(name string, n int64) { o.add(name, strconv.FormatInt(n, 10)) }

// text leaves out an empty one.
func (o *object) text(name, value string) {
	if value != "" {
		o.add(name, jsonString(value))
	}
}

// list leaves out an empty one.
func list[T any](o *object, name string, items []T, value func(int, T) string) {
	values := make([]string, len(items))
	for i, item := range items {
		values[i] = value(i, item)
	}
	if len(values) > 0 {
		o.add(name, "["+strings.Join(values, ",")+"]")
	}
}

func (o *object) texts(name string, items []string) {
	list(o, name, items, func(_ int, item string) string { return jsonString(item) })
}

func jsonString(s string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // a string cannot fail
	return out.String()
}

func nodeObject(n *Node, relationship string, options ast.ExplainOptions) (o object) {
	o.text("Node Type", n.Kind)
	o.text("Operation", n.Operation)
	o.text("Parent Relationship", relationship)
	o.text("Subplan Name", n.Subplan)
	o.text("Join Type", n.JoinType)
	o.text("Relation Name", n.Relation)
	o.text("Alias", cmp.Or(n.Alias, n.Relation))
	if e := n.Estimate; options.Costs {
		o.add("Startup Cost", fmt.Sprintf("%.2f", e.Startup))
		o.add("Total Cost", fmt.Sprintf("%.2f", e.Total))
		o.number("Plan Rows", e.Rows)
		o.number("Plan Width", int64(e.Width))
	}
	if n.Actual != nil {
		o.actual(n, options)
	}
	o.text("Engine", n.Engine)
	if options.Verbose {
		o.texts("Output", n.Output)
	}
	list(&o, "Scans", n.Scans, func(_ int, s Scan) string { return scanObject(s).String() })
	for _, d := range n.Details {
		if d.Separator == "" {
			o.texts(d.Name, d.Items)
		} else {
			o.text(d.Name, d.text())
		}
	}
	list(&o, "Plans", n.Children, func(i int, child *Node) string { return nodeObject(child, n.relationship(i), options).String() })
	return o
}

func (o *object) actual(n *Node, options ast.ExplainOptions) {
	if options.Timing {
		o.add("Actual Startup Time", milliseconds(n.Actual.Time))
		o.add("Actual Total Time", milliseconds(n.Actual.Time))
	}
	o.number("Actual Rows", n.Actual.Rows)
	o.number("Actual Loops", 1)
	if n.Kind == ModifyTable {
		o.number("Rows Written", n.Actual.Written)
	} else if options.Buffers && n.Actual.BytesRead > 0 {
		o.number("Bytes Read", n.Actual.BytesRead)
	}
}

func scanObject(s Scan) (o object) {
	o.text("Table", s.Table)
	if f := s.Files; f != nil {
		o.number("Version", f.Version)
		o.number("Files Chosen", int64(f.Chosen))
		o.number("Files", int64(f.All))
	}
	return o
}

func (n *Node) relationship(child int) string {
	switch {
	case n.Children[child].Subplan != "":
		return "InitPlan"
	case n.Kind == "Append":
		return "Member"
	case child > 0 && n.Children[child-1].Subplan == "":
		return "Inner"
	}
	return "Outer"
}
