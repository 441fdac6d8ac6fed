package pipeline

import (
	"context"
	"errors"
	"slices"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/incremental"
	"deltad/exec/internal/scan"
	"deltad/exec/internal/table"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// source is a scan of a table in a flow's query.
type source struct {
	*scan.Source
	bound *plan.Scan
	input *incremental.Input
}

func (f *flow) findSources() (err error) {
	f.inputs = map[plan.Node]*incremental.Input{}
	plan.Walk(f.Query, func(n plan.Node) {
		bound, _ := n.(*plan.Scan)
		started := f.ex.Scans.Of(bound)
		if started == nil || f.inputs[n] != nil {
			return
		}
		_, streamed := f.Streams[n]
		s := &source{Source: started, bound: bound, input: &incremental.Input{Fixed: started.Past || f.object.Derived.Streaming && !streamed}}
		s.input.Now = func() plan.Node { return f.again(s) }
		f.inputs[n], f.sources = s.input, append(f.sources, s)
		if started.Table.ID == f.ID {
			err = sqlerr.New(sqlerr.InvalidObjectDefinition, "%s %s reads itself", f.object.Noun(), f.object.Name)
		} else if bound.File != nil || bound.Tracking != nil || bound.Location != nil {
			f.Opaque = "the places of rows"
		}
		if f.object.Derived.Streaming && bound.File != nil {
			err = sqlerr.Unsupported("ctid in a streaming table")
		}
	})
	return err
}

// again returns another scan of what the query reads.
func (f *flow) again(s *source) plan.Node {
	switch {
	case s.IsPartial(): // the change data feed, whose columns are no table's
		return plan.Under(s.bound, plan.Like(s.bound.Columns()))
	case s.View != nil:
		return s.like(f.ex.Scans.ReadView(s.Table, *s.View))
	}
	return f.version(s, s.Snapshot)
}

// version returns a scan of another version of the source, under the definition that it has now.
func (f *flow) version(s *source, snapshot *deltalog.Snapshot) plan.Node {
	if snapshot.Fingerprint() != s.Snapshot.Fingerprint() && snapshot.NumFiles() == 0 {
		return &plan.Values{Cols: plan.Like(s.bound.Columns())}
	} else if snapshot.Fingerprint() != s.Snapshot.Fingerprint() {
		return f.files(s, slices.Collect(snapshot.Files()))()
	}
	read := f.ex.Scans.Read(s.Table, snapshot)
	read.Past = true
	return s.like(read)
}

// files returns what scans some files of the source, or nil if there are none.
func (f *flow) files(s *source, files []*deltalog.Add) func() plan.Node {
	if len(files) == 0 {
		return nil
	}
	return func() plan.Node { return s.like(f.ex.Scans.ReadColumns(s.Table, s.Snapshot, files)) }
}

// like gives a scan the hidden columns that the query reads.
func (s *source) like(read *scan.Source) plan.Node {
	if s.bound.Tracking != nil {
		read.Track()
	}
	if s.bound.Location != nil {
		read.Scan.Location = new(*s.bound.Location)
	}
	return read.Scan
}

// position returns that of a committed snapshot of the source.
func (s *source) position(snapshot *deltalog.Snapshot) table.Position {
	p := table.Position{ID: s.Table.ID, Version: snapshot.Version(), Digest: snapshot.Digest()}
	if p.ID == catalog.Root {
		p.Location = s.Table.Location
	}
	return p
}

func sameTable(a, b table.Position) bool { return a.ID == b.ID && a.Location == b.Location }

// advance notes that the flow reads a source up to a snapshot, and returns how far it had.
func (f *flow) advance(s *source, snapshot *deltalog.Snapshot) (next, last table.Position, known bool) {
	next = s.position(snapshot)
	if !slices.Contains(f.next.Tables, next) {
		f.next.Tables = append(f.next.Tables, next)
	}
	if i := slices.IndexFunc(f.last.Tables, func(p table.Position) bool { return sameTable(p, next) }); i >= 0 {
		return next, f.last.Tables[i], true
	}
	return next, last, false
}

var errGap = errors.New("the version that was last read is no longer in the log")

// at returns the version of a source that was last read, or errGap.
func (s *source) at(ctx context.Context, last table.Position) (*deltalog.Snapshot, error) {
	old, err := s.Table.Log().At(ctx, last.Version)
	if errors.Is(err, deltalog.ErrVersionNotFound) || err == nil && old.Digest() != last.Digest {
		return nil, errGap
	}
	return old, err
}
