package jsonpath

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"deltad/internal/sqlerr"
)

// maxSteps bounds the size of a path, and with that the depth of each recursion over it.
const maxSteps = 5000

var methods = strings.Fields("type size double ceiling floor abs keyvalue datetime")

type parser struct {
	scanner
	steps int
	// filters and subscripts count those that are open.
	filters, subscripts int
}

// Parse reads a path.
func Parse(text string) (*Path, error) {
	p := &parser{scanner: scanner{rest: text}}
	if p.skipBlanks(); p.rest == "" {
		return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type jsonpath: "%s"`, text)
	}
	path := &Path{Strict: !p.keyword("lax") && p.keyword("strict")}
	path.Start = p.chain(orLevel)
	p.skipBlanks()
	p.need(p.rest == "")
	return path, p.err
}

func (p *parser) step() {
	if p.steps++; p.steps > maxSteps {
		p.fail(sqlerr.New(sqlerr.StatementTooComplex, "the jsonpath has more than %d steps", maxSteps))
	}
}

// must returns a node after checking whether it is a predicate or a value.
func (p *parser) must(predicate bool, n *Node) *Node {
	p.need(predicate == (n.IsPredicate() && n.Next == nil))
	return n
}

var chained = map[int][]Op{orLevel: {Or}, andLevel: {And}, sumLevel: {"+", "-"}, productLevel: {"*", "/", "%"}}

func (p *parser) operator(among []Op) (Op, bool) {
	for _, op := range among {
		if p.accept(string(op)) {
			return op, true
		}
	}
	return "", false
}

// chain reads the operators of a level, and those that bind more tightly.
func (p *parser) chain(level int) *Node {
	switch level {
	case comparisonLevel:
		return p.comparison()
	case signLevel:
		return p.signed()
	}
	n, logical := p.chain(level+1), level < comparisonLevel
	for op, ok := p.operator(chained[level]); ok; op, ok = p.operator(chained[level]) {
		n = &Node{Op: op, Args: []*Node{p.must(logical, n), p.must(logical, p.chain(level+1))}}
	}
	return n
}

func (p *parser) value() *Node { return p.must(false, p.chain(sumLevel)) }

func (p *parser) comparison() *Node {
	if p.accept("!") {
		return &Node{Op: Not, Args: []*Node{p.must(true, p.primary())}}
	}
	left := p.chain(sumLevel)
	if p.accept("<>") {
		return &Node{Op: "!=", Args: []*Node{p.must(false, left), p.value()}}
	} else if op, ok := p.operator(comparisons); ok {
		return &Node{Op: op, Args: []*Node{p.must(false, left), p.value()}}
	}
	switch {
	case p.keyword("starts"):
		p.need(p.keyword("with"))
		prefix := p.primary()
		p.need(prefix.Op == Variable || prefix.Op == Literal && prefix.Text[0] == '"')
		return &Node{Op: StartsWith, Args: []*Node{p.must(false, left), prefix}}
	case p.keyword("like_regex"):
		return p.regex(p.must(false, left))
	}
	return left
}

func (p *parser) regex(operand *Node) *Node {
	pattern, given, flags := p.quoted(), "", ""
	n := &Node{Op: LikeRegex, Args: []*Node{operand}, Text: quote(pattern)}
	if p.keyword("flag") {
		given = p.quoted()
	}
	for _, flag := range "ismxq" {
		if strings.ContainsRune(given, flag) {
			flags += string(flag)
		}
	}
	switch {
	case strings.Trim(given, "ismxq") != "":
		p.fail(sqlerr.New(sqlerr.SyntaxError, "unrecognized flag character in LIKE_REGEX predicate"))
	case strings.Contains(flags, "q"):
		pattern = regexp.QuoteMeta(pattern)
	case strings.Contains(flags, "x"):
		p.fail(sqlerr.Unsupported(`the flag "x" of like_regex`))
	case readOtherwise.MatchString(pattern):
		p.fail(sqlerr.Unsupported(`\b, \B, \p, \Q or \z in like_regex`))
	}
	if flags != "" {
		n.Text += ` flag "` + flags + `"`
	}
	var err error
	if n.Pattern, err = regexp.Compile("(?" + strings.TrimRight(flags, "xq") + "-U)" + pattern); err != nil {
		p.fail(sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: %v", err))
	}
	return n
}

// readOtherwise finds the escapes that mean one thing to Go and another to PostgreSQL.
var readOtherwise = regexp.MustCompile(`(^|[^\\])(\\\\)*\\[bBpPQz]`)

func (p *parser) signed() *Node {
	op, ok := p.operator(chained[sumLevel])
	if p.step(); !ok {
		return p.accessors(p.primary())
	}
	n := p.must(false, p.signed())
	switch digits, negative := strings.CutPrefix(n.Text, "-"); {
	case n.Op != Literal || n.Next != nil || !isDigit(digits[0]):
		return &Node{Op: op, Args: []*Node{n}}
	case op == "+", strings.Trim(digits, "0.") == "":
	case negative:
		n.Text = digits
	default:
		n.Text = "-" + digits
	}
	return n
}

func (p *parser) bracketed() *Node {
	p.need(p.accept("("))
	n := p.chain(orLevel)
	p.need(p.accept(")"))
	return n
}

func (p *parser) primary() *Node {
	switch {
	case p.at("("):
		n := p.bracketed()
		if p.keyword("is") {
			p.need(p.keyword("unknown"))
			return &Node{Op: IsUnknown, Args: []*Node{p.must(true, n)}}
		}
		return n
	case p.at(`$"`) && p.accept("$"):
		return &Node{Op: Variable, Text: p.quoted()}
	case p.accept("$"):
		if name := p.word(); name != "" {
			return &Node{Op: Variable, Text: name}
		}
		return &Node{Op: Root}
	case p.accept("@"):
		if p.filters == 0 {
			p.fail(sqlerr.New(sqlerr.SyntaxError, "@ is not allowed in root expressions"))
		}
		return &Node{Op: Current}
	case p.keyword("last"):
		if p.subscripts == 0 {
			p.fail(sqlerr.New(sqlerr.SyntaxError, "LAST is allowed only in array subscripts"))
		}
		return &Node{Op: Last}
	case p.keyword("exists"):
		return &Node{Op: Exists, Args: []*Node{p.must(false, p.bracketed())}}
	case p.at(`"`):
		return &Node{Op: Literal, Text: quote(p.quoted())}
	}
	text, ok := p.number()
	if !ok {
		text = p.word()
	}
	if !ok && text != "null" && text != "true" && text != "false" {
		p.unexpected()
		return &Node{Op: Root}
	}
	return &Node{Op: Literal, Text: text}
}

func (p *parser) accessors(start *Node) *Node {
	end := start
	for end.Next != nil {
		end = end.Next
	}
	for end.Next = p.accessor(); end.Next != nil; end.Next = p.accessor() {
		end = end.Next
	}
	return start
}

func (p *parser) accessor() *Node {
	switch {
	case p.accept("["):
		return p.elements()
	case p.accept("?"):
		p.filters++
		defer func() { p.filters-- }()
		return &Node{Op: Filter, Args: []*Node{p.must(true, p.bracketed())}}
	case !p.accept("."):
		return nil
	}
	switch p.step(); {
	case p.accept("**"):
		return p.descent()
	case p.accept("*"):
		return &Node{Op: AnyKey}
	case p.at(`"`):
		return &Node{Op: Key, Text: p.quoted()}
	}
	name := p.word()
	if p.need(name != "" && strings.Trim(name, "0123456789") != ""); !slices.Contains(methods, strings.ToLower(name)) || !p.accept("(") {
		return &Node{Op: Key, Text: name}
	}
	if strings.EqualFold(name, "datetime") && p.at(`"`) {
		p.fail(sqlerr.Unsupported("a template for the jsonpath method .datetime()"))
	}
	p.need(p.accept(")"))
	return &Node{Op: Method, Text: strings.ToLower(name)}
}

func (p *parser) elements() *Node {
	n := &Node{Op: Elements}
	if p.step(); p.accept("*") {
		n.Op = AnyElement
	}
	p.subscripts++
	for more := n.Op == Elements; more; more = p.accept(",") {
		if n.Args = append(n.Args, p.value(), nil); p.keyword("to") {
			n.Args[len(n.Args)-1] = p.value()
		}
	}
	p.subscripts--
	p.need(p.accept("]"))
	return n
}

func (p *parser) descent() *Node {
	n := &Node{Op: Descend, Levels: [2]int{0, Deepest}}
	level := func() int {
		if p.keyword("last") {
			return Deepest
		}
		number, err := strconv.ParseInt(p.word(), 10, 32)
		p.need(err == nil)
		return int(number)
	}
	if p.accept("{") {
		n.Levels[0] = level()
		if n.Levels[1] = n.Levels[0]; p.keyword("to") {
			n.Levels[1] = level()
		}
		p.need(p.accept("}"))
	}
	return n
}
