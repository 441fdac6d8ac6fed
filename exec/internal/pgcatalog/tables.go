package pgcatalog

import (
	"embed"
	"maps"
	"slices"
	"strings"
	"sync"

	"deltad/catalog"
	"deltad/internal/sql/types"
)

// data holds what is the same in every PostgreSQL 15: the columns of the catalogs, where "!" marks NOT NULL, the
// built-in types that deltad has, their input and output functions, casts, operators and operator classes, and the
// names of the time zones.
//
//go:embed data
var data embed.FS

const (
	catalogSchema  = "pg_catalog"
	standardSchema = "information_schema"
	publicSchema   = "public"
	defaultSchema  = catalog.DefaultSchema
)

// systemTable is a table or view of pg_catalog or information_schema.
type systemTable struct {
	schema, name, kind string
	oid                oid
	columns            []systemColumn
}

type systemColumn struct {
	name    string
	typ     types.Type
	notNull bool
}

// source computes the rows of a system table. A table without one is empty.
type source struct {
	// rows are those that describe no relation.
	rows func(*system) []row
	// ofRelation gives those that describe one relation. ofParts gives those in which a part of a table, such as an
	// index, stands in a relation's place.
	ofRelation, ofParts func(*relation) []row
	keys                keys
}

// sources is by name, which no two system tables share.
var sources map[string]source

func init() {
	sources = map[string]source{}
	for _, group := range []map[string]source{
		relationSources(), constraintSources(), typeSources(), sequenceSources(), linkSources(), statisticsSources(), serverSources(), standardSources(),
		routineSources(),
		policySources(), triggerSources(),
	} {
		maps.Copy(sources, group)
	}
}

func readLines(name string) []string {
	content, _ := data.ReadFile("data/" + name) // it is compiled in
	return strings.Split(strings.TrimSuffix(string(content), "\n"), "\n")
}

// readRecords reads a file of tab-separated values under a line of names.
func readRecords(name string) []record {
	lines := readLines(name)
	header := strings.Split(lines[0], "\t")
	records := make([]record, len(lines)-1)
	for i, line := range lines[1:] {
		records[i] = record{}
		for j, value := range strings.Split(line, "\t") {
			records[i][header[j]] = text(value)
		}
	}
	return records
}

var systemTables = sync.OnceValue(func() []*systemTable { return readTables("relations.tsv") })

func readTables(name string) (tables []*systemTable) {
	for _, r := range readRecords(name) {
		table := &systemTable{schema: r["schema"].text, name: r["name"].text, kind: r["kind"].text, oid: oidOf(r["oid"].text)}
		for column := range strings.SplitSeq(r["columns"].text, ",") {
			column, notNull := strings.CutSuffix(column, "!")
			name, typeName, _ := strings.Cut(column, " ")
			t, known := types.FromOID(uint32(builtinTypes().byName[typeName].oid()))
			if !known {
				t = types.Of(types.Text)
			}
			table.columns = append(table.columns, systemColumn{name, t, notNull})
		}
		tables = append(tables, table)
	}
	return tables
}

var systemTablesByName = sync.OnceValue(func() map[string]*systemTable {
	byName := map[string]*systemTable{}
	for _, table := range slices.Concat(systemTables(), readTables("extended.tsv")) {
		byName[table.name] = table
	}
	return byName
})

// classOf returns the OID of a system table.
func classOf(name string) oid { return systemTablesByName()[name].oid }

// findSystemTable searches pg_catalog whatever the path says, as PostgreSQL does.
func findSystemTable(name, path []string) *systemTable {
	last := len(name) - 1
	table := systemTablesByName()[lower(name[last])]
	if table == nil || last > 2 {
		return nil
	}
	if last > 0 && strings.EqualFold(name[last-1], table.schema) || last == 0 && (table.schema == catalogSchema || slices.Contains(path, table.schema)) {
		return table
	}
	return nil
}
