package load

import (
	"context"
	"path"
	"strconv"

	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

var metadataType = types.StructOf(
	types.Field{Name: "file_path", Type: types.Of(types.Text)},
	types.Field{Name: "file_name", Type: types.Of(types.Text)},
	types.Field{Name: "file_size", Type: types.Of(types.BigInt)},
	types.Field{Name: "file_modification_time", Type: types.Of(types.TimestampTZ)},
)

// relation presents the files to a query, with the hidden column _metadata. The rows are read before it is known
// whether the query uses that, so they keep only their position.
func (s *source) relation(ctx context.Context, fields []types.Field, read func(context.Context, []*plan.Column) (plan.Node, error)) (resolve.Files, error) {
	all, uris := types.Value{Type: types.ArrayOf(metadataType)}, make([]string, len(s.files))
	for i, f := range s.files {
		uris[i] = table.FileURI(f.location, "file://")
		all.Elems = append(all.Elems, types.Value{Type: metadataType, Elems: []types.Value{
			types.TextValue(f.location), types.TextValue(path.Base(f.location)), types.BigIntValue(f.object.Size),
			{Type: types.Of(types.TimestampTZ), Int: f.object.ModTime.UnixMicro()},
		}})
	}
	cols := columnsOf(fields)
	rows, err := read(ctx, cols)
	if err != nil {
		return nil, err
	}
	return func() bind.Relation {
		hidden := plan.Computed(bind.MetadataColumn, plan.Constant(types.NullOf(metadataType)))
		node := &plan.Project{Input: rows, Outputs: []plan.Output{hidden}, FileName: perFile(run.TextArray(uris), s.place.Position)}
		for _, c := range cols {
			node.Outputs = append(node.Outputs, plan.Computed(c.Name, plan.RefTo(c)))
		}
		return bind.Relation{Node: node, Columns: node.Columns()[1:], Hidden: bind.OneHidden(bind.MetadataColumn, func() *plan.Column {
			node.Outputs[0].Expr = perFile(all, s.place.Position)
			return hidden.Column
		})}
	}, nil
}

// perFile returns the element of an array that belongs to a row's file.
func perFile(values types.Value, position *plan.Column) plan.Expr {
	return &plan.Call{
		Name: "per_file", Args: []plan.Expr{plan.Constant(values), plan.RefTo(position)}, Result: *values.Type.Elem,
		DuckDB: "list_extract($1, ($2 >> " + strconv.Itoa(lineBits) + ") + 1)",
	}
}
