package parser

import "deltad/internal/sql/ast"

// precedence ranks operators, the loosest first. It is PostgreSQL's order, with places for those that Spark ranks
// differently.
type precedence uint8

const (
	precEscape precedence = iota // only LIKE takes it
	precOr
	precAnd
	precNot
	precIs
	precCompare
	precLike
	precOther
	precSparkXor
	precSparkAnd
	precSparkShift
	precAdd
	precMultiply
	precPower
	precTimeZone
	precCollate
	precSign
	precPostfix
)

// operator is a node that waits for its operands. A prefix operator has no left one and a postfix one no right one.
type operator struct {
	prec        precedence
	node        ast.Expr
	left, right *ast.Expr
	third       *ast.Expr // the upper bound of BETWEEN, or the ESCAPE of LIKE
}

func binaryOperator(pos ast.Pos, symbol string, prec precedence) *operator {
	node := &ast.Binary{Pos: pos, Op: symbol}
	return &operator{prec: prec, node: node, left: &node.Left, right: &node.Right}
}

func prefixOperator(pos ast.Pos, symbol string, prec precedence) *operator {
	node := &ast.Unary{Pos: pos, Op: symbol}
	return &operator{prec: prec, node: node, right: &node.Operand}
}

// nativeOperators are those that MySQL has too.
var nativeOperators = map[string]precedence{
	"or": precOr, "and": precAnd,
	"=": precCompare, "<>": precCompare, "<": precCompare, "<=": precCompare, ">": precCompare, ">=": precCompare,
	"+": precAdd, "-": precAdd, "*": precMultiply, "/": precMultiply, "%": precMultiply, "div": precMultiply,
}

var sparkPrecedence = map[string]precedence{
	"#": precSparkXor, "&": precSparkAnd, "<<": precSparkShift, ">>": precSparkShift, ">>>": precSparkShift, "||": precAdd,
}

// infixSymbol returns the syntax tree's spelling of an operator, and its rank.
func infixSymbol(symbol string, dialect ast.Dialect) (string, precedence) {
	switch symbol {
	case "!=":
		symbol = "<>"
	case "==":
		symbol = "="
	case "<=>":
		return "is not distinct from", precCompare
	case "^":
		if dialect == ast.Postgres {
			return symbol, precPower
		}
		symbol = "#" // PostgreSQL's exclusive or
	}
	if prec, ok := nativeOperators[symbol]; ok {
		return symbol, prec
	}
	if prec, ok := sparkPrecedence[symbol]; ok && dialect == ast.Spark {
		return symbol, prec
	}
	return symbol, precOther
}

// predicatePrecedence is the rank of LIKE, IN and BETWEEN, which Spark puts below the comparisons.
func predicatePrecedence(dialect ast.Dialect) precedence {
	if dialect == ast.Spark {
		return precIs
	}
	return precLike
}
