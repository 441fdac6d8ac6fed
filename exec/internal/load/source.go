package load

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/write"
	"deltad/internal/datafile"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// source is some files that are read as one table.
type source struct {
	ex      *run.Execution
	options *datafile.Options
	files   []file
	// known lists the columns that the files are expected to have. Those whose type is Unknown get one like the others.
	known []types.Field
	// positional lists the columns of a CSV file that has no header.
	positional []string
	// required lists the columns of the table that is loaded in which a NULL is sure to fail.
	required []string
	table    string
	// loads is set for COPY INTO, which leaves nothing out, and mergeSchema if its table takes in what is new.
	loads, mergeSchema bool
	// place has the column that follows those which are read.
	place *write.Place
	// infer asks for the types of CSV values; without it they are text. JSON and Parquet have types of their own.
	infer, ignoreFolders bool
	nameGlob             string
	// folderColumns, unless it is nil, lists the only columns that folders give.
	folderColumns []string
	// after and before bound the times of the files, unless they are zero.
	after, before time.Time
	// schema and hints are the options of read_files, and evolution is schemaEvolutionMode, in lower case.
	schema, hints []types.Field
	evolution     string
	// describes is set if no rows are wanted, and streams for a Stream, which remembers columns.
	describes, streams bool
	remembered         []types.Field
	bad                badData

	// groups has the Parquet files.
	groups []*parquetGroup
}

func newSource(ex *run.Execution, format string) (*source, error) {
	options, err := datafile.NewOptions(format, ex.Settings.Zone())
	s := &source{ex: ex, options: options, nameGlob: "*"}
	s.place = newPlace(ex, func(number, line int64) place {
		if options.Format == datafile.Parquet {
			return place{source: s.files[number].at(0).source, row: line}
		}
		return s.files[number].at(line)
	})
	return s, err
}

func (s *source) set(o ast.Option) (err error) {
	if known, err := s.setBadData(o); known {
		return err
	}
	switch strings.ToLower(o.Key) {
	case "modifiedafter":
		s.after, err = s.timeOf(o)
	case "modifiedbefore":
		s.before, err = s.timeOf(o)
	case "partitioncolumns":
		s.folderColumns = strings.Split(o.Value, ",")
	case "inferschema", "infercolumntypes":
		s.infer, err = datafile.Bool(o.Key, o.Value)
	case "mergeschema": // the columns of all files are always read
		_, err = datafile.Bool(o.Key, o.Value)
	case "schemaevolutionmode":
		if s.evolution = strings.ToLower(o.Value); sameName(o.Value, "addNewColumnsWithTypeWidening") {
			err = sqlerr.Unsupported("schemaEvolutionMode %s", o.Value).WithHint("The option schemaHints gives a column a wider type from the start.")
		} else if !slices.Contains([]string{addColumns, rescueColumns, failOnColumns, noEvolution}, s.evolution) {
			err = sqlerr.New(sqlerr.InvalidParameterValue,
				"option %s must be addNewColumns, rescue, failOnNewColumns or none, not %q", o.Key, o.Value)
		}
	case "recursivefilelookup":
		s.ignoreFolders, err = datafile.Bool(o.Key, o.Value)
	case "pathglobfilter", "filenamepattern":
		s.nameGlob, err = o.Value, checkGlob(o.Value)
	default:
		err = s.options.Set(o.Key, o.Value)
	}
	return err
}

func (s *source) timeOf(o ast.Option) (time.Time, error) {
	v, err := types.Parse(o.Value, types.Of(types.TimestampTZ), s.options.Zone)
	if err != nil {
		return time.Time{}, sqlerr.New(sqlerr.InvalidParameterValue, "option %s must be a timestamp, not %q", o.Key, o.Value)
	}
	return time.UnixMicro(v.Int), nil
}

func (s *source) choose(files []file) {
	s.files = slices.DeleteFunc(files, func(f file) bool {
		modified := f.object.ModTime
		return !matches(s.nameGlob, path.Base(f.name)) || s.bad.log.wrote(f) ||
			!s.after.IsZero() && !modified.After(s.after) || !s.before.IsZero() && !modified.Before(s.before)
	})
}

func (s *source) folderValues(f file) []folderValue {
	if s.ignoreFolders {
		return nil
	}
	return slices.DeleteFunc(f.folderValues(), func(v folderValue) bool {
		return s.folderColumns != nil && !slices.ContainsFunc(s.folderColumns, func(name string) bool { return sameName(strings.TrimSpace(name), v.column) })
	})
}

func indexOf(fields []types.Field, name string) int {
	return slices.IndexFunc(fields, func(f types.Field) bool { return sameName(f.Name, name) })
}

// knownType is Unknown for a column that is not expected.
func (s *source) knownType(name string) types.Type {
	if i := indexOf(s.known, name); i >= 0 {
		return s.known[i].Type
	}
	return types.Type{}
}

// columns returns the columns that the files have, and then those that their folders name.
func (s *source) columns(ctx context.Context) (fields []types.Field, err error) {
	if err := s.dropBadFiles(ctx); err != nil {
		return nil, err
	}
	for i := range s.files {
		s.files[i].start = int64(i) << lineBits
	}
	switch s.options.Format {
	case datafile.Parquet:
		fields, err = s.parquetColumns(ctx)
	case datafile.Avro:
		fields, err = s.avroColumns(ctx)
	default:
		fields, err = s.textColumns(ctx)
	}
	if err != nil {
		return nil, err
	}
	inFiles := len(fields)
	for _, f := range s.files {
		for _, v := range s.folderValues(f) {
			i := indexOf(fields, v.column)
			if i < 0 {
				i, fields = len(fields), append(fields, types.Field{Name: v.column})
			}
			if i >= inFiles {
				fields[i].Type = s.options.Notation().Widen(fields[i].Type, datafile.Cell{Text: v.text})
			}
		}
	}
	for i, f := range fields {
		if known := s.knownType(f.Name); known.Kind != types.Unknown && (i >= inFiles || !s.options.Format.HasTypes()) {
			fields[i].Type = withNewFields(known, f.Type)
		} else if i >= inFiles || f.Type.Kind == types.Unknown {
			fields[i].Type = datafile.Settle(f.Type)
		}
		if s.streams && f.Type.Kind == types.Int && (i >= inFiles || !s.options.Format.HasTypes()) && indexOf(s.known, f.Name) < 0 {
			fields[i].Type = types.Of(types.BigInt) // it must last for all later files
		}
	}
	return fields, nil
}

// rows returns the plan of the files' rows: the columns, and then the position.
func (s *source) rows(ctx context.Context, cols []*plan.Column) (plan.Node, error) {
	if s.options.Format == datafile.Parquet {
		return s.parquetRows(ctx, cols)
	}
	return s.textRows(ctx, cols)
}

func (s *source) noRows(_ context.Context, cols []*plan.Column) (plan.Node, error) {
	return &plan.Values{Cols: append(slices.Clip(cols), s.place.Position)}, nil
}

func columnsOf(fields []types.Field) []*plan.Column {
	cols := make([]*plan.Column, len(fields))
	for i, f := range fields {
		cols[i] = &plan.Column{Name: f.Name, Type: f.Type}
	}
	return cols
}

// ReadFiles returns the rows of read_files(location, options), or without withRows only their columns.
func ReadFiles(ctx context.Context, ex *run.Execution, location string, options []ast.Option, withRows bool) (resolve.Files, error) {
	files, err := listFiles(ctx, ex, location, nil)
	if err != nil {
		return nil, err
	}
	s, err := newQuerySource(ex, formatOf(files, options), options, withRows)
	if err != nil {
		return nil, err
	}
	if err := s.settleBadData(ctx); err != nil {
		return nil, err
	}
	if s.choose(files); len(s.files) == 0 && s.schema == nil {
		return nil, sqlerr.New(sqlerr.UndefinedFile, "there are no files at %s", location)
	}
	fields, err := s.queryColumns(ctx, location)
	if err != nil {
		return nil, err
	}
	return s.read(ctx, fields)
}

// newQuerySource takes the options of read_files.
func newQuerySource(ex *run.Execution, format string, options []ast.Option, withRows bool) (*source, error) {
	s, err := newSource(ex, format)
	if err != nil {
		return nil, err
	}
	s.infer, s.describes, s.options.Header, s.options.SkipNewFields = true, !withRows, new(true), true
	for _, o := range options {
		switch strings.ToLower(o.Key) {
		case "format":
		case "schema":
			s.schema, err = parseSchema(o)
			s.known, s.positional = append(s.known, s.schema...), plan.Names(columnsOf(s.schema))
		case "schemahints":
			s.hints, err = parseSchema(o)
			s.known = append(s.known, s.hints...)
		default:
			err = s.set(o)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *source) queryColumns(ctx context.Context, location string) ([]types.Field, error) {
	fields, err := s.columns(ctx)
	if err != nil {
		return nil, err
	}
	for i, f := range fields {
		if known := s.knownType(f.Name); known.Kind != types.Unknown {
			fields[i].Type = known
		}
	}
	if s.schema != nil {
		if len(fields) > 0 && !slices.ContainsFunc(fields, func(f types.Field) bool { return indexOf(s.schema, f.Name) >= 0 }) &&
			(s.bad.rescued == "" || s.options.Format == datafile.CSV) {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "the files at %s have none of the schema's columns: their first is %q", location, fields[0].Name).
				WithHint("For CSV files without a header, give header => false.")
		}
		fields = s.schema
	} else if o := s.options; s.bad.sawBroken && o.Format == datafile.JSON && o.Mode == datafile.Permissive && !o.KeepsBadData {
		s.bad.corrupt, o.KeepsBadData = corruptRecord, true // as Spark does
	}
	if fields = s.withBadColumns(fields); len(fields) == 0 {
		return nil, sqlerr.New(sqlerr.BadCopyFileFormat, "the files at %s are empty, so their columns are not known", location).
			WithHint("Give the option schema.")
	}
	return fields, nil
}

func (s *source) read(ctx context.Context, fields []types.Field) (resolve.Files, error) {
	if s.describes || len(s.files) == 0 {
		return s.relation(ctx, fields, s.noRows)
	}
	return s.relation(ctx, fields, s.rows)
}

// formatOf returns the format that is asked for, or else the one that the first file's name suggests.
func formatOf(files []file, options []ast.Option) string {
	if i := slices.IndexFunc(options, func(o ast.Option) bool { return sameName(o.Key, "format") }); i >= 0 {
		return options[i].Value
	}
	first := slices.IndexFunc(files, func(f file) bool { return !badLogName.MatchString(f.location) })
	if len(files) == 0 {
		return "csv"
	}
	name := strings.ToLower(files[max(first, 0)].name)
	for _, codec := range []string{".gz", ".zst", ".zstd", ".bz2"} {
		name = strings.TrimSuffix(name, codec)
	}
	switch extension := strings.TrimPrefix(path.Ext(name), "."); extension {
	case "txt":
		return "text"
	case "tsv":
		return "csv"
	case "jsonl", "ndjson":
		return "json"
	default:
		return extension
	}
}

func parseSchema(o ast.Option) ([]types.Field, error) {
	t, err := parser.ParseType("STRUCT<"+o.Value+" >", ast.Spark)
	if err == nil {
		err = t.CheckResolved()
	}
	if err != nil || len(t.Fields) == 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "option %s must list columns, such as 'id INT, name STRING', not %q", o.Key, o.Value)
	}
	return t.Fields, nil
}
