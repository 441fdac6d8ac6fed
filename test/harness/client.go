package harness

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Exec runs statements that must succeed.
func Exec(t testing.TB, conn *pgx.Conn, statements ...string) {
	t.Helper()
	for _, sql := range statements {
		_, err := conn.Exec(t.Context(), sql)
		require.NoError(t, err, sql)
	}
}

// Rows runs a query that must succeed, and returns its rows as a script writes them: text joined by |, NULL for null.
func Rows(t testing.TB, conn *pgx.Conn, sql string) []string {
	t.Helper()
	result := conn.PgConn().ExecParams(t.Context(), sql, nil, nil, nil, nil).Read()
	require.NoError(t, result.Err, sql)
	var rows []string
	for _, row := range result.Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cells[i] = string(cell); cell == nil {
				cells[i] = "NULL"
			}
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	return rows
}

// SameRows compares rows in any order. It is for lists too long for ElementsMatch, and shows only a few differences.
func SameRows(t testing.TB, want, got []string, what string) {
	t.Helper()
	surplus := map[string]int{}
	for _, row := range got {
		surplus[row]++
	}
	for _, row := range want {
		surplus[row]--
	}
	var differences []string
	for row, n := range surplus {
		if n != 0 {
			differences = append(differences, fmt.Sprintf("%+d %s", n, row))
		}
	}
	assert.Empty(t, differences[:min(10, len(differences))], "%s: %d of %d rows differ", what, len(differences), len(want))
}
