package deltalog

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// eachField visits every field, nested ones too, so that it can be changed.
func (s Schema) eachField(visit func(*Field)) {
	s.findType(func(t *Type) bool {
		for i := range t.Fields {
			visit(&t.Fields[i])
		}
		return false
	})
}

// prepareMapping gives each field of m that lacks them an id and a physical name. With keepsFiles, the files that
// were written under old must stay readable.
func prepareMapping(old, m *Metadata, keepsFiles bool) error {
	from, to := old.columnMapping(), m.columnMapping()
	if keepsFiles && from != to && (from != MappingNone || to != MappingName) {
		return newError(ErrUnsupported, "DELTA_UNSUPPORTED_COLUMN_MAPPING_MODE_CHANGE",
			"%s cannot change from %s to %s: an existing table can only go from none to name", propColumnMapping, from, to)
	}
	if to == MappingNone {
		return nil
	}
	last := max(old.number(propMaxColumnID, 0, 0), m.number(propMaxColumnID, 0, 0))
	m.Schema.eachField(func(f *Field) {
		id, _ := f.ColumnID()
		last = max(last, id)
	})
	turnsOn := keepsFiles && from == MappingNone
	m.Schema.eachField(func(f *Field) {
		if _, ok := f.ColumnID(); !ok {
			last++
			f.set(keyColumnID, strconv.AppendInt(nil, last, 10))
		}
		if turnsOn {
			f.SetText(keyPhysicalName, f.Name)
		} else if f.Text(keyPhysicalName) == "" {
			f.SetText(keyPhysicalName, "col-"+uuid.NewString())
		}
	})
	m.SetProperty(propMaxColumnID, strconv.FormatInt(last, 10))
	return nil
}

// HasDroppedColumns reports whether the files may hold values of columns that the table no longer has.
func (s *Snapshot) HasDroppedColumns() bool {
	var fields int64
	s.Schema().eachField(func(*Field) { fields++ })
	return s.ColumnMapping() != MappingNone && s.metadata.number(propMaxColumnID, 0, 0) > fields
}

// namesForStats reports whether delta.dataSkippingStatsColumns names a column or something in it.
func (m *Metadata) namesForStats(path []string) bool {
	named, _ := m.statsColumns()
	return slices.ContainsFunc(named, func(other []string) bool { return isWithin(other, path) })
}

func isWithin(path, outer []string) bool {
	return len(path) >= len(outer) && slices.EqualFunc(path[:len(outer)], outer, strings.EqualFold)
}

// RenameForStats makes delta.dataSkippingStatsColumns follow a column to a new name, or without one leave it out.
func (m *Metadata) RenameForStats(path []string, name string) {
	if !m.namesForStats(path) {
		return
	}
	named, _ := m.statsColumns()
	var kept []string
	for _, other := range named {
		if isWithin(other, path) {
			if name == "" {
				continue
			}
			other[len(path)-1] = name
		}
		for i, part := range other {
			if !plainName.MatchString(part) {
				other[i] = "`" + strings.ReplaceAll(part, "`", "``") + "`"
			}
		}
		kept = append(kept, strings.Join(other, "."))
	}
	m.SetProperty(propStatsColumns, strings.Join(kept, ","))
}

var plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
