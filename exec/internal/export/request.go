package export

import (
	"cmp"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"deltad/internal/copyformat"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// mode says what becomes of the files that are at the destination already.
type mode uint8

const (
	refuse mode = iota
	overwrite
	// overwriteOwn replaces what exports have left in the folders that get new files.
	overwriteOwn
	appendTo
)

const uncompressed = "uncompressed"

var (
	modes = map[string]mode{"overwrite": overwrite, "overwrite_or_ignore": overwriteOwn, "append": appendTo}
	// aliases are the other names that DuckDB has for options.
	aliases = map[string]string{"sep": "delimiter", "delim": "delimiter", "nullstr": "null", "codec": "compression"}
	// lackingOptions exist in DuckDB, but not here.
	lackingOptions = []string{
		"dateformat", "date_format", "timestampformat", "timestamp_format", "filename_pattern", "file_extension", "field_ids", "kv_metadata",
		"new_line", "order_by", "parquet_version", "prefix", "suffix", "return_files", "return_stats", "row_group_size_bytes", "row_groups_per_file",
	}
	formatOfExtension = map[string]string{
		".parquet": "parquet", ".parq": "parquet", ".pq": "parquet", ".csv": "csv", ".tsv": "csv", ".json": "json", ".jsonl": "json", ".ndjson": "json",
	}
	codecExtensions = map[string]string{"gzip": ".gz", "zstd": ".zst"}
	textCodecs      = []string{uncompressed, "gzip", "zstd"}
	parquetCodecs   = []string{uncompressed, "snappy", "gzip", "zstd", "lz4", "lz4_raw", "brotli"}
)

// request is the checked options of an export.
type request struct {
	duckdb.Export
	format string
	// records is nil unless the format is one of PostgreSQL's.
	records *copyformat.Format
	mode    mode
	// folder is set if the location is to be one.
	folder, keepsPartitions bool
}

func (r *request) isCompressed() bool { return r.Compression != uncompressed }

// byEngine is false for the formats that the engine lacks, and for CSV with a column name that it would change.
func (r *request) byEngine() bool {
	return r.records == nil || r.records.Kind == copyformat.CSV && r.repeatedName() == ""
}

// repeatedName returns a name that two columns have, or "".
func (r *request) repeatedName() string {
	seen := map[string]bool{}
	for _, c := range r.Columns {
		name := strings.ToLower(c.Name)
		if seen[name] {
			return c.Name
		}
		seen[name] = true
	}
	return ""
}

// extension ends the names of the files in a folder.
func (r *request) extension() string {
	if r.format == "parquet" {
		return ".parquet"
	}
	return "." + r.format + codecExtensions[r.Compression]
}

func newRequest(stmt *ast.CopyTo, columns []*plan.Column) (_ *request, err error) {
	r, options := &request{Export: duckdb.Export{Columns: columns}}, slices.Clone(stmt.Options)
	if stmt.Directory != nil {
		if options, err = sparkOptions(stmt.Directory); err != nil {
			return nil, err
		}
		r.folder, r.mode = true, overwrite
	}
	var rest []ast.CopyOption
	for i, o := range options {
		o.Name = cmp.Or(aliases[o.Name], o.Name)
		if options[i] = o; has(options[:i], o.Name) {
			return nil, sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options").At(o.Position())
		}
		if known, err := r.set(o); err != nil {
			return nil, err.At(o.Position())
		} else if !known {
			rest = append(rest, o)
		}
	}
	if stmt.Location != nil {
		rest = r.followName(*stmt.Location, rest)
	} else if r.folder || r.mode != refuse {
		return nil, sqlerr.New(sqlerr.SyntaxError, "COPY TO STDOUT sends one file, and takes no options about folders or old files")
	}
	for i := range columns {
		if r.keepsPartitions || !slices.Contains(r.Partitions, i) {
			r.Written = append(r.Written, i)
		}
	}
	if err := r.setFormat(rest); err != nil {
		return nil, err
	}
	return r, cmp.Or(r.checkCompression(), r.checkColumns())
}

func has(options []ast.CopyOption, name string) bool {
	return slices.ContainsFunc(options, func(o ast.CopyOption) bool { return o.Name == name })
}

// set takes an option that PostgreSQL lacks, or the format.
func (r *request) set(o ast.CopyOption) (known bool, err *sqlerr.Error) {
	var on bool
	switch o.Name {
	case "format":
		r.format, err = wordOf(o)
	case "compression":
		r.Compression, err = wordOf(o)
	case "compression_level":
		r.Level, err = numberOf(o)
	case "row_group_size":
		r.RowGroupRows, err = numberOf(o)
	case "file_size_bytes":
		r.FileSize, err = numberOf(o)
		r.folder = true
	case "partition_by":
		r.folder, err = true, r.partitionBy(o)
	case "write_partition_columns":
		r.keepsPartitions, err = copyformat.Bool(o)
	case "per_thread_output":
		on, err = copyformat.Bool(o)
		r.folder = r.folder || on
	case "overwrite", "overwrite_or_ignore", "append":
		if on, err = copyformat.Bool(o); on && r.mode != refuse {
			err = sqlerr.New(sqlerr.SyntaxError, "only one of OVERWRITE, OVERWRITE_OR_IGNORE and APPEND can be given")
		} else if on {
			r.mode = modes[o.Name]
		}
	default:
		if slices.Contains(lackingOptions, o.Name) {
			err = sqlerr.Unsupported("the COPY option %s", strings.ToUpper(o.Name))
		}
		return false, err
	}
	return true, err
}

func wordOf(o ast.CopyOption) (string, *sqlerr.Error) {
	if o.Value == nil || *o.Value == "" {
		return "", sqlerr.New(sqlerr.SyntaxError, "%s requires a parameter", o.Name)
	}
	return strings.ToLower(*o.Value), nil
}

func numberOf(o ast.CopyOption) (int64, *sqlerr.Error) {
	text, err := wordOf(o)
	if err != nil {
		return 0, err
	}
	n, invalid := strconv.ParseUint(text, 10, 64)
	if o.Name == "file_size_bytes" {
		n, invalid = humanize.ParseBytes(text)
	}
	if invalid != nil || n == 0 || n > math.MaxInt64 {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "%s must be a positive number, not %q", strings.ToUpper(o.Name), text)
	}
	return int64(n), nil
}

func (r *request) partitionBy(o ast.CopyOption) *sqlerr.Error {
	names := o.Columns
	if o.Value != nil {
		names = []ast.Ident{{Name: *o.Value}}
	} else if names == nil {
		return sqlerr.New(sqlerr.SyntaxError, "%s requires a list of columns", o.Name)
	}
	for _, name := range names {
		i := slices.IndexFunc(r.Columns, func(c *plan.Column) bool { return strings.EqualFold(c.Name, name.Name) })
		switch {
		case i < 0:
			return sqlerr.New(sqlerr.UndefinedColumn, "PARTITION_BY column %q is not among the columns to write", name.Name)
		case slices.Contains(r.Partitions, i):
			return sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", name.Name)
		case r.Columns[i].Type.IsNested() || r.Columns[i].Type.IsDocument():
			return sqlerr.New(sqlerr.DatatypeMismatch, "column %q of type %s cannot be a partition column", name.Name, r.Columns[i].Type.Name())
		}
		r.Partitions = append(r.Partitions, i)
	}
	return nil
}

// followName takes from a location what the options leave open.
func (r *request) followName(location string, options []ast.CopyOption) []ast.CopyOption {
	name := strings.ToLower(location)
	r.folder = r.folder || strings.HasSuffix(name, "/")
	for codec, extension := range codecExtensions {
		if strings.HasSuffix(name, extension) && (r.Compression == "" || r.Compression == "auto") {
			r.Compression = codec
		}
	}
	if r.format != "" {
		return options
	}
	extension := path.Ext(strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".zst"))
	if r.format = formatOfExtension[extension]; r.format == "" && r.folder {
		r.format = "parquet"
	}
	if r.format == "csv" && !has(options, "header") {
		options = append(options, ast.CopyOption{Name: "header"})
	}
	if extension == ".tsv" && !has(options, "delimiter") {
		options = append(options, ast.CopyOption{Name: "delimiter", Value: new("\t")})
	}
	return options
}

// setFormat takes the options that belong to one format.
func (r *request) setFormat(options []ast.CopyOption) error {
	switch r.format = cmp.Or(r.format, "text"); r.format {
	case "parquet":
		r.Format = duckdb.Parquet
	case "json", "jsonl", "ndjson":
		r.Format, r.format = duckdb.JSONLines, "json"
	default:
		return r.setRecords(options)
	}
	for _, o := range options {
		if o.Name != "array" || r.format != "json" {
			return sqlerr.New(sqlerr.SyntaxError, "option %q is not known for the format %s", o.Name, r.format).At(o.Position())
		}
		if array, err := copyformat.Bool(o); err != nil {
			return err.At(o.Position())
		} else if array {
			r.Format = duckdb.JSONArray
		}
	}
	return nil
}

func (r *request) setRecords(options []ast.CopyOption) (err error) {
	names := make([]string, len(r.Written))
	for n, i := range r.Written {
		names[n] = r.Columns[i].Name
	}
	for i, o := range options {
		if o.Name == "delimiter" && o.Value != nil && *o.Value == `\t` { // as DuckDB and Spark take it
			options[i].Value = new("\t")
		}
	}
	if r.records, err = copyformat.New(append(options, ast.CopyOption{Name: "format", Value: &r.format}), names, false); err != nil {
		return err
	}
	if r.records.Kind != copyformat.CSV && r.folder {
		return sqlerr.Unsupported("a folder of files in the format %s", r.format).WithHint("Give the FORMAT parquet, csv or json.")
	}
	p := r.records.Punctuation()
	r.Format, r.Header = duckdb.CSV, p.Header
	r.Delimiter, r.Quote, r.Escape, r.Null, r.ForceQuote = p.Delimiter, p.Quote, p.Escape, p.Null, p.ForceQuote
	return nil
}

func (r *request) checkCompression() error {
	const highestLevel = 22
	codecs, usual := textCodecs, uncompressed
	if r.Format == duckdb.Parquet {
		codecs, usual = parquetCodecs, "snappy"
	}
	switch r.Compression {
	case "", "auto":
		r.Compression = usual
	case "none":
		r.Compression = uncompressed
	}
	switch {
	case !slices.Contains(codecs, r.Compression):
		return sqlerr.Unsupported("the compression %q for the format %s", r.Compression, r.format).WithHint("The choices are %s.", strings.Join(codecs, ", "))
	case r.Level != 0 && (r.Format != duckdb.Parquet || r.Compression != "zstd" || r.Level > highestLevel):
		return sqlerr.New(sqlerr.InvalidParameterValue, "COMPRESSION_LEVEL is from 1 to %d, and only for Parquet with zstd", highestLevel)
	case r.RowGroupRows != 0 && r.Format != duckdb.Parquet:
		return sqlerr.New(sqlerr.InvalidParameterValue, "ROW_GROUP_SIZE is only for Parquet")
	}
	return nil
}

func (r *request) checkColumns() error {
	if r.Written == nil {
		return sqlerr.New(sqlerr.InvalidParameterValue, "cannot use all columns for partition columns").WithHint("Add the option WRITE_PARTITION_COLUMNS.")
	}
	if name := r.repeatedName(); name != "" && (r.records == nil || r.folder) {
		return sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", name).WithHint("Give each column a name of its own with AS.")
	}
	return nil
}
