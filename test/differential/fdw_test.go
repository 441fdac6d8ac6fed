//go:build differential

package differential

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/internal/testdata"
	"deltad/test/harness"
)

// PostgreSQL is the client here, connected by the recipe in docs/clients.md.
func TestForeignDataWrapper(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile(filepath.Join(testdata.Root(), "docs", "clients.md"))
	require.NoError(t, err)
	recipe := regexp.MustCompile("(?s)\n## postgres_fdw\n.*?```sql\n(.*?)\n```").FindSubmatch(manual)
	require.NotNil(t, recipe)
	server := harness.Start(t, harness.Options{})
	_, port, err := net.SplitHostPort(server.Address)
	require.NoError(t, err)
	lake := server.Connect(t)
	harness.Exec(t, lake, "CREATE TABLE items (id int PRIMARY KEY, name varchar(9) NOT NULL, price numeric(8,2))",
		"INSERT INTO items SELECT i, 'n' || i, i FROM generate_series(1, 300) i",
		"CREATE TABLE twins (n int)", "INSERT INTO twins VALUES (1), (1), (2), (2)")
	postgres, err := pgx.Connect(t.Context(), startPostgres(t))
	require.NoError(t, err)
	t.Cleanup(func() { _ = postgres.Close(context.WithoutCancel(t.Context())) })

	harness.Exec(t, postgres, strings.ReplaceAll(string(recipe[1]), "5433", port),
		"CREATE TABLE chosen AS SELECT generate_series(2, 300, 2) AS id",
		"INSERT INTO lake.items VALUES (301, 'new', 1)",
		// These are sent whole.
		"UPDATE lake.items SET price = 0 WHERE id = 1", "DELETE FROM lake.items WHERE id = 3",
		// These join a local table, so they go row by row, by ctid, while a cursor is still reading.
		"UPDATE lake.items i SET price = price + 1000 FROM chosen c WHERE c.id = i.id",
		"DELETE FROM lake.items i USING chosen c WHERE c.id = i.id AND c.id > 4",
		"UPDATE lake.twins SET n = n + 1 FROM chosen WHERE id = n",
		"BEGIN", "DELETE FROM lake.twins USING chosen WHERE id = n + 1", "ROLLBACK",
		"ANALYZE lake.items")
	for conn, schema := range map[*pgx.Conn]string{lake: "public", postgres: "lake"} {
		assert.Equal(t, []string{"1|0.00", "2|1002.00", "4|1004.00", "5|5.00", "7|7.00"},
			harness.Rows(t, conn, "SELECT id, price FROM "+schema+".items ORDER BY id LIMIT 5"))
		assert.Equal(t, []string{"152"}, harness.Rows(t, conn, "SELECT count(*) FROM "+schema+".items"))
		assert.Equal(t, []string{"1", "1", "3", "3"}, harness.Rows(t, conn, "SELECT n FROM "+schema+".twins ORDER BY n"))
	}
}
