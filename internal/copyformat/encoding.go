package copyformat

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// charsets are the encodings other than UTF-8 that can be read, under PostgreSQL's names.
var charsets = map[string]*charmap.Charmap{
	"latin1": charmap.ISO8859_1, "iso88591": charmap.ISO8859_1,
	"win1250": charmap.Windows1250, "windows1250": charmap.Windows1250,
	"win1251": charmap.Windows1251, "windows1251": charmap.Windows1251,
	"win1252": charmap.Windows1252, "windows1252": charmap.Windows1252,
}

func (f *Format) setEncoding(o ast.CopyOption, reads bool) *sqlerr.Error {
	value, err := valueOf(o)
	name := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(value))
	if err != nil || name == "utf8" || name == "unicode" {
		return err
	}
	if f.charset = charsets[name]; f.charset == nil || !reads || f.Kind == Binary {
		return sqlerr.Unsupported("COPY with ENCODING %q", value).
			WithHint("Text and CSV can be read as LATIN1, WIN1250, WIN1251 or WIN1252. All else is UTF8.")
	}
	return nil
}

// toUTF8 converts a record. The library's decoder is no use here, since it replaces a byte that has no character.
func (f *Format) toUTF8(record string) (string, error) {
	out := make([]byte, 0, len(record))
	for _, c := range []byte(record) {
		r := f.charset.DecodeByte(c)
		if r == utf8.RuneError {
			return "", sqlerr.New(sqlerr.UntranslatableCharacter, "byte 0x%02x is no character in the encoding %s", c, f.charset)
		}
		out = utf8.AppendRune(out, r)
	}
	return string(out), nil
}
