package integration

import (
	"errors"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"deltad/test/harness"
)

// These tests need no Spark. Those that do are in test/spark/connect.

// mockSpark answers each request of Spark Connect with one reply. Both are in their JSON form.
type mockSpark func(method string, request gjson.Result) (reply string, err error)

func (answer mockSpark) serve(t *testing.T) (remote string) {
	message := func(name string) proto.Message {
		kind, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName("spark.connect." + name))
		assert.NoError(t, err)
		return kind.New().Interface()
	}
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		path, _ := grpc.MethodFromServerStream(stream)
		method := path[strings.LastIndex(path, "/")+1:]
		request, reply := message(method+"Request"), message(method+"Response")
		if err := stream.RecvMsg(request); err != nil {
			return err
		}
		text, err := answer(method, gjson.Parse(protojson.Format(request)))
		if err != nil {
			return err
		}
		send := func(text string) error {
			return errors.Join(protojson.Unmarshal([]byte(text), reply), stream.SendMsg(reply))
		}
		if err := send(text); err != nil || method != "ExecutePlan" {
			return err
		}
		return send(`{"resultComplete": {}}`)
	}))
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return "sc://" + listener.Addr().String()
}

func onMockSpark(t *testing.T, answer mockSpark) (*harness.Server, *pgx.Conn) {
	server := harness.Start(t, harness.Options{Spark: answer.serve(t)})
	conn := server.Connect(t)
	harness.Exec(t, conn, "CREATE TABLE t (n int)", "INSERT INTO t VALUES (1)", "SET deltad.engine = 'spark'")
	return server, conn
}

func requireFailure(t *testing.T, conn *pgx.Conn, sql, code, text string) {
	t.Helper()
	_, err := conn.Exec(t.Context(), sql)
	failure, ok := errors.AsType[*pgconn.PgError](err)
	require.True(t, ok, "%s: %v", sql, err)
	require.Equal(t, code, failure.Code, "%s: %v", sql, err)
	require.Contains(t, failure.Message+" "+failure.Hint, text, sql)
}

func TestSparkNeedsACluster(t *testing.T) {
	server := harness.Start(t, harness.Options{})
	requireFailure(t, server.Connect(t), "SET deltad.engine = 'spark'", "55000", "--spark")
	requireFailure(t, server.Connect(t), "SELECT set_config('deltad.engine', 'spark', false)", "55000", "--spark")
	_, err := pgx.Connect(t.Context(), server.URL()+"&deltad.engine=spark")
	require.ErrorContains(t, err, "55000")
}

func TestUnreachableSparkFailsOnlyItsStatements(t *testing.T) {
	_, conn := onMockSpark(t, func(string, gjson.Result) (string, error) { return "", status.Error(codes.Unavailable, "down") })
	for _, sql := range []string{"SELECT * FROM t", "INSERT INTO t SELECT n FROM t", "CREATE TABLE u AS SELECT * FROM t", "COPY t TO STDOUT", "UPDATE t SET n = 2"} {
		requireFailure(t, conn, sql, "58030", "cannot reach Spark at 127.0.0.1:")
	}
	harness.Exec(t, conn, "INSERT INTO t VALUES (2)", "UPDATE t SET n = n * 10 WHERE gcd(n, 1) = 1") // which Spark lacks
	assert.Equal(t, []string{"t|1"}, harness.Rows(t, conn, "SELECT tablename, 1 FROM pg_tables WHERE schemaname = 'default'"))
	harness.Exec(t, conn, "RESET deltad.engine")
	assert.Equal(t, []string{"30"}, harness.Rows(t, conn, "SELECT sum(n) FROM t"))
}

func TestWhatNeverReachesSpark(t *testing.T) {
	server, conn := onMockSpark(t, func(method string, _ gjson.Result) (string, error) {
		t.Errorf("the cluster got a %s", method)
		return "{}", nil
	})
	explained := func(sql string) string { return strings.Join(harness.Rows(t, conn, "EXPLAIN "+sql), "\n") }
	assert.Regexp(t, "Engine: Spark at 127.0.0.1:\\d+\n  Scan of .*t at version 1: 1 of 1 files\n  Remote SQL: SELECT .* FROM delta.`file:/.*` VERSION AS OF 1", explained("SELECT * FROM t"))
	assert.Contains(t, explained("INSERT INTO t SELECT * FROM t VERSION AS OF 0"), "VERSION AS OF 0")
	assert.Contains(t, explained("DELETE FROM t WHERE n = 1"), "_metadata.file_path")
	for _, sql := range []string{"SELECT 1", "SELECT * FROM pg_class", "DELETE FROM t WHERE gcd(n, 2) = 1", "INSERT INTO t VALUES ((SELECT max(n) FROM t))"} {
		assert.Regexp(t, "Engine: .*this server", explained(sql), sql)
	}
	harness.Exec(t, conn, "CREATE TEMP TABLE mine (n int)", "ALTER TABLE t SET TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')",
		"CREATE TABLE tracked (n int) TBLPROPERTIES ('delta.enableRowTracking' = 'true')")
	for sql, reason := range map[string]string{
		"SELECT gcd(n, 2) FROM t":               "gcd with these arguments is not supported on Spark",
		"SELECT n * interval '1 day' FROM t":    "a column of type interval",
		"SELECT * FROM t, pg_class":             "the system catalogs",
		"SELECT * FROM table_changes('t', 2)":   "table_changes",
		"SELECT _metadata.row_id FROM tracked":  "_metadata",
		"SELECT * FROM mine":                    "temporary table",
		"INSERT INTO mine SELECT * FROM t":      "temporary table",
		"EXPLAIN ANALYZE INSERT INTO t TABLE t": "EXPLAIN ANALYZE",
		"EXPLAIN ANALYZE SELECT * FROM t":       "EXPLAIN ANALYZE",
	} {
		requireFailure(t, conn, sql, "0A000", reason)
	}
	for _, change := range []string{"INSERT INTO t VALUES (2)", "DELETE FROM t", "ALTER TABLE t ADD COLUMN m int"} {
		harness.Exec(t, conn, "BEGIN", change)
		requireFailure(t, conn, "SELECT * FROM t", "0A000", "uncommitted changes")
		harness.Exec(t, conn, "ROLLBACK")
	}

	harness.Exec(t, conn, "CREATE USER test SUPERUSER PASSWORD 'secret'", "CREATE USER reader PASSWORD 'secret'", "CREATE TABLE shown (n int)",
		"GRANT SELECT ON shown TO reader")
	reader := server.ConnectAs(t, "reader", "secret")
	harness.Exec(t, reader, "SET deltad.engine = 'spark'")
	for _, sql := range []string{"SELECT * FROM t", "EXPLAIN SELECT * FROM t", "INSERT INTO shown SELECT * FROM shown"} {
		requireFailure(t, reader, sql, "42501", "permission denied")
	}
}

func TestRowsThatSparkWroteElsewhereAreMissed(t *testing.T) {
	for reply, text := range map[string]string{
		`{"observedMetrics": [{"name": "written", "values": [{"long": 5}]}]}`: "wrote 5 rows",
		"{}": "did not say how many rows",
	} {
		_, conn := onMockSpark(t, func(method string, _ gjson.Result) (string, error) {
			if method == "ExecutePlan" {
				return reply, nil
			}
			return "{}", nil
		})
		requireFailure(t, conn, "INSERT INTO t SELECT id FROM range(5)", "58030", text)
		assert.Equal(t, []string{"1"}, harness.Rows(t, conn, "SELECT max(version) FROM (DESCRIBE HISTORY t) h"))
	}
}

// A query must run in the very session that has the settings, even after Spark has ended the one before.
func TestEndedSparkSessionIsReplaced(t *testing.T) {
	var mu sync.Mutex
	var ended, current string
	_, conn := onMockSpark(t, func(method string, request gjson.Result) (string, error) {
		mu.Lock()
		defer mu.Unlock()
		switch session := request.Get("sessionId").String(); {
		case session == ended:
			return "", status.Error(codes.Internal, "[INVALID_HANDLE.SESSION_CLOSED] The handle is invalid.")
		case method == "Config":
			current = session
			assert.Equal(t, "UTC", request.Get(`operation.set.pairs.#(key=="spark.sql.session.timeZone").value`).String())
			return `{"serverSideSessionId": "for ` + session + `"}`, nil
		case method == "ExecutePlan":
			assert.Equal(t, "for "+current, request.Get("clientObservedServerSideSessionId").String())
			ended = session
		}
		return "{}", nil
	})
	for range 3 {
		assert.Empty(t, harness.Rows(t, conn, "SELECT * FROM t"))
	}
}
