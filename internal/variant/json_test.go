package variant

import (
	"encoding/hex"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

var noNames = []byte{1, 0, 0}

// The bytes follow Parquet's VariantEncoding.md.
func TestEncoding(t *testing.T) {
	for text, encoded := range map[string]string{
		`null`: "00", `true`: "04", `-1`: "0cff", `300`: "102c01", `1.10`: "20026e000000", `-0.5`: "2001fbffffff",
		`1.5e+00`: "1c000000000000f83f", `"<é"`: "0d3cc3a9", `[false]`: "0301000108",
		`-18446744073709551616`: "28000000000000000000ffffffffffffffff",
	} {
		_, value, err := FromJSON(text)
		require.NoError(t, err)
		require.Equal(t, encoded, hex.EncodeToString(value), text)
		back, err := ToJSON(noNames, value, true)
		require.NoError(t, err)
		require.Equal(t, text, back)
	}
	_, _, err := FromJSON(`{"a":1,"a":2}`)
	require.ErrorContains(t, err, "duplicate")
}

func TestTypesThatJSONLacks(t *testing.T) {
	for encoded, want := range map[string]string{
		"2c01000000": `"1970-01-02"`, "300100000000000000": `"1970-01-01 00:00:00.000001+00:00"`, "3c01000000ff": `"/w=="`,
		"380000c03f": `1.5`, "1c000000000000f0ff": `"-Infinity"`,
	} {
		value, err := hex.DecodeString(encoded)
		require.NoError(t, err)
		text, err := ToJSON(noNames, value, false)
		require.NoError(t, err)
		require.Equal(t, want, text)
		_, err = ToJSON(noNames, value, true)
		require.ErrorContains(t, err, "not supported")
	}
}

func FuzzVariant(f *testing.F) {
	f.Add([]byte("\x01\x01\x00\x03key"), []byte("\x02\x01\x00\x00\x02\x0c\x00"))
	f.Add(noNames, []byte(`{"b":[1.10,1e3,"\ud83d\ude00"],"a":null}`))
	f.Add(noNames, []byte("\"\xa3\""))
	f.Fuzz(func(t *testing.T, metadata, value []byte) {
		if text, err := ToJSON(metadata, value, false); err == nil {
			require.True(t, json.Valid([]byte(text)), text)
		}
		if metadata, value, err := FromJSON(string(value)); err == nil {
			_, err := ToJSON(metadata, value, false)
			require.NoError(t, err)
		}
	})
}
