package settings

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"deltad/internal/testdata"
)

var update = flag.Bool("update", false, "rewrite docs/settings.md")

func TestTheManualListsEverySetting(t *testing.T) {
	var table, tuning []string
	for _, s := range All() {
		if s.Tuning {
			tuning = append(tuning, "- `"+s.Name+"`")
			continue
		}
		value, description := "", s.Description
		if s.Default != "" {
			value = "`" + s.Default + "`"
		}
		if s.accept == nil {
			description += " Read-only."
		}
		table = append(table, fmt.Sprintf("| `%s` | %s | %s |", s.Name, value, description))
	}
	page := `# Settings

<!-- Written by: go test ./exec/internal/settings -update -->

A session changes a setting with SET, SET LOCAL and RESET, or when it connects, and reads it with SHOW. A rollback undoes
a SET. A value that deltad would not honour is refused, and so is a setting that is not listed here.
An application may keep text of its own under a dotted name, such as myapp.tenant.

| Setting | Default | Meaning |
|---|---|---|
` + strings.Join(table, "\n") + "\n\n`" + sparkTimeZone + "` also sets `TimeZone`.\n`" + tableDefaultPrefix + "NAME` gives new tables the property `delta.NAME`, which CREATE TABLE checks." + `

These only tune other engines. They are accepted with a notice, and have no effect:

` + strings.Join(tuning, "\n") + "\n"
	path := filepath.Join(testdata.Root(), "docs", "settings.md")
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(page), 0o600))
	}
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, page, string(written))
}
