package cluster

import (
	"context"
	"errors"
	"io"

	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// Output says where and how the rows of a query are written as plain Parquet files.
type Output struct {
	// Path is a folder that does not exist yet.
	Path        string
	PartitionBy []string
	// Fields, if set, are the query's other columns, with the ids that the files must give them.
	Fields []plan.ScanField
}

type command struct {
	Write writeOperation `json:"writeOperation"`
}

type writeOperation struct {
	Input       *relation `json:"input"`
	Source      string    `json:"source"`
	Path        string    `json:"path"`
	Mode        string    `json:"mode"`
	PartitionBy []string  `json:"partitioningColumns"`
}

type collectMetrics struct {
	Input   *relation `json:"input"`
	Name    string    `json:"name"`
	Metrics []metric  `json:"metrics"`
}

type metric struct {
	Text expressionText `json:"expressionString"`
}

type expressionText struct {
	Expression string `json:"expression"`
}

// Write runs a query into files, and returns how many rows the executors wrote.
func (c *Cluster) Write(ctx context.Context, sql string, out Output) (rows int64, err error) {
	input := &relation{SQL: &sqlText{sql}}
	if out.Fields != nil {
		input = &relation{ToSchema: &toSchema{Input: input, Schema: schemaOf(out)}}
	}
	input = &relation{CollectMetrics: &collectMetrics{Input: input, Name: "written", Metrics: []metric{{expressionText{"count(1)"}}}}}
	e, err := c.execute(ctx, work{Command: &command{writeOperation{
		Input: input, Source: "parquet", Path: out.Path, Mode: "SAVE_MODE_ERROR_IF_EXISTS", PartitionBy: out.PartitionBy,
	}}})
	if err != nil {
		return 0, err
	}
	defer e.close()
	for rows = -1; ; {
		reply, err := e.receive(ctx)
		switch {
		case errors.Is(err, io.EOF) && rows < 0:
			return 0, sqlerr.New(sqlerr.IOError, "Spark did not say how many rows it wrote")
		case errors.Is(err, io.EOF):
			return rows, nil
		case err != nil:
			return 0, err
		}
		for i, all := 0, reply.get("observed_metrics").List(); i < all.Len(); i++ {
			observed := message{all.Get(i).Message()}
			if values := observed.get("values").List(); observed.get("name").String() == "written" && values.Len() == 1 {
				rows = message{values.Get(0).Message()}.get("long").Int()
			}
		}
	}
}
