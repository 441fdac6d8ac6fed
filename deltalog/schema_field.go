package deltalog

import (
	"bytes"
	"encoding/json"
	"maps"
	"strconv"
)

const (
	keyComment       = "comment"
	keyGeneration    = "delta.generationExpression"
	keyDefault       = "CURRENT_DEFAULT"
	keyCharVarchar   = "__CHAR_VARCHAR_TYPE_STRING"
	keyInvariants    = "delta.invariants"
	keyPhysicalName  = "delta.columnMapping.physicalName"
	keyColumnID      = "delta.columnMapping.id"
	keyIdentityStart = "delta.identity.start"
	keyIdentityStep  = "delta.identity.step"
	keyIdentityMark  = "delta.identity.highWaterMark"
	keyIdentityAllow = "delta.identity.allowExplicitInsert"
)

// Text returns a string from the field's metadata, or "".
func (f Field) Text(key string) string {
	var text string
	if raw, ok := f.Metadata[key]; !ok || !bytes.HasSuffix(raw, []byte(`"`)) || json.Unmarshal(raw, &text) != nil {
		return ""
	}
	return text
}

// SetText stores a string in the field's metadata. The empty string removes the key, here and in every other setter.
func (f *Field) SetText(key, text string) {
	var raw json.RawMessage
	if text != "" {
		raw, _ = marshal(text) // a string always marshals
	}
	f.set(key, raw)
}

// set copies the map first, so that a field that was copied by assignment does not change the original.
func (f *Field) set(key string, raw json.RawMessage) {
	metadata := make(map[string]json.RawMessage, len(f.Metadata)+1)
	maps.Copy(metadata, f.Metadata)
	if metadata[key] = raw; raw == nil {
		delete(metadata, key)
	}
	f.Metadata = metadata
}

func (f Field) has(key string) bool {
	_, ok := f.Metadata[key]
	return ok
}

func (f Field) integer(key string) (int64, bool) {
	text := string(f.Metadata[key])
	if quoted := f.Text(key); quoted != "" {
		text = quoted
	}
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil
}

// Comment returns the field's comment.
func (f Field) Comment() string { return f.Text(keyComment) }

// SetComment sets the field's comment.
func (f *Field) SetComment(text string) { f.SetText(keyComment, text) }

// Generation returns the Spark SQL expression of a generated column, or "".
func (f Field) Generation() string { return f.Text(keyGeneration) }

// SetGeneration sets the Spark SQL expression of a generated column.
func (f *Field) SetGeneration(sql string) { f.SetText(keyGeneration, sql) }

// Default returns the column's default as Spark SQL, or "".
func (f Field) Default() string { return f.Text(keyDefault) }

// SetDefault sets the column's default.
func (f *Field) SetDefault(sql string) { f.SetText(keyDefault, sql) }

// CharVarchar returns the declared type, such as varchar(10) or array<char(2)>, if it limits lengths.
func (f Field) CharVarchar() string { return f.Text(keyCharVarchar) }

// SetCharVarchar sets the declared type that limits lengths.
func (f *Field) SetCharVarchar(declared string) { f.SetText(keyCharVarchar, declared) }

// Invariant returns the Spark SQL condition that the field must satisfy, or "".
func (f Field) Invariant() (string, error) {
	if !f.has(keyInvariants) {
		return "", nil
	}
	var rule struct {
		Expression struct {
			Expression string `json:"expression"`
		} `json:"expression"`
	}
	if err := json.Unmarshal([]byte(f.Text(keyInvariants)), &rule); err != nil || rule.Expression.Expression == "" {
		return "", newError(ErrUnsupported, "DELTA_UNRECOGNIZED_INVARIANT", "column %s has an invariant of an unknown form: %s", f.Name, f.Metadata[keyInvariants])
	}
	return rule.Expression.Expression, nil
}

// PhysicalName returns the name in data files, partition values and statistics, given Snapshot.ColumnMapping.
func (f Field) PhysicalName(mode ColumnMapping) string {
	if mode != MappingNone {
		if name := f.Text(keyPhysicalName); name != "" {
			return name
		}
	}
	return f.Name
}

// ColumnID returns the field's id under column mapping.
func (f Field) ColumnID() (int64, bool) { return f.integer(keyColumnID) }

// Identity is the state of an identity column.
type Identity struct {
	Start, Step int64
	// Mark is the furthest value generated, if HasMark.
	Mark    int64
	HasMark bool
	// AllowExplicit is true for BY DEFAULT and false for ALWAYS.
	AllowExplicit bool
}

// Identity returns the state of the field, if it is an identity column.
func (f Field) Identity() (Identity, bool) {
	if !f.has(keyIdentityStart) && !f.has(keyIdentityStep) {
		return Identity{}, false
	}
	id := Identity{AllowExplicit: string(f.Metadata[keyIdentityAllow]) == "true" || f.Text(keyIdentityAllow) == "true"}
	id.Start, _ = f.integer(keyIdentityStart)
	id.Step, _ = f.integer(keyIdentityStep)
	id.Mark, id.HasMark = f.integer(keyIdentityMark)
	return id, true
}

// SetIdentity makes the field an identity column with the given state.
func (f *Field) SetIdentity(id Identity) {
	f.set(keyIdentityStart, strconv.AppendInt(nil, id.Start, 10))
	f.set(keyIdentityStep, strconv.AppendInt(nil, id.Step, 10))
	f.set(keyIdentityAllow, strconv.AppendBool(nil, id.AllowExplicit))
	var mark json.RawMessage
	if id.HasMark {
		mark = strconv.AppendInt(nil, id.Mark, 10)
	}
	f.set(keyIdentityMark, mark)
}

// DropIdentity makes an identity column a plain one.
func (f *Field) DropIdentity() {
	for _, key := range []string{keyIdentityStart, keyIdentityStep, keyIdentityAllow, keyIdentityMark} {
		f.set(key, nil)
	}
}
