package server

import (
	"context"
	"io"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"deltad/internal/copyformat"
	"deltad/internal/sqlerr"
)

// CopyIn implements session.Client. Data that is left unread when the statement ends is dropped as it arrives.
func (c *conn) CopyIn(ctx context.Context, binary bool, columns int) (io.Reader, error) {
	c.unwatch()
	format, formats := copyFormats(binary, columns)
	c.out.send(&pgproto3.CopyInResponse{OverallFormat: format, ColumnFormatCodes: formats})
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

// copyOut sends all the rows of a result as COPY data, each in a message of its own, which clients rely on.
func (c *conn) copyOut(ctx context.Context, r *result) (rows int64, _ error) {
	w := copyformat.NewWriter(r.Copy, c.session.Zone())
	format, formats := copyFormats(w.Kind == copyformat.Binary, len(w.Columns))
	c.out.send(&pgproto3.CopyOutResponse{OverallFormat: format, ColumnFormatCodes: formats})
	var message pgproto3.CopyData
	send := func() {
		if len(message.Data) > 0 {
			c.out.send(&message)
		}
		message.Data = message.Data[:0]
	}
	// As in PostgreSQL, the binary header shares a message with what follows it.
	if message.Data = w.AppendHeader(nil); w.Kind != copyformat.Binary {
		send()
	}
	for {
		batch, err := r.Rows.Next(ctx)
		if err != nil {
			return 0, err
		} else if batch == nil {
			break
		}
		for row := batch.Start(); row < batch.Len(); row++ {
			message.Data = w.AppendRow(message.Data, batch, row)
			send()
			rows++
			if err := c.out.flushIfFull(); err != nil {
				return 0, err
			}
		}
	}
	message.Data = w.AppendTrailer(message.Data)
	send()
	c.out.send(&pgproto3.CopyDone{})
	r.close()
	return rows, nil
}

func copyFormats(binary bool, columns int) (overall byte, each []uint16) {
	if binary {
		overall = pgproto3.BinaryFormat
	}
	return overall, slices.Repeat([]uint16{uint16(overall)}, columns)
}
