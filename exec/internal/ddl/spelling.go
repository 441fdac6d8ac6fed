package ddl

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"deltad/exec/internal/resolve"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/coerce"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

var (
	valueKeyword = regexp.MustCompile(`(?i)^(current_(date|timestamp|user)|localtime(stamp)?)(\(\d\))?$`)
	plainCall    = regexp.MustCompile(`^\w+\(\)$`)
	fraction     = regexp.MustCompile(`^\d+\.\d+$`)
)

// spell returns the text of an expression with PostgreSQL's brackets and case.
func spell(e ast.Expr, text string) string {
	switch {
	case valueKeyword.MatchString(text):
		return strings.ToUpper(text)
	case plainCall.MatchString(text):
		return strings.ToLower(text)
	}
	return table.Bracketed(e, text)
}

// spellDefault is spell for the default of a column of type t, which has a value if it is a constant.
func spellDefault(e ast.Expr, text string, t types.Type, constant *plan.Const) string {
	typed := func(text string, t types.Type) string {
		if t.Kind == types.Char {
			return resolve.QuoteText(text, ast.Postgres) + "::bpchar"
		}
		return resolve.QuoteText(text, ast.Postgres) + "::" + coerce.Loose(t).String()
	}
	literal, ok := e.(*ast.Literal)
	if cast, isCast := e.(*ast.Cast); isCast && cast.Type.Kind == t.Kind && cast.Type.Length == 0 && cast.Type.Modifier() < 0 {
		literal, ok = cast.Operand.(*ast.Literal)
	}
	switch {
	case constant == nil || constant.Value.Null:
	case t.IsEnum(): // the catalog adds the cast, with the name that the type then has
		return resolve.QuoteText(constant.Value.Text, ast.Postgres)
	case ok && literal.Kind == ast.StringLiteral && t.Holds(types.Type.IsEnum):
		return resolve.QuoteText(literal.Text, ast.Postgres)
	case t.Kind == types.Bool:
		return strconv.FormatBool(constant.Value.Int != 0)
	case t.IsMoment() && types.IsInfinite(constant.Value) && constant.Value.Int < 0:
		return typed("-infinity", t)
	case t.IsMoment() && types.IsInfinite(constant.Value):
		return typed("infinity", t)
	case t.IsMoment(): // the text may depend on the zone, or on the day
		return typed(momentText(constant.Value), t)
	case t.Kind == types.JSONB || t.Kind == types.UUID:
		return typed(constant.Value.Text, t)
	}
	switch {
	case !ok:
	case literal.Kind == ast.NumberLiteral && literal.Text[0] == '-':
		if _, err := strconv.ParseInt(literal.Text, 10, 32); err == nil {
			return typed(literal.Text, types.Of(types.Int))
		}
		return typed(literal.Text, types.BareDecimal())
	case literal.Kind != ast.StringLiteral:
	case t.Kind == types.Int && constant != nil && constant.Value.Int >= 0:
		return strconv.FormatInt(constant.Value.Int, 10)
	case t.Kind == types.Decimal && fraction.MatchString(literal.Text):
		return literal.Text
	default:
		return typed(literal.Text, t)
	}
	return spell(e, text)
}

func momentText(v types.Value) string {
	at, layout := time.UnixMicro(v.Int).UTC(), "-01-02 15:04:05.999999"
	switch v.Type.Kind {
	case types.Date:
		at, layout = time.Unix(v.Int*types.SecondsPerDay, 0).UTC(), "-01-02"
	case types.TimestampTZ:
		layout += "-07"
	}
	if at.Year() < 1 {
		return fmt.Sprintf("%04d%s BC", 1-at.Year(), at.Format(layout))
	}
	return fmt.Sprintf("%04d%s", at.Year(), at.Format(layout))
}
