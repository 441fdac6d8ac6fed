//go:build spark

package connect

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"deltad/test/harness"
)

// Each statement runs on table a with the cluster, and on its twin b without.
func TestTheClusterFindsTheRowsThatChange(t *testing.T) {
	for name, table := range map[string]string{
		"plain": ") PARTITIONED BY (p)",
		"keyed": ", PRIMARY KEY (k)) TBLPROPERTIES ('delta.enableRowTracking' = true, 'delta.columnMapping.mode' = 'name', 'delta.enableChangeDataFeed' = true)",
	} {
		t.Run(name, func(t *testing.T) {
			p := start(t)
			on := func(name, sql string) string { return strings.ReplaceAll(sql, "@", name) }
			for _, twin := range []string{"a", "b"} {
				harness.Exec(t, p.local, on(twin, "CREATE TABLE @ (id bigint GENERATED ALWAYS AS IDENTITY, k int, p string, d decimal(12, 2) CHECK (d >= 0), "+
					"u uuid, at timestamptz, s struct<x: int, y: array<string>>"+table),
					on(twin, "INSERT INTO @ (k, p, d, u, at, s) SELECT g, 'a+b c%20:é' || g % 3, g, md5(g::text)::uuid, '1500-01-01 10:00+00', "+
						"named_struct('x', g, 'y', ARRAY['y']) FROM generate_series(1, 6000) g"))
			}
			harness.Exec(t, p.local, "CREATE TABLE source AS SELECT g * 5 AS k, g AS d FROM generate_series(1, 2000) g")
			const ids = "SELECT k, _metadata.row_id FROM a WHERE k IN (10, 14, 5990)"
			var before []string
			if name == "keyed" {
				before = harness.Rows(t, p.local, ids)
			}
			for _, sql := range []string{
				"DELETE FROM @ WHERE k % 11 = 0 RETURNING k, p",
				"UPDATE @ SET d = d + gcd(k, 6) WHERE k % 7 = 0 RETURNING k, d, u, at, s",
				"UPDATE @ t SET d = o.d FROM source o WHERE o.k / 10 = t.k / 10 AND o.k % 10 = 0 AND t.k < 100",
				"DELETE FROM @ t WHERE EXISTS (SELECT FROM source o WHERE o.k = t.k + 1 AND o.d < 50)AND k <> 14",
				"WITH o AS (SELECT k, sum(d) AS d FROM source GROUP BY k) MERGE INTO @ t USING o ON t.k = o.k " +
					"WHEN MATCHED AND o.k = 25 THEN DELETE WHEN MATCHED THEN UPDATE SET d = o.d WHEN NOT MATCHED THEN INSERT (k, p, d) VALUES (o.k, 'new', o.d) " +
					"WHEN NOT MATCHED BY SOURCE AND t.k BETWEEN 200 AND 300 THEN DELETE",
				"UPDATE @ SET d = 0 WHERE k % 7 = 8",
				"DELETE FROM @ WHERE p = 'new' AND k % 2 = 0 RETURNING k",
			} {
				p.requireSpark(t, on("a", sql))
				harness.SameRows(t, harness.Rows(t, p.local, on("b", sql)), harness.Rows(t, p.spark, on("a", sql)), sql)
				const rows = "SELECT k, p, d, u, at, s FROM @"
				harness.SameRows(t, harness.Rows(t, p.local, on("b", rows)), harness.Rows(t, p.local, on("a", rows)), sql)
			}
			if before != nil {
				assert.ElementsMatch(t, before, harness.Rows(t, p.local, ids))
			}
			assert.Equal(t, []string{"t"}, harness.Rows(t, p.local, "SELECT count(*) = count(DISTINCT id) FROM a"))
			for sql, code := range map[string]string{
				"UPDATE a SET d = -1 WHERE k = 1": "23514",
				"MERGE INTO a USING source o ON a.k = o.k / 100 WHEN MATCHED THEN UPDATE SET d = o.d": "21000",
			} {
				_, err := p.spark.Exec(t.Context(), sql)
				assert.ErrorContains(t, err, code)
			}
			for _, stray := range p.strays(t, "a") {
				assert.NotContains(t, stray, "/spark-")
			}
		})
	}
}
