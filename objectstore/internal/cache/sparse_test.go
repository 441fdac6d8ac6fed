package cache

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/objectstore/internal/sparse"
)

var errCut = errors.New("the transfer was cut")

// origin is a file with columns A to D, each a quarter of it, in two row groups.
type origin struct {
	data    []byte
	etag    string
	fetched atomic.Int64
	fails   func() bool
}

func newOrigin(t *testing.T) *origin {
	random := rand.New(rand.NewPCG(1, 1))
	rows := make([]struct{ A, B, C, D int64 }, 60_000)
	for i := range rows {
		r := &rows[i]
		r.A, r.B, r.C, r.D = random.Int64(), random.Int64(), random.Int64(), random.Int64()
	}
	var file bytes.Buffer
	require.NoError(t, parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(30_000)))
	return &origin{data: file.Bytes(), etag: "1"}
}

func (o *origin) read(_ context.Context, ranges sparse.Set, etag string, to io.WriterAt) (string, error) {
	if etag != "" && etag != o.etag {
		return "", sparse.ErrUnfit
	}
	for _, r := range ranges {
		if o.fails != nil && o.fails() {
			_, err := to.WriteAt(o.data[r.Start:(r.Start+r.End)/2], r.Start)
			return "", errors.Join(errCut, err)
		}
		o.fetched.Add(r.End - r.Start)
		if _, err := to.WriteAt(o.data[r.Start:r.End], r.Start); err != nil {
			return "", err
		}
	}
	return o.etag, nil
}

// get asks for columns, checks their bytes, and returns the path and the share of the file that was fetched.
func (o *origin) get(t *testing.T, c *Cache, location, columns string) (string, float64, error) {
	before := o.fetched.Load()
	path, release, err := c.GetColumns(t.Context(), Origin{Location: location, Size: int64(len(o.data)), Read: o.read},
		func(name string, _ int64) bool { return strings.Contains(columns, name) })
	if err != nil {
		return "", 0, err
	}
	defer release()
	c.Evict("evicted")
	got, err := os.ReadFile(path)
	assert.NoError(t, err)
	file, err := parquet.OpenFile(bytes.NewReader(got), int64(len(got)))
	if !assert.NoError(t, err) {
		return "", 0, err
	}
	for _, group := range file.Metadata().RowGroups {
		for _, chunk := range group.Columns {
			if m := chunk.MetaData; strings.Contains(columns, m.PathInSchema[0]) {
				assert.True(t, bytes.Equal(o.data[m.DataPageOffset:][:m.TotalCompressedSize], got[m.DataPageOffset:][:m.TotalCompressedSize]))
			}
		}
	}
	return path, float64(o.fetched.Load()-before) / float64(len(o.data)), nil
}

func (o *origin) share(t *testing.T, c *Cache, columns string) float64 {
	_, share, err := o.get(t, c, "file", columns)
	require.NoError(t, err)
	return share
}

func mustOpen(t *testing.T, dir string, limit int) *Cache {
	c, err := Open(dir, int64(limit))
	require.NoError(t, err)
	return c
}

func TestASparseCopyGrowsAndIsCountedAsItIs(t *testing.T) {
	o, dir := newOrigin(t), t.TempDir()
	c := mustOpen(t, dir, len(o.data)*7/10)
	narrow, share, err := o.get(t, c, "file", "A")
	require.NoError(t, err)
	assert.InDelta(t, 0.25, share, 0.05)
	assert.InEpsilon(t, o.fetched.Load(), c.size, 0.05)
	wider, share, err := o.get(t, c, "file", "AC")
	require.NoError(t, err)
	assert.InDelta(t, 0.25, share, 0.01)
	assert.NotEqual(t, narrow, wider, "a reader may remember the holes that it saw under the first name")
	_, _, err = o.get(t, c, "file", "ABC")
	require.ErrorIs(t, err, ErrFull)

	c = mustOpen(t, dir, len(o.data))
	assert.InEpsilon(t, o.fetched.Load(), c.size, 0.05)
	assert.Zero(t, o.share(t, c, "C"))
	o.share(t, c, "ABCD")
	assert.EqualValues(t, len(o.data), o.fetched.Load(), "no byte twice")
	c.Evict("file")
	assert.Zero(t, c.size)
	assert.Zero(t, bytesIn(t, dir))
}

func TestAHoleNeverPassesForData(t *testing.T) {
	for name, damage := range map[string]func(path, record string) error{
		"no record":   func(_, record string) error { return os.Remove(record) },
		"torn record": func(_, record string) error { return os.Truncate(record, 20) },
		"no file":     func(path, _ string) error { return os.Remove(path) },
		"short file":  func(path, _ string) error { return os.Truncate(path, 100) },
	} {
		o, dir := newOrigin(t), t.TempDir()
		path, _, err := o.get(t, mustOpen(t, dir, 1<<30), "file", "A")
		require.NoError(t, err)
		require.NoError(t, damage(path, filepath.Join(filepath.Dir(path), recordName)))
		assert.InDelta(t, 0.25, o.share(t, mustOpen(t, dir, 1<<30), "A"), 0.05, name)
	}

	o, dir := newOrigin(t), t.TempDir()
	c := mustOpen(t, dir, 1<<30)
	o.share(t, c, "A")
	o.fails = func() bool { return true }
	_, _, err := o.get(t, c, "file", "B")
	require.ErrorIs(t, err, errCut)
	o.fails, c = nil, mustOpen(t, dir, 1<<30)
	assert.InDelta(t, 0.25, o.share(t, c, "AB"), 0.01)

	require.NoError(t, os.RemoveAll(dir))
	_, _, err = o.get(t, c, "file", "C")
	require.ErrorIs(t, err, sparse.ErrUnfit)
	o.share(t, c, "A")
	o.etag = "2"
	_, _, err = o.get(t, c, "file", "B")
	require.ErrorIs(t, err, sparse.ErrUnfit, "two versions are never mixed")
	assert.Zero(t, c.size)

	o.data = make([]byte, 1000)
	_, _, err = o.get(t, c, "file", "A")
	require.ErrorIs(t, err, sparse.ErrUnfit)
}

func TestASparseCopyInUseHasItsColumns(t *testing.T) {
	o := newOrigin(t)
	var reads atomic.Int64
	o.fails = func() bool { return reads.Add(1)%7 == 0 }
	c := mustOpen(t, t.TempDir(), 5*len(o.data))
	var group sync.WaitGroup
	for worker := range 4 {
		random := rand.New(rand.NewPCG(1, uint64(worker)))
		group.Go(func() {
			for range 25 {
				location, first := []string{"kept", "evicted"}[random.IntN(2)], random.IntN(3)
				if _, _, err := o.get(t, c, location, "ABCD"[first:first+1+random.IntN(2)]); err != nil {
					assert.ErrorIs(t, err, errCut)
				}
			}
		})
	}
	group.Wait()
	c.Evict("kept")
	c.Evict("evicted")
	assert.Zero(t, c.size)
	assert.Zero(t, bytesIn(t, c.dir))
}
