package jsonpath

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"deltad/internal/sqlerr"
)

const (
	blanks   = " \t\n\r\f"
	specials = `?%$.[]{}()|&!=<>@#,*:-+/"`
)

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// scanner reads the words of a path. After its first failure it finds nothing more, so that callers need no checks.
type scanner struct {
	rest string
	err  error
}

func (s *scanner) fail(err error) {
	if s.rest = ""; s.err == nil {
		s.err = err
	}
}

func (s *scanner) unexpected() {
	if s.skipBlanks(); s.rest == "" {
		s.fail(sqlerr.New(sqlerr.SyntaxError, "syntax error at end of jsonpath input"))
	} else {
		s.fail(sqlerr.New(sqlerr.SyntaxError, `syntax error at or near "%.20s" of jsonpath input`, s.rest))
	}
}

func (s *scanner) skipBlanks() {
	for s.rest = strings.TrimLeft(s.rest, blanks); strings.HasPrefix(s.rest, "/*"); {
		_, after, closed := strings.Cut(s.rest[2:], "*/")
		if s.rest = strings.TrimLeft(after, blanks); !closed {
			s.fail(sqlerr.New(sqlerr.SyntaxError, "unexpected end of comment in jsonpath input"))
		}
	}
}

func (s *scanner) at(symbol string) bool {
	s.skipBlanks()
	return strings.HasPrefix(s.rest, symbol)
}

func (s *scanner) accept(symbol string) (ok bool) {
	s.skipBlanks()
	s.rest, ok = strings.CutPrefix(s.rest, symbol)
	return ok
}

func (s *scanner) need(found bool) {
	if !found {
		s.unexpected()
	}
}

// keyword takes a word in either case.
func (s *scanner) keyword(word string) bool {
	s.skipBlanks()
	n := len(word)
	if len(s.rest) < n || !strings.EqualFold(s.rest[:n], word) || len(s.rest) > n && !strings.ContainsAny(s.rest[n:n+1], specials+blanks) {
		return false
	}
	s.rest = s.rest[n:]
	return true
}

// word reads a name without quotes, which may be empty.
func (s *scanner) word() string { return s.until(specials + blanks) }

func (s *scanner) quoted() string {
	s.need(s.accept(`"`))
	text := s.until(`"`)
	s.need(s.accept(`"`))
	return text
}

func (s *scanner) until(stops string) string {
	var out []byte
	for s.rest != "" && strings.IndexByte(stops, s.rest[0]) < 0 {
		c := s.rest[0]
		if s.rest = s.rest[1:]; c == '\\' {
			out = utf8.AppendRune(out, s.escape())
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

var codePoint = regexp.MustCompile(`^(?:x([[:xdigit:]]{2})|u([[:xdigit:]]{4})|u\{([[:xdigit:]]{1,6})\})`)

func (s *scanner) code() rune {
	m := codePoint.FindStringSubmatch(s.rest)
	if m == nil {
		s.unexpected()
		return 0
	}
	n, _ := strconv.ParseInt(m[1]+m[2]+m[3], 16, 32)
	s.rest = s.rest[len(m[0]):]
	return rune(n)
}

// escape reads what follows a backslash.
func (s *scanner) escape() rune {
	r, size := utf8.DecodeRuneInString(s.rest)
	if r != 'x' && r != 'u' {
		s.need(size > 0)
		s.rest = s.rest[size:]
		if i := strings.IndexRune("bfnrtv", r); i >= 0 {
			return rune("\b\f\n\r\t\v"[i])
		}
		return r
	}
	if r = s.code(); utf16.IsSurrogate(r) {
		s.need(s.accept(`\`))
		r = utf16.DecodeRune(r, s.code())
		s.need(r != utf8.RuneError)
	} else if r == 0 {
		s.fail(sqlerr.New(sqlerr.UntranslatableCharacter, `unsupported Unicode escape sequence: \u0000 cannot be converted to text`))
	}
	return r
}

var numeral = regexp.MustCompile(`^((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]?\d{1,4})?`)

// number reads one, if it is there, as JSON.
func (s *scanner) number() (string, bool) {
	s.skipBlanks()
	text := numeral.FindString(s.rest)
	n, err := decimal.NewFromString(text)
	if err != nil {
		return "", false
	}
	s.rest = s.rest[len(text):]
	s.need(s.rest == "" || strings.ContainsAny(s.rest[:1], specials+blanks))
	return n.StringFixed(max(-n.Exponent(), 0)), true
}
