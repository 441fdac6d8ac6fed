package ddl

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/run"
	"deltad/objectstore"
)

// schemaLocation checks the LOCATION of CREATE SCHEMA. It neither makes the folder nor looks into it.
func schemaLocation(ctx context.Context, ex *run.Execution, text string) (string, error) {
	location, err := ex.Names.ResolveLocation(text)
	if err != nil {
		return "", err
	}
	return location, ex.Names.Locations.CheckNew(ctx, ex.Txn.Manager().Store, objectstore.Join(location, "table"))
}

// unsafeInFolder also finds an underscore at the start, which would hide the folder from other engines.
var unsafeInFolder = regexp.MustCompile(`^_|[^a-z0-9_]`)

// folderIn returns the location of a new table in a schema that has one. It is named after the table unless anything
// is there: whoever may create tables in the schema must not come by the files of others that way.
func folderIn(ctx context.Context, ex *run.Execution, schema *catalog.Object, o catalog.Object) (string, error) {
	const longest = 128
	root, err := ex.Names.Locations.Resolve(schema.Location)
	if err != nil {
		return "", err
	}
	name := unsafeInFolder.ReplaceAllString(strings.ToLower(o.Name), "x")
	location := objectstore.Join(root, name[:min(len(name), longest)])
	_, notFile := ex.Txn.Manager().Store.Stat(ctx, location)
	if notFile == nil || ex.Txn.Catalog().IsTaken(location) || checkVacant(ctx, ex, location) != nil {
		location += "-" + strconv.FormatUint(uint64(o.ID), 10)
		err = checkVacant(ctx, ex, location)
	}
	return location, err
}
