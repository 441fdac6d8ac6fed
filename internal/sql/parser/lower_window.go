package parser

import (
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// orderItems lowers sort keys. The slice that it returns gets its expressions when m is raised.
func (l *lowerer) orderItems(m *marker) []ast.OrderItem {
	var items []ast.OrderItem
	l.commas(func() {
		i := len(items)
		l.argument(m, func(e ast.Expr) { items[i].Expr = e })
		l.expr()
		items = append(items, l.direction(nil))
	})
	return items
}

// direction reads what follows the expression of a sort key.
func (l *lowerer) direction(key ast.Expr) ast.OrderItem {
	item := ast.OrderItem{Expr: key}
	if l.accept("using") {
		item.Desc = l.expectAny("<", ">") == ">"
	} else {
		item.Desc = !l.accept("asc") && l.accept("desc")
	}
	if l.accept("nulls") {
		item.Nulls = ast.NullsLast
		if l.expectAny("first", "last") == "first" {
			item.Nulls = ast.NullsFirst
		}
	}
	return item
}

var frameUnits = map[string]ast.FrameUnit{"rows": ast.FrameRows, "range": ast.FrameRange, "groups": ast.FrameGroups}

// window lowers the name or the definition of a window.
func (l *lowerer) window(m *marker) *ast.Window {
	w := &ast.Window{Pos: l.pos()}
	if !l.is("(") {
		w.Base = new(l.ident())
		return w
	}
	l.inside("(", func() {
		if _, isUnit := frameUnits[l.peek().key]; l.atIdent() && !isUnit && l.ahead(1).key != "by" {
			w.Base = new(l.ident())
		}
		if l.accept("partition", "by") || l.accept("distribute", "by") {
			w.PartitionBy = l.exprList(m)
		}
		if l.accept("order", "by") || l.accept("sort", "by") {
			w.OrderBy = l.orderItems(m)
		}
		if !l.done() {
			w.Frame = l.windowFrame(m)
		}
	})
	return w
}

func (l *lowerer) windowFrame(m *marker) *ast.Frame {
	pos := l.pos()
	f := &ast.Frame{Unit: frameUnits[l.expectAny("rows", "range", "groups")], End: ast.Bound{Kind: ast.CurrentRow}}
	between := l.accept("between")
	l.bound(m, &f.Start)
	if between {
		l.expect("and")
		l.bound(m, &f.End)
	}
	switch {
	case f.Start.Kind == ast.UnboundedFollowing:
		fail(pos, sqlerr.New(sqlerr.WindowingError, "frame start cannot be UNBOUNDED FOLLOWING"))
	case f.End.Kind == ast.UnboundedPreceding:
		fail(pos, sqlerr.New(sqlerr.WindowingError, "frame end cannot be UNBOUNDED PRECEDING"))
	case f.Start.Kind > f.End.Kind:
		fail(pos, sqlerr.New(sqlerr.WindowingError, "frame cannot end before it starts"))
	case !l.accept("exclude"):
	case l.accept("current", "row"):
		f.Exclude = ast.ExcludeCurrentRow
	case l.accept("group"):
		f.Exclude = ast.ExcludeGroup
	case l.accept("ties"):
		f.Exclude = ast.ExcludeTies
	default:
		l.expect("no", "others")
	}
	return f
}

func (l *lowerer) bound(m *marker, b *ast.Bound) {
	switch {
	case l.accept("unbounded", "preceding"):
		b.Kind = ast.UnboundedPreceding
	case l.accept("unbounded", "following"):
		b.Kind = ast.UnboundedFollowing
	case l.accept("current", "row"):
		b.Kind = ast.CurrentRow
	default:
		l.exprTo(m, &b.Offset)
		b.Kind = ast.Following
		if l.expectAny("preceding", "following") == "preceding" {
			b.Kind = ast.Preceding
		}
	}
}
