package bind

import (
	"context"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// WithElement returns an array or a document with a value at some subscripts. Without any it returns the value.
func (b *Binder) WithElement(_ context.Context, _ *Scope, _ plan.Expr, subscripts []*ast.Subscript, value plan.Expr) (plan.Expr, error) {
	if subscripts != nil {
		return nil, sqlerr.Unsupported("assignment to an element of an array").At(subscripts[0].Position())
	}
	return value, nil
}
