package deltalog

import (
	"errors"
	"fmt"
)

// ErrorKind says what went wrong. It is itself an error, so errors.Is(err, ErrConflict) works.
type ErrorKind string

func (k ErrorKind) Error() string { return string(k) }

// The kinds of Error. Failures of the store pass through as they are.
const (
	ErrNotATable       ErrorKind = "not a Delta table"
	ErrCorrupt         ErrorKind = "damaged table"
	ErrMissingFile     ErrorKind = "missing file"
	ErrUnsupported     ErrorKind = "unsupported table feature"
	ErrVersionNotFound ErrorKind = "version not found"
	ErrInvalidProperty ErrorKind = "invalid table property"
	ErrInvalidSchema   ErrorKind = "invalid schema"
	ErrDuplicateColumn ErrorKind = "duplicate column"
	ErrUnknownColumn   ErrorKind = "unknown column"
	ErrAppendOnly      ErrorKind = "table is append-only"
	// ErrConflict means that nothing was committed, because of what another writer committed first.
	ErrConflict ErrorKind = "conflicting commit"
	// ErrOutcomeUnknown means that the commit may have happened: its data files must not be deleted.
	// Any other error from Commit means that it has not.
	ErrOutcomeUnknown ErrorKind = "outcome of the commit is unknown"
)

// Error is a failure that the Delta protocol explains.
type Error struct {
	Kind ErrorKind
	// Class is Delta's error class, such as DELTA_CONCURRENT_APPEND, or empty. Message does not repeat it.
	Class   string
	Message string
	cause   error
}

func (e *Error) Error() string {
	if e.Class == "" {
		return e.Message
	}
	return "[" + e.Class + "] " + e.Message
}

// Is reports whether target is the error's kind.
func (e *Error) Is(target error) bool { return target == error(e.Kind) }

func (e *Error) Unwrap() error { return e.cause }

func newError(kind ErrorKind, class, format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	return &Error{Kind: kind, Class: class, Message: err.Error(), cause: errors.Unwrap(err)}
}

func corrupt(location string, cause error) error {
	return newError(ErrCorrupt, "", "file %s is damaged: %w", location, cause)
}
