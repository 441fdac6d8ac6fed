package document

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"
)

func randomValue(r *rand.Rand, depth int) any {
	texts := []string{"", `a"b`, `\`, `}],:`, " é\n", `\"`}
	switch n := r.IntN(4); r.IntN(2 + min(depth, 1)*4) {
	case 0:
		return texts[r.IntN(len(texts))]
	case 1:
		return []any{nil, true, -1.5, 7}[n]
	case 2, 3:
		list := []any{}
		for range n {
			list = append(list, randomValue(r, depth-1))
		}
		return list
	default:
		object := map[string]any{}
		for range n {
			object[texts[r.IntN(len(texts))]] = randomValue(r, depth-1)
		}
		return object
	}
}

func TestSplittingAgreesWithTheStandardLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		value := randomValue(r, 4)
		compact, err := json.Marshal(value)
		require.NoError(t, err)
		spread, err := json.MarshalIndent(value, " ", "\t")
		require.NoError(t, err)
		d := Of(string(spread))
		require.Equal(t, string(compact), string(d.Compact(false)))
		require.JSONEq(t, string(compact), d.Pretty("\n"))
		require.True(t, d.Contains(Of(string(compact))), d)
	}
}

func TestNumbersSortByValue(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	number := func() decimal.Decimal { return decimal.New(r.Int64N(241)-120, r.Int32N(7)-3) }
	for range 20000 {
		a, b := number(), number()
		require.Equal(t, a.Cmp(b), strings.Compare(Of(a.StringFixed(4)).SortKey(), Of(b.String()).SortKey()), "%s and %s", a, b)
	}
}
