package server

import (
	"context"
	"encoding/binary"
	"io"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"deltad/internal/copyformat"
	"deltad/internal/sqlerr"
)

// CopyIn implements session.Client. Data that is left unread when the statement ends is dropped as it arrives.
func (c *conn) CopyIn(ctx context.Context, isBinary bool, columns int) (io.Reader, error) {
	c.unwatch()
	format, formats := copyFormats(isBinary, columns)
	c.out.send(&pgproto3.CopyInResponse{OverallFormat: format, ColumnFormatCodes: formats})
	if err := c.out.flush(); err != nil {
		return nil, err
	}
	r := &copyReader{ctx: ctx, conn: c}
	r.limit, r.idle = c.idleLimit()
	return r, nil
}

// copyReader joins CopyData messages into one stream: clients cut them anywhere, even inside a row.
type copyReader struct {
	ctx  context.Context
	conn *conn
	data []byte
	err  error
	// A client that sends nothing for limit is ended with idle.
	limit time.Duration
	idle  *sqlerr.Error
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
	if r.ctx.Err() != nil { // though the data keeps coming
		return nil, sqlerr.Canceled(r.ctx)
	}
	message, err := c.receive(r.ctx, func() (time.Duration, *sqlerr.Error) { return r.limit, r.idle })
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
	format, formats := copyFormats(w.Kind == copyformat.Binary || w.Kind == copyformat.Bytes, len(w.Columns))
	c.out.send(&pgproto3.CopyOutResponse{OverallFormat: format, ColumnFormatCodes: formats})
	// As in PostgreSQL, the binary header shares a message with what follows it.
	header := w.AppendHeader(nil)
	if w.Kind != copyformat.Binary && len(header) > 0 {
		c.out.send(&pgproto3.CopyData{Data: header})
		header = nil
	}
	for {
		batch, err := r.Rows.Next(ctx)
		if err != nil {
			return 0, err
		} else if batch == nil {
			break
		}
		for row := batch.Start(); row < batch.Len(); row++ {
			start := len(c.out.pending) + 1
			out := w.AppendRow(append(append(c.out.pending, msgCopyData, 0, 0, 0, 0), header...), batch, row)
			if err := w.Err(); err != nil {
				return 0, err
			}
			binary.BigEndian.PutUint32(out[start:], uint32(len(out)-start))
			c.out.pending, header = out, nil
			rows++
			if err := c.out.flushIfFull(); err != nil {
				return 0, err
			}
		}
	}
	if last := w.AppendTrailer(header); len(last) > 0 {
		c.out.send(&pgproto3.CopyData{Data: last})
	}
	c.out.send(&pgproto3.CopyDone{})
	r.close()
	return rows, nil
}

func copyFormats(isBinary bool, columns int) (overall byte, each []uint16) {
	if isBinary {
		overall = pgproto3.BinaryFormat
	}
	return overall, slices.Repeat([]uint16{uint16(overall)}, columns)
}
