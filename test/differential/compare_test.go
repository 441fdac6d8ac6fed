//go:build differential

package differential

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
	"deltad/test/slt"
)

// pair is a connection to deltad and one to PostgreSQL.
type pair struct{ ours, theirs *pgconn.PgConn }

func connect(t *testing.T) pair {
	theirs, err := pgconn.Connect(t.Context(), startPostgres(t))
	require.NoError(t, err)
	return pair{harness.Start(t, harness.Options{}).Connect(t).PgConn(), theirs}
}

// difference runs a statement on both, a query in binary too, and says how the outcomes differ.
func (p pair) difference(t *testing.T, sql string) string {
	for _, format := range []int16{pgtype.TextFormatCode, pgtype.BinaryFormatCode} {
		ours := execute(t, p.ours, sql, format)
		theirs := execute(t, p.theirs, sql, format)
		roundDecimals(theirs, ours)
		ordered := strings.Contains(sql[strings.LastIndex(sql, ")")+1:], "ORDER BY")
		if got, want := describe(ours, ordered), describe(theirs, ordered); got != want {
			return fmt.Sprintf("deltad:     %s\nPostgreSQL: %s", got, want)
		}
		if ours.Err != nil || !strings.HasPrefix(sql, "SELECT") {
			break
		}
	}
	return ""
}

func execute(t *testing.T, conn *pgconn.PgConn, sql string, format int16) *pgconn.Result {
	reader := conn.ExecParams(t.Context(), sql, nil, nil, nil, []int16{format})
	fields := slices.Clone(reader.FieldDescriptions()) // Read drops them when there are no rows
	result := reader.Read()
	result.FieldDescriptions = fields
	return result
}

// roundDecimals brings PostgreSQL's decimals to deltad's scale, unless PostgreSQL has itself cut a value shorter, which
// it does from 15 digits on. Their binary form holds the scale, so it is left out.
func roundDecimals(theirs, ours *pgconn.Result) {
	for column, field := range ours.FieldDescriptions {
		if field.DataTypeOID != pgtype.NumericOID {
			continue
		}
		scale := 0
		for _, row := range ours.Rows {
			_, fraction, _ := strings.Cut(string(row[column]), ".")
			scale = max(scale, len(fraction))
		}
		for _, row := range theirs.Rows {
			if column >= len(row) {
				continue
			}
			if whole, fraction, _ := strings.Cut(string(row[column]), "."); fraction != "" && len(whole)+len(fraction) >= 15 {
				scale = min(scale, len(fraction))
			}
		}
		for _, row := range slices.Concat(theirs.Rows, ours.Rows) {
			if column >= len(row) {
				continue
			}
			if field.Format == pgtype.BinaryFormatCode {
				row[column] = nil
			} else if d, err := decimal.NewFromString(string(row[column])); err == nil {
				row[column] = []byte(d.StringFixed(int32(scale)))
			}
		}
	}
}

func describe(r *pgconn.Result, ordered bool) string {
	if failure, ok := errors.AsType[*pgconn.PgError](r.Err); ok {
		return "ERROR " + failure.Code
	}
	var columns, rows []string
	for _, f := range r.FieldDescriptions {
		columns = append(columns, fmt.Sprintf("%s:%d", f.Name, f.DataTypeOID))
	}
	for _, row := range r.Rows {
		var line strings.Builder
		for _, cell := range row {
			if cell == nil {
				line.WriteString("NULL ")
			} else {
				fmt.Fprintf(&line, "%q ", cell)
			}
		}
		rows = append(rows, line.String())
	}
	if !ordered {
		slices.Sort(rows)
	}
	return fmt.Sprint(r.CommandTag, columns, rows, r.Err)
}

// TestStatements runs files of one statement a line: its own, and the binder's cases without their results.
func TestStatements(t *testing.T) {
	doc, err := os.ReadFile("../../docs/differences.md")
	require.NoError(t, err)
	listed := map[string]bool{}
	for line := range strings.Lines(string(doc)) {
		if sql, ok := strings.CutPrefix(line, "    "); ok {
			listed[strings.TrimSpace(sql)] = false
		}
	}
	paths, err := filepath.Glob("../../internal/sql/sqltest/testdata/postgres/*.txt")
	require.NoError(t, err)
	own, err := filepath.Glob("testdata/*.sql")
	require.NoError(t, err)
	for _, path := range append(paths, own...) {
		script, err := os.ReadFile(path)
		require.NoError(t, err)
		p := connect(t)
		for line := range strings.Lines(string(script)) {
			sql, _, _ := strings.Cut(strings.TrimSpace(line), " ==>")
			if sql == "" || sql[0] == '#' {
				continue
			}
			difference := p.difference(t, sql)
			if _, known := listed[sql]; difference != "" && known {
				listed[sql] = true
			} else if difference != "" {
				t.Errorf("unlisted: %s\n%s", sql, difference)
			}
		}
	}
	for sql, differs := range listed {
		if !differs {
			t.Errorf("listed, but no longer a difference: %s", sql)
		}
	}
}

// forms gives the expressions of each type. In them <i> and the like are operands; the first three have none.
var forms = map[string][]string{
	"i": {"n", "3", "(-2)", "(<i> + <i>)", "(<i> * <i>)", "(<i> / 2)", "(<i> % 3)", "abs(<i>)", "length(<t>)", "strpos(<t>, <t>)", "nullif(<i>, <i>)", "greatest(<i>, <i>)"},
	"t": {"s", "'a B'::text", "''::text", "(<t> || <t>)", "initcap(<t>)", "left(<t>, <i>)", "substr(<t>, <i>)", "replace(<t>, <t>, <t>)", "quote_ident(<t>)", "format('%L-%s', <t>, <b>)", "CAST(<i> AS text)", "CASE WHEN <b> THEN <t> END", "to_char(<m>, 'FMDy IW Q HH12')", "to_char(<n>, 'FM9,990.09')", "CAST(<d> AS text)"},
	"b": {"(n > 0)", "true", "(s IS NULL)", "(<i> < <i>)", "(<t> >= <t>)", "(<b> AND <b>)", "(<b> OR <b>)", "(NOT <b>)", "(<i> IN (<i>, <i>))", "(<t> IS DISTINCT FROM <t>)", "(<n> < <f>)", "(<n> = <i>)", "(<d> <= <m>)"},
	"n": {"x", "1.25", "(-0.5)", "(<n> + <n>)", "(<n> - <i>)", "(<n> * <n>)", "(<n> % 0.7)", "round(<n>, 1)", "trunc(<n>)", "ceil(<n>)", "abs(<n>)", "least(<n>, <n>)", "CAST(<i> AS numeric(12,1))", "extract(doy FROM <d>)", "extract(second FROM <m>)"},
	"f": {"f", "0.5::float8", "(-3)::float8", "(<f> + <n>)", "(<f> * <f>)", "(<f> - <i>)", "(<f> / 4)", "sqrt(abs(<f>))", "round(<f>)", "floor(<f>)", "greatest(<f>, <f>)", "date_part('hour', <m>)"},
	"d": {"d", "date '2024-02-29'", "date '1999-12-31'", "(<d> + <i>)", "(<d> - (<d> - <d>))", "CAST(<m> AS date)", "least(<d>, <d>)", "to_date(to_char(<d>, 'DDD YYYY'), 'DDD YYYY')", "CASE WHEN <b> THEN <d> END"},
	"m": {"m", "timestamp '2023-01-31 23:59:59.5'", "timestamp '1969-07-20 20:17'", "(<d> + <i> * interval '1 month')", "(<m> - <i> * interval '7 hours')", "(<m> + (<m> - <m>))", "(<m> + age(<m>, <m>))", "date_trunc('week', <m>)", "CAST(<m> AS timestamp(0))", "date_bin('50 min', <m>, <m>)"},
}

var kinds = []string{"i", "t", "b", "n", "f", "d", "m"}

func expression(r *rand.Rand, kind string, depth int) string {
	choices := forms[kind]
	if depth == 0 {
		choices = choices[:3]
	}
	sql := choices[r.IntN(len(choices))]
	for _, operand := range kinds {
		for mark := "<" + operand + ">"; strings.Contains(sql, mark); {
			sql = strings.Replace(sql, mark, expression(r, operand, depth-1), 1)
		}
	}
	return sql
}

func TestRandomExpressions(t *testing.T) {
	p, r := connect(t), rand.New(rand.NewPCG(1, 2))
	const rows = `(VALUES (0, 'a', 0.00, 0::float8, date '2024-01-31', timestamp '2024-03-31 12:00'), (-5, 'it''s', -2.55, -1.5, '2000-02-29', '1999-12-31 23:59:59.75'),
		(7, NULL, 99.95, NULL, '1970-01-01', NULL), (NULL, 'é b', NULL, 1e10, NULL, '2021-01-03 00:00:01')) t(n, s, x, f, d, m)`
	for i := range 490 {
		sql := "SELECT n, " + expression(r, kinds[i%len(kinds)], 3) + " AS y FROM " + rows
		if difference := p.difference(t, sql); difference != "" {
			t.Errorf("%s\n%s", sql, difference)
		}
	}
}

// TestScripts shows that what the scripts expect of deltad is what PostgreSQL does.
func TestScripts(t *testing.T) { runScripts(t, "../integration/testdata/postgres-*.slt") }

// TestSessions does so for the scripts of concurrent sessions.
func TestSessions(t *testing.T) { runScripts(t, "../integration/testdata/sessions/postgres-*.slt") }

func runScripts(t *testing.T, pattern string) {
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) { slt.Run(t, path, startPostgres(t), "", slt.Simple) })
	}
}
