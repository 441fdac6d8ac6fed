package deltalog

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"
)

// removal is what it takes to rid a table of a feature.
type removal struct {
	// disable takes the feature out of a definition. It is nil if that is left to the user.
	disable func(*Metadata)
	// taints returns the test for the files that a reader without the feature could misread. It is nil if there are none.
	taints func(*Snapshot) func(*Add) bool
}

var (
	// The property stays, as false, since a table that gains a key would otherwise get deletion vectors again.
	vectorRemoval = removal{
		disable: setting(propDeletionVectors, "false"),
		taints:  func(*Snapshot) func(*Add) bool { return func(a *Add) bool { return a.DeletionVector != nil } },
	}
	wideningRemoval = removal{
		disable: func(m *Metadata) {
			m.UnsetProperty(propTypeWidening)
			m.Schema.eachField(func(f *Field) { f.set(keyTypeChanges, nil) })
		},
		taints: func(s *Snapshot) func(*Add) bool {
			widened := hasFieldKey(keyTypeChanges)(s.metadata)
			return func(*Add) bool { return widened }
		},
	}
	shreddingRemoval = removal{
		disable: setting(propVariantShredding, ""),
		taints: func(s *Snapshot) func(*Add) bool {
			hasVariants := hasKind(Variant)(s.metadata)
			return func(a *Add) bool { return hasVariants && a.Checksum() == "" } // our own files have one, and are never shredded
		},
	}
	mappingRemoval = removal{disable: func(m *Metadata) {
		m.UnsetProperty(propColumnMapping)
		m.UnsetProperty(propMaxColumnID)
		m.Schema.eachField(func(f *Field) {
			for key := range f.Metadata {
				if strings.HasPrefix(key, "delta.columnMapping.") || key == "parquet.field.id" || key == "parquet.field.nested.ids" {
					f.set(key, nil)
				}
			}
		})
	}}
)

// setting returns the change of one property. An empty value unsets it.
func setting(key, value string) func(*Metadata) {
	return func(m *Metadata) {
		if m.UnsetProperty(key); value != "" {
			m.SetProperty(key, value)
		}
	}
}

// Drop is how a table loses a feature, in one commit that must rest on all its files.
type Drop struct {
	// Feature is its name in the protocol's spelling.
	Feature string
	// Metadata and Protocol are those of the table afterwards.
	Metadata *Metadata
	Protocol *Protocol
	// Tainted are the files whose rows must move to new ones.
	Tainted []*Add
	// Unmaps tells that all files must be written again, with the columns under their own names.
	Unmaps bool
}

// HasFeature reports whether the protocol has a feature, in any case and under either of its names.
func (s *Snapshot) HasFeature(name string) bool {
	return slices.ContainsFunc(s.Features(), func(other string) bool { return strings.EqualFold(findFeature(other).name, findFeature(name).name) })
}

// LeavesTraces reports whether a feature can be dropped, and readers of the versions before that still need it.
func LeavesTraces(name string) bool {
	f := findFeature(name)
	return f.drop != nil && f.reader > 0
}

// PlanDrop says how to drop a feature that the table has. Old readers are kept from the versions that need it by a
// checkpoint, which CheckpointDue asks for. For CheckpointProtection itself, TruncateHistory must have succeeded.
func (s *Snapshot) PlanDrop(name string) (Drop, error) {
	f := findFeature(name)
	if f.drop == nil {
		return Drop{}, newError(ErrUnsupported, "DELTA_FEATURE_DROP_NONREMOVABLE_FEATURE", "dropping the feature %s is not supported", f.name)
	}
	d := Drop{Feature: f.name, Metadata: s.metadata.Clone(), Unmaps: f.name == featureColumnMapping && s.ColumnMapping() != MappingNone}
	if f.drop.disable != nil {
		f.drop.disable(d.Metadata)
	}
	if f.used(d.Metadata) {
		return d, newError(ErrInvalidSchema, "DELTA_CANNOT_DROP_CHECK_CONSTRAINT_FEATURE", "cannot drop the feature %s while the table uses it: drop its constraints first", f.name)
	}
	if err := checkPlainNames(d.Metadata.Schema); err != nil && d.Unmaps {
		return d, err
	}
	if f.drop.taints != nil {
		taints := f.drop.taints(s)
		d.Tainted = slices.DeleteFunc(slices.Collect(s.Files()), func(a *Add) bool { return !taints(a) })
	}
	rest := slices.DeleteFunc(s.Features(), func(other string) bool { return findFeature(other).name == f.name })
	if LeavesTraces(name) {
		rest = append(rest, CheckpointProtection)
		d.Metadata.SetProperty(propProtectedBefore, strconv.FormatInt(s.version+1, 10))
	}
	d.Protocol = lowestProtocol(d.Metadata, &Protocol{MinReaderVersion: 1, MinWriterVersion: 2, WriterFeatures: rest})
	return d, nil
}

// checkPlainNames refuses the names that Spark allows only under column mapping.
func checkPlainNames(schema Schema) (err error) {
	schema.hasField(func(f Field) bool {
		if strings.ContainsAny(f.Name, " ,;{}()\n\t=") {
			err = newError(ErrInvalidSchema, "DELTA_INVALID_COLUMN_NAMES_WHEN_REMOVING_COLUMN_MAPPING",
				"the name of column %q needs column mapping: rename it to one without spaces and any of ,;{}()=", f.Name)
		}
		return err != nil
	})
	return err
}

// withBarrier makes m, the next definition of s, name the version that its commit gets if that drops a feature. Others
// may have committed since it was planned.
func (s *Snapshot) withBarrier(m *Metadata) *Metadata {
	if planned := m.number(propProtectedBefore, 0, 0); s.metadata == nil || planned > s.version || planned <= s.metadata.number(propProtectedBefore, 0, 0) {
		return m
	}
	m = m.Clone()
	m.SetProperty(propProtectedBefore, strconv.FormatInt(s.version+1, 10))
	return m
}

// lacksBarrier reports whether a feature has been dropped since the last checkpoint that is known.
func (s *Snapshot) lacksBarrier() bool {
	last, barrier := s.table.checkpointed.Load(), s.protectedBefore()
	return barrier > 0 && barrier <= s.version && (last == nil || last.version < barrier)
}

// TruncationDelay is how long the versions before a dropped feature stay, for those who are still reading or writing them.
func (m *Metadata) TruncationDelay() time.Duration {
	return min(m.retention(propTruncationRetention, day), m.LogRetention())
}

// TruncateHistory deletes the versions that checkpoint protection hides, and reports whether they are gone. They stay
// until the feature has been dropped for the TruncationDelay.
func (t *Table) TruncateHistory(ctx context.Context, s *Snapshot) (bool, error) {
	if err := s.checkUpkeep(); err != nil {
		return false, err
	}
	if s.lacksBarrier() {
		if err := t.Checkpoint(ctx, s); err != nil {
			return false, err
		}
	}
	log, err := t.list(ctx, 0)
	if err != nil || len(log.commits) == 0 {
		return false, err
	}
	if log.entries[0].version >= s.protectedBefore() {
		return true, nil
	}
	if ok, err := s.anchored(ctx); !ok {
		return false, err
	}
	// No more goes than must.
	for _, keep := range log.checkpoints {
		if commit, ok := log.commit(keep.version); ok && keep.version >= s.protectedBefore() {
			if keep.version > s.version || commit.ModTime.UnixMilli() > cutoffMillis(s.metadata.TruncationDelay()) {
				break
			}
			t.past.Store(nil)
			return true, t.deleteBefore(ctx, log, keep, s.protectedBefore())
		}
	}
	return false, nil
}
