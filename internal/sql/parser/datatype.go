package parser

import (
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// typeUse is where a type is written, which decides what TIMESTAMP means.
type typeUse uint8

const (
	inColumn typeUse = iota
	inCast
	inTable // as inColumn, but the table's rules may say otherwise
)

var plainTypes = map[string]types.Kind{
	"boolean": types.Bool, "bool": types.Bool,
	"tinyint": types.TinyInt, "byte": types.TinyInt,
	"smallint": types.SmallInt, "short": types.SmallInt, "int2": types.SmallInt,
	"int": types.Int, "integer": types.Int, "int4": types.Int,
	"bigint": types.BigInt, "long": types.BigInt, "int8": types.BigInt,
	"real": types.Real, "float4": types.Real, "float8": types.Double,
	"text": types.Text, "string": types.Text, "binary": types.Binary, "bytea": types.Binary, "date": types.Date,
	"uuid": types.UUID, "json": types.JSON, "jsonb": types.JSONB, "variant": types.Variant, "void": types.Void,
	"inet": types.Inet, "cidr": types.Cidr, "citext": types.Citext, "jsonpath": types.JSONPath, "tsvector": types.TSVector, "refcursor": types.Text,
}

// standardDomains are the types of information_schema.
var standardDomains = map[string]types.Type{
	"sql_identifier": types.Name.Type(), "cardinal_number": types.Of(types.Int), "character_data": types.Of(types.Varchar),
	"yes_or_no": types.Of(types.Varchar), "time_stamp": types.Of(types.TimestampTZ),
}

// compoundTypes are the first words of the types that may have more to them.
var compoundTypes = words(`double float decimal numeric dec varchar bpchar char character nchar time timestamp
	timestamptz timestamp_ltz timestamp_ntz interval array map struct`)

func startsType(t *token) bool {
	_, plain := plainTypes[t.key]
	return plain || compoundTypes.has(t.key)
}

// lackingTypes exist in PostgreSQL or Databricks, but not here.
var lackingTypes = words(`regoper regoperator regconfig
	regdictionary regcollation xid8 cid pg_lsn record unknown
	timetz money bit varbit macaddr macaddr8
	xml tsquery point line lseg box path polygon circle int4range int8range numrange tsrange tstzrange
	daterange geometry geography object`)

func (p *parser) dataType(use typeUse) types.Type {
	p.descend()
	defer p.ascend()
	t := p.baseType(use)
	if p.accept("array") && !p.is("[") {
		return types.ArrayOf(t)
	}
	for dimensions := 0; p.is("["); dimensions++ {
		if p.nesting+dimensions > p.maxNesting {
			failTooComplex(p.pos(), p.maxNesting)
		}
		p.inside("[", func() {
			if !p.done() {
				p.integer() // PostgreSQL ignores the size too
			}
		})
		if dimensions == 0 {
			t = types.ArrayOf(t)
		} else {
			t = types.Stacked(t)
		}
	}
	return t
}

func (p *parser) baseType(use typeUse) types.Type {
	name := p.name()
	id := name.Last()
	word := fold(id.Name)
	ofExtension := word == "citext" // which may have been created in any schema
	if schema := fold(name[0].Name); !ofExtension && (len(name) > 2 || len(name) == 2 && schema != "pg_catalog" && schema != "information_schema") {
		word = ""
	}
	element, isArray := strings.CutPrefix(word, "_")
	if element == "char" && (id.Quoted || isArray || len(name) > 1) {
		element = `"char"`
	}
	p.beyondPostgres = p.beyondPostgres || sparkTypes.has(element) || element == "double" && !p.is("precision")
	t, ok := p.namedType(element, use)
	switch {
	case ok && isArray:
		return types.ArrayOf(t)
	case lackingTypes.has(element):
		fail(id.Pos, sqlerr.Unsupported("the type %s", word))
	case !ok:
		return types.Type{Defined: &types.Defined{Written: name.Parts()}}
	}
	return t
}

// namedType reads what follows the first word of a type.
func (p *parser) namedType(word string, use typeUse) (types.Type, bool) {
	switch word {
	case "double":
		p.accept("precision")
		return types.Of(types.Double), true
	case "float":
		return p.floatType(), true
	case "decimal", "numeric", "dec":
		return p.decimalType(use), true
	case "varchar":
		return p.stringType(types.Varchar, 0), true
	case "bpchar":
		return p.stringType(types.Char, 0), true
	case "char", "character", "nchar":
		if p.accept("varying") {
			return p.stringType(types.Varchar, 0), true
		}
		if p.peek().kind == stringToken { // CHAR 'abc' is not cut to one character
			return types.Of(types.Char), true
		}
		return p.stringType(types.Char, 1), true
	case "time", "timestamp", "timestamptz", "timestamp_ltz", "timestamp_ntz":
		return p.timeType(word, use), true
	case "interval":
		return p.intervalType(use), true
	case "array", "map", "struct":
		return p.nestedType(word, use), true
	}
	if t, ok := types.CatalogType(word); ok {
		return t, true
	}
	if t, ok := standardDomains[word]; ok {
		return t, true
	}
	kind, ok := plainTypes[word]
	return types.Of(kind), ok
}

// modifier reads a type's number in brackets, or returns the default.
func (p *parser) modifier(what string, least, most, otherwise int) int {
	if !p.is("(") {
		return otherwise
	}
	pos, n := p.pos(), bracketed(p, p.integer)
	if n < int64(least) || n > int64(most) {
		fail(pos, sqlerr.New(sqlerr.InvalidParameterValue, "%s must be between %d and %d", what, least, most))
	}
	return int(n)
}

func (p *parser) floatType() types.Type {
	const realBits, doubleBits = 24, 53
	bits := doubleBits
	if p.dialect == ast.Spark {
		bits = realBits
	}
	if p.modifier("precision for type float", 1, doubleBits, bits) <= realBits {
		return types.Of(types.Real)
	}
	return types.Of(types.Double)
}

func (p *parser) stringType(kind types.Kind, length int) types.Type {
	const maxLength = 10485760
	return types.Type{Kind: kind, Length: p.modifier("length for type "+types.Of(kind).Name(), 1, maxLength, length)}
}

func (p *parser) decimalType(use typeUse) types.Type {
	if !p.is("(") {
		if p.dialect == ast.Spark {
			return types.Type{Kind: types.Decimal, Precision: 10, Bare: use == inTable}
		}
		return types.BareDecimal()
	}
	pos := p.pos()
	var precision, scale int64
	p.inside("(", func() {
		if precision = p.integer(); p.accept(",") {
			scale = p.integer()
		}
	})
	switch {
	case use != inColumn && p.dialect == ast.Postgres && precision > types.MaxPrecision && precision <= postgresMaxPrecision && scale >= 0 && scale <= types.MaxPrecision/2+1:
		t := types.DecimalOf(types.MaxPrecision, int(scale)) // it rounds alike; a value that is too long fails
		if use == inTable {
			t.Declared = int(precision)
		}
		return t
	case precision < 1 || precision > types.MaxPrecision:
		fail(pos, sqlerr.New(sqlerr.InvalidParameterValue,
			"NUMERIC precision %d must be between 1 and %d", precision, types.MaxPrecision))
	case scale < 0 || scale > precision:
		fail(pos, sqlerr.New(sqlerr.InvalidParameterValue, "NUMERIC scale %d must be between 0 and precision %d", scale, precision))
	}
	return types.DecimalOf(int(precision), int(scale))
}

const postgresMaxPrecision = 1000

// secondsPrecision reads the (p) of a time type.
func (p *parser) secondsPrecision() {
	if p.is("(") {
		p.secondDigits = new(min(p.modifier("the precision of seconds", 0, 9, 0), types.SecondDigits))
	}
}

func (p *parser) castType(node *ast.Cast) {
	p.secondDigits = nil
	if node.Type = p.dataType(inCast); p.secondDigits != nil && *p.secondDigits < types.SecondDigits {
		node.SecondDigits = p.secondDigits
	}
}

// columnType reads the type of a table's column, and the precision of the times that it holds outside of any struct or map.
func (p *parser) columnType() (_ types.Type, secondDigits *int) {
	p.secondDigits = nil
	t := p.dataType(inTable)
	if t.Alias == types.Name { // Delta has no such type, but can keep its length
		t = types.Type{Kind: types.Varchar, Length: types.NameLength}
	}
	if t.Holds(func(t types.Type) bool { return t.Kind == types.Struct || t.Kind == types.Map }) {
		return t, nil
	}
	return t, p.secondDigits
}

func (p *parser) timeType(word string, use typeUse) types.Type {
	p.secondsPrecision()
	zoned := word == "timestamptz" || word == "timestamp_ltz" ||
		word == "timestamp" && (use != inCast || p.dialect == ast.Spark)
	switch {
	case word == "time" && p.is("with", "time", "zone"):
		p.unsupported("the type time with time zone")
	case word != "time" && word != "timestamp":
	case p.accept("without", "time", "zone"):
		zoned = false
	case p.accept("with", "time", "zone"), p.accept("with", "local", "time", "zone"):
		zoned = true
	case word == "timestamp" && use == inTable:
		return types.Type{Kind: types.TimestampTZ, Bare: true}
	}
	switch {
	case word == "time":
		return types.Of(types.Time)
	case zoned:
		return types.Of(types.TimestampTZ)
	}
	return types.Of(types.Timestamp)
}

func (p *parser) intervalType(use typeUse) types.Type {
	if p.dialect == ast.Spark {
		return p.sparkUnits().Type()
	}
	if !p.accept("day", "to", "second") && (use == inCast || !p.accept("year", "to", "month")) { // such a cast would drop the days
		p.refuse("the type INTERVAL ", intervalFields...)
	}
	p.secondsPrecision()
	return types.Of(types.Interval)
}

// acceptAngle takes one angle bracket off the front of an operator, since >> may close two types.
func (p *parser) acceptAngle(angle string) bool {
	t := p.peek()
	if t.kind != operatorToken || !strings.HasPrefix(t.key, angle) {
		return false
	}
	if t.key == angle {
		p.at++
	} else {
		t.key, t.start = t.key[1:], t.start+1
	}
	return true
}

func (p *parser) nestedType(word string, use typeUse) (t types.Type) {
	if !p.acceptAngle("<") {
		p.unexpected()
	}
	switch {
	case word == "array":
		t = types.ArrayOf(p.dataType(use))
	case word == "map":
		key := p.dataType(use)
		p.expect(",")
		t = types.MapOf(key, p.dataType(use))
	case p.peek().kind == operatorToken:
		t = types.StructOf()
	default:
		seen := wordSet{}
		t = types.StructOf(listOf(p, func() types.Field { return p.structField(use, seen) })...)
	}
	if !p.acceptAngle(">") {
		p.unexpected()
	}
	return t
}

func (p *parser) structField(use typeUse, seen wordSet) types.Field {
	name := p.label()
	if !seen.add(strings.ToLower(name.Name)) {
		fail(name.Pos, sqlerr.New(sqlerr.DuplicateColumn, `field "%s" specified more than once`, name.Name))
	}
	field := types.Field{Name: name.Name}
	p.accept(":")
	field.Type = p.dataType(use)
	for {
		switch {
		case p.accept("not", "null"):
			field.NotNull = true
		case p.accept("comment"):
			field.Comment = p.str()
		default:
			return field
		}
	}
}
