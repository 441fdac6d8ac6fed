package integration

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

func TestRacingWritersLeaveNoOrphans(t *testing.T) {
	for _, servers := range []int{1, 2} {
		t.Run(fmt.Sprint(servers, " servers"), func(t *testing.T) {
			t.Parallel()
			all := []*harness.Server{harness.Start(t, harness.Options{})}
			if servers == 2 {
				all = append(all, harness.Start(t, all[0].Options))
			}
			conn := all[0].Connect(t)
			harness.Exec(t, conn, "CREATE TABLE parent (id int PRIMARY KEY)", "INSERT INTO parent VALUES (0), (1), (2), (3)",
				"CREATE TABLE child (id serial PRIMARY KEY, p int REFERENCES parent ON DELETE CASCADE ON UPDATE CASCADE)",
				"CREATE TABLE late (p int REFERENCES parent DEFERRABLE INITIALLY DEFERRED)")
			statements := []string{
				"INSERT INTO parent VALUES ($)", "INSERT INTO child (p) VALUES ($)", "INSERT INTO child (p) VALUES ($), ($)", "DELETE FROM parent WHERE id = $",
				"UPDATE parent SET id = 3 - id WHERE id = $", "UPDATE child SET p = $ WHERE id % 4 = $", "INSERT INTO late VALUES ($)", "DELETE FROM late",
			}
			const orphans = `BEGIN ISOLATION LEVEL REPEATABLE READ;
				SELECT 1 / (count(*) = 0)::int FROM (SELECT p FROM child UNION ALL SELECT p FROM late) c WHERE p NOT IN (SELECT id FROM parent); COMMIT`
			var writers sync.WaitGroup
			for n := range 4 {
				conn, random := all[n%servers].Connect(t), rand.New(rand.NewPCG(1, uint64(n)))
				writers.Go(func() {
					for range 120 / servers / servers {
						sql := strings.ReplaceAll(statements[random.IntN(len(statements))], "$", fmt.Sprint(random.IntN(4)))
						assert.Contains(t, []string{"", "23503", "23505", "40P01", "40001"}, try(t, conn, sql), sql)
						if !assert.Empty(t, try(t, conn, orphans), "an orphan, after %s", sql) {
							return
						}
					}
				})
			}
			writers.Wait()
			assert.NotEqual(t, []string{"1"}, harness.Rows(t, conn, "SELECT nextval('child_id_seq')"))
		})
	}
}

func TestCopyChecksForeignKeysAndTakesIdentities(t *testing.T) {
	t.Parallel()
	conn := harness.Start(t, harness.Options{}).Connect(t)
	harness.Exec(t, conn, "CREATE TABLE tree (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, up int REFERENCES tree)")
	load := func(columns, data string) error {
		_, err := conn.PgConn().CopyFrom(t.Context(), strings.NewReader(data), "COPY tree "+columns+" FROM STDIN (FORMAT csv)")
		return err
	}
	require.ErrorContains(t, load("", "10,11\n11,12\n"), "23503")
	require.NoError(t, load("", "10,11\n11,\n"))
	require.NoError(t, load("(up)", "10\n1\n"))
	assert.Equal(t, []string{"1|10", "2|1", "10|11", "11|NULL"}, harness.Rows(t, conn, "SELECT * FROM tree ORDER BY id"))
}
