package run

import (
	"deltad/catalog"
	"deltad/internal/sql/ast"
)

// Written is what a statement, with its parts and the actions of its foreign keys, has done to a relation in one way.
// Triggers for each statement fire once for all of it.
type Written struct {
	Begun bool
	// Open counts the writes whose end has yet to come.
	Open     int
	Old, New Buffer
}

type writtenKey struct {
	relation catalog.ID
	event    ast.Events
}

// Written returns the record for a relation and an event.
func (ex *Execution) Written(relation catalog.ID, event ast.Events) *Written {
	key, all := writtenKey{relation, event}, ex.allWritten()
	if all[key] == nil {
		all[key] = &Written{}
	}
	return all[key]
}

func (ex *Execution) allWritten() map[writtenKey]*Written {
	if ex.events == nil {
		ex.events = map[writtenKey]*Written{}
	}
	return ex.events
}

// Attempt returns what takes back all that the statement stages from now on, and the steps that it leaves for later.
func (ex *Execution) Attempt() (undo func() error) {
	mark, later, last := ex.Txn.Savepoint(), len(ex.later), len(ex.last)
	return func() error {
		ex.calls.forget()
		ex.later, ex.last = ex.later[:later], ex.last[:last]
		return ex.Txn.RollbackTo(mark)
	}
}
