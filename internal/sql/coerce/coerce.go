// Package coerce holds the rules of type conversion: which casts exist and when they apply by themselves, the common
// type of several values, and the folding of casts of constants.
package coerce

import (
	"slices"
	"strings"
	"time"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Rules converts the expressions of one statement.
type Rules struct {
	Dialect ast.Dialect
	Zone    *time.Location
	// Now is the start of the transaction. It is zero in a generic plan, which many transactions may run.
	Now time.Time
	// NotGeneric, if set, is told when only one execution's parameters or time would give the right expression.
	NotGeneric func()
	// Params points at the types of the statement's parameters. Converting one that is Unknown fills it in.
	Params *[]types.Type
	// Catalog is nil where an expression must mean the same in every database.
	Catalog Catalog
}

// Implicit converts e to a type that the caller has found fit, by Common or Cost.
func (r Rules) Implicit(e plan.Expr, to types.Type) (plan.Expr, error) {
	return r.convert(plan.Cast{Operand: e, To: to, Implicit: true})
}

// Explicit is CAST, or with try TRY_CAST.
func (r Rules) Explicit(e plan.Expr, to types.Type, try bool) (plan.Expr, error) {
	if err := to.CheckResolved(); err != nil {
		return nil, err
	} else if !r.castable(e.Type(), to, false) {
		return nil, sqlerr.New(sqlerr.CannotCoerce, "cannot cast type %s to %s", e.Type().Name(), to.Name())
	}
	return r.convert(plan.Cast{Operand: e, To: to, Try: try})
}

// Assign converts e for storing in a column.
func (r Rules) Assign(e plan.Expr, to types.Type, column string) (plan.Expr, error) {
	if err := to.CheckResolved(); err != nil {
		return nil, err
	} else if !r.Assignable(e.Type(), to) {
		err := sqlerr.New(sqlerr.DatatypeMismatch, `column "%s" is of type %s but expression is of type %s`, column, to.Name(), e.Type().Name())
		err.Column = column
		return nil, err.WithHint("You will need to rewrite or cast the expression.")
	}
	converted, err := r.convert(plan.Cast{Operand: e, To: fixScale(to), Implicit: true, Assign: true, Column: column})
	if err == nil && to.IsMatrix() {
		converted = rectangular(converted, column)
	}
	return converted, err
}

// Assignable reports whether Assign accepts a value of type from.
func (r Rules) Assignable(from, to types.Type) bool { return r.castable(from, to, true) }

// Settle gives an expression that no context has typed the type text.
func (r Rules) Settle(e plan.Expr) (plan.Expr, error) {
	if e.Type().Kind != types.Unknown {
		return e, nil
	}
	return r.Implicit(e, types.Of(types.Text))
}

// Part is Settle for a part of a nested value, where a bare NULL must stay fit for any type.
func (r Rules) Part(e plan.Expr) (plan.Expr, error) {
	if IsUntypedNull(e) {
		return &plan.Const{Value: types.NullOf(types.Of(types.Void))}, nil
	}
	return r.Settle(e)
}

// IsUntypedNull reports whether e is the bare word NULL.
func IsUntypedNull(e plan.Expr) bool {
	c, ok := e.(*plan.Const)
	return ok && c.Value.Null && c.Type().Kind == types.Unknown
}

// fixScale makes a bare NUMERIC stand for its precision and scale, as it does in a column.
func fixScale(t types.Type) types.Type {
	t.Bare = false
	if t.Kind == types.Array {
		return t.WithElem(fixScale(*t.Elem))
	}
	return t
}

// Loose returns t without a length or precision, which must not cut or round a value that is only compared with it.
func Loose(t types.Type) types.Type {
	switch t.Kind {
	case types.Decimal:
		return types.BareDecimal()
	case types.Interval:
		return types.Of(types.Interval)
	case types.Array:
		return t.WithElem(Loose(*t.Elem))
	default:
		return Unlimited(t)
	}
}

// Unlimited returns t with no limit on the length of any string in it.
func Unlimited(t types.Type) types.Type {
	t.Length = 0
	if t.Key != nil {
		t.Key = new(Unlimited(*t.Key))
	}
	if t.Elem != nil {
		t.Elem = new(Unlimited(*t.Elem))
	}
	t.Fields = slices.Clone(t.Fields)
	for i, f := range t.Fields {
		t.Fields[i].Type = Unlimited(f.Type)
	}
	return t
}

func (r Rules) convert(c plan.Cast) (plan.Expr, error) {
	c.Dialect, c.Zone = r.Dialect, r.Zone
	if !isGeneric(&c) {
		r.NeedCustomPlan()
	}
	if e, err := r.convertCatalog(c); e != nil || err != nil {
		return e, err
	}
	switch e := c.Operand.(type) {
	case *plan.Param:
		if e.As.Kind == types.Unknown {
			declared := &(*r.Params)[e.Index-1]
			if declared.Kind == types.Unknown && c.To.Kind != types.Void {
				*declared = Loose(c.To)
			}
			c.Operand = &plan.Param{Index: e.Index, As: *declared}
		}
	case *plan.Const:
		if loose := Unlimited(c.To); e.Type().Kind == types.Unknown && c.To.IsNested() && !loose.Equal(c.To) {
			// Reading a literal checks no lengths, so that is a second step.
			read, err := r.convert(plan.Cast{Operand: e, To: loose, Try: c.Try})
			if err != nil {
				return nil, err
			}
			c.Operand = read
			return r.convert(c)
		}
		v, folded, err := fold(r.atNow(e.Value, c.To), c.To, &c)
		if err != nil {
			return nil, sqlerr.Locate(err, e.Position)
		}
		if folded {
			changed := e.Type().IsNumeric() && !v.Type.Equal(e.Type())
			return &plan.Const{Value: v, Adapted: c.Implicit && (e.Adapted || changed)}, nil
		}
		if e.Type().Kind == types.Unknown {
			c.Operand = &plan.Const{Value: types.TextValue(e.Value.Text)}
		}
	}
	bare := c.To.Bare
	c.To = keepScale(c.Operand.Type(), c.To)
	if c.To.IsNumeric() && !c.To.IsFloat() && c.To.Scale < scaleOfText {
		c.Operand = Rounded(c.Operand)
	} else if c.To.Kind == types.Decimal && (c.Assign || !c.Implicit) && !bare && !c.To.Unsized {
		c.Operand = mayVanish(c.Operand)
	}
	if c.Operand.Type().Equal(c.To) {
		return c.Operand, nil
	}
	return &c, nil
}

// atNow spells out the literal 'now', which stays the same throughout a transaction.
func (r Rules) atNow(v types.Value, to types.Type) types.Value {
	if v.Type.Kind == types.Unknown && (to.IsMoment() || to.Kind == types.Time) && r.Dialect == ast.Postgres && !r.Now.IsZero() &&
		strings.EqualFold(strings.TrimSpace(v.Text), "now") {
		v.Text = r.Now.In(r.Zone).Format("2006-01-02 15:04:05.999999-07:00")
	}
	return v
}

// Untyped reports whether t is that of a literal or NULL that fits any context.
func Untyped(t types.Type) bool { return t.Kind == types.Unknown || t.Kind == types.Void }

// castable follows PostgreSQL, and adds what Spark allows where that takes no meaning from PostgreSQL's.
func (r Rules) castable(from, to types.Type, assign bool) bool {
	switch {
	case Untyped(from), to.IsString():
		return true
	case isApart(from), isApart(to):
		return castableApart(from, to, assign)
	case isReg(from), isReg(to):
		return namesObject(from) && namesObject(to)
	case from.IsNested() && from.Kind == to.Kind:
		return r.partsCastable(from, to, assign)
	case from.Kind == to.Kind, from.IsNumeric() && to.IsNumeric(), from.IsMoment() && to.IsMoment(), from.IsDocument() && to.IsDocument():
		return true
	case from.IsString():
		if to.IsNested() {
			return !assign && to.Kind == types.Array && !to.Elem.IsNested()
		}
		return to.Kind != types.Void
	case from.Kind == types.Variant:
		return !assign && to.Kind != types.Void
	case to.Kind == types.Time:
		return from.Kind == types.Timestamp || from.Kind == types.TimestampTZ || from.Kind == types.Interval
	case from.Kind == types.Time:
		return to.Kind == types.Interval
	case assign:
		return false
	case countsUnits(from, to):
		return true
	case from.IsNumeric():
		return to.Kind == types.Bool || to.Kind == types.TimestampTZ || to.Kind == types.Variant
	case to.IsNumeric():
		return from.Kind == types.Bool || from.Kind == types.TimestampTZ || from.IsDocument()
	}
	return from.IsDocument() && to.Kind == types.Bool || from.IsNested() && to.IsDocument() || to.Kind == types.Variant
}

func (r Rules) partsCastable(from, to types.Type, assign bool) bool {
	if from.IsMatrix() && !to.Elem.IsNested() { // its rows would become text
		return false
	}
	if from.Kind != types.Struct {
		return r.castable(*from.Elem, *to.Elem, assign) && (from.Key == nil || r.castable(*from.Key, *to.Key, assign))
	}
	sources, ok := plan.FieldSources(from, to, assign)
	for i, source := range sources {
		ok = ok && (source < 0 || r.castable(from.Fields[source].Type, to.Fields[i].Type, assign))
	}
	return ok
}
