package integration

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

// newHiddenRows makes a table whose rows 1 and 2 the views show. All that they hide is spelled "hush".
func newHiddenRows(t *testing.T) *team {
	m := newTeam(t)
	harness.Exec(t, m.owner,
		"CREATE TABLE data (id INT, shown TEXT, s TEXT, p TEXT) PARTITIONED BY (p) TBLPROPERTIES ('delta.enableDeletionVectors' = true)",
		"INSERT INTO data VALUES (0, 'no', 'hush0', 'a'), (1, 'yes', '10', 'a'), (3, 'no', 'hush3', 'a'), (2, 'yes', '20', 'b'), (4, 'no', 'hush4', 'hush'), (5, 'z', 'hush5', 'hush')",
		"CREATE TABLE allowed AS VALUES (1), (2)",
		"CREATE TABLE marked (id INT, s TEXT) TBLPROPERTIES ('delta.enableDeletionVectors' = true)",
		"INSERT INTO marked SELECT id, s FROM data", "DELETE FROM marked WHERE s LIKE 'hush%'",
		"CREATE VIEW by_value AS SELECT id, s, p FROM data WHERE shown = 'yes'",
		"CREATE VIEW by_call AS SELECT id, s, p FROM data WHERE reverse(upper(md5(shown) || shown)) LIKE 'SEY%'",
		"CREATE VIEW by_join AS SELECT id, s FROM data JOIN allowed a(k) ON k = id",
		"CREATE VIEW by_subquery AS SELECT id, s FROM data WHERE id IN (TABLE allowed)",
		"CREATE VIEW by_group AS SELECT id, s FROM data GROUP BY id, s HAVING max(shown) = 'yes'",
		"CREATE VIEW by_except AS SELECT id, s FROM data EXCEPT SELECT id, s FROM data WHERE shown <> 'yes'",
		"CREATE VIEW by_deletion AS TABLE marked",
		"CREATE VIEW by_view AS SELECT id, s FROM by_join WHERE s::int > 0", "GRANT SELECT ON by_join TO reader",
		"CREATE VIEW computed AS SELECT id, s::int AS s FROM data WHERE id IN (TABLE allowed)",
		"CREATE VIEW broken AS SELECT id FROM data WHERE s::int > 0",
		"GRANT SELECT ON "+strings.Join(hidingViews, ", ")+", broken TO nobody")
	harness.Exec(t, m.admin, "ALTER VIEW by_view OWNER TO reader")
	return m
}

var hidingViews = []string{"by_value", "by_call", "by_join", "by_subquery", "by_group", "by_except", "by_deletion", "by_view", "computed"}

// failureOf returns every field of the error that a statement must end in.
func failureOf(t *testing.T, conn *pgx.Conn, sql string) string {
	t.Helper()
	_, err := conn.Exec(t.Context(), sql)
	e, ok := errors.AsType[*pgconn.PgError](err)
	require.True(t, ok, "%s: %v", sql, err)
	return fmt.Sprintf("%+v", *e)
}

func TestAReadersExpressionsMeetNoHiddenRow(t *testing.T) {
	t.Parallel()
	m := newHiddenRows(t)
	harness.Exec(t, m.nobody, "CREATE TEMP TABLE mine (n INT)", "INSERT INTO mine VALUES (10), (20)")
	for _, view := range hidingViews {
		for sql, want := range map[string]int{
			"SELECT id FROM $V WHERE s::int = 10":                                                       1,
			"SELECT id FROM $V WHERE 1 / (id - 3) < 9 AND id < 9":                                       2,
			"SELECT id FROM $V WHERE id = 3 AND ('x' || current_user)::int = 1":                         0,
			"SELECT id FROM mine JOIN $V ON n = s::int WHERE n = 20":                                    1,
			"SELECT n FROM mine WHERE EXISTS (SELECT FROM $V WHERE s::int > 10 AND s::int = n)":         1,
			"WITH w AS (SELECT s::int AS n FROM $V) SELECT * FROM w a, w b WHERE a.n * b.n = 100":       1,
			"UPDATE mine SET n = n FROM $V WHERE n = s::int AND s::int > 10":                            1,
			"DELETE FROM mine WHERE n IN (SELECT s::int + 1 FROM $V WHERE s::int > 0)":                  0,
			"MERGE INTO mine USING $V ON n = s::int AND s::int > 10 WHEN MATCHED THEN UPDATE SET n = n": 1,
		} {
			sql = strings.ReplaceAll(sql, "$V", view)
			tag, err := m.nobody.Exec(t.Context(), sql)
			if assert.NoError(t, err, sql) {
				assert.EqualValues(t, want, tag.RowsAffected(), sql)
			}
		}
	}
}

// What a statement does for the key of a hidden row, it must do for a key that no row has.
func TestAHiddenRowThatIsLookedUpPicksNoRowsElsewhere(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	harness.Exec(t, m.owner, "CREATE TABLE cards (id INT PRIMARY KEY, shown BOOLEAN, pin INT)", "INSERT INTO cards VALUES (1, true, 7), (3, false, 42)",
		"CREATE TABLE pins (n INT PRIMARY KEY, s TEXT)", "INSERT INTO pins SELECT i, 'pin' || i FROM generate_series(1, 99) i",
		"CREATE VIEW open_cards AS SELECT id, pin FROM cards WHERE shown", "GRANT SELECT ON open_cards, pins TO nobody")
	for _, sql := range []string{
		"SELECT n FROM open_cards JOIN pins ON n = pin WHERE id = %d AND s::int > 0",
		"SELECT n FROM pins WHERE s::int > 0 AND n IN (SELECT pin FROM open_cards WHERE id = %d)",
		"SELECT n FROM pins WHERE s::int > 0 AND n = (SELECT pin FROM open_cards WHERE id = %d)",
		"WITH c AS (SELECT pin FROM open_cards WHERE id = %d) SELECT n FROM c, pins WHERE n = pin AND s::int > 0",
	} {
		_, hidden := m.nobody.Exec(t.Context(), fmt.Sprintf(sql, 3))
		_, absent := m.nobody.Exec(t.Context(), fmt.Sprintf(sql, 4))
		assert.Equal(t, fmt.Sprint(absent), fmt.Sprint(hidden), sql)
	}
	assert.Equal(t, []string{"pin7"}, harness.Rows(t, m.nobody, "SELECT s FROM open_cards JOIN pins ON n = pin WHERE id IN (1, 3)"))
}

// newTypedRows makes a view whose cast fails on row 2 alone, which has a file to itself.
func newTypedRows(t *testing.T) *team {
	m := newTeam(t)
	harness.Exec(t, m.owner, "CREATE TABLE raw (id INT, kind TEXT, val TEXT)", "INSERT INTO raw VALUES (1, 'num', '5'), (3, 'num', '7')",
		"INSERT INTO raw VALUES (2, 'note', 'hush')", "INSERT INTO raw VALUES (9, 'num', '0')",
		"CREATE VIEW typed AS SELECT id, kind, val::int AS n FROM raw", "GRANT SELECT ON typed TO reader")
	return m
}

func TestAConditionOnAComputedColumnMeetsNoHiddenRow(t *testing.T) {
	t.Parallel()
	m := newTypedRows(t)
	views := []string{"nums", "called", "stacked", "inline", "united", "lent"}
	harness.Exec(t, m.owner, "CREATE VIEW nums AS SELECT id, n FROM typed WHERE kind = 'num'",
		"CREATE VIEW called AS SELECT id, n FROM typed WHERE substr(kind, 2, 1) = 'u'", "CREATE VIEW stacked AS SELECT id, n + 0 AS n FROM nums",
		"CREATE VIEW inline AS SELECT id, n FROM (SELECT *, val::int AS n FROM raw) s WHERE kind LIKE 'nu%'",
		"CREATE VIEW united AS SELECT id, n FROM (TABLE typed UNION ALL SELECT 0, 'none', 0) s WHERE kind = 'num'",
		"CREATE VIEW lent AS SELECT id, n FROM typed WHERE kind = 'num'", "GRANT SELECT ON "+strings.Join(views, ", ")+" TO nobody")
	harness.Exec(t, m.admin, "ALTER VIEW lent OWNER TO reader")
	for condition, want := range map[string]string{
		"true": "1 3 9", "n > 1": "1 3", "n > 1 AND id = 2": "", "n > 1 AND id = 4": "", "n = 7 OR id = 2": "3", "n IS NULL": "", "NOT (n < 6 OR id > 3)": "3",
	} {
		for _, view := range views {
			sql := "SELECT id FROM " + view + " WHERE " + condition + " ORDER BY id, n"
			assert.Equal(t, want, strings.Join(harness.Rows(t, m.nobody, sql), " "), sql)
		}
	}
	assert.Equal(t, []string{"1", "3"}, harness.Rows(t, m.reader, "SELECT id FROM typed WHERE kind = 'num' AND n > 1 ORDER BY 1"))
}

// The engine tests some of these conditions before it casts and some after, so some of the views fail.
func TestAViewFailsForItsReaderAsForItsOwner(t *testing.T) {
	t.Parallel()
	m := newTypedRows(t)
	for _, rest := range []string{
		"typed WHERE kind || 'x' = 'numx'", "typed WHERE concat(upper(kind), id) LIKE 'NUM_'", "typed WHERE length(btrim(reverse(kind), 'x')) = 3",
		"typed WHERE coalesce(nullif(kind, 'note'), '') <> ''", "typed WHERE starts_with(kind, 'nu') OR id::text = md5(kind) OR id::float8 = 0.5",
		"typed WHERE CASE WHEN id > 0 THEN kind END = substr('enum', 2)", "(SELECT *, random() AS r FROM typed ORDER BY n) s WHERE kind = 'num'",
		"(SELECT id, kind, val::int AS n, id IN (SELECT id FROM raw) AS known FROM raw) s WHERE kind = 'num'",
		"(SELECT id, n, reverse(btrim(kind || 'x')) AS k FROM typed) s WHERE k = 'xmun'",
		"(SELECT * FROM typed UNION ALL TABLE typed) s WHERE kind = 'num'", "typed WHERE kind IN ('num', 'x') OR id NOT BETWEEN 1 AND 5",
		"(SELECT * FROM typed UNION ALL SELECT * FROM typed WHERE id = 2) s WHERE lower(kind) = 'num'",
	} {
		harness.Exec(t, m.owner, "CREATE OR REPLACE VIEW nums AS SELECT * FROM "+rest, "GRANT SELECT ON nums TO nobody")
		want := try(t, m.owner, "TABLE nums")
		for _, condition := range []string{"true", "id = 2", "id = 9", "id < 3 AND n > 1"} {
			assert.Equal(t, want, try(t, m.nobody, "SELECT * FROM nums WHERE "+condition), "%s: %s", rest, condition)
		}
	}
}

func TestAReaderCannotFindTheHiddenRowThatAViewFailsOn(t *testing.T) {
	t.Parallel()
	m := newTypedRows(t)
	for _, query := range []string{
		"SELECT id FROM raw WHERE val::int > 0", "SELECT id FROM typed WHERE n > 0", "SELECT id FROM typed GROUP BY id HAVING max(n) > 0",
		"SELECT id FROM raw JOIN generate_series(1, 9) g ON g = val::int", "SELECT id FROM raw WHERE CASE WHEN kind = 'note' THEN 'x' || current_user ELSE '1' END::int = 1",
		"SELECT id FROM raw WHERE val::int IN (SELECT id FROM raw)", "SELECT 0 AS id UNION ALL SELECT id FROM typed WHERE n > 0",
	} {
		harness.Exec(t, m.owner, "CREATE OR REPLACE VIEW failing AS "+query, "GRANT SELECT ON failing TO nobody")
		for _, condition := range []string{"id = 2", "id = 9", "id > 20"} {
			assert.Equal(t, "22P02", try(t, m.nobody, "SELECT * FROM failing WHERE "+condition), "%s: %s", query, condition)
		}
	}
}

func TestAViewThatComputesStillSkipsFiles(t *testing.T) {
	t.Parallel()
	m := newHiddenRows(t)
	files, err := filepath.Glob(harness.Rows(t, m.owner, "SELECT location FROM (DESCRIBE DETAIL data)")[0] + "/p=b/*.parquet")
	require.NoError(t, err)
	require.NoError(t, os.Remove(files[0]))
	harness.Exec(t, m.owner, "CREATE VIEW typed AS SELECT p, shown, s::int AS n FROM data")
	for _, query := range []string{
		"SELECT p, n FROM typed WHERE shown = 'yes'", "SELECT p, sum(n) AS n FROM typed WHERE shown = 'yes' GROUP BY p",
		"SELECT p, n FROM typed WHERE shown IN (current_user, substr('eyes', 2))", "WITH one AS (SELECT 1) SELECT p, s::int AS n FROM data WHERE lower(shown) ILIKE 'Y%'",
		"SELECT p, s::int AS n FROM data JOIN allowed a(k) ON k::bigint = id",
	} {
		harness.Exec(t, m.owner, "CREATE OR REPLACE VIEW skipping AS "+query, "GRANT SELECT ON skipping TO nobody")
		assert.NotEmpty(t, try(t, m.nobody, "TABLE skipping"), query)
		assert.Equal(t, []string{"10"}, harness.Rows(t, m.nobody, "SELECT n FROM skipping WHERE p = 'a' AND n > 1"), query)
	}
}

func TestABarrierChangesNoAnswer(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	harness.Exec(t, m.owner, "CREATE TABLE data (id INT, c CHAR(3), d DECIMAL(6, 2), b BOOLEAN, r STRUCT<x: INT>, j VARIANT, day DATE, p INT) PARTITIONED BY (p)",
		`INSERT INTO data SELECT nullif(g, 4), chr(97 + g % 3), g / 4.0, nullif(g % 3, 2) = 1, named_struct('x', nullif(g % 5, 0)), parse_json(g::text),
			DATE '2024-01-01' + g, nullif(g % 4, 3) FROM generate_series(1, 20) g`,
		"CREATE VIEW w AS SELECT *, id * 2 AS twice, rank() OVER (ORDER BY id) AS place FROM data WHERE d <> 1.5",
		"CREATE VIEW x AS SELECT * FROM data WHERE p <> 1 ORDER BY id DESC", "GRANT SELECT ON w, x TO nobody")
	for _, sql := range []string{
		"SELECT * FROM w WHERE NOT (id > 3 AND b) AND c = 'b' OR r.x IS NULL ORDER BY id", "SELECT id FROM w WHERE twice = 10 OR place IN (1, 2) ORDER BY 1",
		"SELECT id FROM w WHERE id NOT IN (1, NULL) OR d < 1 OR day = DATE '2024-01-01' + 9 OR id IS NOT DISTINCT FROM NULL ORDER BY 1",
		"SELECT id FROM x", "SELECT id FROM x WHERE NOT b LIMIT 2", "SELECT count(*) FROM x", "SELECT p, count(*) FROM x WHERE p < 2.5 GROUP BY p ORDER BY 1",
		"SELECT w.id, x.id FROM w LEFT JOIN x ON w.id = x.id AND x.d > 2 AND w.b WHERE x.id IS NULL AND w.id < 9 ORDER BY 1",
		"SELECT w.id, x.id FROM w FULL JOIN x ON w.id = x.id AND x.p = 0 WHERE w.p IS NULL ORDER BY 1, 2",
		"SELECT * FROM (SELECT p, sum(d) FROM x GROUP BY ROLLUP (p)) s WHERE p IS NULL", "SELECT id FROM (SELECT id FROM w EXCEPT SELECT id FROM x) s WHERE id < 8 ORDER BY 1",
		"SELECT id, (SELECT max(x.id) FROM x WHERE x.p = w.p AND x.id < 15) FROM w WHERE id < 9 AND id NOT IN (SELECT id FROM x WHERE id > 7) ORDER BY 1",
		"SELECT id, n FROM w, LATERAL (SELECT x.id AS n FROM x WHERE x.id > w.id ORDER BY 1 LIMIT 1) s WHERE n < 12 ORDER BY 1", "TABLE copied ORDER BY id",
	} {
		for _, conn := range []*pgx.Conn{m.owner, m.nobody} {
			harness.Exec(t, conn, "CREATE TEMP TABLE IF NOT EXISTS copied AS SELECT id, j FROM x WHERE id > 5")
		}
		assert.Equal(t, harness.Rows(t, m.owner, sql), harness.Rows(t, m.nobody, sql), sql)
	}
}

func TestAViewsOwnErrorQuotesNothing(t *testing.T) {
	t.Parallel()
	m := newHiddenRows(t)
	harness.Exec(t, m.owner, "GRANT SELECT ON marked TO nobody")
	require.NoError(t, os.WriteFile(m.External+"/a.csv", []byte("n\n1\n"), 0o600))
	harness.Exec(t, m.admin, "CREATE VIEW csv AS SELECT * FROM read_files('"+m.External+"/a.csv', schema => 'n INT', mode => 'FAILFAST')", "GRANT SELECT ON csv TO nobody")
	require.NoError(t, os.WriteFile(m.External+"/a.csv", []byte("n\nhush\n"), 0o600))
	for _, sql := range []string{
		"TABLE broken", "COPY (TABLE broken) TO STDOUT", "DECLARE c CURSOR FOR TABLE broken; MOVE ALL IN c", "CREATE TEMP TABLE c AS TABLE broken",
		"EXPLAIN ANALYZE TABLE broken", "SELECT * FROM marked VERSION AS OF (SELECT max(id) FROM broken)", "TABLE csv",
	} {
		assert.Contains(t, failureOf(t, m.admin, sql), "hush", sql)
		failure := failureOf(t, m.nobody, sql)
		assert.Contains(t, failure, "Code:22", sql)
		assert.NotContains(t, failure, "hush", sql)
	}
	assert.Contains(t, failureOf(t, m.nobody, "SELECT p::int FROM by_value WHERE id = 1"), `"a"`, "a view that computes nothing leaves errors whole")
}

func TestAViewShowsNothingOfItsFiles(t *testing.T) {
	t.Parallel()
	m := newHiddenRows(t)
	location := harness.Rows(t, m.owner, "SELECT location FROM (DESCRIBE DETAIL data)")[0]
	harness.Exec(t, m.owner, "GRANT DELETE ON data TO nobody")
	for _, sql := range []string{"EXPLAIN TABLE by_value", "EXPLAIN ANALYZE TABLE by_join", "EXPLAIN SELECT p, count(*) FROM by_value GROUP BY p", "EXPLAIN DELETE FROM data"} {
		assert.Contains(t, planOf(t, m.owner, strings.TrimPrefix(sql, "EXPLAIN ")), "3 of 3 files", sql)
		assert.NotRegexp(t, `hush|parquet|actual|[1-9]`, widthsAndTimes.ReplaceAllString(strings.Join(harness.Rows(t, m.nobody, sql), "\n"), ""), sql)
	}

	const counts = "SELECT reltuples, pg_table_size(oid) > 0 FROM pg_class WHERE relname = 'data'"
	assert.Equal(t, []string{"6|t"}, harness.Rows(t, m.owner, counts))
	assert.Equal(t, []string{"-1|NULL"}, harness.Rows(t, m.nobody, counts))

	files, err := filepath.Glob(location + "/p=hush/*.parquet")
	require.NoError(t, err)
	require.NoError(t, os.Remove(files[0]))
	assert.Contains(t, failureOf(t, m.owner, "TABLE by_value"), "hush")
	assert.NotContains(t, failureOf(t, m.nobody, "TABLE by_value"), "hush")
	for _, condition := range []string{"p = 'a'", "id <= 1", "p IN (lower('A'), 'c')", "NOT (id > 1::bigint OR s::int = 0)", "id = 1 AND s::int > 0 OR p < 'b'"} {
		for _, view := range []string{"by_value", "by_call"} {
			assert.Equal(t, []string{"1"}, harness.Rows(t, m.nobody, "SELECT id FROM "+view+" WHERE "+condition), "it skips the lost file")
		}
	}
}

func TestAWriterWhoMayNotReadIsShownNoRow(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	harness.Exec(t, m.owner, "GRANT MODIFY ON t TO nobody")
	assert.Contains(t, failureOf(t, m.writer, "INSERT INTO t VALUES (1, 1)"), "Key (id)=(1)")
	assert.Regexp(t, "Code:23505 .* Detail: Hint", failureOf(t, m.nobody, "INSERT INTO t VALUES (1, 1)"))
	assert.Equal(t, denied, try(t, m.nobody, "OPTIMIZE t WHERE 1 / (p - 1) = 0"))
	assert.Empty(t, try(t, m.nobody, "OPTIMIZE t"))
}

func TestAReaderCannotChooseTheVersionThatAViewShows(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	harness.Exec(t, m.owner, "INSERT INTO t VALUES (2, 1)", "CREATE TABLE published AS SELECT 1 AS version",
		"CREATE VIEW released AS SELECT id FROM t VERSION AS OF (SELECT version FROM published)", "GRANT SELECT ON released TO nobody")
	const released = "SELECT id FROM released ORDER BY id"
	assert.Equal(t, "1", outcomeOf(t, m.nobody, released))
	harness.Exec(t, m.nobody, "CREATE TEMP TABLE published AS SELECT 2 AS version")
	assert.Equal(t, "1", outcomeOf(t, m.nobody, released))

	harness.Exec(t, m.owner, "CREATE VIEW latest AS SELECT id FROM t VERSION AS OF (SELECT max(version) FROM (DESCRIBE HISTORY t))",
		"GRANT SELECT ON latest TO nobody, reader")
	const latest = "SELECT id FROM latest ORDER BY id"
	for conn, want := range map[*pgx.Conn]string{m.reader: "1;2", m.nobody: denied} {
		assert.Equal(t, want, outcomeOf(t, conn, latest))
		harness.Exec(t, conn, "CREATE TEMP TABLE t (id INT)", "INSERT INTO t VALUES (0)")
		assert.Equal(t, want, outcomeOf(t, conn, latest))
	}
}
