// Package load moves rows in bulk: COPY from and to the client, COPY INTO, and queries over files.
// Input is decoded into scratch space, from where it takes the write pipeline like any other rows.
package load

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"time"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/codec"
	"deltad/internal/copyformat"
	"deltad/internal/engine"
	"deltad/internal/session"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// copyIn is a COPY FROM STDIN.
type copyIn struct {
	ex     *run.Execution
	stmt   *ast.CopyFrom
	format *copyformat.Format
	table  string
	zone   *time.Location
	cols   []*plan.Column
	// required marks the columns in which a NULL is sure to fail the load.
	required []bool
	// place is nil until the rows come.
	place *write.Place
}

// CopyFrom runs COPY FROM STDIN. The table is locked, if it has to be, only once all the data is here.
func CopyFrom(ctx context.Context, ex *run.Execution, stmt *ast.CopyFrom, client session.Client) (run.Outcome, error) {
	in, err := newCopyIn(ctx, ex, stmt)
	if err != nil {
		return run.Outcome{}, err
	}
	count, err := in.run(ctx, client)
	return run.Outcome{Tag: "COPY " + strconv.FormatInt(count, 10)}, err
}

// newCopyIn finds the faults of a statement before the client sends anything.
func newCopyIn(ctx context.Context, ex *run.Execution, stmt *ast.CopyFrom) (*copyIn, error) {
	tb, err := ex.Table(ctx, stmt.Table, catalog.MayInsert)
	if err == nil {
		err = cmp.Or(ex.Names.CheckChangeable(tb.ID), ex.Names.CheckLoad(tb.Ref, "COPY FROM"))
	}
	if err != nil {
		return nil, err
	}
	t, err := write.NewTarget(ex, tb)
	if err != nil {
		return nil, err
	}
	if len(t.Columns) == 0 && stmt.Columns == nil {
		format, err := copyformat.New(stmt.Options, nil, true)
		return &copyIn{format: format}, err
	}
	positions, err := copiedColumns(t.Columns, t.ShortName(), stmt.Columns)
	if err != nil {
		return nil, err
	}
	in := &copyIn{ex: ex, stmt: stmt, table: t.ShortName(), zone: ex.Settings.Zone()}
	for _, i := range positions {
		c := t.Columns[i]
		in.cols = append(in.cols, &plan.Column{Name: c.Name, Type: c.SQL})
		in.required = append(in.required, !c.Nullable && stmt.Where == nil && !write.MayFillNulls(ex.Txn.Catalog().Get(tb.ID)))
	}
	if in.format, err = copyformat.New(stmt.Options, plan.Names(in.cols), true); err != nil {
		return nil, err
	}
	_, _, err = in.bind(ctx, run.ToDescribe, &plan.Values{Cols: in.cols})
	return in, err
}

// copiedColumns returns the positions of the named columns, or else of all but the generated ones.
func copiedColumns(columns []table.Column, tableName string, names []ast.Ident) (positions []int, _ error) {
	for _, name := range names {
		i := slices.IndexFunc(columns, func(c table.Column) bool { return sameName(c.Name, name.Name) })
		if i < 0 {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name.Name, tableName).At(name.Position())
		} else if slices.Contains(positions, i) {
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", name.Name).At(name.Position())
		}
		positions = append(positions, i)
	}
	for i, c := range columns {
		if names == nil && c.Generation() == "" {
			positions = append(positions, i)
		}
	}
	if positions == nil {
		return nil, sqlerr.Unsupported("COPY of no columns")
	}
	return positions, nil
}

func (in *copyIn) run(ctx context.Context, client session.Client) (int64, error) {
	stream, err := client.CopyIn(ctx, in.format.Kind == copyformat.Binary, len(in.cols))
	if err != nil {
		return 0, err
	}
	reader := copyformat.NewReader(in.format, stream)
	if in.cols == nil { // a dump has a COPY for such a table too
		if _, err := reader.Append(nil); !errors.Is(err, io.EOF) {
			return 0, cmp.Or[error](err, sqlerr.Unsupported("a row of no columns"))
		}
		return 0, nil
	}
	var data []byte
	in.place = newPlace(in.ex, func(_, line int64) place { return in.at(line) })
	stored, err := spool(ctx, in.ex, append(slices.Clip(in.cols), in.place.Position), func() (_ block, err error) {
		records := make([]record, 0, engine.ChunkRows)
		for data = data[:0]; err == nil && len(records) < engine.ChunkRows && len(data) < blockSize; {
			start := len(data)
			if data, err = reader.Append(data); err == nil {
				records = append(records, record{start: start, end: len(data), line: reader.Line})
			}
		}
		text := string(data)
		decode := func(chunk *engine.Chunk, bad *badRows) error { return in.decode(text, records, chunk, bad) }
		return block{rows: len(records), size: len(text), decode: decode}, in.at(reader.Line).blame(err)
	})
	if err != nil {
		return 0, err
	}
	d, pipeline, err := in.bind(ctx, run.ToRun, stored)
	if err != nil {
		return 0, err
	}
	t, err := d.Open(in.ex)
	if err != nil {
		return 0, err
	}
	parameters := deltalog.TextMap{"mode": "Append", "partitionBy": run.JSONList(t.Snapshot.Metadata().PartitionColumns)}
	return appendRows(ctx, in.ex, t, pipeline, in.place, txn.Change{Operation: "WRITE", Parameters: parameters})
}

// record is the place of a record in a block's text, and in the input.
type record struct {
	start, end int
	line       int64
}

func (in *copyIn) at(line int64) place { return place{source: "COPY " + in.table, line: line} }

func (in *copyIn) decode(text string, records []record, chunk *engine.Chunk, bad *badRows) (err error) {
	var fields []copyformat.Field
	for n, r := range records {
		if fields, err = in.format.Split(text[r.start:r.end], fields); err != nil {
			at := in.at(r.line)
			at.text = new(text[r.start:r.end])
			return at.blame(err)
		}
		if err := in.reasonToSkip(r, fields); err != nil {
			bad.add(badRows{skipped: 1, first: err})
			continue
		}
		chunk.SetInt(len(in.cols), n-bad.skipped, r.line)
		for i, field := range fields {
			if err := in.set(chunk, i, n-bad.skipped, field); err != nil {
				return in.blame(err, r, i, field)
			}
		}
	}
	return nil
}

// reasonToSkip returns the error of a row that ON_ERROR ignore passes over. As in PostgreSQL, bad bytes still fail the load.
func (in *copyIn) reasonToSkip(r record, fields []copyformat.Field) error {
	for i := 0; in.format.SkipBadValues && i < len(fields); i++ {
		if _, err := in.parse(i, fields[i]); err != nil && !sqlerr.Is(err, sqlerr.CharacterNotInRepertoire) {
			return in.blame(err, r, i, fields[i])
		}
	}
	return nil
}

func (in *copyIn) blame(err error, r record, column int, field copyformat.Field) error {
	at := in.at(r.line)
	if at.column = in.cols[column].Name; in.format.Kind != copyformat.Binary && !field.Null {
		at.text = new(field.Text)
	}
	return at.blame(err)
}

func (in *copyIn) set(chunk *engine.Chunk, column, row int, field copyformat.Field) error {
	if field.Null && in.required[column] {
		return nullViolation(in.table, in.cols[column].Name)
	}
	if !field.Null && in.format.Kind != copyformat.Binary && setPlain(chunk, column, row, field.Text, &in.cols[column].Type) {
		return nil
	}
	value, err := in.parse(column, field)
	if err == nil {
		chunk.Set(column, row, &value)
	}
	return err
}

func (in *copyIn) parse(column int, field copyformat.Field) (value types.Value, err error) {
	t := &in.cols[column].Type
	switch {
	case field.Null:
		return types.Value{Null: true}, nil
	case in.format.Kind == copyformat.Binary:
		value, err = codec.Param{OID: t.OID(), Type: *t}.Decode([]byte(field.Text), true, in.zone)
	default:
		if err = codec.CheckText(field.Text); err == nil {
			value, err = types.Parse(field.Text, *t, in.zone)
		}
	}
	if err != nil {
		return value, err
	}
	return value, checkLength(&value, t)
}

func (in *copyIn) bind(ctx context.Context, purpose run.Purpose, input plan.Node) (d *write.Definition, pipeline *write.Pipeline, _ error) {
	err := in.ex.Bind(ctx, purpose, func(r *resolve.Resolver) (err error) {
		if d, err = write.Resolve(ctx, r, in.stmt.Table, catalog.MayInsert); err != nil {
			return err
		}
		if d.Overrides = true; d.HasKeys() {
			d.Lock()
		}
		if err := d.BindTriggers(ctx, r, ast.OnInsert, nil); err != nil {
			return err
		}
		rows := input
		if in.stmt.Where != nil {
			scope := bind.NewScope(bind.Relation{Name: []string{in.table}, Columns: in.cols}, nil)
			condition, err := r.Binder().Condition(ctx, scope, in.stmt.Where, "COPY FROM WHERE conditions")
			if err != nil {
				return err
			}
			rows = &plan.Filter{Input: input, Condition: condition}
		}
		pipeline, err = bindByName(ctx, d, rows, in.place)
		return err
	})
	return d, pipeline, err
}
