// Package sqlerr is the error that clients see: a SQLSTATE, a message and the optional fields of PostgreSQL's
// ErrorResponse. Notices have the same shape.
package sqlerr

import (
	"errors"
	"fmt"
	"strings"
)

// Error is a failure with a SQLSTATE.
type Error struct {
	Code    Code
	Message string
	Detail  string
	Hint    string
	// Where is the context, such as the line of a load.
	Where string
	// Position is the 1-based byte offset into the text that the client sent, or 0. The wire converts it to characters.
	Position   int
	Schema     string
	Table      string
	DataType   string
	Column     string
	Constraint string
	Cause      error
}

// New makes an error from a format string.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Unsupported makes the 0A000 error for something that deltad does not do.
func Unsupported(format string, args ...any) *Error {
	return New(FeatureNotSupported, "%s is not supported", fmt.Sprintf(format, args...))
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Cause }

// IsFault reports whether the server or its storage failed, and not the statement.
func (e *Error) IsFault() bool {
	return e.Code == InternalError || e.Code == DataCorrupted || e.Code == IOError || e.Code == DiskFull
}

// At sets the position, unless a more exact one is there already.
func (e *Error) At(position int) *Error {
	if e.Position == 0 {
		e.Position = position
	}
	return e
}

// WithHint sets the hint.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// WithDetail sets the detail.
func (e *Error) WithDetail(format string, args ...any) *Error {
	e.Detail = fmt.Sprintf(format, args...)
	return e
}

// Is reports whether err is an Error with the given code.
func Is(err error, code Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}

// Severity ranks a notice.
type Severity string

// The severities of notices.
const (
	SeverityDebug   Severity = "DEBUG"
	SeverityLog     Severity = "LOG"
	SeverityInfo    Severity = "INFO"
	SeverityNotice  Severity = "NOTICE"
	SeverityWarning Severity = "WARNING"
)

// Notice is a message that does not end the statement.
type Notice struct {
	Severity Severity
	Code     Code
	Message  string
	Detail   string
	Hint     string
}

// Locate gives err a position, if it is an Error that has none.
func Locate(err error, position int) error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.At(position)
	}
	return err
}

// Shorten cuts a text to at most so many bytes and marks the cut, to keep a huge value out of a message.
func Shorten(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}
