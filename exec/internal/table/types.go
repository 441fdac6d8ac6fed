// Package table is the bridge between a Delta table and SQL: column types, partition values, keys, scans, and the
// conditions that let a scan skip files. It does no I/O.
package table

import (
	"slices"
	"strings"

	"deltad/deltalog"
	"deltad/internal/memo"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

const (
	// declaredTypeKey is the field metadata that names a type which Delta stores as another: as a string, a long, or arrays of arrays.
	declaredTypeKey = "deltad.type"
	// numericKey marks a decimal that was declared without digits, by one of the two words after it.
	numericKey                   = "deltad.numeric"
	exactNumeric, unsizedNumeric = "exact", "unsized"
)

var deltaKinds = map[types.Kind]deltalog.Kind{
	types.Bool: deltalog.Boolean, types.TinyInt: deltalog.Byte, types.SmallInt: deltalog.Short,
	types.Int: deltalog.Integer, types.BigInt: deltalog.Long, types.Real: deltalog.Float, types.Double: deltalog.Double,
	types.Decimal: deltalog.Decimal, types.Text: deltalog.String, types.Binary: deltalog.Binary,
	types.Date: deltalog.Date, types.Timestamp: deltalog.TimestampNTZ, types.TimestampTZ: deltalog.Timestamp,
	types.Array: deltalog.Array, types.Map: deltalog.Map, types.Struct: deltalog.Struct,
	types.Variant: deltalog.Variant, types.Void: deltalog.Void,
}

var sqlKinds = func() map[deltalog.Kind]types.Kind {
	kinds := map[deltalog.Kind]types.Kind{}
	for sql, delta := range deltaKinds {
		kinds[delta] = sql
	}
	return kinds
}()

// Column is a column of a table.
type Column struct {
	deltalog.Field
	// SQL is the type as it was declared.
	SQL       types.Type
	Partition bool
}

// Columns returns the columns of a table.
func Columns(m *deltalog.Metadata) []Column {
	cols := make([]Column, len(m.Schema.Fields))
	for i, f := range m.Schema.Fields {
		partition := slices.ContainsFunc(m.PartitionColumns, func(p string) bool { return strings.EqualFold(p, f.Name) })
		cols[i] = Column{Field: f, SQL: TypeOf(f), Partition: partition}
	}
	return cols
}

// These read the texts in a table's definition, which every statement on the table needs.
var (
	ParseRule    = memo.Of(func(text string) (ast.Expr, error) { return parser.ParseExpr(text, ast.Spark) })
	ParseWritten = memo.Of(func(text string) (ast.Expr, error) { return parser.ParseExpr(text, ast.Postgres) })
	parseType    = memo.Of(func(text string) (types.Type, error) { return parser.ParseType(text, ast.Spark) })
)

// TypeOf returns the declared type of a field.
func TypeOf(f deltalog.Field) types.Type { return withEnum(f, builtInTypeOf(f)) }

func builtInTypeOf(f deltalog.Field) types.Type {
	t := fromDelta(f.Type, func(f deltalog.Field) types.Field {
		return types.Field{Name: f.Name, Type: TypeOf(f), NotNull: !f.Nullable, Comment: f.Comment()}
	})
	if note := f.Text(numericKey); note != "" {
		leaf := &t
		for leaf.Elem != nil {
			leaf = leaf.Elem
		}
		if leaf.Kind == types.Decimal {
			leaf.Exact, leaf.Unsized = true, note == unsizedNumeric
		}
	}
	for _, text := range [...]string{f.Text(declaredTypeKey), f.CharVarchar()} {
		if text == "" {
			continue
		}
		// Another engine may have changed the type and left the note, so the note only ever refines what is stored.
		if declared, err := parseType(text); err == nil {
			if t.Kind == types.BigInt && declared.IsInteger() { // it is, or was, an identity
				return declared
			}
			return refine(t, declared)
		}
	}
	return t
}

func refine(t, declared types.Type) types.Type {
	switch {
	case t.Kind == types.Text && storedAsString(declared):
		return declared
	case t.Kind != declared.Kind:
	case t.Kind == types.Array:
		elem := refine(*t.Elem, *declared.Elem)
		elem.Dimension = declared.IsMatrix() && elem.Kind == types.Array
		return types.ArrayOf(elem)
	case t.Kind == types.Map:
		return types.MapOf(refine(*t.Key, *declared.Key), refine(*t.Elem, *declared.Elem))
	case t.Kind == types.Struct:
		for i, f := range t.Fields {
			if j := plan.FieldIndex(declared, f.Name); j >= 0 {
				t.Fields[i].Type = refine(f.Type, declared.Fields[j].Type)
			}
		}
	}
	return t
}

// StoredType returns the type of a field in the data files.
func StoredType(f deltalog.Field, mode deltalog.ColumnMapping) types.Type {
	return fromDelta(f.Type, func(f deltalog.Field) types.Field {
		return types.Field{Name: f.PhysicalName(mode), Type: StoredType(f, mode)}
	})
}

func fromDelta(t deltalog.Type, field func(deltalog.Field) types.Field) types.Type {
	out := types.Type{Kind: sqlKinds[t.Kind], Precision: t.Precision, Scale: t.Scale}
	if t.Key != nil {
		out.Key = new(fromDelta(*t.Key, field))
	}
	if t.Element != nil {
		out.Elem = new(fromDelta(*t.Element, field))
	}
	for _, f := range t.Fields {
		out.Fields = append(out.Fields, field(f))
	}
	return out
}

func storedAsString(t types.Type) bool {
	switch t.Kind {
	case types.Text, types.Varchar, types.Char, types.UUID, types.JSON, types.JSONB, types.Time, types.Interval, types.Unknown:
		return true
	default:
		return t.IsTextual()
	}
}

// NewField returns a nullable field of a SQL type.
func NewField(name string, t types.Type) (deltalog.Field, error) {
	f := deltalog.Field{Name: name, Nullable: true}
	var err error
	if f.Type, err = toDelta(name, t); err != nil {
		return f, err
	}
	SetDeclaredType(&f, t)
	return f, nil
}

// SetDeclaredType notes on a field what its type says beyond Delta's. The fields of a struct carry their own notes.
func SetDeclaredType(f *deltalog.Field, t types.Type) {
	limited := func(t types.Type) bool { return t.Length > 0 }
	special := func(t types.Type) bool {
		return storedAsString(t) && t.Kind != types.Text && t.Kind != types.Unknown && !t.IsEnum() && t.Length == 0
	}
	var charVarchar, declared string
	if hasLeaf(t, limited) {
		charVarchar = spell(t, limited)
	}
	if n, elem := t.Dimensions(); n > 1 {
		declared = spell(elem, storedAsString) + strings.Repeat("[]", n)
	} else if hasLeaf(t, special) {
		declared = spell(t, storedAsString)
	}
	if f.Type.Kind == deltalog.Long && t.Kind != types.BigInt {
		declared = t.Spark()
	} else if t.Alias == types.Tid {
		declared = t.Name()
	}
	f.SetCharVarchar(charVarchar)
	f.SetText(declaredTypeKey, declared)
	var numeric string
	if t = Innermost(t); t.Unsized {
		numeric = unsizedNumeric
	} else if t.Exact {
		numeric = exactNumeric
	}
	f.SetText(numericKey, numeric)
	setNote(f, enumKey, t.Defined)
}

// Innermost returns the type of the elements or values in t, at any depth of arrays and maps, or else t.
func Innermost(t types.Type) types.Type {
	for t.Elem != nil {
		t = *t.Elem
	}
	return t
}

// mapLeaves returns t with each primitive type in it changed.
func mapLeaves(t types.Type, change func(types.Type) types.Type) types.Type {
	if !t.IsNested() {
		return change(t)
	}
	if t.Key != nil {
		t.Key = new(mapLeaves(*t.Key, change))
	}
	if t.Elem != nil {
		t.Elem = new(mapLeaves(*t.Elem, change))
	}
	t.Fields = slices.Clone(t.Fields)
	for i, f := range t.Fields {
		t.Fields[i].Type = mapLeaves(f.Type, change)
	}
	return t
}

func hasLeaf(t types.Type, match func(types.Type) bool) bool {
	return match(t) || t.Key != nil && hasLeaf(*t.Key, match) || t.Elem != nil && hasLeaf(*t.Elem, match)
}

// spell writes a type as Spark does, with "string" for the types stored as strings that keep does not match.
func spell(t types.Type, keep func(types.Type) bool) string {
	switch {
	case t.Kind == types.Array:
		return "array<" + spell(*t.Elem, keep) + ">"
	case t.Kind == types.Map:
		return "map<" + spell(*t.Key, keep) + "," + spell(*t.Elem, keep) + ">"
	case t.Kind == types.Struct:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = QuoteName(f.Name) + ":" + spell(f.Type, keep)
		}
		return "struct<" + strings.Join(fields, ",") + ">"
	case storedAsString(t) && !keep(t):
		return "string"
	case t.Kind == types.Varchar && t.Length == 0:
		return "varchar"
	}
	return t.Spark()
}

func toDelta(column string, t types.Type) (deltalog.Type, error) {
	if err := t.CheckResolved(); err != nil {
		return deltalog.Type{}, err
	} else if t.Key != nil && t.Key.Holds(types.Type.IsEnum) {
		return deltalog.Type{}, sqlerr.Unsupported("an enum as the key of a map in a column")
	}
	if storedAsString(t) {
		return deltalog.Type{Kind: deltalog.String}, nil
	}
	kind, ok := deltaKinds[t.Kind]
	if !ok || t.Kind == types.Void {
		return deltalog.Type{}, sqlerr.New(sqlerr.InvalidTableDefinition, "column %q cannot have type %s", column, t.Name()).
			WithHint("Cast it to a type that a table can hold.")
	}
	out := deltalog.Type{Kind: kind, Precision: t.Precision, Scale: t.Scale, ContainsNull: t.Elem != nil}
	for _, part := range [...]struct {
		from *types.Type
		to   **deltalog.Type
	}{{t.Key, &out.Key}, {t.Elem, &out.Element}} {
		if part.from != nil {
			converted, err := toDelta(column, *part.from)
			if err != nil {
				return out, err
			}
			*part.to = &converted
		}
	}
	for _, member := range t.Fields {
		f, err := NewField(member.Name, member.Type)
		if err != nil {
			return out, err
		}
		f.Nullable = !member.NotNull
		f.SetComment(member.Comment)
		out.Fields = append(out.Fields, f)
	}
	return out, nil
}

// QuoteName writes a name so that both dialects read it back.
func QuoteName(name string) string { return parser.Quote(name, "`") }

// QuoteNames joins names that QuoteName wrote.
func QuoteNames(names []string, separator string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = QuoteName(name)
	}
	return strings.Join(quoted, separator)
}

// PartOf returns what lies inside the arrays and maps of t at a path, which must exist, to edit in place.
// It copies the types on the way, since they may be shared.
func PartOf(t *types.Type, path []string) *types.Type {
	for _, name := range path {
		part := &t.Elem
		if strings.EqualFold(name, "key") {
			part = &t.Key
		}
		*part = new(**part)
		t = *part
	}
	return t
}

// Widen gives a field of m, or a part of it, a wider type.
func Widen(m *deltalog.Metadata, f *deltalog.Field, path []string, to types.Type) error {
	declared := TypeOf(*f)
	stored, err := toDelta(f.Name, to)
	if err == nil {
		err = m.WidenPart(f, path, stored)
	}
	if err == nil {
		*PartOf(&declared, path) = to
		SetDeclaredType(f, declared)
	}
	return err
}

// IntegerRange returns the least and the greatest value of an integer type.
func IntegerRange(t types.Type) (least, most int64) {
	most = 1<<(8<<(t.Kind-types.TinyInt)-1) - 1
	return -most - 1, most
}
