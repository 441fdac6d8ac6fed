package integration

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

func TestExportedBytes(t *testing.T) {
	server := harness.Start(t, harness.Options{})
	conn := server.Connect(t)
	const query = `COPY (SELECT * FROM (VALUES (2, E'a\t"\\\n'), (1, ''), (0, NULL)) v(n, "s,") ORDER BY n) TO `
	for name, want := range map[string]string{
		"(FORMAT text)":        "0\t\\N\n1\t\n2\ta\\t\"\\\\\\n\n",
		"(FORMAT csv)":         "0,\n1,\"\"\n2,\"a\t\"\"\\\n\"\n",
		"(FORMAT csv, HEADER)": "n,\"s,\"\n0,\n1,\"\"\n2,\"a\t\"\"\\\n\"\n",
		"(FORMAT json)":        `{"n":0,"s,":null}` + "\n" + `{"n":1,"s,":""}` + "\n" + `{"n":2,"s,":"a\t\"\\\n"}` + "\n",
	} {
		path := filepath.Join(server.External, name)
		harness.Exec(t, conn, query+"'"+path+"' "+name)
		written, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, want, string(written), name)
		assert.Equal(t, want, copyOut(t, conn, query+"STDOUT "+name), name)
		unpacked, err := gzip.NewReader(strings.NewReader(copyOut(t, conn, query+"STDOUT "+strings.Replace(name, ")", ", COMPRESSION gzip)", 1))))
		require.NoError(t, err)
		written, err = io.ReadAll(unpacked)
		require.NoError(t, err)
		assert.Equal(t, want, string(written), name)
	}
	twice := filepath.Join(server.External, "twice.csv")
	harness.Exec(t, conn, "COPY (SELECT 1 AS a, 2 AS a) TO '"+twice+"'")
	written, err := os.ReadFile(twice)
	require.NoError(t, err)
	assert.Equal(t, "a,a\n1,2\n", string(written))

	var sent strings.Builder
	tag, err := conn.PgConn().CopyTo(t.Context(), &sent, "COPY (SELECT id, md5(id::text) FROM range(50000)) TO STDOUT (FORMAT parquet)")
	require.NoError(t, err)
	assert.Equal(t, "COPY 50000", tag.String())
	path := filepath.Join(server.External, "sent.parquet")
	require.NoError(t, os.WriteFile(path, []byte(sent.String()), 0o600))
	assert.Equal(t, []string{"50000"}, harness.Rows(t, conn, "SELECT count(*) FROM parquet.`"+path+"` WHERE md5 = md5(id::text)"))
}

func TestAnExportThatFailsLeavesTheFolderAsItWas(t *testing.T) {
	server := harness.Start(t, harness.Options{})
	conn, folder, elsewhere := server.Connect(t), filepath.Join(server.External, "out"), t.TempDir()
	export := func(values, location string) error {
		return conn.PgConn().Exec(t.Context(), "COPY (SELECT 1 AS n, unnest(ARRAY["+values+"]) AS p) TO '"+location+"' (PARTITION_BY (p), OVERWRITE)").Close()
	}
	files := func() []string {
		found, err := filepath.Glob(folder + "/p=[a-c]/*")
		require.NoError(t, err)
		return found
	}
	require.NoError(t, export("'a'", folder))
	before := files()
	require.Len(t, before, 1)

	require.ErrorContains(t, export("'b', repeat('x', 254)", folder+"2"), "42622")
	assert.NoDirExists(t, folder+"2")
	require.NoError(t, os.WriteFile(folder+"/p=file", nil, 0o600))
	require.Error(t, export("'a', 'b', 'file'", folder))
	require.NoError(t, os.Symlink(elsewhere, folder+"/p=out"))
	require.ErrorContains(t, export("'a', 'out'", folder), "42501")
	require.ErrorContains(t, export("'a'", folder+"/p=out"), "42501")
	require.NoError(t, os.Symlink(server.External, folder+"/p=in"))
	require.ErrorContains(t, export("'a', 'in'", folder), "is a link")
	require.ErrorContains(t, export("'a'", server.Warehouse+"/out"), "overlaps the warehouse")
	assert.Equal(t, before, files())
	strays, err := os.ReadDir(elsewhere)
	require.NoError(t, err)
	assert.Empty(t, strays)
}
