package duckdb

import (
	"fmt"
	"strconv"
	"strings"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// The engine takes every path for a pattern.
var globEscaper = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

func pathLiteral(path string) string { return quote(globEscaper.Replace(path)) }

// scan gives the files' columns generated names, since one called file_index would hide the engine's own.
func (p *printer) scan(n *plan.Scan) string {
	if len(n.Files) == 0 {
		return p.query(&plan.Values{Cols: n.Columns()})
	} else if n.Stream != nil {
		return p.fed(n)
	}
	var schema, list []string
	partitions, calendar := 0, calendarOf(n.Files)
	for _, f := range n.Fields {
		if f.Unread && f.Bytes == nil {
			if f.Partition {
				partitions++
			}
			continue
		}
		var sql string
		switch {
		case f.Partition:
			sql = perFile(n.Files, func(file plan.ScanFile) types.Value { return file.Partition[partitions] })
			partitions++
		case f.Stored.Kind == types.Void || f.Unread:
			sql = cast("NULL", f.Stored)
		case f.Unreadable != nil:
			return p.fail(f.Unreadable)
		default:
			sql = p.field(n, f.Column)
			key := quote(f.Name)
			if n.ByID {
				key = strconv.FormatInt(f.ID, 10)
			}
			if f.Stored.IsInteger() && f.Column.Type.IsInteger() { // behind a cast of ours, a filter would skip no row group
				f.Stored = f.Column.Type
			}
			schema = append(schema, schemaEntry(key, sql, f.Stored))
			if f.Stored.Kind == types.Struct {
				// The engine would push the reading of one field into the files by position, and so read another
				// field of a file that was written before the struct changed.
				sql = "CASE WHEN " + sql + " IS NOT NULL THEN " + sql + " END"
			}
			sql = p.rebased(sql, f.Stored, calendar)
		}
		list = append(list, p.restate(sql, f.Stored, f.Column.Type, n.Variants)+" AS "+p.name(f.Column))
		if f.Bytes != nil {
			list = append(list, p.restate(sql, f.Stored, f.Column.Type, plan.VariantBytes)+" AS "+p.name(f.Bytes))
		}
	}
	var joined string
	if n.Tracking != nil {
		id, version := p.field(n, n.Tracking.ID.Column), p.field(n, n.Tracking.Version.Column)
		list = append(list, p.tracked(n, id, version)...)
		hidden := []string{
			schemaEntry(quote(n.Tracking.ID.Name), id, n.Tracking.ID.Stored),
			schemaEntry(quote(n.Tracking.Version.Name), version, n.Tracking.Version.Stored),
		}
		if n.ByID {
			// These have no field ids, and one read cannot match both by id and by name.
			joined = fmt.Sprintf(` LEFT JOIN (SELECT file_index AS in_file, file_row_number AS at_row, %[1]s, %[2]s FROM %[3]s`+
				` WHERE coalesce(%[1]s, %[2]s) IS NOT NULL) ON in_file = file_index AND at_row = file_row_number`, id, version, readParquet(n.Files, hidden))
		} else {
			schema = append(schema, hidden...)
		}
	}
	if len(schema) == 0 {
		schema = append(schema, schemaEntry("''", p.field(n, &plan.Column{}), types.Of(types.Int)))
	}
	fileID := perFile(n.Files, func(file plan.ScanFile) types.Value { return types.BigIntValue(file.ID) })
	if n.File != nil {
		list = append(list, fileID+" AS "+p.name(n.File), "file_row_number AS "+p.name(n.Row))
	}
	if n.Location != nil {
		list = append(list, perFile(n.Files, func(file plan.ScanFile) types.Value { return types.TextValue(file.Location) })+" AS "+p.name(n.Location))
	}
	if len(list) == 0 {
		list = []string{"NULL AS nothing"}
	}
	sql := "SELECT " + strings.Join(list, ", ") + " FROM " + readParquet(n.Files, schema) + joined
	if n.Deleted == "" {
		return sql
	}
	return fmt.Sprintf(`%s ANTI JOIN (SELECT "file", "row" FROM read_parquet([%s], hive_partitioning = false)) ON "file" = %s AND "row" = file_row_number`,
		sql, pathLiteral(n.Deleted), fileID)
}

func readParquet(files []plan.ScanFile, schema []string) string {
	// Some writers, such as delta-rs, leave NaN, the highest value, out of the maximum in a file's footer.
	return fmt.Sprintf("read_parquet([%s], schema = MAP {%s}, hive_partitioning = false, can_have_nan = true, explicit_cardinality = %d)",
		join(files, ", ", func(f plan.ScanFile) string { return pathLiteral(f.Path) }),
		strings.Join(schema, ", "), EstimateRows(files))
}

// tracked returns the outputs of row tracking, given the names under which the files' own values are read.
func (p *printer) tracked(n *plan.Scan, id, version string) []string {
	base := perFile(n.Files, func(file plan.ScanFile) types.Value { return file.BaseRowID })
	committed := perFile(n.Files, func(file plan.ScanFile) types.Value { return file.CommitVersion })
	return []string{
		fmt.Sprintf("coalesce(%s, %s + file_row_number) AS %s", id, base, p.name(n.Tracking.ID.Column)),
		fmt.Sprintf("coalesce(%s, %s) AS %s", version, committed, p.name(n.Tracking.Version.Column)),
	}
}

// EstimateRows is for the engine's planner. Given a schema it reads no footer beforehand, takes every table for one
// row, and joins them in any order.
func EstimateRows(files []plan.ScanFile) int64 {
	const most = 1 << 50 // the counts come from the log, and a wild one must not overflow
	var rows int64
	for _, file := range files {
		rows = min(rows+min(max(file.Rows, 1), most), most)
	}
	return rows
}

func schemaEntry(key, name string, t types.Type) string {
	return fmt.Sprintf("%s: {name: '%s', type: %s, default_value: NULL}", key, name, quote(TypeName(t)))
}

// perFile returns the expression for a value that depends only on the file.
func perFile(files []plan.ScanFile, value func(plan.ScanFile) types.Value) string {
	literals := make([]string, len(files))
	differ := false
	for i, file := range files {
		literals[i] = Literal(value(file))
		differ = differ || literals[i] != literals[0]
	}
	if !differ {
		return literals[0]
	}
	return "([" + strings.Join(literals, ", ") + "])[CAST(file_index AS BIGINT) + 1]"
}

// restate converts between a column's declared and stored types. They have one shape, but may name struct fields
// differently, and some leaves are stored as text or, for variants, as structs. A struct that is read may end in fields
// that the table has dropped.
func (p *printer) restate(sql string, from, to types.Type, form plan.VariantForm) string {
	switch {
	case TypeName(from) == TypeName(to) && !hasPadding(to):
		return sql
	case from.Kind == types.Variant:
		return p.writeVariant(sql)
	case to.Kind == types.Variant:
		return readVariant(sql, form)
	case to.Kind == types.Char: // Spark stores it without its padding
		return fmt.Sprintf("rpad(%s, CAST(greatest(length(%[1]s), %d) AS INTEGER), ' ')", sql, to.Length)
	case !to.IsNested():
		return cast(sql, to)
	}
	return p.eachPart(sql, from, to, func(part string, from, to types.Type) string { return p.restate(part, from, to, form) })
}

// eachPart makes a nested value of another type of the same shape, from what change makes of each field, key and element.
func (p *printer) eachPart(sql string, from, to types.Type, change func(part string, from, to types.Type) string) string {
	switch to.Kind {
	case types.Array:
		e := p.fresh("e")
		return fmt.Sprintf("list_transform(%s, lambda %s: %s)", sql, e, change(e, *from.Elem, *to.Elem))
	case types.Map:
		e := p.fresh("e")
		return fmt.Sprintf("map_from_entries(list_transform(map_entries(%s), lambda %s: {'key': %s, 'value': %s}))", sql, e,
			change("struct_extract_at("+e+", 1)", *from.Key, *to.Key), change("struct_extract_at("+e+", 2)", *from.Elem, *to.Elem))
	default:
		fields := make([]string, len(to.Fields))
		for i, f := range from.Fields[:len(to.Fields)] {
			fields[i] = change("struct_extract_at("+sql+", "+strconv.Itoa(i+1)+")", f.Type, to.Fields[i].Type)
		}
		return "CASE WHEN " + sql + " IS NOT NULL THEN " + pack(to, fields) + " END"
	}
}

func hasPadding(t types.Type) bool {
	return t.Holds(func(t types.Type) bool { return t.Kind == types.Char && t.Length > 0 })
}
