package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"deltad/deltalog"
	"deltad/internal/testdata"
	"deltad/objectstore"
	"deltad/test/harness"
)

type tpcQuery struct {
	Suite  string
	Number int
	SQL    string
}

func tpcQueries(t *testing.T, suite string) (queries []tpcQuery) {
	data, err := os.ReadFile(testdata.Path(t, "tpc-queries.jsonl"))
	require.NoError(t, err)
	for line := range bytes.Lines(data) {
		var q tpcQuery
		require.NoError(t, json.Unmarshal(line, &q))
		if q.Suite == suite {
			queries = append(queries, q)
		}
	}
	return queries
}

// Without the sizes of the tables, some of the TPC-DS queries get plans that do not end.
func TestPlannerKnowsSizes(t *testing.T) {
	conn := harness.Start(t, harness.Options{}).Connect(t)
	harness.Exec(t, conn, "CREATE TABLE t AS SELECT id FROM range(400)", "INSERT INTO t SELECT id FROM range(321)")
	require.Contains(t, strings.Join(harness.Rows(t, conn, "EXPLAIN SELECT * FROM t"), "\n"), "rows=721 ")
}

// TestTPC shows that a query keeps its meaning on the way through the parser, the binder and the printer.
// At other scales DuckDB may rank equal ratios apart, since it divides as floats: TPC-DS 49 differs so at 0.3.
func TestTPC(t *testing.T) {
	for _, suite := range []struct {
		name, generate    string
		queries, withRows int
	}{
		{"tpch", "CALL dbgen(sf = 0.02)", 22, 22},
		{"tpcds", "CALL dsdgen(sf = 0.1)", 99, 85},
	} {
		t.Run(suite.name, func(t *testing.T) {
			t.Parallel()
			queries := tpcQueries(t, suite.name)
			require.Len(t, queries, suite.queries)
			server := harness.Start(t, harness.Options{})
			conn, duck := server.Connect(t), newReference(t, server.External)
			duck.exec(t, suite.generate)
			for _, table := range duck.text(t, "SHOW TABLES", 1) {
				load(t, duck, conn, table[0], server.External)
			}
			var ran int
			var empty []int
			for _, q := range queries {
				t.Run(fmt.Sprint(q.Number), func(t *testing.T) {
					ran++
					if compareQuery(t, duck, conn, q.SQL) == 0 {
						empty = append(empty, q.Number)
					}
				})
			}
			t.Logf("%d queries compared, %d with rows; none from %v", ran, ran-len(empty), empty)
			require.LessOrEqual(t, len(empty), suite.queries-suite.withRows, "empty results prove little")
		})
	}
}

// load exports a table of the reference as a Delta table, and has the server copy that to a table of its own.
func load(t *testing.T, duck reference, conn *pgx.Conn, name, dir string) {
	location := filepath.Join(dir, name)
	require.NoError(t, os.Mkdir(location, 0o700))
	file := filepath.Join(location, "data.parquet")
	duck.exec(t, fmt.Sprintf("COPY %s TO '%s'", name, file))
	info, err := os.Stat(file)
	require.NoError(t, err)

	kinds := map[string]deltalog.Kind{
		"INTEGER": deltalog.Integer, "BIGINT": deltalog.Long, "VARCHAR": deltalog.String, "DATE": deltalog.Date,
	}
	var schema deltalog.Schema
	for _, column := range duck.columns(t, name) {
		typ := deltalog.Type{Kind: kinds[column[1]]}
		if typ.Kind == "" {
			typ.Kind = deltalog.Decimal
			_, err := fmt.Sscanf(column[1], "DECIMAL(%d,%d)", &typ.Precision, &typ.Scale)
			require.NoError(t, err, column)
		}
		schema.Fields = append(schema.Fields, deltalog.Field{Name: column[0], Type: typ, Nullable: true})
	}
	table := deltalog.NewTable(objectstore.NewLocal(), location)
	metadata, protocol, err := deltalog.PrepareMetadata(table.Empty(), deltalog.NewMetadata(schema))
	require.NoError(t, err)
	_, err = table.Commit(t.Context(), table.Empty(), deltalog.Commit{Actions: []deltalog.Action{
		protocol, metadata, &deltalog.Add{Path: info.Name(), Size: info.Size(), DataChange: true},
	}})
	require.NoError(t, err)
	harness.Exec(t, conn, fmt.Sprintf("CREATE TABLE %s AS SELECT * FROM delta.`%s`", name, location))
}

// compareQuery returns the number of rows. They must come in the reference's order, but for ties.
func compareQuery(t *testing.T, duck reference, conn *pgx.Conn, sql string) int {
	got, err := served(t, conn, sql)
	require.NoError(t, err)
	sql = strings.TrimRight(sql, "; \n")
	want, err := duck.answer(t, sql)
	require.NoError(t, err)
	require.Equal(t, len(want.rows), len(got), "number of rows")
	if slices.EqualFunc(want.rows, got, want.sameRow) {
		return len(got)
	}
	groups := tieGroups(t, duck, sql, len(want.types))
	for i, row := range got {
		at := slices.IndexFunc(groups[0], func(candidate []string) bool { return want.sameRow(candidate, row) })
		require.NotEqual(t, -1, at, "row %d\n got %s\nwant %s\n%v", i, show(row), show(groups[0][0]), want.types)
		if groups[0] = slices.Delete(groups[0], at, at+1); len(groups[0]) == 0 {
			groups = groups[1:]
		}
	}
	return len(got)
}

var finalLimit = regexp.MustCompile(`(?i)\sLIMIT\s+\d+$`)

// tieGroups returns all rows of a query, past its LIMIT too, in runs that its ORDER BY does not tell apart.
// It breaks the ties upwards and then downwards: a run ends where both results have given the same rows.
func tieGroups(t *testing.T, duck reference, sql string, columns int) (groups [][][]string) {
	sql = finalLimit.ReplaceAllString(sql, "")
	separator := " ORDER BY "
	if at := strings.LastIndex(strings.ToUpper(sql), "ORDER BY"); at >= 0 && strings.Count(sql[at:], "(") == strings.Count(sql[at:], ")") {
		separator = ", "
	}
	sorted := func(direction string) [][]string {
		keys := make([]string, columns)
		for i := range keys {
			keys[i] = fmt.Sprint(i+1, direction)
		}
		a, err := duck.answer(t, sql+separator+strings.Join(keys, ", "))
		require.NoError(t, err)
		return a.rows
	}
	up, down := sorted(" ASC NULLS LAST"), sorted(" DESC NULLS FIRST")
	start, surplus := 0, map[string]int{}
	count := func(row []string, n int) {
		key := show(row)
		if surplus[key] += n; surplus[key] == 0 {
			delete(surplus, key)
		}
	}
	for i := range up {
		count(up[i], 1)
		count(down[i], -1)
		if len(surplus) == 0 {
			groups, start = append(groups, up[start:i+1]), i+1
		}
	}
	require.Empty(t, surplus, "the reference gave different rows in two runs")
	return groups
}
