package ddl

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/lock"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// CreateTrigger runs CREATE TRIGGER.
func CreateTrigger(ctx context.Context, ex *run.Execution, stmt *ast.CreateTrigger) error {
	o, err := lockedRelation(ctx, ex, stmt.Table, catalog.MayTrigger)
	if err != nil {
		return err
	}
	if o.Security != nil { // its function would be given the rows as they are stored
		if err := ex.Names.Authorize(o, catalog.Owns); err != nil {
			return err
		}
	}
	if err := cmp.Or(checkName(stmt.Name), checkPlace(o, stmt), checkTransitions(o, stmt)); err != nil {
		return err
	}
	t := catalog.Trigger{ID: ex.Txn.Catalog().NewID(), Name: stmt.Name.Name, Firing: stmt.Firing, Enabled: ast.EnabledOrigin}
	if err := defineTrigger(ctx, ex, o, stmt, &t); err != nil {
		return err
	}
	if t.Function, err = triggerFunction(ex, o, stmt.Function); err != nil {
		return err
	}
	change := catalog.SetTrigger{On: o.ID, New: &t}
	if old := o.Trigger(t.Name); old != nil && (!stmt.OrReplace || old.Constraint) {
		return duplicateTrigger(t.Name, o)
	} else if old != nil {
		change.Old, t.ID, t.Comment = old.Name, old.ID, old.Comment
	}
	if err := ex.Txn.ChangeCatalog(change); err != nil || o.Table == nil {
		return err
	}
	target, err := write.OpenObject(ctx, ex, o)
	if err != nil {
		return err
	}
	return target.Fence("CREATE TRIGGER")
}

func duplicateTrigger(name string, o *catalog.Object) error {
	return sqlerr.New(sqlerr.DuplicateObject, "trigger %q for relation %q already exists", name, o.Name)
}

func missingTrigger(name string, o *catalog.Object) error {
	return sqlerr.New(sqlerr.UndefinedObject, "trigger %q for table %q does not exist", name, o.Name)
}

// lockedRelation returns a view, or a table that nobody else writes.
func lockedRelation(ctx context.Context, ex *run.Execution, name ast.Name, need catalog.Privileges) (*catalog.Object, error) {
	if o, _ := ex.Names.FindRelation(name); o != nil && o.View != nil {
		return o, ex.Names.Authorize(o, need)
	}
	tb, err := ex.TableIn(ctx, name, need, lock.Exclusive, ast.Block)
	if err != nil {
		return nil, err
	}
	if o := ex.Txn.Catalog().Get(tb.ID); o != nil {
		return o, nil
	}
	return nil, sqlerr.Unsupported("a trigger on a table that is not in the catalog")
}

// checkPlace refuses the kinds of trigger that a relation cannot have.
func checkPlace(o *catalog.Object, s *ast.CreateTrigger) error {
	wrong := func(detail string) error {
		return sqlerr.New(sqlerr.WrongObjectType, "%q is a %s", o.Name, o.Noun()).WithDetail("%s", detail)
	}
	switch instead, truncates := s.Time == ast.InsteadOf, s.Events&ast.OnTruncate != 0; {
	case o.Derived != nil:
		return wrong("A table that queries fill cannot have triggers.")
	case o.Table != nil && instead:
		return wrong("Tables cannot have INSTEAD OF triggers.")
	case o.View != nil && !instead && s.EachRow:
		return wrong("Views cannot have row-level BEFORE or AFTER triggers.")
	case o.View != nil && truncates:
		return wrong("Views cannot have TRUNCATE triggers.")
	case truncates && s.EachRow:
		return sqlerr.Unsupported("a TRUNCATE trigger FOR EACH ROW")
	case instead && !s.EachRow:
		return sqlerr.New(sqlerr.FeatureNotSupported, "INSTEAD OF triggers must be FOR EACH ROW")
	case instead && (s.When != nil || s.Columns != nil):
		return sqlerr.New(sqlerr.FeatureNotSupported, "INSTEAD OF triggers cannot have WHEN conditions or column lists")
	}
	return nil
}

func checkTransitions(o *catalog.Object, s *ast.CreateTrigger) error {
	switch {
	case s.OldTable == "" && s.NewTable == "":
		return nil
	case o.View != nil:
		return sqlerr.New(sqlerr.WrongObjectType, "%q is a view", o.Name).WithDetail("Triggers on views cannot have transition tables.")
	case s.Time != ast.After:
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "transition table name can only be specified for an AFTER trigger")
	case s.Events&ast.OnTruncate != 0 || len(s.Events.Each()) > 1 || s.Columns != nil:
		return sqlerr.Unsupported("a transition table for a trigger with TRUNCATE, several events or a column list")
	case s.NewTable != "" && s.Events == ast.OnDelete:
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "NEW TABLE can only be specified for an INSERT or UPDATE trigger")
	case s.OldTable != "" && s.Events == ast.OnInsert:
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "OLD TABLE can only be specified for a DELETE or UPDATE trigger")
	case s.OldTable == s.NewTable:
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "OLD TABLE name and NEW TABLE name cannot be the same")
	}
	return nil
}

// defineTrigger gives a trigger its columns and its condition.
func defineTrigger(ctx context.Context, ex *run.Execution, o *catalog.Object, stmt *ast.CreateTrigger, t *catalog.Trigger) (err error) {
	var columns []*plan.Column
	var generated []string
	if o.View != nil {
		if columns, err = ex.ViewColumns(ctx, o); err != nil {
			return err
		}
	} else {
		for _, c := range table.Columns(ex.TableOf(o).Snapshot().Metadata()) {
			if columns = append(columns, &plan.Column{Name: c.Name, Type: c.SQL}); c.Generation() != "" {
				generated = append(generated, c.Name)
			}
		}
	}
	for _, name := range stmt.Columns {
		i := slices.IndexFunc(columns, func(c *plan.Column) bool { return strings.EqualFold(c.Name, name.Name) })
		if i < 0 {
			return sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name.Name, o.Name)
		} else if table.Lists(t.Columns, name.Name) {
			return sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", name.Name)
		}
		t.Columns = append(t.Columns, columns[i].Name)
	}
	if stmt.When == nil {
		return nil
	}
	t.When = &catalog.TriggerCondition{
		SQL: stmt.WhenText, Dialect: ex.Settings.SQLDialect().String(), Catalog: ex.Settings.Get(settings.Catalog), SearchPath: ex.Names.SearchPath(),
	}
	var when resolve.When
	if err := ex.Bind(ctx, run.ToDescribe, func(r *resolve.Resolver) (err error) {
		when, err = r.NewWhen(ctx, t.When, columns)
		return err
	}); err != nil {
		return err
	}
	for _, id := range t.When.Needs {
		if needed := ex.Txn.Catalog().Get(id); ex.Txn.IsTemporary(needed) && !ex.Txn.IsTemporary(o) {
			return sqlerr.New(sqlerr.InvalidObjectDefinition, "a trigger on a permanent %s cannot use temporary %s", o.Kind, called(ex, needed))
		}
	}
	before, after := write.Uses(when.Holds, when.Old), write.Uses(when.Holds, when.New)
	refusal := func(what string) error {
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "%s", what).At(stmt.When.Position())
	}
	switch {
	case !t.EachRow && len(before)+len(after) > 0:
		return refusal("statement trigger's WHEN condition cannot reference column values")
	case t.Events&ast.OnInsert != 0 && len(before) > 0:
		return refusal("INSERT trigger's WHEN condition cannot reference OLD values")
	case t.Events&ast.OnDelete != 0 && len(after) > 0:
		return refusal("DELETE trigger's WHEN condition cannot reference NEW values")
	case t.Time == ast.Before && slices.ContainsFunc(after, func(c *plan.Column) bool { return slices.Contains(generated, c.Name) }):
		return refusal("BEFORE trigger's WHEN condition cannot reference NEW generated columns")
	}
	_, err = respellWhen(t.When, func(column string) string {
		t.When.Reads = append(t.When.Reads, column)
		return column
	})
	return err
}

// respellWhen returns the text of a condition with other names for the columns that it names.
func respellWhen(when *catalog.TriggerCondition, rename func(string) string) (string, error) {
	return parser.RespellFields(when.SQL, resolve.DialectOf(&catalog.View{Dialect: when.Dialect}), rename)
}

// lackingTriggerFunctions are built into PostgreSQL.
var lackingTriggerFunctions = []string{"tsvector_update_trigger", "tsvector_update_trigger_column"}

func triggerFunction(ex *run.Execution, on *catalog.Object, name ast.Name) (catalog.ID, error) {
	named := ex.Names.RoutinesNamed(name)
	i := slices.IndexFunc(named, func(o *catalog.Object) bool { return len(o.Routine.Inputs()) == 0 })
	if builtin := name.Last().Name; i < 0 && builtin == catalog.SuppressorName {
		return catalog.SuppressRedundantUpdates, nil
	} else if i < 0 && slices.Contains(lackingTriggerFunctions, builtin) {
		return 0, sqlerr.Unsupported("the trigger function %s", builtin).WithHint("Write one in PL/pgSQL.")
	} else if i < 0 {
		return 0, sqlerr.New(sqlerr.UndefinedFunction, "function %s() does not exist", name)
	}
	f := named[i]
	switch {
	case f.Routine.Returns != "trigger":
		return 0, sqlerr.New(sqlerr.InvalidObjectDefinition, "function %s must return type trigger", f.Name)
	case ex.Txn.IsTemporary(f) && !ex.Txn.IsTemporary(on):
		return 0, sqlerr.New(sqlerr.InvalidObjectDefinition, "a trigger on a permanent %s cannot use temporary function %s", on.Kind, f.Name)
	}
	return f.ID, ex.Names.Authorize(f, catalog.MayUse)
}

// ChangeTrigger drops a trigger, renames it or sets its comment.
func ChangeTrigger(ctx context.Context, ex *run.Execution, stmt *ast.ChangeTrigger) error {
	o, err := lockedRelation(ctx, ex, stmt.Table, catalog.Owns)
	if err != nil {
		return skipIf(ex, stmt.IfExists && resolve.IsMissing(err), err)
	}
	old := o.Trigger(stmt.Name.Name)
	if old == nil {
		return skipIf(ex, stmt.IfExists, missingTrigger(stmt.Name.Name, o))
	}
	t := *old
	change := catalog.SetTrigger{On: o.ID, Old: t.Name, New: &t}
	switch {
	case stmt.Comment != nil:
		t.Comment = *stmt.Comment
	case slices.ContainsFunc(ex.Txn.Deferred(), func(c txn.Check) bool { return c.Trigger == t.ID }):
		return sqlerr.New(sqlerr.ObjectInUse, "cannot change trigger %q because it has pending trigger events", t.Name)
	case stmt.To == nil:
		change.New = nil
	case o.Trigger(stmt.To.Name) != nil && stmt.To.Name != t.Name:
		return duplicateTrigger(stmt.To.Name, o)
	default:
		t.Name, err = stmt.To.Name, checkName(*stmt.To)
	}
	if err != nil {
		return err
	}
	return ex.Txn.ChangeCatalog(change)
}

// switchTriggers runs ENABLE or DISABLE TRIGGER.
func (a *alteration) switchTriggers(ctx context.Context, action *ast.SwitchTriggers) error {
	o := cmp.Or(a.ex.Txn.Catalog().Get(a.target.Table.ID), &catalog.Object{Name: a.target.ShortName()})
	if action.Name != nil && o.Trigger(action.Name.Name) == nil {
		return missingTrigger(action.Name.Name, o)
	}
	for _, t := range o.Triggers {
		if t.Enabled != action.Enabled && (action.Name == nil || action.Name.Name == t.Name) {
			t.Enabled = action.Enabled
			if err := a.ex.Txn.ChangeCatalog(catalog.SetTrigger{On: o.ID, Old: t.Name, New: &t}); err != nil {
				return err
			}
		}
	}
	if !action.All {
		return nil
	}
	return a.switchReferences(ctx, action.Enabled == ast.Disabled)
}

// triggersNaming returns those of a relation that name a column.
func triggersNaming(ex *run.Execution, id catalog.ID, column string) []catalog.Trigger {
	o := ex.Txn.Catalog().Get(id)
	if o == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(o.Triggers), func(t catalog.Trigger) bool {
		return !table.Lists(t.Columns, column) && (t.When == nil || !table.Lists(t.When.Reads, column))
	})
}

func followInTriggers(ex *run.Execution, id catalog.ID, from, to string) (err error) {
	for _, t := range triggersNaming(ex, id, from) {
		if t.Columns = table.Renamed(t.Columns, from, to); t.When != nil {
			t.When = new(*t.When)
			t.When.Reads = table.Renamed(t.When.Reads, from, to)
			if t.When.SQL, err = respellWhen(t.When, func(column string) string { return table.Renamed([]string{column}, from, to)[0] }); err != nil {
				return err
			}
		}
		if err := ex.Txn.ChangeCatalog(catalog.SetTrigger{On: id, Old: t.Name, New: &t}); err != nil {
			return err
		}
	}
	return nil
}

// dropTriggers drops some of a relation's, which depend on something that goes, or without cascade refuses.
func dropTriggers(ex *run.Execution, id catalog.ID, triggers []catalog.Trigger, what string, cascade bool) error {
	for _, t := range triggers {
		name := "trigger " + t.Name + " on " + called(ex, ex.Txn.Catalog().Get(id))
		if !cascade {
			return stillNeeded(what, name)
		}
		ex.Notice("drop cascades to %s", name)
		if err := ex.Txn.ChangeCatalog(catalog.SetTrigger{On: id, Old: t.Name}); err != nil {
			return err
		}
	}
	return nil
}

// followCallsInTriggers is for a function that has got another name.
func followCallsInTriggers(ex *run.Execution, c typeChange) (err error) {
	for _, o := range ex.Txn.Catalog().Triggered(c.of.ID) {
		for _, t := range o.Triggers {
			if t.When == nil || !slices.Contains(t.When.Needs, c.of.ID) {
				continue
			}
			t.When = new(*t.When)
			if t.When.SQL, err = parser.RenameCalls(t.When.SQL, resolve.DialectOf(&catalog.View{Dialect: t.When.Dialect}), c.rename); err != nil {
				return err
			}
			if err := ex.Txn.ChangeCatalog(catalog.SetTrigger{On: o.ID, Old: t.Name, New: &t}); err != nil {
				return err
			}
		}
	}
	return nil
}

// freeFromTriggers is dropTriggers for those that need an object. The relations that go with it just lose them.
func freeFromTriggers(ex *run.Execution, needed *catalog.Object, gone []*catalog.Object, cascade bool) error {
	for _, o := range ex.Txn.Catalog().Triggered(needed.ID) {
		goes := slices.ContainsFunc(gone, func(other *catalog.Object) bool { return other.ID == o.ID })
		triggers := slices.DeleteFunc(slices.Clone(o.Triggers), func(t catalog.Trigger) bool { return !slices.Contains(t.Needs(), needed.ID) })
		if err := dropTriggers(ex, o.ID, triggers, called(ex, needed), cascade || goes); err != nil {
			return err
		}
	}
	return nil
}

// checkUntriggered refuses to replace the rows of a table behind the back of its triggers.
func checkUntriggered(o *catalog.Object) error {
	if i := slices.IndexFunc(o.Triggers, func(t catalog.Trigger) bool { return t.Enabled != ast.Disabled }); i >= 0 {
		return sqlerr.Unsupported("replacing or restoring table %s while it has trigger %s", o.Name, o.Triggers[i].Name).
			WithHint("The trigger would not fire. Turn it off first, with ALTER TABLE ... DISABLE TRIGGER USER.")
	}
	return nil
}
