package ast

// Use is USE CATALOG or USE [SCHEMA | DATABASE].
type Use struct {
	Kind ObjectKind
	Name Name
}

// Set is SET, or with Reset RESET; an empty Name is RESET ALL. SET x TO DEFAULT has no Values. SET TIME ZONE sets
// "timezone", SET NAMES "client_encoding" and SET SCHEMA "search_path".
type Set struct {
	Name   string
	Values []string // the items of a list, free of quotes
	Local  bool
	Reset  bool
}

// SetDefault is ALTER ROLE or ALTER DATABASE with SET or RESET. Role and Catalog are nil for all of them.
type SetDefault struct {
	Tag     string
	Role    *Ident
	Catalog Name
	Set     Set
	// FromCurrent takes the value that the session has.
	FromCurrent bool
}

// Isolation is an isolation level.
type Isolation uint8

// The isolation levels; the zero value means that none was named.
const (
	ReadUncommitted Isolation = iota + 1
	ReadCommitted
	RepeatableRead
	Serializable
)

// TransactionModes are the options of BEGIN and SET TRANSACTION.
type TransactionModes struct {
	Isolation Isolation
	ReadOnly  *bool
}

// Begin is BEGIN or, with Start, START TRANSACTION.
type Begin struct {
	Modes TransactionModes
	Start bool
}

// SetTransaction is SET TRANSACTION or, with Session, SET SESSION CHARACTERISTICS AS TRANSACTION.
type SetTransaction struct {
	Modes   TransactionModes
	Session bool
}

// Commit is COMMIT or END.
type Commit struct{ Chain bool }

// Rollback is ROLLBACK or ABORT.
type Rollback struct{ Chain bool }

// Savepoint is SAVEPOINT.
type Savepoint struct{ Name Ident }

// RollbackTo is ROLLBACK TO SAVEPOINT.
type RollbackTo struct{ Name Ident }

// Release is RELEASE SAVEPOINT.
type Release struct{ Name Ident }

// CatalogQuery is a query that names pg_catalog, and so is in PostgreSQL's dialect although the session is not.
type CatalogQuery struct{ Query *Query }

// Fulfilled is a statement that asks for what is always so here, such as UNLISTEN.
type Fulfilled struct{ Tag string }

// SetConstraints is SET CONSTRAINTS. It has no names for ALL.
type SetConstraints struct {
	Names    []Name
	Deferred bool
}

// SetSnapshot is SET TRANSACTION SNAPSHOT.
type SetSnapshot struct{ ID string }

func (*SetConstraints) statement() {}
func (*SetSnapshot) statement()    {}

func (*CatalogQuery) statement()   {}
func (*Fulfilled) statement()      {}
func (*Use) statement()            {}
func (*Set) statement()            {}
func (*SetDefault) statement()     {}
func (*Begin) statement()          {}
func (*SetTransaction) statement() {}
func (*Commit) statement()         {}
func (*Rollback) statement()       {}
func (*Savepoint) statement()      {}
func (*RollbackTo) statement()     {}
func (*Release) statement()        {}
