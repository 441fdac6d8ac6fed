package integration

import (
	"path/filepath"
	"testing"

	"deltad/internal/testdata"
	"deltad/test/harness"
)

func TestReadme(t *testing.T) {
	harness.RunReadme(t, harness.StartProcess(t, harness.Options{}).Connect(t), filepath.Join(testdata.Root(), "README.md"))
}
