// Package memo remembers, within bounds, what every statement would compute again.
package memo

import lru "github.com/hashicorp/golang-lru/v2"

const entries, longestKey = 1024, 4096

// Of returns f with a memory of its recent successes. Callers share the results, and must not change them.
func Of[V any](f func(string) (V, error)) func(string) (V, error) {
	cache, _ := lru.New[string, V](entries) // it fails only for a size below 1
	return func(key string) (V, error) {
		if v, ok := cache.Get(key); ok {
			return v, nil
		}
		v, err := f(key)
		if err == nil && len(key) <= longestKey {
			cache.Add(key, v)
		}
		return v, err
	}
}
