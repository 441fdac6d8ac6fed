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

// CopyTo is COPY ... TO, of a Table or a Query.
type CopyTo struct {
	Table   Name
	Columns []Ident
	Query   *Query
	Options []CopyOption
	// Location is nil for STDOUT.
	Location *string
	// Directory is set if the statement was written as INSERT OVERWRITE DIRECTORY.
	Directory *Directory
}

// Directory is how INSERT OVERWRITE DIRECTORY is to write its files, in Spark's words.
type Directory struct {
	Local   bool
	Format  string
	Options []Option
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
