package spark

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Table is a version of a Delta table.
type Table struct {
	Location string
	Version  int64
	// NumbersRows tells that Spark gives the place of a row in its file, as it does only for some of Delta's features.
	NumbersRows bool
	// Only, if set, has the names of the files that can hold a row of the result.
	Only []string
}

// Tables says what each scan of a plan reads.
type Tables map[*plan.Scan]Table

// Path returns a location as Spark knows it. Its connector for S3 has a scheme of its own.
func Path(location string) string {
	if key, ok := strings.CutPrefix(location, "s3://"); ok {
		return "s3a://" + key
	}
	if strings.HasPrefix(location, "/") { // a bare path would mean the cluster's default file system
		return "file:" + location
	}
	return location
}

func pathName(format, location string) string {
	return format + ".`" + strings.ReplaceAll(Path(location), "`", "``") + "`"
}

func (p *printer) scan(n *plan.Scan) string {
	table, ok := p.query.tables[n]
	if !ok {
		return p.refuse("reading files that are not a Delta table").sql
	}
	if n.Tracking != nil && n.File == nil {
		return p.refuse("the column _metadata").sql
	}
	if slices.ContainsFunc(n.Fields, func(f plan.ScanField) bool { return n.File != nil && strings.EqualFold(f.Logical, "_metadata") }) {
		return p.refuse("changing a table with a column named _metadata").sql
	}
	list := mapped(n.Fields, func(f plan.ScanField) string {
		value := "NULL"
		if !f.Unread && f.Column.Type.Kind != types.Void {
			p.checkResult(f.Column.Type)
			value = p.padded(Name(f.Logical), f.Column.Type, f.Column.Type)
			if f.Column.Type.IsInteger() && f.Column.Type.Kind != f.Stored.Kind {
				value = p.as(value, f.Column.Type)
			}
		}
		return value + " AS " + p.name(f.Column)
	})
	if n.Tracking != nil {
		list = append(list, "_metadata.row_id AS "+p.name(n.Tracking.ID.Column), "_metadata.row_commit_version AS "+p.name(n.Tracking.Version.Column))
	}
	if n.Location != nil {
		list = append(list, "_metadata.file_path AS "+p.name(n.Location))
	}
	from := pathName("delta", table.Location) + " VERSION AS OF " + strconv.FormatInt(table.Version, 10)
	if n.File == nil {
		return selection(list, from)
	}
	// The file is a string here, which a plan may only pass on and group by.
	list = append(list, "_metadata.file_path AS "+p.name(n.File))
	if table.NumbersRows {
		return selection(append(list, "_metadata.row_index AS "+p.name(n.Row)), from)
	}
	// A task reads its part of a file in order. No condition gets past the window, so files are skipped by name.
	if table.Only != nil {
		from += " WHERE _metadata.file_name IN (" + commas(table.Only, quote) + ")"
	}
	read := selection(append(list, "_metadata.file_block_start AS part", "monotonically_increasing_id() AS turn"), from)
	number := fmt.Sprintf("sum(1L) OVER (PARTITION BY %s ORDER BY part, turn ROWS UNBOUNDED PRECEDING) - 1 AS %s", p.name(n.File), p.name(n.Row))
	others := slices.DeleteFunc(n.Columns(), func(c *plan.Column) bool { return c == n.Row })
	return selection(append(mapped(others, p.name), number), "("+read+")")
}

// padded gives CHAR values the blanks that files lack. To Spark they are then plain strings, for which it has no rules.
func (p *printer) padded(x string, t, _ types.Type) string {
	switch {
	case !t.Holds(func(t types.Type) bool { return t.Kind == types.Char && t.Length > 0 }):
		return x
	case t.IsNested():
		return p.mapParts(x, t, t, false, p.padded)
	}
	return fmt.Sprintf("rpad(%s, greatest(length(%[1]s), %d), ' ')", x, t.Length)
}

// Stage prints the rows of a plan as those of a plan.Staged.
func Stage(n plan.Node, tables Tables) (Printed, error) {
	p := newQueryPrinter(tables)
	return p.root(n, func(i int, c *plan.Column) string {
		if p.checkResult(c.Type); c.Type.Kind == types.Void { // Parquet has no such type
			return ""
		}
		return p.name(c) + " AS " + OutputName(i)
	})
}

// globMarks are what Spark takes for a pattern in the path of plain files.
var globMarks = regexp.MustCompile(`[\\*?[\]{}]`)

// staged numbers each row from its file's first and its own place there, so that no executor waits for another.
func (p *printer) staged(n *plan.Staged) string {
	list := make([]string, len(n.Cols))
	for i, c := range n.Cols {
		if list[i] = OutputName(i); c.Type.Kind == types.Void {
			list[i] = "NULL"
		}
		list[i] += " AS " + p.name(c)
	}
	list = append(list, "first + _metadata.row_index AS "+p.name(n.Number))
	first := int64(1)
	files := commas(n.Files, func(f plan.StagedFile) string {
		first += f.Rows
		return fmt.Sprintf("(%s, %dL)", quote(f.Name), first-f.Rows)
	})
	folder := pathName("parquet", globMarks.ReplaceAllString(n.Folder, `\$0`))
	return selection(list, folder+" JOIN VALUES "+files+" AS files(name, first) ON _metadata.file_name = name")
}

// maxPartitionOnDisk is how many bytes fit in the name of a folder, in hexadecimal and after that of their column.
const maxPartitionOnDisk = 116

// Files prints a plan with a column for each field as the rows of a table's data files. Their partition values come
// under the returned names, as text that types.Parse reads, in hexadecimal: Spark hands them back only as names of folders.
func Files(n plan.Node, fields []plan.ScanField, onDisk bool, tables Tables) (q Printed, partitionBy []string, err error) {
	p := newQueryPrinter(tables)
	q, err = p.root(n, func(i int, c *plan.Column) string {
		f, value := fields[i], p.name(c)
		switch p.checkResult(c.Type); {
		case f.Stored.Kind == types.Void:
			return ""
		case !f.Partition:
			return p.as(value, f.Stored) + " AS " + Name(f.Name)
		case f.Stored.Kind == types.Binary:
			value = `'\\x' || hex(` + value + ")"
		}
		partitionBy = append(partitionBy, "deltad_partition_"+strconv.Itoa(len(partitionBy)))
		value = "CAST(" + value + " AS STRING)"
		if onDisk {
			tooLong := sqlerr.New(sqlerr.ProgramLimitExceeded, "on Spark, a value of partition column %s can have at most %d bytes", f.Column.Name, maxPartitionOnDisk)
			value = fmt.Sprintf("if(octet_length(%s) > %d, %s, %[1]s)", value, maxPartitionOnDisk, p.raise(tooLong))
		}
		return "hex(" + value + ") AS " + partitionBy[len(partitionBy)-1]
	})
	return q, partitionBy, err
}
