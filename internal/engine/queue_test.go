package engine

import (
	"context"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

func withOneTurn(t *testing.T, grace time.Duration) *Engine {
	e := open(t, Config{MemoryLimit: turnMemory})
	e.queue.grace = grace
	return e
}

func heavy(t *testing.T, e *Engine) *Conn {
	c := acquire(t, e)
	c.SetHeavy(true)
	return c
}

func awaitWaiter(e *Engine) {
	for e.queue.turns.TryAcquire(0) { // which fails only behind a waiter
		runtime.Gosched()
	}
}

func TestHeavyStatementsQueueAndSmallOnesPass(t *testing.T) {
	e := withOneTurn(t, time.Hour)
	started, finish := make(chan string, 3), make(chan struct{})
	call := registered(t, func(args []string) (string, bool, error) {
		started <- args[0]
		<-finish
		return "", true, nil
	})
	var group sync.WaitGroup
	first, second := heavy(t, e), heavy(t, e)
	group.Go(func() {
		_, err := query(t.Context(), first, "SELECT "+call+", 'first')", text)
		assert.NoError(t, err)
	})
	require.Equal(t, "first", <-started)

	ctx, cancel := context.WithCancel(t.Context())
	go func() { awaitWaiter(e); cancel() }()
	canceled := heavy(t, e)
	_, err := canceled.Exec(ctx, "SELECT "+call+", 'canceled')")
	requireCode(t, err, sqlerr.QueryCanceled)

	group.Go(func() {
		_, _, err := second.Store(t.Context(), "SELECT "+call+", 'second')")
		assert.NoError(t, err)
	})
	awaitWaiter(e)
	assert.EqualValues(t, 1, scalar(t, canceled, "1::BIGINT", bigint).Int)
	assert.Empty(t, started)
	close(finish)
	group.Wait()
	assert.Equal(t, "second", <-started)
}

func TestEveryEndOfAStatementFreesItsTurn(t *testing.T) {
	e := withOneTurn(t, time.Hour)
	c := acquire(t, e)
	for _, sql := range []string{"SELECT nonsense", "SELECT error('no')::BIGINT", "FROM range(3)", "FROM range(1000000)", "FROM range(5)"} {
		c.SetHeavy(true)
		if rows, err := c.Query(t.Context(), sql, []types.Type{bigint}); err == nil {
			_, _ = rows.Next(t.Context())
		}
	}
	c.Release()
	assert.True(t, e.queue.turns.TryAcquire(1))
}

func TestAResultThatNobodyReadsHoldsUpNoOther(t *testing.T) {
	e := withOneTurn(t, 0)
	var results []*Rows
	for range 3 {
		rows, err := heavy(t, e).Query(t.Context(), "FROM range(5000)", []types.Type{bigint})
		require.NoError(t, err)
		results = append(results, rows)
	}
	for _, rows := range results {
		_, err := rows.Next(t.Context())
		require.NoError(t, err)
	}
	for _, rows := range results {
		rest, err := rows.All(t.Context())
		require.NoError(t, err)
		assert.Len(t, rest, 5000-ChunkRows)
	}
}
