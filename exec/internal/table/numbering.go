package table

import (
	"deltad/catalog"
	"deltad/deltalog"
	"deltad/internal/memo"
	"deltad/internal/sql/types"
)

// SequenceSuffix ends the name that the sequence of a serial or identity column gets.
const SequenceSuffix = "_seq"

const numberingKey = "deltad.sequence"

// Numbering says that a column's default is the next value of a sequence of the catalog.
type Numbering struct {
	Sequence catalog.ID `json:"id"`
	// Identity and Always are how the column was declared.
	Identity bool `json:"identity,omitempty"`
	Always   bool `json:"always,omitempty"`
}

var parseNumbering = memo.Of(parseNote[Numbering])

// Numbering returns the column's sequence, if it has one that is not Delta's own identity.
func (c Column) Numbering() (Numbering, bool) {
	if note := c.Text(numberingKey); note != "" {
		n, err := parseNumbering(note)
		return n, err == nil
	}
	return Numbering{}, false
}

// SetNumbering gives a column a sequence, or with nil none.
func SetNumbering(f *deltalog.Field, n *Numbering) { setNote(f, numberingKey, n) }

// IsIdentity reports whether a column is declared as an identity of either kind, and whether as one that is GENERATED ALWAYS.
func (c Column) IsIdentity() (is, always bool) {
	if id, ok := c.Identity(); ok {
		return !c.Serial(), !id.AllowExplicit
	}
	n, _ := c.Numbering()
	return n.Identity, n.Always
}

// HasDefault reports whether the table has a value for a row that leaves the column out.
func (c Column) HasDefault() bool {
	_, identity := c.Identity()
	_, numbered := c.Numbering()
	written, domain := c.Written(), c.Domain()
	return identity || numbered || written.Stored != "" || written.Postgres != "" || domain != nil && domain.Default != ""
}

// IdentitySequence returns one of Delta's identities as the sequence that clients see, and where that stands.
func IdentitySequence(c Column, id deltalog.Identity) (catalog.Sequence, catalog.Position) {
	s := catalog.Sequence{Bytes: int(c.SQL.Size()), Start: id.Start, Step: id.Step, Cache: 1, Column: c.Name, Identity: !c.Serial()}
	if s.Min, s.Max = IntegerRange(c.SQL); id.Step < 0 {
		s.Max = max(id.Start, -1)
	} else {
		s.Min = min(id.Start, 1)
	}
	if !id.HasMark {
		return s, catalog.Position{Last: id.Start}
	}
	return s, catalog.Position{Last: id.Mark, Called: true}
}

// SequenceType returns the type of a sequence's values.
func SequenceType(s *catalog.Sequence) types.Type {
	return types.Of(map[int]types.Kind{2: types.SmallInt, 4: types.Int, 8: types.BigInt}[s.Bytes])
}
