//go:build spark

package spark

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/objectstore"
	"deltad/test/harness"
)

func TestSparkReadsATableWithAKeyAndDoesNotWriteIt(t *testing.T) {
	p := newPair(t)
	p.exec(p.deltad, "CREATE TABLE t (id INT PRIMARY KEY) TBLPROPERTIES ('delta.checkpointInterval' = 2)", "INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (2)")
	path := "delta.`" + harness.Rows(t, p.conn, "SELECT location FROM (DESCRIBE DETAIL t)")[0] + "`"
	assert.Equal(t, []string{"1", "2"}, p.agree("SELECT id FROM "+path))
	p.refuses(p.spark, "INSERT INTO "+path+" VALUES (1)", "writeThroughDeltad")
	p.exec(p.deltad, "ALTER TABLE t DROP FEATURE writeThroughDeltad")
	p.exec(p.spark, "INSERT INTO "+path+" VALUES (3)")
	assert.Equal(t, []string{"1", "2", "3"}, p.agree("SELECT id FROM "+path))
}

func TestSparkReadsAnApplicationsTableAfterItsMigrations(t *testing.T) {
	p := newPair(t)
	p.exec(p.deltad, "SET deltad.dialect = postgres", "CREATE TYPE mood AS ENUM ('low', 'high')", "CREATE DOMAIN year AS int CHECK (VALUE > 1900)",
		`CREATE TABLE t (id serial PRIMARY KEY, up int REFERENCES t, "Mood, (now)" mood DEFAULT 'low', born year, ip inet, n text, junk int)`,
		"INSERT INTO t (up, born, ip, n) VALUES (1, 1950, '10.0.0.1', '7')", "ALTER TABLE t DROP junk, ALTER n TYPE int USING n::int",
		"ALTER TABLE t RENAME born TO since", "ALTER TYPE mood RENAME VALUE 'low' TO 'calm'")
	path := "delta.`" + harness.Rows(t, p.conn, "SELECT location FROM (DESCRIBE DETAIL t)")[0] + "`"
	assert.Equal(t, []string{"1|1|calm|1950|10.0.0.1|8"}, p.rows(p.spark, "SELECT id, up, `Mood, (now)`, since, ip, n + 1 FROM "+path))
}

func TestATableFromWhichSparkDroppedAFeatureIsWritten(t *testing.T) {
	p := newPair(t)
	p.exec(p.spark, "CREATE TABLE t (id INT)"+p.at()+"TBLPROPERTIES ("+vectors+", 'delta.checkpointInterval' = 2)",
		"INSERT INTO t VALUES (1), (2)", "DELETE FROM t WHERE id = 1", "ALTER TABLE t DROP FEATURE deletionVectors")
	p.attach(p.deltad)
	require.Contains(t, harness.Rows(t, p.conn, "SELECT tableFeatures FROM (DESCRIBE DETAIL t)")[0], "checkpointProtection")
	p.exec(p.deltad, "INSERT INTO t VALUES (3)", "UPDATE t SET id = 4 WHERE id = 2", "INSERT INTO t VALUES (5)")
	p.exec(p.spark, "INSERT INTO t VALUES (6)")
	assert.Equal(t, []string{"3", "4", "5", "6"}, p.agree("SELECT id FROM t"))
}

// appenders are the server and Spark at one table. Each row that either has acknowledged must be there once.
type appenders struct {
	t      *testing.T
	server *harness.Server
	conn   *pgx.Conn
	path   string

	mu           sync.Mutex
	ours, theirs []string
}

func newAppenders(t *testing.T, options harness.Options) *appenders {
	options.Dialect = "spark"
	a := &appenders{t: t, server: harness.Start(t, options)}
	a.conn = a.server.Connect(t)
	harness.Exec(t, a.conn, "CREATE TABLE t (n BIGINT)")
	a.path = "delta.`" + strings.Replace(harness.Rows(t, a.conn, "SELECT location FROM (DESCRIBE DETAIL t)")[0], "s3://", "s3a://", 1) + "`"
	return a
}

func (a *appenders) insert() {
	a.mu.Lock()
	defer a.mu.Unlock()
	n := fmt.Sprint(len(a.ours) + 1)
	if _, err := a.conn.Exec(a.t.Context(), "INSERT INTO t VALUES ("+n+")"); assert.NoError(a.t, err) {
		a.ours = append(a.ours, n)
	}
}

func (a *appenders) insertOnSpark() {
	n := fmt.Sprint(-len(a.theirs) - 1)
	if _, err := ask(request{SQL: "INSERT INTO " + a.path + " VALUES (" + n + ")"}); assert.NoError(a.t, err) {
		a.theirs = append(a.theirs, n)
	}
}

// check asks a new server and Spark for the rows, and returns how often a commit was made again.
func (a *appenders) check() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	harness.Exec(a.t, a.conn, "VACUUM t") // which looks at the recent commits first
	a.server.Stop()
	conn, want := harness.Start(a.t, a.server.Options).Connect(a.t), slices.Concat(a.ours, a.theirs)
	assert.ElementsMatch(a.t, want, harness.Rows(a.t, conn, "SELECT n FROM t"))
	rows, err := ask(request{SQL: "SELECT n FROM " + a.path})
	require.NoError(a.t, err)
	assert.ElementsMatch(a.t, want, lines(rows))
	recommits := len(harness.Rows(a.t, conn, "SELECT 1 FROM (DESCRIBE HISTORY t) WHERE operation = 'RECOMMIT'"))
	a.t.Logf("%d inserts of ours, %d of Spark's, %d recommits", len(a.ours), len(a.theirs), recommits)
	return recommits
}

// In a bucket the race can be arranged: the server commits while Spark's put is on its way.
func TestSparkAppendsBesideTheServerInABucket(t *testing.T) {
	access, stop, err := harness.StartLake(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(stop)
	store, err := url.Parse(access.Endpoint)
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", store.Host)
		return err == nil && conn.Close() == nil
	}, time.Minute, 50*time.Millisecond)
	a := newAppenders(t, harness.Options{Warehouse: "s3://lake/warehouse", Stores: []objectstore.Access{access}})

	var puts atomic.Int64
	direct := httputil.NewSingleHostReverseProxy(store)
	delayed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/_delta_log/") && strings.HasSuffix(r.URL.Path, ".json") {
			for range 3*puts.Add(1) - 2 { // the later rounds bury the commit under others, and a checkpoint
				a.insert()
			}
		}
		direct.ServeHTTP(w, r)
	}))
	t.Cleanup(delayed.Close)
	access.Endpoint = delayed.URL
	for _, setting := range harness.HadoopSettings(access) {
		_, err := ask(request{SQL: "SET " + setting})
		require.NoError(t, err)
	}
	for range 4 {
		a.insertOnSpark()
	}
	assert.GreaterOrEqual(t, a.check(), 2)
}

// On disk Spark's check and its write are so close that an overwrite is luck.
func TestSparkAppendsBesideTheServerOnDisk(t *testing.T) {
	a, random, done := newAppenders(t, harness.Options{}), rand.New(rand.NewPCG(1, 2)), make(chan struct{})
	// lead counts our inserts since Spark's last. They slow down with it, or Spark would lose every race.
	var lead atomic.Int64
	var inserting sync.WaitGroup
	inserting.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(time.Duration(random.ExpFloat64() * float64(20*time.Millisecond) * float64(lead.Add(1)))):
				a.insert()
			}
		}
	})
	for range 6 {
		a.insertOnSpark()
		lead.Store(0)
	}
	close(done)
	inserting.Wait()
	a.check()
}
