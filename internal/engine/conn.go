package engine

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"deltad/internal/sqlerr"
)

// link is a connection of DuckDB's.
type link struct {
	handle duckdb.Connection
	caller caller
}

func (l *link) disconnect() { duckdb.Disconnect(&l.handle) }

// Conn runs one statement at a time, for one goroutine at a time. A new statement closes the Rows of the one before.
type Conn struct {
	engine   *Engine
	instance *duckdb.Database
	link
	rows    *Rows
	scratch int  // how many tables Store has made
	heavy   bool // of the next statement
	// profile is the file of StartProfiling, or empty.
	profile string
	// behind is closed when the work ends that the caller has stopped waiting for. It is nil if there is none.
	behind chan struct{}
	// resume is set from a cancel until the next statement, since the engine's threads outlast the call that was canceled.
	resume   func()
	released bool
}

// Release closes open Rows, drops the tables that Store made and gives the connection back. It may be called twice.
func (c *Conn) Release() {
	if c.released {
		return
	}
	c.released = true
	c.closeRows()
	c.afterwards(func() {
		c.resumeCallbacks()
		if !c.engine.keep(c) {
			c.disconnect()
		}
	})
}

// Holds reports whether the connection has rows or tables that its release would end.
func (c *Conn) Holds() bool { return c.rows != nil || c.scratch > 0 }

// Exec runs a statement to its end and returns how many rows it changed or, for COPY, wrote.
func (c *Conn) Exec(ctx context.Context, sql string) (int64, error) {
	c.engine.work.Add(1)
	turn, err := c.awaitTurn(ctx)
	if err != nil {
		return 0, err
	}
	defer turn.end()
	var rowsChanged int64
	err = c.start(ctx, sql, func() (err error) {
		rowsChanged, err = execute(c.handle, sql)
		return err
	})
	if err != nil {
		return 0, err
	}
	return rowsChanged, nil
}

// Store keeps a query's rows in a table that only this connection sees, until Release. The name needs no quoting.
func (c *Conn) Store(ctx context.Context, selectSQL string) (name string, rows int64, err error) {
	c.scratch++
	name = "scratch_" + strconv.Itoa(c.scratch)
	rows, err = c.Exec(ctx, "CREATE TEMP TABLE "+name+" AS "+selectSQL)
	return name, rows, err
}

// KeepNoFooters leaves the files that the connection reads until its release out of the engine's cache of footers.
func (c *Conn) KeepNoFooters(ctx context.Context) error {
	c.scratch++ // so that the connection ends with its release
	_, err := c.Exec(ctx, "SET SESSION parquet_metadata_cache = false")
	return err
}

// Drop frees a table that Store made before the connection is released.
func (c *Conn) Drop(ctx context.Context, name string) { _, _ = c.Exec(ctx, "DROP TABLE "+name) }

func execute(conn duckdb.Connection, sql string) (int64, error) {
	var result duckdb.Result
	defer duckdb.DestroyResult(&result)
	if duckdb.Query(conn, sql, &result) == duckdb.StateError {
		return 0, failure(duckdb.ResultError(&result))
	}
	return int64(duckdb.RowsChanged(&result)), nil
}

// start makes the first call of a statement.
func (c *Conn) start(ctx context.Context, sql string, call func() error) error {
	if c.released {
		return sqlerr.New(sqlerr.InternalError, "an engine connection was used after its release")
	}
	if strings.IndexByte(sql, 0) >= 0 { // C would take it for the end of the statement
		return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x00`)
	}
	c.closeRows()
	return c.explain(ctx, sql, c.interruptibly(ctx, call))
}

func (c *Conn) closeRows() {
	if c.rows != nil {
		c.rows.Close()
	}
}

// explain turns DuckDB's failures into errors for the client, and leaves other errors as they are.
func (c *Conn) explain(ctx context.Context, sql string, err error) error {
	f, ok := errors.AsType[failure](err)
	if !ok {
		return err
	}
	if err := cmp.Or(f.ofFeed(), f.ofRoutine()); err != nil {
		return err
	} else if f.fatal() {
		c.engine.retire(c.instance)
	} else if f.mayBeDamage() {
		if damage := c.findDamage(ctx, sql); damage != nil {
			return damage
		}
	}
	return f.translate()
}
