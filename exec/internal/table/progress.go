package table

import (
	"encoding/json"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/internal/sqlerr"
)

// progressDomain is the metadata domain of a Progress, which so commits together with the rows.
const progressDomain = "deltad.refresh"

// Progress is how far the flows of a derived table have read.
type Progress struct {
	// Round counts the full refreshes. The record of a file holds the round in which it was taken.
	Round int64 `json:"round,omitempty"`
	// Refreshed is the time of the last refresh that committed, in milliseconds since 1970.
	Refreshed int64 `json:"refreshed,omitempty"`
	// Rows is how many that refresh left in the table.
	Rows int64 `json:"rows,omitempty"`
	// Flows has them by name, in lower case.
	Flows map[string]FlowProgress `json:"flows,omitempty"`
}

// FlowProgress is that of one flow.
type FlowProgress struct {
	// Plan is a hash of what its rows, or for a stream its state tables, were computed by. Without one they cannot be built on.
	Plan   string     `json:"plan,omitempty"`
	Tables []Position `json:"tables,omitempty"`
	// Rules, for a stream, is a hash of the row security under which it has read.
	Rules string `json:"rules,omitempty"`
	// Fixed has the tables that it reads without following their changes: joined to a stream, or as of an old version.
	Fixed []catalog.ID `json:"fixed,omitempty"`
	// Folders has the columns that its streams of files have come to know, by their locations.
	Folders map[string]string `json:"folders,omitempty"`
}

// Position is the last version of a table that a flow has read.
type Position struct {
	// ID is the table in the catalog. Without one it has a Location.
	ID       catalog.ID `json:"id,omitempty"`
	Location string     `json:"location,omitempty"`
	// Version is -1 for none, and Digest is that of its snapshot.
	Version int64  `json:"version"`
	Digest  string `json:"digest,omitempty"`
}

// ProgressOf returns that of a derived table. Its Flows are never nil.
func ProgressOf(s *deltalog.Snapshot) (Progress, error) {
	p := Progress{Flows: map[string]FlowProgress{}}
	if text, ok := s.Domain(progressDomain); ok {
		if err := json.Unmarshal([]byte(text), &p); err != nil {
			return p, sqlerr.New(sqlerr.DataCorrupted, "the record of the last refresh is damaged: %v", err)
		}
	}
	return p, nil
}

// Action returns what records it.
func (p Progress) Action() deltalog.Action {
	text, _ := json.Marshal(p) // it holds only text and numbers
	return &deltalog.DomainMetadata{Domain: progressDomain, Configuration: string(text)}
}
