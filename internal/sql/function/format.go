package function

import (
	"strings"

	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

func formatting() []*entry {
	const standard = "yyyy-MM-dd HH:mm:ss"
	return []*entry{
		fn("date_format", "timestamp, text -> text", "", same, "Writes a time by a constant pattern of Spark's, such as yyyy-MM-dd HH:mm.").with(writeTime(javaPattern)),
		fn("to_char", "timestamp, text -> text", "", "", "Writes a time by a constant pattern of PostgreSQL's, such as YYYY-MM-DD HH24:MI.").postgres().with(writeTime(postgresPattern)),
		fn("to_char", "timestamp, text -> text", "", "date_format($1, $2)", "As date_format.").sparkOnly().with(writeTime(javaPattern)),
		fn("from_unixtime", "bigint, text="+standard+" -> text", "", same, "Writes seconds since 1970 as a time.").with(writeSeconds),
		fn("to_date", "any -> date", "", same, "A cast.").with(castTo),
		fn("to_date", "text, text -> date", "", same, "Reads a date by a constant pattern of the dialect. PostgreSQL's dialect also takes a pattern that only Spark could mean.").with(readTime),
		fn("to_timestamp", "any -> timestamptz", "", same, "A cast.").with(castTo),
		fn("to_timestamp", "text, text -> timestamptz", "", same, "Reads a time by a constant pattern, as to_date does.").with(readTime),
		fn("unix_timestamp to_unix_timestamp", "text, text="+standard+" -> bigint", "", same, "Reads seconds since 1970 by a constant pattern of Spark's.").with(readSeconds),
	}
}

// A patternLanguage turns a pattern into that of the engine's strftime, or with reading strptime.
type patternLanguage func(pattern string, reading bool) (string, error)

var javaFields = map[string]string{
	"y": "%Y", "yy": "%y", "yyy": "%Y", "yyyy": "%Y", "M": "%-m", "MM": "%m", "MMM": "%b", "MMMM": "%B", "d": "%-d", "dd": "%d",
	"D": "%-j", "DDD": "%j", "E": "%a", "EE": "%a", "EEE": "%a", "EEEE": "%A", "H": "%-H", "HH": "%H", "h": "%-I", "hh": "%I",
	"m": "%-M", "mm": "%M", "s": "%-S", "ss": "%S", "SSS": "%g", "SSSSSS": "%f", "a": "%p",
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

func plainText(s string) string { return strings.ReplaceAll(s, "%", "%%") }

func javaPattern(pattern string, reading bool) (string, error) {
	var out strings.Builder
	for rest := pattern; rest != ""; {
		switch {
		case rest[0] == '\'':
			var quoted string
			if quoted, rest, _ = strings.Cut(rest[1:], "'"); quoted == "" {
				quoted = "'"
			}
			out.WriteString(plainText(quoted))
		case isLetter(rest[0]):
			letters := rest[:len(rest)-len(strings.TrimLeft(rest, rest[:1]))]
			field, ok := javaFields[letters]
			if reading && strings.ContainsAny(letters, "XxZ") {
				field, ok = "%z", true
			}
			if !ok {
				return "", sqlerr.Unsupported("%q in the time pattern %q", letters, pattern)
			}
			out.WriteString(field)
			rest = rest[len(letters):]
		default:
			out.WriteString(plainText(rest[:1]))
			rest = rest[1:]
		}
	}
	return out.String(), nil
}

// postgresFields lists longer names before their prefixes. A field without a translation is refused.
var postgresFields = [][2]string{
	{"yyyy", "%Y"}, {"yyy", ""}, {"yy", "%y"}, {"y", ""}, {"iyyy", "%G"}, {"iw", "%V"}, {"iddd", ""}, {"id", "%u"}, {"i", ""},
	{"month", "%B"}, {"mon", "%b"}, {"mm", "%m"}, {"mi", "%M"}, {"ms", "%g"}, {"us", "%f"}, {"ddd", "%j"}, {"dd", "%d"},
	{"day", "%A"}, {"dy", "%a"}, {"d", ""}, {"hh24", "%H"}, {"hh12", "%I"}, {"hh", "%I"}, {"ssss", ""}, {"ss", "%S"},
	{"am", "%p"}, {"pm", "%p"}, {"a.m.", ""}, {"p.m.", ""}, {"ad", ""}, {"bc", ""}, {"q", ""}, {"w", ""}, {"cc", ""},
	{"j", ""}, {"rm", ""}, {"tz", ""}, {"of", ""}, {"th", ""}, {"ff", ""}, {"fx", ""}, {"tm", ""},
}

func postgresPattern(pattern string, reading bool) (string, error) {
	var out strings.Builder
	for rest := pattern; rest != ""; {
		if rest[0] == '"' {
			var quoted string
			quoted, rest, _ = strings.Cut(rest[1:], `"`)
			out.WriteString(plainText(quoted))
			continue
		}
		unpadded := len(rest) > 2 && strings.EqualFold(rest[:2], "fm")
		if unpadded {
			rest = rest[2:]
		}
		word, field := rest[:1], plainText(rest[:1])
		for _, f := range postgresFields {
			if len(rest) >= len(f[0]) && strings.EqualFold(rest[:len(f[0])], f[0]) {
				word, field = rest[:len(f[0])], f[1]
				break
			}
		}
		if field == "" || reading && field[0] == '%' && field != "%%" && strings.Contains(out.String(), field) {
			return "", sqlerr.Unsupported("%q in the time pattern %q", word, pattern)
		}
		if !reading {
			field = styled(field, word, unpadded)
		}
		out.WriteString(field)
		rest = rest[len(word):]
	}
	return out.String(), nil
}

// separator sets off a field that strftime cannot write by itself; a letter before the field names the treatment.
const separator = "\x00"

// styled gives a field the case of the word that asked for it, and PostgreSQL's padding.
func styled(field, word string, unpadded bool) string {
	if len(field) != 2 || field[0] != '%' {
		return field
	}
	if unpadded && strings.ContainsAny(field, "mdjHIMS") {
		return "%-" + field[1:]
	}
	if !strings.ContainsAny(field, "BbAap") {
		return field
	}
	style := "c"
	if word == strings.ToUpper(word) {
		style = "u"
	} else if word == strings.ToLower(word) {
		style = "l"
	}
	if !unpadded && (field == "%B" || field == "%A") {
		style = strings.ToUpper(style)
	}
	return separator + style + field + separator
}

func writeTime(language patternLanguage) rule {
	return func(c *call) error { return c.write("$1", language) }
}

func writeSeconds(c *call) error {
	return c.write(duckdb.WallClock("make_timestamptz($1 * 1000000)", c.env.Zone), javaPattern)
}

func (c *call) write(x string, language patternLanguage) error {
	pattern, err := c.text(1, "")
	if err != nil {
		return err
	}
	if strings.Contains(pattern, separator) {
		return invalid("a time pattern cannot hold a NUL character")
	}
	if pattern, err = language(pattern, false); err != nil {
		return err
	}
	// Each styled field leaves a separator in the text, and then takes its place.
	var plain strings.Builder
	var fields []string
	for i, part := range strings.Split(pattern, separator) {
		if i%2 == 0 {
			plain.WriteString(part)
			continue
		}
		field := map[string]string{"u": "upper", "l": "lower"}[strings.ToLower(part[:1])] + "(strftime(" + x + ", '" + part[1:] + "'))"
		if part[0] < 'a' {
			field = "rpad(" + field + ", 9, ' ')"
		}
		plain.WriteString(separator)
		fields = append(fields, field)
	}
	c.DuckDB = "strftime(" + x + ", " + c.add(types.TextValue(plain.String())) + ")"
	for _, field := range fields {
		c.DuckDB = "regexp_replace(" + c.DuckDB + `, '\x00', ` + field + ")"
	}
	if c.Spark == c.Name+"($*)" {
		c.Spark = c.Name + "($1, $2)"
	}
	return nil
}

func readTime(c *call) error {
	if !c.spark() && c.read(postgresPattern) == nil {
		c.Spark = ""
		return nil
	}
	return c.read(javaPattern)
}

func readSeconds(c *call) error {
	err := c.read(javaPattern)
	c.DuckDB = floorDivide("epoch_us("+c.DuckDB+")", "1000000")
	return err
}

func (c *call) read(language patternLanguage) error {
	pattern, err := c.text(1, "yyyy")
	if err != nil {
		return err
	}
	if pattern, err = language(pattern, true); err != nil {
		return err
	}
	failure := duckdb.Fail(sqlerr.InvalidDatetimeFormat, `text "`, "$1", `'" does not fit the pattern "'`, "$2", `'"'`)
	c.DuckDB = "coalesce(try_strptime($1, " + c.add(types.TextValue(pattern)) + "), CASE WHEN $1 IS NOT NULL THEN " + failure + " END)"
	switch hasOffset := strings.Contains(pattern, "%z"); {
	case c.Result.Kind == types.Date && hasOffset:
		c.DuckDB = duckdb.WallClock(c.DuckDB, c.env.Zone)
	case c.Result.Kind != types.Date && !hasOffset:
		c.DuckDB = duckdb.Instant(c.DuckDB, c.env.Zone)
	}
	c.Spark = c.Name + "($1, $2)"
	return nil
}
