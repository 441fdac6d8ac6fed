package run

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/txn"
	"deltad/internal/engine"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

const (
	// maxEngineDepth is how many queries of one statement may wait in the engine for the routine that runs the next.
	// Each takes threads, so maxInEngine bounds those of the whole server.
	maxEngineDepth, maxInEngine = 200, 1500
	// maxJournal is how many calls are remembered.
	maxJournal = 100_000
)

// calls runs the routines in the plans of one execution, one at a time, while the execution itself waits.
type calls struct {
	ex *Execution
	// mu is held during a call from the engine, which a canceled query may leave behind.
	mu     sync.Mutex
	closed bool
	// ctx is that of the plan which runs now. The engine's callbacks bring none.
	ctx context.Context //nolint:containedctx // see above
	// failure is the first error. Nothing runs after it, since the routine may have done a part of its work.
	failure error
	// inGo is set while a plan is computed in Go.
	inGo bool
	// unsteady is set if another run of a plan may give the routines other arguments.
	unsteady bool
	// journal has the calls of the attempts that may be given up, and done the results of those that were.

	journal   []journaled
	done      map[string][]types.Value
	functions []*engine.Routine
	// readers are the volatile routines that have read the table which the statement changes.
	readers []uint32
}

type journaled struct {
	key    string
	result types.Value
	// before is how far the transaction was, if the call may have to be taken back.
	before *txn.Savepoint
}

func isUnbound(e plan.Expr) bool {
	call, ok := e.(*plan.Call)
	return ok && call.Routine != 0 && !strings.Contains(call.DuckDB, engine.RoutineName)
}

// CallsRoutines reports whether a plan has a call that the server must run.
func CallsRoutines(n plan.Node) (found bool) {
	plan.WalkNodeExprs(n, func(e plan.Expr) { found = found || plan.IsRoutine(e) })
	return found
}

// callsBack reports whether the engine will ask for values. The transaction must then rest until it has them all.
func (ex *Execution) callsBack() bool { return ex.calls != nil || ex.System.CallsBack() }

// binder returns a copier that makes the calls of routines the execution's own.
func (ex *Execution) binder() *plan.Copier {
	if ex.calls == nil {
		ex.calls = &calls{ex: ex}
	}
	c := &plan.Copier{Scan: func(n *plan.Scan) *plan.Scan { return n }}
	c.Replace = func(e plan.Expr) plan.Expr {
		switch e := e.(type) {
		case *plan.Call:
			if isUnbound(e) {
				return ex.calls.bind(e, c)
			}
		case *plan.And:
			return inTurn(e.Terms, false, c)
		case *plan.Or:
			return inTurn(e.Terms, true, c)
		}
		return nil
	}
	return c
}

// inTurn returns an AND, or with or an OR, that calls a routine only where the other terms leave the answer open. Those stay
// terms of their own, so that they still choose files. It returns nil if no term calls one.
func inTurn(terms []plan.Expr, or bool, c *plan.Copier) plan.Expr {
	var first, later []plan.Expr
	for _, term := range terms {
		if plan.Holds(term, isUnbound) {
			later = append(later, term)
		} else {
			first = append(first, term)
		}
	}
	if later == nil {
		return nil
	}
	connect := func(terms ...plan.Expr) plan.Expr {
		if len(terms) == 1 {
			return terms[0]
		} else if or {
			return &plan.Or{Terms: terms}
		}
		return &plan.And{Terms: terms}
	}
	for _, list := range [][]plan.Expr{first, later} {
		for i, term := range list {
			list[i] = c.Expr(term)
		}
	}
	decided := plan.Constant(types.BoolValue(or))
	unless := func(earlier, rest plan.Expr) plan.Expr {
		return &plan.Case{Whens: []plan.When{{Condition: &plan.Compare{Op: plan.NotDistinct, Left: earlier, Right: decided}, Result: decided}}, Else: rest}
	}
	rest := later[len(later)-1]
	for _, term := range slices.Backward(later[:len(later)-1]) {
		value := &plan.Column{Type: term.Type()}
		rest = &plan.Let{Column: value, Value: term, Body: unless(plan.RefTo(value), connect(plan.RefTo(value), rest))}
	}
	if steady := slices.DeleteFunc(slices.Clone(first), plan.Volatile); len(steady) > 0 {
		rest = unless(connect(steady...), rest)
	}
	return connect(append(first, rest)...)
}

// bind returns a call that both Go and the engine can make.
func (c *calls) bind(e *plan.Call, copier *plan.Copier) plan.Expr {
	call, argTypes := *e, make([]types.Type, len(e.Args))
	call.Args = make([]plan.Expr, len(e.Args))
	for i, arg := range e.Args {
		call.Args[i], argTypes[i] = copier.Expr(arg), arg.Type()
	}
	s := &site{calls: c, call: &call}
	function := engine.NewRoutine(argTypes, s.fromEngine)
	c.functions = append(c.functions, function)
	call.DuckDB, call.Lenient = duckdb.RoutineCall(function, len(argTypes), e.Result), ""
	call.Implement(&plan.Kernel{TakesNulls: true, Compute: func(out *types.Value, args []*types.Value) bool {
		if !c.inGo { // EXPLAIN only asks whether it could
			return false
		}
		values := make([]types.Value, len(args))
		for i, arg := range args {
			values[i] = *arg
			values[i].Type = argTypes[i]
		}
		var err error
		*out, err = s.invoke(values)
		return err == nil
	}})
	return &call
}

// site is one call in a plan.
type site struct {
	*calls
	call *plan.Call
	// last is the latest call of a routine that is not volatile.
	last journaled
}

func (s *site) fromEngine(args []types.Value) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return "", sqlerr.New(sqlerr.QueryCanceled, "the statement has ended")
	}
	f, waiting := s.ex.family, &s.ex.Server.inEngine
	f.engineDepth++
	defer func() { f.engineDepth--; waiting.Add(-1) }()
	if waiting.Add(1) > maxInEngine || f.engineDepth > maxEngineDepth {
		return "", sqlerr.New(sqlerr.StatementTooComplex, "stack depth limit exceeded").
			WithDetail("Queries may call routines that run such queries %d deep.", maxEngineDepth)
	}
	v, err := s.invoke(args)
	return duckdb.RoutineResult(&v, &s.call.Result), err
}

func (s *site) invoke(args []types.Value) (_ types.Value, err error) {
	if s.failure != nil {
		return types.Value{}, s.failure
	}
	o := s.ex.Txn.Catalog().Get(catalog.ID(s.call.Routine))
	if o == nil {
		s.failure = sqlerr.New(sqlerr.UndefinedFunction, "function %s was dropped", s.call.Name)
		return types.Value{}, s.failure
	}
	made := journaled{key: callKey(s.call, args)}
	if s.ex.attempts > 0 && (s.unsteady || len(s.journal) == 0) {
		made.before = new(s.ex.Txn.Savepoint())
	}
	switch earlier := s.done[made.key]; {
	case made.key == s.last.key:
		return s.last.result, nil
	case len(earlier) > 0:
		made.result, made.before, s.done[made.key] = earlier[0], nil, earlier[1:]
	default:
		made.result, s.failure = s.run(o, args)
	}
	if o.Routine.Volatility != "v" {
		s.last = made
	} else if s.ex.attempts > 0 && len(s.journal) <= maxJournal {
		s.journal = append(s.journal, made)
	}
	return made.result, s.failure
}

func callKey(call *plan.Call, args []types.Value) string {
	var key strings.Builder
	key.WriteString(strconv.FormatUint(uint64(call.Routine), 10) + duckdb.TypeName(call.Result))
	for i := range args {
		key.WriteString("\x00" + duckdb.RoutineResult(&args[i], &args[i].Type))
	}
	return key.String()
}

// run refuses a routine that interferes with the table which the statement changes. Its rows are computed first and written
// together, so the routine could neither see the earlier ones nor keep its own changes.
func (s *site) run(o *catalog.Object, args []types.Value) (types.Value, error) {
	ex, call := s.ex, Invocation{Routine: o, Args: args, Result: s.call.Result}
	if ex.deps == nil || !ex.deps.Writes {
		return ex.Invoke(s.ctx, call)
	}
	var targets []*txn.Table
	for i, t := range ex.deps.Tables {
		if i == 0 || t.Lock != resolve.Unlocked {
			targets = append(targets, ex.Txn.Table(t.Ref))
		}
	}
	count := func() (uses, changes int) {
		for _, tb := range targets {
			if uses, changes = uses+tb.Uses(), changes+tb.Staged(); tb.ID != catalog.Root && ex.Txn.Catalog().Get(tb.ID) == nil {
				changes++
			}
		}
		return uses, changes
	}
	usedBefore, changedBefore := count()
	v, err := ex.Invoke(s.ctx, call)
	used, changed := count()
	reads, again := used != usedBefore && o.Routine.Volatility == "v", slices.Contains(s.readers, s.call.Routine)
	switch {
	case err != nil:
	case changed != changedBefore:
		err = sqlerr.Unsupported("a function that changes a table which its calling statement changes").
			WithDetail("The function is %s.", o.Name).WithHint("Call it in a statement of its own.")
	case reads && again:
		err = sqlerr.Unsupported("a volatile function that reads a table while its calling statement changes several rows of that").
			WithDetail("The function is %s.", o.Name).WithHint("Declare it STABLE, and it sees the table as it was before the statement.")
	case reads:
		s.readers = append(s.readers, s.call.Routine)
	}
	return v, err
}

// Remember starts work that may be given up, and then be done in another way. Its end must be called, and told whether it
// was. The routines that it has called then give the same results once more, without running again.
// If they were too many to remember, or may get other arguments, their changes are taken back instead.
func (ex *Execution) Remember() (end func(givenUp bool)) {
	mark := 0
	if ex.attempts++; ex.calls != nil {
		mark = len(ex.calls.journal)
	}
	return func(givenUp bool) {
		c := ex.calls
		if ex.attempts--; c == nil {
			return
		}
		if made := c.journal[mark:]; givenUp && c.failure == nil && len(made) > 0 && (c.unsteady || len(c.journal) > maxJournal) {
			if c.journal = c.journal[:mark]; made[0].before != nil {
				c.failure = ex.Txn.RollbackTo(*made[0].before)
			} else {
				c.failure = sqlerr.New(sqlerr.SerializationFailure, "could not serialize access: the statement would call its functions twice")
			}
		}
		if givenUp {
			c.readers = nil
		}
		for i := len(c.journal) - 1; givenUp && i >= mark; i-- {
			if c.done == nil {
				c.done = map[string][]types.Value{}
			}
			c.done[c.journal[i].key] = slices.Insert(c.done[c.journal[i].key], 0, c.journal[i].result)
		}
		if givenUp || ex.attempts == 0 {
			c.journal = c.journal[:mark]
		}
	}
}

// forget is told that the effects of the calls so far have been rolled back. c may be nil.
func (c *calls) forget() {
	if c != nil {
		c.done, c.readers = nil, nil
	}
}

// close waits for a call that is left over. c may be nil.
func (c *calls) close() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	for _, function := range c.functions {
		function.Close()
	}
	c.functions = nil
}
