package bind

import (
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// lackingFunctions exist in Databricks, but not here. Some have advice on what to use.
var lackingFunctions = func() map[string]string {
	lacking := map[string]string{
		"monotonically_increasing_id": "Use row_number() OVER (), or an identity column.",
		"cloud_files":                 "Use read_files('location').",
	}
	for name := range strings.FieldsSeq(`aes_decrypt aes_encrypt bitmap_and_agg bitmap_bit_position bitmap_bucket_number bitmap_construct_agg
		bitmap_count bitmap_or_agg collation count_min_sketch current_metastore current_version from_xml hll_sketch_agg
		hll_sketch_estimate hll_union hll_union_agg input_file_block_length input_file_block_start
		java_method randstr reflect schema_of_json_agg schema_of_variant_agg schema_of_xml secret sentences session_window shuffle
		spark_partition_id time_diff time_trunc to_time to_xml try_aes_decrypt try_reflect try_to_time uniform xpath xpath_boolean
		xpath_double xpath_float xpath_int xpath_long xpath_number xpath_short xpath_string`) {
		lacking[name] = ""
	}
	return lacking
}()

// lackingFunction returns the error for a function that is not in the table although Databricks has it, or nil.
func lackingFunction(name string) error {
	if advice, ok := lackingFunctions[name]; ok {
		return sqlerr.Unsupported("the function %s", name).WithHint("%s", advice)
	}
	return nil
}

// unknownColumn is the error for a name that no table in reach has.
func (s *site) unknownColumn(name ast.Name) *sqlerr.Error {
	last := name.Last()
	err := sqlerr.New(sqlerr.UndefinedColumn, `column "%s" does not exist`, last.Name)
	if len(name) > 1 {
		err = sqlerr.New(sqlerr.UndefinedColumn, "column %s does not exist", name)
	}
	for level := s; level != nil; level = level.outer {
		for _, c := range level.scope.Columns() {
			if isSlip(last.Name, c.Name) {
				return err.WithHint(`Perhaps you meant to reference the column "%s".`, level.scope.label(c))
			}
		}
	}
	if len(name) == 1 && last.Quoted && s.env.Dialect == ast.Postgres {
		return err.WithHint("If it is meant as a string, write it in single quotes, or SET deltad.dialect = 'spark'.")
	}
	return err
}

// isSlip reports whether two names differ only in their word breaks, in one letter, or in the order of two.
func isSlip(written, name string) bool {
	squeeze := strings.NewReplacer("_", "", " ", "", "-", "")
	a, b := []rune(squeeze.Replace(strings.ToLower(written))), []rune(squeeze.Replace(strings.ToLower(name)))
	if min(len(a), len(b)) < 3 {
		return false
	}
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return max(len(a), len(b)) <= 1 || len(b) == 2 && slices.Equal(a, []rune{b[1], b[0]})
}
