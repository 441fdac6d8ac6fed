package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/google/uuid"

	"deltad/exec/internal/run"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

const (
	filePrefix = "data_"
	// successMarker is the empty file by which Spark tells that a folder is complete.
	successMarker = "_SUCCESS"
	// longestName is the most bytes that a disk allows in the name of a folder.
	longestName = 255
)

// busy has the locations that this process is exporting to. Two overwrites of one folder could delete each other's files.
var busy struct {
	sync.Mutex
	locations []string
}

// destination is the file or folder that an export writes.
type destination struct {
	*request
	ex       *run.Execution
	store    objectstore.Store
	location string
	// marked asks for a successMarker.
	marked bool
}

// claim checks a location before any work is done for it. The caller must release it.
func claim(ctx context.Context, ex *run.Execution, stmt *ast.CopyTo, r *request) (*destination, error) {
	location, err := ex.Names.ResolveLocation(*stmt.Location)
	switch {
	case err != nil:
		return nil, err
	case stmt.Directory != nil && stmt.Directory.Local && !objectstore.IsLocal(location):
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "a LOCAL DIRECTORY must be on the server's disk, and %s is not", location)
	case r.mode == appendTo && !r.folder:
		return nil, sqlerr.Unsupported("APPEND to a single file").WithHint("End the location with a slash to add a file to a folder.")
	}
	d := &destination{request: r, ex: ex, store: ex.Txn.Manager().Store, location: location, marked: stmt.Directory != nil}
	if _, err := d.survey(ctx); err != nil {
		return nil, err
	}
	busy.Lock()
	defer busy.Unlock()
	if slices.ContainsFunc(busy.locations, d.overlaps) {
		return nil, sqlerr.New(sqlerr.ObjectInUse, "another statement is exporting to %s", location)
	}
	busy.locations = append(busy.locations, location)
	return d, nil
}

func (d *destination) release() {
	busy.Lock()
	defer busy.Unlock()
	busy.locations = slices.DeleteFunc(busy.locations, func(location string) bool { return location == d.location })
}

func (d *destination) overlaps(other string) bool {
	return objectstore.Within(other, d.location) || objectstore.Within(d.location, other)
}

func (d *destination) refusal(reason string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "cannot export to %s: %s", d.location, reason).
		WithHint("Use a place under an --allow-location that is neither in nor above a table's folder.")
}

// survey returns the files that are at the location, or fails if the export may not be written there.
func (d *destination) survey(ctx context.Context) (old []string, _ error) {
	if err := d.ex.CheckApart(ctx, d.location, d.refusal); err != nil {
		return nil, err
	}
	isFile, isFolder, err := d.kind(ctx)
	switch {
	case err != nil:
		return nil, err
	case isFile && d.folder:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%s is a file, and this export needs a folder", d.location)
	case isFile:
		old = []string{d.location}
	}
	for object, err := range d.store.List(ctx, d.location, objectstore.ListOptions{Recursive: true}) {
		if err != nil {
			return nil, err
		} else if run.IsOfLog(object.Location) {
			return nil, d.refusal("it holds a Delta table")
		}
		old, isFolder = append(old, object.Location), true
	}
	switch {
	case isFolder && !d.folder:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%s is a folder", d.location).WithHint("Name a file, or end the location with a slash.")
	case old != nil && d.mode == refuse:
		return nil, d.occupied()
	}
	return old, nil
}

func (d *destination) occupied() error {
	if d.folder {
		return sqlerr.New(sqlerr.DuplicateFile, "folder %s already exists and is not empty", d.location).
			WithHint("The option OVERWRITE replaces all that is in it, and APPEND adds to it.")
	}
	return sqlerr.New(sqlerr.DuplicateFile, "file %s already exists", d.location).WithHint("The option OVERWRITE replaces it.")
}

// kind finds no folder in a bucket but the bucket itself.
func (d *destination) kind(ctx context.Context) (isFile, isFolder bool, _ error) {
	if objectstore.IsLocal(d.location) {
		if info, err := os.Stat(d.location); err == nil && info.IsDir() {
			return false, true, nil
		}
	} else if d.location == objectstore.BucketOf(d.location) {
		return false, true, nil
	}
	_, err := d.store.Stat(ctx, d.location)
	if errors.Is(err, objectstore.ErrNotExist) {
		return false, false, nil
	}
	return err == nil, false, err
}

// publish moves finished files to the location. The old ones go only once all the new ones are there.
func (d *destination) publish(ctx context.Context, files []file) error {
	d.ex.Rest()
	old, err := d.survey(ctx) // again, since the query may have taken long
	switch {
	case err != nil:
		return err
	case !d.folder && old != nil:
		return d.replace(ctx, files[0].path)
	case !d.folder:
		return d.create(ctx, d.location, files[0].path)
	}
	locations, err := d.placesOf(files)
	if err != nil {
		return err
	}
	err = txn.Each(ctx, len(files), func(ctx context.Context, i int) error { return d.create(ctx, locations[i], files[i].path) })
	marker := objectstore.Join(d.location, successMarker)
	if err == nil && d.marked && !slices.Contains(old, marker) {
		locations = append(locations, marker)
		err = d.store.Put(ctx, marker, strings.NewReader(""))
	}
	if err != nil {
		if failure := d.delete(ctx, locations); failure != nil {
			d.ex.Warn("some of the new files could not be deleted from %s: %v", d.location, failure)
		}
		return err
	}
	if err := d.delete(ctx, d.outdated(old, locations)); err != nil {
		return fmt.Errorf("the new files at %s are complete, but some old ones are left beside them: %w", d.location, err)
	}
	return nil
}

// placesOf gives files names that no others have, and that sort as their rows do.
func (d *destination) placesOf(files []file) ([]string, error) {
	locations, id := make([]string, len(files)), uuid.NewString()
	for i, f := range files {
		locations[i] = objectstore.Join(d.location, f.folder, fmt.Sprintf("%s%05d_%s%s", filePrefix, i, id, d.extension()))
		if !objectstore.IsLocal(d.location) {
			continue
		}
		for name := range strings.SplitSeq(f.folder, "/") {
			if len(name) > longestName {
				return nil, sqlerr.New(sqlerr.NameTooLong, "the folder of the partition %.40s... would have a name of %d bytes, and a disk allows %d", name, len(name), longestName).
					WithHint("Partition by a shorter value, such as a hash of this one.")
			}
		}
		if resolved, err := d.ex.Names.Locations.Resolve(locations[i]); err != nil {
			return nil, err
		} else if resolved != locations[i] {
			return nil, d.refusal("its folder " + f.folder + " is a link")
		}
	}
	return locations, nil
}

func (d *destination) outdated(old, written []string) []string {
	folders := map[string]bool{}
	for _, location := range written {
		folders[path.Dir(location)] = true
	}
	return slices.DeleteFunc(old, func(location string) bool {
		if d.mode == overwriteOwn {
			return !folders[path.Dir(location)] || !strings.HasPrefix(path.Base(location), filePrefix)
		}
		return d.mode != overwrite || d.marked && location == objectstore.Join(d.location, successMarker)
	})
}

// delete goes on after a cancel, which could only leave the folder in a worse state.
func (d *destination) delete(ctx context.Context, locations []string) error {
	if len(locations) == 0 {
		return nil
	}
	return d.store.Delete(objectstore.Detach(ctx), d.location, locations...)
}

func (d *destination) create(ctx context.Context, location, local string) error {
	if objectstore.IsLocal(location) { // or a power cut could leave the name with a part of the content
		if err := withFile(local, (*os.File).Sync); err != nil {
			return err
		}
	}
	err := d.store.PutFile(ctx, location, local)
	if errors.Is(err, objectstore.ErrExists) {
		return d.occupied()
	}
	return err
}

func (d *destination) replace(ctx context.Context, local string) error {
	return withFile(local, func(f *os.File) error { return d.store.Put(ctx, d.location, f) })
}

func withFile(path string, use func(*os.File) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return cmp.Or(use(f), f.Close())
}
