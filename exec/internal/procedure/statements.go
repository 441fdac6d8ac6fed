package procedure

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"deltad/exec/internal/run"
	"deltad/internal/engine"
	"deltad/internal/session"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// statement is one of SQL, with the values of its parameters.
type statement struct {
	ast.Statement
	source run.Source
	text   string
	uses   []ast.Mention
	values []types.Value
	// missing has, by the position of a name, why that means no variable.
	missing map[int]error
}

// rows is the outcome of a statement, which is open until close is called.
type rows struct {
	f *frame
	// ex is the statement's execution, and source the one that has its rows.
	ex, source *run.Execution
	text       string
	columns    []session.Column
	outcome    run.Outcome
	reader     run.Reader
	row        types.Type
	kept       bool
}

func (r *rows) next(ctx context.Context) ([]types.Value, error) {
	row, err := r.reader(ctx)
	if err != nil {
		return nil, r.failure(ctx, err)
	}
	return row, nil
}

func (r *rows) failure(ctx context.Context, err error) error {
	shown := r.f.session.Shown(ctx, r.source, err)
	if r.text == "" || r.f.program.Body.Label == 0 { // a body in SQL numbers its statements instead
		return shown
	}
	return within(shown, `SQL statement "`+sqlerr.Shorten(r.text, maxQuoted)+`"`)
}

const maxQuoted = 2000

func (r *rows) rowType() types.Type {
	if r.row.Kind == types.Unknown {
		r.row = types.Type{Kind: types.Struct, Record: !r.f.program.Script}
		for _, c := range r.columns {
			r.row.Fields = append(r.row.Fields, types.Field{Name: c.Name, Type: c.Type})
		}
	}
	return r.row
}

// changed returns the number of rows in the statement's tag, if it has one.
func (r *rows) changed() (int64, bool) {
	n, err := strconv.ParseInt(r.outcome.Tag[strings.LastIndexByte(r.outcome.Tag, ' ')+1:], 10, 64)
	return n, err == nil
}

func (f *frame) static(e *ast.Embedded) (statement, error) {
	if e.Refusal != nil {
		return statement{}, e.Refusal
	}
	s := statement{Statement: e.Statement, text: e.Text, uses: e.Uses, values: make([]types.Value, len(e.Uses))}
	if f.nesting.Tables == nil { // no cached plan knows of those
		s.source = run.Source{Tree: e.Statement, Length: len(e.Text)}
	}
	for i := range e.Uses {
		var err error
		if s.values[i], err = f.mentioned(&e.Uses[i]); err == nil {
			continue
		} else if s.missing == nil {
			s.missing = map[int]error{}
		}
		s.missing[e.Uses[i].Position()] = err
	}
	return s, nil
}

// statements returns the one that is written, or those in the text of EXECUTE.
func (f *frame) statements(ctx context.Context, query *ast.Rows) ([]statement, error) {
	if query.Complete != nil {
		s, err := f.completed(ctx, query.Embedded)
		return []statement{s}, err
	} else if !query.Dynamic {
		s, err := f.static(query.Embedded)
		return []statement{s}, err
	}
	text, err := f.evaluateAs(ctx, query.Embedded, types.Text)
	if err != nil {
		return nil, err
	} else if text.Null {
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "query string argument of EXECUTE is null")
	}
	values, names := make([]types.Value, len(query.Using)), make([]string, len(query.Using))
	for i, e := range query.Using {
		if values[i], err = f.evaluate(ctx, e); err != nil {
			return nil, err
		}
		names[i] = nameOf(e)
	}
	if f.program.Script {
		tree, err := parser.ParseImmediate(text.Text, f.session.Settings().SQLDialect(), names)
		return []statement{{Statement: tree, text: text.Text, values: values}}, err
	}
	parsed, err := parser.Parse(text.Text, ast.Postgres)
	all := make([]statement, len(parsed))
	for i, p := range parsed {
		all[i] = statement{Statement: p.Statement, text: p.Text, values: values}
	}
	return all, err
}

func (f *frame) completed(ctx context.Context, e *ast.Embedded) (statement, error) {
	names := make([]string, len(e.Names))
	for i, name := range e.Names {
		v, err := f.evaluateAs(ctx, name, types.Text)
		if names[i] = v.Text; err != nil {
			return statement{}, err
		}
	}
	whole, err := e.Complete(names)
	if err != nil {
		return statement{}, err
	}
	s, err := f.static(whole)
	s.source = run.Source{}
	return s, err
}

// nameOf returns the name under which EXECUTE IMMEDIATE knows an argument, if any.
func nameOf(e *ast.Embedded) string {
	query, ok := e.Statement.(*ast.Query)
	if !ok {
		return ""
	}
	if body, ok := query.Body.(*ast.Select); ok && body.Items[0].Alias != nil {
		return body.Items[0].Alias.Name
	} else if ok && e.Lone {
		return e.Uses[0].Name
	}
	return ""
}

// execute runs a statement, and hands its rows to use.
func (f *frame) execute(ctx context.Context, s statement, how run.Reading, use func(*rows) error) error {
	params, err := bind.ParamsOf(s.values)
	if err != nil {
		return err
	}
	r := &rows{f: f, ex: f.session.Within(ctx, f.caller, params, f.nesting), text: s.text}
	defer func() {
		if !r.kept {
			r.ex.Close(ctx)
		}
	}()
	r.ex.MostRead = how.Most
	r.source, r.columns, r.outcome, err = f.session.Dispatch(ctx, r.ex, s.Statement, s.source)
	if r.outcome.Columns != nil {
		r.columns = r.outcome.Columns
	}
	if e, ok := errors.AsType[*sqlerr.Error](err); ok && e.Code == sqlerr.UndefinedTable && s.missing[e.Position] != nil {
		err = s.missing[e.Position]
	}
	if err == nil {
		r.reader, err = r.source.Read(ctx, r.outcome, how)
	}
	if err != nil {
		return r.failure(ctx, err)
	}
	return use(r)
}

// read is execute for what must be one statement with rows.
func (f *frame) read(ctx context.Context, query *ast.Rows, how run.Reading, use func(*rows) error) error {
	all, err := f.statements(ctx, query)
	if err != nil {
		return err
	} else if len(all) != 1 {
		return sqlerr.New(sqlerr.InvalidCursorDefinition, "cannot open multi-query plan as cursor")
	}
	return f.execute(ctx, all[0], how, func(r *rows) error {
		if r.columns == nil {
			return sqlerr.New(sqlerr.InvalidCursorDefinition, "cannot open %s query as cursor", strings.TrimRight(r.outcome.Tag, " 0123456789"))
		}
		return use(r)
	})
}

// evaluateRow returns the one row of an expression, or NULL for each column if it has none.
func (f *frame) evaluateRow(ctx context.Context, e *ast.Embedded) (row []types.Value, _ error) {
	if e.Lone {
		if v, _ := f.mentioned(&e.Uses[0]); !v.Type.Equal(bind.NoVariable.Type) {
			return []types.Value{v}, nil
		}
	}
	s, err := f.static(e)
	if e.Complete != nil {
		s, err = f.completed(ctx, e)
	}
	if err != nil {
		return nil, err
	}
	s.text = ""
	err = f.execute(ctx, s, run.Reading{Most: 2}, func(r *rows) (err error) {
		if row, err = r.next(ctx); row == nil {
			for _, c := range r.columns {
				row = append(row, types.NullOf(c.Type))
			}
			return err
		}
		second, err := r.next(ctx)
		if second != nil {
			return sqlerr.New(sqlerr.CardinalityViolation, "query returned more than one row")
		}
		return err
	})
	return row, err
}

func (f *frame) evaluate(ctx context.Context, e *ast.Embedded) (types.Value, error) {
	row, err := f.evaluateRow(ctx, e)
	if err != nil {
		return types.Value{}, err
	} else if len(row) != 1 {
		return types.Value{}, sqlerr.New(sqlerr.SyntaxError, "query returned %d columns", len(row))
	}
	return row[0], nil
}

func (f *frame) evaluateAs(ctx context.Context, e *ast.Embedded, kind types.Kind) (types.Value, error) {
	v, err := f.evaluate(ctx, e)
	if err != nil || v.Type.Kind == kind {
		return v, err
	}
	return f.convert(ctx, v, shape{Type: types.Of(kind)})
}

func (f *frame) holds(ctx context.Context, condition *ast.Embedded) (bool, error) {
	v, err := f.evaluateAs(ctx, condition, types.Bool)
	return err == nil && isTrue(v), err
}

func (f *frame) assignment(ctx context.Context, s *ast.Assign) error {
	row, err := f.evaluateRow(ctx, s.Value)
	if err == nil && len(row) != len(s.Targets) {
		err = sqlerr.New(sqlerr.SyntaxError, "assignment source returned %d columns", len(row))
	}
	for i := 0; err == nil && i < len(row); i++ {
		err = f.assign(ctx, s.Targets[i], row[i])
	}
	return err
}

// run runs a statement of SQL, PERFORM or EXECUTE.
func (f *frame) run(ctx context.Context, s *ast.Run) error {
	all, err := f.statements(ctx, &s.Rows)
	wrote := false
	for i := 0; err == nil && i < len(all); i++ {
		var how run.Reading
		into := s.Into != nil && i == len(all)-1
		if _, reads := all[i].Statement.(*ast.Query); into && reads && !s.Strict && !f.program.Script {
			how.Most = 1 // the functions of a further row must not run
		} else if into {
			how.Most = 2
		}
		_, calls := all[i].Statement.(*ast.CallProcedure)
		how.Later = f.program.Script && !into && !calls
		err = f.execute(ctx, all[i], how, func(r *rows) error {
			switch wrote = wrote || r.ex.Writes(); {
			case into:
				return f.selectInto(ctx, s, r)
			case calls && r.outcome.Tag == "CALL" && !s.Dynamic:
				return f.takeOutputs(ctx, all[i].uses, r)
			case r.columns != nil && f.program.Script:
				return f.show(ctx, r)
			case r.columns != nil && !s.Discards:
				return sqlerr.New(sqlerr.SyntaxError, "query has no destination for result data").
					WithHint("If you want to discard the results of a SELECT, use PERFORM instead.")
			}
			return f.discard(ctx, s, r)
		})
	}
	if err == nil && wrote && f.program.Script && f.nesting.MayCommit { // as on Databricks, each statement stands by itself
		err = f.session.Finish(ctx, ast.Finish{Commit: true})
	}
	return err
}

func (f *frame) discard(ctx context.Context, s *ast.Run, r *rows) error {
	count, counted := r.changed()
	for !counted && r.columns != nil {
		row, err := r.next(ctx)
		if err != nil {
			return err
		} else if counted = row == nil; !counted {
			count++
		}
	}
	if f.count = count; counted && !s.Dynamic {
		f.setFound(count > 0)
	}
	return nil
}

func (f *frame) selectInto(ctx context.Context, s *ast.Run, r *rows) error {
	if r.columns == nil {
		return sqlerr.New(sqlerr.SyntaxError, "INTO used with a command that cannot return data")
	}
	row, err := r.next(ctx)
	if err != nil {
		return err
	}
	changed, writes := r.changed()
	if f.count = changed; row != nil && !writes {
		f.count = 1
	}
	if !s.Dynamic {
		f.setFound(row != nil)
	}
	if row == nil && s.Strict {
		return sqlerr.New(sqlerr.NoDataFound, "query returned no rows")
	} else if row != nil && (s.Strict || f.program.Script || writes && !s.Dynamic) {
		if second, err := r.next(ctx); err != nil {
			return err
		} else if second != nil {
			return sqlerr.New(sqlerr.TooManyRows, "query returned more than one row").WithHint("Make sure the query returns a single row, or use LIMIT 1.")
		}
	}
	return f.assignRow(ctx, s.Into, r.rowType(), row)
}

// takeOutputs gives the variables that stand as the output arguments of a CALL their values.
func (f *frame) takeOutputs(ctx context.Context, uses []ast.Mention, r *rows) error {
	for _, output := range r.outcome.Outputs {
		param := 0
		if ref, ok := output.Argument.(*ast.ColumnRef); ok && ref.Variable != nil && ref.Variable.Parts == len(ref.Name) {
			param = ref.Variable.Param
		} else if numbered, ok := output.Argument.(*ast.Param); ok {
			param = numbered.Index
		}
		if param == 0 || uses[param-1].Slot < 0 {
			return sqlerr.New(sqlerr.SyntaxError, "procedure parameter %q is an output parameter but corresponding argument is not writable", output.Name)
		}
		if err := f.assign(ctx, uses[param-1].Target, output.Value); err != nil {
			return err
		}
	}
	return nil
}

// show keeps the rows of a script's query, since those of the last are its result.
func (f *frame) show(ctx context.Context, r *rows) (err error) {
	if r.outcome.Stream != nil && r.outcome.Rows == nil && r.outcome.Columns == nil {
		return sqlerr.Unsupported("FETCH in a script")
	} else if r.outcome.Rows != nil {
		if r.outcome.Rows, err = r.source.Keep(ctx, r.outcome.Rows); err != nil {
			return r.failure(ctx, err)
		}
	}
	if f.shown != nil {
		f.shown.ex.Close(ctx)
	} else {
		f.caller.Defer(func(ctx context.Context) { f.shown.ex.Close(ctx) })
	}
	f.shown, r.kept = r, true
	return nil
}

// shownOr returns the outcome of a script that has run a query, and else another.
func (f *frame) shownOr(other run.Outcome) run.Outcome {
	r := f.shown
	if r == nil {
		return other
	}
	next := r.outcome.Stream
	return run.Outcome{Tag: "SELECT", CountRows: true, Columns: slices.Clip(r.columns), Stream: func(ctx context.Context) (_ *engine.Batch, err error) {
		if next == nil {
			if next, err = r.source.Local().Stream(ctx, r.outcome.Rows); err != nil {
				return nil, err
			}
		}
		return next(ctx)
	}}
}
