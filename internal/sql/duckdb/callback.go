package duckdb

import (
	"strings"

	"deltad/internal/engine"
)

// InGo registers f with the engine for good, and returns what writes a call of it on SQL texts of type VARCHAR. It serves
// where the engine's own functions cannot give the exact result.
func InGo(f engine.Callback) func(args ...string) string {
	function := engine.NewFunction(f)
	function.Register()
	call := function.Call()
	return func(args ...string) string { return strings.Join(append([]string{call}, args...), ", ") + ")" }
}
