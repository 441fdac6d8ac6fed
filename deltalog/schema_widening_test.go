package deltalog

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTypeChangesAreValidated(t *testing.T) {
	for changes, want := range map[string]error{
		`[{"fromType":"short","toType":"integer"},{"fromType":"integer","toType":"long"}]`: nil,
		`[{"fromType":"decimal(6,2)","toType":"decimal(10,4)","fieldPath":"element"}]`:     nil,
		`[{"fromType":"varchar(3)","toType":"string"}]`:                                    nil,
		`[{"fromType":"string","toType":"long"}]`:                                          ErrUnsupported,
		`[{"fromType":"long","toType":"double"}]`:                                          ErrUnsupported,
		`[{"fromType":"decimal(6,2)","toType":"decimal(6,3)"}]`:                            ErrUnsupported,
		`[{"fromType":"date","toType":"timestamp"}]`:                                       ErrUnsupported,
		`"none"`: ErrCorrupt,
	} {
		inner := column("n", Long)
		inner.set(keyTypeChanges, json.RawMessage(changes))
		m := definition(nil, Field{Name: "s", Type: Type{Kind: Struct, Fields: []Field{inner}}})
		_, err := NewTable(nil, "/t").Empty().Apply([]Action{&Protocol{MinReaderVersion: 1, MinWriterVersion: 2}, m})
		require.ErrorIs(t, err, want, changes)
	}
}
