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
	exact      bool
}

// Notation returns the notation of values that come from no file's content, such as the names of folders.
func (o *Options) Notation() Notation { return Notation{options: &Options{Zone: o.Zone}} }

// IsPlain reports whether cells that SQL can read mean what they mean there: 1.234 and 2024-01-02, for example.
func (n Notation) IsPlain() bool {
	return (n.options.Format == CSV || n.options.Format == Text) && !n.semicolons && n.options.decimalMark != ',' && n.options.dateLayout == ""
}

// errAmbiguous is the cause of an error about a value that has two readings.
var errAmbiguous = errors.New("ambiguous")

func ambiguous(code sqlerr.Code, format string, args ...any) error {
	err := sqlerr.New(code, format, args...)
	err.Cause = errAmbiguous
	return err
}

// Forgives reports whether a mode goes past an error of Parse. None does if the file needs an option, and no row is
// dropped for having more than the table.
func (m Mode) Forgives(err error) bool {
	return !errors.Is(err, errAmbiguous) && !sqlerr.Is(err, sqlerr.CharacterNotInRepertoire) && (m == Permissive || !errors.Is(err, errNewField))
}

func checkText(text string) error {
	err := codec.CheckText(text)
	if e, ok := errors.AsType[*sqlerr.Error](err); ok {
		e.Hint = "If the file is not UTF-8, give the option encoding, such as 'windows-1252' or 'UTF-16LE'."
	}
	return err
}

// badEncoding makes a bad row of an error of checkText only if the row is kept, since the file may just need an option.
func (o *Options) badEncoding(err error) error {
	if e, ok := errors.AsType[*sqlerr.Error](err); ok && o.KeepsBadData && e.Code == sqlerr.CharacterNotInRepertoire {
		return badRow(e)
	}
	return err
}

// Parse reads a cell as a value of a type. With an error about a part of a JSON object or array, it returns the rest.
func (n Notation) Parse(cell Cell, t *types.Type) (types.Value, error) {
	text := cell.Text
	if cell.IsJSON && t.IsNested() && text[0] != '"' {
		return n.parseNested(text, t)
	} else if cell.IsJSON && t.IsMoment() && t.Kind != types.Date && isWhole(text) {
		return n.parseEpoch(text, t)
	}
	if cell.IsJSON && text[0] == '"' && !t.IsDocument() {
		unquoted := text[1 : len(text)-1]
		if strings.Contains(unquoted, `\`) {
			if err := json.Unmarshal([]byte(text), &unquoted); err != nil {
				return types.Value{}, err
			}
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
	if n.exact {
		if err := n.checkExact(text, t); err != nil {
			return types.Value{}, err
		}
	}
	switch {
	case t.IsString():
	case text == "" && (t.Kind != types.Binary || !cell.IsJSON):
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
