package load

import (
	"context"
	"slices"
	"strconv"

	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/engine"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// segmentSize is roughly how many bytes of rows wait in the engine's memory.
const segmentSize = 48 << 20

// segments keeps decoded rows: the latest in a scratch table, and those before in Parquet files. Left to itself, the
// engine would spill the table only once it had used all the memory that it may. Rows of primitives go straight to a file.
type segments struct {
	ex     *run.Execution
	conn   *engine.Conn
	latest *plan.Stored
	// appender adds to latest, which has so many rows and bytes.
	appender   *engine.Appender
	rows, size int
	earlier    *plan.Scan
	flat       *flatFile
}

func newSegments(ctx context.Context, ex *run.Execution, cols []*plan.Column) (_ *segments, err error) {
	s := &segments{ex: ex, earlier: &plan.Scan{}}
	if s.latest, _, err = ex.Store(ctx, &plan.Values{Cols: cols}); err != nil {
		return nil, err
	}
	if s.conn, err = ex.Conn(ctx); err != nil {
		return nil, err
	}
	columns := make([]types.Type, len(cols))
	for i, c := range cols {
		columns[i] = c.Type
		s.earlier.Fields = append(s.earlier.Fields, plan.ScanField{Column: c, Name: "f" + strconv.Itoa(i), Stored: c.Type})
	}
	if s.appender, err = s.conn.Appender(ctx, s.latest.Name, columns); err != nil {
		return nil, err
	}
	if schema := flatSchema(s.earlier.Fields); schema != nil {
		var path string
		if path, err = ex.ScratchPath(); err == nil {
			s.flat, err = newFlatFile(path, schema, int(ex.Server.DuckDB.RowGroupBytes()))
		}
		if err != nil {
			s.close()
		}
	}
	return s, err
}

func (s *segments) close() {
	s.appender.Close()
	if s.flat != nil {
		_ = s.flat.file.Close() // finish has written all that is wanted
	}
}

func (s *segments) add(ctx context.Context, chunk *engine.Chunk, b block) error {
	if s.flat != nil {
		defer chunk.Reset()
		s.rows += b.rows
		return s.flat.add(chunk, s.earlier.Fields, b)
	}
	if err := s.appender.Append(ctx, chunk, b.rows); err != nil {
		return err
	}
	const cellSize = 8
	s.rows, s.size = s.rows+b.rows, s.size+b.size+b.rows*len(s.latest.Cols)*cellSize
	if s.size < segmentSize || slices.ContainsFunc(s.latest.Cols, func(c *plan.Column) bool { return hasInterval(c.Type) }) {
		return nil
	}
	return s.setAside(ctx)
}

// hasInterval is true for the types that Parquet cannot keep exactly.
func hasInterval(t types.Type) bool {
	return t.Holds(func(t types.Type) bool { return t.Kind == types.Interval })
}

func (s *segments) setAside(ctx context.Context) error {
	path, err := s.ex.ScratchPath()
	if err != nil {
		return err
	}
	if err := s.appender.Flush(ctx); err != nil {
		return err
	}
	if _, err := s.conn.Exec(ctx, duckdb.MoveToFile(s.latest.Name, s.earlier.Fields, path, s.ex.Server.DuckDB.RowGroupBytes())); err != nil {
		return err
	}
	s.earlier.Files = append(s.earlier.Files, plan.ScanFile{ID: int64(len(s.earlier.Files)), Path: path, Rows: int64(s.rows)})
	s.rows, s.size = 0, 0
	return nil
}

// finish returns the plan of all the rows, in order.
func (s *segments) finish(ctx context.Context) (plan.Node, error) {
	if s.flat != nil && s.rows > 0 {
		s.earlier.Files = []plan.ScanFile{{Path: s.flat.file.Name(), Rows: int64(s.rows)}}
		return s.earlier, table.CloseWithoutIndex(s.flat.writer, s.flat.file)
	}
	if s.earlier.Files == nil {
		return s.latest, s.appender.Flush(ctx)
	}
	return s.earlier, s.setAside(ctx)
}
