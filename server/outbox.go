package server

import (
	"context"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"deltad/internal/sqlerr"
)

const (
	flushSize = 64 << 10
	// lastWriteTimeout bounds the wait for a client that does not read while the server shuts down.
	lastWriteTimeout = time.Second
)

// outbox gathers messages into few writes. After the first failure it drops everything.
type outbox struct {
	socket   net.Conn
	aborting context.Context
	pending  []byte
	err      error
}

func errConnectionLost() error {
	return sqlerr.New(sqlerr.ConnectionFailure, "connection to client lost")
}

func (out *outbox) send(message pgproto3.BackendMessage) {
	pending, err := message.Encode(out.pending)
	if err != nil {
		out.err = err
		return
	}
	out.pending = pending
}

func (out *outbox) flushIfFull() error {
	if len(out.pending) < flushSize {
		return out.err
	}
	return out.flush()
}

func (out *outbox) flush() error {
	if out.err == nil && len(out.pending) > 0 {
		if out.aborting.Err() != nil {
			out.limitWrites()
		}
		if _, err := out.socket.Write(out.pending); err != nil {
			out.err = errConnectionLost()
		}
	}
	if out.pending = out.pending[:0]; cap(out.pending) > 4*flushSize {
		out.pending = nil
	}
	return out.err
}

func (out *outbox) limitWrites() { _ = out.socket.SetWriteDeadline(time.Now().Add(lastWriteTimeout)) }

// cString makes text safe in a field that a zero byte ends.
func cString(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}
