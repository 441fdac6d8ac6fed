package pipeline

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"deltad/deltalog"
	"deltad/exec/internal/load"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
)

// folders is the streams of files of one flow. A file that it has taken is a txn action of its table, which commits with
// the rows and outlives checkpoints. Such an action cannot be removed, so it holds the round of the table's Progress.
type folders struct {
	// table is nil if the flow has taken nothing.
	table *deltalog.Snapshot
	flow  string
	round int64
	known map[string]string

	// arrivals has what the binding has found, by streamKey.
	arrivals map[string]load.Arrivals
}

// recall makes the folders those of a table's flow. What fails here fails again, and is reported, once the table is opened.
func (f *folders) recall(ctx context.Context, tb *txn.Table, flow string) {
	if tb.LoadDefinition(ctx) != nil {
		return
	}
	if progress, err := table.ProgressOf(tb.Snapshot()); err == nil {
		f.table, f.flow, f.round = tb.Snapshot(), strings.ToLower(flow), progress.Round
		f.known = progress.Flows[f.flow].Folders
	}
}

func (f *folders) app(location string) string {
	sum := sha256.Sum256([]byte(f.flow + "\x00" + location))
	return "deltad.stream." + hex.EncodeToString(sum[:16])
}

func (f *folders) taken(location string) bool {
	if f.table == nil {
		return false
	}
	round, ok := f.table.AppVersion(f.app(location))
	return ok && round == f.round
}

// serve has an execution read its streams of files from here.
func (f *folders) serve(ex *run.Execution) {
	f.arrivals = map[string]load.Arrivals{}
	ex.NewFiles = func(ctx context.Context, location string, options []ast.Option, withRows bool) (resolve.Files, error) {
		arrivals, err := load.Stream{Columns: f.known[streamKey(location, options)], Taken: f.taken}.Read(ctx, ex, location, options, withRows)
		if err == nil && arrivals.Rows == nil {
			err = resolve.ErrNoFilesYet
		}
		f.arrivals[streamKey(location, options)] = arrivals
		return arrivals.Rows, err
	}
}

// streamKey tells apart streams of one folder that read other files, or read them as another format.
func streamKey(location string, options []ast.Option) string {
	for _, o := range options {
		if slices.Contains([]string{"format", "pathglobfilter", "filenamepattern"}, strings.ToLower(o.Key)) {
			location += " " + o.Value
		}
	}
	return location
}

// record returns the actions that mark the new files as taken, and the columns to remember.
func (f *folders) record() (actions []deltalog.Action, columns map[string]string, bad int64) {
	columns, seen := map[string]string{}, map[string]bool{}
	for key, arrivals := range f.arrivals {
		columns[key], bad = arrivals.Columns, bad+arrivals.Bad
		for _, location := range arrivals.Files {
			if !seen[location] {
				seen[location], actions = true, append(actions, &deltalog.Txn{AppID: f.app(location), Version: f.round})
			}
		}
	}
	return actions, columns, bad
}
