package deltalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"
)

const domainRowTracking = "delta.rowTracking"

// TagRowsPreserved is the tag of a commit that says whether its updated and copied rows kept their ids. A writer that
// fills the columns of Metadata.RowTracking sets it to "true". Otherwise Table.Commit assumes that a rewrite lost them.
const TagRowsPreserved = "delta.rowTracking.preserved"

// RowTracking names the hidden columns of data files that hold the ids and commit versions of rewritten rows. Where
// they are NULL or absent, a row has Add.BaseRowID plus its number in the file, and Add.DefaultRowCommitVersion.
type RowTracking struct{ IDColumn, VersionColumn string }

// RowTracking returns the hidden columns, and whether the table's rows have stable ids.
func (m *Metadata) RowTracking() (RowTracking, bool) {
	names := RowTracking{m.text(propRowIDColumn), m.text(propRowVersionColumn)}
	if !m.flag(propRowTracking) || m.flag(propRowTrackingSuspended) || names.IDColumn == "" || names.VersionColumn == "" {
		return RowTracking{}, false
	}
	return names, true
}

// materializedColumns maps the properties that name the hidden columns of row tracking to how such a name starts.
var materializedColumns = map[string]string{propRowIDColumn: "_row-id-col-", propRowVersionColumn: "_row-commit-version-col-"}

func prepareRowTracking(m *Metadata) error {
	for key, prefix := range materializedColumns {
		if m.flag(propRowTracking) && m.text(key) == "" {
			m.SetProperty(key, prefix+uuid.NewString())
		}
	}
	names, tracked := m.RowTracking()
	if !tracked {
		return nil
	}
	taken := []string{names.IDColumn, names.VersionColumn}
	for _, f := range m.Schema.Fields {
		taken = append(taken, f.PhysicalName(m.columnMapping()))
	}
	for i, name := range taken[:2] {
		if slices.ContainsFunc(taken[i+1:], func(other string) bool { return strings.EqualFold(other, name) }) {
			return newError(ErrInvalidSchema, "DELTA_ADDING_COLUMN_WITH_INTERNAL_NAME_FAILED", "row tracking needs the column name %s for itself", name)
		}
	}
	return nil
}

// trackRows gives ids to the rows of new files, and of all files when the commit turns row tracking on. S is the fork
// of previous with the actions applied; what is returned replaces those, and is applied too.
func (s *Snapshot) trackRows(previous *Snapshot, actions []Action, info *CommitInfo) ([]Action, error) {
	if !slices.Contains(s.protocol.WriterFeatures, featureRowTracking) || s.metadata.flag(propRowTrackingSuspended) {
		return actions, nil
	}
	configuration, _ := s.Domain(domainRowTracking)
	mark := int64(-1)
	if stored := gjson.Get(configuration, "rowIdHighWaterMark"); stored.Exists() {
		mark = stored.Int()
	}
	before, removes, adds := mark, false, false
	assign := func(a *Add) error {
		rows, ok := a.NumRecords()
		if !ok {
			return newError(ErrUnsupported, "DELTA_ROW_ID_ASSIGNMENT_WITHOUT_STATS", "row tracking needs the number of rows of %s, which the log lacks", a.Path)
		}
		a.BaseRowID, a.DefaultRowCommitVersion = new(mark+1), new(previous.version+1)
		mark += rows
		return nil
	}
	for _, action := range actions {
		switch a := action.(type) {
		case *Remove:
			removes = true
		case *Add: // the snapshot holds this very copy
			if a.BaseRowID != nil {
				continue
			}
			adds = true
			if err := assign(a); err != nil {
				return nil, err
			}
		}
	}
	applied := len(actions)
	if s.metadata.flag(propRowTracking) && (previous.metadata == nil || !previous.metadata.flag(propRowTracking)) {
		for file := range s.Files() {
			if file.BaseRowID == nil {
				again := *file
				again.DataChange = false
				if err := assign(&again); err != nil {
					return nil, err
				}
				actions = append(actions, &again)
			}
		}
	}
	if mark != before {
		actions = append(actions, &DomainMetadata{Domain: domainRowTracking, Configuration: fmt.Sprintf(`{"rowIdHighWaterMark":%d}`, mark)})
	}
	for _, action := range actions[applied:] {
		s.apply(action)
	}
	tags := TextMap{TagRowsPreserved: fmt.Sprint(!removes || !adds)}
	maps.Copy(tags, info.Tags)
	info.Tags = tags
	return actions, nil
}
