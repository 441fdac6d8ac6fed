package pipeline

import (
	"context"

	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// findFeed gives a stream of a change data feed the changes that are new. With goesOn it has read up to last.
func (f *flow) findFeed(ctx context.Context, s *source, now *deltalog.Snapshot, last table.Position, goesOn bool) (err error) {
	if !s.Snapshot.Metadata().RecordsChanges() {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "[DELTA_MISSING_CHANGE_DATA] table %s has no change data feed", s.Table.Name).
			WithHint("Set its property delta.enableChangeDataFeed to true.")
	}
	if goesOn && last == s.position(now) {
		return nil
	}
	var from int64
	start := f.Streams[s.bound].Start
	if start != nil {
		from = *start
	}
	if goesOn {
		from = max(from, last.Version+1)
		_, err = f.lastRead(ctx, s, now, last)
	}
	var files []deltalog.ChangeFile
	switch {
	case err != nil || from > now.Version():
	case goesOn || start != nil:
		files, err = now.Changes(ctx, from)
	default:
		for add := range now.Files() {
			files = append(files, deltalog.ChangeFile{File: add, Type: "insert", Version: now.Version(), Timestamp: now.Timestamp().UTC()})
		}
	}
	if len(files) > 0 {
		s.input.Added = func() plan.Node { return f.ex.Scans.ReadChanges(s.Table, s.Snapshot, files) }
	}
	return err
}

// isPreimage returns nil unless some rows come from a change data feed, whose old rows of updates must not pass for new ones.
func isPreimage(source []*plan.Column) plan.Expr {
	c := columnNamed(source, deltalog.ChangeTypeColumn)
	if c == nil || c.Type.Kind != types.Text {
		return nil
	}
	return &plan.Compare{Op: plan.NotDistinct, Left: plan.RefTo(c), Right: plan.Constant(types.TextValue("update_preimage"))}
}
