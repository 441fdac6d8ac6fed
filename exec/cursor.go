package exec

import (
	"cmp"
	"context"
	"math"
	"strconv"

	"deltad/exec/internal/run"
	"deltad/internal/engine"
	"deltad/internal/session"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// cursor is a query that is read in steps. A plain one streams, and can only go forward. One that scrolls or outlives
// its transaction has its rows stored and numbered, and each FETCH is a query on them.
type cursor struct {
	// ex runs the query, and stays open for it.
	ex      *run.Execution
	columns []*plan.Column
	declare *ast.Declare
	tx      *transaction
	// savepoints is how many savepoints the transaction had made before it.
	savepoints int

	// position is the number of the row that the cursor is on, from 1; total+1 is after the last.
	position int64
	total    int64 // -1 until it is known

	reader *session.Reader
	// portal is set instead of ex if the protocol made the cursor. It has the reader, once that is open.
	portal session.Portal

	stored plan.Node
	number *plan.Column
}

func (c *conn) findCursor(name ast.Ident) (*cursor, error) {
	if cur := c.cursors[name.Name]; cur != nil {
		return cur, nil
	}
	if portal := c.client.Portal(name.Name); portal != nil {
		cur := &cursor{declare: &ast.Declare{}, portal: portal, total: -1}
		for _, column := range portal.Columns() {
			cur.columns = append(cur.columns, &plan.Column{Name: column.Name, Type: column.Type, Relation: column.Relation, Number: column.Number})
		}
		return cur, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidCursorName, "cursor %q does not exist", name.Name)
}

func (c *conn) Cursor(name string) session.Cursor {
	if cur := c.cursors[name]; cur != nil {
		return declared{c, cur}
	}
	return nil
}

// declared is a cursor as the protocol sees it.
type declared struct {
	c   *conn
	cur *cursor
}

func (d declared) Columns() []session.Column { return run.ColumnsOf(d.cur.columns, nil) }

func (d declared) Binary() bool { return d.cur.declare.Binary }

func (d declared) Close() { d.c.closeCursors(func(cur *cursor) bool { return cur == d.cur }) }

func (d declared) Fetch(limit int64) session.Statement {
	name := d.cur.declare.Name
	return &statement{Parsed: parser.Parsed{Statement: &ast.Fetch{Cursor: name, Count: cmp.Or(limit, math.MaxInt64)}, Text: "FETCH " + parser.Quote(name.Name, `"`)}}
}

func (c *conn) closeCursors(match func(*cursor) bool) {
	for name, cur := range c.cursors {
		if match(cur) {
			delete(c.cursors, name)
			cur.ex.Close(context.Background())
			cur.reader.Stop()
		}
	}
}

func (c *conn) closeAll() {
	c.closeCursors(func(*cursor) bool { return true })
	c.client.ClosePortal("")
}

func (c *conn) close(_ context.Context, _ *run.Execution, stmt *ast.Close) (run.Outcome, error) {
	if stmt.Cursor == nil {
		c.closeAll()
		return run.Outcome{Tag: "CLOSE CURSOR ALL"}, nil
	}
	found, err := c.findCursor(*stmt.Cursor)
	c.closeCursors(func(cur *cursor) bool { return cur == found })
	c.client.ClosePortal(stmt.Cursor.Name)
	return run.Outcome{Tag: "CLOSE CURSOR"}, err
}

func (c *conn) declare(ctx context.Context, ex *run.Execution, stmt *ast.Declare) error {
	if !stmt.Hold && !c.tx.explicit && c.tx.alone {
		return c.needBlock("DECLARE CURSOR")
	}
	if c.cursors[stmt.Name.Name] != nil || c.client.Portal(stmt.Name.Name) != nil {
		return sqlerr.New(sqlerr.DuplicateCursor, "cursor %q already exists", stmt.Name.Name)
	}
	cur := &cursor{ex: ex.Child(ctx, ex.Params()), declare: stmt, tx: c.tx, savepoints: c.tx.savepointsMade, total: -1, reader: &session.Reader{}}
	c.cursors[stmt.Name.Name] = cur
	opened := false
	defer func() { c.closeCursors(func(other *cursor) bool { return other == cur && !opened }) }()
	err := c.open(ctx, cur)
	opened = err == nil
	return err
}

func (c *conn) open(ctx context.Context, cur *cursor) error {
	query, err := cur.ex.BindQuery(ctx, run.ToRun, cur.declare.Query)
	if err != nil {
		return err
	}
	if cur.columns = query.Columns(); !cur.declare.Scroll && !cur.declare.Hold {
		next, err := cur.ex.EngineFor(query).Stream(ctx, query)
		cur.reader.Next = c.concealing(cur.ex, next)
		return err
	}
	if cur.ex.WantsSpark(query) {
		cur.ex.Notice(runsLocally)
	}
	numbered, number := plan.NumberRows(query)
	cur.number = number
	cur.stored, cur.total, err = cur.ex.StoreResult(ctx, numbered)
	cur.ex.ReleaseFiles(ctx)
	return err
}

// fetchColumns has none for a cursor that does not exist: it may be declared before the statement runs.
func (c *conn) fetchColumns(stmt *ast.Fetch) []*plan.Column {
	if cur, err := c.findCursor(stmt.Cursor); err == nil && !stmt.Move {
		return cur.columns
	}
	return nil
}

func (c *conn) fetch(ctx context.Context, _ *run.Execution, stmt *ast.Fetch) (run.Outcome, error) {
	cur, err := c.findCursor(stmt.Cursor)
	if err != nil {
		return run.Outcome{}, err
	}
	if stmt.Move {
		n, err := cur.move(ctx, stmt)
		return run.Outcome{Tag: "MOVE " + strconv.FormatInt(n, 10)}, err
	}
	next, err := cur.fetch(ctx, stmt)
	return run.Outcome{Tag: "FETCH", CountRows: true, Stream: next, Binary: cur.declare.Binary}, err
}

// span returns the numbers of the first and last row that a FETCH asks for; the last may come before the first.
func (cur *cursor) span(f *ast.Fetch) (first, last int64) {
	const far = math.MaxInt64 / 4
	count := min(max(f.Count, -far), far)
	switch last = cur.position + count; {
	case f.Direction == ast.Absolute && count < 0:
		return cur.total + 1 + count, cur.total + 1 + count
	case f.Direction == ast.Absolute:
		return count, count
	case f.Direction == ast.Relative || count == 0:
		return last, last
	case count < 0:
		return cur.position - 1, last
	}
	return cur.position + 1, last
}

// seek moves a stored cursor, and returns the range of rows that it passed.
func (cur *cursor) seek(f *ast.Fetch) (low, high int64, backward bool) {
	first, last := cur.span(f)
	cur.position = min(max(last, 0), cur.total+1)
	return max(min(first, last), 1), min(max(first, last), cur.total), last < first
}

func (cur *cursor) move(ctx context.Context, f *ast.Fetch) (int64, error) {
	if cur.stored != nil {
		low, high, _ := cur.seek(f)
		return max(high-low+1, 0), nil
	}
	next, err := cur.fetch(ctx, f)
	if err != nil {
		return 0, err
	}
	return drain(ctx, next)
}

func drain(ctx context.Context, next run.Stream) (n int64, err error) {
	for {
		batch, err := next(ctx)
		if batch == nil {
			return n, err
		}
		n += int64(batch.Len() - batch.Start())
	}
}

func (cur *cursor) fetch(ctx context.Context, f *ast.Fetch) (run.Stream, error) {
	if cur.stored != nil {
		low, high, backward := cur.seek(f)
		bound := func(op plan.CompareOp, n int64) plan.Expr {
			return &plan.Compare{Op: op, Left: plan.RefTo(cur.number), Right: plan.Constant(types.BigIntValue(n))}
		}
		within := &plan.Filter{Input: cur.stored, Condition: &plan.And{Terms: []plan.Expr{bound(plan.GreaterOrEqual, low), bound(plan.LessOrEqual, high)}}}
		rows, err := cur.ex.Query(ctx, plan.Pick(&plan.Sort{Input: within, Keys: []plan.SortKey{{Expr: plan.RefTo(cur.number), Desc: backward}}}, cur.columns...))
		if err != nil {
			return nil, err
		}
		return rows.Next, nil
	}
	if cur.portal != nil {
		var err error
		if cur.reader, err = cur.portal.Open(ctx); err != nil {
			return nil, err
		}
	}
	cur.position = cur.reader.Taken
	first, last := cur.span(f)
	switch {
	case f.Count == 0 && cur.position == 0:
		return cur.upTo(0), nil
	case first <= cur.position || f.Count < 0:
		return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "cursor can only scan forward").
			WithHint("Declare it with SCROLL option to enable backward scan.")
	}
	_, err := drain(ctx, cur.upTo(first-1))
	return cur.upTo(last), err
}

// upTo streams the rows up to the one of a number.
func (cur *cursor) upTo(last int64) run.Stream {
	return func(ctx context.Context) (*engine.Batch, error) {
		if cur.reader.Taken >= last {
			return nil, nil
		}
		return cur.reader.Take(ctx, last-cur.reader.Taken)
	}
}
