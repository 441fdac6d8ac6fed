package catalog

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/google/uuid"
)

// UUID identifies an object to clients that expect one. It starts with the ID, and the rest tells the object from any
// that had this ID before.
func (o *Object) UUID() string {
	const version8 = 8
	id := uuid.NewHash(sha256.New(), uuid.Nil, fmt.Append(nil, o.ID, o.Created.UnixNano()), version8)
	binary.BigEndian.PutUint32(id[:], uint32(o.ID))
	return id.String()
}

// ByUUID returns the object with a UUID, or nil.
func (s *State) ByUUID(text string) *Object {
	id, err := uuid.Parse(text)
	if o := s.Get(ID(binary.BigEndian.Uint32(id[:]))); err == nil && o != nil && o.UUID() == id.String() {
		return o
	}
	return nil
}
