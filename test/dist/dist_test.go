//go:build dist

// Package dist tests the release archive that DELTAD_TEST_ARCHIVE names.
package dist

import (
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

func TestTheArchiveServesTheReadme(t *testing.T) {
	archive, dir := os.Getenv("DELTAD_TEST_ARCHIVE"), t.TempDir()
	data, err := os.ReadFile(archive)
	require.NoError(t, err)
	checksum, err := os.ReadFile(archive + ".sha256")
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprintf("%x  %s\n", sha256.Sum256(data), filepath.Base(archive)), string(checksum))

	run := func(name string, args ...string) string {
		output, err := exec.CommandContext(t.Context(), name, args...).CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	run("tar", "-xzf", archive, "-C", dir)
	name := strings.TrimSuffix(filepath.Base(archive), ".tar.gz")
	root := filepath.Join(dir, name)
	for _, file := range []string{"docs/deployment.md", "deploy/deltad.service", "deploy/deltad.yaml"} {
		assert.FileExists(t, filepath.Join(root, file))
	}
	binary := filepath.Join(root, "deltad")
	assert.Equal(t, name, strings.Join(append(strings.Fields(run(binary, "version")), runtime.GOOS, runtime.GOARCH), "-"))
	if runtime.GOOS == "linux" {
		file, err := elf.Open(binary)
		require.NoError(t, err)
		defer file.Close()
		assert.Nil(t, file.Section(".interp"), "it needs shared libraries")
	}
	harness.RunReadme(t, harness.StartProcess(t, harness.Options{Binary: binary}).Connect(t), filepath.Join(root, "README.md"))
}
