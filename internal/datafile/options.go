// Package datafile reads CSV, JSON, text and Avro files as people and programs save them. Where a file can mean two things it
// does not guess: the error names the option that settles it.
package datafile

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Format is a kind of file.
type Format string

// The formats. The engine reads Parquet itself.
const (
	CSV     Format = "csv"
	JSON    Format = "json"
	Text    Format = "text"
	Avro    Format = "avro"
	Parquet Format = "parquet"
)

// HasTypes reports whether files declare the types of their columns.
func (f Format) HasTypes() bool { return f == Parquet || f == Avro }

// Mode says what becomes of a row that is broken, or has a value that cannot be read.
type Mode uint8

// The modes, under Spark's names.
const (
	FailFast   Mode = iota
	Permissive      // what is missing or unreadable is NULL, and further fields are left out
	DropMalformed
)

var modes = map[string]Mode{"failfast": FailFast, "permissive": Permissive, "dropmalformed": DropMalformed}

// lackingOptions exist in Databricks, but not here.
var lackingOptions = []string{"singlevariantcolumn", "avroschema"}

// Options say how to read a file.
type Options struct {
	Format Format
	// Header says whether a CSV file names its columns. If it is nil, it does when a row has the expected names.
	Header *bool
	Zone   *time.Location
	Mode   Mode
	// SkipNewFields passes over the members of a JSON object that its struct lacks.
	SkipNewFields bool
	// KeepsBadData says that what cannot be read is kept somewhere, so that no value needs to fail a load.
	KeepsBadData bool
	// ReplacesBadBytes has the format text mend a line that is not UTF-8.
	ReplacesBadBytes bool
	// ExactNames keeps a name that differs from an expected one in more than its case.
	ExactNames bool
	// Width is the number of fields that a CSV file without a header should have, or zero.
	Width int

	encoding                    encoding.Encoding
	separator, comment, null    string
	quote, escape               byte
	skipRows                    int
	trimLeft, trimRight         bool
	dateLayout, timestampLayout string
	decimalMark                 byte
	singleLines, wholeText      bool
	lineSeparator               string
}

// NewOptions returns the defaults of a format.
func NewOptions(format string, zone *time.Location) (*Options, error) {
	o := &Options{Format: Format(strings.ToLower(format)), Zone: zone, quote: '"'}
	if !slices.Contains([]Format{CSV, JSON, Text, Avro, Parquet}, o.Format) {
		return nil, sqlerr.Unsupported("the file format %q", format).WithHint("The formats are CSV, JSON, TEXT, AVRO and PARQUET.")
	}
	return o, nil
}

// Set takes an option under the name that Databricks gives it, in any case.
func (o *Options) Set(key, value string) (err error) {
	if slices.Contains(lackingOptions, strings.ToLower(key)) {
		return sqlerr.Unsupported("the option %s", key)
	}
	known := false
	switch o.Format {
	case CSV:
		known, err = o.setCSV(key, value)
	case Text:
		known, err = o.setLines(key, value)
	}
	if !known && (!o.Format.HasTypes() || o.Format == Avro && strings.EqualFold(key, "mode")) {
		known, err = o.setText(key, value)
	}
	if !known {
		return sqlerr.New(sqlerr.InvalidParameterValue, "option %q is not known for %s files", key, strings.ToUpper(string(o.Format)))
	}
	return err
}

func (o *Options) setCSV(key, value string) (known bool, err error) {
	switch strings.ToLower(key) {
	case "header":
		o.Header = new(false)
		*o.Header, err = Bool(key, value)
	case "sep", "delimiter":
		if o.separator = strings.ReplaceAll(value, `\t`, "\t"); value == "" || strings.ContainsAny(value, "\r\n") {
			err = invalidOption(key, value, "a separator")
		}
	case "quote":
		o.quote, err = character(key, value)
	case "escape":
		o.escape, err = character(key, value)
	case "comment":
		o.comment = value
	case "nullvalue":
		o.null = value
	case "skiprows":
		if o.skipRows, err = strconv.Atoi(value); err != nil || o.skipRows < 0 {
			err = invalidOption(key, value, "a number of lines")
		}
	case "ignoreleadingwhitespace":
		o.trimLeft, err = Bool(key, value)
	case "ignoretrailingwhitespace":
		o.trimRight, err = Bool(key, value)
	default:
		return false, nil
	}
	return true, err
}

func (o *Options) setLines(key, value string) (known bool, err error) {
	switch strings.ToLower(key) {
	case "wholetext":
		o.wholeText, err = Bool(key, value)
	case "linesep":
		if o.lineSeparator = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t").Replace(value); value == "" {
			err = invalidOption(key, value, "a separator")
		}
	default:
		return false, nil
	}
	return true, err
}

func (o *Options) setText(key, value string) (known bool, err error) {
	switch strings.ToLower(key) {
	case "encoding", "charset":
		if o.encoding, err = htmlindex.Get(value); err != nil {
			err = invalidOption(key, value, "an encoding such as UTF-8 or windows-1252")
		} else if name, _ := htmlindex.Name(o.encoding); name == "utf-8" {
			o.encoding = nil // its decoder would replace bad bytes silently
		}
	case "multiline": // it only tells where a broken row of CSV ends
		var spans bool
		spans, err = Bool(key, value)
		o.singleLines = !spans
	case "mode":
		if o.Mode, known = modes[strings.ToLower(value)]; !known {
			err = invalidOption(key, value, "FAILFAST, DROPMALFORMED or PERMISSIVE")
		}
	case "dateformat":
		o.dateLayout, err = layoutOf(value)
	case "timestampformat", "timestampntzformat":
		o.timestampLayout, err = layoutOf(value)
	case "timezone":
		o.Zone, err = types.LoadSparkZone(value)
	case "locale":
		tag, unknown := language.Parse(value)
		if o.decimalMark = '.'; unknown != nil {
			err = invalidOption(key, value, "a locale such as en-US or de-DE")
		} else if strings.Contains(message.NewPrinter(tag).Sprintf("%.1f", 0.5), ",") {
			o.decimalMark = ','
		}
	default:
		return false, nil
	}
	return true, err
}

func invalidOption(key, value, want string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "option %s must be %s, not %q", key, want, value)
}

// Bool reads the value of an option.
func Bool(key, value string) (bool, error) {
	if !isBool(value) {
		return false, invalidOption(key, value, "true or false")
	}
	return strings.EqualFold(value, "true"), nil
}

func isBool(text string) bool {
	return strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
}

// character gives zero for an empty value, which turns the feature off.
func character(key, value string) (byte, error) {
	if len(value) > 1 {
		return 0, invalidOption(key, value, "one character")
	}
	return (value + "\x00")[0], nil
}

// layoutFields gives the Go layout for each field of Spark's patterns.
var layoutFields = map[string]string{
	"yyyy": "2006", "y": "2006", "yy": "06", "M": "1", "MM": "01", "MMM": "Jan", "MMMM": "January", "d": "2", "dd": "02",
	"E": "Mon", "EEE": "Mon", "EEEE": "Monday", "H": "15", "HH": "15", "h": "3", "hh": "03", "m": "4", "mm": "04", "s": "5", "ss": "05",
	"a": "PM", "X": "Z07", "XX": "Z0700", "XXX": "Z07:00", "Z": "Z0700",
}

func layoutOf(pattern string) (string, error) {
	var layout strings.Builder
	for rest := pattern; rest != ""; {
		run := rest[:max(1, len(rest)-len(strings.TrimLeft(rest, rest[:1])))]
		field, known := layoutFields[run]
		switch {
		case known:
		case run[0] == 'S':
			field = strings.Repeat("9", len(run))
		case strings.HasPrefix(rest, "'T'"), strings.HasPrefix(rest, "'Z'"):
			run, field = rest[:3], rest[1:2]
		case strings.ContainsAny(run, " -/.,:"):
			field = run
		default:
			return "", sqlerr.Unsupported("%q in the time pattern %q", run, pattern)
		}
		layout.WriteString(field)
		rest = rest[len(run):]
	}
	return layout.String(), nil
}
