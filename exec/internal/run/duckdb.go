package run

import (
	"context"

	"deltad/exec/internal/explain"
	"deltad/internal/engine"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/eval"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// connection is an execution's connection to DuckDB, which it takes when it first needs one.
type connection struct {
	*engine.Conn
	// listed has the scratch tables of long lists.
	listed map[*plan.Values]string
}

func (c *connection) release() {
	if c.Conn != nil {
		c.Release()
	}
	*c = connection{}
}

// DuckDB returns the server's own engine.
func (ex *Execution) DuckDB() *engine.Engine { return ex.Server.DuckDB }

// Conn returns the execution's connection to DuckDB.
func (ex *Execution) Conn(ctx context.Context) (_ *engine.Conn, err error) {
	if ex.engine.Conn == nil {
		ex.engine.Conn, err = ex.Server.DuckDB.Acquire(ctx)
	}
	return ex.engine.Conn, err
}

// Print returns a plan as the engine's SQL, with the files that it reads made ready. If the plan is heavy, the
// next SQL that the statement runs waits for a turn.
func (ex *Execution) Print(ctx context.Context, n plan.Node) (string, error) {
	if ex.profile != nil {
		return ex.printStep(ctx, n)
	}
	return ex.print(ctx, n, nil)
}

// print also fills in what EXPLAIN must know of the query, unless that is nil.
func (ex *Execution) print(ctx context.Context, n plan.Node, explained *explain.Query) (sql string, err error) {
	n, err = ex.lookUp(ctx, n)
	if err == nil {
		err = ex.System.Prepare(ctx, n)
	}
	if err == nil && explained != nil { // before those go that the log answers
		explained.Tables, explained.Limit = ex.Tables(ctx, n), explain.LimitOf(n)
	}
	if err == nil {
		err = ex.Scans.Prepare(ctx, n)
	}
	if err != nil {
		return "", err
	}
	conn, err := ex.Conn(ctx)
	if err != nil {
		return "", err
	}
	store := func(list *plan.Values) (string, error) { return ex.storeValues(ctx, list) }
	if explained != nil {
		sql, explained.Legend, err = duckdb.QueryWithLegend(ctx, n, store)
	} else {
		sql, err = duckdb.Query(ctx, n, store)
	}
	// Whoever has a turn must wait for no lock, and a routine may.
	conn.SetHeavy(err == nil && ex.calls == nil && isHeavy(n))
	return sql, err
}

// Query starts a plan. Its rows end when the statement runs anything else.
func (ex *Execution) Query(ctx context.Context, n plan.Node) (*engine.Rows, error) {
	sql, err := ex.Print(ctx, n)
	if err != nil {
		return nil, err
	}
	if onlyStreams(n) {
		ex.SkipQueue()
	}
	if ex.callsBack() { // the result is computed whole
		sql = ex.bounded(sql, n)
	}
	return ex.QuerySQL(ctx, sql, TypesOf(n)...)
}

// TypesOf returns the types of a plan's columns.
func TypesOf(n plan.Node) []types.Type {
	cols := n.Columns()
	columns := make([]types.Type, len(cols))
	for i, c := range cols {
		columns[i] = c.Type
	}
	return columns
}

// Rest gives the engine connection back before a wait, unless it holds something.
func (ex *Execution) Rest() {
	if ex.engine.Conn != nil && !ex.engine.Holds() {
		ex.engine.release()
	}
}

// Constants runs a plan that has few rows, and returns them as a plan under the same columns.
func (ex *Execution) Constants(ctx context.Context, n plan.Node) (plan.Node, error) {
	rows, err := ex.All(ctx, n)
	return RowsOf(n.Columns(), rows), err
}

// QuerySQL starts SQL that a printer wrote.
func (ex *Execution) QuerySQL(ctx context.Context, sql string, columns ...types.Type) (*engine.Rows, error) {
	conn, err := ex.Conn(ctx)
	if err != nil {
		return nil, err
	}
	ex.profile.collect()
	if ex.callsBack() {
		return conn.QueryWhole(ctx, sql, columns)
	}
	return conn.Query(ctx, sql, columns)
}

// All returns the rows of a plan that has few.
func (ex *Execution) All(ctx context.Context, n plan.Node) ([][]types.Value, error) {
	return ex.all(ctx, n, nil)
}

// AllChecked is All for the checked rows of a write. DuckDB takes long to plan their rules, so where it can it gets only the
// calls that Go does not know.
func (ex *Execution) AllChecked(ctx context.Context, n plan.Node) ([][]types.Value, error) {
	return ex.all(ctx, n, func(call *plan.Call) (types.Value, bool) {
		v, err := ex.Evaluate(ctx, call) // if it fails, the whole plan will say so
		return v, err == nil
	})
}

func (ex *Execution) all(ctx context.Context, n plan.Node, engine eval.Engine) ([][]types.Value, error) {
	n, err := ex.lookUp(ctx, n)
	if err != nil {
		return nil, err
	}
	if rows, ok := ex.evalRows(n, engine); ok {
		return rows, nil
	}
	rows, err := ex.Query(ctx, n)
	if err != nil {
		return nil, err
	}
	return rows.All(ctx)
}

// Evaluate computes an expression that reads no row.
func (ex *Execution) Evaluate(ctx context.Context, e plan.Expr) (types.Value, error) {
	if c, ok := e.(*plan.Const); ok {
		return c.Value, nil
	}
	var rows [][]types.Value
	var err error
	ex.unprofiled(func() {
		rows, err = ex.All(ctx, &plan.Project{Input: plan.OneRow(), Outputs: []plan.Output{plan.Computed("value", e)}})
	})
	if err != nil {
		return types.Value{}, err
	}
	return rows[0][0], nil
}

// Count returns the number of rows of a plan.
func (ex *Execution) Count(ctx context.Context, n plan.Node) (int64, error) {
	counted, _ := plan.CountRows(n)
	rows, err := ex.All(ctx, counted)
	if err != nil {
		return 0, err
	}
	return rows[0][0].Int, nil
}

// Store runs a plan once and keeps its rows, under the same columns, until the execution is closed.
func (ex *Execution) Store(ctx context.Context, n plan.Node) (stored *plan.Stored, rows int64, err error) {
	err = ex.Progress.During("computing rows", func() error {
		sql, err := ex.Print(ctx, n)
		if err != nil {
			return err
		}
		if stored, rows, err = ex.store(ctx, sql, n); err == nil {
			return nil
		}
		if stored, err = ex.storeSlices(ctx, n, err); err == nil {
			rows = stored.Rows
		}
		return err
	})
	return stored, rows, err
}

func (ex *Execution) store(ctx context.Context, sql string, n plan.Node) (*plan.Stored, int64, error) {
	conn, err := ex.Conn(ctx)
	if err != nil {
		return nil, 0, err
	}
	name, rows, err := conn.Store(ctx, sql)
	ex.profile.noteStored(name)
	return &plan.Stored{Name: name, Cols: n.Columns(), Rows: rows}, rows, err
}

// Unstore frees stored rows before the statement ends.
func (ex *Execution) Unstore(ctx context.Context, stored *plan.Stored) {
	ex.unprofiled(func() { ex.engine.Drop(ctx, stored.Name) })
}
