package txn

import (
	"slices"
	"sync"
	"time"

	"deltad/deltalog"
)

// readers hides from each running statement or transaction the commits that this server starts after it began to read.
type readers struct {
	mu sync.Mutex
	// clock orders the starts of commits and of the reads that must not see them.
	clock  int64
	active map[*Txn]reader
}

type reader struct {
	since          int64
	keepsSnapshots bool
	began          time.Time
}

// oldVersions holds a table as it was before each commit that some reader must not see, oldest first. readers.mu guards it.
type oldVersions []oldVersion

type oldVersion struct {
	// until is when the commit started that replaced it.
	until    int64
	snapshot *deltalog.Snapshot
}

func (v oldVersions) indexFor(r reader) int {
	return slices.IndexFunc(v, func(old oldVersion) bool { return old.until > r.since })
}

// add makes t blind to the commits that start from now on.
func (r *readers) add(t *Txn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.active == nil {
		r.active = map[*Txn]reader{}
	}
	r.active[t] = reader{r.clock, t.KeepsSnapshots(), time.Now()}
}

// join makes t blind to what another is blind to, and reports whether that one still reads.
func (r *readers) join(t, other *Txn) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	same, reads := r.active[other]
	if reads {
		r.active[t] = same
	}
	return reads
}

// began returns when t was last added.
func (r *readers) began(t *Txn) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.active[t].began
}

func (r *readers) remove(t *Txn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.active, t)
}

// startCommit returns the time of a commit. The versions that it replaces must be read after this.
func (r *readers) startCommit() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clock++
	return r.clock
}

// keep holds on to a table's state from before a commit that started at the given time.
func (r *readers) keep(versions *oldVersions, started int64, before *deltalog.Snapshot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// A reader uses only the first entry after its own time, so there are never more entries than readers.
	*versions = append(*versions, oldVersion{started, before})
	needed := map[int64]bool{}
	for _, active := range r.active {
		if i := versions.indexFor(active); i >= 0 {
			needed[(*versions)[i].until] = true
		}
	}
	*versions = slices.DeleteFunc(*versions, func(old oldVersion) bool { return !needed[old.until] })
}

// versionFor returns the table as it was before the first commit that started after t began to read, if there is one.
func (r *readers) versionFor(t *Txn, versions *oldVersions) *deltalog.Snapshot {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := versions.indexFor(r.active[t]); i >= 0 {
		return (*versions)[i].snapshot
	}
	return nil
}

// newestKept returns a table as the youngest transaction that keeps its snapshots sees it, or nil if there is none.
func (r *readers) newestKept(versions *oldVersions, latest *deltalog.Snapshot) *deltalog.Snapshot {
	r.mu.Lock()
	defer r.mu.Unlock()
	var youngest reader
	for _, active := range r.active {
		if active.keepsSnapshots && active.since >= youngest.since {
			youngest = active
		}
	}
	if !youngest.keepsSnapshots {
		return nil
	}
	if i := versions.indexFor(youngest); i >= 0 {
		return (*versions)[i].snapshot
	}
	return latest
}
