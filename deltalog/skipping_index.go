package deltalog

import (
	"cmp"
	"runtime"
	"slices"
	"strings"
	"sync"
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
	size    int
	files   func() []*Add // in any order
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
	if v.changes++; v.changes > v.size/indexTurnover {
		*v = indexView{}
	} else if added != nil {
		v.added = &addedFile{added, v.added}
	}
}

// renewIndex gives a snapshot that is not shared yet an index, if it needs one. That costs nothing until it is used.
func (s *Snapshot) renewIndex() {
	if s.index.fileIndex == nil && s.files.Len() >= minIndexedFiles {
		s.index = newIndex(s.files.Len(), s.files.Copy().Values)
	}
}

func newIndex(size int, files func() []*Add) indexView {
	if size < minIndexedFiles {
		return indexView{}
	}
	return indexView{fileIndex: &fileIndex{size: size, files: files, columns: map[string]func() []fileBlock{}}}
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
func (x *fileIndex) search(column *statsColumn, may func(*valueRange) bool) []*fileBlock {
	x.mu.Lock()
	build := x.columns[column.key]
	if build == nil {
		build = sync.OnceValue(func() []fileBlock { return blocksOf(x.files(), column) })
		x.columns[column.key] = build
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
func blocksOf(files []*Add, column *statsColumn) []fileBlock {
	const maxWorkers, minBlocks = 8, 16
	workers := min(runtime.GOMAXPROCS(0), maxWorkers, len(files)/(minBlocks*blockFiles)+1)
	parts := make([][]fileBlock, workers)
	var group sync.WaitGroup
	for i := range parts {
		group.Go(func() { parts[i] = sortedBlocks(files[i*len(files)/workers:(i+1)*len(files)/workers], column) })
	}
	group.Wait()
	return slices.Concat(parts...)
}

// indexEntry is a file's range while a column is indexed. It is small and holds no pointers, so that sorting stays in the
// processor's cache and the garbage collector has nothing to follow. Its bounds are those of the kinds that are integers.
type indexEntry struct {
	low, high int64
	file      int32
	class     rangeClass
	noNulls   bool
}

// rangeClass is what a range lacks. Each class has blocks of its own, or it would widen all the others.
type rangeClass uint8

const (
	lacksLow rangeClass = 1 << iota
	lacksHigh
	lacksValues
)

func (r *valueRange) class() (class rangeClass) {
	if r.low.kind == "" {
		class |= lacksLow
	}
	if r.high.kind == "" {
		class |= lacksHigh
	}
	if r.allNull {
		class |= lacksValues
	}
	return class
}

// integerHull returns a range that holds those of some sorted entries of one class.
func integerHull(entries []indexEntry, kind Kind) valueRange {
	first := entries[0]
	hull := valueRange{low: Value{kind: kind, i: first.low}, high: Value{kind: kind, i: first.high}, noNulls: true, allNull: first.class&lacksValues != 0}
	for _, e := range entries {
		hull.high.i, hull.noNulls = max(hull.high.i, e.high), hull.noNulls && e.noNulls
	}
	if first.class&lacksLow != 0 {
		hull.low = Value{}
	}
	if first.class&lacksHigh != 0 {
		hull.high = Value{}
	}
	return hull
}

// sortedBlocks orders files by their lowest value.
func sortedBlocks(files []*Add, column *statsColumn) []fileBlock {
	kind, entries := column.typ.Kind.valueKind(), make([]indexEntry, len(files))
	var ranges []valueRange // unless the entries say all
	if kind != Long && kind != Date && kind != Timestamp {
		ranges = make([]valueRange, len(files))
	}
	for i, file := range files {
		r := column.read(file)
		if entries[i] = (indexEntry{r.low.i, r.high.i, int32(i), r.class(), r.noNulls}); ranges != nil {
			ranges[i] = r
		}
	}
	slices.SortFunc(entries, func(a, b indexEntry) int {
		if a.class != b.class {
			return cmp.Compare(a.class, b.class)
		} else if ranges == nil {
			return cmp.Compare(a.low, b.low)
		}
		order, _ := ranges[a.file].low.compare(&ranges[b.file].low)
		return order
	})
	var blocks []fileBlock
	for len(entries) > 0 {
		n := 1
		for n < min(blockFiles, len(entries)) && entries[n].class == entries[0].class {
			n++
		}
		block := fileBlock{files: make([]*Add, n)}
		if ranges == nil {
			block.hull = integerHull(entries[:n], kind)
		} else {
			block.hull = ranges[entries[0].file]
		}
		for i, e := range entries[:n] {
			if block.files[i] = files[e.file]; ranges != nil {
				block.hull.widen(&ranges[e.file])
			}
		}
		blocks, entries = append(blocks, block), entries[n:]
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
