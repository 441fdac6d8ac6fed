package slt

import (
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRecordsTellRightFromWrong(t *testing.T) {
	inserted := outcome{tag: "INSERT 0 1", notices: []string{"Old rows violate it"}}
	refused := outcome{err: &pgconn.PgError{Code: "23514", Message: "Check failed", Detail: "x = 1"}}
	rows := func() outcome { return outcome{header: "a|b", rows: []string{"2|NULL", "1|x"}} }
	for _, test := range []struct {
		script string
		got    outcome
		passes bool
	}{
		{"# comment\nstatement ok\nX", inserted, true},
		{"statement ok\nX", refused, false},
		{"statement ok INSERT 0 1\nX", inserted, true},
		{"statement ok INSERT 0 2\nX", inserted, false},
		{"statement warning old ROWS\nX", inserted, true},
		{"statement warning new rows\nX", inserted, false},
		{"statement warning\nX", rows(), false},
		{"statement error 23514 X = 1\nX", refused, true},
		{"statement error 23514 other\nX", refused, false},
		{"statement error 23502\nX", refused, false},
		{"statement error 23514\nX", inserted, false},
		{"query\nX\n----\n2|NULL\n1|x\n", rows(), true},
		{"query\nX\n----\n1|x\n2|NULL", rows(), false},
		{"query\nX\n----", rows(), false},
		{"query\nX\n----", refused, false},
		{"query columns rowsort\nX\n----\na|b\n1|x\n2|NULL", rows(), true},
		{"query columns\nX\n----\na|c\n2|NULL\n1|x", rows(), false},
	} {
		records, err := parse(test.script)
		require.NoError(t, err)
		require.Len(t, records, 1)
		assert.Equal(t, test.passes, records[0].check(test.got) == nil, test.script)
	}
}

func TestMalformedScriptsAreRefused(t *testing.T) {
	for _, script := range []string{
		"", "statement ok", "statement error\nX", "query\nX", "query sorted\nX\n----", "statement ok\nX\n\nY",
		"a:\nX", "a: blocks\nX", "a: resumes statement ok", "blocks\nX\n\nresumes statement ok", "a: blocks\nX\n\na: statement ok\nY",
		"a: blocks\nX\n\nb: resumes statement ok", "a: blocks\nX\n\na: resumes statement ok\nY",
	} {
		_, err := parse(script)
		assert.Error(t, err, script)
	}
}
