package settings

import (
	"time"

	"deltad/internal/sql/ast"
)

// Binding is the settings that a statement's plan may rest on. A binder is given no others, and plans are cached by these.
type Binding struct {
	// User is whose rights apply.
	User, SessionUser, Catalog string
	Dialect                    ast.Dialect
	Zone                       *time.Location
	AutoMerge                  bool
	// WholeRows tells that RowSecurity is off.
	WholeRows bool
	// DynamicOverwrite is OverwriteMode, and Idempotent tells that TxnAppID or TxnVersion is set.
	DynamicOverwrite, Idempotent bool

	searchPath string
}

// Binding returns the settings that plans rest on.
func (v Values) Binding() Binding {
	return Binding{
		User: v.CurrentUser(), SessionUser: v.Get(User), Catalog: v.Get(Catalog), Dialect: v.SQLDialect(), Zone: v.Zone(), AutoMerge: v.Bool(AutoMerge),
		DynamicOverwrite: v.Get(OverwriteMode) == "dynamic", Idempotent: v.Get(TxnAppID) != "" || v.Get(TxnVersion) != "",
		WholeRows: !v.Bool(RowSecurity), searchPath: v.Get(SearchPath),
	}
}

// CurrentUser returns whose rights apply.
func (v Values) CurrentUser() string {
	if role := v.Get(Role); role != NoRole {
		return role
	}
	return v.Get(User)
}

// Outlasting returns the value that a setting will have after the transaction.
func (v Values) Outlasting(s *Setting) string { return v.EndTransaction().Get(s) }
