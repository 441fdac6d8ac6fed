package scan

import (
	"context"
	"errors"
	"os"

	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/parquetfile"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

// open makes the chosen files readable for the engine.
func (s *Set) open(ctx context.Context, source *Source) (err error) {
	defer func() { s.NoteFailure(source.Table.Ref, err) }()
	if grew := source.fetched.add(source.Scan); source.opened && (!grew || !source.isRemote()) {
		return nil
	}
	paths, err := s.fetchAll(ctx, source)
	if err != nil {
		return err
	}
	source.Scan.Files = nil
	hasDeletions, hasVariants := false, len(table.Variants(source.Scan.Fields)) > 0
	mayLackFields := table.MayLackFields(source.Snapshot)
	foreign := table.Foreign{Scan: source.Scan, Snapshot: source.Snapshot, ScratchPath: s.host.ScratchPath}
	if !source.copied && source.isRemote() {
		foreign.Present = source.fetched.has
	}
	footers := make([]*parquetfile.Info, len(paths))
	if err := txn.Each(ctx, len(paths), func(_ context.Context, id int) (err error) {
		footers[id], err = foreign.Footer(source.Files[id], paths[id])
		return err
	}); err != nil {
		return err
	}
	for id, add := range source.Files {
		if add == nil {
			continue
		}
		if mayLackFields {
			table.AskForDropped(source.Scan, schemaOf(paths[id]))
		}
		file, err := table.ScanFile(source.Scan, id, add, paths[id])
		if err == nil {
			err = foreign.Prepare(ctx, add, footers[id], &file)
		}
		if err != nil {
			return err
		}
		if source.Scan.Location != nil {
			file.Location = table.FileURI(source.Snapshot.Locate(add.Path), "file:")
		}
		source.Scan.Files = append(source.Scan.Files, file)
		hasDeletions = hasDeletions || add.DeletionVector != nil
	}
	if source.addresses != nil {
		source.addresses.Value.Elems = nil
		for _, first := range source.Table.Addresses(source.Files) {
			source.addresses.Value.Elems = append(source.addresses.Value.Elems, types.BigIntValue(first))
		}
	}
	source.opened, source.Scan.Magnitude = true, table.Magnitudes(source.Scan, source.Snapshot, source.Files)
	if hasDeletions && source.Scan.Deleted == "" {
		return s.listDeletions(ctx, source)
	}
	if scan := source.Scan; source.copied && !hasDeletions && !hasVariants && scan.File == nil && scan.Tracking == nil {
		scan.Files, err = table.Concatenate(ctx, scan.Files, s.host.ScratchPath)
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

// fetchAll returns a local path for each file of a source.
func (s *Set) fetchAll(ctx context.Context, source *Source) ([]string, error) {
	paths := make([]string, len(source.Files))
	var objects []objectstore.Object
	for i, add := range source.Files {
		if add == nil {
			continue
		}
		if paths[i] = source.Table.LocalPath(add); paths[i] != "" {
			continue
		}
		if err := s.CheckFiles(source.Table, source.Snapshot, add); err != nil {
			return nil, err
		}
		objects = append(objects, source.Snapshot.Object(add))
	}
	fetched, err := s.fetchEach(ctx, objects, func(ctx context.Context, o objectstore.Object) (string, func(), error) {
		if source.copied {
			return objectstore.FetchChecked(ctx, s.txn.Manager().Store, o)
		}
		return objectstore.FetchColumns(ctx, s.txn.Manager().Store, o, source.fetched.has)
	})
	switch {
	case errors.Is(err, objectstore.ErrNotExist):
		return nil, sqlerr.New(sqlerr.UndefinedFile, "a data file is missing: %v", err).
			WithDetail("Version %d of table %s needs it. It was deleted by VACUUM or by hand.", source.Snapshot.Version(), source.Table.Name)
	case errors.Is(err, objectstore.ErrDamaged):
		return nil, sqlerr.New(sqlerr.DataCorrupted, "%v", err).
			WithHint("Put the file back from a backup, or give up its rows with FSCK REPAIR TABLE %s.", source.Table.Name)
	case err != nil:
		return nil, err
	}
	for i, add := range source.Files {
		if add != nil && paths[i] == "" {
			paths[i], fetched = fetched[0], fetched[1:]
		}
	}
	return paths, nil
}

// Fetch returns local files with the content of some objects, which stay until the statement is closed.
func (s *Set) Fetch(ctx context.Context, objects []objectstore.Object) ([]string, error) {
	return s.fetchEach(ctx, objects, s.txn.Manager().Store.Fetch)
}

func (s *Set) fetchEach(ctx context.Context, objects []objectstore.Object, fetch func(context.Context, objectstore.Object) (string, func(), error)) ([]string, error) {
	paths, releases := make([]string, len(objects)), make([]func(), len(objects))
	s.host.Defer(func(context.Context) {
		for _, release := range releases {
			if release != nil {
				release()
			}
		}
	})
	return paths, txn.Each(ctx, len(objects), func(ctx context.Context, i int) (err error) {
		paths[i], releases[i], err = fetch(ctx, objects[i])
		return err
	})
}
