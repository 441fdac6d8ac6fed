// Package sparse works out which bytes of a Parquet file a reader of some of its columns needs.
package sparse

import (
	"cmp"
	"slices"
)

// Range is the bytes from Start up to End.
type Range struct{ Start, End int64 }

// Set is ranges in order, none empty, that do not touch.
type Set []Range

// Of returns the bytes that are in any of the ranges.
func Of(ranges ...Range) Set { return Set(ranges).Bridged(0) }

// Bridged returns the set with its gaps of at most some bytes filled.
func (s Set) Bridged(gap int64) (merged Set) {
	for _, r := range slices.SortedFunc(slices.Values(s), func(a, b Range) int { return cmp.Compare(a.Start, b.Start) }) {
		switch last := len(merged) - 1; {
		case r.End <= r.Start:
		case last >= 0 && r.Start <= merged[last].End+gap:
			merged[last].End = max(merged[last].End, r.End)
		default:
			merged = append(merged, r)
		}
	}
	return merged
}

// With returns the bytes that are in either set.
func (s Set) With(other Set) Set { return Of(slices.Concat(s, other)...) }

// Without returns the bytes that are not in the other set.
func (s Set) Without(other Set) (rest Set) {
	for _, r := range s {
		for len(other) > 0 && other[0].Start < r.End {
			if other[0].Start > r.Start {
				rest = append(rest, Range{r.Start, other[0].Start})
			}
			if r.Start = max(r.Start, other[0].End); r.Start >= r.End {
				break
			}
			other = other[1:]
		}
		if r.Start < r.End {
			rest = append(rest, r)
		}
	}
	return rest
}

// Bytes returns how many bytes the set has.
func (s Set) Bytes() (total int64) {
	for _, r := range s {
		total += r.End - r.Start
	}
	return total
}
