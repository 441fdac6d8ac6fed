package spelling

import (
	"regexp"
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
)

const (
	// keywords stand for a value.
	keywords = "current_date current_time current_timestamp localtime localtimestamp current_user session_user current_role current_catalog current_schema user"
	// onText take every string as text, and onPadded take a character(n) as it is.
	onText = "lower upper initcap btrim ltrim rtrim md5 substr substring replace translate left right lpad rpad repeat reverse split_part strpos " +
		"position starts_with ascii regexp_replace regexp_match regexp_like date_part date_trunc timezone to_char to_date to_timestamp to_number " +
		"encode decode string_to_array array_to_string current_setting concat_ws format"
	onPadded = "length char_length character_length octet_length"
)

func (s *speller) call(e *ast.Call) term {
	name, result := strings.ToLower(e.Name.Last().Name), s.TypeOf(e)
	var args []term
	for _, arg := range e.Args {
		s.declined = s.declined || arg.Name != nil || arg.Alias != nil
		args = append(args, s.expr(arg.Value))
	}
	switch {
	case e.Over != nil || e.Filter != nil || e.Distinct:
		return s.decline()
	case isOneOf(name, keywords) && len(args) == 0:
		return term{text: strings.ToUpper(name), typ: result}
	case isOneOf(name, keywords):
		return term{text: strings.ToUpper(name) + "(" + s.list(args, types.Type{}) + ")", typ: result}
	case isOneOf(name, "coalesce greatest least"):
		t := common(args)
		return term{text: strings.ToUpper(name) + "(" + s.list(args, t) + ")", typ: t}
	case name == "nullif" && len(args) == 2:
		left, right := operandTypes("=", args[0], args[1])
		return term{text: "NULLIF(" + s.to(args[0], left).text + ", " + s.to(args[1], right).text + ")", typ: left}
	case isOneOf(name, "nextval currval"):
		return term{text: name + "(" + s.list(args, types.RegClass.Type()) + ")", typ: types.Of(types.BigInt)}
	case name == "extract" && len(args) == 2 && args[0].untyped:
		return term{text: "EXTRACT(" + args[0].value + " FROM " + args[1].text + ")", typ: result}
	}
	overloaded := slices.ContainsFunc(args, func(t term) bool {
		return !t.untyped && (t.typ.Kind == types.Binary || t.typ.Kind == types.Citext || t.typ.Kind == types.Unknown)
	})
	texts := make([]string, len(args))
	for i, arg := range args {
		as := arg.typ
		if (arg.untyped || as.IsString()) && (!overloaded || name == "encode") && takesText(name, i, as) {
			as = text
		}
		if arg = s.to(arg, as); name == "timezone" && s.hasKeywords(e) {
			texts[i] = s.operand(arg, product)
		} else {
			texts[i] = arg.text
		}
	}
	return term{text: s.written(e, name, texts), typ: result}
}

func takesText(function string, place int, given types.Type) bool {
	switch {
	case isOneOf(function, "date_part date_trunc timezone concat_ws format substr left right repeat"):
		return place == 0
	case isOneOf(function, "encode to_char array_to_string"):
		return place > 0
	case isOneOf(function, "lpad rpad"):
		return place != 1
	case function == "split_part":
		return place < 2
	case function == "to_timestamp":
		return place > 0 || given.IsString()
	}
	return isOneOf(function, onText) || isOneOf(function, onPadded) && given.Kind != types.Char
}

var keywordCall = regexp.MustCompile(`(?is)^(trim\b|position\b|substring\s*\([^,]*\s(from|for)\s|at\s+time\s+zone)`)

func (s *speller) hasKeywords(e *ast.Call) bool {
	return e.Pos > 0 && int(e.Pos) <= len(s.source) && keywordCall.MatchString(s.source[e.Pos-1:])
}

// written spells a call with keywords if the source has it so.
func (s *speller) written(e *ast.Call, name string, args []string) string {

	side := map[string]string{"btrim": "BOTH", "ltrim": "LEADING", "rtrim": "TRAILING"}[name]
	switch {
	case name == "position" && len(args) == 2:
		return "POSITION((" + args[0] + ") IN (" + args[1] + "))"
	case isOneOf(name, "overlay extract position"):
		return s.decline().text
	case !s.hasKeywords(e):
	case side != "":
		return "TRIM(" + strings.Join(append([]string{side}, args[1:]...), " ") + " FROM " + args[0] + ")"
	case name == "substring" && len(args) > 1:
		return "SUBSTRING(" + args[0] + " FROM " + strings.Join(args[1:], " FOR ") + ")"
	case name == "timezone" && len(args) == 2:
		return "(" + args[1] + " AT TIME ZONE " + args[0] + ")"
	}
	if isOneOf(name, "left right substring") {
		name = `"` + name + `"`
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}
