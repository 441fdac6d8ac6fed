package load

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/datafile"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

// Stream is what a flow remembers of the files at a location.
type Stream struct {
	// Columns is Arrivals.Columns of the last refresh, or empty.
	Columns string
	// Taken reports whether an earlier refresh has read a file.
	Taken func(location string) bool
}

// Arrivals is the files that a Stream has not taken yet.
type Arrivals struct {
	// Rows is nil if there has never been a file, and no option gives the columns.
	Rows resolve.Files
	// Columns is the stream's columns, with those that these files bring.
	Columns string
	// Files are the locations to record as taken.
	Files []string
	// Bad counts the records that were rescued, kept as corrupt, or written to badRecordsPath, and the files that were skipped.
	Bad int64
}

// Read returns the rows of STREAM read_files(location, options), or without withRows only their columns.
func (st Stream) Read(ctx context.Context, ex *run.Execution, location string, options []ast.Option, withRows bool) (Arrivals, error) {
	s, err := st.source(ctx, ex, location, options, withRows)
	if err != nil {
		return Arrivals{}, err
	}
	found, err := s.columns(ctx)
	if err != nil {
		return Arrivals{}, withSkipHint(err)
	}
	if s.options.Format == datafile.Text && s.schema == nil && found == nil {
		found = []types.Field{{Name: datafile.TextColumn, Type: types.Of(types.Text)}}
	}
	if len(found)+len(s.schema)+len(s.remembered) == 0 && !s.bad.sawBroken {
		return Arrivals{}, nil
	}
	fields, err := s.evolve(found, location)
	if err != nil || len(fields) == 0 {
		return Arrivals{}, err
	}
	arrivals := Arrivals{Columns: st.Columns}
	if len(s.files) > 0 || st.Columns == "" {
		if arrivals.Columns, err = s.memory(fields); err != nil {
			return Arrivals{}, err
		}
	}
	if arrivals.Rows, err = s.read(ctx, fields); err != nil {
		return Arrivals{}, withSkipHint(err)
	}
	for _, f := range s.files {
		arrivals.Files = append(arrivals.Files, f.listed)
	}
	arrivals.Bad = s.bad.rows + s.bad.files
	return arrivals, nil
}

// source has the files that have arrived.
func (st Stream) source(ctx context.Context, ex *run.Execution, location string, options []ast.Option, withRows bool) (*source, error) {
	var known streamMemory
	if st.Columns != "" {
		if err := json.Unmarshal([]byte(st.Columns), &known); err != nil {
			return nil, fmt.Errorf("the columns that the stream of %s remembers: %w", location, err)
		}
	}
	options, err := readerOptions(options)
	if err != nil {
		return nil, err
	}
	// An empty file may still be being written.
	files, err := listFiles(ctx, ex, location, func(o objectstore.Object) bool { return o.Size == 0 || st.Taken != nil && st.Taken(o.Location) })
	if err != nil {
		return nil, err
	}
	if known.Format != "" { // after any that is given
		options = append(options, ast.Option{Key: "format", Value: string(known.Format)})
	}
	s, err := newQuerySource(ex, formatOf(files, options), options, withRows)
	if err != nil {
		return nil, err
	}
	if s.evolution == "" && s.schema != nil {
		s.evolution = rescueColumns
	}
	s.evolution = cmp.Or(s.evolution, addColumns)
	s.streams, s.mergeSchema, s.options.ExactNames = true, s.evolution != noEvolution, s.known == nil
	if s.options.Format == datafile.Text && s.bad.rescued == "" { // as on Databricks, it has its one column
		s.evolution, s.options.ReplacesBadBytes = noEvolution, true
	}
	for _, f := range known.Schema.Fields {
		s.remembered = append(s.remembered, types.Field{Name: f.Name, Type: table.TypeOf(f)})
	}
	s.known = mergeFields(s.known, s.remembered, func(given, _ types.Type) types.Type { return given })
	if err := s.settleBadData(ctx); err != nil {
		return nil, err
	}
	s.choose(files)
	return s, nil
}

// streamMemory is what Stream.Columns holds.
type streamMemory struct {
	Format datafile.Format `json:"format,omitempty"`
	Schema deltalog.Schema `json:"schema"`
}

func (s *source) memory(fields []types.Field) (string, error) {
	var m streamMemory
	if len(s.files) > 0 {
		m.Format = s.options.Format
	}
	for _, f := range fields {
		stored, err := table.NewField("column", f.Type) // the query may give it a name that a table can have
		if err != nil {
			return "", err
		}
		stored.Name = f.Name
		m.Schema.Fields = append(m.Schema.Fields, stored)
	}
	text, err := json.Marshal(m)
	return string(text), err
}

// idleOptions tune how Auto Loader finds files, splits them into batches and keeps its schema. No row depends on them.
var idleOptions = []string{
	"maxfilespertrigger", "maxbytespertrigger", "schemalocation", "backfillinterval", "useincrementallisting", "usenotifications",
	"usemanagedfileevents", "validateoptions", "maxfileage",
}

// fixedOptions has the one value that is supported of some options of Auto Loader.
var fixedOptions = map[string]string{
	"includeexistingfiles": "true", "allowoverwrites": "false", "cleansource": "off", "usestrictglobber": "true", "readercasesensitive": "false",
}

// readerOptions checks the options that only a stream has, and returns the others.
func readerOptions(options []ast.Option) (rest []ast.Option, _ error) {
	for _, o := range options {
		if prefix, name, ok := strings.Cut(o.Key, "."); ok && sameName(prefix, "cloudFiles") {
			o.Key = name
		}
		switch key := strings.ToLower(o.Key); {
		case slices.Contains(idleOptions, key), fixedOptions[key] != "" && sameName(o.Value, fixedOptions[key]):
		case fixedOptions[key] != "":
			return nil, sqlerr.Unsupported("the option %s with the value %s", o.Key, o.Value).
				WithHint("A stream takes each file once, and leaves it where it is. The option modifiedAfter passes over old files.")
		default:
			rest = append(rest, o)
		}
	}
	return rest, nil
}

func withSkipHint(err error) error {
	if e, ok := errors.AsType[*sqlerr.Error](err); ok && isDamage(err) && !errors.Is(err, datafile.ErrBadRow) {
		e.Hint = strings.TrimSpace(e.Hint + " With the option ignoreCorruptFiles or badRecordsPath, the stream goes on without such a file until it is whole.")
	}
	return err
}
