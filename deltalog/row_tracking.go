package deltalog

import (
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"
)

const (
	domainRowTracking = "delta.rowTracking"
	tagRowsPreserved  = "delta.rowTracking.preserved"
)

// materializedColumns maps the properties that name the hidden columns of row tracking to how such a name starts.
var materializedColumns = map[string]string{propRowIDColumn: "_row-id-col-", propRowVersionColumn: "_row-commit-version-col-"}

func prepareRowTracking(m *Metadata) {
	for key, prefix := range materializedColumns {
		if m.flag(propRowTracking) && m.text(key) == "" {
			m.SetProperty(key, prefix+uuid.NewString())
		}
	}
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
	// Rows that move to a new file get new ids, which the protocol allows if the commit says so.
	tags := TextMap{tagRowsPreserved: fmt.Sprint(!removes || !adds)}
	maps.Copy(tags, info.Tags)
	info.Tags = tags
	return actions, nil
}
