//go:build interop

package interop

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/deltars"
	"deltad/test/harness"
)

func TestOthersReadATableWithAKeyAndDoNotWriteIt(t *testing.T) {
	p := newPair(t)
	p.exec("CREATE TABLE t (id BIGINT PRIMARY KEY, s TEXT) TBLPROPERTIES ('delta.checkpointInterval' = 1)", "INSERT INTO t VALUES (1, 'a'), (2, 'b')",
		"UPDATE t SET s = 'c' WHERE id = 2")
	location := harness.Rows(t, p.conn, "SELECT location FROM (DESCRIBE DETAIL t)")[0]
	vectors, err := filepath.Glob(location + "/deletion_vector_*.bin")
	require.NoError(t, err)
	require.Len(t, vectors, 1)
	rows, err := p.rs.Do(deltars.Request{Action: "query", Path: location, SQL: "SELECT * FROM t"})
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"1|a", "2|c"}, rows)
	_, err = p.rs.Do(deltars.Request{Action: "scan", Path: location})
	require.ErrorContains(t, err, "deletionVectors", "the reader on PyArrow refuses what it would misread")
	readers := exec.CommandContext(t.Context(), os.Getenv("DELTAD_TEST_READERS"), "readers.py", location)
	readers.Stderr = t.Output()
	output, err := readers.Output()
	require.NoError(t, err)
	assert.Equal(t, strings.Repeat("[(1, 'a'), (2, 'c')]\n", 2), string(output))

	appended := deltars.Request{Action: "append", Path: location, SQL: "SELECT 3 AS id, 'd' AS s"}
	_, err = p.rs.Do(appended)
	require.ErrorContains(t, err, "writeThroughDeltad")
	p.exec("ALTER TABLE t DROP FEATURE writeThroughDeltad")
	_, err = p.rs.Do(appended)
	require.NoError(t, err)
	assert.Equal(t, []string{"3"}, harness.Rows(t, p.conn, "SELECT count(s) FROM t"))
}

func TestPyArrowReadsATableWithAKeyAndNoVectors(t *testing.T) {
	p := newPair(t)
	p.exec("CREATE TABLE t (id BIGINT PRIMARY KEY, s TEXT) TBLPROPERTIES ('delta.enableDeletionVectors' = false)",
		"INSERT INTO t VALUES (1, 'a'), (2, 'b')", "UPDATE t SET s = 'c' WHERE id = 2")
	rows, err := p.rs.Do(deltars.Request{Action: "scan", Path: harness.Rows(t, p.conn, "SELECT location FROM (DESCRIBE DETAIL t)")[0]})
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"1|a", "2|c"}, rows)
}
