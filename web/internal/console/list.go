package console

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"deltad/internal/sqlerr"
)

const (
	tablesPerPage = 50
	// detailTime is how long the list goes on opening tables' logs.
	detailTime = 3 * time.Second
)

// name is the full name of a table or view.
type name struct{ Catalog, Schema, Name string }

func (n name) sql() string { return quote(n.Catalog) + "." + quote(n.Schema) + "." + quote(n.Name) }

func (n name) URL() string {
	return "table?" + url.Values{"catalog": {n.Catalog}, "schema": {n.Schema}, "name": {n.Name}}.Encode()
}

// detail is what DESCRIBE DETAIL tells.
type detail struct {
	Comment, Location, Modified, PartitionedBy, ClusteredBy, Features string
	Files, Bytes                                                      int64
	// Hidden tells that row security keeps those figures from the user.
	Hidden bool
}

func (q *querier) detail(ctx context.Context, n name) (*detail, error) {
	rows, err := q.rows(ctx, `SELECT description, location, lastModified, array_to_string(partitionColumns, ', '),
		array_to_string(clusteringColumns, ', '), array_to_string(tableFeatures, ', '), numFiles, sizeInBytes FROM (DESCRIBE DETAIL `+n.sql()+`)`)
	if err != nil {
		return nil, err
	}
	r := rows[0]
	return &detail{r[0].Text, r[1].Text, instant(r[2]), r[3].Text, r[4].Text, r[5].Text, r[6].int(), r[7].int(), r[7].Text == ""}, nil
}

type list struct {
	Catalog, Filter string
	Catalogs        []string
	Entries         []entry
	Previous, Next  string
}

type entry struct {
	name
	kind
	Detail           *detail
	Comment, Problem string
}

// kind is what a relation is.
type kind struct {
	View bool
	// Badge is empty for a plain table.
	Badge string
}

// kindOf reads a type as information_schema or DESCRIBE EXTENDED gives it.
func kindOf(tableType string) kind {
	badges := map[string]string{"VIEW": "view", "MATERIALIZED_VIEW": "materialized view", "STREAMING_TABLE": "streaming table"}
	return kind{View: tableType == "VIEW", Badge: badges[tableType]}
}

// visible is the tables and views on which the user has a privilege. The standard knows no materialized views.
const visible = `(SELECT table_catalog, table_schema, table_name, table_type FROM information_schema.tables
	UNION ALL SELECT current_database(), n.nspname, c.relname, 'MATERIALIZED_VIEW' FROM pg_catalog.pg_class c
	JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind = 'm' AND has_any_column_privilege(c.oid, 'select')
) t WHERE table_schema NOT IN ('pg_catalog', 'information_schema')`

func listPage(ctx context.Context, q *querier, args url.Values, p *page) error {
	l := &list{Filter: args.Get("q")}
	p.Title, p.List = "Tables", l
	catalogs, err := q.rows(ctx, "SELECT catalog, current_database() FROM (SHOW CATALOGS) ORDER BY 1")
	if err != nil {
		return err
	}
	for _, row := range catalogs {
		l.Catalogs, l.Catalog = append(l.Catalogs, row[0].Text), row[1].Text
	}
	number, _ := strconv.ParseUint(args.Get("page"), 10, 31) // anything else is the first
	number = max(number, 1)
	rows, err := q.rows(ctx, fmt.Sprintf(`SELECT table_catalog, table_schema, table_name, table_type FROM %s
		AND strpos(lower(table_schema || '.' || table_name), lower($1)) > 0 ORDER BY 2, 3 LIMIT %d OFFSET %d`,
		visible, tablesPerPage+1, (number-1)*tablesPerPage), l.Filter)
	if err != nil {
		return err
	}
	if number > 1 {
		l.Previous = l.url(number - 1)
	}
	if len(rows) > tablesPerPage {
		l.Next, rows = l.url(number+1), rows[:tablesPerPage]
	}
	ctx, cancel := context.WithTimeout(ctx, detailTime)
	defer cancel()
	for _, row := range rows {
		e := entry{name: name{row[0].Text, row[1].Text, row[2].Text}, kind: kindOf(row[3].Text)}
		if !e.View && ctx.Err() == nil {
			switch e.Detail, err = q.detail(ctx, e.name); {
			case err == nil:
				e.Comment = cut(e.Detail.Comment, maxValue)
			case sqlerr.Is(err, sqlerr.InsufficientPrivilege):
				e.Problem = "no permission to read"
			case ctx.Err() == nil:
				e.Problem = "cannot be read"
			}
		}
		l.Entries = append(l.Entries, e)
	}
	return nil
}

func (l *list) url(page uint64) string {
	return "./?" + url.Values{"catalog": {l.Catalog}, "q": {l.Filter}, "page": {strconv.FormatUint(page, 10)}}.Encode()
}
