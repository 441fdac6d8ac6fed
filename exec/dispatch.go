package exec

import (
	"context"
	"strings"

	"deltad/exec/internal/ddl"
	"deltad/exec/internal/dml"
	"deltad/exec/internal/report"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/upkeep"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// prepare hands a statement to its family.
func (c *conn) prepare(ctx context.Context, st *run.Statement, stmt ast.Statement) (*run.Prepared, error) {
	if prepared := c.prepareControl(st, stmt); prepared != nil {
		return prepared, nil
	}
	if show, ok := stmt.(*ast.ShowSetting); ok {
		return prepareReport(ctx, st, show, "SHOW") // without a snapshot, so that SET TRANSACTION may still follow
	}
	if writes(stmt) && !st.Describing && c.settings.Bool(settings.ReadOnly) {
		return nil, sqlerr.New(sqlerr.ReadOnlySQLTransaction, "cannot change data or definitions in a read-only transaction")
	}
	if err := st.Txn.StartStatement(ctx, c.txnOptions()); err != nil {
		return nil, err
	}
	switch stmt := stmt.(type) {
	case *ast.Query:
		return prepareQuery(ctx, st, stmt)
	case ast.Report:
		return prepareReport(ctx, st, stmt, "SELECT")
	case *ast.Explain:
		return c.prepareExplain(ctx, st, stmt)
	case *ast.Use:
		return run.Command("SET", func(context.Context) error { return c.use(st, stmt) }), nil
	case *ast.Insert:
		return dml.Insert(ctx, st, stmt)
	case *ast.Update:
		return dml.Update(ctx, st, stmt)
	case *ast.Delete:
		return dml.Delete(ctx, st, stmt)
	case *ast.Merge:
		return dml.Merge(ctx, st, stmt)
	case *ast.Truncate:
		return run.Command("TRUNCATE TABLE", func(ctx context.Context) error { return dml.Truncate(ctx, st, stmt) }), nil
	case *ast.Optimize:
		return upkeep.Optimize(ctx, st, stmt)
	case *ast.Restore:
		return upkeep.Restore(ctx, st, stmt)
	case *ast.Vacuum:
		if c.tx.explicit && !st.Describing && !stmt.DryRun {
			return nil, sqlerr.New(sqlerr.ActiveSQLTransaction, "VACUUM cannot run inside a transaction block")
		}
		return upkeep.Vacuum(st, stmt)
	}
	return prepareDefinition(ctx, st, stmt)
}

func prepareDefinition(ctx context.Context, st *run.Statement, stmt ast.Statement) (*run.Prepared, error) {
	tag := func(verb string, kind ast.ObjectKind) string { return verb + " " + strings.ToUpper(kind.String()) }
	switch stmt := stmt.(type) {
	case *ast.CreateTable:
		return ddl.CreateTable(ctx, st, stmt)
	case *ast.CreateNamespace:
		return run.Command(tag("CREATE", stmt.Kind), func(context.Context) error { return ddl.CreateNamespace(st, stmt) }), nil
	case *ast.CreateView:
		return run.Command("CREATE VIEW", func(ctx context.Context) error { return ddl.CreateView(ctx, st, stmt) }), nil
	case *ast.AlterTable:
		return run.Command("ALTER TABLE", func(ctx context.Context) error { return ddl.AlterTable(ctx, st, stmt) }), nil
	case *ast.Rename:
		return run.Command(tag("ALTER", stmt.Kind), func(ctx context.Context) error { return ddl.Rename(ctx, st, stmt) }), nil
	case *ast.Drop:
		return run.Command(tag("DROP", stmt.Kind), func(ctx context.Context) error { return ddl.Drop(ctx, st, stmt) }), nil
	case *ast.Comment:
		return run.Command("COMMENT", func(ctx context.Context) error { return ddl.Comment(ctx, st, stmt) }), nil
	}
	return nil, sqlerr.Unsupported("this statement")
}

// writes reports whether a statement may change a table or the catalog.
func writes(stmt ast.Statement) bool {
	switch stmt.(type) {
	case *ast.Insert, *ast.Update, *ast.Delete, *ast.Merge, *ast.Truncate, *ast.Optimize, *ast.Restore, *ast.Vacuum,
		*ast.CreateTable, *ast.CreateNamespace, *ast.CreateView, *ast.AlterTable, *ast.Rename, *ast.Drop, *ast.Comment:
		return true
	}
	return false
}

func prepareQuery(ctx context.Context, st *run.Statement, query *ast.Query) (*run.Prepared, error) {
	node, err := st.Binder().Query(ctx, query)
	if err != nil {
		return nil, err
	}
	return selection(node, "SELECT"), nil
}

func prepareReport(ctx context.Context, st *run.Statement, r ast.Report, tag string) (*run.Prepared, error) {
	node, err := report.Rows(ctx, st, r)
	if err != nil {
		return nil, err
	}
	return selection(node, tag), nil
}

func selection(node plan.Node, tag string) *run.Prepared {
	outcome := run.Outcome{Tag: tag, CountRows: tag == "SELECT", Rows: node}
	return &run.Prepared{
		Columns: append([]*plan.Column{}, node.Columns()...), Plan: node,
		Run: func(context.Context) (run.Outcome, error) { return outcome, nil },
	}
}

func (c *conn) prepareExplain(ctx context.Context, st *run.Statement, stmt *ast.Explain) (*run.Prepared, error) {
	if stmt.Analyze && writes(stmt.Statement) {
		return nil, sqlerr.Unsupported("EXPLAIN ANALYZE of a statement that writes")
	}
	inner, err := c.prepare(ctx, st, stmt.Statement)
	if err != nil {
		return nil, err
	}
	if inner.Plan == nil {
		return nil, sqlerr.Unsupported("EXPLAIN of a statement that runs no query")
	}
	return report.Explain(st, inner.Plan, stmt.Analyze), nil
}
