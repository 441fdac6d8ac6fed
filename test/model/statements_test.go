package model

import (
	"fmt"
	"maps"
	"strings"

	"github.com/stretchr/testify/require"
)

// step does something that makes at most one version.
func (m *trial) step() {
	if m.IntN(4) == 0 {
		m.transaction()
	} else {
		m.statement()
	}
}

func (m *trial) transaction() {
	m.exec("BEGIN")
	saved := []state{m.now.clone()}
	for range 2 + m.IntN(5) {
		switch n := m.IntN(10); {
		case n < 2:
			m.exec("SAVEPOINT s%d", len(saved))
			saved = append(saved, m.now.clone())
		case n < 5 && len(saved) > 1:
			back := 1 + m.IntN(len(saved)-1)
			m.exec("ROLLBACK TO s%d", back)
			saved, m.now = saved[:back+1], saved[back].clone()
		}
		m.statement()
	}
	m.compare()
	if m.IntN(5) == 0 {
		m.exec("ROLLBACK")
		m.now = saved[0]
	} else {
		m.exec("COMMIT")
	}
}

func (m *trial) statement() {
	switch n := m.IntN(24); {
	case n < 5 || len(m.now.rows) == 0 && n < 16:
		m.exec("INSERT INTO t VALUES %s", m.insert(m.IntN))
	case n < 9:
		m.update()
	case n < 12:
		where, holds := m.condition()
		require.Equal(m.t, len(m.now.lines(holds)), m.exec("DELETE FROM t WHERE %s", where))
		m.remove(holds)
	case n < 16:
		m.merge()
	case n < 17:
		m.remove(func(r row) bool { return r.p == 1 })
		m.exec("INSERT INTO t REPLACE WHERE p = 1 VALUES %s", m.insert(func(int) int { return 1 }))
	case n < 18:
		if m.remove(everyRow); m.IntN(2) == 0 {
			m.exec("INSERT OVERWRITE t VALUES %s", m.insert(m.IntN))
		} else {
			m.exec("%s t", m.pick("TRUNCATE", "DELETE FROM"))
		}
	case n < 20 && len(m.versions) > 1:
		version := m.IntN(len(m.versions) - 1)
		m.exec("RESTORE t TO VERSION AS OF %d", version)
		m.now = m.versions[version].clone()
	case n < 21 && m.mapped:
		m.lastID++
		name := fmt.Sprint("v", m.lastID)
		m.exec("ALTER TABLE t RENAME COLUMN %s TO %s", m.now.value, name)
		m.now.value = name
	case n < 22 && m.partitioned:
		m.exec("OPTIMIZE t ZORDER BY (id, %s)", m.now.value)
	default:
		m.exec("%s", m.pick("OPTIMIZE t", "REORG TABLE t APPLY (PURGE)"))
	}
}

// condition returns a filter in SQL and in Go. Without pruning it is in a form that skips no file.
func (m *trial) condition() (string, func(row) bool) {
	id, n := m.IntN(m.lastID+1), m.IntN(4)
	choices := []struct {
		sql   string
		holds func(row) bool
	}{
		{fmt.Sprintf("id BETWEEN %d AND %d", id, id+n), func(r row) bool { return r.id >= id && r.id <= id+n }},
		{fmt.Sprintf("id IN (%d, %d)", id, id+n), func(r row) bool { return r.id == id || r.id == id+n }},
		{fmt.Sprintf("id %% 4 = %d", n), func(r row) bool { return r.id%4 == n }},
		{fmt.Sprintf("%s > %d", m.now.value, 4+n), func(r row) bool { return r.v > 4+n }},
		{fmt.Sprintf("p = %d AND id >= %d", n, id), func(r row) bool { return r.p != 0 && r.p == n && r.id >= id }},
		{fmt.Sprintf("p IS NULL OR id = %d", id), func(r row) bool { return r.p == 0 || r.id == id }},
	}
	c := choices[m.IntN(len(choices))]
	if !m.pruned {
		c.sql = "CASE WHEN " + c.sql + " THEN 1 END + 0 = 1"
	}
	return c.sql, c.holds
}

func (m *trial) remove(holds func(row) bool) {
	maps.DeleteFunc(m.now.rows, func(_ int, r row) bool { return holds(r) })
}

// insert adds new rows to the model, and returns them as VALUES.
func (m *trial) insert(partition func(int) int) string {
	var values []string
	for range 1 + m.IntN(9) {
		m.lastID++
		r := row{m.lastID, m.IntN(10), partition(3)}
		m.now.rows[r.id], values = r, append(values, "("+r.text(", ")+")")
	}
	return strings.Join(values, ", ")
}

func (m *trial) update() {
	where, holds := m.condition()
	p, moves := m.IntN(3), m.IntN(2) == 0
	set := fmt.Sprintf("%[1]s = (%[1]s + 3) %% 10", m.now.value)
	if moves {
		set += fmt.Sprintf(", p = nullif(%d, 0)", p)
	}
	require.Equal(m.t, len(m.now.lines(holds)), m.exec("UPDATE t SET %s WHERE %s", set, where))
	for id, r := range m.now.rows {
		if holds(r) {
			if r.v = (r.v + 3) % 10; moves {
				r.p = p
			}
			m.now.rows[id] = r
		}
	}
}

func (m *trial) merge() {
	source, values := map[int]row{}, []string{}
	m.lastID += 2
	for _, i := range m.Perm(m.lastID)[:min(m.lastID, 6)] {
		r := row{i + 1, m.IntN(10), 1 + m.IntN(2)}
		source[r.id], values = r, append(values, "("+r.text(", ")+")")
	}
	clauses := "WHEN MATCHED AND s." + m.now.value + " < 3 THEN DELETE WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
	if m.IntN(3) == 0 {
		clauses += " WHEN NOT MATCHED BY SOURCE AND t.id % 5 = 0 THEN DELETE"
		m.remove(func(r row) bool { return source[r.id] == row{} && r.id%5 == 0 })
	}
	m.exec("MERGE INTO t USING (VALUES %s) s(id, %s, p) ON t.id = s.id %s", strings.Join(values, ", "), m.now.value, clauses)
	for id, r := range source {
		if _, matched := m.now.rows[id]; matched && r.v < 3 {
			delete(m.now.rows, id)
		} else {
			m.now.rows[id] = r
		}
	}
}
