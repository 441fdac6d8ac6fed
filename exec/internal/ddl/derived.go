package ddl

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Defined is what a statement has done to a derived table.
type Defined struct {
	// ID is zero if IF NOT EXISTS applied.
	ID catalog.ID
	// Afresh tells that the table is new or replaced, and has no rows. Reworded tells that a flow has got another text.
	Afresh, Reworded bool
}

// FindDerived returns a derived table of the user's. Any kind but the two of them stands for both.
func FindDerived(ex *run.Execution, kind ast.ObjectKind, name ast.Name) (*catalog.Object, error) {
	o, err := ex.Names.FindRelation(name)
	switch {
	case err != nil:
		return nil, err
	case kind.IsDerived() && o.Noun() != kind.String():
		return nil, wrongKind(o, kind)
	case o.Derived == nil:
		return nil, wrongKind(o, ast.StreamingTableObject)
	}
	return o, ex.Names.Authorize(o, catalog.Owns)
}

// CreateDerived defines a materialized view or a streaming table, and leaves filling it to the caller.
func CreateDerived(ctx context.Context, ex *run.Execution, stmt *ast.CreateDerived) (d Defined, _ error) {
	create := stmt.Table
	schema, err := ex.Names.SchemaFor(create.Name, false)
	if _, _, byPath := resolve.PathName(create.Name); byPath || err == nil && schema == nil || create.Location != nil || !isDelta(&create) {
		return d, sqlerr.Unsupported("a %s that is no permanent, managed Delta table", stmt.Kind)
	} else if err != nil {
		return d, err
	}
	old := ex.Txn.Catalog().Lookup(schema.ID, create.Name.Last().Name)
	if old != nil && !create.OrReplace && !stmt.OrRefresh {
		return d, skipOrRefuse(ex, &create, old.Name)
	} else if old != nil {
		if _, err = ex.LockedTable(ctx, ex.Names.NameOf(old), catalog.Owns); err != nil {
			return d, err
		} else if old, err = FindDerived(ex, stmt.Kind, ex.Names.NameOf(old)); err != nil {
			return d, err
		}
	}
	var flow definedView
	if stmt.Flow != nil {
		if flow, err = defineFlow(ctx, ex, stmt.Flow, stmt.Columns, stmt.Kind); err != nil {
			return d, err
		}
	}

	if d.Afresh = old == nil || create.OrReplace || old.IsMaterializedView() && !keepsShape(ex, old, stmt, flow); d.Afresh {
		create.OrReplace = old != nil
		d.ID, err = defineTable(ctx, ex, stmt, &create, flow)
	} else {
		d.ID, err = old.ID, amendTable(ctx, ex, old, &create)
	}
	if err == nil && d.ID != catalog.Root {
		err = ex.ChangeCatalog(catalog.Alter{ID: d.ID, Derived: derivedOf(ex, stmt, old)})
	}
	if err == nil && d.ID != catalog.Root {
		err = setFilters(ctx, ex, ex.TableOf(ex.Txn.Catalog().Get(d.ID)), &create)
	}
	if err == nil && d.ID != catalog.Root && stmt.Flow != nil {
		d.Reworded, err = putFlow(ex, d.ID, catalog.OwnFlow, flow)
	}
	return d, err
}

func derivedOf(ex *run.Execution, stmt *ast.CreateDerived, old *catalog.Object) *catalog.Derived {
	d := &catalog.Derived{
		Streaming: stmt.Kind == ast.StreamingTableObject, Declared: stmt.Table.Columns != nil, Zone: ex.Settings.Get(settings.TimeZone),
		Unpopulated: stmt.Table.NoData && stmt.Kind == ast.MaterializedViewObject,
	}
	for _, e := range stmt.Expectations {
		d.Expectations = append(d.Expectations, catalog.Expectation{
			Name: e.Name.Name, SQL: e.Text, Dialect: ex.Settings.SQLDialect().String(), OnViolation: string(e.OnViolation),
		})
	}
	if old != nil && d.Streaming && stmt.OrRefresh { // the rows that it has were made in that zone
		d.Zone = old.Derived.Zone
	}
	d.Schedule = scheduleOf(ex, stmt.Schedule, old)
	return d
}

// keepsShape reports whether a statement would give a materialized view the table that it has.
func keepsShape(ex *run.Execution, old *catalog.Object, stmt *ast.CreateDerived, flow definedView) bool {
	own := ex.Txn.Catalog().Lookup(old.ID, catalog.OwnFlow)
	return own.View.SQL == flow.SQL && slices.Equal(own.View.Columns, flow.Columns) && old.Derived.Declared == (stmt.Table.Columns != nil) &&
		checkRegistration(&stmt.Table, ex.TableOf(old)) == nil
}

// defineTable stages a derived table without rows or flows.
func defineTable(ctx context.Context, ex *run.Execution, stmt *ast.CreateDerived, create *ast.CreateTable, flow definedView) (catalog.ID, error) {
	if err := cmp.Or(checkOwnRows(create.Constraints, create.Properties), noteStorage(ex, create.Storage)); err != nil {
		return 0, err
	}
	p, err := findPlace(ctx, ex, create)
	if err != nil || p.table == nil {
		return 0, err
	}
	target, err := write.NewTarget(ex, p.table)
	if err == nil && p.found {
		err = cmp.Or(prepareToReplace(ctx, ex, target), dropParts(ex, ex.Txn.Catalog().Children(p.table.ID)))
	}
	if err != nil {
		return 0, err
	}
	query := flow.query
	if stmt.Kind == ast.StreamingTableObject && create.Columns != nil { // its flows go by name
		query = nil
	}
	for _, c := range stmt.Columns {
		create.ColumnNames = append(create.ColumnNames, c.Name)
	}
	create.Properties = slices.Clip(create.Properties)
	for _, feature := range []string{deltalog.WriteThroughDeltad, "domainMetadata"} {
		create.Properties = append(create.Properties, ast.Option{Key: "delta.feature." + feature, Value: "supported"})
	}
	return p.table.ID, Replacing(ctx, ex, p.table, func() error {
		d := &definition{ex: ex, target: target, creating: true, comments: stmt.Columns}
		return d.stageNew(ctx, create, query, p.found, "CREATE "+strings.ToUpper(stmt.Kind.String()))
	})
}

// amendTable gives a table the properties, the comment and the further columns of a CREATE OR REFRESH.
func amendTable(ctx context.Context, ex *run.Execution, o *catalog.Object, create *ast.CreateTable) error {
	m := ex.TableOf(o).Snapshot().Metadata()
	alter := &ast.AlterTable{Table: ex.Names.NameOf(o)}
	for _, def := range create.Columns {
		if i := m.Schema.Index(def.Name.Name); i < 0 {
			alter.Actions = append(alter.Actions, &ast.AddColumn{Column: def})
		} else if !sameColumn(def, table.Columns(m)[i], table.RulesOf(m)) {
			return sqlerr.New(sqlerr.InvalidTableDefinition, "column %q of %s has another definition", def.Name.Name, called(ex, o)).
				WithHint("Use ALTER TABLE, or CREATE OR REPLACE, which reads all sources again.")
		}
	}
	set := slices.DeleteFunc(slices.Clone(create.Properties), func(p ast.Option) bool { return ex.TableOf(o).Snapshot().Properties()[p.Key] == p.Value })
	if create.Comment != nil && *create.Comment != m.Description {
		set = append(set, ast.Option{Key: commentProperty, Value: *create.Comment})
	}
	if len(set) > 0 {
		alter.Actions = append(alter.Actions, &ast.SetProperties{Properties: set})
	}
	if alter.Actions != nil {
		if err := AlterTable(ctx, ex, alter); err != nil {
			return err
		}
	}
	return checkRegistration(&ast.CreateTable{PartitionBy: create.PartitionBy, ClusterBy: create.ClusterBy, Constraints: create.Constraints}, ex.TableOf(o))
}

// checkOwnRows refuses what would let anything but a refresh change a derived table's rows.
func checkOwnRows(constraints []ast.Constraint, properties []ast.Option) error {
	if slices.ContainsFunc(constraints, func(c ast.Constraint) bool { return c.Kind == ast.ForeignKey && (c.OnDelete != "" || c.OnUpdate != "") }) {
		return sqlerr.Unsupported("a foreign key with an action on a materialized view or streaming table")
	} else if slices.ContainsFunc(properties, func(p ast.Option) bool { return strings.EqualFold(p.Key, write.SharedProperty) }) {
		return sharedDerived()
	}
	return nil
}

func sharedDerived() error {
	return sqlerr.Unsupported("letting other engines write a materialized view or streaming table")
}

// checkAlterable refuses the actions of ALTER that a derived table's flows could not follow.
func checkAlterable(ex *run.Execution, tb *txn.Table, stmt *ast.AlterTable) (err error) {
	o := ex.Txn.Catalog().Get(tb.ID)
	if o != nil && stmt.Kind.IsDerived() {
		err = checkKind(o, stmt.Kind)
	}
	if o == nil || o.Derived == nil {
		return err
	}
	fixed := ex.Names.CheckChangeable(o.ID) != nil
	for _, action := range stmt.Actions {
		reshapes := false
		switch a := action.(type) {
		case *ast.AddColumn, *ast.DropColumn:
			reshapes = o.IsMaterializedView()
		case *ast.AlterColumn:
			reshapes = fixed && (a.Type != nil || a.Placement != nil || a.AddIdentity != nil)
		case *ast.RenameColumn:
			reshapes = o.Derived.Streaming || len(o.Derived.Expectations) > 0 || len(a.Column) > 1
		case *ast.AddConstraint:
			err = cmp.Or(err, checkOwnRows([]ast.Constraint{a.Constraint}, nil))
		case *ast.DropFeature:
			if strings.EqualFold(a.Name.Name, deltalog.WriteThroughDeltad) {
				err = cmp.Or(err, sharedDerived())
			}
		}
		if reshapes {
			return sqlerr.New(sqlerr.WrongObjectType, "the columns of %s cannot be changed in this way", called(ex, o)).WithHint("Use CREATE OR REPLACE.")
		}
	}
	return err
}

// SetSchedule runs ADD, ALTER and DROP SCHEDULE.
func SetSchedule(_ context.Context, ex *run.Execution, stmt *ast.SetSchedule) error {
	o, err := FindDerived(ex, stmt.Kind, stmt.Name)
	switch {
	case err != nil:
		return skipIf(ex, stmt.IfExists && resolve.IsMissing(err), err)
	case stmt.Add && o.Derived.Schedule != nil:
		return sqlerr.New(sqlerr.DuplicateObject, "%s has a schedule already", called(ex, o)).WithHint("Use ALTER SCHEDULE.")
	case !stmt.Add && o.Derived.Schedule == nil:
		return sqlerr.New(sqlerr.UndefinedObject, "%s has no schedule", called(ex, o)).WithHint("ADD SCHEDULE gives it one.")
	}
	derived := *o.Derived
	derived.Schedule = scheduleOf(ex, stmt.Schedule, o)
	return ex.ChangeCatalog(catalog.Alter{ID: o.ID, Derived: &derived})
}

// scheduleOf keeps that of an old table, which may be nil, if it is the same.
func scheduleOf(ex *run.Execution, given *ast.Schedule, old *catalog.Object) *catalog.Schedule {
	if given == nil {
		return nil
	}
	s := catalog.Schedule{Every: given.Every, OnUpdate: given.OnUpdate, Cron: given.Cron, Zone: given.Zone}
	if offset, fixed := types.FixedOffset(ex.Settings.Zone()); s.Cron != "" && s.Zone == "" && !fixed {
		s.Zone = ex.Settings.Zone().String()
	} else if s.Cron != "" && s.Zone == "" && offset != 0 { // the session's name for it may count westwards
		s.Zone = time.Now().In(ex.Settings.Zone()).Format("-07:00")
	}
	if old != nil && old.Derived.Schedule != nil {
		if s.Since = old.Derived.Schedule.Since; s == *old.Derived.Schedule {
			return &s
		}
	}
	s.Since = time.Now().UTC()
	return &s
}
