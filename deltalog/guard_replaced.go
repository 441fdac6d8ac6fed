package deltalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"deltad/objectstore"
)

const (
	// replacedApp holds the version of an overwritten commit that is set aside, or 0. As a txn action it reaches every
	// server, and survives checkpoints and other engines' commits.
	replacedApp      = "deltad.replaced"
	keptCommitPrefix = "_deltad_replaced_"
)

func (t *Table) keptCommitLocation(version int64) string {
	return fmt.Sprintf("%s/%s%d", t.log, keptCommitPrefix, version)
}

// ReplacedCommit returns the version at which another writer overwrote a commit that could not be made again, until
// PlanSettlement has dealt with it.
func (s *Snapshot) ReplacedCommit() (int64, bool) {
	version, _ := s.AppVersion(replacedApp)
	return version, version != 0
}

// CheckSettled fails while there is a ReplacedCommit. The table then takes no other commit, and no VACUUM.
func (s *Snapshot) CheckSettled() error {
	version, unsettled := s.ReplacedCommit()
	if !unsettled {
		return nil
	}
	return newError(ErrReplaced, "", "another writer overwrote version %d of the table at %s after it was acknowledged, and the two conflict: "+
		"the table lacks that change, whose files are kept, and takes no writes until it is applied or discarded", version, s.table.location)
}

// setAside stores the actions of lost commits, with the definition that they were made under, and returns the table's mark.
func (s *Snapshot) setAside(ctx context.Context, version int64, definition *Metadata, lost []Action) (*Txn, error) {
	actions := []Action{definition}
	if marked, unsettled := s.ReplacedCommit(); unsettled {
		earlier, err := s.keptCommit(ctx, marked)
		if err != nil && !errors.Is(err, ErrMissingFile) {
			return nil, err
		}
		version, actions = marked, slices.Concat(earlier, actions)
	}
	data, err := encodeLog(append(actions, lost...))
	if err != nil {
		return nil, err
	}
	return &Txn{AppID: replacedApp, Version: version}, s.table.store.Put(ctx, s.table.keptCommitLocation(version), bytes.NewReader(data))
}

func (s *Snapshot) keptCommit(ctx context.Context, version int64) ([]Action, error) {
	location := s.table.keptCommitLocation(version)
	data, _, err := s.table.store.Get(ctx, location)
	if errors.Is(err, objectstore.ErrNotExist) {
		return nil, newError(ErrMissingFile, "", "file %s, which kept the overwritten commit, is missing", location)
	} else if err != nil {
		return nil, err
	}
	file, err := decodeLog(location, data)
	if err != nil {
		return nil, err
	}
	return file.actions(), nil
}

// PlanSettlement returns the actions that let a table with a ReplacedCommit take writes again. With apply they add the
// files that the commit added, and remove those of its removed files that are still there. The definition stays as it is.
func (s *Snapshot) PlanSettlement(ctx context.Context, apply bool) ([]Action, error) {
	actions := []Action{&Txn{AppID: replacedApp}}
	version, _ := s.ReplacedCommit()
	if !apply {
		return actions, nil
	}
	kept, err := s.keptCommit(ctx, version)
	if err != nil {
		return nil, err
	}
	m := s.metadata.Clone()
	live := map[string]bool{}
	for file := range s.Files() {
		live[s.Locate(file.Path)] = true
	}
	for _, action := range kept { // the removals come first
		switch a := action.(type) {
		case *Metadata:
			if !s.canRead(a) && slices.ContainsFunc(kept, isAdd) {
				return nil, newError(ErrUnsupported, "", "the overwritten version %d cannot be applied: its files were written for other columns", version)
			}
			keepFurtherMarks(m, a.Schema)
		case *Remove:
			if s.Holds(a) {
				actions = append(actions, a)
				delete(live, s.Locate(a.Path))
			}
		case *Add:
			if !live[s.Locate(a.Path)] { // a file cannot be there under two deletion vectors
				actions = append(actions, a)
			}
		case *Txn:
			if reached, recorded := s.AppVersion(a.AppID); !recorded || a.Version > reached {
				actions = append(actions, a)
			}
		}
	}
	if !m.equal(s.metadata) {
		actions = append(actions, m)
	}
	return actions, s.checkAdded(ctx, actions)
}

func isAdd(action Action) bool {
	_, ok := action.(*Add)
	return ok
}

func (s *Snapshot) checkAdded(ctx context.Context, actions []Action) error {
	for _, action := range actions {
		if add, ok := action.(*Add); ok {
			if err := s.checkPresent(ctx, add); err != nil {
				return err
			}
		}
	}
	return nil
}
