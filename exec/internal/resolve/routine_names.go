package resolve

import (
	"context"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/internal/sql/ast"
	"deltad/internal/sqlerr"
)

// RoutinesNamed returns the routines that a name can mean, in the order of the search path. One hides those with the
// same inputs in later schemas.
func (n *Names) RoutinesNamed(name ast.Name) (found []*catalog.Object) {
	state, last := n.Txn.Catalog(), name.Last().Name
	schemas, err := n.Holders(name)
	if err != nil || len(name) > 3 {
		return nil
	}
	for _, schema := range schemas {
		for _, o := range state.Routines(schema.ID, last) {
			// PostgreSQL finds a temporary one only by pg_temp, and nothing that lasts may rest on one.
			if n.Txn.IsTemporary(o) && (len(name) == 1 && !o.Routine.Databricks || n.view != nil && n.view.Routine == nil && !n.Txn.IsTemporary(n.view)) {
				continue
			}
			if !slices.ContainsFunc(found, func(other *catalog.Object) bool { return SameInputs(o.Routine, other.Routine) }) {
				found = append(found, o)
			}
		}
	}
	return found
}

// SameInputs reports whether two routines of one name could not be told apart.
func SameInputs(a, b *catalog.Routine) bool {
	return slices.EqualFunc(a.Inputs(), b.Inputs(), catalog.Param.HasTypeOf)
}

func isOfKind(o *catalog.Object, kind ast.ObjectKind) bool {
	return kind == ast.RoutineObject || o.Noun() == kind.String()
}

func (n *Names) onlyRoutine(kind ast.ObjectKind, name ast.Name) (*catalog.Object, error) {
	found := slices.DeleteFunc(n.RoutinesNamed(name), func(o *catalog.Object) bool { return !isOfKind(o, kind) })
	switch {
	case len(found) == 0:
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "could not find a %s named %q", kind, name.String())
	case len(found) > 1 && !found[0].Routine.Databricks:
		return nil, sqlerr.New(sqlerr.AmbiguousFunction, "%s name %q is not unique", kind, name.String()).
			WithHint("Specify the argument list to select the %s unambiguously.", kind)
	}
	return found[0], nil
}

// FindRoutine returns the routine that a statement names by the types of its parameters, or by its name alone.
func (n *Names) FindRoutine(ctx context.Context, name ast.RoutineName) (*catalog.Object, error) {
	if _, err := n.Holders(name.Name); err != nil {
		return nil, err
	} else if !name.Listed {
		return n.onlyRoutine(name.Kind, name.Name)
	}
	var given catalog.Routine
	for _, p := range name.Params {
		param, err := n.ParamOf(ctx, p, false)
		if err != nil {
			return nil, err
		}
		given.Params = append(given.Params, param)
	}
	same := func(a, b catalog.Param) bool { return withoutModifier(a).HasTypeOf(b) }
	for _, o := range n.RoutinesNamed(name.Name) {
		// The outputs of a procedure may be listed too, even without their mode.
		if !slices.EqualFunc(o.Routine.Inputs(), given.Inputs(), same) && (!o.Routine.Procedure || !slices.EqualFunc(o.Routine.Params, given.Params, same)) {
			continue
		} else if !isOfKind(o, name.Kind) {
			return nil, sqlerr.New(sqlerr.WrongObjectType, "%s is not a %s", n.Signature(o.Name, o.Routine), name.Kind)
		}
		return o, nil
	}
	noun := name.Kind
	if noun == ast.RoutineObject {
		noun = ast.FunctionObject
	}
	return nil, sqlerr.New(sqlerr.UndefinedFunction, "%s %s does not exist", noun, n.Signature(name.Name.String(), &given))
}

func withoutModifier(p catalog.Param) catalog.Param {
	if before, rest, found := strings.Cut(p.Type, "("); found && !strings.Contains(p.Type, "<") {
		_, after, _ := strings.Cut(rest, ")")
		p.Type = before + after
	}
	return p
}

// Signature returns a name with the types of a routine's inputs, as errors give it.
func (n *Names) Signature(name string, r *catalog.Routine) string {
	var names []string
	for _, p := range r.Inputs() {
		if o := n.Txn.Catalog().Get(p.Of); o != nil {
			p.Type = o.Name + p.Type
		}
		names = append(names, p.Type)
	}
	return name + "(" + strings.Join(names, ", ") + ")"
}
