package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

func TestCountReadsNoFileUnlessTheLogLacksIt(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	conn := server.Connect(t)
	dir := filepath.Join(server.External, "t")
	harness.Exec(t, conn,
		"CREATE TABLE t (id INT, p INT) PARTITIONED BY (p) LOCATION '"+dir+"'",
		"INSERT INTO t VALUES (1, 1), (2, 1), (3, 2)")

	// A copy of the table whose log has no counts.
	bare := filepath.Join(server.External, "bare")
	require.NoError(t, os.CopyFS(bare, os.DirFS(dir)))
	commit := filepath.Join(bare, "_delta_log", "00000000000000000001.json")
	text, err := os.ReadFile(commit)
	require.NoError(t, err)
	require.Contains(t, string(text), "numRecords")
	require.NoError(t, os.WriteFile(commit, []byte(strings.Replace(string(text), "numRecords", "unknown", 1)), 0o600))
	require.Equal(t, []string{"3"}, harness.Rows(t, conn, "SELECT count(*) FROM delta.`"+bare+"`"))

	files, err := filepath.Glob(filepath.Join(dir, "*", "*.parquet"))
	require.NoError(t, err)
	require.Len(t, files, 2)
	for _, file := range files {
		require.NoError(t, os.Remove(file))
	}
	require.Equal(t, []string{"3"}, harness.Rows(t, conn, "SELECT count(*) FROM t"))
	require.Equal(t, []string{"2"}, harness.Rows(t, conn, "SELECT count(*) FROM t VERSION AS OF 1 WHERE p * 2 < 3"))
	_, err = conn.Exec(t.Context(), "SELECT count(*) FROM t WHERE id > 1")
	require.ErrorContains(t, err, "a data file is missing")
}
