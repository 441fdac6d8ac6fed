package types

// Defined is what CREATE TYPE or CREATE DOMAIN has made. The parser gives it only the name as it was written, in a type
// of the kind Unknown, and the binder resolves that.
type Defined struct {
	Written []string `json:"-"`
	// ID is the type's in the catalog, and its OID. That of its arrays is the next number.
	ID   uint32 `json:"id"`
	Name string `json:"name"`
	// Labels are an enum's, in their order.
	Labels []string `json:"labels,omitempty"`
}

// Enum returns the type of an enum.
func Enum(d *Defined) Type { return Type{Kind: Text, Defined: d} }

// IsEnum reports whether t is an enum.
func (t Type) IsEnum() bool { return t.Defined != nil && t.Defined.ID != 0 }

// IsUnresolved reports whether t is only a name so far.
func (t Type) IsUnresolved() bool { return t.Defined != nil && t.Defined.ID == 0 }

// Domain is the rules that CREATE DOMAIN puts on a type, with those of the domains under it. They apply where a value is
// cast to it or stored in a column of it. Anywhere else the value has the type under it.
type Domain struct {
	ID      uint32 `json:"id"`
	Name    string `json:"name"`
	NotNull bool   `json:"notNull,omitempty"`
	// Default and the conditions are in PostgreSQL's dialect.
	Default string        `json:"default,omitempty"`
	Checks  []DomainCheck `json:"checks,omitempty"`
	// SecondDigits is the precision of its times, if it has one.
	SecondDigits *int `json:"secondDigits,omitempty"`
}

// DomainCheck is a condition on the column VALUE.
type DomainCheck struct {
	Name      string `json:"name"`
	Condition string `json:"condition"`
}
