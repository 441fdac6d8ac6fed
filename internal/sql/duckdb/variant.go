package duckdb

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"strings"

	"deltad/internal/sql/plan"
	"deltad/internal/variant"
)

// A variant's bytes pass through the engine as the text "!METADATA!VALUE", in hexadecimal, which no JSON is like.
const bytesMark = "!"

var (
	variantToJSON      = InGo(decodeVariant(false))
	variantToExactJSON = InGo(decodeVariant(true))
	variantFromJSON    = InGo(func(args []string) (string, bool, error) {
		metadata, value, err := variant.FromJSON(args[0])
		return bytesMark + hex.EncodeToString(metadata) + bytesMark + hex.EncodeToString(value), true, err
	})
)

func decodeVariant(exact bool) func([]string) (string, bool, error) {
	return func(args []string) (string, bool, error) {
		metadata, metadataErr := hex.DecodeString(args[0])
		value, valueErr := hex.DecodeString(args[1])
		text, err := variant.ToJSON(metadata, value, exact)
		return text, true, cmp.Or(metadataErr, valueErr, err)
	}
}

// readVariant converts the struct that a file holds.
func readVariant(sql string, form plan.VariantForm) string {
	member := func(name string) string { return "hex(struct_extract(" + sql + ", " + quote(name) + "))" }
	metadata, value := member(variant.MetadataField), member(variant.ValueField)
	switch form {
	case plan.VariantBytes:
		return "(" + strings.Join([]string{quote(bytesMark), metadata, quote(bytesMark), value}, " || ") + ")"
	case plan.VariantExactJSON:
		return variantToExactJSON(metadata, value)
	default:
		return variantToJSON(metadata, value)
	}
}

// writeVariant converts any form of a variant to the struct that a file holds.
func (p *printer) writeVariant(sql string) string {
	return fmt.Sprintf("list_transform([string_split(CASE WHEN starts_with(%[1]s, %[2]s) THEN %[1]s ELSE %[3]s END, %[2]s)], "+
		"lambda %[4]s: CASE WHEN %[4]s IS NOT NULL THEN {'%[5]s': unhex(%[4]s[3]), '%[6]s': unhex(%[4]s[2])} END)[1]",
		sql, quote(bytesMark), variantFromJSON(sql), p.fresh("e"), variant.ValueField, variant.MetadataField)
}
