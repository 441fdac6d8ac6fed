package deltalog

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"deltad/objectstore"
)

// Commit is a transaction's changes to one table.
type Commit struct {
	// Actions are in the order that they were staged. A later one overrides an earlier one on the same thing,
	// and a file that is added and removed again is left out.
	Actions []Action
	Info    CommitInfo
	// Read is what the changes depend on. It is nil if no rows were read.
	Read *ReadSet
	// Fence, if set, is an application id whose version must be 0 or absent in the version that the commit follows.
	Fence string
	// BaseIsLatest says that Latest has only just returned the base, so that the first round need not read the log.
	BaseIsLatest bool
	// AwaitFiles, if set, returns nil once the added files are durable. The commit is prepared meanwhile.
	AwaitFiles func() error
}

// ReadSet is the part of a table that a transaction read.
type ReadSet struct {
	Files []*Add
	// Matches reports whether a file that another writer added would have been read. Nil means that any would.
	Matches func(*Add) bool
	// Serializable makes a matching blind append a conflict too, whatever the table's isolation level.
	Serializable bool
}

// Commit makes the changes durable as the table's next version, and returns that version. Base is the committed snapshot
// that they were worked out from, or Empty to create the table.
//
// Each round reads the commits that others made since the last, checks them for conflicts, and tries a put-if-absent
// at the next version. The put is the commit point. ErrOutcomeUnknown is the only error after which the commit may exist.
func (t *Table) Commit(ctx context.Context, base *Snapshot, c Commit) (*Snapshot, error) {
	if base.staged {
		return nil, errStaged
	}
	if err := base.CheckWrite(); err != nil {
		return nil, err
	}
	c.Actions = base.squash(c.Actions)
	c.Info.IsolationLevel = base.isolationLevel(c)
	c.Info.TxnID = cmp.Or(c.Info.TxnID, uuid.NewString())
	check := newConflictCheck(base, c)
	for known := c.BaseIsLatest && !base.isTainted(); ; known = false {
		latest, err := check.run(ctx, known)
		if err != nil {
			return nil, err
		}
		next, err := t.tryInTurn(ctx, base, latest, c)
		if !errors.Is(err, objectstore.ErrExists) {
			return next, err
		}
	}
}

// tryInTurn keeps the guard from finding a commit of ours that it has not been told of yet.
func (t *Table) tryInTurn(ctx context.Context, base, latest *Snapshot, c Commit) (*Snapshot, error) {
	if t.guard.on {
		if err := t.takeTurn(ctx); err != nil {
			return nil, err
		}
		defer t.endTurn()
	}
	return t.tryCommit(ctx, base, latest, c)
}

func (t *Table) tryCommit(ctx context.Context, base, latest *Snapshot, c Commit) (*Snapshot, error) {
	next, info, actions, err := latest.prepareCommit(base, c)
	if err != nil {
		return nil, err
	}
	data, err := encodeLog(append([]Action{&info}, actions...))
	if err != nil {
		return nil, err
	}
	if c.AwaitFiles == nil {
		c.AwaitFiles = func() error { return nil }
	}
	object, err := objectstore.CreateAfter(ctx, t.store, t.commitLocation(latest.version+1), data, c.AwaitFiles)
	if errors.Is(err, objectstore.ErrOutcomeUnknown) {
		return nil, newError(ErrOutcomeUnknown, "", "version %d of the table may or may not have been committed: %w", latest.version+1, err)
	} else if err != nil {
		return nil, err
	}
	t.guard.noteWritten(latest, c, data, object)
	next.advance(object, info)
	if latest.version < 0 {
		t.latest.CompareAndSwap(nil, next)
		return next, nil
	}
	// If we were paused before the put, its version may have been free only because it had been cleaned up.
	if _, err := t.store.Stat(context.WithoutCancel(ctx), latest.anchor.Location); errors.Is(err, objectstore.ErrNotExist) {
		return nil, newError(ErrOutcomeUnknown, "", "%s was deleted while version %d was being committed, so that commit may not count", latest.anchor.Location, next.version)
	}
	t.share(latest, next)
	return next, nil
}

// prepareCommit fills in what depends on the version and the time, and returns the fork of s that the commit leads to.
func (s *Snapshot) prepareCommit(base *Snapshot, c Commit) (next *Snapshot, info CommitInfo, actions []Action, err error) {
	clock := time.Now()
	now := clock.UnixMilli()
	stamp := max(now, s.timestamp+1)
	next = s.fork()
	var removes, removesData bool
	for _, action := range c.Actions {
		switch a := action.(type) {
		case *Remove:
			// Retention counts from when readers stop seeing the file, which is not when the removal was staged.
			stamped := *a
			stamped.DeletionTimestamp = now
			action, removes, removesData = &stamped, true, removesData || a.DataChange
		case *Metadata:
			action = s.withBarrier(s.withTimestampOrigin(a, stamp))
		default:
			action = ownCopy(action)
		}
		actions = append(actions, action)
		next.apply(action)
	}
	if err := next.finish(s); err != nil {
		return nil, info, nil, err
	}
	if err := cmp.Or(s.CheckWrite(), next.CheckWrite()); err != nil {
		return nil, info, nil, err
	}
	if err := next.CheckSettled(); err != nil && len(c.Info.Replaced) == 0 {
		return nil, info, nil, err
	}
	// A transaction may delete rows and then make the table append-only, or the reverse.
	if err := s.CheckRemovable(); removesData && err != nil && next.metadata.AppendOnly() {
		return nil, info, nil, err
	}

	info = c.Info
	info.Timestamp, info.Micros, info.InCommitTimestamp, info.ReadVersion = stamp, clock.UnixMicro(), 0, nil
	info.EngineInfo = cmp.Or(info.EngineInfo, EngineName)
	info.IsBlindAppend = new(c.Read == nil && !removes)
	if base.version >= 0 {
		info.ReadVersion = new(base.version)
	}
	if info.OperationParameters == nil {
		info.OperationParameters = TextMap{}
	}
	if next.usesInCommitTimestamps() {
		info.InCommitTimestamp = stamp
	}
	actions, err = next.trackRows(s, actions, &info)
	info.Length = len(actions)
	return next, info, actions, err
}

// withTimestampOrigin makes m, the next definition of s, say since when the table has in-commit timestamps.
// What m itself says may come from another version or another table.
func (s *Snapshot) withTimestampOrigin(m *Metadata, stamp int64) *Metadata {
	var version, when string
	switch {
	case !m.flag(propInCommitTimestamps) || s.version < 0:
	case s.usesInCommitTimestamps():
		version, when = s.metadata.text(propTimestampsFromVersion), s.metadata.text(propTimestampsFromTime)
	default:
		version, when = strconv.FormatInt(s.version+1, 10), strconv.FormatInt(stamp, 10)
	}
	if m.text(propTimestampsFromVersion) == version && m.text(propTimestampsFromTime) == when {
		return m
	}
	m = m.Clone()
	m.UnsetProperty(propTimestampsFromVersion)
	m.UnsetProperty(propTimestampsFromTime)
	if version != "" {
		m.SetProperty(propTimestampsFromVersion, version)
		m.SetProperty(propTimestampsFromTime, when)
	}
	return m
}

// subject is what an action is about. Of two actions with one subject, the later overrides the earlier.
type subject struct{ kind, key string }

func (s *Snapshot) subjectOf(action Action) subject {
	switch a := action.(type) {
	case *Add:
		return subject{"file", s.fileKey(a.Path, a.DeletionVector)}
	case *Remove:
		return subject{"file", s.fileKey(a.Path, a.DeletionVector)}
	case *Txn:
		return subject{a.actionName(), a.AppID}
	case *DomainMetadata:
		return subject{a.actionName(), a.Domain}
	case *CDC:
		return subject{a.actionName(), a.Path}
	}
	return subject{kind: action.actionName()}
}

// squash reduces a sequence of actions on s to their net effect, since order has no meaning within a commit.
func (s *Snapshot) squash(actions []Action) []Action {
	type span struct{ first, last Action }
	var order []subject
	spans := make(map[subject]span, len(actions))
	for _, action := range actions {
		if _, describes := action.(*CommitInfo); describes {
			continue
		}
		about := s.subjectOf(action)
		sp, ok := spans[about]
		if !ok {
			sp.first, order = action, append(order, about)
		}
		sp.last = action
		spans[about] = sp
	}
	net := make([]Action, 0, len(order))
	cancelledData := false
	for _, about := range order {
		sp := spans[about]
		_, wasLive := s.files.Get(about.key)
		_, isLive := sp.last.(*Add)
		if p, ok := sp.last.(*Protocol); ok && p.equal(s.protocol) {
			continue
		}
		if about.kind == "file" && sp.first.actionName() != sp.last.actionName() && wasLive == isLive {
			cancelledData = cancelledData || changesData(sp.first) || changesData(sp.last)
			continue
		}
		net = append(net, sp.last)
	}
	// If new rows were compacted before they were committed, the compaction's files are all that is left of the change.
	for i, action := range net {
		if add, ok := action.(*Add); ok && cancelledData && !add.DataChange {
			changed := *add
			changed.DataChange = true
			net[i] = &changed
		} else if remove, ok := action.(*Remove); ok && cancelledData && !remove.DataChange {
			changed := *remove
			changed.DataChange = true
			net[i] = &changed
		}
	}
	return net
}

// IsChangeFile reports whether an action names a file of the change data feed.
func IsChangeFile(action Action) bool {
	_, ok := action.(*CDC)
	return ok
}

func changesData(action Action) bool {
	switch a := action.(type) {
	case *Add:
		return a.DataChange
	case *Remove:
		return a.DataChange
	default:
		return false
	}
}

// onlyRearranges reports whether the actions move rows between files and do nothing else.
func onlyRearranges(actions []Action) bool {
	return len(actions) > 0 && !slices.ContainsFunc(actions, func(action Action) bool {
		_, add := action.(*Add)
		_, remove := action.(*Remove)
		return !add && !remove || changesData(action)
	})
}

// share makes a commit's snapshot the known one, also where a reader has put its own copy of the previous one there.
func (t *Table) share(previous, next *Snapshot) {
	for {
		known := t.latest.Load()
		lags := known == previous || known != nil && known.version < next.version && known.epoch == next.epoch && known.metadata.ID == next.metadata.ID
		if !lags || t.latest.CompareAndSwap(known, next) {
			return
		}
	}
}
