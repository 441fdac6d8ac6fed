package duckdb

import (
	"strings"

	"deltad/internal/engine"
)

// InGo registers f with the engine for good, and returns what writes a call of it on SQL texts of type VARCHAR. It serves
// where the engine's own functions cannot give the exact result.
func InGo(f engine.Callback) func(args ...string) string {
	return registered(f, engine.Function.Call)
}

// VolatileInGo is InGo for a function that must be called anew for each row.
func VolatileInGo(f engine.Callback) func(args ...string) string {
	return registered(f, engine.Function.VolatileCall)
}

func registered(f engine.Callback, start func(engine.Function) string) func(args ...string) string {
	function := engine.NewFunction(f)
	function.Register()
	call := start(function)
	return func(args ...string) string { return strings.Join(append([]string{call}, args...), ", ") + ")" }
}
