package ddl

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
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

// CreateComposite runs CREATE TYPE with fields.
func CreateComposite(_ context.Context, ex *run.Execution, stmt *ast.CreateComposite) error {
	var fields []catalog.Param
	var needs []catalog.ID
	for _, f := range stmt.Fields {
		if slices.ContainsFunc(fields, func(other catalog.Param) bool { return strings.EqualFold(other.Name, f.Name.Name) }) {
			return sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", f.Name.Name).At(f.Name.Position())
		}
		field := catalog.Param{Name: f.Name.Name, Type: f.Text}
		if n, elem := f.Type.Dimensions(); elem.IsUnresolved() {
			of, err := ex.Names.TypeOrRelation(resolve.NameFrom(elem.Defined.Written...))
			if err != nil {
				return sqlerr.Locate(err, f.Name.Position())
			} else if of.Type == nil || of.Type.IsDomain() {
				return sqlerr.Unsupported("a domain or a table's row within another type").At(f.Name.Position())
			}
			field.Of, field.Type, needs = of.ID, strings.Repeat("[]", n), append(needs, of.ID)
		} else if err := f.Type.CheckResolved(); err != nil {
			return err
		}
		fields = append(fields, field)
	}
	return createType(ex, stmt.Name, &catalog.Type{Fields: fields}, slices.Compact(slices.Sorted(slices.Values(needs)))...)
}

func isRecord(t types.Type) bool { return t.Record }

func checkLabel(others []string, label string) error {
	if len(label) > types.NameLength {
		return sqlerr.New(sqlerr.InvalidName, "invalid enum label %q", label).WithDetail("Labels must be %d bytes or less.", types.NameLength)
	} else if slices.Contains(others, label) {
		return sqlerr.New(sqlerr.DuplicateObject, "enum label %q already exists", label)
	}
	return nil
}

func createType(ex *run.Execution, name ast.Name, t *catalog.Type, needs ...catalog.ID) error {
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
	if o.Type, o.Needs = t, needs; t.Over != catalog.Root {
		o.Needs = append(o.Needs, t.Over)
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
	} else if o.Type.IsDomain() || o.Type.Fields != nil {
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
	return typeChange{of: o, change: catalog.Alter{ID: o.ID, Type: &catalog.Type{Labels: labels}}, label: renamed}.make(ctx, ex)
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
