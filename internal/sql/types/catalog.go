package types

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"deltad/internal/sqlerr"
)

// Alias makes a type one of PostgreSQL's catalog types. These have their own name and identity on the wire, and
// otherwise behave as the type under them.
type Alias uint8

// The catalog types.
const (
	NoAlias Alias = iota
	Oid
	Xid
	Name
	QuotedChar
	NodeTree
	ACLItem
	Int2Vector
	OidVector
	RegClass
	RegType
	RegProc
	RegProcedure
	RegNamespace
	RegRole
	// Tid is a row's address: its block in the upper bits, and its place there in the lower sixteen.
	Tid
)

// NameLength is where PostgreSQL cuts a value of type name short. The names of objects here may be longer.
const NameLength = 63

var aliases = [...]struct {
	kindInfo
	kind Kind
}{
	Oid:          {kindInfo{postgres: "oid", oid: 26, arrayOID: 1028, size: 4}, BigInt},
	Xid:          {kindInfo{postgres: "xid", oid: 28, arrayOID: 1011, size: 4}, BigInt},
	Name:         {kindInfo{postgres: "name", oid: 19, arrayOID: 1003, size: 64}, Text},
	QuotedChar:   {kindInfo{postgres: `"char"`, oid: 18, arrayOID: 1002, size: 1}, Text},
	NodeTree:     {kindInfo{postgres: "pg_node_tree", oid: 194, arrayOID: 1009, size: -1}, Text},
	ACLItem:      {kindInfo{postgres: "aclitem", oid: 1033, arrayOID: 1034, size: 12}, Text},
	Int2Vector:   {kindInfo{postgres: "int2vector", oid: 22, arrayOID: 1006, size: -1}, Array},
	OidVector:    {kindInfo{postgres: "oidvector", oid: 30, arrayOID: 1013, size: -1}, Array},
	RegClass:     {kindInfo{postgres: "regclass", oid: 2205, arrayOID: 2210, size: 4}, Reg},
	RegType:      {kindInfo{postgres: "regtype", oid: 2206, arrayOID: 2211, size: 4}, Reg},
	RegProc:      {kindInfo{postgres: "regproc", oid: 24, arrayOID: 1008, size: 4}, Reg},
	RegProcedure: {kindInfo{postgres: "regprocedure", oid: 2202, arrayOID: 2207, size: 4}, Reg},
	RegNamespace: {kindInfo{postgres: "regnamespace", oid: 4089, arrayOID: 4090, size: 4}, Reg},
	Tid:          {kindInfo{postgres: "tid", oid: 27, arrayOID: 1010, size: 6}, BigInt},
	RegRole:      {kindInfo{postgres: "regrole", oid: 4096, arrayOID: 4097, size: 4}, Reg},
}

// Type returns the catalog type.
func (a Alias) Type() Type {
	t := Type{Kind: aliases[a].kind, Alias: a}
	switch a {
	case Int2Vector:
		t.Elem = new(Of(SmallInt))
	case OidVector:
		t.Elem = new(Oid.Type())
	default:
	}
	return t
}

// CatalogType returns the catalog type of a name.
func CatalogType(name string) (Type, bool) {
	for a := Oid; int(a) < len(aliases); a++ {
		if aliases[a].postgres == name {
			return a.Type(), true
		}
	}
	return Type{}, false
}

func catalogTypeOf(oid uint32) (Type, bool) {
	for a := Oid; int(a) < len(aliases); a++ {
		switch oid {
		case aliases[a].oid:
			return a.Type(), true
		case aliases[a].arrayOID:
			return ArrayOf(a.Type()), true
		}
	}
	return Type{}, false
}

func (t Type) info() kindInfo {
	if t.Alias != NoAlias {
		return aliases[t.Alias].kindInfo
	}
	if t.IsEnum() {
		return t.Defined.info()
	}
	if t.Record {
		return kindInfo{postgres: "record", oid: 2249, arrayOID: 2287, size: -1}
	}
	return kinds[t.Kind]
}

// IsVector reports whether t is int2vector or oidvector: an array that counts from 0 and is written with blanks.
func (t Type) IsVector() bool { return t.Alias == Int2Vector || t.Alias == OidVector }

// RegDigits is the length of the OID with which the Text of a Reg starts. The object's name follows, so values sort
// by OID and can be shown without the catalog.
const RegDigits = 10

// RegText returns the Text of a Reg.
func RegText(oid uint32, name string) string { return fmt.Sprintf("%0*d%s", RegDigits, oid, name) }

// SplitReg undoes RegText.
func SplitReg(text string) (oid uint32, name string) {
	n, _ := strconv.ParseUint(text[:RegDigits], 10, 32)
	return uint32(n), text[RegDigits:]
}

// parseOid reads a negative number as PostgreSQL does, as the same 32 bits.
func parseOid(text string, t Type) (Value, error) {
	v, err := parseInteger(text, t)
	if err == nil && (v.Int < math.MinInt32 || v.Int > math.MaxUint32) {
		return Value{}, sqlerr.New(sqlerr.NumericValueOutOfRange, `value "%s" is out of range for type %s`, text, t.Name())
	}
	v.Int &= math.MaxUint32
	return v, err
}

func parseVector(text string, t Type) (Value, error) {
	v := Value{Type: t}
	for word := range strings.FieldsSeq(text) {
		elem, err := Parse(word, *t.Elem, nil)
		if err != nil {
			return Value{}, err
		}
		v.Elems = append(v.Elems, elem)
	}
	return v, nil
}

// TidOffsetBits is how many bits of a Tid hold the place in the block.
const TidOffsetBits = 16

// tidPattern ignores what stands around the brackets, as PostgreSQL does. Some clients leave quotes there.
var tidPattern = regexp.MustCompile(`^[^()]*\(\s*(\d+),\s*(\d+)\)`)

func parseTid(text string, t Type) (Value, error) {
	if m := tidPattern.FindStringSubmatch(text); m != nil {
		block, badBlock := strconv.ParseUint(m[1], 10, 32)
		offset, badOffset := strconv.ParseUint(m[2], 10, TidOffsetBits)
		if badBlock == nil && badOffset == nil {
			return Value{Type: t, Int: int64(block)<<TidOffsetBits | int64(offset)}, nil
		}
	}
	return Value{}, invalidText(text, t)
}
