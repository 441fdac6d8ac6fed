package distribute

import (
	"context"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"

	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/scan"
	"deltad/exec/internal/table"
	"deltad/internal/cluster"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/spark"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

func (e *sparkEngine) Refusal(ctx context.Context, n plan.Node) error {
	_, err := e.print(ctx, n)
	return err
}

// Search has the executors write the rows to a folder of the table, which the server reads as it does data files.
func (e *sparkEngine) Search(ctx context.Context, n plan.Node, target *scan.Source) (plan.Node, error) {
	n, tables, err := e.instantiate(ctx, n)
	if err != nil {
		return nil, err
	}
	cols := n.Columns()
	fields := make([]plan.ScanField, len(cols))
	for i, c := range cols {
		if c == target.Scan.File { // to Spark a file is its URI
			c = run.Col("uri", types.Text)
		}
		name := "_deltad_" + strconv.Itoa(i)
		stored, err := table.NewField(name, c.Type)
		if err != nil {
			return nil, err
		}
		fields[i] = plan.ScanField{Column: c, Name: name, Stored: table.StoredType(stored, deltalog.MappingNone)}
	}
	query, _, err := spark.Files(n, fields, false, tables)
	if err != nil {
		return nil, err
	}
	folder, files, err := e.write(ctx, query, cluster.Output{}, target.Table, target.Snapshot)
	if err != nil {
		return nil, err
	}
	e.ex.Defer(func(ctx context.Context) { e.discard(ctx, folder) })
	for _, add := range files {
		add.Path = deltalog.EncodePath(add.Path)
	}
	found := e.ex.Scans.ReadColumns(target.Table, target.Snapshot, files).Scan
	found.Fields, found.ByID = fields, false
	return e.numberFiles(ctx, found, fields[slices.Index(cols, target.Scan.File)].Column, target)
}

// numberFiles adds to some rows the target's column of file IDs, by their URIs.
func (e *sparkEngine) numberFiles(ctx context.Context, rows plan.Node, uri *plan.Column, target *scan.Source) (plan.Node, error) {
	named, err := e.ex.All(ctx, &plan.Aggregate{Input: rows, Keys: []*plan.Column{uri}})
	if err != nil {
		return nil, err
	}
	ids := map[string]int64{}
	for id, add := range target.Files {
		ids[e.resolved(target.Snapshot.Locate(add.Path))] = int64(id)
	}
	numbers := run.NewResult(new(*uri), target.Scan.File)
	for _, row := range named {
		if row[0].Null {
			continue
		}
		id, ok := ids[e.resolved(locationOf(row[0].Text))]
		if !ok {
			return nil, sqlerr.New(sqlerr.InternalError, "Spark found rows of table %s in a file where this server expects none", target.Table.Name)
		}
		numbers.Add(row[0], types.BigIntValue(id))
	}
	return &plan.Join{Kind: ast.LeftJoin, Left: rows, Right: numbers.Node(), On: plan.AllEqual([]*plan.Column{uri}, numbers.Cols[:1])}, nil
}

func locationOf(uri string) string {
	if path, ok := objectstore.FilePath(uri); ok {
		uri = path
	}
	if decoded, err := url.PathUnescape(uri); err == nil {
		return decoded
	}
	return uri
}

// resolved gives the spellings of a bucket one form.
func (e *sparkEngine) resolved(location string) string {
	if objectstore.IsLocal(location) {
		return location
	}
	one, err := e.ex.Names.Locations.Stores.Resolve(location)
	if err != nil {
		return location
	}
	return one
}

// plainName matches a file's name that a URI spells in only one way.
var plainName = regexp.MustCompile(`^[\w.-]+$`)

// fewFiles returns the names of the files that are left of a scan, if a statement can list them.
func fewFiles(source *scan.Source) (names []string) {
	const most = 10000
	if len(source.Files) > most || len(source.Files) == source.Snapshot.NumFiles() {
		return nil
	}
	names = []string{""} // a list cannot be empty
	for _, add := range source.Files {
		if names = append(names, path.Base(add.Path)); !plainName.MatchString(path.Base(add.Path)) {
			return nil
		}
	}
	return names
}
