package catalog

import (
	"slices"
	"strings"
	"time"
)

// A derived table has parts, which are its children and have no name that a statement could use. Each of its flows is
// a view, so that it reads with its owner's rights and follows what it reads. What a flow must remember is in tables.

// Derived is the definition of a materialized view or a streaming table, but for its flows.
type Derived struct {
	Streaming bool `json:"streaming,omitempty"`
	// Declared tells that the statement gave the columns their types. Otherwise they follow the queries.
	Declared bool `json:"declared,omitempty"`
	// Unpopulated is set by WITH NO DATA.
	Unpopulated bool `json:"unpopulated,omitempty"`
	// Zone is the time zone of the session that defined it.
	Zone         string        `json:"zone"`
	Expectations []Expectation `json:"expectations,omitempty"`
	Schedule     *Schedule     `json:"schedule,omitempty"`
}

// Expectation is a condition that the rows of a derived table should meet.
type Expectation struct {
	Name    string `json:"name"`
	SQL     string `json:"sql"`
	Dialect string `json:"dialect"`
	// OnViolation is DROP ROW, FAIL UPDATE or empty.
	OnViolation string `json:"onViolation,omitempty"`
}

// Schedule says when a derived table is refreshed.
type Schedule struct {
	// Every is the period, or with OnUpdate the least time between refreshes.
	Every    time.Duration `json:"every,omitempty"`
	OnUpdate bool          `json:"onUpdate,omitempty"`
	// Cron is in Quartz's form, for the clocks of Zone.
	Cron string `json:"cron,omitempty"`
	Zone string `json:"zone,omitempty"`
	// Since is when it was set.
	Since time.Time `json:"since"`
}

// OwnFlow is the name of the flow that a statement gives none.
const OwnFlow = "default"

// Flow marks a view whose rows go into the table that is its parent.
type Flow struct {
	// Streams tells that its columns are whatever its query has at the time.
	Streams bool `json:"streams,omitempty"`
	// Once tells that it runs only in its first refresh, and in a full one.
	Once bool `json:"once,omitempty"`
	// Changes is set if its rows are events that change those of the table.
	Changes *Changes `json:"changes,omitempty"`
}

// Changes is the clauses of AUTO CDC that name columns. The others are in the flow's query.
type Changes struct {
	Keys []string `json:"keys"`
	// History is SCD TYPE 2.
	History bool `json:"history,omitempty"`
	// Columns are those that go into the table, and Tracked those whose change starts a new version of a row.
	Columns ColumnChoice `json:"columns,omitzero"`
	Tracked ColumnChoice `json:"tracked,omitzero"`
	// IgnoreNulls, if set, has the columns in which NULL means no change.
	IgnoreNulls *ColumnChoice `json:"ignoreNulls,omitempty"`
}

// ColumnChoice is a list of columns, or all but some. Its zero value is all.
type ColumnChoice struct {
	Only   []string `json:"only,omitempty"`
	Except []string `json:"except,omitempty"`
}

// Has reports whether a column is chosen.
func (c ColumnChoice) Has(column string) bool {
	is := func(name string) bool { return strings.EqualFold(name, column) }
	return (c.Only == nil || slices.ContainsFunc(c.Only, is)) && !slices.ContainsFunc(c.Except, is)
}

// IsMaterializedView reports whether an object, which may be nil, is one.
func (o *Object) IsMaterializedView() bool {
	return o != nil && o.Derived != nil && !o.Derived.Streaming
}

// Noun is what users call the object's kind.
func (o *Object) Noun() string {
	switch {
	case o.Routine != nil:
		return o.Routine.Noun()
	case o.Derived == nil:
		return string(o.Kind)
	case o.Derived.Streaming:
		return "streaming table"
	}
	return "materialized view"
}

// IsPart reports whether an object is a flow or a state table.
func (s *State) IsPart(o *Object) bool { return s.Whole(o) != o }

// Whole returns the derived table that an object is a part of, or else the object.
func (s *State) Whole(o *Object) *Object {
	if parent := s.Get(o.Parent); parent != nil && parent.Table != nil {
		return parent
	}
	return o
}

// Flows returns those of a derived table, in the order of their names.
func (s *State) Flows(table ID) []*Object {
	return slices.DeleteFunc(s.Children(table), func(o *Object) bool { return o.View == nil })
}

// StateTables returns those of a derived table.
func (s *State) StateTables(table ID) []*Object {
	return slices.DeleteFunc(s.Children(table), func(o *Object) bool { return o.Table == nil })
}

// Upstream returns the tables that the flows of a derived table, or a view, read by name, also through views.
func (s *State) Upstream(id ID) (tables []*Object) {
	seen := map[ID]bool{}
	views := s.Flows(id)
	if o := s.Get(id); o != nil && o.View != nil {
		views = append(views, o)
	}
	for i := 0; i < len(views); i++ {
		for _, read := range views[i].View.Reads {
			switch o := s.Get(read); {
			case o == nil || seen[read]:
			case o.View != nil:
				views = append(views, o)
			case o.Table != nil:
				tables = append(tables, o)
			}
			seen[read] = true
		}
	}
	return tables
}
