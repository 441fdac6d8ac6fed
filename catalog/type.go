package catalog

import (
	"slices"
	"strings"
)

// Type is an enum, a domain if it has a Base, or a composite if it has Fields.
type Type struct {
	// Fields have only names and types.
	Fields []Param `json:"fields,omitempty"`
	// Labels are an enum's, in their order.
	Labels []string `json:"labels,omitempty"`
	// Base is a built-in type as PostgreSQL spells it. Over, if set, is the enum or domain that stands in its place.
	Base    string `json:"base,omitempty"`
	Over    ID     `json:"over,omitempty"`
	NotNull bool   `json:"notNull,omitempty"`
	// Default and the conditions are in PostgreSQL's dialect.
	Default string        `json:"default,omitempty"`
	Checks  []DomainCheck `json:"checks,omitempty"`
}

// DomainCheck is a condition on the column VALUE.
type DomainCheck struct {
	Name      string `json:"name"`
	Condition string `json:"condition"`
	NotValid  bool   `json:"notValid,omitempty"`
}

// IsDomain tells a domain from an enum.
func (t *Type) IsDomain() bool { return t.Base != "" }

// ExtensionVersions has the extensions whose functions and types are built in, with the version that they answer as.
var ExtensionVersions = map[string]string{"citext": "1.6", "pg_cron": "1.6", "pg_stat_statements": "1.10", "pgcrypto": "1.3", "uuid-ossp": "1.1"}

// Extensions returns those that have been created in the schemas of a catalog.
func (s *State) Extensions(in ID) (all []*Object) {
	for _, schema := range s.Children(in) {
		all = slices.AppendSeq(all, withPrefix(s.names, nameKey(schema.ID, extensionMark)))
	}
	return slices.DeleteFunc(all, func(o *Object) bool { return o.Kind != KindExtension })
}

// Extension returns a catalog's extension of a name, or nil.
func (s *State) Extension(in ID, name string) *Object {
	for _, o := range s.Extensions(in) {
		if strings.EqualFold(o.Name, name) {
			return o
		}
	}
	return nil
}

// extensionMark keeps the names of extensions apart from the others of their schema. No name can hold it.
const extensionMark = "\x00"

func (o *Object) keyName() string {
	if o.Kind == KindExtension {
		return extensionMark + o.Name
	} else if o.Routine != nil {
		return o.Routine.keyName(o.Name)
	}
	return o.Name
}
