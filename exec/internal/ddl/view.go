package ddl

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// CreateView runs CREATE VIEW and ALTER VIEW ... AS.
func CreateView(ctx context.Context, ex *run.Execution, stmt *ast.CreateView) error {
	schema, err := schemaFor(ex, stmt.Name, stmt.Temporary)
	if err != nil {
		return err
	}
	old := ex.Txn.Catalog().Lookup(schema.ID, stmt.Name.Last().Name)
	switch {
	case stmt.MustExist:
		if old, err = ex.Names.FindRelation(stmt.Name); err != nil {
			return err
		}
	case old != nil && stmt.IfNotExists:
		ex.Notice("relation %q already exists, skipping", old.Name)
		return nil
	case old != nil && !stmt.OrReplace:
		return alreadyExists(old.Name)
	}
	defined, err := defineView(ctx, ex, stmt, ex.Txn.IsTemporary(cmp.Or(old, schema)), false)
	if defined.readsTemporary && len(stmt.Name) == 1 && !stmt.MustExist && ex.Settings.SQLDialect() == ast.Postgres {
		temporary := *stmt
		temporary.Temporary = true
		ex.Notice("view %q will be a temporary view", stmt.Name.Last().Name)
		return CreateView(ctx, ex, &temporary)
	} else if err != nil {
		return err
	}
	view, needs, properties := defined.View, defined.needs, map[string]string{}
	if stmt.MustExist && old.View != nil {
		view.Invoker, view.Barrier, view.Check = old.View.Invoker, old.View.Barrier, old.View.Check
	}
	if err := setViewOptions(view, stmt.Options); err != nil {
		return err
	}
	for _, p := range stmt.Properties {
		properties[p.Key] = p.Value
	}
	if old == nil {
		o, err := newObject(ex, catalog.KindView, schema.ID, stmt.Name.Last())
		if err != nil {
			return err
		}
		o.View, o.Comment, o.Properties, o.Needs = view, stmt.Comment, properties, needs
		if ex.Txn.IsTemporary(schema) {
			o.Owner = "" // it reads with the session's rights, and must not depend on the roles
		}
		if err := ex.ChangeCatalog(catalog.Create{Object: o}); err != nil {
			return err
		}
		return checkViewOptions(ctx, ex, o.ID)
	}
	if err := checkKind(old, ast.ViewObject); err != nil {
		return err
	}
	for i, c := range old.View.Columns {
		if i < len(view.Columns) && view.Columns[i].Name == c.Name {
			view.Columns[i].Default = c.Default
		}
	}
	change := catalog.Alter{ID: old.ID, View: view}
	if !ex.Txn.IsTemporary(old) && !ex.Names.Actor().StandsFor(old.Owner) { // nobody may borrow rights beyond their own
		change.Owner = new(ex.Names.Owner())
	}
	if !stmt.MustExist {
		change.Comment, change.Properties = &stmt.Comment, properties
	}
	grown := columnChange{of: old.ID, before: viewColumnNames(old.View), after: viewColumnNames(view)}
	var readers []reader
	if len(grown.after) > len(grown.before) && grown.onlyAdds() && resolve.DialectOf(view) == ast.Postgres {
		readers = withoutStars(ctx, ex, readersOf(ctx, ex, old), old.ID)
	}
	if err := ex.ChangeCatalog(change); err != nil {
		return err
	}
	for _, r := range readers {
		if broken, err := r.follow(ctx, ex, grown); err != nil {
			return err
		} else if broken != nil {
			ex.Warn("%s no longer works: %v", r.name, broken)
		}
	}
	if !slices.Equal(old.Needs, needs) {
		if err := ex.Txn.ChangeCatalog(catalog.SetNeeds{ID: old.ID, Needs: needs}); err != nil {
			return err
		}
	}
	if _, err = ex.ViewColumns(ctx, ex.Txn.Catalog().Get(old.ID)); err != nil { // it may now refer to itself
		return err
	}
	return checkViewOptions(ctx, ex, old.ID)
}

func viewColumnNames(view *catalog.View) (names []string) {
	for _, c := range view.Columns {
		names = append(names, c.Name)
	}
	return names
}

func alreadyExists(name string) error {
	return sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists", name)
}

// definedView is a view that is not in the catalog yet.
type definedView struct {
	*catalog.View
	// query is nil for a flow whose stream has had no file yet.
	query plan.Node
	// needs is the types and routines that it names.
	needs   []catalog.ID
	streams bool
	// readsTemporary comes with the error for a permanent view over a temporary relation.
	readsTemporary bool
}

func defineView(ctx context.Context, ex *run.Execution, stmt *ast.CreateView, temporary, isFlow bool) (d definedView, _ error) {
	dialect := ex.Settings.SQLDialect()
	if stmt.Spark {
		dialect = ast.Spark
	}
	view := &catalog.View{
		SQL: stmt.Text, Dialect: dialect.String(), Catalog: ex.Settings.Get(settings.Catalog), SearchPath: ex.Names.SearchPath(), SparkNames: dialect == ast.Spark,
	}
	d.View = view
	err := ex.Bind(ctx, run.ToDescribe, func(r *resolve.Resolver) (err error) {
		var streams map[plan.Node]ast.Stream
		if isFlow {
			streams = r.AllowStreams()
		}
		d.query, err = r.ViewBinder(dialect, temporary).Query(ctx, stmt.Query)
		view.Reads, view.Grouped, d.needs, d.streams = r.Named(), r.GroupedTables(), r.NamedTypes(), len(streams) > 0
		return err
	})
	if errors.Is(err, resolve.ErrNoFilesYet) {
		d.query, d.streams = nil, true
	} else if err != nil {
		return d, err
	}
	for _, id := range slices.Concat(view.Reads, d.needs) {
		if read := ex.Txn.Catalog().Get(id); ex.Txn.IsTemporary(read) && !temporary {
			d.readsTemporary = read.Routine == nil
			return d, sqlerr.New(sqlerr.InvalidTableDefinition, "a permanent view cannot read temporary %s %q", read.Kind, read.Name).
				WithHint("Use CREATE TEMPORARY VIEW.")
		}
	}
	if d.query == nil {
		return d, nil
	} else if len(stmt.Columns) > len(d.query.Columns()) {
		return d, sqlerr.New(sqlerr.SyntaxError, "CREATE VIEW specifies more column names than columns")
	}
	for i, c := range d.query.Columns() {
		column := catalog.ViewColumn{Name: c.Name, Source: c.Name}
		if i < len(stmt.Columns) {
			column.Name, column.Comment = stmt.Columns[i].Name.Name, stmt.Columns[i].Comment
		}
		if slices.ContainsFunc(view.Columns, func(c catalog.ViewColumn) bool { return strings.EqualFold(c.Name, column.Name) }) {
			return d, sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", column.Name)
		}
		view.Columns = append(view.Columns, column)
	}
	return d, nil
}
