package resolve

import (
	"context"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// Relation implements bind.Catalog.
func (r *Resolver) Relation(ctx context.Context, name *ast.TableName) (bind.Relation, error) {
	next := len(r.result.Mentions)
	reads := len(r.result.Reads)
	relation, err := r.relation(ctx, name)
	if err == nil && name.Stream != nil {
		err = r.markStreams(name, reads, next < len(r.result.Mentions) && r.result.Mentions[next].Of.View != nil)
	}
	if next < len(r.result.Mentions) {
		r.result.Mentions[next].columns = relation.Columns
	}
	return relation, err
}

func (r *Resolver) relation(ctx context.Context, name *ast.TableName) (bind.Relation, error) {
	if name.Loading && r.loading != nil {
		return *r.loading, nil
	}
	if r.custom != nil && r.view == nil && len(name.Name) == 1 && name.AsOf == nil && r.custom.Tables[name.Name[0].Name] != nil {
		return r.custom.Tables[name.Name[0].Name](), nil
	}
	format, path, byPath := PathName(name.Name)
	switch n := r.names(); {
	case name.AsOf != nil:
	case n.IsSystem(name.Name, n.path()):
		if err := r.needCustom(); err != nil {
			return bind.Relation{}, err
		}
		r.opaque = "a system catalog"
		return r.custom.System.Relation(name.Name, n.path()), nil
	case byPath && format != "delta":
		return r.filesAt(ctx, format, path)
	}
	m, partial := r.findByColumns(r.withoutLive(name.Name), catalog.MaySelect)
	if m.object != nil {
		r.result.Mentions = append(r.result.Mentions, Mention{In: r.view, Name: name, Of: m.object})
	}
	if m.object != nil && m.object.Sequence != nil || m.object == nil && m.err != nil && r.view == nil && strings.HasSuffix(name.Name.Last().Name, table.SequenceSuffix) {
		if err := r.needCustom(); err != nil {
			return bind.Relation{}, err
		}
		if row, found, err := r.custom.System.Sequence(r.names().nameOr(m.object, name.Name)); found || err != nil {
			r.opaque = "a sequence"
			return row, err
		}
	}
	if m.object != nil && m.object.View != nil {
		relation, err := r.viewRelation(ctx, m.object, name)
		if err != nil {
			return relation, err
		}
		return r.withheld(relation, m.object, partial), nil
	}
	t, err := r.use(m)
	if err != nil {
		return bind.Relation{}, err
	}
	if name.Stream != nil && name.Stream.Feed {
		r.Need(t, partial)
		scan, err := r.feedStream(ctx, t, *name.Stream)
		if err != nil {
			return bind.Relation{}, err
		}
		return bind.Relation{Node: scan, Name: r.Qualifiers(t, name.Name), Columns: scan.Columns()}, nil
	}
	if name.AsOf != nil {
		r.Need(t, partial) // a name may have been another column's
		past, err := r.Version(ctx, t.Ref, name.AsOf)
		if err != nil {
			return bind.Relation{}, err
		}
		read := r.Read(t, past)
		read.Past = past
		return t.Guard.relation(ctx, relationOf(read.Scan, past, r.Qualifiers(t, name.Name)), read)
	}
	if err := r.define(ctx, t); err != nil {
		return bind.Relation{}, err
	}
	read := r.Read(t, t.Definition)
	relation, err := t.Guard.relation(ctx, r.WithSystemColumns(relationOf(read.Scan, t.Definition, r.Qualifiers(t, name.Name)), read), read)
	if err != nil {
		return relation, err
	}
	if relation = r.withheld(relation, m.object, partial); !byPath {
		markOrigin(t.ID, relation.Columns)
	}
	return relation, nil
}

func markOrigin(id catalog.ID, columns []*plan.Column) {
	for i, c := range columns {
		c.Relation, c.Number = uint32(id), i+1
	}
}

// relationOf presents a scan to the binder.
func relationOf(scan *plan.Scan, definition *deltalog.Snapshot, name []string) bind.Relation {
	r := bind.Relation{Node: scan, Name: name, Columns: scan.FieldColumns()}
	if tracking := table.NewTracking(definition); tracking != nil {
		var use func() *plan.Column
		r.Node, use = withMetadata(scan, tracking)
		r.Hidden = bind.OneHidden(bind.MetadataColumn, use)
	}
	// A table whose keys are damaged can still be read.
	if keys, _ := table.Keys(definition.Metadata()); len(keys) > 0 && keys[0].Kind == table.PrimaryKey && keys[0].Enforced && !keys[0].Deferrable {
		for _, c := range r.Columns {
			if slices.Contains(keys[0].Columns, c.Name) {
				r.Key = append(r.Key, c)
			}
		}
	}
	return r
}

var metadataType = types.StructOf(
	types.Field{Name: "row_id", Type: types.Of(types.BigInt)}, types.Field{Name: "row_commit_version", Type: types.Of(types.BigInt)})

// withMetadata adds the hidden column to a scan. It is NULL, and costs nothing, until use is called.
func withMetadata(scan *plan.Scan, tracking *plan.Tracking) (_ plan.Node, use func() *plan.Column) {
	hidden := plan.Computed(bind.MetadataColumn, plan.Constant(types.NullOf(metadataType)))
	node := &plan.Project{Input: scan, Outputs: append([]plan.Output{hidden}, plan.Keep(scan.FieldColumns())...)}
	return node, func() *plan.Column {
		scan.Tracking = tracking
		node.Outputs[0].Expr = &plan.MakeStruct{Struct: metadataType, Fields: plan.Refs([]*plan.Column{tracking.ID.Column, tracking.Version.Column})}
		return hidden.Column
	}
}
