package deltalog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/sync/errgroup"

	"deltad/objectstore"
)

// loadCheckpoint fills an empty snapshot. Any form is a list of files that hold actions, some of which name more such files.
func (s *Snapshot) loadCheckpoint(ctx context.Context, c checkpointFiles) error {
	var whole logFile
	read := func(location string) error {
		file, err := s.table.readCheckpointFile(ctx, location)
		if err == nil {
			whole.extend(file)
		}
		return err
	}
	for _, part := range c.parts {
		if err := read(part.Location); err != nil {
			return err
		}
	}
	for _, path := range whole.sidecars {
		// A sidecar lies in the table's own folder, however its path is written.
		name := decodePath(path)
		if err := read(s.table.log + "/_sidecars/" + name[strings.LastIndexByte(name, '/')+1:]); err != nil {
			return err
		}
	}
	s.fill(&whole)
	if s.protocol == nil || s.metadata == nil {
		return corrupt(c.parts[0].Location, errors.New("it lacks the protocol or the metaData action"))
	}
	s.version, s.anchor = c.version, c.parts[0]
	return nil
}

func (t *Table) readCheckpointFile(ctx context.Context, location string) (*logFile, error) {
	file, err := t.decodeCheckpointFile(ctx, location)
	if errors.Is(err, objectstore.ErrNotExist) {
		return nil, newError(ErrCorrupt, "", "checkpoint file %s is missing", location)
	}
	return file, err
}

func (t *Table) decodeCheckpointFile(ctx context.Context, location string) (*logFile, error) {
	var content interface {
		io.ReaderAt
		Size() int64
	}
	if isJSON := strings.HasSuffix(location, ".json"); isJSON || !objectstore.IsLocal(location) {
		data, _, err := t.store.Get(ctx, location)
		if err != nil {
			return nil, err
		} else if isJSON {
			return decodeLog(location, data)
		}
		content = bytes.NewReader(data)
	} else { // page by page, which spares a copy of the whole
		r, err := t.store.Open(ctx, location)
		if err != nil {
			return nil, err
		}
		defer func() { _ = r.Close() }()
		content = r
	}
	file, err := decodeCheckpoint(ctx, content, content.Size())
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if _, diskFailed := errors.AsType[syscall.Errno](err); err != nil && !diskFailed {
		return nil, corrupt(location, err)
	}
	return file, err
}

func decodeCheckpoint(ctx context.Context, content io.ReaderAt, size int64) (file *logFile, err error) {
	defer recoverInto(&err)
	f, err := openParquet(content, size)
	if err != nil {
		return nil, err
	}
	parts := make([]logFile, len(f.RowGroups()))
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i, group := range f.RowGroups() {
		readers.Go(func() (err error) {
			defer recoverInto(&err)
			return newCheckpointGroup(ctx, f.Root(), group).read(&parts[i])
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	file = &logFile{}
	for i := range parts {
		file.extend(&parts[i])
	}
	if want, ok := f.Lookup(actionCountKey); ok && want != strconv.Itoa(len(file.removes)+len(file.others)) {
		return nil, errors.New("it holds another number of actions than were written")
	}
	return file, nil
}

func openParquet(r io.ReaderAt, size int64) (*parquet.File, error) {
	return parquet.OpenFile(r, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
}

// read appends the group's actions to a file. Some writers fill the required fields of an absent action with empty
// values, so presence goes by content.
func (g *checkpointGroup) read(file *logFile) error {
	file.others = make([]Action, 0, rowHint(g.rows))
	emit := func(line logLine) {
		if g.err == nil {
			g.err = file.append(line)
		}
	}
	g.adds(emit)
	g.removes(emit)
	g.definitions(emit)
	g.others(emit)
	return g.err
}

func (g *checkpointGroup) adds(emit func(logLine)) {
	// The statistics are most of the bytes, and some writers make one row group of a whole table.
	var stats cells[string]
	var times cells[int64]
	var reader errgroup.Group
	aside := *g
	reader.Go(func() (err error) {
		defer recoverInto(&err)
		stats, times = aside.texts("add.stats"), aside.numbers("add.modificationTime")
		return aside.err
	})
	paths, partitions, sizes := g.texts("add.path"), g.textMaps("add.partitionValues"), g.numbers("add.size")
	changes := g.flags("add.dataChange")
	tags, vectors, providers := g.textMaps("add.tags"), g.vectors("add.deletionVector."), g.texts("add.clusteringProvider")
	rowIDs, versions := g.optionals("add.baseRowId"), g.optionals("add.defaultRowCommitVersion")
	adds := make([]*Add, max(len(paths), len(sizes)))
	for row := range adds {
		if paths.at(row) != "" || sizes.at(row) != 0 {
			adds[row] = &Add{
				Path: paths.at(row), PartitionValues: partitions.at(row), Size: sizes.at(row), DataChange: changes.at(row),
				Tags: tags.at(row), DeletionVector: vectors.at(row),
				BaseRowID: rowIDs.at(row), DefaultRowCommitVersion: versions.at(row), ClusteringProvider: providers.at(row),
			}
		}
	}
	g.err = cmp.Or(g.err, reader.Wait())
	parsed := g.parsedStats(func(row int) bool { return stats.at(row) == "" })
	for row, add := range adds {
		if add == nil {
			continue
		}
		if add.Stats, add.ModificationTime = stats.at(row), times.at(row); parsed.at(row) != nil {
			add.Stats = parsed[row].String()
		}
		emit(logLine{Add: add})
	}
}

func (g *checkpointGroup) removes(emit func(logLine)) {
	partitions, sizes, times := g.textMaps("remove.partitionValues"), g.numbers("remove.size"), g.numbers("remove.deletionTimestamp")
	changes, extended, vectors := g.flags("remove.dataChange"), g.flags("remove.extendedFileMetadata"), g.vectors("remove.deletionVector.")
	rowIDs, versions := g.optionals("remove.baseRowId"), g.optionals("remove.defaultRowCommitVersion")
	for row, path := range g.texts("remove.path") {
		if path != "" {
			emit(logLine{Remove: &Remove{
				Path: path, DeletionTimestamp: times.at(row), DataChange: changes.at(row), ExtendedFileMetadata: extended.at(row),
				PartitionValues: partitions.at(row), Size: sizes.at(row), DeletionVector: vectors.at(row),
				BaseRowID: rowIDs.at(row), DefaultRowCommitVersion: versions.at(row),
			}})
		}
	}
}

func (g *checkpointGroup) definitions(emit func(logLine)) {
	writers, readerFeatures, writerFeatures := g.numbers("protocol.minWriterVersion"), g.lists("protocol.readerFeatures"), g.lists("protocol.writerFeatures")
	for row, reader := range g.numbers("protocol.minReaderVersion") {
		if reader != 0 {
			emit(logLine{Protocol: &Protocol{
				MinReaderVersion: int(reader), MinWriterVersion: int(writers.at(row)),
				ReaderFeatures: slices.Clip(readerFeatures.at(row)), WriterFeatures: slices.Clip(writerFeatures.at(row)),
			}})
		}
	}
	ids, schemas, names, descriptions := g.texts("metaData.id"), g.texts("metaData.schemaString"), g.texts("metaData.name"), g.texts("metaData.description")
	partitions, configurations, times := g.lists("metaData.partitionColumns"), g.textMaps("metaData.configuration"), g.numbers("metaData.createdTime")
	for row := range max(len(ids), len(schemas)) {
		if ids.at(row) == "" && schemas.at(row) == "" {
			continue
		}
		metadata, err := (&storedMetadata{
			ID: ids.at(row), Name: names.at(row), Description: descriptions.at(row), SchemaString: schemas.at(row),
			PartitionColumns: slices.Clip(partitions.at(row)), Configuration: configurations.at(row), CreatedTime: times.at(row),
		}).parse()
		g.err = cmp.Or(g.err, err)
		emit(logLine{Metadata: metadata})
	}
}

func (g *checkpointGroup) others(emit func(logLine)) {
	versions, times := g.numbers("txn.version"), g.numbers("txn.lastUpdated")
	for row, id := range g.texts("txn.appId") {
		if id != "" {
			emit(logLine{Txn: &Txn{AppID: id, Version: versions.at(row), LastUpdated: times.at(row)}})
		}
	}
	configurations, removed := g.texts("domainMetadata.configuration"), g.flags("domainMetadata.removed")
	for row, name := range g.texts("domainMetadata.domain") {
		if name != "" {
			emit(logLine{DomainMetadata: &DomainMetadata{Domain: name, Configuration: configurations.at(row), Removed: removed.at(row)}})
		}
	}
	for _, path := range g.texts("sidecar.path") {
		if path != "" {
			emit(logLine{Sidecar: &sidecar{Path: path}})
		}
	}
}

func (g *checkpointGroup) vectors(prefix string) (vectors cells[*DeletionVector]) {
	places, offsets := g.texts(prefix+"pathOrInlineDv"), g.optionals(prefix+"offset")
	sizes, cardinalities := g.numbers(prefix+"sizeInBytes"), g.numbers(prefix+"cardinality")
	for row, kind := range g.texts(prefix + "storageType") {
		if kind == "" {
			continue
		}
		dv := &DeletionVector{StorageType: kind, PathOrInlineDV: places.at(row), SizeInBytes: int32(sizes.at(row)), Cardinality: cardinalities.at(row)}
		if offset := offsets.at(row); offset != nil {
			dv.Offset = new(int32(*offset))
		}
		*vectors.place(row, g.rows) = dv
	}
	return vectors
}

// parsedStats turns statistics that are stored as a struct into the usual JSON, for the rows that want it.
func (g *checkpointGroup) parsedStats(wanted func(row int) bool) (objects cells[*nestedJSON]) {
	for _, leaf := range g.stats {
		if leaf.MaxRepetitionLevel() > 0 {
			continue
		}
		path, t := leaf.Path()[2:], leaf.Type()
		g.each(leaf, func(row, _ int, v parquet.Value) {
			if !wanted(row) {
				return
			}
			if text, ok := parquetValue(t, v).statsJSON(path[0] == maxValues, isLocalTime(t)); ok {
				object := objects.place(row, g.rows)
				if *object == nil {
					*object = &nestedJSON{}
				}
				(*object).add(path, text)
			}
		})
	}
	return objects
}
