package deltalog

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"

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
	file = &logFile{}
	row := newCheckpointRow(f.Root())
	for _, group := range f.RowGroups() {
		if err := row.readGroup(ctx, group, file); err != nil {
			return nil, err
		}
	}
	if want, ok := f.Lookup(actionCountKey); ok && want != strconv.Itoa(len(file.removes)+len(file.others)) {
		return nil, errors.New("it holds another number of actions than were written")
	}
	return file, nil
}

func openParquet(r io.ReaderAt, size int64) (*parquet.File, error) {
	return parquet.OpenFile(r, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
}

// checkpointRow reads fields by their dotted names. Going by leaf columns makes every writer's layout of lists and maps look alike:
// a list has the name of its field, and a map's two columns add ".key" and ".value" to it. A missing column reads as NULL.
type checkpointRow struct {
	index  map[string]int
	stats  []*parquet.Column // the leaves of add.stats_parsed
	values [][]parquet.Value // of the current row, by column
}

func newCheckpointRow(root *parquet.Column) *checkpointRow {
	r := &checkpointRow{index: map[string]int{}}
	for _, leaf := range leaves(root) {
		r.values = append(r.values, nil)
		path := leaf.Path()
		switch {
		case len(path) > 2 && path[0] == "add" && path[1] == "stats_parsed":
			r.stats = append(r.stats, leaf)
		case leaf.MaxRepetitionLevel() == 0 || len(path) < 2:
			r.index[strings.Join(path, ".")] = leaf.Index()
		case len(path) == 4 && (path[3] == "key" || path[3] == "value"):
			r.index[path[0]+"."+path[1]+"."+path[3]] = leaf.Index()
		default:
			r.index[path[0]+"."+path[1]] = leaf.Index()
		}
	}
	return r
}

func leaves(column *parquet.Column) []*parquet.Column {
	if column.Leaf() {
		return []*parquet.Column{column}
	}
	var all []*parquet.Column
	for _, child := range column.Columns() {
		all = append(all, leaves(child)...)
	}
	return all
}

func (r *checkpointRow) readGroup(ctx context.Context, group parquet.RowGroup, file *logFile) error {
	rows := group.Rows()
	defer func() { _ = rows.Close() }()
	batch := make([]parquet.Row, 128)
	for left := group.NumRows(); left > 0; {
		n, err := rows.ReadRows(batch)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if n == 0 || ctx.Err() != nil {
			return io.ErrUnexpectedEOF
		}
		left -= int64(n)
		for _, row := range batch[:n] {
			clear(r.values)
			row.Range(func(column int, values []parquet.Value) bool {
				r.values[column] = values
				return true
			})
			line, err := r.line()
			if err == nil {
				err = file.append(line)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *checkpointRow) line() (line logLine, err error) {
	// Some writers fill the required fields of an absent action with empty values, so presence goes by content.
	if path := r.text("add.path"); path != "" {
		line.Add = &Add{
			Path: path, PartitionValues: r.textMap("add.partitionValues"), Size: r.number("add.size"),
			ModificationTime: r.number("add.modificationTime"), DataChange: r.flag("add.dataChange"),
			Stats: r.text("add.stats"), Tags: r.textMap("add.tags"), DeletionVector: r.vector("add.deletionVector."),
			BaseRowID: r.optional("add.baseRowId"), DefaultRowCommitVersion: r.optional("add.defaultRowCommitVersion"),
			ClusteringProvider: r.text("add.clusteringProvider"),
		}
		if line.Add.Stats == "" {
			line.Add.Stats = r.parsedStats()
		}
	} else if r.number("add.size") != 0 {
		return line, errors.New("a file action has no path")
	}
	if path := r.text("remove.path"); path != "" {
		line.Remove = &Remove{
			Path: path, DeletionTimestamp: r.number("remove.deletionTimestamp"), DataChange: r.flag("remove.dataChange"),
			ExtendedFileMetadata: r.flag("remove.extendedFileMetadata"), PartitionValues: r.textMap("remove.partitionValues"),
			Size: r.number("remove.size"), DeletionVector: r.vector("remove.deletionVector."),
			BaseRowID: r.optional("remove.baseRowId"), DefaultRowCommitVersion: r.optional("remove.defaultRowCommitVersion"),
		}
	}
	if version := r.number("protocol.minReaderVersion"); version != 0 {
		line.Protocol = &Protocol{
			MinReaderVersion: int(version), MinWriterVersion: int(r.number("protocol.minWriterVersion")),
			ReaderFeatures: r.list("protocol.readerFeatures"), WriterFeatures: r.list("protocol.writerFeatures"),
		}
	}
	if id := r.text("txn.appId"); id != "" {
		line.Txn = &Txn{AppID: id, Version: r.number("txn.version"), LastUpdated: r.number("txn.lastUpdated")}
	}
	if name := r.text("domainMetadata.domain"); name != "" {
		line.DomainMetadata = &DomainMetadata{Domain: name, Configuration: r.text("domainMetadata.configuration"), Removed: r.flag("domainMetadata.removed")}
	}
	if path := r.text("sidecar.path"); path != "" {
		line.Sidecar = &sidecar{Path: path}
	}
	if id, schema := r.text("metaData.id"), r.text("metaData.schemaString"); id != "" || schema != "" {
		line.Metadata, err = (&storedMetadata{
			ID: id, Name: r.text("metaData.name"), Description: r.text("metaData.description"), SchemaString: schema,
			PartitionColumns: r.list("metaData.partitionColumns"), Configuration: r.textMap("metaData.configuration"),
			CreatedTime: r.number("metaData.createdTime"),
		}).parse()
	}
	return line, err
}

func (r *checkpointRow) vector(prefix string) *DeletionVector {
	kind := r.text(prefix + "storageType")
	if kind == "" {
		return nil
	}
	dv := &DeletionVector{
		StorageType: kind, PathOrInlineDV: r.text(prefix + "pathOrInlineDv"),
		SizeInBytes: int32(r.number(prefix + "sizeInBytes")), Cardinality: r.number(prefix + "cardinality"),
	}
	if offset := r.optional(prefix + "offset"); offset != nil {
		dv.Offset = new(int32(*offset))
	}
	return dv
}

// parsedStats turns statistics that are stored as a struct into the usual JSON.
func (r *checkpointRow) parsedStats() string {
	var out nestedJSON
	for _, leaf := range r.stats {
		values, path := r.values[leaf.Index()], leaf.Path()[2:]
		if len(values) != 1 || values[0].IsNull() || leaf.MaxRepetitionLevel() > 0 {
			continue
		}
		if text, ok := parquetValue(leaf.Type(), values[0]).statsJSON(path[0] == maxValues, isLocalTime(leaf.Type())); ok {
			out.add(path, text)
		}
	}
	if out.empty() {
		return ""
	}
	return out.String()
}

func (r *checkpointRow) column(name string) []parquet.Value {
	if i, ok := r.index[name]; ok {
		return r.values[i]
	}
	return nil
}

func (r *checkpointRow) value(name string) parquet.Value {
	if values := r.column(name); len(values) > 0 {
		return values[0]
	}
	return parquet.Value{}
}

func valueText(v parquet.Value) string {
	if v.Kind() != parquet.ByteArray {
		return ""
	}
	return string(v.ByteArray())
}

func (r *checkpointRow) text(name string) string { return valueText(r.value(name)) }

func (r *checkpointRow) flag(name string) bool { return r.value(name).Boolean() }

func (r *checkpointRow) number(name string) int64 {
	v := r.value(name)
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func (r *checkpointRow) optional(name string) *int64 {
	if r.value(name).IsNull() {
		return nil
	}
	return new(r.number(name))
}

func (r *checkpointRow) list(name string) []string {
	var items []string
	for _, v := range r.column(name) {
		if !v.IsNull() {
			items = append(items, valueText(v))
		}
	}
	return slices.Clip(items)
}

func (r *checkpointRow) textMap(name string) map[string]string {
	keys, values := r.column(name+".key"), r.column(name+".value")
	if len(keys) == 0 || keys[0].IsNull() {
		return nil
	}
	entries := make(map[string]string, len(keys))
	for i, key := range keys {
		entries[valueText(key)] = valueText(values[i])
	}
	return entries
}
