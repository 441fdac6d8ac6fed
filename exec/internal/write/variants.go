package write

import (
	"slices"

	"deltad/exec/internal/table"
	"deltad/internal/sql/plan"
)

// PassVariants makes variants that come unchanged from a table keep their bytes, which saves decoding and encoding them.
// No expression can read them then, so it leaves alone the columns that a rule reads, and those of Columns in read.
func (p *Pipeline) PassVariants(read []*plan.Column) {
	if p.opaque {
		return
	}
	fields := p.d.fields
	for i, c := range p.cells {
		if table.Variants(fields[i:i+1]) == nil || slices.Contains(read, p.Columns[i]) || p.d.InKey(i) || p.ruleReads(c.value) {
			continue
		}
		output := &p.filled.Outputs[slices.Index(p.filled.Columns(), c.value)]
		output.Expr = p.passed(output.Expr)
	}
}

func (p *Pipeline) ruleReads(c *plan.Column) bool {
	return slices.ContainsFunc(p.rules, func(rule plan.Expr) bool {
		if test, ok := rule.(*plan.IsNull); ok {
			if _, plain := test.Operand.(*plan.Ref); plain {
				return false // NOT NULL holds of any form
			}
		}
		return len(Uses(rule, []*plan.Column{c})) > 0
	})
}

// passed returns e with bytes wherever its value is just a column of a scan.
func (p *Pipeline) passed(e plan.Expr) plan.Expr {
	switch e := e.(type) {
	case *plan.Ref:
		if raw := bytesOf(p.filled.Input, e.Column); raw != nil {
			return &plan.Ref{Column: raw}
		}
	case *plan.Case:
		choice := &plan.Case{Whens: slices.Clone(e.Whens), Else: p.passed(e.Else)}
		for i, when := range e.Whens {
			choice.Whens[i].Result = p.passed(when.Result)
		}
		return choice
	}
	return e
}

// bytesOf makes a plan also yield a column with its variants undecoded. It returns nil unless the column comes straight
// from a scan.
func bytesOf(n plan.Node, c *plan.Column) *plan.Column {
	switch n := n.(type) {
	case *plan.Scan:
		if i := slices.IndexFunc(n.Fields, func(f plan.ScanField) bool { return f.Column == c }); i >= 0 {
			if n.Fields[i].Bytes == nil {
				n.Fields[i].Bytes = new(*c)
			}
			return n.Fields[i].Bytes
		}
	case *plan.Project:
		i := slices.Index(n.Columns(), c)
		if i < 0 {
			return nil
		}
		if ref, ok := n.Outputs[i].Expr.(*plan.Ref); ok {
			c = ref.Column
		} else if n.Outputs[i].Expr != nil {
			return nil
		}
		raw := bytesOf(n.Input, c)
		if raw != nil && !slices.Contains(n.Columns(), raw) {
			n.Outputs = append(slices.Clip(n.Outputs), plan.Output{Column: raw})
		}
		return raw
	case *plan.With:
		return bytesOf(n.Input, c)
	case *plan.Filter, *plan.Sort, *plan.Limit, *plan.Window, *plan.Unnest, *plan.Join, *plan.Barrier:
		for _, input := range plan.Inputs(n) {
			if slices.Contains(input.Columns(), c) {
				return bytesOf(input, c)
			}
		}
	}
	return nil
}
