package resolve

import (
	"slices"

	"deltad/catalog"
	"deltad/exec/internal/index"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// Locking is a query whose rows are locked before the statement runs, and then take its place.
type Locking struct {
	Query plan.Node
	Reads []*LockedRead
}

// LockedRead is a table in the FROM of a Locking. It has a key for its rows.
type LockedRead struct {
	*Read
	Strength ast.LockStrength
	Wait     ast.LockWait
}

// locks records what the locking clauses of a query lock: rows where that is possible, and otherwise whole tables.
func (r *Resolver) locks(query plan.Node, locks []bind.Lock) error {
	var reads []*LockedRead
	for _, lock := range locks {
		for _, read := range r.readsIn(lock.From) {
			i := slices.IndexFunc(reads, func(other *LockedRead) bool { return other.Read == read })
			if i < 0 {
				i, reads = len(reads), append(reads, &LockedRead{Read: read})
			}
			reads[i].Strength, reads[i].Wait = max(reads[i].Strength, lock.Strength), max(reads[i].Wait, lock.Wait)
		}
	}
	locking, alone := &Locking{Query: query}, plan.StandsAlone(query)
	for _, read := range reads {
		t := read.Table
		if narrow := r.onLock[read.Read]; narrow != nil {
			if err := narrow(); err != nil {
				return err
			}
		}
		// A view may name a table by its path.
		r.result.needs = append(r.result.needs, need{
			object: r.root.Txn.Catalog().Get(t.ID), privileges: catalog.MayUpdate, what: "lock a table that has only a path",
		})
		switch {
		case alone && read.Addresses == nil && index.KeysOf(t.Definition.Metadata()).Row != nil && yieldsRowsOf(belowLimit(query), read.Scan):
			t.Lock, locking.Reads = max(t.Lock, Rows), append(locking.Reads, read)
		case read.Wait == ast.SkipLocked:
			return sqlerr.Unsupported("SKIP LOCKED on table %s in this query", r.ShortName(t)).
				WithHint("The table needs a primary key, and the query must yield its rows ungrouped and read no outer query.")
		default:
			t.Lock = ForUpdate
		}
		if read.Wait == ast.NoWait {
			t.Wait = ast.NoWait
		}
	}
	if locking.Reads != nil {
		r.result.Lockings = append(r.result.Lockings, locking)
	}
	return nil
}

// readsIn returns the tables whose rows a plan is made of. Those of its subqueries and CTEs are not.
func (r *Resolver) readsIn(n plan.Node) (reads []*Read) {
	if with, ok := n.(*plan.With); ok {
		return r.readsIn(with.Input)
	}
	for _, read := range r.result.Reads {
		if plan.Node(read.Scan) == n && read.Past == nil {
			return []*Read{read}
		}
	}
	for _, input := range plan.Inputs(n) {
		reads = append(reads, r.readsIn(input)...)
	}
	return reads
}

func belowLimit(query plan.Node) plan.Node {
	if limit := plan.LimitOf(query); limit != nil {
		return limit.Input
	}
	return query
}

// yieldsRowsOf reports whether each row of a plan has one row of a scan in it, whatever the scan's other rows are.
func yieldsRowsOf(n plan.Node, scan *plan.Scan) bool {
	switch n := n.(type) {
	case *plan.Scan:
		return n == scan
	case *plan.With:
		return yieldsRowsOf(n.Input, scan)
	case *plan.Barrier:
		return n.OfTable && yieldsRowsOf(n.Input, scan)
	case *plan.Project, *plan.Filter, *plan.Sort, *plan.Join:
		return slices.ContainsFunc(plan.Inputs(n), func(input plan.Node) bool { return yieldsRowsOf(input, scan) })
	}
	return false
}
