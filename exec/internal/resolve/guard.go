package resolve

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/table"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Guard puts the policies, the row filter and the masks of one use of a table into a plan, while that is bound. A nil one
// is that of a table which has none for the user, and changes nothing.
type Guard struct {
	restriction
	r     *Resolver
	table *Table
	// heeded is set once the statement has taken it into account, and reads has the scans that it guards.
	heeded bool
	reads  []*Read
	// names has what each column of the rows is called today, or nothing. Without it they have today's columns.
	names []string
	// shown has, for each list of the table's columns that the user's text has seen, those that stood for them.
	shown []shownColumns
	// selects is set once the statement is known to read its target, so that the policies for SELECT count too.
	selects bool

	// The rest is the filter that Rows has made.
	barrier *plan.Barrier
	visible *plan.And
	columns []*plan.Column
	applied [][]*catalog.Rule
}

type shownColumns struct{ stored, shown []*plan.Column }

// Violation is a condition on which a row must not be written.
type Violation struct {
	When  plan.Expr
	Error *sqlerr.Error
}

// Write says by which command some rows are written. When is nil for all.
type Write struct {
	Command catalog.Command
	When    plan.Expr
}

// Inserts and Updates are the writes of the statements that have only one kind.
var (
	Inserts = []Write{{Command: catalog.ForInsert}}
	Updates = []Write{{Command: catalog.ForUpdate}}
)

// clause is some rules of which one must hold. policy names it if it is a restrictive one.
type clause struct {
	policy string
	rules  []*catalog.Rule
}

// clauses returns what the policies ask of the rows that a command finds or, with written, of those that it writes.
func (g *Guard) clauses(command catalog.Command, written bool) []clause {
	if !g.byPolicies {
		return nil
	}
	clauses := []clause{{}}
	for _, p := range g.policies {
		rule := p.Using
		if written {
			rule = cmp.Or(p.Check, p.Using)
		}
		switch {
		case rule == nil || p.Command != command && p.Command != catalog.ForAll:
		case p.Restrictive:
			clauses = append(clauses, clause{p.Name, []*catalog.Rule{rule}})
		default:
			clauses[0].rules = append(clauses[0].rules, rule)
		}
	}
	return clauses
}

// rowFilter returns the clause of the row filter, if there is one.
func (g *Guard) rowFilter() []clause {
	if g.Filter == nil {
		return nil
	}
	return []clause{{rules: []*catalog.Rule{g.Filter}}}
}

// distinct leaves out the clauses that come twice, as those of a policy for all commands do.
func distinct(lists ...[]clause) (clauses []clause) {
	for _, c := range slices.Concat(lists...) {
		if !slices.ContainsFunc(clauses, func(other clause) bool { return slices.Equal(other.rules, c.rules) }) {
			clauses = append(clauses, c)
		}
	}
	return clauses
}

func (g *Guard) holds(ctx context.Context, c clause, cols []*plan.Column) (plan.Expr, error) {
	either := &plan.Or{}
	for _, rule := range c.rules {
		e, err := g.bind(ctx, rule, cols, nil)
		if err != nil {
			return nil, err
		}
		either.Terms = append(either.Terms, e)
	}
	switch len(either.Terms) {
	case 0:
		return plan.Constant(types.BoolValue(false)), nil
	case 1:
		return either.Terms[0], nil
	}
	return either, nil
}

// Rows returns those of a scan's rows that a command may find, with the columns of Shown. rows has them under cols.
func (g *Guard) Rows(ctx context.Context, rows plan.Node, cols []*plan.Column, command catalog.Command, reads ...*Read) (plan.Node, error) {
	if g == nil {
		return rows, nil
	}
	g.heeded, g.reads, g.columns = true, append(g.reads, reads...), cols
	g.visible = &plan.And{Terms: []plan.Expr{plan.Constant(types.BoolValue(true))}}
	g.barrier = &plan.Barrier{Input: &plan.Filter{Input: rows, Condition: g.visible}, OfTable: true}
	if err := g.narrow(ctx, g.rowFilter(), g.clauses(command, false)); err != nil {
		return nil, err
	}
	g.Shown(cols)
	return g.Masked(ctx, g.barrier)
}

// narrow adds to the filter that Rows has made.
func (g *Guard) narrow(ctx context.Context, lists ...[]clause) error {
	for _, c := range distinct(lists...) {
		if slices.ContainsFunc(g.applied, func(rules []*catalog.Rule) bool { return slices.Equal(rules, c.rules) }) {
			continue
		}
		e, err := g.holds(ctx, c, g.columns)
		if err != nil {
			return err
		}
		g.applied, g.visible.Terms = append(g.applied, c.rules), append(g.visible.Terms, e)
		g.barrier.MayFail = g.barrier.MayFail || table.MayQuote(e)
	}
	return nil
}

// Selects is told whether the statement will read its target, beyond what its text has read so far. If so, it finds and
// writes only rows that it could select.
func (g *Guard) Selects(ctx context.Context, will bool) error {
	if g == nil {
		return nil
	}
	if g.selects = g.selects || will; g.selects && g.barrier != nil {
		return g.narrow(ctx, g.clauses(catalog.ForSelect, false))
	}
	return nil
}

// noteRead is told of each column that the user's text reads.
func (g *Guard) noteRead(c *plan.Column) {
	g.selects = g.selects || slices.ContainsFunc(g.shown, func(s shownColumns) bool { return slices.Contains(s.shown, c) })
}

// Shown returns the columns that the user's text sees in the place of the table's. Masked computes those that differ.
func (g *Guard) Shown(cols []*plan.Column) []*plan.Column {
	if g == nil {
		return cols
	}
	if i := slices.IndexFunc(g.shown, func(s shownColumns) bool { return slices.Equal(s.stored, cols) }); i >= 0 {
		return g.shown[i].shown
	}
	shown := slices.Clone(cols)
	for i, name := range g.namesOf(cols) {
		if g.MaskOf(name) != nil || name == "" && len(g.Masks) > 0 {
			shown[i] = new(*cols[i])
		}
	}
	g.shown = append(g.shown, shownColumns{cols, shown})
	return shown
}

// Masked adds to some rows the columns that Shown has put in the place of theirs.
func (g *Guard) Masked(ctx context.Context, rows plan.Node) (plan.Node, error) {
	if g == nil || len(g.Masks) == 0 {
		return rows, nil
	}
	var outputs []plan.Output
	have := rows.Columns()
	for _, s := range g.shown {
		names := g.namesOf(s.stored)
		for _, mask := range g.Masks { // another engine may have renamed its column
			if g.names == nil && !table.Lists(names, mask.Column) {
				return nil, sqlerr.New(sqlerr.UndefinedColumn, "table %s no longer has column %q, which has a mask", g.name(), mask.Column).WithHint("Drop the mask.")
			}
		}
		for i, c := range s.shown {
			if c == s.stored[i] || !slices.Contains(have, s.stored[i]) {
				continue
			}
			rule := g.MaskOf(names[i])
			if rule == nil { // a column of the past, which may have become a masked one
				denied := g.r.root.refusal(g.restriction, "read the earlier column "+c.Name+" of")
				outputs = append(outputs, plan.Output{Column: c, Expr: &plan.Raise{Error: denied, As: c.Type}})
				continue
			}
			e, err := g.bind(ctx, rule, s.stored, &c.Type)
			if err != nil {
				return nil, err
			}
			if outputs = append(outputs, plan.Output{Column: c, Expr: e}); table.MayQuote(e) {
				g.r.result.Masks = true
			}
		}
	}
	return plan.Extend(rows, outputs...), nil
}

// MaskedApart is Shown and Masked for one use of some rows, whose columns the rest of the statement does not see.
func (g *Guard) MaskedApart(ctx context.Context, rows plan.Node, cols []*plan.Column) (plan.Node, []*plan.Column, error) {
	if g == nil {
		return rows, cols, nil
	}
	apart := *g
	apart.shown = nil
	shown := apart.Shown(cols)
	rows, err := apart.Masked(ctx, rows)
	return rows, shown, err
}

func (g *Guard) name() string { return g.r.root.Txn.Catalog().Get(g.of).Name }

func (g *Guard) violations(ctx context.Context, cols []*plan.Column, when plan.Expr, subject, kind string, lists ...[]clause) (all []Violation, _ error) {
	for _, c := range distinct(lists...) {
		holds, err := g.holds(ctx, c, cols)
		if err != nil {
			return nil, err
		}
		v := Violation{When: &plan.Compare{Op: plan.Distinct, Left: holds, Right: plan.Constant(types.BoolValue(true))}}
		if when != nil {
			v.When = &plan.Case{Whens: []plan.When{{Condition: when, Result: v.When}}, Else: plan.Constant(types.BoolValue(false))}
		}
		policy := ""
		if c.policy != "" {
			policy = ` "` + c.policy + `"`
		}
		v.Error = sqlerr.New(sqlerr.InsufficientPrivilege, "%s row violates row-level security policy%s%s for table %q", subject, policy, kind, g.name())
		v.Error.Table, all = g.name(), append(all, v)
		g.r.result.Masks = g.r.result.Masks || (kind != "" || g.barrier != nil || len(g.Masks) > 0) && table.MayQuote(holds)
	}
	return all, nil
}

// Written returns what the policies refuse of new rows, which have some columns. A statement that does not say how it
// writes them is refused.
func (g *Guard) Written(ctx context.Context, cols []*plan.Column, writes []Write) (all []Violation, _ error) {
	if g == nil {
		return nil, nil
	}
	g.heeded = g.heeded || writes != nil || !g.byPolicies
	if writes == nil && g.byPolicies {
		return nil, g.r.root.refusal(g.restriction, "write in this way to")
	}
	for _, w := range writes {
		var selected []clause
		if g.selects && (w.When == nil || w.Command == catalog.ForUpdate) { // a MERGE does not read what it inserts
			selected = g.clauses(catalog.ForSelect, false)
		}
		some, err := g.violations(ctx, cols, w.When, "new", "", g.clauses(w.Command, true), selected)
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return all, nil
}

// raising returns value, or the first of some violations.
func raising(value plan.Expr, violations []Violation) plan.Expr {
	if violations == nil {
		return value
	}
	choice := &plan.Case{Else: value}
	for _, v := range violations {
		choice.Whens = append(choice.Whens, plan.When{Condition: v.When, Result: &plan.Raise{Error: v.Error, As: value.Type()}})
	}
	return choice
}

// Merged returns value, for the pairs of a MERGE. It fails on one whose clause may not change the row that it has found.
func (g *Guard) Merged(ctx context.Context, value plan.Expr, writes []Write) (plan.Expr, error) {
	var all []Violation
	g.selects = true
	for _, w := range writes {
		some, err := g.violations(ctx, g.columns, w.When, "target", " (USING expression)", g.clauses(w.Command, false))
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return raising(value, all), nil
}

// Conflicting is Rows for the pairs of ON CONFLICT DO UPDATE. A row that the user may not update fails the statement
// before any of the user's expressions has met it.
func (g *Guard) Conflicting(ctx context.Context, pairs plan.Node, read *Read) (plan.Node, error) {
	if g == nil {
		return pairs, nil
	}
	g.reads, g.selects = append(g.reads, read), true
	cols := read.Scan.FieldColumns()
	all, err := g.violations(ctx, cols, nil, "new", " (USING expression)", g.rowFilter(), g.clauses(catalog.ForUpdate, false), g.clauses(catalog.ForSelect, false))
	if err != nil {
		return nil, err
	}
	// The inner barrier keeps the test from the rows that conflict with none.
	tested := &plan.Filter{Input: &plan.Barrier{Input: pairs, Settled: true}, Condition: raising(plan.Constant(types.BoolValue(true)), all)}
	g.Shown(cols)
	return g.Masked(ctx, &plan.Barrier{Input: tested, Settled: true})
}

// Upkeep lets the owner go on with a statement that changes no row, and shows only counts of files.
func (g *Guard) Upkeep() {
	if g != nil {
		g.heeded = true
		g.r.result.needs = append(g.r.result.needs, need{object: g.r.root.Txn.Catalog().Get(g.of), privileges: catalog.Owns})
	}
}

// relation is Rows for a table in a FROM.
func (g *Guard) relation(ctx context.Context, relation bind.Relation, reads ...*Read) (_ bind.Relation, err error) {
	if g == nil {
		return relation, nil
	}
	if past := reads[0].Past; past != nil {
		if err := g.r.define(ctx, g.table); err != nil {
			return relation, err
		}
		g.names = namesToday(g.table.Definition, past, relation.Columns)
	}
	relation.Node, err = g.Rows(ctx, relation.Node, relation.Columns, catalog.ForSelect, reads...)
	if e, ok := errors.AsType[*sqlerr.Error](err); ok && g.names != nil && e.Code == sqlerr.UndefinedColumn {
		return relation, g.r.root.refusal(g.restriction, "read this version of").WithDetail("It lacks a column that the rules need: %s.", e.Message)
	}
	shown := g.Shown(relation.Columns)
	if relation.Columns = shown; slices.ContainsFunc(relation.Key, func(c *plan.Column) bool { return !slices.Contains(shown, c) }) {
		relation.Key = nil
	}
	if g.r.onLock == nil {
		g.r.onLock = map[*Read]func() error{}
	}
	g.r.onLock[reads[0]] = func() error { return g.narrow(ctx, g.clauses(catalog.ForUpdate, false)) }
	return relation, err
}

// namesOf returns today's name for each of a list of the table's columns.
func (g *Guard) namesOf(cols []*plan.Column) []string {
	if g.names != nil {
		return g.names
	}
	names := make([]string, len(cols))
	for i, f := range g.table.Definition.Schema().Fields {
		names[i] = f.Name
	}
	for i := len(g.table.Definition.Schema().Fields); i < len(cols); i++ { // the statement adds these
		names[i] = cols[i].Name
	}
	return names
}

// namesToday finds the columns of a past version in today's. Without column mapping a name may have passed from one
// column to another, so one is taken for the same only in the same place. Those of the change feed keep their names.
func namesToday(today, past *deltalog.Snapshot, cols []*plan.Column) []string {
	names, now, then := make([]string, len(cols)), table.NewScan(today).Fields, table.NewScan(past).Fields
	for i, c := range cols {
		if i >= len(then) {
			names[i] = c.Name
		} else if j := slices.IndexFunc(now, func(f plan.ScanField) bool { return f.Name == then[i].Name }); j == i || j >= 0 && past.ColumnMapping() != deltalog.MappingNone {
			names[i] = now[j].Logical
		}
	}
	return names
}
