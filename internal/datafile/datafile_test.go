package datafile

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/internal/sql/types"
)

func optionsOf(t *testing.T, format, pairs string) *Options {
	o, err := NewOptions(format, time.UTC)
	require.NoError(t, err)
	for pair := range strings.FieldsSeq(pairs) {
		key, value, _ := strings.Cut(pair, "=")
		require.NoError(t, o.Set(key, value))
	}
	return o
}

// read shows each cell as name=text, and an error with its line.
func read(o *Options, data string, expected ...string) string {
	r, err := Open(strings.NewReader(data), o, expected)
	if err != nil {
		return err.Error()
	}
	var shown []string
	for {
		cells, err := r.Append(nil)
		if errors.Is(err, io.EOF) {
			return strings.Join(shown, " ")
		} else if err != nil {
			return fmt.Sprintf("line %d: %v", r.Line(), err)
		}
		for _, cell := range cells {
			r.Notation().Widen(types.Type{}, cell)
			shown = append(shown, r.Names()[cell.Column]+"="+cell.Text)
		}
	}
}

func TestLayouts(t *testing.T) {
	const clean = "id=1 full_name=x id=2 full_name=y"
	for _, c := range []struct{ options, data, want string }{
		{"", "1,x\r2,y", "_c0=1 _c1=x _c0=2 _c1=y"},
		{"", "ID\tFull Name\r\n1\tx\n\n2\ty\t\n", clean},
		{"header=true", "sep=;\nid;full_name\n1;x\n;\n2;\"y\"\n", clean},
		{"header=true", "id, full_name\n1, x\n2, \"y\"\n", clean},
		{"header=true", "Report,\nid,full_name\n1,x\n2,y\n", clean},
		{"header=true", "Report\n\na,b\n1,2\n", "a=1 b=2"},
		{"header=true", "Report\na,b,c\n1,x,y\n", "a=1 b=x c=y"},
		{"header=true", "Report;;\nMay 2026;;\na;b;c\nx;y;-1,5\n", "a=x b=y c=-1,5"},
		{"header=true", "name\nDoe, J, Jr\nRoe, R, Sr\n", "line 2: the row has 3 fields, but line 1 has 1"},
		{"header=true", "amount\n1,000,000\n2,000,000\n", "line 2: the row has 3 fields, but line 1 has 1"},
		{"header=true", "\xff\xfei\x00d\x00\n\x001\x00", "id=1"},
		{"header=true encoding=latin1", "a\n\xe9", "a=é"},
		{"header=true", "tags\na;b\nc;d\n", "tags=a;b tags=c;d"},
		{"header=true", "a,b\n1,\n\n2,3\n", "a=1 a=2 b=3"},
		{`escape=\ skipRows=1 comment=#`, "\"\n#c\n\"a\\\"\\\\\",5\" disk", `_c0=a"\ _c1=5" disk`},
		{"header=true", "a,b\n1,2\n3\n", "line 3: the row has 1 fields, but line 1 has 2"},
		{"header=true", "a,b\n1,2,3\n", "line 2: the row has 3 fields, but line 1 has 2"},
		{"header=true", "a,b\n1,\"2\n3,4\n", "line 2: the quote that opens field 2 is never closed"},
		{"header=true", "a,A\n", `line 1: the header names column "A" twice`},
	} {
		assert.Equal(t, c.want, read(optionsOf(t, "csv", c.options), c.data, "id", "full_name"), c.data)
	}
	for data, want := range map[string]string{
		"[{\"ID\":1},\n{\"a\":null}]": "id=1",
		"[{\"id\":1}":                 "line 1: invalid JSON: unexpected EOF",
		"{}\n\n{\"id\":":              "line 3: invalid JSON: unexpected EOF",
		"{}\n5":                       "line 2: a row of a JSON file must be an object",
		`{"id":1,"Id":2}`:             `line 1: the object has the key "Id" twice`,
	} {
		assert.Equal(t, want, read(optionsOf(t, "json", ""), data, "id"), data)
	}
}

// rowsOf shows the text of each row, and marks the bad ones.
func rowsOf(t *testing.T, o *Options, data string) (rows []string) {
	r, err := Open(strings.NewReader(data), o, nil)
	require.NoError(t, err)
	for {
		switch _, err := r.Append(nil); {
		case errors.Is(err, io.EOF):
			return rows
		case errors.Is(err, ErrBadRow):
			rows = append(rows, "!"+r.Text())
		default:
			require.NoError(t, err, data)
			rows = append(rows, r.Text())
		}
	}
}

func TestALineCutAnywhereIsOneBadRow(t *testing.T) {
	for format, line := range map[string]string{"json": `{"a":[{"b":"x\"{é"},[1]],"c":{"d":-1.5}}`, "csv": `1,"a,""é""",b,"c"`} {
		o := optionsOf(t, format, "mode=permissive")
		o.KeepsBadData = true
		for _, end := range []string{"\n", "\r\n"} {
			for i := 1; i < len(line); i++ {
				want := []string{line, "!" + line[:i], line, line, "!" + line[:i]}
				if format == "csv" && i == len(line)-len(`"c"`) { // its last field is empty
					continue
				}
				assert.Equal(t, want, rowsOf(t, o, strings.ReplaceAll(strings.Join(want, end), "!", "")))
			}
		}
	}
}

func TestBrokenJSONKeepsItsNeighbours(t *testing.T) {
	for data, want := range map[string][]string{
		"[\n {\"a\":1},\n {\"a\":,\n {\"a\":3}\n]":                {`{"a":1}`, `!{"a":,`, `{"a":3}`},
		"[{\"a\":1},{\"a\":\n[{\"a\":3}]":                         {`{"a":1}`, `!{"a":`, `{"a":3}`},
		"[{\"a\":1},":                                             {`{"a":1}`, "!["},
		"[INFO] up\nnull\n}\n{}":                                  {"![INFO] up", "!null", "!}", "{}"},
		"{\n \"a\": [\n  {\"b\":1},\n ]\n}\n{\n \"a\": 2\n}":      {"!{\n \"a\": [\n  {\"b\":1},\n ]\n}", "{\n \"a\": 2\n}"},
		"{\"a\":1,\"A\":2}\n{\"a\":\n {\"a\":1}\n{\"a\":NaN}\n\n": {`!{"a":1,"A":2}`, `!{"a":`, `{"a":1}`, `{"a":NaN}`},
	} {
		assert.Equal(t, want, rowsOf(t, optionsOf(t, "json", "mode=permissive"), data), data)
	}
}

func TestPlainTextIsInferredAsAnyOther(t *testing.T) {
	n := Notation{options: optionsOf(t, "csv", "")}
	for text := range strings.FieldsSeq("0 -0 7 -12 2147483647 -2147483648 2147483648 0.5 -10.250 1.234 2.000 0.0 2024-02-29 0001-01-01") {
		got, ok := n.typeOfPlain(text)
		assert.True(t, ok, text)
		assert.Equal(t, n.typeOfText(text), got, text)
	}
	for text := range strings.FieldsSeq("007 - 1. .5 1.2.3 1e5 2023-02-29 0000-01-01 1234567890123456") {
		_, ok := n.typeOfPlain(text)
		assert.False(t, ok, text)
	}
}

func TestSpellings(t *testing.T) {
	number, date, instant := types.Of(types.Double), types.Of(types.Date), types.Of(types.TimestampTZ)
	for _, c := range []struct {
		t                   types.Type
		options, text, want string // no want is an error
	}{
		{number, "", "1,234.5", "1234.5"}, {number, "", "1.234,5", "1234.5"}, {number, "", "1 234,5", "1234.5"}, {number, "", "0,125", "0.125"},
		{number, "", "1,234", ""}, {number, "locale=en-US", "1,234", "1234"}, {number, "locale=de-DE", "1,234", "1.234"},
		{number, "locale=de-DE", "1.5", ""}, {number, "locale=en-US", "1,5", ""},
		{types.Of(types.Int), "", " 12.0 ", "12"}, {types.Of(types.Int), "", "12.5", ""},
		{types.Of(types.Int), "", "2.000", ""}, {types.Of(types.Int), "locale=en-US", "2.000", "2"}, {number, "locale=de-DE", "192.168.100.200", "192168100200"},
		{date, "", "13/01/2024", "2024-01-13"}, {date, "", "1/13/2024", "2024-01-13"}, {date, "", "01.02.2024", "2024-02-01"},
		{date, "", "2 Jan 2024", "2024-01-02"}, {date, "", "01/02/2024", ""}, {date, "", "24-01-13", ""}, {date, "", "today", ""},
		{date, "dateFormat=M/d/yy", "1/2/24", "2024-01-02"},
		{instant, "timestampFormat=dd/MM/yyyy'T'HH:mm:ss.SSSXXX", "01/02/2024T10:00:00.250+02:00", "2024-02-01 08:00:00.25"},
		{instant, "timeZone=Asia/Tokyo", "2024-02-01 09:00", "2024-02-01 00:00"},
	} {
		got, err := Notation{options: optionsOf(t, "csv", c.options)}.Parse(Cell{Text: c.text}, &c.t)
		if c.want == "" {
			assert.Error(t, err, c.text)
			continue
		}
		require.NoError(t, err, c.text)
		want, err := types.Parse(c.want, c.t, nil)
		require.NoError(t, err)
		assert.Equal(t, want, got, c.text)
	}
}

func FuzzReaders(f *testing.F) {
	f.Add("Title\n\na;\"b\"\n1,5;01.02.2024\n")
	f.Add(`[{"a":{"b":[1,"x",{}]}}]`)
	f.Fuzz(func(t *testing.T, data string) {
		for _, o := range []*Options{optionsOf(t, "csv", "header=true"), optionsOf(t, "json", ""), optionsOf(t, "json", "mode=permissive")} {
			if marked := "\ufeff" + data; data != "" && data[0] >= ' ' && data[0] <= '~' && data[0] != 'P' && data[0] != '(' && checkText(data) == nil {
				require.Equal(t, read(o, data, "a"), read(o, marked, "a"))
			}
		}
	})
}
