package server

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"deltad/internal/session"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// portal is a statement with its parameters, and once it has started, its result.
type portal struct {
	conn      *conn
	name      string
	statement *statement
	params    []types.Value
	binary    []bool // for each column
	result    *result
	// spent marks a portal that failed, or that ran and has no rows to give.
	spent bool
	// savepoints is how many savepoints the transaction had made before it.
	savepoints int
}

// bind serves a Bind message.
func (c *conn) bind(message *pgproto3.Bind) error {
	name := message.DestinationPortal
	s, err := c.findStatement(message.PreparedStatement)
	if err != nil {
		return err
	}
	if name != "" && (c.portals[name] != nil || c.session.Cursor(name) != nil) {
		return sqlerr.New(sqlerr.DuplicateCursor, `cursor "%s" already exists`, name)
	}
	c.closePortal(name)
	if len(message.Parameters) != len(s.params) {
		return sqlerr.New(sqlerr.ProtocolViolation, `bind message supplies %d parameters, but prepared statement "%s" requires %d`,
			len(message.Parameters), s.name, len(s.params))
	}
	binary, err := expandFormats(message.ParameterFormatCodes, len(s.params), "parameter")
	if err != nil {
		return err
	}
	p := &portal{conn: c, name: name, statement: s, params: make([]types.Value, len(s.params)), savepoints: c.session.Savepoints()}
	for i, data := range message.Parameters {
		s.params[i].Type = c.current(s.params[i].Type)
		if p.params[i], err = s.params[i].Fit(data, binary[i]).Decode(data, binary[i], c.session.Zone()); err != nil {
			return err
		}
	}
	if s.columns != nil {
		if p.binary, err = expandFormats(message.ResultFormatCodes, len(s.columns), "result"); err != nil {
			return err
		}
	}
	c.portals[name] = p
	return nil
}

// expandFormats says which of n values are binary. No code means text, and one code is for all.
func expandFormats(codes []int16, n int, what string) ([]bool, error) {
	if len(codes) > 1 && len(codes) != n {
		return nil, sqlerr.New(sqlerr.ProtocolViolation, "bind message has %d %s formats but %d are needed", len(codes), what, n)
	}
	binary := make([]bool, n)
	if len(codes) == 0 {
		return binary, nil
	}
	for i := range binary {
		code := codes[i%len(codes)]
		if code != pgproto3.TextFormat && code != pgproto3.BinaryFormat {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "unsupported format code: %d", code)
		}
		binary[i] = code == pgproto3.BinaryFormat
	}
	return binary, nil
}

func (c *conn) findPortal(name string) (*portal, error) {
	if p := c.portals[name]; p != nil {
		return p, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidCursorName, `portal "%s" does not exist`, name)
}

func (c *conn) describePortal(name string) error {
	if cursor := c.session.Cursor(name); cursor != nil {
		c.describeRows(cursor.Columns(), slices.Repeat([]bool{cursor.Binary()}, len(cursor.Columns())))
		return nil
	}
	p, err := c.findPortal(name)
	if err == nil {
		c.describeRows(p.statement.columns, p.binary)
	}
	return err
}

// execute serves an Execute message. Last says that a Sync follows.
func (c *conn) execute(ctx context.Context, name string, limit int64, last bool) error {
	if cursor := c.session.Cursor(name); cursor != nil {
		return c.executeCursor(ctx, cursor, limit, last)
	}
	p, err := c.findPortal(name)
	if err != nil {
		return err
	}
	c.source = p.statement.source
	switch {
	case p.statement.parsed == nil:
		c.out.send(&pgproto3.EmptyQueryResponse{})
		return nil
	case p.result != nil && c.session.Status() == session.Failed:
		return sqlerr.New(sqlerr.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")
	case p.spent:
		return errCannotRun(name)
	}
	p.spent = true
	if p.result == nil {
		if err := c.startPortal(ctx, p, last); err != nil {
			return err
		}
	}
	tag, err := c.sendRows(ctx, p.result, limit)
	if err != nil {
		p.result.close()
		return err
	}
	p.spent = p.statement.columns == nil
	c.endExecute(tag)
	return nil
}

func errCannotRun(portal string) error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, `portal "%s" cannot be run`, portal)
}

func (c *conn) endExecute(tag *pgproto3.CommandComplete) {
	if tag == nil {
		c.out.send(&pgproto3.PortalSuspended{})
	} else {
		c.out.send(tag)
	}
}

func (c *conn) executeCursor(ctx context.Context, cursor session.Cursor, limit int64, last bool) error {
	r, err := c.start(ctx, cursor.Fetch(limit), nil, last, nil)
	if err != nil {
		return err
	}
	defer r.close()
	r.Tag, r.encoder.Binary = "SELECT", slices.Repeat([]bool{r.Binary}, len(r.Columns))
	tag, err := c.sendRows(ctx, r, limit)
	if err == nil {
		c.endExecute(tag)
	}
	return err
}

// Portal implements session.Names.
func (c *conn) Portal(name string) session.Portal {
	if p := c.portals[name]; p != nil {
		return p
	}
	return nil
}

// Columns implements session.Portal.
func (p *portal) Columns() []session.Column { return p.statement.columns }

// Open implements session.Portal.
func (p *portal) Open(ctx context.Context) (*session.Reader, error) {
	if p.spent || p.statement.columns == nil {
		return nil, errCannotRun(p.name)
	}
	if p.result == nil {
		p.spent = true
		if err := p.conn.startPortal(ctx, p, false); err != nil {
			return nil, err
		}
		p.spent = false
	}
	return &p.result.reader, nil
}

// ClosePortal implements session.Names.
func (c *conn) ClosePortal(name string) {
	if name == "" {
		c.closePortals()
	} else {
		c.closePortal(name)
	}
}

// ClosePortalsSince implements session.Names.
func (c *conn) ClosePortalsSince(savepoint int) {
	for name, p := range c.portals {
		if p.savepoints >= savepoint {
			c.closePortal(name)
		}
	}
}

func (c *conn) startPortal(ctx context.Context, p *portal, last bool) error {
	s := p.statement
	r, err := c.start(ctx, s.parsed, p.params, last, s.checkColumns)
	if err != nil {
		return err
	}
	p.result, r.encoder.Binary = r, p.binary
	return nil
}

func (c *conn) closePortal(name string) {
	p := c.portals[name]
	delete(c.portals, name)
	if p != nil && p.result != nil {
		c.cleanUp(func(context.Context) { p.result.close() })
	}
}

func (c *conn) closePortals() {
	for name := range c.portals {
		c.closePortal(name)
	}
}
