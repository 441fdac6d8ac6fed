package index

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/deltalog"
	"deltad/internal/engine"
	"deltad/internal/sql/types"
)

// files stands for the engine. Row n of each file has the key n/2 and a text that does not compress.
type files struct{ loads int }

var fileTypes = []types.Type{types.Of(types.BigInt), types.Of(types.BigInt), types.Of(types.BigInt), types.Of(types.Text)}

func textOf(path string, row int) string {
	return strconv.FormatUint(xxhash.Sum64String(path+strconv.Itoa(row)), 16)
}

func (f *files) load(_ context.Context, load Load, each func(*engine.Batch) error) error {
	f.loads++
	for id, add := range load.Files {
		count, _ := add.NumRecords()
		var rows [][]types.Value
		columns := fileTypes[:2:2]
		for _, c := range load.Columns {
			columns = append(columns, fileTypes[2+c])
		}
		for n := load.From; n < min(load.To, int(count)); n++ {
			row, all := []types.Value{types.BigIntValue(int64(id)), types.BigIntValue(int64(n))}, []types.Value{types.BigIntValue(int64(n / 2)), types.TextValue(textOf(add.Path, n))}
			for _, c := range load.Columns {
				row = append(row, all[c])
			}
			rows = append(rows, row)
		}
		if err := each(engine.ConstantBatch(rows, columns)); err != nil {
			return err
		}
	}
	return nil
}

func readerOf(t *testing.T, c *Cache, f *files, rows ...int) Reader {
	m := deltalog.NewMetadata(deltalog.Schema{Fields: []deltalog.Field{
		{Name: "k", Type: deltalog.Type{Kind: deltalog.Long}}, {Name: "v", Type: deltalog.Type{Kind: deltalog.String}},
	}})
	actions := []deltalog.Action{&deltalog.Protocol{MinReaderVersion: 1, MinWriterVersion: 2}, m}
	for i, n := range rows {
		actions = append(actions, &deltalog.Add{Path: fmt.Sprint("f", i), Stats: fmt.Sprintf(`{"numRecords":%d}`, n)})
	}
	s, err := deltalog.NewTable(nil, "/t").Empty().Apply(actions)
	require.NoError(t, err)
	return Reader{Table: new(Tables).Of(c, s), Snapshot: s, Load: f.load}
}

func find(t *testing.T, r Reader, k int) (texts []string) {
	key := NewKey([]int{0}, false)
	places, err := r.Find(t.Context(), key, key.Of(RowOf([]types.Value{types.BigIntValue(int64(k))})), 100)
	require.NoError(t, err)
	for _, place := range places {
		row, err := r.Read(t.Context(), place, r.All)
		require.NoError(t, err)
		texts = append(texts, row.Values(r.Fields)[1].Text)
	}
	return texts
}

func TestRowsAreFoundWhateverTheCacheHasForgotten(t *testing.T) {
	const limit = 5 << 20
	c, f, sizes := NewCache(limit), new(files), []int{1, 65, 4 * segmentRows, 3*segmentRows + 1}
	r, random := readerOf(t, c, f, sizes...), rand.New(rand.NewPCG(1, 2))
	require.True(t, r.Fits(r.Snapshot, 1))
	assert.False(t, r.Fits(r.Snapshot, 2))
	keys := []int{0, 32, segmentRows/2 - 1, segmentRows / 2, 3 * segmentRows / 2, 2 * segmentRows}
	for range 2 {
		keys = append(keys, random.IntN(2*segmentRows))
	}
	for _, k := range keys {
		var want []string
		for i, size := range sizes {
			for n := 2 * k; n < min(2*k+2, size); n++ {
				want = append(want, textOf(fmt.Sprint("f", i), n))
			}
		}
		assert.Equal(t, want, find(t, r, k), k)
		assert.LessOrEqual(t, c.Size(), int64(limit))
	}
	before := f.loads
	for _, k := range keys[:4] {
		find(t, r, k)
	}
	assert.Greater(t, f.loads, before, "not all has fitted")
	r.forget()
	assert.Zero(t, c.Size())
}

func TestSmallFilesAreLoadedTogetherAndOnce(t *testing.T) {
	f := new(files)
	r := readerOf(t, NewCache(1<<20), f, slices.Repeat([]int{4}, 40)...)
	for k := range 2 {
		assert.Len(t, find(t, r, k), 80)
	}
	assert.Equal(t, 2, f.loads, "one for the key, and one for the other column")
}

func TestWhatIsDeclined(t *testing.T) {
	key := NewKey([]int{0}, false)
	value := key.Of(RowOf([]types.Value{types.BigIntValue(0)}))
	_, err := readerOf(t, NewCache(1<<20), new(files), 4, 4).Find(t.Context(), key, value, 3)
	require.ErrorIs(t, err, ErrDeclined, "too many rows")

	r := readerOf(t, NewCache(1<<20), new(files), segmentRows)
	places, err := r.Find(t.Context(), key, value, 3)
	require.NoError(t, err)
	_, err = r.Read(t.Context(), places[0], r.All)
	require.ErrorIs(t, err, ErrDeclined, "too wide")
	assert.False(t, r.Fits(r.Snapshot, 1))
}
