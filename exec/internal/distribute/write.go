package distribute

import (
	"context"
	"encoding/hex"
	"path"
	"slices"
	"strings"

	"github.com/google/uuid"

	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/cluster"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/spark"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

// Write has Spark put the files where they will stay, so that no row passes through the server.
func (e *sparkEngine) Write(ctx context.Context, n plan.Node, layout run.Layout) ([]*deltalog.Add, error) {
	n, tables, err := e.instantiate(ctx, n)
	if err != nil {
		return nil, err
	}
	query, partitionBy, err := spark.Files(n, layout.Fields, objectstore.IsLocal(layout.Table.Location), tables)
	if err != nil {
		return nil, err
	}
	out := cluster.Output{PartitionBy: partitionBy}
	if layout.Snapshot.ColumnMapping() != deltalog.MappingNone {
		out.Fields = layout.Fields
	}
	_, files, err := e.write(ctx, query, out, layout.Table, layout.Snapshot)
	if err != nil {
		return nil, err
	}
	for _, add := range files {
		if add.PartitionValues, err = partitionValues(add.Path, layout.Fields, partitionBy); err != nil {
			return nil, err
		}
		add.Path = deltalog.EncodePath(add.Path)
	}
	return files, nil
}

// Number goes through files, so that a task which Spark runs again gives each row the same number.
func (e *sparkEngine) Number(ctx context.Context, n plan.Node, into *txn.Table) (run.Numbered, error) {
	n, tables, err := e.instantiate(ctx, n)
	if err != nil {
		return run.Numbered{}, err
	}
	query, err := spark.Stage(n, tables)
	if err != nil {
		return run.Numbered{}, err
	}
	folder, files, err := e.write(ctx, query, cluster.Output{}, into, into.Snapshot())
	if err != nil {
		return run.Numbered{}, err
	}
	e.ex.Defer(func(ctx context.Context) { e.discard(ctx, folder) })
	staged := &plan.Staged{Folder: folder, Cols: n.Columns(), Number: run.Col("number", types.BigInt)}
	for _, add := range files {
		rows, _ := add.NumRecords()
		staged.Files = append(staged.Files, plan.StagedFile{Name: path.Base(add.Path), Rows: rows})
	}
	numbered := run.Numbered{Rows: staged, Number: staged.Number}
	if numbered.Count, _ = table.RowCount(files); numbered.Count == 0 {
		numbered.Rows = &plan.Values{Cols: staged.Columns()}
	}
	return numbered, nil
}

// write runs a query into a new folder of a table. It returns the files that hold rows, in Spark's order and with paths
// that are not encoded yet. The folder is not a hidden one, so that VACUUM takes what a crash leaves there.
func (e *sparkEngine) write(ctx context.Context, query spark.Printed, out cluster.Output, tb *txn.Table, s *deltalog.Snapshot) (folder string, files []*deltalog.Add, err error) {
	if err := checkReachable(tb); err != nil {
		return "", nil, err
	}
	folder = objectstore.Join(tb.Location, "spark-"+uuid.NewString())
	out.Path = spark.Path(folder)
	err = tb.Place(ctx, func() (placed []string, err error) {
		err = e.ex.Progress.During("writing files on Spark", func() error {
			written, err := e.cluster.Write(ctx, query.SQL, out)
			if err != nil {
				return query.Explain(err)
			}
			files, err = e.collect(ctx, folder, written, tb, s)
			return err
		})
		if err != nil {
			e.discard(ctx, folder)
			return nil, err
		}
		for _, add := range files {
			placed = append(placed, objectstore.Join(tb.Location, add.Path))
		}
		return placed, nil
	})
	return folder, files, err
}

func (e *sparkEngine) discard(ctx context.Context, folder string) {
	_ = e.ex.Txn.Manager().Store.DeleteAll(objectstore.Briefly(ctx), folder) // VACUUM takes what this leaves
}

// collect describes the data files in a folder by their footers, and deletes all else that Spark left there.
func (e *sparkEngine) collect(ctx context.Context, folder string, written int64, tb *txn.Table, s *deltalog.Snapshot) ([]*deltalog.Add, error) {
	store := e.ex.Txn.Manager().Store
	var files []*deltalog.Add
	var litter []string
	for object, err := range store.List(ctx, folder, objectstore.ListOptions{Recursive: true}) {
		if err != nil {
			return nil, err
		}
		if name, _ := objectstore.Relative(tb.Location, object.Location); isDataFile(name) {
			files = append(files, &deltalog.Add{Path: name, Size: object.Size, ModificationTime: object.ModTime.UnixMilli()})
		} else {
			litter = append(litter, object.Location)
		}
	}
	if err := txn.Each(ctx, len(files), func(ctx context.Context, i int) error {
		location := objectstore.Join(tb.Location, files[i].Path)
		r, err := store.Open(ctx, location)
		if err != nil {
			return err
		}
		defer r.Close()
		if files[i].Stats, err = deltalog.FileStats(r, r.Size(), s); err != nil {
			return err
		}
		return objectstore.Sync(tb.Location, location)
	}); err != nil {
		return nil, err
	}
	// Executors that write to disks of their own succeed, and their rows would be lost without a word.
	if found, _ := table.RowCount(files); found != written {
		return nil, sqlerr.New(sqlerr.IOError, "Spark wrote %d rows to table %s, but this server finds %d there", written, tb.Name, found).
			WithHint("Every executor must see the table at the same location as this server.")
	}
	files = slices.DeleteFunc(files, func(add *deltalog.Add) bool {
		rows, _ := add.NumRecords()
		if rows == 0 {
			litter = append(litter, objectstore.Join(tb.Location, add.Path))
		}
		return rows == 0
	})
	return files, store.Delete(ctx, tb.Location, litter...)
}

// isDataFile is false for checksums, markers and the remains of failed tasks, which all have hidden names.
func isDataFile(name string) bool {
	return strings.HasSuffix(name, ".parquet") && !strings.Contains(name, "/_") && !strings.Contains(name, "/.")
}

// partitionValues reads the values that spark.Files put in the names of a file's folders.
func partitionValues(name string, fields []plan.ScanField, partitionBy []string) (deltalog.PartitionValues, error) {
	values := deltalog.PartitionValues{}
	for _, f := range fields {
		if !f.Partition {
			continue
		}
		_, rest, found := strings.Cut(name, "/"+partitionBy[len(values)]+"=")
		digits, _, _ := strings.Cut(rest, "/")
		text, err := hex.DecodeString(digits)
		value := types.TextValue(string(text))
		if value.Null = digits == "__HIVE_DEFAULT_PARTITION__"; !value.Null && (!found || err != nil) {
			return nil, sqlerr.New(sqlerr.IOError, "Spark wrote the file %s outside a partition", name)
		}
		if values[f.Name], err = table.WrittenPartition(f, value); err != nil {
			return nil, err
		}
	}
	return values, nil
}
