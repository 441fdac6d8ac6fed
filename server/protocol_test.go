package server

import (
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

type messages = []pgproto3.FrontendMessage

func TestSimpleQueryIsOneImplicitTransaction(t *testing.T) {
	f := start(t, Options{})
	c := f.login()
	assert.Equal(t, `A, Column(20 -1 0), "0", "1", SELECT 2, WARNING 01000, WARN, Ready I`, c.ask(query("a; select * from range(2); warn")))
	assert.Equal(t, []string{"execute a last=false", "execute select * from range(2) last=false", "execute warn last=true", "sync"}, f.drain())
	assert.Equal(t, "A, ERROR 23514, Ready I", c.ask(query("a; violate; b")))
	assert.Equal(t, []string{"execute a last=false", "execute violate last=false", "fail", "sync"}, f.drain())
	assert.Equal(t, "A, ERROR 40001, Ready I", c.ask(query("a; conflict")), "a commit that fails is not acknowledged")
}

func TestPipelineIsOneImplicitTransaction(t *testing.T) {
	f := start(t, Options{})
	c := f.login()
	c.ask(extended("a", "b")...)
	assert.Equal(t, []string{"execute a last=false", "execute b last=true", "sync"}, f.drain())
	assert.Equal(t, "ParseComplete, BindComplete, ERROR 23514, Ready I", c.ask(extended("violate", "b")...))
	assert.Equal(t, []string{"execute violate last=false", "fail", "sync"}, f.drain())
	assert.Equal(t, "ParseComplete, BindComplete, CONFLICT, ERROR 40001, Ready I", c.ask(extended("conflict")...))
	f.drain()

	c.send(&pgproto3.Parse{Query: "a"}, &pgproto3.Bind{}, &pgproto3.Execute{}, &pgproto3.Flush{})
	assert.Equal(t, []string{"ParseComplete", "BindComplete", "A"}, []string{c.receive(), c.receive(), c.receive()})
	assert.Equal(t, []string{"execute a last=false"}, f.drain())
}

func TestEmptyQueries(t *testing.T) {
	c := start(t, Options{}).login()
	for _, text := range []string{"", ";", "-- ping"} {
		assert.Equal(t, "EmptyQueryResponse, Ready I", c.ask(query(text)))
		assert.Equal(t, "ParseComplete, BindComplete, NoData, EmptyQueryResponse, Ready I",
			c.ask(&pgproto3.Parse{Query: text}, &pgproto3.Bind{}, &pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{}, syncMessage))
	}
}

func TestErrorFields(t *testing.T) {
	conn, err := start(t, Options{}).driver("")
	require.NoError(t, err)
	want := &pgconn.PgError{Severity: "ERROR", SeverityUnlocalized: "ERROR", Code: "23514", Message: "bad\uFFFD\uFFFD", Detail: "d", Hint: "h",
		TableName: "t", ColumnName: "c", ConstraintName: "k", Position: 12}
	const text = "violate é😀 here"
	assert.Equal(t, want, conn.Exec(t.Context(), text).Close())
	_, err = conn.Prepare(t.Context(), "s", text, nil)
	require.NoError(t, err)
	assert.Equal(t, want, conn.ExecPrepared(t.Context(), "s", nil, nil, nil).Read().Err)
}

func TestProtocolErrorsFailTheTransaction(t *testing.T) {
	f := start(t, Options{})
	echo, value := &pgproto3.Parse{Query: "echo"}, [][]byte{[]byte("v")}
	named, bindNamed := &pgproto3.Parse{Name: "s", Query: "a"}, &pgproto3.Bind{DestinationPortal: "p", PreparedStatement: "s"}
	for i, test := range []struct {
		code     string
		messages messages
	}{
		{"26000", messages{&pgproto3.Describe{ObjectType: 'S', Name: "none"}}},
		{"26000", messages{named, &pgproto3.Close{ObjectType: 'S', Name: "s"}, bindNamed}},
		{"34000", messages{&pgproto3.Describe{ObjectType: 'P', Name: "none"}}},
		{"34000", messages{named, bindNamed, &pgproto3.Close{ObjectType: 'P', Name: "p"}, &pgproto3.Execute{Portal: "p"}}},
		{"42P05", messages{named, named}},
		{"42P03", messages{named, bindNamed, bindNamed}},
		{"55000", messages{named, bindNamed, &pgproto3.Execute{Portal: "p"}, &pgproto3.Execute{Portal: "p"}}},
		{"42601", messages{&pgproto3.Parse{Query: "a; b"}}},
		{"22021", messages{&pgproto3.Parse{Query: "a\xff"}}},
		{"08P01", messages{echo, &pgproto3.Bind{}}},
		{"08P01", messages{echo, &pgproto3.Bind{Parameters: value, ResultFormatCodes: []int16{0, 0}}}},
		{"22023", messages{echo, &pgproto3.Bind{Parameters: value, ParameterFormatCodes: []int16{2}}}},
		{"22P02", messages{&pgproto3.Parse{Query: "echo", ParameterOIDs: []uint32{23}}, &pgproto3.Bind{Parameters: value}}},
	} {
		c := f.login()
		c.ask(query("begin"))
		answer := c.ask(append(test.messages, extended("skipped")...)...)
		assert.True(t, strings.HasSuffix(answer, "ERROR "+test.code+", Ready E"), "%d: %s", i, answer)
	}
}

func TestParameterTypes(t *testing.T) {
	c := start(t, Options{}).login()
	assert.Equal(t, "ParseComplete, Params[25 26 25], Column(25 -1 0), Ready I",
		c.ask(&pgproto3.Parse{Query: "echo", ParameterOIDs: []uint32{0, 26, 705}}, &pgproto3.Describe{ObjectType: 'S'}, syncMessage))
}

func TestPortals(t *testing.T) {
	f := start(t, Options{})
	c := f.login()
	fetch := func(portal string, n uint32) *pgproto3.Execute { return &pgproto3.Execute{Portal: portal, MaxRows: n} }
	bind := func(portal string) *pgproto3.Bind {
		return &pgproto3.Bind{DestinationPortal: portal, PreparedStatement: "s"}
	}
	c.ask(query("begin"))
	c.ask(&pgproto3.Parse{Name: "s", Query: "select * from range(3)"}, bind("a"), bind("b"), syncMessage)
	assert.Equal(t, `"0", "1", PortalSuspended, "0", PortalSuspended, "2", SELECT 1, SELECT 0, Ready T`,
		c.ask(fetch("a", 2), fetch("b", 1), fetch("a", 2), fetch("a", 0), syncMessage))
	c.ask(query("violate"))
	assert.Equal(t, "ERROR 25P02, Ready E", c.ask(fetch("b", 1), syncMessage))
	c.ask(query("commit; begin"))
	assert.Zero(t, f.openRows.Load())
	assert.Equal(t, "ERROR 34000, Ready E", c.ask(fetch("b", 1), syncMessage))

	c.ask(query("commit"))
	assert.Equal(t, `BindComplete, "0", PortalSuspended, Ready I`, c.ask(bind("a"), fetch("a", 1), syncMessage))
	assert.Equal(t, "ERROR 34000, Ready I", c.ask(fetch("a", 1), syncMessage))
}

func TestRowLimitsCrossBatches(t *testing.T) {
	c := start(t, Options{}).login()
	fetch := &pgproto3.Execute{MaxRows: 1500}
	answer := c.ask(&pgproto3.Parse{Query: "select * from range(5000)"}, &pgproto3.Bind{}, fetch, fetch, fetch, fetch, syncMessage)
	want := []string{"ParseComplete", "BindComplete"}
	for i := range 5000 {
		if want = append(want, strconv.Quote(strconv.Itoa(i))); i%1500 == 1499 {
			want = append(want, "PortalSuspended")
		}
	}
	assert.Equal(t, strings.Join(append(want, "SELECT 500", "Ready I"), ", "), answer)
}

func TestErrorInMidStreamIsNotTheEnd(t *testing.T) {
	conn, err := start(t, Options{}).driver("")
	require.NoError(t, err)
	require.ErrorContains(t, conn.Exec(t.Context(), "select 1 / (range - 300000) from range(400000)").Close(), "22012")
}

func TestChangedResultTypeIsRefusedBeforeAWriteRuns(t *testing.T) {
	f := start(t, Options{})
	c := f.login()
	for _, name := range []string{"s", ""} {
		f.altered.Store(false)
		run := messages{&pgproto3.Bind{PreparedStatement: name}, &pgproto3.Execute{}, syncMessage}
		c.ask(&pgproto3.Parse{Name: name, Query: "returning"}, syncMessage)
		assert.Equal(t, `BindComplete, "1", INSERT 0 1, Ready I`, c.ask(run...))
		f.altered.Store(true)
		f.drain()
		assert.Equal(t, "BindComplete, ERROR 0A000, Ready I", c.ask(run...))
		assert.Equal(t, []string{"execute returning last=true", "fail", "sync"}, f.drain())
	}
}

func TestLogsHoldNoValues(t *testing.T) {
	core, logs := observer.New(zap.DebugLevel)
	c := start(t, Options{Logger: zap.New(core)}).login()
	for _, oid := range []uint32{25, 23} {
		c.ask(&pgproto3.Parse{Query: "echo", ParameterOIDs: []uint32{oid}}, &pgproto3.Bind{Parameters: [][]byte{[]byte("secret")}}, &pgproto3.Execute{}, syncMessage)
	}
	require.NotZero(t, logs.Len())
	for _, entry := range logs.All() {
		for _, field := range entry.Context {
			assert.NotContains(t, entry.Message+field.String, "secret")
		}
	}
}
