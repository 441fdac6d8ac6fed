//go:build differential

// Package differential runs the same SQL on a real PostgreSQL and on deltad. Run it with make test-postgres.
package differential

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// startPostgres starts an empty server on a socket in a folder of its own, and returns its connection string.
func startPostgres(t *testing.T) string {
	t.Helper()
	bin := os.Getenv("DELTAD_TEST_POSTGRES")
	require.NotEmpty(t, bin, "run make test-postgres")
	dir, err := os.MkdirTemp("", "postgres") //nolint:usetesting // the server's user cannot enter the test's own folder
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	var user *syscall.Credential
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		const nobody = 65534
		user = &syscall.Credential{Uid: nobody, Gid: nobody}
		require.NoError(t, os.Chown(dir, nobody, nobody))
	}
	run := func(program string, args ...string) {
		cmd := exec.CommandContext(context.WithoutCancel(t.Context()), filepath.Join(bin, program), append(args, "-D", "data")...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: user}
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	run("initdb", "--no-sync", "--username=test", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8")
	// A waiter looks for a deadlock once, after this timeout. With so short a one, the session that closes the cycle finds it.
	run("pg_ctl", "start", "-l", "log", "-o", "-F -c listen_addresses= -c TimeZone=UTC -c deadlock_timeout=1ms -k "+dir)
	t.Cleanup(func() { run("pg_ctl", "stop", "-m", "immediate") })
	return "user=test dbname=postgres host=" + dir
}
