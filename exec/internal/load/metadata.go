package load

import (
	"context"
	"path"

	"deltad/exec/internal/run"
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
// whether the query uses that, so they keep only the number of their file.
func (s *source) relation(ctx context.Context, fields []types.Field, read func(context.Context, []*plan.Column) (plan.Node, error)) (bind.Relation, error) {
	all := types.Value{Type: types.ArrayOf(metadataType)}
	for i, f := range s.files {
		s.files[i].number = int64(i + 1)
		all.Elems = append(all.Elems, types.Value{Type: metadataType, Elems: []types.Value{
			types.TextValue(f.location), types.TextValue(path.Base(f.location)), types.BigIntValue(f.object.Size),
			{Type: types.Of(types.TimestampTZ), Int: f.object.ModTime.UnixMicro()},
		}})
	}
	s.fileNumber = &plan.Column{Type: types.Of(types.BigInt)}
	rows, err := read(ctx, append(columnsOf(fields), s.fileNumber))
	if err != nil {
		return bind.Relation{}, err
	}
	visible, number := rows.Columns()[:len(fields):len(fields)], rows.Columns()[len(fields)]
	metadata, err := s.st.Binder().Call("element_at", run.Const(all), run.Ref(number))
	if err != nil {
		return bind.Relation{}, err
	}
	hidden := run.Computed(bind.MetadataColumn, run.Const(types.NullOf(metadataType)))
	node := &plan.Project{Input: rows, Outputs: append([]plan.Output{hidden}, plan.Keep(visible)...)}
	return bind.Relation{Node: node, Columns: visible, Metadata: func() *plan.Column {
		node.Outputs[0].Expr = metadata
		return hidden.Column
	}}, nil
}
