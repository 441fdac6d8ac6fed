package types

import (
	"regexp"
	"slices"
	"strings"

	"deltad/internal/sqlerr"
)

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
func Enum(d *Defined) Type { return Type{Kind: Enumerated, Defined: d} }

// equal tells the versions of an enum apart, since a value of one need not be of the other.
func (d *Defined) equal(other *Defined) bool {
	return d == other || d != nil && other != nil && d.ID == other.ID && slices.Equal(d.Labels, other.Labels)
}

var plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

func (d *Defined) info() kindInfo {
	name := d.Name
	if !plainName.MatchString(name) {
		name = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return kindInfo{postgres: name, oid: d.ID, arrayOID: d.ID + 1, size: 4}
}

func parseLabel(text string, t Type) (Value, error) {
	if !slices.Contains(t.Defined.Labels, text) {
		return Value{}, sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input value for enum %s: "%s"`, t.Name(), text)
	}
	return Value{Type: t, Text: text}, nil
}

// CheckResolved fails if t holds a name that has not been given a meaning.
func (t Type) CheckResolved() (err error) {
	t.Holds(func(t Type) bool {
		if t.IsUnresolved() {
			err = Undefined(t.Defined.Written)
		}
		return err != nil
	})
	return err
}

// Undefined is the error for a name that no type has.
func Undefined(name []string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedObject, `type "%s" does not exist`, strings.Join(name, "."))
}

// IsEnum reports whether t is an enum.
func (t Type) IsEnum() bool { return t.Kind == Enumerated }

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
