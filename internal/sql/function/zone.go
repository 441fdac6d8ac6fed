package function

import (
	"deltad/internal/sql/ast"
	"deltad/internal/sql/duckdb"
	"deltad/internal/sql/eval"
	"deltad/internal/sql/routine"
	"deltad/internal/sql/spark"
	"deltad/internal/sql/types"
)

var atZoneInGo, fromZoneInGo, fromOffsetInGo = inGo(routine.AtZone), inGo(routine.FromZone), inGo(routine.FromZoneOrOffset)

// atPostgresZone is the rule of AT TIME ZONE, where a name means what it does in the text of a timestamp.
func atPostgresZone(c *call) (err error) {
	if c.arg(1).Kind == types.Timestamp {
		return c.moveByZone(types.FindZone, fromZoneInGo)
	}
	if c.Args[1], err = c.env.Implicit(c.Args[1], types.Of(types.TimestampTZ)); err != nil {
		return err
	}
	return c.moveByZone(types.FindZone, atZoneInGo)
}

// moveByZone turns the time $2 into an instant or a wall clock, by the zone $1.
func (c *call) moveByZone(find func(string) (types.Zone, error), slow func(...string) string) error {
	build, here, onSpark := "make_timestamp", duckdb.WallClock, spark.WallClock
	if c.Result.Kind == types.TimestampTZ {
		build, here, onSpark = "make_timestamptz", duckdb.Instant, spark.Instant
	}
	c.DuckDB = guard("isinf($2) AND $1 IS NOT NULL", "CAST($2 AS "+duckdb.TypeName(c.Result)+")", build+"(CAST("+slow("epoch_us($2)", "$1")+" AS BIGINT))")
	if c.computed(0) {
		return nil
	}
	name, _ := c.text(0, "UTC")
	zone, err := find(name)
	if zone.Common {
		c.DuckDB, c.SparkQuery = here("$2", zone.Location()), onSpark("$2", zone.Location())
		c.Implement(eval.AtZone(zone.Location()))
		if c.Result.Kind == types.Timestamp {
			c.Spark = spark.StoredWallClock("$2", zone.Location())
		}
	}
	return err
}

func makeInZone(c *call) error {
	env := *c.env
	env.Dialect = ast.Postgres
	wall, err := env.Call("make_timestamp", c.Args[:6]...)
	if err != nil {
		return err
	}
	c.Args = append(c.Args[6:7:7], wall)
	return c.moveByZone(types.FindZoneOrOffset, fromOffsetInGo)
}
