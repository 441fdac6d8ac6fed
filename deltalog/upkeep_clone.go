package deltalog

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"deltad/objectstore"
)

// CloneOptions says how to clone a table.
type CloneOptions struct {
	// Deep copies the data files. A shallow clone refers to those of the source.
	Deep bool
	// Properties override those of the source.
	Properties map[string]string
}

// PlanClone returns the actions that make target, which is Table.Empty for a new table, a copy of source.
// A deep clone copies the files now; if that fails, it deletes them again.
func PlanClone(ctx context.Context, source, target *Snapshot, opts CloneOptions) (Plan, error) {
	if err := target.CheckWrite(); err != nil {
		return Plan{}, err
	}
	m := source.metadata.Clone()
	m.ID, m.Name, m.CreatedTime = uuid.NewString(), "", time.Now().UnixMilli()
	if target.metadata != nil {
		m.ID, m.CreatedTime = target.metadata.ID, target.metadata.CreatedTime
	}
	for key, value := range opts.Properties {
		m.SetProperty(key, value)
	}
	if err := checkFixedProperties(source.metadata, m); err != nil {
		return Plan{}, err
	}
	m.copyProperty(target.metadata, propProtectedBefore)
	keepFurtherMarks(m, target.Schema())
	for key := range materializedColumns {
		m.UnsetProperty(key) // the clone's rows get new ids, so those in the files must not be found
	}
	m, protocol, err := prepareMetadata(source.metadata, m, true, target.protocol, source.portableProtocol())
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{Total: FileCount{int64(source.NumFiles()), source.size}}
	plan.define(target, m, protocol)
	plan.clusterLike(source, target)
	for file := range target.Files() {
		if err := target.CheckRemovable(); err != nil {
			return Plan{}, err
		}
		plan.remove(file)
	}
	c := cloner{source: source, target: target.table, vectors: map[string]uuid.UUID{}}
	for file := range source.Files() {
		clone := *file
		clone.DataChange, clone.BaseRowID, clone.DefaultRowCommitVersion = true, nil, nil
		if err = source.checkPresent(ctx, file); err == nil && opts.Deep {
			err = c.copyFiles(ctx, &clone)
		} else if err == nil {
			c.referToFiles(&clone)
		}
		if err != nil {
			return Plan{}, errors.Join(err, c.target.store.Delete(context.WithoutCancel(ctx), c.target.location, c.copied...))
		}
		plan.add(&clone)
	}
	plan.Copied = c.copied
	return plan, nil
}

type cloner struct {
	source  *Snapshot
	target  *Table
	copied  []string
	vectors map[string]uuid.UUID // the copies of deletion vector files, each of which can serve many data files
}

func (c *cloner) referToFiles(file *Add) {
	file.Path = EncodePath(c.source.Locate(file.Path))
	if location, ok := c.source.vectorLocation(file.DeletionVector); ok {
		dv := *file.DeletionVector
		dv.StorageType, dv.PathOrInlineDV = vectorAbsolute, EncodePath(location)
		file.DeletionVector = &dv
	}
}

// copyFiles gives the copies new names, because a table must never reuse one.
func (c *cloner) copyFiles(ctx context.Context, file *Add) error {
	name := c.source.newDataFileAt(c.target.location, file.PartitionValues)
	if err := c.copyFile(ctx, c.source.Object(file), name); err != nil {
		return err
	}
	file.Path, file.ModificationTime = EncodePath(name), time.Now().UnixMilli()
	location, ok := c.source.vectorLocation(file.DeletionVector)
	if !ok {
		return nil
	}
	id, ok := c.vectors[location]
	if !ok {
		id = uuid.New()
		if err := c.copyFile(ctx, objectstore.Object{Location: location}, vectorFileName(id)); err != nil {
			return err
		}
		c.vectors[location] = id
	}
	dv := *file.DeletionVector
	dv.StorageType, dv.PathOrInlineDV = vectorRelative, encodeZ85(id[:])
	file.DeletionVector = &dv
	return nil
}

func (c *cloner) copyFile(ctx context.Context, from objectstore.Object, name string) error {
	to := objectstore.Join(c.target.location, name)
	c.copied = append(c.copied, to)
	_, err := copyObject(ctx, c.source.table.store, from, c.target.store, to)
	return err
}
