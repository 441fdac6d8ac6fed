package document

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"deltad/internal/sql/jsonpath"
	"deltad/internal/sqlerr"
)

// kind is what .type() gives.
func (it item) kind() string {
	if it.moment != nil {
		return it.moment.kind
	}
	return it.Kind()
}

func (it item) number() decimal.Decimal {
	n, _ := decimal.NewFromString(string(it.Doc)) // it is JSON
	return n
}

func scaleOf(n decimal.Decimal) int32 { return max(-n.Exponent(), 0) }

func numberItem(n decimal.Decimal) item { return item{Doc: Doc(n.StringFixed(scaleOf(n)))} }

func (s search) arithmetic(n *jsonpath.Node, next sink) error {
	if len(n.Args) == 1 {
		return s.signed(n, next)
	}
	var operands [2]decimal.Decimal
	for i, side := range []string{"left", "right"} {
		items, err := s.collect(n.Args[i], true)
		if err != nil {
			return err
		} else if len(items) != 1 || items[0].Kind() != Number {
			return misfit(notSingle, "%s operand of jsonpath operator %s is not a single numeric value", side, n.Op)
		}
		operands[i] = items[0].number()
	}
	const maxDigits = 131072
	switch a, b := operands[0], operands[1]; {
	case n.Op == "+":
		return next(numberItem(a.Add(b)))
	case n.Op == "-":
		return next(numberItem(a.Sub(b)))
	case a.NumDigits()+b.NumDigits()+int(scaleOf(a)+scaleOf(b)) > maxDigits:
		return misfit(sqlerr.NumericValueOutOfRange, "value overflows numeric format")
	case n.Op == "*":
		return next(numberItem(a.Mul(b)))
	case b.IsZero():
		return misfit(sqlerr.DivisionByZero, "division by zero")
	case n.Op == "%":
		return next(numberItem(a.Mod(b)))
	default:
		return next(numberItem(a.DivRound(b, quotientScale(a, b))))
	}
}

func (s search) signed(n *jsonpath.Node, next sink) error {
	items, err := s.collect(n.Args[0], true)
	for i := 0; i < len(items) && err == nil; i++ {
		switch it := items[i]; {
		case it.Kind() != Number:
			err = misfit(numberNotFound, "operand of unary jsonpath operator %s is not a numeric value", n.Op)
		case n.Op == "-":
			err = next(numberItem(it.number().Neg()))
		default:
			err = next(it)
		}
	}
	return err
}

// quotientScale is PostgreSQL's, which counts in groups of four digits and wants sixteen that are significant.
func quotientScale(a, b decimal.Decimal) int32 {
	const group, significant, most = 4, 16, 1000
	leading := func(n decimal.Decimal) (weight int32, digits int64) {
		if n.IsZero() {
			return 0, 0
		}
		weight = (int32(n.NumDigits()) + n.Exponent() - 1) >> 2 //nolint:gosec // the digits are bounded
		return weight, n.Abs().Shift(-group * weight).IntPart()
	}
	weight, first := leading(a)
	other, second := leading(b)
	if weight -= other; first <= second {
		weight--
	}
	return min(max(significant-group*weight, scaleOf(a), scaleOf(b)), most)
}

func (s search) method(name string, it item, next sink) error {
	only := func(code sqlerr.Code, what string) error {
		return misfit(code, "jsonpath item method .%s() can only be applied to %s", name, what)
	}
	switch {
	case name == "type":
		return next(item{Doc: Doc(strconv.Quote(it.kind()))})
	case name == "size" && it.Kind() == Array:
		return next(item{Doc: Doc(strconv.Itoa(len(it.members())))})
	case name == "size" && s.Path.Strict:
		return s.lacks(arrayNotFound, "jsonpath item method .size() can only be applied to an array")
	case name == "size":
		return next(item{Doc: "1"})
	case name == "keyvalue" && it.Kind() != Object:
		return only(objectNotFound, "an object")
	case name == "keyvalue":
		return s.pairs(it, next)
	case name == "datetime" && it.kind() != String:
		return only(invalidDatetime, "a string")
	case name == "datetime":
		return asMoment(it, next)
	case name == "double" && (it.kind() == String || it.Kind() == Number):
		return asDouble(it, next)
	case it.Kind() != Number:
		return only(notNumeric, "a numeric value")
	case name == "abs":
		return next(numberItem(it.number().Abs()))
	case name == "floor":
		return next(numberItem(it.number().Floor()))
	}
	return next(numberItem(it.number().Ceil()))
}

func (s search) pairs(object item, next sink) error {
	if _, seen := s.objects[object.Doc]; !seen {
		s.objects[object.Doc] = len(s.objects)
	}
	for m := range object.Members {
		pair := `{"id": ` + Doc(strconv.Itoa(s.objects[object.Doc])) + `, "key": ` + m.written + `, "value": ` + m.Value + "}"
		if err := next(item{Doc: pair}); err != nil {
			return err
		}
	}
	return nil
}

func asDouble(it item, next sink) error {
	const sureDigits = 15
	text, _ := it.Text()
	f, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	switch {
	case err != nil || math.IsNaN(f) || math.IsInf(f, 0):
		return misfit(notNumeric, "argument of jsonpath item method .double() is not a valid double precision number")
	case it.Kind() == String:
		it = numberItem(decimal.RequireFromString(strconv.FormatFloat(f, 'g', sureDigits, 64)))
	}
	return next(it)
}

// moment is a date or a time, of one of the kinds in momentForms.
type moment struct {
	kind string
	at   time.Time
}

// momentForms has how each kind is written, and then the other forms that it is read in.
var momentForms = map[string][]string{
	"date":                        {time.DateOnly},
	"time without time zone":      {"15:04:05.999999"},
	"time with time zone":         {"15:04:05.999999-07:00", "15:04:05-07"},
	"timestamp without time zone": {"2006-01-02T15:04:05.999999", time.DateTime},
	"timestamp with time zone":    {"2006-01-02T15:04:05.999999-07:00", "2006-01-02T15:04:05-07", time.DateTime + "-07:00", time.DateTime + "-07"},
}

func (m *moment) isClock() bool { return strings.HasPrefix(m.kind, "time ") }

func (m *moment) isZoned() bool { return strings.HasSuffix(m.kind, "with time zone") }

// compare tells apart, as PostgreSQL does, the times of day that are one instant in different zones.
func (m *moment) compare(other *moment) int {
	_, offset := m.at.Zone()
	_, otherOffset := other.at.Zone()
	if !m.isClock() {
		otherOffset = offset
	}
	return cmp.Or(m.at.Compare(other.at), cmp.Compare(otherOffset, offset))
}

func asMoment(it item, next sink) error {
	text, _ := it.Text()
	for kind, forms := range momentForms {
		for _, form := range forms {
			if at, err := time.Parse(form, text); err == nil {
				return next(item{Doc(strconv.Quote(at.Format(forms[0]))), &moment{kind, at}})
			}
		}
	}
	return misfit(invalidDatetime, `datetime format is not recognized: "%s"`, text)
}
