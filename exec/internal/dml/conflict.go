package dml

import (
	"context"
	"slices"
	"strings"

	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// upsert is ON CONFLICT: a MERGE on a key, whose source is the INSERT's rows after they have passed the pipeline.
type upsert struct {
	*insert
	keys []table.Key
	// arbiters is keys, bound over the columns of the pipeline.
	arbiters []*write.BoundKey
	// proposed stands in for the stored rows of the INSERT, and order numbers them.
	proposed plan.Node
	order    *plan.Column
	// The rest is for DO UPDATE.
	old     *plan.Scan
	pairs   plan.Node      // of proposed and old
	ids     []*plan.Column // the row ids of old, if it has them
	updates *write.Pipeline
	// moves tells that SET may give a row another key.
	moves bool
}

func (ins *insert) bindConflict(ctx context.Context) (*upsert, error) {
	u, clause := &upsert{insert: ins, order: run.Col("order", types.BigInt)}, ins.stmt.OnConflict
	if ins.stmt.Overwrite || ins.stmt.ReplaceWhere != nil {
		return nil, sqlerr.New(sqlerr.SyntaxError, "ON CONFLICT cannot be used with an INSERT that overwrites")
	}
	if err := u.findKeys(ctx, clause); err != nil {
		return nil, err
	}
	u.proposed = &plan.Values{Cols: append(slices.Clone(ins.pipeline.Columns), u.order)}
	if clause.Set == nil {
		return u, nil
	}
	if err := ins.target.Snapshot.CheckRemovable(); err != nil {
		return nil, err
	}
	read, id := ins.readTracked()
	if u.old, read.Exclusive = read.Scan, true; id != nil {
		u.ids = []*plan.Column{id}
	}
	u.pairs = &plan.Join{Kind: ast.InnerJoin, Left: u.proposed, Right: u.old, On: u.sameKey(u.arbiters[0], u.old.FieldColumns())}
	pairs, err := ins.target.Guard().Conflicting(ctx, u.pairs, read)
	if err != nil {
		return nil, err
	}
	existing, err := ins.seenBy(ctx, pairs, u.old.FieldColumns(), ins.views.unhidden)
	if err != nil {
		return nil, err
	}
	pairs, excluded, err := ins.views.over(ctx, existing.Node, ins.pipeline.Columns, nil)
	if err != nil {
		return nil, err
	}
	scope := bind.NewScope(existing, ins.name.Alias).Join(bind.NewScope(bind.Relation{Name: []string{"excluded"}, Columns: excluded}, nil))
	if clause.Where != nil {
		condition, err := ins.b.Condition(ctx, scope, clause.Where, "WHERE")
		if err != nil {
			return nil, err
		}
		pairs = &plan.Filter{Input: pairs, Condition: condition}
	}
	variant := ins.unchanged(nil, u.old.FieldColumns())
	if err := ins.bindSet(ctx, variant, u.withoutSameKey(clause.Set), scope, u.old.FieldColumns()); err != nil {
		return nil, err
	}
	u.moves = ins.changesKey(variant, u.old.FieldColumns())
	u.updates, err = ins.bindPipeline(ctx, write.Rows{
		Input: pairs, ID: id, Variants: []write.Variant{variant}, Carry: []*plan.Column{u.old.File, u.old.Row, u.order}, Writes: resolve.Updates,
	}, ast.OnUpdate, u.old)
	return u, err
}

// withoutSameKey drops "id = excluded.id" for a column of the key. It changes nothing, and ORMs write it even for an
// identity column, which cannot be updated.
func (u *upsert) withoutSameKey(set []ast.Assignment) []ast.Assignment {
	return slices.DeleteFunc(slices.Clone(set), func(a ast.Assignment) bool {
		ref, ok := a.Value.(*ast.ColumnRef)
		column, err := u.views.base(a.Target[0], 0)
		return ok && err == nil && len(a.Target) == 1 && strings.EqualFold(ref.Name.String(), "excluded."+a.Target.String()) && hasName(u.keys[0].Columns, column.Name)
	})
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

func (u *upsert) sameKey(key *write.BoundKey, cols []*plan.Column) plan.Expr {
	return key.Same(key.Values(u.pipeline.Columns), key.Values(cols))
}
