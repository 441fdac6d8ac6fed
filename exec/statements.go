package exec

import (
	"context"
	"strings"

	"deltad/exec/internal/ddl"
	"deltad/exec/internal/dml"
	"deltad/exec/internal/load"
	"deltad/exec/internal/pipeline"
	"deltad/exec/internal/procedure"
	"deltad/exec/internal/report"
	"deltad/exec/internal/rights"
	"deltad/exec/internal/run"
	"deltad/exec/internal/upkeep"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// descriptorOf is the one place that tells statements apart. A new kind of statement gets a case here.
func (c *conn) descriptorOf(stmt ast.Statement) descriptor {
	switch s := stmt.(type) {
	// Statements with a plan.
	case *ast.Query:
		return c.withParts(planned(kindQuery, run.Query, s), s.With)
	case *ast.Insert:
		return c.withParts(planned(kindInsert, dml.Insert, s), s.With)
	case *ast.Update:
		return c.withParts(planned(kindUpdate, dml.Update, s), s.With)
	case *ast.Delete:
		return c.withParts(planned(kindDelete, dml.Delete, s), s.With)
	case *ast.Merge:
		return c.withParts(planned(kindMerge, dml.Merge, s), s.With)
	case *ast.Optimize:
		return planned(kindUpkeep, upkeep.Optimize, s)
	case *ast.Restore:
		return planned(kindUpkeep, upkeep.Restore, s).with(unrecorded)

	// Statements that stand for another.
	case *ast.CatalogQuery:
		return indirect(inPostgresDialect, s)
	case *ast.Execute:
		return indirect(c.execute, s).with(outermost)
	case *ast.ExecuteImmediate:
		return indirect(c.executeImmediate, s).with(outermost)
	case *ast.Unresolved:
		return indirect(c.resolveIdentifiers, s)

	// Routines.
	case *ast.Do:
		return utility(kindOther, reads, c.do, s).with(unrecorded)

	case *ast.CallProcedure:
		return planned(kindOther, procedure.Host(hostOf).Call, s).with(unrecorded)

	// Loads and upkeep.
	case *ast.CopyFrom:
		return utility(kindCopy, writes, c.copyFrom, s).with(unrecorded | readsClient)
	case *ast.CopyInto:
		return utility(kindCopy, writes, load.CopyInto, s).with(unrecorded).returning(load.CopyIntoColumns())
	case *ast.CopyTo:
		return utility(kindCopy, reads, load.CopyTo, s).around(s.Query).with(when(s.Location == nil, ofClient))
	case *ast.Truncate:
		return command(kindDelete, writes, "TRUNCATE TABLE", dml.Truncate, s).with(unrecorded)
	case *ast.Vacuum:
		return listing(kindUpkeep, writes, "VACUUM", c.vacuum, s).returning(upkeep.VacuumColumns(s, c.settings.SQLDialect()))
	case *ast.Repair:
		return listing(kindUpkeep, writes, "FSCK", upkeep.Repair, s).returning(upkeep.RepairColumns())
	case *ast.Analyze:
		return command(kindOther, reads, "ANALYZE", upkeep.Analyze, s)
	case *ast.Cache:
		return command(kindOther, reads, s.Tag, upkeep.Cache, s)

	// Definitions.
	case *ast.CreateTable:
		return utility(kindDefinition, writes, createTable, s).with(when(s.OrReplace || s.MustExist, unrecorded)).around(s.As).into(s.Name)
	case *ast.CreateNamespace:
		return definition(databaseTag("CREATE", s.Kind, s.Database), ddl.CreateNamespace, s)
	case *ast.CreateSequence:
		return definition("CREATE SEQUENCE", ddl.CreateSequence, s)
	case *ast.AlterSequence:
		return definition("ALTER SEQUENCE", ddl.AlterSequence, s)
	case *ast.CreateEnum:
		return definition("CREATE TYPE", ddl.CreateEnum, s)
	case *ast.CreateComposite:
		return definition("CREATE TYPE", ddl.CreateComposite, s)
	case *ast.AlterEnum:
		return definition("ALTER TYPE", ddl.AlterEnum, s)
	case *ast.CreateDomain:
		return definition("CREATE DOMAIN", ddl.CreateDomain, s)
	case *ast.AlterDomain:
		return definition("ALTER DOMAIN", ddl.AlterDomain, s)
	case *ast.CreateRoutine:
		return definition(tagOf("CREATE", s.Kind), ddl.CreateRoutine, s)
	case *ast.AlterRoutine:
		return definition(tagOf("ALTER", s.Kind), ddl.AlterRoutine, s)
	case *ast.DropRoutine:
		return definition(tagOf("DROP", s.Routines[0].Kind), ddl.DropRoutine, s)
	case *ast.CommentRoutine:
		return definition("COMMENT", ddl.CommentRoutine, s)
	case *ast.CreateExtension:
		return definition("CREATE EXTENSION", createExtension, s)
	case *ast.SetOptimization:
		return definition(tagOf("ALTER", s.Kind), upkeep.SetOptimization, s)
	case *ast.TuneIndex:
		return definition("ALTER INDEX", ddl.TuneIndex, s)
	case *ast.CreateView:
		return definition("CREATE VIEW", ddl.CreateView, s)
	case *ast.CreateTrigger:
		return definition("CREATE TRIGGER", ddl.CreateTrigger, s)
	case *ast.ChangeTrigger:
		return definition(s.Tag, ddl.ChangeTrigger, s)
	case *ast.CreateDerived:
		return utility(kindDefinition, writes, pipeline.Create, s).with(unrecorded)
	case *ast.CreateFlow:
		return definition("CREATE FLOW", pipeline.CreateFlow, s).with(unrecorded)
	case *ast.DropFlow:
		return definition("DROP FLOW", ddl.DropFlow, s)
	case *ast.SetSchedule:
		return definition(tagOf("ALTER", s.Kind), ddl.SetSchedule, s)
	case *ast.Refresh:
		return utility(kindUpkeep, reads, pipeline.Refresh, s) // it writes once it has found a derived table
	case *ast.CreateIndex:
		return definition("CREATE INDEX", c.createIndex, s)
	case *ast.AlterTable:
		return definition(tagOf("ALTER", s.Kind), c.alterTable, s)
	case *ast.SetLocation:
		return definition("ALTER TABLE", ddl.SetLocation, s)
	case *ast.Rename:
		return definition(tagOf("ALTER", s.Kind), ddl.Rename, s)
	case *ast.Drop:
		return definition(databaseTag("DROP", s.Kind, s.Database), c.drop, s)
	case *ast.Undrop:
		return definition("UNDROP TABLE", ddl.Undrop, s)
	case *ast.SetRetention:
		return definition(tagOf("ALTER", s.Kind), ddl.SetRetention, s)
	case *ast.Comment:
		return definition("COMMENT", ddl.Comment, s)
	case *ast.Convert:
		return definition("CONVERT", load.Convert, s)

	// Roles and rights.
	case *ast.Policy:
		return definition(policyTag(s), ddl.Policy, s)
	case *ast.DropPolicy:
		return definition("DROP POLICY", ddl.DropPolicy, s)
	case *ast.SetViewOptions:
		return definition("ALTER VIEW", ddl.SetViewOptions, s)
	case *ast.CreateRole:
		return definition("CREATE ROLE", rights.CreateRole, s)
	case *ast.AlterRole:
		return definition("ALTER ROLE", rights.AlterRole, s)
	case *ast.DropRole:
		return definition("DROP ROLE", rights.DropRole, s)
	case *ast.DropOwned:
		return definition("DROP OWNED", dropOwnedWithJobs, s)
	case *ast.ReassignOwned:
		return definition("REASSIGN OWNED", ddl.ReassignOwned, s)
	case *ast.CreateToken:
		return listing(kindDefinition, writes, "CREATE TOKEN", rights.CreateToken, s).returning(rights.TokenColumns())
	case *ast.DropToken:
		return definition("DROP TOKEN", rights.DropToken, s)
	case *ast.GrantRole:
		if s.Altering {
			return definition("ALTER ROLE", rights.GrantRole, s)
		}
		return definition(grantTag(s.Revoke)+" ROLE", rights.GrantRole, s)
	case *ast.Grant:
		return definition(grantTag(s.Revoke), rights.Grant, s)
	case *ast.DefaultGrant:
		return definition("ALTER DEFAULT PRIVILEGES", rights.DefaultGrant, s)
	case *ast.SetOwner:
		return definition(tagOf("ALTER", s.Kind), rights.SetOwner, s)
	case *ast.SetDefault:
		return definition(s.Tag, c.setDefault, s)

	// Reports.
	case *ast.Explain:
		d := listing(kindOther, reads, "EXPLAIN", c.explain, s).with(outermost).returning(report.ExplainColumns(s.ExplainOptions))
		d.inner = s.Statement
		return d
	case *ast.ShowSetting:
		d := reporting(report.Setting, s)
		d.class, d.tag = control, "SHOW"
		return d
	case *ast.ShowObjects:
		return reporting(report.Objects, s)
	case *ast.ShowRoutines:
		return reporting(report.Routines, s)
	case *ast.DescribeRoutine:
		return reporting(report.Routine, s)
	case *ast.ShowGrants:
		return reporting(report.Grants, s)
	case *ast.ShowRoles:
		return reporting(report.Roles, s)
	case *ast.ShowTokens:
		return reporting(rights.ShowTokens, s)
	case *ast.ShowDropped:
		return reporting(report.Dropped, s)
	case *ast.ShowColumns:
		return reporting(report.Columns, s)
	case *ast.ShowPartitions:
		return reporting(report.Partitions, s)
	case *ast.ShowProperties:
		return reporting(report.Properties, s)
	case *ast.ShowCreate:
		return reporting(report.Create, s)
	case *ast.Describe:
		return reporting(report.Describe, s)
	case *ast.DescribeQuery:
		return reporting(report.Query, s)
	case *ast.DescribeDetail:
		return reporting(report.Detail, s)
	case *ast.DescribeFiles:
		return reporting(upkeep.DescribeFiles, s).returning(upkeep.FilesColumns())
	case *ast.DescribeHistory:
		return reporting(report.History, s).returning(report.HistoryColumns())

	// Transactions.
	case *ast.Begin:
		return utility(kindTransaction, control, c.beginBlock, s).with(ofClient | outermost)
	case *ast.Commit:
		return utility(kindTransaction, control, c.endBlock, ending{commit: true, chain: s.Chain}).with(ofClient | outermost | leavesFailure)
	case *ast.Rollback:
		return utility(kindTransaction, control, c.endBlock, ending{chain: s.Chain}).with(ofClient | outermost | leavesFailure)
	case *ast.Savepoint:
		return command(kindTransaction, control, "SAVEPOINT", c.savepoint, s).with(ofClient)
	case *ast.Release:
		return command(kindTransaction, control, "RELEASE", c.release, s).with(ofClient)
	case *ast.RollbackTo:
		return command(kindTransaction, control, "ROLLBACK", c.rollbackTo, s).with(ofClient | outermost | leavesFailure)
	case *ast.Lock:
		return command(kindTransaction, control, "LOCK TABLE", c.lockTables, s)
	case *ast.SetConstraints:
		return command(kindTransaction, control, "SET CONSTRAINTS", c.setConstraints, s)
	case *ast.SetSnapshot:
		return command(kindTransaction, control, "SET", c.setSnapshot, s).with(outermost)
	case *ast.SetTransaction:
		return command(kindOther, control, "SET", c.setTransaction, s).with(outermost)

	// The session.
	case *ast.Set:
		return command(kindOther, control, setTag(s.Reset), c.set, s)
	case *ast.Use:
		return command(kindOther, reads, "SET", c.use, s)
	case *ast.Discard:
		return command(kindOther, reads, "DISCARD "+s.What, c.discard, s).with(when(s.What == "ALL", ofClient))
	case *ast.Fulfilled:
		return command(kindOther, control, s.Tag, func(context.Context, *run.Execution, *ast.Fulfilled) error { return nil }, s)
	case *ast.Prepare:
		return command(kindOther, reads, "PREPARE", c.keepPrepared, s).with(outermost)
	case *ast.Deallocate:
		return utility(kindOther, control, c.deallocate, s)
	case *ast.Declare:
		return command(kindQuery, reads, "DECLARE CURSOR", c.declare, s).around(s.Query)
	case *ast.Fetch:
		return utility(kindQuery, control, c.fetch, s).returning(c.fetchColumns(s))
	case *ast.Close:
		return utility(kindOther, control, c.close, s)
	case *ast.DeclareVariable:
		return command(kindOther, reads, "DECLARE VARIABLE", c.variables.declare, s)
	case *ast.SetVariables:
		return command(kindOther, reads, "SET", c.variables.set, s)
	case *ast.DropVariable:
		return command(kindOther, control, "DROP VARIABLE", c.variables.drop, s)
	}
	return command(kindOther, writes, "", func(context.Context, *run.Execution, ast.Statement) error {
		return sqlerr.Unsupported("this statement")
	}, stmt)
}

func tagOf(verb string, kind ast.ObjectKind) string {
	return verb + " " + strings.ToUpper(kind.String())
}

func databaseTag(verb string, kind ast.ObjectKind, database bool) string {
	if database {
		return verb + " DATABASE"
	}
	return tagOf(verb, kind)
}

func grantTag(revoke bool) string {
	if revoke {
		return "REVOKE"
	}
	return "GRANT"
}

func policyTag(s *ast.Policy) string {
	if s.Comment != nil {
		return "COMMENT"
	} else if s.Alter {
		return "ALTER POLICY"
	}
	return "CREATE POLICY"
}

func setTag(reset bool) string {
	if reset {
		return "RESET"
	}
	return "SET"
}

func createTable(ctx context.Context, ex *run.Execution, stmt *ast.CreateTable) (run.Outcome, error) {
	tag, err := ddl.CreateTable(ctx, ex, stmt)
	return run.Outcome{Tag: tag}, err
}

func (c *conn) copyFrom(ctx context.Context, ex *run.Execution, stmt *ast.CopyFrom) (run.Outcome, error) {
	return load.CopyFrom(ctx, ex, stmt, c.client)
}

func (c *conn) vacuum(ctx context.Context, ex *run.Execution, stmt *ast.Vacuum) (*run.Result, error) {
	if c.inBlock(ex) && !stmt.DryRun {
		return nil, sqlerr.New(sqlerr.ActiveSQLTransaction, "VACUUM cannot run inside a transaction block")
	}
	return upkeep.Vacuum(ctx, ex, stmt)
}

func (c *conn) alterTable(ctx context.Context, ex *run.Execution, stmt *ast.AlterTable) error {
	for _, action := range stmt.Actions {
		if drop, ok := action.(*ast.DropFeature); ok && drop.TruncateHistory && c.inBlock(ex) {
			return sqlerr.New(sqlerr.ActiveSQLTransaction, "TRUNCATE HISTORY cannot run inside a transaction block")
		}
	}
	return ddl.AlterTable(ctx, ex, stmt)
}

func (c *conn) createIndex(ctx context.Context, ex *run.Execution, stmt *ast.CreateIndex) error {
	if c.inBlock(ex) && stmt.Concurrently {
		return sqlerr.New(sqlerr.ActiveSQLTransaction, "CREATE INDEX CONCURRENTLY cannot run inside a transaction block")
	}
	return ddl.CreateIndex(ctx, ex, stmt)
}

func (c *conn) drop(ctx context.Context, ex *run.Execution, stmt *ast.Drop) error {
	if c.inBlock(ex) && stmt.Concurrently {
		return sqlerr.New(sqlerr.ActiveSQLTransaction, "DROP INDEX CONCURRENTLY cannot run inside a transaction block")
	}
	if stmt.Database {
		if err := c.vacate(ctx, ex, stmt); err != nil {
			return err
		}
	}
	return dropWithJobs(ctx, ex, stmt)
}

func (c *conn) setDefault(_ context.Context, ex *run.Execution, stmt *ast.SetDefault) error {
	return rights.SetDefault(ex, stmt, c.db.checkEngine)
}
