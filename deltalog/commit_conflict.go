package deltalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"deltad/objectstore"
)

// Delta's isolation levels, which differ in the added files that they take for a conflict.
const (
	serializable = "Serializable"
	// writeSerializable passes over blind appends, as if they had come after the transaction.
	writeSerializable = "WriteSerializable"
	// snapshotIsolation passes over all.
	snapshotIsolation = "SnapshotIsolation"
)

// isolationLevel returns the level for a commit on s. The default is that of Databricks, so that a busy appender
// cannot starve an update. A new definition, such as a constraint, has to hold for appended rows too.
func (s *Snapshot) isolationLevel(c Commit) string {
	redefines := func(action Action) bool {
		m, ok := action.(*Metadata)
		return ok && !withoutMarks(m).equal(withoutMarks(s.metadata))
	}
	switch {
	case onlyRearranges(c.Actions):
		return snapshotIsolation
	case c.Read == nil || c.Read.Serializable || s.metadata == nil,
		strings.EqualFold(s.metadata.text(propIsolationLevel), serializable), slices.ContainsFunc(c.Actions, redefines):
		return serializable
	default:
		return writeSerializable
	}
}

// isBlindAppend also recognises the appends of delta-rs, which does not mark them.
func (f *logFile) isBlindAppend() bool {
	if f.info.IsBlindAppend != nil {
		return *f.info.IsBlindAppend
	}
	return f.info.Operation == "WRITE" && f.info.OperationParameters["mode"] == "Append" && len(f.removes) == 0
}

// conflictCheck compares a transaction with the commits that won against it.
type conflictCheck struct {
	base             *Snapshot
	checked          int64 // the last version that has passed
	read             *ReadSet
	isolation, fence string
	definesTable     bool
	changesProtocol  bool
	removes          []*Remove
	appIDs, domains  map[string]bool
	readLocations    map[string]bool // built when first needed
}

// CheckConflicts is the check of Table.Commit alone, with s as the base. It returns the latest snapshot.
func (s *Snapshot) CheckConflicts(ctx context.Context, c Commit) (*Snapshot, error) {
	if s.staged {
		return nil, errStaged
	}
	c.Actions = s.squash(c.Actions)
	c.Info.IsolationLevel = s.isolationLevel(c)
	return newConflictCheck(s, c).run(ctx, false)
}

func newConflictCheck(base *Snapshot, c Commit) *conflictCheck {
	check := &conflictCheck{
		base: base, checked: base.version, read: c.Read, isolation: c.Info.IsolationLevel, fence: c.Fence,
		appIDs: map[string]bool{}, domains: map[string]bool{},
	}
	for _, action := range c.Actions {
		switch a := action.(type) {
		case *Remove:
			check.removes = append(check.removes, a)
		case *Metadata:
			check.definesTable = true
		case *Protocol:
			check.changesProtocol = true
		case *Txn:
			check.appIDs[a.AppID] = true
		case *DomainMetadata:
			check.domains[a.Domain] = true
		}
	}
	return check
}

// run checks the commits that are new since the last run, and returns the latest snapshot.
func (c *conflictCheck) run(ctx context.Context, baseIsLatest bool) (latest *Snapshot, err error) {
	t := c.base.table
	if latest = c.base; !baseIsLatest {
		latest, err = t.Latest(ctx)
	}
	switch {
	case c.base.version < 0 && errors.Is(err, ErrNotATable):
		return c.base, nil
	case err != nil:
		return nil, err
	case c.base.version < 0:
		return nil, c.conflict("DELTA_PROTOCOL_CHANGED", "the table was created")
	case latest.version < c.checked || latest.metadata.ID != c.base.metadata.ID:
		return nil, c.conflict("DELTA_METADATA_CHANGED", "the table was replaced")
	}
	for ; c.checked < latest.version; c.checked++ {
		winner, _, err := t.readCommit(ctx, c.checked+1)
		if errors.Is(err, objectstore.ErrNotExist) {
			return nil, c.conflict("DELTA_CONCURRENT_WRITE", "version %d, which has been cleaned up since, was committed", c.checked+1)
		} else if err != nil {
			return nil, err
		}
		if err := c.checkWinner(winner); err != nil {
			return nil, describeWinner(err, c.checked+1, winner.info)
		}
		// The base may have been built from the commit that was overwritten, and so lack the one that is there.
		if replaced := winner.info.Replaced; c.read != nil && len(replaced) > 0 && slices.Min(replaced) <= c.base.version {
			return nil, c.conflict("DELTA_CONCURRENT_WRITE", "version %d was overwritten", slices.Min(replaced))
		}
	}
	if version, _ := latest.AppVersion(c.fence); c.fence != "" && version != 0 {
		return nil, c.conflict("DELTA_CONCURRENT_TRANSACTION", "another writer has reserved the table through application %q", c.fence)
	}
	for _, remove := range c.removes {
		if !latest.Holds(remove) {
			return nil, c.conflict("DELTA_CONCURRENT_DELETE_DELETE", "file %s, which this transaction removes, was removed", remove.Path)
		}
	}
	return latest, nil
}

func (c *conflictCheck) checkWinner(winner *logFile) error {
	// The definition comes first: under another one, Matches could misread the winner's files.
	for _, action := range winner.others {
		switch a := action.(type) {
		case *Protocol:
			if c.changesProtocol || c.definesTable && !a.equal(c.base.protocol) {
				return c.conflict("DELTA_PROTOCOL_CHANGED", "the protocol was changed")
			}
		case *Metadata:
			if c.definesTable || !withoutMarks(a).equal(withoutMarks(c.base.metadata)) {
				return c.conflict("DELTA_METADATA_CHANGED", "the metadata was changed")
			}
		case *Txn:
			if c.appIDs[a.AppID] {
				return c.conflict("DELTA_CONCURRENT_TRANSACTION", "application %q wrote", a.AppID)
			}
		case *DomainMetadata:
			if c.domains[a.Domain] {
				return c.conflict("DELTA_CONCURRENT_TRANSACTION", "metadata domain %q was changed", a.Domain)
			}
		}
	}
	if c.read == nil {
		return nil
	}
	addsCount := c.isolation == serializable || c.isolation == writeSerializable && !winner.isBlindAppend()
	for _, action := range winner.others {
		if a, ok := action.(*Add); ok && a.DataChange && addsCount && (c.read.Matches == nil || c.read.Matches(a)) {
			return c.conflict("DELTA_CONCURRENT_APPEND", "file %s, which this transaction would have read, was added", a.Path)
		}
	}
	for _, remove := range winner.removes {
		if c.hasRead(remove.Path) {
			return c.conflict("DELTA_CONCURRENT_DELETE_READ", "file %s, which this transaction read, was removed", remove.Path)
		}
	}
	return nil
}

func (c *conflictCheck) hasRead(path string) bool {
	if c.readLocations == nil {
		c.readLocations = make(map[string]bool, len(c.read.Files))
		for _, file := range c.read.Files {
			c.readLocations[c.base.Locate(file.Path)] = true
		}
	}
	return c.readLocations[c.base.Locate(path)]
}

func (c *conflictCheck) conflict(class, format string, args ...any) error {
	return newError(ErrConflict, class, "conflict with a concurrent update of the table at %s: %s", c.base.table.location, fmt.Sprintf(format, args...))
}

func describeWinner(err error, version int64, info CommitInfo) error {
	if e, ok := errors.AsType[*Error](err); ok {
		if e.Message += fmt.Sprintf(" in version %d", version); info.Operation != "" {
			e.Message += " (" + info.Operation + ")"
		}
	}
	return err
}

// withoutMarks leaves out the identity marks, whose movement matters only to a transaction that writes the metadata too.
func withoutMarks(m *Metadata) *Metadata {
	m = m.Clone()
	for _, f := range m.Schema.Fields {
		delete(f.Metadata, keyIdentityMark)
	}
	return m
}
