package codec

import (
	"encoding/hex"
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/internal/engine"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// A recording is what PostgreSQL 15, in the zone America/St_Johns, gave for the value that SQL makes in the engine.
type recording struct {
	SQL                string
	OID                uint32
	Precision, Scale   int
	Text, Binary, JSON string
}

func (r recording) typ() types.Type {
	t, _ := types.FromOID(r.OID)
	switch {
	case r.Precision == 0:
		return t
	case t.Kind == types.Array:
		return types.ArrayOf(types.DecimalOf(r.Precision, r.Scale))
	}
	return types.DecimalOf(r.Precision, r.Scale)
}

func recordings(t *testing.T) (all []recording) {
	data, err := os.ReadFile("testdata/postgres.jsonl")
	require.NoError(t, err)
	for line := range strings.Lines(string(data)) {
		var r recording
		require.NoError(t, json.Unmarshal([]byte(line), &r))
		all = append(all, r)
	}
	return all
}

func connect(t *testing.T) *engine.Conn {
	e, err := engine.Open(t.Context(), engine.Config{ScratchDir: t.TempDir()})
	require.NoError(t, err)
	t.Cleanup(e.Close)
	conn, err := e.Acquire(t.Context())
	require.NoError(t, err)
	t.Cleanup(conn.Release)
	return conn
}

func firstBatch(t *testing.T, conn *engine.Conn, sql string, columns ...types.Type) *engine.Batch {
	rows, err := conn.Query(t.Context(), sql, columns)
	require.NoError(t, err, sql)
	batch, err := rows.Next(t.Context())
	require.NoError(t, err, sql)
	return batch
}

func cells(t *testing.T, e *Encoder, batch *engine.Batch) [][]byte {
	var row pgproto3.DataRow
	require.NoError(t, row.Decode(e.AppendRow(nil, batch, 0)[5:]))
	return row.Values
}

// sameValue compares as text, which NaN and decimals of different exponents survive.
func sameValue(t *testing.T, want, got types.Value, about string) {
	assert.Equal(t, []any{want.Null, want.Int, want.Months, want.Days, want.Text, want.Decimal.String(), string(appendFloat(nil, want.Float, 64))},
		[]any{got.Null, got.Int, got.Months, got.Days, got.Text, got.Decimal.String(), string(appendFloat(nil, got.Float, 64))}, about)
	require.Len(t, got.Elems, len(want.Elems), about)
	for i := range want.Elems {
		sameValue(t, want.Elems[i], got.Elems[i], about)
	}
}

func TestFormatsMatchPostgres(t *testing.T) {
	zone, err := time.LoadLocation("America/St_Johns")
	require.NoError(t, err)
	conn, encoder := connect(t), &Encoder{Binary: []bool{false, true, false, true}, Zone: zone}
	for _, r := range recordings(t) {
		typ := r.typ()
		batch := firstBatch(t, conn, "SELECT v, v, {'v': v}, CASE WHEN false THEN v END FROM (SELECT "+r.SQL+" AS v)",
			typ, typ, types.StructOf(types.Field{Name: "v", Type: typ}), typ)
		got := cells(t, encoder, batch)
		assert.Equal(t, r.Text, string(got[0]), r.SQL)
		assert.Equal(t, `{"v":`+r.JSON+`}`, string(got[2]), r.SQL)
		assert.NotNil(t, got[0], "%s is not NULL", r.SQL)
		assert.Nil(t, got[3], r.SQL)
		if !strings.Contains(r.Text, "NaN") { // its bits depend on the processor
			assert.Equal(t, r.Binary, hex.EncodeToString(got[1]), r.SQL)
		}

		binary, err := hex.DecodeString(r.Binary)
		require.NoError(t, err)
		for isBinary, data := range map[bool][]byte{false: []byte(r.Text), true: binary} {
			value, err := Inferred(typ).Decode(append([]byte{}, data...), isBinary, zone)
			require.NoError(t, err, r.SQL)
			sameValue(t, batch.Column(0).Value(0), value, r.SQL)
		}
	}
}

func TestRowsHoldWhatEachCellEncodesTo(t *testing.T) {
	batch := firstBatch(t, connect(t), `SELECT nullif(i % 7 - 3, 0) * 3000000000000000000, (nullif(i % 5 - 2, 0) * 1000000000)::INT,
		CASE i % 9 WHEN 0 THEN DATE 'infinity' WHEN 1 THEN DATE '-infinity' WHEN 2 THEN NULL ELSE DATE '0001-01-01' + (i * 999)::INT END,
		nullif(repeat('é', i % 11), 'é'), NULL FROM range(2000) t(i)`,
		types.Of(types.BigInt), types.Of(types.Int), types.Of(types.Date), types.Of(types.Text), types.Of(types.Int))
	for _, isBinary := range []bool{false, true} {
		e := &Encoder{Binary: slices.Repeat([]bool{isBinary}, 5)}
		for row := range batch.Len() {
			want := []byte{0, 5}
			for i := range e.Binary {
				want = e.appendCell(want, batch.Column(i), row, isBinary)
			}
			require.Equal(t, want, e.AppendCells(nil, batch, row), "row %d", row)
		}
	}
}

func TestNestedValuesAreJSON(t *testing.T) {
	integer, text := types.Of(types.Int), types.Of(types.Text)
	point := types.StructOf(types.Field{Name: `x"`, Type: integer})
	conn := connect(t)
	for _, test := range []struct {
		sql, want string
		typ       types.Type
	}{
		{"[[1, NULL], [], NULL]", `[[1,null],[],null]`, types.ArrayOf(types.ArrayOf(integer))},
		{"[{'x': 1}, NULL]", `[{"x\"":1},null]`, types.ArrayOf(point)},
		{"MAP {'a': [1], 'b': NULL}", `{"a":[1],"b":null}`, types.MapOf(text, types.ArrayOf(integer))},
		{"MAP {1: 'a'}", `{"1":"a"}`, types.MapOf(integer, text)},
		{"MAP {[1, 2]: 'a'}", `{"[1,2]":"a"}`, types.MapOf(types.ArrayOf(integer), text)},
	} {
		got := cells(t, &Encoder{Binary: []bool{false, true}}, firstBatch(t, conn, "SELECT "+test.sql+", "+test.sql, test.typ, test.typ))
		assert.Equal(t, []string{test.want, test.want}, []string{string(got[0]), string(got[1])})
	}
}

func TestEncodingDoesNotAllocate(t *testing.T) {
	batch := firstBatch(t, connect(t), "SELECT 1, 1.5::DOUBLE, 1.25, 1.25, 'text', now(), ['a b']", types.Of(types.Int), types.Of(types.Double),
		types.DecimalOf(3, 2), types.DecimalOf(3, 2), types.Of(types.Text), types.Of(types.TimestampTZ), types.ArrayOf(types.Of(types.Text)))
	encoder, out := Encoder{Binary: []bool{false, false, false, true, false, false, false}, Zone: time.UTC}, make([]byte, 0, 1024)
	assert.Zero(t, testing.AllocsPerRun(100, func() { encoder.AppendRow(out, batch, 0) }))
}

func TestBadParameters(t *testing.T) {
	for _, test := range []struct {
		oid    uint32
		binary string
		code   sqlerr.Code
	}{
		{pgtype.Int4OID, "0001", "22P03"},
		{pgtype.TextOID, "ff", "22021"},
		{pgtype.TextOID, "6100", "22021"},
		{pgtype.JSONBOID, "027b7d", "22P03"},
		{pgtype.JSONOID, "7b", "22P02"},
		{pgtype.TimeOID, "ffffffffffffffff", "22008"},
		{pgtype.TimestampOID, "7ffffffffffffffe", "22008"},
		{pgtype.NumericOID, "00010000000000002710", "22P03"},
		{pgtype.NumericOID, "0001006400000000" + "0001", "22003"},
		{pgtype.NumericOID, "00000000c0000000", "0A000"},
		{pgtype.Int4ArrayOID, "000000010000000000000017" + "7fffffff00000001", "22P03"},
		{pgtype.Int4ArrayOID, "000000000000000000000019", "42804"},
		{pgtype.Int4ArrayOID, "000000020000000000000017", "0A000"},
	} {
		param, err := Declared(test.oid)
		require.NoError(t, err)
		data, _ := hex.DecodeString(test.binary)
		_, err = param.Decode(data, true, time.UTC)
		assert.True(t, sqlerr.Is(err, test.code), "%d %s: %v", test.oid, test.binary, err)
	}
	_, err := Declared(pgtype.PointOID)
	assert.True(t, sqlerr.Is(err, sqlerr.FeatureNotSupported))
}

func TestNumericParameterKeepsItsDigits(t *testing.T) {
	value, err := Inferred(types.DecimalOf(10, 2)).Decode([]byte("1.234"), false, time.UTC)
	require.NoError(t, err)
	assert.Equal(t, "1.234", value.Decimal.String())
}

func TestDamagedParametersGiveErrorsNotPanics(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, r := range recordings(t) {
		for range 50 {
			data, _ := hex.DecodeString(r.Binary + "00")
			data[random.IntN(len(data))] = byte(random.Uint32())
			if _, err := Inferred(r.typ()).Decode(data[:len(data)-random.IntN(min(len(data), 3))], true, time.UTC); err != nil {
				require.ErrorAs(t, err, new(*sqlerr.Error))
			}
		}
	}
}
