package table

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"deltad/deltalog"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// PartitionColumns returns the partition columns in the order of the table's folders.
func PartitionColumns(m *deltalog.Metadata) []Column {
	all := Columns(m)
	cols := make([]Column, len(m.PartitionColumns))
	for i, name := range m.PartitionColumns {
		cols[i] = all[m.Schema.Index(name)]
	}
	return cols
}

// PartitionValue reads the value that a file has for a partition column.
func PartitionValue(add *deltalog.Add, physicalName string, t types.Type) (types.Value, error) {
	text, ok := add.PartitionValues[physicalName]
	for name, value := range add.PartitionValues {
		if !ok && strings.EqualFold(name, physicalName) {
			text = value
		}
	}
	switch {
	case text == "":
		return types.NullOf(t), nil
	case t.Kind == types.Binary:
		return types.Value{Type: t, Text: text}, nil
	}
	v, err := types.Parse(text, t, time.UTC)
	if err != nil {
		return v, sqlerr.New(sqlerr.DataCorrupted, "the log gives file %s a bad value for partition column %s: %v", add.Path, physicalName, err)
	}
	return v, nil
}

// PartitionText writes a value of a stored type in the protocol's form.
func PartitionText(v types.Value) string {
	switch {
	case v.Null:
		return ""
	case v.Type.IsInteger():
		return strconv.FormatInt(v.Int, 10)
	case v.Type.IsFloat():
		return floatText(v)
	}
	switch v.Type.Kind {
	case types.Bool:
		return strconv.FormatBool(v.Int != 0)
	case types.Decimal:
		return v.Decimal.StringFixed(int32(v.Type.Scale))
	case types.Date:
		return time.Unix(v.Int*types.SecondsPerDay, 0).UTC().Format(time.DateOnly)
	case types.Timestamp:
		return time.UnixMicro(v.Int).UTC().Format("2006-01-02 15:04:05.000000")
	case types.TimestampTZ:
		return time.UnixMicro(v.Int).UTC().Format("2006-01-02T15:04:05.000000Z")
	default:
		return v.Text
	}
}

func floatText(v types.Value) string {
	switch {
	case math.IsInf(v.Float, 1):
		return "Infinity"
	case math.IsInf(v.Float, -1):
		return "-Infinity"
	case v.Type.Kind == types.Real:
		return fmt.Sprint(float32(v.Float))
	}
	return fmt.Sprint(v.Float)
}

// Partition is the files that have the same values for all partition columns.
type Partition struct {
	// Key is equal for equal values, however the writers of the files spelled them.
	Key string
	// Values are in the order of PartitionColumns.
	Values []types.Value
	Files  []*deltalog.Add
}

// Partitions groups some files of a table, in the order of the keys.
func Partitions(s *deltalog.Snapshot, files iter.Seq[*deltalog.Add]) ([]*Partition, error) {
	cols, mode := PartitionColumns(s.Metadata()), s.ColumnMapping()
	byKey := map[string]*Partition{}
	for add := range files {
		p := &Partition{}
		for _, c := range cols {
			v, err := PartitionValue(add, c.PhysicalName(mode), c.SQL)
			if err != nil {
				return nil, err
			}
			stored, _ := PartitionValue(add, c.PhysicalName(mode), StoredType(c.Field, mode)) // the same, or its text
			p.Key, p.Values = p.Key+strconv.Quote(PartitionText(stored)), append(p.Values, v)
		}
		if byKey[p.Key] == nil {
			byKey[p.Key] = p
		}
		byKey[p.Key].Files = append(byKey[p.Key].Files, add)
	}
	return slices.SortedFunc(maps.Values(byKey), func(a, b *Partition) int { return strings.Compare(a.Key, b.Key) }), nil
}

// WrittenPartition turns an engine's text of a partition value into the log's.
func WrittenPartition(f plan.ScanField, v types.Value) (text string, err error) {
	if !v.Null {
		if !fitsLog(v.Text, f.Stored) {
			return "", sqlerr.New(sqlerr.DatetimeFieldOverflow, "a value of partition column %s is outside the years 1 to 9999: %s", f.Column.Name, v.Text)
		}
		if v, err = types.Parse(v.Text, f.Stored, time.UTC); err != nil {
			return "", err
		}
	}
	if text = PartitionText(v); !utf8.ValidString(text) {
		return "", sqlerr.New(sqlerr.CharacterNotInRepertoire, "a value of partition column %s is not valid UTF-8, which the log needs", f.Column.Name)
	}
	return text, nil
}

// fitsLog is false for an engine's text of a date or time whose year the protocol's partition values cannot spell.
func fitsLog(text string, t types.Type) bool {
	return !t.IsMoment() || strings.Index(text, "-") == len("yyyy") && !strings.Contains(text, "BC")
}
