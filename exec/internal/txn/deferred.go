package txn

import (
	"slices"

	"deltad/catalog"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
)

// maxDeferredKeys is how many values a transaction keeps for its deferred checks. Past that it checks whole tables.
const maxDeferredKeys = 10_000

// Constraint names a key of a table. Its zero value stands for all of them.
type Constraint struct {
	Table catalog.ID
	Name  string
	// Trigger is set in the place of Name for a constraint trigger.
	Trigger catalog.ID
}

// Check is a test of a key that waits for the commit.
type Check struct {
	Constraint
	// Keys are the values to test, or nil for all rows. OfParent tells that they have left the table that a foreign key refers to.
	Keys     [][]types.Value
	OfParent bool
	// Event is set in their place for a trigger.
	Event *Event
}

// Event is a change to a row, for which a trigger has yet to fire.
type Event struct {
	Operation ast.Events
	Old, New  types.Value
}

// deferrals is the checks that wait, and what SET CONSTRAINTS has said. Its lists only grow or are replaced, so a copy is a savepoint.
type deferrals struct {
	checks []Check
	keys   int
	modes  []deferralMode
}

type deferralMode struct {
	Constraint
	deferred bool
}

func (d deferrals) saved() deferrals {
	return deferrals{slices.Clip(d.checks), d.keys, slices.Clip(d.modes)}
}

// SetDeferred says when a constraint that is deferrable is checked.
func (t *Txn) SetDeferred(c Constraint, deferred bool) {
	if c == (Constraint{}) {
		t.deferrals.modes = nil
	}
	t.deferrals.modes = append(t.deferrals.modes, deferralMode{c, deferred})
}

// IsDeferred reports whether the check of a constraint must wait.
func (t *Txn) IsDeferred(c Constraint, timing ast.Timing) bool {
	for _, mode := range slices.Backward(t.deferrals.modes) {
		if mode.Constraint == c || mode.Constraint == (Constraint{}) {
			return timing.Deferrable && mode.deferred
		}
	}
	return timing.Deferred
}

// Defer keeps a check.
func (t *Txn) Defer(check Check) {
	d := &t.deferrals
	if check.Event != nil {
		d.checks = append(d.checks, check)
		return
	}
	if d.keys+len(check.Keys) > maxDeferredKeys {
		check.Keys = nil
	}
	if check.Keys != nil || !slices.ContainsFunc(d.checks, func(c Check) bool {
		return c.Keys == nil && c.Constraint == check.Constraint && c.OfParent == check.OfParent
	}) {
		d.checks, d.keys = append(d.checks, check), d.keys+len(check.Keys)
	}
}

// Deferred returns the checks that wait.
func (t *Txn) Deferred() []Check { return t.deferrals.checks }

// TakeDeferred removes the checks of some constraints, and returns them, as one for each constraint and side.
func (t *Txn) TakeDeferred(of func(Constraint) bool) (taken []Check) {
	d := &t.deferrals
	all := d.checks
	d.checks, d.keys = nil, 0
	for _, check := range all {
		if check.Event != nil && of(check.Constraint) {
			taken = append(taken, check)
			continue
		}
		switch i := slices.IndexFunc(taken, func(c Check) bool { return c.Constraint == check.Constraint && c.OfParent == check.OfParent }); {
		case !of(check.Constraint):
			t.Defer(check)
		case i < 0:
			check.Keys = slices.Clip(check.Keys)
			taken = append(taken, check)
		case check.Keys == nil || taken[i].Keys == nil:
			taken[i].Keys = nil
		default:
			taken[i].Keys = append(taken[i].Keys, check.Keys...)
		}
	}
	return taken
}
