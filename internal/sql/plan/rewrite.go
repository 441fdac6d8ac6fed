package plan

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
)

// Rewrite returns e with each outermost part for which replace returns an expression exchanged for it. It changes
// nothing in place and does not enter the query of a Subquery.
func Rewrite(e Expr, replace func(Expr) Expr) Expr {
	if r := replace(e); r != nil {
		return r
	}
	var copied Expr
	var places []*Expr
	for i, slot := range operands(e) {
		if r := Rewrite(*slot, replace); r != *slot {
			if copied == nil {
				copied = clone(e)
				places = operands(copied)
			}
			*places[i] = r
		}
	}
	if copied == nil {
		return e
	}
	return copied
}

// WithOperands returns e with others in place of its Operands. It changes nothing in place.
func WithOperands(e Expr, others []Expr) Expr {
	if slices.Equal(Operands(e), others) {
		return e
	}
	copied := clone(e)
	for i, slot := range operands(copied) {
		*slot = others[i]
	}
	return copied
}

func clone(e Expr) Expr {
	value := reflect.New(reflect.TypeOf(e).Elem())
	value.Elem().Set(reflect.ValueOf(e).Elem())
	copied, _ := reflect.TypeAssert[Expr](value)
	switch c := copied.(type) {
	case *And:
		c.Terms = slices.Clone(c.Terms)
	case *Or:
		c.Terms = slices.Clone(c.Terms)
	case *InList:
		c.List = slices.Clone(c.List)
	case *Case:
		c.Whens = slices.Clone(c.Whens)
	case *MakeStruct:
		c.Fields = slices.Clone(c.Fields)
	case *Raise:
		c.Values = slices.Clone(c.Values)
	case *Call:
		c.Args = slices.Clone(c.Args)
	case *Subquery:
		c.Operands = slices.Clone(c.Operands)
	}
	return copied
}

// Same reports whether two expressions are the same computation.
func Same(a, b Expr) bool { return same(a, b, nil) }

// same takes the variables of a's enclosing Lets and Lambdas to be those of b's that bound maps them to.
func same(a, b Expr, bound map[*Column]*Column) bool {
	if a == b {
		return true
	}
	if !sameKind(a, b) {
		return false
	}
	if va, vb := variables(a), variables(b); len(va) != len(vb) {
		return false
	} else if len(va) > 0 {
		outer := bound
		bound = map[*Column]*Column{}
		maps.Copy(bound, outer)
		for i, v := range va {
			bound[v] = vb[i]
		}
	}
	if !sameHead(a, b, bound) {
		return false
	}
	if call, ok := a.(*Call); ok { // without allocating, since each aggregate is compared with all the others
		return slices.EqualFunc(call.Args, b.(*Call).Args, func(x, y Expr) bool { return same(x, y, bound) })
	}
	return slices.EqualFunc(operands(a), operands(b), func(x, y *Expr) bool { return same(*x, *y, bound) })
}

func sameKind(a, b Expr) bool { return reflect.TypeOf(a) == reflect.TypeOf(b) }

func variables(e Expr) []*Column {
	switch e := e.(type) {
	case *Let:
		return []*Column{e.Column}
	case *Lambda:
		return e.Params
	}
	return nil
}

// sameHead compares all but the operands of two expressions of one Go type.
func sameHead(a, b Expr, bound map[*Column]*Column) bool {
	switch a := a.(type) {
	case *Const:
		other := &b.(*Const).Value
		return a.Value.Int == other.Int && a.Value.Text == other.Text && reflect.DeepEqual(&a.Value, other)
	case *Ref:
		return a.Column == b.(*Ref).Column || bound[a.Column] == b.(*Ref).Column
	case *Param:
		return a.Index == b.(*Param).Index
	case *Compare:
		return a.Op == b.(*Compare).Op
	case *IsNull:
		return a.Not == b.(*IsNull).Not
	case *InList:
		return a.Not == b.(*InList).Not
	case *Field:
		return a.Index == b.(*Field).Index
	case *MakeStruct:
		return a.Struct.Equal(b.Type())
	case *Raise:
		return a.Error.Tag() == b.(*Raise).Error.Tag()
	case *Call:
		return cmp.Or(a.Lenient, a.DuckDB) == cmp.Or(b.(*Call).Lenient, b.(*Call).DuckDB) && a.Result.Equal(b.Type()) && a.Routine == b.(*Call).Routine
	case *Cast:
		c := b.(*Cast)
		return a.To.Equal(c.To) && a.Try == c.Try && a.Assign == c.Assign && a.Dialect == c.Dialect &&
			a.Zone.String() == c.Zone.String()
	case *Subquery:
		s := b.(*Subquery)
		return a.Query == s.Query && a.Kind == s.Kind && a.Op == s.Op
	}
	return true
}
