package copyformat

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"deltad/internal/sql/ast"
)

func readAll(f *Format, stream io.Reader) (all []Field, _ error) {
	for r := NewReader(f, stream); ; {
		record, err := r.Append(nil)
		if err != nil {
			return all, err
		}
		fields, err := f.Split(string(record), nil)
		if err != nil {
			return all, err
		}
		all = append(all, fields...)
	}
}

// FuzzReader checks that it does not matter where a client cuts its data, and that what was read survives being written.
func FuzzReader(f *testing.F) {
	for _, seed := range []string{"a\\\t\\x4\t\\N\r\n\\.\r\n", "\"a\"\"\r\n\",\n\"\",\\.\n", "\"\\\"\",x\r", binarySignature + strings.Repeat("\x00", 9) + "\x02\xff\xff\xff\xff\x00\x00\x00\x01a\xff\xff"} {
		f.Add([]byte(seed))
	}
	format := func(name string) ast.CopyOption { return ast.CopyOption{Name: "format", Value: &name} }
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, options := range [][]ast.CopyOption{nil, {format("csv")}, {format("csv"), {Name: "escape", Value: new(`\`)}}, {format("binary")}} {
			format, err := New(options, []string{"a", "b"}, true)
			require.NoError(t, err)
			whole, end := readAll(format, bytes.NewReader(data))
			cut, cutEnd := readAll(format, iotest.OneByteReader(bytes.NewReader(data)))
			require.Equal(t, whole, cut)
			require.Equal(t, end, cutEnd)
			if format.Kind == Binary {
				continue
			}
			w := NewWriter(format, nil)
			for _, field := range whole {
				record := w.protect(append([]byte{'x', format.delimiter}, field.Text...), 2, false)
				again, _ := readAll(format, bytes.NewReader(append(record, '\n')))
				require.Equal(t, []Field{{Text: "x"}, {Text: field.Text}}, again)
			}
		}
	})
}
