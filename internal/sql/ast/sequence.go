package ast

import "deltad/internal/sql/types"

// SequenceOptions are those of a sequence or an identity column. What is left out is nil.
type SequenceOptions struct {
	Pos
	As                 *types.Type
	Start, Step, Cache *int64
	Min, Max           *Limit
	Cycle              *bool
	// Restart without a value goes back to the start.
	Restart *Limit
	// OwnedBy is a table and its column, or empty for NONE.
	OwnedBy *Name
	// Name is SEQUENCE NAME.
	Name Name
}

// Limit is a number, or the default that NO MINVALUE and the like ask for.
type Limit struct {
	Value   int64
	Default bool
}

// CreateSequence is CREATE SEQUENCE.
type CreateSequence struct {
	SequenceOptions
	Sequence               Name
	IfNotExists, Temporary bool
}

// AlterSequence is ALTER SEQUENCE with options.
type AlterSequence struct {
	SequenceOptions
	Sequence Name
	IfExists bool
}

func (*CreateSequence) statement() {}
func (*AlterSequence) statement()  {}
