package run

import (
	"context"
	"slices"

	"deltad/internal/engine"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
)

// storeValues puts a long VALUES list into a scratch table, once, and returns its name.
func (ex *Execution) storeValues(ctx context.Context, n *plan.Values) (string, error) {
	if name, ok := ex.engine.listed[n]; ok {
		return name, nil
	}
	sql, err := duckdb.Query(ctx, &plan.Values{Cols: n.Cols}, nil)
	if err != nil {
		return "", err
	}
	name, _, err := ex.engine.Store(ctx, sql)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(n.Rows, func(row []plan.Expr) bool { return !isReady(row, n.Cols) }) {
		err = ex.computeRows(ctx, name, n)
	} else {
		err = ex.appendRows(ctx, name, n)
	}
	if err != nil {
		return "", err
	}
	if ex.engine.listed == nil {
		ex.engine.listed = map[*plan.Values]string{}
	}
	ex.engine.listed[n] = name
	return name, nil
}

// isReady reports whether a row has only constants that an appender takes.
func isReady(row []plan.Expr, cols []*plan.Column) bool {
	for i, e := range row {
		if c, ok := e.(*plan.Const); !ok || !engine.HasKinds(&c.Value, &cols[i].Type) {
			return false
		}
	}
	return true
}

func (ex *Execution) appendRows(ctx context.Context, table string, n *plan.Values) error {
	appender, err := ex.engine.Appender(ctx, table, TypesOf(n))
	if err != nil {
		return err
	}
	defer appender.Close()
	chunk, err := appender.NewChunk()
	if err != nil {
		return err
	}
	for rows := range slices.Chunk(n.Rows, engine.ChunkRows) {
		for i, row := range rows {
			for j, e := range row {
				chunk.Set(j, i, &e.(*plan.Const).Value)
			}
		}
		if err := appender.Append(ctx, chunk, len(rows)); err != nil {
			return err
		}
	}
	return appender.Flush(ctx)
}

// computeRows has the engine evaluate the rows: all at once if they are of a few forms, and else a few at a time.
func (ex *Execution) computeRows(ctx context.Context, table string, n *plan.Values) error {
	insert := func(rows plan.Node, store duckdb.Store) error {
		sql, err := duckdb.Query(ctx, rows, store)
		if err == nil {
			_, err = ex.engine.Exec(ctx, duckdb.Insert(table, sql))
		}
		return err
	}
	if rows, constants := plan.Factor(n); rows != nil && !slices.ContainsFunc(constants.Rows, func(row []plan.Expr) bool { return !isReady(row, constants.Cols) }) {
		return insert(rows, func(n *plan.Values) (string, error) { return ex.storeValues(ctx, n) })
	}
	for rows := range slices.Chunk(n.Rows, max(duckdb.MaxCells/4/len(n.Cols), 1)) {
		if err := insert(&plan.Values{Cols: n.Cols, Rows: rows}, nil); err != nil {
			return err
		}
	}
	return nil
}
