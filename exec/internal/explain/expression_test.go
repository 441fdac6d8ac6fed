package explain

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyGeneratedNamesAreReplaced(t *testing.T) {
	s := scope{
		column: func(name string) (output, bool) { return output{text: "price"}, name == "v2" },
		inputs: []output{{text: "id"}},
	}
	for engine, user := range map[string]string{
		"(t1.v2 > #0)":                             "(price > id)",
		"(#1 = #[3.1])":                            "(?column? = ?column?)",
		"(v2 = 'v2 '' (#0')":                       "(price = 'v2 '' (#0')",
		"struct_pack(v2 := (v2).v2)":               "struct_pack(v2 := (price).v2)",
		"__internal_compress_string_uinteger(v2)":  "price",
		"deltad_double('*', v2, f(1, 2))":          "(price * f(1, 2))",
		"deltad_callback('7', deltad_sized(v2))":   "builtin(price)",
		`COALESCE(v2, "error"(('a, b' || v2)), 1)`: "COALESCE(price, error(), 1)",
		"unclosed(['":                              "unclosed(['])",
	} {
		assert.Equal(t, user, s.output(parse(engine)).text)
	}
}

func TestPositionsInDoubtAreNotNamed(t *testing.T) {
	both := yield{columns: []output{{text: "a"}, {text: "b"}}}
	assert.Len(t, both.readBy("#0"), 2)
	assert.Empty(t, both.orFewer().readBy("#0"), "it is b if a was left out")
	assert.Len(t, both.orFewer().readBy("#0", "#1"), 2)
	assert.Empty(t, yield{}.beside(both).readBy("#1"))
}
