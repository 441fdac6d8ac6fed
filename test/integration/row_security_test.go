package integration

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

// Each of these hides all the rows of tenant "hush", and a mask its values.
var restrictions = map[string][]string{
	"policy": {"ALTER TABLE r ENABLE ROW LEVEL SECURITY", "CREATE POLICY p ON r USING (tenant = current_user)"},
	"interpreted policy": {
		"CREATE FUNCTION mine(t text) RETURNS bool LANGUAGE plpgsql STABLE AS $$ BEGIN RETURN t = current_user; END $$",
		"ALTER TABLE r ENABLE ROW LEVEL SECURITY", "CREATE POLICY p ON r USING (mine(tenant))",
	},
	"policy by a table": {
		"CREATE TABLE members AS SELECT 'writer' AS who, 'writer' AS tenant", "GRANT SELECT ON members TO writer", "ALTER TABLE r ENABLE ROW LEVEL SECURITY",
		"CREATE POLICY p ON r USING (EXISTS (SELECT FROM members m WHERE m.tenant = r.tenant AND who = current_user))",
	},
	"filter": {"CREATE FUNCTION mine(t STRING) RETURN is_account_group_member(t)", "ALTER TABLE r SET ROW FILTER mine ON (tenant)"},
}

func newRestricted(t *testing.T, rules []string) *team {
	m := newTeam(t)
	harness.Exec(t, m.admin,
		"CREATE TABLE r (id INT PRIMARY KEY, tenant TEXT, v TEXT UNIQUE, pin TEXT, n INT CHECK (n < 9 OR pin = '')) PARTITIONED BY (tenant) LOCATION '"+m.External+"/r'"+
			" TBLPROPERTIES ('delta.enableChangeDataFeed' = true, 'delta.enableRowTracking' = true)",
		"INSERT INTO r VALUES (1, 'writer', '10', 'hush1', 0), (2, 'hush', 'hush2', 'hush3', 0), (3, 'hush', 'hush4', 'hush5', 0)",
		"UPDATE r SET n = 1 WHERE v = 'hush2'",
		"CREATE TABLE twin LOCATION '"+m.External+"/r'", "CREATE TABLE child (id INT REFERENCES r)", "INSERT INTO child VALUES (1), (2)",
		"CREATE FUNCTION stars(s STRING) RETURN '***'", "ALTER TABLE r ALTER COLUMN pin SET MASK stars",
		"CREATE FUNCTION peek(s text) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN ASSERT s NOT LIKE '%hush%', s; RETURN true; END $$",
		"CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE '%', OLD; END $$",
		"GRANT ALL ON r, twin TO writer", "GRANT CREATE ON SCHEMA default TO writer")
	harness.Exec(t, m.admin, rules...)
	return m
}

// outcome returns all that a statement tells its user: the rows or the SQLSTATE, and the text of the error.
func outcome(t *testing.T, conn *pgx.Conn, sql string) (answer, text string) {
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code, fmt.Sprintf("%+v", *e)
	}
	require.NoError(t, err)
	var rows []string
	for _, row := range results[len(results)-1].Rows {
		rows = append(rows, string(bytes.Join(row, []byte("|"))))
	}
	answer = strings.Join(rows, " ")
	return answer, answer
}

func TestNoWayAroundRowSecurity(t *testing.T) {
	t.Parallel()
	const row = "1|writer|10|***|0"
	ways := [][2]string{
		{"TABLE r", row}, {"SELECT r FROM r", "(1,writer,10,***,0)"}, {"SELECT to_json(r.*) ->> 'pin' FROM r", "***"},
		{"SELECT count(*) FROM r", "1"}, {"SELECT tenant, count(*) FROM r GROUP BY 1", "writer|1"}, {"SELECT id FROM r LIMIT 3", "1"},
		{"SELECT * FROM r WHERE id = 2", ""}, {"SELECT * FROM r WHERE id IN (1, 2)", row}, {"SELECT id FROM r WHERE pin = 'hush1'", ""},
		{"SELECT id FROM r WHERE v::int = 10", "1"}, {"SELECT id FROM r WHERE id = 2 AND v::int = 10", ""}, {"SELECT pin::int FROM r", "22P02"},
		{"SELECT r.id FROM r JOIN t ON t.id * 10 = v::int", "1"}, {"SELECT id FROM t WHERE EXISTS (SELECT FROM r WHERE v::int > t.id)", "1"},
		{"SELECT m FROM t, LATERAL (SELECT max(id) AS m FROM r WHERE v::int > t.id) l", "1"}, {"SELECT (SELECT sum(v::int + t.id) FROM r) FROM t", "11"},
		{"WITH w AS (TABLE r) SELECT id FROM t WHERE EXISTS (SELECT FROM w WHERE v::int > t.id)", "1"},
		{"SELECT * FROM r FOR UPDATE", row}, {"SELECT id FROM r WHERE v::int > 0 FOR UPDATE SKIP LOCKED", "1"},
		{"SELECT * FROM r VERSION AS OF 1", row}, {"SELECT count(*) FROM r@v1", "1"},
		{"SELECT id, pin, _change_type FROM table_changes('r', 0) WHERE v::int > 0", "1|***|insert"},
		{"SELECT count(ctid), count(_metadata.row_id) FROM r", "1|1"}, {"SELECT input_file_name() FROM r", "0A000"},
		{"CREATE TABLE c AS TABLE r; TABLE c", row}, {"CREATE TABLE c (LIKE r); TABLE c", ""}, {"CREATE VIEW c AS TABLE r; TABLE c", row},
		{"CREATE MATERIALIZED VIEW c AS TABLE r; TABLE c", row},
		{"CREATE STREAMING TABLE c AS SELECT * FROM STREAM(r) WITH (skipChangeCommits); TABLE c", row},
		{"CREATE FUNCTION c() RETURNS SETOF text LANGUAGE sql SECURITY DEFINER AS 'SELECT v || pin FROM r'; SELECT * FROM c()", "10***"},
		{"CREATE TABLE c CLONE r", denied}, {"CREATE TABLE c SHALLOW CLONE r VERSION AS OF 1", denied}, {"RESTORE r TO VERSION AS OF 0", denied},
		{"TABLE twin", denied}, {"DELETE FROM twin", denied}, {"CREATE TABLE c CLONE twin", denied}, {"TRUNCATE twin", denied},
		{"TRUNCATE r CASCADE", denied}, {"INSERT OVERWRITE r VALUES (5, 'writer', '', '', 0)", denied},
		{"INSERT INTO r REPLACE WHERE pin = 'hush1' TABLE r", denied}, {"OPTIMIZE r", denied},
		{"SHOW PARTITIONS r", denied}, {"DESCRIBE FILE SIZES r", denied}, {"SELECT numFiles, sizeInBytes FROM (DESCRIBE DETAIL r)", "|"},
		{"SELECT operation, operationParameters, operationMetrics FROM (DESCRIBE HISTORY r LIMIT 1)", "UPDATE|{}|{}"},
		{"SELECT reltuples, relpages, pg_table_size(oid) FROM pg_class WHERE relname = 'r'", "-1|0|"},
		{"SELECT sum(n_live_tup) FROM pg_stat_user_tables WHERE relname IN ('r', 'twin')", "0"}, {"SELECT * FROM pg_stats", ""},
		{"SET row_security = off; TABLE r", denied},
		{"UPDATE r SET n = 2 WHERE v::int > 0 RETURNING *", "1|writer|10|***|2"}, {"UPDATE r SET n = 2 WHERE id = 2 RETURNING *", ""},
		{"UPDATE r SET v = pin WHERE id = 1 RETURNING v", "***"}, {"UPDATE r SET n = 9", "23514"}, {"UPDATE r SET id = 3", "23505"},
		{"UPDATE r SET n = 2 WHERE pin = 'hush1' RETURNING id", ""}, {"DELETE FROM r WHERE id > 1 RETURNING *", ""}, {"DELETE FROM r", "23503"},
		{"INSERT INTO r VALUES (5, 'writer', '', 'own', 0) RETURNING pin", "***"},
		{"INSERT INTO r VALUES (1, 'writer', '', '', 0) ON CONFLICT (id) DO UPDATE SET v = r.pin RETURNING v, pin", "***|***"},
		{"INSERT INTO r VALUES (2, 'writer', '', '', 0) ON CONFLICT (id) DO UPDATE SET n = 1 WHERE r.v::int > 0", denied},
		{"INSERT INTO r SELECT g, 'writer', 'x' || g, '', 0 FROM generate_series(1, 30000) g WHERE g NOT IN (2, 3) ON CONFLICT (id) DO UPDATE SET v = r.pin; SELECT v FROM r WHERE id = 1", "***"},
		{"INSERT INTO r SELECT g, 'writer', 'x' || g, '', 0 FROM generate_series(1, 30000) g ON CONFLICT (id) DO UPDATE SET n = r.v::int", denied},
		{"MERGE INTO r USING t ON v::int > t.id WHEN MATCHED THEN UPDATE SET v = pin WHEN NOT MATCHED BY SOURCE THEN DELETE; TABLE r", "1|writer|***|***|0"},
		{"SELECT id FROM r WHERE peek(v || pin)", "1"}, {"SELECT r.id FROM t JOIN r ON peek(v) AND r.id = t.id", "1"},
		{"SELECT id FROM t WHERE id IN (SELECT id FROM r WHERE peek(r::text))", "1"}, {"UPDATE r SET n = 2 WHERE peek(v) RETURNING peek(pin)", "t"},
		{"MERGE INTO r USING t ON peek(v) WHEN MATCHED AND peek(pin) THEN UPDATE SET n = 1", ""},
		{"DO $$ BEGIN PERFORM peek(v || pin) FROM r; END $$", ""},
		{"CREATE VIEW c AS SELECT id, v, pin FROM r WHERE v::int > 0; UPDATE c SET v = pin RETURNING *", "1|***|***"},
		{"CREATE VIEW c AS TABLE r; DELETE FROM c WHERE peek(v) AND id > 1 RETURNING *", ""},
		{"CREATE TRIGGER c AFTER UPDATE ON r FOR EACH ROW EXECUTE FUNCTION tell()", denied},
		{"WITH w AS (UPDATE r SET n = 3 RETURNING pin) TABLE w", "***"},
		{"ALTER TABLE r DISABLE ROW LEVEL SECURITY", denied}, {"ALTER TABLE r ALTER pin DROP MASK", denied}, {"ALTER USER writer BYPASSRLS", denied},
	}
	for name, rules := range restrictions {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newRestricted(t, rules)
			for _, way := range ways {
				harness.Exec(t, m.writer, "BEGIN")
				answer, text := outcome(t, m.writer, way[0])
				assert.Equal(t, way[1], answer, "%s: %s", way[0], text)
				assert.NotContains(t, text, "hush", way[0])
				harness.Exec(t, m.writer, "ROLLBACK")
			}
			for _, sql := range []string{"EXPLAIN TABLE r", "EXPLAIN ANALYZE TABLE r", "EXPLAIN (ANALYZE, FORMAT JSON) UPDATE r SET n = 4", "DESCRIBE EXTENDED r"} {
				_, text := outcome(t, m.writer, sql)
				assert.NotRegexp(t, `hush|rows=[2-9]|Files|SQLSTATE|Severity`, text, sql)
			}
			var copied bytes.Buffer
			_, err := m.writer.PgConn().CopyTo(t.Context(), &copied, "COPY r TO STDOUT")
			require.NoError(t, err)
			assert.Equal(t, "1\twriter\t10\t***\t4\n", copied.String())

			// A mask binds an admin too, by any name.
			for _, from := range []string{"twin", "parquet.`" + m.External + "/r`", "read_files('" + m.External + "/*/*/*.parquet')"} {
				assert.Equal(t, denied, try(t, m.admin, "SELECT * FROM "+from), from)
			}
			_, text := outcome(t, m.admin, "SELECT pin FROM delta.`"+m.External+"/r`")
			assert.NotContains(t, text, "hush")
			harness.Exec(t, m.admin, "ALTER TABLE r ALTER pin DROP MASK", "ALTER TABLE r DROP ROW FILTER")
			assert.Equal(t, []string{"hush1|4", "hush3|1", "hush5|0"}, harness.Rows(t, m.admin, "SELECT pin, n FROM r ORDER BY id"))
		})
	}
}

func TestACachedPlanFollowsRowSecurity(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	harness.Exec(t, m.owner, "INSERT INTO t VALUES (2, 2), (3, 3)")
	for _, step := range []struct{ change, reader, writer string }{
		{"SELECT 1", "3", "3"},
		{"ALTER TABLE t ENABLE ROW LEVEL SECURITY", "0", "0"},
		{"CREATE ROLE team; CREATE POLICY p ON t TO team USING (id < 3)", "0", "0"},
		{"GRANT team TO reader", "2", "0"},
		{"ALTER POLICY p ON t USING (id < 2)", "1", "0"},
		{"ALTER USER writer BYPASSRLS", "1", "3"},
		{"CREATE FUNCTION f(n INT) RETURN n > 2 OR is_member('team'); ALTER TABLE t SET ROW FILTER f ON (id)", "1", "1"},
		{"GRANT team TO writer; REVOKE team FROM reader", "0", "3"},
		{"CREATE OR REPLACE FUNCTION f(n INT) RETURN n > 1", "0", "2"},
		{"ALTER TABLE t OWNER TO reader", "2", "2"},
	} {
		harness.Exec(t, m.admin, step.change)
		for conn, want := range map[*pgx.Conn]string{m.reader: step.reader, m.writer: step.writer} {
			var got string
			require.NoError(t, conn.QueryRow(t.Context(), "SELECT count(*)::text FROM t WHERE p > $1", 0).Scan(&got))
			assert.Equal(t, want, got, step.change)
		}
	}
}
