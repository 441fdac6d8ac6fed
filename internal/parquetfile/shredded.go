package parquetfile

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
	"deltad/internal/variant"
)

// typedField holds the parts of a variant that have columns of their own.
const typedField = "typed_value"

// IsShredded reports whether a group is a variant of which parts have columns of their own. Not every writer marks one,
// but then it has just the members that Parquet prescribes.
func (n *Node) IsShredded() bool {
	if n.marksVariant() {
		return !n.IsVariant()
	}
	metadata, members := n.Child(variant.MetadataField), 2
	if value := n.Child(variant.ValueField); value != nil && value.Kind() == types.Binary {
		members++
	}
	return n.parent != nil && len(n.Children) == members && n.Child(typedField) != nil &&
		metadata != nil && metadata.Kind() == types.Binary && metadata.RepetitionType.V == format.Required
}

// IsShredded reports whether the file has a shredded variant, at any depth.
func (info *Info) IsShredded() bool { return info != nil && info.Schema.holdsShredded }

// shredded returns the shredded variants at or below a node, in order.
func (n *Node) shredded() (variants []*Node) {
	if !n.holdsShredded {
		return nil
	} else if n.IsShredded() {
		return []*Node{n}
	}
	for _, child := range n.Children {
		variants = append(variants, child.shredded()...)
	}
	return variants
}

// Unshred returns a file in which every variant is whole, with its description: the file itself, or a copy. It is for
// files whose types are not known beforehand; for the others there is Reading.Variants.
func (info *Info) Unshred(ctx context.Context, path string, scratchPath func() (string, error)) (string, *Info, error) {
	if !info.IsShredded() {
		return path, info, nil
	}
	path, err := info.Adapt(ctx, path, Reading{Variants: info.Schema.shredded()}, scratchPath)
	if err != nil {
		return "", nil, err
	}
	info, err = Describe(path)
	return path, info, err
}

// unshredAll must be the last change to a footer, since it moves what comes after each variant.
func (c *amendment) unshredAll(ctx context.Context, variants []*Node) (err error) {
	defer func() {
		if p := recover(); p != nil { // as the library does on some bad pages
			err = fmt.Errorf("%v", p)
		}
	}()
	c.footer.ColumnOrders = nil
	c.footer.RowGroups = slices.DeleteFunc(c.footer.RowGroups, func(group format.RowGroup) bool { return group.NumRows == 0 })
	for _, v := range slices.SortedFunc(slices.Values(variants), func(a, b *Node) int { return b.position - a.position }) {
		if err := c.unshred(ctx, v); err != nil {
			return err
		}
	}
	return nil
}

// unshred appends a file of just one variant, whole and at the same depth, and points the footer at its chunks.
func (c *amendment) unshred(ctx context.Context, v *Node) error {
	file, err := c.view(v, func(n *Node) format.SchemaElement { return n.SchemaElement })
	if err != nil {
		return err
	}
	relaxed, err := c.view(v, (*Node).relaxed)
	if err != nil {
		return err
	}
	schema := wholeSchema(v)
	conversion, err := parquet.Convert(schema, relaxed.Schema())
	if err != nil {
		return err
	}
	start, w := c.size, parquet.NewWriter(c, schema, parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain),
		parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1))
	for _, group := range file.RowGroups() {
		rows := group.Rows()
		_, err := parquet.CopyRows(parquet.RowWriterFunc(func(batch []parquet.Row) (int, error) {
			if ctx.Err() != nil {
				return 0, sqlerr.Canceled(ctx)
			}
			return w.WriteRows(batch)
		}), parquet.ConvertRowReader(relaxedRows(rows, v), conversion))
		if err := cmp.Or(err, rows.Close(), w.Flush()); err != nil {
			return err
		}
	}
	if err := w.Close(); err != nil {
		return err
	}
	return c.adopt(v, w.File().Metadata(), start)
}

// isStrict is true for a leaf of a shredded variant that the library takes only if it is optional. Spark requires the
// value of an array's element where it has no typed one.
func (n *Node) isStrict() bool {
	return n.isLeaf() && n.Name != variant.MetadataField && n.RepetitionType.V == format.Required
}

func (n *Node) relaxed() format.SchemaElement {
	element := n.SchemaElement
	if n.isStrict() {
		element.RepetitionType = thrift.New(format.Optional)
	}
	return element
}

// relaxedRows returns the rows of a variant's view as they would be under its relaxed schema.
func relaxedRows(rows parquet.RowReader, v *Node) parquet.RowReader {
	leaves := v.Leaves()
	if !slices.ContainsFunc(leaves, (*Node).isStrict) {
		return rows
	}
	return parquet.RowReaderFunc(func(batch []parquet.Row) (int, error) {
		n, err := rows.ReadRows(batch)
		for _, row := range batch[:n] {
			for i, value := range row {
				if !value.IsNull() && leaves[value.Column()].isStrict() {
					row[i] = value.Level(value.RepetitionLevel(), value.DefinitionLevel()+1, value.Column())
				}
			}
		}
		return n, err
	})
}

// adopt puts the two columns of a file that was appended at start in the place of a shredded variant's.
func (c *amendment) adopt(v *Node, written *format.FileMetaData, start int64) error {
	if !slices.EqualFunc(written.RowGroups, c.footer.RowGroups, func(a, b format.RowGroup) bool { return a.NumRows == b.NumRows }) {
		return fmt.Errorf("variant %s has another number of rows than the file", v.Name)
	}
	whole, elements := v.plain(), 0
	whole.NumChildren = thrift.New[int32](2)
	v.walk(func(*Node) { elements++ })
	members := written.Schema[len(written.Schema)-2:]
	c.footer.Schema = slices.Replace(c.footer.Schema, v.position, v.position+elements, whole, members[0], members[1])
	for i := range c.footer.RowGroups {
		chunks := written.RowGroups[i].Columns
		for j := range chunks {
			chunks[j] = format.ColumnChunk{MetaData: chunks[j].MetaData}
			chunks[j].MetaData.DataPageOffset += start
		}
		group := &c.footer.RowGroups[i]
		group.Columns = slices.Replace(group.Columns, v.leaf, v.leaf+len(v.Leaves()), chunks...)
	}
	return nil
}

// view opens the copy as a file that has only one variant, inside plain groups. So the library meets neither the holes
// of a sparse copy nor a type that it does not know.
func (c *amendment) view(v *Node, element func(*Node) format.SchemaElement) (*parquet.File, error) {
	footer := format.FileMetaData{Version: c.footer.Version, NumRows: c.footer.NumRows}
	v.walk(func(n *Node) { footer.Schema = append(footer.Schema, element(n)) })
	footer.Schema[0].LogicalType = format.LogicalType{Value: &format.VariantType{}}
	for n := v.parent; n != nil; n = n.parent {
		footer.Schema = slices.Insert(footer.Schema, 0, format.SchemaElement{Name: n.Name, RepetitionType: n.RepetitionType, NumChildren: thrift.New[int32](1)})
	}
	footer.Schema[0].RepetitionType = thrift.New(format.Required) // some writers call the root repeated
	leaves := len(v.Leaves())
	for _, group := range c.footer.RowGroups {
		footer.RowGroups = append(footer.RowGroups, format.RowGroup{Columns: group.Columns[v.leaf : v.leaf+leaves], NumRows: group.NumRows})
	}
	if err := cmp.Or(WriteFooter(c, &footer), c.out.Flush()); err != nil {
		return nil, err
	}
	return parquet.OpenFile(c.copy, c.size, parquet.SkipMagicBytes(true), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
}

// wholeSchema is that of a view, with the variant not shredded.
func wholeSchema(v *Node) *parquet.Schema {
	node := parquet.Variant()
	for n := v; n.parent != nil; n = n.parent {
		switch n.RepetitionType.V {
		case format.Optional:
			node = parquet.Optional(node)
		case format.Repeated:
			node = parquet.Repeated(node)
		default:
		}
		node = parquet.Group{n.Name: node}
	}
	return parquet.NewSchema("schema", node)
}
