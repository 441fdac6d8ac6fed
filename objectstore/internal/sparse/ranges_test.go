package sparse

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSetsAgreeWithBits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	bitsOf := func(ranges []Range) (bits uint64) {
		for _, r := range ranges {
			bits |= 1<<r.End - 1<<r.Start
		}
		return bits
	}
	some := func() (Set, uint64) {
		ranges := make([]Range, random.IntN(6))
		for i := range ranges {
			start := random.Int64N(50)
			ranges[i] = Range{start, start + random.Int64N(12)}
		}
		return Of(ranges...), bitsOf(ranges)
	}
	for range 3000 {
		a, aBits := some()
		b, bBits := some()
		require.Equal(t, aBits|bBits, bitsOf(a.With(b)))
		rest := a.Without(b)
		require.Equal(t, aBits&^bBits, bitsOf(rest))
		require.Equal(t, Of(rest...), rest, "in order, none empty, none touching")
	}
	require.Equal(t, Set{{0, 5}, {8, 9}}, Set{{0, 1}, {3, 5}, {8, 9}}.Bridged(2))
}
