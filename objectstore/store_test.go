package objectstore_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"deltad/objectstore"
	"deltad/objectstore/storetest"
)

func TestLocalMeetsContract(t *testing.T) {
	storetest.Contract(t, objectstore.NewLocal(), (*testing.T).TempDir)
	_, err := objectstore.NewLocal().CompareAndSwap(t.Context(), t.TempDir()+"/none", "v", nil)
	require.ErrorIs(t, err, objectstore.ErrNotExist)
}

func TestLocalFolders(t *testing.T) {
	ctx, store, root, outside := t.Context(), objectstore.NewLocal(), t.TempDir(), t.TempDir()
	require.NoError(t, store.Put(ctx, root+"/a/b/f", strings.NewReader("x")))
	require.NoError(t, store.Delete(ctx, root, root+"/a/b/f"))
	require.NoDirExists(t, root+"/a")
	require.DirExists(t, root)

	require.NoError(t, store.Put(ctx, outside+"/f", strings.NewReader("x")))
	require.NoError(t, os.Symlink(outside, root+"/link"))
	require.Empty(t, storetest.Names(t, store, root, objectstore.ListOptions{Recursive: true}))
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

func TestCloudLocationsHaveOneSpelling(t *testing.T) {
	stores := objectstore.NewStores([]objectstore.Access{{Bucket: "az://", Account: "acme"}, {Bucket: "az://logs", Account: "ops"}})
	for text, want := range map[string]string{
		"S3A://b/k//x/../y/": "s3://b/k/y",
		"s3://b/../other/k":  "s3://b/other/k",
		"s3://b/":            "s3://b",
		"az://c/a b%20":      "abfss://c@acme.dfs.core.windows.net/a b%20",
		"az://logs/t":        "abfss://logs@ops.dfs.core.windows.net/t",
		"wasbs://c@other.blob.core.chinacloudapi.cn/t": "abfss://c@other.dfs.core.chinacloudapi.cn/t",
	} {
		got, err := stores.Resolve(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
	for _, text := range []string{"s3://key:hunter2@b/k", "s3:/b/k", "s3:///k", "abfss://c@acme.dfs.hunter2.example/t", "az://c/t?sv=1&sig=hunter2"} {
		_, err := stores.Resolve(text)
		require.ErrorIs(t, err, objectstore.ErrInvalidLocation, text)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
