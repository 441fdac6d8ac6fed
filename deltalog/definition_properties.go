package deltalog

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	propAppendOnly            = "delta.appendOnly"
	propChangeDataFeed        = "delta.enableChangeDataFeed"
	propCheckpointInterval    = "delta.checkpointInterval"
	propCheckpointPolicy      = "delta.checkpointPolicy"
	propCheckpointRetention   = "delta.checkpointRetentionDuration"
	propColumnMapping         = "delta.columnMapping.mode"
	propDeletionVectors       = "delta.enableDeletionVectors"
	propFileRetention         = "delta.deletedFileRetentionDuration"
	propIcebergV1             = "delta.enableIcebergCompatV1"
	propIcebergV2             = "delta.enableIcebergCompatV2"
	propInCommitTimestamps    = "delta.enableInCommitTimestamps"
	propIndexedColumns        = "delta.dataSkippingNumIndexedCols"
	propIsolationLevel        = "delta.isolationLevel"
	propLogCleanup            = "delta.enableExpiredLogCleanup"
	propLogRetention          = "delta.logRetentionDuration"
	propMaxColumnID           = "delta.columnMapping.maxColumnId"
	propProtectedBefore       = "delta.requireCheckpointProtectionBeforeVersion"
	propRowIDColumn           = "delta.rowTracking.materializedRowIdColumnName"
	propRowVersionColumn      = "delta.rowTracking.materializedRowCommitVersionColumnName"
	propRowTrackingSuspended  = "delta.rowTrackingSuspended"
	propMinReader             = "delta.minReaderVersion"
	propMinWriter             = "delta.minWriterVersion"
	propRowTracking           = "delta.enableRowTracking"
	propStatsColumns          = "delta.dataSkippingStatsColumns"
	propStringPrefix          = "delta.dataSkippingStringPrefixLength"
	propTargetFileSize        = "delta.targetFileSize"
	propTimestampsFromTime    = "delta.inCommitTimestampEnablementTimestamp"
	propTimestampsFromVersion = "delta.inCommitTimestampEnablementVersion"
	propTruncationRetention   = "delta.dropFeatureTruncateHistory.retentionDuration"
	propTxnRetention          = "delta.setTransactionRetentionDuration"
	propTypeWidening          = "delta.enableTypeWidening"
	propVariantShredding      = "delta.enableVariantShredding"

	deltaPrefix      = "delta."
	featurePrefix    = "delta.feature."
	constraintPrefix = "delta.constraints."

	day     = 24 * time.Hour
	forever = time.Duration(math.MaxInt64)
)

// knownProperties holds the check of each delta.* key's value. Those without a constant above only tune other engines.
var knownProperties = map[string]func(string) error{
	propAppendOnly:            isBool,
	propChangeDataFeed:        isBool,
	propCheckpointInterval:    isInt(1, math.MaxInt32),
	propCheckpointPolicy:      isOneOf("classic", "v2"),
	propCheckpointRetention:   isInterval,
	propProtectedBefore:       isInt(0, math.MaxInt64),
	propColumnMapping:         isOneOf("none", "name", "id"),
	propDeletionVectors:       isBool,
	propFileRetention:         isInterval,
	propIcebergV1:             isBool,
	propIcebergV2:             isBool,
	propInCommitTimestamps:    isBool,
	propIndexedColumns:        isInt(-1, math.MaxInt32),
	propIsolationLevel:        isOneOf(serializable, writeSerializable),
	propLogCleanup:            isBool,
	propLogRetention:          isInterval,
	propMaxColumnID:           isInt(0, math.MaxInt32),
	propRowIDColumn:           isText,
	propRowVersionColumn:      isText,
	propMinReader:             isInt(1, featureReaderVersion),
	propMinWriter:             isInt(1, featureWriterVersion),
	propRowTracking:           isBool,
	propStatsColumns:          isText, // checked against the schema
	propStringPrefix:          isInt(0, math.MaxInt32),
	propTargetFileSize:        func(text string) error { _, err := parseSize(text); return err },
	propTimestampsFromTime:    isInt(0, math.MaxInt64),
	propTimestampsFromVersion: isInt(0, math.MaxInt64),
	propTruncationRetention:   isInterval,
	propTxnRetention:          isInterval,
	propTypeWidening:          isBool,
	propVariantShredding:      isBool,

	"delta.autoOptimize":                  isBool,
	"delta.autoOptimize.autoCompact":      isOneOf("true", "false", "auto", "legacy"),
	"delta.autoOptimize.optimizeWrite":    isBool,
	"delta.checkpoint.writeStatsAsJson":   isBool,
	"delta.checkpoint.writeStatsAsStruct": isBool,
	"delta.randomizeFilePrefixes":         isBool,
	"delta.randomPrefixLength":            isInt(1, math.MaxInt32),
	"delta.tuneFileSizesForRewrites":      isBool,

	"delta.compatibility.symlinkFormatManifest.enabled": isOff("false"),
	"delta.universalFormat.enabledFormats":              isOff(""),
}

func isText(string) error { return nil }

func isBool(text string) error { return isOneOf("true", "false")(text) }

func isOneOf(choices ...string) func(string) error {
	return func(text string) error {
		if !slices.ContainsFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) }) {
			return fmt.Errorf("it must be one of %s", strings.Join(choices, ", "))
		}
		return nil
	}
}

func isInt(low, high int64) func(string) error {
	return func(text string) error {
		if n, err := strconv.ParseInt(text, 10, 64); err != nil || n < low || n > high {
			return fmt.Errorf("it must be an integer from %d to %d", low, high)
		}
		return nil
	}
}

func isInterval(text string) error {
	_, err := parseInterval(text)
	return err
}

// isOff is the check of a property that asks for files that we do not write.
func isOff(off string) func(string) error {
	return func(text string) error {
		if !strings.EqualFold(text, off) {
			return ErrUnsupported
		}
		return nil
	}
}

// parseInterval reads text such as "interval 1 week 2 days". Months and years have no fixed length, so Delta refuses them.
func parseInterval(text string) (time.Duration, error) {
	units := map[string]time.Duration{
		"nanosecond": time.Nanosecond, "microsecond": time.Microsecond, "millisecond": time.Millisecond,
		"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": day, "week": 7 * day,
	}
	invalid := errors.New("it must be an interval such as 'interval 7 days', not negative and without months or years")
	words := strings.Fields(strings.ToLower(text))
	if len(words) > 0 && words[0] == "interval" {
		words = words[1:]
	}
	if len(words) == 0 || len(words)%2 != 0 {
		return 0, invalid
	}
	var total float64
	for pair := range slices.Chunk(words, 2) {
		count, err := strconv.ParseFloat(strings.Trim(pair[0], "'"), 64)
		unit, ok := units[strings.TrimSuffix(pair[1], "s")]
		if err != nil || !ok || count < 0 || math.IsNaN(count) {
			return 0, invalid
		}
		total += count * float64(unit)
	}
	if total >= float64(forever) {
		return forever, nil
	}
	return time.Duration(total), nil
}

// parseSize reads a number of bytes, or text such as "128mb".
func parseSize(text string) (int64, error) {
	number, shift := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), "b"), 0
	if number != "" {
		if i := strings.IndexByte("kmgt", number[len(number)-1]); i >= 0 {
			number, shift = number[:len(number)-1], 10*(i+1)
		}
	}
	n, err := strconv.ParseInt(strings.TrimSpace(number), 10, 64)
	if err != nil || n <= 0 || n > math.MaxInt64>>shift {
		return 0, errors.New("it must be a size such as 134217728 or '128mb'")
	}
	return n << shift, nil
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

// storedKey finds a key in the configuration. Only delta.* keys match ignoring case.
func (m *Metadata) storedKey(key string) (string, bool) {
	if _, ok := m.Configuration[key]; ok || !hasPrefixFold(key, deltaPrefix) {
		return key, ok
	}
	for stored := range m.Configuration {
		if strings.EqualFold(stored, key) {
			return stored, true
		}
	}
	return key, false
}

// Property returns the value of a table property. Here and below, delta.* keys match ignoring case.
func (m *Metadata) Property(key string) (string, bool) {
	stored, ok := m.storedKey(key)
	return m.Configuration[stored], ok
}

// SetProperty sets a table property. PrepareMetadata checks it.
func (m *Metadata) SetProperty(key, value string) {
	if m.Configuration == nil {
		m.Configuration = map[string]string{}
	}
	stored, _ := m.storedKey(key)
	m.Configuration[stored] = value
}

// UnsetProperty removes a table property, and reports whether it was set.
func (m *Metadata) UnsetProperty(key string) bool {
	stored, ok := m.storedKey(key)
	delete(m.Configuration, stored)
	return ok
}

// copyProperty gives m the value that another definition has, or none if that is nil or has none.
func (m *Metadata) copyProperty(from *Metadata, key string) {
	m.UnsetProperty(key)
	if from != nil && from.text(key) != "" {
		m.SetProperty(key, from.text(key))
	}
}

func (m *Metadata) text(key string) string {
	value, _ := m.Property(key)
	return strings.TrimSpace(value)
}

func (m *Metadata) flag(key string) bool { return strings.EqualFold(m.text(key), "true") }

func (m *Metadata) number(key string, lowest, fallback int64) int64 {
	if n, err := strconv.ParseInt(m.text(key), 10, 64); err == nil && n >= lowest {
		return n
	}
	return fallback
}

// retention takes a value that it cannot read for "for ever", so that nothing is deleted on a guess.
func (m *Metadata) retention(key string, fallback time.Duration) time.Duration {
	text, ok := m.Property(key)
	if !ok {
		return fallback
	}
	if d, err := parseInterval(text); err == nil {
		return d
	}
	return forever
}

func (m *Metadata) columnMapping() ColumnMapping {
	if mode := m.text(propColumnMapping); mode != "" {
		return ColumnMapping(strings.ToLower(mode))
	}
	return MappingNone
}

// WithVectorsByDefault returns a definition that enables deletion vectors, or m itself if it says whether to.
func (m *Metadata) WithVectorsByDefault() *Metadata {
	if _, set := m.Property(propDeletionVectors); set {
		return m
	}
	m = m.Clone()
	m.SetProperty(propDeletionVectors, "true")
	return m
}

// AppendOnly reports whether rows may not be changed or deleted.
func (m *Metadata) AppendOnly() bool { return m.flag(propAppendOnly) }

// DeletedFileRetention is how long a removed data file is kept for time travel.
func (m *Metadata) DeletedFileRetention() time.Duration { return m.retention(propFileRetention, 7*day) }

// LogRetention is how long commits are kept.
func (m *Metadata) LogRetention() time.Duration { return m.retention(propLogRetention, 30*day) }

// CheckpointInterval is the number of commits from one checkpoint to the next.
func (m *Metadata) CheckpointInterval() int64 { return m.number(propCheckpointInterval, 1, 10) }

// TargetFileSize returns the size in bytes that data files should have, if the table sets one.
func (m *Metadata) TargetFileSize() (int64, bool) {
	size, err := parseSize(m.text(propTargetFileSize))
	return size, err == nil
}

// Constraint is a CHECK constraint, whose expression is Spark SQL.
type Constraint struct{ Name, Expression string }

// ConstraintKey returns the property that holds a constraint.
func ConstraintKey(name string) string { return constraintPrefix + strings.ToLower(name) }

// Constraints returns the CHECK constraints in the order of their names.
func (m *Metadata) Constraints() []Constraint {
	var constraints []Constraint
	for key, value := range m.Configuration {
		if hasPrefixFold(key, constraintPrefix) {
			constraints = append(constraints, Constraint{key[len(constraintPrefix):], value})
		}
	}
	slices.SortFunc(constraints, func(a, b Constraint) int { return strings.Compare(a.Name, b.Name) })
	return constraints
}

// statsColumns returns the paths that delta.dataSkippingStatsColumns names, if it is set.
func (m *Metadata) statsColumns() ([][]string, bool) {
	text, ok := m.Property(propStatsColumns)
	if strings.TrimSpace(text) == "" {
		return nil, ok
	}
	var paths [][]string
	for _, column := range splitUnquoted(text, ',') {
		path := splitUnquoted(column, '.')
		for i, name := range path {
			if len(name) >= 2 && name[0] == '`' && name[len(name)-1] == '`' {
				path[i] = strings.ReplaceAll(name[1:len(name)-1], "``", "`")
			}
		}
		paths = append(paths, path)
	}
	return paths, true
}

// splitUnquoted splits at the separators outside backticks, and trims the parts.
func splitUnquoted(text string, separator byte) []string {
	var parts []string
	start, quoted := 0, false
	for i := range len(text) {
		if text[i] == '`' {
			quoted = !quoted
		} else if text[i] == separator && !quoted {
			parts, start = append(parts, strings.TrimSpace(text[start:i])), i+1
		}
	}
	return append(parts, strings.TrimSpace(text[start:]))
}
