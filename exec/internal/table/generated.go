package table

import (
	"slices"
	"strings"

	"deltad/deltalog"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Rising is a generated partition column that never falls as the column that it is computed from rises.
type Rising struct {
	Partition, Source string
	// At returns the partition's value for one of the source, if it can.
	At func(types.Value) (types.Value, bool)
	// Finer is a column that rises while this one stays the same, as the month does within a year.
	Finer *Rising
}

var (
	// calendarParts are functions each of which rises while those before it stay the same.
	calendarParts = [][]string{{"year"}, {"month"}, {"day", "dayofmonth"}, {"hour"}}
	// sortedFormats are the patterns of date_format whose texts sort as their times do, in years of four digits.
	sortedFormats = []string{"yyyy", "yyyy-MM", "yyyy-MM-dd", "yyyy-MM-dd-HH", "yyyyMM", "yyyyMMdd", "yyyyMMddHH"}
)

// RisingPartitions finds such columns. compute evaluates a stored expression for a value of the one column that it reads.
func RisingPartitions(s *deltalog.Snapshot, compute func(e ast.Expr, column string, v types.Value) (types.Value, bool)) []*Rising {
	byDepth := make([][]*Rising, len(calendarParts))
	for _, c := range PartitionColumns(s.Metadata()) {
		if c.Generation() == "" || !slices.Contains(s.Features(), "generatedColumns") {
			continue
		}
		e, err := ParseRule(c.Generation())
		if err != nil {
			continue
		}
		operand, depth, ofText := risingOperand(e)
		if ref, ok := operand.(*ast.ColumnRef); ok && len(ref.Name) == 1 {
			byDepth[depth] = append(byDepth[depth], &Rising{Partition: c.Name, Source: ref.Name[0].Name, At: func(v types.Value) (types.Value, bool) {
				if v.Type.IsString() != ofText || !ofText && !hasPlainYear(v) {
					return v, false
				}
				v, ok := compute(e, ref.Name[0].Name, v)
				return v, ok && !v.Null && (v.Type.Kind == c.SQL.Kind || v.Type.IsInteger() && c.SQL.IsInteger())
			}})
		}
	}
	for depth, finer := range byDepth[1:] {
		for _, coarse := range byDepth[depth] {
			i := slices.IndexFunc(finer, func(r *Rising) bool { return strings.EqualFold(r.Source, coarse.Source) })
			if i >= 0 && (depth > 0 || isYear(s, coarse.Partition)) {
				coarse.Finer = finer[i]
			}
		}
	}
	return byDepth[0]
}

// isYear tells year from the other rising functions, none of which gives a number.
func isYear(s *deltalog.Snapshot, partition string) bool {
	return Columns(s.Metadata())[s.Schema().Index(partition)].SQL.IsInteger()
}

// hasPlainYear reports whether a value is a date or time from the year 1000 to 9999.
func hasPlainYear(v types.Value) bool {
	const firstDay, lastDay = -354285, 2932896
	switch v.Type.Kind {
	case types.Date:
		return v.Int >= firstDay && v.Int <= lastDay
	case types.Timestamp, types.TimestampTZ:
		return v.Int >= firstDay*types.MicrosPerDay && v.Int <= lastDay*types.MicrosPerDay
	}
	return false
}

// risingOperand returns what an expression rises with, its place in calendarParts, and whether that operand must be text.
func risingOperand(e ast.Expr) (operand ast.Expr, depth int, ofText bool) {
	switch e := e.(type) {
	case *ast.Cast:
		if e.Type.Kind == types.Date {
			return e.Operand, 0, false
		}
	case *ast.Call:
		literal := func(i int) string {
			if l, ok := e.Args[i].Value.(*ast.Literal); ok {
				return l.Text
			}
			return ""
		}
		name, n := strings.ToLower(e.Name.String()), len(e.Args)
		switch depth := slices.IndexFunc(calendarParts, func(names []string) bool { return slices.Contains(names, name) }); {
		case n == 1 && depth >= 0:
			return e.Args[0].Value, depth, false
		case n == 1 && (name == "date" || name == "to_date"), n == 2 && name == "trunc" && literal(1) != "",
			n == 2 && name == "date_format" && slices.Contains(sortedFormats, literal(1)):
			return e.Args[0].Value, 0, false
		case n == 2 && name == "date_trunc" && literal(0) != "":
			return e.Args[1].Value, 0, false
		case n == 3 && (name == "substring" || name == "substr") && (literal(1) == "0" || literal(1) == "1") && literal(2) != "":
			return e.Args[0].Value, 0, true
		}
	}
	return nil, 0, false
}

// throughPartitions returns what comparing a column with a value says of the partitions that are generated from it.
func (t translator) throughPartitions(column []string, op deltalog.Op, v types.Value) (all deltalog.And) {
	for _, r := range t.rising {
		if len(column) != 1 || !strings.EqualFold(r.Source, column[0]) {
			continue
		}
		for _, side := range []side{{deltalog.Greater, deltalog.GreaterOrEqual, -1}, {deltalog.Less, deltalog.LessOrEqual, 1}} {
			if op != deltalog.Equal && op != side.strict && op != side.orEqual {
				continue
			}
			if bound := t.bound(r, side, v); bound != nil {
				all = append(all, bound)
			}
		}
	}
	return all
}

// side is a lower or an upper bound, with the days by which an instant is moved to be safe.
type side struct {
	strict, orEqual deltalog.Op
	days            int64
}

func (t translator) bound(r *Rising, s side, v types.Value) deltalog.Predicate {
	at, ok := r.At(shifted(v, s.days))
	if !ok {
		return nil
	}
	value, ok := t.value(&plan.Const{Value: shifted(at, s.days)})
	if !ok {
		return nil
	}
	column := []string{r.Partition}
	within := deltalog.Compare{Column: column, Op: s.orEqual, Value: value}
	switch {
	case v.Type.IsString(): // an empty prefix is stored as NULL
		return deltalog.Or{within, deltalog.IsNull{Column: column}}
	case at.Type.IsString(): // a year outside 0 to 9999 starts with a sign
		return deltalog.Or{within, deltalog.Compare{Column: column, Op: deltalog.Less, Value: deltalog.StringValue("0")}}
	case r.Finer != nil:
		if finer := t.bound(r.Finer, s, v); finer != nil {
			return deltalog.Or{deltalog.Compare{Column: column, Op: s.strict, Value: value}, deltalog.And{within, finer}}
		}
	}
	return within
}

// shifted allows for a writer's time zone, which Spark computes in and does not record.
func shifted(v types.Value, days int64) types.Value {
	const farFromOverflow = 1 << 62
	if v.Type.Kind == types.TimestampTZ && v.Int > -farFromOverflow && v.Int < farFromOverflow {
		v.Int += days * types.MicrosPerDay
	}
	return v
}
