package plan

import (
	"time"

	"deltad/internal/sql/types"
)

// Param is a parameter. Each execution puts a constant in its place.
type Param struct {
	Index int // starts at 1
	As    types.Type
}

// Now is a value that is made of the time at which the transaction began. Each execution puts a constant in its place.
type Now struct {
	As types.Type
	At func(time.Time) (types.Value, error)
}

// Type implements Expr.
func (e *Param) Type() types.Type { return e.As }

// Type implements Expr.
func (e *Now) Type() types.Type { return e.As }

// IsParam reports whether e is a parameter, perhaps under casts.
func IsParam(e Expr) bool {
	if c, ok := e.(*Cast); ok {
		return IsParam(c.Operand)
	}
	_, ok := e.(*Param)
	return ok
}
