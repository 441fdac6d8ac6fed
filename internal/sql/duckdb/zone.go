package duckdb

import (
	"fmt"
	"time"

	"deltad/internal/sql/types"
)

// The zone is always spelled out, never taken from the engine's setting, because a stored expression is evaluated in
// UTC within a statement of any session. A zone of one offset is plain arithmetic, many times faster than the
// engine's calendar; the epoch of an infinite value is NULL, and a cast serves for that.

// WallClock returns SQL for the timestamp that a clock in zone shows at the instant x. It may repeat x.
func WallClock(x string, zone *time.Location) string {
	if offset, fixed := types.FixedOffset(zone); fixed {
		return "coalesce(make_timestamp(" + epoch(x, offset) + "), CAST(" + x + " AS TIMESTAMP))"
	}
	return "timezone(" + quote(zone.String()) + ", " + x + ")"
}

// Instant is the reverse of WallClock.
func Instant(x string, zone *time.Location) string {
	if offset, fixed := types.FixedOffset(zone); fixed {
		return "coalesce(make_timestamptz(" + epoch(x, -offset) + "), CAST(" + x + " AS TIMESTAMPTZ))"
	}
	return "timezone(" + quote(zone.String()) + ", " + x + ")"
}

func epoch(x string, shift int64) string {
	if shift == 0 {
		return "epoch_us(" + x + ")"
	}
	return fmt.Sprintf("epoch_us(%s) + %d", x, shift)
}
