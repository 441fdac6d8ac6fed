package spelling

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"deltad/internal/codec"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
)

func quoted(value string) string { return "'" + strings.ReplaceAll(value, "'", "''") + "'" }

var (
	digits   = regexp.MustCompile(`^\d+$`)
	fraction = regexp.MustCompile(`^\d+\.\d+$`)
	plainDay = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)
)

func (s *speller) literal(e *ast.Literal) term {
	switch e.Kind {
	case ast.NullLiteral:
		return term{text: "NULL", untyped: true, null: true}
	case ast.BoolLiteral:
		return term{text: e.Text, typ: boolean}
	case ast.StringLiteral:
		s.declined = s.declined || strings.Contains(e.Text, "\n") // CASE would indent it
		return term{text: quoted(e.Text), untyped: true, value: e.Text}
	case ast.NumberLiteral:
		if _, err := strconv.ParseInt(e.Text, 10, 32); err == nil {
			return s.constant(e.Text, types.Of(types.Int))
		} else if _, err := strconv.ParseInt(e.Text, 10, 64); err == nil {
			return s.constant(e.Text, types.Of(types.BigInt))
		} else if fraction.MatchString(strings.TrimPrefix(e.Text, "-")) {
			return s.constant(e.Text, types.BareDecimal())
		}
	case ast.BinaryLiteral:
	}
	return s.decline()
}

// constant leaves out the type where the text alone tells it.
func (s *speller) constant(value string, t types.Type) term {
	switch {
	case t.Kind == types.Int && digits.MatchString(value), t.Kind == types.Decimal && t.Bare && fraction.MatchString(value):
		return term{text: value, typ: t}
	case t.Kind == types.Bool:
		if v, err := types.Parse(value, t, time.UTC); err == nil {
			return term{text: strconv.FormatBool(v.Int != 0), typ: t}
		}
	case t.Kind == types.Interval && !t.Units.Given():
		if v, err := types.Parse(value, t, time.UTC); err == nil {
			value = codec.IntervalText(v)
		}
	case t.Kind == types.Timestamp && plainDay.MatchString(value):
		value += " 00:00:00"
	}
	return term{text: quoted(value) + "::" + s.typeName(t, nil), typ: t}
}

func (s *speller) typeName(t types.Type, secondDigits *int) string {
	name := s.TypeName(t, secondDigits)
	s.declined = s.declined || name == ""
	return name
}

// alike reports whether two types differ at most in their modifiers.
func alike(a, b types.Type) bool { return a.Kind == b.Kind && a.OID() == b.OID() }

// unlimited returns a type without its modifier.
func unlimited(t types.Type) types.Type {
	switch t.Kind {
	case types.Decimal:
		return types.BareDecimal()
	case types.Array:
		t.Elem = new(unlimited(*t.Elem))
	default:
	}
	t.Length = 0
	return t
}

// to shows the implicit cast of a term to a type. It adds none if either type is not known.
func (s *speller) to(t term, as types.Type) term {
	switch as = unlimited(as); {
	case as.Kind == types.Unknown:
		return t
	case t.null:
		return term{text: "NULL::" + s.typeName(as, nil), typ: as}
	case t.untyped:
		return s.constant(t.value, as)
	case t.typ.Kind == types.Unknown, alike(t.typ, as) && !t.domain:
		return t
	}
	return s.converted(t, s.typeName(as, nil), as)
}

func (s *speller) converted(t term, name string, as types.Type) term {
	if s.Pretty && t.form == simple {
		return term{text: t.text + "::" + name, typ: as}
	}
	return term{text: "(" + t.text + ")::" + name, typ: as}
}

func (s *speller) cast(e *ast.Cast) term {
	as := e.Type
	if e.Try || as.Units.Given() {
		return s.decline()
	}
	name, plain := s.typeName(as, e.SecondDigits), as.Modifier() < 0 && e.SecondDigits == nil
	if as.Holds(types.Type.IsUnresolved) {
		as = s.TypeOf(e)
		plain = s.TypeName(as, nil) == name // else it is a domain
	}
	if list, ok := e.Operand.(*ast.ArrayOf); ok && len(list.Elems) == 0 {
		return term{text: "ARRAY[]::" + name, typ: as}
	} else if ok && plain && as.Kind == types.Array {
		return s.array(s.exprs(list.Elems), *as.Elem)
	}
	switch t := s.expr(e.Operand); {
	case t.untyped && plain:
		return s.to(t, as)
	case t.untyped:
		return term{text: t.text + "::" + name, typ: as}
	case plain && alike(t.typ, as) && t.typ.Modifier() < 0 && !t.domain:
		return t
	default:
		return s.converted(t, name, as)
	}
}

// numericRank orders the types of numbers by which is converted to which.
var numericRank = map[types.Kind]int{types.TinyInt: 1, types.SmallInt: 1, types.Int: 2, types.BigInt: 3, types.Decimal: 4, types.Real: 5, types.Double: 6}

// common returns the type to which the branches of a CASE, or the like, are converted. It is unknown if they are of
// several families.
func common(terms []term) types.Type {
	typed := slices.DeleteFunc(slices.Clone(terms), func(t term) bool { return t.untyped })
	if len(typed) == 0 {
		return text
	}
	found := typed[0].typ
	for _, t := range typed[1:] {
		switch {
		case alike(found, t.typ), found.Kind == types.Text && t.typ.IsString():
		case found.IsNumeric() && t.typ.IsNumeric():
			if numericRank[t.typ.Kind] > numericRank[found.Kind] {
				found = t.typ
			}
		case found.Kind == types.Varchar && t.typ.Kind == types.Text:
		default:
			return types.Type{}
		}
	}
	return found
}
