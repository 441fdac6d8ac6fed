package parser

import (
	"regexp"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

const (
	filesAdvice    = "COPY INTO loads files, and read_files('location') queries them."
	variableAdvice = "Write the value in its place, send it as a parameter such as $1, or use DECLARE VARIABLE."
)

// alternatives says what to use for a form that is refused.
var alternatives = map[string]string{

	"CREATE VIEW ... USING": filesAdvice,
	"CREATE VOLUME":         "Name files by their path or URL, under an --allow-location.",

	"CREATE TABLE with PARTITION BY": "Use PARTITIONED BY (column, ...), which makes the partitions by itself.",
	"CREATE WIDGET":                  variableAdvice,
}

// placeholder matches what notebooks, dashboards and psql replace before they send a statement.
var placeholder = regexp.MustCompile(`^(\$\{[\w.:]+\}|\{\{ *[\w.]+ *\}\}|:[A-Za-z_]\w*)`)

// explainPlaceholder names the cause of a syntax error that points at one.
func explainPlaceholder(err *sqlerr.Error, text string, dialect ast.Dialect) *sqlerr.Error {
	at := err.Position - 1
	if err.Code != sqlerr.SyntaxError || at < 0 || at > len(text) || setsPassword.MatchString(text) {
		return err
	}
	if strings.HasSuffix(text[:at], "$") { // it was read as the end of a name
		at--
	}
	switch found := placeholder.FindString(text[at:]); {
	case found == "":
		return err
	case found[0] == ':' && dialect == ast.Postgres: // PostgreSQL calls this a syntax error
		return err.WithHint(variableAdvice)
	default:
		return sqlerr.Unsupported("the variable %s", sqlerr.Shorten(found, maxQuoted)).WithHint(variableAdvice).At(at + 1)
	}
}
