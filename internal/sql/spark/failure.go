package spark

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// Refusal is the error for something that only the server's own engine can do.
func Refusal(format string, args ...any) *sqlerr.Error {
	err := sqlerr.Unsupported(format, args...)
	err.Message += " on Spark"
	return err.WithHint("RESET deltad.engine runs statements on this server.")
}

// raise returns SQL that fails the statement. Spark cuts long messages short, so it sends only the number of the error,
// and the SQL texts in more, which continue its message.
func (p *printer) raise(err *sqlerr.Error, more ...string) string {
	p.query.failures = append(p.query.failures, err)
	return tagged("#"+strconv.Itoa(len(p.query.failures)-1), more...)
}

// Fail returns SQL that fails a query with a short message.
func Fail(code sqlerr.Code, message string) string { return tagged(string(code), quote(message)) }

func tagged(tag string, texts ...string) string {
	return "raise_error(concat(" + strings.Join(append([]string{"'<deltad " + tag + ">'"}, texts...), ", ") + ", '</deltad>'))"
}

func (p *printer) shown(e plan.Expr) string {
	if c, ok := e.(*plan.Const); ok && !c.Value.Null && c.Type().IsString() {
		return quote(c.Value.Text)
	}
	return "coalesce(CAST(" + p.expr(e).sql + " AS STRING), 'null')"
}

var raised = regexp.MustCompile(`(?s)^\[USER_RAISED_EXCEPTION\] <deltad (?:#(\d+)|(\w{5}))>(.*?)(</deltad>|$)`)

// Explain returns the query's own error, if that is what Spark's error carries, and else err.
func (q Printed) Explain(err error) error {
	if err == nil {
		return nil
	}
	found := raised.FindStringSubmatch(err.Error())
	if found == nil {
		return err
	}
	own := sqlerr.Error{Code: sqlerr.Code(cmp.Or(found[2], string(sqlerr.DataException)))}
	if i, err := strconv.Atoi(found[1]); err == nil && i < len(q.failures) {
		own = *q.failures[i]
	}
	own.Message += found[3]
	return &own
}
