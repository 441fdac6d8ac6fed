package codec

import (
	"bytes"

	"deltad/internal/sql/types"
)

// appendBinaryTSVector takes for empty what another engine has stored that is no tsvector.
func appendBinaryTSVector(out, text []byte) []byte {
	lexemes, _ := types.Lexemes(string(text))
	out = network.AppendUint32(out, uint32(len(lexemes)))
	for _, l := range lexemes {
		out = network.AppendUint16(append(append(out, l.Word...), 0), uint16(len(l.Places)))
		for _, place := range l.Places {
			out = network.AppendUint16(out, place)
		}
	}
	return out
}

// tsvectorText reads the binary form.
func tsvectorText(data []byte) (string, bool) {
	if len(data) < 4 {
		return "", false
	}
	var lexemes []types.Lexeme
	for rest := data[4:]; len(rest) > 0; {
		word, places, _ := bytes.Cut(rest, []byte{0})
		if len(places) < 2 || len(places) < 2+2*int(network.Uint16(places)) {
			return "", false
		}
		l := types.Lexeme{Word: string(word)}
		for rest = places[2:]; len(l.Places) < int(network.Uint16(places)); rest = rest[2:] {
			l.Places = append(l.Places, network.Uint16(rest))
		}
		lexemes = append(lexemes, l)
	}
	return types.TSVectorText(lexemes), len(lexemes) == int(network.Uint32(data))
}
