package web_test

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"deltad/test/harness"
	"deltad/web"
)

// site is a server with its HTTP side.
type site struct {
	*harness.Server
	t    *testing.T
	conn *pgx.Conn
	url  string
	// beginStop is what a signal does.
	beginStop func()
}

func start(t *testing.T, statements ...string) *site {
	s := &site{Server: harness.Start(t, harness.Options{}), t: t}
	ctx, cancel := context.WithCancel(t.Context())
	served, err := web.Start(ctx, s.DB, web.Options{Address: "127.0.0.1:0", Version: "v1.0.0", Logger: zap.NewNop()})
	require.NoError(t, err)
	t.Cleanup(served.Close)
	s.conn, s.url, s.beginStop = s.Connect(t), served.URL(), cancel
	s.exec(statements...)
	return s
}

func (s *site) exec(statements ...string) {
	s.t.Helper()
	harness.Exec(s.t, s.conn, statements...)
}

type answer struct {
	status int
	header http.Header
	body   string
}

func fetch(t *testing.T, client *http.Client, url string, changes ...func(*http.Request)) answer {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	for _, change := range changes {
		change(request)
	}
	response, err := client.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return answer{response.StatusCode, response.Header, string(body)}
}

func (s *site) get(path string, changes ...func(*http.Request)) answer {
	s.t.Helper()
	return fetch(s.t, &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}, s.url+path, changes...)
}

func as(user, password string) func(*http.Request) {
	return func(r *http.Request) { r.SetBasicAuth(user, password) }
}

func tablePath(schema, name string) string {
	return "/table?" + url.Values{"schema": {schema}, "name": {name}}.Encode()
}

// files returns the files of a table that match a pattern.
func (s *site) files(table, pattern string) []string {
	location := harness.Rows(s.t, s.conn, "SELECT location FROM (DESCRIBE DETAIL "+table+")")[0]
	paths, err := filepath.Glob(filepath.Join(location, pattern))
	require.NoError(s.t, err)
	require.NotEmpty(s.t, paths)
	return paths
}

// addDamaged makes the tables bad_log and bad_data.
func (s *site) addDamaged() {
	s.exec("CREATE TABLE bad_log AS SELECT 1 AS n", "CREATE TABLE bad_data AS SELECT 1 AS n")
	next := strings.Replace(s.files("bad_log", "_delta_log/*0.json")[0], "0.json", "1.json", 1)
	require.NoError(s.t, os.WriteFile(next, []byte("{not json\n"), 0o600))
	require.NoError(s.t, os.Remove(s.files("bad_data", "*.parquet")[0]))
}
