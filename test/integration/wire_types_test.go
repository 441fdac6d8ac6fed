package integration

import (
	"net/netip"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

// pgx reads and writes all of these in binary.
func TestAddressesAndEnumsTravelInBinary(t *testing.T) {
	t.Parallel()
	ctx, conn := t.Context(), harness.Start(t, harness.Options{}).Connect(t)
	harness.Exec(t, conn, "CREATE TYPE mood AS ENUM ('low', 'high')", "CREATE TABLE t (ip inet, nets cidr[], m mood, ms mood[], c citext)")
	for _, name := range []string{"mood", "_mood"} {
		loaded, err := conn.LoadType(ctx, name)
		require.NoError(t, err)
		conn.TypeMap().RegisterType(loaded)
	}
	type row struct {
		IP    netip.Prefix
		Nets  []netip.Prefix
		Mood  string
		Moods []string
		Name  string
	}
	want := row{netip.MustParsePrefix("10.1.2.3/8"), []netip.Prefix{netip.MustParsePrefix("2001:db8::/32")}, "high", []string{"high", "low"}, "Ab"}
	values := []any{want.IP, want.Nets, want.Mood, want.Moods, want.Name}
	_, err := conn.Exec(ctx, "INSERT INTO t VALUES ($1, $2, $3, $4, $5)", values...)
	require.NoError(t, err)
	_, err = conn.CopyFrom(ctx, pgx.Identifier{"t"}, []string{"ip", "nets", "m", "ms", "c"}, pgx.CopyFromRows([][]any{values}))
	require.NoError(t, err)
	rows, _ := conn.Query(ctx, "SELECT * FROM t WHERE ip = $1 AND m > $2 AND m = ANY ($3) AND c = $4", want.IP, "low", want.Moods, "aB")
	got, err := pgx.CollectRows(rows, pgx.RowToStructByPos[row])
	require.NoError(t, err)
	assert.Equal(t, []row{want, want}, got)

	var back pgtype.TID
	var text string
	sent := pgtype.TID{BlockNumber: 1 << 31, OffsetNumber: 7, Valid: true}
	require.NoError(t, conn.QueryRow(ctx, "SELECT $1::tid, $1::tid::text", sent).Scan(&back, &text))
	assert.Equal(t, sent, back)
	assert.Equal(t, "(2147483648,7)", text)
}

func TestAParameterMayBeDeclaredAsAnEnumOrADomain(t *testing.T) {
	t.Parallel()
	ctx, conn := t.Context(), harness.Start(t, harness.Options{}).Connect(t)
	harness.Exec(t, conn, "CREATE TYPE mood AS ENUM ('low', 'high')", "CREATE DOMAIN year AS int")
	var mood, moods, year uint32
	require.NoError(t, conn.QueryRow(ctx, "SELECT m.oid, m.typarray, y.oid FROM pg_type m, pg_type y WHERE m.typname = 'mood' AND y.typname = 'year'").
		Scan(&mood, &moods, &year))
	oids := []uint32{mood, moods, year}
	described, err := conn.PgConn().Prepare(ctx, "s", "SELECT $1, $1 < ALL ($2), $3 + 1", oids)
	require.NoError(t, err)
	assert.Equal(t, oids, described.ParamOIDs)
	assert.Equal(t, mood, described.Fields[0].DataTypeOID)

	args := [][]byte{[]byte("sad"), []byte("{high,low}"), {0, 0, 0, 9}}
	require.ErrorContains(t, conn.PgConn().ExecPrepared(ctx, "s", args, []int16{1, 0, 1}, nil).Read().Err, "22P02")
	harness.Exec(t, conn, "ALTER TYPE mood ADD VALUE 'sad' BEFORE 'low'")
	result := conn.PgConn().ExecPrepared(ctx, "s", args, []int16{1, 0, 1}, nil).Read()
	require.NoError(t, result.Err)
	assert.Equal(t, [][][]byte{{[]byte("sad"), []byte("t"), []byte("10")}}, result.Rows)
}
