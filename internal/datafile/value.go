package datafile

import (
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"deltad/internal/codec"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Notation is how a file spells numbers and times.
type Notation struct {
	options *Options
	// semicolons separate the fields, as they do where the comma is the decimal mark.
	semicolons bool
}

// Notation returns the notation of values that come from no file's content, such as the names of folders.
func (o *Options) Notation() Notation { return Notation{options: &Options{Zone: o.Zone}} }

// IsPlain reports whether cells that SQL can read mean what they mean there: 1.234 and 2024-01-02, for example.
func (n Notation) IsPlain() bool {
	return n.options.Format == CSV && !n.semicolons && n.options.decimalMark != ',' && n.options.dateLayout == ""
}

// errAmbiguous is the cause of an error about a value that has two readings.
var errAmbiguous = errors.New("ambiguous")

func ambiguous(code sqlerr.Code, format string, args ...any) error {
	err := sqlerr.New(code, format, args...)
	err.Cause = errAmbiguous
	return err
}

// IsBadValue reports whether an error of Parse is the fault of that value alone, and not of an option that the file needs.
func IsBadValue(err error) bool {
	return !errors.Is(err, errAmbiguous) && !sqlerr.Is(err, sqlerr.CharacterNotInRepertoire)
}

func checkText(text string) error {
	err := codec.CheckText(text)
	if e, ok := errors.AsType[*sqlerr.Error](err); ok {
		e.Hint = "If the file is not UTF-8, give the option encoding, such as 'windows-1252' or 'UTF-16LE'."
	}
	return err
}

// Parse reads a cell as a value of a type.
func (n Notation) Parse(cell Cell, t *types.Type) (types.Value, error) {
	text := cell.Text
	if cell.IsJSON && text[0] == '"' && !t.IsDocument() {
		var unquoted string
		if err := json.Unmarshal([]byte(text), &unquoted); err != nil {
			return types.Value{}, err
		}
		text = unquoted
	} else if cell.IsJSON {
		n.options = &Options{Zone: n.options.Zone} // JSON has its own notation for numbers
	}
	if err := checkText(text); err != nil {
		return types.Value{}, err
	}
	if !t.IsString() {
		text = strings.TrimSpace(text)
	}
	switch {
	case t.IsString():
	case text == "":
		return types.Value{Null: true}, nil
	case t.IsNumeric():
		return n.parseNumber(text, t)
	case t.IsMoment():
		return n.parseMoment(text, t)
	case t.Kind == types.Binary && cell.IsJSON: // base64, as in an array of them
		v, err := types.Parse(`{"v":`+cell.Text+`}`, types.StructOf(types.Field{Name: "v", Type: *t}), nil)
		if err != nil {
			return v, err
		}
		return v.Elems[0], nil
	}
	return n.parse(text, t)
}

const valueHint = "If it stands for a missing value, give the option nullValue. " +
	"The options locale, dateFormat and timestampFormat say how values are written. " + modeHint

func (n Notation) parse(text string, t *types.Type) (types.Value, error) {
	v, err := types.Parse(text, *t, n.options.Zone)
	if e, ok := errors.AsType[*sqlerr.Error](err); ok && e.Hint == "" && n.options.Format == CSV {
		e.Hint = valueHint
	}
	return v, err
}

var (
	// eitherMark is a number whose one mark may set off thousands or decimals.
	eitherMark   = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}[.,]\d{3}$`)
	decimalPoint = regexp.MustCompile(`^[+-]?(\d*|[1-9]\d{0,2}([, '\x{a0}\x{202f}]\d{3})+)(\.\d+)?([eE][+-]?\d+)?$`)
	decimalComma = regexp.MustCompile(`^[+-]?(\d*|[1-9]\d{0,2}([. '\x{a0}\x{202f}]\d{3})+)(,\d+)?([eE][+-]?\d+)?$`)
	fromPoint    = strings.NewReplacer(",", "", " ", "", "'", "", "\u00a0", "", "\u202f", "")
	fromComma    = strings.NewReplacer(",", ".", ".", "", " ", "", "'", "", "\u00a0", "", "\u202f", "")
)

func (n Notation) parseNumber(text string, t *types.Type) (types.Value, error) {
	mark := n.options.decimalMark
	if mark != ',' && !n.semicolons || !strings.Contains(text, ".") {
		if v, err := types.Parse(text, *t, nil); err == nil {
			return v, nil
		}
	}
	text = strings.Replace(text, "\u2212", "-", 1)
	switch {
	case mark == 0 && eitherMark.MatchString(text) && (n.semicolons || strings.Contains(text, ",")):
		return types.Value{}, ambiguous(sqlerr.InvalidTextRepresentation,
			`the mark in "%s" may set off thousands or decimals: give the option locale, such as 'en-US' or 'de-DE'`, text)
	case mark != ',' && decimalPoint.MatchString(text):
		text = fromPoint.Replace(text)
	case mark != '.' && decimalComma.MatchString(text):
		text = fromComma.Replace(text)
	case mark == ',' && strings.Contains(text, "."):
		return types.Value{}, sqlerr.New(sqlerr.InvalidTextRepresentation, `"%s" is no number in the locale that was given`, text)
	}
	if whole, fraction, _ := strings.Cut(text, "."); t.IsInteger() && whole != "" && strings.Trim(fraction, "0") == "" {
		text = whole
	}
	return n.parse(text, t)
}

var (
	// yearLast is a date of three numbers whose first is no year.
	yearLast = regexp.MustCompile(`^([A-Za-z]+,? )?(\d{1,2})([-/. ]) ?(\d{1,2})[-/. ] ?(\d+)(.*)$`)
	fullYear = regexp.MustCompile(`(^|\D)(\d{4}|\d{8})(\D|$)`)
)

func (n Notation) parseMoment(text string, t *types.Type) (types.Value, error) {
	layout, option, clock := n.options.timestampLayout, "timestampFormat", " HH:mm:ss"
	if t.Kind == types.Date {
		layout, option, clock = n.options.dateLayout, "dateFormat", ""
	}
	if layout != "" {
		at, err := time.Parse(layout, text)
		if err != nil {
			return types.Value{}, sqlerr.New(sqlerr.InvalidDatetimeFormat, `"%s" does not match the option %s`, text, option)
		}
		if text = at.Format("2006-01-02 15:04:05.999999999"); strings.Contains(layout, "Z07") {
			text += at.Format("-07:00")
		}
	}
	if len(text) >= len(time.DateOnly) && text[4] == '-' && text[7] == '-' || strings.HasSuffix(text, "infinity") {
		return n.parse(text, t)
	}
	if !strings.ContainsAny(text, "123456789") {
		return types.Value{}, sqlerr.New(sqlerr.InvalidDatetimeFormat, `"%s" is no date`, text).WithHint("%s", valueHint)
	}
	if !fullYear.MatchString(text) {
		return types.Value{}, sqlerr.New(sqlerr.InvalidDatetimeFormat, `"%s" is no date with a year of four digits: give the option %s`, text, option)
	}
	if parts := yearLast.FindStringSubmatch(text); parts != nil {
		first, _ := strconv.Atoi(parts[2])
		second, _ := strconv.Atoi(parts[4])
		month, day := parts[2], parts[4]
		if first > 12 || parts[3] == "." { // nobody writes the month first with dots
			month, day = day, month
		} else if second <= 12 && second != first || len(parts[5]) != 4 {
			return types.Value{}, ambiguous(sqlerr.InvalidDatetimeFormat,
				`"%s" may have the day or the month first: give the option %s, such as 'dd/MM/yyyy%s' or 'MM/dd/yyyy%[3]s'`, text, option, clock)
		}
		text = month + "/" + day + "/" + parts[5] + parts[6]
	}
	return n.parse(text, t)
}
