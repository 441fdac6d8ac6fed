package resolve

import (
	"context"
	"errors"
	"strings"
	"time"

	"deltad/deltalog"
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

// RuleBinder returns a binder for a CHECK, default or generated column. These mean the same in every session.
func (env Env) RuleBinder(dialect ast.Dialect) *bind.Binder {
	return bind.New(env.forRule(dialect, time.UTC))
}

// DefaultBinder is RuleBinder in the zone that a table's rules compute defaults, and CHECKs on instants, in.
func (env Env) DefaultBinder(dialect ast.Dialect, rules table.Rules) *bind.Binder {
	return bind.New(env.forRule(dialect, rules.Zone(env.Zone)))
}

// OwnBinder is for a rule that only deltad evaluates. It is in PostgreSQL's dialect, and may use sequences.
func (env Env) OwnBinder() *bind.Binder {
	in := env.forRule(ast.Postgres, env.Zone)
	in.System = env.System
	return bind.New(in)
}

func (env Env) forRule(dialect ast.Dialect, zone *time.Location) bind.Env {
	env.Dialect, env.Zone, env.System, env.Variable, env.Params = dialect, zone, nil, nil, &bind.Params{}
	env.Groups = nil
	return env.Env
}

// NewRule is an expression that the session gives a table, ready to be bound.
type NewRule struct {
	Expr    ast.Expr
	Dialect ast.Dialect
	Binder  *bind.Binder
}

// ReadRule undoes SpellRule.
func (env Env) ReadRule(e ast.Expr, rules table.Rules) (NewRule, error) {
	inner, dialect, err := unwrapRule(e, env.Dialect)
	in := env.forRule(dialect, rules.Zone(env.Zone))
	if inner == e {
		in.Division = new(rules.Division())
	}
	return NewRule{Expr: inner, Dialect: dialect, Binder: bind.New(in)}, err
}

// SpellRule returns one of a table's expressions as the session must write it to mean the same.
func (env Env) SpellRule(ctx context.Context, rule table.Written, m *deltalog.Metadata) string {
	dialect, text := env.Dialect, rule.Stored
	if (dialect == ast.Postgres || rule.Stored == "") && rule.Postgres != "" {
		return rule.Postgres
	}
	var relation bind.Relation
	for _, c := range table.Columns(m) {
		relation.Columns = append(relation.Columns, &plan.Column{Name: c.Name, Type: c.SQL})
	}
	meaning := func(dialect, division ast.Dialect) (string, error) {
		parsed, err := parser.ParseExpr(text, dialect)
		if err != nil {
			return "", err
		}
		in := env.forRule(dialect, time.UTC)
		in.Division = &division
		bound, err := bind.New(in).Expr(ctx, bind.NewScope(relation, nil), parsed, "a stored expression")
		if err != nil {
			return "", err
		}
		return spark.Expr(bound)
	}
	stored, err := meaning(ast.Spark, ast.Spark)
	if err != nil {
		return text
	}
	if read, err := meaning(dialect, table.RulesOf(m).Division()); err == nil && read == stored {
		return text
	}
	return AsSparkSQL(text, dialect)
}

// AsSparkSQL returns what means a stored expression in either dialect.
func AsSparkSQL(text string, dialect ast.Dialect) string {
	return sparkWrapper + "(" + QuoteText(text, dialect) + ")"
}

// QuoteText writes a string literal of a dialect.
func QuoteText(text string, dialect ast.Dialect) string {
	if dialect == ast.Spark {
		return "'" + strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(text) + "'"
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// unwrapRule returns the expression to store, and the dialect in which to bind it.
func unwrapRule(e ast.Expr, dialect ast.Dialect) (ast.Expr, ast.Dialect, error) {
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
