package server

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"deltad/internal/codec"
	"deltad/internal/session"
	"deltad/internal/sql/coerce"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// statement is a prepared statement.
type statement struct {
	name, source string
	parsed       session.Statement // nil for an empty query
	declared     []types.Type
	described    []types.Type // of the parameters, as EXECUTE takes them
	params       []codec.Param
	columns      []session.Column
}

// prepare serves a Parse message.
func (c *conn) prepare(ctx context.Context, name, text string, oids []uint32) error {
	if name == "" {
		delete(c.statements, name)
	}
	parsed, err := c.parse(ctx, text)
	if err != nil {
		return err
	}
	if len(parsed) > 1 {
		return sqlerr.New(sqlerr.SyntaxError, "cannot insert multiple commands into a prepared statement")
	}
	s := &statement{name: name, source: text}
	for _, oid := range oids {
		param, err := codec.Declared(oid)
		if err != nil {
			t, defined := c.session.TypeOf(oid)
			if !defined {
				return err
			}
			param = codec.Param{OID: oid, Type: codec.Inferred(coerce.Loose(t)).Type}
		}
		s.params, s.declared = append(s.params, param), append(s.declared, param.Type)
	}
	var description session.Description
	if len(parsed) == 1 {
		s.parsed = parsed[0]
		if description, err = c.session.Describe(ctx, s.parsed, s.declared); err != nil {
			return err
		}
	}
	return c.keep(s, description)
}

// Prepare implements session.Names.
func (c *conn) Prepare(name string, parsed session.Statement, description session.Description) error {
	return c.keep(&statement{name: name, source: c.source, parsed: parsed}, description)
}

func (c *conn) keep(s *statement, description session.Description) error {
	if c.statements[s.name] != nil {
		return sqlerr.New(sqlerr.DuplicatePreparedStatement, `prepared statement "%s" already exists`, s.name)
	}
	if len(description.Params) > math.MaxUint16 {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a statement can have at most %d parameters", math.MaxUint16)
	}
	s.inferParams(description.Params)
	s.described, s.columns = description.Params, description.Columns
	c.statements[s.name] = s
	return nil
}

// inferParams types the parameters that the client did not.
func (s *statement) inferParams(described []types.Type) {
	s.params = append(s.params, make([]codec.Param, max(len(described)-len(s.params), 0))...)
	for i, param := range s.params {
		switch {
		case param.Type.Kind != types.Unknown:
		case i < len(described):
			s.params[i] = codec.Inferred(described[i])
		default:
			s.params[i] = codec.Inferred(types.Of(types.Text))
		}
	}
}

// current returns the type of a parameter with the values that its enum has now.
func (c *conn) current(t types.Type) types.Type {
	n, elem := t.Dimensions()
	if !elem.IsEnum() {
		return t
	}
	now, ok := c.session.TypeOf(elem.OID())
	if !ok {
		return t
	} else if n > 0 {
		return types.ArrayOf(now).WithDimensions(n)
	}
	return now
}

func (c *conn) findStatement(name string) (*statement, error) {
	if s := c.statements[name]; s != nil {
		return s, nil
	}
	if name == "" {
		return nil, sqlerr.New(sqlerr.InvalidSQLStatementName, "unnamed prepared statement does not exist")
	}
	return nil, sqlerr.New(sqlerr.InvalidSQLStatementName, `prepared statement "%s" does not exist`, name)
}

func (c *conn) describeStatement(name string) error {
	s, err := c.findStatement(name)
	if err != nil {
		return err
	}
	oids := make([]uint32, len(s.params))
	for i, param := range s.params {
		oids[i] = param.OID
	}
	c.out.send(&pgproto3.ParameterDescription{ParameterOIDs: oids})
	c.describeRows(s.columns, make([]bool, len(s.columns)))
	return nil
}

// checkColumns refuses a result that the client would decode wrongly, as after a change to a table.
func (s *statement) checkColumns(columns []session.Column) error {
	if slices.EqualFunc(s.columns, columns, func(a, b session.Column) bool { return a.Type.OID() == b.Type.OID() }) {
		return nil
	}
	return &sqlerr.Error{Code: sqlerr.FeatureNotSupported, Message: stalePlan}
}

const stalePlan = "cached plan must not change result type"

// Prepared implements session.Names.
func (c *conn) Prepared(name string) (_ session.Statement, d session.Description, _ error) {
	s, err := c.findStatement(name)
	if err != nil {
		return nil, d, err
	} else if s.parsed == nil {
		return nil, d, sqlerr.Unsupported("EXECUTE of an empty statement")
	}
	for _, t := range s.described {
		d.Params = append(d.Params, c.current(t))
	}
	d.Columns = s.columns
	return s.parsed, d, nil
}

// Deallocate implements session.Names.
func (c *conn) Deallocate(name string) error {
	if name == "" {
		maps.DeleteFunc(c.statements, func(other string, _ *statement) bool { return other != "" })
		return nil
	}
	_, err := c.findStatement(name)
	delete(c.statements, name)
	return err
}
