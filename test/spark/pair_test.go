//go:build spark

package spark

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

// engine runs a statement of Spark SQL.
type engine struct {
	name string
	run  func(sql string) ([][]string, error)
}

// pair is a server and Spark, which both know one table as t.
type pair struct {
	t             *testing.T
	conn          *pgx.Conn
	path          string
	spark, deltad engine
}

func newPair(t *testing.T) *pair {
	server := harness.Start(t, harness.Options{Dialect: "spark"})
	p := &pair{t: t, conn: server.Connect(t), path: filepath.Join(server.External, "t")}
	p.spark = engine{"spark", func(sql string) ([][]string, error) { return ask(request{SQL: sql}) }}
	p.deltad = engine{"deltad", p.query}
	t.Cleanup(func() { p.exec(p.spark, "DROP TABLE IF EXISTS t") })
	return p
}

// bothWays runs a test with each engine as the one that creates the table.
func bothWays(t *testing.T, test func(p *pair, creator, other engine)) {
	t.Run("from_spark", func(t *testing.T) { p := newPair(t); test(p, p.spark, p.deltad) })
	t.Run("from_deltad", func(t *testing.T) { p := newPair(t); test(p, p.deltad, p.spark) })
}

// query runs a statement in the server, and casts the values of a query to strings as the peer does.
func (p *pair) query(sql string) ([][]string, error) {
	ctx, conn := p.t.Context(), p.conn.PgConn()
	if !strings.HasPrefix(sql, "SELECT") && !strings.HasPrefix(sql, "WITH") {
		return nil, conn.Exec(ctx, sql).Close()
	}
	described, err := conn.Prepare(ctx, "", sql, nil)
	if err != nil {
		return nil, err
	}
	var names, casts []string
	for i := range described.Fields {
		names, casts = append(names, fmt.Sprint("c", i)), append(casts, fmt.Sprintf("coalesce(CAST(c%d AS STRING), 'NULL')", i))
	}
	sql = fmt.Sprintf("SELECT %s FROM (%s) q(%s)", strings.Join(casts, ", "), sql, strings.Join(names, ", "))
	result := conn.ExecParams(ctx, sql, nil, nil, nil, nil).Read()
	rows := make([][]string, len(result.Rows))
	for i, row := range result.Rows {
		for _, cell := range row {
			rows[i] = append(rows[i], string(cell))
		}
	}
	return rows, result.Err
}

// at is the LOCATION clause of t.
func (p *pair) at() string { return " LOCATION '" + p.path + "' " }

func (p *pair) attach(e engine) { p.exec(e, "CREATE TABLE t USING DELTA"+p.at()) }

func (p *pair) exec(e engine, statements ...string) {
	p.t.Helper()
	for _, sql := range statements {
		p.rows(e, sql)
	}
}

// rows returns the sorted rows of a statement that must succeed, with | between their values.
func (p *pair) rows(e engine, sql string) []string {
	p.t.Helper()
	rows, err := e.run(sql)
	require.NoError(p.t, err, "%s: %s", e.name, sql)
	return lines(rows)
}

func lines(rows [][]string) (joined []string) {
	for _, row := range rows {
		joined = append(joined, strings.Join(row, "|"))
	}
	slices.Sort(joined)
	return joined
}

// agree checks that a query has rows, and the same in both engines.
func (p *pair) agree(sql string) []string {
	p.t.Helper()
	want := p.rows(p.spark, sql)
	assert.NotEmpty(p.t, want, sql)
	assert.Equal(p.t, want, p.rows(p.deltad, sql), sql)
	return want
}

func (p *pair) refuses(e engine, sql, reason string) {
	p.t.Helper()
	_, err := e.run(sql)
	if assert.Error(p.t, err, "%s: %s", e.name, sql) {
		assert.Regexp(p.t, "(?i)"+reason, err.Error(), "%s: %s", e.name, sql)
	}
}

// cases returns the lines of a file of testdata, without blanks and comments.
func cases(t *testing.T, name string) []string {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return slices.DeleteFunc(strings.Split(string(text), "\n"), func(line string) bool { return line == "" || strings.HasPrefix(line, "--") })
}
