package pgcatalog

import (
	"cmp"
	"strconv"
	"strings"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/run"
	"deltad/exec/internal/settings"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// sequenceFunctions act, so they run once for each row, and never while a statement is bound.
var sequenceFunctions map[string]function

func init() {
	on := func(first, second catalog.Privileges, do func(counter, []string) (int64, error)) function {
		return func(s *system, args []string) (cell, error) {
			c, err := s.counter(regOID(args[0]), first, second)
			if err != nil {
				return null, err
			}
			value, err := do(c, args[1:])
			return number(value), err
		}
	}
	sequenceFunctions = map[string]function{
		"nextval": on(catalog.MayUse, catalog.MayUpdate, counter.next),
		"setval":  on(catalog.MayUpdate, catalog.MayUpdate, counter.set),
		"currval": on(catalog.MayUse, catalog.MaySelect, counter.current),
		"lastval": func(s *system, _ []string) (cell, error) {
			drawn := s.ex.Txn.Drawn()
			if value, ok := drawn.Value(drawn.Last); ok && s.ex.Txn.Catalog().Get(drawn.Last.ID) != nil {
				return number(value), nil
			}
			return null, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "lastval is not yet defined in this session")
		},
	}
}

// counter is a sequence of the catalog, or else one of Delta's identities, whose object is its table.
type counter struct {
	s *system
	txn.Counter
	name   string
	object *catalog.Object
}

// counter returns the one with an OID, if the user has one of two privileges on it. For an identity of Delta's, the
// right to insert stands for USAGE.
func (s *system) counter(id oid, first, second catalog.Privileges) (counter, error) {
	if o := s.ex.Txn.Catalog().Get(catalog.ID(id)); o != nil && o.Sequence != nil {
		return counter{s, txn.Counter{ID: o.ID}, o.Name, o}, s.ex.Names.AuthorizeAny(o, first, second)
	}
	if r := s.relation(id); r != nil && r.numbered != nil {
		if first == catalog.MayUse {
			first = catalog.MayInsert
		}
		o := r.guard()
		return counter{s, txn.Counter{ID: o.ID, Column: r.numbered.name}, r.name, o}, s.ex.Names.AuthorizeAny(o, first, second)
	}
	if _, name := s.class(id); name != "" {
		return counter{}, sqlerr.New(sqlerr.WrongObjectType, "%q is not a sequence", name)
	}
	return counter{}, sqlerr.New(sqlerr.UndefinedTable, "could not open relation with OID %d", id)
}

func (c counter) checkWritable(function string) error {
	if c.s.ex.Settings.Bool(settings.ReadOnly) && !c.s.ex.Txn.IsTemporary(c.object) {
		return sqlerr.New(sqlerr.ReadOnlySQLTransaction, "cannot execute %s() in a read-only transaction", function)
	}
	return nil
}

// state returns the counter's definition, and where it stands.
func (c counter) state() (catalog.Sequence, catalog.Position, error) {
	if c.Column == "" {
		p, err := c.s.ex.Txn.Position(c.s.ctx, c.object)
		return *c.object.Sequence, p, err
	}
	tb := c.s.ex.TableOf(c.object)
	m := tb.Snapshot().Metadata()
	s, p := table.IdentitySequence(table.Columns(m)[m.Schema.Index(c.Column)], tb.Identity(c.Column))
	return s, p, nil
}

func (c counter) next([]string) (value int64, err error) {
	if err = c.checkWritable("nextval"); err != nil {
		return 0, err
	}
	if c.Column == "" {
		value, err = c.s.ex.Txn.NextValues(c.s.ctx, c.object, 1)
	} else {
		value, err = c.nextOfIdentity()
	}
	if err == nil {
		c.s.ex.Txn.Drawn().Note(c.Counter, value)
	}
	return value, err
}

// nextOfIdentity takes a value that the commit records in the table's log.
func (c counter) nextOfIdentity() (int64, error) {
	tb := c.s.ex.TableOf(c.object)
	if !tb.Dirty() {
		if err := cmp.Or(tb.Snapshot().CheckWrite(), tb.Stage(txn.Change{Operation: "NEXTVAL", Parameters: deltalog.TextMap{}})); err != nil {
			return 0, err
		}
	}
	value, err := tb.ReserveIdentity(c.s.ctx, c.Column, 1)
	if s, _, _ := c.state(); err == nil && (value < s.Min || value > s.Max) {
		return 0, sqlerr.New(sqlerr.SequenceGeneratorLimitExceeded, "nextval: reached the last value of sequence %q", c.name)
	}
	return value, err
}

func (c counter) set(args []string) (value int64, err error) {
	value, _ = strconv.ParseInt(args[0], 10, 64)
	called := args[1] == "true"
	s, _, err := c.state()
	switch err = cmp.Or(err, c.checkWritable("setval")); {
	case err != nil:
	case value < s.Min || value > s.Max:
		err = sqlerr.New(sqlerr.NumericValueOutOfRange, "setval: value %d is out of bounds for sequence %q (%d..%d)", value, c.name, s.Min, s.Max)
	case c.Column == "":
		err = c.s.ex.Txn.SetPosition(c.s.ctx, c.object, value, called)
	default:
		err = c.setIdentity(catalog.Position{Last: value, Called: called})
	}
	if err == nil && called {
		c.s.ex.Txn.Drawn().Set(c.Counter, value)
	}
	return value, err
}

func (c counter) setIdentity(to catalog.Position) error {
	target, err := write.OpenObject(c.s.ctx, c.s.ex, c.object)
	if err != nil {
		return err
	}
	if _, err := target.Column(ast.Ident{Name: c.Column}); err != nil {
		return err
	}
	return target.MoveIdentity(c.Column, to)
}

func (c counter) current([]string) (int64, error) {
	if value, ok := c.s.ex.Txn.Drawn().Value(c.Counter); ok {
		return value, nil
	}
	return 0, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "currval of sequence %q is not yet defined in this session", c.name)
}

// Sequence implements resolve.System.
func (s *system) Sequence(name ast.Name) (bind.Relation, bool, error) {
	id, err := s.findClass(strings.ReplaceAll(quoteAll(name.Parts()[max(len(name)-2, 0):]), ", ", "."))
	if err != nil {
		return bind.Relation{}, false, nil //nolint:nilerr // it is no sequence
	}
	c, err := s.counter(id, catalog.MaySelect, catalog.MaySelect)
	if err != nil {
		return bind.Relation{}, true, err
	}
	_, p, err := c.state()
	row := run.NewResult(sequenceColumns()...).
		Add(types.BigIntValue(p.Last), types.BigIntValue(0), types.BoolValue(p.Called))
	return bind.Relation{Node: row.Node(), Name: name.Parts(), Columns: row.Cols}, true, err
}
