package server

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"go.uber.org/zap"

	"deltad/internal/sqlerr"
)

const (
	flushSize = 64 << 10
	// A long result goes out in larger writes, since each wakes the client, which costs more than copying the bytes.
	longResult, longFlushSize = 2 << 20, 256 << 10
	// lastWriteTimeout bounds the wait for a client that does not read while the server shuts down.
	lastWriteTimeout = time.Second
)

// outbox gathers messages into few writes. After the first failure it drops everything.
type outbox struct {
	socket   net.Conn
	aborting context.Context
	// limit is how long the client may now go without reading, or zero, and why.
	limit   func() (time.Duration, *sqlerr.Error)
	limited bool // the socket has a deadline from it
	log     *zap.Logger
	pending []byte
	// streamed counts the bytes that have gone out because they filled the buffer, since the last flush.
	streamed int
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
	if len(out.pending) < flushSize || out.streamed >= longResult && len(out.pending) < longFlushSize {
		return out.err
	}
	out.streamed += len(out.pending)
	return out.drain(2 * longFlushSize)
}

func (out *outbox) flush() error {
	out.streamed = 0
	return out.drain(4 * flushSize)
}

// drain writes what is pending, and keeps the buffer unless it is larger than a size.
func (out *outbox) drain(keep int) error {
	if out.err == nil && len(out.pending) > 0 {
		out.err = out.write()
	}
	if out.pending = out.pending[:0]; cap(out.pending) > keep {
		out.pending = nil
	}
	return out.err
}

// write goes piece by piece, so that the limit ends a client that has stopped, and not one that is slow.
func (out *outbox) write() error {
	limit, cause := out.limit()
	size := len(out.pending)
	if limit > 0 {
		size = 2 * flushSize
	}
	for piece := range slices.Chunk(out.pending, size) {
		if limit > 0 {
			_ = out.socket.SetWriteDeadline(time.Now().Add(limit))
		} else if out.limited {
			_ = out.socket.SetWriteDeadline(time.Time{})
		}
		if out.limited = limit > 0; out.aborting.Err() != nil {
			out.limitWrites()
		}
		if _, err := out.socket.Write(piece); err != nil {
			if limit > 0 && out.aborting.Err() == nil && errors.Is(err, os.ErrDeadlineExceeded) { // the client cannot be told
				out.log.Warn("ended a session whose client stopped reading", zap.String("detail", cause.Detail))
			}
			return errConnectionLost()
		}
	}
	return nil
}

func (out *outbox) limitWrites() { _ = out.socket.SetWriteDeadline(time.Now().Add(lastWriteTimeout)) }

// cString makes text safe in a field that a zero byte ends.
func cString(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}
