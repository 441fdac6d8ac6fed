package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"deltad/internal/testdata"
	"deltad/test/harness"
)

// TestReadme runs the README's SQL on the built binary. The comments after a statement are its rows.
func TestReadme(t *testing.T) {
	readme, err := os.ReadFile(filepath.Join(testdata.Root(), "README.md"))
	require.NoError(t, err)
	conn := harness.StartProcess(t, harness.Options{}).Connect(t)
	checked := 0
	for _, block := range regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(string(readme), -1) {
		for example := range strings.SplitSeq(strings.TrimSpace(block[1]), "\n\n") {
			sql, comments, _ := strings.Cut(example, "\n-- ")
			results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
			require.NoError(t, err, sql)
			var rows []string
			for _, row := range results[len(results)-1].Rows {
				var cells []string
				for _, cell := range row {
					cells = append(cells, string(cell))
				}
				rows = append(rows, strings.Join(cells, " | "))
			}
			require.Equal(t, comments, strings.Join(rows, "\n-- "), sql)
			checked += len(rows)
		}
	}
	require.NotZero(t, checked)
}
