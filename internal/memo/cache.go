package memo

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// largestShare is the part of a Cache that one entry may take.
const largestShare = 16

// Cache keeps the entries that were used last, up to a total size. It is safe for concurrent use.
type Cache[K comparable, V any] struct {
	mu          sync.Mutex
	entries     *simplelru.LRU[K, sized[V]]
	size, limit int
}

type sized[V any] struct {
	value V
	size  int
}

// NewCache returns an empty cache.
func NewCache[K comparable, V any](limit int) *Cache[K, V] {
	c := &Cache[K, V]{limit: limit}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ K, old sized[V]) { c.size -= old.size }) // it fails only for a size below 1
	return c
}

// Get returns the value of a key.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, ok := c.entries.Get(key)
	return entry.value, ok
}

// Put replaces the value of a key. One that is too large is not kept.
func (c *Cache[K, V]) Put(key K, value V, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries.Remove(key); size > c.limit/largestShare {
		return
	}
	c.entries.Add(key, sized[V]{value, size})
	for c.size += size; c.size > c.limit; {
		c.entries.RemoveOldest()
	}
}

// Size is the sum of the entries' sizes.
func (c *Cache[K, V]) Size() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return int64(c.size)
}
