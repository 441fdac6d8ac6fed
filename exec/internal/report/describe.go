package report

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"deltad/catalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// relation is a table or a view; a table that is named by its path may have no object.
type relation struct {
	object  *catalog.Object
	table   *txn.Table
	columns []table.Column
}

func findRelation(ctx context.Context, ex *run.Execution, name ast.Name) (relation, error) {
	if o, err := ex.Names.FindRelation(name); err == nil && o.View != nil {
		if err := ex.Names.Authorize(o, catalog.MaySelect); err != nil {
			return relation{}, err
		}
		columns, err := ex.ViewColumns(ctx, o)
		if err != nil {
			return relation{}, err
		}
		r := relation{object: o}
		for i, c := range columns {
			column := table.Column{SQL: c.Type}
			column.Name = c.Name
			column.SetComment(o.View.Columns[i].Comment)
			r.columns = append(r.columns, column)
		}
		return r, nil
	}
	tb, err := ex.Outline(ctx, name)
	if err != nil {
		return relation{}, err
	}
	return relation{object: ex.Txn.Catalog().Get(tb.ID), table: tb, columns: table.Columns(tb.Snapshot().Metadata())}, nil
}

func (r relation) properties() map[string]string {
	if r.table != nil {
		return r.table.Snapshot().Properties()
	}
	return r.object.Properties
}

func addColumns(result *run.Result, columns []table.Column) *run.Result {
	for _, c := range columns {
		result.Add(types.TextValue(c.Name), types.TextValue(c.SQL.Spark()), run.OptionalText(c.Comment()))
	}
	return result
}

func columnsResult() *run.Result { return textResult("col_name", "data_type", "comment") }

// Query is DESCRIBE QUERY.
func Query(ctx context.Context, ex *run.Execution, r *ast.DescribeQuery) (*run.Result, error) {
	query, err := ex.BindQuery(ctx, run.ToDescribe, r.Query)
	if err != nil {
		return nil, err
	}
	result := columnsResult()
	for _, c := range query.Columns() {
		result.AddText(c.Name, c.Type.Spark())
	}
	return result, nil
}

// Describe is DESCRIBE of an object or a column.
func Describe(ctx context.Context, ex *run.Execution, stmt *ast.Describe) (*run.Result, error) {
	if stmt.Kind == ast.SchemaObject || stmt.Kind == ast.CatalogObject {
		return describeNamespace(ex, stmt)
	}
	r, err := findRelation(ctx, ex, stmt.Name)
	if err != nil {
		return nil, err
	}
	if stmt.Column != nil {
		return describeColumn(r, stmt.Column)
	}
	result := addColumns(columnsResult(), r.columns)
	if r.table != nil {
		if partitions := table.PartitionColumns(r.table.Snapshot().Metadata()); len(partitions) > 0 {
			addColumns(result.AddText("# Partition Information", "", "").AddText("# col_name", "data_type", "comment"), partitions)
		}
	}
	if stmt.Extended {
		err = addDetails(ex, result, r)
	}
	return result, err
}

func addDetails(ex *run.Execution, result *run.Result, r relation) error {
	section := func(title string) { result.AddText("", "", "").AddText("# "+title, "", "") }
	detail := func(name, value string) {
		if value != "" {
			result.AddText(name, value, "")
		}
	}
	section("Detailed Table Information")
	if r.table == nil {
		detail("Name", ex.Names.FullName(r.object))
		detail("Type", "VIEW")
		detail("Comment", r.object.Comment)
		detail("View Text", r.object.View.SQL)
	} else {
		detail("Name", r.table.Name)
		detail("Type", r.tableType())
		detail("Comment", r.table.Snapshot().Metadata().Description)
		detail("Location", r.table.Location)
		detail("Provider", "delta")
		detail("Rules", string(table.RulesOf(r.table.Snapshot().Metadata())))
	}
	if r.object != nil {
		detail("Owner", r.object.Owner)
		detail("Created Time", r.object.Created.Format(time.RFC3339))
		if setting := optimization(ex.Txn.Catalog(), r.object); setting != "" && r.object.Table != nil && r.object.Table.Managed {
			detail("Predictive Optimization", setting)
		}
	}
	var pairs []string
	properties := r.properties()
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		pairs = append(pairs, key+"="+properties[key])
	}
	detail("Table Properties", "["+strings.Join(pairs, ",")+"]")
	if slices.ContainsFunc(r.columns, func(c table.Column) bool { return c.Default() != "" }) {
		section("Column Default Values")
		for _, c := range r.columns {
			if c.Default() != "" {
				result.AddText(c.Name, c.SQL.Spark(), c.Default())
			}
		}
	}
	if r.table == nil {
		return nil
	}
	describeSecurity(ex, r, section, detail)
	if r.derived() != nil && ex.Names.MayRead(r.table.Ref) { // it has counts of rows
		section("Refresh Information")
		if err := describeDerived(ex, r, detail); err != nil {
			return err
		}
	}
	keys, err := table.Keys(r.table.Snapshot().Metadata())
	if len(keys) > 0 {
		section("Constraints")
	}
	for _, key := range keys {
		detail(key.Name, key.In(ex.Txn.Catalog()).Definition())
	}
	return err
}

func describeColumn(r relation, name ast.Name) (*run.Result, error) {
	i := slices.IndexFunc(r.columns, func(c table.Column) bool { return len(name) == 1 && strings.EqualFold(c.Name, name[0].Name) })
	if i < 0 {
		return nil, sqlerr.New(sqlerr.UndefinedColumn, "column %q does not exist", name.String()).At(name[0].Position())
	}
	c := r.columns[i]
	return textResult("info_name", "info_value").AddText("col_name", c.Name).AddText("data_type", c.SQL.Spark()).
		Add(types.TextValue("comment"), run.OptionalText(c.Comment())), nil
}

func describeNamespace(ex *run.Execution, stmt *ast.Describe) (*run.Result, error) {
	o, err := ex.Names.Find(stmt.Kind, stmt.Name)
	if err == nil {
		err = ex.Names.Authorize(o, catalog.MayUse)
	}
	if err != nil {
		return nil, err
	}
	path := ex.Txn.Catalog().Path(o.ID)
	result := textResult("info_name", "info_value").AddText("Catalog Name", path[0])
	if len(path) > 1 {
		result.AddText("Namespace Name", path[1])
	}
	if result.AddText("Comment", o.Comment); o.Location != "" {
		result.AddText("Location", o.Location)
	}
	result.AddText("Owner", o.Owner)
	if setting := optimization(ex.Txn.Catalog(), o); setting != "" {
		result.AddText("Predictive Optimization", setting)
	}
	if period := ex.Txn.Catalog().Retention(o); period > 0 || o.RetainHours != nil {
		result.AddText("Recovery Period Hours", strconv.Itoa(int(period.Hours())))
	}
	return result, nil
}

// optimization tells whether predictive optimization is on for an object, if that has been set for it or above it.
func optimization(state *catalog.State, o *catalog.Object) string {
	enabled, by := state.Optimization(o)
	setting := map[bool]string{true: "ENABLE", false: "DISABLE"}[enabled]
	switch {
	case by == nil:
		return ""
	case by.ID == o.ID:
		return setting
	}
	return setting + " (inherited from " + strings.ToUpper(string(by.Kind)) + " " + by.Name + ")"
}
