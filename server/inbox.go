package server

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"deltad/internal/sqlerr"
)

const (
	headerSize = 5 // a message's type and length
	// readBufferSize also bounds the messages of a login.
	readBufferSize = 32 << 10
	// maxMessageSize bounds a piece of COPY data, and by default every other message.
	maxMessageSize = 256 << 20
	// syncWait is how long an Execute waits for a Sync that was sent in another packet.
	syncWait = 5 * time.Millisecond
)

// The types of the client's messages.
const (
	msgBind      = 'B'
	msgClose     = 'C'
	msgDescribe  = 'D'
	msgExecute   = 'E'
	msgFlush     = 'H'
	msgParse     = 'P'
	msgQuery     = 'Q'
	msgSync      = 'S'
	msgTerminate = 'X'
	msgCopyDone  = 'c'
	msgCopyData  = 'd'
	msgCopyFail  = 'f'
)

// inbox reads the client's messages, whole and checked.
type inbox struct {
	socket  net.Conn
	reader  *bufio.Reader
	message bytes.Buffer
	// limit bounds every message but COPY data.
	limit int64
	// kind and decoded are the type and the content of the last message.
	kind    byte
	decoded pgproto3.FrontendMessage
}

// ready reports whether a whole message can be read without waiting.
func (in *inbox) ready() bool {
	data := in.buffered()
	return len(data) >= headerSize && len(data) > int(binary.BigEndian.Uint32(data[1:]))
}

func (in *inbox) buffered() []byte {
	data, _ := in.reader.Peek(in.reader.Buffered())
	return data
}

// next returns a message with its header, valid until the next call. After an error nothing more can be read.
func (in *inbox) next(ctx context.Context) ([]byte, error) {
	var err error
	if in.ready() {
		err = in.read()
	} else {
		err = in.interruptibly(ctx, in.read)
	}
	if err != nil {
		return nil, err
	}
	return in.message.Bytes(), in.decode()
}

func (in *inbox) read() error {
	if in.message.Reset(); in.message.Cap() > 4*readBufferSize {
		in.message = bytes.Buffer{}
	}
	header, err := in.reader.Peek(headerSize)
	if err != nil {
		return err
	}
	in.kind, in.decoded = header[0], blankMessage(header[0])
	length := int64(int32(binary.BigEndian.Uint32(header[1:])))
	switch {
	case in.decoded == nil:
		return sqlerr.New(sqlerr.ProtocolViolation, "invalid frontend message type %d", in.kind)
	case length < headerSize-1:
		return sqlerr.New(sqlerr.ProtocolViolation, "invalid message length")
	case in.kind != msgCopyData && length > in.limit:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a message of %d bytes exceeds the limit of %d", length, in.limit).
			WithHint("Send smaller statements, use COPY, or raise max-statement-size.")
	case in.kind == msgCopyData && length > maxMessageSize:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a message of %d bytes exceeds the limit of %d", length, maxMessageSize)
	}
	// The buffer grows with what arrives, not with what the header claims.
	_, err = io.CopyN(&in.message, in.reader, 1+length)
	return err
}

func blankMessage(kind byte) pgproto3.FrontendMessage {
	switch kind {
	case msgBind:
		return new(pgproto3.Bind)
	case msgClose, msgDescribe: // they have the same form
		return new(pgproto3.Describe)
	case msgExecute:
		return new(pgproto3.Execute)
	case msgParse:
		return new(pgproto3.Parse)
	case msgQuery, msgCopyFail:
		return new(pgproto3.Query)
	case msgFlush, msgSync, msgTerminate, msgCopyDone:
		return new(pgproto3.Sync)
	case msgCopyData:
		return new(pgproto3.CopyData)
	}
	return nil
}

// decode keeps malformed messages from the library, where a negative length in a Bind would end the process.
func (in *inbox) decode() error {
	err := in.decoded.Decode(in.message.Bytes()[headerSize:])
	if target, ok := in.decoded.(*pgproto3.Describe); err != nil || ok && target.ObjectType != 'S' && target.ObjectType != 'P' {
		return sqlerr.New(sqlerr.ProtocolViolation, "invalid format of a message of type %q", in.kind)
	}
	return nil
}

// await waits until n bytes are buffered. It consumes nothing, so reading can go on after ctx has ended.
func (in *inbox) await(ctx context.Context, n int) error {
	if in.reader.Buffered() >= n {
		return nil
	}
	return in.interruptibly(ctx, func() error {
		_, err := in.reader.Peek(n)
		return err
	})
}

func (in *inbox) interruptibly(ctx context.Context, read func() error) error {
	if ctx.Err() != nil {
		return sqlerr.Canceled(ctx)
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = in.socket.SetReadDeadline(time.Unix(1, 0))
		close(interrupted)
	})
	err := read()
	if stop() {
		return err
	}
	<-interrupted
	_ = in.socket.SetReadDeadline(time.Time{})
	if err != nil {
		return sqlerr.Canceled(ctx)
	}
	return nil
}

// syncFollows reports whether the next message, Flush aside, is a Sync.
func (in *inbox) syncFollows(ctx context.Context) bool {
	if in.reader.Buffered() == 0 {
		ctx, cancel := context.WithTimeout(ctx, syncWait)
		defer cancel()
		_ = in.await(ctx, 1)
	}
	rest := bytes.TrimPrefix(in.buffered(), []byte{msgFlush, 0, 0, 0, 4})
	return bytes.HasPrefix(rest, []byte{msgSync, 0, 0, 0, 4})
}

// awaitDisconnect reports whether the client went away before ctx ended. It cannot see past a full buffer.
func (in *inbox) awaitDisconnect(ctx context.Context) bool {
	for {
		if err := in.await(ctx, in.reader.Buffered()+1); err != nil {
			return ctx.Err() == nil && !errors.Is(err, bufio.ErrBufferFull)
		}
	}
}
