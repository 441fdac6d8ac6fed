package config

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/knadh/koanf/v2"
	"github.com/spf13/pflag"

	"deltad/internal/sql/parser"
)

// Limits bound what clients may take. Zero stands for the default, and sizes are in bytes.
type Limits struct {
	Connections   int
	LoginTimeout  time.Duration
	StatementSize int64
	NestingDepth  int
	SpoolSize     int64
	SpillSize     int64
}

func limitFlags(flags *pflag.FlagSet) {
	flags.String("max-connections", "", "`number` of sessions at a time (default 500)")
	flags.String("login-timeout", "", "`time` that a client may take to log in (default 1m)")
	flags.String("max-statement-size", "", "`size` of a statement's text, or of its parameters (default 256MiB)")
	flags.String("max-nesting-depth", "", "`number` of levels of nesting in a statement (default 1000)")
	flags.String("max-spool-size", "", "`size` of the rows that one cursor, RETURNING or load may store (default 100GiB)")
	flags.String("max-spill-size", "", "`size` of all that the query engine spills to disk (default 90% of the free space)")
}

func readLimits(k *koanf.Koanf) (Limits, error) {
	var problems []error
	read := func(name string, parse func(string) (int64, error), low, high int64, allowed string) int64 {
		text := k.String(name)
		if text == "" {
			return 0
		}
		value, err := parse(text)
		if err != nil || value < low || value > high {
			problems = append(problems, fmt.Errorf("invalid %s %q: use %s", name, text, allowed))
		}
		return value
	}
	count := func(name string, low, high int64) int {
		parse := func(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) }
		return int(read(name, parse, low, high, fmt.Sprintf("a number from %d to %d", low, high)))
	}
	size := func(text string) (int64, error) {
		bytes, err := humanize.ParseBytes(text)
		return int64(min(bytes, math.MaxInt64)), err //nolint:gosec // it is clamped
	}
	duration := func(text string) (int64, error) {
		d, err := time.ParseDuration(text)
		return int64(d), err
	}
	limits := Limits{
		Connections:   count("max-connections", 1, 100_000),
		LoginTimeout:  time.Duration(read("login-timeout", duration, int64(100*time.Millisecond), int64(time.Hour), "a time from 100ms to 1h, such as 30s")),
		StatementSize: read("max-statement-size", size, 1000, 1<<30, "a size from 1kB to 1GiB"),
		NestingDepth:  count("max-nesting-depth", 10, parser.MaxNesting),
		SpoolSize:     read("max-spool-size", size, 1000, 1<<60, "a size of at least 1kB, such as 20GiB"),
		SpillSize:     read("max-spill-size", size, 1_000_000, 1<<60, "a size of at least 1MB, such as 50GiB"),
	}
	return limits, errors.Join(problems...)
}
