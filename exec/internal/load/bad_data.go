package load

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"deltad/internal/datafile"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

// The usual names of the columns for bad data.
const (
	rescuedData   = ast.RescuedColumn
	corruptRecord = "_corrupt_record"
)

// badData says where a source keeps what it cannot read, and counts that.
type badData struct {
	// rescued and corrupt are names of columns, or empty.
	rescued, corrupt string
	// path is the option badRecordsPath, and log what writes there.
	path string
	log  *badLog

	modeGiven, ignoreCorrupt, ignoreMissing bool
	// named tells that the query names the column rescuedData.
	named bool
	// sawBroken tells that a broken row was passed in the search for columns.
	sawBroken bool
	// mayRescue tells that some Parquet files have other columns or types than are read.
	mayRescue bool

	rows, files int64
}

func (s *source) setBadData(o ast.Option) (known bool, err error) {
	switch strings.ToLower(o.Key) {
	case "rescueddatacolumn":
		s.bad.rescued, err = notEmpty(o)
	case "columnnameofcorruptrecord":
		s.bad.corrupt, err = notEmpty(o)
		return s.options.Format != datafile.Parquet, err
	case rescuedData:
		s.bad.named = true
	case "badrecordspath":
		s.bad.path, err = notEmpty(o)
	case "ignorecorruptfiles":
		s.bad.ignoreCorrupt, err = datafile.Bool(o.Key, o.Value)
	case "ignoremissingfiles":
		s.bad.ignoreMissing, err = datafile.Bool(o.Key, o.Value)
	case "mode":
		s.bad.modeGiven = true
		return false, nil
	default:
		return false, nil
	}
	return true, err
}

func notEmpty(o ast.Option) (string, error) {
	if o.Value == "" {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "option %s must not be empty", o.Key)
	}
	return o.Value, nil
}

// columns returns the names of the columns for bad data.
func (b *badData) columns() []string {
	return slices.DeleteFunc([]string{b.corrupt, b.rescued}, func(name string) bool { return name == "" })
}

func (b *badData) isColumn(name string) bool {
	return name != "" && (sameName(name, b.rescued) || sameName(name, b.corrupt))
}

// settleBadData draws the conclusions from the options, once the expected columns are known.
func (s *source) settleBadData(ctx context.Context) (err error) {
	b, o := &s.bad, s.options
	// In a query of Parquet files the name means their own column.
	if (s.evolution != "" || b.named && o.Format != datafile.Parquet) && s.evolution != noEvolution {
		b.rescued = cmp.Or(b.rescued, rescuedData)
	}
	// A schema asks for these columns by naming them. A table does so only for a load that goes past bad rows.
	if asks := !s.loads || o.Mode == datafile.Permissive || len(b.columns()) > 0; asks && o.Format != datafile.Parquet {
		if s.knownType(corruptRecord).IsString() && !b.isColumn(corruptRecord) {
			b.corrupt = cmp.Or(b.corrupt, corruptRecord)
		}
		if s.knownType(rescuedData).IsString() && !b.isColumn(rescuedData) && s.evolution != noEvolution {
			b.rescued = cmp.Or(b.rescued, rescuedData)
		}
	}
	for _, name := range b.columns() {
		if t := s.knownType(name); t.Kind != types.Unknown && !t.IsString() {
			return sqlerr.New(sqlerr.DatatypeMismatch, "column %q is for bad data, so it must be of type text, not %s", name, t)
		}
	}
	switch {
	case b.rescued != "" && sameName(b.rescued, b.corrupt):
		return sqlerr.New(sqlerr.InvalidParameterValue, "rescuedDataColumn and columnNameOfCorruptRecord must differ")
	case b.path != "" && b.modeGiven && o.Mode == datafile.FailFast:
		return sqlerr.New(sqlerr.InvalidParameterValue, "badRecordsPath cannot be used with the mode FAILFAST")
	case b.path != "":
		o.Mode = datafile.DropMalformed
		b.log, err = newBadLog(ctx, s.ex, b.path)
	case !b.modeGiven && (len(b.columns()) > 0 || s.streams):
		o.Mode = datafile.Permissive
	}
	o.KeepsBadData = b.path != "" || b.rescued != "" || b.corrupt != "" && o.Mode == datafile.Permissive
	o.SkipNewFields = o.SkipNewFields && b.rescued == ""
	return err
}

// withBadColumns adds the columns for bad data at the end, unless a place for them was given.
func (s *source) withBadColumns(fields []types.Field) []types.Field {
	for _, name := range s.bad.columns() {
		if indexOf(fields, name) < 0 {
			fields = append(slices.Clip(fields), types.Field{Name: name, Type: types.Of(types.Text)})
		}
	}
	return fields
}

// isDamage is true for an error about what a file holds, and not about reaching it.
func isDamage(err error) bool {
	return slices.ContainsFunc([]sqlerr.Code{sqlerr.BadCopyFileFormat, sqlerr.DataCorrupted, sqlerr.ProgramLimitExceeded, sqlerr.CharacterNotInRepertoire},
		func(code sqlerr.Code) bool { return sqlerr.Is(err, code) })
}

// dropBadFiles leaves out the files that cannot be read to their end, if the options allow it. Such a file may still
// be being written, so none of its rows is taken, and the next load tries it again.
func (s *source) dropBadFiles(ctx context.Context) error {
	b := &s.bad
	skipsCorrupt, skipsMissing := b.ignoreCorrupt || b.log != nil, b.ignoreMissing || b.log != nil
	if !skipsCorrupt && !skipsMissing {
		return nil
	}
	faults := make([]error, len(s.files))
	for i, f := range s.files {
		var err error
		switch {
		case !skipsCorrupt:
			_, err = s.ex.Txn.Manager().Store.Stat(ctx, f.location)
		case s.options.Format == datafile.Parquet:
			err = s.checkParquet(ctx, f)
		default:
			err = s.checkText(ctx, f)
		}
		if skipsCorrupt && isDamage(err) || skipsMissing && errors.Is(err, objectstore.ErrNotExist) {
			faults[i] = err
		} else if err != nil {
			return err
		}
	}
	var good []file
	for i, f := range s.files {
		if faults[i] == nil {
			good = append(good, f)
		} else if b.files++; b.log != nil && !s.describes {
			if err := b.log.addFile(ctx, f, faults[i]); err != nil {
				return err
			}
		}
	}
	if s.files = good; b.files > 0 && !s.describes {
		s.ex.Warn("files that cannot be read were skipped: %d. The first: %v", b.files, cmp.Or(faults...))
	}
	return nil
}

func (s *source) checkText(ctx context.Context, f file) error {
	t, err := s.open(ctx, f)
	if err != nil {
		return err
	}
	defer t.Close()
	var cells []datafile.Cell
	for ctx.Err() == nil {
		if cells, err = t.Append(cells[:0]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !s.tolerates(err) {
			return t.at(t.Line()).blame(err)
		}
	}
	return sqlerr.Canceled(ctx)
}
