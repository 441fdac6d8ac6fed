// Package testdata finds the public test files, which are kept outside the repository.
package testdata

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Path returns the path of a public test file, in $DELTAD_TEST_DATA or in shared/data beside the checkout.
// Without the file the test is skipped, so that a lone clone passes; under CI it fails.
func Path(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("DELTAD_TEST_DATA")
	if dir == "" {
		dir = filepath.Join(Root(), "..", "shared", "data")
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatalf("test data is missing: %v", err)
		}
		t.Skipf("test data is missing (set DELTAD_TEST_DATA): %v", err)
	}
	return path
}

// Root returns the folder of the checkout.
func Root() string { return root }

// A test starts in its package's folder, and may leave it later. A build with -trimpath does not know its source's path.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	panic("the tests must run inside the checkout")
}()

// DeltaTables unpacks the public Delta tables and returns the folder that holds one folder for each.
func DeltaTables(t testing.TB) string {
	t.Helper()
	archive, dir := Path(t, "delta-tables.tar.gz"), t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "tar", "-xzf", archive, "-C", dir).CombinedOutput(); err != nil {
		t.Fatalf("unpack %s: %v: %s", archive, err, out)
	}
	return filepath.Join(dir, "tables")
}

// Refusals lists every one of the DeltaTables that is not read, with words of the reason.
var Refusals = map[string]string{
	"refuse-catalog-managed":        "catalogManaged",
	"refuse-missing-version":        "00000000000000000001.json",
	"refuse-no-metadata":            "metaData",
	"refuse-reader-version":         "99",
	"refuse-unknown-reader-feature": "geospatial",
}
