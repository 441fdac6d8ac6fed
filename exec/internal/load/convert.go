package load

import (
	"context"
	"errors"
	"io"
	"reflect"
	"slices"
	"time"
	"unicode/utf8"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

// Convert runs CONVERT TO DELTA, which gives a folder of Parquet files a log and leaves the files as they are.
func Convert(ctx context.Context, ex *run.Execution, stmt *ast.Convert) error {
	tb, err := folderToConvert(ctx, ex, stmt.Table)
	if err != nil {
		return err
	} else if tb.Snapshot().Metadata() != nil {
		ex.Notice("%s is a Delta table already", tb.Name)
		return nil
	}
	files, err := listFolder(ctx, ex, tb.Location, "**", nil)
	if err != nil {
		return err
	} else if len(files) == 0 {
		return sqlerr.New(sqlerr.UndefinedFile, "there are no files at %s", tb.Location)
	}
	m, err := convertedDefinition(ctx, ex, files, stmt.PartitionBy)
	if err != nil {
		return err
	}
	target, err := write.NewTarget(ex, tb)
	if err == nil {
		err = target.DefineAfresh(m)
	}
	if err != nil {
		return err
	}
	edit := table.Edit{Added: make([]*deltalog.Add, len(files))}
	if err := eachFile(ctx, ex, files, func(i int, object objectstore.Object, r io.ReaderAt) (err error) {
		add := &deltalog.Add{Path: deltalog.EncodePath(files[i].name), Size: object.Size, ModificationTime: object.ModTime.UnixMilli()}
		if add.PartitionValues, err = folderPartition(files[i], target.Snapshot.Metadata()); err == nil && !stmt.NoStatistics {
			add.Stats, err = deltalog.FileStats(r, object.Size, target.Snapshot)
		}
		edit.Added[i] = add
		return err
	}); err != nil {
		return err
	}
	return target.Stage(txn.Change{
		Operation: "CONVERT", Afresh: true, Actions: edit.Actions(true), Metrics: txn.Metrics{"numConvertedFiles": int64(len(files))},
		Parameters: deltalog.TextMap{"partitionedBy": run.JSONList(m.PartitionColumns), "sourceFormat": "parquet"},
	})
}

// folderToConvert returns the table that is there already, or else one that starts empty.
func folderToConvert(ctx context.Context, ex *run.Execution, name ast.Name) (*txn.Table, error) {
	format, location, byPath := resolve.PathName(name)
	if !byPath || format == "delta" {
		return ex.Table(ctx, name, catalog.MaySelect)
	} else if format != "parquet" {
		return nil, sqlerr.Unsupported("converting %s files in place", format).WithHint("Load them with COPY INTO.")
	}
	ref, err := ex.Names.RefAt(location)
	if err != nil {
		return nil, err
	}
	tb := ex.Txn.Table(ref)
	if err := tb.Load(ctx); !errors.Is(err, deltalog.ErrNotATable) || ref.Managed {
		return tb, err
	}
	if err := ex.Names.Locations.CheckNew(ctx, ex.Txn.Manager().Store, ref.Location); err != nil {
		return nil, err
	}
	return tb, tb.StartEmpty(ctx)
}

// eachFile opens the files, several at once.
func eachFile(ctx context.Context, ex *run.Execution, files []file, use func(int, objectstore.Object, io.ReaderAt) error) error {
	store := ex.Txn.Manager().Store
	return txn.Each(ctx, len(files), func(ctx context.Context, i int) error {
		object, err := store.Stat(ctx, files[i].location)
		if err != nil {
			return err
		}
		r, err := store.Open(ctx, files[i].location)
		if err != nil {
			return err
		}
		defer r.Close()
		return use(i, object, r)
	})
}

// convertedDefinition has the columns of all the files, and then those of the partitions.
func convertedDefinition(ctx context.Context, ex *run.Execution, files []file, partitions []ast.ColumnDef) (*deltalog.Metadata, error) {
	schemas := make([]deltalog.Schema, len(files))
	if err := eachFile(ctx, ex, files, func(i int, object objectstore.Object, r io.ReaderAt) (err error) {
		if schemas[i], err = deltalog.FileSchema(r, object.Size); err != nil && !errors.Is(err, deltalog.ErrUnsupported) {
			return sqlerr.New(sqlerr.BadCopyFileFormat, "cannot read %s as a Parquet file: %v", files[i].name, err)
		}
		return err
	}); err != nil {
		return nil, err
	}
	m := deltalog.NewMetadata(deltalog.Schema{})
	for i, schema := range schemas {
		for _, f := range schema.Fields {
			if known := m.Schema.Find(f.Name); known == nil {
				m.Schema.Fields = append(m.Schema.Fields, f)
			} else if known.Name != f.Name || !mergeType(&known.Type, f.Type) {
				return nil, sqlerr.New(sqlerr.DatatypeMismatch, "[DELTA_FAILED_MERGE_SCHEMA_FILE] file %s has column %s %s, and another has %s %s",
					files[i].name, f.Name, table.TypeOf(f).Spark(), known.Name, table.TypeOf(*known).Spark())
			}
		}
	}
	for _, def := range partitions {
		f, err := table.NewField(def.Name.Name, def.Type)
		if err != nil {
			return nil, err
		}
		// Some writers keep a partition's value in its files too.
		m.Schema.Fields = append(slices.DeleteFunc(m.Schema.Fields, func(g deltalog.Field) bool { return sameName(g.Name, f.Name) }), f)
		m.PartitionColumns = append(m.PartitionColumns, f.Name)
	}
	return m, nil
}

// mergeType adds the fields of structs that only another file has, and reports whether all else agrees.
func mergeType(known *deltalog.Type, other deltalog.Type) bool {
	switch {
	case known.Kind != other.Kind:
		return false
	case known.Element != nil:
		return reflect.DeepEqual(known.Key, other.Key) && mergeType(known.Element, *other.Element)
	}
	for _, f := range other.Fields {
		if i := (deltalog.Schema{Fields: known.Fields}).Index(f.Name); i < 0 {
			known.Fields = append(known.Fields, f)
		} else if known.Fields[i].Name != f.Name || !mergeType(&known.Fields[i].Type, f.Type) {
			return false
		}
	}
	return known.Precision == other.Precision && known.Scale == other.Scale
}

func folderPartition(f file, m *deltalog.Metadata) (deltalog.PartitionValues, error) {
	found, values := f.folderValues(), deltalog.PartitionValues{}
	if !slices.EqualFunc(found, m.PartitionColumns, func(v folderValue, name string) bool { return sameName(v.column, name) }) {
		return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "the folders of file %s do not match the partition columns %v", f.name, m.PartitionColumns).
			WithHint("Give them, in order, in PARTITIONED BY (name type, ...).")
	}
	for i, c := range table.PartitionColumns(m) {
		if values[c.Name] = found[i].text; !utf8.ValidString(found[i].text) {
			return nil, sqlerr.New(sqlerr.CharacterNotInRepertoire, "a value of partition column %s is not valid UTF-8, which the log needs", c.Name)
		} else if found[i].text == "" || c.SQL.Kind == types.Binary {
			continue
		}
		v, err := types.Parse(found[i].text, c.SQL, time.UTC)
		if err != nil {
			return nil, err
		}
		if c.Type.Kind != deltalog.String {
			values[c.Name] = table.PartitionText(v)
		}
	}
	return values, nil
}
