//go:build stores

package stores

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/exec"
	"deltad/objectstore"
	"deltad/test/harness"
)

// objectOf returns the name of the object that a request to Google is about.
func objectOf(r *http.Request) string {
	_, name, _ := strings.Cut(r.URL.Path, "/o/")
	return name + r.URL.Query().Get("name") + r.URL.Query().Get("prefix")
}

// TestFaultSweepOnGoogle fails each request of a statement in turn, before or after the store acts, once or from then on.
// Another server must then find all of the statement or none, as the client was told.
func TestFaultSweepOnGoogle(t *testing.T) {
	t.Parallel()
	c := startGoogle(t)
	for name, scenario := range map[string]struct{ sql, check, whole string }{
		"insert":     {"INSERT INTO a VALUES (#)", "SELECT count(*) FROM a WHERE n = #", "1"},
		"row":        {"INSERT INTO k VALUES (#); UPDATE k SET n = -n WHERE n = #", "SELECT count(*) FROM k WHERE n = -#", "1"},
		"two tables": {"INSERT INTO a VALUES (#); INSERT INTO k VALUES (#)", "SELECT count(*) FROM (TABLE a UNION ALL TABLE k) u WHERE n = #", "2"},
		"create":     {"CREATE TABLE c# AS SELECT 1 AS n", "SELECT count(*) FROM pg_tables WHERE tablename = 'c#'", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			direct := c.options(t)
			options := direct
			p := throughProxy(t, &options)
			conn, other := harness.Start(t, options).Connect(t), harness.Start(t, direct).Connect(t)
			harness.Exec(t, conn, "CREATE TABLE a (n INT); CREATE TABLE k (n INT PRIMARY KEY)")
			run := 0
			for _, fault := range []struct{ acts, lasting bool }{{false, false}, {true, false}, {false, true}, {true, true}} {
				for target, reached := int32(1), true; reached; target++ {
					var count atomic.Int32
					p.set(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
						if name := objectOf(r); strings.HasSuffix(name, "lease.json") || strings.Contains(name, "_deltad/servers") {
							store.ServeHTTP(w, r)
						} else if n := count.Add(1); n < target || n > target && !fault.lasting {
							store.ServeHTTP(w, r)
						} else {
							if fault.acts {
								store.ServeHTTP(httptest.NewRecorder(), r)
							}
							panic(http.ErrAbortHandler)
						}
					})
					run++
					numbered := strings.NewReplacer("#", fmt.Sprint(run))
					_, err := conn.Exec(t.Context(), numbered.Replace(scenario.sql))
					reached = count.Load() >= target
					p.set(nil)
					allowed := []string{"0"}
					if err == nil {
						allowed = []string{scenario.whole}
					} else if strings.Contains(err.Error(), "08007") {
						allowed = append(allowed, scenario.whole)
					}
					require.Contains(t, allowed, harness.Rows(t, other, numbered.Replace(scenario.check))[0], "%+v at %d: %v", fault, target, err)
					require.True(t, err == nil || fault.lasting, "one failure is ridden out: %v", err)
				}
			}
			require.Greater(t, run, 16)
		})
	}
}

// The emulator takes any number of writes to an object, and Google one a second.
func TestLeasesKeepToOneWriteASecond(t *testing.T) {
	t.Parallel()
	options := startGoogle(t).options(t)
	var mu sync.Mutex
	written, writes := map[string]time.Time{}, 0
	throughProxy(t, &options).set(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.Method != http.MethodPost || !strings.HasSuffix(objectOf(r), "lease.json") {
			store.ServeHTTP(w, r)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		reply, arrived := httptest.NewRecorder(), time.Now()
		if store.ServeHTTP(reply, r); reply.Code == http.StatusOK {
			assert.GreaterOrEqual(t, arrived.Sub(written[objectOf(r)]), time.Second)
			written[objectOf(r)], writes = arrived, writes+1
		}
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	})
	servers := []*harness.Server{harness.Start(t, options), harness.Start(t, options)}
	harness.Exec(t, servers[0].Connect(t), "CREATE TABLE t (n INT PRIMARY KEY)")
	for turn := range 3 {
		harness.Exec(t, servers[turn%2].Connect(t), fmt.Sprintf("INSERT INTO t VALUES (%d)", turn))
	}
	assert.Equal(t, []string{"3"}, harness.Rows(t, servers[1].Connect(t), "SELECT count(*) FROM t"))
	mu.Lock()
	defer mu.Unlock()
	assert.GreaterOrEqual(t, writes, 7, "the lease changed hands twice")
}

func TestGoogleTakesLargeFilesAndNamesWhatIsWrong(t *testing.T) {
	c := startGoogle(t)
	stores, location, file := objectstore.NewStores([]objectstore.Access{c.access}), c.folder(t)+"/large", t.TempDir()+"/large"
	content := bytes.Repeat([]byte("0123456789abcdef+"), 2<<20)
	require.NoError(t, stores.UseCache(t.TempDir(), 1<<20))
	require.NoError(t, os.WriteFile(file, content, 0o600))
	require.NoError(t, stores.PutFile(t.Context(), location, file))
	r, err := stores.Open(t.Context(), location)
	require.NoError(t, err)
	defer r.Close()
	read, err := io.ReadAll(io.NewSectionReader(r, 0, r.Size()))
	require.NoError(t, err)
	assert.True(t, bytes.Equal(content, read))

	_, err = exec.Open(t.Context(), exec.Options{Warehouse: "gs://nosuch/w", Scratch: t.TempDir(), Stores: []objectstore.Access{c.access}})
	assert.ErrorContains(t, err, "NoSuchBucket")
}
