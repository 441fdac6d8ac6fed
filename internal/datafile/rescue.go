package datafile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Storable replaces the bytes that a column of text cannot hold.
func Storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\x00", "\ufffd")
}

// Quote returns text as a JSON string.
func Quote(text string) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(Storable(text)) // a string cannot fail
	return strings.TrimSuffix(out.String(), "\n")
}

// JSON returns the value as JSON, in which that of a CSV file is a string.
func (c Cell) JSON() string {
	if c.IsJSON {
		return Storable(c.Text)
	}
	return Quote(c.Text)
}

// Unread returns as JSON what Parse, which has failed, could not read of a cell: of an object, only those members.
func (n Notation) Unread(cell Cell, t *types.Type) string {
	if !cell.IsJSON || t.Kind != types.Struct || cell.Text[0] != '{' {
		return cell.JSON()
	}
	var members []string
	given := make([]bool, len(t.Fields))
	for key, member := range gjson.Parse(cell.Text).ForEach {
		part := Cell{Text: member.Raw, IsJSON: true}
		i := slices.IndexFunc(t.Fields, func(f types.Field) bool { return strings.EqualFold(f.Name, key.Str) })
		switch {
		case member.Type == gjson.Null:
		case i < 0 || given[i]:
			members = append(members, key.Raw+":"+part.JSON())
		default:
			if _, err := n.Parse(part, &t.Fields[i].Type); err != nil {
				members = append(members, key.Raw+":"+n.Unread(part, &t.Fields[i].Type))
			}
		}
		if i >= 0 {
			given[i] = true
		}
	}
	if members == nil {
		return cell.JSON()
	}
	return "{" + strings.Join(members, ",") + "}"
}

// Exact returns a notation that rounds nothing. It is for types that were inferred from other files.
func (n Notation) Exact() Notation {
	n.exact = true
	return n
}

// checkExact refuses a value of which its type would keep only a part.
func (n Notation) checkExact(text string, t *types.Type) error {
	lost := t.Kind == types.Date && n.options.dateLayout == "" && strings.Contains(text, ":") || t.IsNumeric() && isCode(text)
	if t.Kind == types.Decimal || t.Kind == types.Double && len(text) > doubleDigits {
		digits := withDigits(*t, text, cmp.Or(n.options.decimalMark, n.markOf(text), '.'))
		lost = t.Kind == types.Double && digits.Exact || t.Kind == types.Decimal && digits.Scale > t.Scale
	}
	if lost {
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "type %s cannot hold all of the value %s", t, sqlerr.Shorten(text, 100))
	}
	return nil
}

// isCode is true for digits whose leading zeros matter, such as 007.
func isCode(text string) bool {
	digits := strings.TrimLeft(text, "+-")
	return len(digits) > 1 && digits[0] == '0' && isWhole(text)
}
