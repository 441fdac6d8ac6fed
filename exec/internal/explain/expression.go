package explain

import (
	"regexp"
	"strconv"
	"strings"

	"deltad/internal/sql/plan"
)

// unnamed is PostgreSQL's name for a column that has none.
const unnamed = "?column?"

func nameOf(c *plan.Column) string {
	if c.Name == "" || c.Name == unnamed {
		return unnamed
	}
	return quoted(c.Name)
}

// tokens splits DuckDB's text of an expression into literals, positions, names with their qualifiers, and the rest.
var tokens = regexp.MustCompile(`(?s)'(?:[^']|'')*'|#\[[\d.]+\]|#\d+|(?:(?:\w+|"(?:[^"]|"")*")\.)*(?:\w+|"(?:[^"]|"")*")|\s+|:=|[<>=!]+|.`)

// term is a token, or the terms between brackets.
type term struct {
	text  string // the token, or the opening bracket
	inner []term
}

var closers = map[string]string{"(": ")", "[": "]", "{": "}"}

func parse(expression string) []term {
	rest := tokens.FindAllString(expression, -1)
	var until func(closer string) []term
	until = func(closer string) (terms []term) {
		for len(rest) > 0 {
			t := term{text: rest[0]}
			if rest = rest[1:]; t.text == closer {
				break
			} else if end := closers[t.text]; end != "" {
				t.inner = until(end)
			}
			terms = append(terms, t)
		}
		return terms
	}
	return until("")
}

// position returns the place in its operator's input that a token refers to.
func position(token string) (int, bool) {
	digits, ok := strings.CutPrefix(token, "#")
	n, err := strconv.Atoi(digits)
	return n, ok && err == nil
}

// scope says what the names and positions in the expressions of one operator stand for.
type scope struct {
	column func(name string) (output, bool)
	// partition names the partition column that has a list of values, one for each file.
	partition func(values string) (output, bool)
	inputs    []output
}

// output is a column that an operator yields.
type output struct {
	text  string
	width int
}

// computedWidth stands for the width of an expression, whose type the engine's plan does not tell.
const computedWidth = 8

// maxRepeated bounds the text that replaces a position, or a chain of operators could double it at each step.
const maxRepeated = 1000

// lambdaParameter matches the printer's names for these.
var lambdaParameter = regexp.MustCompile(`^[ae]\d+$`)

// output returns an expression under the user's names.
func (s scope) output(terms []term) output {
	var parts []output
	for i := 0; i < len(terms); i++ {
		if i+1 < len(terms) && terms[i+1].text == "(" {
			if call, ok := s.call(strings.Trim(terms[i].text, `"`), arguments(terms[i+1].inner)); ok {
				parts, i = append(parts, call), i+1
				continue
			}
		}
		if isField := i > 0 && terms[i-1].text == "." || i+2 < len(terms) && terms[i+2].text == ":="; isField && terms[i].inner == nil {
			parts = append(parts, output{terms[i].text, computedWidth})
		} else {
			parts = append(parts, s.term(terms[i]))
		}
	}
	if len(parts) == 1 {
		return parts[0]
	}
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(part.text)
	}
	return output{text.String(), computedWidth}
}

func (s scope) term(t term) output {
	text := t.text
	switch n, isPosition := position(text); {
	case closers[text] != "":
		text += s.output(t.inner).text + closers[text]
	case isPosition && n < len(s.inputs) && len(s.inputs[n].text) <= maxRepeated:
		return s.inputs[n]
	case strings.TrimSpace(text) == "":
		text = " "
	case text[0] == '#':
		text = unnamed
	case text[0] != '\'' && !strings.HasSuffix(text, `"`):
		name := text[strings.LastIndexByte(text, '.')+1:]
		if column, ok := s.column(name); ok {
			return column
		} else if lambdaParameter.MatchString(name) {
			text = "x"
		}
	}
	return output{text, computedWidth}
}

// call rewrites the functions that mean nothing to a user.
func (s scope) call(name string, args [][]term) (output, bool) {
	texts := func(args [][]term) (texts []string) {
		for _, arg := range args {
			texts = append(texts, s.output(arg).text)
		}
		return texts
	}
	switch {
	case len(args) == 0:
		return output{"count(*)", computedWidth}, name == "count_star"
	case strings.HasPrefix(name, "__internal_"), name == "deltad_sized":
		return s.output(args[0]), true
	case name == "error":
		return output{"error()", computedWidth}, true
	case name == "deltad_callback":
		return output{"builtin(" + strings.Join(texts(args[1:]), ", ") + ")", computedWidth}, true
	case strings.HasPrefix(name, "deltad_") && len(args) == 3: // checked arithmetic, whose first argument starts with the operator
		operator := strings.Trim(source(args[0]), "'!0123456789")
		return output{"(" + strings.Join(texts(args[1:]), " "+operator+" ") + ")", computedWidth}, true
	case (name == "array_extract" || name == "list_extract") && len(args) == 2 && strings.Contains(source(args[1]), "file_index"):
		return s.partition(source(args[0]))
	}
	return output{}, false
}

func arguments(terms []term) (args [][]term) {
	for i, t := range terms {
		if i == 0 || t.text == "," {
			args = append(args, nil)
		}
		if last := len(args) - 1; t.text != "," && (t.text != " " || args[last] != nil) {
			args[last] = append(args[last], t)
		}
	}
	return args
}

// source returns terms as DuckDB wrote them.
func source(terms []term) string {
	var text strings.Builder
	for _, t := range terms {
		text.WriteString(t.text + source(t.inner) + closers[t.text])
	}
	return text.String()
}
