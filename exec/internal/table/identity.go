package table

import (
	"math/big"

	"deltad/deltalog"
)

// Beyond reports whether the mark of a lies further along the sequence than that of b.
func Beyond(a, b deltalog.Identity) bool {
	return a.HasMark && (!b.HasMark || a.Step > 0 && a.Mark > b.Mark || a.Step < 0 && a.Mark < b.Mark)
}

// Further returns a with the further of the two marks.
func Further(a, b deltalog.Identity) deltalog.Identity {
	if Beyond(b, a) {
		a.Mark, a.HasMark = b.Mark, true
	}
	return a
}

// ValueAfter returns the nth value of the sequence that lies beyond its mark, counting from 1.
func ValueAfter(id deltalog.Identity, n int64) (int64, bool) {
	start, step := big.NewInt(id.Start), big.NewInt(id.Step)
	k := big.NewInt(n - 1)
	if distance := new(big.Int).Sub(big.NewInt(id.Mark), start); id.HasMark && distance.Sign() != -step.Sign() {
		k.Add(big.NewInt(n), distance.Quo(distance, step))
	}
	value := k.Add(start, k.Mul(k, step))
	return value.Int64(), value.IsInt64()
}

// SyncedIdentity returns the identity with its mark moved, if need be, to the first value of its sequence at or beyond
// the given one.
func SyncedIdentity(id deltalog.Identity, value int64) (deltalog.Identity, bool) {
	at := id
	at.Mark, at.HasMark = value, true
	start := id
	start.Mark, start.HasMark = id.Start, true
	if Beyond(start, at) {
		return id, true
	}
	mark, ok := ValueAfter(at, 0)
	if mark != value {
		mark, ok = ValueAfter(at, 1)
	}
	at.Mark = mark
	return Further(id, at), ok
}
