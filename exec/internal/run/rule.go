package run

import (
	"context"
	"errors"
	"strings"

	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/spark"
	"deltad/internal/sqlerr"
)

// sparkWrapper makes a whole default, generation expression or CHECK Spark SQL in either dialect: spark_sql('a / 2').
const sparkWrapper = "spark_sql"

// SpellRule returns a stored expression as the session must write it to mean the same.
func (s *Statement) SpellRule(ctx context.Context, text string, columns []table.Column) string {
	meaning := func(dialect ast.Dialect) (string, error) {
		parsed, err := parser.ParseExpr(text, dialect)
		if err != nil {
			return "", err
		}
		var relation bind.Relation
		for _, c := range columns {
			relation.Columns = append(relation.Columns, &plan.Column{Name: c.Name, Type: c.SQL})
		}
		bound, err := s.RuleBinder(dialect).Expr(ctx, bind.NewScope(relation, nil), parsed, "a stored expression")
		if err != nil {
			return "", err
		}
		return spark.Expr(bound)
	}
	dialect := s.Settings.SQLDialect()
	stored, err := meaning(ast.Spark)
	if dialect == ast.Spark || err != nil {
		return text
	}
	if read, err := meaning(dialect); err == nil && read == stored {
		return text
	}
	return sparkWrapper + "('" + strings.ReplaceAll(text, "'", "''") + "')"
}

// UnwrapRule undoes SpellRule: it returns the expression to store, and the dialect in which to bind it.
func UnwrapRule(e ast.Expr, dialect ast.Dialect) (ast.Expr, ast.Dialect, error) {
	call, ok := e.(*ast.Call)
	if !ok || !strings.EqualFold(call.Name.String(), sparkWrapper) || len(call.Args) != 1 {
		return e, dialect, nil
	}
	text, ok := call.Args[0].Value.(*ast.Literal)
	if !ok || text.Kind != ast.StringLiteral {
		return nil, dialect, sqlerr.New(sqlerr.SyntaxError, "%s takes one string literal", sparkWrapper).At(e.Position())
	}
	inner, err := parser.ParseExpr(text.Text, ast.Spark)
	if failed, ok := errors.AsType[*sqlerr.Error](err); ok {
		failed.Position = text.Position()
	}
	return inner, ast.Spark, err
}
