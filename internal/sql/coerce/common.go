package coerce

import (
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// AsDecimal returns the smallest decimal type that holds every value of an integer or decimal type.
func AsDecimal(t types.Type) types.Type {
	if t.IsInteger() {
		return types.DecimalOf([...]int{3, 5, 10, 20}[t.Kind-types.TinyInt], 0)
	}
	return types.DecimalOf(t.Precision, t.Scale)
}

// Common returns the type to which values of both types convert by themselves.
func (r Rules) Common(a, b types.Type) (types.Type, bool) {
	if a.Kind > b.Kind && !Untyped(b) || Untyped(a) && !Untyped(b) {
		a, b = b, a
	}
	switch {
	case Untyped(a):
		return types.Of(min(a.Kind, b.Kind)), true
	case b.Kind == types.Void, a.Equal(b):
		return a, true
	case b.Kind == types.Unknown && a.Kind == types.Char && r.Dialect == ast.Spark: // where the padding counts
		return types.Of(types.Text), true
	case b.Kind == types.Unknown:
		a.Length = 0
		return a, true
	case isApart(a), isApart(b):
		return commonApart(a, b)
	case isReg(b):
		return commonReg(a, b)
	case r.Dialect == ast.Postgres && (a.IsInteger() && b.Kind == types.Real || a.Kind == types.Real && b.Kind == types.Decimal):
		return types.Of(types.Real), true
	case a.IsNumeric() && b.IsNumeric():
		return commonNumber(a, b), true
	case a.IsString() && b.IsString():
		if a.Kind == types.Varchar && b.Kind == a.Kind {
			return types.Of(types.Varchar), true
		}
		return types.Of(types.Text), true
	case a.Kind == types.Interval && b.Kind == a.Kind:
		return a.Units.With(b.Units).Type(), true
	case r.Dialect == ast.Spark && a.IsString() && b.Kind == types.Binary:
		return b, true
	case a.IsMoment() && b.IsMoment(), a.Kind == types.JSON && b.Kind == types.JSONB:
		return b, true
	case a.IsNested() && a.Kind == b.Kind:
		return r.commonNested(a, b)
	case a.IsString() && (b.IsMoment() || b.Kind == types.UUID):
		return b, true
	case r.Dialect == ast.Spark && b.IsString():
		return sparkPromotion(a)
	}
	return a, false
}

// sparkPromotion is the type that Spark gives to a string beside a boolean or a number.
func sparkPromotion(t types.Type) (types.Type, bool) {
	switch {
	case t.IsInteger():
		return types.Of(types.BigInt), true
	case t.IsNumeric():
		return types.Of(types.Double), true
	}
	return t, t.Kind == types.Bool
}

// commonNumber takes a to be of no later kind than b. Past 38 digits it keeps the scale: a value that is too large
// then fails, where rounding would silently make unequal values equal.
func commonNumber(a, b types.Type) types.Type {
	switch {
	case b.IsInteger() && a.Kind == b.Kind: // an oid beside a bigint
		return types.Of(b.Kind)
	case b.IsInteger():
		return b
	case a.IsFloat() || b.IsFloat():
		return types.Of(types.Double)
	}
	unsized := a.Unsized || b.Unsized
	a = AsDecimal(a)
	scale := max(a.Scale, b.Scale)
	common := types.DecimalOf(min(max(a.Precision-a.Scale, b.Precision-b.Scale)+scale, types.MaxPrecision), scale)
	common.Unsized = unsized
	return common
}

func (r Rules) commonNested(a, b types.Type) (types.Type, bool) {
	if a.Kind == types.Struct {
		if len(a.Fields) != len(b.Fields) {
			return a, false
		}
		fields := make([]types.Field, len(a.Fields))
		for i, f := range a.Fields {
			t, ok := r.Common(f.Type, b.Fields[i].Type)
			if !ok {
				return a, false
			}
			fields[i] = types.Field{Name: f.Name, Type: t}
		}
		return types.Type{Kind: types.Struct, Fields: fields, Record: a.Record && b.Record}, true
	}
	elem, ok := r.Common(*a.Elem, *b.Elem)
	if a.Kind == types.Array {
		elem.Dimension = elem.Kind == types.Array && (a.IsMatrix() || b.IsMatrix())
		return types.ArrayOf(elem), ok
	}
	key, keysOK := r.Common(*a.Key, *b.Key)
	return types.MapOf(key, elem), ok && keysOK
}

// CommonOf returns the common type of expressions, text if all are untyped. what names the construct in the error.
func (r Rules) CommonOf(what string, exprs []plan.Expr) (types.Type, error) {
	exprs, err := r.Promoted(exprs)
	if err != nil {
		return types.Type{}, err
	}
	common := types.Of(types.Void)
	for _, e := range exprs {
		t, ok := r.Common(common, e.Type())
		if IsUntypedNull(e) && !Untyped(common) {
			continue
		}
		if !ok {
			return t, sqlerr.New(sqlerr.DatatypeMismatch, "%s types %s and %s cannot be matched", what, common.Name(), e.Type().Name())
		}
		common = t
	}
	if common.Kind == types.Unknown {
		return types.Of(types.Text), nil
	}
	if common.Kind == types.Text && r.Dialect == ast.Postgres { // of types that convert both ways the first wins
		first := exprs[slices.IndexFunc(exprs, func(e plan.Expr) bool { return !Untyped(e.Type()) })].Type()
		// NULLIF goes by the operator =, to which the blanks of text count.
		asText := strings.EqualFold(what, "nullif") && slices.ContainsFunc(exprs, func(e plan.Expr) bool { return e.Type().Kind == types.Text })
		if first.Kind == types.Varchar || first.Kind == types.Char && !asText {
			return types.Of(first.Kind), nil
		}
	}
	if common.Kind != types.Decimal {
		return common, nil
	}
	// An untyped literal or parameter brings its own digits.
	for _, e := range exprs {
		if e.Type().Kind == types.Unknown && !IsUntypedNull(e) {
			typed, err := r.Implicit(e, types.BareDecimal())
			if err != nil {
				return common, err
			}
			common, _ = r.Common(common, typed.Type())
		}
	}
	return fixScale(common), nil
}

// Unify converts expressions to their common type.
func (r Rules) Unify(what string, exprs []plan.Expr) ([]plan.Expr, error) {
	common, err := r.CommonOf(what, exprs)
	exprs = slices.Clone(exprs)
	for i := 0; i < len(exprs) && err == nil; i++ {
		exprs[i], err = r.Implicit(exprs[i], common)
	}
	return exprs, err
}

// Cost ranks the conversion of a typed argument to a parameter's type: 0 for none, more for a less natural one.
// Beyond PostgreSQL's rules a function, though not an operator, takes any number for an integer and text for a date,
// as Spark's do.
func (r Rules) Cost(from, to types.Type, operator bool) (cost int, ok bool) {
	const lenient = 100
	switch {
	case from.Kind == types.Array && to.Kind == types.Array:
		return r.Cost(*from.Elem, *to.Elem, operator)
	case from.Kind != types.Void && (isApart(from) || isApart(to)):
		if cost, ok := costApart(from, to); ok {
			return cost, true
		}
		return lenient, to.IsString() && r.Dialect == ast.Spark
	case from.Kind == to.Kind, from.Kind == types.Void:
		return 0, true
	case isReg(to) && namesObject(from), isReg(from) && to.Alias == types.Oid:
		return 1, true
	case from.IsString() && to.IsString(), from.IsDocument() && to.IsDocument():
		return 1, true
	case from.IsInteger() && to.IsInteger() && from.Kind < to.Kind:
		return int(to.Kind - from.Kind), true
	case from.IsNumeric() && to.Kind == types.Double:
		return 10, true
	case from.IsInteger() && to.Kind == types.Decimal:
		return 5, true
	case from.Kind == types.Date && to.IsMoment(), from.Kind == types.Timestamp && to.Kind == types.TimestampTZ:
		return int(to.Kind - from.Kind), true
	case from.IsInteger() && to.IsInteger(), from.IsMoment() && to.IsMoment() && !operator:
		return lenient/2 + int(from.Kind-to.Kind), true
	case from.Kind == types.Time && to.Kind == types.Interval:
		return lenient / 2, !operator
	case from.IsNumeric() && to.IsInteger(), from.IsString() && (to.IsMoment() || to.IsDocument()):
		return lenient, !operator || to.Kind == types.JSON
	case from.IsString() && to.Kind == types.Double, to.IsString() && !from.IsNested():
		return lenient, r.Dialect == ast.Spark
	case from.IsString() && to.IsNumeric():
		return 2 * lenient, r.Dialect == ast.Spark
	}
	return 0, false
}
