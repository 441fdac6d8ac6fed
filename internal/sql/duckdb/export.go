package duckdb

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
	"deltad/internal/variant"
)

// FileFormat is a kind of file that the engine writes.
type FileFormat uint8

// The formats.
const (
	Parquet FileFormat = iota
	CSV
	JSONLines
	JSONArray
)

// Export says how to write the rows of a printed query as files for other programs.
type Export struct {
	Format FileFormat
	// Columns are those of the query, and no two have one name. Written and Partitions are positions among them.
	Columns             []*plan.Column
	Written, Partitions []int
	Zone                *time.Location
	// Compression is the engine's name for it, and Level is zero for its default.
	Compression string
	Level       int64
	// These are zero for no bound, but for RowGroupBytes.
	FileSize, RowGroupRows, RowGroupBytes int64

	// These are for CSV. ForceQuote has an entry for each of Written.
	Header                   bool
	Delimiter, Quote, Escape byte
	Null                     string
	ForceQuote               []bool
}

// PartitionMark comes before each partition value that is not NULL, in the names of the engine's folders and in Parts.
const PartitionMark = "v"

// SQL returns the statement that writes one file or, with a FileSize, a folder of them. It keeps the order of the rows.
func (e Export) SQL(ctx context.Context, query, path string) string {
	list, options := e.layout(e.converter(ctx))
	return fmt.Sprintf("COPY (SELECT %s FROM (%s) AS t) TO %s (%s, PRESERVE_ORDER true)", strings.Join(list, ", "), query, quote(path), options)
}

// PartitionedSQL returns the statement that writes rows in any order, with a level of folders for each of Partitions.
// The engine spells a byte of a folder's name with up to three, so it fails with NameTooLong on a long value.
func (e Export) PartitionedSQL(ctx context.Context, query, path string) string {
	c := e.converter(ctx)
	list, options := e.layout(c)
	const longestValue = 80
	var names []string
	for i, value := range e.partitionValues(c) {
		name := "p" + strconv.Itoa(i)
		for slices.ContainsFunc(e.Columns, func(c *plan.Column) bool { return strings.EqualFold(c.Name, name) }) {
			name += "_"
		}
		if t := e.Columns[e.Partitions[i]].Type; t.IsString() || t.IsTextual() || t.Kind == types.Binary {
			value = fmt.Sprintf("CASE WHEN strlen(%s) > %d THEN %s ELSE %[1]s END", value, longestValue, Fail(sqlerr.NameTooLong, "a partition value is long"))
		}
		list, names = append(list, value+" AS "+name), append(names, name)
	}
	return fmt.Sprintf("COPY (SELECT %s FROM (%s) AS t) TO %s (%s, PARTITION_BY (%s))", strings.Join(list, ", "), query, quote(path), options, strings.Join(names, ", "))
}

// ByPart returns a query's rows for storing, with each partition's together and in their order.
func (e Export) ByPart(ctx context.Context, query string) string {
	return fmt.Sprintf("SELECT *, dense_rank() OVER (ORDER BY folders) AS part FROM (SELECT *, [%s] AS folders, row_number() OVER () AS place FROM (%s) AS t) ORDER BY part, place",
		strings.Join(e.partitionValues(e.converter(ctx)), ", "), query)
}

// Parts returns the query for the values of each partition in a table of ByPart, as an array of texts.
func Parts(table string) string {
	return "SELECT any_value(folders) FROM " + table + " GROUP BY part ORDER BY part"
}

// Part returns the query for the rows of one of Parts, from 0.
func Part(table string, n int) string {
	return fmt.Sprintf("SELECT * FROM %s WHERE part = %d", table, n+1)
}

// Lines returns the query for the lines of JSONLines.
func (e Export) Lines(ctx context.Context, query string) string {
	return "SELECT " + e.object(e.converter(ctx)) + " FROM (" + query + ") AS t"
}

func (e Export) converter(ctx context.Context) converter {
	return converter{&plan.Cast{Zone: e.Zone}, newPrinter(ctx)}
}

func exported(position int) string { return "t.c" + strconv.Itoa(position) }

// partitionValues takes an empty text for NULL, since Hive's folders cannot spell it.
func (e Export) partitionValues(c converter) []string {
	return mapped(e.Partitions, func(i int) string {
		return quote(PartitionMark) + " || nullif(CAST(" + c.cell(exported(i), e.Columns[i].Type) + " AS VARCHAR), '')"
	})
}

func (e Export) layout(c converter) (list []string, options string) {
	options = "COMPRESSION " + quote(e.Compression)
	for _, bound := range []struct {
		option string
		n      int64
	}{{"COMPRESSION_LEVEL", e.Level}, {"FILE_SIZE_BYTES", e.FileSize}, {"ROW_GROUP_SIZE", e.RowGroupRows}} {
		if bound.n != 0 {
			options += fmt.Sprintf(", %s %d", bound.option, bound.n)
		}
	}
	switch e.Format {
	case Parquet:
		for _, i := range e.Written {
			t := e.Columns[i].Type
			list = append(list, c.forParquet(exported(i), t, parquetType(t))+" AS "+fieldName(types.Field{Name: e.Columns[i].Name}))
		}
		return list, options + ", FORMAT parquet, " + rowGroups(e.RowGroupBytes)
	case CSV:
		list, csv := e.csv(c)
		return list, options + csv
	case JSONArray:
		options += ", PREFIX " + quote("[\n") + ", SUFFIX " + quote("\n]\n") + ", NEW_LINE " + quote(",\n")
	default:
	}
	return []string{e.object(c) + " AS line"}, options + ", FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER " + quote("\x01")
}

func (e Export) csv(c converter) (list []string, options string) {
	var forced []string
	for n, i := range e.Written {
		name := fieldName(types.Field{Name: e.Columns[i].Name})
		if list = append(list, c.cell(exported(i), e.Columns[i].Type)+" AS "+name); e.ForceQuote[n] {
			forced = append(forced, name)
		}
	}
	options = fmt.Sprintf(", FORMAT csv, HEADER %t, DELIMITER %s, QUOTE %s, ESCAPE %s, NULLSTR %s", e.Header,
		quote(string(e.Delimiter)), quote(string(e.Quote)), quote(string(e.Escape)), quote(e.Null))
	if forced != nil {
		options += ", FORCE_QUOTE (" + strings.Join(forced, ", ") + ")"
	}
	return list, options
}

// isPlain reports whether the engine's own text of a type is the one to write.
func isPlain(t types.Type) bool {
	return t.Kind == types.Bool || t.IsInteger() && t.Alias != types.Tid || t.IsString() || t.IsTextual() ||
		t.Kind == types.Decimal && !t.Unsized && t.Precision > t.Scale
}

// cell returns a value whose text, as the engine gives it, PostgreSQL and the other engines read back.
func (c converter) cell(x string, t types.Type) string {
	switch offset, fixed := types.FixedOffset(c.Zone); {
	case isPlain(t):
		return x
	case t.IsFloat():
		return finiteOr(x, cast(x, textType), c.text(x, t, t))
	case t.Kind == types.TimestampTZ && fixed && offset == 0:
		return inUTC(x, "CAST($1 AS VARCHAR) || '+00'", c.text(x, t, t))
	}
	return c.text(x, t, t)
}

func finiteOr(x, usual, rare string) string {
	return "CASE WHEN isfinite(" + x + ") THEN " + usual + " ELSE " + rare + " END"
}

// inUTC fills a template with the wall clock of an instant in the years 1 to 9999, which is far quicker than the general way.
func inUTC(x, template, rare string) string {
	return with("CASE WHEN $1 >= TIMESTAMPTZ '0001-01-01 00:00:00+00' AND $1 < TIMESTAMPTZ '10000-01-01 00:00:00+00' THEN ", x) +
		with(template, "make_timestamp(epoch_us("+x+"))") + " ELSE " + rare + " END"
}

// object returns a row as JSON on one line. The engine's own writer would round the numbers inside documents.
func (e Export) object(c converter) string {
	var parts []string
	before := "{"
	for _, i := range e.Written {
		key, _ := json.Marshal(e.Columns[i].Name) // a string always marshals
		parts = append(parts, quote(before+string(key)+":"), "coalesce("+c.member(exported(i), e.Columns[i].Type)+", 'null')")
		before = ","
	}
	return "concat(" + strings.Join(parts, ", ") + ", '}')"
}

func (c converter) member(x string, t types.Type) string {
	switch offset, fixed := types.FixedOffset(c.Zone); {
	case t.IsString():
		return jsonString(x)
	case t.Kind == types.Date:
		return `'"' || ` + c.text(x, t, t) + ` || '"'`
	case t.Kind == types.TimestampTZ && fixed && offset == 0:
		return inUTC(x, `'"' || replace(CAST($1 AS VARCHAR), ' ', 'T') || '+00:00"'`, c.json(x, t))
	case t.Kind == types.Binary: // as Spark has it
		return `'"' || to_base64(` + x + `) || '"'`
	case t.Kind == types.Double: // quicker than a cast, but it would give a REAL more digits
		return finiteOr(x, jsonString(x), c.json(x, t))
	case t.Kind == types.Real:
		return finiteOr(x, cast(x, textType), c.json(x, t))
	case t.Holds(func(t types.Type) bool { return t.Kind == types.JSON }): // which keeps the lines that it was given in
		return "replace(replace(" + c.json(x, t) + ", chr(10), ' '), chr(13), ' ')"
	}
	return c.json(x, t)
}

// becomesText is true of the types that a table too stores as text, since Spark reads no other form of them.
func becomesText(t types.Type) bool {
	return t.Kind == types.UUID || t.Kind == types.Time || t.Kind == types.Interval || t.Kind == types.Reg || t.Alias == types.Tid
}

func parquetType(t types.Type) types.Type {
	switch {
	case becomesText(t):
		return textType
	case t.Kind == types.Variant:
		return types.StructOf(types.Field{Name: variant.ValueField, Type: types.Of(types.Binary)}, types.Field{Name: variant.MetadataField, Type: types.Of(types.Binary)})
	case t.Kind == types.Array:
		return types.ArrayOf(parquetType(*t.Elem))
	case t.Kind == types.Map:
		return types.MapOf(parquetType(*t.Key), parquetType(*t.Elem))
	}
	t.Fields = slices.Clone(t.Fields)
	for i, f := range t.Fields {
		t.Fields[i].Type = parquetType(f.Type)
	}
	return t
}

func (c converter) forParquet(x string, from, to types.Type) string {
	switch {
	case becomesText(from):
		return c.text(x, from, to)
	case from.Kind == types.Variant:
		return c.p.writeVariant(x)
	case from.Holds(func(t types.Type) bool { return becomesText(t) || t.Kind == types.Variant }):
		return c.p.eachPart(x, from, to, c.forParquet)
	}
	return x
}
