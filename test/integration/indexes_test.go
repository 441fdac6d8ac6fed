package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

func TestKeyFormsHoldForCopyAndInShowCreateTable(t *testing.T) {
	t.Parallel()
	conn := harness.Start(t, harness.Options{}).Connect(t)
	harness.Exec(t, conn, "CREATE TABLE t (name TEXT, state TEXT, n INT UNIQUE NULLS NOT DISTINCT)",
		"CREATE UNIQUE INDEX ON t (lower(name)) WHERE state <> 'gone'")
	again := harness.Rows(t, conn, "SHOW CREATE TABLE t")[0]
	harness.Exec(t, conn, "DROP TABLE t", again)

	_, err := copyIn(t, conn, "COPY t FROM STDIN (FORMAT csv)", "A,gone,1\nA,new,2\na,new,3\n")
	require.ErrorContains(t, err, "t_lower_idx")
	_, err = copyIn(t, conn, "COPY t FROM STDIN (FORMAT csv)", "a,new,\nb,new,\n")
	require.ErrorContains(t, err, "t_n_key")
	_, err = copyIn(t, conn, "COPY t FROM STDIN (FORMAT csv)", "A,gone,1\nA,new,\n")
	require.NoError(t, err)

	const upsert = "INSERT INTO t VALUES ($1, 'new', 7) ON CONFLICT (lower(name)) WHERE state <> $2 DO NOTHING"
	tag, err := conn.Exec(t.Context(), upsert, "a", "gone")
	require.NoError(t, err)
	assert.Zero(t, tag.RowsAffected())
	_, err = conn.Exec(t.Context(), upsert, "a", "other")
	assert.Equal(t, "42P10", codeOf(err))
}

func TestOfTwoIndexesWithOneNameTheFirstToCommitWins(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	first, second := server.Connect(t), server.Connect(t)
	harness.Exec(t, first, "CREATE TABLE t (a INT)", "CREATE TABLE u (a INT)", "BEGIN", "CREATE INDEX i ON t (a)")
	harness.Exec(t, second, "CREATE INDEX i ON u (a)")
	assert.NotEmpty(t, try(t, first, "COMMIT"))
	assert.Equal(t, []string{"u"}, harness.Rows(t, first, "SELECT tablename FROM pg_indexes WHERE indexname = 'i'"))
}
