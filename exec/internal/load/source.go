package load

import (
	"context"
	"path"
	"slices"
	"strings"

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
	switch strings.ToLower(o.Key) {
	case "inferschema", "infercolumntypes":
		s.infer, err = datafile.Bool(o.Key, o.Value)
	case "mergeschema": // the columns of all files are always read
		_, err = datafile.Bool(o.Key, o.Value)
	case "schemaevolutionmode": // none turns off _rescued_data, which there never is
		if !strings.EqualFold(o.Value, "none") {
			err = sqlerr.Unsupported("schemaEvolutionMode %s", o.Value)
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

func (s *source) choose(files []file) {
	s.files = slices.DeleteFunc(files, func(f file) bool { return !matches(s.nameGlob, path.Base(f.name)) })
}

func (s *source) folderValues(f file) []folderValue {
	if s.ignoreFolders {
		return nil
	}
	return f.folderValues()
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
	for i := range s.files {
		s.files[i].start = int64(i) << lineBits
	}
	if s.options.Format == datafile.Parquet {
		fields, err = s.parquetColumns(ctx)
	} else {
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
		if known := s.knownType(f.Name); known.Kind != types.Unknown && (i >= inFiles || s.options.Format != datafile.Parquet) {
			fields[i].Type = withNewFields(known, f.Type)
		} else if i >= inFiles || f.Type.Kind == types.Unknown {
			fields[i].Type = datafile.Settle(f.Type)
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
	files, err := listFiles(ctx, ex, location)
	if err != nil {
		return nil, err
	}
	s, err := newSource(ex, formatOf(files, options))
	if err != nil {
		return nil, err
	}
	s.infer, s.options.Header, s.options.SkipNewFields = true, new(true), true
	var schema []types.Field
	for _, o := range options {
		var given []types.Field
		switch strings.ToLower(o.Key) {
		case "format":
		case "schema":
			schema, err = parseSchema(o)
			given = schema
		case "schemahints":
			given, err = parseSchema(o)
		default:
			err = s.set(o)
		}
		if s.known = append(s.known, given...); err != nil {
			return nil, err
		}
	}
	if s.choose(files); len(s.files) == 0 && schema == nil {
		return nil, sqlerr.New(sqlerr.UndefinedFile, "there are no files at %s", location)
	}
	for _, f := range schema {
		s.positional = append(s.positional, f.Name)
	}
	return s.read(ctx, location, schema, withRows)
}

func (s *source) read(ctx context.Context, location string, schema []types.Field, withRows bool) (resolve.Files, error) {
	fields, err := s.columns(ctx)
	if err != nil {
		return nil, err
	}
	for i, f := range fields {
		if known := s.knownType(f.Name); known.Kind != types.Unknown {
			fields[i].Type = known
		}
	}
	if schema != nil {
		if len(fields) > 0 && !slices.ContainsFunc(fields, func(f types.Field) bool { return indexOf(schema, f.Name) >= 0 }) {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "the files at %s have none of the schema's columns: their first is %q", location, fields[0].Name).
				WithHint("For CSV files without a header, give header => false.")
		}
		fields = schema
	}
	if len(fields) == 0 {
		return nil, sqlerr.New(sqlerr.BadCopyFileFormat, "the files at %s are empty, so their columns are not known", location).
			WithHint("Give the option schema.")
	}
	if !withRows {
		return s.relation(ctx, fields, s.noRows)
	}
	return s.relation(ctx, fields, s.rows)
}

// formatOf returns the format that is asked for, or else the one that the first file's name suggests.
func formatOf(files []file, options []ast.Option) string {
	if i := slices.IndexFunc(options, func(o ast.Option) bool { return sameName(o.Key, "format") }); i >= 0 {
		return options[i].Value
	}
	if len(files) == 0 {
		return "csv"
	}
	switch extension := strings.TrimPrefix(path.Ext(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(files[0].name), ".gz"), ".zst")), "."); extension {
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
