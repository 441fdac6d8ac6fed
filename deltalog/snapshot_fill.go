package deltalog

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
)

// fill is applyFile for an empty snapshot and many files. The tree takes them several times as fast in its own order, and
// the index in the checkpoint's, which is how they lie in memory.
func (s *Snapshot) fill(checkpoint *logFile) {
	for _, remove := range checkpoint.removes {
		s.apply(remove)
	}
	files := make([]*Add, 0, len(checkpoint.others))
	keys := make([]string, 0, len(checkpoint.others))
	for _, action := range checkpoint.others {
		if add, ok := action.(*Add); ok {
			files, keys = append(files, add), append(keys, s.fileKey(add.Path, add.DeletionVector))
			add.parsed = new(statsCache)
			s.size += add.Size
		} else {
			s.apply(action)
		}
	}
	for _, rank := range sortKeys(keys) {
		s.putFile(keys[rank.position], files[rank.position])
	}
	s.index = newIndex(len(files), func() []*Add { return files })
}

// rankedKey stands for a key by its position, and by its first eight bytes after those that all keys share.
type rankedKey struct {
	head     uint64
	position int
}

// sortKeys is a stable radix sort of the heads, which leaves the keys themselves to be compared only where heads are equal.
func sortKeys(keys []string) []rankedKey {
	if len(keys) == 0 {
		return nil
	}
	shared := keys[0]
	for _, key := range keys {
		for !strings.HasPrefix(key, shared) {
			shared = shared[:len(shared)-1]
		}
	}
	ranks, spare := make([]rankedKey, len(keys)), make([]rankedKey, len(keys))
	for i, key := range keys {
		var head [8]byte
		copy(head[:], key[len(shared):])
		ranks[i] = rankedKey{binary.BigEndian.Uint64(head[:]), i}
	}
	for shift := 0; shift < 64; shift += 8 {
		var places [256]int
		for _, r := range ranks {
			places[byte(r.head>>shift)]++
		}
		for digit, sum := 0, 0; digit < len(places); digit++ {
			places[digit], sum = sum, sum+places[digit]
		}
		for _, r := range ranks {
			place := &places[byte(r.head>>shift)]
			spare[*place] = r
			*place++
		}
		ranks, spare = spare, ranks
	}
	for start, end := 0, 1; end <= len(ranks); end++ {
		if end == len(ranks) || ranks[end].head != ranks[start].head {
			slices.SortFunc(ranks[start:end], func(a, b rankedKey) int {
				return cmp.Or(strings.Compare(keys[a.position], keys[b.position]), a.position-b.position)
			})
			start = end
		}
	}
	return ranks
}
