// Package ddl runs the statements that define things: catalogs, schemas, tables, views, sequences and types.
package ddl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/rights"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/parser"
	"deltad/internal/sqlerr"
)

const maxNameLength = 255

// newObject returns an object that does not exist yet.
func newObject(ex *run.Execution, kind catalog.Kind, parent catalog.ID, name ast.Ident) (catalog.Object, error) {
	o := catalog.Object{ID: ex.Txn.Catalog().NewID(), Parent: parent, Kind: kind, Name: name.Name, Owner: ex.Names.Owner(), Created: time.Now().UTC()}
	return o, checkName(name)
}

func checkName(name ast.Ident) error {
	if utf8.RuneCountInString(name.Name) > maxNameLength {
		return sqlerr.New(sqlerr.NameTooLong, "a name may have at most %d characters", maxNameLength).At(name.Position())
	}
	return nil
}

func checkNotReserved(kind catalog.Kind, name ast.Ident) error {
	if lower := strings.ToLower(name.Name); kind == catalog.KindSchema && (strings.HasPrefix(lower, "pg_") || lower == "information_schema") {
		return sqlerr.New(sqlerr.ReservedName, "unacceptable schema name %q", name.Name).
			WithDetail(`The prefix "pg_" and information_schema are reserved for system schemas.`).At(name.Position())
	}
	return nil
}

// CreateNamespace runs CREATE CATALOG and CREATE SCHEMA.
func CreateNamespace(ctx context.Context, ex *run.Execution, stmt *ast.CreateNamespace) error {
	kind, parent := catalog.KindCatalog, catalog.Root
	if stmt.Kind == ast.SchemaObject {
		owner, err := ex.Names.FindCatalog(stmt.Name[:len(stmt.Name)-1])
		if err != nil {
			return err
		}
		kind, parent = catalog.KindSchema, owner.ID
	} else if len(stmt.Name) > 1 {
		return sqlerr.New(sqlerr.SyntaxError, "the name of a catalog has one part: %s", stmt.Name).At(stmt.Name[0].Position())
	}
	name := stmt.Name.Last()
	name.Name = cmp.Or(name.Name, ex.Names.User())
	if err := checkNotReserved(kind, name); err != nil {
		return err
	}
	o, err := newObject(ex, kind, parent, name)
	if err != nil {
		return err
	}
	if o.Comment, o.RetainHours = stmt.Comment, stmt.RetainHours; stmt.Location != nil {
		if o.Location, err = schemaLocation(ctx, ex, *stmt.Location); err != nil {
			return err
		}
	}
	if stmt.Owner != nil {
		if o.Owner = cmp.Or(stmt.Owner.Name, o.Owner); ex.Txn.Catalog().HasRoles() && ex.Txn.Catalog().Role(o.Owner) == nil {
			return sqlerr.New(sqlerr.UndefinedObject, "role %q does not exist", o.Owner)
		}
	}
	// Tools make sure that public exists, and must not hide the default schema by doing so.
	if kind == catalog.KindSchema && resolve.LookupSchema(ex.Txn.Catalog(), parent, name.Name) != nil && (stmt.IfNotExists || ex.Settings.SQLDialect() == ast.Postgres) {
		err = &catalog.Error{Kind: catalog.ErrExists, Object: kind, Message: fmt.Sprintf("schema %q already exists", name.Name)}
	} else {
		err = ex.ChangeCatalog(catalog.Create{Object: o})
	}
	if stmt.IfNotExists && errors.Is(err, catalog.ErrExists) {
		ex.Notice("%s %q already exists, skipping", kind, name.Name)
		return nil
	} else if err != nil || stmt.Contents == nil {
		return err
	}
	return fillSchema(ctx, ex, &o, stmt.Contents)
}

// fillSchema runs the statements within CREATE SCHEMA, as the schema's owner and with the schema first in the search path.
func fillSchema(ctx context.Context, outer *run.Execution, schema *catalog.Object, c *ast.SchemaContents) error {
	values := outer.Settings.With(settings.SearchPath, parser.Quote(schema.Name, `"`)+", "+outer.Settings.Get(settings.SearchPath), true)
	var ex *run.Execution
	switch owner := outer.Txn.Catalog().Role(schema.Owner); {
	case owner == nil || schema.Owner == outer.Names.Owner():
		ex = outer.ChildWith(ctx, bind.Params{}, values)
	case outer.Names.Actor().StandsFor(owner.Name):
		ex = outer.ChildAs(ctx, owner, values)
	default:
		return sqlerr.New(sqlerr.InsufficientPrivilege, "must be able to act as role %q", owner.Name)
	}
	defer ex.Close(ctx)
	var steps []func() error
	for _, s := range c.Sequences {
		steps = append(steps, func() error { return CreateSequence(ctx, ex, s) })
	}
	for _, s := range c.Tables {
		steps = append(steps, func() error { _, err := CreateTable(ctx, ex, s); return err })
	}
	for _, s := range c.Views {
		steps = append(steps, func() error { return CreateView(ctx, ex, s) })
	}
	for _, s := range c.Indexes {
		steps = append(steps, func() error { return CreateIndex(ctx, ex, s) })
	}
	for _, s := range c.Grants {
		steps = append(steps, func() error { return rights.Grant(ctx, ex, s) })
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
