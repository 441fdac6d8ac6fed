// Package session is the contract between the wire (server) and what runs statements (exec). Neither imports the
// other. Errors that cross it are *sqlerr.Error.
package session

import (
	"context"
	"io"
	"time"

	"deltad/internal/copyformat"
	"deltad/internal/engine"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Login is what a client says when it connects.
type Login struct {
	User, Database string
	// Settings holds the other start-up parameters, with the -c pairs of "options" expanded.
	Settings map[string]string
	// Proof is the Verifier whose password the client has shown that it knows, if any.
	Proof string
	PID   int32
	// Address is the client's HOST:PORT.
	Address string
	Client  Client
}

// Credentials tells how a user must prove who they are.
type Credentials struct {
	// Trusted is set while there are no roles: every login is then an admin, and needs no password.
	Trusted bool
	// Verifier is a decoy for a user who does not exist or may not log in.
	Verifier string
	// Admin lets the user take one of the connections that are reserved.
	Admin bool
}

// WrongPassword is the one answer to a login that fails, so that it does not tell which users exist.
func WrongPassword(user string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidPassword, "password authentication failed for user %q", user)
}

// Client is the way back to the client. But for Signal, it may be used only during a call on the Session or its Rows.
type Client interface {
	Names
	Notice(notice sqlerr.Notice)
	// ParameterStatus reports a setting that drivers follow. The session reports all of them when it connects,
	// and each again when it changes.
	ParameterStatus(name, value string)
	// Signal cancels the statement of any session of the server or, with terminate, ends that session. It reports
	// whether there is one with that PID.
	Signal(pid int32, terminate bool) bool
	// CopyIn asks the client for COPY data. The reader gives io.EOF only when the client says that it is done;
	// a disconnect or a CopyFail is an error.
	CopyIn(ctx context.Context, binary bool, columns int) (io.Reader, error)
}

// Statement is one parsed statement.
type Statement interface {
	Text() string
}

// Column is a column of a result.
type Column struct {
	Name string
	Type types.Type
	// Relation and Number are its attrelid and attnum in pg_attribute, or zero if it is computed.
	Relation uint32
	Number   int
}

// Description is what a statement takes and returns.
type Description struct {
	Params  []types.Type
	Columns []Column // nil if it returns no rows
}

// Rows is a streamed result.
type Rows interface {
	// Next returns nil at the end. A batch is valid until the next call.
	Next(ctx context.Context) (*engine.Batch, error)
	Close()
}

// Result is the outcome of a statement.
type Result struct {
	Columns []Column
	Rows    Rows // nil if there are none
	// Tag is the whole command tag. With CountRows, the number of rows sent is appended to it.
	Tag       string
	CountRows bool
	// Binary asks for binary values where the protocol leaves the choice to the server.
	Binary bool
	// Copy, if set, asks for the rows as COPY data. Columns is then nil.
	Copy *copyformat.Format
}

// Status is the state of a session's transaction, as ReadyForQuery gives it.
type Status byte

// The states.
const (
	Idle          Status = 'I'
	InTransaction Status = 'T'
	Failed        Status = 'E'
)

// Wait is what the server waits for its client to do.
type Wait uint8

// The waits.
const (
	ToSend Wait = iota
	ToRead
	// ToReadEarly is ToRead during Execute, which may be at work on another goroutine.
	ToReadEarly
)

// Session is one client's connection to the database. One goroutine uses it at a time.
type Session interface {
	// Parse splits a text into statements, which may be none.
	Parse(ctx context.Context, text string) ([]Statement, error)
	// Describe types a statement. Declared holds the types that the client gave, and Unknown where it gave none.
	Describe(ctx context.Context, s Statement, declared []types.Type) (Description, error)
	// TypeOf returns, as it is now, an enum or the type under a domain, or an array of these, by its OID.
	TypeOf(oid uint32) (types.Type, bool)
	// Execute runs a statement. Last says that the implicit transaction ends after it, so the session may commit at
	// once and run it again on a conflict. The context covers this call only: Rows take their own.
	// Accept, unless nil, is shown the result's columns before the statement does anything, and may refuse them.
	Execute(ctx context.Context, s Statement, params []types.Value, last bool, accept func([]Column) error) (*Result, error)
	// Sync commits the implicit transaction. It is called at the end of a simple query, before the last
	// CommandComplete, and at every Sync message.
	Sync(ctx context.Context) error
	// Fail fails the explicit transaction or rolls back the implicit one. It is called for every error that the
	// client is sent, and is idempotent.
	Fail(ctx context.Context)
	Status() Status
	// Savepoints is how many savepoints the transaction has made, released ones included.
	Savepoints() int
	// Cursor returns a cursor that DECLARE made, or nil.
	Cursor(name string) Cursor
	// IdleLimit is how long the server may now wait for the client, or zero, and the error that ends the session after that.
	IdleLimit(w Wait) (time.Duration, *sqlerr.Error)
	// Zone is the time zone in which instants are read and shown.
	Zone() *time.Location
	Close(ctx context.Context)
}
