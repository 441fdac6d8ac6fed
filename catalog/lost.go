package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"strings"
	"time"

	"deltad/objectstore"
)

// Founding is the first change of every catalog.
func Founding() Change {
	return Create{Object{ID: firstID, Kind: KindCatalog, Name: DefaultCatalog, Created: time.Now().UTC()}}
}

// OpenToRecover is Open, except that it starts no catalog. Without one the latest version is -1, and Founding must come first.
func OpenToRecover(store objectstore.Store, warehouse string) *Catalog { return at(store, warehouse) }

// found starts the catalog of a new warehouse.
func (c *Catalog) found(ctx context.Context) error {
	table := ""
	for folder, err := range c.TableFolders(ctx) {
		if err != nil {
			return err
		}
		table = folder
		break
	}
	s, err := c.Latest(ctx) // after the listing, since another server may have started the catalog and made that table
	switch {
	case err != nil || s.version >= 0:
		return err
	case table != "":
		return newError(ErrLost, "", "there is no catalog in %s, but there are tables, such as %s", c.records, table)
	}
	if _, err := c.write(ctx, s, []Change{Founding()}); !errors.Is(err, objectstore.ErrExists) {
		return err
	}
	return nil
}

// TableFolders yields the folders of managed tables that hold any file, whether or not the catalog names them.
func (c *Catalog) TableFolders(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		root, last := objectstore.Join(c.warehouse, tablesFolder), ""
		for object, err := range c.store.List(ctx, root, objectstore.ListOptions{Recursive: true}) {
			if err != nil {
				yield("", err)
				return
			}
			name, _ := objectstore.Relative(root, object.Location)
			if folder, _, inFolder := strings.Cut(name, "/"); inFolder && folder != last {
				if last = folder; !yield(objectstore.Join(root, folder), nil) {
					return
				}
			}
		}
	}
}

// Label is what the folder of a managed table says of its place in the catalog. It is written after the catalog has
// changed, and serves only to register the table again if the catalog is lost.
type Label struct {
	// Path holds the names of the catalog, the schema and the table.
	Path    []string `json:"path"`
	Dropped bool     `json:"dropped,omitempty"`
	// Retained marks a table that was dropped, but whose files are to be kept.
	Retained bool `json:"retained,omitempty"`
}

func labelLocation(folder string) string { return objectstore.Join(folder, ownFolder, "label.json") }

// Write puts the label in a table's folder.
func (l Label) Write(ctx context.Context, store objectstore.Store, folder string) error {
	data, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return store.Put(ctx, labelLocation(folder), bytes.NewReader(data))
}

// ReadLabel returns the label in a table's folder. It is nil if there is none that can be understood.
func ReadLabel(ctx context.Context, store objectstore.Store, folder string) (*Label, error) {
	data, _, err := store.Get(ctx, labelLocation(folder))
	if err != nil && !errors.Is(err, objectstore.ErrNotExist) {
		return nil, err
	}
	var l *Label
	if whole := json.Unmarshal(data, &l) == nil && l != nil && len(l.Path) >= 3; !whole {
		l = nil
	}
	return l, nil
}
