package pgcatalog

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
)

const (
	// maxStatements is PostgreSQL's default. When there are that many, a twentieth are forgotten.
	maxStatements = 5000
	// MaxStatementText is how many bytes of a statement are kept.
	MaxStatementText = 4 << 10
)

// Statements is what pg_stat_statements shows. Its zero value is empty, and it is safe for concurrent use.
type Statements struct {
	mu        sync.Mutex
	entries   map[StatementKey]*statementTotals
	evictions int64
	reset     time.Time
}

// StatementKey is what the statements of one row share. ID is their fingerprint.
type StatementKey struct {
	User, RoleID, Database string
	ID                     uint64
}

func (k StatementKey) queryID() int64 { return int64(k.ID) } //nolint:gosec // PostgreSQL's are signed

// statementTotals has its times in milliseconds.
type statementTotals struct {
	StatementKey
	text        string
	calls, rows int64
	// squares sums the squared differences from the mean.
	total, least, most, squares float64
	last                        time.Time
}

// Record counts a statement. It asks for the text only of one that is new.
func (s *Statements) Record(key StatementKey, began time.Time, took time.Duration, rows int64, text func() string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries[key]
	if e == nil {
		s.mu.Unlock() // a long text must not hold up the others
		shown := text()
		s.mu.Lock()
		e = s.add(key, shown)
	}
	ms := float64(took) / float64(time.Millisecond)
	before := e.total / float64(max(e.calls, 1))
	e.calls, e.rows, e.total, e.last = e.calls+1, e.rows+rows, e.total+ms, began
	e.least, e.most = min(e.least, ms), max(e.most, ms)
	e.squares += (ms - before) * (ms - e.total/float64(e.calls))
}

func (s *Statements) add(key StatementKey, text string) *statementTotals {
	if e := s.entries[key]; e != nil {
		return e
	} else if s.entries == nil {
		s.entries = map[StatementKey]*statementTotals{}
	}
	if len(s.entries) >= maxStatements {
		// A flood of statements that run once must not push out those that run often, nor must those stay for ever.
		now := time.Now()
		worth := func(e *statementTotals) float64 { return float64(e.calls) / (now.Sub(e.last).Minutes() + 1) }
		all := slices.SortedFunc(maps.Values(s.entries), func(a, b *statementTotals) int { return cmp.Compare(worth(a), worth(b)) })
		for _, e := range all[:maxStatements/20] {
			delete(s.entries, e.StatementKey)
		}
		s.evictions++
	}
	e := &statementTotals{StatementKey: key, least: math.Inf(1), text: strings.Clone(strings.ToValidUTF8(text[:min(len(text), MaxStatementText)], ""))}
	s.entries[key] = e
	return e
}

func (k StatementKey) databaseID(state *catalog.State) catalog.ID {
	if o := resolve.LookupCatalog(state, k.Database, k.User); o != nil {
		return o.ID
	}
	return catalog.Root
}

// Reset runs pg_stat_statements_reset, for which zero means any.
func (s *Statements) Reset(ex *run.Execution, user, database, query int64) error {
	if err := ex.Names.NeedAdmin("reset pg_stat_statements"); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.entries, func(k StatementKey, _ *statementTotals) bool {
		return (user == 0 || user == int64(roleOID(k.User))) && (database == 0 || database == int64(k.databaseID(ex.Txn.Catalog()))) && (query == 0 || query == k.queryID())
	})
	if user == 0 && database == 0 && query == 0 {
		s.evictions, s.reset = 0, time.Now()
	}
	return nil
}

func (s *Statements) list() (all []statementTotals) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.entries {
		all = append(all, *e)
	}
	return all
}

func float(f float64) cell { return text(strconv.FormatFloat(f, 'g', -1, 64)) }

func statementRows(s *extended) ([]row, error) { //nolint:unparam // the form of its table
	state, viewer := s.ex.Txn.Catalog(), s.ex.Names.Actor()
	return each(s.statements.list(), func(e statementTotals, name string) cell {
		sees := viewer.Admin || viewer.IsMember(e.User) && state.HasRole(e.User, e.RoleID)
		switch name {
		case "userid":
			return number(roleOID(e.User))
		case "dbid":
			return number(e.databaseID(state))
		case "toplevel":
			return flag(true)
		case "queryid":
			return when(sees, number(e.queryID()))
		case "query":
			return either(sees, e.text, "<insufficient privilege>")
		case "calls":
			return number(e.calls)
		case "rows":
			return number(e.rows)
		case "total_exec_time":
			return float(e.total)
		case "min_exec_time":
			return float(e.least)
		case "max_exec_time":
			return float(e.most)
		case "mean_exec_time":
			return float(e.total / float64(e.calls))
		case "stddev_exec_time":
			return float(math.Sqrt(max(e.squares, 0) / float64(e.calls)))
		}
		return number(0)
	}), nil
}

func statementsInfo(s *extended) ([]row, error) {
	s.statements.mu.Lock()
	defer s.statements.mu.Unlock()
	return []row{record{"dealloc": number(s.statements.evictions), "stats_reset": cmp.Or(instant(s.statements.reset), instant(started))}.row}, nil
}
