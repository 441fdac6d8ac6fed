package copyformat

import (
	"slices"
	"strings"
	"time"

	"deltad/internal/codec"
	"deltad/internal/engine"
)

// The control characters that the text format spells with a letter, and those letters.
const controls, controlLetters = "\b\f\n\r\t\v", "bfnrtv"

// Writer encodes rows straight from the engine's vectors.
type Writer struct {
	*Format
	encoder codec.Encoder
	// special is 1 for the bytes that need a backslash or quotes.
	special [256]byte
	value   []byte
}

// NewWriter returns a writer that shows instants in a zone.
func NewWriter(f *Format, zone *time.Location) *Writer {
	w := &Writer{Format: f, encoder: codec.Encoder{Binary: slices.Repeat([]bool{f.Kind == Binary}, len(f.Columns)), Zone: zone}}
	special := append([]byte(controls), '\\', f.delimiter)
	if f.Kind == CSV {
		special = []byte{'\n', '\r', f.quote, f.delimiter}
	}
	for _, c := range special {
		w.special[c] = 1
	}
	return w
}

// AppendHeader appends what comes before the rows, which may be nothing.
func (w *Writer) AppendHeader(out []byte) []byte {
	if w.Kind == Binary {
		return append(append(out, binarySignature...), make([]byte, 8)...) // no flags and no extension
	}
	if !w.header {
		return out
	}
	for i, name := range w.Columns {
		if i > 0 {
			out = append(out, w.delimiter)
		}
		out = w.protect(append(out, name...), len(out), false)
	}
	return append(out, '\n')
}

// AppendTrailer appends what comes after the rows, which may be nothing.
func (w *Writer) AppendTrailer(out []byte) []byte {
	if w.Kind == Binary {
		return append(out, 0xff, 0xff)
	}
	return out
}

// Err tells of a value that could not be written. Its record must not be sent.
func (w *Writer) Err() error { return w.encoder.Err }

// AppendRow appends a record.
func (w *Writer) AppendRow(out []byte, batch *engine.Batch, row int) []byte {
	switch w.Kind {
	case Binary:
		return w.encoder.AppendCells(out, batch, row)
	case Lines:
		return append(append(out, batch.Column(0).Bytes(row)...), '\n')
	case Bytes:
		return append(out, batch.Column(0).Bytes(row)...)
	default:
	}
	for i := range w.Columns {
		if i > 0 {
			out = append(out, w.delimiter)
		}
		if v := batch.Column(i); v.IsNull(row) {
			out = append(out, w.null...)
		} else {
			start := len(out)
			out = w.protect(w.encoder.AppendText(out, v, row), start, w.forceQuote[i])
		}
	}
	return append(out, '\n')
}

// hasSpecial does not stop at the first: few values have any, and a loop without branches is quicker.
func (w *Writer) hasSpecial(value []byte) bool {
	var found byte
	for s := &w.special; len(value) >= 4; value = value[4:] {
		found |= s[value[0]] | s[value[1]] | s[value[2]] | s[value[3]]
	}
	for _, c := range value {
		found |= w.special[c]
	}
	return found != 0
}

// protect quotes or escapes the value that out has from start on, if it needs that.
func (w *Writer) protect(out []byte, start int, quoted bool) []byte {
	value := out[start:]
	if !w.hasSpecial(value) && (w.Kind != CSV || !quoted && string(value) != w.null && (len(w.Columns) > 1 || string(value) != endMarker)) {
		return out
	}
	w.value = append(w.value[:0], value...)
	if out, value = out[:start], w.value; w.Kind == CSV {
		out = append(out, w.quote)
		for _, c := range value {
			if c == w.quote || c == w.escape {
				out = append(out, w.escape)
			}
			out = append(out, c)
		}
		return append(out, w.quote)
	}
	for _, c := range value {
		if w.special[c] != 0 {
			out = append(out, '\\')
			if i := strings.IndexByte(controls, c); i >= 0 {
				c = controlLetters[i]
			}
		}
		out = append(out, c)
	}
	return out
}
