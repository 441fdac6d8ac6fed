//go:build differential

package differential

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"deltad/internal/testdata"
	"deltad/test/harness"
)

// release is the programs of one release of PostgreSQL, and a server of it.
type release struct {
	bin, server string
	databases   int
}

func (r *release) run(t *testing.T, input []byte, program string, args ...string) []byte {
	t.Helper()
	var complaints bytes.Buffer
	cmd := exec.CommandContext(t.Context(), filepath.Join(r.bin, program), args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaints
	out, err := cmd.Output()
	require.NoError(t, err, "%s: %s", program, &complaints)
	require.NotRegexp(t, `(?i)warning|error`, complaints.String(), program)
	return out
}

func (r *release) script(t *testing.T, database string, sql []byte) string {
	t.Helper()
	return string(r.run(t, sql, "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-d", database))
}

func (r *release) newDatabase(t *testing.T) string {
	t.Helper()
	r.databases++
	r.script(t, r.server, fmt.Appendf(nil, "CREATE DATABASE d%d", r.databases))
	return fmt.Sprintf("%s dbname=d%d", r.server, r.databases)
}

// move dumps one database in a format, restores that into another, and returns the second.
func (r *release) move(t *testing.T, format, from, to string) string {
	t.Helper()
	if dump := r.run(t, nil, "pg_dump", "--format", format, "-d", from); format == "plain" {
		r.script(t, to, dump)
	} else {
		r.run(t, dump, "pg_restore", "--exit-on-error", "-d", to)
	}
	return to
}

var (
	copyRows = regexp.MustCompile(`(?ms)^COPY [^\n]* FROM stdin;\n.*?^\\\.$`)
	// remarks have a random key, or are PostgreSQL's own comments on its extensions.
	remarks = regexp.MustCompile(`(?m)^\\(un)?restrict .*$|^--\n-- Name: EXTENSION .*\n--\n\nCOMMENT ON .*\n\n\n`)
	// viewQuery keeps in PostgreSQL the shape that deltad gives a view whose columns have names of their own.
	viewQuery = regexp.MustCompile(`(?ms)^(CREATE (?:MATERIALIZED )?VIEW \S+ AS)$.*?;$`)
)

// contents returns the dump of a database with its rows in order.
func (r *release) contents(t *testing.T, database string) string {
	t.Helper()
	dump := remarks.ReplaceAllString(string(r.run(t, nil, "pg_dump", "-d", database)), "")
	return copyRows.ReplaceAllStringFunc(dump, func(rows string) string {
		return strings.Join(slices.Sorted(strings.SplitSeq(rows, "\n")), "\n")
	})
}

// sample returns the script of a public database, without the lines that make and enter it.
func sample(t *testing.T, name string) []byte {
	t.Helper()
	sql, err := exec.CommandContext(t.Context(), "tar", "-xzOf", testdata.Path(t, "sample-databases.tar.gz"), name).Output()
	require.NoError(t, err)
	return regexp.MustCompile(`(?m)^((DROP|CREATE) DATABASE |\\c ).*$`).ReplaceAll(sql, nil)
}

// TestDumps moves databases from PostgreSQL into deltad and back, with the oldest and the newest pg_dump.
func TestDumps(t *testing.T) {
	objects, err := os.ReadFile("testdata/dump/objects.sql")
	require.NoError(t, err)
	formats := []string{"plain", "custom"}
	for turn, variable := range []string{"DELTAD_TEST_POSTGRES", "DELTAD_TEST_NEWEST_POSTGRES"} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv("DELTAD_TEST_POSTGRES", os.Getenv(variable))
			r := &release{bin: os.Getenv(variable), server: startPostgres(t)}
			// The reference has been restored too, since PostgreSQL does not show every expression the same after that.
			loaded := func(t *testing.T, sql []byte) (original, reference string) {
				t.Helper()
				original = r.newDatabase(t)
				r.script(t, original, sql)
				return original, r.move(t, "plain", original, r.newDatabase(t))
			}
			roundTrip := func(t *testing.T, sql []byte, format string) {
				t.Helper()
				original, reference := loaded(t, sql)
				ours := r.move(t, format, original, harness.Start(t, harness.Options{}).URL())
				assert.Equal(t, r.contents(t, reference), r.contents(t, r.move(t, format, ours, r.newDatabase(t))))
			}
			for _, format := range formats {
				t.Run("objects "+format, func(t *testing.T) { roundTrip(t, objects, format) })
			}
			for i, name := range []string{"northwind", "Chinook_PostgreSql", "Chinook_PostgreSql_AutoIncrementPKs", "Chinook_PostgreSql_SerialPKs"} {
				t.Run(name, func(t *testing.T) { roundTrip(t, sample(t, name+".sql"), formats[(turn+i)%len(formats)]) })
			}
			if turn == 0 {
				t.Run("Pagila", func(t *testing.T) { loadPagila(t, r) })
			}
			t.Run("declared here", func(t *testing.T) {
				_, reference := loaded(t, objects)
				ours := harness.Start(t, harness.Options{}).URL()
				r.script(t, ours, objects)
				again := r.move(t, "custom", ours, harness.Start(t, harness.Options{}).URL())
				back := r.move(t, "plain", again, r.newDatabase(t))
				assert.Equal(t, viewQuery.ReplaceAllString(r.contents(t, reference), "$1"), viewQuery.ReplaceAllString(r.contents(t, back), "$1"))
				views := []byte("SELECT id, name FROM happy ORDER BY 1; SELECT who, amount FROM shop.sums ORDER BY 1; TABLE a_total")
				assert.Equal(t, r.script(t, reference, views), r.script(t, back, views))
			})
			t.Run("Delta's own", func(t *testing.T) { dumpDeltaTable(t, r) })
		})
	}
}

// dumpDeltaTable restores into PostgreSQL a table with what only Delta has.
func dumpDeltaTable(t *testing.T, r *release) {
	t.Helper()
	ours := harness.Start(t, harness.Options{}).URL()
	r.script(t, ours, []byte(`
		CREATE TABLE events (
			id BIGINT GENERATED ALWAYS AS IDENTITY, level TINYINT DEFAULT 1 CHECK (level / 2 < 5), tags MAP<STRING, INT>,
			place STRUCT<x: INT, y: INT>, day DATE, noted TIMESTAMP DEFAULT current_timestamp()
		) USING DELTA PARTITIONED BY (day) TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true');
		INSERT INTO events (tags, place, day) VALUES (map('a', 1), named_struct('x', 1, 'y', 2), '2024-05-06');
		CREATE VIEW everything AS SELECT * FROM workspace.default.events;
		ALTER TABLE events ADD COLUMN later STRING;`))
	back := r.move(t, "plain", ours, r.newDatabase(t))
	assert.Equal(t, "1|1|smallint|1|2|2024-05-06\n2\n6\n", r.script(t, back, []byte(`
		SELECT id, level, pg_typeof(level), tags->>'a', place->>'y', day FROM everything;
		INSERT INTO events DEFAULT VALUES RETURNING id;
		SELECT count(*) FROM information_schema.columns WHERE table_name = 'everything';`)))
}

// pagilaLacks matches the errors about Pagila's text search, its partitioned table and its aggregate, and the views over those.
var pagilaLacks = regexp.MustCompile(`tsvector_update_trigger|PARTITION|AGGREGATE|group_concat|` +
	`"public.(payment|actor_info|film_list|nicer_but_slower_film_list|rental_by_category|sales_by_film_category|sales_by_store)" does not exist`)

// loadPagila loads a database with functions and triggers into both servers, and compares what those do.
func loadPagila(t *testing.T, r *release) {
	t.Helper()
	sql := append(sample(t, "pagila-schema.sql"), sample(t, "pagila-data.sql")...)
	theirs, ours := r.newDatabase(t), harness.Start(t, harness.Options{}).URL()
	r.script(t, theirs, append([]byte("CREATE ROLE postgres SUPERUSER;"), sql...))
	load := exec.CommandContext(t.Context(), filepath.Join(r.bin, "psql"), "-Xq", "-d", ours)
	load.Stdin = bytes.NewReader(sql)
	out, err := load.CombinedOutput()
	require.NoError(t, err)
	for _, complaint := range regexp.MustCompile(`(ERROR|WARNING): .*`).FindAllString(string(out), -1) {
		assert.Regexp(t, pagilaLacks, complaint)
	}
	calls, err := os.ReadFile("testdata/dump/pagila-calls.sql")
	require.NoError(t, err)
	assert.Equal(t, r.script(t, theirs, calls), r.script(t, ours, calls))
}
