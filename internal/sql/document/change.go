package document

import (
	"slices"
	"strconv"

	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// The results of this file's functions are valid, but need Normal to be jsonb.

// Concat is the operator ||: objects merge, and anything else joins as arrays.
func (d Doc) Concat(other Doc) Doc {
	if d.Kind() == Object && other.Kind() == Object {
		return build(Object, append(d.members(), other.members()...))
	}
	elements := func(d Doc) []Member {
		if d.Kind() == Array {
			return d.members()
		}
		return []Member{{Value: d}}
	}
	return build(Array, append(elements(d), elements(other)...))
}

// Without drops the members that have one of the keys, or the strings of an array that equal one.
func (d Doc) Without(keys Path) (Doc, error) {
	if d.isScalar() {
		return "", invalid("cannot delete from scalar")
	}
	return build(d.Kind(), slices.DeleteFunc(d.members(), func(m Member) bool {
		return slices.ContainsFunc(keys, func(key *string) bool { return key != nil && m.is(*key) })
	})), nil
}

// Action is what Change does at the end of a path.
type Action uint8

// The actions.
const (
	Delete  Action = iota
	Replace        // only what is there
	Set            // or add it
	InsertBefore
	InsertAfter
)

// Change acts at the end of a path. If an earlier step is missing, nothing changes.
func (d Doc) Change(path Path, action Action, value Doc) (Doc, error) {
	if d.isScalar() {
		return "", invalid("cannot change a path in a scalar")
	}
	return d.change(path, 0, action, value)
}

func (d Doc) change(path Path, level int, action Action, value Doc) (Doc, error) {
	if level == len(path) {
		return d, nil
	}
	step := path[level]
	if step == nil {
		return "", sqlerr.New(sqlerr.NullValueNotAllowed, "path element at position %d is null", level+1)
	}
	if d.isScalar() {
		return d, nil
	}
	members := d.members()
	i := slices.IndexFunc(members, func(m Member) bool { return m.Key == *step })
	var err error
	if d.Kind() == Array {
		if i, err = strconv.Atoi(*step); err != nil {
			return "", sqlerr.New(sqlerr.InvalidTextRepresentation, `path element at position %d is not an integer: "%s"`, level+1, *step)
		}
		if i < 0 {
			i += len(members)
		}
	}
	switch found, last := i >= 0 && i < len(members), level == len(path)-1; {
	case !found && (!last || action <= Replace):
	case !found:
		members = slices.Insert(members, min(max(i, 0), len(members)), member(*step, value))
	case !last:
		members[i].Value, err = members[i].Value.change(path, level+1, action, value)
	case action == Delete:
		members = slices.Delete(members, i, i+1)
	case action <= Set:
		members[i].Value = value
	case d.Kind() == Object:
		err = invalid("cannot replace existing key")
	default:
		members = slices.Insert(members, i+int(action-InsertBefore), Member{Value: value})
	}
	return build(d.Kind(), members), err
}

// Assign puts a value at the end of a path, as UPDATE does with subscripts. It makes the objects and arrays that are
// missing on the way, and pads an array with nulls.
func (d Doc) Assign(path Path, value Doc) (Doc, error) {
	if len(path) == 0 {
		return value, nil
	} else if path[0] == nil {
		return "", sqlerr.New(sqlerr.NullValueNotAllowed, "jsonb subscript in assignment must not be null")
	}
	step := *path[0]
	i, err := strconv.Atoi(step)
	if d == "" && err == nil { // it is missing
		d, i = "[]", max(i, 0)
	} else if d == "" {
		d = "{}"
	}
	members := d.members()
	switch {
	case d.isScalar():
		return "", invalid("cannot replace existing key")
	case d.Kind() == Object:
		if i = slices.IndexFunc(members, func(m Member) bool { return m.Key == step }); i < 0 {
			i, members = len(members), append(members, member(step, ""))
		}
	case err != nil:
		return "", sqlerr.New(sqlerr.InvalidTextRepresentation, `path element is not an integer: "%s"`, step)
	case i < -len(members):
		return "", invalid("path element is out of range: %d", i)
	case i < 0:
		i += len(members)
	case i > types.MaxValueSize/types.ElementSize/types.ElementSize:
		return "", types.ErrTooLarge()
	case i >= len(members):
		members = append(append(members, slices.Repeat([]Member{{Value: Null}}, i-len(members))...), Member{})
	}
	members[i].Value, err = members[i].Value.Assign(path[1:], value)
	return build(d.Kind(), members), err
}
