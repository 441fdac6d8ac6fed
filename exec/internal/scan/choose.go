package scan

import (
	"context"
	"slices"

	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Choose returns the reads in an execution's copy of a plan, after choosing their files.
func (s *Set) Choose(ctx context.Context, root plan.Node) (sources []*Source, _ error) {
	unsettled := false
	plan.Walk(root, func(n plan.Node) {
		if barrier, ok := n.(*plan.Barrier); ok {
			s.secrecy.Quotes = s.secrecy.Quotes || barrier.MayFail
			unsettled = unsettled || !barrier.Settled
		}
		if scan, _ := n.(*plan.Scan); s.sources[scan] != nil {
			sources = append(sources, s.sources[scan])
		}
	})
	if !unsettled && !slices.ContainsFunc(sources, func(source *Source) bool { return !source.chosen }) {
		return sources, nil
	}
	conditions := table.Conditions(root, s.evaluator(ctx))
	for _, source := range sources {
		if source.chosen {
			continue
		}
		if err := s.choose(ctx, source, conditions[source.Scan]); err != nil {
			return nil, err
		}
	}
	return sources, nil
}

// ChooseForLimit gives a query for the first rows of a table only the files that hold them, so that a look at a large
// table in a bucket does not fetch it all.
func (s *Set) ChooseForLimit(ctx context.Context, root plan.Node) {
	limit, ok := belowProjections(root).(*plan.Limit)
	if !ok || limit.Offset != nil {
		return
	}
	count, ok := limit.Count.(*plan.Const)
	scan, _ := belowProjections(limit.Input).(*plan.Scan)
	source := s.sources[scan]
	if !ok || count.Value.Null || !count.Value.Type.IsInteger() || source == nil || source.chosen || source.Guards {
		return
	}
	if s.choose(ctx, source, &plan.And{}) != nil {
		return // the query tries again, and says so itself
	}
	var rows int64
	for i, add := range source.Files {
		if n, known := add.LiveRecords(); known {
			rows += n
		}
		if rows >= count.Value.Int {
			source.Files = source.Files[: i+1 : i+1]
			return
		}
	}
}

func belowProjections(n plan.Node) plan.Node {
	switch n.(type) {
	case *plan.Project, *plan.Barrier:
		return belowProjections(plan.Inputs(n)[0])
	}
	return n
}

// Narrow drops from the chosen files of a source, which nothing has read yet, those in which no row satisfies a condition.
func (s *Set) Narrow(ctx context.Context, source *Source, condition plan.Expr) {
	matches := source.Snapshot.Matcher(deltalog.Until(ctx, s.predicate(ctx, source, condition)))
	source.Files = slices.DeleteFunc(slices.Clone(source.Files), func(add *deltalog.Add) bool { return !matches(add) })
}

func (s *Set) evaluator(ctx context.Context) table.Evaluate {
	return func(e plan.Expr) (types.Value, bool) {
		v, err := s.host.Evaluate(ctx, e) // if it fails, the query itself will say so
		return v, err == nil
	}
}

func (s *Set) predicate(ctx context.Context, source *Source, condition plan.Expr) deltalog.Predicate {
	evaluate := s.evaluator(ctx)
	rising := table.RisingPartitions(source.Snapshot, func(generation ast.Expr, name string, v types.Value) (types.Value, bool) {
		relation := bind.Relation{Columns: []*plan.Column{{Name: name, Type: v.Type}}}
		e, err := s.host.Env().RuleBinder(ast.Spark).Expr(ctx, bind.NewScope(relation, nil), generation, "a generated column")
		if err != nil {
			return v, false
		}
		return evaluate(plan.Rewrite(e, func(e plan.Expr) plan.Expr {
			if _, ok := e.(*plan.Ref); ok {
				return plan.Constant(v)
			}
			return nil
		}))
	})
	return table.Predicate(source.Scan, condition, evaluate, rising)
}

func (s *Set) choose(ctx context.Context, source *Source, condition plan.Expr) error {
	if source.View != nil {
		files, err := source.View.Files(ctx, s.host.ScratchPath)
		if s.NoteFailure(source.Table.Ref, err); err != nil {
			return err
		} else if source.Guards && files != source.Snapshot {
			return sqlerr.New(sqlerr.InternalError, "the files of table %s are changed while single rows are", source.Table.Name)
		}
		source.Snapshot = files
	}
	predicate := s.predicate(ctx, source, condition)
	source.Files, source.chosen = source.Snapshot.Matching(deltalog.Until(ctx, predicate)), true
	if source.Guards {
		source.Table.NoteRead(&deltalog.ReadSet{Files: source.Files, Matches: source.Snapshot.Matcher(predicate), Serializable: source.Exclusive})
	} else if !source.Past {
		source.Table.NoteRead(nil)
	}
	return nil
}
