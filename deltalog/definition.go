package deltalog

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const maxDecimalPrecision = 38

// PrepareMetadata checks m as the next definition of old, which is Table.Empty for a new table.
//
// It returns a copy of m in its stored form, and the lowest protocol that serves it: the same pointer as old.Protocol()
// if that need not change. The properties delta.minReaderVersion, delta.minWriterVersion and delta.feature.* go into the protocol.
// Properties and column names that old already has are not checked again, since other engines allow more.
func PrepareMetadata(old *Snapshot, m *Metadata) (*Metadata, *Protocol, error) {
	if old == nil {
		return prepareMetadata(nil, m, false)
	}
	if old.metadata != nil {
		if err := checkFixedProperties(old.metadata, m); err != nil {
			return nil, nil, err
		}
	}
	return prepareMetadata(old.metadata, m, old.metadata != nil, old.protocol)
}

// checkFixedProperties refuses a change to the properties that say what the table's files and log already hold.
func checkFixedProperties(old, m *Metadata) error {
	for _, key := range []string{propRowIDColumn, propRowVersionColumn, propRowTrackingSuspended, propProtectedBefore} {
		if m.text(key) != old.text(key) {
			return newError(ErrInvalidProperty, "DELTA_CANNOT_MODIFY_TABLE_PROPERTY", "the table property %s cannot be changed", key)
		}
	}
	return nil
}

// PrepareReplacement is PrepareMetadata for a commit that also removes every file of old.
func PrepareReplacement(old *Snapshot, m *Metadata) (*Metadata, *Protocol, error) {
	m = m.Clone()
	m.copyProperty(old.metadata, propProtectedBefore)
	return prepareMetadata(old.metadata, m, false, old.protocol)
}

// prepareMetadata returns the first of the floors itself if it is enough.
func prepareMetadata(old, m *Metadata, keepsFiles bool, floors ...*Protocol) (*Metadata, *Protocol, error) {
	if old == nil {
		old, floors = &Metadata{}, append(floors, &Protocol{MinReaderVersion: 1, MinWriterVersion: 2})
	}
	m = m.Clone()
	asked, err := prepareProperties(old, m)
	if err != nil {
		return nil, nil, err
	}
	if err := checkColumns(old, m); err != nil {
		return nil, nil, err
	}
	if err := cmp.Or(preparePartitions(m), checkFeedColumns(m), prepareMapping(old, m, keepsFiles), prepareRowTracking(m)); err != nil {
		return nil, nil, err
	}
	p := lowestProtocol(m, append(floors, asked)...)
	if err := checkWrite(p, "such a table"); err != nil {
		return nil, nil, err
	}
	if p.equal(floors[0]) {
		p = floors[0]
	}
	return m, p, nil
}

// prepareProperties checks and respells the new properties, and moves those that concern the protocol out of m.
func prepareProperties(old, m *Metadata) (*Protocol, error) {
	asked, given := &Protocol{}, m.Configuration
	m.Configuration = make(map[string]string, len(given))
	var changed []string
	for key, value := range given {
		if was, ok := old.Configuration[key]; ok && was == value || !hasPrefixFold(key, deltaPrefix) {
			m.Configuration[key] = value
		} else {
			changed = append(changed, key)
		}
	}
	slices.Sort(changed)
	for _, spelled := range changed {
		value := given[spelled]
		key, err := checkProperty(spelled, value)
		switch {
		case err != nil:
			return nil, err
		case key == propMinReader:
			asked.MinReaderVersion, _ = strconv.Atoi(value)
		case key == propMinWriter:
			asked.MinWriterVersion, _ = strconv.Atoi(value)
		case strings.HasPrefix(key, featurePrefix):
			asked.WriterFeatures = append(asked.WriterFeatures, findFeature(key[len(featurePrefix):]).name)
		default:
			// Some engines read booleans and modes only in lower case.
			if isBool(value) == nil && knownProperties[key] != nil || key == propColumnMapping || key == propCheckpointPolicy {
				value = strings.ToLower(value)
			}
			m.UnsetProperty(key)
			m.Configuration[key] = value
		}
	}
	if maps.Equal(old.Configuration, m.Configuration) {
		return asked, nil
	}
	if m.retention(propLogRetention, forever) < m.retention(propFileRetention, 0) {
		return nil, newError(ErrInvalidProperty, "", "the table property %s must be at least as long as %s", propLogRetention, propFileRetention)
	}
	return asked, nil
}

// checkProperty returns the canonical spelling of a delta.* key.
func checkProperty(key, value string) (string, error) {
	var check func(string) error
	switch {
	case hasPrefixFold(key, constraintPrefix):
		return strings.ToLower(key), nil
	case hasPrefixFold(key, featurePrefix):
		key, check = featurePrefix+key[len(featurePrefix):], isOneOf("supported", "enabled")
	default:
		for known := range knownProperties {
			if strings.EqualFold(known, key) {
				key, check = known, knownProperties[known]
			}
		}
	}
	if check == nil {
		return "", newError(ErrInvalidProperty, "DELTA_UNKNOWN_CONFIGURATION", "unknown configuration was specified: %s", key)
	}
	if err := check(value); errors.Is(err, ErrUnsupported) {
		return "", newError(ErrUnsupported, "", "the table property %s is not supported", key)
	} else if err != nil {
		return "", newError(ErrInvalidProperty, "", "invalid value %q for the table property %s: %w", value, key, err)
	}
	return key, nil
}

func checkColumns(old, m *Metadata) error {
	if len(m.Schema.Fields) == 0 {
		if len(old.Schema.Fields) == 0 { // a new table may wait for its first load to get columns
			return nil
		}
		return newError(ErrInvalidSchema, "DELTA_EMPTY_DATA", "a table must have at least one column")
	}
	existing := map[string]Kind{}
	old.Schema.hasField(func(f Field) bool {
		existing[f.Name] = f.Type.Kind
		return false
	})
	var err error
	m.Schema.findType(func(t *Type) bool {
		err = checkType(t, existing)
		return err != nil
	})
	if err != nil {
		return err
	}
	paths, _ := m.statsColumns()
	for _, path := range paths {
		if m.Schema.Find(path...) == nil && m.text(propStatsColumns) != old.text(propStatsColumns) {
			return newError(ErrUnknownColumn, "DELTA_COLUMN_NOT_FOUND_IN_SCHEMA", "column %q of the table property %s does not exist", strings.Join(path, "."), propStatsColumns)
		}
	}
	return nil
}

// checkType checks one type and the fields directly in it.
func checkType(t *Type, existing map[string]Kind) error {
	switch {
	case t.incomplete() || t.Kind == Struct && len(t.Fields) == 0:
		return newError(ErrInvalidSchema, "", "a column's %s type is empty", t.Kind)
	case !t.Kind.known():
		return newError(ErrUnsupported, "DELTA_UNSUPPORTED_DATA_TYPES", "the column type %s is not supported", t.Kind)
	case t.Kind == Decimal && (t.Precision < 1 || t.Precision > maxDecimalPrecision || t.Scale < 0 || t.Scale > t.Precision):
		return newError(ErrInvalidSchema, "", "decimal(%d,%d) needs a precision from 1 to %d and a scale from 0 to the precision", t.Precision, t.Scale, maxDecimalPrecision)
	}
	seen := make(map[string]bool, len(t.Fields))
	for _, f := range t.Fields {
		folded := strings.ReplaceAll(strings.ToLower(f.Name), "ς", "σ") // Σ has two small forms
		if seen[folded] {
			return newError(ErrDuplicateColumn, "DELTA_DUPLICATE_COLUMNS_FOUND", "column %q specified more than once", f.Name)
		}
		seen[folded] = true
		kind, exists := existing[f.Name]
		if !exists && f.Name == "" {
			return newError(ErrInvalidSchema, "DELTA_INVALID_CHARACTERS_IN_COLUMN_NAMES", "the name of a column cannot be empty")
		}
		if kind != f.Type.Kind && (f.Type.Kind == Void || f.Type.Element != nil && f.Type.Element.Kind == Void) {
			return newError(ErrInvalidSchema, "", "column %q has no type: cast its NULL to one", f.Name)
		}
		if err := checkIdentity(f); err != nil {
			return err
		}
	}
	return nil
}

func checkIdentity(f Field) error {
	switch id, ok := f.Identity(); {
	case !ok:
		return nil
	case f.Type.Kind != Long:
		return newError(ErrInvalidSchema, "DELTA_IDENTITY_COLUMNS_UNSUPPORTED_DATA_TYPE", "identity column %q must be a BIGINT, not %s", f.Name, f.Type.Kind)
	case id.Step == 0:
		return newError(ErrInvalidSchema, "DELTA_IDENTITY_COLUMNS_ILLEGAL_STEP", "the step of identity column %q cannot be 0", f.Name)
	case f.has(keyGeneration) || f.has(keyDefault):
		return newError(ErrInvalidSchema, "DELTA_IDENTITY_COLUMNS_WITH_GENERATED_EXPRESSION", "identity column %q cannot have a default or a generation expression", f.Name)
	default:
		return nil
	}
}

// preparePartitions checks the partition columns, and spells them as the schema does.
func preparePartitions(m *Metadata) error {
	for i, name := range m.PartitionColumns {
		f := m.Schema.Find(name)
		if f == nil {
			return newError(ErrUnknownColumn, "DELTA_PARTITION_COLUMN_NOT_FOUND", "partition column %q does not exist", name)
		}
		if slices.Contains(m.PartitionColumns[:i], f.Name) {
			return newError(ErrDuplicateColumn, "DELTA_DUPLICATE_COLUMNS_FOUND", "partition column %q specified more than once", name)
		}
		if f.Type.Kind.nested() || f.Type.Kind == Variant || f.Type.Kind == Void {
			return newError(ErrInvalidSchema, "DELTA_INVALID_PARTITION_COLUMN_TYPE", "column %q of type %s cannot be a partition column", name, f.Type.Kind)
		}
		if _, ok := f.Identity(); ok {
			return newError(ErrUnsupported, "DELTA_IDENTITY_COLUMNS_PARTITION_NOT_SUPPORTED", "identity column %q cannot be a partition column", name)
		}
		m.PartitionColumns[i] = f.Name
	}
	if len(m.PartitionColumns) > 0 && len(m.PartitionColumns) == len(m.Schema.Fields) {
		return newError(ErrInvalidSchema, "DELTA_CANNOT_USE_ALL_COLUMNS_FOR_PARTITION", "cannot use all columns for partition columns")
	}
	return nil
}
