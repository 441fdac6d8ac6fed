package integration

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/internal/testdata"
	"deltad/test/harness"
)

// TestClientStatements replays what real clients sent to PostgreSQL, each client on a connection of its own.
func TestClientStatements(t *testing.T) {
	schema, err := os.ReadFile(testdata.Path(t, "client-schema.sql"))
	require.NoError(t, err)
	file, err := os.Open(testdata.Path(t, "client-sql.jsonl"))
	require.NoError(t, err)
	defer file.Close()
	ctx := t.Context()
	parameter := regexp.MustCompile(`\$\d+ = (?:NULL|'((?:[^']|'')*)')`)
	var conn *pgconn.PgConn
	var oids *strings.Replacer
	client, count := "", 0
	for lines := bufio.NewScanner(file); lines.Scan(); count++ {
		var sent struct{ Client, Action, SQL, Params string }
		require.NoError(t, json.Unmarshal(lines.Bytes(), &sent))
		if sent.Client != client {
			fresh := harness.Start(t, harness.Options{}).Connect(t)
			client, conn = sent.Client, fresh.PgConn()
			require.NoError(t, conn.Exec(ctx, string(schema)).Close())
			var table, view uint32
			require.NoError(t, fresh.QueryRow(ctx, "SELECT 't'::regclass::oid, 'v'::regclass::oid").Scan(&table, &view))
			oids = strings.NewReplacer("16388", strconv.Itoa(int(table)), "16413", strconv.Itoa(int(view)))
		}
		var values [][]byte
		for _, match := range parameter.FindAllStringSubmatch(oids.Replace(sent.Params), -1) {
			if values = append(values, nil); !strings.HasSuffix(match[0], "NULL") {
				values[len(values)-1] = []byte(strings.ReplaceAll(match[1], "''", "'"))
			}
		}
		sql := oids.Replace(sent.SQL)
		require.NoError(t, conn.Exec(ctx, omitted(sql, conn.TxStatus() == 'I')).Close())
		switch upper := strings.ToUpper(sql); {
		case strings.Contains(upper, "FROM STDIN"):
			data := ""
			if strings.Contains(upper, "BINARY") {
				data = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00" + "\xff\xff"
			}
			_, err = conn.CopyFrom(ctx, strings.NewReader(data), sql)
		case strings.Contains(upper, "TO STDOUT"):
			_, err = conn.CopyTo(ctx, io.Discard, sql)
		case values != nil:
			err = conn.ExecParams(ctx, sql, values, nil, nil, nil).Read().Err
		default:
			if name, ok := strings.CutPrefix(sql, `DEALLOCATE "`); ok { // the recording lacks the protocol's Parse
				_, err = conn.Prepare(ctx, strings.TrimSuffix(name, `"`), "SELECT 1", nil)
				require.NoError(t, err)
			}
			err = conn.Exec(ctx, sql).Close()
		}
		assert.NoError(t, err, "line %d, %s, %s: %.100s", count+1, sent.Client, sent.Action, sql)
	}
	assert.Equal(t, 250, count)
}

// omitted returns what a statement needs before it. The recording holds no statement twice.
func omitted(sql string, idle bool) string {
	switch sql = strings.TrimSpace(sql); {
	case idle && (strings.HasPrefix(sql, "SAVEPOINT") || strings.HasPrefix(sql, "DECLARE")):
		return "BEGIN"
	case strings.HasPrefix(sql, `ROLLBACK TO "`):
		return "SAVEPOINT" + strings.TrimPrefix(sql, "ROLLBACK TO")
	case sql == "DROP TABLE df" || strings.HasPrefix(sql, "INSERT INTO df"):
		return "CREATE TABLE IF NOT EXISTS df (index bigint, a bigint, b text, c float8, d timestamp)"
	}
	return ""
}

// TestEverySystemTableCanBeRead has the engine convert every cell, and a driver decode the binary forms.
func TestEverySystemTableCanBeRead(t *testing.T) {
	conn := harness.Start(t, harness.Options{}).Connect(t)
	ctx := t.Context()
	_, err := conn.Exec(ctx, `CREATE TABLE a (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, n int DEFAULT 1 CHECK (n > 0), s struct<x: int>) PARTITIONED BY (n);
		CREATE TABLE b (a bigint REFERENCES a (id)); CREATE VIEW v AS SELECT * FROM a; COMMENT ON TABLE a IS 'first'`)
	require.NoError(t, err)
	rows, _ := conn.Query(ctx, `SELECT oid::regclass::text FROM pg_class WHERE oid < 16384`)
	names, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	require.Greater(t, len(names), 70)
	for _, name := range names {
		rows, _ := conn.Query(ctx, "SELECT * FROM "+name)
		_, err := pgx.CollectRows(rows, pgx.RowToMap)
		require.NoError(t, err, name)
	}

	result := conn.PgConn().ExecParams(ctx, `SELECT $1::regclass, $2::oid, relkind, relname, '3'::int2vector FROM pg_class WHERE oid = $2`,
		[][]byte{{0, 0, 4, 0xdf}, {0, 0, 4, 0xeb}}, []uint32{2205, 26}, []int16{1}, []int16{1}).Read()
	require.NoError(t, result.Err)
	vector := []byte{0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 21, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 2, 0, 3}
	assert.Equal(t, [][][]byte{{{0, 0, 4, 0xdf}, {0, 0, 4, 0xeb}, []byte("r"), []byte("pg_class"), vector}}, result.Rows)
}

func TestTerminateBackend(t *testing.T) {
	server := harness.Start(t, harness.Options{})
	admin, victim := server.Connect(t), server.Connect(t)
	ended := make(chan error)
	go func() {
		_, err := victim.Exec(t.Context(), "SELECT pg_sleep(600)")
		ended <- err
	}()
	for found := false; !found; {
		rows, _ := admin.Query(t.Context(), `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE state = 'active' AND pid <> pg_backend_pid()`)
		results, err := pgx.CollectRows(rows, pgx.RowTo[bool])
		require.NoError(t, err)
		found = len(results) == 1 && results[0]
	}
	require.ErrorContains(t, <-ended, "57P01")
	require.Error(t, victim.Ping(t.Context()))
}
