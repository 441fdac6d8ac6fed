package pgcatalog

import (
	"slices"
	"sync"
	"time"

	"deltad/exec/internal/settings"
)

// Sessions is what pg_stat_activity shows. Its zero value is empty, and it is safe for concurrent use.
type Sessions struct {
	mu   sync.Mutex
	open []*Activity
}

// Activity is what one session is doing.
type Activity struct {
	all                            *Sessions
	pid                            int32
	settings                       settings.Values
	state, query                   string
	connected, queryStart, changed time.Time
}

// Add notes a new session.
func (s *Sessions) Add(pid int32, values settings.Values) *Activity {
	a := &Activity{all: s, pid: pid, settings: values, state: "idle", connected: time.Now(), changed: time.Now()}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = append(s.open, a)
	return a
}

func (s *Sessions) list() []Activity {
	s.mu.Lock()
	defer s.mu.Unlock()
	copies := make([]Activity, len(s.open))
	for i, a := range s.open {
		copies[i] = *a
	}
	return copies
}

// User returns who has the session with a process id, if there is one.
func (s *Sessions) User(pid int32) (string, bool) {
	for _, a := range s.list() {
		if a.pid == pid {
			return a.settings.Get(settings.User), true
		}
	}
	return "", false
}

// Begin notes that the session starts a statement.
func (a *Activity) Begin(query string) {
	a.all.mu.Lock()
	defer a.all.mu.Unlock()
	a.state, a.query, a.queryStart = "active", query, time.Now()
	a.changed = a.queryStart
}

// Rest notes that the session waits for its client.
func (a *Activity) Rest(inTransaction bool, values settings.Values) {
	a.all.mu.Lock()
	defer a.all.mu.Unlock()
	a.state, a.settings, a.changed = either(inTransaction, "idle in transaction", "idle").text, values, time.Now()
}

// End forgets the session.
func (a *Activity) End() {
	a.all.mu.Lock()
	defer a.all.mu.Unlock()
	a.all.open = slices.DeleteFunc(a.all.open, func(other *Activity) bool { return other == a })
}

func activities(s *system) (rows []row) {
	for _, a := range s.session.all.list() {
		user, database := a.settings.Get(settings.User), a.settings.Get(settings.Catalog)
		cells := record{
			"pid": number(a.pid), "datname": text(database), "usename": text(user), "usesysid": number(roleOID(user)),
			"application_name": text(a.settings.Get(settings.ApplicationName)), "state": text(a.state), "query": text(a.query),
			"backend_start": instant(a.connected), "query_start": instant(a.queryStart), "state_change": instant(a.changed),
			"backend_type": text("client backend"),
		}
		if !s.st.Actor().IsMember(user) {
			cells = record{
				"pid": cells["pid"], "datname": cells["datname"], "usename": cells["usename"], "usesysid": cells["usesysid"],
				"application_name": cells["application_name"], "query": text("<insufficient privilege>"),
			}
		}
		if o := s.findDatabase(database); o != nil {
			cells["datid"] = number(o.ID)
		}
		rows = append(rows, cells.row)
	}
	return rows
}
