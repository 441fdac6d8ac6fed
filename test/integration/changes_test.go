package integration

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"deltad/test/harness"
)

// event is a change of the row with a key. Its values are SQL, which is also how they are shown.
type event struct {
	key, sequence int
	operation     string
	a, b          string
}

// changeForm is the clauses of AUTO CDC. With looseB, a change of b starts no new version.
type changeForm struct{ history, partial, looseB bool }

func (f changeForm) clauses() string {
	pick := func(on bool, text string) string { return map[bool]string{true: text}[on] }
	return "KEYS (k)" + pick(f.partial, " IGNORE NULL UPDATES") + " APPLY AS DELETE WHEN op = 'delete'" +
		pick(!f.history, " APPLY AS TRUNCATE WHEN op = 'truncate'") + " SEQUENCE BY seq COLUMNS * EXCEPT (op, seq)" +
		pick(f.history, " STORED AS SCD TYPE 2") + pick(f.looseB, " TRACK HISTORY ON a")
}

// rows applies events one by one, in their right order.
func (f changeForm) rows(events []event) (rows []string) {
	current := map[int]event{}
	show := func(e event, end string) {
		if row := fmt.Sprintf("%d|%s|%s", e.key, e.a, e.b); f.history {
			rows = append(rows, fmt.Sprintf("%s|%d|%s", row, e.sequence, end))
		} else if end == "NULL" {
			rows = append(rows, row)
		}
	}
	for _, e := range slices.Compact(slices.SortedFunc(slices.Values(events), func(a, b event) int { return cmp.Compare(a.sequence, b.sequence) })) {
		old, exists := current[e.key]
		if exists && f.partial {
			e.a, e.b = strings.Replace(e.a, "NULL", old.a, 1), strings.Replace(e.b, "NULL", old.b, 1)
		}
		if exists && e.operation == "put" && e.a == old.a && (e.b == old.b || f.looseB) {
			e.sequence = old.sequence
		} else if exists {
			show(old, strconv.Itoa(e.sequence))
		}
		switch current[e.key] = e; e.operation {
		case "delete":
			delete(current, e.key)
		case "truncate":
			clear(current)
		}
	}
	for e := range maps.Values(current) {
		show(e, "NULL")
	}
	return rows
}

func TestChangesInAnyOrderAndBatching(t *testing.T) {
	for seed, form := range []changeForm{{}, {partial: true}, {history: true}, {history: true, partial: true}, {history: true, looseB: true}} {
		t.Run(fmt.Sprintf("%+v", form), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			value := func() string { return []string{"NULL", "1", "2"}[random.IntN(3)] }
			var events []event
			for sequence := range 120 {
				e := event{key: random.IntN(12), sequence: sequence, operation: "put", a: value(), b: value()}
				if n := random.IntN(100); n < 20 {
					e.operation = "delete"
				} else if !form.history && sequence%50 == 40 {
					e.operation = "truncate"
				}
				events = append(events, slices.Repeat([]event{e}, 1+random.IntN(2))...)
			}
			random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
			conn := harness.Start(t, harness.Options{}).Connect(t)
			harness.Exec(t, conn, "CREATE TABLE feed (k INT, a INT, b INT, op TEXT, seq INT)", "CREATE STREAMING TABLE t",
				"AUTO CDC INTO t FROM STREAM(feed) "+form.clauses())
			for sent := 0; sent < len(events); {
				var batch []string
				for _, e := range events[sent:min(sent+1+random.IntN(40), len(events))] {
					batch = append(batch, fmt.Sprintf("(%d, %s, %s, '%s', %d)", e.key, e.a, e.b, e.operation, e.sequence))
				}
				sent += len(batch)
				harness.Exec(t, conn, "INSERT INTO feed VALUES "+strings.Join(batch, ", "), "REFRESH STREAMING TABLE t")
				harness.SameRows(t, form.rows(events[:sent]), harness.Rows(t, conn, "SELECT * FROM t"), fmt.Sprintf("after %d events", sent))
			}
			harness.Exec(t, conn, "REFRESH STREAMING TABLE t FULL")
			harness.SameRows(t, form.rows(events), harness.Rows(t, conn, "SELECT * FROM t"), "after a full refresh")
		})
	}
}
