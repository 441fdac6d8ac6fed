package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/sql/parser"
)

// derived returns nil unless the relation is a materialized view or a streaming table.
func (r relation) derived() *catalog.Derived {
	if r.object == nil {
		return nil
	}
	return r.object.Derived
}

func (r relation) tableType() string {
	switch {
	case r.derived() != nil:
		return strings.ToUpper(strings.ReplaceAll(r.object.Noun(), " ", "_"))
	case r.table.Managed:
		return "MANAGED"
	}
	return "EXTERNAL"
}

// describeDerived gives the details of how a derived table is refreshed.
func describeDerived(ex *run.Execution, r relation, detail func(name, value string)) error {
	progress, err := table.ProgressOf(r.table.Snapshot())
	if err != nil {
		return err
	}
	if progress.Refreshed != 0 {
		detail("Last Refreshed", time.UnixMilli(progress.Refreshed).UTC().Format(time.RFC3339))
	}
	w := statementWriter{dialect: ex.Settings.SQLDialect()}
	detail("Refresh Schedule", cmp.Or(strings.TrimPrefix(w.schedule(r.derived().Schedule), "SCHEDULE "), "MANUAL"))
	for _, flow := range ex.Txn.Catalog().Flows(r.object.ID) {
		if r.object.IsMaterializedView() {
			detail("View Text", flow.View.SQL)
			continue
		}
		text, err := flowText(flow)
		if err != nil {
			return err
		}
		detail("Flow "+flow.Name, text)
	}
	for _, e := range r.derived().Expectations {
		detail("Expectation "+e.Name, expectation(e))
	}
	return nil
}

// derived writes the statement that makes the table, and one more for each flow that this does not hold.
func (w *statementWriter) derived(r relation, name []string) error {
	head := "CREATE " + strings.ToUpper(r.object.Noun()) + " " + table.QuoteNames(name, ".")
	if elements := w.derivedElements(r); elements != nil {
		head += " (\n  " + strings.Join(elements, ",\n  ") + ")"
	}
	w.line("%s", head)
	w.tableClauses(r)
	if schedule := w.schedule(r.derived().Schedule); schedule != "" {
		w.line("%s", schedule)
	}
	flows := w.catalog.Flows(r.object.ID)
	if i := slices.IndexFunc(flows, func(f *catalog.Object) bool {
		return f.Name == catalog.OwnFlow && f.View.Flow.Changes == nil && !f.View.Flow.Once
	}); i >= 0 {
		w.line("AS %s", flows[i].View.SQL)
		flows = slices.Delete(flows, i, i+1)
	}
	for _, flow := range flows {
		text, err := flowText(flow)
		if err != nil {
			return err
		}
		w.lines[len(w.lines)-1] += ";"
		w.line("%s\n%s", flowHead(flow, table.QuoteNames(name, ".")), text)
	}
	return nil
}

// derivedElements leaves out the columns of a streaming table that follow its queries, unless they have comments.
func (w *statementWriter) derivedElements(r relation) (elements []string) {
	d := r.derived()
	named := !d.Streaming || slices.ContainsFunc(r.columns, func(c table.Column) bool { return c.Comment() != "" })
	for _, c := range r.columns {
		if d.Declared {
			elements = append(elements, w.column(c))
		} else if named {
			elements = append(elements, table.QuoteName(c.Name)+w.comment(c.Comment()))
		}
	}
	for _, e := range d.Expectations {
		elements = append(elements, "CONSTRAINT "+table.QuoteName(e.Name)+" "+expectation(e))
	}
	return elements
}

func expectation(e catalog.Expectation) string {
	if e.OnViolation == "" {
		return "EXPECT (" + e.SQL + ")"
	}
	return "EXPECT (" + e.SQL + ") ON VIOLATION " + e.OnViolation
}

// schedule returns the empty string for none.
func (w *statementWriter) schedule(s *catalog.Schedule) string {
	switch {
	case s == nil:
		return ""
	case s.OnUpdate && s.Every == 0:
		return "TRIGGER ON UPDATE"
	case s.OnUpdate:
		return "TRIGGER ON UPDATE AT MOST EVERY INTERVAL " + s.Period()
	case s.Cron == "":
		return "SCHEDULE EVERY " + s.Period()
	case s.Zone == "":
		return "SCHEDULE CRON " + w.quote(s.Cron)
	}
	return "SCHEDULE CRON " + w.quote(s.Cron) + " AT TIME ZONE " + w.quote(s.Zone)
}

// flowHead is the statement of a flow up to its flowText.
func flowHead(flow *catalog.Object, target string) string {
	create, into := "CREATE FLOW "+table.QuoteName(flow.Name)+" AS ", "INTO "+target
	if flow.View.Flow.Once {
		into = "ONCE " + into
	}
	switch {
	case flow.View.Flow.Changes == nil:
		return create + "INSERT " + into + " BY NAME"
	case flow.Name == catalog.OwnFlow:
		return "AUTO CDC " + into
	}
	return create + "AUTO CDC " + into
}

// flowText is the query of a flow, or the clauses of AUTO CDC.
func flowText(flow *catalog.Object) (string, error) {
	c := flow.View.Flow.Changes
	if c == nil {
		return flow.View.SQL, nil
	}
	clauses, err := parser.ChangeClausesOf(flow.View.SQL, resolve.DialectOf(flow.View))
	lines := []string{"FROM " + clauses.Source, "KEYS (" + table.QuoteNames(c.Keys, ", ") + ")"}
	add := func(clause, text string) {
		if text != "" {
			lines = append(lines, clause+" "+text)
		}
	}
	if add("WHERE", clauses.Where); c.IgnoreNulls != nil {
		lines = append(lines, strings.TrimSuffix("IGNORE NULL UPDATES ON "+columnChoice(*c.IgnoreNulls), " ON "))
	}
	add("APPLY AS DELETE WHEN", clauses.Delete)
	add("APPLY AS TRUNCATE WHEN", clauses.Truncate)
	add("SEQUENCE BY", clauses.Sequence)
	add("COLUMNS", columnChoice(c.Columns))
	add("STORED AS SCD TYPE", map[bool]string{false: "1", true: "2"}[c.History])
	add("TRACK HISTORY ON", columnChoice(c.Tracked))
	return strings.Join(lines, "\n"), err
}

// columnChoice returns the empty string for all.
func columnChoice(c catalog.ColumnChoice) string {
	if c.Except != nil {
		return "* EXCEPT (" + table.QuoteNames(c.Except, ", ") + ")"
	}
	return table.QuoteNames(c.Only, ", ")
}
