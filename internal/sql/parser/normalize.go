package parser

import (
	"hash/fnv"
	"strconv"
	"strings"

	"deltad/internal/sql/ast"
)

// Fingerprint is the same for statements that differ only in constants, blanks, comments and the case of unquoted words.
// It takes the Text of a Parsed. In a utility statement, only strings count as constants.
func Fingerprint(text string, dialect ast.Dialect, utility bool) uint64 {
	h := fnv.New64a()
	buffer := make([]byte, 0, 64)
	markConstants(text, dialect, utility, func(t token, constant bool) {
		if buffer = append(buffer[:0], byte(t.kind)); !constant && t.key != "" {
			buffer = append(buffer, t.key...)
		} else if !constant {
			buffer = append(buffer, t.text...)
		}
		_, _ = h.Write(buffer)
	})
	return h.Sum64()
}

// Normalize writes $n for the constants that Fingerprint leaves out, counting on from the statement's own parameters.
// It stops at the first token past a limit.
func Normalize(p Parsed, dialect ast.Dialect, utility bool, limit int) string {
	var out strings.Builder
	n, copied := p.Params, 0
	markConstants(p.Text, dialect, utility, func(t token, constant bool) {
		if out.Len() > limit {
			return
		}
		if constant {
			n++
			out.WriteString(p.Text[copied:t.start] + "$" + strconv.Itoa(n))
		} else {
			out.WriteString(p.Text[copied:t.end])
		}
		copied = t.end
	})
	return out.String()
}

var (
	sizedTypes = words(`bit char character dec decimal float numeric time timestamp timestamptz varchar varying`)
	// beforeSign are the words after which a minus is a sign.
	beforeSign  = words(`and between by case else in limit not offset or return select then values when where`)
	clauseWords = words(`except fetch for from having intersect limit offset select union where window`)
)

// markConstants visits the tokens of a text, up to any that cannot be read. As in PostgreSQL a sign is a part of its number, and
// neither the size of a type nor a position in ORDER BY or GROUP BY is a constant.
func markConstants(text string, dialect ast.Dialect, utility bool, visit func(t token, constant bool)) {
	defer func() {
		if caught := recover(); caught != nil {
			if _, ok := caught.(failure); !ok {
				panic(caught)
			}
		}
	}()
	type level struct{ sizes, positions bool }
	var previous, earlier token
	l, levels := lexer{text: text, dialect: dialect}, make([]level, 1, 8)
	for l.skipBlanks(); l.at < len(text); l.skipBlanks() {
		start, in := l.at, &levels[len(levels)-1]
		t := l.token()
		signs := previous.kind == operatorToken || previous.kind == groupToken || previous.key == "," || beforeSign.has(previous.key)
		if t.key == "-" && !utility && signs && isDigit(l.byteAt(0)) {
			t = l.token()
		}
		t.start, t.end = start, l.at
		constant := t.kind == stringToken || t.kind == binaryToken
		switch {
		case t.kind == numberToken:
			constant = !utility && !in.sizes && (!in.positions || previous.key != "by" && previous.key != ",")
		case t.key == "true", t.key == "false", t.key == "null":
			constant = !utility && previous.key != "is" && (previous.key != "not" || earlier.key != "is")
		case t.kind == groupToken:
			levels = append(levels, level{sizes: sizedTypes.has(previous.key)})
		case (t.key == ")" || t.key == "]") && len(levels) > 1:
			levels = levels[:len(levels)-1]
		case t.key == "by" || clauseWords.has(t.key):
			in.positions = t.key == "by"
		}
		visit(t, constant)
		earlier, previous = previous, t
	}
}
