package duckdb

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

// maxParams bounds the constants that are taken out of a query. One that has more is unlikely to come again.
const maxParams = 512

// Reusable prints a query with parameters in place of the constants that are whole columns or cells, so that the same
// statement with other values has the same text. The arguments of functions stay, since some must be constant.
func Reusable(n plan.Node) (sql string, params []types.Value, err error) {
	p := newPrinter()
	p.lifted = map[*plan.Const]int{}
	if sql = p.root(n); len(p.params) > maxParams {
		sql, err = Query(n)
		return sql, nil, err
	}
	return sql, p.params, p.err
}

// cell prints a whole column of a projection, or a cell of VALUES.
func (p *printer) cell(e plan.Expr) string {
	c, ok := e.(*plan.Const)
	if !ok || p.lifted == nil || p.depth > 0 || !bindable(c.Value) {
		return p.expr(e)
	}
	if p.lifted[c] == 0 {
		v := c.Value
		if v.Type.Kind == types.UUID {
			v.Type = types.Of(types.Text)
		}
		p.params = append(p.params, v)
		p.lifted[c] = len(p.params)
	}
	sql := cast("$"+strconv.Itoa(p.lifted[c]), p.params[p.lifted[c]-1].Type)
	if c.Value.Type.Kind == types.UUID {
		return cast(sql, c.Value.Type)
	}
	return sql
}

func bindable(v types.Value) bool {
	switch v.Type.Kind {
	case types.Bool, types.TinyInt, types.SmallInt, types.Int, types.BigInt, types.Real, types.Double, types.Decimal, types.UUID:
		return !v.Null
	case types.Binary:
		return v.Text != ""
	case types.Date:
		return !v.Null && max(v.Int, -v.Int) < types.InfiniteDate
	case types.Timestamp, types.TimestampTZ:
		return !v.Null && v.Int != math.MinInt64 && max(v.Int, -v.Int) < types.InfiniteTimestamp
	case types.Text, types.Varchar, types.Char, types.JSON, types.JSONB:
		return !v.Null && strings.IndexByte(v.Text, 0) < 0 && utf8.ValidString(v.Text)
	}
	return false
}
