package integration

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

// tableFiles lists the data files and log entries under some folders.
func tableFiles(t *testing.T, dirs ...string) (files []string) {
	for _, dir := range dirs {
		require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && (strings.HasSuffix(path, ".parquet") || strings.Contains(path, "_delta_log")) {
				files = append(files, path)
			}
			return err
		}))
	}
	return files
}

func TestFailedStatementLeavesNothing(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn := server.Connect(t)
	harness.Exec(t, conn,
		`CREATE TABLE t (id BIGINT GENERATED ALWAYS AS IDENTITY, n INT NOT NULL, s VARCHAR(3), part INT,
			twice BIGINT GENERATED ALWAYS AS (CAST(n AS BIGINT) * 2)) PARTITIONED BY (part)`,
		"ALTER TABLE t ADD CONSTRAINT small CHECK (n < 300000)",
		"INSERT INTO t (n, part) VALUES (1, 1), (2, 2), (3, 3)",
		"CREATE TABLE ledger (n INT)",
		"INSERT INTO ledger VALUES (1)")
	state := func() [][]string {
		return [][]string{
			harness.Rows(t, conn, "SELECT * FROM t ORDER BY id"),
			harness.Rows(t, conn, "SELECT * FROM ledger"),
			harness.Rows(t, conn, "SHOW TABLES"),
			tableFiles(t, server.Warehouse, server.External),
		}
	}
	before := state()
	// The long inputs fail at their last row, when files have been written.
	for _, c := range []struct{ code, sql string }{
		{"23514", "INSERT INTO t (n, part) SELECT id, id % 4 FROM range(300001)"},
		{"23502", "INSERT INTO t (n, part) SELECT nullif(id, 299999), id % 4 FROM range(300000)"},
		{"22012", "INSERT INTO t (n, part) SELECT 1 / (299999 - id), id % 4 FROM range(300000)"},
		{"22001", "INSERT INTO t (n, s) VALUES (1, 'abc'), (2, 'abcd')"},
		{"23514", "INSERT INTO t (n, twice) VALUES (1, 2), (2, 5)"},
		{"22012", "INSERT INTO t (n) VALUES (1), (0) RETURNING 1 / n"},
		{"23514", "INSERT OVERWRITE t (n, part) VALUES (1, 1), (300000, 2)"},
		{"23514", "UPDATE t SET n = n * 100000"},
		{"23502", "UPDATE t SET n = nullif(n, 3)"},
		{"22012", "DELETE FROM t WHERE 1 / (3 - n) = 0"},
		{"23514", `MERGE INTO t USING (VALUES (1), (300000)) s(n) ON t.n = s.n
			WHEN MATCHED THEN UPDATE SET s = 'new' WHEN NOT MATCHED THEN INSERT (n) VALUES (s.n)`},
		{"21000", "MERGE INTO t USING (VALUES (1), (1)) s(n) ON t.n = s.n WHEN MATCHED THEN UPDATE SET s = 'new'"},
		{"23502", "ALTER TABLE t ALTER COLUMN s SET NOT NULL"},
		{"22012", "CREATE TABLE u AS SELECT 1 / (299999 - id) AS n FROM range(300000)"},
		{"22012", "CREATE TABLE u LOCATION '" + server.External + "/u' AS SELECT 1 / (299999 - id) AS n FROM range(300000)"},
		{"22012", "CREATE OR REPLACE TABLE t AS SELECT 1 / (299999 - id) AS n FROM range(300000)"},
		{"23502", "INSERT INTO ledger VALUES (2); CREATE TABLE u AS SELECT 1 AS n; INSERT INTO t (n) VALUES (NULL)"},
		{"23502", "BEGIN; INSERT INTO ledger VALUES (2); UPDATE t SET n = n + 1; INSERT INTO t (n) VALUES (NULL)"},
	} {
		_, err := conn.Exec(t.Context(), c.sql)
		var failure *pgconn.PgError
		require.ErrorAs(t, err, &failure, c.sql)
		assert.Equal(t, c.code, failure.Code, "%s: %v", c.sql, err)
		if conn.PgConn().TxStatus() != 'I' {
			harness.Exec(t, conn, "COMMIT")
		}
		require.Equal(t, before, state(), c.sql)
	}
}

func TestDamageNamesTheFile(t *testing.T) {
	rewrite := func(change func([]byte) []byte) func(string) error {
		return func(path string) error {
			data, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			return os.WriteFile(path, change(data), 0o600)
		}
	}
	cut := rewrite(func(data []byte) []byte { return data[:len(data)-20] })
	empty := rewrite(func([]byte) []byte { return nil })
	garbage := rewrite(func([]byte) []byte { return []byte("not what was written here\n") })
	pages := rewrite(func(data []byte) []byte { copy(data[4:], strings.Repeat("\xff", 24)); return data })
	const middle, last, data = "_delta_log/*01.json", "_delta_log/*02.json", "*.parquet"
	for name, c := range map[string]struct {
		pattern string
		damage  func(string) error
	}{
		"missing commit": {middle, os.Remove}, "cut commit": {middle, cut}, "cut last commit": {last, cut},
		"empty commit": {middle, empty}, "garbage commit": {middle, garbage},
		"missing data": {data, os.Remove}, "cut data": {data, cut}, "empty data": {data, empty},
		"garbage data": {data, garbage}, "damaged pages": {data, pages},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := harness.Start(t, harness.Options{})
			location := filepath.Join(server.External, "t")
			harness.Exec(t, server.Connect(t), "CREATE TABLE t (n BIGINT) LOCATION '"+location+"'",
				"INSERT INTO t SELECT id FROM range(100)", "INSERT INTO t SELECT id FROM range(200)")
			server.Stop()
			files, err := filepath.Glob(filepath.Join(location, c.pattern))
			require.NoError(t, err)
			file := files[len(files)-1]
			require.NoError(t, c.damage(file))

			before := tableFiles(t, location)
			conn := harness.Start(t, server.Options).Connect(t)
			for _, sql := range []string{
				"SELECT * FROM t", "UPDATE t SET n = n + 1", "DELETE FROM t WHERE n = 5", "OPTIMIZE t", "CREATE TABLE u AS SELECT * FROM t",
			} {
				_, err := conn.Exec(t.Context(), sql)
				assert.ErrorContains(t, err, filepath.Base(file), sql)
			}
			require.Equal(t, before, tableFiles(t, location))
			harness.Exec(t, conn, "DROP TABLE t")
		})
	}
}
