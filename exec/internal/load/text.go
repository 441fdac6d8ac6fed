package load

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"deltad/internal/datafile"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// textFile is a file of any format but Parquet that is being read.
type textFile struct {
	datafile.Reader
	io.Closer
	file
}

func (s *source) open(ctx context.Context, f file) (*textFile, error) {
	object, err := s.ex.Txn.Manager().Store.Open(ctx, f.location)
	if err != nil {
		return nil, err
	}
	t := &textFile{Closer: object, file: f}
	options, expected := *s.options, slices.DeleteFunc(plan.Names(columnsOf(s.known)), s.bad.isColumn)
	options.Width = len(s.positionalIn(f))
	if t.Reader, err = datafile.Open(io.NewSectionReader(object, 0, object.Size()), &options, expected); err != nil {
		return nil, errors.Join(t.at(0).blame(err), object.Close())
	}
	return t, nil
}

func (f file) at(line int64) place { return place{source: "file " + f.location, line: line} }

// tolerates reports whether reading goes on after an error of Append.
func (s *source) tolerates(err error) bool {
	return s.options.Mode != datafile.FailFast && errors.Is(err, datafile.ErrBadRow)
}

// positionalIn returns the columns that a file without names for them should have.
func (s *source) positionalIn(f file) []string {
	return slices.DeleteFunc(slices.Clone(s.positional), func(name string) bool {
		return s.bad.isColumn(name) || slices.ContainsFunc(s.folderValues(f), func(v folderValue) bool { return sameName(v.column, name) })
	})
}

// names returns the columns of a file so far.
func (s *source) names(t *textFile) ([]string, error) {
	names := t.Names()
	if s.options.Format == datafile.Text && len(s.positionalIn(t.file)) == 1 {
		return s.positionalIn(t.file), nil
	}
	if s.positional == nil || len(names) == 0 || s.options.Format != datafile.CSV {
		return names, nil
	}
	for i, name := range names {
		if name != datafile.PositionalName(i) {
			return names, nil
		}
	}
	want := s.positionalIn(t.file)
	if len(names) != len(want) {
		return nil, t.at(t.Line()).blame(sqlerr.New(sqlerr.BadCopyFileFormat, "the row has %d fields for %d columns", len(names), len(want)).
			WithHint("If the file names its columns, give the option header. The options sep and skipRows say how it is laid out."))
	}
	return want, nil
}

func (s *source) textColumns(ctx context.Context) (fields []types.Field, err error) {
	marks := map[int]*datafile.Marks{}
	for _, f := range s.files {
		if fields, err = s.addColumns(ctx, fields, marks, f); err != nil {
			return nil, err
		}
	}
	for i, f := range fields {
		fields[i].Type = datafile.Settle(f.Type)
	}
	if s.bad.rescued != "" { // no column can have the empty key
		fields = slices.DeleteFunc(fields, func(f types.Field) bool { return f.Name == "" })
	}
	if s.options.Format == datafile.JSON { // as Spark does, since keys have no order
		slices.SortFunc(fields, func(a, b types.Field) int { return cmp.Compare(a.Name, b.Name) })
	}
	return fields, nil
}

// addColumns reads the whole file only if a row can bring a new column or type.
func (s *source) addColumns(ctx context.Context, fields []types.Field, marks map[int]*datafile.Marks, f file) ([]types.Field, error) {
	t, err := s.open(ctx, f)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	isJSON := s.options.Format == datafile.JSON
	var cells []datafile.Cell
	var inferred []int // for each of the file's columns, the field to infer or -1
	for more := true; more; {
		if ctx.Err() != nil {
			return nil, sqlerr.Canceled(ctx)
		}
		if cells, err = t.Append(cells[:0]); s.tolerates(err) {
			if err, s.bad.sawBroken = nil, true; s.options.Mode == datafile.DropMalformed || s.options.KeepsBadData {
				cells = cells[:0]
			}
		} else if err != nil && !errors.Is(err, io.EOF) {
			return nil, t.at(t.Line()).blame(err)
		}
		if more = err == nil; len(t.Names()) > len(inferred) {
			names, err := s.names(t)
			if err != nil {
				return nil, err
			}
			for _, name := range names[len(inferred):] {
				i := indexOf(fields, name)
				if i < 0 {
					i, fields = len(fields), append(fields, types.Field{Name: name})
					marks[i] = &datafile.Marks{}
				}
				if !s.infers(name) {
					i = -1
				}
				inferred = append(inferred, i)
			}
			more = more && (isJSON || slices.Max(inferred) >= 0)
		}
		for _, cell := range cells {
			if i := inferred[cell.Column]; i >= 0 {
				fields[i].Type = t.Notation().Widen(fields[i].Type, cell)
				if !isJSON && fields[i].Type.IsNumeric() && marks[i].Check(t.Notation(), cell) != nil {
					fields[i].Type = types.Of(types.Text)
				}
			}
		}
	}
	return fields, nil
}

// infers reports whether the values of a column have a say in its type.
func (s *source) infers(name string) bool {
	known := s.knownType(name)
	switch {
	case s.bad.isColumn(name), s.options.Format == datafile.Text, s.streams && !s.infer:
		return false

	case s.options.Format == datafile.CSV:
		return s.infer && known.Kind == types.Unknown
	}
	return known.Kind == types.Unknown || s.mergeSchema && known.Holds(func(t types.Type) bool { return t.Kind == types.Struct })
}

func (s *source) textRows(ctx context.Context, cols []*plan.Column) (plan.Node, error) {
	rest, marks := s.files, make([]datafile.Marks, len(cols))
	var t *textFile
	defer func() {
		if t != nil {
			_ = t.Close() // it was only read
		}
	}()
	rows, err := spool(ctx, s.ex, append(slices.Clip(cols), s.place.Position), func() (b block, err error) {
		if ctx.Err() != nil {
			return b, sqlerr.Canceled(ctx)
		}
		if t == nil && len(rest) == 0 {
			return b, io.EOF
		} else if t == nil {
			if t, err = s.open(ctx, rest[0]); err != nil {
				return b, err
			}
			rest = rest[1:]
		}
		b, err = s.readBlock(t, cols, marks)
		f := t.file
		b.report = func(bad *badRows) error {
			s.bad.rows += int64(bad.skipped + bad.mended + bad.rescued)
			return s.bad.log.add(ctx, f, bad.records)
		}
		if errors.Is(err, io.EOF) {
			for _, remark := range t.Remarks() {
				s.ex.Notice("file %s: %s", t.location, remark)
			}
			err, t = t.Close(), nil
		}
		return b, err
	})
	if err != nil {
		return nil, err
	}
	return rows, s.bad.log.flush(ctx)
}
