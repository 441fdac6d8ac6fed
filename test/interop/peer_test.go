//go:build interop

// Package interop has delta-rs and the server work on the same tables. Run it with make test-interop.
package interop

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/deltars"
	"deltad/test/harness"
)

// pair is a server and a process of delta-rs. The server's tables are external, in folders named after them.
type pair struct {
	t      *testing.T
	server *harness.Server
	conn   *pgx.Conn
	rs     *deltars.Peer
}

func newPair(t *testing.T) *pair {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	return &pair{t, server, server.Connect(t), deltars.Start(t)}
}

func (p *pair) peer(action, table, sql string) []string {
	p.t.Helper()
	rows, err := p.rs.Do(deltars.Request{Action: action, Path: p.path(table), SQL: sql})
	require.NoError(p.t, err, "%s %s %s", action, table, sql)
	return rows
}

func (p *pair) path(table string) string { return filepath.Join(p.server.External, table) }

// at is the LOCATION clause of a table.
func (p *pair) at(table string) string { return " LOCATION '" + p.path(table) + "' " }

func (p *pair) exec(statements ...string) {
	p.t.Helper()
	harness.Exec(p.t, p.conn, statements...)
}

// holds checks the rows that both readers of delta-rs find: DataFusion and PyArrow.
func (p *pair) holds(table string, want ...string) {
	p.t.Helper()
	assert.ElementsMatch(p.t, want, p.peer("query", table, "SELECT * FROM t"), "DataFusion")
	assert.ElementsMatch(p.t, want, p.peer("scan", table, ""), "PyArrow")
}

// agree checks the answer of both engines to a query on the table t.
func (p *pair) agree(sql string, want ...string) {
	p.t.Helper()
	assert.ElementsMatch(p.t, want, p.peer("query", "t", sql), "delta-rs: %s", sql)
	assert.ElementsMatch(p.t, want, harness.Rows(p.t, p.conn, sql), "deltad: %s", sql)
}

// dropCommits deletes the commits of table t before a checkpoint, so that no reader can do without it.
func (p *pair) dropCommits() {
	p.t.Helper()
	checkpoints, err := filepath.Glob(p.path("t") + "/_delta_log/*.checkpoint.parquet")
	require.NoError(p.t, err)
	require.NotEmpty(p.t, checkpoints)
	commits, err := filepath.Glob(p.path("t") + "/_delta_log/*.json")
	require.NoError(p.t, err)
	for _, commit := range commits {
		if commit < checkpoints[len(checkpoints)-1] {
			require.NoError(p.t, os.Remove(commit))
		}
	}
}
