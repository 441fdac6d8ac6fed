//go:build unity

// Package unity has other engines find and read tables through Unity Catalog's API. Run it with make test-unity.
package unity

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"deltad/internal/testdata"
	"deltad/objectstore"
	"deltad/test/harness"
	"deltad/web"
)

func serve(t *testing.T, options harness.Options) (conn *pgx.Conn, url string) {
	s := harness.Start(t, options)
	site, err := web.Start(t.Context(), s.DB, web.Options{Address: "127.0.0.1:0", Logger: zap.NewNop()})
	require.NoError(t, err)
	t.Cleanup(site.Close)
	return s.Connect(t), site.URL()
}

// python returns the lines that a program prints. Its own keys are worthless, and keep it from looking for others.
func python(t *testing.T, args ...string) []string {
	t.Helper()
	program := os.Getenv("DELTAD_TEST_PYTHON")
	require.NotEmpty(t, program, "run make test-unity, or set DELTAD_TEST_PYTHON")
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env, command.Stderr = []string{
		"HOME=" + t.TempDir(),
		"AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=none", "AWS_SECRET_ACCESS_KEY=none", "DO_NOT_TRACK=1", "DAFT_PROGRESS_BAR=0", "PYTHONUTF8=1",
	}, t.Output()
	output, err := command.Output()
	require.NoError(t, err, string(output))
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

// fill makes the tables, and returns the token of a user who may read all but one.
func fill(t *testing.T, conn *pgx.Conn) string {
	harness.Exec(t, conn,
		"CREATE USER boss SUPERUSER PASSWORD 'pw'; CREATE USER ann; CREATE SCHEMA sales; GRANT USAGE ON SCHEMA sales TO ann",
		"CREATE TABLE sales.building (id bigint, customer text, amount decimal(10, 2)) PARTITIONED BY (customer)",
		`CREATE TABLE sales.kinds (b boolean, t tinyint, s smallint, i int, r real, d double precision, v varchar(3), u uuid, y bytea, day date,
			ts timestamp, tz timestamptz, a int[], m map<string, int>, st struct<x: int, y: string>, j jsonb)`,
		"CREATE TABLE sales.secret AS SELECT 1 AS n",
		"INSERT INTO sales.building VALUES (1, 'ann', 1.5), (2, 'Zoë Li', 2); INSERT INTO sales.kinds (i) VALUES (1)",
		"ALTER TABLE sales.building RENAME TO orders; CREATE VIEW sales.recent AS SELECT * FROM sales.orders",
		"GRANT SELECT ON sales.orders, sales.kinds, sales.recent TO ann")
	token, _, _ := strings.Cut(harness.Rows(t, conn, "CREATE TOKEN notebook FOR ann")[0], "|")
	return token
}

func readWith(t *testing.T, url, token, endpoint string, clients ...string) {
	for _, client := range clients {
		t.Run(client, func(t *testing.T) {
			assert.Equal(t, []string{"kinds orders recent", "1 ann 1.50", "2 Zoë Li 2.00"}, python(t, "readers.py", client, url, token, endpoint))
		})
	}
}

func TestOnDisk(t *testing.T) {
	conn, url := serve(t, harness.Options{})
	readWith(t, url, fill(t, conn), "", "official", "polars", "daft", "duckdb")
}

func TestOnMinIO(t *testing.T) {
	access, stop, err := harness.StartLake(t.TempDir())
	require.NoError(t, err, "run make test-unity, or set DELTAD_TEST_MINIO")
	t.Cleanup(stop)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, access.Endpoint+"/minio/health/cluster", nil)
		response, err := http.DefaultClient.Do(request)
		require.NoError(c, err)
		defer response.Body.Close()
		assert.Equal(c, http.StatusOK, response.StatusCode)
	}, time.Minute, 100*time.Millisecond)
	conn, url := serve(t, harness.Options{Warehouse: "s3://lake/warehouse", Stores: []objectstore.Access{access}})
	token := fill(t, conn)
	readWith(t, url, token, access.Endpoint, "official", "polars", "daft") // DuckDB's extension cannot be told an endpoint

	t.Run("credentials read one table only", func(t *testing.T) {
		other := harness.Rows(t, conn, "SELECT location FROM (DESCRIBE DETAIL sales.kinds)")[0]
		assert.Equal(t, []string{"read allowed", "put denied", "commit denied", "list another denied", "read another denied", "read the catalog denied"},
			python(t, "borrower.py", url, token, access.Endpoint, other))
	})
}

func TestTheGuideReadsWithPolars(t *testing.T) {
	t.Chdir(testdata.Root())
	docs := filepath.Join(testdata.Root(), "docs")
	conn, url := serve(t, harness.Options{External: docs})
	harness.RunReadme(t, conn, filepath.Join(docs, "guide.md"))
	guide, err := os.ReadFile(filepath.Join(docs, "guide.md"))
	require.NoError(t, err)
	example := regexp.MustCompile("(?s)```python\n(.*?)\n# (.*?)\n```").FindStringSubmatch(string(guide))
	require.NotNil(t, example)
	assert.Equal(t, strings.Split(example[2], "\n# "), python(t, "-c", strings.Replace(example[1], "http://127.0.0.1:8080", url, 1)))
}
