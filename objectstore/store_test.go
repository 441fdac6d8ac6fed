package objectstore_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/objectstore"
	"deltad/objectstore/storetest"
)

func names(t *testing.T, store objectstore.Store, root string, opts objectstore.ListOptions) []string {
	t.Helper()
	var found []string
	for object, err := range store.List(t.Context(), root, opts) {
		require.NoError(t, err)
		name, _ := objectstore.Relative(root, object.Location)
		found = append(found, name)
	}
	return found
}

// contract is what every store must do.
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
			_, _, fetch := store.Fetch(ctx, location)
			for _, err := range []error{get, open, stat, fetch} {
				require.ErrorIs(t, err, objectstore.ErrNotExist)
				require.ErrorContains(t, err, location)
			}
		}
	},
	"leaves nothing of a failed put": func(t *testing.T, store objectstore.Store, root string) {
		err := store.Put(t.Context(), root+"/f", io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrClosedPipe)))
		require.ErrorIs(t, err, objectstore.ErrNotWritten)
		require.Empty(t, names(t, store, root, objectstore.ListOptions{}))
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
				assert.Equal(t, object, stored)
			})
		}
		wg.Wait()
		require.EqualValues(t, 1, wins.Load())
		require.Equal(t, []string{"x/y/f"}, names(t, store, root, objectstore.ListOptions{Recursive: true}))
	},
	"loses no swap": func(t *testing.T, store objectstore.Store, root string) {
		ctx, location := t.Context(), root+"/d/counter"
		_, err := store.CompareAndSwap(ctx, location, "v", nil)
		require.ErrorIs(t, err, objectstore.ErrNotExist)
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
		require.Equal(t, all, names(t, store, root, objectstore.ListOptions{Recursive: true}))
		require.Equal(t, all[2:], names(t, store, root, objectstore.ListOptions{Recursive: true, After: "a/b/c"}))
		require.Equal(t, []string{"a0", "b"}, names(t, store, root, objectstore.ListOptions{After: "a-1"}))
		require.Empty(t, names(t, store, root+"/none", objectstore.ListOptions{}))
		require.ErrorIs(t, store.Delete(ctx, root+"/a", root+"/a0", root+"/a/../b"), objectstore.ErrInvalidLocation)
		require.NoError(t, store.Delete(ctx, root, root+"/a-1", root+"/none"))
		require.NoError(t, store.DeleteAll(ctx, root+"/a"))
		require.NoError(t, store.DeleteAll(ctx, root+"/none/at/all"))
		require.Equal(t, []string{"a0", "b"}, names(t, store, root, objectstore.ListOptions{Recursive: true}))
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
			local, release, err := store.Fetch(t.Context(), location)
			require.NoError(t, err)
			data, _ := os.ReadFile(local)
			require.Equal(t, "rows", string(data))
			release()
		}
	},
}

func TestLocalMeetsContract(t *testing.T) {
	for name, test := range contract {
		t.Run(name, func(t *testing.T) { test(t, objectstore.NewLocal(), t.TempDir()) })
	}
}

func TestLocalFolders(t *testing.T) {
	ctx, store, root, outside := t.Context(), objectstore.NewLocal(), t.TempDir(), t.TempDir()
	require.NoError(t, store.Put(ctx, root+"/a/b/f", strings.NewReader("x")))
	require.NoError(t, store.Delete(ctx, root, root+"/a/b/f"))
	require.NoDirExists(t, root+"/a")
	require.DirExists(t, root)

	require.NoError(t, store.Put(ctx, outside+"/f", strings.NewReader("x")))
	require.NoError(t, os.Symlink(outside, root+"/link"))
	require.Empty(t, names(t, store, root, objectstore.ListOptions{Recursive: true}))
	require.NoError(t, store.DeleteAll(ctx, root))
	require.FileExists(t, outside+"/f")
}

func TestResolve(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(root+"/real/deep", 0o700))
	require.NoError(t, os.Symlink(root+"/real/deep", root+"/link"))
	require.NoError(t, os.Symlink(root+"/nowhere", root+"/dangling"))
	t.Chdir(root)
	for text, want := range map[string]string{
		"t":                               "/t",
		"./a//b/":                         "/a/b",
		"link/new":                        "/real/deep/new",
		"link/../t":                       "/real/t",
		"none/../link":                    "/real/deep",
		root + "/a%20b":                   "/a%20b",
		"file:" + root + "/a%20b+c":       "/a b+c",
		"FILE://" + root + "/link":        "/real/deep",
		"file://localhost" + root + "/t/": "/t",
	} {
		got, err := objectstore.Resolve(text)
		require.NoError(t, err, text)
		require.Equal(t, root+want, got, text)
	}
	for text, want := range map[string]error{
		"": objectstore.ErrInvalidLocation, "a\x00": objectstore.ErrInvalidLocation, "dangling/t": objectstore.ErrInvalidLocation,
		"file://host/t": objectstore.ErrInvalidLocation, "s3://b/k": objectstore.ErrUnsupported, "dbfs:/t": objectstore.ErrUnsupported,
	} {
		_, err := objectstore.Resolve(text)
		require.ErrorIs(t, err, want, text)
	}
}

func TestJoinAndWithin(t *testing.T) {
	require.Equal(t, "s3://b/k/x", objectstore.Join("s3://b/k/", "y", "../x"))
	require.True(t, objectstore.Within("/a", "/a") && objectstore.Within("/a", "/a/b") && objectstore.Within("/", "/a"))
	require.False(t, objectstore.Within("/a", "/ab") || objectstore.Within("/a/b", "/a") || objectstore.Within("", "/a"))
}

func TestCreateSettlesFailures(t *testing.T) {
	for _, fault := range []storetest.Fault{storetest.Before, storetest.LostReply} {
		store, location, failed := storetest.NewFaulty(objectstore.NewLocal()), t.TempDir()+"/f", false
		ctx, cancel := context.WithCancel(t.Context())
		store.Inject(func(string, string) storetest.Fault {
			if cancel(); failed {
				return storetest.None
			}
			failed = true
			return fault
		})
		_, err := objectstore.Create(ctx, store, location, []byte("mine"))
		require.NoError(t, err)
		_, err = objectstore.Create(t.Context(), store, location, []byte("late"))
		require.ErrorIs(t, err, objectstore.ErrExists)
		_, err = objectstore.Create(t.Context(), store, location+"/below", []byte("mine"))
		require.ErrorIs(t, err, objectstore.ErrNotWritten)

		store.Inject(func(string, string) storetest.Fault { return fault })
		_, err = objectstore.Create(t.Context(), store, location+"2", []byte("mine"))
		require.ErrorIs(t, err, objectstore.ErrOutcomeUnknown)
	}
}
