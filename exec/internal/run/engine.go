package run

import (
	"context"
	"errors"

	"deltad/deltalog"
	"deltad/exec/internal/explain"
	"deltad/exec/internal/scan"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// Engine runs the plans of one statement: DuckDB in this process, or a Spark cluster. All else that it runs,
// such as a check of keys or the rewrite of a file, is DuckDB's work.
type Engine interface {
	// Stream starts a plan whose rows go to the client.
	Stream(ctx context.Context, n plan.Node) (Stream, error)
	// Explain says how the engine would run a plan.
	Explain(ctx context.Context, n plan.Node) (*explain.Node, error)
	// Number runs a plan once, and keeps its rows until the execution is closed. They are on their way into a table.
	Number(ctx context.Context, n plan.Node, into *txn.Table) (Numbered, error)
	// Write makes data files of a plan's rows. They belong to the table only once a commit names them.
	Write(ctx context.Context, n plan.Node, layout Layout) ([]*deltalog.Add, error)
}

// Cluster is an Engine that can also find the rows which a statement changes. The server then writes them.
type Cluster interface {
	Engine
	// Refusal returns why the cluster cannot run a plan, or nil. It asks the cluster nothing.
	Refusal(ctx context.Context, n plan.Node) error
	// Search runs a plan once that has the places of a source's rows, and returns its rows for the server's own engine.
	Search(ctx context.Context, n plan.Node, target *scan.Source) (plan.Node, error)
}

// Numbered is stored rows, with a further column that counts them from 1.
type Numbered struct {
	Rows   plan.Node
	Number *plan.Column
	Count  int64
}

// Layout says how rows become files of a table.
type Layout struct {
	Table    *txn.Table
	Snapshot *deltalog.Snapshot
	// Fields has one entry for each column of the rows.
	Fields []plan.ScanField
	// Folder is where in the table the files go, and FileSize the size at which a new one is started. Spark goes by neither.
	Folder   string
	FileSize int64
}

// Local returns the server's own engine.
func (ex *Execution) Local() Engine { return local{ex} }

// EngineFor returns the engine that the session has chosen for a plan.
func (ex *Execution) EngineFor(n plan.Node) Engine {
	if ex.WantsSpark(n) {
		return ex.Server.Spark(ex)
	}
	return ex.Local()
}

// WantsSpark reports whether the session sends its work to Spark, and a plan has some to spread: a Delta table or a
// series. So what drivers ask of the catalog and the session is always answered here.
func (ex *Execution) WantsSpark(root plan.Node) (spreads bool) {
	if ex.Settings.Get(settings.Engine) != settings.SparkEngine || ex.written != nil { // the rows of parts are here
		return false
	}
	plan.Walk(root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Scan:
			spreads = spreads || ex.Scans.Of(n) != nil
		case *plan.Unnest:
			call, ok := n.Lists[0].Expr.(*plan.Call)
			spreads = spreads || ok && call.Streams && !ex.System.CallsBack()
		}
	})
	return spreads
}

// ClusterFor returns the cluster that takes a Plan.Search, or nil. The server runs what that refuses, and says why.
func (ex *Execution) ClusterFor(ctx context.Context, search plan.Node) Cluster {
	if search == nil || !ex.WantsSpark(search) {
		return nil
	}
	cluster := ex.Server.Spark(ex)
	err := cluster.Refusal(ctx, search)
	if refusal, ok := errors.AsType[*sqlerr.Error](err); ok && refusal.Code == sqlerr.FeatureNotSupported {
		ex.Notice("this statement runs on this server: %s", refusal.Message)
		return nil
	}
	return cluster // which reports any other failure when it runs
}

// Explain says how the engine that would get a plan's query would run it.
func (ex *Execution) Explain(ctx context.Context, p *Plan) (*explain.Node, error) {
	if cluster := ex.ClusterFor(ctx, p.Search); cluster != nil {
		return cluster.Explain(ctx, p.Search)
	} else if p.Local {
		return ex.Local().Explain(ctx, p.Query)
	}
	return ex.EngineFor(p.Query).Explain(ctx, p.Query)
}
