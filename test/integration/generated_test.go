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
		{"TIMESTAMP", "STRING GENERATED ALWAYS AS (date_format(ts, 'yyyy-MM-dd'))", "3 of 8"},
		{"TIMESTAMP_NTZ", "STRING GENERATED ALWAYS AS (date_format(ts, 'dd-MM'))", "8 of 8"},
	} {
		harness.Exec(t, conn, "SET TimeZone = 'UTC'",
			fmt.Sprintf("CREATE OR REPLACE TABLE t (id INT, ts %s, p %s) PARTITIONED BY (p) TBLPROPERTIES ('delta.dataSkippingNumIndexedCols' = 0)", c.source, c.partition),
			"INSERT INTO t (id, ts) SELECT id, TIMESTAMP '2024-12-30 00:00' + id * INTERVAL '12 hours' FROM range(16)")
		require.Contains(t, firstScan(t, conn, "SELECT * FROM t WHERE ts = '2025-01-03 12:00'"), c.files+" files", c)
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

func TestPruningThroughCalendarPartsAndPrefixes(t *testing.T) {
	t.Parallel()
	conn := harness.Start(t, harness.Options{}).Connect(t)
	const noStatistics = " TBLPROPERTIES ('delta.dataSkippingNumIndexedCols' = 0)"
	harness.Exec(t, conn, `CREATE TABLE t (ts TIMESTAMP_NTZ, y INT GENERATED ALWAYS AS (year(ts)), m INT GENERATED ALWAYS AS (month(ts)),
			d INT GENERATED ALWAYS AS (day(ts)), h INT GENERATED ALWAYS AS (hour(ts))) PARTITIONED BY (y, m, d, h)`+noStatistics,
		"INSERT INTO t (ts) SELECT TIMESTAMP '2024-12-30 00:00' + id * INTERVAL '12 hours' FROM range(16)",
		"CREATE TABLE s (name STRING, p STRING GENERATED ALWAYS AS (spark_sql('substring(name, 1, 2)'))) PARTITIONED BY (p)"+noStatistics,
		"INSERT INTO s (name) VALUES (''), ('a'), ('abc'), ('abd'), ('bcd'), ('zz')",
		"CREATE TABLE far (day DATE, p STRING GENERATED ALWAYS AS (date_format(day, 'yyyy-MM'))) PARTITIONED BY (p)"+noStatistics,
		"INSERT INTO far (day) VALUES ('2020-01-01'), ('2030-01-01'), ('10000-01-01'), ('15000-01-01'), ('0900-01-01'), ('3000-01-01 BC')")
	for query, want := range map[string]struct{ files, rows string }{
		"t WHERE ts = '2025-01-03 12:00'":                        {"1 of 16", "1"},
		"t WHERE ts >= '2024-12-31 12:00' AND ts < '2025-01-02'": {"4 of 16", "3"},
		"s WHERE name = 'abd'":                                   {"2 of 5", "1"},
		"s WHERE name < 'abd'":                                   {"3 of 5", "3"},
		"far WHERE day > '2025-01-01'":                           {"4 of 6", "3"},
		"far WHERE day < '2025-01-01'":                           {"5 of 6", "3"},
	} {
		require.Equal(t, []string{want.rows}, harness.Rows(t, conn, "SELECT count(*) FROM "+query), query)
		require.Contains(t, firstScan(t, conn, "SELECT * FROM "+query), want.files+" files", query)
	}
}
