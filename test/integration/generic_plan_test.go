package integration

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/assert"

	"deltad/test/harness"
)

// A generic plan leaves parameters open, where a custom one is bound with their values. Nobody may see the difference.
func TestGenericPlansAnswerAsCustomOnes(t *testing.T) {
	t.Parallel()
	numbers := []string{"0", "1", "-1", "7", "32767", "2147483647", "2147483648"}
	values := map[uint32][]string{
		pgtype.Int2OID: numbers[:5], pgtype.Int4OID: numbers[:6], pgtype.Int8OID: numbers,
		pgtype.NumericOID: {"1", "1.5", "7.125", "0.0000000000000000001", "123456789012345678901234"}, pgtype.Float8OID: {"1", "1.5", "1e-20", "NaN"},
		pgtype.TextOID: {"", "1", "ab", "ab ", "abcdef", "2024-01-01"}, pgtype.VarcharOID: {"ab", "ab  "}, pgtype.BPCharOID: {"ab", "ab "},
		pgtype.BoolOID: {"t"}, pgtype.DateOID: {"2024-01-01", "infinity"}, pgtype.TimestampOID: {"2024-01-01 00:00:00", "2024-01-01 00:00:00.1239"},
		pgtype.TimestamptzOID: {"2024-01-01 00:00:00+09"}, pgtype.Int4ArrayOID: {"{1,7}"},
	}
	columns := map[string][]uint32{}
	for _, c := range []string{"s", "i", "l", "d", "x", "f"} {
		columns[c] = []uint32{pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID, pgtype.Float8OID, pgtype.Int4ArrayOID, pgtype.TextOID}
	}
	for _, c := range []string{"t", "v", "c"} {
		columns[c] = []uint32{pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID, pgtype.Int4OID, pgtype.BoolOID}
	}
	for _, c := range []string{"day", "wall", "at"} {
		columns[c] = []uint32{pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID, pgtype.TextOID}
	}
	names := strings.Fields("s i l d x f t v c day wall at")
	forms := []string{
		"INSERT INTO t (@) VALUES ($1) RETURNING @", "INSERT INTO t (@) VALUES ($1), ($1) RETURNING @", "INSERT INTO t (@) SELECT $1 RETURNING @",
		"UPDATE t SET @ = $1 RETURNING @", "SELECT @ = $1, $1 < @, @ IN ($1, $1), @ IS DISTINCT FROM $1 FROM t", "SELECT count(*) FROM t WHERE @ >= $1",
		"SELECT @ + $1, $1 * @ FROM t", "SELECT CASE WHEN i > 0 THEN $1 ELSE @ END FROM t", "SELECT @ FROM t UNION ALL SELECT $1 ORDER BY 1", "SELECT $1, $1 IS NULL, CAST($1 AS TEXT)",
		"SELECT CAST($1 AS INT)", "SELECT @ = ANY($1) FROM t", "SELECT @ FROM t LIMIT $1", "SELECT $1, count(*) FROM t GROUP BY 1", "SELECT $1 IN (SELECT @ FROM t)",
		"SELECT @ || $1, $1 || 'x' FROM t", "SELECT lower($1) = lower(@), upper($1) FROM t",
	}
	server := harness.Start(t, harness.Options{})
	generic, custom := server.Connect(t), server.Connect(t)
	harness.Exec(t, custom, "SET plan_cache_mode = force_custom_plan",
		"CREATE TABLE t (s SMALLINT, i INT, l BIGINT, d NUMERIC(6,2), x NUMERIC, f REAL, t TEXT, v VARCHAR(3), c CHAR(3), day DATE, wall TIMESTAMP(3), at TIMESTAMPTZ)",
		"INSERT INTO t VALUES (1, 7, 2147483648, 1.5, 7.125, 1.5, 'ab', 'ab ', 'ab', '2024-01-01', '2024-01-01', '2024-01-01 00:00:00+09')")
	run := func(conn *pgx.Conn, dialect, sql string, oid uint32, value []byte) string {
		harness.Exec(t, conn, "BEGIN; SET LOCAL TimeZone = 'Asia/Tokyo'; SET LOCAL deltad.dialect = "+dialect)
		defer harness.Exec(t, conn, "ROLLBACK")
		result := conn.PgConn().ExecParams(t.Context(), sql, [][]byte{value}, []uint32{oid}, nil, nil).Read()
		slices.SortFunc(result.Rows, func(a, b [][]byte) int { return bytes.Compare(a[0], b[0]) }) // CHARs that differ can tie
		return fmt.Sprintf("%s %v %q", codeOf(result.Err), result.FieldDescriptions, result.Rows)
	}
	random := rand.New(rand.NewPCG(1, 2))
	const cases = 300
	for range cases {
		column := names[random.IntN(len(names))]
		sql, oid := strings.ReplaceAll(forms[random.IntN(len(forms))], "@", column), columns[column][random.IntN(len(columns[column]))]
		dialect, value := []string{"postgres", "postgres", "spark"}[random.IntN(3)], []byte(values[oid][random.IntN(len(values[oid]))])
		if random.IntN(8) == 0 {
			value = nil
		}
		assert.Equal(t, run(custom, dialect, sql, oid, value), run(generic, dialect, sql, oid, value), "%s with %q of type %d, in %s", sql, value, oid, dialect)
	}
	assert.Greater(t, metric(t, server, "plan_cache_hits_total"), float64(cases/5), "generic plans were run")
}
