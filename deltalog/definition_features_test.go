package deltalog

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"deltad/internal/testdata"
)

var update = flag.Bool("update", false, "rewrite docs/features.md")

func TestTheManualListsEveryFeature(t *testing.T) {
	page := `# Table features

<!-- Written by: go test ./deltalog -run Manual -update -->

A table's protocol lists the features that its readers and writers must know. One that deltad lacks refuses the read or the
write, by name; VACUUM counts as a write. [SQL](sql.md) has the statements, and [storage](storage.md#table-features) what
they write. Some can be [dropped](alter.md#dropping-a-feature).

| Feature | Read | Write | Drop | Lowest reader and writer version |
|---|---|---|---|---|
`
	answer := map[bool]string{true: "yes", false: "no"}
	for _, f := range features {
		name, writer := "`"+f.name+"`", f.legacyWriter
		if f.preview != "" {
			name += ", `" + f.preview + "`"
		}
		if writer == 0 {
			writer = featureWriterVersion
		}
		page += fmt.Sprintf("| %s | %s | %s | %s | %d, %d |\n", name, answer[f.read || f.reader == 0], answer[f.write],
			answer[f.drop != nil || f.name == WriteThroughDeltad], max(f.reader, 1), writer)
	}
	page += "| Any other writer feature | yes | no | no | |\n| Any other reader feature | no | no | no | |\n"
	path := filepath.Join(testdata.Root(), "docs", "features.md")
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(page), 0o600))
	}
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, page, string(written))
}
