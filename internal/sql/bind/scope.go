package bind

import (
	"slices"
	"strings"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Scope is the tables and columns that an expression can name. A nil Scope has none.
type Scope struct {
	tables []table
	// columns are those that need no qualifier. They differ from the tables' after USING.
	columns []*plan.Column
}

type table struct {
	// names are the dotted names whose endings qualify its columns: as the catalog has it, and as it was written.
	names   [][]string
	columns []*plan.Column
	key     []*plan.Column
	hidden  Hidden
	// scalar marks a function whose row is its one value.
	scalar bool
	// present is set if an outer join may find no row of the table. It is NULL just then.
	present *plan.Column
}

// NewScope returns the scope of one relation. The column names of alias, which may be nil, replace those of r.
func NewScope(r Relation, alias *ast.Alias) *Scope {
	name := r.Name
	if alias != nil {
		if alias.Name.Name != "" {
			name = []string{alias.Name.Name}
		}
		for i := range min(len(alias.Columns), len(r.Columns)) {
			r.Columns[i].Name = alias.Columns[i].Name
		}
	}
	t := table{names: [][]string{name}, columns: r.Columns, key: r.Key, hidden: r.Hidden}
	return &Scope{tables: []table{t}, columns: r.Columns}
}

// Join returns the scope of both.
func (s *Scope) Join(t *Scope) *Scope {
	if s == nil {
		return t
	}
	if t == nil {
		return s
	}
	return &Scope{tables: slices.Concat(s.tables, t.tables), columns: slices.Concat(s.columns, t.columns)}
}

// Columns returns what * stands for.
func (s *Scope) Columns() []*plan.Column {
	if s == nil {
		return nil
	}
	return s.columns
}

func (t table) name() string {
	if name := t.names[0]; len(name) > 0 {
		return name[len(name)-1]
	}
	return ""
}

func (t table) is(qualifier []string) bool {
	return slices.ContainsFunc(t.names, func(name []string) bool {
		return len(name) >= len(qualifier) && slices.EqualFunc(name[len(name)-len(qualifier):], qualifier, strings.EqualFold)
	})
}

// table finds the table that a qualifier names, or nil.
func (s *Scope) table(qualifier ast.Name) (*table, error) {
	if s == nil {
		return nil, nil
	}
	parts := qualifier.Parts()
	tables := slices.DeleteFunc(slices.Clone(s.tables), func(t table) bool { return !t.is(parts) })
	switch found := plan.Find(tables, qualifier.Last().Name, table.name); {
	case len(found) > 1:
		return nil, errorAt(qualifier[0], sqlerr.AmbiguousAlias, `table reference "%s" is ambiguous`, qualifier)
	case len(found) == 1:
		return &tables[found[0]], nil
	case len(tables) > 0:
		return &tables[0], nil
	}
	return nil, nil
}

// label is a column's name with its table's, as errors give it.
func (s *Scope) label(c *plan.Column) string {
	for _, t := range s.tables {
		if t.name() != "" && slices.Contains(t.columns, c) {
			return t.name() + "." + c.Name
		}
	}
	return c.Name
}

func columnName(c *plan.Column) string { return c.Name }

// findColumn returns the column of a name, or nil.
func findColumn(columns []*plan.Column, name ast.Ident) (*plan.Column, error) {
	switch found := plan.Find(columns, name.Name, columnName); len(found) {
	case 0:
		return nil, nil
	case 1:
		return columns[found[0]], nil
	}
	return nil, sqlerr.New(sqlerr.AmbiguousColumn, `column reference "%s" is ambiguous`, name.Name)
}

// findOrHidden is findColumn, which falls back on the hidden columns of some tables.
func findOrHidden(columns []*plan.Column, name ast.Ident, tables ...table) (*plan.Column, error) {
	if c, err := findColumn(columns, name); c != nil || err != nil {
		return c, err
	}
	var hidden []*plan.Column
	for _, t := range tables {
		if c := t.hidden.Find(name.Name); c != nil {
			hidden = append(hidden, c)
		}
	}
	return findColumn(hidden, name)
}

// resolve finds the column that a dotted name starts with, and returns the parts left over, which are its fields.
// The longest qualifier wins. With no column, qualified tells that the name does start with one of the tables.
func (s *Scope) resolve(name ast.Name) (c *plan.Column, fields ast.Name, qualified bool, err error) {
	for n := len(name) - 1; n > 0; n-- {
		t, err := s.table(name[:n])
		if err != nil {
			return nil, nil, false, err
		}
		if t != nil {
			qualified = true
			if c, err := findOrHidden(t.columns, name[n], *t); c != nil || err != nil {
				return c, name[n+1:], true, err
			}
		}
	}
	if s != nil {
		c, err = findOrHidden(s.columns, name[0], s.tables...)
	}
	return c, name[1:], qualified, err
}

// origin is where a reference to a column was written, and the site whose scope had the column.
type origin struct {
	ast.Pos
	site *site
}

func (s *site) ref(c *plan.Column, where ast.Pos) *plan.Ref {
	s.noteRead(c)
	ref := &plan.Ref{Column: c}
	s.origins[ref] = origin{where, s}
	return ref
}

func (b *Binder) noteRead(columns ...*plan.Column) {
	b.env.Usage.count(1, columns...)
	for i := 0; b.env.Read != nil && i < len(columns); i++ {
		b.env.Read(columns[i])
	}
}

// column binds a dotted name. It also returns the name of what it found, as that is spelled.
func (s *site) column(e *ast.ColumnRef) (plan.Expr, string, error) {
	found, name, fields, err := s.lookUp(e)
	for i := 0; i < len(fields) && err == nil; i++ {
		found, name, err = s.field(found, fields[i])
	}
	return found, name, locate(err, e)
}

func (s *site) lookUp(e *ast.ColumnRef) (found plan.Expr, name string, fields ast.Name, err error) {
	if e.Variable != nil {
		return s.programVariable(e)
	}
	first := e.Name[0].Name
	for _, local := range slices.Backward(s.locals) {
		if strings.EqualFold(local.Name, first) {
			return &plan.Ref{Column: local}, local.Name, e.Name[1:], nil
		}
	}
	for level := s; level != nil; level = level.outer {
		c, fields, qualified, err := level.scope.resolve(e.Name)
		switch {
		case err != nil:
			return nil, "", nil, err
		case c != nil && len(e.Name) == 1 && level == s && s.prefersAlias(c):
			found, err = s.selection.alias(e.Name[0])
			return found, first, nil, err
		case c != nil:
			s.env.Usage.noteReference(e.Name[:len(e.Name)-len(fields)], c, level.scope)
			return level.ref(c, e.Pos), c.Name, fields, nil
		case qualified:
			return nil, "", nil, s.unknownColumn(e.Name)
		}
	}
	if found, name, fields := s.invoked.argument(e.Name); found != nil {
		return found, name, fields, nil
	}
	if s.allowed&aliases != 0 {
		if found, err := s.selection.alias(e.Name[0]); found != nil || err != nil {
			return found, first, e.Name[1:], err
		}
	}
	if found, name, fields, err := s.implied(e); found != nil || err != nil {
		return found, name, fields, err
	}
	if len(e.Name) > 1 {
		return nil, "", nil, missingTable(e.Name[:len(e.Name)-1])
	}
	if row, err := s.wholeRow(e.Name, e.Pos); row != nil || err != nil {
		return row, first, nil, err
	}
	return nil, "", nil, s.unknownColumn(e.Name)
}

func missingTable(name ast.Name) error {
	err := sqlerr.New(sqlerr.UndefinedTable, `missing FROM-clause entry for table "%s"`, name.Last().Name).At(name[0].Position())
	if strings.EqualFold(name.Last().Name, MetadataColumn) {
		err.Hint = "Only read_files, the files of COPY INTO and tables with row tracking have the column _metadata."
	}
	return err
}

// field reads a field of a struct, of each struct in an array, or the value of a key in a map.
func (s *site) field(e plan.Expr, name ast.Ident) (plan.Expr, string, error) {
	switch t := e.Type(); t.Kind {
	case types.Struct:
		i := plan.FieldIndex(t, name.Name)
		if i < 0 {
			return nil, "", errorAt(name, sqlerr.UndefinedColumn, `column "%s" not found in data type %s`, name.Name, t.Name())
		}
		return &plan.Field{Operand: e, Index: i}, t.Fields[i].Name, nil
	case types.Map:
		value, err := s.Call("[]", e, &plan.Const{Value: types.TextValue(name.Raw)})
		return value, name.Name, err
	case types.Array:
		elem := &plan.Column{Name: "x", Type: *t.Elem}
		body, found, err := s.field(&plan.Ref{Column: elem}, name)
		if err == nil {
			e, err = s.Call("transform", e, &plan.Lambda{Params: []*plan.Column{elem}, Body: body})
		}
		return e, found, err
	default:
		return nil, "", errorAt(name, sqlerr.WrongObjectType,
			"column notation .%s applied to type %s, which is not a composite type", name.Name, t.Name())
	}
}
