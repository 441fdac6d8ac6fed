package run

import (
	"slices"

	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

// Locations says where tables and their files may be. All paths are resolved.
type Locations struct {
	Warehouse string
	Allowed   []string
	// Scratch is the local folder of this server's own files.
	Scratch string
	Stores  *objectstore.Stores
}

// isPrivate is true in the folders that hold the catalog and scratch files.
func (l Locations) isPrivate(location string) bool {
	return objectstore.Within(objectstore.Join(l.Warehouse, "_deltad"), location) || objectstore.Within(l.Scratch, location)
}

// Resolve returns the location that a user or a log names, if it may be read.
func (l Locations) Resolve(text string) (string, error) {
	location, err := l.Stores.Resolve(text)
	if err != nil {
		return "", err
	}
	if l.isPrivate(location) {
		return "", sqlerr.New(sqlerr.InsufficientPrivilege, "location %s belongs to the server", location)
	}
	if !objectstore.Within(l.Warehouse, location) && l.Root(location) == "" {
		return "", sqlerr.New(sqlerr.InsufficientPrivilege, "location %s is not under an allowed location", location).
			WithDetail("To allow it, start the server with --allow-location %s, or with a folder above it.", location)
	}
	return location, nil
}

// Root returns the allowed location that holds a location, or "". Cloud stores are open until one is listed.
func (l Locations) Root(location string) string {
	if i := slices.IndexFunc(l.Allowed, func(root string) bool { return objectstore.Within(root, location) }); i >= 0 {
		return l.Allowed[i]
	}
	if !objectstore.IsLocal(location) && !slices.ContainsFunc(l.Allowed, func(root string) bool { return !objectstore.IsLocal(root) }) {
		return objectstore.BucketOf(location)
	}
	return ""
}
