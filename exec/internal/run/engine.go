package run

import (
	"context"

	"deltad/deltalog"
	"deltad/exec/internal/explain"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/plan"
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
