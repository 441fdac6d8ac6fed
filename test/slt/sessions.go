package slt

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
)

const (
	// patience is how long a named session may take to answer, or to begin waiting.
	patience = 15 * time.Second
	// pollInterval must exceed PostgreSQL's deadlock_timeout, so that a waiter has made its one check before the script goes on.
	pollInterval = 20 * time.Millisecond
	// watcher is the session that looks at the others. No record can name it.
	watcher = " "
)

// sessions are the connections of a script, each opened when it is first named.
type sessions struct {
	t        *testing.T
	url      string
	protocol Protocol
	named    map[string]*session
}

type session struct {
	name     string
	conn     *pgconn.PgConn
	protocol Protocol
	ctx      context.Context
	cancel   context.CancelFunc
	notices  []string
	// running is nil unless a record has been sent and its outcome has not been collected.
	running chan outcome
}

func (all *sessions) get(name string) *session {
	if s := all.named[name]; s != nil {
		return s
	}
	s := &session{name: name, protocol: all.protocol}
	config, err := pgconn.ParseConfig(all.url)
	require.NoError(all.t, err)
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { s.notices = append(s.notices, n.Message+" "+n.Detail) }
	s.conn, err = pgconn.ConnectConfig(all.t.Context(), config)
	require.NoError(all.t, err)
	s.ctx, s.cancel = context.WithCancel(all.t.Context())
	all.named[name] = s
	return s
}

func (all *sessions) close() {
	for _, s := range all.named {
		if s.cancel(); s.running != nil {
			<-s.running
		}
		_ = s.conn.Close(all.t.Context())
	}
}

// awaitBlocked needs to see the wait twice in a row, since a statement that does not block may still wait for a moment.
func (all *sessions) awaitBlocked(s *session) error {
	query := fmt.Sprintf("SELECT 1 FROM pg_stat_activity WHERE pid = %d AND wait_event_type = 'Lock' AND wait_event <> 'lease'", s.conn.PID())
	ctx, cancel := context.WithTimeout(all.t.Context(), patience)
	defer cancel()
	for waited := false; ; {
		seen := Simple.send(ctx, all.get(watcher).conn, query)
		if seen.err != nil {
			return fmt.Errorf("session %s was not seen waiting for a lock: %w", s.name, seen.err)
		}
		waits := len(seen.rows) > 0
		if waits && waited {
			return nil
		}
		waited = waits
		select {
		case got := <-s.running:
			s.running = nil
			return errors.Join(fmt.Errorf("session %s should wait for a lock, but ended: %s", s.name, got.tag), got.err)
		case <-time.After(pollInterval):
		}
	}
}

// stillBlocked fails if a wait has ended before the record that should end it.
func (all *sessions) stillBlocked() error {
	for _, s := range all.named {
		if s.running != nil {
			if err := all.awaitBlocked(s); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *session) start(r record) {
	statements := []string{r.sql}
	if s.name != "" {
		statements = strings.Split(r.sql, ";\n")
	}
	done := make(chan outcome, 1)
	s.running, s.notices = done, nil
	go func() {
		var got outcome
		for _, sql := range statements {
			if got = s.protocol.send(s.ctx, s.conn, sql); got.err != nil {
				break
			}
		}
		got.notices = s.notices
		done <- got
	}()
}

func (s *session) finish() (outcome, error) {
	var expired <-chan time.Time
	if s.name != "" {
		expired = time.After(patience)
	}
	select {
	case got := <-s.running:
		s.running = nil
		return got, nil
	case <-expired:
		return outcome{}, fmt.Errorf("session %s has no answer after %s", s.name, patience)
	}
}
