package ast

import "deltad/internal/sql/types"

// ObjectKind is a kind of named object. The parser turns DATABASE into a catalog or a schema, by the dialect.
type ObjectKind uint8

// The kinds of object.
const (
	TableObject ObjectKind = iota
	ViewObject
	SchemaObject
	CatalogObject
	ColumnObject
	IndexObject
	SequenceObject
	TypeObject
	DomainObject
	ExtensionObject
	ConstraintObject
	FunctionObject
	ProcedureObject
	RoutineObject
	MaterializedViewObject
	StreamingTableObject
)

func (k ObjectKind) String() string {
	return [...]string{
		"table", "view", "schema", "catalog", "column", "index", "sequence", "type", "domain", "extension", "constraint", "function",
		"procedure", "routine",
		"materialized view", "streaming table",
	}[k]
}

// IsDerived reports whether the kind is a table that queries fill.
func (k ObjectKind) IsDerived() bool { return k == MaterializedViewObject || k == StreamingTableObject }

// CreateNamespace is CREATE CATALOG or CREATE SCHEMA.
type CreateNamespace struct {
	Kind        ObjectKind
	Name        Name
	IfNotExists bool
	Comment     string
	Location    *string
	Owner       *Ident
	RetainHours *int64
	// Database tells that it is PostgreSQL's CREATE DATABASE.
	Database bool
	Contents *SchemaContents
}

// SchemaContents are the statements within CREATE SCHEMA, in the order in which they run.
type SchemaContents struct {
	Sequences []*CreateSequence
	Tables    []*CreateTable
	Views     []*CreateView
	Indexes   []*CreateIndex
	Grants    []*Grant
}

// CreateTable is every form of CREATE TABLE and REPLACE TABLE.
type CreateTable struct {
	Name        Name
	OrReplace   bool
	MustExist   bool // REPLACE TABLE
	IfNotExists bool
	Temporary   bool
	OnCommit    OnCommit
	Columns     []ColumnDef // typed entries of PARTITIONED BY come last
	ColumnNames []Ident     // CREATE TABLE t (a, b) AS
	Constraints []Constraint
	Using       string // lower case; empty when not given
	Comment     *string
	PartitionBy []Ident
	ClusterBy   []Name
	Location    *string
	Properties  []Option // TBLPROPERTIES and OPTIONS
	Storage     []Option // PostgreSQL's WITH (...)
	As          *Query
	NoData      bool
	Like        Name // Spark's LIKE, without brackets
	Clone       *Clone
	Filter      *SetFilter
	// Derived tells that it makes the table of a CreateDerived.
	Derived bool
	// Postgres tells that the statement is in that dialect, and has no clause or type that PostgreSQL lacks.
	Postgres bool
}

// OnCommit is what happens to a temporary table at the end of a transaction.
type OnCommit uint8

// The choices of ON COMMIT.
const (
	PreserveRows OnCommit = iota
	DeleteRows
	DropTable
)

// Clone is the source of CREATE TABLE ... CLONE.
type Clone struct {
	Source  TableName
	Shallow bool
}

// ColumnDef defines a column. Its CHECK, PRIMARY KEY, UNIQUE and REFERENCES join the statement's Constraints.
type ColumnDef struct {
	Name Ident
	Type types.Type
	// SecondDigits is the p of timestamp(p) and its kin.
	SecondDigits *int
	Collation    string
	NotNull      bool
	Comment      *string
	Default      Expr
	Generated    Expr
	// Text is Default or Generated as written.
	Text     string
	Identity *Identity
	Mask     *SetFilter
	// Like, if set, makes the entry stand for the columns of another table.
	Like *LikeTable
}

// LikeTable is PostgreSQL's LIKE in a list of columns, with what it is to include.
type LikeTable struct {
	Source                                                        Name
	Comments, Constraints, Defaults, Generated, Identity, Indexes bool
}

// Identity is GENERATED ... AS IDENTITY, or one of the serial types.
type Identity struct {
	Always, Serial bool
	SequenceOptions
}

// ConstraintKind is a kind of table constraint.
type ConstraintKind uint8

// The kinds of constraint.
const (
	Check ConstraintKind = iota
	PrimaryKey
	Unique
	ForeignKey
)

// KeyAction is what a foreign key asks for when the row that it refers to goes or changes. Empty is NO ACTION.
type KeyAction string

// The other actions.
const (
	KeyRestrict   KeyAction = "RESTRICT"
	KeyCascade    KeyAction = "CASCADE"
	KeySetNull    KeyAction = "SET NULL"
	KeySetDefault KeyAction = "SET DEFAULT"
)

// Constraint is a table constraint.
type Constraint struct {
	Pos
	Name               *Ident
	Kind               ConstraintKind
	Check              Expr
	Text               string  // Check as written
	Columns            []Ident // of a key, or the column on which a CHECK was written
	References         Name
	RefColumns         []Ident
	OnDelete, OnUpdate KeyAction
	// SetColumns are those that ON DELETE sets, if not all.
	SetColumns []Ident
	Include    []Ident
	// Index is the one of USING INDEX.
	Index *Ident
	Timing
	NullsNotDistinct, MatchFull bool
	// Enforced and NotEnforced tell which was said, if either.
	Enforced, NotEnforced bool
	NotValid              bool
}

// Timing says when a key is checked. It is stored.
type Timing struct {
	Deferrable bool `json:"deferrable,omitempty"`
	// Deferred is INITIALLY DEFERRED.
	Deferred bool `json:"deferred,omitempty"`
}

// CreateView is CREATE VIEW and ALTER VIEW ... AS.
type CreateView struct {
	Name        Name
	OrReplace   bool
	MustExist   bool // ALTER VIEW
	IfNotExists bool
	Temporary   bool
	Columns     []ViewColumn
	Comment     string
	Properties  []Option

	Query *Query
	Text  string // the query as written
	// Options are those of PostgreSQL's WITH (...).
	Options []Option
	// Spark tells that Text is in that dialect, whatever the session's.
	Spark bool
}

// ViewColumn names a column of a view.
type ViewColumn struct {
	Name    Ident
	Comment string
}

// Drop is DROP of any kind of object.
type Drop struct {
	Concurrently bool
	Kind         ObjectKind
	Names        []Name
	IfExists     bool
	Cascade      bool
	// Database is PostgreSQL's DROP DATABASE, which takes all that is in it. Force also ends its sessions.
	Database, Force bool
	// Purge deletes files that would be retained.
	Purge bool
	// External refuses all but an external table. It has no syntax.
	External bool
}

// SetLocation is ALTER TABLE ... SET LOCATION.
type SetLocation struct {
	Table    Name
	IfExists bool
	Location string
}

// Rename is ALTER ... RENAME TO.
type Rename struct {
	Kind     ObjectKind
	Name, To Name
	IfExists bool
}

// Comment is COMMENT ON; NULL is the empty text. The name of a column or a constraint follows that of its table.
type Comment struct {
	Kind ObjectKind
	Name Name
	Text string
}

// AlterTable is ALTER TABLE. Its actions make one commit.
type AlterTable struct {
	// Kind is what the statement calls the table.
	Kind     ObjectKind
	Table    Name
	IfExists bool
	Actions  []AlterAction
}

// AlterAction is one change in ALTER TABLE.
type AlterAction interface{ alterAction() }

// Placement is FIRST or AFTER name; its zero value is last.
type Placement struct {
	First bool
	After *Ident
}

// AddColumn adds a column, or a field to the struct at Parent.
type AddColumn struct {
	Parent      Name
	Column      ColumnDef
	Placement   Placement
	IfNotExists bool
	// Constraints are those written on the column. IfNotExists skips them with it.
	Constraints []Constraint
}

// DropColumn is DROP COLUMN.
type DropColumn struct {
	Column            Name
	IfExists, Cascade bool
}

// RenameColumn is RENAME COLUMN.
type RenameColumn struct {
	Column Name
	To     Ident
}

// AlterColumn is ALTER COLUMN or CHANGE COLUMN; the fields that are set say what changes.
type AlterColumn struct {
	Column       Name
	Type         *types.Type
	SecondDigits *int // of Type
	Collation    string
	Using        Expr
	Comment      *string
	NotNull      *bool
	SetDefault   Expr
	DefaultText  string // SetDefault as written
	DropDefault  bool
	Placement    *Placement
	SyncIdentity bool
	AddIdentity  *Identity
	// Always and Sequence change an identity.
	Always   *bool
	Sequence *SequenceOptions
	// IfExists goes with these.
	DropIdentity, DropExpression, IfExists bool
}

// AddConstraint is ADD CONSTRAINT.
type AddConstraint struct{ Constraint Constraint }

// DropConstraint is DROP CONSTRAINT or DROP PRIMARY KEY.
type DropConstraint struct {
	Name              Ident
	PrimaryKey        bool
	IfExists, Cascade bool
}

// RenameConstraint is RENAME CONSTRAINT.
type RenameConstraint struct{ Name, To Ident }

// AlterConstraint is ALTER CONSTRAINT.
type AlterConstraint struct {
	Name Ident
	Timing
}

// Tuning is an action that changes only how PostgreSQL stores a table or plans for it.
type Tuning struct{ What string }

func (*RenameConstraint) alterAction() {}
func (*AlterConstraint) alterAction()  {}
func (*SwitchTriggers) alterAction()   {}
func (*Tuning) alterAction()           {}

// ValidateConstraint is VALIDATE CONSTRAINT.
type ValidateConstraint struct{ Name Ident }

// ClusterBy is CLUSTER BY; no columns is NONE.
type ClusterBy struct{ Columns []Name }

func (*ClusterBy) alterAction() {}

// SetProperties is SET TBLPROPERTIES.
type SetProperties struct{ Properties []Option }

// UnsetProperties is UNSET TBLPROPERTIES.
type UnsetProperties struct {
	Keys     []string
	IfExists bool
}

// DropFeature is DROP FEATURE.
type DropFeature struct {
	Name            Ident
	TruncateHistory bool
}

// SettleReplaced is APPLY REPLACED COMMIT or DISCARD REPLACED COMMIT.
type SettleReplaced struct{ Apply bool }

func (*CreateNamespace) statement() {}
func (*CreateTable) statement()     {}
func (*CreateView) statement()      {}
func (*Drop) statement()            {}
func (*SetLocation) statement()     {}
func (*Rename) statement()          {}
func (*Comment) statement()         {}
func (*AlterTable) statement()      {}

func (*AddColumn) alterAction()          {}
func (*DropColumn) alterAction()         {}
func (*RenameColumn) alterAction()       {}
func (*AlterColumn) alterAction()        {}
func (*AddConstraint) alterAction()      {}
func (*DropConstraint) alterAction()     {}
func (*ValidateConstraint) alterAction() {}
func (*SetProperties) alterAction()      {}
func (*UnsetProperties) alterAction()    {}
func (*DropFeature) alterAction()        {}
func (*SettleReplaced) alterAction()     {}

// CreateIndex is CREATE INDEX.
type CreateIndex struct {
	Name      *Ident
	Table     Name
	Method    string
	Elements  []IndexElement
	Include   []Ident
	Storage   []Option
	Where     Expr
	WhereText string // Where as written

	Unique, NullsNotDistinct, IfNotExists, Concurrently bool
}

// IndexElement is a column or an expression of an index.
type IndexElement struct {
	Expr Expr
	// These are as written.
	Text, Collation, Class string
	Descending, NullsFirst bool
}

// TuneIndex is ALTER INDEX with SET or RESET.
type TuneIndex struct {
	Tuning
	Index    Name
	IfExists bool
}

func (*TuneIndex) statement() {}

// Analyze is ANALYZE.
type Analyze struct{ Tables []Name }

// Cache is CACHE, UNCACHE, CLEAR CACHE or REFRESH. Of reads what the statement needs to exist, if anything.
type Cache struct {
	Tag string
	Of  *Query
}

// Lock is LOCK TABLE.
type Lock struct {
	Tables []Name
	Mode   TableLock
	Wait   LockWait
}

// TableLock groups the modes of LOCK TABLE by the writers that they keep out.
type TableLock uint8

// The groups.
const (
	// LockExclusive is every mode that keeps out all writers and others like it.
	LockExclusive TableLock = iota
	LockShare
	// LockRows is the modes that let others change rows.
	LockRows
	LockAccessShare
)

func (*Cache) statement()       {}
func (*CreateIndex) statement() {}
func (*Analyze) statement()     {}
func (*Lock) statement()        {}
