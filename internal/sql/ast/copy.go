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

// CopyInto is COPY INTO. Its Query, if it has one, reads the files as a TableName that is Loading.
type CopyInto struct {
	Table                      Name
	Columns                    []Ident
	Location                   string
	Query                      *Query
	Format                     string
	Files                      []string
	Pattern                    *string
	FormatOptions, CopyOptions []Option
}

func (*CopyInto) statement() {}
func (*CopyFrom) statement() {}
func (*CopyTo) statement()   {}
