package deltalog

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/btree"

	"deltad/objectstore"
)

var errStaged = errors.New("the snapshot holds uncommitted changes")

// Snapshot is a table at one version. It never changes, and shares most of its memory with its predecessor.
type Snapshot struct {
	table     *Table
	version   int64
	timestamp int64
	made      int64 // see Made, in microseconds
	// anchor is the log file of this version. While it is unchanged, the table has not been replaced and no later commit has been cleaned up.
	anchor objectstore.Object
	staged bool
	// epoch is that of the table's guard when the snapshot's oldest commit was read.
	epoch       int64
	protocol    *Protocol
	metadata    *Metadata
	unreadable  error
	fingerprint atomic.Pointer[fingerprinted]
	size        int64
	index       indexView
	// oldestTombstone is no later than any. spared counts those that were left out since the table was loaded.
	oldestTombstone, spared int64
	turnover                turnover

	copying    sync.Mutex // copying a tree writes to the original's header
	files      *btree.Map[string, *Add]
	tombstones *btree.Map[string, tombstone]
	txns       *btree.Map[string, *Txn]
	domains    *btree.Map[string, *DomainMetadata]
}

// Empty returns the snapshot before the table's first commit. Its version is -1, and it has no protocol or metadata.
func (t *Table) Empty() *Snapshot {
	return &Snapshot{
		table: t, version: -1, epoch: t.guard.epoch.Load(),
		files: btree.NewMap[string, *Add](0), tombstones: btree.NewMap[string, tombstone](0),
		txns: btree.NewMap[string, *Txn](0), domains: btree.NewMap[string, *DomainMetadata](0),
	}
}

// Table returns the table that the snapshot is of.
func (s *Snapshot) Table() *Table { return s.table }

// Version is the number of the last commit in the snapshot.
func (s *Snapshot) Version() int64 { return s.version }

// Timestamp is the time of that commit.
func (s *Snapshot) Timestamp() time.Time { return time.UnixMilli(s.timestamp).UTC() }

// Protocol returns the table's protocol.
func (s *Snapshot) Protocol() *Protocol { return s.protocol }

// Metadata returns the table's definition. Later snapshots return the same pointer until it changes.
func (s *Snapshot) Metadata() *Metadata { return s.metadata }

// Schema returns the table's columns.
func (s *Snapshot) Schema() Schema {
	if s.metadata == nil {
		return Schema{}
	}
	return s.metadata.Schema
}

// Files yields the live data files, ordered by location.
func (s *Snapshot) Files() iter.Seq[*Add] { return values(s.files) }

// NumFiles counts the live data files.
func (s *Snapshot) NumFiles() int { return s.files.Len() }

// SizeInBytes is the size of the live data files.
func (s *Snapshot) SizeInBytes() int64 { return s.size }

// AppVersion returns the version that an application last recorded with a Txn.
func (s *Snapshot) AppVersion(appID string) (int64, bool) {
	if txn, ok := s.txns.Get(appID); ok {
		return txn.Version, true
	}
	return 0, false
}

// Domain returns the configuration of a metadata domain.
func (s *Snapshot) Domain(name string) (string, bool) {
	if domain, ok := s.domains.Get(name); ok {
		return domain.Configuration, true
	}
	return "", false
}

// Properties returns what SHOW TBLPROPERTIES shows: the configuration and the protocol.
func (s *Snapshot) Properties() map[string]string {
	properties := map[string]string{}
	if s.metadata == nil {
		return properties
	}
	maps.Copy(properties, s.metadata.Configuration)
	properties[propMinReader] = strconv.Itoa(s.protocol.MinReaderVersion)
	properties[propMinWriter] = strconv.Itoa(s.protocol.MinWriterVersion)
	if s.protocol.MinWriterVersion >= featureWriterVersion {
		for _, name := range s.Features() {
			properties[featurePrefix+name] = "supported"
		}
	}
	return properties
}

// Apply returns an uncommitted view of the table after the actions, taken in order. It has the same version.
func (s *Snapshot) Apply(actions []Action) (*Snapshot, error) {
	next := s.fork()
	next.staged = true
	for _, action := range actions {
		next.apply(ownCopy(action))
	}
	if err := next.finish(s); err != nil {
		return nil, err
	}
	return next, next.unreadable
}

// IsStaged reports whether the snapshot came from Apply, so that no version in the log equals it.
func (s *Snapshot) IsStaged() bool { return s.staged }

// ownCopy copies the actions that apply writes to.
func ownCopy(action Action) Action {
	if add, ok := action.(*Add); ok {
		return new(*add)
	}
	return action
}

// fork returns a copy that may be changed until it is shared.
func (s *Snapshot) fork() *Snapshot {
	s.copying.Lock()
	defer s.copying.Unlock()
	next := &Snapshot{
		table: s.table, version: s.version, timestamp: s.timestamp, anchor: s.anchor, staged: s.staged, epoch: s.epoch,
		protocol: s.protocol, metadata: s.metadata, unreadable: s.unreadable, size: s.size, index: s.index,
		made: s.made, oldestTombstone: s.oldestTombstone, spared: s.spared,
		files: s.files.Copy(), tombstones: s.tombstones.Copy(), txns: s.txns.Copy(), domains: s.domains.Copy(),
	}
	next.fingerprint.Store(s.fingerprint.Load())
	return next
}

func (s *Snapshot) apply(action Action) {
	switch a := action.(type) {
	case *Add:
		a.parsed, a.since = new(statsCache), 0
		s.size += a.Size
		s.putFile(s.fileKey(a.Path, a.DeletionVector), a)
		s.index.note(a)
		if s.sparesTombstones() {
			s.turnover.added = append(s.turnover.added, a)
		}
	case *Remove:
		key := s.fileKey(a.Path, a.DeletionVector)
		if old, ok := s.files.Delete(key); ok {
			s.size -= old.Size
			s.index.note(nil)
			if old.since != 0 {
				s.turnover.removed = append(s.turnover.removed, old)
			}
		}
		s.bury(key, a)
	case *Metadata:
		s.metadata = a
	case *Protocol:
		s.protocol = a
	case *Txn:
		s.txns.Set(a.AppID, a)
	case *DomainMetadata:
		if a.Removed {
			s.domains.Delete(a.Domain)
		} else {
			s.domains.Set(a.Domain, a)
		}
	}
}

// putFile enters a file whose size has been counted.
func (s *Snapshot) putFile(key string, a *Add) {
	if old, ok := s.files.Load(key, a); ok { // as Set, but quick on keys that come in order
		s.size -= old.Size
	}
	s.tombstones.Delete(key)
}

func (s *Snapshot) applyFile(file *logFile) {
	for _, remove := range file.removes {
		s.apply(remove)
	}
	for _, action := range file.others {
		s.apply(action)
	}
}

// advance records that the actions just applied were the next commit.
func (s *Snapshot) advance(commit objectstore.Object, info CommitInfo) {
	s.version++
	s.anchor = commit
	s.timestamp = info.time(max(commit.ModTime.UnixMilli(), s.timestamp+1), s.usesInCommitTimestamps())
	s.made = max(s.made, info.made(commit).UnixMicro())
	s.pruneTombstones(info)
}

// finish checks a fork of previous before it is shared.
func (s *Snapshot) finish(previous *Snapshot) error {
	if s.protocol == nil || s.metadata == nil {
		missing := "metaData"
		if s.protocol == nil {
			missing = "protocol"
		}
		return newError(ErrCorrupt, "DELTA_STATE_RECOVER_ERROR", "the log %s has no %s action at version %d", s.table.log, missing, s.version)
	}
	if s.protocol != previous.protocol || s.metadata != previous.metadata {
		s.unreadable = s.checkRead()
	}
	s.renewIndex()
	return nil
}

// fileKey identifies a logical file: its location, however the log spells it, and its deletion vector.
func (s *Snapshot) fileKey(path string, dv *DeletionVector) string {
	key := decodePath(path)
	if name, ok := objectstore.Relative(s.table.location, key); ok {
		key = name
	}
	switch {
	case dv == nil:
		return key
	case dv.Offset == nil:
		return key + "\x00" + dv.StorageType + dv.PathOrInlineDV
	default:
		return fmt.Sprintf("%s\x00%s%s@%d", key, dv.StorageType, dv.PathOrInlineDV, *dv.Offset)
	}
}

// Holds reports whether the table has the file that an action would remove.
func (s *Snapshot) Holds(r *Remove) bool { return s.hasFile(r.Path, r.DeletionVector) }

// File returns the live file at a path, with whatever deletion vector, or nil.
func (s *Snapshot) File(path string) (found *Add) {
	plain := s.fileKey(path, nil)
	s.files.Ascend(plain, func(key string, add *Add) bool {
		if key == plain || strings.HasPrefix(key, plain+"\x00") {
			found = add
		}
		return false
	})
	return found
}

func (s *Snapshot) hasFile(path string, dv *DeletionVector) bool {
	_, ok := s.files.Get(s.fileKey(path, dv))
	return ok
}

func values[V any](tree *btree.Map[string, V]) iter.Seq[V] {
	return func(yield func(V) bool) {
		tree.Scan(func(_ string, v V) bool { return yield(v) })
	}
}

func cutoffMillis(retention time.Duration) int64 { return time.Now().Add(-retention).UnixMilli() }
