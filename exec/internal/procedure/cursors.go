package procedure

import (
	"context"

	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// The cursors are the session's, and a variable holds the name of one. So a function can return it to the client.

func (f *frame) cursorName(t ast.Target) (ast.Ident, error) {
	v, err := f.valueOf(t)
	switch {
	case err != nil:
	case !v.Type.IsString():
		err = sqlerr.New(sqlerr.DatatypeMismatch, "variable %q must be of type cursor or refcursor", t.Name)
	case v.Null:
		err = sqlerr.New(sqlerr.NullValueNotAllowed, "cursor variable %q is null", t.Name)
	}
	return ast.Ident{Name: v.Text}, err
}

func (f *frame) open(ctx context.Context, s *ast.Open) error {
	for _, arg := range s.Args {
		if err := f.declare(ctx, arg); err != nil {
			return err
		}
	}
	name, err := f.cursorName(s.Cursor)
	if unnamed := sqlerr.Is(err, sqlerr.NullValueNotAllowed); unnamed && s.Constant {
		err = sqlerr.New(sqlerr.ErrorInAssignment, "variable %q is declared CONSTANT", s.Cursor.Name)
	} else if unnamed {
		name.Name = f.session.CursorName()
		err = f.assign(ctx, s.Cursor, types.TextValue(name.Name))
	}
	if err != nil {
		return err
	}
	all, err := f.statements(ctx, &s.Rows)
	if err != nil {
		return err
	} else if len(all) != 1 {
		return sqlerr.New(sqlerr.InvalidCursorDefinition, "cannot open multi-query plan as cursor")
	}
	query, ok := all[0].Statement.(*ast.Query)
	if !ok {
		return sqlerr.Unsupported("a cursor over a statement that is not a query")
	}
	all[0].Statement = &ast.Declare{Name: name, Query: query, Scroll: s.Scroll || f.program.Scrolls && !s.NoScroll || f.nesting.Tables != nil, Hold: f.holdsCursor}
	return f.execute(ctx, all[0], run.Reading{}, func(*rows) error { return nil })
}

func (f *frame) fetch(ctx context.Context, s *ast.FetchInto) error {
	name, err := f.cursorName(s.Cursor)
	if err != nil {
		return err
	} else if s.Fetch == nil {
		return f.execute(ctx, statement{Statement: &ast.Close{Cursor: &name}}, run.Reading{}, func(*rows) error { return nil })
	}
	fetch := *s.Fetch
	if fetch.Cursor = name; s.Count != nil {
		n, err := f.evaluateAs(ctx, s.Count, types.Int)
		if err != nil {
			return err
		} else if n.Null {
			return sqlerr.New(sqlerr.NullValueNotAllowed, "relative or absolute cursor position is null")
		}
		fetch.Count *= n.Int
	}
	return f.execute(ctx, statement{Statement: &fetch}, run.Reading{}, func(r *rows) error {
		row, err := r.next(ctx)
		if f.count, _ = r.changed(); row != nil {
			f.count = 1
		}
		if f.setFound(f.count > 0); err != nil || fetch.Move {
			return err
		}
		return f.assignRow(ctx, s.Into, r.rowType(), row)
	})
}

func (f *frame) overCursor(ctx context.Context, s *ast.Loop, repeat repeater) error {
	f.holdsCursor = f.nesting.MayCommit && f.program.Commits
	err := f.open(ctx, s.Cursor)
	if f.holdsCursor = false; err != nil {
		return err
	}
	next := &ast.FetchInto{Cursor: s.Cursor.Cursor, Fetch: &ast.Fetch{Count: 1}, Into: s.Targets}
	err = repeat(func() (bool, error) {
		found, count := f.variables[f.found], f.count
		defer func() { f.variables[f.found], f.count = found, count }()
		err := f.fetch(ctx, next)
		return f.count > 0, err
	})
	if closing := f.fetch(context.WithoutCancel(ctx), &ast.FetchInto{Cursor: s.Cursor.Cursor}); err == nil {
		return closing
	}
	return err
}
