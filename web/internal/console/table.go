package console

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"deltad/internal/redact"
	"deltad/internal/sqlerr"
)

const (
	sampleRows, sampleColumns = 10, 50
	historyRows               = 20
	maxProperties             = 200
)

// section is a part of a page, which fails by itself.
type section[T any] struct {
	Value   T
	Problem string
}

func try[T any](value T, err error) section[T] { return section[T]{value, explain(err)} }

type table struct {
	name
	kind
	Owner, Comment, Definition string
	// Rows is negative if the log does not tell.
	Rows int64
	// Problem says why nothing more can be shown.
	Problem     string
	Detail      *detail
	Columns     []column
	Constraints section[[]pair]
	Properties  section[[]pair]
	History     section[[]commit]
	Sample      section[sample]
	Files       section[*files]
}

type column struct{ Name, Type, Rules, Comment string }

type pair struct{ Name, Value string }

type commit struct {
	Version, Time, User, Operation string
	Parameters, Metrics            []pair
}

type sample struct {
	Columns []cell
	Rows    [][]cell
	// Omitted counts the columns that are left out.
	Omitted int64
}

func tablePage(ctx context.Context, q *querier, args url.Values, p *page) error {
	found, err := q.rows(ctx, `SELECT table_catalog, table_schema, table_name, table_type FROM `+visible+` AND table_schema = $1 AND table_name = $2`,
		args.Get("schema"), args.Get("name"))
	if err != nil {
		return err
	} else if len(found) == 0 {
		return sqlerr.New(sqlerr.UndefinedTable, "There is no such table, or you have no privilege on it.")
	}
	t := &table{name: name{found[0][0].Text, found[0][1].Text, found[0][2].Text}, kind: kindOf(found[0][3].Text)}
	p.Title, p.Table = t.Schema+"."+t.Name, t
	if err := t.describe(ctx, q); sqlerr.Is(err, sqlerr.InsufficientPrivilege) {
		return err
	} else if err != nil {
		t.Problem = explain(err)
		return nil
	}
	t.Properties = try(t.properties(ctx, q))
	if !t.View {
		t.Constraints = try(t.constraints(ctx, q))
		t.History = try(t.history(ctx, q))
		t.Files = try(q.files(ctx, t.name))
	}
	t.Sample = try(t.sample(ctx, q))
	return nil
}

const ofTable = `JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = $1 AND c.relname = $2 AND c.relkind IN ('r', 'v', 'm')`

func (t *table) describe(ctx context.Context, q *querier) error {
	described, err := q.rows(ctx, "DESCRIBE TABLE "+t.sql())
	if err != nil {
		return err
	}
	rules, err := q.rows(ctx, `SELECT concat_ws(', ', CASE WHEN is_nullable = 'NO' THEN 'not null' END, 'default ' || column_default,
		'identity ' || lower(identity_generation), 'generated as ' || generation_expression), column_name, ordinal_position
		FROM information_schema.columns WHERE table_schema = $1 AND table_name = $2
		UNION ALL SELECT CASE WHEN a.attnotnull THEN 'not null' END, a.attname, a.attnum FROM pg_catalog.pg_attribute a
		JOIN pg_catalog.pg_class c ON c.oid = a.attrelid `+ofTable+` AND c.relkind = 'm' ORDER BY 3`, t.Schema, t.Name)
	if err != nil {
		return err
	}
	for i, row := range described[:min(len(described), len(rules))] { // the partition columns follow again
		if row[0].Text != rules[i][1].Text {
			return sqlerr.New(sqlerr.SerializationFailure, "its columns have just changed: load the page again")
		}
		t.Columns = append(t.Columns, column{row[0].Text, cut(row[1].Text, maxText), cut(rules[i][0].Text, maxText), cut(row[2].Text, maxText)})
	}
	rows, err := q.rows(ctx, `SELECT pg_get_userbyid(c.relowner), obj_description(c.oid, 'pg_class'), pg_get_viewdef(c.oid),
		coalesce((SELECT n_live_tup FROM pg_catalog.pg_stat_user_tables WHERE schemaname = $1 AND relname = $2), -1)
		FROM pg_catalog.pg_class c `+ofTable, t.Schema, t.Name)
	if err != nil {
		return err
	}
	for _, r := range rows {
		t.Owner, t.Comment, t.Definition, t.Rows = r[0].Text, cut(r[1].Text, maxText), redact.Text(r[2].Text), r[3].int()
	}
	if t.View {
		return nil
	}
	if t.Detail, err = q.detail(ctx, t.name); err == nil {
		t.Detail.Location = redact.Text(t.Detail.Location)
		err = t.describeDerived(ctx, q)
	}
	return err
}

// describeDerived adds the definition of a table that queries fill.
func (t *table) describeDerived(ctx context.Context, q *querier) error {
	rows, err := q.rows(ctx, `SELECT data_type FROM (DESCRIBE EXTENDED `+t.sql()+`)
		WHERE col_name = 'Type' AND data_type IN ('MATERIALIZED_VIEW', 'STREAMING_TABLE')`)
	if len(rows) == 0 {
		return err
	}
	t.kind = kindOf(rows[0][0].Text)
	rows, err = q.rows(ctx, "SHOW CREATE TABLE "+t.sql())
	for _, r := range rows {
		t.Definition = redact.Text(r[0].Text)
	}
	return err
}

func (t *table) constraints(ctx context.Context, q *querier) (pairs []pair, _ error) {
	rows, err := q.rows(ctx, `SELECT k.conname, pg_get_constraintdef(k.oid)
		FROM pg_catalog.pg_constraint k JOIN pg_catalog.pg_class c ON c.oid = k.conrelid `+ofTable+` ORDER BY 1`, t.Schema, t.Name)
	for _, r := range rows {
		pairs = append(pairs, pair{r[0].Text, cut(r[1].Text, maxText)})
	}
	return pairs, err
}

func (t *table) properties(ctx context.Context, q *querier) (pairs []pair, _ error) {
	rows, err := q.rows(ctx, fmt.Sprintf("SELECT * FROM (SHOW TBLPROPERTIES %s) ORDER BY 1 LIMIT %d", t.sql(), maxProperties+1))
	for _, r := range rows {
		pairs = append(pairs, pair{cut(r[0].Text, maxValue), cut(redact.Value(r[0].Text, r[1].Text), maxText)})
	}
	if len(pairs) > maxProperties {
		pairs[maxProperties] = pair{"…", "SHOW TBLPROPERTIES lists the rest"}
	}
	return pairs, err
}

func (t *table) history(ctx context.Context, q *querier) (commits []commit, _ error) {
	rows, err := q.rows(ctx, fmt.Sprintf(`SELECT version, "timestamp", userName, operation, operationParameters, operationMetrics
		FROM (DESCRIBE HISTORY %s LIMIT %d) ORDER BY version DESC`, t.sql(), historyRows))
	for _, r := range rows {
		commits = append(commits, commit{r[0].Text, instant(r[1]), cut(r[2].Text, maxValue), cut(r[3].Text, maxValue), telling(r[4]), telling(r[5])})
	}
	return commits, err
}

// telling returns the entries of a map that say something.
func telling(c cell) (pairs []pair) {
	var entries map[string]string
	if !c.Null && json.Unmarshal([]byte(c.Text), &entries) != nil {
		return []pair{{"…", "too long to show"}}
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if value := entries[key]; !slices.Contains([]string{"", "0", "[]", "{}", "false"}, value) {
			pairs = append(pairs, pair{cut(key, maxValue), cut(redact.Value(key, value), maxValue)})
		}
	}
	return pairs
}

func (t *table) sample(ctx context.Context, q *querier) (s sample, err error) {
	var names []string
	for _, c := range t.Columns[:min(len(t.Columns), sampleColumns)] {
		names, s.Columns = append(names, quote(c.Name)), append(s.Columns, cell{Text: c.Name})
	}
	if s.Omitted = int64(len(t.Columns) - len(names)); len(names) == 0 {
		return s, nil
	}
	s.Rows, err = q.rows(ctx, fmt.Sprintf("SELECT %s FROM %s LIMIT %d", strings.Join(names, ", "), t.sql(), sampleRows))
	for _, row := range s.Rows {
		for i := range row {
			row[i].Text, s.Columns[i].Number = cut(row[i].Text, maxValue), row[i].Number
		}
	}
	return s, err
}
