//go:build clients

package clients

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

// secured is a client of a server that demands TLS, and has a table that the user bi may read.
type secured struct {
	*client
	port, certificate string
}

func startSecured(t *testing.T) *secured {
	t.Parallel()
	certificate := harness.NewCertificate(t)
	server := harness.StartProcess(t, harness.Options{Settings: certificate.Settings() + "tls-required: true\nadmin-password: admin"})
	_, port, err := net.SplitHostPort(server.Address)
	require.NoError(t, err)
	c := &secured{client: &client{Server: &server.Server, t: t, dir: t.TempDir()}, port: port, certificate: certificate.CertFile}
	c.mustRun(c.psqlAs("user=admin password=admin", "CREATE TABLE t AS SELECT 42 AS n", "CREATE USER bi PASSWORD 'sécret'", "GRANT SELECT ON t TO bi"))
	return c
}

func (c *secured) psqlAs(login string, commands ...string) *exec.Cmd {
	args := []string{"-XAqw", "-v", "ON_ERROR_STOP=1",
		"host=127.0.0.1 dbname=workspace sslmode=verify-full port=" + c.port + " sslrootcert=" + c.certificate + " " + login}
	for _, command := range commands {
		args = append(args, "-c", command)
	}
	command := exec.CommandContext(c.t.Context(), c.program("psql"), args...)
	command.Env = append(os.Environ(), "LC_ALL=C.UTF-8")
	return command
}

func (c *secured) mustRun(command *exec.Cmd) string {
	c.t.Helper()
	output, err := command.CombinedOutput()
	require.NoError(c.t, err, "%s", output)
	return string(output)
}

func TestLoginPsql(t *testing.T) {
	c := startSecured(t)
	for _, binding := range []string{"require", "disable"} {
		assert.Equal(t, "n\n42\n(1 row)\n", c.mustRun(c.psqlAs("user=bi password=sécret channel_binding="+binding, "TABLE t")))
	}
	assert.Regexp(t, `(?s)admin\|Superuser.*\nbi\|`, c.mustRun(c.psqlAs("user=bi password=sécret", `\du`)))
	assert.Regexp(t, `(?s)public\|t\|table\|.*bi=r/admin`, c.mustRun(c.psqlAs("user=bi password=sécret", `\dp t`)))

	change := c.psqlAs("user=bi password=sécret", `\password`)
	change.Stdin = strings.NewReader("changed\nchanged\n")
	change.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // with a terminal, psql would ask there
	c.mustRun(change)
	c.mustRun(c.psqlAs("user=bi password=changed", "TABLE t"))
	for login, want := range map[string]string{
		"user=bi password=sécret":                  `password authentication failed for user "bi"`,
		"user=nobody password=x":                   `password authentication failed for user "nobody"`,
		"user=bi password=changed sslmode=disable": "the server requires TLS",
	} {
		output, err := c.psqlAs(login, "TABLE t").CombinedOutput()
		require.Error(t, err)
		assert.Contains(t, string(output), want)
	}
}

func TestLoginJDBC(t *testing.T) {
	c := startSecured(t)
	c.copy("jdbc")
	url := "jdbc:postgresql://" + c.Address + "/workspace?user=bi&sslmode=verify-full&channelBinding=require&sslrootcert=" + c.certificate
	assert.Equal(t, "42\n28P01\n", c.run(c.program("java"), "-cp", c.classPath(), "Login.java", url+"&password=s%C3%A9cret", url+"&password=wrong"))
}

func TestLoginODBC(t *testing.T) {
	c := startSecured(t)
	c.copy("python")
	c.registerODBC()
	c.mustRun(c.psqlAs("user=admin password=admin", "ALTER USER bi PASSWORD 'secret'"))
	source := "Driver={PostgreSQL Unicode};Server=127.0.0.1;Database=workspace;Uid=bi;SSLmode=verify-full;Port=" + c.port +
		";pqopt={channel_binding=require sslrootcert=" + c.certificate + "};Pwd="
	output := c.run(filepath.Join(c.installed("VENV"), "bin", "python"), "login_odbc.py", source+"secret", source+"wrong")
	assert.Regexp(t, `^42\n.*password authentication failed`, output)
}
