//go:build stores

package stores

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/exec"
	"deltad/objectstore"
	"deltad/test/harness"
)

// proxy stands between a server and its store. It counts requests, and can tamper with them.
type proxy struct {
	mu     sync.Mutex
	counts map[string]int
	tamper func(w http.ResponseWriter, r *http.Request, store http.Handler)
	// tidied is told of the last request of a round of housekeeping, which a server makes as it starts.
	tidied chan struct{}
}

func throughProxy(t *testing.T, options *harness.Options) *proxy {
	target, err := url.Parse(options.Stores[0].Endpoint)
	require.NoError(t, err)
	p, store := &proxy{counts: map[string]int{}, tidied: make(chan struct{}, 1)}, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: target.Scheme, Host: target.Host})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		tamper := p.tamper
		if kind := kindOf(r); kind != "lease" && kind != "heartbeat" { // which come with time, not with statements
			p.counts[r.Method+" "+kind]++
		}
		p.mu.Unlock()
		if strings.Contains(r.URL.Query().Get("prefix"), "_deltad/pending") {
			select {
			case p.tidied <- struct{}{}:
			default:
			}
		}
		if tamper == nil {
			store.ServeHTTP(w, r)
		} else {
			tamper(w, r, store)
		}
	}))
	t.Cleanup(front.Close)
	options.Stores = []objectstore.Access{options.Stores[0]}
	options.Stores[0].Endpoint = front.URL + target.Path
	return p
}

func kindOf(r *http.Request) string {
	switch name := r.URL.Path; {
	case path.Base(name) == "lease.json":
		return "lease"
	case strings.Contains(name, "/_deltad/servers/"):
		return "heartbeat"
	case r.URL.Query().Has("start-after"):
		return "end of " + path.Base(r.URL.Query().Get("prefix"))
	case r.URL.Query().Has("prefix"):
		return "list"
	case strings.Contains(name, "/_deltad/"):
		return "catalog"
	case strings.Contains(name, "/_delta_log/"):
		return "log"
	}
	return "data"
}

func (p *proxy) set(tamper func(http.ResponseWriter, *http.Request, http.Handler)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tamper = tamper
}

func (p *proxy) count(work func()) map[string]int {
	p.mu.Lock()
	p.counts = map[string]int{}
	p.mu.Unlock()
	work()
	p.mu.Lock()
	defer p.mu.Unlock()
	counts := p.counts
	p.counts = map[string]int{}
	return counts
}

// TestRequestCounts pins what a statement costs. Each request is a round trip, and a line on the bill.
func TestRequestCounts(t *testing.T) {
	onEachCloud(t, func(t *testing.T, c *cloud) {
		options := c.options(t)
		p := throughProxy(t, &options)
		start := func(options harness.Options) *harness.Server {
			server := harness.Start(t, options)
			<-p.tidied
			return server
		}
		server := start(options)
		conn := server.Connect(t)
		run := func(sql string) map[string]int { return p.count(func() { harness.Exec(t, conn, sql) }) }
		// The log of a shared table would also be listed once a second.
		harness.Exec(t, conn, "CREATE TABLE t (n INT) TBLPROPERTIES ('delta.feature.writeThroughDeltad' = 'supported')", "INSERT INTO t VALUES (1)")
		warm := map[string]int{"GET end of catalog": 1, "GET end of _delta_log": 1}
		if c.access.Account != "" {
			warm = map[string]int{"GET catalog": 1, "HEAD catalog": 1, "GET log": 1, "HEAD log": 2}
		}
		insert := map[string]int{"PUT data": 1, "PUT log": 1, "HEAD log": 1}
		for request, n := range warm {
			insert[request] += n
		}
		assert.Equal(t, insert, run("INSERT INTO t VALUES (2)"))
		assert.Equal(t, warm, run("SELECT sum(n) FROM t"), "files that the server wrote are in its cache")

		server.Stop()
		server = start(options)
		conn = server.Connect(t)
		assert.Equal(t, 2, run("SELECT sum(n) FROM t")["GET data"])
		assert.Equal(t, warm, run("SELECT sum(n) FROM t"))
		server.Stop()
		conn = start(server.Options).Connect(t)
		assert.Zero(t, run("SELECT sum(n) FROM t")["GET data"], "the cache outlives the server")
	})
}

func TestALostReplyIsSettledOrCalledUnknown(t *testing.T) {
	onEachCloud(t, func(t *testing.T, c *cloud) {
		options := c.options(t)
		p := throughProxy(t, &options)
		conn := harness.Start(t, options).Connect(t)
		harness.Exec(t, conn, "CREATE TABLE t (n INT)")
		loseReplies := func(thenGoDark bool) {
			var seen sync.Map
			p.set(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
				_, dark := seen.Load("log")
				if dark && thenGoDark {
					panic(http.ErrAbortHandler)
				}
				if r.Method == http.MethodPut {
					if _, again := seen.LoadOrStore(kindOf(r), true); !again {
						store.ServeHTTP(httptest.NewRecorder(), r)
						panic(http.ErrAbortHandler)
					}
				}
				store.ServeHTTP(w, r)
			})
		}
		loseReplies(false)
		harness.Exec(t, conn, "INSERT INTO t VALUES (1)")
		loseReplies(true)
		_, err := conn.Exec(t.Context(), "INSERT INTO t VALUES (2)")
		require.ErrorContains(t, err, "08007")
		p.set(nil)
		options.Scratch = "" // so that the files must be in the store
		assert.Equal(t, []string{"1", "2"}, harness.Rows(t, harness.Start(t, options).Connect(t), "SELECT n FROM t ORDER BY n"))
	})
}

func TestAStoreThatIgnoresConditionsIsNotWritten(t *testing.T) {
	options := startMinIO(t).options(t)
	options.Warehouse = ""
	p := throughProxy(t, &options)
	p.set(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.Header.Get("If-None-Match") != "" {
			return // 200, as if the object had been replaced
		}
		store.ServeHTTP(w, r)
	})
	conn := harness.Start(t, options).Connect(t)
	counts := p.count(func() {
		_, err := conn.Exec(t.Context(), "CREATE TABLE t (n INT) LOCATION '"+options.External+"/t'")
		assert.ErrorContains(t, err, "conditional writes")
		assert.ErrorContains(t, err, "0A000")
	})
	assert.LessOrEqual(t, counts["PUT log"], 3, "only the probe")
	_, err := conn.Exec(t.Context(), "SELECT * FROM delta.`"+options.External+"/t`")
	assert.ErrorContains(t, err, "42P01")
}

func TestAnonymousReadsOfAPublicTable(t *testing.T) {
	c := startMinIO(t)
	options := c.options(t)
	table := "delta.`" + options.External + "/t`"
	harness.Exec(t, harness.Start(t, options).Connect(t), "CREATE TABLE "+table+" AS SELECT 7 AS n")
	policy := fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":"*",
		"Action":["s3:GetObject","s3:ListBucket"],"Resource":["arn:aws:s3:::%[1]s","arn:aws:s3:::%[1]s/*"]}]}`, bucket)
	_, err := s3Client(c.access.Endpoint).PutBucketPolicy(t.Context(), &s3.PutBucketPolicyInput{Bucket: new(bucket), Policy: &policy})
	require.NoError(t, err)

	conn := harness.Start(t, harness.Options{Stores: []objectstore.Access{{Bucket: c.root, Endpoint: c.access.Endpoint, Anonymous: true}}}).Connect(t)
	harness.Exec(t, conn, "CREATE TABLE named LOCATION '"+options.External+"/t'", "CREATE TABLE copied SHALLOW CLONE named")
	assert.Equal(t, []string{"7", "7"}, harness.Rows(t, conn, "SELECT * FROM named UNION ALL SELECT * FROM copied"))
	_, err = conn.Exec(t.Context(), "INSERT INTO named VALUES (1)")
	assert.ErrorContains(t, err, "42501")
	assert.ErrorContains(t, err, options.External)
	harness.Exec(t, conn, "DROP TABLE copied, named")
}

func TestAWrongSettingIsNamedAndNoSecretIs(t *testing.T) {
	onEachCloud(t, func(t *testing.T, c *cloud) {
		wrongKey, unreachable := c.access, c.access
		wrongKey.SecretAccessKey, wrongKey.AccountKey = "d3Jvbmcga2V5", "d3Jvbmcga2V5"
		unreachable.Endpoint, unreachable.AccountKey, unreachable.SASToken = "http://127.0.0.1:"+freePort(t), "", "sig=d3Jvbmcga2V5"
		for _, test := range []struct {
			access      objectstore.Access
			root, cause string
		}{
			{c.access, strings.Replace(c.root, bucket, "nosuch", 1), "NoSuchBucket|ContainerNotFound"},
			{wrongKey, c.root, "403"},
			{unreachable, c.root, "connection refused"},
		} {
			_, err := exec.Open(t.Context(), exec.Options{Warehouse: test.root + "/w", Scratch: t.TempDir(), Stores: []objectstore.Access{test.access}})
			require.ErrorContains(t, err, test.root+"/w")
			assert.Regexp(t, test.cause, err.Error())
			assert.NotRegexp(t, "d3Jvbmcga2V5|"+secret, err.Error())
		}
	})
}
