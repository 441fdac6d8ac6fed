// Package conformance compares the server's answers with those of other engines: DuckDB's to the same text, and the
// known rows of public tables. It is too heavy for the race detector.
package conformance

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"deltad/internal/engine"
	"deltad/internal/sql/types"
)

// null stands for NULL in a row of text. No value can hold a NUL byte.
const null = "\x00"

// reference is a DuckDB that is given the user's text, with the server's settings for division and the order of NULL.
type reference struct{ *engine.Conn }

// newReference starts a DuckDB that may write in dir. One thread makes its sums of floats repeatable.
func newReference(t *testing.T, dir string) reference {
	t.Helper()
	db, err := engine.Open(t.Context(), engine.Config{ScratchDir: t.TempDir(), AllowedDirs: []string{dir}, Threads: 1})
	require.NoError(t, err)
	t.Cleanup(db.Close)
	conn, err := db.Acquire(t.Context())
	require.NoError(t, err)
	t.Cleanup(conn.Release)
	return reference{conn}
}

func (r reference) exec(t *testing.T, sql string) {
	t.Helper()
	_, err := r.Exec(t.Context(), sql)
	require.NoError(t, err, sql)
}

// text runs a query whose columns are all VARCHAR.
func (r reference) text(t *testing.T, sql string, columns int) [][]string {
	t.Helper()
	result, err := r.Query(t.Context(), sql, slices.Repeat([]types.Type{types.Of(types.Text)}, columns))
	require.NoError(t, err, sql)
	values, err := result.All(t.Context())
	require.NoError(t, err, sql)
	rows := make([][]string, len(values))
	for i, row := range values {
		for _, v := range row {
			if v.Null {
				v.Text = null
			}
			rows[i] = append(rows[i], v.Text)
		}
	}
	return rows
}

// columns returns the name and type of each column of a table.
func (r reference) columns(t *testing.T, table string) [][]string {
	t.Helper()
	return r.text(t, "SELECT column_name, column_type FROM (DESCRIBE "+table+")", 2)
}

// answer is a result of the reference.
type answer struct {
	types []string
	rows  [][]string
}

func (r reference) answer(t *testing.T, sql string) (answer, error) {
	t.Helper()
	table, _, err := r.Store(t.Context(), sql)
	if err != nil {
		return answer{}, err
	}
	var a answer
	for _, column := range r.columns(t, table) {
		a.types = append(a.types, column[1])
	}
	a.rows = r.text(t, "SELECT CAST(COLUMNS(*) AS VARCHAR) FROM "+table+" ORDER BY rowid", len(a.types))
	return a, nil
}

// sameRow compares a row of the answer with one of the server's.
func (a answer) sameRow(want, got []string) bool {
	if len(want) != len(got) {
		return false
	}
	for i := range want {
		if !sameCell(a.types[i], want[i], got[i]) {
			return false
		}
	}
	return true
}

// floatTolerance applies only where DuckDB answers with a float. The server divides decimals to as few as six
// places, by Spark's rule, and a query may then multiply by a hundred.
const floatTolerance = 5.1e-5

func sameCell(duckType, want, got string) bool {
	switch {
	case want == got:
		return true
	case duckType == "BOOLEAN":
		return want[:1] == got
	case duckType == "VARCHAR":
		return false
	}
	w, errWant := decimal.NewFromString(want)
	g, errGot := decimal.NewFromString(got)
	switch {
	case errWant != nil || errGot != nil:
		return false
	case duckType == "DOUBLE":
		return w.Sub(g).Abs().InexactFloat64() <= floatTolerance+1e-12*math.Abs(w.InexactFloat64())
	default:
		return w.Equal(g)
	}
}

// served returns the server's rows as text.
func served(t *testing.T, conn *pgx.Conn, sql string) ([][]string, error) {
	result := conn.PgConn().ExecParams(t.Context(), sql, nil, nil, nil, nil).Read()
	rows := make([][]string, len(result.Rows))
	for i, row := range result.Rows {
		for _, cell := range row {
			if cell == nil {
				cell = []byte(null)
			}
			rows[i] = append(rows[i], string(cell))
		}
	}
	return rows, result.Err
}

func show(row []string) string { return strings.ReplaceAll(strings.Join(row, "|"), null, "NULL") }
