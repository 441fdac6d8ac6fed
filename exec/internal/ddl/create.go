package ddl

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

const createTag = "CREATE TABLE"

// CreateTable runs every form of CREATE TABLE, and returns its tag.
func CreateTable(ctx context.Context, ex *run.Execution, stmt *ast.CreateTable) (tag string, err error) {
	switch {
	case !isDelta(stmt):
		return "", sqlerr.Unsupported("USING %s", strings.ToUpper(stmt.Using)).WithHint("Every table is a Delta table.")
	case stmt.ClusterBy != nil && stmt.Clone != nil:
		return "", sqlerr.Unsupported("CLUSTER BY for a clone")
	}
	p, err := findPlace(ctx, ex, stmt)
	if err != nil || p.table == nil {
		return createTag, err
	}
	if err := setOnCommit(ex, p.table, stmt.OnCommit); err != nil {
		return "", err
	}
	if err := noteStorage(ex, stmt.Storage); err != nil {
		return "", err
	}
	replaces := p.found && stmt.OrReplace && definesTable(stmt)
	switch {
	case !definesTable(stmt) && (!p.found && !p.table.Managed || p.named):
		return "", sqlerr.New(sqlerr.InvalidTableDefinition, "[DELTA_CREATE_EXTERNAL_TABLE_WITHOUT_SCHEMA] table %s has no columns", p.table.Name).
			WithHint("Give columns or a query, or the LOCATION of an existing Delta table.")
	case p.found && !replaces:
		if err := checkRegistration(stmt, p.table); err != nil {
			return "", err
		}
		return createTag, cmp.Or(recordFound(ex, p.table), setFilters(ctx, ex, p.table, stmt))
	}
	target, err := write.NewTarget(ex, p.table)
	if err != nil {
		return "", err
	}
	if replaces {
		if err := prepareToReplace(ctx, ex, target); err != nil {
			return "", err
		}
	}
	tag = createTag
	err = Replacing(ctx, ex, p.table, func() (err error) {
		if stmt.Clone != nil {
			return clone(ctx, ex, stmt, target)
		}
		tag, err = fill(ctx, ex, stmt, target, replaces)
		return err
	})
	if err != nil {
		return "", err
	}
	return tag, setFilters(ctx, ex, p.table, stmt)
}

func noteStorage(ex *run.Execution, options []ast.Option) error {
	if slices.ContainsFunc(options, func(o ast.Option) bool {
		return strings.EqualFold(o.Key, "oids") && !strings.EqualFold(o.Value, "false")
	}) {
		return sqlerr.Unsupported("a table WITH OIDS")
	} else if len(options) > 0 {
		ex.Notice("storage parameters such as %s have no effect on a Delta table", options[0].Key)
	}
	return nil
}

func isDelta(stmt *ast.CreateTable) bool {
	return stmt.Using == "" || stmt.Using == "delta" || stmt.Using == "heap"
}

func prepareToReplace(ctx context.Context, ex *run.Execution, target *write.Target) error {
	return cmp.Or(target.Snapshot.CheckRemovable(), dropIndexes(ex, target.Table, func(catalog.IndexForm) bool { return true }), dropOwned(ctx, ex, target.Table))
}

// dropOwned drops the sequences of a table that is being replaced.
func dropOwned(ctx context.Context, ex *run.Execution, tb *txn.Table) error {
	owned := ex.Txn.Catalog().Owned(tb.ID)
	if owned == nil {
		return nil
	}
	if err := ex.Txn.ChangeCatalog(catalog.SetNeeds{ID: tb.ID}); err != nil {
		return err
	}
	return drop(ctx, ex, false, owned...)
}

// fill defines a table, and writes the rows of its query if it has one.
func fill(ctx context.Context, ex *run.Execution, stmt *ast.CreateTable, target *write.Target, replaces bool) (tag string, err error) {
	var query plan.Node
	if stmt.As != nil {
		if query, err = ex.BindQuery(ctx, run.ToRun, stmt.As); err != nil {
			return "", err
		}
	}
	operation := createTag
	if stmt.MustExist {
		operation = "REPLACE TABLE"
	} else if stmt.OrReplace {
		operation = "CREATE OR REPLACE TABLE"
	}
	if query != nil {
		operation += " AS SELECT"
	}
	d := &definition{ex: ex, target: target, creating: true}
	if err := d.stageNew(ctx, stmt, query, replaces, operation); err != nil || query == nil || stmt.NoData {
		return createTag, err
	}
	target.Engine = ex.EngineFor(query)
	added, err := insertAll(ctx, target, query)
	if err != nil {
		return "", err
	}
	rows, _ := table.RowCount(added)
	return fmt.Sprintf("SELECT %d", rows), nil
}

// stageNew stages the table that a statement defines, without rows.
func (d *definition) stageNew(ctx context.Context, stmt *ast.CreateTable, query plan.Node, replaces bool, operation string) error {
	var edit table.Edit
	if d.m = deltalog.NewMetadata(deltalog.Schema{}); replaces {
		old := d.target.Snapshot.Metadata()
		d.m.ID, d.m.CreatedTime, edit.Removed = old.ID, old.CreatedTime, d.target.AllFiles()
	}
	if err := d.create(ctx, stmt, query); err != nil {
		return err
	}
	m := d.target.Snapshot.Metadata()
	err := d.target.Stage(txn.Change{Operation: operation, Afresh: true, Actions: edit.Actions(true), Parameters: deltalog.TextMap{
		"isManaged": strconv.FormatBool(d.target.Table.Managed), "description": m.Description,
		"partitionBy": run.JSONList(m.PartitionColumns), "properties": run.JSONText(m.Configuration),
	}})
	if err != nil {
		return err
	}
	return d.target.CheckReplaced(ctx)
}

// insertAll writes the rows of a query, by position, as part of the operation that is staged.
func insertAll(ctx context.Context, target *write.Target, query plan.Node) ([]*deltalog.Add, error) {
	variant := target.NewVariant(nil)
	for i, c := range query.Columns() {
		var err error
		if variant.Values[i], err = target.SupplyInOrder(i, plan.RefTo(c), false); err != nil {
			return nil, err
		}
	}
	added, err := target.Write(ctx, write.Rows{Input: query, Variants: []write.Variant{variant}})
	if err != nil {
		return nil, err
	}
	if err := target.Stage(txn.Change{Actions: table.Edit{Added: added}.Actions(true), Metrics: table.OutputMetrics(added)}); err != nil {
		return nil, err
	}
	return added, target.ValidateKeys(ctx)
}

// checkRegistration accepts a name for an existing table if all that the statement says of it is true already.
func checkRegistration(stmt *ast.CreateTable, tb *txn.Table) error {
	m := tb.Snapshot().Metadata()
	differs := func(class, what string) error {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "[%s] the Delta table at %s has %s", class, tb.Location, what).
			WithHint("Give only LOCATION to use it as it is, or write CREATE OR REPLACE TABLE to replace it.")
	}
	if stmt.As != nil || stmt.Clone != nil || stmt.Like != nil {
		return differs("DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION", "rows and columns of its own")
	}
	cols := table.Columns(m)
	if len(stmt.Columns) > 0 && (len(stmt.Columns) != len(cols) || slices.ContainsFunc(stmt.Columns, func(def ast.ColumnDef) bool {
		i := m.Schema.Index(def.Name.Name)
		return i < 0 || !sameColumn(def, cols[i], table.RulesOf(m))
	})) {
		return differs("DELTA_CREATE_TABLE_SCHEME_MISMATCH", "other columns")
	}
	if len(stmt.PartitionBy) > 0 && !slices.EqualFunc(ast.Name(stmt.PartitionBy).Parts(), m.PartitionColumns, strings.EqualFold) {
		return differs("DELTA_CREATE_TABLE_WITH_DIFFERENT_PARTITIONING", "other partition columns")
	}
	for _, p := range stmt.Properties {
		if value, _ := m.Property(p.Key); value != p.Value && tb.Snapshot().Properties()[p.Key] != p.Value {
			return differs("DELTA_CREATE_TABLE_WITH_DIFFERENT_PROPERTY", "another value for "+p.Key)
		}
	}
	if len(stmt.ClusterBy) > 0 && !slices.EqualFunc(stmt.ClusterBy, tb.Snapshot().ClusteringColumns(), func(n ast.Name, c string) bool { return strings.EqualFold(n.String(), c) }) {
		return differs("DELTA_CREATE_TABLE_WITH_DIFFERENT_CLUSTERING", "other clustering columns")
	}
	if stmt.Comment != nil && *stmt.Comment != m.Description {
		return differs("DELTA_CREATE_TABLE_WITH_DIFFERENT_PROPERTY", "another comment")
	}
	keys, err := table.Keys(m)
	if err == nil && len(stmt.Constraints) > len(keys)+len(m.Constraints()) {
		return differs("DELTA_CREATE_TABLE_WITH_DIFFERENT_PROPERTY", "fewer constraints")
	}
	return err
}

func sameColumn(def ast.ColumnDef, c table.Column, rules table.Rules) bool {
	declared, err := table.NewField(c.Name, rules.Settle(def.Type))
	_, identity := c.Identity()
	_, numbered := c.Numbering()
	identity = identity || numbered
	return err == nil && strings.EqualFold(table.TypeOf(declared).Spark(), c.SQL.Spark()) && (!def.NotNull || !c.Nullable) &&
		(def.Identity != nil) == identity && (def.Generated != nil) == (c.Generation() != "") && (def.Default == nil || c.Default() != "")
}
