package run

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

const (
	partitionsAtOnce = 500
	fewRows          = 500_000
	fewBytes         = 16 << 20
)

// copyInShares writes the rows of a plan, and returns a row of duckdb.CopyColumns for each file.
func (ex *Execution) copyInShares(ctx context.Context, n plan.Node, out duckdb.Copy) (files [][]types.Value, _ error) {
	n, err := ex.Instantiate(n) // whose scans will have the files
	if err != nil {
		return nil, err
	}
	query, err := ex.Print(ctx, n)
	if err == nil && slices.ContainsFunc(out.Fields, func(f plan.ScanField) bool { return f.Partition }) && mayBeThinlySpread(n) {
		query, out.Shares, err = ex.divide(ctx, n, query, out)
	}
	if err != nil {
		return nil, err
	}
	if out.Shares <= 1 {
		return ex.allOf(ctx, out.SQL(query), duckdb.CopyColumns...)
	}
	root := out.Dir
	if err := os.Mkdir(root, 0o750); err != nil {
		return nil, err
	}
	for out.Share = range out.Shares {
		out.Dir = filepath.Join(root, strconv.FormatInt(out.Share, 10))
		more, err := ex.allOf(ctx, out.SQL(query), duckdb.CopyColumns...)
		if err != nil {
			return nil, err
		}
		files = append(files, more...)
	}
	return files, nil
}

// mayBeThinlySpread guesses whether a plan whose files are chosen has few rows, yet enough for several shares.
func mayBeThinlySpread(root plan.Node) bool {
	var rows float64
	multiplies := false
	plan.Walk(root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Unnest:
			multiplies = true
		case *plan.Values:
			rows += float64(len(n.Rows))
		case *plan.Stored:
			rows += float64(n.Rows)
		case *plan.Scan:
			for _, file := range n.Files {
				rows += float64(file.Rows)
			}
		}
	})
	return rows <= fewRows && (multiplies || rows > 2*partitionsAtOnce)
}

// divide stores the rows of a printed plan, and returns the query that reads them and the number of shares.
// If they turn out to be many, it gives up early and returns the query as it was.
func (ex *Execution) divide(ctx context.Context, n plan.Node, query string, out duckdb.Copy) (_ string, shares int64, _ error) {
	const tooMany = sqlerr.ConfigurationLimitExceeded
	stored, rows, err := ex.store(ctx, duckdb.Bounded(query, TypesOf(n), fewBytes, duckdb.Fail(tooMany, "too many rows to divide")), n)
	if sqlerr.Is(err, tooMany) {
		return query, 1, nil
	} else if err != nil {
		return "", 0, err
	}
	if query, err = ex.Print(ctx, stored); err != nil || rows <= partitionsAtOnce {
		return query, 1, err
	}
	count, err := ex.allOf(ctx, out.CountSQL(query), types.Of(types.BigInt))
	if err != nil {
		return "", 0, err
	}
	return query, (count[0][0].Int + partitionsAtOnce - 1) / partitionsAtOnce, nil
}

func (ex *Execution) allOf(ctx context.Context, sql string, columns ...types.Type) ([][]types.Value, error) {
	result, err := ex.QuerySQL(ctx, sql, columns...)
	if err != nil {
		return nil, err
	}
	return result.All(ctx)
}
