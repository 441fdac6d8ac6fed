package table

import (
	"cmp"
	"strings"
	"time"

	"deltad/deltalog"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
)

// Rules says which system a table was written for. Its methods are all that differs by that.
type Rules string

// The rules that a table can have.
const (
	DeltaRules    Rules = "delta"
	PostgresRules Rules = "postgres"
)

// RulesProperty records a table's rules. Without it they are Delta's.
const RulesProperty = "deltad.rules"

// RulesOf returns the rules of a table.
func RulesOf(m *deltalog.Metadata) Rules {
	if m != nil && strings.EqualFold(m.Configuration[RulesProperty], string(PostgresRules)) {
		return PostgresRules
	}
	return DeltaRules
}

// Record notes the rules in a new table's definition.
func (r Rules) Record(m *deltalog.Metadata) {
	if m.UnsetProperty(RulesProperty); r != DeltaRules {
		m.SetProperty(RulesProperty, string(r))
	}
}

// Numeric returns the type of a column that PostgreSQL's dialect declares as NUMERIC without digits.
func (r Rules) Numeric() types.Type {
	t := types.Type{Kind: types.Decimal, Precision: types.MaxPrecision, Scale: 9, Exact: true}
	if r == PostgresRules {
		t.Scale, t.Unsized = 18, true
	}
	return t
}

// Settle returns a column's type with a meaning for each plain TIMESTAMP and NUMERIC in it.
func (r Rules) Settle(t types.Type) types.Type {
	return mapLeaves(t, func(t types.Type) types.Type {
		switch {
		case !t.Bare:
		case t.Kind == types.Decimal && (r == PostgresRules || t.Precision == types.MaxPrecision): // else it is Spark's (10,0)
			return r.Numeric()
		case r == PostgresRules:
			return types.Of(types.Timestamp)
		}
		t.Bare = false
		return t
	})
}

// FromQuery returns the type of a column that is made from a query's. sized tells that a table or a cast gave the
// query's column its digits; to PostgreSQL any other decimal has no limits.
func (r Rules) FromQuery(t types.Type, sized bool) types.Type {
	return mapLeaves(t, func(t types.Type) types.Type {
		limited := sized && !t.Bare && !t.Unsized
		t.Bare = false
		switch numeric := r.Numeric(); {
		case t.Kind != types.Decimal:
		case r != PostgresRules:
			t.Exact, t.Unsized = false, false
		case limited:
		case t.Scale <= numeric.Scale && t.WholeDigits() <= numeric.WholeDigits():
			return numeric
		default:
			t.Precision, t.Exact = types.MaxPrecision, true
		}
		return t
	})
}

// SecondDigits returns the precision that a column keeps of the one declared for its times, if any.
func (r Rules) SecondDigits(declared *int) *int {
	if r == PostgresRules {
		return declared
	}
	return nil
}

// Identity returns the type and the sequence of an identity column that is declared with an integer type.
func (r Rules) Identity(declared types.Type, def ast.Identity) (_ types.Type, id deltalog.Identity, serial bool) {
	id = deltalog.Identity{Start: 1, Step: *cmp.Or(def.Step, new(int64(1))), AllowExplicit: !def.Always}
	if def.Start != nil {
		id.Start = *def.Start
	} else if r == PostgresRules && id.Step < 0 {
		id.Start = -1
	}
	if r == PostgresRules {
		return declared, id, def.Serial
	}
	return types.Of(types.BigInt), id, false
}

// LetsOverride reports whether an identity can be updated, overridden and taken back, as in PostgreSQL.
func (r Rules) LetsOverride() bool { return r == PostgresRules }

// EnforcesForeignKeys reports whether a foreign key that says nothing of it is enforced.
func (r Rules) EnforcesForeignKeys() bool { return r == PostgresRules }

// HasOwnExpressions reports whether a default or a CHECK may be one that Spark cannot evaluate.
func (r Rules) HasOwnExpressions() bool { return r == PostgresRules }

// BindsDependents reports whether a dropped column takes its CHECKs along, and whether views follow the table to another
// name and keep it from being dropped.
func (r Rules) BindsDependents() bool { return r == PostgresRules }

// Check returns the text to store for a CHECK. Every engine fails a row for which that text is NULL.
func (r Rules) Check(condition string) string {
	if r == PostgresRules {
		return "coalesce(" + condition + ", true)"
	}
	return condition
}

// NullHint explains a failed CHECK where it may have been NULL.
func (r Rules) NullHint() string {
	if r == PostgresRules {
		return ""
	}
	return "Under Delta's rules a CHECK also fails when it yields NULL."
}

// ChecksOldRows reports whether a new CHECK is refused if rows that are there break it.
func (r Rules) ChecksOldRows() bool { return r == PostgresRules }

// KeepsSpelling reports whether the table shows its expressions, and the names that it makes up, as PostgreSQL would.
func (r Rules) KeepsSpelling() bool { return r == PostgresRules }

// Zone returns the zone in which defaults and CHECKs on instants are computed, and the constants of stored expressions are read.
func (r Rules) Zone(session *time.Location) *time.Location {
	if r == PostgresRules {
		return session
	}
	return time.UTC
}

// Division returns the dialect that says what / means in the table's expressions.
func (r Rules) Division() ast.Dialect {
	if r == PostgresRules {
		return ast.Postgres
	}
	return ast.Spark
}
