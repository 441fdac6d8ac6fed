package write

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
	"deltad/internal/variant"
)

// defaultFileSize is where a write starts a new file, unless the table sets delta.targetFileSize.
const defaultFileSize = 256 << 20

// Edit is the files that a statement adds and removes.
type Edit struct {
	Added, Removed []*deltalog.Add
	// Marked are files of Removed that come back with a new deletion vector.
	Marked []*deltalog.Add
	// Changes are the files of the change data feed.
	Changes []deltalog.Action
}

// Actions returns the edit as the log has it.
func (e Edit) Actions(dataChange bool) []deltalog.Action {
	actions := make([]deltalog.Action, 0, len(e.Added)+len(e.Removed))
	for _, add := range e.Removed {
		actions = append(actions, add.Remove(dataChange))
	}
	for _, add := range slices.Concat(e.Marked, e.Added) {
		add.DataChange = dataChange
		actions = append(actions, add)
	}
	return append(actions, e.Changes...)
}

// Files writes rows that have the table's columns as data files, which stay in scratch until the commit.
// Under row tracking, a further column may give the ids that rows keep, and one more their commit versions.
func (t *Target) Files(ctx context.Context, rows plan.Node) ([]*deltalog.Add, error) {
	size, ok := t.Snapshot.Metadata().TargetFileSize()
	if !ok {
		size = defaultFileSize
	}
	return t.FilesOfSize(ctx, rows, size)
}

// FilesOfSize is Files with the size at which a new file is started.
func (t *Target) FilesOfSize(ctx context.Context, rows plan.Node, size int64) ([]*deltalog.Add, error) {
	fields := table.NewScan(t.Snapshot).Fields
	if tracking := table.NewTracking(t.Snapshot); tracking != nil && len(rows.Columns()) > len(fields) {
		fields = append(fields, tracking.ID, tracking.Version)
		rows = padded(rows, len(fields))
	}
	return t.writeFiles(ctx, rows, fields, "", size)
}

// padded gives rows the columns of row tracking that they lack, up to a width. NULL there stands for a new value.
func padded(rows plan.Node, width int) plan.Node {
	var nulls []plan.Output
	for range width - len(rows.Columns()) {
		nulls = append(nulls, run.Computed("fresh", run.Const(types.NullOf(types.Of(types.BigInt)))))
	}
	return plan.Extend(rows, nulls...)
}

// Copies returns a scan of some files whose rows move to others. It yields what Files takes.
func (t *Target) Copies(files []*deltalog.Add) *run.Source {
	source := t.st.ReadFiles(t.Table, t.Snapshot, files)
	source.Track()
	return source
}

func (t *Target) writeFiles(ctx context.Context, rows plan.Node, fields []plan.ScanField, folder string, size int64) (adds []*deltalog.Add, err error) {
	out := duckdb.Copy{Fields: fields, FileSize: size}
	if out.Dir, err = t.st.Txn.ScratchPath(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(out.Dir) // the transaction's end tries again
		}
	}()
	err = t.st.Progress.Watch(func() string { return "writing files, " + humanize.IBytes(folderSize(out.Dir)) + " so far" }, func() (err error) {
		adds, err = t.copyRows(ctx, rows, out, folder)
		return err
	})
	return adds, err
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

func (t *Target) copyRows(ctx context.Context, rows plan.Node, out duckdb.Copy, folder string) (adds []*deltalog.Add, err error) {
	query, err := t.st.Print(ctx, rows)
	if err != nil {
		return nil, err
	}
	result, err := t.st.QuerySQL(ctx, out.SQL(query), duckdb.CopyColumns...)
	if err != nil {
		return nil, err
	}
	files, err := result.All(ctx)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		values, err := partitionValues(out.Fields, file[duckdb.CopyPartition])
		if err != nil {
			return nil, err
		}
		if variants := table.Variants(out.Fields); variants != nil {
			if err := variant.Require(file[duckdb.CopyPath].Text, variants); err != nil {
				return nil, err
			}
		}
		add, err := t.describe(file[duckdb.CopyPath].Text, folder, values)
		if err != nil {
			return nil, err
		}
		if n, _ := add.NumRecords(); n > 0 {
			adds = append(adds, add)
			t.Table.Keep(add, file[duckdb.CopyPath].Text)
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
			if values[f.Name], err = partitionText(f, written.Elems[i+1]); err != nil {
				return nil, err
			}
		}
	}
	return values, nil
}

// partitionText turns the engine's text of a partition value into the log's.
func partitionText(f plan.ScanField, v types.Value) (text string, err error) {
	if !v.Null {
		if !fitsLog(v.Text, f.Stored) {
			return "", sqlerr.New(sqlerr.DatetimeFieldOverflow, "a value of partition column %s is outside the years 1 to 9999: %s", f.Column.Name, v.Text)
		}
		if v, err = types.Parse(v.Text, f.Stored, time.UTC); err != nil {
			return "", err
		}
	}
	if text = table.PartitionText(v); !utf8.ValidString(text) {
		return "", sqlerr.New(sqlerr.CharacterNotInRepertoire, "a value of partition column %s is not valid UTF-8, which the log needs", f.Column.Name)
	}
	return text, nil
}

// fitsLog is false for the engine's text of a date or time whose year the protocol's partition values cannot spell.
func fitsLog(text string, t types.Type) bool {
	moment := t.Kind == types.Date || t.Kind == types.Timestamp || t.Kind == types.TimestampTZ
	return !moment || strings.Index(text, "-") == len("yyyy") && !strings.Contains(text, "BC")
}

func (t *Target) describe(path, folder string, values deltalog.PartitionValues) (*deltalog.Add, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	return table.NewFile(t.Snapshot, f, info, folder, values)
}
