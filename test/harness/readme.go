package harness

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// RunReadme runs the SQL of a README or a guide. The comments after a statement, if it has any, are its rows, or
// "ERROR: " and a part of its message.
func RunReadme(t testing.TB, conn *pgx.Conn, path string) {
	t.Helper()
	readme, err := os.ReadFile(path)
	require.NoError(t, err)
	checked := 0
	for _, block := range regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(string(readme), -1) {
		for example := range strings.SplitSeq(strings.TrimSpace(block[1]), "\n\n") {
			sql, comments, _ := strings.Cut(example, "\n-- ")
			results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
			if message, fails := strings.CutPrefix(comments, "ERROR: "); fails {
				require.ErrorContains(t, err, message, sql)
				continue
			}
			if require.NoError(t, err, sql); comments == "" {
				continue
			}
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
