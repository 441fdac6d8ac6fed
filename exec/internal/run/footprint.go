package run

import (
	"deltad/exec/internal/index"
	"deltad/exec/internal/txn"
)

// Footprint is what the earlier parts of a statement have done to a table. The scans of later ones do not show it, so those
// must keep off the same rows. It is nil in a statement without parts.
type Footprint struct {
	// keys are those of the single rows that went or came.
	keys map[index.Value]bool
	// edited is set once there are such rows, and filed once files have changed. Where rows went, so is removed or rewritten.
	edited, filed      bool
	removed, rewritten bool
	redefined          bool
}

// Footprint returns what the running statement has done to a table.
func (ex *Execution) Footprint(ref txn.Ref) *Footprint {
	if ex.written != nil && ex.written[ref.Location] == nil {
		ex.written[ref.Location] = &Footprint{keys: map[index.Value]bool{}}
	}
	return ex.written[ref.Location]
}

// NoteEdits records changes to single rows. The key of the table's rows may be nil.
func (f *Footprint) NoteEdits(key *index.Key, edits []txn.RowEdit) {
	if f == nil {
		return
	}
	for _, e := range edits {
		if f.edited, f.removed = true, f.removed || e.Old != nil; key == nil {
			continue
		}
		if e.Old != nil {
			f.keys[key.Of(e.Old.Cells)] = true
		}
		if e.New != nil {
			f.keys[key.Of(e.New)] = true
		}
	}
}

// NoteFiles records a change to the files, which may take rows out, and may come with a new definition.
func (f *Footprint) NoteFiles(removes, redefines bool) {
	if f != nil {
		f.filed, f.rewritten, f.redefined = true, f.rewritten || removes, f.redefined || redefines
	}
}

// Wrote reports whether the table has changed.
func (f *Footprint) Wrote() bool { return f != nil && (f.edited || f.filed) }

// Filed reports whether its files have.
func (f *Footprint) Filed() bool { return f != nil && f.filed }

// Removed reports whether any row has been updated or deleted.
func (f *Footprint) Removed() bool { return f != nil && (f.removed || f.rewritten) }

// Redefined reports whether the table has got another definition.
func (f *Footprint) Redefined() bool { return f != nil && f.redefined }

// MayHaveChanged reports whether a row that the statement began with may have been updated or deleted.
func (f *Footprint) MayHaveChanged(key index.Value) bool {
	return f != nil && (f.rewritten || f.keys[key])
}

// MayHaveWritten reports whether a row that the table has now may be the statement's own work.
func (f *Footprint) MayHaveWritten(key index.Value) bool { return f != nil && (f.filed || f.keys[key]) }
