package run

import (
	"context"
	"strings"

	"deltad/objectstore"
)

// CheckApart refuses a location for plain files if it is in the warehouse or in a table, or above those of the catalog.
func (ex *Execution) CheckApart(ctx context.Context, location string, refusal func(reason string) error) error {
	locations := ex.Names.Locations
	overlaps := func(other string) bool {
		return objectstore.Within(other, location) || objectstore.Within(location, other)
	}
	if overlaps(locations.Warehouse) || overlaps(locations.Scratch) {
		return refusal("it overlaps the warehouse")
	}
	latest, err := ex.Txn.Manager().Catalog.Latest(ctx)
	if err != nil {
		return err
	}
	if latest.IsTaken(location) || ex.Txn.Catalog().IsTaken(location) || IsOfLog(location) {
		return refusal("it overlaps the folder of a table")
	}
	return locations.CheckOutsideTables(ctx, ex.Txn.Manager().Store, location)
}

// IsOfLog reports whether a location is in the log of some Delta table.
func IsOfLog(location string) bool {
	return strings.Contains(strings.ToLower(location)+"/", "/_delta_log/")
}
