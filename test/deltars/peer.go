// Package deltars runs delta-rs as the other engine of a test.
package deltars

import (
	_ "embed" // for the script
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

//go:embed peer.py
var script string

// Peer is a process of delta-rs. It answers one request at a time.
type Peer struct {
	requests *json.Encoder
	replies  *json.Decoder
}

// Request is something for delta-rs to do; peer.py lists the actions.
type Request struct {
	Action string `json:"action"`
	Path   string `json:"path"`
	// SQL calls the table t.
	SQL     string `json:"sql"`
	Version *int   `json:"version"`
}

// Start runs a peer until the test ends. The variables tell it how to reach a cloud store.
func Start(t testing.TB, variables ...string) *Peer {
	t.Helper()
	python := os.Getenv("DELTAD_TEST_PYTHON")
	require.NotEmpty(t, python, "run this test through make, or set DELTAD_TEST_PYTHON to a Python that has deltalake and pyarrow")
	command := exec.CommandContext(t.Context(), python, "-c", script)
	command.Stderr, command.Env = t.Output(), append(os.Environ(), variables...)
	stdin, err := command.StdinPipe()
	require.NoError(t, err)
	stdout, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // the end of the test's context has killed it
	return &Peer{json.NewEncoder(stdin), json.NewDecoder(stdout)}
}

// Do returns the rows of the answer, with | between their values.
func (p *Peer) Do(r Request) ([]string, error) {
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
