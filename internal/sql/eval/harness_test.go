package eval_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"deltad/internal/engine"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/eval"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

func connect(t *testing.T) *engine.Conn {
	e, err := engine.Open(t.Context(), engine.Config{ScratchDir: t.TempDir()})
	require.NoError(t, err)
	t.Cleanup(e.Close)
	conn, err := e.Acquire(t.Context())
	require.NoError(t, err)
	t.Cleanup(conn.Release)
	return conn
}

// views is a catalog whose tables are queries.
type views map[string]func() (plan.Node, error)

func (v views) Relation(_ context.Context, table *ast.TableName) (bind.Relation, error) {
	name := table.Name.Last().Name
	if v[name] == nil {
		return bind.Relation{}, errors.ErrUnsupported
	}
	n, err := v[name]()
	if err != nil {
		return bind.Relation{}, err
	}
	return bind.Relation{Node: n, Name: []string{"workspace", "default", name}, Columns: n.Columns()}, nil
}

func (views) Report(context.Context, ast.Report) (plan.Node, error) {
	return nil, errors.ErrUnsupported
}

func binder(t testing.TB, dialect ast.Dialect, zone string) *bind.Binder {
	return binderOf(t, nil, dialect, zone)
}

func binderOf(t testing.TB, tables views, dialect ast.Dialect, zoneName string) *bind.Binder {
	zone, err := types.LoadZone(zoneName)
	require.NoError(t, err)
	return bind.New(bind.Env{
		Catalog: tables, Dialect: dialect, Zone: zone, Now: time.Date(2024, 5, 6, 7, 8, 9, 123456000, time.UTC), User: "ann", Database: "workspace", Schema: "default",
		Setting: func(name string) (string, bool) { return "on", name == "standard_conforming_strings" },
	})
}

func bound(t testing.TB, b *bind.Binder, dialect ast.Dialect, sql string) (plan.Node, error) {
	parsed, err := parser.Parse(sql, dialect)
	if err != nil {
		return nil, err
	}
	query, ok := parsed[0].Statement.(*ast.Query)
	if !ok {
		return nil, errors.ErrUnsupported
	}
	return b.Query(t.Context(), query)
}

// difference says how the engine's result of a plan differs from some rows, if it does.
func difference(t *testing.T, conn *engine.Conn, n plan.Node, got [][]types.Value) string {
	sql, err := duckdb.Query(t.Context(), n, nil)
	if err != nil {
		return "the printer fails: " + err.Error()
	}
	var columns []types.Type
	for _, c := range n.Columns() {
		columns = append(columns, c.Type)
	}
	var want [][]types.Value
	rows, err := conn.Query(t.Context(), sql, columns)
	if err == nil {
		want, err = rows.All(t.Context())
	}
	if err != nil {
		return "the engine fails: " + err.Error()
	}
	if len(got) != len(want) {
		return fmt.Sprintf("%d rows, and the engine has %d", len(got), len(want))
	}
	for i, row := range want {
		for j, v := range row {
			if a, b := spelled(got[i][j]), spelled(v); a != b || fmt.Sprintf("%#v", got[i][j].Type) != fmt.Sprintf("%#v", v.Type) {
				return fmt.Sprintf("row %d, column %d of type %s: %s, and the engine has %s", i, j, v.Type, a, b)
			}
		}
	}
	return ""
}

// spelled shows every field of a value but its type, with the sign of a zero and the exponent of a decimal.
func spelled(v types.Value) string {
	text := fmt.Sprintf("%t %d %d %d %v %se%d %q", v.Null, v.Int, v.Months, v.Days, v.Float, v.Decimal.Coefficient(), v.Decimal.Exponent(), v.Text)
	for _, e := range v.Elems {
		text += " [" + e.Type.String() + " " + spelled(e) + "]"
	}
	return text
}

// stored adds the form in which a table's files, or its partition values, have a column.
func stored(n plan.Node, c *plan.Column, partition bool) plan.Node {
	f := plan.ScanField{Column: c, Stored: c.Type, Partition: partition}
	if k := c.Type.Kind; c.Type.IsString() || k == types.Time || k >= types.Interval && k <= types.JSONB {
		f.Stored = types.Of(types.Text)
	} else if k == types.Int { // as an identity column
		f.Stored = types.Of(types.BigInt)
	}
	if e := duckdb.Stored(f, &plan.Ref{Column: c}); e != nil {
		return with(n, e)
	}
	return n
}

func with(n plan.Node, e plan.Expr) plan.Node {
	return plan.Extend(n, plan.Output{Column: &plan.Column{Type: e.Type()}, Expr: e})
}

// countedIf adds the running count that gives identity values to the rows that omit them.
func countedIf(n plan.Node, condition plan.Expr) plan.Node {
	m := plan.Counter("count", &plan.Over{Frame: &plan.Frame{Start: plan.Bound{Kind: ast.UnboundedPreceding}, End: plan.Bound{Kind: ast.CurrentRow}}})
	m.Filter = condition
	return &plan.Window{Input: n, Measures: []*plan.Measure{m}}
}

func handingOver(t *testing.T, conn *engine.Conn) eval.Engine {
	return func(call *plan.Call) (types.Value, bool) {
		sql, err := duckdb.Query(t.Context(), plan.Extend(plan.OneRow(), plan.Computed("value", call)), nil)
		if err != nil {
			return types.Value{}, false
		}
		rows, err := conn.Query(t.Context(), sql, []types.Type{call.Result})
		if err != nil {
			return types.Value{}, false
		}
		all, err := rows.All(t.Context())
		if err != nil {
			return types.Value{}, false
		}
		return all[0][0], true
	}
}
