package load

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"deltad/exec/internal/run"
	"deltad/exec/internal/write"
	"deltad/internal/engine"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// place is where in its input a load failed.
type place struct {
	source string
	// line, or in a Parquet file row, counts from 1.
	line, row int64
	column    string
	text      *string
}

func (p place) String() string {
	words := p.source
	if p.line > 0 {
		words += fmt.Sprintf(", line %d", p.line)
	} else if p.row > 0 {
		words += fmt.Sprintf(", row %d", p.row)
	}
	if p.column != "" {
		words += ", column " + p.column
	}
	if p.text != nil {
		words += `: "` + sqlerr.Shorten(*p.text, 100) + `"`
	}
	return words
}

// blame adds the place to an error about the data: as PostgreSQL's context, and to the message, which is all that
// many clients show.
func (p place) blame(err error) error {
	cause, ok := errors.AsType[*sqlerr.Error](err)
	if !ok || !strings.HasPrefix(string(cause.Code), "2") && cause.Code != sqlerr.ProgramLimitExceeded && p.column == "" {
		return err
	}
	e := *cause
	if e.Where = p.String(); p.column != "" {
		e.Column = p.column
	}
	e.Message = sqlerr.Shorten(e.Message, 400) + " (" + e.Where + ")"
	return &e
}

// lineBits is how much of a position is the line. The rest is the number of the file.
const lineBits = 40

// newPlace returns a column for the positions of rows. The engine calls describe for a row that fails.
func newPlace(ex *run.Execution, describe func(file, line int64) place) *write.Place {
	words := engine.NewFunction(func(args []string) (string, bool, error) {
		n, err := strconv.ParseInt(args[0], 10, 64)
		return " (" + describe(n>>lineBits, n&(1<<lineBits-1)).String() + ")", true, err
	})
	words.Register()
	ex.Defer(func(context.Context) { words.Unregister() })
	position := &plan.Column{Type: types.Of(types.BigInt)}
	return &write.Place{Position: position, Words: &plan.Call{
		Name: "place", Args: []plan.Expr{plan.RefTo(position)}, Result: types.Of(types.Text), DuckDB: words.Call() + ", CAST($1 AS VARCHAR))",
	}}
}

var placeAtEnd = regexp.MustCompile(`(?s).* \(((?:file|COPY) .*, (?:line|row) \d+)\)$`)

// noteWhere repeats as context the place with which the engine has ended a message.
func noteWhere(err error) {
	if e, ok := errors.AsType[*sqlerr.Error](err); ok {
		if found := placeAtEnd.FindStringSubmatch(e.Message); found != nil {
			e.Where = found[1]
		}
	}
}
