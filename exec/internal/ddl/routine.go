package ddl

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sqlerr"
)

// maxParams is PostgreSQL's limit.
const maxParams = 100

func badRoutine(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidFunctionDefinition, format, args...)
}

// CreateRoutine runs CREATE FUNCTION and CREATE PROCEDURE.
func CreateRoutine(ctx context.Context, ex *run.Execution, stmt *ast.CreateRoutine) error {
	schema, err := schemaFor(ex, stmt.Name, stmt.Temporary)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(stmt.Settings, func(s ast.RoutineSet) bool { return s.Name == catalog.SpellingSetting }) {
		return createDumped(ctx, ex, *stmt, schema)
	}
	o, err := newObject(ex, catalog.KindRoutine, schema.ID, stmt.Name.Last())
	if err != nil {
		return err
	}
	if o.Routine, err = routineOf(ctx, ex, stmt); err != nil {
		return err
	}
	if o.Comment = *cmp.Or(stmt.Comment, new("")); ex.Txn.IsTemporary(schema) {
		o.Owner, o.Routine.Definer = "", false // it has the session's rights, and must not depend on the roles
	}
	old := rival(ex, schema.ID, o.Name, o.Routine)
	if old != nil && !stmt.OrReplace {
		return skipIf(ex, stmt.IfNotExists, sqlerr.New(sqlerr.DuplicateFunction, "%s %q already exists with same argument types", old.Noun(), old.Name))
	}
	if err := complete(ctx, ex, &o); err != nil {
		return err
	}
	if old == nil {
		err = ex.ChangeCatalog(catalog.Create{Object: o})
	} else {
		o.ID, err = replaceRoutine(ctx, ex, old, &o)
	}
	if err != nil {
		return err
	}
	return checkBody(ctx, ex, ex.Txn.Catalog().Get(o.ID))
}

// createDumped makes a routine of Databricks' spelling again, from what a dump has of it.
func createDumped(ctx context.Context, ex *run.Execution, stmt ast.CreateRoutine, schema *catalog.Object) (err error) {
	values := ex.Settings
	for _, s := range stmt.Settings {
		if s.Name == catalog.SpellingSetting {
			s.Name = settings.Dialect.Name
		}
		if values, _, err = values.SetNamed(s.Name, s.Values, true); err != nil {
			return err
		}
	}
	stmt.Name, stmt.Settings, stmt.Databricks = append(ex.Names.NameOf(schema), stmt.Name.Last()), nil, true
	if stmt.Definer = cmp.Or(stmt.Definer, new(false)); stmt.Form == ast.StringBody && stmt.Language != nil && *stmt.Language == "sql" {
		stmt.Form = map[ast.ObjectKind]ast.BodyForm{ast.FunctionObject: ast.ReturnBody, ast.ProcedureObject: ast.ScriptBody}[stmt.Kind]
	}
	child := ex.ChildWith(ctx, bind.Params{}, values)
	defer child.Close(ctx)
	return CreateRoutine(ctx, child, &stmt)
}

// rival returns the routine that keeps another from having a name in a schema, or nil.
func rival(ex *run.Execution, schema catalog.ID, name string, r *catalog.Routine) (found *catalog.Object) {
	for _, o := range ex.Txn.Catalog().Routines(schema, name) {
		if resolve.SameInputs(o.Routine, r) {
			return o
		} else if r.Databricks && o.Routine.Databricks {
			found = o
		}
	}
	return found
}

func routineOf(ctx context.Context, ex *run.Execution, stmt *ast.CreateRoutine) (_ *catalog.Routine, err error) {
	r := &catalog.Routine{
		Procedure: stmt.Kind == ast.ProcedureObject, Set: stmt.Set, Body: stmt.Body, Atomic: stmt.Form == ast.AtomicBody, Databricks: stmt.Databricks,
		Dialect: ex.Settings.SQLDialect().String(), Catalog: ex.Settings.Get(settings.Catalog), SearchPath: ex.Names.SearchPath(), Volatility: "v",
	}
	if r.Language, err = languageOf(stmt); err != nil {
		return nil, err
	}
	if r.Databricks && r.Language == catalog.SQLReturn {
		r.Volatility, r.Definer = "s", true
	}
	for _, p := range stmt.Params {
		param, err := ex.Names.ParamOf(ctx, p, r.Databricks)
		if err != nil {
			return nil, err
		}
		r.Params = append(r.Params, param)
	}
	if stmt.Returns != nil {
		result, err := ex.Names.ParamOf(ctx, ast.RoutineParam{Type: *stmt.Returns}, r.Databricks)
		if err != nil {
			return nil, err
		}
		if len(r.Outputs()) == 0 {
			r.Returns, r.ReturnsOf = result.Type, result.Of
		} else if !result.HasTypeOf(r.Result()) {
			return nil, badRoutine("function result type must be %s because of OUT parameters", cmp.Or(r.Result().Type, "theirs"))
		}
	}
	return r, cmp.Or(checkParams(r), checkResult(r), setOptions(ex, r, stmt.RoutineOptions))
}

func languageOf(stmt *ast.CreateRoutine) (catalog.Language, error) {
	name := *cmp.Or(stmt.Language, new("sql"))
	switch {
	case slices.Contains([]string{"c", "internal", "python", "scala", "java", "plperl", "plperlu", "plpython3u", "pltcl", "pltclu", "plv8"}, name):
		return "", sqlerr.Unsupported("the language %s", name).WithHint("Routines are written in sql or plpgsql.")
	case name != "sql" && name != "plpgsql":
		return "", sqlerr.New(sqlerr.UndefinedObject, "language %q does not exist", name)
	case stmt.Form == 0:
		return "", badRoutine("no function body specified")
	case stmt.Form == ast.StringBody && stmt.Language == nil:
		return "", badRoutine("no language specified")
	case stmt.Form == ast.StringBody:
		return catalog.Language(name), nil
	case name != "sql":
		return "", badRoutine("inline SQL function body only valid for language SQL")
	}
	return map[ast.BodyForm]catalog.Language{ast.ReturnBody: catalog.SQLReturn, ast.AtomicBody: catalog.SQLStatements, ast.ScriptBody: catalog.Script}[stmt.Form], nil
}

func checkParams(r *catalog.Routine) error {
	if len(r.Inputs()) > maxParams {
		return sqlerr.New(sqlerr.TooManyArguments, "functions cannot have more than %d arguments", maxParams)
	}
	for i, p := range r.Params {
		before := func(is func(catalog.Param) bool) bool { return slices.ContainsFunc(r.Params[:i], is) }
		given := p.IsInput() || r.Procedure
		switch {
		case p.Name != "" && before(func(q catalog.Param) bool {
			return q.Name == p.Name && (p.IsInput() && q.IsInput() || p.IsOutput() && q.IsOutput())
		}):
			return badRoutine("parameter name %q used more than once", p.Name)
		case given && before(func(q catalog.Param) bool { return q.Mode == "v" }):
			return badRoutine("VARIADIC parameter must be the last input parameter")
		case p.Mode == "v" && !strings.HasSuffix(p.Type, "[]") && !strings.HasSuffix(p.Type, "array"):
			return badRoutine("VARIADIC parameter must be an array")
		case p.Default != "" && !p.IsInput():
			return badRoutine("only input parameters can have default values")
		case given && p.Default == "" && before(func(q catalog.Param) bool { return q.Default != "" }):
			return badRoutine("input parameters after one with a default value must also have defaults")
		case p.Mode == "t" && before(func(q catalog.Param) bool { return q.Mode == "o" || q.Mode == "b" }):
			return sqlerr.New(sqlerr.SyntaxError, "OUT and INOUT arguments aren't allowed in TABLE functions")
		case p.Type == "trigger", p.IsInput() && (p.Type == "void" || p.Type == "record" && r.Language != catalog.PLpgSQL):
			return badRoutine("this function cannot have arguments of type %s", p.Type)
		case p.IsInput() && strings.HasPrefix(p.Type, "any") && r.IsBound():
			return badRoutine("SQL function with unquoted function body cannot have polymorphic arguments")
		}
	}
	return nil
}

func checkResult(r *catalog.Routine) error {
	switch result := r.Result(); {
	case result.Type == "" && result.Of == catalog.Root && r.Language != catalog.SQLReturn:
		return badRoutine("function result type must be specified")
	case result.Type == "trigger" && r.Language != catalog.PLpgSQL:
		return badRoutine("SQL functions cannot return type trigger")
	case result.Type == "trigger" && len(r.Params) > 0:
		return badRoutine("trigger functions cannot have declared arguments")
	}
	family := func(p catalog.Param) string {
		if strings.HasPrefix(p.Type, "anycompatible") {
			return "anycompatible"
		}
		return p.Type[:min(len(p.Type), len("any"))]
	}
	for _, p := range append(r.Outputs(), r.Result()) {
		if strings.HasPrefix(p.Type, "any") && !slices.ContainsFunc(r.Inputs(), func(input catalog.Param) bool { return family(input) == family(p) }) {
			return badRoutine("cannot determine result data type").WithDetail("A result of type %s requires an input of the same family.", p.Type)
		}
	}
	return nil
}

func setOptions(ex *run.Execution, r *catalog.Routine, o ast.RoutineOptions) error {
	switch {
	case r.Procedure && !r.Databricks && (o.Volatility != nil || o.Strict != nil || o.Leakproof != nil || o.Parallel != nil || o.Cost != nil || o.Rows != nil):
		return badRoutine("invalid attribute in procedure definition")
	case o.Rows != nil && !r.Set:
		return sqlerr.New(sqlerr.InvalidParameterValue, "ROWS is not applicable when function does not return a set")
	case o.Leakproof != nil && *o.Leakproof && !ex.Names.Actor().Admin:
		return ex.Names.NeedAdmin("define a leakproof function")
	}
	r.Volatility, r.Parallel, r.Cost, r.Rows = *cmp.Or(o.Volatility, &r.Volatility), *cmp.Or(o.Parallel, &r.Parallel), *cmp.Or(o.Cost, &r.Cost), *cmp.Or(o.Rows, &r.Rows)
	r.Strict, r.Definer, r.Leakproof = *cmp.Or(o.Strict, &r.Strict), *cmp.Or(o.Definer, &r.Definer), *cmp.Or(o.Leakproof, &r.Leakproof)
	for _, set := range o.Settings {
		if set.Name == "" {
			r.Settings = nil
			continue
		}
		_, setting, err := settings.New().SetNamed(set.Name, set.Values, false)
		if err == nil && setting == settings.ReplicationRole {
			err = ex.Names.NeedAdmin("set " + setting.Name)
		}
		if err != nil {
			return err
		}
		if current, _ := ex.Settings.Find(set.Name); set.FromCurrent && current != nil {
			set.Values = []string{ex.Settings.Get(current)}
		}
		if r.Settings = slices.DeleteFunc(slices.Clone(r.Settings), func(s catalog.RoutineSetting) bool { return s.Name == setting.Name }); set.Values != nil {
			r.Settings = append(r.Settings, catalog.RoutineSetting{Name: setting.Name, Values: set.Values})
		}
	}
	return nil
}

// replaceRoutine returns the ID that the new routine has.
func replaceRoutine(ctx context.Context, ex *run.Execution, old, next *catalog.Object) (catalog.ID, error) {
	if err := ex.Names.Authorize(old, catalog.Owns); err != nil {
		return 0, err
	}
	if !resolve.SameInputs(old.Routine, next.Routine) {
		if err := drop(ctx, ex, false, old); err != nil {
			return 0, err
		}
		return next.ID, ex.ChangeCatalog(catalog.Create{Object: *next})
	}
	if old.Routine.Procedure != next.Routine.Procedure {
		return 0, sqlerr.New(sqlerr.WrongObjectType, "cannot change routine kind").WithDetail("%q is a %s.", old.Name, old.Noun())
	}
	if refusal := checkReplacement(old.Routine, next.Routine); refusal != nil && (!next.Routine.Databricks || len(ex.Txn.Catalog().Dependents(old.ID)) > 0) {
		return 0, refusal.WithHint("Use DROP %s %s first.", strings.ToUpper(old.Noun()), ex.Names.Signature(old.Name, old.Routine))
	}
	change := catalog.Alter{ID: old.ID, Routine: next.Routine}
	if next.Routine.Databricks {
		change.Comment = &next.Comment
	}
	if err := ex.Txn.ChangeCatalog(catalog.SetNeeds{ID: old.ID, Needs: next.Needs}); err != nil {
		return 0, err
	}
	return old.ID, alterRoutine(ctx, ex, old, change)
}

// alterRoutine gives a routine another definition. Nobody may borrow rights beyond their own that way.
func alterRoutine(ctx context.Context, ex *run.Execution, old *catalog.Object, change catalog.Alter) error {
	if !ex.Txn.IsTemporary(old) && !ex.Names.Actor().StandsFor(old.Owner) {
		change.Owner = new(ex.Names.Owner())
	}
	if err := ex.ChangeCatalog(change); err != nil {
		return err
	}
	return restateCallers(ctx, ex, old, change.Routine)
}

// checkReplacement refuses what would break the callers of a routine.
func checkReplacement(old, next *catalog.Routine) *sqlerr.Error {
	sameColumn := func(a, b catalog.Param) bool { return a.HasTypeOf(b) && a.Name == b.Name }
	if !old.Result().HasTypeOf(next.Result()) || old.Set != next.Set || old.Result().Type == "record" && !slices.EqualFunc(old.Outputs(), next.Outputs(), sameColumn) {
		return badRoutine("cannot change return type of existing function")
	}
	for i, p := range old.Inputs() {
		if now := next.Inputs()[i]; p.Name != "" && p.Name != now.Name {
			return badRoutine("cannot change name of input parameter %q", p.Name)
		} else if p.Default != "" && now.Default == "" {
			return badRoutine("cannot remove parameter defaults from existing function")
		}
	}
	return nil
}

// DropRoutine runs DROP FUNCTION, PROCEDURE and ROUTINE.
func DropRoutine(ctx context.Context, ex *run.Execution, stmt *ast.DropRoutine) error {
	var objects []*catalog.Object
	for _, name := range stmt.Routines {
		o, err := ex.Names.FindRoutine(ctx, name)
		if err == nil && stmt.Temporary && !ex.Txn.IsTemporary(o) {
			err = sqlerr.New(sqlerr.UndefinedFunction, "temporary %s %q does not exist", name.Kind, o.Name)
		}
		if stmt.IfExists && (resolve.IsMissing(err) || sqlerr.Is(err, sqlerr.UndefinedFunction)) {
			ex.Notice("%v, skipping", err)
			continue
		} else if err != nil {
			return err
		} else if err := ex.Names.Authorize(o, catalog.Owns); err != nil {
			return err
		}
		objects = append(objects, o)
	}
	return drop(ctx, ex, stmt.Cascade, objects...)
}

// CommentRoutine runs COMMENT ON a routine.
func CommentRoutine(ctx context.Context, ex *run.Execution, stmt *ast.CommentRoutine) error {
	o, err := ex.Names.FindRoutine(ctx, stmt.RoutineName)
	if err != nil {
		return err
	}
	return ex.ChangeCatalog(catalog.Alter{ID: o.ID, Comment: &stmt.Text})
}

// AlterRoutine runs ALTER FUNCTION, PROCEDURE and ROUTINE.
func AlterRoutine(ctx context.Context, ex *run.Execution, stmt *ast.AlterRoutine) error {
	o, err := ex.Names.FindRoutine(ctx, stmt.RoutineName)
	if err != nil {
		return err
	}
	change := catalog.Rename{ID: o.ID, Parent: o.Parent, Name: o.Name}
	switch {
	case stmt.Owner != nil && ex.Txn.IsTemporary(o):
		return sqlerr.Unsupported("rights on a temporary %s", o.Noun())
	case stmt.Owner != nil:
		return ex.ChangeCatalog(catalog.Alter{ID: o.ID, Owner: new(cmp.Or(stmt.Owner.Name, ex.Names.User()))})
	case stmt.RenameTo != nil:
		change.Name, err = stmt.RenameTo.Name, checkName(*stmt.RenameTo)
	case stmt.Schema != nil:
		var schema *catalog.Object
		if schema, err = ex.Names.FindSchema(stmt.Schema); err == nil {
			change.Parent = schema.ID
		}
	default:
		next := *o.Routine
		if err := setOptions(ex, &next, stmt.RoutineOptions); err != nil {
			return err
		}
		next.Definer = next.Definer && !ex.Txn.IsTemporary(o)
		return alterRoutine(ctx, ex, o, catalog.Alter{ID: o.ID, Routine: &next})
	}
	if other := rival(ex, change.Parent, change.Name, o.Routine); err == nil && other != nil && (other != o || stmt.Schema == nil) {
		err = sqlerr.New(sqlerr.DuplicateFunction, "function %s already exists in schema %q",
			ex.Names.Signature(change.Name, o.Routine), ex.Names.SchemaName(ex.Txn.Catalog().Get(change.Parent)))
	}
	if err != nil {
		return err
	}
	return renameRoutine(ctx, ex, o, change)
}
