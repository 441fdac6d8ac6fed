package scan

import (
	"context"
	"errors"
	"os"
	"slices"

	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/parquetfile"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

// lookedAtMost is the most that is fetched beforehand for a plan that may need only its first rows.
const lookedAtMost = 256 << 20

// files is what it takes to make some files of a source readable. It may be used beside the statement's goroutine.
type files struct {
	store    objectstore.Store
	snapshot *deltalog.Snapshot
	adds     []*deltalog.Add
	table    string
	copied   bool
	// whole spares the request for each file's footer, where all its columns are wanted.
	whole bool
}

// open makes the chosen files readable for the engine: all at once if they fit in the cache, and else as a stream.
func (s *Set) open(ctx context.Context, source *Source, limited bool) (err error) {
	defer func() { s.NoteFailure(source.Table.Ref, err) }()
	scan := source.Scan
	if grew := source.fetched.add(scan); source.opened && (!grew || scan.Stream != nil) {
		return nil
	}
	sizes, err := s.describe(source)
	if err != nil {
		return err
	}
	f := files{store: s.txn.Manager().Store, snapshot: source.Snapshot, adds: source.Files, table: source.Table.Name, copied: source.copied}
	err = objectstore.ErrCacheFull
	if s.mayFit(source, sizes, limited) {
		err = f.complete(ctx, scan, &source.fetched, s.host)
	}
	if errors.Is(err, objectstore.ErrCacheFull) {
		s.NoteFailure(source.Table.Ref, err) // the stream's own errors come too late for that
		err, scan.Stream = nil, &plan.Stream{Sizes: sizes, Open: func(ctx context.Context, part *plan.Scan, room plan.Room) error {
			var columns columnSet
			columns.add(part)
			f := f
			f.whole = !slices.ContainsFunc(part.Fields, func(field plan.ScanField) bool { return field.Unread && !field.Partition })
			return f.complete(ctx, part, &columns, room)
		}}
	}
	source.opened = err == nil
	return err
}

func (s *Set) cacheLimit() int64 { return s.names.Locations.Stores.CacheLimit() }

// mayFit guesses, by the share of the columns that are read, whether a source's files are worth fetching all at once.
func (s *Set) mayFit(source *Source, sizes []int64, limited bool) bool {
	var bytes float64
	for _, size := range sizes {
		bytes += float64(size)
	}
	switch {
	case bytes == 0:
		return true
	case limited:
		return bytes <= float64(min(s.cacheLimit(), lookedAtMost))
	case !source.copied:
		bytes *= min(1, float64(len(source.fetched.names))/float64(max(1, len(source.Scan.Fields))))
	}
	return bytes <= float64(s.cacheLimit())
}

// describe gives a scan all that the log tells of its files, and returns how many bytes of each are in a bucket. Only
// the files that the transaction has staged get their paths.
func (s *Set) describe(source *Source) (sizes []int64, _ error) {
	scan := source.Scan
	scan.Files = nil
	for id, add := range source.Files {
		if add == nil {
			continue
		}
		file, err := table.ScanFile(scan, id, add, source.Table.LocalPath(add))
		if err == nil && file.Path == "" {
			err = s.CheckFiles(source.Table, source.Snapshot, add)
		}
		if err != nil {
			return nil, err
		}
		location, size := source.Snapshot.Locate(add.Path), add.Size
		if file.Path != "" || objectstore.IsLocal(location) {
			size = 0
		}
		if scan.Location != nil {
			file.Location = table.FileURI(location, "file:")
		}
		scan.Files, sizes = append(scan.Files, file), append(sizes, size)
	}
	if source.addresses != nil {
		source.addresses.Value.Elems = nil
		for _, first := range source.Table.Addresses(source.Files) {
			source.addresses.Value.Elems = append(source.addresses.Value.Elems, types.BigIntValue(first))
		}
	}
	scan.Magnitude = table.Magnitudes(scan, source.Snapshot, source.Files)
	return sizes, nil
}

// complete fetches some columns of the files that a scan has been described with. If they do not fit it changes nothing.
func (f files) complete(ctx context.Context, scan *plan.Scan, columns *columnSet, room plan.Room) error {
	if err := f.fetch(ctx, scan.Files, columns, room); err != nil {
		return err
	}
	foreign := table.Foreign{Scan: scan, Snapshot: f.snapshot, ScratchPath: room.ScratchPath}
	if !f.copied {
		foreign.Present = columns.has
	}
	footers := make([]*parquetfile.Info, len(scan.Files))
	if err := txn.Each(ctx, len(scan.Files), func(_ context.Context, i int) (err error) {
		footers[i], err = foreign.Footer(f.adds[scan.Files[i].ID], scan.Files[i].Path)
		return err
	}); err != nil {
		return err
	}
	hasDeletions, mayLackFields := false, table.MayLackFields(f.snapshot)
	for i := range scan.Files {
		file := &scan.Files[i]
		if mayLackFields {
			table.AskForDropped(scan, schemaOf(file.Path))
		}
		if err := foreign.Prepare(ctx, f.adds[file.ID], footers[i], file); err != nil {
			return err
		}
		hasDeletions = hasDeletions || f.adds[file.ID].DeletionVector != nil
	}
	var err error
	if hasDeletions && scan.Deleted == "" {
		err = f.listDeletions(ctx, scan, room)
	} else if f.copied && !hasDeletions && len(table.Variants(scan.Fields)) == 0 && scan.File == nil && scan.Tracking == nil {
		scan.Files, err = table.Concatenate(ctx, scan.Files, room.ScratchPath)
	}
	return err
}

// schemaOf returns the columns of a local data file, or none if it cannot. The engine then reports what is wrong with the file.
func schemaOf(path string) (schema deltalog.Schema) {
	f, err := os.Open(path)
	if err != nil {
		return schema
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil {
		schema, _ = deltalog.FileSchema(f, info.Size())
	}
	return schema
}

// CheckFiles refuses a file, or its deletion vector, that a log or a link places outside the allowed locations.
func (s *Set) CheckFiles(tb *txn.Table, snapshot *deltalog.Snapshot, add *deltalog.Add) error {
	for _, location := range snapshot.Locations(add) {
		if tb.Managed && objectstore.Within(tb.Location, location) && s.names.Locations.IsPrivate(location) {
			continue // of a temporary table
		}
		if _, err := s.names.Locations.Resolve(location); err != nil {
			s.NoteFailure(tb.Ref, err)
			return err
		}
	}
	return nil
}

// fetch gives a path to each file that lacks one.
func (f files) fetch(ctx context.Context, wanted []plan.ScanFile, columns *columnSet, room plan.Room) error {
	var objects []objectstore.Object
	for _, file := range wanted {
		if file.Path == "" {
			objects = append(objects, f.snapshot.Object(f.adds[file.ID]))
		}
	}
	paths, err := Fetch(ctx, objects, room, func(ctx context.Context, o objectstore.Object) (string, func(), error) {
		if f.copied {
			return objectstore.FetchChecked(ctx, f.store, o)
		} else if f.whole {
			return f.store.Fetch(ctx, o)
		}
		return objectstore.FetchColumns(ctx, f.store, o, columns.has)
	})
	switch {
	case errors.Is(err, objectstore.ErrNotExist):
		return sqlerr.New(sqlerr.UndefinedFile, "a data file is missing: %v", err).
			WithDetail("Version %d of table %s needs it. It was deleted by VACUUM or by hand.", f.snapshot.Version(), f.table)
	case errors.Is(err, objectstore.ErrDamaged):
		return sqlerr.New(sqlerr.DataCorrupted, "%v", err).
			WithHint("Put the file back from a backup, or give up its rows with FSCK REPAIR TABLE %s.", f.table)
	case err != nil:
		return err
	}
	for i := range wanted {
		if wanted[i].Path == "" {
			wanted[i].Path, paths = paths[0], paths[1:]
		}
	}
	return nil
}

// Fetch returns local files with the content of some objects, which stay as long as the room. If it fails it keeps none.
func Fetch(ctx context.Context, objects []objectstore.Object, room plan.Room, fetch func(context.Context, objectstore.Object) (string, func(), error)) ([]string, error) {
	paths, releases := make([]string, len(objects)), make([]func(), len(objects))
	releaseAll := func(context.Context) {
		for _, release := range releases {
			if release != nil {
				release()
			}
		}
	}
	if err := txn.Each(ctx, len(objects), func(ctx context.Context, i int) (err error) {
		paths[i], releases[i], err = fetch(ctx, objects[i])
		return err
	}); err != nil {
		releaseAll(ctx)
		return nil, err
	}
	room.Defer(releaseAll)
	return paths, nil
}
