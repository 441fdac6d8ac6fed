package ddl

import (
	"cmp"
	"context"
	"maps"

	"deltad/catalog"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
)

// copyFrom starts from another table's definition, without what it has counted.
func (d *definition) copyFrom(ctx context.Context, name ast.Name) error {
	source, err := d.ex.Outline(ctx, name)
	if err != nil {
		return err
	}
	like := source.Snapshot().Metadata().WithoutMarks()
	d.m.Schema, d.m.PartitionColumns, d.m.Description = like.Schema, like.PartitionColumns, like.Description
	maps.Copy(d.m.Configuration, like.Configuration)
	return d.standApart(ctx, source.ID, false)
}

// copyColumns adds the columns of another table, and what else PostgreSQL's LIKE is to include. It returns the keys,
// which are yet to be added.
func (d *definition) copyColumns(ctx context.Context, like *ast.LikeTable) (keys []ast.Constraint, _ error) {
	source, err := d.ex.Outline(ctx, like.Source)
	if err != nil {
		return nil, err
	}
	m := source.Snapshot().Metadata()
	for _, c := range table.Columns(m) {
		if err := d.copyColumn(ctx, source.ID, c, like); err != nil {
			return nil, err
		}
	}
	for _, check := range table.Checks(m) {
		if like.Constraints {
			table.SetCheck(d.m, check)
		}
	}
	if like.Indexes {
		if err := d.copyIndexes(ctx, source); err != nil {
			return nil, err
		}
	}
	all, err := table.Keys(m)
	for _, key := range all {
		if !like.Indexes || key.Index || key.Kind == table.ForeignKey {
			continue
		}
		c := ast.Constraint{Kind: ast.Unique, NullsNotDistinct: key.NullsNotDistinct, NotEnforced: !key.Enforced, Timing: key.Timing}
		if key.Kind == table.PrimaryKey {
			c.Kind = ast.PrimaryKey
		}
		for _, name := range key.Columns {
			c.Columns = append(c.Columns, ast.Ident{Name: name})
		}
		keys = append(keys, c)
	}
	return keys, err
}

// copyIndexes adds the indexes of another table that serve no constraint, under new names.
func (d *definition) copyIndexes(ctx context.Context, source *txn.Table) error {
	m, tb := source.Snapshot().Metadata(), d.target.Table
	keys, err := table.Keys(m)
	for _, key := range keys {
		if err == nil && key.Index {
			key.Name = indexName(ctx, d.ex, tb, d.m, key.Shape())
			err = table.SetKey(d.m, key)
		}
	}
	for _, index := range indexesOf(d.ex, source) {
		if err == nil && table.FitsIndex(m, index.Form) {
			err = addIndex(d.ex, tb, indexName(ctx, d.ex, tb, d.m, index.Form), index.Form)
		}
	}
	return err
}

func (d *definition) copyColumn(ctx context.Context, source catalog.ID, c table.Column, like *ast.LikeTable) error {
	def := ast.ColumnDef{Name: ast.Ident{Name: c.Name}, Type: c.SQL, SecondDigits: c.SecondDigits(), Collation: c.Collation(), NotNull: !c.Nullable}
	if like.Comments {
		def.Comment = new(c.Comment())
	}
	if id, ok := c.Identity(); ok && (c.Serial() && like.Defaults || !c.Serial() && like.Identity) {
		def.Identity = &ast.Identity{Always: !id.AllowExplicit, Serial: c.Serial(), SequenceOptions: ast.SequenceOptions{Start: &id.Start, Step: &id.Step}}
	}
	field, err := d.newField(def)
	table.SetDomain(&field, c.Domain())
	switch n, numbered := c.Numbering(); {
	case numbered && n.Identity && like.Identity:
		table.SetNumbering(&field, &n)
		err = cmp.Or(err, d.copySequence(ctx, &field, source, false))
	case numbered && !n.Identity && like.Defaults:
		table.SetNumbering(&field, &n)
	case c.Generation() != "" && like.Generated:
		table.SetGeneration(&field, c.Written())
	case c.Generation() == "" && like.Defaults:
		table.SetDefault(&field, c.Written())
	}
	d.m.Schema.Fields = append(d.m.Schema.Fields, field)
	return err
}
