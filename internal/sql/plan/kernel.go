package plan

import "deltad/internal/sql/types"

// Kernel is a function's implementation in Go, for package eval.
type Kernel struct {
	// Compute fills in out, which has the call's type, with what the DuckDB template gives. It returns false if that
	// would fail or might differ. It does not change the arguments.
	Compute func(out *types.Value, args []*types.Value) bool
	// TakesNulls is false if any NULL argument makes the result NULL, and Compute is then not called.
	TakesNulls bool
	// Compares tells that Compute compares its arguments, which it can for only some types.
	Compares bool
}

// implementation is a kernel and the templates that it stands for.
type implementation struct {
	kernel          *Kernel
	duckdb, lenient string
}

// Implement declares that k, which may be nil, computes what the call's DuckDB templates now say.
func (e *Call) Implement(k *Kernel) { e.inGo = implementation{k, e.DuckDB, e.Lenient} }

// InGo returns the call's kernel. It is nil once the template has been changed, as it may then mean something else.
func (e *Call) InGo() *Kernel {
	if e.DuckDB != e.inGo.duckdb && e.DuckDB != e.inGo.lenient {
		return nil
	}
	return e.inGo.kernel
}
