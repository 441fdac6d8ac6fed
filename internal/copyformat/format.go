// Package copyformat reads and writes the three formats of PostgreSQL's COPY: text, CSV and binary. It deals with
// records and fields; package codec deals with the values in them.
package copyformat

import (
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Kind is one of the formats.
type Kind uint8

// The formats.
const (
	Text Kind = iota
	CSV
	Binary
	// Lines and Bytes are for sending a file of another format. Each row has one value, which is a line or a piece of it.
	Lines
	Bytes
)

const binarySignature = "PGCOPY\n\xff\r\n\x00"

// Format is the checked options of a COPY.
type Format struct {
	Kind Kind
	// Columns names the fields of a record.
	Columns []string
	// SkipBadValues asks to pass over the rows with a value that its column's type cannot read.
	SkipBadValues bool

	header, matchHeader      bool
	delimiter, quote, escape byte
	null                     string
	// charset is nil for UTF-8.
	charset *charmap.Charmap
	// These have an entry for each column.
	forceQuote, forceNotNull, forceNull []bool
}

// New checks the options of a COPY of some columns, which reads from the client or writes to it.
func New(options []ast.CopyOption, columns []string, reads bool) (*Format, error) {
	none := make([]bool, len(columns))
	f := &Format{Columns: columns, delimiter: '\t', null: `\N`, forceQuote: none, forceNotNull: none, forceNull: none}
	if i := slices.IndexFunc(options, func(o ast.CopyOption) bool { return o.Name == "format" }); i >= 0 {
		if err := f.setKind(options[i]); err != nil {
			return nil, err.At(options[i].Position())
		}
	}
	for i, o := range options {
		if slices.ContainsFunc(options[:i], func(earlier ast.CopyOption) bool { return earlier.Name == o.Name }) {
			return nil, sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options").At(o.Position())
		}
		if err := f.set(o, reads); err != nil {
			return nil, err.At(o.Position())
		}
	}
	if f.escape == 0 {
		f.escape = f.quote
	}
	return f, f.check()
}

// Punctuation is how CSV sets its values apart.
type Punctuation struct {
	Delimiter, Quote, Escape byte
	Null                     string
	Header                   bool
	// ForceQuote has an entry for each column.
	ForceQuote []bool
}

// Punctuation is for those who write the format themselves.
func (f *Format) Punctuation() Punctuation {
	return Punctuation{Delimiter: f.delimiter, Quote: f.quote, Escape: f.escape, Null: f.null, Header: f.header, ForceQuote: f.forceQuote}
}

func (f *Format) setKind(o ast.CopyOption) *sqlerr.Error {
	name, err := valueOf(o)
	switch {
	case err != nil:
		return err
	case name == "csv":
		f.Kind, f.delimiter, f.quote, f.null = CSV, ',', '"', ""
	case name == "binary":
		f.Kind = Binary
	case name != "text":
		return sqlerr.New(sqlerr.InvalidParameterValue, `COPY format "%s" not recognized`, name)
	}
	return nil
}

func (f *Format) set(o ast.CopyOption, reads bool) (err *sqlerr.Error) {
	name := strings.ReplaceAll(o.Name, "_", " ")
	switch o.Name {
	case "delimiter", "null":
		if f.Kind == Binary {
			return sqlerr.New(sqlerr.SyntaxError, "cannot specify %s in BINARY mode", strings.ToUpper(name))
		}
	case "quote", "escape", "force_quote", "force_not_null", "force_null":
		if f.Kind != CSV {
			return sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s available only in CSV mode", name)
		}
		if strings.HasPrefix(name, "force") && reads == (o.Name == "force_quote") {
			return sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s is not available in this direction", name)
		}
	}
	switch o.Name {
	case "format":
	case "freeze": // there are no row versions to freeze
		_, err = Bool(o)
	case "header":
		err = f.setHeader(o, reads)
	case "delimiter":
		f.delimiter, err = byteOf(o)
	case "quote":
		f.quote, err = byteOf(o)
	case "escape":
		f.escape, err = byteOf(o)
	case "null":
		f.null, err = valueOf(o)
	case "force_quote":
		f.forceQuote, err = f.columnsOf(o)
	case "force_not_null":
		f.forceNotNull, err = f.columnsOf(o)
	case "force_null":
		f.forceNull, err = f.columnsOf(o)
	case "encoding":
		err = f.setEncoding(o, reads)
	case "on_error":
		err = f.setOnError(o, reads)
	case "default", "log_verbosity", "reject_limit":
		err = sqlerr.Unsupported("the COPY option %s", strings.ToUpper(o.Name))
	default:
		err = sqlerr.New(sqlerr.SyntaxError, `option "%s" not recognized`, o.Name)
	}
	return err
}

func (f *Format) setHeader(o ast.CopyOption, reads bool) (err *sqlerr.Error) {
	if f.matchHeader = o.Value != nil && strings.EqualFold(*o.Value, "match"); f.matchHeader && !reads {
		return sqlerr.New(sqlerr.FeatureNotSupported, `cannot use "match" with HEADER in COPY TO`)
	}
	if f.header = f.matchHeader; !f.header {
		f.header, err = Bool(o)
	}
	if f.header && f.Kind == Binary {
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot specify HEADER in BINARY mode")
	}
	return err
}

func (f *Format) setOnError(o ast.CopyOption, reads bool) *sqlerr.Error {
	value, err := valueOf(o)
	switch f.SkipBadValues = strings.EqualFold(value, "ignore"); {
	case err != nil, strings.EqualFold(value, "stop"):
		return err
	case !f.SkipBadValues:
		return sqlerr.New(sqlerr.InvalidParameterValue, `COPY ON_ERROR "%s" not recognized`, value)
	case !reads || f.Kind == Binary:
		return sqlerr.Unsupported("ON_ERROR ignore in COPY TO or in BINARY mode")
	}
	return nil
}

func (f *Format) check() error {
	switch {
	case f.delimiter == '\n' || f.delimiter == '\r':
		return sqlerr.New(sqlerr.InvalidParameterValue, "COPY delimiter cannot be newline or carriage return")
	case strings.ContainsAny(f.null, "\r\n"):
		return sqlerr.New(sqlerr.InvalidParameterValue, "COPY null representation cannot use newline or carriage return")
	case f.Kind == Text && strings.IndexByte(`\.abcdefghijklmnopqrstuvwxyz0123456789`, f.delimiter) >= 0:
		return sqlerr.New(sqlerr.InvalidParameterValue, `COPY delimiter cannot be "%c"`, f.delimiter)
	case f.Kind == CSV && f.delimiter == f.quote:
		return sqlerr.New(sqlerr.InvalidParameterValue, "COPY delimiter and quote must be different")
	case strings.IndexByte(f.null, f.delimiter) >= 0:
		return sqlerr.New(sqlerr.FeatureNotSupported, "COPY delimiter must not appear in the NULL specification")
	case f.Kind == CSV && strings.IndexByte(f.null, f.quote) >= 0:
		return sqlerr.New(sqlerr.FeatureNotSupported, "CSV quote character must not appear in the NULL specification")
	}
	return nil
}

func valueOf(o ast.CopyOption) (string, *sqlerr.Error) {
	if o.Value == nil {
		return "", sqlerr.New(sqlerr.SyntaxError, "%s requires a parameter", o.Name)
	}
	return *o.Value, nil
}

// Bool reads an option that is on or off. One without a value is on.
func Bool(o ast.CopyOption) (bool, *sqlerr.Error) {
	if o.Value != nil {
		if v, err := types.Parse(*o.Value, types.Of(types.Bool), nil); err == nil {
			return v.Int != 0, nil
		}
	} else if o.Columns == nil && !o.Star {
		return true, nil
	}
	return false, sqlerr.New(sqlerr.SyntaxError, "%s requires a Boolean value", o.Name)
}

func byteOf(o ast.CopyOption) (byte, *sqlerr.Error) {
	value, err := valueOf(o)
	if err != nil {
		return 0, err
	}
	if len(value) != 1 {
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s must be a single one-byte character", o.Name)
	}
	return value[0], nil
}

func (f *Format) columnsOf(o ast.CopyOption) ([]bool, *sqlerr.Error) {
	if !o.Star && o.Columns == nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `argument to option "%s" must be a list of column names`, o.Name)
	}
	chosen := slices.Repeat([]bool{o.Star}, len(f.Columns))
	for _, name := range o.Columns {
		i := slices.IndexFunc(f.Columns, func(column string) bool { return strings.EqualFold(column, name.Name) })
		if i < 0 {
			return nil, sqlerr.New(sqlerr.InvalidColumnReference, `%s column "%s" not referenced by COPY`, strings.ToUpper(o.Name), name.Name)
		}
		chosen[i] = true
	}
	return chosen, nil
}
