package duckdb

import (
	"fmt"
	"strconv"
	"strings"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Copy says how to write the rows of a query as Parquet files.
type Copy struct {
	// Fields has one entry for each column of the query.
	Fields []plan.ScanField
	// Dir is a local folder that does not exist yet.
	Dir string
	// FileSize is the size at which a new file is started.
	FileSize int64
	// RowGroupBytes bounds a row group before it is encoded.
	RowGroupBytes int64
	// Share, from 0, picks one of Shares sets of partitions to write. Without Shares all are.
	Share, Shares int64
	// OnePartition tells that the rows all have the same partition values, which the result then leaves out.
	OnePartition bool
}

// rowGroups returns the options of COPY that bound row groups and their pages. Left alone, the engine makes one page of
// a group's column, and holds more copies of it. A page's buffer is a power of two, so the last value needs room.
func rowGroups(bytes int64) string {
	const pageBytes = 3 << 19
	return fmt.Sprintf("ROW_GROUP_SIZE_BYTES %d, DATA_PAGE_SIZE_LIMIT %d", bytes, pageBytes)
}

// CopyColumns are the columns of the result of Copy.SQL, which has a row for each file. Void stands for those
// that nobody reads.
var CopyColumns = []types.Type{
	CopyPath:      types.Of(types.Text),
	1:             types.Of(types.Void),
	2:             types.Of(types.Void),
	3:             types.Of(types.Void),
	4:             types.Of(types.Void),
	CopyPartition: types.MapOf(types.Of(types.Text), types.Of(types.Text)),
	6:             types.Of(types.Void),
}

// The columns of CopyColumns that are read. CopyPartition maps the stored name of each partition field to its value,
// in text that types.Parse reads.
const (
	CopyPath      = 0
	CopyPartition = 5
)

// SQL returns the statement that writes the rows of a printed query.
func (c Copy) SQL(query string) string {
	p := &printer{}
	var list, partitions []string
	var ids plan.FieldIDs
	for i, f := range c.Fields {
		if f.Stored.Kind == types.Void || f.Partition && c.OnePartition {
			continue
		}
		sql, name := p.written("t.c"+strconv.Itoa(i), f), fieldName(types.Field{Name: f.Name})
		if f.Partition {
			partitions = append(partitions, name)
		} else if f.IDs != nil {
			ids.Inner = append(ids.Inner, *f.IDs)
		}
		list = append(list, sql+" AS "+name)
	}
	options := fmt.Sprintf("FORMAT parquet, COMPRESSION snappy, RETURN_STATS, FILE_SIZE_BYTES %d, %s", c.FileSize, rowGroups(c.RowGroupBytes))
	if ids.Inner != nil {
		options += ", FIELD_IDS " + fieldIDs(ids)
	}
	if partitions != nil {
		options += ", HIVE_FILE_PATTERN false, PARTITION_BY (" + strings.Join(partitions, ", ") + ")"
	}
	where := ""
	if c.Shares > 1 {
		where = fmt.Sprintf(" WHERE %s %% %d = %d", c.partitionHash(), c.Shares, c.Share)
	}
	return fmt.Sprintf("COPY (SELECT %s FROM (%s) AS t%s) TO %s (%s)", strings.Join(list, ", "), query, where, quote(c.Dir), options)
}

// CountSQL returns the query for about how many partitions SQL would write.
func (c Copy) CountSQL(query string) string {
	return fmt.Sprintf("SELECT count(DISTINCT %s) FROM (%s) AS t", c.partitionHash(), query)
}

func (c Copy) partitionHash() string {
	var values []string
	for i, f := range c.Fields {
		if f.Partition && f.Stored.Kind != types.Void {
			values = append(values, new(printer).written("t.c"+strconv.Itoa(i), f))
		}
	}
	return "hash(" + strings.Join(append(values, "0"), ", ") + ")"
}

// written converts a field's value to what its file has or, for a partition field, to text that types.Parse reads.
func (p *printer) written(sql string, f plan.ScanField) string {
	if sql = p.restate(sql, f.Column.Type, f.Stored, plan.VariantJSON); !f.Partition {
		return sql
	}
	if f.Stored.Kind == types.Binary {
		sql = `'\x' || hex(` + sql + ")"
	}
	return cast(sql, types.Of(types.Text))
}

// Stored returns a flat field's value as Copy would write it, or nil if that is the value itself.
func Stored(f plan.ScanField, value plan.Expr) plan.Expr {
	template := new(printer).written("$1", f)
	if template == "$1" {
		return nil
	}
	result := f.Stored
	if f.Partition {
		result = types.Of(types.Text)
	}
	call := &plan.Call{Name: "stored", Args: []plan.Expr{value}, Result: result, DuckDB: template}
	switch from := value.Type(); {
	case from.IsInteger() && f.Stored.Kind == types.BigInt && !f.Partition:
		call.Implement(widened)
	case result.Kind == types.Text && (from.Equal(f.Stored) || f.Stored.Kind == types.Text || from.IsInteger() && f.Stored.Kind == types.BigInt):
		call.Implement(asText)
	}
	return call
}

func fieldIDs(f plan.FieldIDs) string {
	var entries []string
	if f.ID != 0 {
		entries = append(entries, "__duckdb_field_id: "+strconv.FormatInt(f.ID, 10))
	}
	for _, inner := range f.Inner {
		entries = append(entries, quote(inner.Name)+": "+fieldIDs(inner))
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

// Insert returns the statement that adds the rows of a printed query to a scratch table.
func Insert(table, query string) string { return "INSERT INTO " + table + " " + query }
