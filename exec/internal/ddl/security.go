package ddl

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"deltad/catalog"
	"deltad/exec/internal/foreign"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/run"
	"deltad/exec/internal/table"
	"deltad/exec/internal/txn"
	"deltad/exec/internal/write"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// editSecurity changes the row security of a table. The caller has checked the user's right to.
func editSecurity(ex *run.Execution, id catalog.ID, edit func(*catalog.Object, *catalog.Security) error) error {
	o := ex.Txn.Catalog().Get(id)
	if o == nil {
		return sqlerr.Unsupported("row security on a table that has only a path").WithHint("Give it a name with CREATE TABLE ... LOCATION.")
	}
	s := o.Security.Clone()
	if err := edit(o, s); err != nil {
		return err
	}
	return ex.Txn.ChangeCatalog(catalog.SetSecurity{Table: id, Security: s, Was: o.Security.Digest()})
}

// newRule defines a condition or, given a type, a mask. A lent one has the user's rights whoever reads the table.
func newRule(ctx context.Context, ex *run.Execution, o *catalog.Object, text string, as *types.Type, lent bool) (*catalog.Rule, error) {
	rule, deps, err := ex.DefineRule(ctx, o, text, ex.Settings.SQLDialect(), as)
	if err == nil && lent {
		rule.Author, err = new(ex.Names.Owner()), deps.Authorize(&ex.Names)
	}
	for _, id := range rule.Needs {
		if needed := ex.Txn.Catalog().Get(id); err == nil && ex.Txn.IsTemporary(needed) && !ex.Txn.IsTemporary(o) {
			err = sqlerr.New(sqlerr.InvalidTableDefinition, "a permanent table cannot depend on temporary %s %s", needed.Kind, needed.Name)
		}
	}
	return rule, err
}

func findPolicy(s *catalog.Security, name string) int {
	return slices.IndexFunc(s.Policies, func(p catalog.Policy) bool { return p.Name == name })
}

func noPolicy(name string, o *catalog.Object) error {
	return sqlerr.New(sqlerr.UndefinedObject, "policy %q for table %q does not exist", name, o.Name)
}

// Policy runs CREATE POLICY, ALTER POLICY and COMMENT ON POLICY.
func Policy(ctx context.Context, ex *run.Execution, stmt *ast.Policy) error {
	tb, err := ex.LockedTable(ctx, stmt.Table, catalog.Owns)
	if err != nil {
		return err
	}
	return editSecurity(ex, tb.ID, func(o *catalog.Object, s *catalog.Security) error {
		p := catalog.Policy{Command: catalog.Commands[stmt.Command], Restrictive: stmt.Restrictive, Roles: []string{catalog.Public}}
		if i := findPolicy(s, stmt.Name.Name); stmt.Alter && i < 0 {
			return noPolicy(stmt.Name.Name, o)
		} else if stmt.Alter {
			p = s.Policies[i]
			s.Policies = slices.Delete(s.Policies, i, i+1)
		}
		p.Name, p.Comment = cmp.Or(stmt.RenameTo, &stmt.Name).Name, *cmp.Or(stmt.Comment, &p.Comment)
		if err := setClauses(ctx, ex, o, &p, stmt); err != nil {
			return err
		} else if findPolicy(s, p.Name) >= 0 || stmt.RenameTo != nil && p.Name == stmt.Name.Name {
			return sqlerr.New(sqlerr.DuplicateObject, "policy %q for table %q already exists", p.Name, o.Name)
		}
		s.Policies = append(s.Policies, p)
		slices.SortFunc(s.Policies, func(a, b catalog.Policy) int { return strings.Compare(a.Name, b.Name) })
		return nil
	})
}

func setClauses(ctx context.Context, ex *run.Execution, o *catalog.Object, p *catalog.Policy, stmt *ast.Policy) (err error) {
	switch {
	case stmt.Check != "" && (p.Command == catalog.ForSelect || p.Command == catalog.ForDelete):
		return sqlerr.New(sqlerr.SyntaxError, "WITH CHECK cannot be applied to SELECT or DELETE")
	case stmt.Using != "" && p.Command == catalog.ForInsert:
		return sqlerr.New(sqlerr.SyntaxError, "only WITH CHECK expression allowed for INSERT")
	case stmt.Roles != nil:
		p.Roles = nil
	}
	for _, role := range stmt.Roles {
		name := cmp.Or(role.Name, ex.Names.User())
		if name != catalog.Public && ex.Txn.Catalog().Role(name) == nil && name != ex.Names.User() {
			return sqlerr.New(sqlerr.UndefinedObject, "role %q does not exist", name)
		} else if !slices.Contains(p.Roles, name) {
			p.Roles = append(p.Roles, name)
		}
	}
	if len(p.Roles) > 1 && slices.Contains(p.Roles, catalog.Public) {
		ex.Warn("ignoring specified roles other than PUBLIC")
		p.Roles = []string{catalog.Public}
	}
	if stmt.Using != "" {
		p.Using, err = newRule(ctx, ex, o, stmt.Using, nil, false)
	}
	if stmt.Check != "" && err == nil {
		p.Check, err = newRule(ctx, ex, o, stmt.Check, nil, false)
	}
	return err
}

// DropPolicy runs DROP POLICY.
func DropPolicy(ctx context.Context, ex *run.Execution, stmt *ast.DropPolicy) error {
	tb, err := ex.LockedTable(ctx, stmt.Table, catalog.Owns)
	if err != nil {
		return skipIf(ex, stmt.IfExists && resolve.IsMissing(err), err)
	}
	return editSecurity(ex, tb.ID, func(o *catalog.Object, s *catalog.Security) error {
		i := findPolicy(s, stmt.Name.Name)
		if i < 0 {
			return skipIf(ex, stmt.IfExists, noPolicy(stmt.Name.Name, o))
		}
		s.Policies = slices.Delete(s.Policies, i, i+1)
		return nil
	})
}

func (a *alteration) switchRowSecurity(action *ast.SwitchRowSecurity) error {
	return editSecurity(a.ex, a.target.Table.ID, func(_ *catalog.Object, s *catalog.Security) error {
		if action.Force {
			s.Forced = action.On
		} else {
			s.Enabled = action.On
		}
		return nil
	})
}

// setFilter sets or drops the row filter or a mask.
func (a *alteration) setFilter(ctx context.Context, action *ast.SetFilter) error {
	return editSecurity(a.ex, a.target.Table.ID, func(o *catalog.Object, s *catalog.Security) (err error) {
		if action.Column == nil {
			if s.Filter = nil; action.Call != "" {
				s.Filter, err = newRule(ctx, a.ex, o, action.Call, nil, true)
			}
			return err
		} else if len(action.Column) > 1 {
			return sqlerr.Unsupported("a mask on a field of a struct").WithHint("Mask the whole column.")
		}
		name := action.Column[0].Name
		had := s.MaskOf(name) != nil
		s.Masks = slices.DeleteFunc(s.Masks, func(m catalog.Mask) bool { return strings.EqualFold(m.Column, name) })
		i, err := a.target.Column(action.Column[0])
		if action.Call == "" && had {
			return nil
		} else if action.Call == "" || err != nil {
			return err
		}
		c := a.target.Columns[i]
		if readers, err := a.target.ReadersOf(ctx, []string{c.Name}); err != nil {
			return err
		} else if len(readers.Generated) > 0 {
			return sqlerr.Unsupported("a mask on column %s, which generated column %s would show,", c.Name, readers.Generated[0])
		}
		if err := checkNotCopied(ctx, a.ex, o, c.Name); err != nil {
			return err
		}
		rule, err := newRule(ctx, a.ex, o, action.Call, &c.SQL, true)
		s.Masks = append(s.Masks, catalog.Mask{Column: c.Name, Rule: rule})
		return err
	})
}

// checkNotCopied refuses a mask on a column whose values a foreign key would show in a table of another owner.
func checkNotCopied(ctx context.Context, ex *run.Execution, o *catalog.Object, column string) error {
	links, err := foreign.To(ctx, ex, o.ID)
	for _, link := range links {
		if child := ex.Txn.Catalog().Get(link.Child.ID); child.Owner != o.Owner && table.Lists(link.RefColumns, column) {
			return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot mask column %s because foreign key %s of table %s, which has another owner, would show it",
				column, link.Name, child.Name).WithHint("Drop that key first.")
		}
	}
	return err
}

// filtersOf returns the row filter and the masks that CREATE TABLE names.
func filtersOf(stmt *ast.CreateTable) (filters []*ast.SetFilter) {
	filters = append(filters, stmt.Filter)
	for _, c := range stmt.Columns {
		filters = append(filters, c.Mask)
	}
	return slices.DeleteFunc(filters, func(f *ast.SetFilter) bool { return f == nil })
}

// setFilters gives those to the table, once it has its columns.
func setFilters(ctx context.Context, ex *run.Execution, tb *txn.Table, stmt *ast.CreateTable) error {
	for _, filter := range filtersOf(stmt) {
		target, err := write.NewTarget(ex, tb)
		if err == nil {
			err = newAlteration(ex, target).setFilter(ctx, filter)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// freeFromRules refuses to drop an object, or a column of it, that the row security of a table names which is not among
// those that go. With cascade it drops such policies. A filter or mask never gives way, since that would show what it hides.
func freeFromRules(ex *run.Execution, id catalog.ID, column string, cascade bool, gone []*catalog.Object) error {
	for _, o := range ex.Txn.Catalog().Secured(id) {
		goes := slices.ContainsFunc(gone, func(other *catalog.Object) bool { return other.ID == o.ID })
		what := called(ex, ex.Txn.Catalog().Get(id))
		if column != "" {
			what = "column " + column + " of " + what
		}
		if goes && o.ID == id {
			continue
		}
		err := editSecurity(ex, o.ID, func(_ *catalog.Object, s *catalog.Security) error {
			if goes { // it is retained already, if it is to be
				*s = catalog.Security{}
			}
			if s.Filter.Names(id, column) || slices.ContainsFunc(s.Masks, func(m catalog.Mask) bool { return m.Rule.Names(id, column) }) {
				return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop %s because a row filter or mask of table %s depends on it", what, o.Name).
					WithHint("Drop that first, with ALTER TABLE.")
			}
			for i, p := range slices.Backward(s.Policies) {
				if !p.Using.Names(id, column) && !p.Check.Names(id, column) {
					continue
				} else if !cascade {
					return stillNeeded(what, "policy "+p.Name+" on table "+o.Name)
				}
				ex.Notice("drop cascades to policy %s on table %s", p.Name, o.Name)
				s.Policies = slices.Delete(s.Policies, i, i+1)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// meanings returns, for the rules of a table, the objects and columns that each reads. That of a broken one is nil.
func meanings(ctx context.Context, ex *run.Execution, o *catalog.Object) (all [][]catalog.RulePart) {
	for _, rule := range o.Security.Rules() {
		var as *types.Type
		if slices.ContainsFunc(o.Security.Masks, func(m catalog.Mask) bool { return m.Rule == rule }) {
			as = new(types.Of(types.Text))
		}
		var links []catalog.RulePart
		if again, _, err := ex.DefineRule(ctx, o, ex.Names.RuleText(rule, nil), resolve.DialectOfRule(rule), as); err == nil {
			for _, part := range again.Parts {
				links = append(links, catalog.RulePart{Of: part.Of})
			}
		}
		all = append(all, links)
	}
	return all
}

// keepingRules makes a change to an object, and refuses it if a rule that names the object would break or mean another thing.
func keepingRules(ctx context.Context, ex *run.Execution, id catalog.ID, change func() error) error {
	tables := ex.Txn.Catalog().Secured(id)
	before := make([][][]catalog.RulePart, len(tables))
	for i, o := range tables {
		before[i] = meanings(ctx, ex, o)
	}
	if err := change(); err != nil {
		return err
	}
	for i, o := range tables {
		after := meanings(ctx, ex, ex.Txn.Catalog().Get(o.ID))
		if len(after) == len(before[i]) && !slices.EqualFunc(before[i], after, func(a, b []catalog.RulePart) bool { return a == nil || slices.Equal(a, b) }) {
			return cmp.Or(ctx.Err(), error(sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot change %s in this way because the row security of table %s depends on it",
				called(ex, ex.Txn.Catalog().Get(id)), o.Name).WithHint("Change or drop the policy, row filter or mask first.")))
		}
	}
	return nil
}

// checkRetype refuses another type for a column that a rule reads, as PostgreSQL does.
func (a *alteration) checkRetype(action ast.AlterAction) error {
	change, ok := action.(*ast.AlterColumn)
	if !ok || change.Type == nil {
		return nil
	}
	id := a.target.Table.ID
	for _, o := range a.ex.Txn.Catalog().Secured(id) {
		if slices.ContainsFunc(o.Security.Rules(), func(r *catalog.Rule) bool { return r.Names(id, change.Column[0].Name) }) {
			return sqlerr.New(sqlerr.FeatureNotSupported, "cannot alter type of a column used in a policy definition").
				WithDetail("The row security of table %s depends on column %q.", o.Name, change.Column[0].Name)
		}
	}
	return nil
}
