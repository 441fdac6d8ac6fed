package integration

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

func TestSignalStopsTheServerCleanly(t *testing.T) {
	process := harness.StartProcess(t, harness.Options{})
	conn := process.Connect(t)
	require.NoError(t, conn.Ping(t.Context()))
	process.Stop()
	_, err := conn.PgConn().ReceiveMessage(t.Context())
	require.ErrorContains(t, err, "57P01")
}

func TestCommandLine(t *testing.T) {
	run := func(args ...string) (string, error) {
		command := exec.CommandContext(t.Context(), harness.Binary(t), args...)
		command.Dir = t.TempDir()
		output, err := command.CombinedOutput()
		return string(output), err
	}
	output, err := run("version")
	require.NoError(t, err)
	assert.Regexp(t, `^deltad \S+\n$`, output)

	output, err = run("serve", "--dialect", "mysql")
	require.Error(t, err)
	assert.Contains(t, output, `invalid dialect "mysql"`)

	output, err = run("serve", "--listen", harness.Start(t, harness.Options{}).Address)
	require.Error(t, err)
	assert.Contains(t, output, "choose another address with --listen")
}
