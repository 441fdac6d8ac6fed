package export

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/klauspost/compress/zstd"

	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/copyformat"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
	"deltad/internal/variant"
)

// file is a finished file in the scratch folder.
type file struct {
	path string
	// folder is its place below the destination.
	folder string
}

// writer makes the files of one export.
type writer struct {
	*request
	ex   *run.Execution
	rows plan.Node
	// toDisk is set if the files are to stay on the server's disk.
	toDisk bool

	// files are in the order of their rows, within each folder.
	files []file
	count int64
}

func (w *writer) print(ctx context.Context) (string, error) {
	if w.ex.WantsSpark(w.rows) {
		w.ex.Notice("this statement runs on this server: Spark writes no files of this kind")
	}
	w.ex.Scans.ChooseForLimit(ctx, w.rows)
	return w.ex.Print(ctx, w.rows)
}

func (w *writer) write(ctx context.Context) error {
	path, err := w.ex.ScratchPath()
	if err != nil {
		return err
	}
	if !w.byEngine() {
		w.files = []file{{path: path}}
		return w.writeRecords(ctx, path)
	}
	query, err := w.print(ctx)
	switch {
	case err != nil:
	case w.Partitions == nil:
		err = w.copy(ctx, w.SQL(ctx, query, path), path, "")
	case isOrdered(w.rows):
		err = w.copyEachPartition(ctx, query, path)
	default:
		err = w.copy(ctx, w.PartitionedSQL(ctx, query, path), path, "")
		if sqlerr.Is(err, sqlerr.NameTooLong) || sqlerr.Is(err, sqlerr.OutOfMemory) {
			err = w.startOver(ctx, path)
		}
	}
	if err != nil {
		return err
	}
	return w.markVariants(ctx)
}

// startOver writes one partition at a time, where the engine could not write them all at once.
func (w *writer) startOver(ctx context.Context, path string) error {
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	query, err := w.ex.Print(ctx, w.rows)
	if err != nil {
		return err
	}
	return w.copyEachPartition(ctx, query, path)
}

func isOrdered(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Sort:
		return true
	case *plan.Project:
		return isOrdered(n.Input)
	case *plan.Limit:
		return isOrdered(n.Input)
	case *plan.With:
		return isOrdered(n.Input)
	}
	return false
}

// copy runs a statement that writes at path, and takes note of what it has left there.
func (w *writer) copy(ctx context.Context, sql, path, folder string) error {
	conn, err := w.ex.Conn(ctx)
	if err != nil {
		return err
	}
	stop := func() error { return nil }
	if w.toDisk {
		stop = flushBehind(ctx, path)
	}
	n, err := conn.Exec(ctx, sql)
	if err := cmp.Or(err, stop()); err != nil {
		return err
	}
	w.count += n
	first := len(w.files)
	err = filepath.WalkDir(path, func(found string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		f := file{path: found, folder: folder}
		if below := filepath.Dir(found)[min(len(path), len(filepath.Dir(found))):]; below != "" {
			f.folder, err = w.folderOfEngine(below[1:])
		}
		w.files = append(w.files, f)
		return err
	})
	// The engine numbers files without leading zeros.
	slices.SortStableFunc(w.files[first:], func(a, b file) int { return cmp.Compare(len(a.path), len(b.path)) })
	return err
}

// copyEachPartition keeps the order of the rows, which the engine does not when it divides them itself.
func (w *writer) copyEachPartition(ctx context.Context, query, root string) error {
	conn, err := w.ex.Conn(ctx)
	if err != nil {
		return err
	}
	stored, _, err := conn.Store(ctx, w.ByPart(ctx, query))
	if err != nil {
		return err
	}
	rows, err := w.ex.QuerySQL(ctx, duckdb.Parts(stored), run.TextArrayType)
	if err != nil {
		return err
	}
	parts, err := rows.All(ctx)
	if err := cmp.Or(err, os.Mkdir(root, 0o700)); err != nil {
		return err
	}
	for n, part := range parts {
		var values []string
		for _, v := range part[0].Elems {
			values = append(values, v.Text)
		}
		path := filepath.Join(root, strconv.Itoa(n))
		if err := w.copy(ctx, w.SQL(ctx, duckdb.Part(stored, n), path), path, w.folderOf(values)); err != nil {
			return err
		}
	}
	return nil
}

// markVariants gives them the form by which readers tell them from structs.
func (w *writer) markVariants(ctx context.Context) error {
	var fields []plan.ScanField
	for _, i := range w.Written {
		c := w.Columns[i]
		fields = append(fields, plan.ScanField{Column: c, Name: c.Name, Stored: c.Type})
	}
	variants := table.Variants(fields)
	if variants == nil || w.Format != duckdb.Parquet {
		return nil
	}
	for _, f := range w.files {
		if ctx.Err() != nil {
			return sqlerr.Canceled(ctx)
		}
		if err := variant.Require(f.path, variants); err != nil {
			return err
		}
	}
	return nil
}

// writeRecords writes PostgreSQL's text or binary format.
func (w *writer) writeRecords(ctx context.Context, path string) (err error) {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	var packed io.WriteCloser
	switch w.Compression {
	case "gzip":
		packed = gzip.NewWriter(f)
	case "zstd":
		if packed, err = zstd.NewWriter(f); err != nil {
			return err
		}
	default:
		return w.encodeRecords(ctx, f)
	}
	return errors.Join(w.encodeRecords(ctx, packed), packed.Close())
}

func (w *writer) encodeRecords(ctx context.Context, to io.Writer) error {
	const bufferSize = 256 << 10
	next, err := w.ex.EngineFor(w.rows).Stream(ctx, w.rows)
	if err != nil {
		return err
	}
	out, records := bufio.NewWriterSize(to, bufferSize), copyformat.NewWriter(w.records, w.Zone)
	_, _ = out.Write(records.AppendHeader(nil)) // it keeps its first error
	for {
		batch, err := next(ctx)
		if err != nil {
			return err
		} else if batch == nil {
			_, _ = out.Write(records.AppendTrailer(nil))
			return out.Flush()
		}
		for row := batch.Start(); row < batch.Len(); row++ {
			_, err := out.Write(records.AppendRow(out.AvailableBuffer(), batch, row))
			if err := cmp.Or(err, records.Err()); err != nil {
				return err
			}
			w.count++
		}
	}
}
