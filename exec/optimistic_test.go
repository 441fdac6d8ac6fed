package exec

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/deltalog"
	"deltad/internal/session"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
	"deltad/objectstore/storetest"
)

// None of these changes takes the table's lease from the server that inserts, so its caches do not know of them.
func TestARepeatedInsertObeysWhatWasCommittedElsewhere(t *testing.T) {
	warehouse := t.TempDir()
	x, y := startNode(t, warehouse, objectstore.NewLocal()), startNode(t, warehouse, objectstore.NewLocal())
	defer x.stop()
	defer y.stop()
	y.must("CREATE TABLE a (id BIGINT GENERATED ALWAYS AS IDENTITY, n INT)")
	y.must("CREATE USER test SUPERUSER PASSWORD 'x'; CREATE USER writer PASSWORD 'x'; GRANT SELECT, MODIFY ON a TO writer")
	credentials, err := x.db.Credentials(t.Context(), "writer")
	require.NoError(t, err)
	s, err := x.db.Connect(t.Context(), session.Login{User: "writer", Proof: credentials.Verifier, Client: quiet{}})
	require.NoError(t, err)
	defer s.Close(t.Context())
	writer := &node{t, x.db, s}
	const insert = "INSERT INTO a (n) VALUES (NULL)"
	writer.must(insert)
	writer.must(insert)

	y.must("REVOKE MODIFY ON a FROM writer")
	_, err = writer.run(insert)
	assert.True(t, sqlerr.Is(err, sqlerr.InsufficientPrivilege), err)
	y.must("GRANT MODIFY ON a TO writer")
	writer.must(insert)

	log := deltalog.NewTable(objectstore.NewLocal(), y.must("SELECT location FROM (DESCRIBE DETAIL a)")[0])
	allowNull := func(allow bool) { // as another engine
		latest, err := log.Latest(t.Context())
		require.NoError(t, err)
		m := latest.Metadata().Clone()
		m.Schema.Find("n").Nullable = allow
		_, err = log.Commit(t.Context(), latest, deltalog.Commit{Actions: []deltalog.Action{m}})
		require.NoError(t, err)
	}
	allowNull(false)
	_, err = writer.run(insert)
	assert.True(t, sqlerr.Is(err, sqlerr.NotNullViolation), err)
	allowNull(true)
	writer.must(insert)
	assert.Equal(t, []string{"1", "2", "3", "5"}, y.must("SELECT id::text FROM a ORDER BY id"), "as in PostgreSQL, only the bad row leaves a gap")

	y.must("ALTER TABLE a RENAME TO b")
	_, err = writer.run(insert)
	assert.True(t, sqlerr.Is(err, sqlerr.UndefinedTable), err)
}

func TestAnOptimisticInsertInDoubtIsNotRunAgain(t *testing.T) {
	store := storetest.NewFaulty(objectstore.NewLocal())
	n := startNode(t, t.TempDir(), store)
	defer n.stop()
	n.must("CREATE TABLE a (n INT)")
	n.must("INSERT INTO a VALUES (1)")
	lost, catalogReads := "", 0
	store.Inject(func(op, location string) storetest.Fault {
		if op == "Get" && strings.Contains(location, "/catalog/") {
			catalogReads++
		}
		if lost == "" && op == "PutIfAbsent" && strings.Contains(location, "/_delta_log/") {
			lost = location
		}
		if location == lost {
			return storetest.LostReply
		}
		return storetest.None
	})
	_, err := n.run("INSERT INTO a VALUES (1)")
	store.Inject(nil)
	assert.True(t, sqlerr.Is(err, sqlerr.TransactionResolutionUnknown), err)
	assert.Equal(t, 1, catalogReads, "only the commit reads it")
	assert.Equal(t, "a(1 1)", n.contents())
}
