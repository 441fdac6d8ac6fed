package server

import (
	"context"
	"io"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"deltad/internal/sqlerr"
)

// CopyIn implements session.Client. Data that is left unread when the statement ends is dropped as it arrives.
func (c *conn) CopyIn(ctx context.Context, binary bool, columns int) (io.Reader, error) {
	c.unwatch()
	var format byte = pgproto3.TextFormat
	if binary {
		format = pgproto3.BinaryFormat
	}
	c.out.send(&pgproto3.CopyInResponse{OverallFormat: format, ColumnFormatCodes: slices.Repeat([]uint16{uint16(format)}, columns)})
	if err := c.out.flush(); err != nil {
		return nil, err
	}
	return &copyReader{ctx: ctx, conn: c}, nil
}

// copyReader joins CopyData messages into one stream: clients cut them anywhere, even inside a row.
type copyReader struct {
	ctx  context.Context
	conn *conn
	data []byte
	err  error
}

func (r *copyReader) Read(p []byte) (int, error) {
	for len(r.data) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.data, r.err = r.next()
	}
	n := copy(p, r.data)
	r.data = r.data[n:]
	return n, nil
}

func (r *copyReader) next() ([]byte, error) {
	c := r.conn
	// A cancel is heeded between messages only, so that the connection stays usable.
	if err := c.in.await(r.ctx, 1); err != nil && r.ctx.Err() != nil {
		return nil, sqlerr.Canceled(r.ctx)
	}
	message, err := c.receive(c.server.aborting)
	if err != nil {
		return nil, err
	}
	switch body := message[headerSize:]; c.in.kind {
	case msgCopyData:
		return body, nil
	case msgCopyDone:
		return nil, io.EOF
	case msgCopyFail:
		return nil, sqlerr.New(sqlerr.QueryCanceled, "COPY from stdin failed: %s", body[:len(body)-1])
	case msgFlush, msgSync: // drivers send these without knowing that the statement is a COPY
		return nil, nil
	}
	err = sqlerr.New(sqlerr.ProtocolViolation, "unexpected message type 0x%02X during COPY from stdin", c.in.kind)
	c.end(err)
	return nil, err
}
