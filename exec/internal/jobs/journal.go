package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"

	"deltad/catalog"
	"deltad/exec/internal/txn"
	"deltad/objectstore"
)

const (
	// keptRuns is how many runs a journal has. Of those that failed, keptFailures stay although they are older.
	keptRuns, keptFailures = 100, 10
	// maxText is how many bytes it has of a command or a message.
	maxText = 2000
	// The journals of the last keptOrphans jobs that are gone stay for orphanAge.
	keptOrphans, orphanAge = 100, 7 * 24 * time.Hour
)

// Status is how a run stands, in pg_cron's words.
type Status string

// The states of a run.
const (
	Running   Status = "running"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
)

// Run is one attempt at a job.
type Run struct {
	ID      int64     `json:"id"`
	Attempt int       `json:"attempt"`
	Status  Status    `json:"status"`
	Due     time.Time `json:"due"`
	Start   time.Time `json:"start"`
	End     time.Time `json:"end,omitzero"`

	User     string `json:"user"`
	RoleID   string `json:"roleID,omitempty"`
	Database string `json:"database"`
	Command  string `json:"command"`
	Server   string `json:"server"`
	PID      int32  `json:"pid"`

	// Message is the tag of the last statement, or the error that has Code.
	Message string `json:"message,omitempty"`
	Code    string `json:"code,omitempty"`
	// Retry tells that another attempt should follow.
	Retry bool `json:"retry,omitempty"`
	// Version is the one that a refresh committed.
	Version *int64 `json:"version,omitempty"`
}

// Journal is what the warehouse keeps of a job.
type Journal struct {
	Key
	// Name is that of the job at its last run.
	Name string `json:"name,omitempty"`
	// Served is a time up to which nothing is due any more.
	Served time.Time `json:"served,omitzero"`
	// Runs has the latest last.
	Runs []Run `json:"runs"`

	version string
}

// Last returns the latest run, or nil.
func (j *Journal) Last() *Run {
	if len(j.Runs) == 0 {
		return nil
	}
	return &j.Runs[len(j.Runs)-1]
}

func (j *Journal) add(r Run) {
	if j.Runs = append(j.Runs, r); len(j.Runs) <= keptRuns {
		return
	}
	i := slices.IndexFunc(j.Runs[:keptFailures+1], func(r Run) bool { return r.Status != Failed })
	j.Runs = slices.Delete(j.Runs, max(i, 0), max(i, 0)+1)
}

// Journals is the folder of the journals.
type Journals struct {
	store  objectstore.Store
	folder string
}

// NewJournals returns those of a warehouse.
func NewJournals(store objectstore.Store, warehouse string) Journals {
	return Journals{store, objectstore.Join(warehouse, "_deltad", "jobs")}
}

func (f Journals) location(k Key) string {
	return objectstore.Join(f.folder, fmt.Sprintf("%s-%d-%d.json", k.Kind, k.Object, k.ID))
}

// Read returns a job's journal, which is empty before its first run.
func (f Journals) Read(ctx context.Context, k Key) (*Journal, error) {
	data, object, err := f.store.Get(ctx, f.location(k))
	if errors.Is(err, objectstore.ErrNotExist) {
		return &Journal{Key: k}, nil
	} else if err != nil {
		return nil, err
	}
	j := &Journal{version: object.Version}
	if err := json.Unmarshal(data, j); err != nil { // the job must go on, and repeat nothing
		j = &Journal{Served: object.ModTime, version: object.Version}
		j.add(Run{ID: object.ModTime.UnixMicro(), Status: Failed, Start: object.ModTime, End: object.ModTime, Message: "the record of earlier runs is damaged"})
	}
	j.Key = k
	return j, nil
}

// write fails if the journal has changed since it was read. Nothing is known of it after an error.
func (f Journals) write(ctx context.Context, j *Journal) error {
	data, err := json.Marshal(j)
	if err != nil {
		return err
	}
	var object objectstore.Object
	location := f.location(j.Key)
	if j.version == "" {
		object, err = objectstore.Create(ctx, f.store, location, data)
	} else if object, err = f.store.CompareAndSwap(ctx, location, j.version, data); err != nil && !errors.Is(err, fs.ErrPermission) {
		if now, stored, failure := f.store.Get(ctx, location); failure == nil && slices.Equal(now, data) { // only the reply was lost
			object, err = stored, nil
		}
	}
	j.version = object.Version
	return err
}

// list returns the files of the journals by their keys.
func (f Journals) list(ctx context.Context) (map[Key]objectstore.Object, error) {
	files := map[Key]objectstore.Object{}
	for object, err := range f.store.List(ctx, f.folder, objectstore.ListOptions{}) {
		if err != nil {
			return nil, err
		}
		for _, kind := range []Kind{Refresh, Cron, Optimization} {
			k := Key{Kind: kind}
			if _, err := fmt.Sscanf(path.Base(object.Location), string(kind)+"-%d-%d.json", &k.Object, &k.ID); err == nil && f.location(k) == object.Location {
				files[k] = object
			}
		}
	}
	return files, nil
}

// ReadAll returns the journals that are wanted, also of jobs that are gone.
func (f Journals) ReadAll(ctx context.Context, wanted func(Key) bool) ([]*Journal, error) {
	files, err := f.list(ctx)
	if err != nil {
		return nil, err
	}
	var journals []*Journal
	for k := range files {
		if wanted(k) {
			journals = append(journals, &Journal{Key: k})
		}
	}
	return journals, txn.Each(ctx, len(journals), func(ctx context.Context, i int) (err error) {
		journals[i], err = f.Read(ctx, journals[i].Key)
		return err
	})
}

// sweep deletes the old journals of jobs that are gone. It asks for the catalog last, so as to take no new job for such.
func (f Journals) sweep(ctx context.Context, names *catalog.Catalog) error {
	files, err := f.list(ctx)
	if err != nil {
		return err
	}
	state, err := names.Latest(ctx)
	if err != nil {
		return err
	}
	for _, job := range All(state) {
		delete(files, job.Key)
	}
	var old []string
	for i, object := range slices.SortedFunc(maps.Values(files), func(a, b objectstore.Object) int { return b.ModTime.Compare(a.ModTime) }) {
		if i >= keptOrphans || time.Since(object.ModTime) > orphanAge {
			old = append(old, object.Location)
		}
	}
	if old == nil {
		return nil
	}
	return f.store.Delete(ctx, f.folder, old...)
}
