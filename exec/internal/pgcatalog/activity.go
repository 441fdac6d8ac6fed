package pgcatalog

import (
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"deltad/exec/internal/lock"
	"deltad/exec/internal/settings"
	"deltad/internal/session"
)

// Sessions is what pg_stat_activity shows. Its zero value is empty, and it is safe for concurrent use.
type Sessions struct {
	mu   sync.Mutex
	open []*Activity
}

// Activity is what one session is doing.
type Activity struct {
	all    *Sessions
	pid    int32
	client netip.AddrPort
	roleID string
	locks  *lock.Table
	owner  *lock.Owner
	// database is the catalog that the client connected to.
	database string
	// awaited returns the kind of lock that the session waits for, if any.
	awaited                                   func() string
	settings                                  settings.Values
	state, query                              string
	connected, xactStart, queryStart, changed time.Time
}

const active = "active"

var restingStates = map[session.Status]string{
	session.Idle: "idle", session.InTransaction: "idle in transaction", session.Failed: "idle in transaction (aborted)",
}

// Add notes a new session.
func (s *Sessions) Add(login session.Login, roleID string, values settings.Values, awaited func() string) *Activity {
	a := &Activity{all: s, pid: login.PID, roleID: roleID, database: values.Get(settings.Catalog), awaited: awaited, settings: values, state: "idle", connected: time.Now(), changed: time.Now()}
	a.client, _ = netip.ParseAddrPort(login.Address) // without one, NULL is shown
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = append(s.open, a)
	return a
}

// Count returns the number of sessions in some states.
func (s *Sessions) Count(states ...string) int64 {
	return int64(len(slices.DeleteFunc(s.list(), func(a Activity) bool { return !slices.Contains(states, a.state) })))
}

// Waiting returns the number of sessions that wait for a lock.
func (s *Sessions) Waiting() int64 {
	return int64(len(slices.DeleteFunc(s.list(), func(a Activity) bool { return a.awaited() == "" })))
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

// ConnectedTo returns the process ids of the sessions that logged in to a catalog.
func (s *Sessions) ConnectedTo(database string) (pids []int32) {
	for _, a := range s.list() {
		if strings.EqualFold(a.database, database) {
			pids = append(pids, a.pid)
		}
	}
	return pids
}

// PID returns the session's process id.
func (a *Activity) PID() int32 { return a.pid }

// Begin notes that the session starts a statement.
func (a *Activity) Begin(query string, values settings.Values) {
	a.all.mu.Lock()
	defer a.all.mu.Unlock()
	a.state, a.query, a.settings, a.queryStart = active, query, values, time.Now()
	a.changed = a.queryStart
}

// Resume notes that the session reads on in the result of a statement.
func (a *Activity) Resume(query string, began time.Time) {
	a.all.mu.Lock()
	defer a.all.mu.Unlock()
	if a.state != active {
		a.state, a.query, a.queryStart, a.changed = active, query, began, time.Now()
	}
}

// BeginTransaction notes the start of a transaction, which is no later than that of its first statement.
func (a *Activity) BeginTransaction(at time.Time) {
	a.all.mu.Lock()
	defer a.all.mu.Unlock()
	if a.xactStart = at; a.state == active {
		a.xactStart = a.queryStart
	}
}

// Rest notes that the session waits for its client.
func (a *Activity) Rest(status session.Status, values settings.Values) {
	a.all.mu.Lock()
	defer a.all.mu.Unlock()
	a.state, a.settings, a.changed = restingStates[status], values, time.Now()
	if status != session.InTransaction {
		a.xactStart = time.Time{}
	}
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
			"backend_type": text("client backend"), "xact_start": instant(a.xactStart),
		}
		cells["client_addr"], cells["client_port"] = a.clientAddress(), a.clientPort()
		if lock := a.awaited(); lock != "" {
			cells["wait_event_type"], cells["wait_event"] = text("Lock"), text(lock)
		} else if a.state != active {
			cells["wait_event_type"], cells["wait_event"] = text("Client"), text("ClientRead")
		}
		if viewer := s.ex.Names.Actor(); !viewer.Admin && (!viewer.IsMember(user) || !s.ex.Txn.Catalog().HasRole(user, a.roleID)) {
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

func (a *Activity) clientAddress() cell {
	return when(a.client.IsValid(), text(a.client.Addr().Unmap().String()))
}

func (a *Activity) clientPort() cell { return when(a.client.IsValid(), number(int(a.client.Port()))) }

// ownActivity answers a function with something about the session that calls it.
func ownActivity(read func(*Activity) cell) function {
	return func(s *system, _ []string) (cell, error) {
		s.session.all.mu.Lock()
		defer s.session.all.mu.Unlock()
		return read(s.session), nil
	}
}

// started is when the server's process began.
var started = time.Now()
