// Package write is the one way by which rows enter a table:
//
//	align to the schema → cast → defaults → identity → generated columns → constraints → files
//
// A statement describes its rows as variants of an input plan, and Definition.Bind extends that plan by the steps above.
// Then each execution opens a Target: Pipeline.Run does what cannot stream, and Apply takes the statement's ChangeSet
// to data files and the actions that name them. Rows that a rewrite only carries over skip the checks.
package write

import (
	"context"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/index"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/table"
	"deltad/exec/internal/trigger"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sqlerr"
)

// Definition is the columns and rules of a table, which writes are bound by. A plan keeps one, and does not change it.
type Definition struct {
	// Snapshot is the table under the definition that the statement gives it.
	Snapshot *deltalog.Snapshot
	Columns  []table.Column
	Keys     []table.Key
	Rules    table.Rules

	// Overrides lets the statement give values to the identity columns that are GENERATED ALWAYS, where the rules do.
	Overrides bool
	// Triggers are those that the statement fires, once it has asked for them.
	Triggers *trigger.Set
	// Hidden tells that the user reaches the table through a view, and may not read it.
	Hidden bool

	name, shortName string
	// used is how a plan uses the table. It is nil in a utility statement.
	used       *resolve.Table
	sessionEnv func() resolve.Env
	// supplied is told of each column that a plan gives values in new rows, while it is bound.
	supplied func(column string)
	// actions are those that change the definition, and are not staged yet.
	actions []deltalog.Action
	fields  []plan.ScanField
	// breakable is the keys that a write could break. It leaves out those with a column that only the table fills, each
	// time with a new value.
	breakable []table.Key
	// references is the foreign keys that are enforced.
	references []table.Key
	// indexed is the keys as indexes in memory check them.
	indexed    index.Keys
	conversion conversion
}

// Resolve returns the target of a statement that is being bound, and that needs some privileges on it.
func Resolve(ctx context.Context, r *resolve.Resolver, name ast.Name, need catalog.Privileges) (*Definition, error) {
	return resolveTarget(ctx, r, name, need, false)
}

// ResolveByColumns is Resolve for a statement that the user's privileges on single columns may do for.
func ResolveByColumns(ctx context.Context, r *resolve.Resolver, name ast.Name, need catalog.Privileges) (*Definition, error) {
	return resolveTarget(ctx, r, name, need, true)
}

func resolveTarget(ctx context.Context, r *resolve.Resolver, name ast.Name, need catalog.Privileges, byColumns bool) (*Definition, error) {
	used, err := r.Target(ctx, name, need, byColumns)
	if err != nil {
		return nil, err
	}
	d := &Definition{Snapshot: used.Definition, name: used.Name, shortName: r.ShortName(used), used: used, sessionEnv: r.Env}
	d.supplied = func(column string) { r.UseColumn(used, column, catalog.MayInsert) }
	if err := d.Snapshot.CheckWrite(); err != nil {
		return nil, err
	}
	return d, d.load()
}

// hidesColumns reports whether the user may read only some columns or rows.
func (d *Definition) hidesColumns() bool {
	return d.Hidden || d.used != nil && d.used.Partial&catalog.MaySelect != 0 || d.Guard() != nil
}

// Guard returns the row security that applies to a plan's use of the table, or nil.
func (d *Definition) Guard() *resolve.Guard {
	if d.used == nil {
		return nil
	}
	return d.used.Guard
}

// Used returns the table as a dependency of the plan.
func (d *Definition) Used() *resolve.Table { return d.used }

// Lock makes each execution hold the table against other writers.
func (d *Definition) Lock() { d.used.Lock = max(d.used.Lock, resolve.ToWrite) }

// LockRows is Lock for a statement that adds rows, or with removes also takes some out, and that locks just those if it can.
func (d *Definition) LockRows(removes bool) {
	if !d.indexed.Complete || !table.Bufferable(d.fields) || removes && !d.indexed.EditsRows(d.Snapshot, d.fields) {
		d.Lock()
	}
	d.used.Lock = max(d.used.Lock, resolve.Rows)
}

// BindRead returns a scan of the table for the plan, with the places of its rows, on which the statement's change rests.
func (d *Definition) BindRead(r *resolve.Resolver) *resolve.Read {
	read := r.Read(d.used, d.Snapshot)
	read.Guards, read.Evolution = true, d.actions
	table.WithPlaces(read.Scan)
	return read
}

func (d *Definition) load() (err error) {
	m := d.Snapshot.Metadata()
	d.Columns, d.fields, d.Rules = table.Columns(m), table.NewScan(d.Snapshot).Fields, table.RulesOf(m)
	if d.Keys, err = table.Keys(m); err != nil {
		return err
	}
	d.breakable = slices.DeleteFunc(d.enforcedKeys(), func(key table.Key) bool { return key.Refers() || key.IsGenerated(m) })
	d.references = slices.DeleteFunc(d.enforcedKeys(), func(key table.Key) bool { return !key.Refers() })
	d.indexed, d.conversion = index.KeysOf(m), conversionOf(d.fields)
	return nil
}

// Name is the table's name, for messages.
func (d *Definition) Name() string { return d.name }

// ShortName is the table's name without its schema.
func (d *Definition) ShortName() string { return d.shortName }

// Define gives the table a new definition, and the protocol that it needs.
func (d *Definition) Define(ctx context.Context, m *deltalog.Metadata) error {
	if err := d.reshapeDefaults(ctx, m); err != nil {
		return err
	}
	return d.define(deltalog.PrepareMetadata(d.Snapshot, m))
}

// DefineAfresh is Define for a statement that keeps none of the table's files.
func (d *Definition) DefineAfresh(m *deltalog.Metadata) error {
	return d.define(deltalog.PrepareReplacement(d.Snapshot, m))
}

// Cluster makes the table clustered by some columns, or by none. Its definition must allow that.
func (d *Definition) Cluster(columns []ast.Name) error {
	var paths [][]string
	for _, name := range columns {
		paths = append(paths, name.Parts())
	}
	action, err := d.Snapshot.ClusterBy(paths)
	if err != nil {
		return err
	}
	return d.apply(action)
}

func (d *Definition) define(m *deltalog.Metadata, protocol *deltalog.Protocol, err error) error {
	if err != nil {
		return err
	}
	if protocol != d.Snapshot.Protocol() {
		return d.apply(m, protocol)
	}
	return d.apply(m)
}

func (d *Definition) apply(actions ...deltalog.Action) (err error) {
	if d.Snapshot, err = d.Snapshot.Apply(actions); err != nil {
		return err
	}
	d.actions = append(d.actions, actions...)
	return d.load()
}

// Column returns the position of a column.
func (d *Definition) Column(name ast.Ident) (int, error) {
	if i := d.Snapshot.Schema().Index(name.Name); i >= 0 {
		return i, nil
	}
	err := sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name.Name, d.ShortName()).At(name.Position())
	return 0, err
}

// NewColumns returns a fresh plan column for each of the table's.
func (d *Definition) NewColumns() []*plan.Column {
	cols := make([]*plan.Column, len(d.Columns))
	for i, c := range d.Columns {
		cols[i] = &plan.Column{Name: c.Name, Type: c.SQL}
	}
	return cols
}

func (d *Definition) enforcedKeys() []table.Key {
	return slices.DeleteFunc(slices.Clone(d.Keys), func(k table.Key) bool { return !k.Enforced })
}

// InKey reports whether an enforced key reads a column.
func (d *Definition) InKey(column int) bool {
	return slices.ContainsFunc(d.enforcedKeys(), func(k table.Key) bool {
		return slices.ContainsFunc(k.Shape().Reads(), func(name string) bool { return strings.EqualFold(name, d.Columns[column].Name) })
	})
}

func (d *Definition) env() resolve.Env {
	if m := d.Snapshot.Metadata(); m != nil {
		return d.sessionEnv().Over(m)
	}
	return d.sessionEnv()
}
