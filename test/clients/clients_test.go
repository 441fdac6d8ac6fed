//go:build clients

// Package clients drives real PostgreSQL clients against deltad, each connected by its recipe in docs/clients.md.
// "make test-clients" and "make test-superset" install them, and say where in DELTAD_TEST_* variables.
package clients

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"deltad/internal/testdata"
	"deltad/test/harness"
)

// client is a program, with a server and a working folder of its own.
type client struct {
	*harness.Server
	t   *testing.T
	dir string
	// recipe is the code under the client's heading in the manual, with the server's port.
	recipe string
	env    []string
}

func start(t *testing.T, heading string) *client {
	t.Helper()
	t.Parallel()
	manual, err := os.ReadFile(filepath.Join(testdata.Root(), "docs", "clients.md"))
	require.NoError(t, err)
	block := regexp.MustCompile("(?s)\n## " + heading + "\n.*?```\\w+\n(.*?)\n```").FindSubmatch(manual)
	require.NotNil(t, block, "the manual has no recipe for %s", heading)
	server := harness.Start(t, harness.Options{})
	_, port, err := net.SplitHostPort(server.Address)
	require.NoError(t, err)
	return &client{Server: server, t: t, dir: t.TempDir(), recipe: strings.ReplaceAll(string(block[1]), "5433", port)}
}

// installed returns a path that the Makefile gives.
func (c *client) installed(name string) string {
	path := os.Getenv("DELTAD_TEST_" + name)
	require.NotEmpty(c.t, path, "DELTAD_TEST_%s is not set: run this test through make", name)
	return path
}

func (c *client) program(name string) string {
	path, err := exec.LookPath(filepath.Join(c.installed("PROGRAMS"), "bin", name))
	require.NoError(c.t, err)
	return path
}

// copy puts a folder of this package's files in the working folder.
func (c *client) copy(folder string) { require.NoError(c.t, os.CopyFS(c.dir, os.DirFS(folder))) }

func (c *client) write(name, text string) {
	require.NoError(c.t, os.WriteFile(filepath.Join(c.dir, name), []byte(text), 0o600))
}

func (c *client) read(name string) string {
	text, err := os.ReadFile(filepath.Join(c.dir, name))
	require.NoError(c.t, err)
	return string(text)
}

// run runs a program that must succeed, and returns what it printed.
func (c *client) run(program string, args ...string) string {
	c.t.Helper()
	command := exec.CommandContext(c.t.Context(), program, args...)
	command.Dir, command.Env = c.dir, append(os.Environ(), c.env...)
	output, err := command.CombinedOutput()
	require.NoError(c.t, err, "%s %q\n%s", program, args, output)
	return string(output)
}

// shell runs a recipe for one of PostgreSQL's own programs.
func (c *client) shell(args ...string) string {
	c.t.Helper()
	path := "PATH=" + filepath.Dir(c.program("psql")) + string(os.PathListSeparator) + os.Getenv("PATH")
	return c.run("env", append([]string{path, "sh", "-c", c.recipe, "recipe"}, args...)...)
}
