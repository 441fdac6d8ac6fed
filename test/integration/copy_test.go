package integration

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

func copyIn(t *testing.T, conn *pgx.Conn, sql, data string) (string, error) {
	tag, err := conn.PgConn().CopyFrom(t.Context(), strings.NewReader(data), sql)
	return tag.String(), err
}

func copyOut(t *testing.T, conn *pgx.Conn, sql string) string {
	t.Helper()
	var out strings.Builder
	_, err := conn.PgConn().CopyTo(t.Context(), &out, sql)
	require.NoError(t, err, sql)
	return out.String()
}

func TestCopyHasPostgresBytesForEveryType(t *testing.T) {
	conn := harness.Start(t, harness.Options{}).Connect(t)
	read := func(name string) string {
		data, err := os.ReadFile("testdata/copy/" + name)
		require.NoError(t, err)
		return string(data)
	}
	harness.Exec(t, conn, read("kinds.sql"))
	want := harness.Rows(t, conn, "SELECT * FROM kinds ORDER BY id")
	for _, format := range []string{"text", "csv", "binary"} {
		data := read("kinds." + format)
		assert.Equal(t, data, copyOut(t, conn, "COPY (SELECT * FROM kinds ORDER BY id) TO STDOUT (FORMAT "+format+")"))
		harness.Exec(t, conn, "TRUNCATE kinds")
		tag, err := copyIn(t, conn, "COPY kinds FROM STDIN (FORMAT "+format+")", data)
		require.NoError(t, err, format)
		assert.Equal(t, "COPY 3", tag)
		assert.Equal(t, want, harness.Rows(t, conn, "SELECT * FROM kinds ORDER BY id"), format)
	}
}

func TestCopyRoundTripsNestedValuesAcrossChunks(t *testing.T) {
	conn := harness.Start(t, harness.Options{}).Connect(t)
	harness.Exec(t, conn,
		`CREATE TABLE nested AS SELECT i, repeat('x', i % 300) AS t,
			CASE WHEN i % 7 > 0 THEN array(named_struct('k', i, 'l', array('element number ' || i, NULL)), NULL) END AS l,
			CASE WHEN i % 5 > 0 THEN named_struct('m', map('key', i, 'other', NULL), 'd', 1.5) END AS s
		FROM generate_series(1, 12000) g(i)`)
	want := harness.Rows(t, conn, "SELECT * FROM nested ORDER BY i")
	for _, format := range []string{"", "CSV", "BINARY"} {
		data := copyOut(t, conn, "COPY nested TO STDOUT "+format)
		harness.Exec(t, conn, "TRUNCATE nested")
		_, err := copyIn(t, conn, "COPY nested FROM STDIN "+format, data)
		require.NoError(t, err)
		assert.Equal(t, want, harness.Rows(t, conn, "SELECT * FROM nested ORDER BY i"), format)
	}
}

func TestCopyOptions(t *testing.T) {
	conn := harness.Start(t, harness.Options{}).Connect(t)
	harness.Exec(t, conn, "CREATE TABLE t (a int, b text DEFAULT 'd')")
	for _, c := range []struct{ sql, data, want string }{
		{"t FROM STDIN", "1\t\\101\\x42\\\\\r\n2\t\\N\r\n\\.\r\n", `1|AB\ 2|NULL`},
		{"t FROM STDIN", "1\ta\n\\.\n\n\n", `1|a`},
		{"t (a) FROM STDIN WITH (FREEZE ON, ENCODING 'UTF8')", "1\n2", "1|d 2|d"},
		{"t (b, a) FROM STDIN (FORMAT csv, HEADER MATCH) WHERE a > 1", "\ufeffb,a\nx,1\n\"\",2\n,3\n", "2| 3|NULL"},
		{`t FROM STDIN WITH DELIMITER AS ';' NULL 'NA' CSV HEADER QUOTE '''' ESCAPE '\'`, "x\n1;'a\\';\nb'\nNA;'NA'\n", "1|a';\nb NULL|NA"},
		{"t FROM STDIN CSV FORCE NOT NULL b", "1,\n", "1|"},
		{"t FROM STDIN (FORMAT csv, FORCE_NULL (a, b))", `"",""`, "NULL|NULL"},
		{"t FROM STDIN (FORMAT csv, ENCODING 'WIN1252')", "1,\x80\xfc", "1|€ü"},
		{"t FROM STDIN ENCODING 'latin1'", "1\t\xe9", "1|é"},
		{"t FROM STDIN (FORMAT csv, ON_ERROR ignore)", "x,\n1,a\n1e99,\n2,b\n", "1|a 2|b"},
		{"t FROM STDIN (FORMAT csv, ON_ERROR ignore)", "x,\n", ""},
		{"t FROM STDIN", "", ""},
	} {
		harness.Exec(t, conn, "TRUNCATE t")
		_, err := copyIn(t, conn, "COPY "+c.sql, c.data)
		require.NoError(t, err, c.sql)
		assert.Equal(t, c.want, strings.Join(harness.Rows(t, conn, "SELECT * FROM t ORDER BY a"), " "), c.sql)
	}
	harness.Exec(t, conn, "INSERT INTO t VALUES (NULL, 'x|y')")
	assert.Equal(t, "b,a\n\"x|y\",\n", copyOut(t, conn, "COPY t (b, a) TO STDOUT CSV HEADER FORCE QUOTE *"))
	assert.Equal(t, "-|x\\|y\n", copyOut(t, conn, "COPY t TO STDOUT (DELIMITER '|', NULL '-')"))
}

func TestBadCopyLoadsNothing(t *testing.T) {
	conn := harness.Start(t, harness.Options{}).Connect(t)
	harness.Exec(t, conn, "CREATE TABLE t (a int PRIMARY KEY CHECK (a > 0), b varchar(3))")
	var good strings.Builder
	for i := range 9000 {
		fmt.Fprintf(&good, "%d,x\n", i+1)
	}
	for _, c := range []struct{ options, data, code, where string }{
		{"CSV", good.String() + "x1,y\n" + good.String() + "x2,y\n", "22P02", `COPY t, line 9001, column a: "x1"`},
		{"CSV HEADER", "a,b\n1,\"\n\"\n2,long\n", "22001", `COPY t, line 4, column b: "long"`},
		{"CSV", "1,\xff\n", "22021", "COPY t, line 1, column b: \"\ufffd\""},
		{"CSV", ",x\n", "23502", "COPY t, line 1, column a"},
		{"CSV", "1\n", "22P04", `COPY t, line 1: "1"`},
		{"CSV", "1,2,3\n", "22P04", `COPY t, line 1: "1,2,3"`},
		{"CSV", "1,\"x", "22P04", `COPY t, line 1: "1,"x"`},
		{"", "1\tx\n2\ty\r\n", "22P04", "COPY t, line 2"},
		{"(HEADER MATCH)", "b\ta\n", "22P04", "COPY t, line 1"},
		{"BINARY", "1\tx\n", "22P04", "COPY t"},
		{"(FORMAT csv, ON_ERROR ignore)", "x,y\n1\n", "22P04", `COPY t, line 2: "1"`},
		{"(FORMAT csv, ON_ERROR ignore)", ",long\n,x\n", "23502", "COPY t, line 2, column a"},
		{"CSV ENCODING 'WIN1252'", "1,\x81\n", "22P05", "COPY t, line 1: \"1,\ufffd\""},
		{"CSV", "1,x\n1,y\n", "23505", "COPY t, line 2"},
		{"CSV", "1,x\n-1,y\n", "23514", "COPY t, line 2"},
	} {
		_, err := copyIn(t, conn, "COPY t FROM STDIN "+c.options, c.data)
		var e *pgconn.PgError
		require.ErrorAs(t, err, &e)
		assert.Equal(t, []string{c.code, c.where}, []string{e.Code, e.Where}, e.Message)
	}
	broken := io.MultiReader(strings.NewReader(good.String()), iotest.ErrReader(io.ErrClosedPipe))
	_, err := conn.PgConn().CopyFrom(t.Context(), broken, "COPY t FROM STDIN CSV")
	require.Error(t, err)
	assert.Equal(t, []string{"0"}, harness.Rows(t, conn, "SELECT count(*) FROM t"))
}

func TestCopyHoldsNoLockWhileItWaits(t *testing.T) {
	server := harness.Start(t, harness.Options{})
	other := server.Connect(t)
	harness.Exec(t, other, "CREATE TABLE t (a int PRIMARY KEY)", "SET lock_timeout = '1min'")
	start := func() *pgconn.PgConn {
		conn := server.Connect(t).PgConn()
		conn.Frontend().SendParse(&pgproto3.Parse{Query: "COPY t FROM STDIN"})
		conn.Frontend().SendBind(&pgproto3.Bind{})
		conn.Frontend().SendExecute(&pgproto3.Execute{})
		conn.Frontend().SendSync(&pgproto3.Sync{})
		conn.Frontend().Send(&pgproto3.CopyData{Data: []byte("1\n2\n")})
		require.NoError(t, conn.Frontend().Flush())
		awaitMessage[*pgproto3.CopyInResponse](t, conn)
		return conn
	}
	vanishing, late := start(), start()
	require.NoError(t, vanishing.Conn().Close())
	harness.Exec(t, other, "INSERT INTO t VALUES (2)")
	late.Frontend().Send(&pgproto3.CopyDone{})
	late.Frontend().SendSync(&pgproto3.Sync{})
	require.NoError(t, late.Frontend().Flush())
	assert.Equal(t, "23505", awaitMessage[*pgproto3.ErrorResponse](t, late).Code, "it sees what came meanwhile")
	assert.Equal(t, []string{"2"}, harness.Rows(t, other, "SELECT * FROM t"))
}

func awaitMessage[T pgproto3.BackendMessage](t *testing.T, conn *pgconn.PgConn) T {
	t.Helper()
	for {
		message, err := conn.ReceiveMessage(t.Context())
		require.NoError(t, err)
		if wanted, ok := message.(T); ok {
			return wanted
		}
		_, ready := message.(*pgproto3.ReadyForQuery)
		require.False(t, ready, "the statement ended without the message")
	}
}

func TestLargeCopyKeepsValuesAndNumbersRowsInOrder(t *testing.T) {
	conn := harness.Start(t, harness.Options{}).Connect(t)
	kinds, err := os.ReadFile("testdata/copy/kinds.sql")
	require.NoError(t, err)
	const rows = 120 // of a megabyte each, so that most pass through scratch files
	harness.Exec(t, conn, string(kinds), "CREATE TABLE wide AS SELECT * EXCEPT (iv), named_struct('ab', array(u)) AS st, '' AS pad FROM kinds",
		strings.Replace(strings.Split(string(kinds), ";")[0], "kinds (", "loaded (seq bigint GENERATED ALWAYS AS IDENTITY, st struct<ab: array<uuid>>, pad text, ", 1))
	columns := strings.TrimSpace(copyOut(t, conn, "COPY (SELECT * FROM wide LIMIT 0) TO STDOUT CSV HEADER"))
	lines := strings.SplitAfter(copyOut(t, conn, "COPY wide TO STDOUT"), "\n")
	var data, want strings.Builder
	for i := range rows {
		line := strings.TrimSuffix(lines[i%3], "\n")
		fmt.Fprintf(&data, "%s%s\n", line, strings.Repeat("x", 1<<20+i))
		fmt.Fprintf(&want, "%s%d\n", line, i)
	}
	_, err = copyIn(t, conn, "COPY loaded ("+columns+") FROM STDIN", data.String())
	require.NoError(t, err)
	assert.Equal(t, want.String(), copyOut(t, conn, "COPY (SELECT "+strings.TrimSuffix(columns, "pad")+" length(pad) - 1048576 FROM loaded ORDER BY seq) TO STDOUT"))
}
