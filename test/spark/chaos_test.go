//go:build spark

package spark

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

// TestTablesAfterChaos reads the tables that TestChaos of test/stores has left in a folder, with deltad's answers.
func TestTablesAfterChaos(t *testing.T) {
	folder := os.Getenv("DELTAD_TEST_CHAOS_TABLES")
	if folder == "" {
		t.Skip("set DELTAD_TEST_CHAOS_TABLES to an absolute path, for make test-stores and then for this")
	}
	for suffix, query := range map[string]string{
		".rows":    "SELECT * FROM delta.`$PATH`",
		".changes": "SELECT * EXCEPT (_commit_timestamp) FROM table_changes_by_path('$PATH', 0)",
	} {
		answers, err := filepath.Glob(filepath.Join(folder, "*"+suffix))
		require.NoError(t, err)
		require.NotEmpty(t, answers)
		for _, answer := range answers {
			want, err := os.ReadFile(answer)
			require.NoError(t, err)
			got, err := ask(request{SQL: strings.ReplaceAll(query, "$PATH", strings.TrimSuffix(answer, suffix))})
			require.NoError(t, err)
			harness.SameRows(t, strings.Split(string(want), "\n"), lines(got), answer)
		}
	}
}
