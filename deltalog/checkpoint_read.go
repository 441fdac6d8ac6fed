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

	"github.com/parquet-go/parquet-go"
	"golang.org/x/sync/errgroup"

	"deltad/objectstore"
)

// loadCheckpoint fills an empty snapshot. Any form is a list of files that hold actions, some of which name more such files.
func (s *Snapshot) loadCheckpoint(ctx context.Context, c checkpointFiles) error {
	var sidecars []string
	for _, part := range c.parts {
		file, err := s.table.readCheckpointFile(ctx, part.Location)
		if err != nil {
			return err
		}
		s.applyFile(file)
		sidecars = append(sidecars, file.sidecars...)
	}
	for _, path := range sidecars {
		// A sidecar lies in the table's own folder, however its path is written.
		name := decodePath(path)
		file, err := s.table.readCheckpointFile(ctx, s.table.log+"/_sidecars/"+name[strings.LastIndexByte(name, '/')+1:])
		if err != nil {
			return err
		}
		s.applyFile(file)
	}
	if s.protocol == nil || s.metadata == nil {
		return corrupt(c.parts[0].Location, errors.New("it lacks the protocol or the metaData action"))
	}
	s.version, s.anchor = c.version, c.parts[0]
	return nil
}

func (t *Table) readCheckpointFile(ctx context.Context, location string) (*logFile, error) {
	data, _, err := t.store.Get(ctx, location)
	if errors.Is(err, objectstore.ErrNotExist) {
		return nil, newError(ErrCorrupt, "", "checkpoint file %s is missing", location)
	} else if err != nil {
		return nil, err
	}
	if strings.HasSuffix(location, ".json") {
		return decodeLog(location, data)
	}
	file, err := decodeCheckpoint(ctx, data)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, corrupt(location, err)
	}
	return file, nil
}

func decodeCheckpoint(ctx context.Context, data []byte) (file *logFile, err error) {
	defer recoverInto(&err)
	f, err := openParquet(bytes.NewReader(data), int64(len(data)))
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
	for _, part := range parts {
		file.removes, file.others = append(file.removes, part.removes...), append(file.others, part.others...)
		file.sidecars = append(file.sidecars, part.sidecars...)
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
	var reader errgroup.Group
	aside := *g
	reader.Go(func() (err error) {
		defer recoverInto(&err)
		stats = aside.texts("add.stats")
		return aside.err
	})
	paths, partitions, sizes := g.texts("add.path"), g.textMaps("add.partitionValues"), g.numbers("add.size")
	times, changes := g.numbers("add.modificationTime"), g.flags("add.dataChange")
	tags, vectors, providers := g.textMaps("add.tags"), g.vectors("add.deletionVector."), g.texts("add.clusteringProvider")
	rowIDs, versions := g.optionals("add.baseRowId"), g.optionals("add.defaultRowCommitVersion")
	g.err = cmp.Or(g.err, reader.Wait())
	parsed := g.parsedStats(func(row int) bool { return stats.at(row) == "" })
	for row := range max(len(paths), len(sizes)) {
		if paths.at(row) == "" && sizes.at(row) == 0 {
			continue
		}
		add := &Add{
			Path: paths.at(row), PartitionValues: partitions.at(row), Size: sizes.at(row), ModificationTime: times.at(row),
			DataChange: changes.at(row), Stats: stats.at(row), Tags: tags.at(row), DeletionVector: vectors.at(row),
			BaseRowID: rowIDs.at(row), DefaultRowCommitVersion: versions.at(row), ClusteringProvider: providers.at(row),
		}
		if object := parsed.at(row); object != nil {
			add.Stats = object.String()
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
