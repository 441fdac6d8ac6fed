package ast

// CreateToken is CREATE TOKEN. At most one of ValidFor, an interval, and ValidUntil is set.
type CreateToken struct {
	Name, Role           Ident
	ValidFor, ValidUntil *string
}

// DropToken is DROP TOKEN or REVOKE TOKEN.
type DropToken struct {
	Name, Role Ident
	IfExists   bool
}

// ShowTokens is SHOW TOKENS, of one role or of all.
type ShowTokens struct{ Role *Ident }

func (*CreateToken) statement() {}
func (*DropToken) statement()   {}
func (*ShowTokens) statement()  {}
func (*ShowTokens) report()     {}
