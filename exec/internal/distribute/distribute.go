// Package distribute is Spark as the engine of a statement. Spark reads committed versions of tables and writes plain
// Parquet files. It never writes a log: the server checks its files, and commits them as it does its own.
package distribute

import (
	"context"

	"deltad/exec/internal/explain"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/cluster"
	"deltad/internal/engine"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/spark"
	"deltad/internal/sqlerr"
)

// On returns what makes a cluster the engine of a statement.
func On(c *cluster.Cluster) func(*run.Execution) run.Cluster {
	return func(ex *run.Execution) run.Cluster { return &sparkEngine{cluster: c, ex: ex} }
}

type sparkEngine struct {
	cluster *cluster.Cluster
	ex      *run.Execution
}

// instantiate returns the execution's copy of a plan, and the tables of that.
func (e *sparkEngine) instantiate(ctx context.Context, n plan.Node) (plan.Node, spark.Tables, error) {
	if e.ex.IsProfiled() {
		return nil, nil, spark.Refusal("EXPLAIN ANALYZE").WithHint("Spark's own pages show what each stage of a query took.")
	}
	n, err := e.ex.Instantiate(n)
	if err != nil {
		return nil, nil, err
	}
	tables, err := e.tables(ctx, n)
	return n, tables, err
}

// tables pins each scan of a plan to the version that the statement sees. The user's rights to them were checked when
// the plan was admitted.
func (e *sparkEngine) tables(ctx context.Context, n plan.Node) (spark.Tables, error) {
	if e.ex.System.CallsBack() {
		return nil, spark.Refusal("using the system catalogs beside a table")
	}
	plan.MarkUnread(n)
	tables := spark.Tables{}
	sources, err := e.ex.Scans.Choose(ctx, n)
	if err != nil {
		return nil, err
	}
	for _, source := range sources {
		tb := source.Table
		if err := checkReachable(tb); err != nil {
			return nil, err
		}
		switch {
		case source.IsPartial():
			return nil, spark.Refusal("table_changes")
		case source.Snapshot.IsStaged() && tb.Dirty():
			return nil, spark.Refusal("reading table %s, which has uncommitted changes,", tb.Name).
				WithHint("COMMIT first, or RESET deltad.engine to run the statement on this server.")
		case source.Snapshot.IsStaged(): // a commit over several tables is decided, and about to reach this one
			return nil, sqlerr.New(sqlerr.SerializationFailure, "Spark cannot see the latest commit to table %s yet", tb.Name).
				WithHint("Run the transaction again.")
		}
		for add := range source.Snapshot.Files() { // all of them, since Spark decides which to skip
			if err := e.ex.Scans.CheckFiles(tb, source.Snapshot, add); err != nil {
				return nil, err
			}
		}
		_, tracked := source.Snapshot.Metadata().RowTracking()
		tables[source.Scan] = spark.Table{
			Location: tb.Location, Version: source.Snapshot.Version(),
			NumbersRows: tracked || source.Snapshot.HasFeature("deletionVectors"), Only: fewFiles(source),
		}
	}
	return tables, nil
}

func checkReachable(tb *txn.Table) error {
	if tb.IsTemporary() {
		return spark.Refusal("temporary table %s", tb.Name)
	}
	return nil
}

func (e *sparkEngine) print(ctx context.Context, n plan.Node) (spark.Printed, error) {
	n, tables, err := e.instantiate(ctx, n)
	if err != nil {
		return spark.Printed{}, err
	}
	return spark.Query(n, tables)
}

func (e *sparkEngine) Stream(ctx context.Context, n plan.Node) (run.Stream, error) {
	query, err := e.print(ctx, n)
	if err != nil {
		return nil, err
	}
	rows, err := e.cluster.Query(ctx, query.SQL, run.TypesOf(n))
	if err != nil {
		return nil, err
	}
	e.ex.Defer(func(context.Context) { rows.Close() })
	return func(ctx context.Context) (*engine.Batch, error) {
		batch, err := rows.Next(ctx)
		return batch, query.Explain(err)
	}, nil
}

// Explain asks nothing of the cluster, so it also helps when that is down.
func (e *sparkEngine) Explain(ctx context.Context, n plan.Node) (*explain.Node, error) {
	n, tables, err := e.instantiate(ctx, n)
	if err != nil {
		return nil, err
	}
	query, err := spark.Query(n, tables)
	if err != nil {
		return nil, err
	}
	var rows int64 // all that is known here is how many Spark will have to read
	var scans []explain.Scan
	for _, t := range e.ex.Tables(ctx, n) {
		read, _ := table.RowCount(e.ex.Scans.Of(t.Node).Files)
		rows, scans = rows+read, append(scans, t.Scan)
	}
	node := explain.Leaf("Foreign Scan", "Spark at "+e.cluster.Address(), max(rows, 1), n.Columns())
	node.Scans, node.Details = scans, []explain.Detail{{Name: "Remote SQL", Items: []string{query.SQL}, Separator: " "}}
	return node, nil
}
