package write

import (
	"context"
	"slices"

	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/scan"
	"deltad/exec/internal/table"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// defaultFileSize is where a write starts a new file, unless the table sets delta.targetFileSize.
const defaultFileSize = 256 << 20

// Files writes rows that have the table's columns as data files, which wait for the commit.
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
	fields := slices.Clip(t.fields)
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
		nulls = append(nulls, plan.Computed("fresh", plan.Constant(types.NullOf(types.Of(types.BigInt)))))
	}
	return plan.Extend(rows, nulls...)
}

// Copies returns a scan of some files whose rows move to others. It yields what Files takes.
func (t *Target) Copies(files []*deltalog.Add) *scan.Source {
	source := t.ex.Scans.ReadFiles(t.Table, t.Snapshot, files)
	source.Track()
	return source
}

func (t *Target) writeFiles(ctx context.Context, rows plan.Node, fields []plan.ScanField, folder string, size int64) ([]*deltalog.Add, error) {
	return t.Engine.Write(ctx, rows, run.Layout{Table: t.Table, Snapshot: t.Snapshot, Fields: fields, Folder: folder, FileSize: size})
}

// written returns the rows of files that Files made, under the given columns of the table.
func (t *Target) written(files []*deltalog.Add, cols []*plan.Column) plan.Node {
	source := t.ex.Scans.ReadFiles(t.Table, t.Snapshot, files)
	rows := &plan.Project{Input: source.Scan, Outputs: plan.Keep(cols)}
	for i, c := range source.Columns() {
		rows.Outputs[i].Expr = plan.RefTo(c)
	}
	return rows
}

// Write takes rows through the whole pipeline into data files.
func (t *Target) Write(ctx context.Context, rows Rows) ([]*deltalog.Add, error) {
	p, err := t.Bind(ctx, rows)
	if err != nil {
		return nil, err
	}
	p.PassVariants(nil)
	checked, err := p.Run(ctx, t)
	if err != nil {
		return nil, err
	}
	return t.Files(ctx, p.Identified(checked))
}
