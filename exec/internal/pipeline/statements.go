// Package pipeline keeps materialized views and streaming tables up to date. A refresh runs each flow of a table, and
// commits the rows together with how far the flows have read.
package pipeline

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/ddl"
	"deltad/exec/internal/run"
	"deltad/exec/internal/upkeep"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// Create runs CREATE MATERIALIZED VIEW and CREATE STREAMING TABLE.
func Create(ctx context.Context, ex *run.Execution, stmt *ast.CreateDerived) (run.Outcome, error) {
	outcome := run.Outcome{Tag: "CREATE " + strings.ToUpper(stmt.Kind.String())}
	folders := &folders{}
	if o, _ := ddl.FindDerived(ex, stmt.Kind, stmt.Table.Name); o != nil && stmt.OrRefresh {
		folders.recall(ctx, ex.TableOf(o), catalog.OwnFlow)
	}
	folders.serve(ex)
	defined, err := ddl.CreateDerived(ctx, ex, stmt)
	if err != nil || defined.ID == catalog.Root {
		return outcome, err
	}
	written, err := refreshTable(ctx, ex, request{Defined: defined, empty: stmt.Table.NoData && defined.Afresh})
	if stmt.Table.Postgres && !stmt.Table.NoData {
		outcome.Tag = "SELECT " + strconv.FormatInt(written, 10)
	}
	return outcome, err
}

// CreateFlow runs CREATE FLOW, and then the table's flows.
func CreateFlow(ctx context.Context, ex *run.Execution, stmt *ast.CreateFlow) error {
	stmt = &ast.CreateFlow{Table: ex.Names.WithoutLive(stmt.Table), Flow: stmt.Flow}
	o, err := ddl.FindDerived(ex, ast.StreamingTableObject, stmt.Table)
	if err != nil {
		return err
	}
	folders := &folders{}
	folders.recall(ctx, ex.TableOf(o), cmp.Or(stmt.Name.Name, catalog.OwnFlow))
	folders.serve(ex)
	defined, err := ddl.CreateFlow(ctx, ex, stmt)
	if err == nil {
		_, err = refreshTable(ctx, ex, request{Defined: defined})
	}
	return err
}

// Refresh runs REFRESH.
func Refresh(ctx context.Context, ex *run.Execution, stmt *ast.Refresh) (run.Outcome, error) {
	outcome := run.Outcome{Tag: "REFRESH " + strings.ToUpper(stmt.Kind.String())}
	if o, _ := ex.Names.FindRelation(stmt.Name); stmt.Otherwise != nil && (o == nil || o.Derived == nil) {
		return outcome, upkeep.Cache(ctx, ex, stmt.Otherwise)
	}
	if err := ex.BeginWrite(); err != nil {
		return outcome, err
	}
	o, err := ddl.FindDerived(ex, stmt.Kind, stmt.Name)
	if err != nil {
		return outcome, err
	} else if stmt.Concurrently && o.Derived.Unpopulated {
		return outcome, sqlerr.New(sqlerr.FeatureNotSupported, "CONCURRENTLY cannot be used when the materialized view is not populated")
	}
	if stmt.Async {
		ex.Notice("ASYNC has no effect: the statement returns when the refresh is done")
	}
	tb, err := ex.LockedTable(ctx, stmt.Name, catalog.Owns)
	if err == nil {
		_, err = refreshTable(ctx, ex, request{Defined: ddl.Defined{ID: tb.ID}, full: stmt.Full || stmt.NoData, empty: stmt.NoData})
	}
	return outcome, err
}
