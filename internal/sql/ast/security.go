package ast

// Policy is CREATE POLICY or ALTER POLICY. What it leaves out is empty.
type Policy struct {
	Name  Ident
	Table Name
	// Alter tells that the policy exists.
	Alter, Restrictive bool
	// Command is in upper case.
	Command string
	Roles   []Ident
	// Using and Check are as written.
	Using, Check string
	RenameTo     *Ident
	Comment      *string
}

// DropPolicy is DROP POLICY.
type DropPolicy struct {
	Name     Ident
	Table    Name
	IfExists bool
}

// SetViewOptions is ALTER VIEW with SET or RESET. An option that is reset has no value.
type SetViewOptions struct {
	View     Name
	IfExists bool
	Options  []Option
}

// SwitchRowSecurity is ENABLE, DISABLE, FORCE or NO FORCE ROW LEVEL SECURITY.
type SwitchRowSecurity struct{ Force, On bool }

// SetFilter is SET or DROP of a table's ROW FILTER or, with a Column, of a MASK.
type SetFilter struct {
	Column Name
	// Call is the text of the function's call, and empty for DROP.
	Call string
}

func (*Policy) statement()              {}
func (*DropPolicy) statement()          {}
func (*SetViewOptions) statement()      {}
func (*SwitchRowSecurity) alterAction() {}
func (*SetFilter) alterAction()         {}
