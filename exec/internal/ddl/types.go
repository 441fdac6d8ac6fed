package ddl

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// CreateEnum runs CREATE TYPE.
func CreateEnum(_ context.Context, ex *run.Execution, stmt *ast.CreateEnum) error {
	for i, label := range stmt.Labels {
		if err := checkLabel(stmt.Labels[:i], label); err != nil {
			return err
		}
	}
	return createType(ex, stmt.Name, &catalog.Type{Labels: stmt.Labels})
}

func checkLabel(others []string, label string) error {
	if len(label) > types.NameLength {
		return sqlerr.New(sqlerr.InvalidName, "invalid enum label %q", label).WithDetail("Labels must be %d bytes or less.", types.NameLength)
	} else if slices.Contains(others, label) {
		return sqlerr.New(sqlerr.DuplicateObject, "enum label %q already exists", label)
	}
	return nil
}

func createType(ex *run.Execution, name ast.Name, t *catalog.Type) error {
	schema, err := schemaFor(ex, name, false)
	if err != nil {
		return err
	}
	if ex.Txn.IsTemporary(schema) {
		return sqlerr.Unsupported("a temporary type")
	} else if inSchema(ex, schema.ID, name.Last().Name) {
		return sqlerr.New(sqlerr.DuplicateObject, "type %q already exists", name.Last().Name)
	}
	o, err := newObject(ex, catalog.KindType, schema.ID, name.Last())
	if o.Type = t; t.Over != catalog.Root {
		o.Needs = []catalog.ID{t.Over}
	}
	if err != nil {
		return err
	}
	return ex.ChangeCatalog(catalog.Create{Object: o})
}

// AlterEnum runs ALTER TYPE with ADD VALUE or RENAME VALUE.
func AlterEnum(ctx context.Context, ex *run.Execution, stmt *ast.AlterEnum) error {
	o, err := findLocked(ctx, ex, ast.TypeObject, stmt.Name)
	if err != nil {
		return err
	} else if o.Type.IsDomain() {
		return sqlerr.New(sqlerr.WrongObjectType, "%s is not an enum", o.Name)
	}
	labels, at := slices.Clone(o.Type.Labels), len(o.Type.Labels)
	added, existing := stmt.Label, cmp.Or(stmt.Before, stmt.After)
	if stmt.To != nil {
		added, existing = *stmt.To, &stmt.Label
	}
	if existing != nil {
		if at = slices.Index(labels, *existing); at < 0 {
			return sqlerr.New(sqlerr.InvalidParameterValue, "%q is not an existing enum label", *existing)
		}
	}
	if err := checkLabel(labels, added); err != nil {
		return skipIf(ex, stmt.IfNotExists && slices.Contains(labels, added), err)
	}
	var renamed *relabeling
	switch {
	case stmt.To != nil:
		labels[at], renamed = added, &relabeling{stmt.Label, added}
	case stmt.After != nil:
		labels = slices.Insert(labels, at+1, added)
	default:
		labels = slices.Insert(labels, at, added)
	}
	if err := ex.Txn.ChangeCatalog(catalog.Alter{ID: o.ID, Type: &catalog.Type{Labels: labels}}); err != nil {
		return err
	}
	return followType(ctx, ex, o.ID, renamed, nil)
}

// relabeling is a label of an enum that has got another name.
type relabeling struct{ from, to string }

// followType brings the columns that have a type up to date, and then calls check, if it is set, for each.
func followType(ctx context.Context, ex *run.Execution, id catalog.ID, renamed *relabeling, check func(*alteration, int) error) error {
	for _, o := range ex.Txn.Catalog().Dependents(id) {
		if o.Table == nil {
			// The columns of a domain over an enum need the enum themselves, and have been rewritten with its others.
			if err := followType(ctx, ex, o.ID, nil, check); err != nil {
				return err
			}
			continue
		}
		a, err := alterDependent(ctx, ex, o)
		if err != nil {
			return err
		}
		var places []int
		for i, c := range a.target.Columns {
			if slices.Contains(c.DefinedTypes(), id) {
				places = append(places, i)
			}
		}
		if err := a.refreshTypes(ctx, places, renamed); err != nil {
			return err
		}
		for _, i := range places {
			if check != nil {
				err = cmp.Or(err, check(a, i))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *alteration) refreshTypes(ctx context.Context, places []int, renamed *relabeling) error {
	state := a.ex.Txn.Catalog()
	for _, i := range places {
		c, field := a.target.Columns[i], &a.m.Schema.Fields[i]
		if !table.Innermost(c.SQL).IsEnum() && c.Domain() == nil {
			return sqlerr.Unsupported("changing a type that a part of column %s of table %s has", c.Name, a.target.Name())
		}
		for _, id := range c.DefinedTypes() {
			t, domain, err := resolve.TypeOf(state, state.Get(id))
			if err != nil {
				return err
			} else if domain != nil {
				table.SetDomain(field, domain)
			} else {
				table.SetDeclaredType(field, table.WithInnermost(c.SQL, t))
			}
		}
		if written := c.Written(); renamed != nil && c.Default() != "" {
			written.Stored = strings.ReplaceAll(written.Stored, resolve.QuoteText(renamed.from, ast.Spark), resolve.QuoteText(renamed.to, ast.Spark))
			written.Postgres = strings.ReplaceAll(written.Postgres, resolve.QuoteText(renamed.from, ast.Postgres), resolve.QuoteText(renamed.to, ast.Postgres))
			table.SetDefault(field, written)
		}
	}
	if renamed == nil {
		return a.commit(ctx, "CHANGE COLUMN", deltalog.TextMap{})
	}
	err := a.rewrite(ctx, rewriting{operation: "CHANGE COLUMN", parameters: deltalog.TextMap{}, values: func(old []*plan.Column) (_ []plan.Expr, err error) {
		values := plan.Refs(old)
		for _, i := range places {
			if err == nil {
				values[i], err = renamed.apply(a.ex.Env().Binder(), values[i], table.TypeOf(a.m.Schema.Fields[i]))
			}
		}
		return values, err
	}})
	if err != nil {
		return err
	}
	return a.target.CheckRules(ctx) // one may name the old label
}

// apply converts a value of the old enum, or an array of them, to the new one.
func (r *relabeling) apply(b *bind.Binder, value plan.Expr, to types.Type) (plan.Expr, error) {
	if to.Kind == types.Array {
		element := &plan.Column{Name: "element", Type: *value.Type().Elem}
		body, err := r.apply(b, plan.RefTo(element), *to.Elem)
		if err != nil {
			return nil, err
		}
		return b.Call("transform", value, &plan.Lambda{Params: []*plan.Column{element}, Body: body})
	}
	text, err := b.Cast(value, types.Of(types.Text))
	if err != nil {
		return nil, err
	}
	isOld := &plan.Compare{Op: plan.Equal, Left: text, Right: plan.Constant(types.TextValue(r.from))}
	return b.Cast(&plan.Case{Whens: []plan.When{{Condition: isOld, Result: plan.Constant(types.TextValue(r.to))}}, Else: text}, to)
}

// CreateExtension runs CREATE EXTENSION. What an extension brings is there without it, so this only records the name.
func CreateExtension(_ context.Context, ex *run.Execution, stmt *ast.CreateExtension) error {
	name := stmt.Name.Name
	if _, err := ex.Names.FindExtension(ast.Name{stmt.Name}); err == nil {
		return skipIf(ex, stmt.IfNotExists, sqlerr.New(sqlerr.DuplicateObject, "extension %q already exists", name))
	} else if catalog.ExtensionVersions[name] == "" {
		return sqlerr.Unsupported("the extension %q", name).At(stmt.Name.Position()).
			WithHint("The extensions are %s.", strings.Join(slices.Sorted(maps.Keys(catalog.ExtensionVersions)), ", "))
	}
	schema, err := ex.Names.FindSchema(stmt.Schema)
	if err != nil {
		return err
	}
	o, err := newObject(ex, catalog.KindExtension, schema.ID, stmt.Name)
	if err != nil {
		return err
	}
	return ex.ChangeCatalog(catalog.Create{Object: o})
}
