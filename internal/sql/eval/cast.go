package eval

import (
	"math"
	"regexp"
	"time"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/coerce"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

func (ev *evaluator) cast(e *plan.Cast) *types.Value {
	operand := ev.expr(e.Operand)
	if operand == nil || e.To.Kind == types.Variant { // which has a null of its own
		return nil
	} else if operand.Null {
		return null
	}
	v := ev.keep(*operand)
	if v.Type = e.Operand.Type(); v.Type.Equal(e.To) {
		return v
	}
	if v.Type.Alias != types.NoAlias || e.To.Alias != types.NoAlias || !ev.reads(v) || !convert(v, e) {
		return nil
	}
	if v.Type = e.To; !valid(v) || !ev.reads(v) {
		return nil
	}
	return v
}

// convert casts v in place. Most of it is the folding of constants, for the values on which that agrees with the engine.
func convert(v *types.Value, e *plan.Cast) (ok bool) {
	from, to := v.Type, e.To
	switch {
	case from.IsInteger() && to.IsInteger(), from.Kind == types.Bool && to.IsInteger(), from.Kind == types.JSONB && to.Kind == types.JSON:
		return true
	case from.Kind == types.Double && to.Kind == types.Real:
		size := math.Abs(v.Float)
		v.Float = float64(float32(v.Float))
		return size == 0 || size > 1e-37 && size < 1e38
	case from.Kind == types.Decimal && to.IsFloat(): // the engine divides, which is exact only for few digits
		digits, scale := 15, 22
		if to.Kind == types.Real {
			digits, scale = 7, 10
		}
		ok = from.Scale <= scale && fits(v.Decimal, new(types.DecimalOf(digits, from.Scale)))
	case from.IsFloat() && to.Kind == types.Decimal: // the engine reads an exponent in its own way
		size := math.Abs(v.Float)
		ok = size == 0 || size >= 1e-4 && size < 1e15 && (from.Kind == types.Double || size < 1e5)
	case from.IsNumeric() && to.IsNumeric(), from.IsString() && to.IsString(), from.IsString() && from.Kind != types.Char && to.IsTextual():
		ok = true
	case from.IsMoment() && to.IsMoment():
		return convertMoment(v, e)
	case from.IsString() && (to.Kind == types.JSON || to.Kind == types.JSONB) && len(v.Text) <= maxDocument:
		var err error
		*v, err = types.Parse(v.Text, to, nil)
		return err == nil
	case from.IsString():
		ok = readable(v.Text, e)
	case to.IsString():
		ok = spell(v)
	}
	if ok {
		*v, ok = coerce.Fold(*v, e)
	}
	return ok
}

var (
	plainNumber = regexp.MustCompile(`^-?\d{1,18}(\.\d{1,18})?$`)
	plainMoment = regexp.MustCompile(`^(19[89]\d|20[0-2]\d|203[0-6])-\d\d-\d\d([ T]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?(Z|[+-](0\d|1[0-3]):[03]0)?)?$`)
)

// readable reports whether text has a usual spelling, which the engine reads as a literal is read.
func readable(text string, e *plan.Cast) bool {
	switch to := e.To; {
	case to.IsNumeric():
		return plainNumber.MatchString(text)
	case to.IsMoment():
		return plainMoment.MatchString(text) && (to.Kind == types.TimestampTZ || len(text) <= len(time.DateTime))
	case to.Kind == types.Bool:
		return text == "true" || text == "false"
	}
	return e.To.Kind == types.UUID && (len(text) == 36 || len(text) == 32)
}

// spell makes v its text, if both dialects write it as the engine does.
func spell(v *types.Value) bool {
	switch t := v.Type; {
	case t.Kind == types.Decimal && (t.Unsized || t.Precision == t.Scale), t.Kind == types.TimestampTZ, t.Kind == types.Interval:
		return false
	}
	text, ok := duckdb.PlainText(v)
	*v = types.TextValue(text)
	return ok
}

// The years in which the rules of zones are surely the same to Go and to the engine, and those of four digits.
var (
	firstZoned, lastZoned = startOfYear(1980), startOfYear(2037)
	firstPlain, lastPlain = startOfYear(1000), startOfYear(9999)
)

func startOfYear(year int) int64 { return time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro() }

// micros returns a date or timestamp in microseconds, if it is far from the ends of the calendar.
func micros(v *types.Value) (int64, bool) {
	if v.Type.Kind == types.Date {
		return v.Int * types.MicrosPerDay, v.Int > firstPlain/types.MicrosPerDay && v.Int < lastPlain/types.MicrosPerDay
	}
	return v.Int, v.Int > firstPlain && v.Int < lastPlain
}

func convertMoment(v *types.Value, e *plan.Cast) bool {
	at, ok := micros(v)
	if !ok {
		return false
	}
	if v.Type.Kind == types.TimestampTZ || e.To.Kind == types.TimestampTZ {
		offset, fixed := types.FixedOffset(e.Zone)
		if !fixed {
			if at < firstZoned || at > lastZoned {
				return false
			}
			// A wall clock near a change of offset may be skipped or repeated, on which the dialects differ.
			offset = types.OffsetAt(at, e.Zone)
			if e.To.Kind == types.TimestampTZ && types.OffsetAt(at-types.MicrosPerDay, e.Zone) != types.OffsetAt(at+types.MicrosPerDay, e.Zone) {
				*v, ok = coerce.Fold(*v, e)
				return ok
			}
		}
		if e.To.Kind == types.TimestampTZ {
			offset = -offset
		}
		at += offset
	}
	if v.Type, v.Int = e.To, at; e.To.Kind == types.Date {
		v.Int = time.UnixMicro(at).Truncate(24*time.Hour).Unix() / types.SecondsPerDay
	}
	return true
}

// inZone converts between an instant and a wall clock, as PostgreSQL does.
func inZone(v *types.Value, to types.Kind, zone *time.Location) bool {
	return convertMoment(v, &plan.Cast{To: types.Of(to), Dialect: ast.Postgres, Zone: zone})
}
