package load

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"deltad/exec/internal/run"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

// file is a file to read.
type file struct {
	// location is resolved and allowed. name is the path below the folder that was asked for.
	location, name string
	// listed is the location before a link was followed, by which a stream knows the file.
	listed string
	object objectstore.Object
	// start is the position of its rows, less their line. It is set once the files are read.
	start int64
}

// folderValue is the meaning of a folder named column=value. Its text is empty for NULL.
type folderValue struct{ column, text string }

func (f file) folderValues() (values []folderValue) {
	unescape := func(s string) string {
		if plain, err := url.PathUnescape(s); err == nil {
			return plain
		}
		return s
	}
	for folder := range strings.SplitSeq(path.Dir(f.name), "/") {
		if column, text, ok := strings.Cut(folder, "="); ok && column != "" {
			if text == "__HIVE_DEFAULT_PARTITION__" {
				text = ""
			}
			values = append(values, folderValue{unescape(column), unescape(text)})
		}
	}
	return values
}

// exists returns the file at a location, or else whether it is a folder on disk. A bucket has no folders.
func exists(ctx context.Context, ex *run.Execution, location string) (_ *objectstore.Object, isFolder bool, _ error) {
	if objectstore.Scheme(location) == "" {
		if info, err := os.Stat(location); err == nil && info.IsDir() {
			return nil, true, nil
		}
	} else if location == objectstore.BucketOf(location) {
		return nil, true, nil
	}
	object, err := ex.Txn.Manager().Store.Stat(ctx, location)
	if errors.Is(err, objectstore.ErrNotExist) {
		return nil, false, nil
	}
	return &object, false, err
}

// listFiles returns the file at a location, or those below a folder, or those that a glob matches.
// It does nothing for those that skip, which may be nil, is true for.
func listFiles(ctx context.Context, ex *run.Execution, text string, skip func(objectstore.Object) bool) ([]file, error) {
	location, err := ex.Names.ResolveFiles(text)
	if err != nil {
		return nil, err
	}
	object, isFolder, err := exists(ctx, ex, location)
	switch {
	case err != nil:
		return nil, err
	case object != nil && skip != nil && skip(*object):
		return nil, nil
	case object != nil:
		return []file{{location: location, name: path.Base(location), listed: object.Location, object: *object}}, nil
	}
	folder, glob := location, "**"
	if i := strings.IndexAny(text, "*?[{"); i >= 0 && !isFolder {
		cut := strings.LastIndexByte(text[:i], '/') + 1
		if folder, err = ex.Names.Locations.Resolve(text[:cut] + "."); err != nil {
			return nil, err
		}
		if _, isFolder, err = exists(ctx, ex, folder); err != nil {
			return nil, err
		}
		glob = strings.TrimSuffix(text[cut:], "/")
	}
	files, err := listFolder(ctx, ex, folder, glob, skip)
	if err == nil && files == nil && !isFolder && objectstore.Scheme(folder) == "" && skip == nil { // a stream waits for it
		err = sqlerr.New(sqlerr.UndefinedFile, "location %s does not exist", location)
	}
	return files, err
}

func listFolder(ctx context.Context, ex *run.Execution, folder, glob string, skip func(objectstore.Object) bool) (files []file, _ error) {
	if err := checkGlob(glob); err != nil {
		return nil, err
	}
	for object, err := range ex.Txn.Manager().Store.List(ctx, folder, objectstore.ListOptions{Recursive: true}) {
		if err != nil {
			return nil, err
		} else if skip != nil && skip(object) {
			continue
		}
		name, _ := objectstore.Relative(folder, object.Location)
		parts := strings.Split(name, "/")
		if !matches(glob, name) {
			continue
		}
		if slices.Contains(parts, "_delta_log") {
			return nil, sqlerr.New(sqlerr.WrongObjectType, "%s holds a Delta table, whose files are not its rows", folder).
				WithHint("Read it as delta.`path`.")
		} else if slices.ContainsFunc(parts, isHidden) {
			continue
		}
		location, err := ex.Names.ResolveFiles(object.Location) // it may be a link
		if err != nil {
			return nil, err
		}
		if !objectstore.IsLocal(location) {
			location = object.Location // an emulator keeps the dots that Azure drops
		}
		files = append(files, file{location: location, name: name, listed: object.Location, object: object})
	}
	return files, nil
}

// isHidden is true for the likes of _SUCCESS and .part-0.crc.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
}

func checkGlob(glob string) error {
	if !doublestar.ValidatePattern(glob) {
		return sqlerr.New(sqlerr.InvalidParameterValue, "invalid pattern %q", glob)
	}
	return nil
}

// matches reports whether a valid glob matches a file or a folder above it.
func matches(glob, name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if doublestar.MatchUnvalidated(glob, name) {
			return true
		}
	}
	return false
}
