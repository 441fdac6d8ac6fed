package load

import (
	"context"
	"errors"

	"deltad/exec/internal/scan"
	"deltad/exec/internal/txn"
	"deltad/internal/parquetfile"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

type parquetFile struct {
	file
	*parquetfile.Info
	// path is a local copy that the engine reads rightly. It is empty while the files are streamed.
	path string
}

// openParquet describes the files, and keeps them until the statement ends if they fit in the cache.
func (s *source) openParquet(ctx context.Context) ([]parquetFile, error) {
	// Unlike a table's files these may be replaced, so only their versions tell whether a copy is still good.
	files, store := make([]parquetFile, len(s.files)), s.ex.Txn.Manager().Store
	if err := txn.Each(ctx, len(files), func(ctx context.Context, i int) (err error) {
		files[i].file = s.files[i]
		files[i].object, err = store.Stat(ctx, s.files[i].location)
		return err
	}); err != nil {
		return nil, err
	}
	var bytes int64
	for _, f := range files {
		bytes += f.remoteSize()
	}
	if bytes <= s.ex.Names.Locations.Stores.CacheLimit() {
		if err := fetchParquet(ctx, store, files, s.ex); !errors.Is(err, objectstore.ErrCacheFull) {
			return files, err
		}
	}
	return files, s.readFooters(ctx, files)
}

func (f file) remoteSize() int64 {
	if objectstore.IsLocal(f.location) {
		return 0
	}
	return f.object.Size
}

// fetchParquet gives files their paths and descriptions.
func fetchParquet(ctx context.Context, store objectstore.Store, files []parquetFile, room plan.Room) error {
	objects := make([]objectstore.Object, len(files))
	for i, f := range files {
		objects[i] = f.object
	}
	paths, err := scan.Fetch(ctx, objects, room, store.Fetch)
	for i, path := range paths {
		if ctx.Err() != nil {
			return sqlerr.Canceled(ctx)
		}
		f := &files[i]
		if f.Info, err = parquetfile.Describe(path); err != nil {
			return footerError(f.location, err)
		}
		if path, f.Info, err = f.Unshred(ctx, path, room.ScratchPath); err != nil {
			return err
		}
		if f.path, err = f.Adapt(ctx, path, parquetfile.Reading{Columns: f.Schema.Children}, room.ScratchPath); err != nil {
			return err
		}
	}
	return err
}

// readFooters describes files without keeping them.
func (s *source) readFooters(ctx context.Context, files []parquetFile) error {
	store := s.ex.Txn.Manager().Store
	if err := txn.Each(objectstore.Overdrawing(objectstore.Passing(ctx)), len(files), func(ctx context.Context, i int) error {
		path, release, err := objectstore.FetchColumns(ctx, store, files[i].object, func(string, int64) bool { return false })
		if err != nil {
			return err
		}
		defer release()
		if files[i].Info, err = parquetfile.Describe(path); err != nil {
			return footerError(files[i].location, err)
		}
		return nil
	}); err != nil {
		return err
	}
	for i := range files {
		if !files[i].IsShredded() {
			continue
		}
		if err := s.withCopy(ctx, files[i], func(whole parquetFile) error {
			files[i].Info = whole.Info
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// withCopy calls use with a file that has a path.
func (s *source) withCopy(ctx context.Context, f parquetFile, use func(parquetFile) error) error {
	if f.path != "" {
		return use(f)
	}
	room, err := s.ex.Scans.NewRoom()
	if err != nil {
		return err
	}
	defer room.Release(ctx)
	one := []parquetFile{f}
	if err := fetchParquet(objectstore.Overdrawing(ctx), s.ex.Txn.Manager().Store, one, room); err != nil {
		return err
	}
	return use(one[0])
}

// stream returns how a scan of the group's files reads them, or nil if they are all here.
func (g *parquetGroup) stream(store objectstore.Store) *plan.Stream {
	if len(g.files) == 0 || g.files[0].path != "" {
		return nil
	}
	stream, byID := &plan.Stream{}, map[int64]parquetFile{}
	for _, f := range g.files {
		stream.Sizes, byID[f.start] = append(stream.Sizes, f.remoteSize()), f
	}
	stream.Open = func(ctx context.Context, part *plan.Scan, room plan.Room) error {
		files := make([]parquetFile, len(part.Files))
		for i, f := range part.Files {
			files[i] = byID[f.ID]
		}
		if err := fetchParquet(ctx, store, files, room); err != nil {
			return err
		}
		return txn.Each(ctx, len(files), func(ctx context.Context, i int) error {
			part.Files[i].Path = files[i].path
			now, err := store.Stat(ctx, files[i].location)
			if err == nil && now.Version != files[i].object.Version { // its columns may be others now
				return sqlerr.New(sqlerr.SerializationFailure, "file %s was replaced while it was being read", files[i].location)
			}
			return err
		})
	}
	return stream
}

// checkParquet fails if a file cannot be read to its end.
func (s *source) checkParquet(ctx context.Context, f file) (err error) {
	if f.object, err = s.ex.Txn.Manager().Store.Stat(ctx, f.location); err != nil {
		return err
	}
	return s.withCopy(ctx, parquetFile{file: f}, func(whole parquetFile) error {
		if len(whole.Schema.Children) == 0 {
			return nil
		}
		conn, err := s.ex.Conn(ctx)
		if err != nil {
			return err
		}
		if _, err = conn.Exec(ctx, duckdb.ReadParquet(whole.path)); isDamage(err) {
			return sqlerr.New(sqlerr.DataCorrupted, "file %s is damaged: its pages cannot be decoded", f.location)
		}
		return err
	})
}
