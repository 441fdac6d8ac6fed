package explain

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
)

// Plan is all that EXPLAIN says of a statement.
type Plan struct {
	Root                *Node
	Planning, Execution time.Duration
}

func milliseconds(d time.Duration) string {
	return fmt.Sprintf("%.3f", float64(d)/float64(time.Millisecond))
}

func quoted(name string) string { return parser.Quote(name, `"`) }

// Text returns the lines of PostgreSQL's text format.
func (p Plan) Text(options ast.ExplainOptions) []string {
	w := textWriter{ExplainOptions: options}
	w.node(p.Root, "", "")
	if options.Summary {
		w.line("", "Planning Time: "+milliseconds(p.Planning)+" ms")
	}
	if options.Summary && options.Analyze {
		w.line("", "Execution Time: "+milliseconds(p.Execution)+" ms")
	}
	return w.lines
}

type textWriter struct {
	ast.ExplainOptions
	lines []string
}

func (w *textWriter) line(indent, text string) {
	w.lines = append(w.lines, strings.Split(indent+text, "\n")...)
}

func (w *textWriter) node(n *Node, indent, arrow string) {
	if n.Subplan != "" {
		w.line(indent, n.Subplan)
		indent += "  "
	}
	w.line(indent, arrow+n.title()+w.figures(n))
	indent += strings.Repeat(" ", len(arrow)+2)
	if n.Engine != "" {
		w.line(indent, "Engine: "+n.Engine)
	}
	if w.Verbose && len(n.Output) > 0 {
		w.line(indent, "Output: "+strings.Join(n.Output, ", "))
	}
	for _, s := range n.Scans {
		if f := s.Files; f != nil {
			w.line(indent, fmt.Sprintf("Scan of %s at version %d: %d of %d files", s.Table, f.Version, f.Chosen, f.All))
		} else {
			w.line(indent, "Scan of "+s.Table)
		}
	}
	for _, d := range n.Details {
		w.line(indent, d.Name+": "+d.text())
	}
	if a := n.Actual; a != nil && n.Kind == ModifyTable {
		w.line(indent, fmt.Sprintf("Rows Written: %d", a.Written))
	} else if a != nil && w.Buffers && a.BytesRead > 0 {
		w.line(indent, fmt.Sprintf("Bytes Read: %d", a.BytesRead))
	}
	for _, child := range n.Children {
		w.node(child, indent, "->  ")
	}
}

func (w *textWriter) figures(n *Node) (text string) {
	if e := n.Estimate; w.Costs {
		text = fmt.Sprintf("  (cost=%.2f..%.2f rows=%d width=%d)", e.Startup, e.Total, e.Rows, e.Width)
	}
	switch a := n.Actual; {
	case a == nil:
		return text
	case w.Timing: // the engine does not tell when the first row came
		return text + fmt.Sprintf(" (actual time=%[1]s..%[1]s rows=%d loops=1)", milliseconds(a.Time), a.Rows)
	default:
		return text + fmt.Sprintf(" (actual rows=%d loops=1)", a.Rows)
	}
}

func (n *Node) title() string {
	title := n.Kind
	if n.Operation != "" {
		title = n.Operation
	} else if n.JoinType != "" && n.JoinType != "Inner" {
		title = strings.TrimSuffix(title, " Join") + " " + n.JoinType + " Join"
	}
	if n.Relation != "" {
		title += " on " + quoted(n.Relation)
	}
	if n.Alias != "" && n.Alias != n.Relation {
		title += " " + quoted(n.Alias)
	}
	return title
}

func (d Detail) text() string {
	return strings.Join(d.Items, cmp.Or(d.Separator, ", "))
}
