package deltalog

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"deltad/objectstore"
)

// Plan is the actions of a RESTORE or a CLONE, with its metrics.
type Plan struct {
	Actions []Action
	// Total is the table afterwards.
	Total, Added, Removed FileCount
	// Copied lists the files that a deep clone wrote, which the caller deletes if it does not commit.
	Copied []string
}

// FileCount is a number of data files and their size.
type FileCount struct{ Files, Bytes int64 }

func (p *Plan) add(file *Add) {
	p.Actions = append(p.Actions, file)
	p.Added.Files++
	p.Added.Bytes += file.Size
}

func (p *Plan) remove(file *Add) {
	p.Actions = append(p.Actions, file.Remove(true))
	p.Removed.Files++
	p.Removed.Bytes += file.Size
}

func (p *Plan) define(old *Snapshot, m *Metadata, protocol *Protocol) {
	if !protocol.equal(old.protocol) {
		p.Actions = append(p.Actions, protocol)
	}
	if old.metadata == nil || !m.equal(old.metadata) {
		p.Actions = append(p.Actions, m)
	}
}

// PlanRestore returns the actions that make current hold the rows and the definition of target, an earlier version.
// The protocol and the identity marks do not go back.
func PlanRestore(ctx context.Context, current, target *Snapshot) (Plan, error) {
	if err := current.CheckWrite(); err != nil {
		return Plan{}, err
	}
	target, err := target.Apply(target.PlanRelink())
	if err != nil {
		return Plan{}, err
	}
	m := target.metadata.Clone()
	m.ID = current.metadata.ID
	m.copyProperty(current.metadata, propProtectedBefore)
	keepFurtherMarks(m, current.Schema())
	if m.columnMapping() != MappingNone {
		m.SetProperty(propMaxColumnID, strconv.FormatInt(max(m.number(propMaxColumnID, 0, 0), current.metadata.number(propMaxColumnID, 0, 0)), 10))
	}
	protocol := lowestProtocol(m, current.protocol, target.portableProtocol())
	if err := checkWrite(protocol, "the restored table"); err != nil {
		return Plan{}, err
	}
	plan := Plan{Total: FileCount{int64(target.NumFiles()), target.size}}
	plan.define(current, m, protocol)
	plan.clusterLike(target, current)
	for file := range current.Files() {
		if !target.hasFile(file.Path, file.DeletionVector) {
			if err := current.CheckRemovable(); err != nil {
				return Plan{}, err
			}
			plan.remove(file)
		}
	}
	for file := range target.Files() {
		if !current.hasFile(file.Path, file.DeletionVector) {
			if err := target.checkPresent(ctx, file); err != nil {
				return Plan{}, err
			}
			restored := *file
			restored.DataChange = true
			plan.add(&restored)
		}
	}
	return plan, nil
}

func (s *Snapshot) checkPresent(ctx context.Context, file *Add) error {
	for _, location := range s.Locations(file) {
		if _, err := s.table.store.Stat(ctx, location); errors.Is(err, objectstore.ErrNotExist) {
			return newError(ErrMissingFile, "", "file %s of version %d is missing: it may have been deleted by VACUUM", location, s.version)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// keepFurtherMarks moves each identity mark of m up to that of the same column in other, so that no value is generated twice.
func keepFurtherMarks(m *Metadata, other Schema) {
	for i := range m.Schema.Fields {
		f := &m.Schema.Fields[i]
		id, ok := f.Identity()
		twin := other.Find(f.Name)
		if j := slices.IndexFunc(other.Fields, func(g Field) bool { return g.PhysicalName(MappingName) == f.PhysicalName(MappingName) }); j >= 0 {
			twin = &other.Fields[j] // it may have been renamed
		}
		if !ok || twin == nil {
			continue
		}
		// A mark of another sequence would not lie on this one.
		used, _ := twin.Identity()
		if used.HasMark && used.Start == id.Start && used.Step == id.Step && (!id.HasMark || (used.Mark > id.Mark) == (id.Step > 0)) {
			id.Mark, id.HasMark = used.Mark, true
			f.SetIdentity(id)
		}
	}
}
