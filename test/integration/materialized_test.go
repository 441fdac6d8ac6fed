package integration

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"deltad/test/harness"
)

var viewSeeds = flag.Int("view-seeds", 2, "how many warehouses TestAViewEqualsItsQueryAfterEveryRefresh tries")

// viewMaker makes queries and writes over the tables a, b and c. All relations have the columns k, g and v, whose values
// are few, so that rows repeat, groups empty and joins lose their last match.
type viewMaker struct {
	*rand.Rand
	next int
}

func (m *viewMaker) of(choices ...string) string { return choices[m.IntN(len(choices))] }

func (m *viewMaker) condition(alias string) string {
	return fmt.Sprintf(m.of("%[1]sk %% 2 = 0", "%[1]sv > 1", "%[1]sg <> 'x'", "%[1]sk < 3 OR %[1]sg IS NULL", "%[1]sv IS NOT NULL"), alias)
}

func (m *viewMaker) relation(depth int) string {
	if depth == 0 {
		return "SELECT k, g, v FROM " + m.of("a", "b", "c")
	}
	left, right := m.relation(m.IntN(depth)), m.relation(m.IntN(depth))
	switch m.IntN(9) {
	case 0:
		return fmt.Sprintf("SELECT k + 1 AS k, upper(g) AS g, v FROM (%s) l WHERE %s", left, m.condition(""))
	case 1:
		return fmt.Sprintf("(%s) %s (%s)", left, m.of("UNION ALL", "UNION ALL", "UNION"), right)
	case 2:
		return fmt.Sprintf("SELECT DISTINCT k, g, v FROM (%s) l", left)
	case 3:
		return fmt.Sprintf("SELECT k, %s(g) AS g, %s(v) AS v FROM (%s) l GROUP BY k %s", m.of("min", "max"), m.of("sum", "min", "max"), left, m.of("", "HAVING count(*) > 1"))
	case 4:
		return fmt.Sprintf("WITH w AS (%s) SELECT l.k, r.g, l.v FROM w l JOIN w r ON l.k = r.k + 1", left)
	case 5:
		return fmt.Sprintf("SELECT l.* FROM (%s) l LEFT %s JOIN (%s) r ON l.k = r.k AND l.g = r.g", left, m.of("SEMI", "ANTI"), right)
	default:
		return fmt.Sprintf("SELECT coalesce(l.k, r.k) AS k, r.g, l.v FROM (%s) l %s JOIN (%s) r ON l.k = r.k AND (%s)",
			left, m.of("INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL"), right, m.condition(m.of("l.", "r.")))
	}
}

func (m *viewMaker) query() string {
	// Quarters add up exactly as floats, in any order.
	const measures = "count(*) AS n, count(v) AS known, sum(v) AS total, avg(v) AS mean, avg(k) AS middle, min(v) AS least, max(k) AS most, " +
		"sum(v::float8) AS inexact, sum(k) FILTER (WHERE v > 1) AS some"
	return fmt.Sprintf(m.of("%s", "%s", "SELECT g, "+measures+" FROM (%s) t GROUP BY g", "SELECT "+measures+" FROM (%s) t"), m.relation(1+m.IntN(3)))
}

func (m *viewMaker) rows() string {
	rows := make([]string, 1+m.IntN(4))
	for i := range rows {
		m.next++
		rows[i] = fmt.Sprintf("(%d, %s, %s, %s)", m.next, m.of("0", "1", "2", "3", "4", "NULL::int"), m.of("'x'", "'y'", "'z'", "NULL::text"), m.of("0.25", "1.50", "1.50", "-2.00", "7.75", "NULL::numeric"))
	}
	return "VALUES " + strings.Join(rows, ", ")
}

// write returns statements on one table, and whether a refresh after them must be incremental.
func (m *viewMaker) write(t string, version int) (_ []string, followed bool) {
	insert, remove := "INSERT INTO "+t+" (id, k, g, v) "+m.rows(), fmt.Sprintf("DELETE FROM %s WHERE id %% 5 = %d", t, m.IntN(5))
	switch m.IntN(16) {
	case 0, 1:
		return []string{remove}, true
	case 2, 3:
		return []string{fmt.Sprintf("UPDATE %s SET %s WHERE id %% 3 = %d", t, m.of("k = (k + 1) % 5", "v = -v", "g = 'y'", "v = v"), m.IntN(3))}, true
	case 4:
		return []string{fmt.Sprintf("MERGE INTO %s t USING (SELECT DISTINCT ON (k) * FROM (%s) x(id, k, g, v)) s ON t.k = s.k WHEN MATCHED AND t.id %% 2 = 0 THEN DELETE "+
			"WHEN MATCHED THEN UPDATE SET v = s.v WHEN NOT MATCHED THEN INSERT (id, k, g, v) VALUES (s.id, s.k, s.g, s.v)", t, m.rows())}, true
	case 5:
		return []string{insert, "OPTIMIZE " + t}, true
	case 6:
		return []string{"BEGIN", "OPTIMIZE " + t, m.of(remove, "DELETE FROM "+t+" WHERE g = 'x'"), "COMMIT"}, true
	case 7:
		return []string{fmt.Sprintf("RESTORE %s TO VERSION AS OF %d", t, version)}, false
	case 8:
		return []string{remove, "OPTIMIZE " + t, "VACUUM " + t + " RETAIN 0 HOURS"}, false
	case 9:
		return []string{insert, "ALTER TABLE " + t + " " + m.of(fmt.Sprintf("ADD COLUMN c%d int", m.next), "SET TBLPROPERTIES ('note' = 'n')", "ALTER COLUMN id TYPE bigint")}, false
	case 10:
		return []string{m.of("TRUNCATE "+t, "INSERT OVERWRITE "+t+" (id, k, g, v) "+m.rows())}, true
	}
	return []string{insert}, true
}

func TestAViewEqualsItsQueryAfterEveryRefresh(t *testing.T) {
	for seed := range uint64(*viewSeeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			m, conn := &viewMaker{Rand: rand.New(rand.NewPCG(seed, 18))}, harness.Start(t, harness.Options{}).Connect(t)
			const columns = "k int, g text, v numeric(10, 2))"
			harness.Exec(t, conn, "SET spark.databricks.delta.retentionDurationCheck.enabled = false",
				"CREATE TABLE a (id int, "+columns+" PARTITIONED BY (g)", "CREATE TABLE c (id int PRIMARY KEY, "+columns,
				"CREATE TABLE b (id int, "+columns+" TBLPROPERTIES ('delta.enableDeletionVectors' = true, 'delta.columnMapping.mode' = 'name')")
			// restorable is a version of each table whose files no VACUUM has taken.
			restorable := map[string]int{}
			noteVersion := func(table string) {

				restorable[table], _ = strconv.Atoi(harness.Rows(t, conn, "SELECT version FROM (DESCRIBE HISTORY "+table+" LIMIT 1)")[0])
			}
			for _, table := range []string{"a", "b", "c"} {
				harness.Exec(t, conn, "INSERT INTO "+table+" "+m.rows(), "INSERT INTO "+table+" "+m.rows())
				noteVersion(table)
			}
			queries := make([]string, 5)
			for i := range queries {
				queries[i] = m.query()
				harness.Exec(t, conn, fmt.Sprintf("CREATE MATERIALIZED VIEW v%d %s AS %s", i,
					m.of("", "TBLPROPERTIES ('delta.enableChangeDataFeed' = true)", "TBLPROPERTIES ('delta.enableDeletionVectors' = true)"), queries[i]))
			}
			for range 10 {
				var done []string
				followed := true
				for range 1 + m.IntN(3) {
					table := m.of("a", "b", "c")
					statements, follows := m.write(table, restorable[table])
					harness.Exec(t, conn, statements...)
					if done, followed = append(done, statements...), followed && follows; !follows || m.IntN(3) == 0 {
						noteVersion(table)
					}
				}
				for i, query := range queries {
					view := fmt.Sprint("v", i)
					const history = "SELECT version, operationParameters FROM (DESCRIBE HISTORY %s LIMIT 1)"
					before := harness.Rows(t, conn, fmt.Sprintf(history, view))[0]
					harness.Exec(t, conn, "REFRESH MATERIALIZED VIEW "+view)
					what := fmt.Sprintf("%s\nafter %s", query, strings.Join(done, "; "))
					assert.Equal(t, []string{"0"}, harness.Rows(t, conn, fmt.Sprintf(
						"SELECT count(*) FROM ((TABLE %[1]s EXCEPT ALL (%[2]s)) UNION ALL ((%[2]s) EXCEPT ALL TABLE %[1]s)) differing", view, query)), what)
					after := harness.Rows(t, conn, fmt.Sprintf(history, view))[0]
					if followed && after != before {
						assert.Contains(t, after, "incremental", what)
					}
					harness.Exec(t, conn, "REFRESH MATERIALIZED VIEW "+view)
					assert.Equal(t, after, harness.Rows(t, conn, fmt.Sprintf(history, view))[0], "a refresh without a change has committed")
				}
			}
		})
	}
}
