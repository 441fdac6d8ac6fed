package sqltest

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/testdata"
)

// TestTPCQueriesRunWithTheirBoundTypes leaves the rows to the tests through the server.
func TestTPCQueriesRunWithTheirBoundTypes(t *testing.T) {
	file, err := os.Open(testdata.Path(t, "tpc-queries.jsonl"))
	must(t, err)
	defer file.Close()
	suites := map[string]*database{"tpch": generate(t, "dbgen"), "tpcds": generate(t, "dsdgen")}
	count := 0
	for decoder := json.NewDecoder(file); decoder.More(); count++ {
		var q struct {
			Suite, SQL string
			Number     int
		}
		must(t, decoder.Decode(&q))
		db := suites[q.Suite]
		node, err := db.bind(q.SQL)
		if err == nil {
			_, err = db.run(node)
		}
		if err != nil {
			t.Errorf("%s %d: %v", q.Suite, q.Number, err)
		}
	}
	if count != 121 {
		t.Errorf("ran %d queries, want 121", count)
	}
}

// generate makes the empty tables of a suite.
func generate(t *testing.T, generator string) *database {
	db := open(t, ast.Postgres)
	_, err := db.conn.Exec(t.Context(), fmt.Sprintf("CALL %s(sf = 0)", generator))
	must(t, err)
	text := types.Of(types.Text)
	rows, err := db.conn.Query(t.Context(),
		"SELECT table_name, column_name, data_type FROM duckdb_columns() WHERE NOT internal ORDER BY table_name, column_index",
		[]types.Type{text, text, text})
	must(t, err)
	columns, err := rows.All(t.Context())
	must(t, err)
	for _, c := range columns {
		name := strings.ToLower(c[0].Text)
		if db.tables[name] == nil {
			db.tables[name] = &plan.Stored{Name: name}
		}
		columnType, err := parser.ParseType(c[2].Text, ast.Postgres)
		must(t, err)
		db.tables[name].Cols = append(db.tables[name].Cols, &plan.Column{Name: c[1].Text, Type: columnType})
	}
	return db
}
