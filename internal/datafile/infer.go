package datafile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"deltad/internal/sql/types"
)

// maxDepth is the nesting below which JSON is kept as a document.
const maxDepth = 32

var (
	textType     = types.Of(types.Text)
	documentType = types.Of(types.JSON)
	hugeType     = types.DecimalOf(types.MaxPrecision, 0)
	numberTypes  = []types.Type{types.Of(types.Int), types.Of(types.BigInt), hugeType, types.Of(types.Double)}
)

// Widen returns the narrowest type that holds the values of t, which starts as Unknown, and that of a cell.
func (n Notation) Widen(t types.Type, cell Cell) types.Type {
	if cell.IsJSON {
		return merge(t, jsonType([]byte(cell.Text), 0))
	}
	if text := strings.TrimSpace(cell.Text); t.Kind != types.Text && text != "" {
		if found, ok := n.typeOfPlain(text); ok {
			return merge(t, found)
		}
		return merge(t, n.typeOfText(text))
	}
	return t
}

// typeOfPlain is a much quicker typeOfText for short numbers and for dates, as SQL writes them.
func (n Notation) typeOfPlain(text string) (types.Type, bool) {
	if !n.IsPlain() || n.options.timestampLayout != "" || len(text) > doubleDigits {
		return types.Type{}, false
	}
	if len(text) == len(time.DateOnly) && text[4] == '-' {
		day, err := time.Parse(time.DateOnly, text)
		return types.Of(types.Date), err == nil && day.Year() > 0
	}
	whole, fraction, pointed := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	if !allDigits(whole) || pointed && !allDigits(fraction) || len(whole) > 1 && whole[0] == '0' {
		return types.Type{}, false
	}
	t := types.Of(types.Double)
	if !pointed {
		t = types.Of(types.BigInt)
		if _, err := strconv.ParseInt(text, 10, 32); err == nil {
			t = types.Of(types.Int)
		}
	}
	t.Scale = len(strings.TrimRight(fraction, "0"))
	t.Precision = len(strings.TrimPrefix(whole, "0")) + t.Scale
	return t, true
}

func allDigits(text string) bool {
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return text != ""
}

// Settle turns the result of Widen into the type of a column.
func Settle(t types.Type) types.Type {
	switch t.Kind {
	case types.Unknown:
		return textType
	case types.Int, types.BigInt, types.Decimal, types.Double:
		return settleNumber(t)
	case types.Array:
		return types.ArrayOf(Settle(*t.Elem))
	case types.Struct:
		if len(t.Fields) == 0 {
			return documentType
		}
		for i := range t.Fields {
			t.Fields[i].Type = Settle(t.Fields[i].Type)
		}
		slices.SortFunc(t.Fields, func(a, b types.Field) int { return cmp.Compare(a.Name, b.Name) })
	}
	return t
}

// typeOfText counts an ambiguous value as one of its type, so that loading it asks for the option, unless
// the load would go on without the value.
func (n Notation) typeOfText(text string) types.Type {
	fits := func(t *types.Type) bool {
		_, err := n.Parse(Cell{Text: text}, t)
		return err == nil || errors.Is(err, errAmbiguous) && !n.options.KeepsBadData
	}
	whole := isWhole(text)
	moment := types.Of(types.Date)
	if strings.Contains(text, ":") || n.options.dateLayout == "" && n.options.timestampLayout != "" && whole {
		moment = types.Of(types.TimestampTZ)
	}
	if (n.options.dateLayout != "" || n.options.timestampLayout != "") && moment.Kind == types.Date == (n.options.dateLayout != "") && fits(&moment) {
		return moment
	}
	localized := n.semicolons || n.options.decimalMark != 0 || strings.Count(text, ".") == 1 || strings.Contains(text, ",") && strings.Contains(text, ".")
	switch {
	case isBool(text):
		return types.Of(types.Bool)
	case isCode(text), isAddress(text):
		return textType
	case whole:
		if i := slices.IndexFunc(numberTypes[:3], func(t types.Type) bool { return fits(&t) }); i >= 0 {
			return withDigits(numberTypes[i], text, '.')
		}
	case (localized || !strings.ContainsAny(text, "., '")) && fits(&numberTypes[3]):
		return withDigits(numberTypes[3], text, cmp.Or(n.options.decimalMark, n.markOf(strings.Replace(text, "\u2212", "-", 1)), '.'))
	case len(text) >= len("1/1/2000") && !strings.HasSuffix(text, "infinity") && fits(&moment):
		return moment
	}
	return textType
}

// jsonType takes valid JSON.
func jsonType(value []byte, depth int) types.Type {
	switch c := value[0]; {
	case c == 'n':
		return types.Type{}
	case c == '"' && isNonNumber(value):
		return withDigits(types.Of(types.Double), "NaN", '.')
	case c == '"':
		return textType
	case c == 't' || c == 'f':
		return types.Of(types.Bool)
	case c != '[' && c != '{' && bytes.ContainsAny(value, ".eE"):
		return withDigits(types.Of(types.Double), string(value), '.')
	case c != '[' && c != '{':
		for _, t := range numberTypes[1:3] {
			if _, err := types.Parse(string(value), t, nil); err == nil {
				return withDigits(t, string(value), '.')
			}
		}
		return withDigits(types.Of(types.Double), string(value), '.')
	}
	var elems []json.RawMessage
	var members map[string]json.RawMessage
	switch {
	case depth == maxDepth:
	case value[0] == '[' && json.Unmarshal(value, &elems) == nil:
		var elem types.Type
		for _, e := range elems {
			elem = merge(elem, jsonType(e, depth+1))
		}
		return types.ArrayOf(elem)
	case json.Unmarshal(value, &members) == nil:
		found := types.StructOf()
		for name, member := range members {
			if name == "" || checkText(name) != nil { // no field can have it
				return documentType
			}
			found.Fields = append(found.Fields, types.Field{Name: name, Type: jsonType(member, depth+1)})
		}
		return merge(types.StructOf(), found)
	}
	return documentType
}

func numberRank(t types.Type) int {
	return slices.IndexFunc(numberTypes, func(n types.Type) bool { return n.Kind == t.Kind })
}

func merge(a, b types.Type) types.Type {
	isMoment := func(t types.Type) bool { return t.Kind == types.Date || t.Kind == types.TimestampTZ }
	switch {
	case a.Kind == types.Unknown:
		return b
	case a.IsNumeric() && b.IsNumeric():
		return mergeNumbers(a, b)
	case b.Kind == types.Unknown, a.Kind == b.Kind && !a.IsNested():
		return a
	case a.Kind == types.Array && b.Kind == types.Array:
		return types.ArrayOf(merge(*a.Elem, *b.Elem))
	case a.Kind == types.Struct && b.Kind == types.Struct:
		for _, f := range b.Fields {
			if i := slices.IndexFunc(a.Fields, func(g types.Field) bool { return strings.EqualFold(g.Name, f.Name) }); i >= 0 {
				a.Fields[i].Type = merge(a.Fields[i].Type, f.Type)
			} else if a.Fields = append(a.Fields, f); len(a.Fields) > maxColumns {
				return documentType
			}
		}
		return a
	case a.IsNested() || b.IsNested() || a.Kind == types.JSON || b.Kind == types.JSON:
		return documentType
	case isMoment(a) && isMoment(b):
		return types.Of(types.TimestampTZ)
	}
	return textType
}
