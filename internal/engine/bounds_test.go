package engine

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

func TestACallThatDoesNotStopIsLeftBehind(t *testing.T) {
	for name, run := range map[string]func(context.Context, *Conn, string) error{
		"while planning": func(ctx context.Context, c *Conn, call string) error {
			_, err := query(ctx, c, "SELECT "+call+", 'x')", text)
			return err
		},
		"while reading": func(ctx context.Context, c *Conn, call string) error {
			_, err := query(ctx, c, "SELECT "+call+", i::VARCHAR) FROM range(9) t(i)", text)
			return err
		},
		"while storing": func(ctx context.Context, c *Conn, call string) error {
			_, _, err := c.Store(ctx, "SELECT "+call+", i::VARCHAR) FROM range(9) t(i)")
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := open(t, Config{})
			ctx, cancel := context.WithCancel(t.Context())
			unblock := make(chan struct{})
			call := registered(t, func([]string) (string, bool, error) {
				cancel()
				<-unblock
				return "", true, nil
			})
			c := acquire(t, e)
			requireCode(t, run(ctx, c, call), sqlerr.QueryCanceled)
			c.Release()
			assert.False(t, e.Renew(t.Context()), "the connection is still at work")
			close(unblock)
			require.Eventually(t, func() bool { return e.Renew(t.Context()) }, time.Minute, 10*time.Millisecond)
		})
	}
}

func TestLargeValuesOfManyRowsStayWithinTheAllowance(t *testing.T) {
	before := allow(0)
	e := open(t, Config{MemoryLimit: 64 << 20})
	c := acquire(t, e)
	megabyte := strings.Repeat("x", 1<<20)
	call := registered(t, func([]string) (string, bool, error) { return megabyte, true, nil })
	for _, size := range []string{"strlen(repeat('x', 1000000 + i))", "len(range(200000 + i))", "strlen(" + call + ", i::VARCHAR))"} {
		_, err := query(t.Context(), c, "SELECT max("+size+") FROM range(2048) t(i)", bigint)
		assert.Equal(t, valuesTooLarge, requireCode(t, err, sqlerr.OutOfMemory).Message, size)
		assert.Positive(t, scalar(t, c, "max("+size+") FROM range(20) t(i)", bigint).Int)
	}
	c.Release()
	e.Close()
	assert.Equal(t, before, allow(0), "all that was counted is given back, and no more")
}

func TestSizedPassesValuesOn(t *testing.T) {
	rows, err := query(t.Context(), acquire(t, open(t, Config{})), "SELECT "+Sized+"(nullif(repeat('ab', i % 50), '')) FROM range(5000) t(i)", text)
	require.NoError(t, err)
	require.Len(t, rows, 5000)
	for i, row := range rows {
		require.Equal(t, types.Value{Type: text, Text: strings.Repeat("ab", i%50), Null: i%50 == 0}, row[0])
	}
}
