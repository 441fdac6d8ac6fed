package integration

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

// prunedColumns have values at the edges of what statistics and partition values can hold.
var prunedColumns = []struct {
	name, kind string
	values     []string
	// others are constants of nearby types.
	others []string
}{
	{"i", "INT", []string{"-1", "0", "2", "2147483647"}, []string{"1.5", "3000000000", "2.0::float8"}},
	{"b", "BIGINT", []string{"9007199254740992", "9007199254740993", "-9223372036854775807"}, []string{"9007199254740992::float8", "0.5"}},
	{"r", "REAL", []string{"0.1", "'NaN'", "'-0'", "16777216", "'Infinity'"}, []string{"0.1::float8", "0.1", "0", "16777217"}},
	{"f", "DOUBLE", []string{"0.1", "'NaN'", "'-0'", "0", "'-Infinity'"}, []string{"0.1::real", "1"}},
	{"d", "DECIMAL(30,2)", []string{"-0.01", "1.25", "1234567890123456789012345678.91"}, []string{"1.251", "1", "1.25::float8"}},
	{"s", "STRING", []string{"''", "'a'", "'a '", "'B'", "'😀'", "repeat('z', 300)", "repeat('z', 300) || 'a'"}, []string{"'a'::char(3)", "'ｚ'"}},
	{"c", "CHAR(3)", []string{"'a'", "'ab'", "'abc'"}, []string{"'a'::text", "'a  '"}},
	{"o", "BOOLEAN", []string{"true", "false"}, []string{"1 = 1"}},
	{"y", "DATE", []string{"'1969-12-31'", "'2024-02-29'", "'9999-12-31'"}, []string{"timestamp '2024-02-29 01:00'"}},
	{"t", "TIMESTAMPTZ", []string{"'1969-12-31 23:59:59.9995'", "'2024-01-01'", "'2024-01-01 00:00:00.000999'"}, []string{"date '2024-01-01'"}},
	{"n", "TIMESTAMP_NTZ", []string{"'2024-01-01'", "'2024-01-01 00:00:00.000001'"}, []string{"timestamptz '2024-01-01 00:00+00'"}},
	{"v", "INTERVAL", []string{"'9 days'", "'10 days'", "'240 hours'"}, []string{"interval '1 month'"}},
	{"p", "INET", []string{"'9.0.0.1'", "'10.0.0.1'", "'10.0.0.1/8'", "'::1'"}, []string{"cidr '9.0.0.1'", "'10.0.0.1/32'"}},
	{"x", "CITEXT", []string{"'a'", "'A'", "'B'", "'é'"}, []string{"'A'::text", "'É'"}},
	{"e", "mood", []string{"'low'", "'fine'", "'high'"}, []string{"'fine'::text"}},
}

type conditions struct{ *rand.Rand }

func (g conditions) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g conditions) value(column int) string {
	c := prunedColumns[column]
	if g.IntN(6) == 0 {
		return "CAST(NULL AS " + c.kind + ")"
	}
	return "CAST(" + g.pick(c.values...) + " AS " + c.kind + ")"
}

func (g conditions) condition(depth int) string {
	if depth > 0 && g.IntN(2) == 0 {
		return g.pick("", "NOT ") + "(" + g.condition(depth-1) + g.pick(" AND ", " OR ") + g.condition(depth-1) + ")"
	}
	column := g.IntN(len(prunedColumns))
	name := g.pick("a.", "(a.nested).") + prunedColumns[column].name
	constant := func() string {
		return g.pick(g.value(column), g.value(column), "("+g.pick(prunedColumns[column].others...)+")")
	}
	op := g.pick(" = ", " <> ", " < ", " <= ", " > ", " >= ", " IS DISTINCT FROM ", " IS NOT DISTINCT FROM ")
	return g.pick("", "", "NOT ") + "(" + g.pick(
		name+op+constant(), name+op+constant(), constant()+op+name,
		g.pick(name, "a.nested")+g.pick(" IS NULL", " IS NOT NULL"),
		name+g.pick(" IN (", " NOT IN (")+constant()+", "+constant()+")",
		name+" BETWEEN "+constant()+" AND "+constant(),
	) + ")"
}

// A condition in the select list is evaluated on every row, and so says what the same condition in WHERE must yield.
func TestPruningNeverChangesAResult(t *testing.T) {
	t.Parallel()
	conn := harness.Start(t, harness.Options{}).Connect(t)
	g := conditions{rand.New(rand.NewPCG(1, 2))}
	run := func(sql string) {
		_, err := conn.Exec(t.Context(), sql)
		require.NoError(t, err, sql)
	}
	ids := func(sql string) []int32 {
		rows, _ := conn.Query(t.Context(), sql+" ORDER BY 1", pgx.QueryExecModeSimpleProtocol)
		found, err := pgx.CollectRows(rows, pgx.RowTo[int32])
		require.NoError(t, err, sql)
		return found
	}
	run("CREATE TYPE mood AS ENUM ('low', 'fine', 'high')")
	var names, fields, rows []string
	for _, c := range prunedColumns {
		names, fields = append(names, c.name), append(fields, "'"+c.name+"', "+c.name)
	}
	for id := range 16 {
		row := fmt.Sprint(id)
		for column := range prunedColumns {
			row += ", " + g.value(column)
		}
		rows = append(rows, "("+row+")")
	}
	all := strings.Join(names, ", ")
	source := fmt.Sprintf("SELECT *, least(id / 2, 5) AS part, CASE WHEN id %% 5 > 0 THEN named_struct(%s) END AS nested FROM (VALUES %s) v (id, %s)",
		strings.Join(fields, ", "), strings.Join(rows, ", "), all)
	run("CREATE TABLE by_statistics PARTITIONED BY (part) AS " + source)
	run("CREATE TABLE by_partition PARTITIONED BY (" + all + ") AS " + source)
	run("SET TimeZone = 'Asia/Kolkata'")

	for range 120 {
		condition := g.condition(2)
		from := strings.ReplaceAll(g.pick("@ a", "@ a", "@ a", "@ a", "@ b LEFT JOIN @ a ON a.id = b.id + 3",
			"(SELECT * FROM @ ORDER BY id LIMIT 9) a", "(SELECT * FROM @ UNION ALL SELECT * FROM @ WHERE o) a",
		), "@", g.pick("by_statistics", "by_partition"))
		want := ids("SELECT id FROM (SELECT CASE WHEN " + condition + " THEN coalesce(a.id, -1) END AS id FROM " + from + ") x WHERE id + 0 IS NOT NULL")
		require.Equal(t, want, ids("SELECT coalesce(a.id, -1) FROM "+from+" WHERE "+condition), "FROM %s WHERE %s", from, condition)
	}

	for sql, want := range map[string]string{
		"SELECT * FROM by_statistics WHERE part = 1":                      "1 of 6 files",
		"SELECT * FROM by_statistics WHERE id IN (0, 2) OR id > 7 + 8":    "2 of 6 files",
		"SELECT * FROM (SELECT id AS k FROM by_statistics) x WHERE k < 0": "0 of 6 files",
		"DELETE FROM by_statistics WHERE id BETWEEN 3 AND 4":              "2 of 6 files",
	} {
		require.Contains(t, firstScan(t, conn, sql), want, sql)
	}
}
