package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

func TestAPasswordExpires(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	harness.Exec(t, m.admin, "ALTER USER reader VALID UNTIL '2001-01-01'")
	_, err := pgx.Connect(t.Context(), m.URLAs("reader", "reader"))
	require.ErrorContains(t, err, "28P01")
	harness.Exec(t, m.admin, "ALTER USER reader VALID UNTIL '2999-01-01'")
	assert.Equal(t, denied, try(t, m.ConnectAs(t, "reader", "reader"), "ALTER USER reader VALID UNTIL 'infinity'"))
	assert.Equal(t, "55000", try(t, m.admin, "ALTER USER admin VALID UNTIL '2999-01-01'"))
}

func TestATestRunnerMakesAndDropsItsDatabase(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	assert.Equal(t, denied, try(t, m.nobody, "CREATE DATABASE trial"))
	assert.Equal(t, denied, try(t, m.nobody, "ALTER USER nobody CREATEDB"))
	harness.Exec(t, m.admin, "ALTER USER nobody CREATEDB")
	harness.Exec(t, m.nobody, "CREATE DATABASE trial ENCODING 'UTF8'")
	inside, err := pgx.Connect(t.Context(), strings.Replace(m.URLAs("nobody", "nobody"), "workspace", "trial", 1))
	require.NoError(t, err)
	defer inside.Close(t.Context())
	harness.Exec(t, inside, "CREATE TYPE e AS ENUM ('a')", "CREATE TABLE a (id serial PRIMARY KEY, e e)", "CREATE TABLE b (a int REFERENCES a)", "CREATE VIEW v AS TABLE b")
	assert.Equal(t, "55006", try(t, inside, "DROP DATABASE trial"))
	assert.Equal(t, denied, try(t, m.owner, "DROP DATABASE trial WITH (FORCE)"))
	harness.Exec(t, m.nobody, "DROP DATABASE trial WITH (FORCE)", "CREATE DATABASE trial")
}

func TestARoleIsTakenOnlyByItsMembersAndOnlyWhileTheyAre(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	for _, sql := range []string{"SET ROLE readers", "SET SESSION AUTHORIZATION reader", "SELECT set_config('session_authorization', 'admin', false)"} {
		assert.Equal(t, denied, try(t, m.nobody, sql), sql)
	}
	_, err := pgx.Connect(t.Context(), m.URLAs("nobody", "nobody")+"&options=-c%20role%3Dadmin")
	require.Error(t, err)
	if try(t, m.nobody, "ALTER ROLE nobody SET role = admin") == "" {
		assert.Equal(t, denied, try(t, m.ConnectAs(t, "nobody", "nobody"), "SELECT * FROM t"))
	}

	harness.Exec(t, m.writer, "PREPARE put AS INSERT INTO t VALUES (2, 2)", "SET ROLE readers", "SELECT * FROM t")
	assert.Equal(t, denied, try(t, m.writer, "EXECUTE put"))
	harness.Exec(t, m.admin, "REVOKE readers FROM writer")
	assert.Equal(t, denied, try(t, m.writer, "SELECT * FROM t"))
}

func TestAPrivilegeOnOneColumnShowsNoOther(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	harness.Exec(t, m.owner, "CREATE TABLE pay (id int PRIMARY KEY, secret int UNIQUE CHECK (secret > id))", "INSERT INTO pay VALUES (1, 4711)",
		"GRANT SELECT (id), UPDATE (id), INSERT (id) ON pay TO nobody")
	harness.Exec(t, m.admin, "GRANT CREATE ON SCHEMA default TO nobody")
	for _, sql := range []string{
		"SELECT * EXCEPT (id) FROM pay", "SELECT secret FROM pay VERSION AS OF 1", "SELECT * FROM table_changes('pay', 0)", "COPY pay TO STDOUT",
		"CREATE TABLE mine DEEP CLONE pay", "CREATE VIEW mine AS SELECT secret FROM pay; SELECT * FROM mine", "DESCRIBE HISTORY pay",
		"SELECT n FROM pay PIVOT (count(id) FOR secret IN (4711 AS n))", "SELECT count(*) FROM pay PIVOT (count(*) FOR id IN (1)) HAVING max(secret) > 0",
		"SELECT v FROM pay UNPIVOT (v FOR k IN (secret))", "SELECT id FROM pay GROUP BY id, secret", "SELECT id FROM pay QUALIFY rank() OVER (ORDER BY secret) = 1",
		"SELECT struct(*) FROM pay", "SELECT pay::text FROM pay", "SELECT (pay).secret FROM pay", "SELECT IDENTIFIER('secret') FROM pay",
		"INSERT INTO pay (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET id = pay.secret",
		"MERGE INTO pay USING (SELECT 4711 AS n) s ON secret = n WHEN MATCHED THEN UPDATE SET id = 1",
	} {
		assert.Equal(t, denied, try(t, m.nobody, sql), sql)
	}
	_, err := m.nobody.Exec(t.Context(), "UPDATE pay SET id = 5000 WHERE id = 1")
	require.Equal(t, "23514", codeOf(err))
	assert.NotContains(t, fmt.Sprintf("%#v", err), "4711")
}

func TestAPrivilegeOnAColumnServesKeysAndCopyAndStaysWithItsColumn(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	harness.Exec(t, m.owner, "CREATE TABLE pay (id int PRIMARY KEY, secret int)", "INSERT INTO pay VALUES (1, 4711)", "GRANT SELECT (id), REFERENCES (id) ON pay TO nobody")
	harness.Exec(t, m.admin, "GRANT CREATE ON SCHEMA default TO nobody")
	harness.Exec(t, m.nobody, "CREATE TABLE mine (id int REFERENCES pay)", "COPY pay (id) TO STDOUT", "DROP TABLE mine")
	assert.Equal(t, denied, try(t, m.reader, "COPY pay (id) TO STDOUT"))
	harness.Exec(t, m.owner, "ALTER TABLE pay RENAME secret TO other", "ALTER TABLE pay RENAME id TO secret", "RESTORE pay TO VERSION AS OF 1")
	assert.Equal(t, denied, try(t, m.nobody, "SELECT secret FROM pay"))
}

func TestASnapshotIsShared(t *testing.T) {
	t.Parallel()
	server := harness.Start(t, harness.Options{})
	a, b := server.Connect(t), server.Connect(t)
	harness.Exec(t, a, "CREATE TABLE t (n int)", "INSERT INTO t VALUES (1)", "BEGIN ISOLATION LEVEL REPEATABLE READ")
	take := "BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '" + harness.Rows(t, a, "SELECT pg_export_snapshot()")[0] + "'"
	harness.Exec(t, b, "INSERT INTO t VALUES (2)", take)
	harness.Exec(t, a, "COMMIT")
	assert.Equal(t, []string{"1"}, harness.Rows(t, b, "SELECT n FROM t"))
	assert.Equal(t, "22023", try(t, a, take))
}
