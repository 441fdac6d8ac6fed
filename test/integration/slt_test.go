// Package integration tests the whole server through a real socket.
package integration

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"deltad/test/harness"
	"deltad/test/slt"
)

// TestScripts runs each script on an empty server. For one of them: go test -run TestScripts/constraints/simple.
func TestScripts(t *testing.T) { runScripts(t, "testdata/*.slt") }

// TestSessions runs the scripts in which several sessions contend for the rows of tables with keys.
func TestSessions(t *testing.T) { runScripts(t, "testdata/sessions/*.slt") }

func runScripts(t *testing.T, pattern string) {
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		for _, protocol := range []slt.Protocol{slt.Simple, slt.Extended} {
			t.Run(strings.TrimSuffix(filepath.Base(path), ".slt")+"/"+string(protocol), func(t *testing.T) {
				t.Parallel()
				server := harness.Start(t, harness.Options{})
				slt.Run(t, path, server.URL(), server.External, protocol)
			})
		}
	}
}
