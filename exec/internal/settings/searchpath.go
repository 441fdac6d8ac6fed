package settings

import (
	"regexp"
	"strings"

	"deltad/internal/sql/parser"
)

var (
	listItem  = regexp.MustCompile(`"(?:[^"]|"")*"|[^\s,"]+`)
	plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
)

// Schemas returns the names in the search path.
func (v Values) Schemas() []string { return splitSchemas(v.Get(SearchPath)) }

func splitSchemas(list string) []string {
	names := listItem.FindAllString(list, -1)
	for i, name := range names {
		if name[0] == '"' {
			names[i] = strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
		}
	}
	return names
}

// QuoteSchema spells one name as an item of the search path.
func QuoteSchema(name string) string {
	if plainName.MatchString(name) && !parser.IsReserved(name) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

func schemaList(_ *Setting, value string) (string, error) {
	names := splitSchemas(value)
	for i, name := range names {
		names[i] = QuoteSchema(name)
	}
	return strings.Join(names, ", "), nil
}
