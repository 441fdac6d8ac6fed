//go:build stores

package exec

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/internal/sqlerr"
	"deltad/objectstore"
	"deltad/objectstore/storetest"
)

// TestFaultSweep fails each request of a statement in turn. Another server must then find all of the statement or none,
// as the client was told, and be able to carry on.
func TestFaultSweep(t *testing.T) {
	template := t.TempDir()
	seed := startNode(t, template, objectstore.NewLocal())
	seed.must("CREATE TABLE a (id BIGINT GENERATED ALWAYS AS IDENTITY, n INT); INSERT INTO a (n) VALUES (1)")
	seed.must("CREATE TABLE b TBLPROPERTIES (delta.checkpointInterval = 2) AS SELECT 0 AS n")
	seed.must("UPDATE b SET n = 1")
	seed.stop()
	const before = "a(1) b(1)"
	for _, scenario := range []struct{ name, sql, after string }{
		{"insert", "INSERT INTO a (n) VALUES (2)", "a(1 2) b(1)"},
		{"repeated insert", "INSERT INTO a (n) VALUES (2)", "a(1 2) b(1)"},
		{"update", "UPDATE a SET n = 2", "a(2) b(1)"},
		{"checkpoint", "INSERT INTO b VALUES (2)", "a(1) b(1 2)"},
		{"two tables", "UPDATE a SET n = 2; INSERT INTO b VALUES (2)", "a(2) b(1 2)"},
		{"row", "UPDATE a SET n = 2", "a(2) b(1)"},
		{"row and insert", "INSERT INTO a (n) VALUES (3); UPDATE a SET n = 2 WHERE id = 1; INSERT INTO b VALUES (2)", "a(2 3) b(1 2)"},
		{"create", "CREATE TABLE c AS SELECT 3 AS n", "a(1) b(1) c(3)"},
		{"drop", "DROP TABLE b", "a(1)"},
		{"vacuum", "SET spark.databricks.delta.retentionDurationCheck.enabled = false; VACUUM b RETAIN 0 HOURS", before},
		{"takeover", "UPDATE b SET n = 2", "a(1) b(2)"},
	} {
		t.Run(scenario.name, func(t *testing.T) {
			t.Parallel()
			runs := 0
			storetest.Sweep(t, func(t *testing.T, store *storetest.Faulty, arm func()) {
				warehouse := t.TempDir()
				require.NoError(t, os.CopyFS(warehouse, os.DirFS(template)))
				victim := startNode(t, warehouse, store)
				if strings.HasPrefix(scenario.name, "row") { // which leaves a file that needs a deletion vector
					victim.must("ALTER TABLE a ADD PRIMARY KEY (id); INSERT INTO a (n) VALUES (9); OPTIMIZE a; DELETE FROM a WHERE n = 9")
				}
				files := dataFiles(t, warehouse)
				if scenario.name == "takeover" {
					leaveLease(t, victim)
				}
				if scenario.name == "repeated insert" { // which finds the lease held, and is optimistic
					victim.must("BEGIN; LOCK TABLE a; COMMIT")
				}
				victim.contents() // so that the sweep is over the write, and not over loading the logs
				arm()
				_, err := victim.run(scenario.sql)
				victim.stop()
				store.Inject(nil)

				other := startNode(t, warehouse, objectstore.NewLocal())
				defer other.stop()
				found := other.contents()
				switch {
				case err == nil:
					assert.Equal(t, scenario.after, found)
				case sqlerr.Is(err, sqlerr.TransactionResolutionUnknown):
					assert.Contains(t, []string{before, scenario.after}, found, err)
					assert.GreaterOrEqual(t, dataFiles(t, warehouse), files, "nothing is deleted while the outcome is unknown")
				default:
					assert.Equal(t, before, found, err)
				}
				require.NoError(t, other.db.manager.Tidy(t.Context()))
				other.must("UPDATE a SET n = n")
				assert.Equal(t, found, other.contents())
				runs++
			})
			t.Logf("%d runs", runs)
		})
	}
}

// leaveLease makes table b look held by a server that died.
func leaveLease(t *testing.T, n *node) {
	lease := fmt.Sprintf(`{"format":1,"owner":"dead","session":"x","generation":7,"ttlMillis":%d}`, 30)
	location := n.must("SELECT location FROM (DESCRIBE DETAIL b)")[0]
	require.NoError(t, os.WriteFile(filepath.Join(location, "_deltad", "lease.json"), []byte(lease), 0o600))
}
