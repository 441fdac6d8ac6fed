package parser

import (
	"strconv"

	tidb "github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"

	"deltad/internal/sql/ast"
)

// raiser turns TiDB's tree for one lowered text into ours.
type raiser struct {
	parser  *parser
	markers []*marker
}

func (r *raiser) lookup(name string) *marker {
	index, _ := strconv.Atoi(name[len("#"):])
	return r.markers[index]
}

// marker returns the marker that a node names or calls, with its arguments raised and put in their places.
func (r *raiser) marker(node tidb.ExprNode) *marker {
	if column, ok := node.(*tidb.ColumnNameExpr); ok {
		return r.lookup(column.Name.Name.O)
	}
	call := as[*tidb.FuncCallExpr](node)
	m := r.lookup(call.FnName.O)
	for i, arg := range call.Args {
		m.fills[i](r.expr(arg))
	}
	return m
}

func (r *raiser) expr(node tidb.ExprNode) ast.Expr {
	switch n := node.(type) {
	case nil:
		return nil
	case *tidb.SubqueryExpr:
		return &ast.Subquery{Query: r.query(n.Query)}
	case *tidb.CaseExpr:
		c := &ast.Case{Operand: r.expr(n.Value), Else: r.expr(n.ElseClause)}
		for _, when := range n.WhenClauses {
			c.Whens = append(c.Whens, ast.When{Condition: r.expr(when.Expr), Result: r.expr(when.Result)})
		}
		return c
	case *tidb.BinaryOperationExpr:
		c := chain{parser: r.parser}
		r.flatten(n, "", &c)
		e := c.climb(precOr)
		if len(c.links) > 0 {
			c.unexpected()
		}
		return e
	default:
		return r.marker(node).operand
	}
}

// nativeSymbols are TiDB's codes for nativeOperators. The | and ^ that only tie markers together are not among them.
var nativeSymbols = map[opcode.Op]string{
	opcode.LogicOr: "or", opcode.LogicAnd: "and",
	opcode.EQ: "=", opcode.NE: "<>", opcode.LT: "<", opcode.LE: "<=", opcode.GT: ">", opcode.GE: ">=",
	opcode.Plus: "+", opcode.Minus: "-", opcode.Mul: "*", opcode.Div: "/", opcode.Mod: "%", opcode.IntDiv: "div",
}

// flatten undoes MySQL's precedence. before is the native operator that stands before the node, if any.
func (r *raiser) flatten(node tidb.ExprNode, before string, c *chain) {
	if n, ok := node.(*tidb.BinaryOperationExpr); ok {
		r.flatten(n.L, before, c)
		r.flatten(n.R, nativeSymbols[n.Op], c)
		return
	}
	m := r.marker(node)
	if before != "" {
		c.links = append(c.links, link{op: binaryOperator(m.after, before, nativeOperators[before])})
	}
	c.links = append(c.links, link{operand: m.operand, op: m.op})
}

// link is an operand or an operator.
type link struct {
	operand ast.Expr
	op      *operator
}

// chain is an expression in the order written. Lowering saw to it that every operator has its operands.
type chain struct {
	parser *parser
	links  []link
}

// climb builds the tree of the operators from here on that rank at least as high as least.
func (c *chain) climb(least precedence) ast.Expr {
	left := c.operand()
	for len(c.links) > 0 && c.links[0].op.prec >= least {
		op := c.links[0].op
		c.links = c.links[1:]
		*op.left, left = left, op.node
		if op.right != nil {
			c.rightOperands(op)
		}
	}
	return left
}

func (c *chain) operand() ast.Expr {
	first := c.links[0]
	c.links = c.links[1:]
	if first.op == nil {
		return first.operand
	}
	node := as[*ast.Unary](first.op.node)
	node.Operand = c.climb(first.op.prec + 1)
	if number, ok := node.Operand.(*ast.Literal); ok && node.Op == "-" && number.Kind == ast.NumberLiteral {
		return &ast.Literal{Pos: node.Pos, Kind: ast.NumberLiteral, Text: negate(number.Text)}
	}
	return node
}

func (c *chain) rightOperands(op *operator) {
	if between, ok := op.node.(*ast.Between); ok {
		between.Low = c.climb(precIs)
		if !c.accept(precAnd) {
			if len(c.links) > 0 {
				c.unexpected()
			}
			c.failAt(between.Pos)
		}
		between.High = c.climb(op.prec + 1)
	} else if *op.right = c.climb(op.prec + 1); op.third != nil && c.accept(precEscape) {
		*op.third = c.climb(op.prec + 1)
	}
	// PostgreSQL does not chain comparisons.
	if c.parser.dialect == ast.Postgres && op.prec >= precIs && op.prec <= precLike && c.at(op.prec) {
		c.unexpected()
	}
}

func (c *chain) at(prec precedence) bool { return len(c.links) > 0 && c.links[0].op.prec == prec }

func (c *chain) accept(prec precedence) bool {
	if !c.at(prec) {
		return false
	}
	c.links = c.links[1:]
	return true
}

func (c *chain) unexpected() { c.failAt(ast.Pos(c.links[0].op.node.Position())) }

func (c *chain) failAt(pos ast.Pos) {
	l := lexer{text: c.parser.text, at: pos.Position() - 1, dialect: c.parser.dialect}
	l.token()
	failNear(pos, l.text[pos-1:l.at])
}
