package load

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// checkLength refuses a string that its type cannot hold. The write pipeline would too, but it knows no lines.
func checkLength(text string, t *types.Type) error {
	if t.Length > 0 && len(text) > t.Length && utf8.RuneCountInString(strings.TrimRight(text, " ")) > t.Length {
		return sqlerr.New(sqlerr.StringDataRightTruncation, "value too long for type %s(%d)", types.Of(t.Kind).Name(), t.Length)
	}
	return nil
}

// nullViolation stands in for the write pipeline's error, for the same reason.
func nullViolation(table, column string) error {
	e := sqlerr.New(sqlerr.NotNullViolation, "null value in column %q of relation %q violates not-null constraint", column, table)
	e.Table, e.Detail = table, "[DELTA_NOT_NULL_CONSTRAINT_VIOLATED] NOT NULL constraint violated for column "+column
	return e
}

// place is where in its input a load failed.
type place struct {
	source string
	line   int64
	column string
	text   *string
}

// blame adds the place to an error about the data: as PostgreSQL's context, and to the message, which is all that
// many clients show.
func (p place) blame(err error) error {
	cause, ok := errors.AsType[*sqlerr.Error](err)
	if !ok || !strings.HasPrefix(string(cause.Code), "2") && cause.Code != sqlerr.ProgramLimitExceeded && p.column == "" {
		return err
	}
	e := *cause
	e.Where = p.source
	if p.line > 0 {
		e.Where += fmt.Sprintf(", line %d", p.line)
	}
	if p.column != "" {
		e.Where, e.Column = e.Where+", column "+p.column, p.column
	}
	if p.text != nil {
		e.Where += `: "` + sqlerr.Shorten(*p.text, 100) + `"`
	}
	e.Message = sqlerr.Shorten(e.Message, 400) + " (" + e.Where + ")"
	return &e
}
