package server

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"go.uber.org/zap"

	"deltad/internal/session"
	"deltad/internal/sqlerr"
)

// watchDelay spares quick statements the cost of watching for a disconnect.
const watchDelay = 100 * time.Millisecond

// conn is one client. All but canceling and terminating runs on the client's goroutine.
type conn struct {
	server      *server
	socket      *socket
	in          inbox
	out         outbox
	log         *zap.Logger
	pid, secret int32
	proof       string          // the verifier whose password the client knows
	admin       bool            // it is one, or is trusted as one
	session     session.Session // nil until the login has succeeded

	statements map[string]*statement
	portals    map[string]*portal
	// source is the text to which the position of an error refers.
	source string
	// errored is set from an ErrorResponse until the ReadyForQuery, and ended once a fatal error was sent.
	errored, ended bool
	// executing is set during a call of the session's Execute.
	executing bool

	cancel  atomic.Pointer[context.CancelCauseFunc]
	watcher watcher
	// stopping and aborting are the server's, and also end when another session terminates this one.
	stopping, aborting context.Context
	stop, abort        context.CancelCauseFunc
}

func (s *server) newConn(socket *socket, in inbox) *conn {
	c := &conn{server: s, socket: socket, in: in, statements: map[string]*statement{}, portals: map[string]*portal{}}
	c.stopping, c.stop = context.WithCancelCause(s.stopping)
	c.aborting, c.abort = context.WithCancelCause(s.aborting)
	s.register(c)
	c.log = s.Logger.With(zap.Int32("pid", c.pid))
	c.out = outbox{socket: socket, aborting: c.aborting, limit: c.writeLimit, log: c.log}
	stop := context.AfterFunc(c.aborting, c.out.limitWrites)
	socket.onClose = func() {
		c.close()
		stop()
		c.terminate(nil)
	}
	return c
}

// terminate ends whatever the connection is doing, even a write to a client that does not read.
func (c *conn) terminate(cause error) {
	c.abort(cause)
	c.stop(cause)
}

func (c *conn) close() {
	c.server.unregister(c)
	if c.session != nil {
		c.closePortals()
		c.cleanUp(c.session.Close)
		c.server.seats.release()
		c.log.Debug("disconnected")
	}
	if c.out.flush() == nil && c.ended {
		c.linger()
	}
	c.ended = true
}

// linger lets the client read a last error: closing with unread input resets the connection, which can discard it.
// Most clients read only once they have sent their message, so the rest of one that was too large is waited for.
func (c *conn) linger() {
	if c.in.refused > 0 {
		ctx, cancel := context.WithTimeout(c.server.stopping, c.server.LoginTimeout)
		defer cancel()
		c.in.discardRefused(ctx)
	}
	c.socket.linger()
}

// idleLimit is how long the client may now go without sending.
func (c *conn) idleLimit() (time.Duration, *sqlerr.Error) {
	if c.session == nil {
		return 0, nil
	}
	return c.session.IdleLimit(session.ToSend)
}

// writeLimit is how long the client may now go without reading.
func (c *conn) writeLimit() (time.Duration, *sqlerr.Error) {
	switch {
	case c.session == nil:
		return 0, nil
	case c.executing:
		return c.session.IdleLimit(session.ToReadEarly)
	}
	return c.session.IdleLimit(session.ToRead)
}

// receive returns the client's next message. Its errors are never io.EOF. They end the connection, unless ctx has
// ended: the next call then goes on with the same message. After the idle limit, if any, the error is its cause.
func (c *conn) receive(ctx context.Context, idle func() (time.Duration, *sqlerr.Error)) ([]byte, error) {
	patient := ctx
	if !c.in.ready() {
		_ = c.out.flush()
		if limit, cause := idle(); limit > 0 {
			var cancel context.CancelFunc
			patient, cancel = context.WithTimeoutCause(ctx, limit, cause)
			defer cancel()
		}
	}
	if c.ended || c.out.err != nil {
		return nil, errConnectionLost()
	}
	var message []byte
	err := c.protect(func() (err error) {
		message, err = c.in.next(patient)
		return err
	})
	if err == nil {
		return message, nil
	} else if ctx.Err() != nil && errors.Is(err, errInterrupted) {
		return nil, sqlerr.Canceled(ctx)
	}
	if errors.Is(err, errInterrupted) {
		err = sqlerr.Canceled(patient)
	} else if _, ok := errors.AsType[*sqlerr.Error](err); !ok {
		err = errConnectionLost()
		c.out.err = err
	}
	c.end(err)
	return nil, err
}

// run does work that a cancel request, a disconnect or the server's shutdown can interrupt.
func (c *conn) run(work func(ctx context.Context) error) error {
	ctx, cancel := context.WithCancelCause(c.aborting)
	defer cancel(nil)
	c.cancel.Store(&cancel)
	c.watch(ctx, cancel)
	defer c.unwatch()
	err := c.protect(func() error { return work(ctx) })
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return sqlerr.Canceled(ctx)
	}
	return err
}

// watch cancels the work if the client goes away. Nothing else may use the inbox until unwatch has been called.
func (c *conn) watch(ctx context.Context, cancel context.CancelCauseFunc) {
	w := &c.watcher
	if w.ctx, w.cancel, w.on = ctx, cancel, true; w.timer != nil {
		w.timer.Reset(watchDelay)
		return
	}
	w.started, w.done = make(chan context.CancelFunc, 1), make(chan struct{}, 1)
	w.timer = time.AfterFunc(watchDelay, func() {
		ctx, stop := context.WithCancel(w.ctx)
		if w.started <- stop; c.in.awaitDisconnect(ctx) {
			w.cancel(errConnectionLost())
		}
		w.done <- struct{}{}
	})
}

func (c *conn) unwatch() {
	w := &c.watcher
	if w.on && !w.timer.Stop() {
		(<-w.started)()
		<-w.done
	}
	w.on = false
}

// watcher is the state of watch, which every message of a connection uses again.
type watcher struct {
	ctx     context.Context //nolint:containedctx // that of the work being watched
	cancel  context.CancelCauseFunc
	on      bool
	timer   *time.Timer
	started chan context.CancelFunc
	done    chan struct{}
}

// cancelStatement does nothing to a connection that is idle.
func (c *conn) cancelStatement() {
	if cancel := c.cancel.Load(); cancel != nil {
		(*cancel)(nil)
	}
}

// Signal implements session.Client.
func (c *conn) Signal(pid int32, terminate bool) bool {
	c.server.mu.Lock()
	other := c.server.conns[pid]
	c.server.mu.Unlock()
	if other == nil {
		return false
	}
	if terminate {
		other.terminate(errShutdown())
	} else {
		other.cancelStatement()
	}
	return true
}

// protect makes a panic end one statement, not the server.
func (c *conn) protect(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			c.log.Error("panic", zap.Any("cause", cause), zap.Stack("stack"))
			err = sqlerr.New(sqlerr.InternalError, "internal error: %v", cause)
		}
	}()
	return work()
}

// cleanUp does work that nothing may interrupt and that has no one to report to.
func (c *conn) cleanUp(work func(ctx context.Context)) {
	_ = c.protect(func() error {
		work(context.WithoutCancel(c.aborting))
		return nil
	})
}

func (c *conn) status() session.Status {
	status := session.Failed
	c.cleanUp(func(context.Context) { status = c.session.Status() })
	return status
}

// sync ends the implicit transaction, and with it its portals.
func (c *conn) sync(ctx context.Context) error {
	if c.session.Status() == session.Idle {
		c.closePortals()
	}
	return c.session.Sync(ctx)
}

// Notice implements session.Client. It is sent at once, since it may report the progress of a long statement.
func (c *conn) Notice(notice sqlerr.Notice) {
	severity := string(notice.Severity)
	code := notice.Code
	if code == "" {
		if code = sqlerr.Success; notice.Severity == sqlerr.SeverityWarning {
			code = sqlerr.Warning
		}
	}
	c.out.send(&pgproto3.NoticeResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: string(code), Message: cString(notice.Message), Hint: cString(notice.Hint),
		Detail: cString(notice.Detail),
	})
	_ = c.out.flush()
}

// ParameterStatus implements session.Client.
func (c *conn) ParameterStatus(name, value string) {
	c.out.send(&pgproto3.ParameterStatus{Name: cString(name), Value: cString(value)})
}
