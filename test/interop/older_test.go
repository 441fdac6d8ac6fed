//go:build interop

package interop

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

func TestDroppingAFeatureLetsAnOlderEngineIn(t *testing.T) {
	for feature, c := range map[string]struct{ column, property, change string }{
		"deletionVectors": {"id BIGINT", "'delta.enableDeletionVectors' = true", "UPDATE t SET s = s WHERE id = 1"},
		"columnMapping":   {"n BIGINT", "'delta.columnMapping.mode' = 'name'", "ALTER TABLE t RENAME COLUMN n TO id"},
		"typeWidening":    {"id SMALLINT", "'delta.enableTypeWidening' = true", "ALTER TABLE t ALTER COLUMN id TYPE BIGINT"},
	} {
		t.Run(feature, func(t *testing.T) {
			p := newPair(t)
			older := func(action string) string {
				command := exec.CommandContext(t.Context(), os.Getenv("DELTAD_TEST_OLDER"), "older.py", p.path("t"), action)
				command.Stderr = t.Output()
				output, err := command.Output()
				require.NoError(t, err)
				return strings.TrimSpace(string(output))
			}
			p.exec("CREATE TABLE t ("+c.column+", s TEXT)"+p.at("t")+"TBLPROPERTIES ("+c.property+", 'delta.dropFeatureTruncateHistory.retentionDuration' = '0 days')",
				"INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')", c.change, "DELETE FROM t WHERE id = 2")
			require.Contains(t, older("read"), "refused")
			p.exec("ALTER TABLE t DROP FEATURE " + feature)
			assert.FileExists(t, p.path("t")+"/_delta_log/00000000000000000004.checkpoint.parquet")
			assert.Equal(t, "[(1, 'a'), (3, 'c')]", older("read"))
			p.holds("t", "1|a", "3|c")
			p.exec("DELETE FROM t WHERE id = 3", "ALTER TABLE t DROP FEATURE checkpointProtection TRUNCATE HISTORY", "VACUUM t")
			assert.Equal(t, "[(1, 'a'), (1, 'a')]", older("append"))
			assert.Equal(t, []string{"2"}, harness.Rows(t, p.conn, "SELECT count(s) FROM t WHERE id = 1"))
		})
	}
}
