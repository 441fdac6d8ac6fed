//go:build stores

package stores

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/deltars"
	"deltad/test/harness"
)

const wideRows = 130_000 // two row groups

// wideValue is a value of a column that does not compress.
func wideValue(n, column int64) int64 { return n * (2654435761 + 2000006*column) % 2147483647 }

func wideSQL(column int) string {
	return fmt.Sprintf("CAST(n * %d %% 2147483647 AS INT)", 2654435761+2000006*column)
}

func wideColumns(count int) string {
	var list []string
	for i := range count {
		list = append(list, fmt.Sprintf("%s AS c%d", wideSQL(i), i))
	}
	return strings.Join(list, ", ")
}

var wideSeries = fmt.Sprintf(" FROM generate_series(1, %d) AS s(n)", wideRows)

func wideSum(columns ...int64) []string {
	var sum int64
	for _, column := range columns {
		for n := range int64(wideRows) {
			sum += wideValue(n+1, column)
		}
	}
	return []string{strconv.FormatInt(sum, 10)}
}

// meter is a server whose reads of data files are counted.
type meter struct {
	server  *harness.Server
	conn    *pgx.Conn
	fetched atomic.Int64
}

func startMeter(t *testing.T, c *cloud) *meter {
	m, options := new(meter), c.options(t)
	throughProxy(t, &options).set(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.Method == http.MethodGet && kindOf(r) == "data" {
			w = countingWriter{w, &m.fetched}
		}
		store.ServeHTTP(w, r)
	})
	m.server = harness.Start(t, options)
	m.conn = m.server.Connect(t)
	return m
}

type countingWriter struct {
	http.ResponseWriter
	total *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.total.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

func (m *meter) restart(t *testing.T, cold bool) {
	m.server.Stop()
	options := m.server.Options
	if cold {
		options.Scratch = ""
	}
	m.server = harness.Start(t, options)
	m.conn = m.server.Connect(t)
}

// sixteenths checks a query's rows, and returns how many sixteenths of table t's bytes it fetched.
func (m *meter) sixteenths(t *testing.T, sql string, want []string) float64 {
	size, err := strconv.ParseFloat(harness.Rows(t, m.conn, `SELECT "sizeInBytes" FROM (DESCRIBE DETAIL t)`)[0], 64)
	require.NoError(t, err)
	m.fetched.Store(0)
	assert.Equal(t, want, harness.Rows(t, m.conn, sql), sql)
	t.Logf("%d of %.0f bytes: %s", m.fetched.Load(), size, sql)
	return 16 * float64(m.fetched.Load()) / size
}

func TestSparseCopiesFetchTheColumnsThatAreRead(t *testing.T) {
	onEachCloud(t, func(t *testing.T, c *cloud) {
		m := startMeter(t, c)
		for _, mapping := range []string{"none", "name", "id"} {
			harness.Exec(t, m.conn, "DROP TABLE IF EXISTS t", fmt.Sprintf("CREATE TABLE t TBLPROPERTIES ('delta.columnMapping.mode' = '%s', "+
				"'delta.enableDeletionVectors' = true, 'delta.enableRowTracking' = true) AS SELECT %s, named_struct('c0', %s, 'list', ARRAY[%s]) AS nested%s",
				mapping, wideColumns(14), wideSQL(14), wideSQL(15), wideSeries))
			m.restart(t, true)
			assert.InDelta(t, 2, m.sixteenths(t, "SELECT sum(c3) + sum(c9) FROM t", wideSum(3, 9)), 0.4)
			assert.InDelta(t, 1, m.sixteenths(t, "WITH w AS (SELECT * FROM t) SELECT sum(c4) FROM (SELECT * FROM w UNION ALL SELECT * FROM w) u", wideSum(4, 4)), 0.2)
			m.restart(t, false)
			assert.Zero(t, m.sixteenths(t, "SELECT sum(c4) + sum(c9) FROM t", wideSum(4, 9)))
			assert.InDelta(t, 2, m.sixteenths(t, "SELECT sum((nested).c0) + sum((nested).list[1]) FROM t", wideSum(14, 15)), 0.4)
			// These find their rows by one column, and then need the others.
			harness.Exec(t, m.conn, fmt.Sprintf("UPDATE t SET c0 = 0 WHERE c1 = %d", wideValue(7, 1)))
			m.restart(t, true)
			harness.Exec(t, m.conn, "ALTER TABLE t SET TBLPROPERTIES ('delta.enableDeletionVectors' = false)",
				fmt.Sprintf("UPDATE t SET c0 = 0 WHERE c1 = %d", wideValue(8, 1)))
			m.sixteenths(t, "SELECT sum(c2) + sum(c13) + sum((nested).c0) FROM t", wideSum(2, 13, 14))
		}
	})
}

// The engine keeps the bytes that it has read, and may have read across a hole.
func TestSparseCopiesFillWhileTheyAreRead(t *testing.T) {
	c := startMinIO(t)
	m := startMeter(t, c)
	location := m.server.External + "/t"
	harness.Exec(t, m.conn, "CREATE TABLE t LOCATION '"+location+"' AS SELECT "+wideColumns(16)+wideSeries+" WHERE n <= 50000")
	_, err := deltars.Start(t, c.variables...).Do(deltars.Request{Action: "append", Path: location, SQL: "SELECT " + wideColumns(16) + wideSeries + " WHERE n > 50000"})
	require.NoError(t, err)
	sum := func(columns ...int64) string {
		var terms []string
		for _, column := range columns {
			terms = append(terms, fmt.Sprintf("sum(c%d)", column))
		}
		return "SELECT " + strings.Join(terms, " + ") + " FROM t"
	}
	all := []int64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
	m.restart(t, true)
	most := m.sixteenths(t, sum(all[1:]...), wideSum(all[1:]...))
	assert.InDelta(t, 16, most+m.sixteenths(t, sum(all...), wideSum(all...)), 0.001)

	m.restart(t, true)
	m.fetched.Store(0)
	var group sync.WaitGroup
	for worker := range int64(4) {
		conn := m.server.Connect(t)
		group.Go(func() {
			for _, columns := range [][]int64{{worker}, {worker + 4, worker + 6}, {worker + 5, 15 - worker}, all} {
				assert.Equal(t, wideSum(columns...), harness.Rows(t, conn, sum(columns...)))
			}
		})
	}
	group.Wait()
	assert.Equal(t, harness.Rows(t, m.conn, `SELECT "sizeInBytes" FROM (DESCRIBE DETAIL t)`)[0], strconv.FormatInt(m.fetched.Load(), 10), "no byte twice")
}
