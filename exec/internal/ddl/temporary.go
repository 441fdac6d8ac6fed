package ddl

import (
	"context"

	"deltad/catalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// onCommitProperty is where a temporary table's object keeps its ON COMMIT.
const onCommitProperty = "onCommit"

var onCommitNames = map[ast.OnCommit]string{ast.PreserveRows: "preserve", ast.DeleteRows: "delete", ast.DropTable: "drop"}

func isTemporary(ex *run.Execution, tb *txn.Table) bool {
	return ex.Txn.IsTemporary(ex.Txn.Catalog().Get(tb.ID))
}

func setOnCommit(ex *run.Execution, tb *txn.Table, choice ast.OnCommit) error {
	switch {
	case isTemporary(ex, tb):
		return ex.ChangeCatalog(catalog.Alter{ID: tb.ID, Properties: map[string]string{onCommitProperty: onCommitNames[choice]}})
	case choice != ast.PreserveRows:
		return sqlerr.New(sqlerr.InvalidTableDefinition, "ON COMMIT can only be used on temporary tables")
	}
	return nil
}

// BeforeCommit drops or empties the temporary tables that asked for it with ON COMMIT.
func BeforeCommit(ctx context.Context, ex *run.Execution) error {
	schema := ex.Txn.TempSchema()
	if schema == nil || !ex.Txn.HasRead() {
		return nil
	}
	for _, o := range ex.Txn.Catalog().Children(schema.ID) {
		var err error
		switch choice := o.Properties[onCommitProperty]; {
		case o.Table == nil:
		case choice == onCommitNames[ast.DropTable]:
			err = drop(ctx, ex, true, o)
		case choice == onCommitNames[ast.DeleteRows]:
			var target *write.Target
			if target, err = write.Open(ctx, ex, ast.Name{{Name: schema.Name}, {Name: o.Name}}, catalog.Owns); err == nil {
				err = target.Truncate(ctx)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// DropTemporary drops all of the session's temporary tables and views.
func DropTemporary(ctx context.Context, ex *run.Execution) error {
	schema := ex.Txn.TempSchema()
	if schema == nil {
		return nil
	}
	return drop(ctx, ex, true, ex.Txn.Catalog().Children(schema.ID)...)
}
