package run

import (
	"context"

	"github.com/dustin/go-humanize"

	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

func (ex *Execution) spoolFull() string {
	return "the rows to be stored exceed max-spool-size (" + humanize.IBytes(uint64(ex.Server.MaxSpoolSize)) + ")" //nolint:gosec // it is positive
}

// Spool counts bytes of input that the statement keeps, and fails once they are too many.
func (ex *Execution) Spool(size int) error {
	if ex.spooled.Add(int64(size)) > ex.Server.MaxSpoolSize {
		return sqlerr.New(sqlerr.ConfigurationLimitExceeded, "%s", ex.spoolFull()).WithHint("Load the data in smaller parts.")
	}
	return nil
}

// StoreResult is Store for rows that wait for the client. It fails as soon as they are too many.
func (ex *Execution) StoreResult(ctx context.Context, n plan.Node) (*plan.Stored, int64, error) {
	sql, err := ex.Print(ctx, n)
	if err != nil {
		return nil, 0, err
	}
	return ex.store(ctx, ex.bounded(sql, n), n)
}

func (ex *Execution) bounded(sql string, n plan.Node) string {
	return duckdb.Bounded(sql, TypesOf(n), ex.Server.MaxSpoolSize, duckdb.Fail(sqlerr.ConfigurationLimitExceeded, ex.spoolFull()))
}
