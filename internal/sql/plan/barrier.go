package plan

// Barrier passes on the rows of a view whose reader may not read its tables, or those that row security leaves of a table. Whatever an engine makes of the plan, it
// evaluates nothing from above the barrier on the rows that Input leaves out.
type Barrier struct {
	Input Node
	// MayFail is set if Input could fail on a value that it hides, and so quote it.
	MayFail bool
	// OfTable is set for row security. Input then only filters a scan, and harmless conditions may come before its own.
	OfTable bool
	// Settled is set once the reader's harmless conditions have been copied into Input.
	Settled bool
}

// Columns implements Node.
func (n *Barrier) Columns() []*Column { return n.Input.Columns() }
