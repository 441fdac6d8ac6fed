package function

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"deltad/internal/testdata"
)

var update = flag.Bool("update", false, "rewrite docs/functions.md")

func TestReferenceIsCurrent(t *testing.T) {
	path := filepath.Join(testdata.Root(), "docs", "functions.md")
	if *update {
		if err := os.WriteFile(path, []byte(Reference()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	page, err := os.ReadFile(path)
	if err != nil || string(page) != Reference() {
		t.Errorf("%s is out of date (%v): run this test with -update", path, err)
	}
}
