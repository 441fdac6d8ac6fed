package run

import (
	"context"

	"github.com/dustin/go-humanize"

	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

func (s *Server) spoolFull() string {
	return "the rows to be stored exceed max-spool-size (" + humanize.IBytes(uint64(s.MaxSpoolSize)) + ")" //nolint:gosec // it is positive
}

// Spool counts bytes of input that the statement keeps, and fails once they are too many.
func (s *Statement) Spool(size int) error {
	if s.spooled.Add(int64(size)) > s.MaxSpoolSize {
		return sqlerr.New(sqlerr.ConfigurationLimitExceeded, "%s", s.spoolFull()).WithHint("Load the data in smaller parts.")
	}
	return nil
}

// StoreResult is Store for rows that wait for the client. It fails as soon as they are too many.
func (s *Statement) StoreResult(ctx context.Context, n plan.Node) (*plan.Stored, int64, error) {
	sql, err := s.Print(ctx, n)
	if err != nil {
		return nil, 0, err
	}
	return s.store(ctx, s.bounded(sql, n), n)
}

func (s *Statement) bounded(sql string, n plan.Node) string {
	return duckdb.Bounded(sql, TypesOf(n), s.MaxSpoolSize, duckdb.Fail(sqlerr.ConfigurationLimitExceeded, s.spoolFull()))
}
