//go:build clients

package clients

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

func connectPgx(t *testing.T) *pgx.Conn {
	conn, err := pgx.Connect(t.Context(), start(t, "pgx").recipe)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.PgConn().Conn().Close() })
	return conn
}

func requireCode(t *testing.T, code string, err error) {
	t.Helper()
	var pgErr *pgconn.PgError
	require.ErrorAs(t, err, &pgErr)
	require.Equal(t, code, pgErr.Code, pgErr.Message)
}

// Each value goes into a table in each format, and comes back in each format.
func TestPgxTypes(t *testing.T) {
	conn := connectPgx(t)
	instant, seven := time.Date(1969, 7, 20, 20, 17, 40, 123456000, time.UTC), int32(7)
	var amount pgtype.Numeric
	require.NoError(t, amount.Scan("-12345678901234567890.0001"))
	formats := []int16{pgx.TextFormatCode, pgx.BinaryFormatCode}
	for typ, value := range map[string]any{
		"boolean": true, "smallint": int16(-32768), "int": int32(1 << 30), "bigint": int64(-1 << 63), "real": float32(0.1),
		"double precision": 1e-300, "numeric(30,4)": amount, "text": "é'\\\n😀", "varchar(5)": "abc", "char(3)": "abc",
		"bytea": []byte{0, 255, '\\'}, "date": instant.Truncate(24 * time.Hour), "timestamp without time zone": instant, "timestamptz": instant,
		"time": pgtype.Time{Microseconds: 86399999999, Valid: true}, "interval": pgtype.Interval{Months: 14, Days: -3, Microseconds: 1500000, Valid: true},
		"uuid": pgtype.UUID{Bytes: [16]byte{1, 2, 15: 255}, Valid: true}, "json": map[string]int{"a": 1}, "jsonb": map[string][]string{"a": {"b"}},
		"int[]": []*int32{&seven, nil}, "text[]": []string{"", "NULL", `a,"{b}\`}, "float8[]": []float64{}, "bytea[]": [][]byte{{0, '"'}},
	} {
		harness.Exec(t, conn, "DROP TABLE IF EXISTS t", fmt.Sprintf("CREATE TABLE t (v %s)", typ))
		insert, err := conn.PgConn().Prepare(t.Context(), "", "INSERT INTO t VALUES ($1), ($2)", nil)
		require.NoError(t, err, typ)
		oid, params := insert.ParamOIDs[0], make([][]byte, len(formats))
		for i, format := range formats {
			params[i], err = conn.TypeMap().Encode(oid, format, value, nil)
			require.NoError(t, err, typ)
		}
		require.NoError(t, conn.PgConn().ExecPrepared(t.Context(), "", params, formats, nil).Read().Err, typ)
		for _, format := range formats {
			result := conn.PgConn().ExecParams(t.Context(), "SELECT v FROM t", nil, nil, nil, []int16{format}).Read()
			require.NoError(t, result.Err, typ)
			require.Len(t, result.Rows, 2)
			assert.Equal(t, oid, result.FieldDescriptions[0].DataTypeOID, typ)
			for _, row := range result.Rows {
				got := reflect.New(reflect.TypeOf(value))
				require.NoError(t, conn.TypeMap().Scan(oid, format, row[0], got.Interface()), typ)
				if at, ok := got.Interface().(*time.Time); ok {
					*at = at.UTC()
				}
				assert.Equal(t, value, got.Elem().Interface(), "%s in format %d", typ, format)
			}
		}
	}
}

func TestPgxInfersParameters(t *testing.T) {
	conn := connectPgx(t)
	harness.Exec(t, conn, "CREATE TABLE t (id int PRIMARY KEY, name text, day date, price numeric(8,2))")
	const boolean, bigint, int4, text, date, numeric, int4s = 16, 20, 23, 25, 1082, 1700, 1007
	for sql, want := range map[string][]uint32{
		"SELECT $1":                            {text},
		"SELECT $1 = $2":                       {text, text},
		"SELECT 1 WHERE $1 LIMIT $2 OFFSET $3": {boolean, bigint, bigint},
		"SELECT 1 FROM t WHERE id = ANY($1) OR name LIKE $2":                     {int4s, text},
		"SELECT 1 FROM t WHERE day BETWEEN $1 AND $2":                            {date, date},
		"SELECT 1 FROM t WHERE id IN ($1, $2)":                                   {int4, int4},
		"SELECT 1 FROM t WHERE $1 IN (SELECT id FROM t)":                         {int4},
		"SELECT 1 FROM t WHERE (id, day) > ($1, $2)":                             {int4, date},
		"SELECT 1 FROM t WHERE $1::int IS NULL OR id = $1":                       {int4},
		"SELECT coalesce($1, id), price * $2, name || $3 FROM t":                 {int4, numeric, text},
		"SELECT CASE WHEN $1 THEN $2 ELSE day END FROM t":                        {boolean, date},
		"SELECT id FROM t UNION SELECT $1":                                       {int4},
		"SELECT ARRAY[$1, id], nullif(day, $2) FROM t":                           {int4, date},
		"SELECT count(*) FROM t HAVING count(*) > $1":                            {bigint},
		"INSERT INTO t (id, day) SELECT $1, $2":                                  {int4, date},
		"UPDATE t SET price = $2 WHERE id = $1 RETURNING $3":                     {int4, numeric, text},
		"INSERT INTO t (id) VALUES ($1) ON CONFLICT (id) DO UPDATE SET day = $2": {int4, date},
	} {
		if described, err := conn.PgConn().Prepare(t.Context(), "", sql, nil); assert.NoError(t, err, sql) {
			assert.Equal(t, want, described.ParamOIDs, sql)
		}
	}
}

func TestPgxBatchIsOneTransaction(t *testing.T) {
	conn := connectPgx(t)
	harness.Exec(t, conn, "CREATE TABLE t (id int PRIMARY KEY)")
	send := func(ids ...int) error {
		var batch pgx.Batch
		for _, id := range ids {
			batch.Queue("INSERT INTO t VALUES ($1)", id)
		}
		return conn.SendBatch(t.Context(), &batch).Close()
	}
	require.NoError(t, send(1, 2))
	requireCode(t, "23505", send(3, 1, 4))

	pipeline := conn.PgConn().StartPipeline(t.Context())
	for _, group := range [][]string{{"5", "1"}, {"6", "7"}} {
		for _, id := range group {
			pipeline.SendQueryParams("INSERT INTO t VALUES ($1)", [][]byte{[]byte(id)}, nil, nil, nil)
		}
		require.NoError(t, pipeline.Sync())
	}
	requireCode(t, "23505", pipeline.Close())
	assert.Equal(t, []string{"1", "2", "6", "7"}, harness.Rows(t, conn, "SELECT id FROM t ORDER BY id"))
}

func TestPgxCopyFrom(t *testing.T) {
	conn := connectPgx(t)
	harness.Exec(t, conn, "CREATE TABLE t (id bigint, name text)")
	n, err := conn.CopyFrom(t.Context(), pgx.Identifier{"t"}, []string{"id", "name"},
		pgx.CopyFromSlice(5000, func(i int) ([]any, error) { return []any{i, fmt.Sprint("n", i)}, nil }))
	require.NoError(t, err)
	assert.EqualValues(t, 5000, n)
	assert.Equal(t, []string{"12497500|n999"}, harness.Rows(t, conn, "SELECT sum(id), max(name) FROM t"))
}

func TestPgxCancel(t *testing.T) {
	conn := connectPgx(t)
	done := make(chan error)
	go func() {
		done <- conn.PgConn().ExecParams(t.Context(), "SELECT pg_sleep(600)", nil, nil, nil, nil).Read().Err
	}()
	for { // a request that comes before the query does nothing
		select {
		case err := <-done:
			requireCode(t, "57014", err)
			assert.Equal(t, []string{"1"}, harness.Rows(t, conn, "SELECT 1"))
			return
		case <-time.After(100 * time.Millisecond):
			require.NoError(t, conn.PgConn().CancelRequest(t.Context()))
		}
	}
}

func TestPgxStalePlanWritesNothing(t *testing.T) {
	conn := connectPgx(t)
	harness.Exec(t, conn, "CREATE TABLE t (id int)")
	for _, name := range []string{"named", ""} {
		_, err := conn.PgConn().Prepare(t.Context(), name, "INSERT INTO t (id) VALUES (1) RETURNING *", nil)
		require.NoError(t, err)
		other, err := pgx.ConnectConfig(t.Context(), conn.Config())
		require.NoError(t, err)
		harness.Exec(t, other, "ALTER TABLE t ADD COLUMN c"+name+" int")
		require.NoError(t, other.Close(t.Context()))
		requireCode(t, "0A000", conn.PgConn().ExecPrepared(t.Context(), name, nil, nil, nil).Read().Err)
		assert.Empty(t, harness.Rows(t, conn, "SELECT id FROM t"))
	}
}

func TestPgxSeesWhereColumnsComeFrom(t *testing.T) {
	conn := connectPgx(t)
	harness.Exec(t, conn, "CREATE TABLE t (a int, b text)", "CREATE VIEW v AS SELECT b FROM t")
	described, err := conn.PgConn().Prepare(t.Context(), "", "SELECT s.x, s.a, a + 1, v.b FROM (SELECT a, b AS x FROM t) s, v ORDER BY 1 LIMIT 5", nil)
	require.NoError(t, err)
	var got []string
	for _, f := range described.Fields {
		got = append(got, harness.Rows(t, conn, fmt.Sprintf("SELECT %d::regclass, %d", f.TableOID, f.TableAttributeNumber))...)
	}
	assert.Equal(t, []string{"t|2", "t|1", "-|0", "v|1"}, got)
}
