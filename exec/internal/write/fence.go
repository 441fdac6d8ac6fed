package write

import (
	"slices"
	"strings"

	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/sqlerr"
)

// SharedProperty marks a table whose owner lets other engines write it, whatever rules it has or gets.
const SharedProperty = "deltad.shared"

func isShared(m *deltalog.Metadata) bool {
	return m != nil && strings.EqualFold(m.Configuration[SharedProperty], "true")
}

// ownRules returns the rules of a definition that only deltad enforces.
func ownRules(m *deltalog.Metadata) []table.Key {
	if m == nil {
		return nil
	}
	keys, _ := table.Keys(m) // a damaged key fails the statement elsewhere
	return slices.DeleteFunc(keys, func(key table.Key) bool { return !key.Enforced })
}

// otherRules counts those that are no keys: enums, domains, and CHECKs that Spark cannot evaluate.
func otherRules(m *deltalog.Metadata) (n int) {
	if m == nil {
		return 0
	}
	for _, c := range table.Columns(m) {
		n += len(c.DefinedTypes())
	}
	return n + len(table.Checks(m)) - len(m.Constraints())
}

// fence returns the actions that must follow a change, so that a managed table which gains such a rule turns other
// writers away and has deletion vectors, and one whose owner has opened it to them stays open.
func (t *Target) fence(c txn.Change) (actions []deltalog.Action, _ error) {
	old, oldProtocol := t.Table.Snapshot().Metadata(), t.Table.Snapshot().Protocol()
	m, protocol := old, oldProtocol
	for _, action := range c.Actions {
		switch a := action.(type) {
		case *deltalog.Metadata:
			m = a
		case *deltalog.Protocol:
			protocol = a
		}
	}
	if m == old && protocol == oldProtocol {
		return nil, nil
	}
	wasFenced, fenced := oldProtocol.Has(deltalog.WriteThroughDeltad), protocol.Has(deltalog.WriteThroughDeltad)
	if fenced && !wasFenced && !t.Table.Managed {
		return nil, sqlerr.Unsupported("the feature %s on an external table", deltalog.WriteThroughDeltad)
	}
	shared := !fenced && (wasFenced || isShared(old) || isShared(m))
	staged := m
	if shared != isShared(m) {
		m = m.Clone()
		if m.UnsetProperty(SharedProperty); shared {
			m.SetProperty(SharedProperty, "true")
		}
	}
	had := ownRules(old)
	gains := slices.ContainsFunc(ownRules(m), func(key table.Key) bool {
		// A key is no new one for another name, or for those of its columns.
		return c.Afresh || !slices.ContainsFunc(had, func(old table.Key) bool {
			return old.Name == key.Name || old.Definition() == key.Definition() && m.Configuration[table.KeyProperty(old.Name)] == ""
		})
	})
	if (gains || otherRules(m) > otherRules(old)) && !shared && t.Table.Managed && !t.Table.IsTemporary() {
		if gains {
			m = m.WithVectorsByDefault() // rows that are found by key change a few at a time
		}
		actions = append(actions, protocol.With(m, deltalog.WriteThroughDeltad))
	}
	if m != staged {
		actions = append(actions, m)
	}
	return actions, nil
}

// Fence turns other writers away from a table that has got a rule in the catalog, on the same terms as fence.
func (t *Target) Fence(operation string) error {
	m, protocol := t.Snapshot.Metadata(), t.Snapshot.Protocol()
	if protocol.Has(deltalog.WriteThroughDeltad) || isShared(m) || !t.Table.Managed || t.Table.IsTemporary() {
		return nil
	}
	return t.Stage(txn.Change{Operation: operation, Parameters: deltalog.TextMap{}, Actions: []deltalog.Action{protocol.With(m, deltalog.WriteThroughDeltad)}})
}

// Share takes the feature that turns other writers away off the table.
func (t *Target) Share() error {
	return t.apply(t.Snapshot.Protocol().Without(t.Snapshot.Metadata(), deltalog.WriteThroughDeltad))
}
