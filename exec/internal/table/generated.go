package table

import (
	"slices"
	"strings"

	"deltad/deltalog"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

const microsPerDay = secondsPerDay * 1_000_000

// Rising is a generated partition column that never falls as the date or time that it is computed from rises.
type Rising struct {
	Partition, Source string
	// At returns the partition's value for one of the source, if it can.
	At func(types.Value) (types.Value, bool)
}

// RisingPartitions finds such columns. compute evaluates a stored expression for a value of the one column that it reads.
func RisingPartitions(s *deltalog.Snapshot, compute func(e ast.Expr, column string, v types.Value) (types.Value, bool)) (found []Rising) {
	for _, c := range PartitionColumns(s.Metadata()) {
		if c.Generation() == "" || !slices.Contains(s.Features(), "generatedColumns") {
			continue
		}
		e, err := parser.ParseExpr(c.Generation(), ast.Spark)
		if err != nil {
			continue
		}
		if ref, ok := risingOperand(e).(*ast.ColumnRef); ok && len(ref.Name) == 1 {
			found = append(found, Rising{c.Name, ref.Name[0].Name, func(v types.Value) (types.Value, bool) {
				v, ok := compute(e, ref.Name[0].Name, v)
				return v, ok && !v.Null && (v.Type.Kind == c.SQL.Kind || v.Type.IsInteger() && c.SQL.IsInteger())
			}})
		}
	}
	return found
}

func risingOperand(e ast.Expr) ast.Expr {
	switch e := e.(type) {
	case *ast.Cast:
		if e.Type.Kind == types.Date {
			return e.Operand
		}
	case *ast.Call:
		isLiteral := func(i int) bool {
			_, ok := e.Args[i].Value.(*ast.Literal)
			return ok
		}
		switch name := strings.ToLower(e.Name.String()); {
		case len(e.Args) == 1 && (name == "year" || name == "date" || name == "to_date"), len(e.Args) == 2 && name == "trunc" && isLiteral(1):
			return e.Args[0].Value
		case len(e.Args) == 2 && name == "date_trunc" && isLiteral(0):
			return e.Args[1].Value
		}
	}
	return nil
}

// throughPartitions returns what comparing a column with a value says of the partitions that are generated from it.
func (t translator) throughPartitions(column []string, op deltalog.Op, v types.Value) (all deltalog.And) {
	if kind := v.Type.Kind; len(column) != 1 || kind != types.Date && kind != types.Timestamp && kind != types.TimestampTZ {
		return nil
	}
	for _, r := range t.rising {
		bound := func(op deltalog.Op, days int64) {
			if at, ok := r.At(shifted(v, days)); ok {
				if value, ok := t.value(&plan.Const{Value: shifted(at, days)}); ok {
					all = append(all, deltalog.Compare{Column: []string{r.Partition}, Op: op, Value: value})
				}
			}
		}
		if !strings.EqualFold(r.Source, column[0]) {
			continue
		}
		if op == deltalog.Equal || op == deltalog.Greater || op == deltalog.GreaterOrEqual {
			bound(deltalog.GreaterOrEqual, -1)
		}
		if op == deltalog.Equal || op == deltalog.Less || op == deltalog.LessOrEqual {
			bound(deltalog.LessOrEqual, 1)
		}
	}
	return all
}

// shifted allows for a writer's time zone, which Spark computes in and does not record.
func shifted(v types.Value, days int64) types.Value {
	const farFromOverflow = 1 << 62
	if v.Type.Kind == types.TimestampTZ && v.Int > -farFromOverflow && v.Int < farFromOverflow {
		v.Int += days * microsPerDay
	}
	return v
}
