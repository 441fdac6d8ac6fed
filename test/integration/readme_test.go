package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/internal/testdata"
	"deltad/test/harness"
)

func TestReadme(t *testing.T) {
	harness.RunReadme(t, harness.StartProcess(t, harness.Options{}).Connect(t), filepath.Join(testdata.Root(), "README.md"))
}

func TestGuide(t *testing.T) {
	t.Chdir(testdata.Root())
	docs := filepath.Join(testdata.Root(), "docs")
	harness.RunReadme(t, harness.Start(t, harness.Options{External: docs}).Connect(t), filepath.Join(docs, "guide.md"))
}

func TestTheExamplesOfKeyedTables(t *testing.T) {
	t.Parallel()
	harness.RunReadme(t, harness.Start(t, harness.Options{}).Connect(t), filepath.Join(testdata.Root(), "docs", "keyed-tables.md"))
}

func TestTheExampleOfUndrop(t *testing.T) {
	t.Parallel()
	harness.RunReadme(t, harness.Start(t, harness.Options{}).Connect(t), filepath.Join(testdata.Root(), "docs", "undrop.md"))
}

func TestTheExampleOfPipelines(t *testing.T) {
	t.Parallel()
	harness.RunReadme(t, harness.Start(t, harness.Options{}).Connect(t), filepath.Join(testdata.Root(), "docs", "pipelines.md"))
}

func TestTheManualsLinksResolve(t *testing.T) {
	pages, err := filepath.Glob(filepath.Join(testdata.Root(), "docs", "*.md"))
	require.NoError(t, err)
	link, punctuation := regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`), regexp.MustCompile(`[^\w\n #-]`)
	for _, page := range append(pages, filepath.Join(testdata.Root(), "README.md")) {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, found := range link.FindAllStringSubmatch(string(text), -1) {
			target := text
			if found[1] != "" {
				target, err = os.ReadFile(filepath.Join(filepath.Dir(page), found[1]))
				require.NoError(t, err, page)
			}
			anchors := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(string(target)), ""), " ", "-")
			assert.True(t, found[2] == "" || strings.Contains(anchors, "#-"+found[2]+"\n"), "%s: %s", page, found[0])
		}
	}
}
