package pipeline

import (
	"context"
	"errors"
	"slices"
	"time"

	"deltad/catalog"
	"deltad/exec/internal/incremental"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/sql/plan"
)

// flow is one run of a flow.
type flow struct {
	*refresh
	view *catalog.Object
	name string
	// last is how far it had read, and next how far it will have.
	last, next table.FlowProgress
	hasRun     bool

	resolve.Flow
	folders folders
	sources []*source
	inputs  map[plan.Node]*incremental.Input
}

func (f *flow) run(ctx context.Context) error {
	if f.view.View.Flow.Once && f.hasRun {
		return nil
	}
	err := f.bind(ctx)
	if errors.Is(err, resolve.ErrNoFilesYet) {
		f.ex.Notice("%s %s waits for its first file", f.object.Noun(), f.object.Name)
		return nil
	} else if err != nil {
		return err
	}
	if f.object.Derived.Streaming {
		err = f.stream(ctx)
	} else {
		err = f.materialize(ctx)
	}
	if err == nil && !f.changed && !slices.Equal(f.last.Tables, f.next.Tables) {
		f.changed = time.Since(time.UnixMilli(f.progress.Refreshed)) > idleProgress || f.passedChanges(ctx)
	}
	for _, s := range f.sources {
		if s.input.Fixed && !slices.Contains(f.next.Fixed, s.Table.ID) {
			f.next.Fixed = append(f.next.Fixed, s.Table.ID)
		}
	}
	f.progress.Flows[f.name] = f.next
	return err
}

func (f *flow) bind(ctx context.Context) error {
	f.folders = folders{table: f.target.Snapshot, flow: f.name, round: f.progress.Round, known: f.last.Folders}
	f.folders.serve(f.ex)

	err := f.ex.Bind(ctx, run.ToRun, func(r *resolve.Resolver) (err error) {
		f.Flow, err = r.Flow(ctx, f.view)
		return err
	})
	if err != nil {
		return err
	}
	if f.ex.WantsSpark(f.Query) {
		f.ex.Notice("a refresh runs on this server, and not on Spark")
	}
	if !slices.Equal(f.Reads, f.view.View.Reads) { // a table that it finds by name has been made anew
		view := *f.view.View
		view.Reads = f.Reads
		if err := f.ex.Txn.ChangeCatalog(catalog.Alter{ID: f.view.ID, View: &view}); err != nil {
			return err
		}
	}
	return f.findSources()
}

// passedChanges reports whether commits have changed rows to no effect, since they were skipped or undid each other.
// Unless they are recorded as read, the table would count as stale.
func (f *flow) passedChanges(ctx context.Context) bool {
	for _, s := range f.sources {
		if s.input.Fixed || s.Snapshot.IsStaged() {
			continue
		}
		if _, last, known := f.advance(s, s.Snapshot); known {
			for stamp, err := range s.Snapshot.StampsAfter(ctx, last.Version) {
				if err != nil || stamp.ChangesRows {
					return true
				}
			}
		}
	}
	return false
}
