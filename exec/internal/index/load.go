package index

import (
	"context"

	"deltad/deltalog"
	"deltad/internal/engine"
)

// Loader has the engine read files, which so is the one reader of Parquet. The batches have the place of a row's file in
// Files, the row's number, and then the columns. They come in the order of those two.
type Loader func(ctx context.Context, load Load, each func(*engine.Batch) error) error

// Load is the rows of some files from one number up to another, deleted or not.
type Load struct {
	Snapshot *deltalog.Snapshot
	Files    []*deltalog.Add
	Columns  []int
	From, To int
}

const (
	// maxLoadedTogether bounds the small files of one load.
	maxLoadedTogether = 512
	// segmentShare is the part of the cache that the cells of one segment may take.
	segmentShare = 4
)

func (t *Table) takeTurn(ctx context.Context) (end func(), _ error) {
	select {
	case t.loading <- struct{}{}:
		return func() { <-t.loading }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// segment returns a segment that has some columns.
func (r Reader) segment(ctx context.Context, f dataFile, i int, columns []int) (segment, error) {
	if f.rows < 0 {
		return nil, ErrDeclined
	}
	if s := f.segments[i].get(); len(s.lacks(columns)) == 0 {
		return s, nil
	}
	end, err := r.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer end()
	s := f.segments[i].get()
	missing := s.lacks(columns)
	if len(missing) == 0 {
		return s, nil
	}
	var others []dataFile
	if last := r.listed.Load(); last != nil && last.snapshot == r.Snapshot {
		others = last.files
	}
	err = r.load(ctx, f.withSmall(others, missing), missing, i, i+1, func(from dataFile, loaded segment) {
		if from.file == f.file {
			s = loaded.with(s)
		}
	})
	return s, err
}

// withSmall returns a file and, if it is small, the other small ones that lack some columns. It costs far more to start
// the engine than to read one of them.
func (f dataFile) withSmall(others []dataFile, columns []int) []dataFile {
	files, rows := []dataFile{f}, f.rows
	for _, other := range others {
		if !f.isSmall() || len(files) == maxLoadedTogether || rows > 2*segmentRows {
			break
		}
		if other.isSmall() && other.file != f.file && len(other.segments[0].get().lacks(columns)) > 0 {
			files, rows = append(files, other), rows+other.rows
		}
	}
	return files
}

// buildIndex makes the index of a small file from its chunks.
func (r Reader) buildIndex(ctx context.Context, f dataFile, key Key) (*hashIndex, error) {
	s, err := r.segment(ctx, f, 0, key.Columns)
	if err != nil {
		return nil, err
	}
	builder := indexBuilder{key: key}
	builder.add(s)
	x := builder.finish()
	f.keepIndex(r.cache, x)
	return x, nil
}

// loadIndex makes an index by reading a file.
func (r Reader) loadIndex(ctx context.Context, f dataFile, key Key, others []dataFile) (*hashIndex, error) {
	if f.rows < 0 {
		return nil, ErrDeclined
	}
	end, err := r.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer end()
	if x := f.index(key); x != nil {
		return x, nil
	}
	return r.readIndex(ctx, f.withSmall(others, key.Columns), key, key.Columns)
}

// readIndex loads some columns of files, and makes an index of the first.
func (r Reader) readIndex(ctx context.Context, files []dataFile, key Key, columns []int) (*hashIndex, error) {
	f := files[0]
	builder := indexBuilder{key: key, hashes: make([]uint64, 0, f.rows), rows: make([]uint32, 0, f.rows)}
	if err := r.load(ctx, files, columns, 0, len(f.segments), func(from dataFile, s segment) {
		if from.file == f.file {
			builder.add(s)
		}
	}); err != nil {
		return nil, err
	}
	x := builder.finish()
	f.keepIndex(r.cache, x)
	return x, nil
}

// Warm loads new files that are about to take the place of others, with an index on the key of their rows. It loads
// all columns of those that are small beside the cache.
func (r Reader) Warm(ctx context.Context, adds []*deltalog.Add) error {
	for _, f := range r.filesOf(adds) {
		key, columns := *r.Keys.Row, r.All
		if f.add.Size > r.cache.limit/16 {
			columns = key.Columns
		}
		if f.rows <= 0 {
			continue
		}
		if _, err := r.readIndex(ctx, []dataFile{f}, key, columns); err != nil {
			return err
		}
	}
	return nil
}

// load reads some segments of each file, keeps them, and tells of each in turn.
func (r Reader) load(ctx context.Context, files []dataFile, columns []int, first, end int, loaded func(dataFile, segment)) error {
	load := Load{Snapshot: r.Snapshot, Columns: columns, From: first * segmentRows, To: end * segmentRows}
	for _, f := range files {
		whole := *f.add
		whole.DeletionVector = nil
		load.Files = append(load.Files, &whole)
	}
	builders, cell := make([]chunkBuilder, len(columns)), []byte(nil)
	at, next, size := 0, load.From, 0
	err := r.Load(ctx, load, func(batch *engine.Batch) error {
		for row := range batch.Len() {
			if batch.Column(0).Int(row) != int64(at) || batch.Column(1).Int(row) != int64(next) {
				return ErrDeclined
			}
			for i := range builders {
				cell = appendFrom(cell[:0], batch.Column(2+i), row)
				builders[i].add(cell)
				size += len(cell)
			}
			if int64(size) > r.cache.limit/segmentShare {
				r.tooWide.Store(true)
				return ErrDeclined
			}
			f := files[at]
			if next++; next%segmentRows != 0 && next != f.rows {
				continue
			}
			s := make(segment, len(r.Fields))
			for i, column := range columns {
				s[column] = builders[i].finish()
			}
			f.keepSegment(r.cache, (next-1)/segmentRows, s)
			size = 0
			if loaded(f, s); next == min(f.rows, load.To) {
				at, next = at+1, load.From
			}
		}
		return nil
	})
	if err == nil && at < len(files) {
		return ErrDeclined
	}
	return err
}
