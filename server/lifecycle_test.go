package server

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// cancel returns once the server has acted on the request.
func (f *fixture) cancel(key pgproto3.BackendKeyData, askForTLS bool) {
	c := f.dial()
	if askForTLS {
		c.send(&pgproto3.SSLRequest{})
		reply := make([]byte, 1)
		_, err := io.ReadFull(c, reply)
		require.NoError(f.t, err)
		require.Equal(f.t, "N", string(reply))
	}
	require.Equal(f.t, "EOF", c.ask(&pgproto3.CancelRequest{ProcessID: key.ProcessID, SecretKey: key.SecretKey}))
}

func TestLogin(t *testing.T) {
	f := start(t, Options{})
	_, err := f.driver("?application_name=app&options=" + strings.ReplaceAll(url.QueryEscape(`-c a=x\ y -cb=1 --c-d=2`), "+", "%20"))
	require.NoError(t, err)
	assert.Equal(t, "connect ann ann map[a:x y application_name:app b:1 c_d:2]", f.await(t, "connect"))
	_, err = f.driver("/missing")
	require.ErrorContains(t, err, "FATAL: no such database (SQLSTATE 3D000)")
	_, err = f.driver("?options=-F")
	require.ErrorContains(t, err, "42601")
	assert.Contains(t, f.dial().ask(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30}), "FATAL 28000, EOF")
}

func TestLoginTimeout(t *testing.T) {
	assert.Equal(t, "EOF", start(t, Options{LoginTimeout: time.Millisecond}).dial().answer())
}

func TestCancel(t *testing.T) {
	f := start(t, Options{})
	c := f.login()
	for _, askForTLS := range []bool{false, true} {
		c.send(query("select count(*) from range(1000000000000) where range % 7 = 9 - range"))
		f.await(t, "execute")
		f.cancel(c.key, askForTLS)
		assert.Contains(t, c.answer(), "ERROR 57014, Ready I")
	}

	f.cancel(c.key, false) // idle, so it must not reach the next statement
	c.send(query("block"))
	f.await(t, "execute block")
	wrong := pgproto3.BackendKeyData{ProcessID: c.key.ProcessID, SecretKey: append([]byte{^c.key.SecretKey[0]}, c.key.SecretKey[1:]...)}
	f.cancel(wrong, false)
	close(f.release)
	assert.Equal(t, "BLOCK, Ready I", c.answer())
}

func TestDisconnectCancelsTheStatement(t *testing.T) {
	f := start(t, Options{})
	c := f.login()
	c.send(extended("block")...)
	f.await(t, "execute")
	require.NoError(t, c.Close())
	assert.Equal(t, "canceled 08006", f.await(t, "canceled"))
	f.await(t, "close")

	c = f.login()
	c.send(query("select * from range(1000000000000)"))
	c.receive()
	require.NoError(t, c.Close())
	f.await(t, "close")
}

func TestMessagesSentDuringASlowStatementAreKept(t *testing.T) {
	f := start(t, Options{})
	c := f.login()
	c.send(query("block"))
	time.Sleep(2 * watchDelay)
	c.send(query("next"))
	close(f.release)
	assert.Equal(t, "BLOCK, Ready I", c.answer())
	assert.Equal(t, "NEXT, Ready I", c.answer())
}

func TestShutdownLetsStatementsFinish(t *testing.T) {
	f := start(t, Options{ShutdownGrace: patience})
	silent, idle, busy := f.dial(), f.login(), f.login()
	busy.send(extended("block")...)
	f.await(t, "execute")
	f.stop()
	assert.Equal(t, "FATAL 57P01, EOF", idle.answer())
	assert.Equal(t, "EOF", silent.answer())
	close(f.release)
	assert.Equal(t, "ParseComplete, BindComplete, BLOCK, Ready I", busy.answer())
	assert.Equal(t, "FATAL 57P01, EOF", busy.answer())
	f.wait()
	assert.ElementsMatch(t, []string{"close", "sync", "close"}, f.drain())
}

func TestShutdownCancelsAfterTheGrace(t *testing.T) {
	f := start(t, Options{ShutdownGrace: time.Millisecond})
	busy, deaf := f.login(), f.login()
	busy.send(query("block"))
	f.await(t, "execute")
	deaf.send(query("select * from range(1000000000000)"))
	deaf.receive()
	f.stop()
	assert.Equal(t, "FATAL 57P01, EOF", busy.answer())
	f.wait()
}

// Such a session may hold locks, and nothing else would end it.
func TestTerminateEndsASessionWhoseClientIsStuck(t *testing.T) {
	f := start(t, Options{})
	admin, deaf, halting := f.login(), f.login(), f.login()
	deaf.send(query("shout"))
	f.await(t, "execute shout")
	require.Equal(t, "CopyInResponse", halting.ask(query("copy")))
	_, err := halting.Write([]byte{msgCopyData, 0})
	require.NoError(t, err)
	for _, stuck := range []*client{deaf, halting} {
		assert.Contains(t, admin.ask(query(fmt.Sprint("terminate ", stuck.key.ProcessID))), "TERMINATE")
		f.await(t, "close")
	}
}

// flakyListener fails its first calls, and counts the writes to its connections.
type flakyListener struct {
	net.Listener
	accepts, writes atomic.Int32
}

type countingConn struct {
	net.Conn
	writes *atomic.Int32
}

func (c countingConn) Write(p []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(p)
}

func (l *flakyListener) Accept() (net.Conn, error) {
	if l.accepts.Add(1) < 3 {
		return nil, syscall.EMFILE
	}
	conn, err := l.Listener.Accept()
	return countingConn{conn, &l.writes}, err
}

func TestAcceptIsRetriedAndOutputIsBuffered(t *testing.T) {
	flaky := new(flakyListener)
	c := start(t, Options{}, func(l net.Listener) net.Listener {
		flaky.Listener = l
		return flaky
	}).login()
	flaky.writes.Store(0)
	assert.Contains(t, c.ask(extended("select * from range(1000)")...), "SELECT 1000")
	assert.EqualValues(t, 1, flaky.writes.Load())
}
