package sqlerr

import (
	"context"
	"errors"
)

// Canceled is the error for work that ctx ended. Whoever cancels can choose its code and words by giving an Error as
// the cause.
func Canceled(ctx context.Context) *Error {
	e := Error{Code: QueryCanceled, Message: "canceling statement due to user request"}
	if cause, ok := errors.AsType[*Error](context.Cause(ctx)); ok {
		e = *cause
	} else if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		e.Message = "canceling statement due to statement timeout"
	}
	e.Cause = ctx.Err()
	return &e
}
