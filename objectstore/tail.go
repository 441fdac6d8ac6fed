package objectstore

import (
	"context"
	"strings"
)

// ListsFromName reports whether the store of a location can start a listing in the middle of a folder.
// The others go through all that comes before.
func ListsFromName(location string) bool { return Scheme(location) == "s3" || isGoogle(location) }

func isGoogle(location string) bool { return Scheme(location) == "gs" }

// IsLast reports, with one listing, whether a file of a log is unchanged and has no successor. The names of a log's files
// start with a number of fixed width and a dot.
//
// Requests for the file and for its successor would have to go one after the other, or a clean-up could delete both
// between them. It cannot hide from a listing, since it always leaves a later file.
func IsLast(ctx context.Context, store Store, file Object) (bool, error) {
	slash := strings.LastIndexByte(file.Location, '/')
	number, _, _ := strings.Cut(file.Location[slash+1:], ".")
	found := false
	for object, err := range store.List(ctx, file.Location[:slash], ListOptions{After: number}) {
		if err != nil {
			return false, err
		}
		switch name := object.Location[slash+1:]; {
		case name[0] > '9':
			return found, nil
		case !strings.HasPrefix(name, number):
			return false, nil
		case object.Location == file.Location:
			found = object.Version == file.Version
		}
	}
	return found, nil
}
