package resolve

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/coerce"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// ParamOf returns a parameter as the catalog keeps it. With exact its type keeps its length or scale.
func (n *Names) ParamOf(ctx context.Context, p ast.RoutineParam, exact bool) (catalog.Param, error) {
	param := catalog.Param{Name: p.Name, Mode: p.Mode, Type: p.Type.Pseudo, Default: p.Default, Comment: p.Comment}
	t := p.Type.Type
	if param.Type != "" {
		return param, nil
	}
	if column := p.Type.Column; column != nil {
		var err error
		if t, err = n.columnType(ctx, column); err != nil {
			return param, err
		}
	}
	dimensions, elem := t.Dimensions()
	switch {
	case elem.IsUnresolved():
		o, err := n.TypeOrRelation(NameFrom(elem.Defined.Written...))
		if err != nil {
			return param, sqlerr.Locate(err, p.Type.Position())
		}
		param.Of, param.Type = o.ID, strings.Repeat("[]", min(dimensions, 1))
	case elem.IsEnum():
		param.Of, param.Type = catalog.ID(elem.Defined.ID), strings.Repeat("[]", min(dimensions, 1))
	case t.Holds(func(t types.Type) bool { return t.Kind == types.Struct || t.Kind == types.Map }) || strings.Count(p.Type.Text, "<") > 1:
		if param.Type = p.Type.Text; p.Type.Column != nil {
			param.Type = t.Spark()
		}
		return param, t.CheckResolved()
	case exact:
		param.Type = t.String()
	default:
		param.Type = t.Name()
	}
	return param, nil
}

// TypeOrRelation returns what the name of a type means: a type that a user has made, or the table or view whose row it is.
func (n *Names) TypeOrRelation(name ast.Name) (*catalog.Object, error) {
	o, err := n.FindType(name)
	if relation, _ := n.FindRelation(name); err != nil && relation != nil && relation.Sequence == nil {
		return relation, nil
	}
	return o, err
}

// columnType is the meaning of %TYPE.
func (n *Names) columnType(ctx context.Context, name ast.Name) (types.Type, error) {
	if len(name) < 2 {
		return types.Type{}, sqlerr.New(sqlerr.SyntaxError, "improper %%TYPE reference (too few dotted names): %s", name)
	}
	o, err := n.FindRelation(name[:len(name)-1])
	if err != nil {
		return types.Type{}, err
	}
	row, err := n.RowType(ctx, o)
	if i := slices.IndexFunc(row.Fields, func(f types.Field) bool { return strings.EqualFold(f.Name, name.Last().Name) }); i >= 0 {
		return row.Fields[i].Type, nil
	} else if err == nil {
		err = sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name.Last().Name, o.Name)
	}
	return row, err
}

// RowType returns the type of the rows of a table or view.
func (n *Names) RowType(ctx context.Context, o *catalog.Object) (types.Type, error) {
	row := types.Type{Kind: types.Struct, Record: true}
	if o.View != nil {
		_, err := Bind(n.in(nil), &bind.Params{}, nil, func(r *Resolver) error {
			node, err := r.expand(ctx, o)
			for i := 0; err == nil && i < len(node.Columns()); i++ {
				row.Fields = append(row.Fields, types.Field{Name: node.Columns()[i].Name, Type: node.Columns()[i].Type})
			}
			return err
		})
		if err == errNotGeneric { //nolint:errorlint // it is never wrapped
			err = sqlerr.Unsupported("view %s as a type", o.Name)
		}
		return row, err
	}
	ref, err := n.RefOf(o)
	if err != nil {
		return row, err
	}
	s, err := n.Txn.Definition(ctx, ref)
	if err != nil {
		return row, err
	}
	for _, c := range table.Columns(s.Metadata()) {
		row.Fields = append(row.Fields, types.Field{Name: c.Name, Type: c.SQL})
	}
	return row, nil
}

// RoutineDialect returns that of a routine's body and defaults.
func RoutineDialect(r *catalog.Routine) ast.Dialect {
	return DialectOf(&catalog.View{Dialect: r.Dialect})
}

// Typed returns a routine with the types of its parameters and of its result.
func (n *Names) Typed(ctx context.Context, o *catalog.Object) (_ *bind.Routine, err error) {
	r := o.Routine
	typed := &bind.Routine{
		ID: uint32(o.ID), Name: o.Name, Procedure: r.Procedure, Set: r.Set, Strict: r.Strict, Volatile: r.Volatility == "v",
		Databricks: r.Databricks, Dialect: RoutineDialect(r), Params: make([]bind.Parameter, len(r.Params)),
	}
	var outputs []types.Field
	for i, p := range r.Params {
		if typed.Params[i], err = n.TypedParam(ctx, r, p); err != nil {
			return nil, err
		} else if p.IsOutput() {
			if p.Name == "" {
				p.Name = "column" + strconv.Itoa(len(outputs)+1)
			}
			outputs = append(outputs, types.Field{Name: p.Name, Type: typed.Params[i].Type})
		}
	}
	if typed.Result, err = n.TypedParam(ctx, r, r.Result()); len(outputs) > 1 || r.Procedure && outputs != nil {
		typed.Result.Type = types.Type{Kind: types.Struct, Fields: outputs, Record: true}
	}
	return typed, err
}

// TypedParam is Typed for one parameter.
func (n *Names) TypedParam(ctx context.Context, r *catalog.Routine, p catalog.Param) (typed bind.Parameter, err error) {
	typed = bind.Parameter{Name: p.Name, Input: p.IsInput(), Output: p.IsOutput(), Variadic: p.Mode == "v", Default: p.Default}
	state := n.Txn.Catalog()
	switch o := state.Get(p.Of); {
	case o != nil && o.Type != nil:
		typed.Type, typed.Domain, err = TypeOf(state, o)
	case o != nil:
		typed.Type, err = n.RowType(ctx, o)
	case p.Type == "void":
		typed.Pseudo, typed.Type = p.Type, types.Of(types.Void)
	case p.Type == "": // a result that is yet to be derived from the body
	case p.Type == "refcursor":
		typed.Pseudo, typed.Type = p.Type, types.Of(types.Text)
	case p.Type == "record", p.Type == "trigger", strings.HasPrefix(p.Type, "any"):
		typed.Pseudo = p.Type
	case strings.Contains(p.Type, "<"):
		typed.Type, err = parser.ParseType(p.Type, RoutineDialect(r))
	default:
		if typed.Type, err = parser.ParseType(p.Type, ast.Postgres); !strings.Contains(p.Type, "(") && !typed.Type.IsVector() {
			typed.Type = coerce.Unlimited(typed.Type)
		}
	}
	if p.Of != catalog.Root && p.Type != "" {
		typed.Type, typed.Domain = types.ArrayOf(typed.Type), nil
	}
	return typed, err
}
