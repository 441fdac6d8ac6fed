package deltalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/google/uuid"

	"deltad/objectstore"
)

// fileActions yields the tombstones and the live files.
func (s *Snapshot) fileActions() iter.Seq[Action] {
	return func(yield func(Action) bool) {
		for remove := range s.removes() {
			if !yield(remove) {
				return
			}
		}
		for add := range s.Files() {
			if !yield(add) {
				return
			}
		}
	}
}

// filesOf returns the locations that an action names.
func (s *Snapshot) filesOf(action Action) []string {
	switch a := action.(type) {
	case *Add:
		return s.locations(a.Path, a.DeletionVector)
	case *Remove:
		return s.locations(a.Path, a.DeletionVector)
	case *CDC:
		return s.locations(a.Path, nil)
	}
	return nil
}

// relocated returns the action with paths that are relative and stay in the table's folder, and whether that is a change.
func (s *Snapshot) relocated(action Action) (Action, bool) {
	switch a := action.(type) {
	case *Add:
		moved := *a
		moved.Path, moved.DeletionVector = s.ownPath(a.Path), s.ownVector(a.DeletionVector)
		return &moved, moved.Path != a.Path || moved.DeletionVector != a.DeletionVector
	case *Remove:
		moved := *a
		moved.Path, moved.DeletionVector = s.ownPath(a.Path), s.ownVector(a.DeletionVector)
		return &moved, moved.Path != a.Path || moved.DeletionVector != a.DeletionVector
	case *CDC:
		moved := *a
		moved.Path = s.ownPath(a.Path)
		return &moved, moved.Path != a.Path
	}
	return action, false
}

// ownName returns the name of a location in the table's folder, if a data file may have it.
func (s *Snapshot) ownName(location string) (string, bool) {
	name, inside := objectstore.Relative(s.table.location, location)
	return name, inside && !strings.HasPrefix(name, "_delta_log/") && !strings.HasPrefix(name, "_deltad/")
}

// idOf names a file after its location, so that every action on it agrees.
func idOf(location string) uuid.UUID { return uuid.NewSHA1(uuid.NameSpaceURL, []byte(location)) }

func (s *Snapshot) ownPath(path string) string {
	location := s.spelled(path) // a commit that relinks a file removes one name and adds another
	name, own := s.ownName(location)
	switch {
	case !own:
		return "part-cloned-" + idOf(location).String() + ".parquet"
	case decodePath(path) != name:
		return EncodePath(name)
	}
	return path
}

func (s *Snapshot) ownVector(dv *DeletionVector) *DeletionVector {
	location, stored := s.vectorLocation(dv)
	if _, own := s.ownName(location); !stored || own && dv.StorageType == vectorRelative {
		return dv
	}
	moved, id := *dv, idOf(location)
	moved.StorageType, moved.PathOrInlineDV = vectorRelative, encodeZ85(id[:])
	return &moved
}

// relocatedCommit is relocated for the text of a commit. It keeps the actions and fields that we do not know.
func (s *Snapshot) relocatedCommit(data []byte) ([]byte, error) {
	var out bytes.Buffer
	for decoder := json.NewDecoder(bytes.NewReader(data)); ; {
		var line map[string]json.RawMessage
		err := decoder.Decode(&line)
		if errors.Is(err, io.EOF) {
			return out.Bytes(), nil
		}
		for _, name := range []string{"add", "remove", "cdc"} {
			if err == nil && line[name] != nil {
				line[name], err = s.relocatedFields(line[name])
			}
		}
		if err != nil {
			return nil, err
		}
		text, err := marshal(line)
		if err != nil {
			return nil, err
		}
		out.Write(append(text, '\n'))
	}
}

func (s *Snapshot) relocatedFields(action json.RawMessage) (_ json.RawMessage, err error) {
	var (
		fields map[string]json.RawMessage
		file   struct {
			Path           string          `json:"path"`
			DeletionVector *DeletionVector `json:"deletionVector"`
		}
	)
	if err := errors.Join(json.Unmarshal(action, &fields), json.Unmarshal(action, &file)); err != nil || fields == nil {
		return action, err
	}
	if fields["path"], err = marshal(s.ownPath(file.Path)); err == nil && file.DeletionVector != nil {
		fields["deletionVector"], err = marshal(s.ownVector(file.DeletionVector))
	}
	if err != nil {
		return nil, err
	}
	return marshal(fields)
}
