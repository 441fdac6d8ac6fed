package exec

import (
	"context"
	"strings"
	"sync/atomic"

	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/internal/session"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// longText is the length from which parsing may take long enough for someone to cancel it.
const longText = 64 << 10

// parseCacheSize bounds the estimated bytes of the syntax trees that are kept.
const parseCacheSize = 16 << 20

type parseKey struct {
	text    string
	dialect ast.Dialect
}

// statement is a parsed statement. Sessions share it.
type statement struct {
	parser.Parsed
	// source is what its plans are cached by, if they are.
	source run.Source
	// These are for one that another statement stands for. own tells that it has that one's parameters, and unseen that
	// positions in its text mean nothing to the client.
	own, unseen bool
	// fingerprint is set, for a client's own statement, once it has run. Zero stands for none yet.
	fingerprint *atomic.Uint64
}

func (s *statement) Text() string { return s.Parsed.Text }

// openParams returns the parameters of a statement that is described, with the types that its client has declared.
func (s *statement) openParams(declared []types.Type) bind.Params {
	params := bind.Params{Types: make([]types.Type, max(s.Params, len(declared)))}
	copy(params.Types, declared)
	return params
}

func (c *conn) Parse(ctx context.Context, text string) ([]session.Statement, error) {
	key := parseKey{text, c.settings.SQLDialect()}
	if statements, ok := c.db.parsed.Get(key); ok {
		return statements, nil
	}
	parsed, err := c.parse(ctx, text)
	if err != nil {
		c.db.metrics.statements.WithLabelValues(kindOther, outcomeOf(err)).Inc()
		return nil, err
	}
	statements, public := make([]session.Statement, len(parsed)), true
	for i, p := range parsed {
		statements[i] = &statement{Parsed: p, fingerprint: new(atomic.Uint64), source: run.Source{Tree: p.Statement, Length: len(text)}}
		public = public && strings.Contains(text, p.Text) // or else a password is hidden there, and should not be kept
	}
	if public {
		c.db.parsed.Put(key, statements, (len(text)+1)*resolve.BytesPerCharacter)
	}
	return statements, nil
}

// parse does not wait for a long text once ctx ends. TiDB's parser cannot be stopped, but it touches nothing else.
func (c *conn) parse(ctx context.Context, text string) ([]parser.Parsed, error) {
	dialect, nesting := c.settings.SQLDialect(), c.db.options.MaxNesting
	if len(text) < longText {
		return parser.ParseWithin(text, dialect, nesting)
	}
	ctx, cancel := c.deadline().apply(ctx)
	defer cancel()
	var parsed []parser.Parsed
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if p := recover(); p != nil {
				err = sqlerr.New(sqlerr.InternalError, "internal error: %v", p)
			}
			done <- err
		}()
		parsed, err = parser.ParseWithin(text, dialect, nesting)
	}()
	select {
	case err := <-done:
		return parsed, err
	case <-ctx.Done():
		return nil, sqlerr.Canceled(ctx)
	}
}
