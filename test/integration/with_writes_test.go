package integration

import (
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

func TestWritesInWithAreDescribedWithoutEffects(t *testing.T) {
	t.Parallel()
	conn := harness.Start(t, harness.Options{}).Connect(t)
	_, err := conn.Exec(t.Context(), "CREATE TABLE t (id INT, note TEXT)")
	require.NoError(t, err)
	described, err := conn.Prepare(t.Context(), "add",
		"WITH a AS (INSERT INTO t VALUES ($1, $2) RETURNING id) SELECT id + $3, (SELECT count(*) FROM t) FROM a")
	require.NoError(t, err)
	require.Equal(t, []uint32{pgtype.Int4OID, pgtype.TextOID, pgtype.Int4OID}, described.ParamOIDs)
	for i := range 3 {
		var id, before int
		require.NoError(t, conn.QueryRow(t.Context(), "add", i, "note", 10).Scan(&id, &before))
		require.Equal(t, []int{i + 10, i}, []int{id, before})
	}
}
