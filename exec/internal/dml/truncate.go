package dml

import (
	"cmp"
	"context"
	"slices"

	"deltad/catalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/trigger"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// Truncate runs TRUNCATE.
func Truncate(ctx context.Context, ex *run.Execution, stmt *ast.Truncate) error {
	tables, err := truncated(ctx, ex, stmt)
	if err != nil {
		return err
	}
	triggers, err := beginTruncate(ctx, ex, tables)
	if err != nil {
		return err
	}
	for _, tb := range tables {
		if err := tb.Load(ctx); err != nil {
			return err
		}
		target, err := write.NewTarget(ex, tb)
		if err == nil {
			err = cmp.Or(ex.Names.CheckChangeable(tb.ID), ex.Names.CheckTruncate(tb.Ref), target.Snapshot.CheckRemovable())
		}
		if err == nil {
			err = target.Truncate(ctx)
		}
		if err == nil && stmt.RestartIdentity {
			err = target.RestartIdentities(ctx)
		}
		if err != nil {
			return err
		}
	}
	for _, set := range triggers {
		set.End(ex)
	}
	return nil
}

// beginTruncate fires the triggers that come before, of all the tables, and returns those of each.
func beginTruncate(ctx context.Context, ex *run.Execution, tables []*txn.Table) (triggers []*trigger.Set, _ error) {
	for _, tb := range tables {
		target, err := write.NewTarget(ex, tb)
		if err == nil {
			err = target.FindTriggers(ctx, ast.OnTruncate)
		}
		if err == nil {
			err = target.Triggers.Begin(ctx, ex)
		}
		if err != nil {
			return nil, err
		}
		triggers = append(triggers, target.Triggers)
	}
	return triggers, nil
}

// truncated locks the tables that the statement names and, under CASCADE, all that refer to them.
func truncated(ctx context.Context, ex *run.Execution, stmt *ast.Truncate) (tables []*txn.Table, _ error) {
	add := func(name ast.Name) error {
		need := catalog.MayDelete | when(stmt.RestartIdentity, catalog.Owns)
		tb, err := ex.LockedTable(ctx, name, need)
		if err == nil && !slices.Contains(tables, tb) {
			tables = append(tables, tb)
		}
		return err
	}
	for _, name := range stmt.Tables {
		if err := add(name); err != nil {
			return nil, err
		}
	}
	for i := 0; i < len(tables); i++ {
		for _, child := range ex.Txn.Catalog().Referrers(tables[i].ID) {
			if slices.Contains(tables, ex.TableOf(child)) {
				continue
			}
			if !stmt.Cascade {
				return nil, sqlerr.New(sqlerr.FeatureNotSupported, "cannot truncate a table referenced in a foreign key constraint").
					WithDetail("Table %q references %q.", child.Name, ex.Names.ShortName(tables[i].Ref)).
					WithHint("Truncate table %q at the same time, or use TRUNCATE ... CASCADE.", child.Name)
			}
			ex.Notice("truncate cascades to table %q", child.Name)
			if err := add(ex.Names.NameOf(child)); err != nil {
				return nil, err
			}
		}
	}
	return tables, nil
}
