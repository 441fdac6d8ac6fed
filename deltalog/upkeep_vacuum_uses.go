package deltalog

import (
	"cmp"
	"context"
	"math"
	"path"

	"deltad/objectstore"
)

// stillLive is the fileUse.until of a file of the latest version.
const stillLive = math.MaxInt64

// fileUse is what speaks against deleting a file.
type fileUse struct {
	// until is the last time, in milliseconds, that the file was part of the table, or 0 if that is not known.
	until int64
	// kept is set if a snapshot of VacuumOptions.Keep has the file.
	kept bool
	// listed is set if the folder has the file where the log says.
	listed bool
	// orphan is set by match if the table's log has nothing at the file's location.
	orphan bool
}

func (u fileUse) with(other fileUse) fileUse {
	u.until, u.kept = max(u.until, other.until), u.kept || other.kept
	return u
}

// fileUses holds the files that logs name, by foldLocation.
type fileUses map[string]fileUse

func usesOf(latest *Snapshot, keep []*Snapshot) fileUses {
	uses := make(fileUses, latest.NumFiles())
	for file := range latest.Files() {
		uses.note(fileUse{until: stillLive}, latest.Locations(file)...)
	}
	for remove := range latest.removes() {
		uses.note(fileUse{until: remove.DeletionTimestamp}, latest.locations(remove.Path, remove.DeletionVector)...)
	}
	for _, s := range keep {
		for file := range s.Files() {
			uses.note(fileUse{kept: true}, s.Locations(file)...)
		}
	}
	return uses
}

func (u fileUses) note(use fileUse, locations ...string) {
	for _, location := range locations {
		key := foldLocation(location)
		u[key] = u[key].with(use)
	}
}

func (u fileUses) markListed(location string) fileUse {
	key := foldLocation(location)
	use, ok := u[key]
	if ok {
		use.listed = true
		u[key] = use
	}
	return use
}

// match returns the use of each listed file. A store, a link or a mount may spell a folder in a way that nobody foresaw,
// so a file takes on the uses of all that have its base name. The exception is for tables that have the same names in
// every partition: two files that are each found where the log says are not the same.
func (u fileUses) match(objects []objectstore.Object) []fileUse {
	type namesakes struct{ all, unlisted fileUse }
	byName := make(map[string]namesakes, len(objects))
	for _, object := range objects {
		u.markListed(object.Location) // readLog may have added it
		byName[path.Base(foldLocation(object.Location))] = namesakes{}
	}
	for key, use := range u {
		name := path.Base(key)
		if n, ok := byName[name]; ok {
			if n.all = n.all.with(use); !use.listed {
				n.unlisted = n.unlisted.with(use)
			}
			byName[name] = n
		}
	}
	matched := make([]fileUse, len(objects))
	for i, object := range objects {
		key := foldLocation(object.Location)
		if own, n := u[key], byName[path.Base(key)]; own.until == 0 {
			matched[i] = fileUse{orphan: true}.with(n.all)
		} else {
			matched[i] = own.with(n.unlisted)
		}
	}
	return matched
}

// readLog adds what only the commits know: change data files, and tombstones that were dropped or spared.
func (u fileUses) readLog(ctx context.Context, s *Snapshot) error {
	for commit, err := range s.pastCommits(ctx) {
		if err != nil {
			return err
		}
		written := commit.ModTime.UnixMilli()
		for _, remove := range commit.removes {
			u.note(fileUse{until: cmp.Or(remove.DeletionTimestamp, written)}, s.locations(remove.Path, remove.DeletionVector)...)
		}
		for _, action := range commit.others {
			if cdc, ok := action.(*CDC); ok {
				u.note(fileUse{until: written}, s.Locate(cdc.Path))
			}
		}
	}
	return nil
}
