package settings

import (
	"time"

	"deltad/internal/sql/ast"
)

// Binding is the settings that a statement's plan may rest on. A binder is given no others, and plans are cached by these.
type Binding struct {
	User, Catalog string
	Dialect       ast.Dialect
	Zone          *time.Location
	AutoMerge     bool
	// DynamicOverwrite is OverwriteMode, and Idempotent tells that TxnAppID or TxnVersion is set.
	DynamicOverwrite, Idempotent bool

	searchPath string
}

// Binding returns the settings that plans rest on.
func (v Values) Binding() Binding {
	return Binding{
		User: v.Get(User), Catalog: v.Get(Catalog), Dialect: v.SQLDialect(), Zone: v.Zone(), AutoMerge: v.Bool(AutoMerge),
		DynamicOverwrite: v.Get(OverwriteMode) == "dynamic", Idempotent: v.Get(TxnAppID) != "" || v.Get(TxnVersion) != "",
		searchPath: v.Get(SearchPath),
	}
}
