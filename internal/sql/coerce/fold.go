package coerce

import (
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// fold casts a constant now, so that pruning sees plain constants. Only an untyped literal can fail here: any other
// cast that fails is left to the engine, since it may stand in a branch that is never taken.
func fold(v types.Value, to types.Type, c *plan.Cast) (result types.Value, folded bool, err error) {
	from := v.Type
	switch {
	case v.Null:
		return types.NullOf(to), true, nil
	case from.Kind == types.Unknown && to.Kind == types.Variant && c.Dialect == ast.Spark: // a string, as in a column
	case from.Kind == types.Unknown && !to.IsString():
		result, err = parse(v.Text, to, c)
		if err != nil && c.Try {
			return types.NullOf(to), true, nil
		}
		return result, err == nil, err
	case from.Equal(to):
		return v, true, nil
	case isWords(to) && (isWords(from) || from.IsEnum() || from.Kind == types.Unknown):
		result, folded = foldText(v, to, c)
	case from.IsString() && !to.IsDocument() && !to.IsNested():
		result, err = parse(v.Text, to, c)
		folded = err == nil
	case from.IsNetwork() && to.IsNetwork(), sameEnum(from, to):
		result, err = types.Parse(v.Text, to, nil)
		folded = err == nil && (to.Kind != types.Cidr || strings.HasPrefix(result.Text, v.Text))
	case from.Kind == types.Interval && to.Kind == types.Interval:
		result, err = to.Units.Fit(v)
		folded = err == nil
	case from.Kind == types.Real && to.Kind == types.Decimal && c.Dialect == ast.Spark: // by its digits as a double
		result, folded = foldNumber(types.Value{Type: types.Of(types.Double), Float: v.Float}, to, c)
	case from.IsNumeric() && to.IsNumeric():
		result, folded = foldNumber(v, keepScale(from, to), c)
	case from.IsMoment() && to.IsMoment():
		result, folded = foldMoment(v, to, c)
	case from.Kind == types.Array && to.Kind == types.Array:
		result, folded = foldArray(v, fixScale(keepScale(from, to)), c)
	}
	return result, folded, nil
}

func parse(text string, to types.Type, c *plan.Cast) (types.Value, error) {
	if c.Dialect == ast.Spark && !isApart(to) {
		return parseSpark(text, to, c.Zone)
	}
	v, err := types.Parse(text, to, c.Zone)
	if err == nil && to.Bare && types.Decimals(text) > v.Type.Scale {
		return v, sqlerr.New(sqlerr.NumericValueOutOfRange, `"%s" has more digits than the %d of type numeric`, text, types.MaxPrecision)
	}
	return v, err
}

func foldText(v types.Value, to types.Type, c *plan.Cast) (types.Value, bool) {
	text := v.Text
	if v.Type.Kind == types.Char && to.Kind != types.Char && c.Dialect == ast.Postgres {
		text = strings.TrimRight(text, " ")
	}
	if to.Length > 0 && (c.Assign || c.Dialect == ast.Postgres) {
		missing := to.Length - utf8.RuneCountInString(text)
		if missing < 0 {
			return v, false
		}
		if to.Kind == types.Char {
			text += strings.Repeat(" ", missing)
		}
	}
	return types.Value{Type: to, Text: text}, true
}

func foldNumber(v types.Value, to types.Type, c *plan.Cast) (types.Value, bool) {
	var text string
	switch {
	case v.Type.IsFloat() && to.Kind == types.Double:
		return types.Value{Type: to, Float: v.Float}, true
	case v.Type.IsFloat() && to.Kind == types.Real:
		return types.Value{Type: to, Float: float64(float32(v.Float))}, float64(float32(v.Float)) == v.Float
	case v.Type.IsFloat() && to.IsInteger(): // the shortest digits of a large one are another integer
		result, err := types.Parse(strconv.FormatFloat(v.Float, 'f', 0, 64), to, nil)
		return result, err == nil && v.Float == math.Trunc(v.Float)
	case v.Type.IsFloat() && c.Dialect == ast.Postgres && !c.Assign:
		text = strconv.FormatFloat(v.Float, 'g', v.Type.SureDigits(), 64)
		if to.Bare && types.Decimals(text) > types.MaxPrecision {
			return v, false
		}
	case v.Type.IsFloat():
		text = strconv.FormatFloat(v.Float, 'f', -1, int(v.Type.Size())*8)
	case v.Type.IsInteger():
		text = strconv.FormatInt(v.Int, 10)
	case !to.IsInteger():
		text = v.Decimal.String()
	case c.Dialect == ast.Spark:
		text = v.Decimal.Truncate(0).String()
	default:
		text = v.Decimal.Round(0).String()
	}
	result, err := types.Parse(text, to, nil)
	return result, err == nil
}

func foldMoment(v types.Value, to types.Type, c *plan.Cast) (types.Value, bool) {
	if types.IsInfinite(v) {
		result, err := types.Parse(map[bool]string{true: "-"}[v.Int < 0]+"infinity", to, c.Zone)
		return result, err == nil
	}
	if v.Type.Kind == types.Date && max(v.Int, -v.Int) >= types.InfiniteTimestamp/types.MicrosPerDay {
		return v, false
	}
	wall := time.UnixMicro(v.Int).UTC()
	switch v.Type.Kind {
	case types.Date:
		wall = time.UnixMicro(v.Int * types.MicrosPerDay).UTC()
	case types.TimestampTZ:
		wall = wall.In(c.Zone)
	default:
	}
	if wall.Year() < 1 || wall.Year() > 9999 {
		return v, false
	}
	result, err := parse(wall.Format("2006-01-02 15:04:05.999999"), to, c)
	return result, err == nil
}

func foldArray(v types.Value, to types.Type, c *plan.Cast) (types.Value, bool) {
	result := types.Value{Type: to, Elems: make([]types.Value, len(v.Elems))}
	for i, elem := range v.Elems {
		var folded bool
		if result.Elems[i], folded, _ = fold(elem, *to.Elem, c); !folded {
			return v, false
		}
	}
	return result, true
}

// narrow returns the constant e in the type to, if it stands there for just the same value.
func (r Rules) narrow(e plan.Expr, to types.Type) (plan.Expr, bool) {
	c, ok := e.(*plan.Const)
	if !ok {
		return nil, false
	}
	how := &plan.Cast{Zone: r.Zone}
	from := c.Type()
	switch {
	case c.Value.Null:
	case from.IsTextual() && to.IsString(), from.IsString() && to.Kind == types.Citext:
		return nil, false // they would be compared in another way
	case from.IsFloat() && !to.IsFloat(), to.Kind == types.Real && !from.IsFloat():
		return nil, false // these compare as doubles, of which several may stand for one exact number
	case from.Kind == types.TimestampTZ && to.Kind != from.Kind && r.Zone != time.UTC:
		return nil, false // two wall clocks may stand for one instant
	}
	there, ok, _ := fold(c.Value, to, how)
	if !ok {
		return nil, false
	}
	back, ok, _ := fold(there, from, how)
	want := c.Value
	ok = ok && back.Decimal.Equal(want.Decimal)
	back.Decimal, want.Decimal, back.Type = decimal.Zero, decimal.Zero, want.Type
	return &plan.Const{Value: there, Adapted: true}, ok && reflect.DeepEqual(back, want)
}
