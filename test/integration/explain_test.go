package integration

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

func planOf(t *testing.T, conn *pgx.Conn, sql string) string {
	t.Helper()
	return strings.Join(harness.Rows(t, conn, "EXPLAIN "+sql), "\n")
}

// firstScan returns the line of EXPLAIN that tells the files of the first scan.
func firstScan(t *testing.T, conn *pgx.Conn, sql string) string {
	t.Helper()
	return regexp.MustCompile(`Scan of .*`).FindString(planOf(t, conn, sql))
}

// widthsAndTimes matches the figures of a plan that tell nothing of a table's rows.
var widthsAndTimes = regexp.MustCompile(`width=\d+|"Plan Width": \d+|(Planning|Execution) Time"?: [\d.]+`)

func explainedTables(t *testing.T) (*harness.Server, *pgx.Conn) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn := server.Connect(t)
	harness.Exec(t, conn,
		`CREATE TABLE item (id int PRIMARY KEY, "Long name" text, day date, price double precision, doc jsonb) PARTITIONED BY (day)
			TBLPROPERTIES ('delta.columnMapping.mode' = 'name', 'delta.enableDeletionVectors' = 'true')`,
		"INSERT INTO item SELECT i, 'n' || i, DATE '2025-01-01' + i % 3, i, '{}' FROM generate_series(1, 90) i",
		"CREATE TABLE sale (n bigint GENERATED ALWAYS AS IDENTITY, item_id int, note text)",
		"INSERT INTO sale (item_id, note) SELECT i % 10, 'x' || i FROM generate_series(1, 50) i")
	return server, conn
}

func TestPlansHaveTheUsersNames(t *testing.T) {
	_, conn := explainedTables(t)
	for sql, want := range map[string]string{
		`SELECT id FROM item WHERE "Long name" = 'n5'`:                    `Filter: ("Long name" = 'n5')`,
		"SELECT id FROM item WHERE day > '2025-01-01'":                    "Filter: (day > '2025-01-01'",
		"SELECT note FROM item JOIN sale ON id = item_id":                 "item.id",
		"SELECT 1 FROM item a JOIN item b ON a.id = b.price":              "Seq Scan on item item_1",
		"SELECT note, sum(n) FROM sale GROUP BY note":                     "Group Key: note",
		"SELECT n AS number FROM sale ORDER BY 1 DESC":                    "Sort Key: number DESC",
		"SELECT n FROM sale WHERE note <> 'v2 f1 #0 c0 scratch_1 ''v2'''": "'v2 f1 #0 c0 scratch_1 ''v2'''",
		`SELECT n FROM sale WHERE note <> E'v2\nf1'`:                      "'v2\nf1'",
		"SELECT note FROM sale ORDER BY n + item_id":                      "Sort Key: expression(item_id, n)",
		"SELECT count(*) FROM sale":                                       "sale at version 1: 1 of 1 files",
		"SELECT * FROM sale WHERE n < 0":                                  "sale at version 1: 0 of 1 files",
		"SELECT 1 FROM sale, item":                                        "Seq Scan on sale",
	} {
		assert.Contains(t, planOf(t, conn, sql), want, sql)
		assert.Contains(t, planOf(t, conn, "ANALYZE "+sql), want, sql)
	}
}

func TestPlansHaveNoGeneratedNameOrPath(t *testing.T) {
	server, conn := explainedTables(t)
	harness.Exec(t, conn, "DELETE FROM item WHERE id = 7")
	for _, sql := range []string{
		`SELECT "Long name", sum(price * 2) FROM item JOIN sale ON id = item_id WHERE doc ->> 'k' IS NULL GROUP BY 1 ORDER BY 2 LIMIT 3`,
		"WITH w AS (SELECT id, rank() OVER (PARTITION BY day ORDER BY price) r FROM item) SELECT * FROM w x WHERE id IN (SELECT id FROM w WHERE r > x.r)",
		"WITH RECURSIVE r (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 5) SELECT * FROM r JOIN sale ON n = i",
		"SELECT item_id, count(DISTINCT note) FROM sale GROUP BY ROLLUP (item_id) EXCEPT VALUES (1, 2), (3, 4)",
		"SELECT u, transform(ARRAY[n], x -> x + u) FROM sale, unnest(ARRAY[n, 2]) u WHERE substr(note, 2)::int > (SELECT min(id) FROM item)",
		"SELECT * FROM sale WHERE (n, item_id) IN (" + harness.List(2000, ", ", "(%[1]d, %[1]d)") + ")",
		"SELECT relname FROM pg_class JOIN pg_namespace s ON s.oid = relnamespace",
		"INSERT INTO sale (item_id) SELECT id FROM item RETURNING n",
		"INSERT INTO item (id) VALUES (1), (100) ON CONFLICT (id) DO UPDATE SET price = 0",
		"UPDATE item SET price = price + 1 FROM sale WHERE id = item_id",
		"MERGE INTO sale USING item ON id = n WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT (item_id) VALUES (id)",
		"CREATE OR REPLACE TABLE copied AS SELECT id, doc FROM item",
	} {
		for _, options := range []string{"(VERBOSE) ", "(ANALYZE, VERBOSE, BUFFERS) "} {
			plan := planOf(t, conn, options+sql)
			assert.Regexp(t, `^[A-Za-z_ ]+  \(cost=\d+\.\d\d\.\.\d+\.\d\d rows=\d+ width=\d+\)`, plan)
			assert.Empty(t, regexp.MustCompile(`.*(\b[vfctwae]\d+\b|#|scratch|__|deltad|parquet|col-).*`).FindAllString(plan, -1), options+sql[:30])
			assert.NotContains(t, plan, server.Warehouse)
		}
	}
}

func TestAnAppendYieldsTheRowsOfItsMembers(t *testing.T) {
	_, conn := explainedTables(t)
	plan := planOf(t, conn, "(ANALYZE, COSTS off, TIMING off) SELECT id FROM item UNION ALL SELECT item_id FROM sale")
	assert.Contains(t, plan, "Append (actual rows=140 loops=1)")
}

func TestPlansInJSON(t *testing.T) {
	_, conn := explainedTables(t)
	type node struct {
		Type      string `json:"Node Type"`
		Operation string
		Relation  string   `json:"Relation Name"`
		Startup   *float64 `json:"Startup Cost"`
		Total     float64  `json:"Total Cost"`
		Rows      int      `json:"Plan Rows"`
		Width     int      `json:"Plan Width"`
		Actual    *int     `json:"Actual Rows"`
		Written   int      `json:"Rows Written"`
		Plans     []node
	}
	explained := func(sql string) (root node, timed bool) {
		result := conn.PgConn().ExecParams(t.Context(), "EXPLAIN "+sql, nil, nil, nil, nil).Read()
		require.NoError(t, result.Err)
		require.Len(t, result.Rows, 1)
		assert.Equal(t, "QUERY PLAN", result.FieldDescriptions[0].Name)
		assert.EqualValues(t, pgtype.JSONOID, result.FieldDescriptions[0].DataTypeOID)
		var document []struct {
			Plan      node
			Execution *float64 `json:"Execution Time"`
		}
		require.NoError(t, json.Unmarshal(result.Rows[0][0], &document))
		return document[0].Plan, document[0].Execution != nil
	}
	root, timed := explained("(FORMAT JSON) SELECT n, item_id FROM sale")
	assert.Equal(t, node{Type: "Seq Scan", Relation: "sale", Startup: new(0.0), Total: 0.5, Rows: 50, Width: 12}, root)
	assert.False(t, timed)
	root, _ = explained("(FORMAT JSON) SELECT n FROM sale LIMIT 7")
	assert.Equal(t, 7, root.Rows)

	root, timed = explained("(ANALYZE true, COSTS false, FORMAT 'json') DELETE FROM sale WHERE item_id = 3")
	assert.True(t, timed)
	assert.Equal(t, new(5), root.Plans[0].Actual)
	root.Plans = nil
	assert.Equal(t, node{Type: "ModifyTable", Operation: "Delete", Relation: "sale", Actual: new(0), Written: 5}, root)
}

func TestExplainAnalyzeLocksAsTheStatementDoes(t *testing.T) {
	a, b := twoClients(t)
	b.ok("SET lock_timeout = '10ms'")
	for _, sql := range []string{"UPDATE x SET n = 3", "SELECT * FROM x FOR UPDATE"} {
		a.ok("BEGIN; EXPLAIN ANALYZE " + sql)
		requireFailure(t, b.conn, "DELETE FROM x", "55P03", "")
		a.ok("ROLLBACK")
	}
}

func TestExplainTellsAWriterWhoMayNotReadNoCounts(t *testing.T) {
	m := newHiddenRows(t)
	harness.Exec(t, m.owner, "CREATE TABLE box (n int GENERATED ALWAYS AS IDENTITY, m int)", "INSERT INTO box (m) VALUES (1), (2)",
		"GRANT INSERT, DELETE ON box TO nobody")
	for _, options := range []string{"", "(ANALYZE, VERBOSE, BUFFERS) ", "(FORMAT JSON) ", "(ANALYZE, FORMAT JSON) "} {
		for _, sql := range []string{"INSERT INTO box (m) VALUES (3)", "DELETE FROM box", "TABLE by_value"} {
			plan := planOf(t, m.nobody, options+sql)
			assert.Contains(t, plan, "takes SELECT")
			assert.NotRegexp(t, `(?i)[1-9]|actual|written|files`, widthsAndTimes.ReplaceAllString(plan, ""))
		}
	}
	requireFailure(t, m.nobody, "EXPLAIN ANALYZE UPDATE box SET m = 1", "42501", "permission denied")
}
