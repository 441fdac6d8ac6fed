package settings

import (
	"regexp"
	"slices"
	"strings"

	"deltad/internal/memo"
	"deltad/internal/sql/parser"
)

var listItem = regexp.MustCompile(`"(?:[^"]|"")*"|[^\s,"]+`)

// defaultPath is PostgreSQL's. It finds the default schema even if there is another called public.
const defaultPath, defaultSchemas = `"$user", public`, `"$user", "default"`

// Schemas returns the names in the search path, which the caller must not change.
func (b Binding) Schemas() []string {
	list := b.searchPath
	if list == defaultPath {
		list = defaultSchemas
	}
	names, _ := knownPaths(list)
	return names
}

var knownPaths = memo.Of(func(list string) ([]string, error) { return slices.Clip(splitSchemas(list)), nil })

func splitSchemas(list string) []string {
	names := listItem.FindAllString(list, -1)
	for i, name := range names {
		if name[0] == '"' {
			names[i] = strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
		}
	}
	return names
}

func schemaList(_ *Setting, value string) (string, error) {
	names := splitSchemas(value)
	for i, name := range names {
		names[i] = parser.Quote(name, `"`)
	}
	return strings.Join(names, ", "), nil
}
