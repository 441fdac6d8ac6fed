package pgcatalog

import (
	"deltad/catalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
)

func sequenceSources() map[string]source {
	of := func(keep func(*relation) bool, by keys) source {
		rows := one(func(r *relation) bool { return r.sequence != nil && keep(r) }, sequenceCell)
		return source{ofRelation: rows, ofParts: ofIdentities(rows), keys: by}
	}
	all := func(*relation) bool { return true }
	// As in PostgreSQL, the standard's view leaves out that of an identity.
	standard := func(r *relation) bool { return !r.sequence.Identity && r.s.ex.Names.Sees(r.guard()) }
	return map[string]source{
		"pg_sequence":              of(all, keys{"seqrelid": relationID}),
		"pg_sequences":             of(all, keys{"schemaname": schemaLabel, "sequencename": relationName}),
		"pg_statio_all_sequences":  of(all, keys{"relid": relationID}),
		"pg_statio_user_sequences": of(all, keys{"relid": relationID}),
		"sequences":                of(standard, keys{"sequence_schema": schemaLabel, "sequence_name": relationName}),
	}
}

// ofIdentities applies what gives the rows of a relation to the sequences of a table's Delta identities.
func ofIdentities(of func(*relation) []row) func(*relation) []row {
	return func(r *relation) (rows []row) {
		for _, sequence := range r.read().sequences {
			rows = append(rows, of(sequence)...)
		}
		return rows
	}
}

func sequenceCell(r *relation, name string) cell {
	q, t := r.sequence, table.SequenceType(r.sequence)
	switch name {
	case "seqrelid", "relid":
		return number(r.oid)
	case "sequence_catalog":
		return text(r.s.databaseName())
	case "schemaname", "sequence_schema":
		return text(r.schemaName())
	case "sequencename", "sequence_name", "relname":
		return text(r.name)
	case "sequenceowner":
		return text(r.owner())
	case "seqtypid":
		return number(t.OID())
	case "data_type":
		return text(t.Name())
	case "seqstart", "start_value":
		return number(q.Start)
	case "seqincrement", "increment_by", "increment":
		return number(q.Step)
	case "seqmin", "min_value", "minimum_value":
		return number(q.Min)
	case "seqmax", "max_value", "maximum_value":
		return number(q.Max)
	case "seqcache", "cache_size":
		return number(q.Cache)
	case "seqcycle", "cycle":
		return flag(q.Cycle)
	case "cycle_option":
		return yesNo(q.Cycle)
	case "last_value":
		value, _ := lastValue(r.s, r.oid) // NULL for who may not know
		return value
	}
	return standardTypeCell(&column{of: r, typ: t}, name)
}

// lastValue is NULL for a sequence that has given none.
func lastValue(s *system, id oid) (cell, error) {
	c, err := s.counter(id, catalog.MaySelect, catalog.MayUse)
	if err != nil {
		return null, err
	}
	_, p, err := c.state()
	return when(err == nil && p.Called, number(p.Last)), err
}

func sequenceColumns() []*plan.Column {
	return []*plan.Column{run.Col("last_value", types.BigInt), run.Col("log_cnt", types.BigInt), run.Col("is_called", types.Bool)}
}
