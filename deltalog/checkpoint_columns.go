package deltalog

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// checkpointGroup reads a row group of a checkpoint column by column, so that the many empty ones cost next to nothing.
// Fields go by their dotted names. Going by leaf columns makes every writer's layout of lists and maps look alike:
// a list has the name of its field, and a map's two columns add ".key" and ".value" to it. A missing column reads as NULL.
type checkpointGroup struct {
	index  map[string]*parquet.Column
	stats  []*parquet.Column // the leaves of add.stats_parsed
	chunks []parquet.ColumnChunk
	rows   int
	// stopped reports a cancellation.
	stopped func() error
	err     error // the first failure, after which all columns read as NULL
}

func newCheckpointGroup(ctx context.Context, root *parquet.Column, group parquet.RowGroup) *checkpointGroup {
	g := &checkpointGroup{index: map[string]*parquet.Column{}, chunks: group.ColumnChunks(), rows: int(group.NumRows()), stopped: ctx.Err}
	for _, leaf := range leaves(root) {
		path := leaf.Path()
		switch {
		case len(path) > 2 && path[0] == "add" && path[1] == "stats_parsed":
			g.stats = append(g.stats, leaf)
		case leaf.MaxRepetitionLevel() == 0 || len(path) < 2:
			g.index[strings.Join(path, ".")] = leaf
		case len(path) == 4 && (path[3] == "key" || path[3] == "value"):
			g.index[path[0]+"."+path[1]+"."+path[3]] = leaf
		default:
			g.index[path[0]+"."+path[1]] = leaf
		}
	}
	return g
}

func leaves(column *parquet.Column) []*parquet.Column {
	if column.Leaf() {
		return []*parquet.Column{column}
	}
	var all []*parquet.Column
	for _, child := range column.Columns() {
		all = append(all, leaves(child)...)
	}
	return all
}

// each visits the values of a column that are not NULL, with their place in the row's list or map.
// A value is good only during the call.
func (g *checkpointGroup) each(leaf *parquet.Column, visit func(row, position int, v parquet.Value)) {
	if leaf == nil || g.err != nil || g.rows == 0 {
		return
	}
	pages := g.chunks[leaf.Index()].Pages()
	defer func() { _ = pages.Close() }()
	cursor := columnCursor{row: -1, visit: visit}
	for g.err == nil {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = cursor.read(page, g.rows)
			parquet.Release(page)
		}
		g.err = cmp.Or(err, g.stopped())
	}
	if g.err == nil && cursor.row+1 != g.rows {
		g.err = errRowCount
	}
}

var errRowCount = errors.New("a column has another number of rows than its row group")

type columnCursor struct {
	row, position int
	visit         func(row, position int, v parquet.Value)
	values        [256]parquet.Value
}

func (c *columnCursor) read(page parquet.Page, rows int) error {
	repeats := slices.ContainsFunc(page.RepetitionLevels(), func(level byte) bool { return level != 0 })
	if n := page.NumValues(); n > 0 && n == page.NumNulls() && !repeats {
		c.row, c.position = c.row+int(n), 0
		return nil
	}
	for reader := page.Values(); ; {
		n, err := reader.ReadValues(c.values[:])
		for _, v := range c.values[:n] {
			if c.position++; v.RepetitionLevel() == 0 {
				c.row, c.position = c.row+1, 0
			}
			if c.row < 0 || c.row >= rows {
				return errRowCount
			}
			if !v.IsNull() {
				c.visit(c.row, c.position, v)
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil || n == 0 {
			return cmp.Or(err, io.ErrNoProgress)
		}
	}
}

// cells holds the values of a column up to the last that is not NULL.
type cells[T any] []T

func (c cells[T]) at(row int) (value T) {
	if row < len(c) {
		return c[row]
	}
	return value
}

// rowHint is how much room to make for a number of rows, which may be damaged.
func rowHint(rows int) int { return min(max(rows, 0), 1<<17) }

// place returns the cell of a row.
func (c *cells[T]) place(row, rows int) *T {
	if *c == nil {
		*c = make(cells[T], 0, rowHint(rows))
	}
	if row >= len(*c) {
		*c = slices.Grow(*c, row+1-len(*c))[:row+1]
	}
	return &(*c)[row]
}

// readCells converts the values of a column that are not NULL.
func readCells[T any](g *checkpointGroup, name string, convert func(parquet.Value) T) (c cells[T]) {
	g.each(g.index[name], func(row, _ int, v parquet.Value) { *c.place(row, g.rows) = convert(v) })
	return c
}

func valueText(v parquet.Value) string {
	if v.Kind() != parquet.ByteArray {
		return ""
	}
	return string(v.ByteArray())
}

func valueNumber(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func (g *checkpointGroup) texts(name string) cells[string] { return readCells(g, name, valueText) }

func (g *checkpointGroup) flags(name string) cells[bool] {
	return readCells(g, name, parquet.Value.Boolean)
}

func (g *checkpointGroup) numbers(name string) cells[int64] { return readCells(g, name, valueNumber) }

func (g *checkpointGroup) optionals(name string) cells[*int64] {
	return readCells(g, name, func(v parquet.Value) *int64 { return new(valueNumber(v)) })
}

func (g *checkpointGroup) lists(name string) (lists cells[[]string]) {
	g.each(g.index[name], func(row, _ int, v parquet.Value) {
		list := lists.place(row, g.rows)
		*list = append(*list, valueText(v))
	})
	return lists
}

// textMaps gives a key whose value is NULL the empty string.
func (g *checkpointGroup) textMaps(name string) cells[map[string]string] {
	keys := g.lists(name + ".key")
	if keys == nil {
		return nil
	}
	entries := make(cells[map[string]string], len(keys))
	for row, list := range keys {
		if list != nil {
			entries[row] = make(map[string]string, len(list))
		}
		for _, key := range list {
			entries[row][key] = ""
		}
	}
	g.each(g.index[name+".value"], func(row, position int, v parquet.Value) { entries[row][keys[row][position]] = valueText(v) })
	return entries
}
