package ddl

import (
	"cmp"
	"context"
	"strconv"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/parser"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// CreateSequence runs CREATE SEQUENCE.
func CreateSequence(ctx context.Context, ex *run.Execution, stmt *ast.CreateSequence) error {
	schema, err := schemaFor(ex, stmt.Sequence, stmt.Temporary)
	if err != nil {
		return err
	}
	name := stmt.Sequence.Last()
	if owner, _ := ex.IdentityNamed(ctx, append(ex.Names.NameOf(schema), name)); owner != nil || inSchema(ex, schema.ID, name.Name) {
		return skipIf(ex, stmt.IfNotExists, alreadyExists(name.Name))
	}
	o, err := newObject(ex, catalog.KindSequence, schema.ID, name)
	if err != nil {
		return err
	}
	if o.Sequence, err = withOptions(nil, stmt.SequenceOptions); err != nil {
		return err
	}
	if err := ex.ChangeCatalog(catalog.Create{Object: o}); err != nil {
		return err
	}
	return alterSequence(ctx, ex, &o, ast.SequenceOptions{OwnedBy: stmt.OwnedBy, Restart: stmt.Restart, Name: stmt.Name})
}

// withOptions returns a sequence that differs from another by some options. Without another it has PostgreSQL's defaults.
func withOptions(old *catalog.Sequence, o ast.SequenceOptions) (*catalog.Sequence, error) {
	invalid := func(format string, args ...any) (*catalog.Sequence, error) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
	}
	s := *cmp.Or(old, &catalog.Sequence{Bytes: 8, Step: 1, Cache: 1})
	oldLeast, oldMost := table.IntegerRange(table.SequenceType(&s))
	if o.As != nil {
		if err := o.As.CheckResolved(); err != nil {
			return nil, err
		}
		if s.Bytes = int(o.As.Size()); !o.As.IsInteger() || o.As.Alias != types.NoAlias {
			return invalid("sequence type must be smallint, integer, or bigint")
		}
	}
	s.Step, s.Cache, s.Cycle = *cmp.Or(o.Step, &s.Step), *cmp.Or(o.Cache, &s.Cache), *cmp.Or(o.Cycle, &s.Cycle)
	least, most := table.IntegerRange(table.SequenceType(&s))
	// A limit that was that of the old type follows the type.
	limit := func(given *ast.Limit, was, ofOldType, ofType, usual int64) int64 {
		switch {
		case given != nil && !given.Default:
			return given.Value
		case given != nil || old == nil:
			return usual
		case was == ofOldType:
			return ofType
		}
		return was
	}
	if s.Step > 0 {
		s.Min, s.Max = limit(o.Min, s.Min, oldLeast, least, 1), limit(o.Max, s.Max, oldMost, most, most)
	} else {
		s.Min, s.Max = limit(o.Min, s.Min, oldLeast, least, least), limit(o.Max, s.Max, oldMost, most, -1)
	}
	if old == nil {
		s.Start = map[bool]int64{true: s.Min, false: s.Max}[s.Step > 0]
	}
	switch s.Start = *cmp.Or(o.Start, &s.Start); {
	case s.Max < least || s.Max > most:
		return invalid("MAXVALUE (%d) is out of range for sequence data type %s", s.Max, table.SequenceType(&s).Name())
	case s.Min < least || s.Min > most:
		return invalid("MINVALUE (%d) is out of range for sequence data type %s", s.Min, table.SequenceType(&s).Name())
	case s.Min >= s.Max:
		return invalid("MINVALUE (%d) must be less than MAXVALUE (%d)", s.Min, s.Max)
	case s.Cache < 1:
		return invalid("CACHE (%d) must be greater than zero", s.Cache)
	}
	return &s, checkWithin(&s, "START", s.Start)
}

func checkWithin(s *catalog.Sequence, what string, value int64) error {
	if value < s.Min {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%s value (%d) cannot be less than MINVALUE (%d)", what, value, s.Min)
	} else if value > s.Max {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%s value (%d) cannot be greater than MAXVALUE (%d)", what, value, s.Max)
	}
	return nil
}

// AlterSequence runs ALTER SEQUENCE with options.
func AlterSequence(ctx context.Context, ex *run.Execution, stmt *ast.AlterSequence) error {
	if _, err := ex.Names.FindRelation(stmt.Sequence); err != nil {
		if owner, column := ex.IdentityNamed(ctx, stmt.Sequence); owner != nil {
			change := &ast.AlterColumn{Column: resolve.NameFrom(column), Sequence: &stmt.SequenceOptions}
			return AlterTable(ctx, ex, &ast.AlterTable{Table: ex.Names.NameOf(owner), Actions: []ast.AlterAction{change}})
		}
	}
	o, err := findLocked(ctx, ex, ast.SequenceObject, stmt.Sequence)
	if err != nil {
		return skipIf(ex, stmt.IfExists && resolve.IsMissing(err), err)
	}
	if err := checkKind(o, ast.SequenceObject); err != nil {
		return err
	}
	return alterSequence(ctx, ex, o, stmt.SequenceOptions)
}

func alterSequence(ctx context.Context, ex *run.Execution, o *catalog.Object, options ast.SequenceOptions) error {
	if options.Name != nil {
		return sqlerr.New(sqlerr.SyntaxError, "invalid sequence option SEQUENCE NAME").At(options.Name[0].Position())
	}
	s, err := withOptions(o.Sequence, options)
	if err == nil && options.OwnedBy != nil {
		err = setOwner(ctx, ex, o, s, *options.OwnedBy)
	}
	if err != nil {
		return err
	}
	p, err := ex.Txn.Position(ctx, o)
	if restart := options.Restart; restart != nil {
		if p = (catalog.Position{Last: restart.Value}); restart.Default {
			p.Last = s.Start
		}
	}
	if err := cmp.Or(err, checkWithin(s, "RESTART", p.Last)); err != nil {
		return err
	}
	if *s != *o.Sequence {
		err = ex.Txn.ChangeCatalog(catalog.Alter{ID: o.ID, Sequence: s})
	}
	if err != nil || options.Restart == nil {
		return err
	}
	return ex.Txn.StagePosition(ctx, o, p.Last, false)
}

// setOwner gives the sequence s of an object to a column, or to none.
func setOwner(ctx context.Context, ex *run.Execution, o *catalog.Object, s *catalog.Sequence, column ast.Name) error {
	switch s.Table, s.Column = catalog.Root, ""; {
	case s.Identity:
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot change ownership of identity sequence")
	case len(column) == 0:
		return nil
	case len(column) == 1:
		return sqlerr.New(sqlerr.SyntaxError, "invalid OWNED BY option").WithHint("Specify OWNED BY table.column or OWNED BY NONE.")
	}
	tb, err := ex.LockedTable(ctx, column[:len(column)-1], catalog.Owns)
	if err != nil {
		return err
	}
	switch owner, field := ex.Txn.Catalog().Get(tb.ID), tb.Snapshot().Schema().Find(column.Last().Name); {
	case owner == nil || owner.Parent != o.Parent:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "sequence must be in same schema as table it is linked to")
	case owner.Owner != o.Owner:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "sequence must have same owner as table it is linked to")
	case field == nil:
		return sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", column.Last().Name, owner.Name)
	default:
		s.Table, s.Column = owner.ID, field.Name
		return nil
	}
}

// findSequence is Names.Find for a relation. Where the name is that of one of Delta's identities, it first gives the
// column a sequence of the catalog.
func findSequence(ctx context.Context, ex *run.Execution, name ast.Name) (*catalog.Object, error) {
	o, err := ex.Names.FindRelation(name)
	if err == nil {
		return o, nil
	}
	owner, column := ex.IdentityNamed(ctx, name)
	if owner == nil {
		return nil, err
	}
	target, err := write.Open(ctx, ex, ex.Names.NameOf(owner), catalog.Owns)
	if err != nil {
		return nil, err
	}
	a := newAlteration(ex, target)
	field, err := a.field(resolve.NameFrom(column))
	if err == nil {
		o, err = a.sequenceOf(ctx, field)
	}
	if err != nil {
		return nil, err
	}
	return o, a.commit(ctx, "CHANGE COLUMN", deltalog.TextMap{"column": column})
}

// namingSequences returns a default with ids in the place of the names of its sequences, and those.
func namingSequences(ctx context.Context, ex *run.Execution, text string) (_ string, ids []catalog.ID, failure error) {
	text, err := parser.RenameSequences(text, func(name string) string {
		id, _ := strconv.ParseUint(name, 10, 32)
		o := ex.Txn.Catalog().Get(catalog.ID(id))
		if parts, ok := parser.SplitName(name); o == nil && ok {
			var err error
			o, err = findSequence(ctx, ex, resolve.NameFrom(parts...))
			failure = cmp.Or(failure, err)
		}
		if o == nil || o.Sequence == nil {
			failure = cmp.Or[error](failure, sqlerr.New(sqlerr.WrongObjectType, "%q is not a sequence", name))
			return name
		}
		ids = append(ids, o.ID)
		return strconv.FormatUint(uint64(o.ID), 10)
	})
	return text, ids, cmp.Or(err, failure)
}
