package integration

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
	"deltad/test/slt"
)

func writeFiles(t *testing.T, folder string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(folder, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
}

func gzipped(t *testing.T, text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}

func parquetOf[T any](t *testing.T, rows ...T) string {
	var out bytes.Buffer
	require.NoError(t, parquet.Write(&out, rows))
	return out.String()
}

func TestLoadingFiles(t *testing.T) {
	type before struct {
		ID   int32  `parquet:"id"`
		Name string `parquet:"name"`
	}
	type after struct {
		ID   uint32           `parquet:"ID"`
		Tags []string         `parquet:"tags,list"`
		At   deprecated.Int96 `parquet:"at"`
	}
	const julianDayOf1970 = 2440588
	files := map[string]string{
		"csv/a.csv":      "id,name,born\n1,Ann,2001-02-03\n2,\"B, \"\"b\"\"\r\nb\",\n",
		"csv/b.csv.gz":   gzipped(t, "\ufeffPeople\r\n\r\nBorn; ID ;NAME\r\n13.02.2001;3;Cy\r\n;;\r\n"),
		"csv/_SUCCESS":   "junk",
		"bare.csv":       "7|Di|NA\n",
		"bad/1.csv":      "id,name\n8,ok\n",
		"bad/2.csv":      "id,name\n9,\"two\nlines\"\nx9,no\n",
		"cut.csv.gz":     gzipped(t, "id\n1\n2\n3\n")[:24],
		"ragged.csv":     "id,name,born\n1,a,2001-02-03\n2,b\nx,c,2001-02-03\n4,d,2001-02-03,extra\n5,e,soon\n6,f,\n",
		"dates.csv":      "id,born\n10,01/02/2024\n",
		"amounts.csv":    "code;amount\n007;1.234\n008;2,5\n",
		"it's [1]*.csv":  "id,extra\n11,1.5\n",
		"json/a.json":    `{"id": 1, "o": {"y": [1, 2.5], "x": "a"}}` + "\n\n" + `{"ID": 2, "name": "é", "l": ["p"]}`,
		"json/b.json":    "[\n {\"id\": 3,\n  \"o\": null}\n]",
		"broken.json":    "{\"id\": 1}\n{\"id\": 2,}\n",
		"hive/y=1/a.csv": "id\n1\n", "hive/y=__HIVE_DEFAULT_PARTITION__/a.csv": "id\n2\n",
		"pq/d=2024-01-02/it's [1].parquet": parquetOf(t, before{1, "a"}),
		"pq/d=2024-01-03/b.parquet":        parquetOf(t, after{4e9, []string{"x"}, deprecated.Int96{0, 0, julianDayOf1970}}),
	}
	for _, protocol := range []slt.Protocol{slt.Simple, slt.Extended} {
		t.Run(string(protocol), func(t *testing.T) {
			server, outside := harness.Start(t, harness.Options{}), t.TempDir()
			writeFiles(t, server.External, files)
			writeFiles(t, outside, map[string]string{"x.csv": "id\n1\n"})
			require.NoError(t, os.Mkdir(filepath.Join(server.External, "linked"), 0o750))
			require.NoError(t, os.Symlink(filepath.Join(outside, "x.csv"), filepath.Join(server.External, "linked", "x.csv")))
			slt.Run(t, "testdata/copy/files.slt", server.URL(), server.External, protocol)
		})
	}
}

func TestLoadingFormats(t *testing.T) {
	server := harness.Start(t, harness.Options{})
	require.NoError(t, os.CopyFS(server.External, os.DirFS("testdata/copy/formats")))
	slt.Run(t, "testdata/copy/formats.slt", server.URL(), server.External, slt.Simple)
}

func TestCopyIntoLoadsEachFileOnce(t *testing.T) {
	server := harness.Start(t, harness.Options{})
	writeFiles(t, server.External, map[string]string{"a.csv": "1\n", "b.csv": "2\n"})
	harness.Exec(t, server.Connect(t), "CREATE TABLE t (a int) TBLPROPERTIES ('delta.checkpointInterval' = '1')")
	load := "COPY INTO t FROM '" + server.External + "' FILEFORMAT = CSV"
	var loads sync.WaitGroup
	for range 4 {
		conn := server.Connect(t)
		loads.Go(func() {
			_, err := conn.Exec(t.Context(), load)
			assert.NoError(t, err)
		})
	}
	loads.Wait()
	server.Stop()
	writeFiles(t, server.External, map[string]string{"c.csv": "3\n"})
	conn := harness.Start(t, server.Options).Connect(t)
	assert.Equal(t, []string{"1|1|0"}, harness.Rows(t, conn, load))
	assert.Equal(t, []string{"1", "2", "3"}, harness.Rows(t, conn, "SELECT a FROM t ORDER BY a"))
}

func TestCopyIntoLeavesEmptyFilesForLater(t *testing.T) {
	server := harness.Start(t, harness.Options{})
	conn := server.Connect(t)
	harness.Exec(t, conn, "CREATE TABLE t (a int)")
	load := "COPY INTO t FROM '" + server.External + "' FILEFORMAT = CSV"
	writeFiles(t, server.External, map[string]string{"a.csv": "1\n", "b.csv": ""})
	harness.Exec(t, conn, load)
	writeFiles(t, server.External, map[string]string{"b.csv": "2\n"})
	harness.Exec(t, conn, load)
	assert.Equal(t, []string{"1", "2"}, harness.Rows(t, conn, "SELECT a FROM t ORDER BY a"))
}
