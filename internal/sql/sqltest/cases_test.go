package sqltest

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"deltad/internal/sql/ast"
)

var record = flag.String("record", "", "the URL of a PostgreSQL from which to rewrite the results in testdata/postgres")

const arrow = " ==>"

func eachFile(t *testing.T, folder string, test func(t *testing.T, path string, lines []string)) {
	paths, err := filepath.Glob(filepath.Join("testdata", folder, "*.txt"))
	if err != nil || paths == nil {
		t.Fatalf("no cases in %s: %v", folder, err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			content, err := os.ReadFile(path)
			must(t, err)
			test(t, path, strings.Split(string(content), "\n"))
		})
	}
}

func isComment(line string) bool { return line == "" || line[0] == '#' }

func isSetUp(line string) bool {
	return strings.HasPrefix(line, "CREATE ") || strings.HasPrefix(line, "SET ")
}

// describeError gives the position only of errors in the statement's form; those of values arise at other times.
func describeError(code string, position int) string {
	if strings.HasPrefix(code, "42") && position > 0 {
		return fmt.Sprintf("ERROR %s at %d", code, position)
	}
	return "ERROR " + code
}

var typeMap = pgtype.NewMap()

func describeColumn(name string, oid uint32) string {
	typeName := "other"
	if t, ok := typeMap.TypeForOID(oid); ok {
		typeName = t.Name
	}
	return strings.TrimPrefix(name+":"+typeName, "?column?:")
}

func check(t *testing.T, dialect ast.Dialect, lines []string, exact bool) {
	db := open(t, dialect)
	for i, line := range lines {
		if isComment(line) {
			continue
		}
		if isSetUp(line) {
			db.prepare(line)
			continue
		}
		query, want, _ := strings.Cut(line, arrow)
		var got, why string
		node, err := db.bind(query)
		if err == nil {
			got, err = db.text(node)
		}
		switch {
		case err != nil && exact && strings.Contains(want, " at "):
			got, why = describeError(string(failure(err).Code), failure(err).Position), err.Error()
		case err != nil:
			got, why = describeError(string(failure(err).Code), 0), err.Error()
		case exact || strings.HasPrefix(want, " [["):
			var columns []string
			for _, c := range node.Columns() {
				columns = append(columns, describeColumn(c.Name, c.Type.OID()))
			}
			got = "[[" + strings.Join(columns, " ") + "]] " + got
		}
		if got, want = strings.TrimSpace(got), strings.TrimSpace(want); got != want {
			t.Errorf("line %d: %s\n got %s %s\nwant %s", i+1, query, got, why, want)
		}
	}
}

func TestAgainstPostgreSQL(t *testing.T) {
	eachFile(t, "postgres", func(t *testing.T, path string, lines []string) {
		if *record != "" {
			recordResults(t, lines)
			must(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o600))
		}
		check(t, ast.Postgres, lines, true)
	})
}

func TestDatabricksFormsInTheDefaultDialect(t *testing.T) {
	eachFile(t, "databricks", func(t *testing.T, _ string, lines []string) { check(t, ast.Postgres, lines, false) })
}

func TestSparkDialect(t *testing.T) {
	eachFile(t, "spark", func(t *testing.T, _ string, lines []string) { check(t, ast.Spark, lines, false) })
}

func recordResults(t *testing.T, lines []string) {
	conn, err := pgconn.Connect(t.Context(), *record)
	must(t, err)
	defer conn.Close(t.Context())
	for i, line := range lines {
		if isComment(line) {
			continue
		}
		query, before, _ := strings.Cut(line, arrow)
		reader := conn.ExecParams(t.Context(), strings.Replace(query, "CREATE TABLE", "CREATE TEMPORARY TABLE", 1), nil, nil, nil, nil)
		var columns, rows []string
		for _, f := range reader.FieldDescriptions() {
			columns = append(columns, describeColumn(f.Name, f.DataTypeOID))
		}
		result := reader.Read()
		if isSetUp(line) {
			must(t, result.Err)
			continue
		}
		for _, row := range result.Rows {
			cells := make([]string, len(row))
			for j, cell := range row {
				if cells[j] = string(cell); cell == nil {
					cells[j] = "NULL"
				}
			}
			rows = append(rows, strings.Join(cells, "|"))
		}
		outcome := "[[" + strings.Join(columns, " ") + "]] " + strings.Join(rows, " / ")
		if e, ok := errors.AsType[*pgconn.PgError](result.Err); ok {
			if outcome = describeError(e.Code, 0); strings.TrimSpace(before) != outcome { // else the position is waived
				outcome = describeError(e.Code, int(e.Position))
			}
		}
		lines[i] = strings.TrimSpace(query + arrow + " " + outcome)
	}
}
