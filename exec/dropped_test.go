package exec

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/objectstore"
)

const retaining = "ALTER CATALOG workspace RETAIN DROPPED TO 7 DAYS; "

func TestARetainedTableOutlastsCheckpointsBackupsAndTheCatalog(t *testing.T) {
	warehouse := t.TempDir()
	n := startNode(t, warehouse, objectstore.NewLocal())
	n.must(retaining + twoTables)
	n.must("DROP TABLE a")
	require.NoError(t, n.db.manager.Catalog.Purge(t.Context(), nil))
	require.NoError(t, n.db.manager.Tidy(t.Context()))
	n.stop()

	to, err := backUp(t, warehouse, objectstore.NewLocal())
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll(filepath.Join(warehouse, "_deltad")))
	_, err = Recover(t.Context(), Options{Warehouse: warehouse}, Keeper{Anyone: true})
	require.NoError(t, err)
	assert.Equal(t, "a_dropped(1) b(1)", contentsOf(t, warehouse))

	require.NoError(t, os.RemoveAll(warehouse))
	n = startNode(t, to, objectstore.NewLocal())
	defer n.stop()
	n.must("UNDROP TABLE a")
	assert.Equal(t, "a(1) b(1)", n.contents())
}

func TestARetainedTableExpiresAfterItsClones(t *testing.T) {
	warehouse := t.TempDir()
	n := startNode(t, warehouse, objectstore.NewLocal())
	defer n.stop()
	n.must("CREATE SCHEMA s RETAIN DROPPED FOR 2 HOURS; CREATE TABLE a AS SELECT 1 AS n")
	n.must("CREATE TABLE s.twin SHALLOW CLONE a")
	n.must("DROP TABLE a, s.twin")
	filesAfter := func(wait time.Duration) int {
		names := n.db.manager.Catalog
		_, err := names.Commit(t.Context(), names.Known().Expired(time.Now().Add(wait)))
		require.NoError(t, err)
		for range 3 {
			require.NoError(t, n.db.manager.Tidy(t.Context()))
		}
		return dataFiles(t, warehouse)
	}
	assert.Equal(t, 1, filesAfter(time.Hour))
	assert.Equal(t, 0, filesAfter(3*time.Hour))
	assert.Empty(t, n.db.manager.Catalog.Known().AllDropped())
}

func TestADecidedCommitReachesRetainedTablesAndOtherEngines(t *testing.T) {
	warehouse := t.TempDir()
	n := startNode(t, warehouse, objectstore.NewLocal())
	n.must(retaining + twoTables)
	n.stop()
	stopAtStep3(t, warehouse, "UPDATE a SET n = 2; UPDATE b SET n = 2")
	n = startNode(t, warehouse, objectstore.NewLocal())
	defer n.stop()

	d, err := n.db.OpenDirectory(t.Context(), "", "")
	require.NoError(t, err)
	defer d.Close(t.Context())
	_, err = d.Get(t.Context(), []string{"workspace", "default", "b"})
	require.NoError(t, err)
	assert.Equal(t, []string{"UPDATE"}, n.must("SELECT operation FROM (DESCRIBE HISTORY b LIMIT 1)"))

	n.must("DROP TABLE a")
	require.NoError(t, n.db.manager.Tidy(t.Context()))
	require.Empty(t, n.db.manager.Catalog.Known().Decisions())
	n.must("UNDROP TABLE a")
	assert.Equal(t, "a(2) b(2)", n.contents())
}
