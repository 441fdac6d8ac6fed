package parser

import (
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// retention reads the period of RETAIN DROPPED, in hours.
func (p *parser) retention() *int64 {
	const day, mostDays = 24, 3650
	if p.accept("default") {
		return nil
	}
	pos, n := p.pos(), p.integer()
	unit := map[string]int64{"hour": 1, "day": day, "week": 7 * day}[strings.TrimSuffix(p.expectAny("hour", "hours", "day", "days", "week", "weeks"), "s")]
	if n < 0 || n > mostDays*day/unit {
		fail(pos, sqlerr.New(sqlerr.InvalidParameterValue, "dropped tables can be retained for 0 to %d days", mostDays))
	}
	return new(n * unit)
}

func (p *parser) undrop() *ast.Undrop {
	p.expect("undrop")
	p.refuse("UNDROP ", "catalog", "database", "materialized view", "schema", "view")
	if p.expect("table"); p.accept("with", "id") {
		return &ast.Undrop{ID: p.str()}
	}
	return &ast.Undrop{Name: p.objectName()}
}

func (p *parser) showDropped() *ast.ShowDropped {
	s := &ast.ShowDropped{}
	if p.acceptAny("from", "in") {
		s.In = p.objectName()
	}
	if p.accept("limit") {
		if !isInteger(p.peek().text) {
			p.unexpected()
		}
		s.Limit = new(p.integer())
	}
	return s
}
