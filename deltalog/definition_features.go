package deltalog

import (
	"cmp"
	"slices"
	"strings"
)

// From these versions on, a protocol lists its features.
const (
	featureReaderVersion = 3
	featureWriterVersion = 7
)

// feature is all that we know about one table feature.
type feature struct {
	name string
	// reader is the reader version that brings the feature, or 0 if readers can ignore it.
	reader int
	// legacyWriter is the writer version that implies the feature, or 0 if it must be listed.
	legacyWriter int
	// usedBy reports whether a table's definition switches the feature on. It is nil if only the protocol does.
	usedBy      func(*Metadata) bool
	read, write bool
	// needs is a feature that must come with this one.
	needs string
	// preview is the name that the feature had before it was final.
	preview string
	// bound marks a feature that is about one table's log, so that neither a clone nor a restored version brings it along.
	bound bool
	// drop is nil for a feature that cannot be dropped.
	drop *removal
}

// WriteThroughDeltad is the writer feature of a table with rules that only deltad enforces. Other writers do not know it,
// and so refuse the table. Readers pass over it.
const WriteThroughDeltad = "writeThroughDeltad"

// CheckpointProtection is the writer feature of a table whose log hides a dropped feature behind a checkpoint.
const CheckpointProtection = "checkpointProtection"

const (
	featureColumnMapping   = "columnMapping"
	featureTimestamps      = "inCommitTimestamp"
	featureClustering      = "clustering"
	featureDeletionVectors = "deletionVectors"
	featureDomains         = "domainMetadata"
	featureRowTracking     = "rowTracking"
	featureV2Checkpoint    = "v2Checkpoint"
)

// features is the one place that says what we support. A feature that is not here is refused for writing,
// and for reading too if readers must know it.
var features = []feature{
	{name: "appendOnly", legacyWriter: 2, usedBy: (*Metadata).AppendOnly, write: true},
	{name: "invariants", legacyWriter: 2, usedBy: hasInvariants, write: true},
	{name: "checkConstraints", legacyWriter: 3, usedBy: func(m *Metadata) bool { return len(m.Constraints()) > 0 }, write: true, drop: &removal{}},
	{name: "changeDataFeed", legacyWriter: 4, usedBy: flagged(propChangeDataFeed), write: true},
	{name: "generatedColumns", legacyWriter: 4, usedBy: hasFieldKey(keyGeneration), write: true},
	{name: featureColumnMapping, reader: 2, legacyWriter: 5, usedBy: func(m *Metadata) bool { return m.columnMapping() != MappingNone }, read: true, write: true, drop: &mappingRemoval},
	{name: "identityColumns", legacyWriter: 6, usedBy: hasFieldKey(keyIdentityStart), write: true},
	{name: "allowColumnDefaults", usedBy: hasFieldKey(keyDefault), write: true},
	{name: featureDeletionVectors, reader: 3, usedBy: flagged(propDeletionVectors), read: true, write: true, drop: &vectorRemoval},
	{name: "timestampNtz", reader: 3, usedBy: hasKind(TimestampNTZ), read: true, write: true},
	{name: featureDomains, write: true},
	{name: "vacuumProtocolCheck", reader: 3, read: true, write: true, drop: &removal{}},
	{name: featureTimestamps, usedBy: flagged(propInCommitTimestamps), write: true, drop: &removal{disable: setting(propInCommitTimestamps, "false")}},
	{name: "typeWidening", preview: "typeWidening-preview", reader: 3, usedBy: flagged(propTypeWidening), read: true, write: true, drop: &wideningRemoval},
	{name: featureV2Checkpoint, reader: 3, usedBy: func(m *Metadata) bool { return strings.EqualFold(m.text(propCheckpointPolicy), "v2") }, read: true, write: true,
		drop: &removal{disable: setting(propCheckpointPolicy, "classic")}},
	{name: featureRowTracking, usedBy: flagged(propRowTracking), write: true, needs: featureDomains},
	{name: featureClustering, write: true, needs: featureDomains},
	{name: CheckpointProtection, write: true, bound: true, drop: &removal{disable: setting(propProtectedBefore, "")}},
	{name: WriteThroughDeltad, write: true, bound: true},
	{name: "icebergCompatV1", usedBy: flagged(propIcebergV1)},
	{name: "icebergCompatV2", usedBy: flagged(propIcebergV2)},
	{name: "variantType", preview: "variantType-preview", reader: 3, usedBy: hasKind(Variant), read: true, write: true},
	{name: "variantShredding", preview: "variantShredding-preview", reader: 3, usedBy: flagged(propVariantShredding), read: true, write: true,
		needs: "variantType", drop: &shreddingRemoval},
}

func flagged(key string) func(*Metadata) bool { return func(m *Metadata) bool { return m.flag(key) } }

func hasFieldKey(key string) func(*Metadata) bool {
	return func(m *Metadata) bool { return m.Schema.hasField(func(f Field) bool { return f.has(key) }) }
}

func hasKind(kind Kind) func(*Metadata) bool {
	return func(m *Metadata) bool { return m.Schema.findType(func(t *Type) bool { return t.Kind == kind }) != nil }
}

func hasInvariants(m *Metadata) bool {
	return m.Schema.hasField(func(f Field) bool { return !f.Nullable || f.has(keyInvariants) })
}

// findFeature matches ignoring case. An unknown feature comes back with no support.
func findFeature(name string) feature {
	for _, f := range features {
		if strings.EqualFold(f.name, name) || f.preview != "" && strings.EqualFold(f.preview, name) {
			return f
		}
	}
	return feature{name: name}
}

func (f feature) used(m *Metadata) bool { return f.usedBy != nil && f.usedBy(m) }

// features returns the names that the protocol lists or implies, sorted.
func (p *Protocol) features() []string {
	if p == nil {
		return nil
	}
	names := slices.Concat(p.ReaderFeatures, p.WriterFeatures)
	for _, f := range features {
		if f.legacyWriter > 0 && f.legacyWriter <= p.MinWriterVersion && p.MinWriterVersion < featureWriterVersion && f.reader <= p.MinReaderVersion {
			names = append(names, f.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Has reports whether the protocol lists a writer feature.
func (p *Protocol) Has(feature string) bool {
	return p != nil && slices.Contains(p.WriterFeatures, feature)
}

// With returns the lowest protocol for a table with the definition m that has one more feature.
func (p *Protocol) With(m *Metadata, feature string) *Protocol {
	return lowestProtocol(m, p, &Protocol{WriterFeatures: []string{feature}})
}

// Without returns the lowest protocol for a table with the definition m that lacks some features of writers.
func (p *Protocol) Without(m *Metadata, features ...string) *Protocol {
	if !slices.ContainsFunc(features, p.Has) {
		return p
	}
	rest := slices.DeleteFunc(p.features(), func(name string) bool { return slices.Contains(features, name) })
	return lowestProtocol(m, &Protocol{MinReaderVersion: p.MinReaderVersion, MinWriterVersion: 2, WriterFeatures: rest})
}

// portableProtocol is the protocol as another table, or a later version of this one, takes it over.
func (s *Snapshot) portableProtocol() *Protocol {
	return s.protocol.Without(s.metadata, slices.DeleteFunc(s.Features(), func(name string) bool { return !findFeature(name).bound })...)
}

// Features returns the features that the protocol lists or implies, sorted, as DESCRIBE DETAIL shows them.
func (s *Snapshot) Features() []string { return s.protocol.features() }

// ColumnMapping is how a column finds its values in a data file.
type ColumnMapping string

// The modes of column mapping.
const (
	MappingNone ColumnMapping = "none"
	MappingName ColumnMapping = "name"
	MappingID   ColumnMapping = "id"
)

// ColumnMapping returns the mode in force. The property counts only if the protocol has the feature.
func (s *Snapshot) ColumnMapping() ColumnMapping {
	if p := s.protocol; p == nil || p.MinReaderVersion != 2 && !slices.Contains(p.ReaderFeatures, featureColumnMapping) && !slices.Contains(p.WriterFeatures, featureColumnMapping) {
		return MappingNone
	}
	return s.metadata.columnMapping()
}

func (s *Snapshot) usesInCommitTimestamps() bool {
	return s.protocol != nil && s.metadata != nil && slices.Contains(s.protocol.WriterFeatures, featureTimestamps) && s.metadata.flag(propInCommitTimestamps)
}

// CheckRead fails, naming the feature, if the table cannot be read correctly.
func (s *Snapshot) CheckRead() error { return s.unreadable }

func (s *Snapshot) checkRead() error {
	if s.protocol.MinReaderVersion > featureReaderVersion {
		return newError(ErrUnsupported, "DELTA_INVALID_PROTOCOL_VERSION",
			"the table at %s has minReaderVersion %d, and reader versions above %d are not supported", s.table.location, s.protocol.MinReaderVersion, featureReaderVersion)
	}
	refused := slices.DeleteFunc(slices.Clone(s.protocol.ReaderFeatures), func(name string) bool {
		f := findFeature(name)
		return f.read || f.reader == 0 && f.write
	})
	if len(refused) > 0 {
		return newError(ErrUnsupported, "DELTA_UNSUPPORTED_FEATURES_FOR_READ",
			"cannot read the table at %s: unsupported reader feature %s", s.table.location, strings.Join(refused, ", "))
	}
	if t := s.Schema().findType(func(t *Type) bool { return !t.Kind.known() }); t != nil {
		return newError(ErrUnsupported, "", "cannot read the table at %s: unsupported column type %s", s.table.location, t.Kind)
	}
	switch mode := s.ColumnMapping(); {
	case mode == MappingNone:
	case mode != MappingName && mode != MappingID:
		return newError(ErrUnsupported, "DELTA_UNSUPPORTED_COLUMN_MAPPING_MODE", "cannot read the table at %s: unsupported column mapping mode %q", s.table.location, mode)
	case s.Schema().hasField(func(f Field) bool { return f.Text(keyPhysicalName) == "" }):
		return newError(ErrCorrupt, "", "the log %s has column mapping, but a column without a physical name", s.table.log)
	}
	for _, name := range s.metadata.PartitionColumns {
		if s.Schema().Index(name) < 0 {
			return newError(ErrCorrupt, "", "the log %s names the partition column %s, which is not in the schema", s.table.log, name)
		}
	}
	return s.checkTypeChanges()
}

// CheckWrite fails, naming the feature, if the table cannot be changed correctly. VACUUM and checkpoints count as changes.
func (s *Snapshot) CheckWrite() error {
	if s.unreadable != nil || s.protocol == nil {
		return s.unreadable
	}
	return checkWrite(s.protocol, "the table at "+s.table.location)
}

func checkWrite(p *Protocol, subject string) error {
	if p.MinWriterVersion > featureWriterVersion {
		return newError(ErrUnsupported, "DELTA_INVALID_PROTOCOL_VERSION",
			"%s has minWriterVersion %d, and writer versions above %d are not supported", subject, p.MinWriterVersion, featureWriterVersion)
	}
	names := p.features()
	refused := slices.DeleteFunc(names, func(name string) bool { return findFeature(name).write })
	if len(refused) > 0 {
		return newError(ErrUnsupported, "DELTA_UNSUPPORTED_FEATURES_FOR_WRITE",
			"cannot write %s: unsupported writer feature %s", subject, strings.Join(refused, ", "))
	}
	return nil
}

// CheckRemovable fails if the table is append-only. Call it before a statement that would change or delete rows.
func (s *Snapshot) CheckRemovable() error {
	if s.metadata == nil || !s.metadata.AppendOnly() {
		return nil
	}
	return newError(ErrAppendOnly, "DELTA_CANNOT_MODIFY_APPEND_ONLY",
		"this table is configured to only allow appends; to permit updates or deletes, use 'ALTER TABLE %s SET TBLPROPERTIES (%s=false)'",
		cmp.Or(s.metadata.Name, "<table_name>"), propAppendOnly)
}

// lowestProtocol returns the lowest protocol that has the versions and features of all the floors, and the features that m uses.
// As in Spark, it is a legacy pair of versions only if that pair implies exactly those features.
func lowestProtocol(m *Metadata, floors ...*Protocol) *Protocol {
	reader, writer := 1, 1
	var names []string
	for _, floor := range floors {
		if floor != nil {
			reader, writer = max(reader, floor.MinReaderVersion), max(writer, floor.MinWriterVersion)
			names = append(names, floor.features()...)
		}
	}
	names = append(names, (&Protocol{MinReaderVersion: reader, MinWriterVersion: writer}).features()...)
	for _, f := range features {
		if f.used(m) && !slices.Contains(names, f.preview) {
			names = append(names, f.name)
		}
	}
	for _, name := range names {
		if needs := findFeature(name).needs; needs != "" && !slices.Contains(names, findFeature(needs).preview) {
			names = append(names, needs)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	readerNames := []string{}
	for _, name := range names {
		if f := findFeature(name); f.reader > 0 {
			reader, readerNames = max(reader, f.reader), append(readerNames, name)
		}
	}
	for ; reader < featureReaderVersion && writer < featureWriterVersion; writer++ {
		if p := (&Protocol{MinReaderVersion: reader, MinWriterVersion: writer}); slices.Equal(p.features(), names) {
			return p
		}
	}
	p := &Protocol{MinReaderVersion: reader, MinWriterVersion: max(writer, featureWriterVersion), WriterFeatures: append([]string{}, names...)}
	if reader >= featureReaderVersion {
		p.ReaderFeatures = readerNames
	}
	return p
}

func (p *Protocol) equal(other *Protocol) bool {
	return p != nil && other != nil && p.MinReaderVersion == other.MinReaderVersion && p.MinWriterVersion == other.MinWriterVersion &&
		slices.Equal(p.features(), other.features())
}
