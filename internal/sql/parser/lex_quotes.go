package parser

import (
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// quoted reads a string or a quoted name in any of their spellings, if one starts here.
func (l *lexer) quoted() (token, bool) {
	c, next := l.byteAt(0), l.byteAt(1)
	spark := l.dialect == ast.Spark
	switch {
	case c == '`' || c == '"' && !spark:
		return token{kind: quotedToken, text: l.delimited(0, nil)}, true
	case (c == '\'' || c == '"') && spark:
		return token{kind: stringToken, text: l.delimited(0, (*lexer).sparkEscape)}, true
	case c == '\'':
		return token{kind: stringToken, text: l.delimited(0, nil)}, true
	case c == '$':
		return l.dollarQuoted()
	case c|0x20 == 'u' && next == '&' && !spark && (l.byteAt(2) == '\'' || l.byteAt(2) == '"'):
		return l.unicodeQuoted(), true
	case next == '\'' || next == '"' && spark:
		return l.prefixedString(c | 0x20)
	}
	return token{}, false
}

func (l *lexer) prefixedString(prefix byte) (token, bool) {
	pos := ast.Pos(l.at + 1)
	switch prefix {
	case 'e':
		text := l.delimited(1, (*lexer).postgresEscape)
		checkEncoding(text, pos)
		if strings.Contains(text, "\x00") {
			fail(pos, sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x00`))
		}
		return token{kind: stringToken, text: text}, true
	case 'n', 'r':
		return token{kind: stringToken, text: l.delimited(1, nil)}, true
	case 'x':
		digits := l.delimited(1, nil)
		raw, err := hex.DecodeString(strings.Repeat("0", len(digits)%2) + digits)
		if err != nil {
			fail(pos, sqlerr.New(sqlerr.InvalidTextRepresentation, `"%s" is not a hexadecimal value`, sqlerr.Shorten(digits, maxQuoted)))
		}
		return token{kind: binaryToken, text: string(raw)}, true
	case 'b':
		fail(pos, sqlerr.Unsupported("a bit string"))
	}
	return token{}, false
}

// delimited reads from the quote that follows a prefix to its partner. A doubled quote stands for itself, and escape,
// unless nil, reads what follows a backslash.
func (l *lexer) delimited(prefix int, escape func(*lexer, *strings.Builder)) string {
	start, quote := l.at, l.byteAt(prefix)
	l.at += prefix + 1
	var out strings.Builder
	for {
		from := l.at
		l.skip(func(c byte) bool { return c != quote && (c != '\\' || escape == nil) })
		out.WriteString(l.text[from:l.at])
		switch {
		case l.byteAt(0) == '\\' && l.at+1 < len(l.text):
			l.at++
			escape(l, &out)
		case l.byteAt(0) != quote && quote == '\'':
			l.fail(start, "unterminated quoted string")
		case l.byteAt(0) != quote:
			l.fail(start, "unterminated quoted identifier")
		case l.byteAt(1) == quote:
			out.WriteByte(quote)
			l.at += 2
		default:
			l.at++
			if quote != '\'' || !l.continuesString() {
				return out.String()
			}
		}
	}
}

// continuesString moves into a string that follows on a new line, which SQL reads as more of the same.
func (l *lexer) continuesString() bool {
	end := l.at
	l.skipBlanks()
	if l.byteAt(0) == '\'' && strings.ContainsAny(l.text[end:l.at], "\r\n") {
		l.at++
		return true
	}
	l.at = end
	return false
}

// digits reads between least and most digits of a base.
func (l *lexer) digits(base, least, most int) (rune, bool) {
	for n := min(most, len(l.rest())); n >= least; n-- {
		if value, err := strconv.ParseUint(l.rest()[:n], base, 31); err == nil {
			l.at += n
			return rune(value), true
		}
	}
	return 0, false
}

// codePoint reads the digits of a Unicode escape. A surrogate pair is two escapes, with separator between them.
func (l *lexer) codePoint(width int, separator string) (rune, bool) {
	r, ok := l.digits(16, width, width)
	if ok && utf16.IsSurrogate(r) && strings.HasPrefix(l.rest(), separator) {
		l.at += len(separator)
		low, _ := l.digits(16, 4, 4)
		r = utf16.DecodeRune(r, low)
		return r, r != utf8.RuneError
	}
	return r, ok && utf8.ValidRune(r)
}

// unicodeEscape reads uXXXX or UXXXXXXXX.
func (l *lexer) unicodeEscape() (rune, bool) {
	width := 4
	if l.byteAt(0) == 'U' {
		width = 8
	}
	l.at++
	return l.codePoint(width, `\u`)
}

func (l *lexer) postgresEscape(out *strings.Builder) {
	start, c := l.at, l.byteAt(0)
	if c == 'u' || c == 'U' {
		r, ok := l.unicodeEscape()
		if !ok {
			fail(ast.Pos(start), sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid Unicode escape"))
		}
		out.WriteRune(r)
		return
	}
	if value, ok := l.digits(8, 1, 3); ok {
		out.WriteByte(byte(value))
		return
	}
	l.at++
	if i := strings.IndexByte("bfnrt", c); i >= 0 {
		c = "\b\f\n\r\t"[i]
	} else if c == 'x' {
		if value, ok := l.digits(16, 1, 2); ok {
			c = byte(value)
		}
	}
	out.WriteByte(c)
}

func (l *lexer) sparkEscape(out *strings.Builder) {
	start, c := l.at, l.byteAt(0)
	var r rune
	var ok bool
	switch c {
	case 'u', 'U':
		r, ok = l.unicodeEscape()
	case '0', '1':
		r, ok = l.digits(8, 3, 3)
	case '%', '_': // these stay escaped, for LIKE
		out.WriteByte('\\')
	}
	if ok {
		out.WriteRune(r)
		return
	}
	l.at = start + 1
	if i := strings.IndexByte("0bnrtZ", c); i >= 0 {
		c = "\x00\b\n\r\t\x1a"[i]
	}
	out.WriteByte(c)
}

func (l *lexer) dollarQuoted() (token, bool) {
	n := 1
	for isWordStart(l.byteAt(n)) || n > 1 && isDigit(l.byteAt(n)) {
		n++
	}
	if l.byteAt(n) != '$' {
		return token{}, false
	}
	tag := l.rest()[:n+1]
	body, _, found := strings.Cut(l.rest()[len(tag):], tag)
	if !found {
		l.fail(l.at, "unterminated dollar-quoted string")
	}
	l.at += len(body) + 2*len(tag)
	return token{kind: stringToken, text: body}, true
}

// unicodeQuoted reads U&'..' or U&"..", with its UESCAPE.
func (l *lexer) unicodeQuoted() token {
	start, kind := l.at, stringToken
	if l.byteAt(2) == '"' {
		kind = quotedToken
	}
	body := lexer{text: l.delimited(2, nil)}
	escape, end := `\`, l.at
	if l.skipBlanks(); l.word(l.at).key == "uescape" {
		if l.skipBlanks(); l.byteAt(0) == '\'' {
			escape = l.delimited(0, nil)
		}
		if len(escape) != 1 || strings.ContainsAny(escape, "0123456789abcdefABCDEF+'\" ") {
			l.fail(start, "invalid Unicode escape character")
		}
		end = l.at
	}
	l.at = end
	var out strings.Builder
	for body.rest() != "" {
		c := body.byteAt(0)
		body.at++
		switch {
		case c != escape[0]:
			out.WriteByte(c)
		case body.byteAt(0) == c:
			out.WriteByte(c)
			body.at++
		default:
			width := 4
			if body.byteAt(0) == '+' {
				width, body.at = 6, body.at+1
			}
			r, ok := body.codePoint(width, escape)
			if !ok || r == 0 {
				l.fail(start, "invalid Unicode escape")
			}
			out.WriteRune(r)
		}
	}
	return token{kind: kind, text: out.String()}
}
