package deltalog

import (
	"context"
	"errors"
	"iter"
	"slices"

	"deltad/objectstore"
)

// Move is a commit that puts rows into other files, and changes none.
type Move struct {
	Removed []*Remove
	Added   []*Add
}

// MovesUntil yields the commits after s, up to a later version, that touch files or the definition. It yields nil for one
// that does more than move rows, or that is no longer in the log.
func (s *Snapshot) MovesUntil(ctx context.Context, later *Snapshot) iter.Seq2[*Move, error] {
	return func(yield func(*Move, error) bool) {
		if later.version < s.version || later.metadata.ID != s.metadata.ID {
			yield(nil, nil)
			return
		}
		for version := s.version + 1; version <= later.version; version++ {
			commit, _, err := s.table.readCommit(ctx, version)
			var move *Move
			if err == nil {
				move = moveOf(commit)
			} else if errors.Is(err, objectstore.ErrNotExist) {
				err = nil
			}
			if move != nil && len(move.Removed)+len(move.Added) == 0 {
				continue
			}
			if !yield(move, err) {
				return
			}
		}
	}
}

func moveOf(commit *logFile) *Move {
	if len(commit.info.Replaced) > 0 || slices.ContainsFunc(commit.removes, func(r *Remove) bool { return r.DataChange }) {
		return nil
	}
	move := &Move{Removed: commit.removes}
	for _, action := range commit.others {
		switch a := action.(type) {
		case *Add:
			if a.DataChange {
				return nil
			}
			move.Added = append(move.Added, a)
		case *Metadata, *Protocol:
			return nil
		}
	}
	return move
}

// HasRowsOf reports whether a later version has the definition and the very rows of s, in whatever files.
func (s *Snapshot) HasRowsOf(ctx context.Context, later *Snapshot) (bool, error) {
	for move, err := range s.MovesUntil(ctx, later) {
		if move == nil {
			return false, err
		}
	}
	return true, nil
}
