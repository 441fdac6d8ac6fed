package bind

import (
	"slices"

	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
)

// Usage is what a query rests on in its tables, so that a view can be kept as it is when they change.
type Usage struct {
	// Reads counts the references to each column. A whole row is none, since it changes with its table.
	Reads map[*plan.Column]int
	// Stars has the names of the columns that each star of a select list stands for.
	Stars map[*ast.Star][]string
	// Keys has a column of each primary key that lets a GROUP BY leave other columns out.
	Keys []*plan.Column
	// References has each place where the text names a column.
	References []Reference
}

// Reference is the name of a column, without those of its fields. Table is what its scope calls the table that has it.
type Reference struct {
	Name   ast.Name
	Column *plan.Column
	Table  string
}

func (u *Usage) noteReference(name ast.Name, c *plan.Column, scope *Scope) {
	for i := 0; u != nil && i < len(scope.tables); i++ {
		if t := scope.tables[i]; slices.Contains(t.columns, c) {
			u.References = append(u.References, Reference{name, c, t.name()})
		}
	}
}

// NewUsage returns an empty one.
func NewUsage() *Usage { return &Usage{Reads: map[*plan.Column]int{}, Stars: map[*ast.Star][]string{}} }

func (u *Usage) count(n int, columns ...*plan.Column) {
	for i := 0; u != nil && i < len(columns); i++ {
		u.Reads[columns[i]] += n
	}
}

func (u *Usage) noteStar(e ast.Expr, items []item) {
	if star, ok := e.(*ast.Star); ok && u != nil && star.Of == nil && star.Except == nil {
		u.Stars[star] = nil
		for _, i := range items {
			u.Stars[star] = append(u.Stars[star], i.name)
		}
	}
}
