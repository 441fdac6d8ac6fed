package ast

// SetRetention is ALTER CATALOG or SCHEMA with RETAIN DROPPED. Hours is nil for DEFAULT.
type SetRetention struct {
	Kind     ObjectKind
	Name     Name
	IfExists bool
	Hours    *int64
}

// Undrop is UNDROP TABLE, with a Name or else an ID.
type Undrop struct {
	Name Name
	ID   string
}

// ShowDropped is SHOW TABLES DROPPED.
type ShowDropped struct {
	In    Name
	Limit *int64
}

func (*SetRetention) statement() {}
func (*Undrop) statement()       {}
func (*ShowDropped) statement()  {}
func (*ShowDropped) report()     {}
