// Package index finds single rows of a table in memory, by the values of some columns.
//
// Data files never change, so each has hash indexes of its own, and its cells in chunks. Both are loaded on first use
// and forgotten when memory is short. Nothing here is durable, and nothing is ever invalidated.
package index

import (
	"container/list"
	"sync"
	"sync/atomic"
)

// Cache bounds the memory of all tables' indexes and chunks.
type Cache struct {
	limit int64
	size  atomic.Int64

	mu sync.Mutex
	// clock has the slots that are full. The one at its front is the next to be emptied, unless it has been used.
	clock list.List
}

// NewCache returns a cache of some bytes.
func NewCache(limit int64) *Cache { return &Cache{limit: limit} }

// Size is the bytes in use.
func (c *Cache) Size() int64 { return c.size.Load() }

// slot holds something that the cache may take away at any time.
type slot[T any] struct {
	value atomic.Pointer[T]
	charge
}

// charge is a slot as the cache sees it. Cache.mu guards all but used.
type charge struct {
	used  atomic.Bool
	size  int
	place *list.Element
	empty func()
}

// get returns the zero value if the slot is empty.
func (s *slot[T]) get() (value T) {
	if p := s.value.Load(); p != nil {
		if value = *p; !s.used.Load() {
			s.used.Store(true)
		}
	}
	return value
}

// fill gives a slot a value, and empties others as needed. The caller holds c.mu.
func (s *slot[T]) fill(c *Cache, value T, size int) {
	c.drop(&s.charge)
	for spared := c.clock.Len(); c.clock.Len() > 0 && c.size.Load()+int64(size) > c.limit; spared-- {
		if oldest, _ := c.clock.Front().Value.(*charge); oldest.used.Swap(false) && spared > 0 {
			c.clock.MoveToBack(oldest.place)
		} else {
			oldest.empty()
			c.drop(oldest)
		}
	}
	s.value.Store(&value)
	s.size, s.place, s.empty = size, c.clock.PushBack(&s.charge), func() { s.value.Store(nil) }
	c.size.Add(int64(size))
}

func (s *slot[T]) clear(c *Cache) {
	s.value.Store(nil)
	c.drop(&s.charge)
}

func (c *Cache) drop(ch *charge) {
	if ch.place != nil {
		c.clock.Remove(ch.place)
		c.size.Add(-int64(ch.size))
		ch.place = nil
	}
}
