//go:build interop

package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/internal/testdata"
	"deltad/test/deltars"
	"deltad/test/harness"
)

// refusedWrites lists the readable public tables that allow no change, or only appends, with words of the reason.
var refusedWrites = map[string]string{
	"append-only-nan":                      "DELTA_CANNOT_MODIFY_APPEND_ONLY",
	"partitioned-with-materialize-feature": "materializePartitionColumns",
	"table-with-liquid-clustering":         "feature liquid",
}

// ownRows lists the tables that generate a column, and so cannot take their own rows, with a text column to write instead.
var ownRows = map[string]string{"generated-columns": "letter", "identity-empty": "TXT_DateKey"}

// unreadByPeer lists the public tables that delta-rs cannot read even before they are changed, with words of its error.
var unreadByPeer = map[string]string{"type-widening": "TypeWideningPreview"}

// Each table's rows are doubled, set to themselves, and in part deleted and put back. So each engine's reading of the
// untouched table says what it must find.
func TestPublicTablesTakeWrites(t *testing.T) {
	t.Parallel()
	dir := testdata.DeltaTables(t)
	folders, err := os.ReadDir(dir)
	require.NoError(t, err)
	folders = slices.DeleteFunc(folders, func(f os.DirEntry) bool { return !f.IsDir() || strings.HasPrefix(f.Name(), "refuse-") })
	require.Len(t, folders, 62)
	server, peer := harness.Start(t, harness.Options{External: dir}), deltars.Start(t)
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) {
			p := &pair{t, server, server.Connect(t), peer}
			p.changePublicTable(folder.Name())
		})
	}
}

func (p *pair) changePublicTable(name string) {
	t, path := p.t, p.path(filepath.Join(name, "delta"))
	table := "delta.`" + path + "`"
	read := func() ([]string, error) {
		rows, err := p.rs.Do(deltars.Request{Action: "query", Path: path, SQL: "SELECT * FROM t"})
		for i := range rows { // whether a variant's names are flagged as sorted is up to its writer
			rows[i] = strings.ReplaceAll(rows[i], `metadata:\x11`, `metadata:\x01`)
		}
		return rows, err
	}
	if column, ok := ownRows[name]; ok {
		want := append(harness.Rows(t, p.conn, "SELECT "+column+" FROM "+table), "new1", "new3")
		for _, sql := range []string{
			"INSERT INTO %s (%s) VALUES ('new1'), ('new2'), ('gone')", "UPDATE %s SET %[2]s = 'new3' WHERE %[2]s = 'new2'",
			"DELETE FROM %s WHERE %s = 'gone'",
		} {
			p.exec(fmt.Sprintf(sql, table, column))
		}
		p.exec("OPTIMIZE " + table)
		assert.ElementsMatch(t, want, p.peer("query", filepath.Join(name, "delta"), `SELECT "`+column+`" FROM t`))
		return
	}
	theirs, err := read()
	reason, unread := unreadByPeer[name]
	if unread {
		require.ErrorContains(t, err, reason)
	} else {
		require.NoError(t, err)
	}
	ours := harness.Rows(t, p.conn, "SELECT * FROM "+table)
	holdsDouble := func() {
		t.Helper()
		assert.Equal(t, sorted(slices.Repeat(ours, 2)), sorted(harness.Rows(t, p.conn, "SELECT * FROM "+table)))
		if !unread {
			rows, err := read()
			require.NoError(t, err)
			assert.Equal(t, sorted(slices.Repeat(theirs, 2)), sorted(rows))
		}
	}
	insert := fmt.Sprintf("INSERT INTO %[1]s SELECT * FROM %[1]s", table)
	column, _, _ := strings.Cut(harness.Rows(t, p.conn, "SHOW COLUMNS IN "+table)[0], "|")
	column = "`" + column + "`"
	update := fmt.Sprintf("UPDATE %s SET %[2]s = %[2]s", table, column)
	if reason, refused := refusedWrites[name]; refused {
		_, err := p.conn.Exec(t.Context(), update)
		require.ErrorContains(t, err, reason)
		return
	}
	p.exec(insert)
	holdsDouble()
	p.exec(update)
	holdsDouble()
	// Rows of the lowest value go from the middle of their files, and come back from the version that had them.
	version := harness.Rows(t, p.conn, "SELECT version FROM (DESCRIBE HISTORY "+table+" LIMIT 1)")[0]
	old := table + " VERSION AS OF " + version
	lowest := fmt.Sprintf(" WHERE %[1]s::text IS NOT DISTINCT FROM (SELECT min(%[1]s::text) FROM %s)", column, old)
	tag, err := p.conn.Exec(t.Context(), "DELETE FROM "+table+lowest)
	require.NoError(t, err)
	require.Equal(t, len(ours) > 0, tag.RowsAffected() > 0)
	p.exec("INSERT INTO " + table + " SELECT * FROM " + old + lowest)
	holdsDouble()
	p.exec("OPTIMIZE " + table)
	holdsDouble()
}

func sorted(rows []string) []string { return slices.Sorted(slices.Values(rows)) }
