package run

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/engine"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
	"deltad/internal/variant"
)

// local is DuckDB as an Engine.
type local struct{ ex *Execution }

func (l local) Stream(ctx context.Context, n plan.Node) (Stream, error) {
	n, err := l.ex.lookUp(ctx, n)
	if err != nil {
		return nil, err
	}
	if values, ok := l.ex.evalRows(n, nil); ok && len(values) == 0 {
		return func(context.Context) (*engine.Batch, error) { return nil, nil }, nil
	} else if ok {
		if batch := engine.ConstantBatch(values, TypesOf(n)); batch != nil {
			return func(context.Context) (next *engine.Batch, _ error) {
				next, batch = batch, nil
				return next, nil
			}, nil
		}
	}
	l.ex.Scans.ChooseForLimit(ctx, n)
	return l.ex.stream(ctx, n)
}

func (l local) Number(ctx context.Context, n plan.Node, _ *txn.Table) (Numbered, error) {
	stored, count, err := l.ex.Store(ctx, n)
	if err != nil {
		return Numbered{}, err
	}
	rows, number := plan.NumberRows(stored)
	return Numbered{Rows: rows, Number: number, Count: count}, nil
}

// Write leaves the files in scratch, from where the commit moves them.
func (l local) Write(ctx context.Context, n plan.Node, layout Layout) (adds []*deltalog.Add, err error) {
	if CallsRoutines(n) { // writing may run the plan more than once
		if n, _, err = l.ex.Store(ctx, n); err != nil {
			return nil, err
		}
	}
	out := duckdb.Copy{Fields: layout.Fields, FileSize: layout.FileSize, RowGroupBytes: l.ex.Server.DuckDB.RowGroupBytes()}
	if out.Dir, err = l.ex.Txn.ScratchPath(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(out.Dir) // the transaction's end tries again
		}
	}()
	hidden := l.ex.Secrecy.Hidden // the files may carry over rows that the user may not read
	err = l.ex.Progress.Watch(func() string {
		if hidden {
			return "writing files"
		}
		return "writing files, " + humanize.IBytes(folderSize(out.Dir)) + " so far"
	}, func() (err error) {
		adds, err = l.copyInMemory(ctx, n, out, layout)
		return err
	})
	return adds, err
}

// copyInMemory is copyRows that takes rows a part at a time if they are too wide for the engine to sort or join.
func (l local) copyInMemory(ctx context.Context, rows plan.Node, out duckdb.Copy, layout Layout) ([]*deltalog.Add, error) {
	adds, failure := l.copyRows(ctx, rows, out, layout, nil)
	if !sqlerr.Is(failure, sqlerr.OutOfMemory) {
		return adds, failure
	}
	if err := errors.Join(os.RemoveAll(out.Dir), os.MkdirAll(out.Dir, 0o700)); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(out.Fields, func(f plan.ScanField) bool { return f.Partition }) {
		return l.copyByPartition(ctx, rows, out, layout)
	}
	parts, err := l.ex.sliced(ctx, rows, failure)
	if err != nil {
		return nil, err
	}
	for n, part := range parts {
		one := out
		one.Dir = filepath.Join(out.Dir, strconv.Itoa(n))
		files, err := l.copyRows(ctx, part, one, layout, nil)
		if err != nil {
			return nil, err
		}
		adds = append(adds, files...)
	}
	return adds, nil
}

// folderSize adds up the files that are in a folder just now.
func folderSize(dir string) (size uint64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += uint64(info.Size())
		}
		return nil
	})
	return size
}

// copyRows takes the values of the partition if out has only one.
func (l local) copyRows(ctx context.Context, rows plan.Node, out duckdb.Copy, layout Layout, partition deltalog.PartitionValues) (adds []*deltalog.Add, err error) {
	files, err := l.ex.copyInShares(ctx, rows, out)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		values, err := partitionValues(out.Fields, file[duckdb.CopyPartition])
		if err != nil {
			return nil, err
		}
		maps.Copy(values, partition)
		if variants := table.Variants(out.Fields); variants != nil {
			if err := variant.Require(file[duckdb.CopyPath].Text, variants); err != nil {
				return nil, err
			}
		}
		add, err := describe(file[duckdb.CopyPath].Text, layout, values)
		if err != nil {
			return nil, err
		}
		if n, _ := add.NumRecords(); n > 0 {
			adds = append(adds, add)
			layout.Table.Keep(add, file[duckdb.CopyPath].Text)
		}
	}
	return adds, nil
}

func partitionValues(fields []plan.ScanField, written types.Value) (deltalog.PartitionValues, error) {
	values := deltalog.PartitionValues{}
	for _, f := range fields {
		for i := 0; f.Partition && i < len(written.Elems); i += 2 {
			if written.Elems[i].Text != f.Name {
				continue
			}
			var err error
			if values[f.Name], err = table.WrittenPartition(f, written.Elems[i+1]); err != nil {
				return nil, err
			}
		}
	}
	return values, nil
}

func describe(path string, layout Layout, values deltalog.PartitionValues) (*deltalog.Add, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	return table.NewFile(layout.Snapshot, f, info, layout.Folder, values)
}
