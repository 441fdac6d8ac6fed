package deltalog

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// The columns that the change data feed adds, and the folder of its files.
const (
	ChangeTypeColumn      = "_change_type"
	CommitVersionColumn   = "_commit_version"
	CommitTimestampColumn = "_commit_timestamp"
	ChangeDataFolder      = "_change_data/"
)

// The values of ChangeTypeColumn.
const (
	ChangeInsert    = "insert"
	ChangeDelete    = "delete"
	ChangePreimage  = "update_preimage"
	ChangePostimage = "update_postimage"
)

// RecordsChanges reports whether the change data feed is on.
func (m *Metadata) RecordsChanges() bool { return m.flag(propChangeDataFeed) }

func checkFeedColumns(m *Metadata) error {
	for _, name := range []string{ChangeTypeColumn, CommitVersionColumn, CommitTimestampColumn} {
		clashes := func(f Field) bool {
			return strings.EqualFold(f.Name, name) || strings.EqualFold(f.PhysicalName(m.columnMapping()), name)
		}
		if m.RecordsChanges() && slices.ContainsFunc(m.Schema.Fields, clashes) {
			return newError(ErrInvalidSchema, "DELTA_TABLE_ALREADY_CONTAINS_CDC_COLUMNS",
				"a table with a change data feed cannot have a column %s, nor one that its files know by that name", name)
		}
	}
	return nil
}

// ChangeFile holds rows of the change data feed: those that its deletion vector leaves.
type ChangeFile struct {
	File      *Add
	Version   int64
	Timestamp time.Time
	// Type is the change of all the rows, or empty if the file has ChangeTypeColumn.
	Type string
}

// Changes returns the files of the change data feed from a version up to that of s. They are read under the schema of s.
func (s *Snapshot) Changes(ctx context.Context, from int64) ([]ChangeFile, error) {
	t := s.table
	first, err := t.At(ctx, from)
	if err != nil {
		return nil, err
	}
	line, err := s.timeline(ctx)
	if err != nil {
		return nil, err
	}
	var files []ChangeFile
	m := first.metadata
	for version := from; version <= s.version; version++ {
		i, found := line.commitIndex(version)
		if !found {
			return nil, newError(ErrVersionNotFound, "DELTA_VERSION_NOT_FOUND", "the log %s no longer has the commit of version %d", t.log, version)
		}
		commit, _, err := t.readCommit(ctx, version)
		if err != nil {
			return nil, err
		}
		before, redefines := m, false
		for _, action := range commit.others {
			if next, ok := action.(*Metadata); ok {
				m, redefines = next, true
			}
		}
		if version == from && from > 0 && redefines && len(commit.removes) > 0 {
			previous, err := t.At(ctx, from-1)
			if err != nil {
				return nil, err
			}
			before = previous.metadata
		}
		changed, err := s.changedFiles(ctx, commit)
		switch {
		case err != nil:
			return nil, err
		case !m.RecordsChanges():
			return nil, newError(ErrVersionNotFound, "DELTA_MISSING_CHANGE_DATA",
				"change data was not recorded for version %d: it is recorded while the table has %s = true", version, propChangeDataFeed)
		case len(changed) > 0 && (!s.canRead(m) || len(commit.removes) > 0 && (!s.canRead(before) || !m.canRead(before))):
			return nil, newError(ErrUnsupported, "DELTA_CHANGE_DATA_FEED_INCOMPATIBLE_SCHEMA_CHANGE",
				"the changes of version %d cannot be read under the columns of version %d: ask for a range on one side of that change", version, s.version)
		}
		line.infos[i] = &commit.info
		entry, err := line.entry(ctx, i)
		if err != nil {
			return nil, err
		}
		for _, file := range changed {
			file.Version, file.Timestamp = version, entry.Timestamp
			files = append(files, file)
		}
	}
	return files, nil
}

// canRead reports whether s has all the columns of an older definition, so that it reads its files whole.
func (s *Snapshot) canRead(old *Metadata) bool { return s.metadata.canRead(old) }

func (m *Metadata) canRead(old *Metadata) bool {
	var covers func(was, now Type) bool
	covers = func(was, now Type) bool {
		if was.Kind != now.Kind || !was.Kind.nested() {
			return was.Kind == now.Kind && was.Kind != Decimal || Widens(was, now)
		}
		for _, f := range was.Fields {
			if !slices.ContainsFunc(now.Fields, func(g Field) bool {
				return f.PhysicalName(old.columnMapping()) == g.PhysicalName(m.columnMapping()) && covers(f.Type, g.Type)
			}) {
				return false
			}
		}
		return (was.Key == nil || covers(*was.Key, *now.Key)) && (was.Element == nil || covers(*was.Element, *now.Element))
	}
	samePartition := func(was, now string) bool {
		f := old.Schema.Find(was)
		return f != nil && f.PhysicalName(old.columnMapping()) == m.Schema.Find(now).PhysicalName(m.columnMapping())
	}
	return slices.EqualFunc(old.PartitionColumns, m.PartitionColumns, samePartition) &&
		covers(Type{Kind: Struct, Fields: old.Schema.Fields}, Type{Kind: Struct, Fields: m.Schema.Fields})
}

// changedFiles returns a commit's change files or, if it has none, works the changes out from its data files.
func (s *Snapshot) changedFiles(ctx context.Context, commit *logFile) (files []ChangeFile, err error) {
	added := map[string]*Add{}
	for _, action := range commit.others {
		if cdc, ok := action.(*CDC); ok {
			files = append(files, ChangeFile{File: cdc.file()})
		} else if add, ok := action.(*Add); ok && add.DataChange {
			added[s.Locate(add.Path)] = add
		}
	}
	if files != nil {
		return files, nil
	}
	for _, r := range commit.removes {
		if !r.DataChange {
			continue
		}
		if r.PartitionValues == nil && len(s.metadata.PartitionColumns) > 0 {
			return nil, newError(ErrUnsupported, "", "the log does not give the partition of %s where it removes it", r.Path)
		}
		old := &Add{Path: r.Path, PartitionValues: r.PartitionValues, Size: r.Size, DeletionVector: r.DeletionVector}
		again := added[s.Locate(r.Path)]
		if again == nil {
			files = append(files, ChangeFile{File: old, Type: ChangeDelete})
			continue
		}
		delete(added, s.Locate(r.Path))
		differences, err := s.vectorChanges(ctx, old, again)
		if err != nil {
			return nil, err
		}
		files = append(files, differences...)
	}
	for _, action := range commit.others {
		if add, ok := action.(*Add); ok && added[s.Locate(add.Path)] == add {
			files = append(files, ChangeFile{File: add, Type: ChangeInsert})
		}
	}
	return files, nil
}

// vectorChanges compares two deletion vectors of one file.
func (s *Snapshot) vectorChanges(ctx context.Context, old, now *Add) (files []ChangeFile, err error) {
	before, err := s.DeletedRows(ctx, old)
	if err != nil {
		return nil, err
	}
	after, err := s.DeletedRows(ctx, now)
	if err != nil {
		return nil, err
	}
	for change, rows := range map[string]*roaring64.Bitmap{ChangeDelete: roaring64.AndNot(after, before), ChangeInsert: roaring64.AndNot(before, after)} {
		if !rows.IsEmpty() {
			file, err := withOnly(now, rows)
			if err != nil {
				return nil, err
			}
			files = append(files, ChangeFile{File: file, Type: change})
		}
	}
	return files, nil
}
