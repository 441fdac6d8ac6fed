package txn

import (
	"slices"

	"deltad/deltalog"
)

// SettleFeed is for the end of a transaction. A commit's change files must cover all of it or be absent. If some
// statements wrote them and the others only inserted, it returns the files of those inserts, which need them too.
// If the others did more, it drops the change files, and readers work the changes out from the data files.
func (tb *Table) SettleFeed() (inserted []*deltalog.Add) {
	covered, coverable := false, true
	for _, c := range tb.changes {
		if slices.ContainsFunc(c.Actions, deltalog.IsChangeFile) {
			covered = true
			continue
		}
		coverable = coverable && (!c.Afresh || !covered)
		for _, action := range c.Actions {
			if add, ok := action.(*deltalog.Add); ok && add.DataChange {
				inserted = append(inserted, add)
			} else if remove, ok := action.(*deltalog.Remove); ok && remove.DataChange {
				coverable = false
			}
		}
	}
	if covered && coverable {
		return inserted
	}
	for i := range tb.changes {
		tb.changes[i].Actions = slices.DeleteFunc(tb.changes[i].Actions, deltalog.IsChangeFile)
	}
	return nil
}
