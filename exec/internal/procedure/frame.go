package procedure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/coerce"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// frame is one run of a routine.
type frame struct {
	*body
	session Session
	caller  *run.Execution
	nesting run.Nesting
	routine *bind.Routine

	variables []variable
	// found is the slot of FOUND, and count is ROW_COUNT.
	found int
	count int64
	step  *ast.Step

	// returns is the type of the result, or of each of its rows, whose bytes size counts.
	returns types.Type
	result  types.Value
	size    int
	// shown has the rows of a script's last query.
	shown *rows

	// holdsCursor is set while a loop opens a cursor that must outlast the transaction.
	holdsCursor bool

	// handling is the error whose handler is running.
	handling *sqlerr.Error
	// guards are the blocks of a script whose handlers apply, from the outermost.
	guards []*ast.Compound
}

func newFrame(s Session, caller *run.Execution, b *body, nesting run.Nesting) (*frame, error) {
	if nesting.Depth = caller.Nesting.Depth + 1; nesting.Depth > MaxDepth {
		return nil, sqlerr.New(sqlerr.StatementTooComplex, "stack depth limit exceeded").WithDetail("Routines may call each other %d deep.", MaxDepth)
	}
	nesting.MayCommit = nesting.MayCommit && !b.program.Atomic
	return &frame{body: b, session: s, caller: caller, nesting: nesting, variables: make([]variable, b.program.Slots)}, nil
}

func flag() variable { return fixed(types.BoolValue(false)) }

func (f *frame) setFound(found bool) { f.variables[f.found].value = types.BoolValue(found) }

// takeArguments fills the slots of the parameters. A body in SQL has none for outputs.
func (f *frame) takeArguments(ctx context.Context, args []types.Value, onlyInputs bool) error {
	outputs := 0
	for _, p := range f.routine.Params {
		if !p.Input && onlyInputs {
			continue
		}
		v := &f.variables[f.found]
		f.found++
		*v = variable{shape: shape{Type: p.Type, domain: p.Domain}}
		switch open := p.Type.Kind == types.Unknown; {
		case open && p.Input:
			v.Type = coerce.Loose(args[0].Type)
		case open && len(f.routine.Outputs()) > 1:
			v.Type = coerce.Loose(f.returns.Fields[outputs].Type)
		case open:
			v.Type = coerce.Loose(f.returns)
		}
		if v.value = types.NullOf(v.Type); p.Output {
			outputs++
		}
		if p.Input {
			if err := f.assign(ctx, ast.Target{Slot: f.found - 1, Name: p.Name}, args[0]); err != nil {
				return err
			}
			args = args[1:]
		}
	}
	f.variables[f.found] = flag()
	return nil
}

// takeFiring fills the slots of ast.TriggerVariables.
func (f *frame) takeFiring(t *run.Firing) {
	path := f.caller.Txn.Catalog().Path(t.Table.ID)
	args := run.TextArray(t.Args)
	args.Null = len(t.Args) == 0
	for i, v := range []types.Value{
		t.New, t.Old, types.TextValue(t.Name), types.TextValue(t.When), types.TextValue(t.Level), types.TextValue(t.Operation),
		{Type: types.Oid.Type(), Int: int64(t.Table.ID)}, types.TextValue(t.Table.Name), types.TextValue(t.Table.Name),
		types.TextValue(schemaName(path)), types.IntValue(int32(len(t.Args))), args, //nolint:gosec // they are few
	} {
		v.Type.Record = v.Type.Kind == types.Struct
		f.variables[f.found+1+i] = fixed(v)
	}
}

// schemaName returns the schema in the path of a table, as pg_catalog names it.
func schemaName(path []string) string {
	if len(path) < 2 || path[len(path)-2] == catalog.DefaultSchema {
		return resolve.PublicSchema
	}
	return path[len(path)-2]
}

// runBody runs a block as the whole of a routine.
func (f *frame) runBody(ctx context.Context) error {
	jump, err := f.block(ctx, f.program.Body)

	switch r := f.routine; {
	case err != nil, r.Set:
		return err
	case len(r.Outputs()) > 0:
		f.result, err = f.returned(ctx, f.outputs())
		return within(err, f.title+" while casting return value to function's return type")
	case r.Procedure, r.Result.Pseudo == "void":
		f.result.Null = !f.returns.IsString()
	case !jump.returns:
		return within(sqlerr.New(sqlerr.FunctionExecutedNoReturn, "control reached end of function without RETURN"), f.title)
	}
	return nil
}

// runStatements runs a body in SQL, whose last statement gives the result.
func (f *frame) runStatements(ctx context.Context) error {
	steps := f.program.Body.Steps
	gives := f.routine.Result.Pseudo != "void"
	f.result.Null = f.result.Null && (gives || !f.returns.IsString())
	for i := range steps {
		s, _ := steps[i].Action.(*ast.Run)
		var err error
		switch {
		case i < len(steps)-1 || !gives:
			err = f.run(ctx, s)
		case f.routine.Set:
			err = f.returnQuery(ctx, &s.Rows)
		default:
			err = f.read(ctx, &s.Rows, run.Reading{Most: 1}, func(r *rows) error {
				row, err := r.next(ctx)
				if row != nil {
					f.result, err = f.returned(ctx, f.asResult(r, row))
				}
				return err
			})
		}
		if err != nil {
			return within(err, fmt.Sprintf("%s statement %d", f.title, i+1))
		}
	}
	return nil
}

// outputs returns what the output parameters hold.
func (f *frame) outputs() types.Value {
	row := types.Value{Type: types.Type{Kind: types.Struct, Record: true}}
	for i, p := range f.routine.Params {
		if v := f.variables[i].value; p.Output {
			row.Type.Fields, row.Elems = append(row.Type.Fields, types.Field{Name: p.Name, Type: v.Type}), append(row.Elems, v)
		}
	}
	if len(row.Elems) == 1 && !f.routine.Procedure {
		return row.Elems[0]
	}
	return row
}

// asResult returns the row of a query as one value, of about the type that the routine returns.
func (f *frame) asResult(r *rows, row []types.Value) types.Value {
	if len(row) == 1 && (f.returns.Kind != types.Struct || row[0].Type.Kind == types.Struct && !f.wrapsRow()) {
		return row[0]
	}
	return types.Value{Type: r.rowType(), Elems: row}
}

func (f *frame) wrapsRow() bool {
	return len(f.returns.Fields) == 1 && f.returns.Fields[0].Type.Kind == types.Struct
}

// returned converts a value to the type of the result.
func (f *frame) returned(ctx context.Context, v types.Value) (types.Value, error) {
	switch isRow := v.Type.Kind == types.Struct; {
	case v.Null || f.returns.Kind != types.Struct:
	case !isRow:
		return v, sqlerr.New(sqlerr.DatatypeMismatch, "cannot return non-composite value from function returning composite type")
	case len(v.Elems) != len(f.returns.Fields):
		return v, sqlerr.New(sqlerr.DatatypeMismatch, "returned record type does not match expected record type").
			WithDetail("Number of returned columns (%d) does not match expected column count (%d).", len(v.Elems), len(f.returns.Fields))
	}
	return f.convert(ctx, v, shape{Type: f.returns, domain: f.routine.Result.Domain, exact: true})
}

// emit adds a row to the result of a function that returns a set.
func (f *frame) emit(ctx context.Context, v types.Value) error {
	v, err := f.returned(ctx, v)
	if f.size += run.SizeOf(&v) + perRow; f.size > maxSet {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "the rows that a function returns take more than %d MB", maxSet>>20).
			WithHint("Write it in SQL, as one query, or fill a table.")
	}
	f.result.Elems = append(f.result.Elems, v)
	return err
}

// A set is held in memory.
const maxSet, perRow = 256 << 20, 200

func (f *frame) returnQuery(ctx context.Context, query *ast.Rows) error {
	return f.read(ctx, query, run.Reading{}, func(r *rows) error {
		if want := len(f.returns.Fields); len(r.columns) != 1 && len(r.columns) != want {
			return sqlerr.New(sqlerr.DatatypeMismatch, "structure of query does not match function result type").
				WithDetail("Number of returned columns (%d) does not match expected column count (%d).", len(r.columns), max(want, 1))
		}
		for f.count = 0; ; f.count++ {
			row, err := r.next(ctx)
			if row == nil {
				f.setFound(f.count > 0)
				return err
			}
			if err := f.emit(ctx, f.asResult(r, row)); err != nil {
				return err
			}
		}
	})
}

// place says where the routine is.
func (f *frame) place(step *ast.Step) string {
	if strings.HasPrefix(step.What, "during") {
		return fmt.Sprintf("%s line %d %s", f.title, step.Line, step.What)
	}
	return fmt.Sprintf("%s line %d at %s", f.title, step.Line, step.What)
}

// within adds a line to the context of an error, which may be nil. Its position is in a text that the client has not sent.
func within(err error, line string) error {
	e, ok := errors.AsType[*sqlerr.Error](err)
	if !ok {
		return err
	}
	placed := *e
	placed.Position = 0
	placed.Where = strings.Join(slices.DeleteFunc([]string{e.Where, line}, func(s string) bool { return s == "" }), "\n")
	return &placed
}
