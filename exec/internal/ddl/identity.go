package ddl

import (
	"cmp"
	"context"
	"reflect"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/table"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// A serial or identity column is one of Delta's identities where other engines may write the table, so that they number
// their rows too. Under PostgreSQL's rules it draws from a sequence of the catalog instead if the table has a key, or once
// it is asked for more than Delta's identity can do.

// makeIdentity gives a new column its identity.
func (d *definition) makeIdentity(field *deltalog.Field, declared types.Type, def ast.Identity) error {
	if !declared.IsInteger() {
		return sqlerr.New(sqlerr.InvalidParameterValue,
			"[DELTA_IDENTITY_COLUMNS_UNSUPPORTED_DATA_TYPE] identity column %s must be an integer, not %s", field.Name, declared.Name())
	}
	o := def.SequenceOptions
	if o.As != nil || o.OwnedBy != nil || o.Restart != nil {
		return sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options").At(o.Position())
	}
	limits := o.Min != nil && !o.Min.Default || o.Max != nil && !o.Max.Default || o.Cycle != nil && *o.Cycle
	if limits || o.Name != nil || d.keyed && d.rules().LetsOverride() && d.target.Table.Managed {
		return d.addSequence(field, declared, def)
	}
	t, id, serial := d.rules().Identity(declared, def)
	if least, most := table.IntegerRange(t); id.Start < least || id.Start > most {
		return sqlerr.New(sqlerr.InvalidParameterValue, "START value (%d) is out of range for type %s", id.Start, t.Name())
	}
	if t.Kind != declared.Kind {
		d.ex.Notice("column %s becomes BIGINT, the only type of identity column that Delta has", field.Name)
	}
	field.Type = deltalog.Type{Kind: deltalog.Long} // the only type that Delta has for one
	field.SetIdentity(id)
	if table.SetDeclaredType(field, t); serial {
		table.SetSerial(field)
	}
	return nil
}

// addSequence makes a column a serial or an identity, with a new sequence.
func (d *definition) addSequence(field *deltalog.Field, t types.Type, def ast.Identity) error {
	def.As = &t
	s, err := withOptions(nil, def.SequenceOptions)
	if err == nil {
		s.Identity = !def.Serial
		_, err = d.own(field, *s, def.Name, def.Always)
	}
	return err
}

// own creates a sequence that belongs to a column and fills it. Without a name it gets PostgreSQL's.
func (d *definition) own(field *deltalog.Field, s catalog.Sequence, name ast.Name, always bool) (*catalog.Object, error) {
	owner := d.ex.Txn.Catalog().Get(d.target.Table.ID)
	if owner == nil {
		return nil, sqlerr.Unsupported("a sequence for a table that is given by its path").WithHint("Name the table with CREATE TABLE ... LOCATION.")
	}
	if name == nil {
		name = resolve.NameFrom(madeName(d.rules(), []string{owner.Name, field.Name, "seq"}, func(name string) bool { return inSchema(d.ex, owner.Parent, name) }))
	}
	o, err := newObject(d.ex, catalog.KindSequence, owner.Parent, name.Last())
	if err != nil {
		return nil, err
	}
	s.Table, s.Column = owner.ID, field.Name
	o.Sequence, o.Owner = &s, owner.Owner
	table.SetNumbering(field, &table.Numbering{Sequence: o.ID, Identity: s.Identity, Always: always})
	return &o, d.ex.Txn.ChangeCatalog(catalog.Create{Object: o})
}

// sequenceOf returns the sequence that fills a column, or nil. One of Delta's identities becomes one.
func (a *alteration) sequenceOf(ctx context.Context, field *deltalog.Field) (*catalog.Object, error) {
	c := table.Column{Field: *field, SQL: table.TypeOf(*field)}
	if n, ok := c.Numbering(); ok {
		return a.ex.Txn.Catalog().Get(n.Sequence), nil
	} else if _, ok := c.Identity(); !ok {
		return nil, nil
	} else if !a.rules().LetsOverride() {
		return nil, sqlerr.Unsupported("this change to identity column %s of a table with Delta's rules", field.Name)
	}
	id := a.target.Table.Identity(field.Name)
	s, p := table.IdentitySequence(c, id)
	field.DropIdentity()
	o, err := a.own(field, s, nil, !id.AllowExplicit)
	if err != nil {
		return nil, err
	}
	return o, a.ex.Txn.SetPosition(ctx, o, p.Last, p.Called)
}

func (a *alteration) notIdentity(field *deltalog.Field) error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState,
		"[DELTA_IDENTITY_COLUMNS_ALTER_NON_IDENTITY_COLUMN] column %q of relation %q is not an identity column", field.Name, a.target.ShortName())
}

// alterIdentity makes the changes of ALTER COLUMN that concern an identity.
func (a *alteration) alterIdentity(ctx context.Context, field *deltalog.Field, action *ast.AlterColumn) error {
	c := table.Column{Field: *field, SQL: table.TypeOf(*field)}
	_, ofDelta := c.Identity()
	identity, _ := c.IsIdentity()
	switch {
	case action.AddIdentity != nil:
		return a.addIdentity(field, c, *action.AddIdentity)
	case action.SyncIdentity:
		return a.syncIdentity(ctx, field)
	case !identity && (!ofDelta || action.Sequence == nil):
		return skipIf(a.ex, action.IfExists, a.notIdentity(field))
	case action.DropIdentity:
		n, _ := c.Numbering()
		field.DropIdentity()
		table.SetNumbering(field, nil)
		a.obsolete = append(a.obsolete, n.Sequence)
		return nil
	case ofDelta && action.Always == nil && reflect.DeepEqual(*action.Sequence, ast.SequenceOptions{Pos: action.Sequence.Pos, Restart: action.Sequence.Restart}):
		return a.restartIdentity(c, cmp.Or(action.Sequence.Restart, &ast.Limit{Default: true}))
	}
	o, err := a.sequenceOf(ctx, field)
	if err != nil || o == nil {
		return cmp.Or(err, a.notIdentity(field))
	}
	if action.Always != nil {
		table.SetNumbering(field, &table.Numbering{Sequence: o.ID, Identity: true, Always: *action.Always})
	}
	return alterSequence(ctx, a.ex, o, *cmp.Or(action.Sequence, &ast.SequenceOptions{}))
}

func (a *alteration) addIdentity(field *deltalog.Field, c table.Column, def ast.Identity) error {
	refuse := func(why string) error {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "column %q of relation %q %s", field.Name, a.target.ShortName(), why)
	}
	switch identity, _ := c.IsIdentity(); {
	case !c.SQL.IsInteger():
		return sqlerr.New(sqlerr.InvalidParameterValue, "identity column type must be smallint, integer, or bigint")
	case c.Nullable:
		return refuse("must be declared NOT NULL before identity can be added")
	case identity:
		return refuse("is already an identity column")
	case c.HasDefault():
		return refuse("already has a default value")
	}
	return a.addSequence(field, c.SQL, def)
}

func (a *alteration) restartIdentity(c table.Column, at *ast.Limit) error {
	s, _ := table.IdentitySequence(c, a.target.Table.Identity(c.Name))
	next := at.Value
	if at.Default {
		next = s.Start
	}
	if err := checkWithin(&s, "RESTART", next); err != nil {
		return err
	}
	err := a.target.MoveIdentity(c.Name, catalog.Position{Last: next})
	a.m = a.target.Snapshot.Metadata().Clone()
	return err
}

// syncIdentity moves an identity past the values that the column has.
func (a *alteration) syncIdentity(ctx context.Context, field *deltalog.Field) error {
	id, ok := field.Identity()
	n, _ := table.Column{Field: *field}.Numbering()
	sequence := a.ex.Txn.Catalog().Get(n.Sequence)
	if sequence != nil {
		p, err := a.ex.Txn.Position(ctx, sequence)
		if err != nil {
			return err
		}
		id = deltalog.Identity{Start: p.Last, Step: sequence.Sequence.Step, Mark: p.Last, HasMark: p.Called}
	} else if !ok {
		return a.notIdentity(field)
	}
	source, extreme := a.target.Read(), "max"
	if id.Step < 0 {
		extreme = "min"
	}
	column := source.Columns()[a.target.Snapshot.Schema().Index(field.Name)]
	rows, err := a.ex.All(ctx, &plan.Aggregate{Input: source.Scan, Measures: []*plan.Measure{write.Extreme(extreme, column)}})
	if err != nil || rows[0][0].Null {
		return err
	}
	if id, ok = table.SyncedIdentity(id, rows[0][0].Int); !ok {
		return sqlerr.New(sqlerr.SequenceGeneratorLimitExceeded, "identity column %s has run out of values", field.Name)
	}
	if sequence != nil {
		return a.ex.Txn.StagePosition(ctx, sequence, id.Mark, id.HasMark)
	}
	field.SetIdentity(id)
	return nil
}

// copySequence gives a column that is a copy of another its own sequence, if that one is a part of its original. With
// goesOn it starts where that stands.
func (d *definition) copySequence(ctx context.Context, field *deltalog.Field, original catalog.ID, goesOn bool) error {
	n, _ := table.Column{Field: *field}.Numbering()
	old := d.ex.Txn.Catalog().Get(n.Sequence)
	if old == nil || old.Sequence.Table != original {
		return nil
	}
	p, err := d.ex.Txn.Position(ctx, old)
	if err != nil {
		return err
	}
	o, err := d.own(field, *old.Sequence, nil, n.Always)
	if err != nil || !goesOn {
		return err
	}
	return d.ex.Txn.SetPosition(ctx, o, p.Last, p.Called)
}

// standApart makes a copy of another table's definition one of its own. Its foreign keys stay, but are not enforced.
func (d *definition) standApart(ctx context.Context, original catalog.ID, goesOn bool) error {
	for i := range d.m.Schema.Fields {
		if err := d.copySequence(ctx, &d.m.Schema.Fields[i], original, goesOn); err != nil {
			return err
		}
	}
	keys, err := table.Keys(d.m)
	for _, key := range keys {
		if err == nil && key.Refers() {
			key.Enforced = false
			err = table.SetKey(d.m, key)
		}
	}
	return err
}
