package exec

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"deltad/catalog"
	"deltad/exec/internal/lock"
	"deltad/exec/internal/pgcatalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/txn"
	"deltad/internal/session"
	"deltad/internal/sqlerr"
)

// conn is one client's session.
type conn struct {
	db       *Database
	client   session.Client
	shared   txn.Session
	activity *pgcatalog.Activity
	// login is trusted for a session that began before there were roles. It stays an admin.
	login resolve.Login
	// user is who logged in, and assumed has the ids of the roles that the session has taken on since.
	user    string
	assumed map[string]string
	// definer is set while a routine runs with its owner's rights.
	definer *resolve.Login
	// boundPaths counts the running routines that have the search path of their creation, which a commit must not end.
	boundPaths int
	// running is the client's statement.
	running *clientCall

	settings  settings.Values
	variables variables
	// reported is what the client was last told of each setting that it follows.
	reported map[*settings.Setting]string

	tx *transaction // nil between transactions

	// database is the catalog that the client connected to.
	database       string
	cursors        map[string]*cursor
	unnamedCursors int
	advisories     []lock.Name
	// quiet keeps its statements out of pg_stat_statements.
	quiet bool
}

// Connect starts a session.
func (db *Database) Connect(ctx context.Context, login session.Login) (session.Session, error) {
	state, err := db.manager.Catalog.Latest(ctx)
	if err != nil {
		return nil, classify(ctx, err)
	}
	current := resolve.LookupCatalog(state, login.Database, login.User)
	if err := admitLogin(state, login, current); err != nil {
		return nil, err
	}
	c, err := db.newConn(state, login, current)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// newConn starts the session of a login that has been admitted.
func (db *Database) newConn(state *catalog.State, login session.Login, current *catalog.Object) (c *conn, err error) {
	c = &conn{
		db: db, client: login.Client, login: resolve.Login{Trusted: !state.HasRoles()}, reported: map[*settings.Setting]string{},
		user: login.User, assumed: map[string]string{}, database: current.Name, cursors: map[string]*cursor{}, variables: variables{},
	}
	c.settings = settings.New().With(settings.User, login.User, false).With(settings.Catalog, current.Name, false)
	if role := state.Role(login.User); role != nil {
		c.login.RoleID, c.settings = role.ID, c.settings.With(settings.IsAdmin, settings.OnOff(role.Admin), false)
	}
	if db.options.Dialect != "" {
		if c.settings, _, err = c.settings.SetNamed(settings.Dialect.Name, []string{db.options.Dialect}, false); err != nil {
			return nil, err
		}
	}
	c.takeDefaults(state.DefaultsOf(login.User, current.ID))
	for _, name := range slices.Sorted(maps.Keys(login.Settings)) {
		if c.settings, _, err = c.settings.SetNamed(name, []string{login.Settings[name]}, false); err != nil {
			return nil, err
		}
	}
	if err := db.checkEngine(c.settings); err != nil {
		return nil, err
	}
	c.settings = c.settings.AsInitial()
	c.activity = db.sessions.Add(login, c.login.RoleID, c.settings, func() string { return db.manager.Awaited(&c.shared) }).
		WithLocks(&db.manager.Locks, &c.shared.Owner)
	db.clients.Store(login.PID, login.Client)
	db.metrics.logins.Inc()
	c.reportSettings()
	return c, nil
}

// takeDefaults only warns of one that this server cannot follow, or else nobody could log in to remove it.
func (c *conn) takeDefaults(defaults []catalog.Default) {
	for _, d := range defaults {
		next, _, err := c.settings.SetNamed(d.Name, []string{d.Value}, false)
		if err == nil {
			err = c.db.checkEngine(next)
		}
		if err != nil {
			c.warn(sqlerr.Warning, "the default of "+d.Name+" is not used: "+err.Error())
			continue
		}
		c.settings = next
	}
}

func (c *conn) reportSettings() {
	for _, s := range settings.Reported() {
		if old, ok := c.reported[s]; !ok || old != c.settings.Get(s) {
			c.reported[s] = c.settings.Get(s)
			c.client.ParameterStatus(s.Name, c.reported[s])
		}
	}
}

// severities are the values of client_min_messages from the lowest, but for those of debugging.
var severities = []string{"log", "notice", "warning", "error", "info"}

func (c *conn) notify(n sqlerr.Notice) {
	if slices.Index(severities, strings.ToLower(string(n.Severity))) >= slices.Index(severities, c.settings.Get(settings.MinMessages)) {
		c.client.Notice(n)
	}
}

func (c *conn) warn(code sqlerr.Code, message string) {
	c.notify(sqlerr.Notice{Severity: sqlerr.SeverityWarning, Code: code, Message: message})
}

func (c *conn) IdleLimit(w session.Wait) (limit time.Duration, _ *sqlerr.Error) {
	var least *settings.Setting
	consider := func(s *settings.Setting, applies bool) {
		if !applies {
			return
		}
		if d := c.settings.Duration(s); d > 0 && (least == nil || d < limit) {
			least, limit = s, d
		}
	}
	consider(settings.IdleInTransaction, c.tx != nil)
	consider(settings.IdleWithLock, c.tx != nil && (w == session.ToReadEarly || c.tx.HoldsLocks()))
	consider(settings.StatementTimeout, w != session.ToSend)
	if least == nil {
		return 0, nil
	}
	return limit, sqlerr.New(sqlerr.IdleInTransactionSessionTimeout, "terminating connection due to idle-in-transaction timeout").
		WithDetail("The limit is %s = %s.", least.Name, c.settings.Get(least))
}

// System implements run.Session.
func (c *conn) System(ctx context.Context, ex *run.Execution) run.System {
	return pgcatalog.NewExtended(ctx, ex, c.activity, &c.db.statements, c.db.scheduler.Journals)
}

func (c *conn) Zone() *time.Location { return c.settings.Zone() }

func (c *conn) Close(ctx context.Context) {
	c.rollback(ctx)
	c.closeCursors(func(*cursor) bool { return true })
	c.unlockAll()
	c.db.manager.EndSession(&c.shared)
	c.activity.End()
	c.db.clients.Delete(c.activity.PID())
}
