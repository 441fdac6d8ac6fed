package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

// The tables have no statistics, so only their partitions can skip files.
func TestPruningThroughGeneratedColumns(t *testing.T) {
	t.Parallel()
	conn := harness.Start(t, harness.Options{}).Connect(t)
	for _, c := range []struct{ source, partition, files string }{
		{"TIMESTAMP", "DATE GENERATED ALWAYS AS (CAST(ts AS DATE))", "3 of 8"},
		{"TIMESTAMP_NTZ", "DATE GENERATED ALWAYS AS (CAST(ts AS DATE))", "1 of 8"},
		{"TIMESTAMP", "INT GENERATED ALWAYS AS (year(ts))", "1 of 2"},
		{"TIMESTAMP", "TIMESTAMP GENERATED ALWAYS AS (date_trunc('DAY', ts))", "5 of 8"},
		{"TIMESTAMP", "INT GENERATED ALWAYS AS (day(ts))", "8 of 8"},
	} {
		harness.Exec(t, conn, "SET TimeZone = 'UTC'",
			fmt.Sprintf("CREATE OR REPLACE TABLE t (id INT, ts %s, p %s) PARTITIONED BY (p) TBLPROPERTIES ('delta.dataSkippingNumIndexedCols' = 0)", c.source, c.partition),
			"INSERT INTO t (id, ts) SELECT id, TIMESTAMP '2024-12-30 00:00' + id * INTERVAL '12 hours' FROM range(16)")
		require.Contains(t, harness.Rows(t, conn, "EXPLAIN SELECT * FROM t WHERE ts = '2025-01-03 12:00'")[0], c.files+" files", c)
		harness.Exec(t, conn, "SET TimeZone = 'Pacific/Auckland'")
		for _, condition := range []string{
			"ts = '2025-01-01 01:00'", "ts < '2025-01-01 12:00'", "NOT ts <= '2024-12-31 00:00'", "ts <> '2025-01-01 13:00'",
			"'2025-01-02' <= ts OR id = 0", "ts < 'infinity'",
		} {
			require.Equal(t, harness.Rows(t, conn, "SELECT count(*) FILTER (WHERE "+condition+") FROM t"),
				harness.Rows(t, conn, "SELECT count(*) FROM t WHERE "+condition), "%v: %s", c, condition)
		}
	}
}
