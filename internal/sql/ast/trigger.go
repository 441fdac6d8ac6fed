package ast

// Events is a set of the operations that fire a trigger. The values are stored, and are the bits of pg_trigger.tgtype.
type Events uint8

// The events.
const (
	OnInsert Events = 4 << iota
	OnDelete
	OnUpdate
	OnTruncate
)

// Each returns the events of the set, in the order in which PostgreSQL shows them.
func (e Events) Each() (each []Events) {
	for one := OnInsert; one <= OnTruncate; one <<= 1 {
		if e&one != 0 {
			each = append(each, one)
		}
	}
	return each
}

// String is the name of a single event.
func (e Events) String() string {
	switch e {
	case OnInsert:
		return "INSERT"
	case OnDelete:
		return "DELETE"
	case OnUpdate:
		return "UPDATE"
	default:
		return "TRUNCATE"
	}
}

// TriggerTime says when a trigger fires.
type TriggerTime string

// The times.
const (
	Before    TriggerTime = "BEFORE"
	After     TriggerTime = "AFTER"
	InsteadOf TriggerTime = "INSTEAD OF"
)

// The sessions for which a trigger is enabled, by the letters of pg_trigger.
const (
	EnabledOrigin  = "O"
	EnabledReplica = "R"
	EnabledAlways  = "A"
	Disabled       = "D"
)

// Firing is the part of a trigger's definition that names no other object. It is stored.
type Firing struct {
	Time    TriggerTime `json:"time"`
	Events  Events      `json:"events"`
	EachRow bool        `json:"eachRow,omitempty"`
	Args    []string    `json:"args,omitempty"`
	// OldTable and NewTable name its transition tables.
	OldTable   string `json:"oldTable,omitempty"`
	NewTable   string `json:"newTable,omitempty"`
	Constraint bool   `json:"constraint,omitempty"`
	Timing
}

// Level is ROW or STATEMENT.
func (f *Firing) Level() string {
	if f.EachRow {
		return "ROW"
	}
	return "STATEMENT"
}

// CreateTrigger is CREATE TRIGGER.
type CreateTrigger struct {
	Firing
	Name            Ident
	Table, Function Name
	OrReplace       bool
	Columns         []Ident
	When            Expr
	WhenText        string
}

// ChangeTrigger is DROP TRIGGER or else, with To or Comment, ALTER TRIGGER or COMMENT ON TRIGGER.
type ChangeTrigger struct {
	Tag      string
	Name     Ident
	Table    Name
	IfExists bool
	To       *Ident
	Comment  *string
}

// SwitchTriggers is ENABLE or DISABLE TRIGGER. Without a Name it is for all of them, and with All also for foreign keys.
type SwitchTriggers struct {
	Name    *Ident
	All     bool
	Enabled string
}

func (*CreateTrigger) statement() {}
func (*ChangeTrigger) statement() {}
