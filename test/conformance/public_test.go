package conformance

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/parquet-go/parquet-go/variant"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"deltad/deltalog"
	"deltad/internal/testdata"
	"deltad/objectstore"
	"deltad/test/harness"
)

type publicCase struct {
	Refuse    string
	Columns   [][]string
	Rows      int           `json:"row_count"`
	OlderRows map[int64]int `json:"older_version_row_counts"`
}

func TestPublicTables(t *testing.T) {
	t.Parallel()
	dir := testdata.DeltaTables(t)
	cases, err := filepath.Glob(dir + "/*/case.json")
	require.NoError(t, err)
	require.Len(t, cases, 67)
	conn := harness.Start(t, harness.Options{External: dir}).Connect(t)
	for _, path := range cases {
		folder := filepath.Dir(path)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			var want publicCase
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(data, &want))
			table := "delta.`" + folder + "/delta`"
			if reason, refused := testdata.Refusals[filepath.Base(folder)]; refused {
				_, err := served(t, conn, "SELECT * FROM "+table)
				require.Error(t, err)
				require.Contains(t, strings.ReplaceAll(err.Error(), folder, ""), reason)
				return
			}
			require.Empty(t, want.Refuse)
			compareTable(t, conn, folder, want)
			require.Equal(t, []string{strconv.Itoa(want.Rows)}, harness.Rows(t, conn, "SELECT count(*) FROM "+table))
			for version, rows := range want.OlderRows {
				old := fmt.Sprintf(" FROM %s VERSION AS OF %d", table, version)
				require.Len(t, harness.Rows(t, conn, "SELECT *"+old), rows, old)
				require.Equal(t, []string{strconv.Itoa(rows)}, harness.Rows(t, conn, "SELECT count(*)"+old), old)
			}
		})
	}
}

func compareTable(t *testing.T, conn *pgx.Conn, folder string, c publicCase) {
	snapshot, err := deltalog.NewTable(objectstore.NewLocal(), folder+"/delta").Latest(t.Context())
	require.NoError(t, err)
	fields := snapshot.Schema().Fields
	result := conn.PgConn().ExecParams(t.Context(), "SELECT * FROM delta.`"+folder+"/delta`", nil, nil, nil, nil)
	columns := slices.Clone(result.FieldDescriptions())
	read := result.Read()
	require.NoError(t, read.Err)
	require.Len(t, columns, len(c.Columns))
	for i, column := range columns {
		require.Equal(t, c.Columns[i][0], column.Name)
	}

	var want, got []string
	expected, err := os.ReadFile(filepath.Join(folder, "expected.jsonl"))
	require.NoError(t, err)
	for line := range bytes.Lines(expected) {
		var cells []string
		for i, value := range decodeJSON(t, line).([]any) {
			cells = append(cells, canonical(t, fields[i].Type, decodeVariants(t, value)))
		}
		want = append(want, show(cells))
	}
	for _, row := range read.Rows {
		var cells []string
		for i, cell := range row {
			cells = append(cells, canonical(t, fields[i].Type, decodeCell(t, conn.TypeMap(), columns[i].DataTypeOID, cell)))
		}
		got = append(got, show(cells))
	}
	slices.Sort(want)
	slices.Sort(got)
	require.Len(t, want, c.Rows)
	require.Equal(t, want, got)
}

func decodeJSON(t *testing.T, data []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value), string(data))
	return value
}

// decodeCell gives PostgreSQL's text the shape that decodeJSON gives the expected value.
func decodeCell(t *testing.T, known *pgtype.Map, oid uint32, cell []byte) any {
	if cell == nil {
		return nil
	}
	if oid == pgtype.JSONOID {
		return decodeJSON(t, cell)
	}
	typ, ok := known.TypeForOID(oid)
	require.True(t, ok, "type %d", oid)
	array, ok := typ.Codec.(*pgtype.ArrayCodec)
	if !ok {
		return string(cell)
	}
	var texts []*string
	require.NoError(t, known.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, cell, &texts))
	elements := make([]any, len(texts))
	for i, element := range texts {
		if element != nil {
			elements[i] = decodeCell(t, known, array.ElementType.OID, []byte(*element))
		}
	}
	return elements
}

// decodeVariants replaces the variants in an expected value, which are given as their bytes.
func decodeVariants(t *testing.T, value any) any {
	switch value := value.(type) {
	case []any:
		for i := range value {
			value[i] = decodeVariants(t, value[i])
		}
	case map[string]any:
		if len(value) == 2 && value["metadata"] != nil && value["value"] != nil {
			unhex := func(member string) []byte {
				data, err := hex.DecodeString(strings.TrimPrefix(value[member].(string), `\x`))
				require.NoError(t, err)
				return data
			}
			decoded, err := variant.Unmarshal(unhex("metadata"), unhex("value"))
			require.NoError(t, err)
			return decoded
		}
		for key := range value {
			value[key] = decodeVariants(t, value[key])
		}
	}
	return value
}

// canonical writes equal values of a type in one way.
func canonical(t *testing.T, typ deltalog.Type, value any) string {
	if value == nil {
		return null
	}
	var parts []string
	switch typ.Kind {
	case deltalog.Array:
		for _, element := range value.([]any) {
			parts = append(parts, canonical(t, *typ.Element, element))
		}
	case deltalog.Map:
		for key, element := range value.(map[string]any) {
			parts = append(parts, canonical(t, *typ.Key, key)+":"+canonical(t, *typ.Element, element))
		}
		slices.Sort(parts)
	case deltalog.Struct:
		require.Len(t, value, len(typ.Fields))
		for _, field := range typ.Fields {
			require.Contains(t, value, field.Name)
			parts = append(parts, canonical(t, field.Type, value.(map[string]any)[field.Name]))
		}
	default:
		return canonicalLeaf(t, typ.Kind, fmt.Sprint(value))
	}
	return "[" + strings.Join(parts, ",") + "]"
}

func canonicalLeaf(t *testing.T, kind deltalog.Kind, s string) string {
	switch kind {
	case deltalog.Boolean:
		return s[:1]
	case deltalog.Float, deltalog.Double:
		bits := 64
		if kind == deltalog.Float {
			bits = 32
		}
		f, err := strconv.ParseFloat(s, bits)
		require.NoError(t, err)
		return strconv.FormatFloat(f, 'g', -1, bits)
	case deltalog.Decimal:
		return decimal.RequireFromString(s).String()
	case deltalog.Timestamp, deltalog.TimestampNTZ:
		s = strings.TrimSuffix(strings.TrimSuffix(strings.Replace(s, "T", " ", 1), "+00:00"), "+00")
		at, err := time.Parse(time.DateTime, s)
		require.NoError(t, err)
		return at.Format(time.RFC3339Nano)
	default:
		return strconv.Quote(s)
	}
}
