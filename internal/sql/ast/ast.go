// Package ast is the syntax tree that the parser makes and the binder reads. It holds what the user wrote and
// resolves nothing. Nodes are not changed after parsing, so a prepared statement can be bound many times.
package ast

import "strings"

// Dialect decides what the forms mean on which PostgreSQL and Spark clash.
type Dialect uint8

// The dialects.
const (
	Postgres Dialect = iota
	Spark
)

func (d Dialect) String() string {
	if d == Spark {
		return "spark"
	}
	return "postgres"
}

// Pos is the 1-based byte offset of a node in the text that was parsed, or 0.
type Pos int

// Position returns the offset.
func (p Pos) Position() int { return int(p) }

// Ident is a name. The PostgreSQL dialect folds an unquoted one to lower case in Name; Raw keeps its spelling.
type Ident struct {
	Pos
	Name   string
	Raw    string
	Quoted bool
}

// Name is a dotted name of at least one part.
type Name []Ident

// Last returns the part that names the object itself.
func (n Name) Last() Ident { return n[len(n)-1] }

// Parts returns the names of the parts.
func (n Name) Parts() []string {
	parts := make([]string, len(n))
	for i, id := range n {
		parts[i] = id.Name
	}
	return parts
}

func (n Name) String() string { return strings.Join(n.Parts(), ".") }

// Option is a key and its value in TBLPROPERTIES, OPTIONS and the like. The key keeps its case.
type Option struct {
	Pos
	Key, Value string
}
