package ast

import "deltad/internal/sql/types"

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

// CreateComposite is CREATE TYPE ... AS (fields).
type CreateComposite struct {
	Name   Name
	Fields []CompositeField
}

// CompositeField is a field of a composite type. Text is its type as written.
type CompositeField struct {
	Name Ident
	Type types.Type
	Text string
}

func (*CreateComposite) statement() {}
