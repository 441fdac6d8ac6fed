package parser

import (
	"strconv"

	"deltad/internal/sql/ast"
)

// marker is an entry of the side table. The lowered text names it as `#n`, or calls it as `#n`(a, b) when it has
// expressions inside. It holds a node with all that the tokens alone tell; raising fills in the rest.
type marker struct {
	// after is the position of the operator that TiDB reads just before the marker, since its tree keeps none.
	after ast.Pos
	// fills put the arguments in their places, once they are raised.
	fills []func(ast.Expr)

	operand ast.Expr
	op      *operator
	table   ast.TableExpr
	body    ast.QueryBody
	alias   *ast.Alias    // of a select item or a CTE
	write   ast.Statement // of a CTE
	walk    ast.Walk      // of a CTE
}

// maxMarkers is the length from which a text hands the items of its lists to TiDB one by one, whose trees are large.
const maxMarkers = 10_000

// passed ties a keyword in the lowered text to the user's token, for TiDB's syntax errors.
type passed struct {
	offset int
	token  *token
}

// lowerer writes the text for one call of TiDB.
type lowerer struct {
	*parser
	out     []byte
	markers []*marker
	passed  []passed
	after   ast.Pos // for the next marker
}

func (l *lowerer) emit(text string) { l.out = append(l.out, text...) }

// pass hands the next token on to TiDB, in MySQL's spelling.
func (l *lowerer) pass(spelling string) {
	t := l.next()
	l.emit(" ")
	l.passed = append(l.passed, passed{len(l.out), t})
	l.emit(spelling)
	l.emit(" ")
	l.after = t.pos()
}

// mark enters a marker in the side table and writes its name.
func (l *lowerer) mark(m *marker) {
	m.after = l.after
	l.emit("`#")
	l.out = strconv.AppendInt(l.out, int64(len(l.markers)), 10)
	l.emit("`")
	l.markers = append(l.markers, m)
}

// call writes a marker with the arguments that args lowers.
func (l *lowerer) call(m *marker, args func()) {
	l.mark(m)
	l.emit("(")
	args()
	l.emit(")")
}

// argument starts the next argument of a marker.
func (l *lowerer) argument(m *marker, fill func(ast.Expr)) {
	if len(m.fills) > 0 {
		l.emit(",")
	}
	m.fills = append(m.fills, fill)
}

// exprTo lowers an expression as an argument that belongs in slot.
func (l *lowerer) exprTo(m *marker, slot *ast.Expr) {
	l.argument(m, func(e ast.Expr) { *slot = e })
	l.expr()
}

// exprList lowers expressions between commas. The slice that it returns gets its elements when m is raised.
func (l *lowerer) exprList(m *marker) []ast.Expr {
	var list []ast.Expr
	l.commas(func() {
		i := len(list)
		switch list = append(list, l.loneConstant()); {
		case list[i] != nil:
		case len(l.markers) > maxMarkers:
			list[i] = l.parseExpr()
		default:
			l.argument(m, func(e ast.Expr) { list[i] = e })
			l.exprOrStar()
		}
	})
	return list
}

// loneConstant reads an item of a list if it is a single token's constant. TiDB would learn nothing from its marker,
// and long VALUES and IN lists hold little else.
func (l *lowerer) loneConstant() ast.Expr {
	if next := l.ahead(1); next.key == "," || next.kind == endToken {
		return l.constant()
	}
	return nil
}

func (l *lowerer) bracketedExprs(m *marker) []ast.Expr {
	return bracketed(l.parser, func() []ast.Expr { return l.exprList(m) })
}

// queryArgument lowers a query in brackets as an argument.
func (l *lowerer) queryArgument(m *marker, fill func(*ast.Query)) {
	l.argument(m, func(e ast.Expr) { fill(as[*ast.Subquery](e).Query) })
	l.subquery()
}

func (l *lowerer) queryTo(m *marker, slot **ast.Query) {
	l.queryArgument(m, func(q *ast.Query) { *slot = q })
}

func (l *lowerer) subquery() {
	l.emit("(")
	l.inside("(", l.query)
	l.emit(")")
}

// chain runs lower, which returns how many links it put in a chain, and keeps the tree within the limits.
func (l *lowerer) chain(lower func() (links int)) {
	l.descend()
	pos, siblings := l.pos(), l.height
	l.height = 0
	links := lower()
	if l.height += links; l.height > maxHeight {
		failTooComplex(pos, l.maxNesting)
	}
	l.height = max(l.height, siblings)
	l.ascend()
}
