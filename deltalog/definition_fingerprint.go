package deltalog

import (
	"crypto/sha256"
	"encoding/json"
)

// Fingerprint stands for a table's definition: its protocol, and its metadata without the marks of identity columns,
// which every insert moves.
type Fingerprint [sha256.Size]byte

// fingerprinted is a Fingerprint with what it was made of. Later snapshots inherit it.
type fingerprinted struct {
	metadata *Metadata
	protocol *Protocol
	sum      Fingerprint
}

// Fingerprint is equal for two snapshots just if they have the same definition.
func (s *Snapshot) Fingerprint() Fingerprint {
	known := s.fingerprint.Load()
	if known == nil || known.metadata != s.metadata || known.protocol != s.protocol {
		known = &fingerprinted{metadata: s.metadata, protocol: s.protocol}
		if s.metadata != nil {
			// Both were read from JSON, or are about to be written as it.
			metadata, _ := s.metadata.WithoutMarks().MarshalJSON()
			protocol, _ := json.Marshal(s.protocol)
			known.sum = sha256.Sum256(append(metadata, protocol...))
		}
		s.fingerprint.Store(known)
	}
	return known.sum
}

// WithoutMarks returns a copy of a definition whose identity columns have generated nothing.
func (m *Metadata) WithoutMarks() *Metadata {
	m = m.Clone()
	for i, f := range m.Schema.Fields {
		if f.has(keyIdentityMark) {
			m.Schema.Fields[i].set(keyIdentityMark, nil)
		}
	}
	return m
}

// Definition returns a staged snapshot with only the protocol and the metadata. It keeps no list of files alive,
// not even through its table, which may be dropped.
func (s *Snapshot) Definition() *Snapshot {
	d := NewTable(s.table.store, s.table.location).Empty()
	d.version, d.staged, d.protocol, d.metadata, d.unreadable = s.version, true, s.protocol, s.metadata, s.unreadable
	d.fingerprint.Store(s.fingerprint.Load())
	return d
}
