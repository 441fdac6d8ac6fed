package lock

// Mode is how a lock is held.
type Mode uint8

// Rows have the first four modes, which are PostgreSQL's. Tables have the last three.
const (
	KeyShare Mode = iota
	NoKeyUpdate
	Share
	Exclusive
	// Intent is for those who lock or change only some of a table's rows.
	Intent
	modeCount
)

// Modes is a set of modes.
type Modes uint8

// With returns the set with one more mode.
func (s Modes) With(m Mode) Modes { return s | 1<<m }

// Covers reports whether holding these modes keeps out all whom another one would.
func (s Modes) Covers(m Mode) bool { return s&(1<<m|1<<Exclusive) != 0 }

// conflicts has for each mode those in which nobody else may hold the lock.
var conflicts = [modeCount]Modes{
	KeyShare:    1 << Exclusive,
	NoKeyUpdate: 1<<NoKeyUpdate | 1<<Share | 1<<Exclusive,
	Share:       1<<NoKeyUpdate | 1<<Exclusive | 1<<Intent,
	Exclusive:   1<<modeCount - 1,
	Intent:      1<<Share | 1<<Exclusive,
}

// Kind is what a lock stands for, in the words of PostgreSQL's wait events.
type Kind string

// The kinds.
const (
	Relation Kind = "relation"
	Row      Kind = "tuple"
	// Key is a value of a unique key, which a transaction gives to a row or takes from one.
	Key      Kind = "transactionid"
	Advisory Kind = "advisory"
)

// Name identifies a lock.
type Name struct {
	Kind Kind
	// Object is a table's location or an advisory lock's number, and Key tells the rows or keys of a table apart.
	Object, Key string
}
