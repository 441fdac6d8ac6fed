package parquetfile

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"deltad/internal/sql/types"
	"deltad/internal/variant"
)

const maxDepth = 1000

// Node is a group or a leaf of a file's schema.
type Node struct {
	format.SchemaElement
	Children []*Node

	parent *Node
	// position is its place in the footer's list, and leaf that of its first leaf among the leaves.
	position, leaf int
	// odd is set if the node, or one below it, misleads the engine or is too wide for it.
	odd bool
	// holdsShredded is set if the node, or one below it, IsShredded.
	holdsShredded bool
}

var schemas, _ = lru.New[string, *Node](256) // it fails only for a size below 1

func schemaOf(elements []format.SchemaElement) (*Node, error) {
	key, err := thrift.Marshal(new(thrift.CompactProtocol), elements)
	if err != nil {
		return nil, err
	}
	if root, ok := schemas.Get(string(key)); ok {
		return root, nil
	}
	b := treeBuilder{elements: elements}
	root := b.next(nil, 0)
	if root == nil {
		return nil, errors.New("the schema is incomplete")
	}
	if earlier, ok, _ := schemas.PeekOrAdd(string(key), root); ok {
		return earlier, nil
	}
	return root, nil
}

type treeBuilder struct {
	elements      []format.SchemaElement
	taken, leaves int
}

func (b *treeBuilder) next(parent *Node, depth int) *Node {
	if b.taken == len(b.elements) || depth > maxDepth {
		return nil
	}
	n := &Node{SchemaElement: b.elements[b.taken], parent: parent, position: b.taken, leaf: b.leaves}
	n.Name = strings.Clone(n.Name) // it points into the whole footer
	if b.taken++; n.isLeaf() {
		b.leaves++
	}
	for range n.NumChildren.V {
		child := b.next(n, depth+1)
		if child == nil {
			return nil
		}
		n.Children, n.odd, n.holdsShredded = append(n.Children, child), n.odd || child.odd, n.holdsShredded || child.holdsShredded
	}
	n.holdsShredded = n.holdsShredded || n.IsShredded()
	n.odd = n.odd || n.misleads() || n.isTooWide()
	return n
}

func (n *Node) isLeaf() bool { return n.parent != nil && n.NumChildren.V <= 0 }

// Leaves returns the leaves below a node in order, or the leaf itself.
func (n *Node) Leaves() (leaves []*Node) {
	n.walk(func(n *Node) {
		if n.isLeaf() {
			leaves = append(leaves, n)
		}
	})
	return leaves
}

func (n *Node) walk(visit func(*Node)) {
	visit(n)
	for _, child := range n.Children {
		child.walk(visit)
	}
}

// Child returns the member of a name, whatever its case, or nil.
func (n *Node) Child(name string) *Node {
	if i := slices.IndexFunc(n.Children, func(c *Node) bool { return strings.EqualFold(c.Name, name) }); i >= 0 {
		return n.Children[i]
	}
	return nil
}

// Parent returns the group that a node is in.
func (n *Node) Parent() *Node { return n.parent }

func (n *Node) is(t deprecated.ConvertedType) bool {
	return n.ConvertedType.Valid && n.ConvertedType.V == t
}

// Digits returns the precision and scale of a decimal, and zeros for anything else.
func (n *Node) Digits() (precision, scale int) {
	if d, ok := n.LogicalType.Value.(*format.DecimalType); ok {
		return int(d.Precision), int(d.Scale)
	} else if n.is(deprecated.Decimal) {
		return int(n.Precision.V), int(n.Scale.V)
	}
	return 0, 0
}

// isTooWide is true for a decimal that the engine would read as a double.
func (n *Node) isTooWide() bool {
	precision, _ := n.Digits()
	return precision > types.MaxPrecision
}

var physicalKinds = map[format.Type]types.Kind{
	format.Boolean: types.Bool, format.Int32: types.Int, format.Int64: types.BigInt, format.Int96: types.TimestampTZ,
	format.Float: types.Real, format.Double: types.Double, format.ByteArray: types.Binary, format.FixedLenByteArray: types.Binary,
}

// Kind returns roughly what a leaf holds: integers go by their physical width. It is Unknown for the rarer types, and for
// a group. INT96 is how Spark writes instants.
func (n *Node) Kind() types.Kind {
	if precision, _ := n.Digits(); precision > 0 {
		return types.Decimal
	}
	switch l := n.LogicalType.Value.(type) {
	case *format.StringType:
		return types.Text
	case *format.DateType:
		return types.Date
	case *format.TimestampType:
		if l.IsAdjustedToUTC {
			return types.TimestampTZ
		}
		return types.Timestamp
	case *format.IntType, nil:
	default:
		return types.Unknown
	}
	switch {
	case !n.isLeaf():
		return types.Unknown
	case n.is(deprecated.UTF8), n.is(deprecated.Json), n.is(deprecated.Enum):
		return types.Text
	case n.is(deprecated.Date):
		return types.Date
	case n.is(deprecated.TimestampMicros), n.is(deprecated.TimestampMillis):
		return types.TimestampTZ
	}
	return physicalKinds[n.Type.V]
}

func (n *Node) marksVariant() bool {
	_, ok := n.LogicalType.Value.(*format.VariantType)
	return ok
}

// IsVariant reports whether a group is a variant that is not shredded. Not every writer marks one, but then both of its
// members are required.
func (n *Node) IsVariant() bool {
	fits := func(name string) bool {
		member := n.Child(name)
		return member != nil && member.Kind() == types.Binary && (n.marksVariant() || member.RepetitionType.V == format.Required)
	}
	return n.parent != nil && len(n.Children) == 2 && fits(variant.ValueField) && fits(variant.MetadataField)
}

// misleads reports whether the engine would take a node for something else. In a variant that is marked it would take
// JSON's null for SQL's, and it finds no column whose name is empty.
func (n *Node) misleads() bool { return n.marksVariant() || n.Name == "" && n.parent != nil }

// plain returns the element as a copy for the engine has it.
func (n *Node) plain() format.SchemaElement {
	element := n.SchemaElement
	if n.marksVariant() {
		element.LogicalType = format.LogicalType{}
	}
	if n.Name == "" && n.parent != nil {
		element.Name = "_c" + strconv.Itoa(slices.Index(n.parent.Children, n))
	}
	return element
}
