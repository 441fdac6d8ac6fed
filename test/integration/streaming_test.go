package integration

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/objectstore"
	"deltad/test/harness"
	"deltad/test/vendors"
)

const smallCache = 100 << 10

// streamed is a server whose table t, of 40 files in a bucket, is many times its cache.
type streamed struct {
	*harness.Server
	bucket *vendors.Store
	conn   *pgx.Conn
}

func fillStreamed(t *testing.T, conn *pgx.Conn, properties string) {
	harness.Exec(t, conn, `CREATE TABLE t (id BIGINT, p INT, s STRING, d DECIMAL(20, 2), u uuid, v VARIANT, n STRUCT<a: INT, b: ARRAY<STRING>>)
		PARTITIONED BY (p) TBLPROPERTIES ('delta.autoOptimize.autoCompact' = false`+properties+")",
		`INSERT INTO t SELECT g, g / 400, md5(g::text), g / 4.0, md5(g::text)::uuid, CASE WHEN g % 400 = 1 THEN parse_json('{"a":1}') END,
		named_struct('a', nullif(g % 3, 0), 'b', ARRAY['element number ' || g]) FROM generate_series(0, 15999) g`)
}

func startStreamed(t *testing.T, properties string) streamed {
	v := vendors.StartS3(t, vendors.S3{})
	server := harness.Start(t, harness.Options{
		Warehouse: v.Folder(t), External: v.Folder(t), Stores: []objectstore.Access{v.Access}, Scratch: t.TempDir(), CacheSize: smallCache,
	})
	s := streamed{server, v, server.Connect(t)}
	fillStreamed(t, s.conn, properties)
	require.Equal(t, []string{"t"}, harness.Rows(t, s.conn, fmt.Sprintf(`SELECT "sizeInBytes" > %d FROM (DESCRIBE DETAIL t)`, 10*smallCache)))
	return s
}

func (s streamed) onData(act func(http.ResponseWriter, *http.Request) (served bool)) {
	s.bucket.Intercept(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.Method != http.MethodGet || !strings.HasSuffix(r.URL.Path, ".parquet") || !act(w, r) {
			store.ServeHTTP(w, r)
		}
	})
}

func TestStatementsOnATableOfTenCachesGiveWhatTheyDoOnDisk(t *testing.T) {
	for name, properties := range map[string]string{
		"plain":    "",
		"features": ", 'delta.enableDeletionVectors' = true, 'delta.enableRowTracking' = true, 'delta.columnMapping.mode' = 'id', 'delta.enableChangeDataFeed' = true",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, disk := startStreamed(t, properties), harness.Start(t, harness.Options{}).Connect(t)
			fillStreamed(t, disk, properties)
			const all = "SELECT count(*), sum(id), sum(p), max(s), sum(d), max(u::text), count(v), sum((n).a), max((n).b[1]) FROM t"
			for _, sql := range []string{
				"SELECT * FROM t WHERE id % 1000 = 1",
				"SELECT count(*) FROM t WHERE random() < 2",
				"SELECT count(*), max(b.s) FROM t a JOIN t b ON a.id = b.id + 1 WHERE a.s > '8' AND b.s < '4'",
				"SELECT count(*), count(b.id) FROM t a LEFT JOIN t b ON a.id = b.id + 1 AND b.s > 'c' WHERE b.s IS NULL OR a.p = 3",
				"SELECT count(*) FROM t a JOIN (VALUES (5), (6)) k(id) ON a.id = k.id WHERE CASE WHEN a.id <> 0 THEN 10 / a.id END > 0",
				"SELECT id FROM t ORDER BY s LIMIT 3",
				"SELECT count(*) FROM (SELECT s FROM t WHERE id % 2 = 0 LIMIT 3000 OFFSET 10) l",
				"WITH RECURSIVE r(m) AS (SELECT 1::bigint UNION ALL SELECT id + 1 FROM t JOIN r ON id = m WHERE m < 3 AND s > '') SELECT * FROM r",
				"DELETE FROM t WHERE s LIKE 'a%' RETURNING id",
				"UPDATE t SET d = d + 1 WHERE s LIKE 'b%' RETURNING id, d",
				"MERGE INTO t USING (SELECT id + 9000 AS id, s FROM t WHERE s < '2') o ON t.id = o.id " +
					"WHEN MATCHED THEN UPDATE SET s = o.s WHEN NOT MATCHED THEN INSERT (id, p, s) VALUES (o.id, 0, o.s)",
				"INSERT INTO t SELECT * FROM t WHERE s < '1'",
			} {
				harness.SameRows(t, harness.Rows(t, disk, sql), harness.Rows(t, s.conn, sql), sql)
			}
			want := harness.Rows(t, disk, all)
			assert.Equal(t, want, harness.Rows(t, s.conn, all))
			harness.Exec(t, s.conn, "CREATE TABLE one AS SELECT * FROM t", "OPTIMIZE t", "OPTIMIZE one ZORDER BY (id, s)")
			assert.Equal(t, want, harness.Rows(t, s.conn, all))
			assert.Equal(t, want, harness.Rows(t, s.conn, strings.Replace(all, "FROM t", "FROM one", 1)), "a single file is larger than the cache")
			assert.Contains(t, strings.Join(harness.Rows(t, s.conn, "EXPLAIN ANALYZE "+all), "\n"), "Seq Scan on t")

			var kept int64
			require.NoError(t, filepath.WalkDir(s.Scratch, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() && strings.Contains(path, "/cache/") {
					info, _ := entry.Info()
					kept += info.Size()
				}
				return nil
			}))
			assert.LessOrEqual(t, kept, int64(smallCache))
		})
	}
}

func TestALimitStopsTheFetching(t *testing.T) {
	s := startStreamed(t, "")
	var fetched atomic.Int32
	s.onData(func(http.ResponseWriter, *http.Request) bool { fetched.Add(1); return false })
	for sql, rows := range map[string]int{"SELECT * FROM t WHERE id % 400 = 7 LIMIT 2": 2, "SELECT s FROM t WHERE s > '1' LIMIT 500 OFFSET 5": 500} {
		fetched.Store(0)
		assert.Len(t, harness.Rows(t, s.conn, sql), rows)
		assert.Less(t, fetched.Load(), int32(12), sql)
	}
}

func TestAStreamFetchesAheadInACacheOfFewFiles(t *testing.T) {
	s := startStreamed(t, "")
	const together = 3
	var fetched atomic.Int32
	enough := make(chan struct{})
	s.onData(func(http.ResponseWriter, *http.Request) bool {
		if fetched.Add(1) == together {
			close(enough)
		}
		select {
		case <-enough:
		case <-time.After(10 * time.Second):
			t.Error("too few files are fetched at once")
		}
		return false
	})
	harness.Exec(t, s.conn, "SELECT max(s), count(n), count(u), count(v), sum(id), sum(d) FROM t")
	assert.GreaterOrEqual(t, fetched.Load(), int32(together))
}

func TestAStreamEndsWithItsFailureOrACancel(t *testing.T) {
	s := startStreamed(t, "")
	const query = "SELECT max(s), count(n), count(u), count(v), sum(id), sum(d) FROM t"
	want := harness.Rows(t, s.conn, query)
	late := func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/p=3") }

	s.onData(func(w http.ResponseWriter, r *http.Request) bool {
		if late(r) {
			w.WriteHeader(http.StatusNotFound)
		}
		return late(r)
	})
	_, err := s.conn.Exec(t.Context(), query)
	require.ErrorContains(t, err, "a data file is missing")
	require.ErrorContains(t, err, "58P01")

	s.onData(func(_ http.ResponseWriter, r *http.Request) bool {
		if late(r) {
			_ = s.conn.PgConn().CancelRequest(t.Context())
			<-r.Context().Done()
		}
		return late(r)
	})
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	_, err = s.conn.Exec(ctx, query)
	require.ErrorContains(t, err, "57014")

	// More streams than the engine has threads, and than the cache has room for.
	s.bucket.Intercept(nil)
	var readers sync.WaitGroup
	for range 6 {
		conn := s.Connect(t)
		readers.Go(func() { assert.Equal(t, want, harness.Rows(t, conn, query)) })
	}
	readers.Wait()
}

func TestLoadsStreamThroughTheCache(t *testing.T) {
	s := startStreamed(t, "")
	store := objectstore.NewStores(s.Stores)
	for file := range 12 {
		rows, csv := make([]struct{ N, M int64 }, 5000), "n,m\n"
		for i := range rows {
			rows[i].N, rows[i].M = int64(file*len(rows)+i), 1
		}
		var content strings.Builder
		require.NoError(t, parquet.Write(&content, rows))
		require.NoError(t, store.Put(t.Context(), fmt.Sprintf("%s/parquet/k=%d/f.parquet", s.External, file), strings.NewReader(content.String())))
		require.NoError(t, store.Put(t.Context(), fmt.Sprintf("%s/csv/%d.csv", s.External, file), strings.NewReader(csv+strings.Repeat("1234567890,1\n", 10000))))
	}
	harness.Exec(t, s.conn, "CREATE TABLE l (n BIGINT, m INT, k INT)", "COPY INTO l FROM '"+s.External+"/parquet' FILEFORMAT = PARQUET")
	assert.Equal(t, []string{"60000|1799970000|330000"}, harness.Rows(t, s.conn, "SELECT sum(m), sum(n), sum(k) FROM l"))
	assert.Equal(t, []string{"120000"}, harness.Rows(t, s.conn, "SELECT sum(m) FROM read_files('"+s.External+"/csv')"))
}
