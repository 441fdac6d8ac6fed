package catalog

import (
	"cmp"
	"slices"
	"strings"
)

// Index is an index that is not unique. Only its definition is stored. Other engines may change the table's columns, so
// it counts only while the table has those that it names.
type Index struct {
	Name string `json:"name"`
	// Columns is Form.Leading.
	Columns []string  `json:"columns,omitempty"`
	Form    IndexForm `json:"form"`
	Comment string    `json:"comment,omitempty"`
}

// IndexForm is what an index, unique or not, is made of.
type IndexForm struct {
	// Method is empty for btree.
	Method  string      `json:"method,omitempty"`
	Parts   []IndexPart `json:"parts"`
	Include []string    `json:"include,omitempty"`
	// Where picks the rows of a partial index.
	Where *IndexExpr `json:"where,omitempty"`
	// Storage is the parameters of WITH, each as name=value.
	Storage []string `json:"storage,omitempty"`
}

// IndexPart is a column or else an expression.
type IndexPart struct {
	Column     string     `json:"column,omitempty"`
	Expr       *IndexExpr `json:"expr,omitempty"`
	Collation  string     `json:"collation,omitempty"`
	Class      string     `json:"class,omitempty"`
	Descending bool       `json:"descending,omitempty"`
	NullsFirst bool       `json:"nullsFirst,omitempty"`
}

// IndexExpr is an expression over a table's columns.
type IndexExpr struct {
	SQL string `json:"sql"`
	// Spark tells that SQL is in that dialect, and not PostgreSQL's.
	Spark bool `json:"spark,omitempty"`
	// Zone is that of its constant instants, where they need one and it is not UTC.
	Zone  string   `json:"zone,omitempty"`
	Reads []string `json:"reads,omitempty"`
	// Routines are the users' functions that it calls.
	Routines []ID `json:"routines,omitempty"`
}

// Leading returns the columns that come before the first expression.
func (f IndexForm) Leading() (columns []string) {
	for _, part := range f.Parts {
		if part.Expr != nil {
			break
		}
		columns = append(columns, part.Column)
	}
	return columns
}

// All returns the parts, and then the included columns.
func (f IndexForm) All() []IndexPart {
	all := slices.Clone(f.Parts)
	for _, column := range f.Include {
		all = append(all, IndexPart{Column: column})
	}
	return all
}

// Exprs returns the expressions among the parts, and then the predicate.
func (f IndexForm) Exprs() (exprs []*IndexExpr) {
	for _, part := range f.Parts {
		if part.Expr != nil {
			exprs = append(exprs, part.Expr)
		}
	}
	if f.Where != nil {
		exprs = append(exprs, f.Where)
	}
	return exprs
}

// Reads returns the columns that decide a row's entry, some perhaps twice.
func (f IndexForm) Reads() (columns []string) {
	for _, part := range f.Parts {
		if part.Expr == nil {
			columns = append(columns, part.Column)
		}
	}
	for _, e := range f.Exprs() {
		columns = append(columns, e.Reads...)
	}
	return columns
}

// Routines returns the users' functions that the expressions call.
func (f IndexForm) Routines() (ids []ID) {
	for _, e := range f.Exprs() {
		ids = append(ids, e.Routines...)
	}
	return ids
}

// Needs returns the columns without which the index cannot be.
func (f IndexForm) Needs() []string { return append(f.Reads(), f.Include...) }

// SetIndex takes the index named Old, if any, from a table, and gives it New, if any.
type SetIndex struct {
	Table ID     `json:"table"`
	Old   string `json:"old,omitempty"`
	New   *Index `json:"new,omitempty"`
}

func (c SetIndex) stored() storedChange { return storedChange{SetIndex: &c} }

func (c SetIndex) apply(s *State) error {
	old, err := s.existing(c.Table)
	if err != nil {
		return err
	}
	if old.Table == nil {
		return newError(ErrInvalid, old.Kind, "%q is not a table", s.fullName(old))
	}
	o, entry := *old, *old.Table
	o.Table = &entry
	entry.Indexes = slices.DeleteFunc(slices.Clone(entry.Indexes), func(i Index) bool { return i.Name == c.Old })
	if c.Old != "" && len(entry.Indexes) == len(old.Table.Indexes) {
		return newError(ErrNotFound, KindTable, "index %q does not exist: it may have been dropped meanwhile", c.Old)
	}
	s.put(&o)
	if c.New == nil {
		return nil
	}
	if err := s.checkFree(o.Parent, c.New.Name); err != nil {
		return err
	}
	entry.Indexes = append(entry.Indexes, Index{Name: c.New.Name, Columns: c.New.Form.Leading(), Form: c.New.Form, Comment: c.New.Comment})
	slices.SortFunc(entry.Indexes, func(a, b Index) int { return cmp.Compare(a.Name, b.Name) })
	s.put(&o)
	return nil
}

// LookupIndex returns the index with a name in a schema, ignoring case, and its table, or nils.
func (s *State) LookupIndex(schema ID, name string) (*Object, *Index) {
	for o := range withPrefix(s.links, indexed+nameKey(schema, name)+keyEnd) {
		if i := slices.IndexFunc(o.Table.Indexes, func(i Index) bool { return strings.EqualFold(i.Name, name) }); i >= 0 {
			return o, &o.Table.Indexes[i]
		}
	}
	return nil, nil
}

func (t *Table) indexes() []Index {
	if t == nil {
		return nil
	}
	return t.Indexes
}

func indexExists(name string) error {
	return newError(ErrExists, KindTable, "relation %q already exists", name)
}
