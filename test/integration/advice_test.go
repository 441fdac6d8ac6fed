package integration

import (
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

func TestErrorsSayWhatToDoInstead(t *testing.T) {
	conn := harness.Start(t, harness.Options{}).Connect(t)
	harness.Exec(t, conn, "CREATE TABLE t (qty int, order_date text)")
	for sql, want := range map[string]string{
		`SELECT qyt FROM t`:                              `column "t.qty"`,
		`SELECT (SELECT t.qtty) FROM t`:                  `column "t.qty"`,
		`SELECT "Order Date" FROM t`:                     `column "t.order_date"`,
		`SELECT 1 FROM t WHERE order_date = "today"`:     "single quotes",
		`SELECT _metadata.file_name FROM t`:              "read_files",
		`SELECT size_of('a')`:                            "No function has that name",
		`SELECT length(1, 2, 3)`:                         "argument types",
		`SELECT try_to_date('01.12.2026', 'DD.MM.YYYY')`: "Spark's patterns",
		`SELECT :day`:                                    "$1",
		`COPY INTO t FROM '/data'`:                       "Expected FILEFORMAT",
		`RESTORE t TO VERSION 1`:                         "Expected AS OF",
		`CREATE TABLE p (a int) PARTITION BY LIST (a)`:   "PARTITIONED BY",
	} {
		_, err := conn.Exec(t.Context(), sql)
		var e *pgconn.PgError
		require.ErrorAs(t, err, &e, sql)
		assert.Contains(t, e.Hint, want, sql)
	}
}
