package eval_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/eval"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// row has columns, since the binder folds the casts of constants.
const row = ` FROM (VALUES (7, CAST(3 AS bigint), CAST(19.99 AS decimal(10,2)), CAST(2.5 AS decimal(38,18)), CAST(1.25 AS double), 'Ann@example.org ', 'née',
	CAST('ab' AS char(4)), DATE '2024-02-29', CAST('2024-03-10 12:30:00.75' AS timestamp_ntz), CAST('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11' AS uuid),
	CAST('{"a": 1}' AS jsonb), CAST('12:00:01.5' AS time), CAST(NULL AS int))) AS v(i, n, price, bare, f, s, name, code, d, ts, id, doc, clock, nothing)`

var dialects = []ast.Dialect{ast.Postgres, ast.Spark}

func TestEverydayStatementsAreEvaluated(t *testing.T) {
	queries := []string{
		"SELECT 1", "SELECT 'a', NULL, true LIMIT 1", "SELECT now(), current_date, current_timestamp(0), localtimestamp(3)", "SELECT version(), current_user, current_schema()",
		"SELECT current_setting('standard_conforming_strings')", "VALUES (1, 'a'), (2, NULL)", "SELECT CAST('{1,2}' AS int[])",
		"SELECT i" + row + " WHERE n > 5", "SELECT count(*), min(s), max(d), max(id)" + row, "SELECT (row_number() OVER () - 1) * 2 + n" + row,
	}
	for _, list := range []string{
		"*", "CAST(now() AS date), CAST(now() AS timestamp_ntz), CAST(current_date AS timestamptz), CAST(ts AS timestamptz), CAST(ts AS date)",
		"now() AT TIME ZONE 'utc', now() + CAST('30 days' AS interval), current_date + 7, CAST(ts AS timestamptz(0)), CAST(clock AS time(0))",
		"CAST(i AS smallint), CAST(i AS decimal(10,2)), CAST(bare AS decimal(5,1)), CAST(f AS decimal(10,2)), CAST(f AS real), CAST(price AS double)",
		"CAST(name AS varchar(3)), CAST(name AS char(5)), CAST(code AS text), CAST(id AS text), CAST(CAST(i AS text) AS jsonb), CAST(CAST(d AS text) AS date), CAST(CAST(i AS text) AS int)",
		"i + 1, i - n, i * n, i / 2, i div 2, i % 2, -i, abs(i), f * 2, f / f, abs(f - 3)",
		"price * i, price + 1, price / 3, CAST(price / 3 AS decimal(10,2)), round(price * 1.19, 2), bare * i, bare * bare, bare / 2",
		"price > 0 AND i BETWEEN 1 AND 9, s IN ('a', 'b'), nothing IS NULL OR nothing > 0, code = 'ab', d < ts, (nothing > 0) IS NOT FALSE",
		"coalesce(nothing, i + 1), nullif(s, ''), greatest(i, 0), CASE i WHEN 7 THEN 'a' ELSE 'b' END, CASE WHEN i = 0 THEN 1 / (i - 7) END",
		"length(name), lower(s), upper(s), trim(s), s || name || i, concat(s, '-', name), s LIKE '%@%.___ ', name NOT LIKE 'a%'",
		"year(d), month(ts), day(now()), hour(ts), extract(year FROM d), extract(month FROM now())",
	} {
		queries = append(queries, "SELECT "+list+row)
	}
	conn := connect(t)
	for _, dialect := range dialects {
		for _, sql := range queries {
			n, err := bound(t, binder(t, dialect, "America/New_York"), dialect, sql)
			require.NoError(t, err, sql)
			if rows, ok := eval.Rows(n); assert.True(t, ok, "%v: %s", dialect, sql) {
				assert.Empty(t, difference(t, conn, n, rows), "%v: %s", dialect, sql)
			}
		}
	}
}

func TestStoredFormsAreEvaluated(t *testing.T) {
	conn := connect(t)
	n, err := bound(t, binder(t, ast.Postgres, "UTC"), ast.Postgres, "SELECT i, n, price, s, code, d, ts, now(), id, doc, clock, true, INTERVAL '14 months -1 day 2.5 s'"+row)
	require.NoError(t, err)
	for _, c := range n.Columns() {
		n = stored(stored(n, c, false), c, true)
	}
	rows, ok := eval.Rows(n)
	require.True(t, ok)
	assert.Empty(t, difference(t, conn, n, rows))
}

func TestEachRowGetsAnotherUUID(t *testing.T) {
	n, err := bound(t, binder(t, ast.Postgres, "UTC"), ast.Postgres, "SELECT gen_random_uuid() FROM (VALUES (1), (2)) AS v")
	require.NoError(t, err)
	rows, ok := eval.Rows(n)
	require.True(t, ok)
	assert.NotEqual(t, rows[0][0].Text, rows[1][0].Text)
	assert.Regexp(t, `^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`, rows[0][0].Text)
}

// The cases of package sqltest reach the rules that give a name another meaning.
func TestTheCasesOfTheFunctionsAgree(t *testing.T) {
	conn, evaluated := connect(t), 0
	paths, err := filepath.Glob("../sqltest/testdata/*/*")
	require.NoError(t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		dialect := ast.Postgres
		if filepath.Base(filepath.Dir(path)) == "spark" {
			dialect = ast.Spark
		}
		tables := views{}
		for line := range strings.Lines(string(text)) {
			sql, _, isCase := strings.Cut(line, "==>")
			name, query, creates := strings.Cut(strings.TrimPrefix(line, "CREATE TABLE "), " AS ")
			if !isCase {
				if creates {
					tables[name] = func() (plan.Node, error) { return bound(t, binder(t, dialect, "UTC"), dialect, query) }
				}
				continue
			}
			n, _ := bound(t, binderOf(t, tables, dialect, "UTC"), dialect, sql)
			all, ok := n.(*plan.Project)
			if !ok || plan.Volatile(&plan.Subquery{Query: n}) {
				continue
			}
			known := &plan.Project{Input: all.Input}
			for _, o := range all.Outputs {
				if _, ok := eval.Rows(&plan.Project{Input: all.Input, Outputs: []plan.Output{o}}); ok {
					known.Outputs = append(known.Outputs, o)
				}
			}
			if rows, ok := eval.Rows(known); ok && known.Outputs != nil {
				evaluated += len(known.Outputs)
				assert.Empty(t, difference(t, conn, known, rows), "%s: %s", path, sql)
			}
		}
	}
	t.Logf("%d columns were evaluated", evaluated)
	assert.Greater(t, evaluated, 400)
}

func TestWhatIsDeclined(t *testing.T) {
	one, text := &plan.Const{Value: types.IntValue(1)}, &plan.Const{Value: types.TextValue(strings.Repeat("x", 1000))}
	b := binder(t, ast.Postgres, "UTC")
	call := func(name string, args ...plan.Expr) *plan.Call {
		e, err := b.Call(name, args...)
		require.NoError(t, err)
		return e.(*plan.Call)
	}
	rewritten := call("+", one, one)
	rewritten.DuckDB = "$1 + $2 + 1"
	doubled := with(plan.OneRow(), text)
	for i := range 40 {
		last := &plan.Ref{Column: doubled.Columns()[i]}
		doubled = with(doubled, call("||", last, last))
	}
	untaken := &plan.Case{Whens: []plan.When{{Condition: &plan.IsNull{Operand: one}, Result: &plan.Param{Index: 1, As: one.Type()}}}, Else: one}
	for name, n := range map[string]plan.Node{
		"a scan":                        with(&plan.Scan{}, one),
		"many rows":                     &plan.Values{Rows: make([][]plan.Expr, 100_000)},
		"a text that grows without end": doubled,
		"a parameter that no row needs": with(plan.OneRow(), untaken),
		"an error":                      with(plan.OneRow(), &plan.Raise{Error: sqlerr.New(sqlerr.DataException, "no"), As: one.Type()}),
		"a template that was rewritten": with(plan.OneRow(), rewritten),
		"a column of an outer query":    with(plan.OneRow(), &plan.Ref{Column: &plan.Column{Type: one.Type()}}),
		"text that is not UTF-8":        with(plan.OneRow(), &plan.Const{Value: types.TextValue("\xff")}),
	} {
		_, ok := eval.Rows(n)
		assert.False(t, ok, name)
	}
}

// insertion has the shape that the write pipeline gives to a row of four columns, with its checks.
func insertion(t testing.TB) plan.Node {
	n, err := bound(t, binder(t, ast.Postgres, "UTC"), ast.Postgres, `SELECT * FROM (
		SELECT CASE WHEN id IS NULL THEN 1 WHEN at IN ('infinity', '-infinity') THEN 2 WHEN NOT f > 0 THEN 3 ELSE id END, name, f, at FROM (
			SELECT * FROM (SELECT CAST(id AS bigint) AS id, CAST(name AS varchar(20)) AS name, f, now() AS at FROM (
				VALUES (1, 'Ann', CAST(2.5 AS double))) AS v(id, name, f)) AS filled) AS resumed) AS checked`)
	require.NoError(t, err)
	return n
}

func TestAPlanMayBeShared(t *testing.T) {
	n := insertion(t)
	want, ok := eval.Rows(insertion(t))
	require.True(t, ok)
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			for range 50 {
				got, _ := eval.Rows(n)
				if assert.Equal(t, want, got) {
					got[0][2].Float = 0 // the rows are the caller's own
				}
			}
		})
	}
	all.Wait()
}

func BenchmarkInsertion(b *testing.B) {
	n := insertion(b)
	b.ReportAllocs()
	for b.Loop() {
		if _, ok := eval.Rows(n); !ok {
			b.Fatal("declined")
		}
	}
}

// A table stores a CHECK of either dialect as Spark's.
func TestStoredPatternsAreEvaluated(t *testing.T) {
	n, err := bound(t, binder(t, ast.Spark, "UTC"), ast.Spark, "SELECT s RLIKE '^[A-Z].*@', s RLIKE '(?s)org$'"+row)
	require.NoError(t, err)
	rows, ok := eval.Rows(n)
	require.True(t, ok)
	assert.Empty(t, difference(t, connect(t), n, rows))
}

func TestOnlyAFewCallsAreHandedOver(t *testing.T) {
	conn := connect(t)
	for rows, want := range map[string]bool{"('a'), ('b'), ('c')": true, "('a'), ('b'), ('c'), ('d')": false} {
		n, err := bound(t, binder(t, ast.Postgres, "UTC"), ast.Postgres, "SELECT length(md5(s)) FROM (VALUES "+rows+") v (s)")
		require.NoError(t, err)
		got, ok := eval.RowsWith(n, handingOver(t, conn))
		if assert.Equal(t, want, ok, rows); ok {
			assert.Empty(t, difference(t, conn, n, got))
		}
	}
}
