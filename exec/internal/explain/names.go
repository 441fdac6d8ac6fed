package explain

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"deltad/internal/engine"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// builder makes the nodes of one plan of DuckDB's, and knows what its generated names stand for.
type builder struct {
	Query
	// scans has the scan that each operator over files makes, if that can be told.
	scans   map[*operator]*plan.Scan
	shown   map[*plan.Scan]bool
	aliases map[*plan.Scan]string
	// qualifiers has the alias for each column of a table, if the plan reads several.
	qualifiers map[*plan.Column]string
	ctes       []string
	cteColumns map[string]yield
}

func newBuilder(q Query, roots []*operator) *builder {
	b := &builder{
		Query: q, scans: map[*operator]*plan.Scan{}, shown: map[*plan.Scan]bool{},
		aliases: map[*plan.Scan]string{}, qualifiers: map[*plan.Column]string{}, cteColumns: map[string]yield{},
	}
	seen := map[string]int{}
	for _, t := range q.Tables {
		alias := t.Relation
		if n := seen[t.Relation]; n > 0 {
			alias += "_" + strconv.Itoa(n)
		}
		seen[t.Relation]++
		if b.aliases[t.Node] = alias; len(q.Tables) > 1 {
			for _, c := range t.Node.Columns() {
				b.qualifiers[c] = quoted(alias) + "."
			}
		}
	}
	b.matchScans(roots)
	return b
}

// matchScans tells scans by the fields that they read. One that reads none is told by being the only one left, or the
// only one with its number of rows.
func (b *builder) matchScans(pending []*operator) {
	var open []*operator
	for len(pending) > 0 {
		op := pending[0]
		if pending = slices.Concat(op.Children, pending[1:]); !op.readsFiles() || readsDeletions(op) {
			continue
		}
		for _, token := range tokens.FindAllString(op.text("Projections")+" "+op.text("Filters"), -1) {
			if field, ok := b.Legend.Fields[token]; ok {
				b.scans[op] = field.Scan
			}
		}
		if b.scans[op] == nil {
			open = append(open, op)
		}
	}
	matched := slices.Collect(maps.Values(b.scans))
	left := slices.DeleteFunc(slices.Clone(b.Legend.Scans), func(s *plan.Scan) bool { return slices.Contains(matched, s) })
	for _, op := range open {
		fitting := slices.DeleteFunc(slices.Clone(left), func(s *plan.Scan) bool {
			return len(left) > 1 && strconv.FormatInt(duckdb.EstimateRows(s.Files), 10) != op.text("Estimated Cardinality")
		})
		if len(fitting) == 1 {
			b.scans[op] = fitting[0]
		}
	}
}

func (op *operator) readsFiles() bool {
	return op.Name == "READ_PARQUET" || strings.EqualFold(op.Name, engine.FeedName)
}

func readsDeletions(op *operator) bool {
	return slices.ContainsFunc(op.Info["Projections"], func(name string) bool { return strings.Trim(name, `"`) == "row" })
}

func scratchTable(op *operator) string {
	name := op.text("Table")
	return name[strings.LastIndexByte(name, '.')+1:]
}

func (b *builder) rowsRead(op *operator) int64 {
	if scan := b.scans[op]; scan != nil {
		return duckdb.EstimateRows(scan.Files)
	}
	return 0
}

// cte numbers a CTE, whose name a bound plan does not keep.
func (b *builder) cte(index string) string {
	if !slices.Contains(b.ctes, index) {
		b.ctes = append(b.ctes, index)
	}
	return "cte_" + strconv.Itoa(slices.Index(b.ctes, index)+1)
}

// describe names a column or, if it has no name, those that it is computed from.
func (b *builder) describe(c *plan.Column) string {
	e := b.Legend.Computed[c]
	if nameOf(c) != unnamed || e == nil {
		return b.qualifiers[c] + nameOf(c)
	}
	var read []string
	plan.WalkExpr(e, func(e plan.Expr) bool {
		if ref, ok := e.(*plan.Ref); ok && nameOf(ref.Column) != unnamed {
			read = append(read, b.qualifiers[ref.Column]+nameOf(ref.Column))
		}
		return true
	})
	if _, renames := e.(*plan.Ref); renames && read != nil {
		return read[0]
	}
	return "expression(" + strings.Join(slices.Compact(slices.Sorted(slices.Values(read))), ", ") + ")"
}

func (b *builder) scope(op *operator, inputs []output) scope {
	// A scratch table has the columns c0, c1 and so on, as the query has that made it.
	numbered := b.Legend.Outputs
	if op.Info["Table"] != nil {
		numbered = b.Legend.Stored[scratchTable(op)]
	}
	named := func(c *plan.Column) output {
		if b.scans[op] != nil { // a scan's own columns need no qualifier
			return output{nameOf(c), widthOf(c.Type)}
		}
		return output{b.describe(c), widthOf(c.Type)}
	}
	return scope{inputs: inputs, column: func(name string) (output, bool) {
		if c := b.Legend.Columns[name]; c != nil {
			return named(c), true
		} else if field, ok := b.Legend.Fields[name]; ok {
			return named(field.Column), true
		} else if i, ok := numberAfter("c", name); ok && i < len(numbered) {
			return named(numbered[i]), true
		} else if i, ok := numberAfter("col", name); ok { // of VALUES
			return output{"column" + strconv.Itoa(i+1), computedWidth}, true
		}
		return output{}, false
	}, partition: func(values string) (output, bool) {
		scans := b.Legend.Scans
		if b.scans[op] != nil {
			scans = []*plan.Scan{b.scans[op]}
		}
		if found := partitionsWith(scans, values); len(found) == 1 {
			return named(found[0]), true
		}
		return output{"per_file()", computedWidth}, true
	}}
}

func numberAfter(prefix, name string) (int, bool) {
	digits, ok := strings.CutPrefix(name, prefix)
	n, err := strconv.Atoi(digits)
	return n, ok && err == nil
}

// readsPlaces reports whether a scan may ask the engine which file and row it is at.
func readsPlaces(scan *plan.Scan) bool {
	return scan.Deleted != "" || scan.File != nil || scan.Location != nil || scan.Tracking != nil ||
		slices.ContainsFunc(scan.Fields, func(f plan.ScanField) bool { return f.Partition && !f.Unread })
}

// decoration matches the casts, quotes, brackets and spaces in a list of constants.
var decoration = regexp.MustCompile(`::\w+|[]['"\\ ]`)

// partitionsWith returns the partition columns whose values, file by file, may be those of a list that DuckDB wrote.
func partitionsWith(scans []*plan.Scan, list string) (found []*plan.Column) {
	list = decoration.ReplaceAllString(list, "")
	for _, scan := range scans {
		for i, f := range slices.DeleteFunc(slices.Clone(scan.Fields), func(f plan.ScanField) bool { return !f.Partition }) {
			values := make([]string, len(scan.Files))
			for j, file := range scan.Files {
				values[j] = elementText(file.Partition[i])
			}
			if !f.Unread && list == decoration.ReplaceAllString(strings.Join(values, ","), "") {
				found = append(found, f.Column)
			}
		}
	}
	return found
}

// elementText returns a value of the usual types of partition columns about as DuckDB writes it in a list.
func elementText(v types.Value) string {
	switch {
	case v.Null:
		return "NULL"
	case v.Type.IsInteger():
		return strconv.FormatInt(v.Int, 10)
	case v.Type.Kind == types.Date:
		return time.Unix(0, 0).UTC().AddDate(0, 0, int(v.Int)).Format(time.DateOnly)
	}
	return duckdb.Literal(v)
}
