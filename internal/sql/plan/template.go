package plan

import "strings"

// Piece is a part of a template: text, or the place of an argument.
type Piece struct {
	Text string
	Arg  int // index of the argument, or -1 for text
}

// Expand splits the template of a call with argc arguments. In a template $1 to $9 are arguments, $* is all of them
// with commas between, and $+ all but the first. An aggregate's template puts braces for the brackets of each
// aggregate that it calls, as in sum{$1} / count{$1}: there DISTINCT, ORDER BY, FILTER and OVER go.
func Expand(template string, argc int) []Piece {
	var pieces []Piece
	start := 0
	for i := 0; i+1 < len(template); i++ {
		mark := template[i+1]
		if template[i] != '$' || strings.IndexByte("123456789*+", mark) < 0 {
			continue
		}
		pieces = append(pieces, Piece{template[start:i], -1})
		start = i + 2
		first, end := int(mark)-'1', int(mark)-'0'
		switch mark {
		case '*':
			first, end = 0, argc
		case '+':
			first, end = 1, argc
		}
		for arg := first; arg < end; arg++ {
			if arg > first {
				pieces = append(pieces, Piece{", ", -1})
			}
			pieces = append(pieces, Piece{Arg: arg})
		}
	}
	return append(pieces, Piece{template[start:], -1})
}
