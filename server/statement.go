package server

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"deltad/internal/codec"
	"deltad/internal/session"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// statement is a prepared statement.
type statement struct {
	name, source string
	parsed       session.Statement // nil for an empty query
	declared     []types.Type
	params       []codec.Param
	columns      []session.Column
}

// prepare serves a Parse message.
func (c *conn) prepare(ctx context.Context, name, text string, oids []uint32) error {
	if name == "" {
		delete(c.statements, name)
	} else if c.statements[name] != nil {
		return sqlerr.New(sqlerr.DuplicatePreparedStatement, `prepared statement "%s" already exists`, name)
	}
	parsed, err := c.parse(text)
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
			return err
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
	if len(description.Params) > math.MaxUint16 {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a statement can have at most %d parameters", math.MaxUint16)
	}
	s.inferParams(description.Params)
	s.columns = description.Columns
	c.statements[name] = s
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

// Deallocate implements session.Client.
func (c *conn) Deallocate(name string) bool {
	found := c.statements[name] != nil
	maps.DeleteFunc(c.statements, func(other string, _ *statement) bool { return other != "" && (name == "" || name == other) })
	return found
}
