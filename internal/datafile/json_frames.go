package datafile

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"deltad/internal/copyformat"
	"deltad/internal/sqlerr"
)

// maxNesting is the limit of encoding/json.
const maxNesting = 10000

// jsonFrames cuts JSON text into rows. A broken one ends with its line, so that the next is read on its own.
type jsonFrames struct {
	in       io.Reader
	recovers bool
	// rest is the input that has been read and not passed, in buffer. After it comes end.
	buffer, rest []byte
	end          error
	// passed counts line ends, and indent the blanks that began the current line.
	passed int64
	indent int

	// arrayLine is where the open array began, or zero, and last what was last seen in it: [, } or a comma.
	arrayLine int64
	last      byte
	broken    bool
	open      []byte

	line int64
	text string
}

// has reads on until rest has a byte at i, if it can.
func (f *jsonFrames) has(i int) bool { return i < len(f.rest) || f.fill(i) }

func (f *jsonFrames) fill(i int) bool {
	for i >= len(f.rest) && f.end == nil && len(f.rest) <= copyformat.MaxRecordSize {
		if len(f.rest) == cap(f.rest) {
			f.buffer = slices.Grow(f.buffer[:0], max(2*len(f.rest), 4<<10))
			f.rest = append(f.buffer, f.rest...)
		}
		var n int
		n, f.end = f.in.Read(f.rest[len(f.rest):cap(f.rest)])
		f.rest = f.rest[:len(f.rest)+n]
	}
	return i < len(f.rest)
}

// stopped says why has found no more, unless the file has ended.
func (f *jsonFrames) stopped() error {
	if f.end == nil {
		return tooLong()
	} else if errors.Is(f.end, io.EOF) {
		return nil
	}
	return f.end
}

func isBlank(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

func (f *jsonFrames) afterBlanks(i int) int {
	for f.has(i) && isBlank(f.rest[i]) {
		i++
	}
	return i
}

func (f *jsonFrames) pass(n int) {
	f.passed += int64(bytes.Count(f.rest[:n], []byte("\n")))
	f.rest = f.rest[n:]
}

func invalidJSON(cause error) *sqlerr.Error {
	if strings.HasPrefix(cause.Error(), "unexpected end") {
		cause = io.ErrUnexpectedEOF
	}
	return malformed("invalid JSON: %v", cause).WithHint("%s", modeHint)
}

// next returns what should be an object. The caller accepts or rejects it.
func (f *jsonFrames) next() ([]byte, error) {
	for {
		blanks := f.afterBlanks(0)
		if i := bytes.LastIndexByte(f.rest[:blanks], '\n'); i >= 0 || f.line == 0 {
			f.indent = blanks - i - 1
		}
		f.pass(blanks)
		if f.line = f.passed + 1; !f.has(0) {
			return nil, f.finish()
		}
		switch c, inArray := f.rest[0], f.arrayLine > 0; {
		case c == '{' && (!inArray || f.last != '}' || f.recovers):
			return f.object()
		case c == '[' && !inArray && f.startsRows():
			f.arrayLine, f.last = f.line, c
		case c == ',' && inArray && (f.last == '}' || f.recovers):
			f.last = c
		case c == ']' && inArray && (f.last != ',' || f.recovers):
			f.arrayLine = 0
		case strings.IndexByte(`["-0123456789tfn`, c) >= 0:
			return nil, f.reject(malformed("a row of a JSON file must be an object"))
		default:
			return nil, f.reject(malformed("invalid JSON: invalid character %q where a row should begin or end", c).WithHint("%s", modeHint))
		}
		f.pass(1)
	}
}

// startsRows tells an array of rows from a line such as [1, 2].
func (f *jsonFrames) startsRows() bool {
	i := f.afterBlanks(1)
	return !f.recovers || f.has(i) && (f.rest[i] == '{' || f.rest[i] == ']')
}

// finish reports an array that was cut short, unless its last row has told of that.
func (f *jsonFrames) finish() error {
	if err := f.stopped(); err != nil {
		return err
	} else if f.arrayLine == 0 || f.broken {
		return io.EOF
	}
	f.arrayLine, f.text = 0, "["
	return badRow(invalidJSON(io.ErrUnexpectedEOF))
}

// object stops at the closing brace, or at the first sign that there is none.
func (f *jsonFrames) object() ([]byte, error) {
	f.open = f.open[:0]
	inString, before := false, byte(':')
	for i := 0; f.has(i); i++ {
		c := f.rest[i]
		switch {
		case inString && c == '\\':
			i++
		case inString && c < ' ':
			return f.rest[:i+1], nil
		case c == '"':
			inString = !inString
		case inString, isBlank(c):
			continue
		case c == '{' || c == '[':
			if before != ':' && (before != '[' && before != ',' || f.open[len(f.open)-1] != '[') || len(f.open) > maxNesting {
				return f.rest[:i+1], nil
			}
			f.open = append(f.open, c)
		case c == '}' || c == ']':
			if f.open = f.open[:len(f.open)-1]; len(f.open) == 0 {
				return f.rest[:i+1], nil
			}
		}
		before = c
	}
	return f.rest, f.stopped()
}

func (f *jsonFrames) accept(n int) {
	f.text, f.last, f.broken = string(f.rest[:n]), '}', false
	f.pass(n)
}

func (f *jsonFrames) lineEnd(i int) int {
	for f.has(i) && f.rest[i] != '\n' && f.rest[i] != '\r' {
		i++
	}
	return i
}

// reject passes the rest of the line. An object whose members are indented on the lines below takes those too.
func (f *jsonFrames) reject(cause *sqlerr.Error) error {
	if !f.recovers {
		return cause
	}
	end := f.lineEnd(0)
	for first := true; ; first = false {
		i := f.afterBlanks(end)
		if !f.has(i) {
			if err := f.stopped(); err != nil {
				return err
			}
			break
		}
		indent := i - bytes.LastIndexAny(f.rest[:i], "\r\n") - 1
		if indent <= f.indent || first && f.rest[i] != '"' {
			if !first && f.rest[i] == '}' {
				end = i + 1
			}
			break
		}
		end = f.lineEnd(i)
	}
	if f.accept(end); f.arrayLine == f.line && (strings.HasSuffix(strings.TrimSpace(f.text), "]") || f.atRowOfItsOwn()) {
		f.arrayLine = 0
	}
	f.broken = true
	return badRow(cause)
}

// atRowOfItsOwn reports whether the next line starts afresh, as in a file with an array on each.
func (f *jsonFrames) atRowOfItsOwn() bool {
	i := f.afterBlanks(0)
	return f.has(i) && f.rest[i] == '['
}
