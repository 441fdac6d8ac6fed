package memo

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCacheKeepsTheLatestThatFit(t *testing.T) {
	c := NewCache[int, int](160)
	has := func(key int) bool {
		_, ok := c.Get(key)
		return ok
	}
	for key := range 16 {
		c.Put(key, key, 10)
	}
	assert.True(t, has(0))
	c.Put(16, 16, 10)
	assert.True(t, has(0))
	assert.False(t, has(1))
	c.Put(16, 16, 1)
	assert.EqualValues(t, 151, c.Size())
	c.Put(16, 16, 11)
	assert.False(t, has(16), "a value that is too large still replaces the old one")
	assert.EqualValues(t, 150, c.Size())
}
