package server

import (
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/internal/engine"
	"deltad/internal/session"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// fakeDB runs a toy language, with rows from the real engine, and records what the server asks of it.
type fakeDB struct {
	engine   *engine.Engine
	events   chan string
	release  chan struct{} // lets a "block" statement finish
	openRows atomic.Int32
	altered  atomic.Bool // changes the type of "returning"
}

type fakeSession struct {
	db       *fakeDB
	login    session.Login
	status   session.Status
	conflict bool
}

type fakeStatement string

func (s fakeStatement) Text() string { return string(s) }

func (db *fakeDB) note(format string, args ...any) {
	select {
	case db.events <- fmt.Sprintf(format, args...):
	default:
	}
}

// await skips events up to the first with a prefix.
func (db *fakeDB) await(t *testing.T, prefix string) string {
	t.Helper()
	for {
		select {
		case event := <-db.events:
			if strings.HasPrefix(event, prefix) {
				return event
			}
		case <-time.After(patience):
			t.Fatalf("no event %q", prefix)
		}
	}
}

func (db *fakeDB) drain() (events []string) {
	for len(db.events) > 0 {
		events = append(events, <-db.events)
	}
	return events
}

func (db *fakeDB) Connect(_ context.Context, login session.Login) (session.Session, error) {
	switch login.Database {
	case "missing":
		return nil, sqlerr.New(sqlerr.InvalidCatalogName, "no such database")
	case "panic":
		panic("in Connect")
	}
	db.note("connect %s %s %v", login.User, login.Database, login.Settings)
	for name, value := range map[string]string{"server_version": "15.0", "TimeZone": "UTC", "client_encoding": "UTF8", "standard_conforming_strings": "on"} {
		login.Client.ParameterStatus(name, value)
	}
	return &fakeSession{db: db, login: login, status: session.Idle}, nil
}

func (*fakeSession) Parse(_ context.Context, text string) (statements []session.Statement, _ error) {
	if text == "panic Parse" {
		panic(text)
	}
	for part := range strings.SplitSeq(text, ";") {
		if part = strings.TrimSpace(part); part != "" && !strings.HasPrefix(part, "--") {
			statements = append(statements, fakeStatement(part))
		}
	}
	return statements, nil
}

// query gives the columns of a statement, and the engine's SQL for its rows.
func (s *fakeSession) query(statement session.Statement, params []types.Value) ([]session.Column, string) {
	column := func(t types.Type) []session.Column { return []session.Column{{Name: "c", Type: t}} }
	switch verb, rest, _ := strings.Cut(statement.Text(), " "); verb {
	case "select":
		return column(types.Of(types.BigInt)), "SELECT " + rest
	case "price":
		return column(types.DecimalOf(10, 2)), "SELECT 1.5::DECIMAL(10,2)"
	case "echo":
		if len(params) == 0 || params[0].Null {
			return column(types.Of(types.Text)), "SELECT NULL"
		}
		return column(types.Of(types.Text)), "SELECT '" + params[0].Text + "'"
	case "returning":
		if s.db.altered.Load() {
			return column(types.Of(types.Text)), "SELECT 'a'"
		}
		return column(types.Of(types.Int)), "SELECT 1"
	}
	return nil, ""
}

func (s *fakeSession) Describe(_ context.Context, statement session.Statement, _ []types.Type) (d session.Description, _ error) {
	switch statement.Text() {
	case "panic Describe":
		panic(statement)
	case "echo":
		d.Params = []types.Type{types.Of(types.Text)}
	}
	d.Columns, _ = s.query(statement, nil)
	return d, nil
}

func (s *fakeSession) Execute(ctx context.Context, statement session.Statement, params []types.Value, last bool, accept func([]session.Column) error) (*session.Result, error) {
	text := statement.Text()
	s.db.note("execute %s last=%v", text, last)
	if columns, sql := s.query(statement, params); columns != nil {
		if accept != nil {
			if err := accept(columns); err != nil {
				return nil, err
			}
		}
		return s.rows(ctx, columns, sql, text)
	}
	switch verb, rest, _ := strings.Cut(text, " "); verb {
	case "begin":
		s.status = session.InTransaction
	case "commit":
		s.status = session.Idle
	case "conflict":
		s.conflict = true
	case "panic":
		panic(text)
	case "warn":
		s.login.Client.Notice(sqlerr.Notice{Severity: sqlerr.SeverityWarning, Message: "mind"})
	case "shout": // more than a socket holds
		for range 64 {
			s.login.Client.Notice(sqlerr.Notice{Message: strings.Repeat("x", 1<<20)})
		}
	case "terminate":
		pid, _ := strconv.ParseInt(rest, 10, 32)
		s.login.Client.Signal(int32(pid), true)
	case "violate":
		return nil, &sqlerr.Error{Code: sqlerr.CheckViolation, Message: "bad\x00\xff", Detail: "d", Hint: "h", Table: "t", Column: "c", Constraint: "k",
			Position: strings.Index(text, "here") + 1}
	case "block":
		select {
		case <-s.db.release:
		case <-ctx.Done():
			s.db.note("canceled %s", sqlerr.Canceled(ctx).Code)
			return nil, ctx.Err()
		}
	case "copy":
		reader, err := s.login.Client.CopyIn(ctx, false, 2)
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(reader)
		s.db.note("copied %q %v", data, err)
		if err != nil {
			return nil, err
		}
	}
	return &session.Result{Tag: strings.ToUpper(text)}, nil
}

type fakeRows struct {
	*engine.Rows
	db   *fakeDB
	conn *engine.Conn
}

func (r fakeRows) Close() {
	r.conn.Release()
	r.db.openRows.Add(-1)
}

func (s *fakeSession) rows(ctx context.Context, columns []session.Column, sql, text string) (*session.Result, error) {
	conn, err := s.db.engine.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := conn.Query(ctx, sql, []types.Type{columns[0].Type})
	if err != nil {
		conn.Release()
		return nil, err
	}
	s.db.openRows.Add(1)
	result := &session.Result{Columns: columns, Rows: fakeRows{rows, s.db, conn}, Tag: "SELECT", CountRows: true}
	if text == "returning" {
		result.Tag = "INSERT 0"
	}
	return result, nil
}

func (s *fakeSession) Sync(context.Context) error {
	s.db.note("sync")
	if s.conflict {
		return sqlerr.New(sqlerr.SerializationFailure, "conflict")
	}
	return nil
}

func (s *fakeSession) Fail(context.Context) {
	s.db.note("fail")
	if s.conflict = false; s.status == session.InTransaction {
		s.status = session.Failed
	}
}

func (*fakeSession) TypeOf(uint32) (types.Type, bool)                      { return types.Type{}, false }
func (*fakeSession) Savepoints() int                                       { return 0 }
func (*fakeSession) Cursor(string) session.Cursor                          { return nil }
func (*fakeSession) IdleLimit(session.Wait) (time.Duration, *sqlerr.Error) { return 0, nil }
func (s *fakeSession) Status() session.Status                              { return s.status }
func (*fakeSession) Zone() *time.Location                                  { return time.UTC }
func (s *fakeSession) Close(context.Context)                               { s.db.note("close") }

// patience only keeps a broken test from hanging.
const patience = time.Minute

type fixture struct {
	*fakeDB
	t       *testing.T
	address string
	stop    context.CancelFunc
	wait    func()
}

func start(t *testing.T, options Options, wrap ...func(net.Listener) net.Listener) *fixture {
	e, err := engine.Open(t.Context(), engine.Config{ScratchDir: t.TempDir()})
	require.NoError(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	for _, w := range wrap {
		listener = w(listener)
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	db := &fakeDB{engine: e, events: make(chan string, 1000), release: make(chan struct{})}
	var served sync.WaitGroup
	served.Go(func() { assert.NoError(t, Serve(ctx, listener, db, options)) })
	t.Cleanup(func() {
		stop()
		served.Wait()
		e.Close()
		assert.Zero(t, db.openRows.Load(), "rows left open")
	})
	return &fixture{fakeDB: db, t: t, address: listener.Addr().String(), stop: stop, wait: served.Wait}
}

func (f *fixture) driver(path string) (*pgconn.PgConn, error) {
	conn, err := pgconn.Connect(f.t.Context(), "postgres://ann@"+f.address+path)
	if err == nil {
		f.t.Cleanup(func() { _ = conn.Conn().Close() })
	}
	return conn, err
}

// client speaks the protocol message by message.
type client struct {
	net.Conn
	t        *testing.T
	frontend *pgproto3.Frontend
	key      pgproto3.BackendKeyData
	greeting string
}

func (f *fixture) dial() *client {
	conn, err := new(net.Dialer).DialContext(f.t.Context(), "tcp", f.address)
	require.NoError(f.t, err)
	require.NoError(f.t, conn.SetDeadline(time.Now().Add(patience)))
	f.t.Cleanup(func() { _ = conn.Close() })
	return &client{Conn: conn, t: f.t, frontend: pgproto3.NewFrontend(conn, conn)}
}

func (f *fixture) login() *client {
	c := f.dial()
	c.greeting = c.ask(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "ann"}})
	f.drain()
	return c
}

func (c *client) send(messages ...pgproto3.FrontendMessage) {
	for _, message := range messages {
		c.frontend.Send(message)
	}
	require.NoError(c.t, c.frontend.Flush())
}

func (c *client) ask(messages ...pgproto3.FrontendMessage) string {
	c.send(messages...)
	return c.answer()
}

// answer sums up the messages until the server is ready, wants COPY data or hangs up.
func (c *client) answer() string {
	var words []string
	for {
		word := c.receive()
		words = append(words, word)
		if word == "EOF" || word == "CopyInResponse" || strings.HasPrefix(word, "Ready") {
			return strings.Join(words, ", ")
		}
	}
}

func (c *client) receive() string {
	message, err := c.frontend.Receive()
	if err != nil {
		require.False(c.t, pgconn.Timeout(err))
		return "EOF"
	}
	switch m := message.(type) {
	case *pgproto3.ReadyForQuery:
		return "Ready " + string(m.TxStatus)
	case *pgproto3.ErrorResponse:
		return m.Severity + " " + m.Code
	case *pgproto3.NoticeResponse:
		return m.Severity + " " + m.Code
	case *pgproto3.CommandComplete:
		return string(m.CommandTag)
	case *pgproto3.ParameterStatus:
		return m.Name + "=" + m.Value
	case *pgproto3.ParameterDescription:
		return fmt.Sprint("Params", m.ParameterOIDs)
	case *pgproto3.RowDescription:
		return fmt.Sprintf("Column(%d %d %d)", m.Fields[0].DataTypeOID, m.Fields[0].TypeModifier, m.Fields[0].Format)
	case *pgproto3.DataRow:
		if m.Values[0] == nil {
			return "NULL"
		}
		return fmt.Sprintf("%q", m.Values[0])
	case *pgproto3.BackendKeyData:
		c.key = *m
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", message), "*pgproto3.")
}

func query(text string) *pgproto3.Query { return &pgproto3.Query{String: text} }

// extended runs each text through the unnamed statement and portal, and then syncs.
func extended(texts ...string) (messages []pgproto3.FrontendMessage) {
	for _, text := range texts {
		messages = append(messages, &pgproto3.Parse{Query: text}, &pgproto3.Bind{}, &pgproto3.Execute{})
	}
	return append(messages, syncMessage)
}

var syncMessage = &pgproto3.Sync{}
