package integration

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	"deltad/test/harness"
)

func TestShowCreateMakesTheSameDerivedTable(t *testing.T) {
	conn := harness.Start(t, harness.Options{}).Connect(t)
	harness.Exec(t, conn, `CREATE TABLE feed (k INT, "a b" TEXT, op TEXT, seq INT)`, "INSERT INTO feed VALUES (1, 'x', 'put', 1), (1, 'y', 'put', 2), (-1, 'z', 'put', 1)")
	const mapped = " TBLPROPERTIES ('delta.columnMapping.mode' = 'name') "
	for _, test := range []struct{ kind, create, shown string }{
		{"MATERIALIZED VIEW", "(n COMMENT 'it''s', CONSTRAINT some EXPECT (n > 0) ON VIOLATION DROP ROW) SCHEDULE CRON '0 0 3 * * ?' AT TIME ZONE 'Europe/Oslo' AS SELECT k FROM feed",
			`(?s)n COMMENT 'it''s'.*DROP ROW.*'Europe/Oslo'\nAS SELECT k FROM feed$`},
		{"STREAMING TABLE", "(k BIGINT NOT NULL) TRIGGER ON UPDATE AT MOST EVERY 120 SECONDS AS SELECT k FROM STREAM feed; CREATE FLOW old AS INSERT INTO ONCE t BY NAME SELECT 7 AS k",
			`(?s)k BIGINT NOT NULL.*EVERY INTERVAL 2 MINUTES.*;\nCREATE FLOW .?old.? AS INSERT ONCE INTO`},
		{"STREAMING TABLE", mapped + `FLOW AUTO CDC FROM feed f KEYS (k) WHERE k > 0 IGNORE NULL UPDATES ON "a b" APPLY AS DELETE WHEN op = 'delete'
			SEQUENCE BY f.seq, op COLUMNS * EXCEPT (op) STORED AS SCD TYPE 2 TRACK HISTORY ON "a b"`,
			`(?s)FROM STREAM feed f\nKEYS \(k\)\nWHERE k > 0\nIGNORE NULL UPDATES ON .*struct\(f.seq, op\).*TYPE 2\nTRACK HISTORY ON`},
	} {
		harness.Exec(t, conn, "CREATE "+test.kind+" t "+test.create)
		statement, rows := harness.Rows(t, conn, "SHOW CREATE "+test.kind+" t"), harness.Rows(t, conn, "TABLE t")
		assert.Regexp(t, test.shown, statement[0])
		harness.Exec(t, conn, "DROP "+test.kind+" t", statement[0])
		ids := regexp.MustCompile(`maxColumnId.*`) // they go on from where the statement says
		assert.Equal(t, ids.ReplaceAllString(statement[0], ""), ids.ReplaceAllString(harness.Rows(t, conn, "SHOW CREATE TABLE t")[0], ""))
		assert.ElementsMatch(t, rows, harness.Rows(t, conn, "TABLE t"))
		harness.Exec(t, conn, "DROP "+test.kind+" t")
	}
}
