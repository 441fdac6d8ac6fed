// Package export turns the rows of a query into files, for a location or for the client. All files are finished in the
// scratch folder before the first goes anywhere else.
package export

import (
	"context"
	"errors"
	"io"
	"os"
	"strconv"

	"deltad/exec/internal/run"
	"deltad/internal/copyformat"
	"deltad/internal/engine"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

// Rows sends the rows of a bound query where a statement says.
func Rows(ctx context.Context, ex *run.Execution, query plan.Node, stmt *ast.CopyTo) (outcome run.Outcome, err error) {
	r, err := newRequest(stmt, query.Columns())
	if err != nil {
		return outcome, err
	}
	r.Zone, r.RowGroupBytes = ex.Settings.Zone(), ex.Server.DuckDB.RowGroupBytes()
	var to *destination
	if stmt.Location != nil {
		if to, err = claim(ctx, ex, stmt, r); err != nil {
			return outcome, err
		}
		defer to.release()
	}
	if outcome, err = run.Selection(query).Run(ctx, ex); err != nil {
		return outcome, err
	}
	outcome.Tag = "COPY"
	if to == nil && r.records != nil && !r.isCompressed() {
		outcome.Copy = r.records
		return outcome, nil
	}
	w := writer{ex: ex, request: r, rows: outcome.Rows, toDisk: to != nil && objectstore.IsLocal(to.location)}
	if to == nil && r.Format == duckdb.JSONLines && !r.isCompressed() {
		return w.sendLines(ctx)
	}
	if err := w.write(ctx); err != nil {
		return outcome, err
	}
	tag := "COPY "
	if stmt.Directory != nil {
		tag = "INSERT 0 "
	}
	if outcome = (run.Outcome{Tag: tag + strconv.FormatInt(w.count, 10)}); to != nil {
		return outcome, to.publish(ctx, w.files)
	}
	outcome.Copy = &copyformat.Format{Kind: copyformat.Bytes, Columns: []string{"file"}}
	outcome.Stream, err = pieces(ex, w.files[0].path)
	return outcome, err
}

func (w *writer) sendLines(ctx context.Context) (outcome run.Outcome, _ error) {
	query, err := w.print(ctx)
	if err != nil {
		return outcome, err
	}
	rows, err := w.ex.QuerySQL(ctx, w.Lines(ctx, query), types.Of(types.Text))
	if err != nil {
		return outcome, err
	}
	return run.Outcome{Tag: "COPY", CountRows: true, Stream: rows.Next, Copy: &copyformat.Format{Kind: copyformat.Lines, Columns: []string{"line"}}}, nil
}

// pieces returns the content of a local file as rows of one value.
func pieces(ex *run.Execution, path string) (run.Stream, error) {
	const pieceSize = 256 << 10
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	ex.Defer(func(context.Context) { _ = f.Close() })
	ex.Rest()
	piece, binary := make([]byte, pieceSize), types.Of(types.Binary)
	return func(ctx context.Context) (*engine.Batch, error) {
		if ctx.Err() != nil {
			return nil, sqlerr.Canceled(ctx)
		}
		n, err := f.Read(piece)
		if errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return engine.ConstantBatch([][]types.Value{{{Type: binary, Text: string(piece[:n])}}}, []types.Type{binary}), nil
	}, nil
}
