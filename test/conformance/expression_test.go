package conformance

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"deltad/test/harness"
)

// The ranks of the table "Operator Precedence" in PostgreSQL's manual, which DuckDB shares.
const (
	rankOr = iota
	rankAnd
	rankNot
	rankIs
	rankCompare
	rankLike
	rankOther
	rankAdd
	rankMultiply
	rankPower
	rankSign
	rankAtom
)

type kind byte

const (
	integer kind = 'i'
	boolean kind = 'b'
	text    kind = 's'
	float   kind = 'f'
)

// form is a way to make an expression. In its pattern, <i is an integer that needs no brackets at the form's own rank
// (the left of a left-associative operator), >i is one that needs a higher rank, and ?i is any; so for the other kinds.
type form struct {
	rank    int
	pattern string
}

var forms = map[kind][]form{
	integer: {
		{rankAdd, "<i + >i"}, {rankAdd, "<i - >i"}, {rankMultiply, "<i * >i"}, {rankMultiply, "<i / 3"},
		{rankMultiply, "<i % 5"}, {rankMultiply, "<i / nullif(?i, 0)"}, {rankMultiply, "<i % nullif(?i, 0)"},
		{rankOther, "<i & >i"}, {rankOther, "<i | >i"}, {rankOther, "<i & 63 << 2"}, {rankOther, "<i >> 1"},
		{rankSign, "- <i"}, {rankSign, "+ <i"}, {rankAtom, "<i::bigint"}, {rankAtom, "<b::int::bigint"},
		{rankAtom, "CASE WHEN ?b THEN ?i ELSE ?i END"}, {rankAtom, "coalesce(?i, ?i)"}, {rankAtom, "length(?s)::bigint"},
	},
	boolean: {
		{rankOr, "<b OR >b"}, {rankAnd, "<b AND >b"}, {rankOr, "<b OR >b"}, {rankAnd, "<b AND >b"}, {rankNot, "NOT <b"},
		{rankIs, ">b IS NULL"}, {rankIs, ">i IS NOT NULL"}, {rankIs, ">b IS TRUE"}, {rankIs, ">b IS NOT FALSE"},
		{rankIs, ">i IS DISTINCT FROM >i"}, {rankIs, ">b IS NOT DISTINCT FROM >b"},
		{rankCompare, ">i = >i"}, {rankCompare, ">i < >i"}, {rankCompare, ">i >= >i"}, {rankCompare, ">s <> >s"},
		{rankCompare, ">s <= >s"}, {rankCompare, ">b = >b"}, {rankCompare, ">b > >b"}, {rankCompare, ">f > >i"},
		{rankLike, ">i BETWEEN >i AND >i"}, {rankLike, ">i NOT BETWEEN >i AND >i"}, {rankLike, ">i IN (?i, ?i)"},
		{rankLike, ">i NOT IN (?i, 2)"}, {rankLike, ">s LIKE >s"}, {rankLike, ">s NOT ILIKE >s"},
	},
	text: {
		{rankOther, "<s || >s"}, {rankOther, "<s || >i"}, {rankOther, "<i || >s"}, {rankAtom, "<i::text"}, {rankAtom, "upper(?s)"},
	},
	float: {
		{rankPower, "<f ^ 2"}, {rankPower, "<i ^ 2"}, {rankSign, "- <f"}, {rankAdd, "<f - >f"}, {rankAdd, "<i + >f"},
		{rankMultiply, "<f * >i"}, {rankMultiply, "<f / 4"},
	},
}

// Integers are BIGINT, so that no expression of this depth overflows.
var leaves = map[kind][]string{
	integer: {"i", "j", "k", "i", "j", "2::bigint", "7::bigint"},
	boolean: {"p", "q", "p", "q", "true", "false"},
	text:    {"s", "u", "'a'::text", "'%'::text"},
	float:   {"x"},
}

// expression writes a random expression, in brackets only if its rank is below the one needed.
func expression(r *rand.Rand, k kind, depth, needed int) string {
	if depth == 0 || r.IntN(10) == 0 {
		return leaves[k][r.IntN(len(leaves[k]))]
	}
	f := forms[k][r.IntN(len(forms[k]))]
	ranks := map[byte]int{'<': f.rank, '>': f.rank + 1, '?': rankOr}
	var out strings.Builder
	for i := 0; i < len(f.pattern); i++ {
		if rank, ok := ranks[f.pattern[i]]; ok && forms[kind(f.pattern[i+1])] != nil {
			i++
			out.WriteString(expression(r, kind(f.pattern[i]), depth-1, rank))
		} else {
			out.WriteByte(f.pattern[i])
		}
	}
	if f.rank < needed {
		return "(" + out.String() + ")"
	}
	return out.String()
}

func TestRandomExpressions(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	pick := func(values ...string) string { return values[r.IntN(len(values))] }
	rows := make([]string, 40)
	for id := range rows {
		number := func() string { return pick("-7", "-3", "-1", "0", "1", "2", "3", "5", "6", "NULL") }
		truth := func() string { return pick("true", "false", "true", "false", "NULL") }
		word := func() string { return pick("'a'", "'A'", "'ab'", "''", "'a%'", "'_'", "'2'", "NULL") }
		rows[id] = fmt.Sprintf("(%d, %s)", id, strings.Join([]string{
			number(), number(), number(), truth(), truth(), word(), word(), pick("0.5", "-1.5", "2.0", "NULL"),
		}, ", "))
	}
	conn, duck := harness.Start(t, harness.Options{}).Connect(t), newReference(t, t.TempDir())
	for _, sql := range []string{
		"CREATE TABLE t (id int, i bigint, j bigint, k bigint, p boolean, q boolean, s text, u text, x double precision)",
		"INSERT INTO t VALUES " + strings.Join(rows, ", "),
	} {
		harness.Exec(t, conn, sql)
		duck.exec(t, sql)
	}

	for n := range 1000 {
		k := []kind{integer, boolean, boolean, integer, boolean, text, float}[n%7]
		e := expression(r, k, 2+n%3, rankOr)
		sql := "SELECT id, " + e + " FROM t ORDER BY id"
		if k == boolean && n%2 == 0 { // a filter also passes through the skipping of files
			sql = "SELECT id FROM t WHERE " + e + " ORDER BY id"
		}
		want, err := duck.answer(t, sql)
		if !assert.NoError(t, err, "DuckDB: %s", sql) {
			continue
		}
		got, err := served(t, conn, sql)
		if !assert.NoError(t, err, sql) || !assert.Equal(t, len(want.rows), len(got), sql) {
			continue
		}
		for i := range got {
			if !want.sameRow(want.rows[i], got[i]) {
				t.Errorf("%s\n got %s\nwant %s", sql, show(got[i]), show(want.rows[i]))
				break
			}
		}
	}
}
