package exec

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/internal/sqlerr"
	"deltad/objectstore"
	"deltad/objectstore/storetest"
)

const beginSnapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT n FROM first"

// twoNodes returns two servers on a warehouse with the tables first, x and y. The reader has read none of them.
func twoNodes(t *testing.T) (reader, writer *node, readerStore *storetest.Faulty) {
	warehouse := t.TempDir()
	readerStore = storetest.NewFaulty(objectstore.NewLocal())
	reader, writer = startNode(t, warehouse, readerStore), startNode(t, warehouse, objectstore.NewLocal())
	t.Cleanup(reader.stop)
	t.Cleanup(writer.stop)
	for _, name := range []string{"first", "x", "y"} {
		writer.must("CREATE TABLE " + name + " AS SELECT 0 AS n")
	}
	return reader, writer, readerStore
}

func (n *node) pair() []string {
	return append(n.must("SELECT max(n)::text FROM x"), n.must("SELECT max(n)::text FROM y")...)
}

func insertBoth(n int) string {
	return fmt.Sprintf("INSERT INTO x VALUES (%d); INSERT INTO y VALUES (%[1]d)", n)
}

func TestASnapshotSpansServers(t *testing.T) {
	reader, writer, store := twoNodes(t)
	for round := range 3 { // in the first, the tables are new to the reader
		n := 10 * (round + 1)
		writer.must(insertBoth(n))
		writer.must(fmt.Sprintf("INSERT INTO x VALUES (%d)", n+1))
		store.Inject(func(_, location string) storetest.Fault {
			assert.NotRegexp(t, "/tables/[xy]-", location, "the start costs nothing for other tables")
			return storetest.None
		})
		reader.must(beginSnapshot)
		store.Inject(nil)
		writer.must(fmt.Sprintf("INSERT INTO y VALUES (%d)", n+2))
		writer.must(insertBoth(n + 3))
		require.Equal(t, []string{fmt.Sprint(n + 1), fmt.Sprint(n)}, reader.pair())
		reader.must("COMMIT")
	}

	reader.must(beginSnapshot)
	writer.must("UPDATE x SET n = n + 1")
	_, err := reader.run("UPDATE x SET n = n + 1; COMMIT")
	require.True(t, sqlerr.Is(err, sqlerr.SerializationFailure), err)
}

func TestASnapshotHoldsNoCommitWithoutItsCauses(t *testing.T) {
	reader, writer, _ := twoNodes(t)
	var acknowledged, begun atomic.Int64
	var wg sync.WaitGroup
	const rounds = 60
	wg.Go(func() {
		for n := int64(1); n <= rounds; n++ {
			begun.Store(n)
			if n%2 == 0 {
				writer.must(insertBoth(int(n)))
			} else {
				writer.must(fmt.Sprintf("INSERT INTO x VALUES (%d)", n))
				writer.must(fmt.Sprintf("INSERT INTO y VALUES (%d)", n))
			}
			acknowledged.Store(n)
		}
	})
	defer wg.Wait()
	for least := int64(0); least < rounds; least = acknowledged.Load() {
		reader.must(beginSnapshot)
		most, pair := begun.Load(), reader.pair()
		reader.must("COMMIT")
		var x, y int64
		_, err := fmt.Sscan(pair[0]+" "+pair[1], &x, &y)
		require.NoError(t, err)
		require.True(t, least <= y && x <= most && (y == x || x%2 == 1 && y == x-1), "%d <= %d <= %d <= %d", least, y, x, most)
	}
}

// restamp makes the commits of a table from a version on state another time.
func restamp(t *testing.T, n *node, table string, from int, at time.Time) {
	commits, err := filepath.Glob(n.must("SELECT location FROM (DESCRIBE DETAIL " + table + ")")[0] + "/_delta_log/*.json")
	require.NoError(t, err)
	for _, commit := range commits[from:] {
		data, err := os.ReadFile(commit)
		require.NoError(t, err)
		data = regexp.MustCompile(`"deltadMicros":\d+`).ReplaceAll(data, fmt.Appendf(nil, `"deltadMicros":%d`, at.UnixMicro()))
		require.NoError(t, os.WriteFile(commit, data, 0o600))
	}
}

func TestASnapshotUnderAClockThatIsAhead(t *testing.T) {
	reader, writer, _ := twoNodes(t)
	writer.must(insertBoth(1))
	reader.must(beginSnapshot)
	restamp(t, writer, "y", 1, time.Now())
	require.Equal(t, []string{"1", "1"}, reader.pair(), "a transaction is whole")
	reader.must("COMMIT")

	writer.must("INSERT INTO x VALUES (2)")
	restamp(t, writer, "x", 3, time.Now().Add(time.Hour))
	reader.must(beginSnapshot)
	_, err := reader.run("SELECT n FROM x")
	require.True(t, sqlerr.Is(err, sqlerr.SerializationFailure), err)
	reader.must("ROLLBACK")
	reader.must(beginSnapshot)
	require.Equal(t, []string{"2", "1"}, reader.pair())
}
