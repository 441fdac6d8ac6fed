package write

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"deltad/deltalog"
	"deltad/internal/sql/plan"
)

// vectorFileSize is where a new file of deletion vectors is started.
const vectorFileSize = 2 << 20

// mark deletes the rows that are gone from some files, which are by the IDs of the scan, with deletion vectors.
// It returns the files as they then are.
func (t *Target) mark(ctx context.Context, set *ChangeSet, files map[int64]*deltalog.Add) (marked []*deltalog.Add, err error) {
	found := set.Source.Scan
	rows, err := t.ex.Query(ctx, &plan.Sort{Input: plan.Pick(set.Old, found.File, found.Row), Keys: []plan.SortKey{{Expr: plan.RefTo(found.File)}}})
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	vectors, pending := t.Snapshot.NewVectorFile(), 0
	current, deleted := int64(-1), roaring64.New()
	finishFile := func(last bool) error {
		if add := files[current]; add != nil {
			next, err := vectors.Delete(ctx, add, deleted)
			if err != nil {
				return err
			}
			marked, pending = append(marked, next), pending+1
		}
		if deleted.Clear(); pending == 0 || !last && vectors.Size() < vectorFileSize {
			return nil
		}
		full := vectors
		vectors, pending = t.Snapshot.NewVectorFile(), 0
		return t.Table.PlaceVectors(ctx, full)
	}
	for {
		batch, err := rows.Next(ctx)
		if err != nil {
			return nil, err
		}
		if batch == nil {
			err := finishFile(true)
			return marked, err
		}
		for i := range batch.Len() {
			if file := batch.Column(0).Int(i); file != current {
				if err := finishFile(false); err != nil {
					return nil, err
				}
				current = file
			}
			deleted.Add(uint64(batch.Column(1).Int(i)))
		}
	}
}
