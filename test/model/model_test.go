// Package model runs random statements on a server and on a table in memory, and compares every version.
package model

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"deltad/test/harness"
)

var seeds = flag.Uint64("seeds", 24, "how many tables to try; 16 cover each mix of deletion vectors, feed, partitions and pruning, and the rest have a key")

const stepsPerTable = 20

// row is a row of the table. Ids are unique, and a zero p is NULL.
type row struct{ id, v, p int }

func (r row) text(separator string) string {
	p := "NULL"
	if r.p != 0 {
		p = strconv.Itoa(r.p)
	}
	return strconv.Itoa(r.id) + separator + strconv.Itoa(r.v) + separator + p
}

// state is one version of the table.
type state struct {
	rows map[int]row
	// value is what column v is called.
	value string
}

func (s state) clone() state { return state{maps.Clone(s.rows), s.value} }

func (s state) lines(keep func(row) bool) (lines []string) {
	for _, r := range s.rows {
		if keep(r) {
			lines = append(lines, r.text("|"))
		}
	}
	return lines
}

func everyRow(row) bool { return true }

type trial struct {
	*rand.Rand
	t    *testing.T
	conn *pgx.Conn

	feed, mapped, partitioned, pruned bool

	now      state
	versions []state
	lastID   int
}

func TestRandomStatements(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			server := harness.Start(t, harness.Options{})
			m := &trial{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, conn: server.Connect(t), now: state{map[int]row{}, "v"}}
			m.create(seed)
			for range stepsPerTable {
				m.step()
				m.noteVersion()
				m.compare()
			}
			server.Stop() // the next one knows only what is in the log
			m.conn = harness.Start(t, server.Options).Connect(t)
			for version, want := range m.versions {
				require.ElementsMatch(t, want.lines(everyRow), m.rows("SELECT id, %s, p FROM t VERSION AS OF %d", want.value, version), "version %d", version)
			}
			if m.feed {
				m.replayFeed()
			}
		})
	}
}

func (m *trial) pick(choices ...string) string { return choices[m.IntN(len(choices))] }

func (m *trial) exec(format string, args ...any) int {
	sql := fmt.Sprintf(format, args...)
	m.t.Log(sql)
	tag, err := m.conn.Exec(m.t.Context(), sql)
	require.NoError(m.t, err, sql)
	return int(tag.RowsAffected())
}

func (m *trial) rows(format string, args ...any) []string {
	return harness.Rows(m.t, m.conn, fmt.Sprintf(format, args...))
}

func (m *trial) create(seed uint64) {
	m.feed, m.partitioned, m.pruned = seed&2 != 0, seed&4 != 0, seed&8 != 0
	key, vectors, tracked := "", seed&1 != 0, m.pick("true", "false")
	if seed >= 16 { // its rows are edited one by one
		key, vectors, tracked, m.pruned = "PRIMARY KEY", true, "false", seed&1 != 0
	}
	mapping, layout := m.pick("none", "name", "id"), m.pick("", "", "CLUSTER BY (id, p)")
	if m.mapped = mapping != "none"; m.partitioned {
		layout = "PARTITIONED BY (p)"
	}
	m.exec(`CREATE TABLE t (id INT %s, v INT CHECK (id > 0), p INT) %s TBLPROPERTIES ('delta.enableDeletionVectors' = %t,
		'delta.enableChangeDataFeed' = %t, 'delta.columnMapping.mode' = '%s', 'delta.checkpointInterval' = %s,
		'delta.checkpointPolicy' = '%s', 'delta.enableRowTracking' = %s, 'delta.enableInCommitTimestamps' = %s)`,
		key, layout, vectors, m.feed, mapping, m.pick("1", "3", "100"), m.pick("classic", "v2"), tracked, m.pick("true", "false"))
	m.noteVersion()
}

// noteVersion allows a step one version, and none only if it changed no row.
func (m *trial) noteVersion() {
	latest := m.rows("SELECT version FROM (DESCRIBE HISTORY t LIMIT 1)")[0]
	if latest == strconv.Itoa(len(m.versions)) {
		m.versions = append(m.versions, m.now.clone())
	}
	require.Equal(m.t, strconv.Itoa(len(m.versions)-1), latest)
	require.Equal(m.t, m.now, m.versions[len(m.versions)-1])
}

func (m *trial) compare() {
	where, holds := m.condition()
	require.ElementsMatch(m.t, m.now.lines(holds), m.rows("SELECT * FROM t WHERE %s", where), where)
	require.Equal(m.t, []string{strconv.Itoa(len(m.now.rows))}, m.rows("SELECT count(*) FROM t"))
}

// replayFeed checks that each version's changes lead to it from the one before.
func (m *trial) replayFeed() {
	changes := map[string][]string{}
	for _, line := range m.rows("SELECT _commit_version, _change_type, id, %s, p FROM table_changes('t', 0)", m.now.value) {
		version, change, _ := strings.Cut(line, "|")
		changes[version] = append(changes[version], change)
	}
	counts := map[string]int{}
	for version, want := range m.versions {
		for _, change := range changes[strconv.Itoa(version)] {
			kind, line, _ := strings.Cut(change, "|")
			counts[line] += map[string]int{"insert": 1, "update_postimage": 1, "delete": -1, "update_preimage": -1}[kind]
		}
		maps.DeleteFunc(counts, func(_ string, n int) bool { return n == 0 })
		require.ElementsMatch(m.t, want.lines(everyRow), slices.Collect(maps.Keys(counts)), "the feed up to version %d", version)
		for line, n := range counts {
			require.Equal(m.t, 1, n, "row %s in the feed up to version %d", line, version)
		}
	}
}
