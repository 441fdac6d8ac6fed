//go:build interop

// Package interop has delta-rs and the server work on the same tables. Run it with make test-interop.
package interop

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

// pair is a server and a process of delta-rs. The server's tables are external, in folders named after them.
type pair struct {
	t        *testing.T
	server   *harness.Server
	conn     *pgx.Conn
	requests *json.Encoder
	replies  *json.Decoder
}

func newPair(t *testing.T) *pair {
	t.Parallel()
	python := os.Getenv("DELTAD_TEST_PYTHON")
	require.NotEmpty(t, python, "run make test-interop, or set DELTAD_TEST_PYTHON to a Python with requirements.txt installed")
	command := exec.CommandContext(t.Context(), python, "peer.py")
	command.Stderr = t.Output()
	stdin, err := command.StdinPipe()
	require.NoError(t, err)
	stdout, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // the end of the test's context has killed it
	server := harness.Start(t, harness.Options{})
	return &pair{t, server, server.Connect(t), json.NewEncoder(stdin), json.NewDecoder(stdout)}
}

type request struct {
	Action string `json:"action"`
	Path   string `json:"path"`
	// SQL calls the table t.
	SQL     string `json:"sql"`
	Version *int   `json:"version"`
}

func (p *pair) try(r request) ([]string, error) {
	var reply struct {
		Rows  []string
		Error string
	}
	if err := p.requests.Encode(r); err != nil {
		return nil, err
	}
	if err := p.replies.Decode(&reply); err != nil {
		return nil, err
	}
	if reply.Error != "" {
		return nil, errors.New(reply.Error)
	}
	return reply.Rows, nil
}

func (p *pair) peer(action, table, sql string) []string {
	p.t.Helper()
	rows, err := p.try(request{Action: action, Path: p.path(table), SQL: sql})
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

// dropCommits deletes the commits before a checkpoint, so that no reader can do without it.
func (p *pair) dropCommits(table string) {
	p.t.Helper()
	checkpoints, err := filepath.Glob(p.path(table) + "/_delta_log/*.checkpoint.parquet")
	require.NoError(p.t, err)
	require.NotEmpty(p.t, checkpoints)
	commits, err := filepath.Glob(p.path(table) + "/_delta_log/*.json")
	require.NoError(p.t, err)
	for _, commit := range commits {
		if commit < checkpoints[len(checkpoints)-1] {
			require.NoError(p.t, os.Remove(commit))
		}
	}
}
