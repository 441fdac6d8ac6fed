//go:build spark

package connect

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/internal/engine"
	"deltad/internal/sql/types"
	"deltad/internal/testdata"
	"deltad/test/harness"
)

var tpcds = flag.Bool("tpcds", false, "also compare the TPC-DS queries, which takes long")

// answer is a result as a client sees it.
type answer struct {
	columns, rows []string
	err           *pgconn.PgError
}

func ask(t *testing.T, conn *pgx.Conn, sql string) (a answer) {
	reader := conn.PgConn().ExecParams(t.Context(), sql, nil, nil, nil, nil)
	fields := slices.Clone(reader.FieldDescriptions())
	result := reader.Read()
	if result.Err != nil {
		require.ErrorAs(t, result.Err, &a.err, sql)
		return a
	}
	for _, f := range fields {
		a.columns = append(a.columns, fmt.Sprintf("%s:%d(%d)", f.Name, f.DataTypeOID, f.TypeModifier))
	}
	for _, row := range result.Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cells[i] = strconv.Quote(string(cell)); cell == nil {
				cells[i] = "NULL"
			} else if f, err := strconv.ParseFloat(string(cell), 64); err == nil && fields[i].DataTypeOID == pgtype.Float8OID {
				cells[i] = strconv.FormatFloat(f, 'g', 12, 64) // the engines add in different orders
			}
		}
		a.rows = append(a.rows, strings.Join(cells, " "))
	}
	return a
}

// same compares the engines on a query, and returns the answer. The rows must also come in one order if it ends with one.
func (p pair) same(t *testing.T, sql string) answer {
	t.Helper()
	want, got := ask(t, p.local, sql), ask(t, p.spark, sql)
	if want.err != nil && got.err != nil {
		assert.Equal(t, want.err.Code, got.err.Code, "%s\n%v\n%v", sql, want.err, got.err)
		return want
	}
	if !strings.Contains(strings.ToUpper(sql[strings.LastIndex(sql, ")")+1:]), "ORDER BY") {
		slices.Sort(want.rows)
		slices.Sort(got.rows)
	}
	assert.Equal(t, want, got, sql)
	return want
}

// generate loads the tables that one of DuckDB's generators makes.
func (p pair) generate(t *testing.T, call string) {
	duck, err := engine.Open(t.Context(), engine.Config{ScratchDir: p.External})
	require.NoError(t, err)
	defer duck.Close()
	conn, err := duck.Acquire(t.Context())
	require.NoError(t, err)
	defer conn.Release()
	_, err = conn.Exec(t.Context(), call)
	require.NoError(t, err)
	rows, err := conn.Query(t.Context(), "SHOW TABLES", []types.Type{types.Of(types.Text)})
	require.NoError(t, err)
	tables, err := rows.All(t.Context())
	require.NoError(t, err)
	for _, table := range tables {
		name := table[0].Text
		file := filepath.Join(p.External, name+".parquet")
		_, err = conn.Exec(t.Context(), fmt.Sprintf("COPY %s TO '%s'", name, file))
		require.NoError(t, err)
		harness.Exec(t, p.local, fmt.Sprintf("CREATE TABLE %s AS SELECT * FROM parquet.`%s`", name, file))
	}
}

func eachQuery(t *testing.T, suite string, test func(t *testing.T, sql string)) (count int) {
	data, err := os.ReadFile(testdata.Path(t, "tpc-queries.jsonl"))
	require.NoError(t, err)
	for line := range bytes.Lines(data) {
		var q struct {
			Suite, SQL string
			Number     int
		}
		if require.NoError(t, json.Unmarshal(line, &q)); q.Suite == suite {
			count++
			t.Run(strconv.Itoa(q.Number), func(t *testing.T) { test(t, q.SQL) })
		}
	}
	return count
}

func TestTPCH(t *testing.T) {
	p := start(t)
	p.generate(t, "CALL dbgen(sf = 0.02)")
	require.Equal(t, 22, eachQuery(t, "tpch", func(t *testing.T, sql string) {
		p.requireSpark(t, sql)
		want := ask(t, p.local, sql)
		require.NotEmpty(t, want.rows)
		require.Equal(t, want, ask(t, p.spark, sql))
	}))
}

// TestTPCDS lets Spark refuse a query, and takes the rows in any order, since these queries leave ties.
func TestTPCDS(t *testing.T) {
	if !*tpcds {
		t.Skip("ask for it with -tpcds")
	}
	p := start(t)
	p.generate(t, "CALL dsdgen(sf = 0.1)")
	eachQuery(t, "tpcds", func(t *testing.T, sql string) {
		want, got := ask(t, p.local, sql), ask(t, p.spark, sql)
		if got.err != nil && got.err.Code == "0A000" {
			t.Skip(got.err)
		}
		slices.Sort(want.rows)
		slices.Sort(got.rows)
		require.Equal(t, want, got)
	})
}

// TestSameMeaning runs a file of one statement a line. Queries are compared, and the rest is run on both connections
// if it is a SET, and else on the server's own engine, whose answers other suites compare with PostgreSQL's.
func TestSameMeaning(t *testing.T) {
	script, err := os.ReadFile("testdata/queries.sql")
	require.NoError(t, err)
	p := start(t)
	for line := range strings.Lines(string(script)) {
		switch sql, code, fails := strings.Cut(strings.TrimSpace(line), " ==> "); {
		case sql == "" || strings.HasPrefix(sql, "--"):
		case strings.HasPrefix(sql, "SET"):
			harness.Exec(t, p.spark, sql)
			harness.Exec(t, p.local, sql)
		case !strings.HasPrefix(sql, "SELECT") && !strings.HasPrefix(sql, "WITH"):
			harness.Exec(t, p.local, sql)
		case code == "0A000":
			assert.Nil(t, ask(t, p.local, sql).err, sql)
			if failure := ask(t, p.spark, sql).err; assert.NotNil(t, failure, sql) {
				assert.Equal(t, code, failure.Code, "%s: %v", sql, failure)
			}
		default:
			if failure := ask(t, p.spark, "EXPLAIN "+sql).err; !assert.Nil(t, failure, sql) {
				continue
			}
			p.requireSpark(t, sql)
			if failure := p.same(t, sql).err; assert.Equal(t, fails, failure != nil, "%s: %v", sql, failure) && fails {
				assert.Equal(t, code, failure.Code, sql)
			}
		}
	}
}

func TestTablesArePinned(t *testing.T) {
	p := start(t)
	harness.Exec(t, p.local, "CREATE TABLE t (n int) TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 0 hours')", "INSERT INTO t VALUES (1)")
	harness.Exec(t, p.spark, "BEGIN ISOLATION LEVEL REPEATABLE READ", "SHOW TABLES")
	harness.Exec(t, p.local, "INSERT INTO t VALUES (2)")
	assert.Equal(t, []string{"1"}, harness.Rows(t, p.spark, "SELECT sum(n) FROM t"))
	harness.Exec(t, p.spark, "COMMIT")
	assert.Equal(t, []string{"3|1"}, harness.Rows(t, p.spark, "SELECT sum(n), (SELECT sum(n) FROM t VERSION AS OF 1) FROM t"))
}

func TestPathsStayText(t *testing.T) {
	p := start(t)
	for i, name := range []string{"a b", "q`x'y", "p%41", "x[1]*", "${HOME}", "a:b"} {
		harness.Exec(t, p.spark, fmt.Sprintf("CREATE TABLE t%d (n bigint GENERATED ALWAYS AS IDENTITY, s text) LOCATION '%s'", i, strings.ReplaceAll(filepath.Join(p.External, name), "'", "''")),
			fmt.Sprintf("INSERT INTO t%d (s) SELECT '${env:HOME}' FROM range(2)", i))
		assert.Equal(t, []string{`"1" "${env:HOME}"`, `"2" "${env:HOME}"`}, p.same(t, fmt.Sprintf("SELECT * FROM t%d", i)).rows)
	}
}

func TestResultsStream(t *testing.T) {
	p := start(t)
	rows, err := p.spark.Query(t.Context(), "SELECT id, 'row ' || id FROM range($1) ORDER BY id", 300_000)
	require.NoError(t, err)
	var id, next int64
	var text string
	_, err = pgx.ForEachRow(rows, []any{&id, &text}, func() error {
		if next++; id != next-1 || text != fmt.Sprint("row ", id) {
			return fmt.Errorf("row %d is %d, %q", next-1, id, text)
		}
		return nil
	})
	require.NoError(t, err)
	assert.EqualValues(t, 300_000, next)

	harness.Exec(t, p.spark, "BEGIN", "DECLARE c CURSOR FOR SELECT id FROM range(10000) ORDER BY id", "MOVE 4999 FROM c")
	assert.Equal(t, []string{"45"}, harness.Rows(t, p.spark, "SELECT sum(id) FROM range(10)"))
	assert.Equal(t, []string{"4999", "5000"}, harness.Rows(t, p.spark, "FETCH 2 FROM c"))
	harness.Exec(t, p.spark, "COMMIT")
}

func TestCancelReachesTheCluster(t *testing.T) {
	p := start(t)
	harness.Exec(t, p.local, "CREATE TABLE t (n bigint)")
	const endless = "SELECT count(*) FROM range(1000000000000000) WHERE id % 7 = 9 - id"
	working := func() bool { return len(get(application+`/executors`).Get(`#(activeTasks>0)#`).Array()) == 2 }
	idle := func() bool { return get(application+`/executors`).Get(`#(activeTasks==0)#|#`).Int() == 3 }
	for _, sql := range []string{endless, "INSERT INTO t " + endless} {
		failed := make(chan error, 1)
		go func() {
			_, err := p.spark.Exec(context.WithoutCancel(t.Context()), sql)
			failed <- err
		}()
		require.Eventually(t, working, time.Minute, 100*time.Millisecond)
		require.NoError(t, p.spark.PgConn().CancelRequest(t.Context()))
		failure, _ := errors.AsType[*pgconn.PgError](<-failed)
		require.NotNil(t, failure)
		assert.Equal(t, "57014", failure.Code)
		require.Eventually(t, idle, time.Minute, 100*time.Millisecond)
	}
	assert.Equal(t, []string{"0"}, harness.Rows(t, p.spark, "SELECT count(*) FROM t"))
	assert.Empty(t, p.strays(t, "t"))
}
