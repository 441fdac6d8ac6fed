package deltalog

import (
	"cmp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/btree"
)

const (
	// minIndexedFiles is the size below which testing every file costs less than keeping an index.
	minIndexedFiles = 512
	blockFiles      = 128
	// An index serves until one file in this many has come or gone.
	indexTurnover = 32
)

// fileIndex finds files by the values of a column. It covers the files of one snapshot, and later ones share it.
// A column is indexed when a filter first uses it.
type fileIndex struct {
	files   *btree.Map[string, *Add]
	mu      sync.Mutex
	columns map[string]func() []fileBlock
}

// fileBlock is some files with similar values in a column, and a range that holds all of theirs.
type fileBlock struct {
	hull  valueRange
	files []*Add
}

// indexView is an index with what has happened since it was made. Its zero value is no index.
type indexView struct {
	*fileIndex
	added   *addedFile
	changes int
}

type addedFile struct {
	file     *Add
	previous *addedFile
}

// note records a new file or, given nil, that one has gone.
func (v *indexView) note(added *Add) {
	if v.fileIndex == nil {
		return
	}
	if v.changes++; v.changes > v.files.Len()/indexTurnover {
		*v = indexView{}
	} else if added != nil {
		v.added = &addedFile{added, v.added}
	}
}

// renewIndex gives a snapshot that is not shared yet an index, if it needs one. That costs nothing until it is used.
func (s *Snapshot) renewIndex() {
	if s.index.fileIndex == nil && s.files.Len() >= minIndexedFiles {
		s.index.fileIndex = &fileIndex{files: s.files.Copy(), columns: map[string]func() []fileBlock{}}
	}
}

// Matching returns the files that pass Matcher(p), in the order of Files. If they are few, it looks at few others.
func (s *Snapshot) Matching(p Predicate) []*Add {
	filter := s.filter(p)
	if s.index.fileIndex != nil && filter.narrow != nil {
		if blocks := filter.narrow(s.index.fileIndex); len(blocks)*blockFiles <= s.files.Len()/2 {
			return s.matchingAmong(blocks, filter.matches)
		}
	}
	var files []*Add
	for file := range s.Files() {
		if filter.matches(file) {
			files = append(files, file)
		}
	}
	return files
}

// matchingAmong tests some blocks of the index, whose files may have gone since, and the files that it lacks.
func (s *Snapshot) matchingAmong(blocks []*fileBlock, matches func(*Add) bool) []*Add {
	type keyed struct {
		key  string
		file *Add
	}
	var found []keyed
	test := func(file *Add) {
		if matches(file) {
			key := s.fileKey(file.Path, file.DeletionVector)
			if live, _ := s.files.Get(key); live == file {
				found = append(found, keyed{key, file})
			}
		}
	}
	for _, block := range blocks {
		for _, file := range block.files {
			test(file)
		}
	}
	for added := s.index.added; added != nil; added = added.previous {
		test(added.file)
	}
	slices.SortFunc(found, func(a, b keyed) int { return strings.Compare(a.key, b.key) })
	var files []*Add
	for _, f := range slices.Compact(found) {
		files = append(files, f.file)
	}
	return files
}

// search returns the blocks in which a column's values may pass a test.
func (x *fileIndex) search(key string, rangeOf func(*Add) valueRange, may func(*valueRange) bool) []*fileBlock {
	x.mu.Lock()
	build := x.columns[key]
	if build == nil {
		build = sync.OnceValue(func() []fileBlock { return blocksOf(x.files.Values(), rangeOf) })
		x.columns[key] = build
	}
	x.mu.Unlock()
	var found []*fileBlock
	for blocks, i := build(), 0; i < len(blocks); i++ {
		if may(&blocks[i].hull) {
			found = append(found, &blocks[i])
		}
	}
	return found
}

// blocksOf shares the work among the cores. Their blocks overlap, which costs a search one more block for each.
func blocksOf(files []*Add, rangeOf func(*Add) valueRange) []fileBlock {
	const maxWorkers, minBlocks = 8, 16
	workers := min(runtime.GOMAXPROCS(0), maxWorkers, len(files)/(minBlocks*blockFiles)+1)
	parts := make([][]fileBlock, workers)
	var group sync.WaitGroup
	for i := range parts {
		group.Go(func() { parts[i] = sortedBlocks(files[i*len(files)/workers:(i+1)*len(files)/workers], rangeOf) })
	}
	group.Wait()
	return slices.Concat(parts...)
}

// sortedBlocks orders files by their lowest value. Those that lack a bound go apart, or they would widen every block.
func sortedBlocks(files []*Add, rangeOf func(*Add) valueRange) []fileBlock {
	// It holds no pointers, which would make the garbage collector follow every move of the sort.
	type entry struct {
		class, file int32
		// integer repeats the bound of the kinds that have one, so that sorting them stays in the processor's cache.
		integer int64
	}
	const allNull, noLow, noHigh, bounded = 0, 1, 2, 3
	entries, ranges := make([]entry, len(files)), make([]valueRange, len(files))
	for i, file := range files {
		ranges[i] = rangeOf(file)
		r, class := &ranges[i], int32(bounded)
		switch {
		case r.allNull:
			class = allNull
		case r.low.kind == "":
			class = noLow
		case r.high.kind == "":
			class = noHigh
		}
		entries[i] = entry{class, int32(i), r.low.i}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.class != b.class {
			return int(a.class - b.class)
		} else if a.integer != b.integer {
			return cmp.Compare(a.integer, b.integer)
		}
		order, _ := ranges[a.file].low.compare(&ranges[b.file].low)
		return order
	})
	var blocks []fileBlock
	sorted := make([]*Add, len(files))
	for i, e := range entries {
		if i == 0 || e.class != entries[i-1].class || len(blocks[len(blocks)-1].files) == blockFiles {
			blocks = append(blocks, fileBlock{hull: ranges[e.file], files: sorted[i:i]})
		}
		block := &blocks[len(blocks)-1]
		block.hull.widen(&ranges[e.file])
		block.files = append(block.files, files[e.file]) // in place, in sorted
	}
	return blocks
}

// widen keeps in r only what is also certain of the other range.
func (r *valueRange) widen(other *valueRange) {
	if order, ok := other.low.compare(&r.low); !ok {
		r.low = Value{}
	} else if order < 0 {
		r.low = other.low
	}
	if order, ok := other.high.compare(&r.high); !ok {
		r.high = Value{}
	} else if order > 0 {
		r.high = other.high
	}
	r.noNulls, r.allNull = r.noNulls && other.noNulls, r.allNull && other.allNull
}
