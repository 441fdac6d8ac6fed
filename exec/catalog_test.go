package exec

import (
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/objectstore"
	"deltad/objectstore/storetest"
	"deltad/server"
)

// serveOnce serves a warehouse, with nothing cached, for as long as use runs.
func serveOnce(t *testing.T, options Options, use func(*pgx.Conn)) {
	t.Helper()
	db, err := Open(t.Context(), options)
	require.NoError(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- server.Serve(ctx, listener, db, server.Options{}) }()
	defer func() {
		stop()
		assert.NoError(t, <-served)
		assert.NoError(t, db.Close(t.Context()))
	}()
	conn, err := pgx.Connect(ctx, "postgres://test@"+listener.Addr().String()+"/workspace?sslmode=disable")
	require.NoError(t, err)
	defer conn.Close(ctx)
	use(conn)
}

func threeTables(t *testing.T) Options {
	t.Helper()
	options := Options{Warehouse: t.TempDir()}
	serveOnce(t, options, func(conn *pgx.Conn) {
		for _, name := range []string{"apple", "berry", "cherry"} {
			_, err := conn.Exec(t.Context(), fmt.Sprintf("CREATE TABLE %s (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, n int DEFAULT 1)", name))
			require.NoError(t, err)
		}
	})
	return options
}

func texts(t *testing.T, conn *pgx.Conn, sql string) []string {
	t.Helper()
	rows, _ := conn.Query(t.Context(), sql)
	all, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err, sql)
	return all
}

func TestCatalogReadsOnlyTheLogsThatItNeeds(t *testing.T) {
	options := threeTables(t)
	logOf := regexp.MustCompile(`(apple|berry|cherry)[^/]*/_delta_log`)
	berry := []string{"berry"}
	for sql, want := range map[string][]string{
		`SELECT relname FROM pg_class WHERE relkind IN ('r', 'v') AND pg_table_is_visible(oid)`:                                                       nil,
		`SELECT table_name FROM information_schema.tables`:                                                                                            nil,
		`SELECT tablename FROM pg_tables`:                                                                                                             nil,
		`SELECT relname FROM pg_class WHERE relname ~ '^(berry)$'`:                                                                                    nil,
		`SELECT attname FROM pg_attribute WHERE attrelid = 'berry'::regclass`:                                                                         berry,
		`SELECT column_name FROM information_schema.columns WHERE table_name = 'ber' || 'ry'`:                                                         berry,
		`SELECT attname FROM pg_class c LEFT JOIN pg_attribute ON attrelid = c.oid WHERE relname = 'berry'`:                                           berry,
		`SELECT attname FROM pg_attribute WHERE attrelid IN (SELECT oid FROM pg_class WHERE relname LIKE 'berry')`:                                    berry,
		`SELECT c.relchecks::text FROM pg_class c LEFT JOIN pg_class t ON c.reltoastrelid = t.oid WHERE c.oid = 'berry'::regclass`:                    berry,
		`SELECT pg_get_indexdef(i.oid) FROM pg_class t, pg_index x, pg_class i WHERE t.relname = 'berry' AND indrelid = t.oid AND indexrelid = i.oid`: berry,
		`SELECT (SELECT count(*) FROM pg_attrdef WHERE adrelid = attrelid)::text FROM pg_attribute WHERE attrelid = 'berry'::regclass`:                berry,
		`SELECT (SELECT count(*) FROM pg_sequence WHERE seqrelid = pg_get_serial_sequence(attrelid::regclass::text, attname)::regclass::oid)::text
		 FROM pg_attribute WHERE attrelid = 'berry'::regclass`: berry,
		`SELECT column_name FROM information_schema.columns`: {"apple", "berry", "cherry"},
	} {
		var mu sync.Mutex
		read := map[string]bool{}
		store := storetest.NewFaulty(objectstore.NewLocal())
		store.Inject(func(_, location string) storetest.Fault {
			mu.Lock()
			defer mu.Unlock()
			if match := logOf.FindStringSubmatch(location); match != nil {
				read[match[1]] = true
			}
			return storetest.None
		})
		options.wrapStore = func(objectstore.Store) objectstore.Store { return store }
		serveOnce(t, options, func(conn *pgx.Conn) { assert.NotEmpty(t, texts(t, conn, sql), sql) })
		assert.Equal(t, want, slices.Sorted(maps.Keys(read)), sql)
	}
}

func TestCatalogListsPastAnUnreadableTable(t *testing.T) {
	options := threeTables(t)
	damaged := 0
	require.NoError(t, filepath.WalkDir(options.Warehouse, func(path string, _ os.DirEntry, err error) error {
		if regexp.MustCompile(`berry[^/]*/_delta_log/0+\.json$`).MatchString(path) {
			damaged++
			return os.WriteFile(path, []byte("{damaged"), 0o600)
		}
		return err
	}))
	require.Equal(t, 1, damaged)
	serveOnce(t, options, func(conn *pgx.Conn) {
		assert.Equal(t, []string{"apple", "cherry"},
			texts(t, conn, `SELECT DISTINCT table_name FROM information_schema.columns WHERE table_schema = 'default' ORDER BY 1`))
		assert.Equal(t, []string{"apple 0", "berry ?", "cherry 0"},
			texts(t, conn, `SELECT relname || ' ' || coalesce(pg_table_size(oid)::text, '?') FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' ORDER BY 1`))
	})
}
