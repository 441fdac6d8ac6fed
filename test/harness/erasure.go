package harness

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"
)

// ErasureSteps returns the manual's statements that erase zoe@example from the table people.
func ErasureSteps(t *testing.T) []string {
	page, err := os.ReadFile("../../docs/erasure.md")
	require.NoError(t, err)
	_, steps, _ := strings.Cut(string(page), "```sql\n")
	steps, _, _ = strings.Cut(steps, "```")
	return strings.Split(strings.TrimSpace(steps), ";\n")
}

// Holders returns the files and folders under dir that have a text in their name, their bytes or their decoded rows.
func Holders(t *testing.T, dir, text string) (found []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		require.NoError(t, err)
		content := []byte(name)
		if entry.Type().IsRegular() {
			data, err := os.ReadFile(filepath.Join(dir, name))
			require.NoError(t, err)
			if content = append(content, data...); bytes.HasPrefix(data, []byte("PAR1")) {
				rows := parquet.NewReader(bytes.NewReader(data))
				_, err := parquet.CopyRows(parquet.RowWriterFunc(func(batch []parquet.Row) (int, error) {
					content = fmt.Append(content, batch)
					return len(batch), nil
				}), rows)
				require.NoError(t, err)
			}
		}
		if bytes.Contains(content, []byte(text)) {
			found = append(found, name)
		}
		return nil
	}))
	return found
}
