package integration

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

// team is a server with a user for each level of rights, from least to most, and what they have rights on.
type team struct {
	*harness.Server
	nobody, reader, writer, owner, admin *pgx.Conn
}

func newTeam(t *testing.T) *team {
	server := harness.Start(t, harness.Options{})
	harness.Exec(t, server.Connect(t), "CREATE USER admin SUPERUSER PASSWORD 'admin'")
	login := func(name string) *pgx.Conn { return server.ConnectAs(t, name, name) }
	m := &team{Server: server, admin: login("admin")}
	for _, name := range []string{"nobody", "reader", "writer", "owner"} {
		harness.Exec(t, m.admin, fmt.Sprintf("CREATE USER %s PASSWORD '%[1]s'", name))
	}
	m.nobody, m.reader, m.writer, m.owner = login("nobody"), login("reader"), login("writer"), login("owner")
	harness.Exec(t, m.admin, "GRANT CREATE ON CATALOG workspace TO owner", "GRANT CREATE ON SCHEMA default TO owner", "CREATE ROLE readers", "GRANT readers TO reader, writer")
	harness.Exec(t, m.owner, "CREATE TABLE t (id INT PRIMARY KEY, p INT) PARTITIONED BY (p) TBLPROPERTIES ('delta.enableChangeDataFeed' = true)",
		"INSERT INTO t VALUES (1, 1)", "CREATE VIEW v AS SELECT * FROM t", "CREATE SCHEMA s", "CREATE TABLE s.u (id INT)",
		"GRANT SELECT ON t, v TO readers", "GRANT MODIFY ON t TO writer")
	return m
}

func codeOf(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	} else if err != nil {
		return err.Error()
	}
	return ""
}

func try(t *testing.T, conn *pgx.Conn, sql string) string {
	_, err := conn.Exec(t.Context(), sql)
	return codeOf(err)
}

const denied = "42501"

func TestEveryStatementAsEveryUser(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	path := harness.Rows(t, m.admin, "SELECT location FROM (DESCRIBE DETAIL t)")[0]
	require.NoError(t, os.WriteFile(m.External+"/a.csv", []byte("id,p\n7,7\n"), 0o600))
	writeParquet(t, m.External+"/plain/a.parquet", struct{ N int64 }{1})
	harness.Exec(t, m.admin, "CREATE TABLE outer_t (n INT) LOCATION '"+m.External+"/outer'", "ALTER TABLE outer_t OWNER TO owner")
	harness.Exec(t, m.owner, "CREATE INDEX by_p ON t (p)")
	const nobody, reader, writer, owner, admin = 0, 1, 2, 3, 4
	statements := [...][]string{
		nobody: {
			"SELECT 1", "SET TimeZone = 'UTC'", "SHOW ALL", "SHOW TABLES", "SHOW GRANTS ON t", "SHOW USERS", "USE default", "SELECT * FROM pg_class",
			"CREATE TEMP TABLE mine AS SELECT 1 AS n; UPDATE mine SET n = 2; DROP TABLE mine", "CREATE TEMP VIEW mine AS SELECT 1; SELECT * FROM mine",
			"ALTER USER CURRENT_USER PASSWORD 'other'", "DESCRIBE SCHEMA default", "SELECT pg_cancel_backend(0)",
		},
		reader: {
			"SELECT * FROM t", "SELECT count(*) FROM t", "TABLE v", "SELECT * FROM t VERSION AS OF 0", "SELECT * FROM t@v0", "SELECT * FROM table_changes('t', 0)",
			"SELECT (SELECT max(id) FROM t)", "WITH w AS (SELECT * FROM t) SELECT 1 FROM w", "SELECT * FROM IDENTIFIER('t')", "SELECT * FROM (DESCRIBE HISTORY t)",
			"DESCRIBE t", "DESCRIBE v", "DESCRIBE DETAIL t", "DESCRIBE FILE SIZES t", "DESCRIBE QUERY SELECT * FROM t", "SHOW COLUMNS IN t", "SHOW PARTITIONS t", "SHOW TBLPROPERTIES t",
			"SHOW CREATE TABLE t", "SHOW CREATE TABLE v", "EXPLAIN SELECT * FROM t", "EXPLAIN ANALYZE TABLE v", "ANALYZE t", "CACHE TABLE t",
			"COPY t TO STDOUT", "COPY (SELECT * FROM v) TO STDOUT", "DECLARE c CURSOR FOR TABLE t; FETCH c", "PREPARE q AS TABLE t; EXECUTE q; DEALLOCATE q",
			"LOCK TABLE t IN ACCESS SHARE MODE", "CREATE TEMP TABLE copy AS TABLE t", "CREATE TEMP TABLE copy DEEP CLONE t", "CREATE TEMP TABLE copy (LIKE t)",
			"CREATE TEMP VIEW peek AS TABLE t", "CREATE TEMP TABLE mine (id INT, p INT); INSERT INTO mine TABLE t",
			"CREATE TEMP TABLE mine (id INT); MERGE INTO mine USING t ON mine.id = t.id WHEN MATCHED THEN DELETE",
		},
		writer: {
			"INSERT INTO t VALUES (2, 2) RETURNING *", "INSERT INTO t VALUES (1, 2) ON CONFLICT (id) DO UPDATE SET p = 3", "INSERT OVERWRITE t VALUES (3, 3)",
			"INSERT INTO t REPLACE WHERE p = 1 VALUES (4, 1)", "UPDATE t SET p = 2", "DELETE FROM t WHERE id = 1", "TRUNCATE t", "EXPLAIN DELETE FROM t",
			"MERGE INTO t USING (SELECT 5 AS id) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)", "COPY t FROM STDIN",
			"SELECT * FROM t FOR UPDATE", "LOCK TABLE t", "OPTIMIZE t", "REORG TABLE t APPLY (PURGE)", "PREPARE w AS DELETE FROM t; EXECUTE w; DEALLOCATE w",
			"WITH w AS (DELETE FROM t) SELECT 1", "WITH w AS (UPDATE t SET p = 2 RETURNING id) TABLE w",
		},
		owner: {
			"ALTER TABLE t ADD COLUMN n INT", "ALTER TABLE t ADD CONSTRAINT c CHECK (id > 0)", "ALTER TABLE t SET TBLPROPERTIES (a = 'b')", "ALTER TABLE t RENAME TO w",
			"ALTER TABLE t SET SCHEMA s", "INSERT WITH SCHEMA EVOLUTION INTO t BY NAME SELECT 9 AS id, 1 AS more", "COMMENT ON TABLE t IS 'x'", "COMMENT ON VIEW v IS 'x'",
			"COMMENT ON COLUMN v.id IS 'x'", "COMMENT ON SCHEMA s IS 'x'", "CREATE INDEX ON t (p)", "CREATE UNIQUE INDEX ON t (p)", "RESTORE t TO VERSION AS OF 0",
			"DROP INDEX by_p", "ALTER INDEX by_p RENAME TO w", "ALTER INDEX t_pkey RENAME TO w",
			"VACUUM t DRY RUN", "FSCK REPAIR TABLE t", "DROP TABLE t", "DROP VIEW v", "DROP SCHEMA s CASCADE", "CREATE OR REPLACE TABLE t (n INT)",
			"CREATE OR REPLACE VIEW v AS SELECT 1", "ALTER VIEW v AS SELECT 1", "CREATE TABLE w (n INT)", "SELECT 1 AS n INTO w", "CREATE TABLE w SHALLOW CLONE t",
			"CREATE VIEW w AS SELECT 1", "CREATE SCHEMA z", "ALTER SCHEMA s RENAME TO z", "TABLE s.u", "USE s", "DESCRIBE SCHEMA s", "GRANT SELECT ON t TO nobody",
			"REVOKE ALL ON t FROM writer", "GRANT ALL ON SCHEMA s TO nobody", "GRANT SELECT ON ALL TABLES IN SCHEMA s TO nobody", "ALTER TABLE t OWNER TO CURRENT_USER",
		},
		admin: {
			"SELECT * FROM delta.`$PATH`", "DESCRIBE HISTORY '$PATH'", "DELETE FROM delta.`$PATH`", "SELECT * FROM table_changes_by_path('$PATH', 0)",
			"SELECT * FROM parquet.`$EXT/plain`", "SELECT * FROM csv.`$EXT/a.csv`", "SELECT * FROM read_files('$EXT/a.csv')",
			"COPY INTO t FROM '$EXT/a.csv' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')", "CONVERT TO DELTA parquet.`$EXT/plain`",
			"CREATE TABLE w (n INT) LOCATION '$EXT/w'", "CREATE TABLE delta.`$EXT/w` (n INT)", "CREATE TEMP TABLE w CLONE delta.`$PATH`",
			"ALTER TABLE outer_t SET LOCATION '$EXT/outer'", "CREATE CATALOG c", "COMMENT ON DATABASE workspace IS 'x'", "GRANT CREATE ON SCHEMA default TO nobody", "ALTER TABLE t OWNER TO admin",
			"CREATE USER x", "ALTER USER CURRENT_USER SUPERUSER", "ALTER USER admin PASSWORD 'x'", "DROP ROLE readers", "GRANT owner TO nobody", "REVOKE readers FROM reader",
			fmt.Sprintf("SELECT pg_cancel_backend(%d)", m.ConnectAs(t, "admin", "admin").PgConn().PID()),
		},
	}
	for level, conn := range []*pgx.Conn{m.nobody, m.reader, m.writer, m.owner, m.admin} {
		for least, list := range statements {
			for _, sql := range list {
				sql = strings.NewReplacer("$PATH", path, "$EXT", m.External).Replace(sql)
				harness.Exec(t, conn, "BEGIN")
				var err error
				if strings.HasSuffix(sql, "STDIN") {
					_, err = conn.PgConn().CopyFrom(t.Context(), strings.NewReader("8\t8\n"), sql)
				} else {
					_, err = conn.Exec(t.Context(), sql)
				}
				harness.Exec(t, conn, "ROLLBACK")
				assert.Equal(t, map[bool]string{true: denied}[level < least], codeOf(err), "%s: %s: %v", conn.Config().User, sql, err)
			}
		}
	}
}

func TestGrantsReachWhatTheySay(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	can := func(conn *pgx.Conn, sql string, want bool) {
		t.Helper()
		assert.Equal(t, map[bool]string{false: denied}[want], try(t, conn, sql), sql)
	}
	harness.Exec(t, m.owner, "GRANT SELECT ON ALL TABLES IN SCHEMA s TO reader")
	can(m.reader, "TABLE s.u", false) // it lacks USAGE
	harness.Exec(t, m.owner, "GRANT USAGE ON SCHEMA s TO reader", "GRANT SELECT ON SCHEMA s TO nobody", "CREATE TABLE s.later (n INT)",
		"CREATE OR REPLACE TABLE s.u (other INT)", "ALTER TABLE s.u RENAME TO renamed")
	can(m.reader, "TABLE s.renamed", true)
	can(m.reader, "TABLE s.later", false)
	can(m.nobody, "TABLE s.later", true)
	can(m.nobody, "INSERT INTO s.later VALUES (1)", false)
	harness.Exec(t, m.owner, "REVOKE USAGE ON SCHEMA s FROM nobody", "DROP TABLE s.renamed", "CREATE TABLE s.renamed (n INT)")
	can(m.nobody, "TABLE s.later", false)
	can(m.reader, "TABLE s.renamed", false)

	harness.Exec(t, m.owner, "GRANT INSERT ON t TO nobody")
	can(m.nobody, "INSERT INTO t VALUES (5, 5)", true)
	for _, sql := range []string{"INSERT INTO t VALUES (6, 6) RETURNING id", "INSERT INTO t SELECT id + 9, p FROM t", "INSERT OVERWRITE t VALUES (1, 1)",
		"INSERT INTO t VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET p = 0"} {
		can(m.nobody, sql, false)
	}

	_, err := m.reader.Prepare(t.Context(), "kept", "SELECT * FROM t")
	require.NoError(t, err)
	harness.Exec(t, m.reader, "PREPARE q AS TABLE t", "BEGIN ISOLATION LEVEL REPEATABLE READ", "TABLE t")
	harness.Exec(t, m.owner, "REVOKE SELECT ON t FROM readers")
	can(m.reader, "TABLE t", false)
	harness.Exec(t, m.reader, "ROLLBACK")
	can(m.reader, "kept", false)
	can(m.reader, "EXECUTE q", false)
	can(m.reader, "TABLE v", true) // with its owner's rights

	harness.Exec(t, m.admin, "CREATE TABLE secret (n INT)", "CREATE VIEW s.admins AS SELECT 1", "GRANT SELECT ON secret TO owner")
	harness.Exec(t, m.owner, "CREATE OR REPLACE VIEW s.admins AS TABLE secret", "TABLE s.admins")
	harness.Exec(t, m.admin, "REVOKE SELECT ON secret FROM owner")
	can(m.owner, "TABLE s.admins", false)

	harness.Exec(t, m.admin, "GRANT SELECT ON CATALOG workspace TO writer")
	can(m.writer, "TABLE secret; TABLE s.later", true)
	assert.Equal(t, "2BP01", try(t, m.admin, "DROP USER owner"))
	harness.Exec(t, m.admin, "DROP USER writer")
	can(m.writer, "TABLE secret", false)
	harness.Exec(t, m.admin, "CREATE USER writer PASSWORD 'writer'", "REVOKE CONNECT ON DATABASE workspace FROM PUBLIC")
	_, err = pgx.Connect(t.Context(), m.URLAs("writer", "writer"))
	assert.Equal(t, denied, codeOf(err))
}

func TestAReaderCannotHoldUpWriters(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	path := "delta.`" + m.External + "/bare`"
	harness.Exec(t, m.admin, "CREATE TABLE "+path+" AS SELECT 1 AS id", "CREATE VIEW bare AS SELECT * FROM "+path, "GRANT SELECT ON bare TO reader", "SET lock_timeout = '5s'")
	harness.Exec(t, m.reader, "BEGIN", "SAVEPOINT s") // locks outlast a rollback to it
	for sql, want := range map[string]string{
		"CREATE TEMP TABLE c SHALLOW CLONE t": "42P16", "CREATE TABLE c SHALLOW CLONE t": denied, "SELECT * FROM v FOR UPDATE": denied, "SELECT * FROM bare FOR UPDATE": denied,
	} {
		assert.Equal(t, want, try(t, m.reader, sql), sql)
		harness.Exec(t, m.reader, "ROLLBACK TO s")
	}
	harness.Exec(t, m.admin, "DELETE FROM t", "SELECT * FROM bare FOR UPDATE", "DELETE FROM "+path)
}

func TestAMemberOfAnAdminCannotReadAsOneThroughAView(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	harness.Exec(t, m.admin, "CREATE ROLE boss SUPERUSER", "GRANT boss TO owner", "CREATE TABLE secret (n INT)", "CREATE VIEW theirs AS SELECT 1 AS n", "ALTER VIEW theirs OWNER TO boss")
	// Once the decoy is dropped, its name means the admin's table.
	harness.Exec(t, m.owner, "SET search_path = s, public", "CREATE TABLE secret (n INT) USING DELTA", "CREATE VIEW mine AS TABLE secret",
		"CREATE OR REPLACE VIEW public.theirs AS TABLE secret", "ALTER TABLE secret OWNER TO boss", "DROP TABLE s.secret")
	for _, sql := range []string{"ALTER VIEW mine OWNER TO boss", "ALTER TABLE mine OWNER TO boss", "TABLE mine", "TABLE theirs"} {
		assert.Equal(t, denied, try(t, m.owner, sql), sql)
	}
}

func TestTheCatalogTellsTheTruthAboutRights(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	for conn, want := range map[*pgx.Conn]string{m.nobody: "f|f|f|f|f|f|t|f|off", m.reader: "t|f|t|t|f|f|t|t|off", m.writer: "t|t|t|t|f|f|t|t|off", m.owner: "t|t|t|t|t|t|t|f|off", m.admin: "t|t|t|t|t|t|t|t|on"} {
		assert.Equal(t, []string{want}, harness.Rows(t, conn, `SELECT has_table_privilege('t', 'select'), has_table_privilege('t', 'UPDATE'),
			has_table_privilege('t', 'delete, select'), has_column_privilege('t', 'id', 'select'), has_schema_privilege('s', 'usage'),
			has_database_privilege('workspace', 'create'), has_table_privilege('pg_class', 'select'), pg_has_role('readers', 'member'),
			current_setting('is_superuser')`), conn.Config().User)
	}
	assert.Equal(t, []string{"t|f|f|t"}, harness.Rows(t, m.nobody, `SELECT has_table_privilege('writer', 't', 'insert'), has_table_privilege('reader', 't', 'insert'),
		has_table_privilege('public', 't', 'select'), has_schema_privilege('nobody', 'public', 'usage')`))
	assert.Equal(t, "42704", try(t, m.nobody, "SELECT has_table_privilege('stranger', 't', 'select')"))

	const listed = "SELECT table_name FROM information_schema.tables WHERE table_schema IN ('default', 's') ORDER BY 1"
	assert.Empty(t, harness.Rows(t, m.nobody, listed))
	assert.Empty(t, harness.Rows(t, m.nobody, "SHOW TABLES"))
	assert.Equal(t, []string{"t", "v"}, harness.Rows(t, m.reader, listed))
	assert.Equal(t, []string{"readers|SELECT|TABLE|workspace.default.t", "writer|INSERT|TABLE|workspace.default.t", "writer|UPDATE|TABLE|workspace.default.t",
		"writer|DELETE|TABLE|workspace.default.t"}, harness.Rows(t, m.owner, "SHOW GRANTS ON TABLE t"))
	assert.Equal(t, []string{"readers|SELECT|TABLE|workspace.default.t"}, harness.Rows(t, m.reader, "SHOW GRANTS ON t"))
	assert.Equal(t, []string{"{owner=arwdDxt/owner,readers=r/owner,writer=awd/owner}"}, harness.Rows(t, m.reader, "SELECT relacl FROM pg_class WHERE relname = 't'"))
	assert.Equal(t, []string{"admin|t|t", "reader|f|t", "readers|f|f"},
		harness.Rows(t, m.reader, "SELECT rolname, rolsuper, rolcanlogin FROM pg_roles WHERE rolname ~ '^(admin|read)' ORDER BY 1"))

	harness.Exec(t, m.owner, "ALTER USER owner WITH PASSWORD 'hunter2' /* new */")
	const activity = "SELECT query FROM pg_stat_activity WHERE usename = 'owner'"
	assert.Equal(t, []string{"ALTER USER owner WITH PASSWORD '********'"}, harness.Rows(t, m.admin, activity))
	assert.Equal(t, []string{"<insufficient privilege>"}, harness.Rows(t, m.reader, activity))
	assert.Empty(t, harness.Holders(t, m.Warehouse, "hunter2"))
}

func TestLogins(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	trusted := server.Connect(t)
	harness.Exec(t, trusted, "CREATE TABLE t AS SELECT 1 AS n", "CREATE VIEW early AS TABLE t")
	assert.Equal(t, "55000", try(t, trusted, "CREATE USER bi PASSWORD 'x'"), "it would lock every admin out")
	harness.Exec(t, trusted, "CREATE USER root SUPERUSER PASSWORD 'ⅸ é'", "CREATE USER bi PASSWORD 'x'", "CREATE USER idle", "CREATE ROLE crew PASSWORD 'x'",
		// The verifier is that of RFC 7677's example.
		"CREATE USER hashed PASSWORD 'SCRAM-SHA-256$4096:W22ZaJ0SNY7soEsUEjb6gQ==$WG5d8oPm3OtcPnkdi4Uo7BkeZkBFzpcXkuLmtbsT4qY=:wfPLwcE6nTWhTAmQ7tl2KeoiWGPlZqQxSrmfPwDl2dU='",
		"GRANT SELECT ON early TO bi")
	for range 120 { // past a checkpoint of the catalog
		harness.Exec(t, trusted, "GRANT crew TO bi")
	}
	server.Stop()
	server = harness.Start(t, server.Options)
	server.ConnectAs(t, "hashed", "pencil")
	assert.Equal(t, []string{"1"}, harness.Rows(t, server.ConnectAs(t, "bi", "x"), "TABLE early"))
	for _, user := range []string{"root", "Bi", "stranger", "idle", "crew"} {
		conn, err := pgx.Connect(t.Context(), server.URLAs(user, "x"))
		if !assert.Error(t, err, user) {
			_ = conn.Close(context.WithoutCancel(t.Context()))
		}
		assert.ErrorContains(t, err, fmt.Sprintf(`FATAL: password authentication failed for user %q (SQLSTATE 28P01)`, user))
	}
	harness.Exec(t, server.ConnectAs(t, "bi", "x"), "ALTER USER bi PASSWORD 'y'")
	assert.Equal(t, denied, try(t, server.ConnectAs(t, "bi", "y"), "TABLE t"))
}

func TestRolesKeepTheirRules(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	for sql, want := range map[string]string{
		"ALTER USER admin NOSUPERUSER": "55000", "ALTER USER admin PASSWORD NULL": "55000", "DROP USER admin": "55006", "CREATE USER reader": "42710",
		"CREATE USER IF NOT EXISTS reader": "", "DROP ROLE IF EXISTS ghost": "", "DROP ROLE ghost": "42704", "GRANT SELECT ON t TO ghost": "42704",
		"GRANT reader TO readers": "42P17", "CREATE ROLE public": "42P17", "GRANT CREATE ON t TO reader": "0LP01", "GRANT SELECT (ghost) ON t TO reader": "42703",
		"GRANT SELECT ON t TO PUBLIC WITH GRANT OPTION": "0LP01", "CREATE USER x CREATEROLE": "0A000", "GRANT DELETE (id) ON t TO reader": "0LP01",
		"GRANT SELECT ON ANY FILE TO reader": "0A000", "GRANT readers TO nobody WITH INHERIT FALSE": "0A000", "ALTER TABLE t OWNER TO ghost": "42704",
		"CREATE ROLE free WITH LOGIN CONNECTION LIMIT -1 VALID UNTIL 'infinity' PASSWORD 'x'": "", "CREATE USER x CONNECTION LIMIT 1": "0A000",
		"CREATE USER x VALID UNTIL 'soon'": "22007",
	} {
		assert.Equal(t, want, try(t, m.admin, sql), sql)
	}
	for _, sql := range []string{"CREATE USER x PASSWORD hunter2", "CREATE USER x 'hunter2'", "ALTER USER reader IDENTIFIED BY 'hunter2'"} {
		_, err := m.admin.Exec(t.Context(), sql)
		require.Equal(t, "42601", codeOf(err))
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestADroppedUsersSessionNeverRegainsRights(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	other := harness.Start(t, m.Options)
	harness.Exec(t, m.admin, "GRANT CREATE ON SCHEMA default TO reader")
	old, staging := other.ConnectAs(t, "reader", "reader"), []*pgx.Conn{other.ConnectAs(t, "reader", "reader"), m.ConnectAs(t, "reader", "reader")}
	harness.Exec(t, old, "TABLE t")
	harness.Exec(t, staging[0], "BEGIN", "ALTER USER reader PASSWORD 'mine'")
	harness.Exec(t, staging[1], "BEGIN", "CREATE VIEW lure AS TABLE t", "GRANT SELECT ON lure TO nobody")
	harness.Exec(t, m.admin, "BEGIN", "DROP USER reader", "CREATE USER reader PASSWORD 'new' IN ROLE readers", "COMMIT")
	for _, conn := range []*pgx.Conn{old, m.reader} {
		for _, sql := range []string{"TABLE t", "TABLE v", "ALTER USER CURRENT_USER PASSWORD 'mine'"} {
			assert.Equal(t, denied, try(t, conn, sql), sql)
		}
	}
	for _, conn := range staging {
		assert.NotEmpty(t, try(t, conn, "COMMIT"))
	}
	heir := m.ConnectAs(t, "reader", "new")
	harness.Exec(t, heir, "TABLE t")
	const shown = "SELECT count(*) FROM pg_stat_activity WHERE state IS NOT NULL"
	assert.Equal(t, []string{"1"}, harness.Rows(t, heir, shown))
	assert.Equal(t, []string{"0"}, harness.Rows(t, m.reader, shown))
}

func TestWhatAllMeans(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	for _, on := range []string{"SCHEMA s", "DATABASE workspace", "CATALOG workspace"} {
		harness.Exec(t, m.admin, "BEGIN", "GRANT ALL PRIVILEGES ON "+on+" TO nobody")
		const granted = "SELECT privilege FROM (SHOW GRANTS nobody) g(who, privilege)"
		assert.ElementsMatch(t, []string{"CREATE", "USAGE"}, harness.Rows(t, m.admin, granted), on)
		harness.Exec(t, m.admin, "SET LOCAL deltad.dialect = spark", "GRANT ALL ON "+strings.Replace(on, "DATABASE", "CATALOG", 1)+" TO nobody")
		assert.Len(t, harness.Rows(t, m.admin, granted), 6, on)
		harness.Exec(t, m.admin, "RESET deltad.dialect", "REVOKE ALL ON "+on+" FROM nobody")
		assert.Empty(t, harness.Rows(t, m.admin, granted), on)
		harness.Exec(t, m.admin, "ROLLBACK")
	}
	harness.Exec(t, m.owner, "GRANT ALL ON SCHEMA s TO nobody")
	harness.Exec(t, m.nobody, "CREATE TABLE s.mine (n INT)")
	assert.Equal(t, denied, try(t, m.nobody, "TABLE s.u"))
	harness.Exec(t, m.owner, "GRANT ALL ON ALL TABLES IN SCHEMA s TO nobody")
	harness.Exec(t, m.nobody, "TABLE s.u")
}

func TestAReadersCloneDoesNotHoldItsSource(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	harness.Exec(t, m.admin, "GRANT CREATE ON SCHEMA default TO reader")
	harness.Exec(t, m.reader, "BEGIN", "CREATE TABLE c SHALLOW CLONE t")
	harness.Exec(t, m.owner, "SET lock_timeout = '30s'", "DELETE FROM t")
	harness.Exec(t, m.reader, "COMMIT")
	harness.Exec(t, m.owner, "DROP TABLE t")
	assert.Equal(t, []string{"1|1"}, harness.Rows(t, m.reader, "TABLE c"))
}

func TestAViewOlderThanTheUsersDoesNotReadTheirTables(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	trusted := server.Connect(t)
	harness.Exec(t, trusted, "CREATE TABLE t USING DELTA AS SELECT 1 AS n", "CREATE VIEW early AS TABLE t", "CREATE USER root SUPERUSER PASSWORD 'x'",
		"CREATE USER bi PASSWORD 'x'", "CREATE USER ann PASSWORD 'x'", "GRANT SELECT ON early TO bi", "GRANT CREATE ON SCHEMA default TO ann")
	bi := server.ConnectAs(t, "bi", "x")
	harness.Exec(t, trusted, "ALTER TABLE t OWNER TO ann")
	harness.Exec(t, bi, "TABLE early")
	harness.Exec(t, server.ConnectAs(t, "ann", "x"), "DROP TABLE t", "CREATE TABLE t AS SELECT 2 AS n")
	assert.Equal(t, denied, try(t, bi, "TABLE early"))
}
