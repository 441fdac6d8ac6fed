package txn

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/deltalog"
)

// counted is a server's counters with the table that they serve.
type counted struct {
	identityCounters
	latest *deltalog.Metadata
}

func (c *counted) take(n int64) *reservation {
	return c.reserve(keyOf(c.latest, "id"), identityOf(c.latest, "id"), n, c.latest, 1)
}

// commit reports false if a reservation is lost.
func (c *counted) commit(reserved ...*reservation) bool {
	moved, lost := c.claim(reserved, c.latest, c.latest)
	if moved != nil {
		c.latest = moved
	}
	return lost == nil
}

func (c *counted) mark() int64 { return identityOf(c.latest, "id").Mark }

func TestTheMarkNeverGoesBackWhateverTheOrderOfCommits(t *testing.T) {
	for _, step := range []int64{1, -3} {
		c := &counted{latest: definition(step)}
		first, second, third := c.take(2), c.take(1), c.take(1)
		assert.Equal(t, []int64{1, 1 + 2*step, 1 + 3*step}, []int64{first.first(), second.first(), third.first()})
		require.True(t, c.commit(third, second))
		assert.Equal(t, 1+3*step, c.mark())
		require.True(t, c.commit(first), "the server's own commit costs nobody a reservation")
		assert.Equal(t, 1+3*step, c.mark())
	}
}

func TestValuesThatAreOutAreLostWhenTheMarkIsNoLongerOurs(t *testing.T) {
	for name, test := range map[string]struct {
		meanwhile func(*counted)
		next      int64
	}{
		"another writer":  {func(c *counted) { c.latest = marked(c.latest, 9) }, 10},
		"a failed commit": {func(c *counted) { c.invalidate() }, 6},
		"a restart":       {func(c *counted) { c.restart() }, 1},
	} {
		c := &counted{latest: definition(1)}
		out := c.take(5)
		test.meanwhile(c)
		assert.False(t, c.commit(out), name)
		next := c.take(1)
		assert.Equal(t, test.next, next.first(), name)
		assert.True(t, c.commit(next), name)
	}
}

func TestTheMarkIsReadAgainUnderANewLease(t *testing.T) {
	c := &counted{latest: definition(1)}
	key := keyOf(c.latest, "id")
	assert.False(t, c.isCurrent(key, 1))
	c.take(1)
	assert.True(t, c.isCurrent(key, 1))
	assert.False(t, c.isCurrent(key, 2))
	c.invalidate()
	assert.False(t, c.isCurrent(key, 1))
	assert.False(t, c.isCurrent(key, 0))
}

func TestOnlyTheLastValuesCanBeGivenBack(t *testing.T) {
	c := &counted{latest: definition(1)}
	first, second := c.take(1), c.take(1)
	c.giveBack([]*reservation{first})
	third := c.take(1)
	assert.EqualValues(t, 3, third.first())
	c.giveBack([]*reservation{third, second})
	assert.EqualValues(t, 2, c.take(1).first())
}

func TestASequenceEnds(t *testing.T) {
	c := &counted{latest: marked(definition(1), math.MaxInt64-1)}
	assert.Nil(t, c.take(2))
	assert.EqualValues(t, int64(math.MaxInt64), c.take(1).first())
	assert.Nil(t, c.take(1))
}

func TestNoValueIsCommittedTwice(t *testing.T) {
	for seed := range uint64(50) {
		random, c := rand.New(rand.NewPCG(seed, 0)), &counted{latest: definition(1)}
		var out []*reservation
		stored := map[int64]bool{}
		store := func(first, last int64) {
			for value := first; value <= last; value++ {
				require.False(t, stored[value], "seed %d, value %d", seed, value)
				require.LessOrEqual(t, value, c.mark())
				stored[value] = true
			}
		}
		for range 100 {
			if len(out) == 0 || random.IntN(2) == 0 {
				out = append(out, c.take(1+random.Int64N(3)))
				continue
			}
			i := random.IntN(len(out))
			r := out[i]
			out = slices.Delete(out, i, i+1)
			switch random.IntN(8) {
			case 0: // another engine generates a value
				c.latest = marked(c.latest, c.mark()+1)
				store(c.mark(), c.mark())
			case 1: // the commit fails
				c.claim([]*reservation{r}, c.latest, c.latest)
				c.invalidate()
			case 2:
				c.giveBack([]*reservation{r})
			default:
				if c.commit(r) {
					store(r.first(), r.last.Mark)
				}
			}
		}
		require.NotEmpty(t, stored)
	}
}
