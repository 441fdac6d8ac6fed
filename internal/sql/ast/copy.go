package ast

// CopyOption is an option of COPY. Its name is in lower case. It has a Value, a list of Columns, a star, or nothing.
type CopyOption struct {
	Pos
	Name    string
	Value   *string
	Columns []Ident
	Star    bool
}

// CopyFrom is COPY ... FROM STDIN.
type CopyFrom struct {
	Table   Name
	Columns []Ident
	Options []CopyOption
	Where   Expr
}

// CopyTo is COPY ... TO STDOUT, of a Table or a Query.
type CopyTo struct {
	Table   Name
	Columns []Ident
	Query   *Query
	Options []CopyOption
}

func (*CopyFrom) statement() {}
func (*CopyTo) statement()   {}
