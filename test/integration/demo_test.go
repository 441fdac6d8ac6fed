package integration

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

func TestTheDemoKeepsItsPromises(t *testing.T) {
	t.Parallel()
	temp, untouched := t.TempDir(), t.TempDir()
	command := exec.CommandContext(t.Context(), harness.Binary(t), "demo", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--log-level", "warn")
	command.Env, command.Stderr = append(os.Environ(), "TMPDIR="+temp, "DELTAD_WAREHOUSE="+untouched), t.Output()
	stdout, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	var (
		server harness.Server
		hints  []string
	)
	for lines := bufio.NewScanner(stdout); server.Address == "" && lines.Scan(); {
		if _, rest, ok := strings.Cut(lines.Text(), "listening on "); ok {
			server.Address, _, _ = strings.Cut(rest, ". ")
		} else if strings.Contains(lines.Text(), ";") {
			hints = append(hints, lines.Text())
		}
	}
	require.NotEmpty(t, hints)
	conn := server.Connect(t)
	assert.Equal(t, []string{"t"}, harness.Rows(t, conn, "SELECT numFiles >= 40 FROM (DESCRIBE DETAIL events)"))
	for _, sql := range hints {
		if strings.Contains(sql, "refuses") {
			assert.Equal(t, "23514", try(t, conn, sql))
		} else {
			assert.NotEmpty(t, harness.Rows(t, conn, sql), sql)
		}
	}
	assert.Eventually(t, func() bool {
		return len(harness.Rows(t, conn, "SELECT page FROM page_speed WHERE page = '/live'")) == 1
	}, time.Minute, 200*time.Millisecond)
	require.NoError(t, command.Process.Signal(os.Interrupt))
	require.NoError(t, command.Wait())
	assert.Len(t, describeTree(t, temp), 1)
	assert.Len(t, describeTree(t, untouched), 1)
}
