package web_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLoginsAndRights(t *testing.T) {
	s := start(t, "CREATE TABLE open_one AS SELECT 'visible' AS v", "CREATE TABLE closed_one AS SELECT 'classified' AS v",
		"CREATE TABLE inbox AS SELECT 'classified' AS v", "CREATE VIEW lengths AS SELECT length(v) * 101 AS n FROM closed_one",
		"CREATE USER boss SUPERUSER PASSWORD 'pw'", "CREATE USER bi PASSWORD 'pä:ss'", "CREATE ROLE team PASSWORD 'pw'",
		"GRANT SELECT ON open_one, lengths TO bi", "GRANT INSERT ON inbox TO bi")
	anonymous := s.get("/")
	assert.Equal(t, 401, anonymous.status)
	assert.Contains(t, anonymous.header.Get("WWW-Authenticate"), "Basic")
	assert.Contains(t, anonymous.header.Get("Content-Security-Policy"), "default-src 'none'")
	for _, login := range [][2]string{{"bi", "wrong"}, {"bi", ""}, {"nobody", "pw"}, {"team", "pw"}, {"", ""}} {
		refused := s.get(tablePath("default", "open_one"), as(login[0], login[1]))
		assert.Equal(t, 401, refused.status, login)
		assert.Equal(t, anonymous.body, refused.body, login)
	}

	bi := as("bi", "pä:ss")
	assert.Contains(t, s.get("/", bi).body, "open_one")
	assert.NotContains(t, s.get("/", bi).body, "closed_one")
	assert.Contains(t, s.get(tablePath("default", "open_one"), bi).body, "visible")
	assert.Contains(t, s.get(tablePath("default", "lengths"), bi).body, "1010")
	assert.Contains(t, s.get(tablePath("default", "closed_one"), as("boss", "pw")).body, "classified")
	s.exec("REVOKE SELECT ON open_one FROM bi")
	for name, status := range map[string]int{"closed_one": 404, "missing": 404, "open_one": 404, "inbox": 403, "\x00": 400, "\xff": 400, "": 404} {
		page := s.get(tablePath("default", name), bi)
		assert.Equal(t, status, page.status, name)
		assert.NotRegexp(t, "classified|visible", page.body)
	}
	assert.Equal(t, 405, s.get("/", bi, func(r *http.Request) { r.Method = http.MethodPost }).status)

	s.exec("CREATE CATALOG other", "CREATE TABLE other.default.far (n INT)", "GRANT SELECT ON CATALOG other TO bi", "REVOKE USAGE ON CATALOG workspace FROM PUBLIC")
	assert.Contains(t, s.get("/", bi).body, "Another catalog")
	assert.Contains(t, s.get("/?catalog=other", bi).body, ">far<")
	assert.Equal(t, 200, s.get(tablePath("default", "far")+"&catalog=other", bi).status)
}

func TestRowSecurityOnTheWeb(t *testing.T) {
	s := start(t, "CREATE TABLE t (who TEXT, v TEXT) PARTITIONED BY (who)", "INSERT INTO t VALUES ('bi', 'visible'), ('classified', 'classified')",
		"UPDATE t SET v = 'x' WHERE v = 'classified'", "CREATE USER boss SUPERUSER PASSWORD 'pw'", "CREATE USER bi PASSWORD 'pw'", "GRANT SELECT ON t TO bi",
		"ALTER TABLE t ENABLE ROW LEVEL SECURITY", "CREATE POLICY p ON t USING (who = current_user)")
	page := s.get(tablePath("default", "t"), as("bi", "pw"))
	assert.Equal(t, 200, page.status)
	assert.Contains(t, page.body, "visible")
	assert.NotContains(t, page.body, "classified")
	assert.NotContains(t, s.get("/", as("bi", "pw")).body, "0 B")

	token := s.token("a FOR bi")
	table := s.unity(token, "GET /tables/workspace.default.t")
	assert.NotContains(t, table.body, s.Warehouse)
	assert.Equal(t, "403 PERMISSION_DENIED", s.unity(token, borrowing(table.ID, "READ")).refusal())
}

func TestNoSecretOnAPage(t *testing.T) {
	s := start(t, "CREATE TABLE t (n INT) TBLPROPERTIES ('fs.s3a.secret.key' = 'hunter2', 'team' = 'sales')",
		"ALTER TABLE t SET TBLPROPERTIES ('source' = 'postgres://etl:hunter2@db/x', 'api_token' = 'hunter2')")
	body := s.get(tablePath("default", "t")).body
	assert.NotContains(t, body, "hunter2")
	assert.Contains(t, body, "sales")
	assert.Contains(t, body, "SET TBLPROPERTIES")
}

func TestDerivedTablesOnPagesAndInTheAPI(t *testing.T) {
	s := start(t, "CREATE TABLE t AS SELECT 7 AS n", "CREATE MATERIALIZED VIEW m AS SELECT sum(n) * 101 AS total FROM t",
		"CREATE STREAMING TABLE s SCHEDULE EVERY 1 DAY AS SELECT * FROM STREAM(t)")
	list := s.get("/").body
	assert.Equal(t, 3, strings.Count(list, `href="table?`))
	assert.Contains(t, list, "materialized view")
	assert.Regexp(t, `(?s)materialized view.*FROM t</pre>.*total.*707.*History`, s.get(tablePath("default", "m")).body)
	assert.Regexp(t, `(?s)streaming table.*SCHEDULE EVERY 1 DAY`, s.get(tablePath("default", "s")).body)
	tables := s.unity("", "GET /tables?catalog_name=workspace&schema_name=default").Tables
	assert.Equal(t, []string{"m", "s", "t"}, namesOf(tables))
	assert.Equal(t, []string{"MATERIALIZED_VIEW", "STREAMING_TABLE"}, []string{tables[0].Type, tables[1].Type})
}

func TestAdvice(t *testing.T) {
	s := start(t, "CREATE TABLE t (p INT, n INT) PARTITIONED BY (p)")
	assert.Contains(t, s.get(tablePath("default", "t")).body, "no data files")
	s.exec("INSERT INTO t VALUES (1, 1), (2, 2)", "INSERT INTO t VALUES (1, 3)", "INSERT INTO t VALUES (1, 4)")
	assert.Regexp(t, `(?s)4 files to 2</b>, by rewriting 3 files.*VACUUM has nothing`, s.get(tablePath("default", "t")).body)
	s.exec("OPTIMIZE t")
	assert.Regexp(t, `(?s)OPTIMIZE has nothing.*free nothing now.*\(3 files\) once`, s.get(tablePath("default", "t")).body)
	s.exec("ALTER TABLE t SET TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 0 seconds')")
	assert.Contains(t, s.get(tablePath("default", "t")).body, "now</b> (3 files)")
	s.exec("VACUUM t")
	assert.Contains(t, s.get(tablePath("default", "t")).body, "VACUUM has nothing")
}

func TestDamagedTables(t *testing.T) {
	s := start(t)
	s.addDamaged()
	assert.Equal(t, 1, strings.Count(s.get("/").body, "cannot be read"))
	assert.Contains(t, s.get(tablePath("default", "bad_log")).body, "It cannot be read")
	assert.Regexp(t, `(?s)Sample rows</h2>\s*<p class="problem">.*CREATE TABLE AS SELECT`, s.get(tablePath("default", "bad_data")).body)
}

func TestTheListHasPagesAndAFilter(t *testing.T) {
	s := start(t)
	for i := range 52 {
		s.exec(fmt.Sprintf("CREATE VIEW v%02d AS SELECT 1 AS n", i))
	}
	for path, want := range map[string]int{"/": 50, "/?page=2": 2, "/?page=-1": 50, "/?page=99999999999": 0, "/?q=V1": 10, "/?q=%25'": 0} {
		page := s.get(path)
		assert.Equal(t, 200, page.status, path)
		assert.Equal(t, want, strings.Count(page.body, `href="table?`), path)
		assert.Equal(t, want == 50, strings.Contains(page.body, `rel="next"`), path)
	}
}
