package settings

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

const on, off = "on", "off"

// acceptFunc checks a value and returns it as SHOW prints it.
type acceptFunc func(s *Setting, value string) (string, error)

func invalid(s *Setting, value string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for parameter %q: %q", s.Name, value)
}

func anyText(_ *Setting, value string) (string, error) { return value, nil }

func boolean(yes, no string) acceptFunc {
	return func(s *Setting, value string) (string, error) {
		v, err := types.Parse(value, types.Of(types.Bool), time.UTC)
		switch {
		case err != nil:
			return "", sqlerr.New(sqlerr.InvalidParameterValue, "parameter %q requires a Boolean value", s.Name)
		case v.Int == 1:
			return yes, nil
		}
		return no, nil
	}
}

func oneOf(choices ...string) acceptFunc {
	return func(s *Setting, value string) (string, error) {
		if i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, value) }); i >= 0 {
			return choices[i], nil
		}
		return "", invalid(s, value).WithHint("Available values: %s.", strings.Join(choices, ", "))
	}
}

// onlyDefault accepts the spellings of a setting's default, for settings whose other values deltad does not honour.
// A list is accepted when each of its items is.
func onlyDefault(spellings ...string) acceptFunc {
	return func(s *Setting, value string) (string, error) {
		for item := range strings.SplitSeq(strings.ToLower(value), ",") {
			if !slices.Contains(spellings, strings.Trim(item, " '")) {
				return "", sqlerr.Unsupported("%s = %q", s.Name, value).WithHint("It is always %q.", s.Default)
			}
		}
		return s.Default, nil
	}
}

func integer(low, high int) acceptFunc {
	return func(s *Setting, value string) (string, error) {
		n, err := strconv.Atoi(value)
		if err != nil || n < low || n > high {
			return "", invalid(s, value).WithHint("It must be an integer from %d to %d.", low, high)
		}
		return strconv.Itoa(n), nil
	}
}

func orEmpty(accept acceptFunc) acceptFunc {
	return func(s *Setting, value string) (string, error) {
		if value == "" {
			return "", nil
		}
		return accept(s, value)
	}
}

func zoneBy(load func(string) (*time.Location, error)) acceptFunc {
	return func(s *Setting, value string) (string, error) {
		z, err := load(value)
		if err != nil {
			return "", invalid(s, value)
		}
		return z.String(), nil
	}
}

var units = []struct {
	name string
	size time.Duration
}{{"d", 24 * time.Hour}, {"h", time.Hour}, {"min", time.Minute}, {"s", time.Second}, {"ms", time.Millisecond}}

func parseDuration(value string) (time.Duration, bool) {
	number := strings.TrimRight(value, "dhmins")
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	unit := value[len(number):]
	for _, u := range units {
		if u.name == unit || unit == "" && u.size == time.Millisecond {
			const longest = 1 << 31 * time.Millisecond
			total := n * float64(u.size)
			return time.Duration(total).Round(time.Millisecond), err == nil && total >= 0 && total < float64(longest)
		}
	}
	return 0, false
}

func duration(s *Setting, value string) (string, error) {
	d, ok := parseDuration(value)
	if !ok {
		return "", invalid(s, value).WithHint(`Give milliseconds, or a number with "ms", "s", "min", "h" or "d".`)
	}
	for _, u := range units {
		if d > 0 && d%u.size == 0 {
			return strconv.FormatInt(int64(d/u.size), 10) + u.name, nil
		}
	}
	return "0", nil
}
