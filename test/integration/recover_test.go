package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

func runCommand(t *testing.T, password string, args ...string) (string, error) {
	command := exec.CommandContext(t.Context(), harness.Binary(t), args...)
	command.Dir, command.Env = t.TempDir(), append(os.Environ(), "DELTAD_ADMIN_PASSWORD="+password)
	output, err := command.CombinedOutput()
	return string(output), err
}

func folderOf(t *testing.T, conn *pgx.Conn, table string) string {
	return harness.Rows(t, conn, "SELECT location FROM (DESCRIBE DETAIL "+table+")")[0]
}

const allTables = "SELECT table_schema || '.' || table_name FROM information_schema.tables WHERE table_type = 'BASE TABLE' " +
	"AND table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY 1"

func TestALostCatalogIsRefusedAndRecovered(t *testing.T) {
	for _, lost := range []string{"_deltad", "_deltad/catalog"} {
		s := harness.Start(t, harness.Options{})
		conn := s.Connect(t)
		harness.Exec(t, conn, "CREATE SCHEMA draft", "CREATE CATALOG other", `CREATE TABLE draft."Big Orders" AS SELECT 1 AS n`,
			"CREATE TABLE other.default.temp AS SELECT 1 AS n", "ALTER TABLE other.default.temp RENAME TO kept", "ALTER SCHEMA draft RENAME TO sales",
			`UPDATE sales."Big Orders" SET n = 2; UPDATE other.default.kept SET n = 3`,
			"CREATE TABLE source PARTITIONED BY (p) AS SELECT 4 AS n, 1 AS p", "CREATE TABLE twin SHALLOW CLONE source", "CREATE TABLE gone AS SELECT 5 AS n")
		// A reader keeps the files of a dropped table, of which the copy is then all that a crash would leave.
		reader := s.Connect(t)
		harness.Exec(t, reader, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT * FROM gone")
		harness.Exec(t, conn, "DROP TABLE gone")
		unlabelled := filepath.Base(folderOf(t, conn, "source"))
		warehouse := t.TempDir()
		require.NoError(t, os.CopyFS(warehouse+"/tables", os.DirFS(s.Warehouse+"/tables")))
		s.Stop()
		require.NoError(t, os.RemoveAll(s.Warehouse))
		require.NoError(t, os.RemoveAll(warehouse+"/tables/"+unlabelled+"/_deltad"))
		require.NoError(t, os.MkdirAll(warehouse+"/tables/half", 0o750))
		require.NoError(t, os.WriteFile(warehouse+"/tables/half/part.parquet", nil, 0o600))
		if lost != "_deltad" {
			require.NoError(t, os.MkdirAll(filepath.Join(warehouse, lost), 0o750))
		}

		output, err := runCommand(t, "", "serve", "--listen", "127.0.0.1:0", "--warehouse", warehouse)
		require.Error(t, err)
		assert.Contains(t, output, "deltad recover --warehouse "+warehouse)
		output, err = runCommand(t, "", "recover", "--warehouse", warehouse)
		require.Error(t, err)
		assert.Contains(t, output, "trusts every login")
		for range 2 {
			output, err = runCommand(t, "secret", "recover", "--warehouse", warehouse)
			require.NoError(t, err, output)
			assert.Equal(t, 2, strings.Count(output, "NOT registered"), output)
		}

		s = harness.Start(t, harness.Options{Warehouse: warehouse})
		_, err = pgx.Connect(t.Context(), s.URL())
		require.ErrorContains(t, err, "28P01")
		conn = s.ConnectAs(t, "admin", "secret")
		assert.Equal(t, []string{"public.source", "public.twin", "sales.Big Orders"}, harness.Rows(t, conn, allTables))
		assert.Equal(t, []string{"2|3|4"}, harness.Rows(t, conn, `SELECT a.n, b.n, c.n FROM sales."Big Orders" a, other.default.kept b, twin c`))
		_, err = conn.Exec(t.Context(), "DROP TABLE source")
		require.ErrorContains(t, err, "2BP01")
		harness.Exec(t, conn, `UPDATE sales."Big Orders" SET n = 6; UPDATE other.default.kept SET n = 7`)
		assert.Equal(t, []string{"6|7"}, harness.Rows(t, conn, `SELECT a.n, b.n FROM sales."Big Orders" a, other.default.kept b`))
		assert.FileExists(t, warehouse+"/tables/half/part.parquet")
	}
}

func TestAnOlderCopyOfTheCatalogCostsNoTable(t *testing.T) {
	s, older := harness.Start(t, harness.Options{}), t.TempDir()
	conn := s.Connect(t)
	harness.Exec(t, conn, "CREATE TABLE a AS SELECT 1 AS n")
	require.NoError(t, os.CopyFS(older, os.DirFS(s.Warehouse+"/_deltad/catalog")))
	harness.Exec(t, conn, "CREATE TABLE b AS SELECT 1 AS n", "UPDATE a SET n = 2; UPDATE b SET n = 2")
	b := filepath.Base(folderOf(t, conn, "b"))
	s.Stop()
	require.NoError(t, os.RemoveAll(s.Warehouse+"/_deltad"))
	require.NoError(t, os.CopyFS(s.Warehouse+"/_deltad/catalog", os.DirFS(older)))
	// The copy was made long ago, while b was being created.
	marker := s.Warehouse + "/_deltad/pending/" + b
	require.NoError(t, os.Mkdir(filepath.Dir(marker), 0o750))
	require.NoError(t, os.WriteFile(marker, []byte("tables/"+b), 0o600))
	require.NoError(t, os.Chtimes(marker, time.Time{}, time.Now().AddDate(0, -1, 0)))

	conn = harness.Start(t, s.Options).Connect(t)
	require.Eventually(t, func() bool { _, err := os.Stat(marker); return err != nil }, time.Minute, time.Millisecond)
	_, err := conn.Exec(t.Context(), "SELECT n FROM a")
	require.ErrorContains(t, err, "XX001", "and not the rows from before the transaction")
	output, err := runCommand(t, "", "recover", "--warehouse", s.Warehouse)
	require.NoError(t, err, output)
	assert.Equal(t, []string{"2|2"}, harness.Rows(t, conn, "SELECT a.n, b.n FROM a, b"))
}
