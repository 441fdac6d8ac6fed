package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/ddl"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

const (
	// eventsName is that of the state table, which is no single flow's.
	eventsName = ddl.StateMark + "events"
	// formProperty holds the clauses under which its events were kept.
	formProperty = "deltad.changes"
	kindColumn   = "__event"
)

// eventLog is the state table of the events. It has the columns that the flows give the table, a kind and a sequence.
type eventLog struct {
	*write.Target
	form catalog.Changes
}

// events takes a plan whose first columns are those of the log.
func (l *eventLog) events(rows plan.Node) events {
	e := events{Node: rows}
	for i, c := range rows.Columns()[:len(l.Columns)] {
		switch c.Name = l.Columns[i].Name; {
		case c.Name == ast.SequenceColumn:
			e.sequence = c
		case c.Name == kindColumn:
			e.kind = c
		case isKey(&l.form, c):
			e.keys = append(e.keys, c)
			fallthrough
		default:
			e.data = append(e.data, c)
		}
	}
	return e
}

// checkFlows refuses flows that cannot share a table.
func (r *refresh) checkFlows() error {
	flows := r.ex.Txn.Catalog().Flows(r.ID)
	if slices.ContainsFunc(flows, func(o *catalog.Object) bool {
		return (o.View.Flow.Changes == nil) != (flows[0].View.Flow.Changes == nil)
	}) {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "streaming table %s cannot have both AUTO CDC and a query that appends", r.object.Name)
	}
	return nil
}

// formOf leaves out the clauses in which the flows of a table may differ, and spells the others in one way.
func formOf(c *catalog.Changes) catalog.Changes {
	plain := func(names []string) (lower []string) {
		for _, name := range names {
			lower = append(lower, strings.ToLower(name))
		}
		slices.Sort(lower)
		return lower
	}
	choice := func(c catalog.ColumnChoice) catalog.ColumnChoice {
		return catalog.ColumnChoice{Only: plain(c.Only), Except: plain(c.Except)}
	}
	form := catalog.Changes{Keys: plain(c.Keys), History: c.History, Tracked: choice(c.Tracked)}
	if c.IgnoreNulls != nil {
		form.IgnoreNulls = new(choice(*c.IgnoreNulls))
	}
	return form
}

// openEvents returns the log, which it makes or extends so that it can take some events.
func (f *flow) openEvents(ctx context.Context, e events) (_ *eventLog, err error) {
	log, m := &eventLog{form: formOf(f.view.View.Flow.Changes)}, newStateMetadata()
	if o := f.ex.Txn.Catalog().Lookup(f.ID, eventsName); o != nil {
		if log.Target, err = write.OpenObject(ctx, f.ex, o); err == nil {
			m = log.Snapshot.Metadata().Clone()
			err = f.agree(&log.form, m.Configuration[formProperty])
		}
	} else if f.target.Snapshot.NumFiles() > 0 {
		err = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "streaming table %s has rows that AUTO CDC did not write", f.object.Name).WithHint(startAgain)
	} else {
		log.Target, err = f.createState(ctx, eventsName)
		m.SetProperty("delta.columnMapping.mode", "name")
		m.SetProperty("delta.enableTypeWidening", "true")
		for _, c := range []*plan.Column{e.kind, e.sequence} {
			field, failure := table.NewField(c.Name, write.Unconstrained(c.Type))
			m.Schema.Fields, err = append(m.Schema.Fields, field), cmp.Or(err, failure)
		}
	}
	if err != nil {
		return nil, err
	}
	if form, _ := json.Marshal(log.form); string(form) != m.Configuration[formProperty] { // it holds only text
		m.SetProperty(formProperty, string(form))
		if err := log.Define(ctx, m); err != nil {
			return nil, err
		}
	}
	return log, f.fitEvents(ctx, log, e)
}

const startAgain = "CREATE OR REPLACE STREAMING TABLE makes it anew, without rows or flows."

// agree checks the form of a flow against the stored one, from which it takes what it leaves open.
func (f *flow) agree(form *catalog.Changes, stored string) error {
	var have catalog.Changes
	if err := json.Unmarshal([]byte(stored), &have); err != nil {
		return f.needsFull(errOutOfStep.Error())
	}
	form.IgnoreNulls, have.IgnoreNulls = cmp.Or(form.IgnoreNulls, have.IgnoreNulls), cmp.Or(have.IgnoreNulls, form.IgnoreNulls)
	if !reflect.DeepEqual(*form, have) {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "AUTO CDC into %s must agree with the events that it has in KEYS, SCD TYPE, TRACK HISTORY "+
			"and the columns of IGNORE NULL UPDATES", f.object.Name).WithHint(startAgain)
	}
	return nil
}

// fitEvents gives the log, and the table's periods, the columns and types that some events need.
func (f *flow) fitEvents(ctx context.Context, log *eventLog, e events) error {
	cols := e.data
	if !e.sequence.Type.IsNested() { // a struct goes by position
		cols = append(slices.Clip(cols), e.sequence)
	}
	if err := log.Evolve(ctx, cols); err != nil {
		return err
	}
	have, given := log.Columns[log.Snapshot.Schema().Index(ast.SequenceColumn)].SQL, e.sequence.Type
	if !ordersAs(given, have) {
		return sqlerr.New(sqlerr.DatatypeMismatch, "SEQUENCE BY is of type %s, but that of the earlier events of %s is %s", given.Name(), f.object.Name, have.Name())
	}
	if err := log.Stage(txn.Change{Operation: "REFRESH"}); err != nil || !log.form.History {
		return err
	}
	return f.evolve(ctx, []*plan.Column{{Name: startColumn, Type: have}, {Name: endColumn, Type: have}})
}

// ordersAs reports whether the values of one type keep their order in another.
func ordersAs(from, to types.Type) bool {
	if from.Kind == types.Struct && to.Kind == types.Struct {
		return slices.EqualFunc(from.Fields, to.Fields, func(a, b types.Field) bool { return ordersAs(a.Type, b.Type) })
	}
	narrow, _ := table.NewField("from", from)
	wide, _ := table.NewField("to", to)
	return from.Spark() == to.Spark() || from.IsString() && to.IsString() || deltalog.Widens(narrow.Type, wide.Type)
}
