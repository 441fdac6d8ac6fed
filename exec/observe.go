package exec

import (
	"errors"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.uber.org/zap"

	"deltad/exec/internal/pgcatalog"
	"deltad/exec/internal/progress"
	"deltad/exec/internal/settings"
	"deltad/internal/redact"
	"deltad/internal/session"
	"deltad/internal/sql/parser"
	"deltad/internal/sqlerr"
)

// maxLoggedText is how many bytes of a statement the log shows.
const maxLoggedText = 2000

// observation follows a statement to its last row, for the metrics and the slow-statement log.
type observation struct {
	c    *conn
	stmt *statement
	// settings are those that the statement began under.
	settings   settings.Values
	kind, text string
	began      time.Time
	rows       int64
	ended      bool
}

func (c *conn) observe(stmt *statement) *observation {
	c.activity.Begin(stmt.Text(), c.settings)
	return &observation{c: c, stmt: stmt, settings: c.settings, kind: kindOther, text: stmt.Text(), began: time.Now()}
}

// executed ends the observation, or leaves that to the result's rows.
func (o *observation) executed(result *session.Result, err error) {
	if err == nil {
		if r, ok := result.Rows.(*rows); ok {
			r.observation = o
		}
		if n, err := strconv.ParseInt(result.Tag[strings.LastIndexByte(result.Tag, ' ')+1:], 10, 64); err == nil {
			o.rows = n
		} else if r, ok := result.Rows.(*rows); ok {
			r.counted = true
		}
	}
	if err != nil || result.Rows == nil {
		o.end(err)
	}
}

func (o *observation) end(err error) {
	if o.ended {
		return
	}
	o.ended = true
	db, took := o.c.db, time.Since(o.began)
	db.metrics.statements.WithLabelValues(o.kind, outcomeOf(err)).Inc()
	db.metrics.durations.WithLabelValues(o.kind).Observe(took.Seconds())
	if err == nil {
		db.metrics.rows.WithLabelValues(o.kind).Add(float64(o.rows))
		o.record(took)
	}
	if limit := db.options.SlowStatement; limit == 0 || took < limit {
		return
	}
	db.metrics.slow.Inc()
	code := sqlerr.Success
	if e, ok := errors.AsType[*sqlerr.Error](err); ok {
		code = e.Code
	}
	db.options.Logger.Warn("slow statement", zap.Int32("pid", o.c.activity.PID()), zap.String("user", loggable(o.c.settings.Get(settings.User))),
		zap.Duration("duration", took), zap.Int64("rows", o.rows), zap.String("sqlstate", string(code)), zap.String("statement", loggable(o.text)))
}

// record counts a statement that has succeeded in pg_stat_statements.
func (o *observation) record(took time.Duration) {
	if o.c.quiet || o.stmt.fingerprint == nil {
		return
	}
	dialect, user := o.settings.SQLDialect(), o.settings.CurrentUser()
	utility := o.kind == kindDefinition || o.kind == kindUpkeep || o.kind == kindTransaction
	id := o.stmt.fingerprint.Load()
	if id == 0 {
		id = parser.Fingerprint(o.text, dialect, utility)
		o.stmt.fingerprint.Store(id)
	}
	key := pgcatalog.StatementKey{User: user, RoleID: o.c.loginAs(user).RoleID, Database: o.settings.Get(settings.Catalog), ID: id}
	o.c.db.statements.Record(key, o.began, took, o.rows, func() string {
		text := parser.Normalize(o.stmt.Parsed, dialect, utility, pgcatalog.MaxStatementText)
		if utility || o.kind == kindOther || o.kind == kindCopy { // the value of an option needs no quotes
			text = redact.Text(text)
		}
		return text
	})
}

// loggable cuts a text, and takes out secrets and the control characters that the log would not escape.
func loggable(text string) string {
	// A password in a URL is known by what follows it, so the search for secrets reads past the cut.
	searched := text[:min(len(text), 2*maxLoggedText)]
	shown, more := redact.Text(searched), ""
	if len(shown) > maxLoggedText || len(searched) < len(text) {
		shown, more = strings.ToValidUTF8(shown[:min(len(shown), maxLoggedText)], ""), "…"
	}
	return strings.Map(func(r rune) rune {
		if r >= ' ' && !unicode.IsGraphic(r) {
			return unicode.ReplacementChar
		}
		return r
	}, shown) + more
}

// NewProgress implements run.Session. Unlike other notices, those of progress leave at once.
func (c *conn) NewProgress() *progress.Reporter {
	c.tx.progress = progress.New(c.settings.Duration(settings.ProgressInterval), func(message string) {
		c.notify(sqlerr.Notice{Severity: sqlerr.SeverityNotice, Code: sqlerr.Success, Message: message})
	})
	return c.tx.progress
}
