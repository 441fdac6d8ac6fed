package engine

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"deltad/internal/sqlerr"
)

const literalPattern = `'(?:[^']|'')*'`

var (
	literal = regexp.MustCompile(literalPattern)
	// Literals and quoted names are matched too, so that text inside them is not taken for a scan.
	scanOrQuoted = regexp.MustCompile(literalPattern + `|"[^"]*"|read_parquet\(\s*\[((?:` + literalPattern + `|[,\s])*)\]` +
		`(, schema = MAP \{(?:` + literalPattern + `|[^'{}]|\{(?:` + literalPattern + `|[^'{}])*\})*\})?`)
)

// findDamage reads the files that a failed statement scans, one by one, and names the first that cannot be read.
// DuckDB's Thrift and page decoders do not say which file they were in. It reads only the scan's columns, since
// the others may be holes.
func (c *Conn) findDamage(ctx context.Context, sql string) *sqlerr.Error {
	for _, scan := range scanOrQuoted.FindAllStringSubmatch(sql, -1) {
		for _, file := range literal.FindAllString(scan[1], -1) {
			err := c.interruptibly(ctx, func() error {
				_, err := execute(c.handle, "SELECT max(hash(COLUMNS(*))) FROM read_parquet("+file+scan[2]+", hive_partitioning = false)")
				return err
			})
			if f, ok := errors.AsType[failure](err); ok && f.mayBeDamage() {
				_, reason := f.split()
				return sqlerr.New(sqlerr.DataCorrupted, `data file "%s" is damaged`, unescapePath(file)).WithDetail("%s", reason)
			}
		}
	}
	return nil
}

var globUnescaper = strings.NewReplacer("''", "'", "[[]", "[", "[*]", "*", "[?]", "?")

func unescapePath(quoted string) string { return globUnescaper.Replace(quoted[1 : len(quoted)-1]) }
