package ast

// CreateEnum is CREATE TYPE ... AS ENUM.
type CreateEnum struct {
	Name   Name
	Labels []string
}

// AlterEnum is ALTER TYPE with ADD VALUE or, if To is set, RENAME VALUE.
type AlterEnum struct {
	Name              Name
	Label             string
	Before, After, To *string
	IfNotExists       bool
}

// CreateDomain is CREATE DOMAIN.
type CreateDomain struct {
	Name Name
	// Value has the type, the default and NOT NULL.
	Value ColumnDef
	// Base is that type as written.
	Base   string
	Checks []Constraint
}

// AlterDomain is ALTER DOMAIN. Its action is one that a table could take for a column.
type AlterDomain struct {
	Name   Name
	Action AlterAction
}

// CreateExtension is CREATE EXTENSION.
type CreateExtension struct {
	Name        Ident
	Schema      Name
	IfNotExists bool
}

func (*CreateEnum) statement()      {}
func (*AlterEnum) statement()       {}
func (*CreateDomain) statement()    {}
func (*AlterDomain) statement()     {}
func (*CreateExtension) statement() {}
