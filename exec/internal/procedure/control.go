package procedure

import (
	"cmp"
	"context"
	"slices"

	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// jump is where a statement sends the routine. Its zero value is the next statement.
type jump struct {
	label              ast.Label
	continues, returns bool
}

func (f *frame) steps(ctx context.Context, steps []ast.Step) (jump, error) {
	for i := range steps {
		perform := f.perform
		if len(f.guards) > 0 {
			perform = f.guarded
		}
		if j, err := perform(ctx, &steps[i]); err != nil || j != (jump{}) {
			return j, err
		}
	}
	return jump{}, nil
}

// placed is an error that says already where in this routine it arose.
type placed struct{ error }

func (p placed) Unwrap() error { return p.error }

func (f *frame) perform(ctx context.Context, step *ast.Step) (jump, error) {
	f.step = step
	j, err := f.act(ctx, step.Action)
	if _, done := err.(placed); err != nil && !done { //nolint:errorlint // that of another routine does not count
		err = placed{within(err, f.place(step))}
	}
	return j, err
}

func (f *frame) act(ctx context.Context, action ast.Action) (j jump, err error) {
	if ctx.Err() != nil {
		return j, sqlerr.Canceled(ctx)
	}
	switch s := action.(type) {
	case *ast.Compound:
		return f.block(ctx, s)
	case *ast.If:
		return f.branch(ctx, s)
	case *ast.Loop:
		return f.loop(ctx, s)
	case *ast.Exit:
		taken := s.When == nil
		if !taken {
			taken, err = f.holds(ctx, s.When)
		}
		if taken {
			j = jump{label: s.Label, continues: s.Continues}
		}
	case *ast.Return:
		j.returns, err = !s.Next, f.giveResult(ctx, s)
	case *ast.Declaration:
		err = f.declare(ctx, s)
	case *ast.Assign:
		err = f.assignment(ctx, s)
	case *ast.Run:
		err = f.run(ctx, s)
	case *ast.Raise:
		err = f.raise(ctx, s)
	case *ast.Diagnose:
		err = f.diagnose(ctx, s)
	case *ast.Open:
		err = f.open(ctx, s)
	case *ast.FetchInto:
		err = f.fetch(ctx, s)
	case *ast.Finish:
		if !f.nesting.MayCommit {
			return j, sqlerr.New(sqlerr.InvalidTransactionTermination, "invalid transaction termination")
		}
		err = f.session.Finish(ctx, *s)
	}
	return j, err
}

func (f *frame) giveResult(ctx context.Context, s *ast.Return) (err error) {
	var v types.Value
	switch {
	case s.Query != nil:
		return f.returnQuery(ctx, s.Query)
	case s.Value != nil:
		if v, err = f.evaluate(ctx, s.Value); err != nil {
			return err
		}
	case s.Next:
		v = f.outputs()
	default:
		return nil
	}
	if s.Next {
		return f.emit(ctx, v)
	}
	f.result, err = f.returned(ctx, v)
	return err
}

func (f *frame) block(ctx context.Context, b *ast.Compound) (j jump, err error) {
	if j, err = f.steps(ctx, b.Declarations); err != nil || j != (jump{}) {
		return j, err
	}
	switch {
	case b.Handlers == nil:
		j, err = f.steps(ctx, b.Steps)
	case f.program.Script:
		outer := f.guards
		f.guards = append(slices.Clip(outer), b)
		j, err = f.steps(ctx, b.Steps)
		f.guards = outer
	default:
		j, err = f.attempt(ctx, b)
	}
	if j.label == b.Label {
		j = jump{}
	}
	return j, err
}

func (f *frame) branch(ctx context.Context, s *ast.If) (jump, error) {
	if s.Subject != nil {
		if err := f.declare(ctx, s.Subject); err != nil {
			return jump{}, err
		}
	}
	for _, b := range s.Branches {
		if b.Condition != nil {
			if taken, err := f.holds(ctx, b.Condition); err != nil {
				return jump{}, err
			} else if !taken {
				continue
			}
		}
		return f.steps(ctx, b.Steps)
	}
	if s.MustMatch {
		return jump{}, sqlerr.New(sqlerr.CaseNotFound, "case not found").WithHint("CASE statement is missing ELSE part.")
	}
	return jump{}, nil
}

func (f *frame) loop(ctx context.Context, s *ast.Loop) (j jump, err error) {
	if s.Declares {
		f.variables[s.Targets[0].Slot] = variable{value: types.Value{Null: true}}
	}
	rounds := 0
	// repeat runs the body for as long as advance finds another round.
	repeat := func(advance func() (bool, error)) error {
		for ; j == (jump{}); rounds++ {
			if ctx.Err() != nil {
				return sqlerr.Canceled(ctx)
			}
			more, err := advance()
			if err != nil || !more {
				return err
			}
			if j, err = f.steps(ctx, s.Steps); err != nil {
				return err
			} else if j.label == s.Label && j.continues {
				j = jump{}
			}
		}
		return nil
	}
	switch {
	case s.Range != nil:
		err = f.overRange(ctx, s, repeat)
	case s.Array != nil:
		err = f.overArray(ctx, s, repeat)
	case s.Cursor != nil:
		err = f.overCursor(ctx, s, repeat)
	case s.Rows != nil:
		err = f.read(ctx, s.Rows, run.Reading{Apart: true, Outlasts: f.nesting.MayCommit && f.program.Commits}, func(r *rows) error {
			return repeat(func() (bool, error) {
				row, err := r.next(ctx)
				if err == nil && (row != nil || rounds == 0) {
					err = f.assignRow(ctx, s.Targets, r.rowType(), row)
				}
				return row != nil, err
			})
		})
	default:
		err = repeat(func() (bool, error) {
			if s.While != nil {
				return f.holds(ctx, s.While)
			} else if s.Until == nil || rounds == 0 {
				return true, nil
			}
			done, err := f.holds(ctx, s.Until)
			return !done, err
		})
	}
	if s.Targets != nil && err == nil {
		f.setFound(rounds > 0)
	}
	if j.label == s.Label {
		j = jump{}
	}
	return j, err
}

// repeater runs the body of a loop for as long as advance finds another round.
type repeater func(advance func() (bool, error)) error

func (f *frame) overRange(ctx context.Context, s *ast.Loop, repeat repeater) error {
	bounds := [...]int64{0, 0, 1}
	for i, e := range []*ast.Embedded{s.Range.From, s.Range.To, s.Range.By} {
		if e == nil {
			continue
		}
		v, err := f.evaluateAs(ctx, e, types.Int)
		if err != nil {
			return err
		} else if v.Null {
			return sqlerr.New(sqlerr.NullValueNotAllowed, "%s of FOR loop cannot be null", [...]string{"lower bound", "upper bound", "BY value"}[i])
		}
		bounds[i] = v.Int
	}
	at, last, by, beyond := bounds[0], bounds[1], bounds[2], 1
	if by <= 0 {
		return sqlerr.New(sqlerr.InvalidParameterValue, "BY value of FOR loop must be greater than zero")
	} else if s.Range.Reverse {
		by, beyond = -by, -1
	}
	return repeat(func() (bool, error) {
		f.variables[s.Targets[0].Slot] = fixed(types.Value{Type: types.Of(types.Int), Int: at})
		at += by
		return cmp.Compare(at-by, last) != beyond, nil
	})
}

func (f *frame) overArray(ctx context.Context, s *ast.Loop, repeat repeater) error {
	array, err := f.evaluate(ctx, s.Array)
	dimensions, _ := array.Type.Dimensions()
	switch takesArrays := f.variables[s.Targets[0].Slot].Kind == types.Array; {
	case err != nil:
		return err
	case array.Null:
		return sqlerr.New(sqlerr.NullValueNotAllowed, "FOREACH expression must not be null")
	case dimensions == 0:
		return sqlerr.New(sqlerr.DatatypeMismatch, "FOREACH expression must yield an array, not type %s", array.Type.Name())
	case s.Slice < 0 || s.Slice > dimensions:
		return sqlerr.New(sqlerr.ArraySubscriptError, "slice dimension (%d) is out of the valid range 0..%d", s.Slice, dimensions)
	case s.Slice > 0 && !takesArrays:
		return sqlerr.New(sqlerr.DatatypeMismatch, "FOREACH ... SLICE loop variable must be of an array type")
	case s.Slice == 0 && takesArrays:
		return sqlerr.New(sqlerr.DatatypeMismatch, "FOREACH loop variable must not be of an array type")
	}
	parts, t := []types.Value{array}, array.Type
	for range dimensions - s.Slice {
		var inner []types.Value
		for _, part := range parts {
			inner = append(inner, part.Elems...)
		}
		parts, t = inner, *t.Elem
	}
	t.Dimension = false
	return repeat(func() (bool, error) {
		if len(parts) == 0 {
			return false, nil
		}
		part := parts[0]
		if part.Type, parts = t, parts[1:]; len(s.Targets) > 1 && t.Kind == types.Struct {
			return true, f.assignRow(ctx, s.Targets, t, part.Elems)
		}
		return true, f.assign(ctx, s.Targets[0], part)
	})
}
