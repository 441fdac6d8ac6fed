package web_test

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

// unityAnswer has the parts of any answer that the tests look at.
type unityAnswer struct {
	answer
	Name     string        `json:"name"`
	Type     string        `json:"table_type"`
	Error    string        `json:"error_code"`
	ID       string        `json:"table_id"`
	Location string        `json:"storage_location"`
	Next     string        `json:"next_page_token"`
	Tables   []unityAnswer `json:"tables"`
	Columns  []unityAnswer `json:"columns"`
}

func (a unityAnswer) refusal() string { return fmt.Sprint(a.status, " ", a.Error) }

func namesOf(answers []unityAnswer) (names []string) {
	for _, a := range answers {
		names = append(names, a.Name)
	}
	return names
}

// unity sends a request, which is a method, a path and perhaps a body.
func (s *site) unity(token, request string, changes ...func(*http.Request)) (a unityAnswer) {
	s.t.Helper()
	parts := append(strings.SplitN(request, " ", 3), "")
	a.answer = s.get("/api/2.1/unity-catalog"+parts[1], append(changes, func(r *http.Request) {
		r.Method, r.Body = parts[0], io.NopCloser(strings.NewReader(parts[2]))
		r.Header.Set("Authorization", "Bearer "+token)
	})...)
	require.NoError(s.t, json.Unmarshal([]byte(a.body), &a), a.body)
	return a
}

func (s *site) token(clauses string) string {
	secret, _, _ := strings.Cut(harness.Rows(s.t, s.conn, "CREATE TOKEN "+clauses)[0], "|")
	return secret
}

func borrowing(id, operation string) string {
	return fmt.Sprintf(`POST /temporary-table-credentials {"table_id": %q, "operation": %q}`, id, operation)
}

func registering(name, location, more string) string {
	return fmt.Sprintf(`POST /tables {"catalog_name": "workspace", "schema_name": "default", "name": %q, "table_type": "EXTERNAL", "storage_location": %q %s}`, name, location, more)
}

func TestUnityErrors(t *testing.T) {
	s := start(t, "CREATE TABLE t (n INT)", "CREATE SEQUENCE q")
	for request, want := range map[string]string{
		"GET /catalogs/postgres":                 "404 CATALOG_NOT_FOUND",
		"GET /tables/no.default.t":               "404 CATALOG_NOT_FOUND",
		"GET /schemas/workspace.no":              "404 SCHEMA_NOT_FOUND",
		"GET /tables/workspace.default.q":        "404 TABLE_NOT_FOUND",
		"GET /tables/default.t":                  "400 INVALID_ARGUMENT",
		"GET /tables":                            "400 INVALID_ARGUMENT",
		"GET /catalogs?max_results=-1":           "400 INVALID_ARGUMENT",
		"GET /catalogs?page_token=x":             "400 INVALID_ARGUMENT",
		"POST /tables {":                         "400 INVALID_ARGUMENT",
		"POST /catalogs {}":                      "501 UNIMPLEMENTED",
		"DELETE /tables/workspace.default.t":     "400 INVALID_ARGUMENT",
		borrowing("x", "READ"):                   "404 TABLE_NOT_FOUND",
		registering("t", s.External+"/t", ""):    "400 TABLE_ALREADY_EXISTS",
		registering("u", s.External+"/u", ""):    "400 INVALID_ARGUMENT",
		registering("u", s.External+"/../u", ""): "403 PERMISSION_DENIED",
	} {
		assert.Equal(t, want, s.unity("", request).refusal(), request)
	}
	crossSite := func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "cross-site") }
	assert.Equal(t, "403 PERMISSION_DENIED", s.unity("", registering("u", s.External+"/u", ""), crossSite).refusal())
}

func TestUnityPagesAndOddNames(t *testing.T) {
	s := start(t, "CREATE TABLE a (n INT)", `CREATE TABLE "b.c/d e" (n INT)`, "CREATE VIEW e AS SELECT NULL AS n", "CREATE TABLE f (n INT)")
	const list = "GET /tables?catalog_name=workspace&schema_name=public&max_results=2&page_token="
	first := s.unity("", list)
	assert.Equal(t, []string{"a", "b.c/d e"}, namesOf(first.Tables))
	s.exec("DROP TABLE a")
	second := s.unity("", list+first.Next)
	assert.Equal(t, []string{"e", "f"}, namesOf(second.Tables))
	assert.Empty(t, second.Next)
	assert.Equal(t, first.Tables[1].ID, s.unity("", "GET /tables/"+url.PathEscape("workspace.default.`b.c/d e`")).ID)
}

func TestUnityRegistersAndDrops(t *testing.T) {
	s := start(t)
	folder := s.External + "/a b"
	s.exec("CREATE TABLE made (id BIGINT GENERATED ALWAYS AS IDENTITY, tag VARCHAR(5)) LOCATION '"+folder+"'", "INSERT INTO made (tag) VALUES ('x')")
	location := s.unity("", "GET /tables/workspace.default.made").Location
	assert.Equal(t, 200, s.unity("", "DELETE /tables/workspace.default.made").status)

	const columns = `, "comment": "found", "properties": {"k": "v"}, "columns": [{"name": "id", "type_text": "bigint"}, {"name": "tag", "type_text": %q}]`
	assert.Equal(t, "400 INVALID_ARGUMENT", s.unity("", registering("again", location, fmt.Sprintf(columns, "int"))).refusal())
	registered := s.unity("", registering("again", location, fmt.Sprintf(columns, "string")))
	assert.Equal(t, location, registered.Location, registered.body)
	assert.Equal(t, []string{"1|x"}, harness.Rows(t, s.conn, "SELECT * FROM again"))
	assert.Equal(t, []string{"found|v"}, harness.Rows(t, s.conn, "SELECT description, properties['k'] FROM (DESCRIBE DETAIL again)"))

	assert.Equal(t, 200, s.unity("", registering("fresh", s.External+"/fresh", fmt.Sprintf(columns, "date"))).status)
	s.exec("INSERT INTO fresh VALUES (1, '2026-01-02')")
}

func TestUnityHasTheRightsOfSQL(t *testing.T) {
	s := start(t, "CREATE USER boss SUPERUSER PASSWORD 'pw'", "CREATE USER ann", "CREATE SCHEMA closed",
		"CREATE TABLE whole (n INT)", "CREATE TABLE part (n INT, pay INT) TBLPROPERTIES ('copy' = 'elsewhere')", "CREATE TABLE hidden (n INT)",
		"GRANT SELECT ON whole TO ann", "GRANT SELECT (n) ON part TO ann")
	s.exec("CREATE TABLE outside (n INT) LOCATION '"+s.External+"/o'", "CREATE VIEW v AS SELECT * FROM delta.`"+s.External+"/o`", "GRANT SELECT ON v TO ann",
		"GRANT INSERT ON outside TO ann")
	ann, boss := s.token("a FOR ann"), s.token("b FOR boss")

	listed := s.unity(ann, "GET /tables?catalog_name=workspace&schema_name=default")
	require.Equal(t, []string{"outside", "part", "v", "whole"}, namesOf(listed.Tables))
	assert.Equal(t, []string{"n"}, namesOf(listed.Tables[1].Columns))
	assert.NotContains(t, listed.body, s.External)
	assert.NotContains(t, listed.body, "elsewhere")
	for _, table := range listed.Tables[:3] {
		assert.Empty(t, table.Location)
	}
	whole := listed.Tables[3]
	assert.Contains(t, whole.Location, "file://"+s.Warehouse)
	assert.Equal(t, 200, s.unity(ann, borrowing(whole.ID, "READ")).status)
	for _, request := range []string{
		borrowing(listed.Tables[0].ID, "READ"), borrowing(listed.Tables[1].ID, "READ"), borrowing(listed.Tables[2].ID, "READ"), borrowing(whole.ID, "READ_WRITE"),
		borrowing(s.unity(boss, "GET /tables/workspace.default.hidden").ID, "READ"), "GET /tables/workspace.default.hidden", "GET /schemas/workspace.closed",
		"GET /tables?catalog_name=workspace&schema_name=closed", "DELETE /tables/workspace.default.outside", registering("mine", s.External+"/o", ""),
	} {
		assert.Equal(t, "403 PERMISSION_DENIED", s.unity(ann, request).refusal(), request)
	}
}

func TestTokensEnd(t *testing.T) {
	s := start(t, "CREATE USER boss SUPERUSER PASSWORD 'pw'")
	status := func(token string) int { return s.unity(token, "GET /catalogs").status }
	assert.Equal(t, "401 UNAUTHENTICATED", s.unity("", "GET /catalogs").refusal())
	for _, end := range []string{"DROP TOKEN t FOR ann", "ALTER USER ann NOLOGIN", "ALTER USER ann VALID UNTIL '2020-01-01'", "DROP USER ann; CREATE USER ann"} {
		s.exec("CREATE USER ann")
		token := s.token("t FOR ann")
		assert.Equal(t, 200, status(token))
		s.exec(end)
		assert.Equal(t, 401, status(token), end)
		s.exec("DROP USER ann")
	}
	brief := s.token("t FOR boss VALID FOR '10 milliseconds'")
	time.Sleep(20 * time.Millisecond)
	assert.Equal(t, 401, status(brief))

	secret, warehouse := s.token("t FOR boss"), os.DirFS(filepath.Join(s.Warehouse, "_deltad", "catalog"))
	records, err := fs.Glob(warehouse, "*.json")
	require.NoError(t, err)
	require.NotEmpty(t, records)
	for _, name := range records {
		data, err := fs.ReadFile(warehouse, name)
		require.NoError(t, err)
		assert.NotContains(t, string(data), secret)
	}
}
