package storetest

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"deltad/objectstore"
)

// Contract tests what every store must do. Folder returns an empty one.
func Contract(t *testing.T, store objectstore.Store, folder func(*testing.T) string) {
	for name, test := range contract {
		t.Run(name, func(t *testing.T) { test(t, store, folder(t)) })
	}
}

// Names lists the objects in a folder, relative to it.
func Names(t *testing.T, store objectstore.Store, root string, opts objectstore.ListOptions) []string {
	t.Helper()
	var found []string
	for object, err := range store.List(t.Context(), root, opts) {
		require.NoError(t, err)
		name, _ := objectstore.Relative(root, object.Location)
		found = append(found, name)
	}
	return found
}

var contract = map[string]func(t *testing.T, store objectstore.Store, root string){
	"reads what was put": func(t *testing.T, store objectstore.Store, root string) {
		ctx, location := t.Context(), root+"/a b/c%20[1]:😀"
		require.NoError(t, store.Put(ctx, location, strings.NewReader("old")))
		require.NoError(t, store.Put(ctx, location, strings.NewReader("0123456789")))
		data, object, err := store.Get(ctx, location)
		require.NoError(t, err)
		require.Equal(t, "0123456789", string(data))
		stat, err := store.Stat(ctx, location)
		require.NoError(t, err)
		require.Equal(t, object, stat)
		r, err := store.Open(ctx, location)
		require.NoError(t, err)
		part, err := io.ReadAll(io.NewSectionReader(r, 3, r.Size()-5))
		require.NoError(t, err)
		require.Equal(t, "34567", string(part))
		require.NoError(t, r.Close())
	},
	"names a missing object": func(t *testing.T, store objectstore.Store, root string) {
		ctx := t.Context()
		require.NoError(t, store.Put(ctx, root+"/d/f", strings.NewReader("x")))
		for _, location := range []string{root + "/none", root + "/d", root + "/d/f/below"} {
			_, _, get := store.Get(ctx, location)
			_, open := store.Open(ctx, location)
			_, stat := store.Stat(ctx, location)
			_, _, fetch := store.Fetch(ctx, objectstore.Object{Location: location})
			for _, err := range []error{get, open, stat, fetch} {
				require.ErrorIs(t, err, objectstore.ErrNotExist)
				require.ErrorContains(t, err, location)
			}
		}
	},
	"leaves nothing of a failed put": func(t *testing.T, store objectstore.Store, root string) {
		err := store.Put(t.Context(), root+"/f", io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrClosedPipe)))
		require.ErrorIs(t, err, objectstore.ErrNotWritten)
		require.Empty(t, Names(t, store, root, objectstore.ListOptions{}))
	},
	"lets one of many create": func(t *testing.T, store objectstore.Store, root string) {
		var wins atomic.Int32
		var wg sync.WaitGroup
		for i := range 12 {
			wg.Go(func() {
				object, err := store.PutIfAbsent(t.Context(), root+"/x/y/f", fmt.Append(nil, i))
				if err != nil {
					assert.ErrorIs(t, err, objectstore.ErrExists)
					return
				}
				wins.Add(1)
				data, stored, _ := store.Get(t.Context(), root+"/x/y/f")
				assert.Equal(t, strconv.Itoa(i), string(data))
				assert.Equal(t, object.Version, stored.Version)
				assert.WithinDuration(t, object.ModTime, stored.ModTime, 10*time.Second)
			})
		}
		wg.Wait()
		require.EqualValues(t, 1, wins.Load())
		require.Equal(t, []string{"x/y/f"}, Names(t, store, root, objectstore.ListOptions{Recursive: true}))
	},
	"loses no swap": func(t *testing.T, store objectstore.Store, root string) {
		ctx, location := t.Context(), root+"/d/counter"
		require.NoError(t, store.Put(ctx, location, strings.NewReader("0")))
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				for done := 0; done < 10; {
					data, object, _ := store.Get(ctx, location)
					n, _ := strconv.Atoi(string(data))
					if _, err := store.CompareAndSwap(ctx, location, object.Version, fmt.Append(nil, n+1)); err == nil {
						done++
					} else if !assert.ErrorIs(t, err, objectstore.ErrChanged) {
						return
					}
				}
			})
		}
		wg.Wait()
		data, _, _ := store.Get(ctx, location)
		require.Equal(t, "40", string(data))
	},
	"lists in order and deletes": func(t *testing.T, store objectstore.Store, root string) {
		ctx, all := t.Context(), []string{"a-1", "a/b/c", "a/d", "a0", "b"}
		for _, name := range all {
			require.NoError(t, store.Put(ctx, root+"/"+name, strings.NewReader(name)))
		}
		require.Equal(t, all, Names(t, store, root, objectstore.ListOptions{Recursive: true}))
		require.Equal(t, all[2:], Names(t, store, root, objectstore.ListOptions{Recursive: true, After: "a/b/c"}))
		require.Equal(t, []string{"a0", "b"}, Names(t, store, root, objectstore.ListOptions{After: "a-1"}))
		require.Empty(t, Names(t, store, root+"/none", objectstore.ListOptions{}))
		require.ErrorIs(t, store.Delete(ctx, root+"/a", root+"/a0", root+"/a/../b"), objectstore.ErrInvalidLocation)
		require.NoError(t, store.Delete(ctx, root, root+"/a-1", root+"/none"))
		require.NoError(t, store.DeleteAll(ctx, root+"/a"))
		require.NoError(t, store.DeleteAll(ctx, root+"/none/at/all"))
		require.Equal(t, []string{"a0", "b"}, Names(t, store, root, objectstore.ListOptions{Recursive: true}))
	},
	"lists and deletes more than a page": func(t *testing.T, store objectstore.Store, root string) {
		const count = 1005
		var group errgroup.Group
		group.SetLimit(8)
		for i := range count {
			group.Go(func() error {
				_, err := store.PutIfAbsent(t.Context(), fmt.Sprintf("%s/d/%04d", root, i), nil)
				return err
			})
		}
		require.NoError(t, group.Wait())
		require.Len(t, Names(t, store, root+"/d", objectstore.ListOptions{}), count)
		require.Equal(t, []string{"1004"}, Names(t, store, root+"/d", objectstore.ListOptions{After: "1003"}))
		require.NoError(t, store.DeleteAll(t.Context(), root+"/d"))
		require.Empty(t, Names(t, store, root, objectstore.ListOptions{Recursive: true}))
	},
	"moves a file of several parts": func(t *testing.T, store objectstore.Store, root string) {
		data, scratch := make([]byte, 33<<20+7), t.TempDir()+"/large"
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		require.NoError(t, os.WriteFile(scratch, data, 0o600))
		require.NoError(t, store.PutFile(t.Context(), root+"/large", scratch))
		object, err := store.Stat(t.Context(), root+"/large")
		require.NoError(t, err)
		local, release, err := store.Fetch(t.Context(), object)
		require.NoError(t, err)
		defer release()
		fetched, err := os.ReadFile(local)
		require.NoError(t, err)
		require.Equal(t, sha256.Sum256(data), sha256.Sum256(fetched))
	},
	"publishes a file": func(t *testing.T, store objectstore.Store, root string) {
		dirs := []string{t.TempDir()}
		if other, err := os.MkdirTemp("/dev/shm", "deltad"); err == nil { //nolint:usetesting // another device
			t.Cleanup(func() { _ = os.RemoveAll(other) })
			dirs = append(dirs, other)
		}
		for i, dir := range dirs {
			scratch, location := dir+"/scratch", fmt.Sprintf("%s/p=%d/f", root, i)
			require.NoError(t, os.WriteFile(scratch, []byte("rows"), 0o600))
			require.NoError(t, store.PutFile(t.Context(), location, scratch))
			require.NoError(t, os.Remove(scratch))
			require.NoError(t, os.WriteFile(scratch, []byte("other"), 0o600))
			require.ErrorIs(t, store.PutFile(t.Context(), location, scratch), objectstore.ErrExists)
			local, release, err := store.Fetch(t.Context(), objectstore.Object{Location: location})
			require.NoError(t, err)
			data, _ := os.ReadFile(local)
			require.Equal(t, "rows", string(data))
			release()
		}
	},
}
