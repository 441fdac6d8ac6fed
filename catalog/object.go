// Package catalog keeps the names of a warehouse: catalogs, schemas, what is in them, and the roles with their rights.
//
// It is a checkpointed log of numbered records, written with put-if-absent, so several servers can share it.
// A table's columns and properties are not here but in its Delta log. Everything is safe for concurrent use.
package catalog

import (
	"fmt"
	"time"
)

// The names that every new warehouse, and every new catalog, starts with.
const (
	DefaultCatalog = "workspace"
	DefaultSchema  = "default"
)

// ID identifies an object for as long as it exists, across renames. It is at least 16384 and below 2^31, so it can serve as an OID.
type ID uint32

// Root is the parent of all catalogs.
const Root ID = 0

// Kind is the kind of an Object.
type Kind string

// The kinds of Object. Tables, views, sequences and types share the names of their schema.
const (
	KindCatalog   Kind = "catalog"
	KindSchema    Kind = "schema"
	KindTable     Kind = "table"
	KindView      Kind = "view"
	KindSequence  Kind = "sequence"
	KindType      Kind = "type"
	KindExtension Kind = "extension"
)

// Object is a catalog, a schema or something in one. Objects that come from a State are shared and must not be changed.
type Object struct {
	ID         ID                `json:"id"`
	Parent     ID                `json:"parent"`
	Kind       Kind              `json:"kind"`
	Name       string            `json:"name"`
	Comment    string            `json:"comment,omitempty"`
	Owner      string            `json:"owner,omitempty"`
	Created    time.Time         `json:"created"`
	Properties map[string]string `json:"properties,omitempty"`
	// Location, of a schema, is the folder in which its new tables are made as external ones.
	Location string `json:"location,omitempty"`
	// RetainHours, of a catalog or schema, is changed by SetRetention and read through State.Retention.
	RetainHours *int64 `json:"retainHours,omitempty"`
	// Optimized is changed by SetOptimization, and read through State.Optimization.
	Optimized *bool `json:"optimized,omitempty"`
	// Jobs, of a catalog, are changed by SetJob. LastJob is the highest ID that one has had.
	Jobs    []Job `json:"jobs,omitempty"`
	LastJob int64 `json:"lastJob,omitempty"`
	// Grants and Entries are read through Granted and AllGrants, and changed by Grant.
	Grants        map[string]Privileges `json:"grants,omitempty"`
	Entries       []Entry               `json:"entries,omitempty"`
	DefaultGrants []DefaultGrant        `json:"defaultGrants,omitempty"`
	// Needs is changed by SetNeeds, and read backwards by State.Dependents.
	Needs []ID `json:"needs,omitempty"`

	// Security, of a table, is changed by SetSecurity.
	Security *Security `json:"security,omitempty"`
	// Triggers, of a table or view, are in the order of their names. SetTrigger changes them.
	Triggers []Trigger `json:"triggers,omitempty"`

	// Derived is set for a table that its flows fill.
	Derived  *Derived  `json:"derived,omitempty"`
	Table    *Table    `json:"table,omitempty"`
	View     *View     `json:"view,omitempty"`
	Sequence *Sequence `json:"sequence,omitempty"`
	Routine  *Routine  `json:"routine,omitempty"`
	Type     *Type     `json:"type,omitempty"`
}

// Table says where a table is.
type Table struct {
	// Location is a whole location. A managed table's must lie in the warehouse: see Catalog.NewTableLocation.
	Location string `json:"location"`
	Managed  bool   `json:"managed,omitempty"`
	// Temporary marks a table that is only ever staged, and lies outside the warehouse.
	Temporary bool `json:"-"`
	// ClonedFrom lists the locations of the tables whose files this shallow clone reads.
	ClonedFrom []string `json:"clonedFrom,omitempty"`
	// Moved maps the earlier locations of external sources, which the clone's log may name, to their present ones.
	Moved map[string]string `json:"moved,omitempty"`
	// Indexes is in the order of their names, which they share with the tables and views of the schema. SetIndex changes it.
	Indexes []Index `json:"indexes,omitempty"`
}

// View is the definition of a view, with the settings that it was created under.
type View struct {
	SQL        string       `json:"sql"`
	Dialect    string       `json:"dialect"`
	Catalog    string       `json:"catalog"`
	SearchPath []string     `json:"searchPath,omitempty"`
	Columns    []ViewColumn `json:"columns,omitempty"`
	// SparkNames tells that outputs without an alias have Spark's names. In older views they have PostgreSQL's.
	SparkNames bool `json:"sparkNames,omitempty"`
	// Invoker makes it read with its reader's rights, and Barrier makes it one for every reader.
	Invoker bool `json:"invoker,omitempty"`
	Barrier bool `json:"barrier,omitempty"`
	// Reads lists the tables and views that the SQL names.
	Reads []ID `json:"reads,omitempty"`
	// Grouped lists those whose primary key it needs for a GROUP BY.
	Grouped []ID  `json:"grouped,omitempty"`
	Flow    *Flow `json:"flow,omitempty"`
	// Check is local or cascaded if rows that are written through the view must be among its own.
	Check string `json:"check,omitempty"`
}

// ViewColumn is a column of a view.
type ViewColumn struct {
	Name string `json:"name"`
	// Source is the name that the query itself gives the column.
	Source  string `json:"source,omitempty"`
	Comment string `json:"comment,omitempty"`
	// Default is for writes through the view, in PostgreSQL's dialect.
	Default string `json:"default,omitempty"`
}

// HasDefault reports whether the column has one of its own.
func (c ViewColumn) HasDefault() bool { return c.Default != "" }

// ErrorKind says what went wrong. It is itself an error, so errors.Is(err, ErrExists) works.
type ErrorKind string

func (k ErrorKind) Error() string { return string(k) }

// The kinds of Error. Failures of the store pass through, objectstore.ErrOutcomeUnknown among them.
const (
	ErrExists   ErrorKind = "already exists"
	ErrNotFound ErrorKind = "not found"
	ErrNotEmpty ErrorKind = "not empty"
	// ErrNeeded refuses to drop what another object needs.
	ErrNeeded ErrorKind = "has dependents"
	// ErrHasClones refuses to drop a table that a shallow clone reads.
	ErrHasClones ErrorKind = "has shallow clones"
	// ErrOverlap refuses a table's location that holds, or lies in, another table's.
	ErrOverlap ErrorKind = "locations overlap"
	ErrInvalid ErrorKind = "invalid change"
	// ErrOwns refuses to drop a role that owns something.
	ErrOwns ErrorKind = "owns objects"
	// ErrNoAdmin refuses a change after which there are roles, but no admin who can log in.
	ErrNoAdmin ErrorKind = "no admin"
	// ErrMoved refuses to advance a sequence from where it no longer stands, and fails an Expect.
	ErrMoved ErrorKind = "has moved"
	// ErrDecided refuses a second decision on one transaction.
	ErrDecided ErrorKind = "already decided"
	// ErrLost says that a warehouse has tables, but no catalog or an older one than it had.
	ErrLost ErrorKind = "lost catalog"
	// ErrTrimmed says that the records after an old state have been deleted.
	ErrTrimmed     ErrorKind = "records are deleted"
	ErrCorrupt     ErrorKind = "damaged catalog"
	ErrNewerFormat ErrorKind = "catalog has a newer format"
)

// Error is a refused change or an unreadable catalog.
type Error struct {
	Kind ErrorKind
	// Object is the kind of object that the error is about, if that is known.
	Object  Kind
	Message string
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Kind }

func newError(kind ErrorKind, object Kind, format string, args ...any) error {
	return &Error{Kind: kind, Object: object, Message: fmt.Sprintf(format, args...)}
}
