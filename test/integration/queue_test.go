package integration

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"deltad/test/harness"
)

// Each statement here reads ten million values, and so needs one of at most four turns.
func TestHeavyStatementsWaitForNoCursorAndNoLock(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	holder := server.Connect(t)
	const total = "sum(a) + sum(b) + sum(c) + sum(d) + sum(e) + sum(f) + sum(g) + sum(h)"
	harness.Exec(t, holder, "CREATE TABLE sums (n BIGINT)", "INSERT INTO sums VALUES (0)",
		"CREATE TABLE big AS SELECT 1 a, 1 b, 1 c, 1 d, 1 e, 1 f, 1 g, 1 h FROM generate_series(1, 1250000)",
		"BEGIN", "UPDATE sums SET n = 1")
	var writers sync.WaitGroup
	for i := range 5 {
		harness.Exec(t, holder, fmt.Sprintf("DECLARE c%d CURSOR FOR SELECT %s FROM big", i, total))
		conn := server.Connect(t)
		writers.Go(func() {
			_, err := conn.Exec(t.Context(), "UPDATE sums SET n = n + (SELECT "+total+" FROM big)")
			assert.NoError(t, err)
		})
	}
	assert.Equal(t, []string{"10000000"}, harness.Rows(t, holder, "FETCH ALL FROM c0"))
	harness.Exec(t, holder, "COMMIT")
	writers.Wait()
	assert.Equal(t, []string{"50000001"}, harness.Rows(t, holder, "SELECT n FROM sums"))
}
