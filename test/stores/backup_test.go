//go:build stores

package stores

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/exec"
	"deltad/test/harness"
)

// The warehouse goes from disk to a bucket, to another folder of the bucket, and back to disk.
func TestBackupsToAndFromABucket(t *testing.T) {
	onEachCloud(t, func(t *testing.T, c *cloud) {
		options := c.options(t)
		options.Warehouse = t.TempDir()
		server := harness.Start(t, options)
		conn := server.Connect(t)
		harness.Exec(t, conn, "CREATE TABLE t TBLPROPERTIES ('delta.enableDeletionVectors' = true) AS SELECT id FROM range(4)",
			"DELETE FROM t WHERE id = 1", "CREATE TABLE twin SHALLOW CLONE t", "INSERT INTO t VALUES (10)")
		history := harness.Rows(t, conn, "DESCRIBE HISTORY t")
		for _, to := range []string{c.folder(t), c.folder(t), t.TempDir()} {
			_, err := exec.Backup(t.Context(), exec.Options{Warehouse: server.Warehouse, Stores: server.Stores, Scratch: t.TempDir()}, to)
			require.NoError(t, err)
			harness.Exec(t, conn, "DROP TABLE twin, t")
			options.Warehouse = to
			server = harness.Start(t, options)
			conn = server.Connect(t)
			assert.Equal(t, history, harness.Rows(t, conn, "DESCRIBE HISTORY t"))
			assert.Equal(t, []string{"15|5"}, harness.Rows(t, conn, "SELECT (SELECT sum(id) FROM t), (SELECT sum(id) FROM twin)"))
		}
	})
}
