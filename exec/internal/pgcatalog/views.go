package pgcatalog

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/plan"
)

// viewDefinition is the query as it was written, changed only so that it means the same to this session: names get the
// schema that its search path lacks, and the columns those of the view.
func (r *relation) viewDefinition() cell {
	if !r.hasRule() {
		return null
	}
	view, sql := r.query().View, r.query().View.SQL
	var outputs []*plan.Column
	project, result, err := r.bindView(r.query())
	if project != nil {
		outputs = project.Input.Columns()
	}
	own := slices.DeleteFunc(result.Mentions, func(m resolve.Mention) bool { return m.In != r.query() })
	if respelled, failure := parser.RespellTables(sql, resolve.DialectOf(view), r.s.tableEdits(own)); failure == nil {
		sql = respelled
	}
	if resolve.DialectOf(view) != ast.Postgres && r.s.ex.Settings.SQLDialect() != ast.Postgres {
		return text(" " + sql + ";")
	} else if resolve.DialectOf(view) != ast.Postgres && !r.meansTheSameToPostgres(project) {
		return text(" SELECT * FROM " + resolve.AsSparkSQL(sql, ast.Postgres) + ";")
	}
	var path []*schema
	for _, name := range view.SearchPath {
		path = append(path, r.s.directory().schema(name))
	}
	sql = r.s.qualify(sql, r.query().Needs, path...)
	if named, err := parser.RenameSequences(sql, func(name string) string { return r.s.sequenceIn(path, name) }); err == nil {
		sql = named
	}
	if err == nil {
		sql = r.withColumns(sql, outputs)
	}
	return text(" " + sql + ";")
}

func (r *relation) bindView(view *catalog.Object) (project *plan.Project, _ resolve.Result, _ error) {
	result, err := resolve.Bind(&r.s.ex.Names, &bind.Params{}, &resolve.Custom{Now: r.s.ex.Txn.Started, System: r.s, Describes: true}, func(resolver *resolve.Resolver) error {
		node, err := resolver.View(r.s.ctx, view)
		if barrier, ok := node.(*plan.Barrier); ok {
			node = barrier.Input
		}
		project, _ = node.(*plan.Project)
		return err
	})
	return project, result, err
}

// meansTheSameToPostgres reports whether the text of a view in the other dialect gives the same plan in that one.
func (r *relation) meansTheSameToPostgres(meant *plan.Project) bool {
	twin := *r.query()
	twin.View = new(*twin.View)
	twin.View.Dialect = ast.Postgres.String()
	read, _, err := r.bindView(&twin)
	return err == nil && !strings.Contains(twin.View.SQL, "`") && reflect.DeepEqual(meant, read)
}

func (s *system) tableEdits(mentions []resolve.Mention) (edits []parser.TableEdit) {
	d := s.directory()
	for _, m := range mentions {
		if m.Of == nil {
			continue
		}
		if read := d.byOID[oid(m.Of.ID)]; read != nil && (len(m.Name.Name) > 1 || !d.visible(read.schema, read.name)) {
			edits = append(edits, parser.TableEdit{Table: m.Name, Name: []string{read.schemaName(), read.name}})
		}
	}
	return edits
}

// sequenceIn spells for this session a name that was written under some search path.
func (s *system) sequenceIn(path []*schema, name string) string {
	if parts, _ := parser.SplitName(name); len(parts) == 1 {
		if r := s.directory().relation(path, parts[0]); r != nil {
			return r.qualified()
		}
	}
	return name
}

// withColumns puts a query within another if the view has renamed its outputs, or if a * has since come to mean more.
func (r *relation) withColumns(sql string, outputs []*plan.Column) string {
	columns := slices.Clone(r.query().View.Columns)
	for i, c := range r.read().columns[:min(len(r.read().columns), len(columns))] { // those of a materialized view
		columns[i].Name = c.name
	}
	if slices.EqualFunc(columns, outputs, func(c catalog.ViewColumn, output *plan.Column) bool { return c.Name == output.Name }) {
		return sql
	}
	labels, items := make([]string, len(outputs)), make([]string, len(columns))
	for i, c := range columns {
		for j, output := range outputs {
			if items[i] == "" && labels[j] == "" && strings.EqualFold(output.Name, c.Source) {
				items[i], labels[j] = c.Name, c.Name
			}
		}
	}
	for j, label := range labels {
		labels[j] = cmp.Or(label, "?unused"+strconv.Itoa(j+1))
	}
	return "SELECT " + quoteAll(items) + " FROM (" + sql + "\n) " + quote(r.name) + " (" + quoteAll(labels) + ")"
}
