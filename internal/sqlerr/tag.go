package sqlerr

import "strings"

const (
	tagStart     = "deltad\x1f"
	tagSeparator = "\x1f"
)

// Tag encodes e as text that an engine can raise and FromTag can read back. The message comes last, so the engine
// may append the offending values to it.
func (e *Error) Tag() string {
	fields := []string{string(e.Code), e.Table, e.Column, e.Constraint, e.Hint, e.Detail}
	for i, f := range fields {
		fields[i] = strings.ReplaceAll(f, tagSeparator, " ")
	}
	return tagStart + strings.Join(append(fields, e.Message), tagSeparator)
}

// FromTag decodes text that starts with a Tag.
func FromTag(text string) (*Error, bool) {
	rest, ok := strings.CutPrefix(text, tagStart)
	f := strings.SplitN(rest, tagSeparator, 7)
	if !ok || len(f) != 7 {
		return nil, false
	}
	return &Error{Code: Code(f[0]), Table: f[1], Column: f[2], Constraint: f[3], Hint: f[4], Detail: f[5], Message: f[6]}, true
}
