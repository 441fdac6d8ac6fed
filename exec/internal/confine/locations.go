// Package confine keeps a server to the locations where tables and their files may be.
package confine

import (
	"context"
	"errors"
	"io/fs"
	"path"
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

// IsPrivate is true in the folders that hold the catalog and scratch files.
func (l Locations) IsPrivate(location string) bool {
	return objectstore.Within(objectstore.Join(l.Warehouse, "_deltad"), location) || objectstore.Within(l.Scratch, location)
}

// Resolve returns the location that a user or a log names, if it may be read.
func (l Locations) Resolve(text string) (string, error) {
	location, err := l.Stores.Resolve(text)
	if err != nil {
		return "", err
	}
	if l.IsPrivate(location) {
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

// CheckNew refuses a folder for an external table if the warehouse or another table could take its files for its own.
func (l Locations) CheckNew(ctx context.Context, store objectstore.Store, location string) error {
	root := l.Root(location)
	if root == "" || objectstore.Within(location, l.Warehouse) || objectstore.Within(location, l.Scratch) {
		return sqlerr.New(sqlerr.InvalidParameterValue, "location %s cannot hold an external table: it overlaps the warehouse", location).
			WithHint("Leave LOCATION out for a managed table, or use a folder under an --allow-location.")
	}
	return l.CheckOutsideTables(ctx, store, location)
}

// CheckOutsideTables refuses an allowed location that lies inside a Delta table, whether or not the catalog knows that.
func (l Locations) CheckOutsideTables(ctx context.Context, store objectstore.Store, location string) error {
	root := l.Root(location)
	relative, _ := objectstore.Relative(root, location)
	for dir := relative; dir != "" && dir != "."; {
		dir = path.Dir(dir)
		parent := objectstore.Join(root, dir)
		for _, err := range store.List(ctx, objectstore.Join(parent, "_delta_log"), objectstore.ListOptions{}) {
			if errors.Is(err, fs.ErrPermission) {
				break // credentials are often limited to a prefix
			} else if err != nil {
				return err
			}
			return sqlerr.New(sqlerr.InvalidParameterValue, "location %s lies inside the Delta table at %s", location, parent)
		}
	}
	return nil
}
