package write

import (
	"context"
	"slices"

	"deltad/exec/internal/index"
	"deltad/exec/internal/run"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/types"
)

// claimKeys locks the values that the rows of some edits have or get, and fails if another row has one that they give.
func (t *Target) claimKeys(ctx context.Context, edits []txn.RowEdit) error {
	for _, key := range t.indexed.Unique {
		var kept, freed, given []index.Value
		for _, e := range edits {
			var before index.Value
			if e.Old != nil {
				before = key.Of(e.Old.Cells)
			}
			after := key.Of(e.New)
			if after == before {
				kept = append(kept, before)
				continue
			}
			if e.Old != nil && e.New != nil { // FOR KEY SHARE lets only other updates pass
				if err := t.Table.Strengthen(ctx, e.Old); err != nil {
					return err
				}
			}
			freed, given = append(freed, before), append(given, after)
		}
		if key.Generated {
			continue
		}
		taken, err := t.claim(ctx, key.Key, kept, freed, given)
		if t.ex.Scans.NoteFailure(t.Table.Ref, err); err != nil {
			return err
		} else if taken != "" {
			return t.taken(ctx, key, edits[slices.IndexFunc(edits, func(e txn.RowEdit) bool { return key.Of(e.New) == taken })].New)
		}
	}
	return nil
}

// claim returns the first of the given values that is taken.
func (t *Target) claim(ctx context.Context, key index.Key, kept, freed, given []index.Value) (index.Value, error) {
	t.ex.Rest()
	// In one order, so that two statements are never in a deadlock by these alone.
	all := slices.Concat(kept, freed, given)
	slices.Sort(all)
	for _, value := range slices.Compact(all) {
		if err := t.Table.LockKey(ctx, value); err != nil {
			return "", err
		}
	}
	if given == nil {
		return "", nil
	}
	current, err := t.Table.Current(ctx)
	if err != nil {
		return "", err
	}
	slices.Sort(freed)
	seen := make(map[index.Value]bool, len(given))
	for _, value := range given {
		if value == "" {
			continue
		} else if seen[value] {
			return value, nil
		}
		seen[value] = true
		other, err := current.Only(ctx, key, value, nil)
		if _, isFreed := slices.BinarySearch(freed, value); err != nil || other != nil && !isFreed {
			return value, err
		}
	}
	return "", nil
}

// taken returns the error for a row whose key another has.
func (t *Target) taken(ctx context.Context, key index.Unique, row index.Row) error {
	cols := t.NewColumns()
	bound, err := t.BindKey(ctx, key.Constraint, cols)
	if err != nil {
		return err
	}
	values := row.Values(t.fields)
	keys := bound.Project(run.RowsOf(cols, [][]types.Value{values}), cols)
	found, err := t.spell(ctx, keys, keys.Columns())
	if err != nil {
		return err
	}
	return t.violation(bound, found)
}
