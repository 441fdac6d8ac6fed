package deltalog

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

type properties = map[string]string

func TestSchemaRoundTrip(t *testing.T) {
	const text = `{"type":"struct","fields":[` +
		`{"name":"id","type":"long","nullable":false,"metadata":{"delta.identity.highWaterMark":9223372036854775807,"delta.identity.start":1,"delta.identity.step":2,"x":[1.50,{"y":null}]}},` +
		`{"name":"m","type":{"type":"map","keyType":"string","valueType":{"type":"array","elementType":"decimal(38,9)","containsNull":false},"valueContainsNull":true},"nullable":true,"metadata":{}},` +
		`{"name":"s","type":{"type":"struct","fields":[{"name":"A","type":"date","nullable":true,"metadata":{"delta.invariants":"{\"expression\":{\"expression\":\"a < b\"}}"}}]},"nullable":true,"metadata":{}}]}`
	schema, err := ParseSchema(text)
	require.NoError(t, err)
	id, _ := schema.Fields[0].Identity()
	require.Equal(t, Identity{Start: 1, Step: 2, Mark: math.MaxInt64, HasMark: true}, id)
	invariant, err := schema.Find("S", "a").Invariant()
	require.NoError(t, err)
	require.Equal(t, "a < b", invariant)

	clone := schema.Clone()
	clone.Find("s", "a").SetComment("changed")
	clone.Fields[1].Type.Element.Element.Scale = 0
	require.Equal(t, text, schema.String())

	m, back := NewMetadata(schema), &Metadata{}
	data, err := json.Marshal(m)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, back))
	require.True(t, m.equal(back))
}

func TestLowestProtocol(t *testing.T) {
	withDefault, generated := column("d", Long), column("g", Long)
	withDefault.SetDefault("1")
	generated.SetGeneration("1")
	for _, test := range []struct {
		old  *Protocol
		m    *Metadata
		want string
	}{
		{nil, definition(nil), "&{1 2 [] []}"},
		{nil, definition(properties{"delta.minWriterVersion": "1", "delta.enableChangeDataFeed": "false"}), "&{1 2 [] []}"},
		{nil, definition(properties{"delta.constraints.c": "n > 0"}), "&{1 3 [] []}"},
		{nil, definition(properties{"delta.minreaderversion": "2", "delta.minWriterVersion": "5"}), "&{2 5 [] []}"},
		{nil, definition(properties{"delta.minReaderVersion": "3", "delta.minWriterVersion": "7"}), "&{3 7 [] [appendOnly invariants]}"},
		{nil, definition(nil, generated), "&{1 7 [] [appendOnly generatedColumns invariants]}"},
		{nil, definition(nil, withDefault), "&{1 7 [] [allowColumnDefaults appendOnly invariants]}"},
		{nil, definition(properties{"delta.feature.ALLOWCOLUMNDEFAULTS": "enabled"}), "&{1 7 [] [allowColumnDefaults appendOnly invariants]}"},
		{nil, definition(nil, identityColumn(Identity{Step: 1})), "&{1 7 [] [appendOnly identityColumns invariants]}"},
		{&Protocol{MinReaderVersion: 1, MinWriterVersion: 1}, definition(properties{"delta.appendOnly": "true"}), "&{1 7 [] [appendOnly]}"},
		{&Protocol{MinReaderVersion: 1, MinWriterVersion: 6}, definition(properties{"delta.minWriterVersion": "3"}), "&{1 6 [] []}"},
		{&Protocol{MinReaderVersion: 2, MinWriterVersion: 5}, definition(nil, column("t", TimestampNTZ)),
			"&{3 7 [columnMapping timestampNtz] [appendOnly changeDataFeed checkConstraints columnMapping generatedColumns invariants timestampNtz]}"},
	} {
		old := NewTable(nil, "/t").Empty()
		if test.old != nil {
			old = view(t, test.old, definition(nil))
		}
		m, p, err := PrepareMetadata(old, test.m)
		require.NoError(t, err)
		require.Equal(t, test.want, fmt.Sprint(p))
		for key := range m.Configuration {
			require.NotRegexp(t, `(?i)^delta\.(min|feature)`, key)
		}
		s := view(t, p, m)
		require.NoError(t, s.CheckWrite())
		_, again, err := PrepareMetadata(s, m)
		require.NoError(t, err)
		require.Same(t, p, again)
	}
}

func TestRefusedDefinitions(t *testing.T) {
	partitioned := func(m *Metadata, columns ...string) *Metadata { m.PartitionColumns = columns; return m }
	nested := func(fields ...Field) Field {
		return Field{Name: "a", Type: Type{Kind: Array, Element: &Type{Kind: Struct, Fields: fields}}}
	}
	for _, test := range []struct {
		m    *Metadata
		kind ErrorKind
		text string
	}{
		{definition(properties{"delta.nonsense": "1"}), ErrInvalidProperty, "delta.nonsense"},
		{definition(properties{"delta.appendOnly": "yes"}), ErrInvalidProperty, "delta.appendOnly"},
		{definition(properties{"delta.checkpointInterval": "0"}), ErrInvalidProperty, "checkpointInterval"},
		{definition(properties{"delta.minWriterVersion": "8"}), ErrInvalidProperty, "minWriterVersion"},
		{definition(properties{"delta.logRetentionDuration": "1 month"}), ErrInvalidProperty, "month"},
		{definition(properties{"delta.logRetentionDuration": "1 day", "delta.deletedFileRetentionDuration": "2 days"}), ErrInvalidProperty, "at least"},
		{definition(properties{"delta.dataSkippingStatsColumns": "n, `x.y`"}), ErrUnknownColumn, "x.y"},
		{definition(properties{"delta.enableIcebergCompatV2": "true"}), ErrUnsupported, "icebergCompatV2"},
		{definition(properties{"delta.feature.novel": "supported"}), ErrUnsupported, "novel"},
		{definition(properties{"delta.universalFormat.enabledFormats": "iceberg"}), ErrUnsupported, "universalFormat"},
		{definition(nil, column("v", Void)), ErrInvalidSchema, "no type"},
		{definition(nil, nested(column("x", Long), column("X", Long))), ErrDuplicateColumn, "X"},
		{definition(nil, nested()), ErrInvalidSchema, "empty"},
		{definition(nil, identityColumn(Identity{})), ErrInvalidSchema, "step"},
		{partitioned(definition(nil), "q"), ErrUnknownColumn, "q"},
		{partitioned(definition(nil), "p", "P"), ErrDuplicateColumn, "P"},
		{partitioned(definition(nil), "p", "n"), ErrInvalidSchema, "all columns"},
		{partitioned(definition(nil, nested(column("x", Long)), column("n", Long)), "a"), ErrInvalidSchema, "array"},
	} {
		_, _, err := PrepareMetadata(nil, test.m)
		requireError(t, err, test.kind, test.text)
	}
}

func TestPropertiesOfForeignTable(t *testing.T) {
	old := view(t, &Protocol{MinReaderVersion: 1, MinWriterVersion: 3},
		definition(properties{"delta.vendor": "x", "delta.constraints.Mixed": "a > 0", "delta.logRetentionDuration": "soon"}, column("a b", Long)))
	m := old.Metadata().Clone()
	m.SetProperty("DELTA.TARGETFILESIZE", "2mb")
	m.SetProperty("delta.deletedFileRetentionDuration", "INTERVAL 1 week 12 hours")
	m, _, err := PrepareMetadata(old, m)
	require.NoError(t, err)
	require.Equal(t, "2mb", m.Configuration["delta.targetFileSize"])
	size, _ := m.TargetFileSize()
	require.EqualValues(t, 2<<20, size)
	require.Equal(t, 180*time.Hour, m.DeletedFileRetention())
	require.Equal(t, forever, m.LogRetention())
	require.Equal(t, []Constraint{{"Mixed", "a > 0"}}, m.Constraints())
	require.True(t, m.UnsetProperty(ConstraintKey("MIXED")))
}
