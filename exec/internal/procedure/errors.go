package procedure

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"deltad/exec/internal/settings"
	"deltad/exec/internal/txn"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// catchable returns an error that a handler may take, or nil. After a cancel none could run.
func catchable(ctx context.Context, err error) *sqlerr.Error {
	e, _ := errors.AsType[*sqlerr.Error](err)
	if ctx.Err() != nil || errors.Is(err, txn.ErrStale) {
		return nil
	}
	return e
}

// attempt runs a block of PL/pgSQL that has an EXCEPTION clause.
func (f *frame) attempt(ctx context.Context, b *ast.Compound) (jump, error) {
	rollBack, mayCommit := f.session.Mark(), f.nesting.MayCommit
	f.nesting.MayCommit = false
	j, err := f.steps(ctx, b.Steps)
	f.nesting.MayCommit = mayCommit
	e := catchable(ctx, err)
	for i := 0; e != nil && i < len(b.Handlers); i++ {
		if !slices.ContainsFunc(b.Handlers[i].Conditions, func(c ast.Condition) bool { return fit(c, e) > 0 }) {
			continue
		}
		if err := rollBack(); err != nil {
			return j, err
		}
		f.variables[b.State], f.variables[b.State+1] = fixed(types.TextValue(string(e.Code))), fixed(types.TextValue(e.Message))
		return f.handle(ctx, &b.Handlers[i], e)
	}
	return j, err
}

func (f *frame) handle(ctx context.Context, h *ast.Handler, e *sqlerr.Error) (jump, error) {
	defer func(outer *sqlerr.Error) { f.handling = outer }(f.handling)
	f.handling = e
	return f.steps(ctx, h.Steps)
}

// sparkConditions are Spark's names for the errors that have a SQLSTATE of their own here.
var sparkConditions = map[string]sqlerr.Code{
	"DIVIDE_BY_ZERO": sqlerr.DivisionByZero, "ARITHMETIC_OVERFLOW": sqlerr.NumericValueOutOfRange, "CAST_OVERFLOW": sqlerr.NumericValueOutOfRange,
	"NUMERIC_VALUE_OUT_OF_RANGE": sqlerr.NumericValueOutOfRange, "CAST_INVALID_INPUT": sqlerr.InvalidTextRepresentation,
	"TABLE_OR_VIEW_NOT_FOUND": sqlerr.UndefinedTable, "TABLE_OR_VIEW_ALREADY_EXISTS": sqlerr.DuplicateTable,
	"SCHEMA_NOT_FOUND": sqlerr.InvalidSchemaName, "SCHEMA_ALREADY_EXISTS": sqlerr.DuplicateSchema, "UNRESOLVED_COLUMN": sqlerr.UndefinedColumn,
	"UNRESOLVED_ROUTINE": sqlerr.UndefinedFunction, "SCALAR_SUBQUERY_TOO_MANY_ROWS": sqlerr.CardinalityViolation,
	"USER_RAISED_EXCEPTION": sqlerr.RaiseException, "PARSE_SYNTAX_ERROR": sqlerr.SyntaxError,
	"DELTA_NOT_NULL_CONSTRAINT_VIOLATED": sqlerr.NotNullViolation, "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES": sqlerr.CheckViolation,
}

// identifier returns Spark's name for an error, which its message may start with.
func identifier(e *sqlerr.Error) string {
	if name, _, ok := strings.Cut(e.Message, "] "); ok && strings.HasPrefix(name, "[") {
		return name[1:]
	}
	for _, name := range slices.Sorted(maps.Keys(sparkConditions)) {
		if sparkConditions[name] == e.Code {
			return name
		}
	}
	return ""
}

// fit says how closely a condition picks an error. It is zero if it does not.
func fit(c ast.Condition, e *sqlerr.Error) int {
	switch {
	case c.Name != "" && (identifier(e) == c.Name || sparkConditions[c.Name] == e.Code):
		return 3
	case c.Code != "" && c.Code != sqlerr.UnhandledUserException && c.Code.Covers(e.Code), c.Name == "" && c.Code == e.Code:
		return 2
	case c == ast.Condition{} && e.Code != sqlerr.QueryCanceled && e.Code != sqlerr.AssertFailure:
		return 1
	}
	return 0
}

// unhandled is an error of a script that has been offered to all the handlers that could take it.
type unhandled struct{ error }

func (u unhandled) Unwrap() error { return u.error }

// guarded is perform for a script that has handlers. Only the statement that fails is undone.
func (f *frame) guarded(ctx context.Context, step *ast.Step) (jump, error) {
	rollBack := func() error { return nil }
	switch step.Action.(type) {
	case *ast.Compound, *ast.If, *ast.Loop:
	default:
		rollBack = f.session.Mark()
	}
	j, err := f.perform(ctx, step)
	e, guards := catchable(ctx, err), f.guards
	if _, offered := errors.AsType[unhandled](err); e == nil || offered {
		return j, err
	}
	for i, b := range slices.Backward(guards) {
		h := closest(b.Handlers, e)
		if h == nil {
			continue
		}
		if err = rollBack(); err != nil {
			break
		}
		f.guards = guards[:i]
		j, err = f.handle(ctx, h, e)
		if f.guards = guards; err != nil {
			break
		} else if j == (jump{}) && !h.Continues {
			j.label = b.Label
		}
		return j, nil
	}
	return j, placed{unhandled{err}}
}

func closest(handlers []ast.Handler, e *sqlerr.Error) (found *ast.Handler) {
	best := 0
	for i, h := range handlers {
		for _, c := range h.Conditions {
			if n := fit(c, e); n > best {
				found, best = &handlers[i], n
			}
		}
	}
	return found
}

func (f *frame) raise(ctx context.Context, s *ast.Raise) error {
	switch {
	case s.Again && f.handling == nil:
		return sqlerr.New(sqlerr.DiagnosticsWithoutHandler, "RAISE without parameters cannot be used outside an exception handler")
	case s.Again:
		return placed{f.handling}
	case s.Unless != nil && !f.session.Settings().Bool(settings.CheckAsserts):
		return nil
	case s.Unless != nil:
		if holds, err := f.holds(ctx, s.Unless); holds || err != nil {
			return err
		}
	}
	e, err := f.compose(ctx, s)
	switch {
	case err != nil:
		return err
	case s.Severity == "":
		return e
	}
	f.caller.Notify(sqlerr.Notice{Severity: s.Severity, Code: e.Code, Message: e.Message, Detail: e.Detail, Hint: e.Hint})
	if f.nesting.Direct {
		f.session.SendNotices()
	}
	return nil
}

// text returns that of an expression, and whether it has a value.
func (f *frame) text(ctx context.Context, e *ast.Embedded) (string, bool, error) {
	v, err := f.evaluate(ctx, e)
	if err != nil || v.Null {
		return "<NULL>", false, err
	}
	return textOf(v, f.session.Settings().Zone()), true, nil
}

func (f *frame) compose(ctx context.Context, s *ast.Raise) (*sqlerr.Error, error) {
	e, name := &sqlerr.Error{}, s.Name
	for i, part := range s.Format {
		if e.Message += part; i < len(s.Args) {
			text, _, err := f.text(ctx, s.Args[i])
			if err != nil {
				return nil, err
			}
			e.Message += text
		}
	}
	var code string
	fields := map[string]*string{
		"errcode": &code, "message": &e.Message, "detail": &e.Detail, "hint": &e.Hint, "column": &e.Column, "constraint": &e.Constraint, "table": &e.Table,
		"schema": &e.Schema, "datatype": &e.DataType,
	}
	given := map[string]bool{"errcode": s.Code != "", "message": s.Format != nil}
	for _, o := range s.Options {
		text, present, err := f.text(ctx, o.Value)
		switch {
		case err != nil:
			return nil, err
		case given[o.Name]:
			return nil, sqlerr.New(sqlerr.SyntaxError, "RAISE option already specified: %s", strings.ToUpper(o.Name))
		case present:
			*fields[o.Name], given[o.Name] = text, true
		case s.Unless == nil:
			return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "RAISE statement option cannot be null")
		}
	}
	if e.Code = cmp.Or(sqlerr.Code(code), s.Code); code != "" && !e.Code.IsValid() {
		named := sqlerr.Named(code)
		if named == nil {
			return nil, sqlerr.New(sqlerr.UndefinedObject, "unrecognized exception condition %q", code)
		}
		e.Code = named[0]
	}
	if s.Severity == "" && (e.Code == "" || e.Code == sqlerr.Success) {
		e.Code = sqlerr.RaiseException
	}
	switch {
	case !f.program.Script && !given["message"]:
		e.Message = cmp.Or(name, code, string(cmp.Or(e.Code, sqlerr.Success)))
	case f.program.Script && name != "":
		e.Message = "[" + name + "] " + cmp.Or(e.Message, "the condition was signaled")
	case f.program.Script:
		e.Message = cmp.Or(e.Message, string(e.Code))
	}
	return e, nil
}

func (f *frame) diagnose(ctx context.Context, s *ast.Diagnose) error {
	e := f.handling
	if s.Stacked && e == nil {
		return sqlerr.New(sqlerr.DiagnosticsWithoutHandler, "GET STACKED DIAGNOSTICS cannot be used outside an exception handler")
	}
	for i, item := range s.Items {
		var v types.Value
		switch item {
		case "row_count":
			v = types.BigIntValue(f.count)
		case "pg_context":
			v = types.TextValue(f.place(f.step))
		default:
			v = types.TextValue(map[string]string{
				"returned_sqlstate": string(e.Code), "message_text": e.Message, "pg_exception_detail": e.Detail, "pg_exception_hint": e.Hint,
				"pg_exception_context": e.Where, "column_name": e.Column, "constraint_name": e.Constraint, "table_name": e.Table,
				"schema_name": e.Schema, "pg_datatype_name": e.DataType, "condition_identifier": identifier(e),
			}[item])
		}
		if err := f.assign(ctx, s.Targets[i], v); err != nil {
			return err
		}
	}
	return nil
}
