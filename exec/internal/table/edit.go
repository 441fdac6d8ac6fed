package table

import (
	"slices"

	"deltad/deltalog"
)

// Edit is the files that a statement adds and removes.
type Edit struct {
	Added, Removed []*deltalog.Add
	// Marked are files of Removed that come back with a new deletion vector.
	Marked []*deltalog.Add
	// Changes are the files of the change data feed.
	Changes []deltalog.Action
	// Copied is the number of rows that were only carried over.
	Copied int64
}

// Actions returns the edit as the log has it.
func (e Edit) Actions(dataChange bool) []deltalog.Action {
	actions := make([]deltalog.Action, 0, len(e.Added)+len(e.Removed))
	for _, add := range e.Removed {
		actions = append(actions, add.Remove(dataChange))
	}
	for _, add := range slices.Concat(e.Marked, e.Added) {
		add.DataChange = dataChange
		actions = append(actions, add)
	}
	return append(actions, e.Changes...)
}
