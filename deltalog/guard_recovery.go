package deltalog

// From the first overwritten commit on, the log holds two histories. Ours went on from the commits that are lost, blind to
// those that took their place, the usurpers. The other writers' went on from the usurpers. A recovery replays both as one,
// with each lost commit right after its usurper, and commits the difference between the outcome and what the log has.
//
// A commit of ours that conflicts with the other history is left out of the replay, and so is all that rests on it. For a
// compaction that is no loss. Any other is set aside for the table's owner.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"
)

type recovery struct {
	guarded []*guarded
	// start is the version before the first overwritten one, and read the last that is among the steps.
	start *Snapshot
	read  int64
	// steps are in the order of the replay. The lost ones and their usurpers are among them.
	steps, lost []*step
	usurpers    []storedCommit
}

// step is one commit of either history.
type step struct {
	version int64
	info    CommitInfo
	actions []Action
	// guard and check are set for a commit that this process made.
	guard *guarded
	check *conflictCheck
	// isOurSide marks a commit in the log that is known to have seen a lost one.
	isLost, isOurSide bool
	conflict          error
}

func (r *recovery) readUpTo(ctx context.Context, latest *Snapshot) error {
	for commit, err := range latest.table.readCommits(ctx, r.read+1, latest.version, 1) {
		if err == nil {
			err = r.add(commit)
		}
		if err != nil {
			return err
		}
		r.read++
	}
	return nil
}

func (r *recovery) add(commit storedCommit) error {
	logged := &step{version: commit.version, info: commit.info, actions: commit.actions()}
	r.steps = append(r.steps, logged)
	r.dropRepeated(logged)
	i, found := findGuarded(r.guarded, commit.version)
	switch own := found && r.guarded[i].own != nil; {
	case own && commit.sum == r.guarded[i].sum:
		logged.madeHere(r.guarded[i])
		logged.isOurSide = len(r.lost) > 0
		logged.conflict = checkAgainst(logged.check, r.usurpers...)
		return nil
	case own:
		ours, err := decodeLog(commit.Location, r.guarded[i].own.data)
		if err != nil {
			return err
		}
		lost := &step{version: commit.version, info: ours.info, actions: withoutRowIDs(ours.actions(), commit.version), isLost: true}
		lost.madeHere(r.guarded[i])
		lost.conflict = checkAgainst(lost.check, r.usurpers...)
		r.steps, r.lost, r.usurpers = append(r.steps, lost), append(r.lost, lost), append(r.usurpers, commit)
	case commit.info.isOurs() && r.restsOnOurs(logged):
		// Another server's, and nothing tells what it read.
		if slices.ContainsFunc(r.usurpers, func(u storedCommit) bool { return !u.isBlindAppend() }) {
			logged.conflict = fmt.Errorf("version %d was made without regard to version %d", commit.version, r.usurpers[0].version)
		}
		return nil
	}
	for _, lost := range r.lost {
		lost.conflict = cmp.Or(lost.conflict, checkAgainst(lost.check, commit))
	}
	return nil
}

// dropRepeated forgets the lost commits that a later one has made up for: an earlier try of this recovery, or a server that
// applied the same decided transaction.
func (r *recovery) dropRepeated(later *step) {
	again, removedAgain := r.files(later.actions)
	r.lost = slices.DeleteFunc(r.lost, func(lost *step) bool {
		adds, removes := r.files(lost.actions)
		same := len(adds)+len(removes) > 0 && slices.Equal(adds, again) && slices.Equal(removes, removedAgain)
		if !slices.Contains(later.info.Replaced, lost.version) && (!same || !later.info.isOurs()) {
			return false
		}
		r.steps = slices.DeleteFunc(r.steps, func(s *step) bool { return s == lost })
		return true
	})
}

// restsOnOurs reports whether a commit removes a file that our history added.
func (r *recovery) restsOnOurs(later *step) bool {
	_, removes := r.files(later.actions)
	if len(removes) == 0 {
		return false
	}
	later.isOurSide = slices.ContainsFunc(r.steps, func(s *step) bool {
		if !s.isLost && !s.isOurSide {
			return false
		}
		adds, _ := r.files(s.actions)
		return overlap(adds, removes)
	})
	return later.isOurSide
}

// files returns the keys of the files that actions add and remove, sorted.
func (r *recovery) files(actions []Action) (adds, removes []string) {
	for _, action := range actions {
		switch action.(type) {
		case *Add:
			adds = append(adds, r.start.subjectOf(action).key)
		case *Remove:
			removes = append(removes, r.start.subjectOf(action).key)
		}
	}
	slices.Sort(adds)
	slices.Sort(removes)
	return adds, removes
}

func overlap(keys, sorted []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool {
		_, found := slices.BinarySearch(sorted, key)
		return found
	})
}

// madeHere prepares the conflict check. The files that the commit removes count as read, since no snapshot is at hand to
// look for them in. Clearing a mark conflicts with nothing.
func (s *step) madeHere(g *guarded) {
	read := ReadSet{Matches: func(*Add) bool { return false }}
	if g.own.read != nil {
		read = *g.own.read
	}
	read.Files = slices.Clip(read.Files)
	for _, action := range s.actions {
		if remove, ok := action.(*Remove); ok {
			read.Files = append(read.Files, &Add{Path: remove.Path})
		}
	}
	s.guard = g
	s.check = newConflictCheck(g.own.base, Commit{Actions: slices.DeleteFunc(slices.Clone(s.actions), clearsMark), Info: s.info, Read: &read})
}

func clearsMark(action Action) bool {
	txn, ok := action.(*Txn)
	return ok && txn.Version == 0 && strings.HasPrefix(txn.AppID, EngineName+".")
}

func checkAgainst(check *conflictCheck, winners ...storedCommit) error {
	for _, winner := range winners {
		if err := check.checkWinner(winner.logFile); err != nil {
			return describeWinner(err, winner.version, winner.info)
		}
	}
	return nil
}

// withoutRowIDs takes out of a version's actions the row ids that its commit assigned, so that the next assigns new ones.
func withoutRowIDs(actions []Action, version int64) []Action {
	return slices.DeleteFunc(actions, func(action Action) bool {
		if add, ok := action.(*Add); ok && add.DefaultRowCommitVersion != nil && *add.DefaultRowCommitVersion == version {
			add.BaseRowID, add.DefaultRowCommitVersion = nil, nil
		}
		domain, ok := action.(*DomainMetadata)
		return ok && domain.Domain == domainRowTracking
	})
}

// replay returns the table as the two histories leave it together, and the steps that are left out.
func (r *recovery) replay() (merged *Snapshot, rejected []*step) {
	merged = r.start.fork()
	// withheld holds the files that rejected steps add, and taken those that the others remove.
	withheld, taken, redefined := map[string]bool{}, map[string]bool{}, false
	for _, s := range r.steps {
		adds, removes := r.files(s.actions)
		baseless := slices.ContainsFunc(removes, func(key string) bool {
			_, held := merged.files.Get(key)
			return !held && (withheld[key] || taken[key] && s.info.isOurs())
		})
		if s.conflict == nil && (baseless || redefined && s.info.isOurs() && len(adds) > 0) {
			s.conflict = fmt.Errorf("version %d rests on a change that does not stand", s.version)
		}
		for _, action := range s.actions {
			_, isTxn := action.(*Txn)
			if s.conflict == nil || isTxn && !s.isLost || clearsMark(action) {
				merged.apply(ownCopy(action))
			} else if m, ok := action.(*Metadata); ok && !withoutMarks(m).equal(withoutMarks(s.definition(merged))) {
				redefined = true
			}
		}
		keys, into := removes, taken
		if s.conflict != nil {
			rejected, keys, into = append(rejected, s), adds, withheld
		}
		for _, key := range keys {
			into[key] = true
		}
	}
	return merged, rejected
}

// definition returns the one that the step was made under, as far as that is known.
func (s *step) definition(before *Snapshot) *Metadata {
	if s.guard != nil {
		return s.guard.own.base.metadata
	}
	return before.metadata
}

// worthKeeping leaves out of the rejected steps those that change no row or rule, unless a later one needs their files.
func (r *recovery) worthKeeping(rejected []*step) (kept []*step) {
	var needed []string
	for _, s := range slices.Backward(rejected) {
		adds, removes := r.files(s.actions)
		matters := slices.ContainsFunc(s.actions, func(action Action) bool {
			_, defines := action.(*Metadata)
			return defines || changesData(action)
		})
		if matters || overlap(needed, adds) {
			kept, needed = append(kept, s), append(needed, removes...)
		}
	}
	slices.Reverse(kept)
	return kept
}

// difference returns the actions that make latest agree with merged in all that some steps touch.
func difference(latest, merged *Snapshot, steps []*step) (actions []Action) {
	dataChange := slices.ContainsFunc(steps, func(s *step) bool { return slices.ContainsFunc(s.actions, changesData) })
	m := merged.metadata.Clone()
	keepFurtherMarks(m, latest.Schema())
	var plan Plan
	plan.define(latest, m, lowestProtocol(m, latest.protocol, merged.protocol))
	actions = plan.Actions
	for _, s := range steps {
		for _, action := range s.actions {
			key := latest.subjectOf(action).key
			switch action.(type) {
			case *Add, *Remove:
				wanted, isWanted := merged.files.Get(key)
				if live, isLive := latest.files.Get(key); isLive && !isWanted {
					actions = append(actions, live.Remove(dataChange))
				} else if isWanted && !isLive {
					add := *wanted
					add.DataChange = dataChange
					actions = append(actions, &add)
				}
			case *Txn:
				if txn, ok := merged.txns.Get(key); ok {
					actions = append(actions, txn)
				}
			case *DomainMetadata:
				if domain, ok := merged.domains.Get(key); ok && key != domainRowTracking {
					actions = append(actions, domain)
				}
			}
		}
	}
	// Change files must cover their whole commit, so they serve only if one is repeated as it was.
	if first := steps[0].actions; len(steps) == 1 && steps[0].conflict == nil && len(slices.DeleteFunc(slices.Clone(first), IsChangeFile)) == len(actions) {
		actions = append(actions, slices.DeleteFunc(slices.Clone(first), func(action Action) bool { return !IsChangeFile(action) })...)
	}
	return latest.squash(actions)
}

// commit returns what is to follow latest, and why it sets changes aside, if it does.
func (r *recovery) commit(ctx context.Context, latest *Snapshot) (c Commit, conflict string, _ error) {
	merged, rejected := r.replay()
	c.Actions = difference(latest, merged, slices.DeleteFunc(slices.Clone(r.steps), func(s *step) bool { return !s.isLost && s.conflict == nil }))
	c.Info = CommitInfo{Operation: "RECOMMIT", UserName: r.lost[0].info.UserName, TxnID: uuid.NewString()}
	var operations []string
	for _, lost := range r.lost {
		c.Info.Replaced, operations = append(c.Info.Replaced, lost.version), append(operations, lost.info.Operation)
		if read := lost.guard.own.read; read != nil {
			c.Read = cmp.Or(c.Read, &ReadSet{})
			c.Read.Files, c.Read.Serializable = append(c.Read.Files, read.Files...), c.Read.Serializable || read.Serializable
		}
	}
	c.Info.OperationParameters = TextMap{"versions": fmt.Sprint(c.Info.Replaced), "operations": strings.Join(operations, ", ")}
	c.Info.IsolationLevel = latest.isolationLevel(c)

	kept, obstacle := r.worthKeeping(rejected), latest.checkAdded(ctx, c.Actions)
	if obstacle == nil {
		_, _, _, obstacle = latest.prepareCommit(latest, c)
	} else if !errors.Is(obstacle, ErrMissingFile) {
		return c, "", obstacle
	}
	switch {
	case obstacle != nil:
		c.Actions, kept, conflict = nil, r.lost, obstacle.Error()
	case len(kept) > 0:
		conflict = rejected[0].conflict.Error()
	default:
		return c, "", nil
	}
	var aside []Action
	for _, s := range kept {
		aside = append(aside, s.actions...)
	}
	mark, err := latest.setAside(ctx, c.Info.Replaced[0], kept[0].definition(r.start), merged.squash(aside))
	c.Actions, c.Info.Operation, c.Info.OperationParameters["conflict"] = append(c.Actions, mark), "REPLACED COMMIT", conflict
	return c, conflict, err
}
