package integration

import (
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"deltad/test/harness"
)

func TestSequencesGiveNoValueTwiceAcrossServersAndCrashes(t *testing.T) {
	t.Parallel()
	steady := harness.Start(t, harness.Options{})
	harness.Exec(t, steady.Connect(t), "CREATE SEQUENCE s")
	var values []string
	for range 3 {
		doomed := harness.StartProcess(t, steady.Options)
		var drawers sync.WaitGroup
		drawn := make([][]string, 4)
		for n, server := range []*harness.Server{steady, steady, &doomed.Server, &doomed.Server} {
			conn := server.Connect(t)
			drawers.Go(func() {
				for range 10 {
					drawn[n] = append(drawn[n], harness.Rows(t, conn, "SELECT nextval('s') FROM generate_series(1, 7)")...)
				}
			})
		}
		drawers.Wait()
		doomed.Kill()
		values = append(values, slices.Concat(drawn...)...)
	}
	slices.Sort(values)
	assert.Len(t, slices.Compact(values), 3*4*10*7)
}

func TestSetvalReachesOtherServersAndAStopLeavesNoGap(t *testing.T) {
	t.Parallel()
	first := harness.Start(t, harness.Options{})
	a, b := first.Connect(t), harness.Start(t, first.Options).Connect(t)
	harness.Exec(t, a, "CREATE TABLE t (id serial PRIMARY KEY)", "INSERT INTO t DEFAULT VALUES")
	harness.Exec(t, b, "SELECT setval('t_id_seq', 1000)")
	assert.Equal(t, []string{"1001"}, harness.Rows(t, a, "INSERT INTO t DEFAULT VALUES RETURNING id"))
	first.Stop()
	assert.Equal(t, []string{"1002"}, harness.Rows(t, b, "INSERT INTO t DEFAULT VALUES RETURNING id"))
}
