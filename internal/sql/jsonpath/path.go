// Package jsonpath reads and writes the SQL/JSON path language. Package document evaluates it.
package jsonpath

import (
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Path is a whole path expression. It is not changed once read.
type Path struct {
	Strict bool
	Start  *Node
}

// Op is what a node does. That of an operator is its symbol.
type Op string

// The nodes that are no operators, with the fields that they use.
const (
	Literal    Op = "literal"  // Text is its JSON
	Variable   Op = "variable" // Text is its name
	Root       Op = "$"
	Current    Op = "@"
	Last       Op = "last"
	Key        Op = "key" // Text
	AnyKey     Op = ".*"
	AnyElement Op = "[*]"
	Elements   Op = "[]"     // Args has the start and the end of each range; the end may be nil
	Descend    Op = ".**"    // Levels
	Filter     Op = "?"      // Args
	Method     Op = "method" // Text is its name
)

// The operators that have names. Each is a predicate.
const (
	And        Op = "&&"
	Or         Op = "||"
	Not        Op = "!"
	Exists     Op = "exists"
	IsUnknown  Op = "is unknown"
	StartsWith Op = "starts with"
	LikeRegex  Op = "like_regex" // Text is the pattern and the flags, as they are written
)

// Deepest is the level that "last" stands for in .**.
const Deepest = math.MaxInt32

// Node yields items, to each of which Next applies.
type Node struct {
	Op      Op
	Text    string
	Args    []*Node
	Levels  [2]int
	Pattern *regexp.Regexp
	Next    *Node
}

var comparisons = []Op{"==", "!=", "<=", ">=", "<", ">"}

// IsPredicate reports whether the node itself yields true, false or unknown.
func (n *Node) IsPredicate() bool {
	return slices.Contains(comparisons, n.Op) || slices.Contains([]Op{And, Or, Not, Exists, IsUnknown, StartsWith, LikeRegex}, n.Op)
}

// How tightly the operators bind.
const (
	orLevel = iota
	andLevel
	comparisonLevel
	sumLevel
	productLevel
	signLevel
	atom
)

func (n *Node) level() int {
	switch {
	case n.Op == Or:
		return orLevel
	case n.Op == And:
		return andLevel
	case n.Op == StartsWith, slices.Contains(comparisons, n.Op):
		return comparisonLevel
	case (n.Op == "+" || n.Op == "-") && len(n.Args) == 1:
		return signLevel
	case n.Op == "+", n.Op == "-":
		return sumLevel
	case n.Op == "*", n.Op == "/", n.Op == "%":
		return productLevel
	}
	return atom
}

// String writes the path as PostgreSQL does.
func (p *Path) String() string {
	if p.Strict {
		return "strict " + p.Start.text(true)
	}
	return p.Start.text(true)
}

// text writes a node and those after it. With bracketed an operator gets brackets.
func (n *Node) text(bracketed bool) string {
	var out strings.Builder
	isOperator := n.level() < atom || n.Op == LikeRegex
	isNumber := n.Op == Literal && (n.Text[0] == '-' || isDigit(n.Text[0]))
	if isOperator && bracketed || n.Next != nil && (isOperator || isNumber || n.IsPredicate()) {
		out.WriteString("(" + n.own() + ")")
	} else {
		out.WriteString(n.own())
	}
	for next := n.Next; next != nil; next = next.Next {
		out.WriteString(next.own())
	}
	return out.String()
}

func (n *Node) own() string {
	operand := func(i int) string { return n.Args[i].text(n.Args[i].level() <= n.level()) }
	switch n.Op {
	case Literal:
		return n.Text
	case Variable:
		return "$" + quote(n.Text)
	case Key:
		return "." + quote(n.Text)
	case Method:
		return "." + n.Text + "()"
	case Elements:
		return n.ranges()
	case Descend:
		return ".**" + n.levels()
	case Filter, Not:
		return string(n.Op) + "(" + n.Args[0].text(false) + ")"
	case Exists:
		return "exists (" + n.Args[0].text(false) + ")"
	case IsUnknown:
		return "(" + n.Args[0].text(false) + ") is unknown"
	case LikeRegex:
		return operand(0) + " like_regex " + n.Text
	default:
	}
	switch len(n.Args) {
	case 0:
		return string(n.Op)
	case 1:
		return string(n.Op) + operand(0)
	}
	return operand(0) + " " + string(n.Op) + " " + operand(1)
}

func (n *Node) ranges() string {
	var all []string
	for ends := range slices.Chunk(n.Args, 2) {
		text := ends[0].text(false)
		if ends[1] != nil {
			text += " to " + ends[1].text(false)
		}
		all = append(all, text)
	}
	return "[" + strings.Join(all, ",") + "]"
}

func (n *Node) levels() string {
	word := func(level int) string {
		if level == Deepest {
			return "last"
		}
		return strconv.Itoa(level)
	}
	switch first, last := n.Levels[0], n.Levels[1]; {
	case first == 0 && last == Deepest:
		return ""
	case first == last:
		return "{" + word(first) + "}"
	default:
		return "{" + word(first) + " to " + word(last) + "}"
	}
}

func quote(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) //nolint:errchkjson // a string always can be
	return strings.TrimSuffix(out.String(), "\n")
}
