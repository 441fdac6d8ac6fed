package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

func backUp(t *testing.T, from harness.Options, to string) (string, error) {
	output, err := exec.CommandContext(t.Context(), harness.Binary(t), "backup", to, "--warehouse", from.Warehouse, "--allow-location", from.External).CombinedOutput()
	return string(output), err
}

func TestABackupUnderLoadHoldsWholeTransactions(t *testing.T) {
	t.Parallel()
	harness.Binary(t)
	server := harness.Start(t, harness.Options{})
	harness.Exec(t, server.Connect(t), "CREATE TABLE checking TBLPROPERTIES ('delta.enableDeletionVectors' = true) AS SELECT id, 1000 AS balance FROM range(4)",
		"CREATE TABLE savings AS SELECT id, 0 AS balance FROM range(4)", "CREATE TABLE cause (n INT)", "CREATE TABLE effect (n INT)")
	var (
		clients sync.WaitGroup
		stop    atomic.Bool
		moved   atomic.Int64
		beat    = make(chan struct{})
	)
	repeat := func(acked func(), statements ...string) {
		conn := server.Connect(t)
		clients.Go(func() {
			for !stop.Load() {
				for _, sql := range statements {
					_, err := conn.Exec(t.Context(), sql)
					assert.NoError(t, err, sql)
				}
				acked()
			}
		})
	}
	for id := range 2 {
		repeat(func() {
			moved.Add(1)
			select {
			case beat <- struct{}{}:
			default:
			}
		}, fmt.Sprintf("UPDATE checking SET balance = balance - 1 WHERE id = %d; UPDATE savings SET balance = balance + 1 WHERE id = %[1]d", id))
	}
	repeat(func() {}, "INSERT INTO cause VALUES (1)", "INSERT INTO effect VALUES (1)")
	ackedBefore := map[string]int64{}
	for range 4 {
		for range 5 {
			<-beat
		}
		to := t.TempDir()
		ackedBefore[to] = moved.Load()
		output, err := backUp(t, server.Options, to)
		assert.NoError(t, err, output)
	}
	stop.Store(true)
	clients.Wait()
	server.Stop()
	require.NoError(t, os.RemoveAll(server.Warehouse))

	for to, acked := range ackedBefore {
		conn := harness.Start(t, harness.Options{Warehouse: to}).Connect(t)
		const totals = "SELECT DISTINCT c.balance + s.balance FROM checking c JOIN savings s USING (id)"
		assert.Equal(t, []string{"1000"}, harness.Rows(t, conn, totals))
		saved, err := strconv.ParseInt(harness.Rows(t, conn, "SELECT sum(balance) FROM savings")[0], 10, 64)
		require.NoError(t, err)
		assert.GreaterOrEqual(t, saved, acked)
		assert.Contains(t, []string{"0", "1"}, harness.Rows(t, conn, "SELECT (SELECT count(n) FROM cause) - (SELECT count(n) FROM effect)")[0])
		harness.Exec(t, conn, "UPDATE checking SET balance = balance - 1; UPDATE savings SET balance = balance + 1")
		assert.Equal(t, []string{"1000"}, harness.Rows(t, conn, totals))
	}
}

func TestABackupKeepsHistoryClonesAndRights(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn := server.Connect(t)
	harness.Exec(t, conn, "CREATE TABLE t PARTITIONED BY (p) TBLPROPERTIES ('delta.enableDeletionVectors' = true, 'delta.enableChangeDataFeed' = true, "+
		"'delta.checkpointInterval' = 2) AS SELECT id, 'a%:/ ' || id % 2 AS p FROM range(8)",
		"DELETE FROM t WHERE id = 1", "CREATE TABLE twin SHALLOW CLONE t", "UPDATE t SET id = 20 WHERE id = 2", "OPTIMIZE t",
		"DELETE FROM twin WHERE id = 3", "ALTER TABLE twin ADD COLUMN n INT", "DELETE FROM twin WHERE id % 2 = 0", "CREATE TABLE triplet SHALLOW CLONE twin",
		"CREATE TABLE short SHALLOW CLONE t", "INSERT INTO short VALUES (30, 'x')", "INSERT INTO short VALUES (31, 'x')",
		"ALTER TABLE short SET TBLPROPERTIES ('delta.logRetentionDuration' = 'interval 0 seconds')",
		"CREATE TABLE ext LOCATION '"+server.External+"/ext' AS SELECT 1 AS n", "CREATE TABLE of_ext SHALLOW CLONE ext", "CREATE VIEW v AS TABLE twin",
		"CREATE USER root SUPERUSER PASSWORD 'r'", "CREATE USER bi PASSWORD 'b'", "GRANT SELECT ON v TO bi")
	queries := []string{"TABLE t", "TABLE twin", "TABLE triplet", "TABLE short", "TABLE of_ext", "TABLE v", "SHOW GRANTS", "SHOW USERS",
		"SELECT * FROM t VERSION AS OF 0", "SELECT * FROM twin VERSION AS OF 0", "SELECT * FROM twin VERSION AS OF 2",
		"SELECT * FROM table_changes('t', 0)", "SELECT * FROM table_changes('twin', 0)", "DESCRIBE HISTORY t", "DESCRIBE HISTORY short",
		"SELECT * FROM t TIMESTAMP AS OF '" + harness.Rows(t, conn, "SELECT timestamp FROM (DESCRIBE HISTORY t) WHERE version = 1")[0] + "'"}
	want := map[string][]string{}
	for _, sql := range queries {
		want[sql] = harness.Rows(t, conn, sql)
	}
	to, moved := filepath.Join(t.TempDir(), "new"), filepath.Join(t.TempDir(), "moved")
	output, err := backUp(t, server.Options, to)
	require.NoError(t, err, output)
	assert.Contains(t, output, `NOT copied: external table "workspace.default.ext"`)
	server.Stop()
	require.NoError(t, os.CopyFS(moved, os.DirFS(to))) // without file times
	for _, folder := range []string{server.Warehouse, server.External, to} {
		require.NoError(t, os.RemoveAll(folder))
	}
	for _, pattern := range []string{"/_scratch", "/tables/*/_deltad"} {
		found, err := filepath.Glob(moved + pattern)
		require.NoError(t, err)
		assert.Empty(t, found)
	}

	restored := harness.Start(t, harness.Options{Warehouse: moved})
	conn = restored.ConnectAs(t, "root", "r")
	for _, sql := range queries {
		assert.ElementsMatch(t, want[sql], harness.Rows(t, conn, sql), sql)
	}
	assert.Equal(t, denied, try(t, restored.ConnectAs(t, "bi", "b"), "TABLE t"))
	harness.Exec(t, conn, "DROP TABLE t", "RESTORE twin TO VERSION AS OF 0", "SET spark.databricks.delta.retentionDurationCheck.enabled = false", "VACUUM twin RETAIN 0 HOURS")
	assert.Equal(t, []string{"27"}, harness.Rows(t, conn, "SELECT sum(id) FROM twin"))
}

func TestBackupRefusals(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	harness.Exec(t, server.Connect(t), "CREATE TABLE t AS SELECT 1 AS n")
	refused := func(from harness.Options, to, reason string) {
		t.Helper()
		output, err := backUp(t, from, to)
		require.Error(t, err)
		assert.Contains(t, output, reason)
	}
	to := t.TempDir()
	refused(harness.Options{Warehouse: server.External, External: server.External}, to, "there is no warehouse at")
	assert.NoDirExists(t, server.External+"/_deltad")
	refused(server.Options, server.Warehouse+"/inside", "overlaps the warehouse")
	lost := onlyFile(t, server.Warehouse+"/tables/*/*.parquet")
	require.NoError(t, os.Remove(lost))
	refused(server.Options, to, "table workspace.default.t: file "+lost+" is missing")
	refused(server.Options, to, "is not empty")
	refused(harness.Options{Warehouse: to, External: server.External}, t.TempDir(), "a backup that is not finished")
}

func TestSetLocationFollowsAMovedTable(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn, late, dir := server.Connect(t), server.Connect(t), server.External
	harness.Exec(t, conn, "CREATE TABLE t LOCATION '"+dir+"/old' AS SELECT 1 AS n", "CREATE VIEW v AS TABLE t", "CREATE TABLE m (n INT)",
		"CREATE TABLE other (n INT) LOCATION '"+dir+"/other'")
	require.NoError(t, os.Rename(dir+"/old", dir+"/new"))
	require.NoError(t, os.CopyFS(dir+"/other/inner", os.DirFS(dir+"/new")))
	managed := harness.Rows(t, conn, "SELECT location FROM (DESCRIBE DETAIL m)")[0]
	for sql, want := range map[string]string{
		"t SET LOCATION '" + dir + "/nothing'": "42P01", "t SET LOCATION '" + t.TempDir() + "'": denied, "t SET LOCATION '" + dir + "/other/inner'": "22023",
		"t SET LOCATION '" + managed + "'": "22023", "m SET LOCATION '" + dir + "/new'": "0A000", "v SET LOCATION '" + dir + "/new'": "42809",
		"ghost SET LOCATION '" + dir + "/new'": "42P01", "IF EXISTS ghost SET LOCATION '" + dir + "/new'": "",
	} {
		assert.Equal(t, want, try(t, conn, "ALTER TABLE "+sql), sql)
	}
	harness.Exec(t, conn, "ALTER TABLE t SET LOCATION '"+dir+"/new'; INSERT INTO t VALUES (2)")
	assert.Equal(t, "25001", try(t, conn, "INSERT INTO t VALUES (9); ALTER TABLE t SET LOCATION '"+dir+"/other'"))

	// Rows must not be acknowledged into a folder that the table has left.
	require.NoError(t, os.CopyFS(dir+"/copy", os.DirFS(dir+"/new")))
	harness.Exec(t, late, "BEGIN", "INSERT INTO t VALUES (3)")
	harness.Exec(t, conn, "ALTER TABLE t SET LOCATION '"+dir+"/copy'")
	assert.Equal(t, "40001", try(t, late, "COMMIT"))

	server.Stop()
	assert.NoDirExists(t, dir+"/old")
	assert.ElementsMatch(t, []string{"1", "2"}, harness.Rows(t, harness.Start(t, server.Options).Connect(t), "TABLE v"))
	records := harness.Holders(t, server.Warehouse+"/_deltad", `"relocate"`)
	require.Len(t, records, 2)
	assert.Equal(t, records, harness.Holders(t, server.Warehouse+"/_deltad", `"format":2`))
}
