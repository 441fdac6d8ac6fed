package slt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
)

// Protocol is how statements are sent.
type Protocol string

// The protocols. Extended describes each statement and then executes it, as drivers do.
const (
	Simple   Protocol = "simple"
	Extended Protocol = "extended"
)

// Run runs the script in a file against the server at url, and reports every record that fails.
func Run(t *testing.T, path, url, external string, protocol Protocol) {
	t.Helper()
	script, err := os.ReadFile(path)
	require.NoError(t, err)
	records, err := parse(strings.ReplaceAll(string(script), "$EXT", external))
	require.NoError(t, err, path)

	all := &sessions{t: t, url: url, protocol: protocol, named: map[string]*session{}}
	defer all.close()
	for _, r := range records {
		where, s := fmt.Sprintf("%s:%d\n%s", path, r.line, r.sql), all.get(r.session)
		if !r.resumes {
			require.NoError(t, all.stillBlocked(), "before %s", where)
			s.start(r)
		}
		if r.expect == blocks {
			require.NoError(t, all.awaitBlocked(s), where)
			continue
		}
		got, err := s.finish()
		require.NoError(t, err, where)
		if err := r.check(got); err != nil {
			t.Errorf("%s\n%v", where, err)
		}
		require.False(t, s.conn.IsClosed(), "the connection ended")
	}
}

type outcome struct {
	err     error
	tag     string
	header  string
	rows    []string
	notices []string
}

// send returns the outcome of the last statement in sql.
func (p Protocol) send(ctx context.Context, conn *pgconn.PgConn, sql string) (got outcome) {
	if p == Extended {
		if _, got.err = conn.Prepare(ctx, "", sql, nil); got.err != nil {
			return got
		}
		return read(conn.ExecPrepared(ctx, "", nil, nil, nil))
	}
	results := conn.Exec(ctx, sql)
	for results.NextResult() {
		got = read(results.ResultReader())
	}
	got.err = results.Close()
	return got
}

func read(result *pgconn.ResultReader) (got outcome) {
	for result.NextRow() {
		var cells []string
		for _, value := range result.Values() {
			if value == nil {
				value = []byte("NULL")
			}
			cells = append(cells, string(value))
		}
		got.rows = append(got.rows, cmp.Or(strings.Join(cells, "|"), "(empty)"))
	}
	var names []string
	for _, field := range result.FieldDescriptions() {
		names = append(names, field.Name)
	}
	tag, err := result.Close()
	got.header, got.tag, got.err = strings.Join(names, "|"), tag.String(), err
	return got
}

func (r record) check(got outcome) error {
	mentions := func(text string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(r.text)) }
	failure, failed := errors.AsType[*pgconn.PgError](got.err)
	switch {
	case r.expect == fails && failed && failure.Code == r.code && mentions(failure.Message+" "+failure.Detail):
		return nil
	case r.expect == fails && got.err == nil:
		return fmt.Errorf("want error %s %s, got %s", r.code, r.text, got.tag)
	case r.expect == fails:
		return fmt.Errorf("want error %s %s, got %w", r.code, r.text, got.err)
	case got.err != nil:
		return got.err
	case r.expect == succeeds && r.text != "" && got.tag != r.text:
		return fmt.Errorf("want tag %s, got %s", r.text, got.tag)
	case r.expect == warns && !slices.ContainsFunc(got.notices, mentions):
		return fmt.Errorf("want a notice with %q, got %q", r.text, got.notices)
	case r.expect == returns:
		return r.checkRows(got)
	}
	return nil
}

func (r record) checkRows(got outcome) error {
	want, rows, first := slices.Clone(r.rows), got.rows, 0
	if r.columns {
		rows, first = slices.Insert(rows, 0, got.header), 1
	}
	if r.rowsort && len(want) > first {
		slices.Sort(want[first:])
		slices.Sort(rows[first:])
	}
	// Joined, so that a value may span lines.
	if want, got := strings.Join(want, "\n"), strings.Join(rows, "\n"); want != got {
		return fmt.Errorf("want:\n%s\ngot:\n%s", want, got)
	}
	return nil
}
