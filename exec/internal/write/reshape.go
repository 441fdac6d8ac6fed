package write

import (
	"context"
	"slices"
	"strings"

	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/spark"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// reshapeDefaults rewrites, in the table's next definition, the default of each column whose structs have changed.
func (d *Definition) reshapeDefaults(ctx context.Context, m *deltalog.Metadata) error {
	for i := range m.Schema.Fields {
		next := &m.Schema.Fields[i]
		j := slices.IndexFunc(d.Columns, func(c table.Column) bool { return sameField(c.Field, *next) })
		if j < 0 || next.Default() == "" || next.Default() != d.Columns[j].Default() {
			continue
		}
		old, to := d.Columns[j], table.TypeOf(*next)
		if to.Equal(old.SQL) || !to.Holds(func(t types.Type) bool { return t.Kind == types.Struct }) {
			continue
		}
		e, err := d.defaultOf(ctx, old)
		if err == nil {
			e, err = d.reshape(e, old.Type, next.Type, to)
		}
		var text string
		if err == nil {
			text, err = spark.Expr(e)
		}
		if err != nil {
			return sqlerr.Unsupported("this change to column %s while it has the default %s", old.Name, old.Default()).
				WithDetail("%v", err).WithHint("Drop the default, and set it again afterwards.")
		}
		table.SetDefault(next, table.Written{Stored: text})
	}
	return nil
}

// sameField tells a field by its id, which outlasts its name, where it has one.
func sameField(old, next deltalog.Field) bool {
	if id, ok := old.ColumnID(); ok {
		nextID, ok := next.ColumnID()
		return ok && id == nextID
	}
	return strings.EqualFold(old.Name, next.Name)
}

// reshape returns a value of one stored type as a value of the next, whose SQL type is to. New fields are NULL.
func (d *Definition) reshape(e plan.Expr, old, next deltalog.Type, to types.Type) (plan.Expr, error) {
	b := d.env().RuleBinder(ast.Spark)
	if c, ok := e.(*plan.Const); ok && c.Value.Null {
		return plan.Constant(types.NullOf(to)), nil
	} else if !to.IsNested() {
		return b.Cast(e, to)
	}
	parts, err := partsOf(e)
	if err != nil {
		return nil, err
	}
	if to.Kind == types.Struct {
		made := &plan.MakeStruct{Struct: to, Fields: make([]plan.Expr, len(to.Fields))}
		for i, f := range next.Fields {
			j := slices.IndexFunc(old.Fields, func(was deltalog.Field) bool { return sameField(was, f) })
			if j < 0 {
				made.Fields[i] = &plan.Cast{Operand: plan.Constant(types.NullOf(types.Of(types.Void))), To: to.Fields[i].Type, Dialect: ast.Spark}
			} else if made.Fields[i], err = d.reshape(parts[j], old.Fields[j].Type, f.Type, to.Fields[i].Type); err != nil {
				return nil, err
			}
		}
		return made, nil
	}
	for i, part := range parts {
		if to.Kind == types.Map && i%2 == 0 {
			parts[i], err = d.reshape(part, *old.Key, *next.Key, *to.Key)
		} else {
			parts[i], err = d.reshape(part, *old.Element, *next.Element, *to.Elem)
		}
		if err != nil {
			return nil, err
		}
	}
	if e, err = b.Call(constructors[to.Kind], parts...); err != nil {
		return nil, err
	}
	return b.Cast(e, to)
}

var constructors = map[types.Kind]string{types.Array: "array", types.Map: "map"}

// partsOf returns the fields, the elements, or the keys and values in turn, of a value that is spelled out.
func partsOf(e plan.Expr) (parts []plan.Expr, _ error) {
	switch e := e.(type) {
	case *plan.Const:
		for _, v := range e.Value.Elems {
			parts = append(parts, plan.Constant(v))
		}
		return parts, nil
	case *plan.MakeStruct:
		return e.Fields, nil
	case *plan.Call:
		if e.Name == constructors[e.Result.Kind] {
			return slices.Clone(e.Args), nil
		}
	case *plan.Cast:
		if e.Operand.Type().Kind == e.To.Kind {
			return castParts(e)
		}
	}
	return nil, sqlerr.Unsupported("rewriting a default that does not spell out its parts")
}

// castParts takes a cast into the parts of its operand.
func castParts(c *plan.Cast) ([]plan.Expr, error) {
	parts, err := partsOf(c.Operand)
	if err != nil {
		return nil, err
	}
	cast := func(part plan.Expr, to types.Type) plan.Expr {
		if given, ok := part.(*plan.Const); ok && given.Value.Null {
			return plan.Constant(types.NullOf(to))
		} else if part.Type().Equal(to) {
			return part
		}
		inner := *c
		inner.Operand, inner.To = part, to
		return &inner
	}
	if c.To.Kind != types.Struct {
		for i, part := range parts {
			if parts[i] = cast(part, *c.To.Elem); c.To.Key != nil && i%2 == 0 {
				parts[i] = cast(part, *c.To.Key)
			}
		}
		return parts, nil
	}
	sources, _ := plan.FieldSources(c.Operand.Type(), c.To, c.Assign)
	fields := make([]plan.Expr, len(sources))
	for i, source := range sources {
		if fields[i] = plan.Constant(types.NullOf(c.To.Fields[i].Type)); source >= 0 {
			fields[i] = cast(parts[source], c.To.Fields[i].Type)
		}
	}
	return fields, nil
}
