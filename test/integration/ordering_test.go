package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

func TestOrderingCutsTheFilesThatAFilterOnEitherColumnReads(t *testing.T) {
	t.Parallel()
	conn := harness.Start(t, harness.Options{}).Connect(t)
	filesRead := func(table, filter string) (read, all int) {
		_, counts, _ := strings.Cut(firstScan(t, conn, "SELECT * FROM "+table+" WHERE "+filter), ": ")
		_, err := fmt.Sscanf(counts, "%d of %d files", &read, &all)
		require.NoError(t, err)
		return read, all
	}
	for table, how := range map[string][2]string{"zordered": {"", "ZORDER BY (x, s.y)"}, "clustered": {"CLUSTER BY (x, s.y)", ""}} {
		harness.Exec(t, conn, "CREATE TABLE "+table+" "+how[0]+
			" AS SELECT id, id % 128 AS x, named_struct('y', lpad((id / 128)::text, 3, '0')) AS s FROM range(16384) ORDER BY md5(id::text)")
		size := harness.Rows(t, conn, "SELECT sizeInBytes / 16 + 1 FROM (DESCRIBE DETAIL "+table+")")[0]
		harness.Exec(t, conn, "ALTER TABLE "+table+" SET TBLPROPERTIES (delta.targetFileSize = "+size+")",
			"OPTIMIZE "+table+" "+how[1], "OPTIMIZE "+table+" "+how[1])
		// Sixteen files on a square grid: a line crosses four.
		for _, filter := range []string{"x = 40", "s.y = '100'"} {
			read, all := filesRead(table, filter)
			assert.Equal(t, [2]int{4, 16}, [2]int{read, all}, "%s where %s", table, filter)
		}
		assert.Equal(t, []string{"16384|1"}, harness.Rows(t, conn,
			"SELECT count(DISTINCT id), (SELECT count(*) FROM (DESCRIBE HISTORY "+table+") WHERE operation = 'OPTIMIZE') FROM "+table))
	}
}
