package server

import (
	"errors"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"
	"go.uber.org/zap"

	"deltad/internal/sqlerr"
)

// fail tells the client and the session of an error.
func (c *conn) fail(err error) {
	if sqlerr.Is(err, sqlerr.AdminShutdown) {
		c.end(err)
		return
	}
	c.errored = true
	c.cleanUp(c.session.Fail)
	c.sendError("ERROR", err)
}

// end tells the client why its connection ends. Closing the session then rolls back whatever is open.
func (c *conn) end(err error) {
	c.sendError("FATAL", err)
	c.ended = true
}

func (c *conn) sendError(severity string, err error) {
	if c.ended {
		return
	}
	e, ok := errors.AsType[*sqlerr.Error](err)
	if !ok {
		e = sqlerr.New(sqlerr.InternalError, "%v", err)
	}
	// Other messages quote the user's values, which stay out of the log.
	if e.IsFault() {
		c.log.Error("statement failed", zap.String("code", string(e.Code)), zap.String("message", e.Message))
	} else {
		c.log.Debug("statement failed", zap.String("code", string(e.Code)))
	}
	response := &pgproto3.ErrorResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: string(e.Code),
		Message: cString(e.Message), Detail: cString(e.Detail), Where: cString(e.Where), Hint: cString(e.Hint),
		TableName: cString(e.Table), ColumnName: cString(e.Column), ConstraintName: cString(e.Constraint),
		SchemaName: cString(e.Schema), DataTypeName: cString(e.DataType),
	}
	if e.Position > 0 && e.Position <= len(c.source)+1 {
		response.Position = int32(utf8.RuneCountInString(c.source[:e.Position-1]) + 1)
	}
	if e.Message == stalePlan {
		response.Routine = "RevalidateCachedQuery" // by this, pgjdbc and asyncpg know to prepare the statement again
	}
	c.out.send(response)
	_ = c.out.flush()
}
