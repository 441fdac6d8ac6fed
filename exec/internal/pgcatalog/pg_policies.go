package pgcatalog

import (
	"slices"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
)

// policySources are the tables that describe row security.
func policySources() map[string]source {
	policies := func(r *relation) []row { return each(r.policies(), policy.cell) }
	return map[string]source{
		"pg_policy":   {ofRelation: policies, keys: keys{"oid": partID, "polrelid": relationID}},
		"pg_policies": {ofRelation: policies, keys: keys{"tablename": relationName, "schemaname": schemaLabel}},
	}
}

type policy struct {
	catalog.Policy
	of  *relation
	oid oid
}

func (r *relation) security() catalog.Security {
	if r.object == nil || r.object.Security == nil {
		return catalog.Security{}
	}
	return *r.object.Security
}

func (r *relation) policies() []policy {
	if r.security().Policies == nil {
		return nil // without a look at the log
	}
	return r.read().policies
}

func (p policy) address() address { return address{"pg_policy", p.oid, 0} }

func (p policy) cell(name string) cell {
	switch name {
	case "oid":
		return number(p.oid)
	case "polname", "policyname":
		return text(p.Name)
	case "polrelid":
		return number(p.of.oid)
	case "polcmd":
		return text(string(p.Command))
	case "cmd":
		return text(p.Command.Word())
	case "polpermissive":
		return flag(!p.Restrictive)
	case "permissive":
		return either(p.Restrictive, "RESTRICTIVE", "PERMISSIVE")
	case "polroles":
		roles := make([]oid, len(p.Roles))
		for i, role := range p.Roles {
			if role != catalog.Public {
				roles[i] = roleOID(role)
			}
		}
		return array(roles)
	case "roles":
		return array(slices.Sorted(slices.Values(p.Roles)))
	case "polqual", "qual":
		return p.of.ruleText(p.Using)
	case "polwithcheck", "with_check":
		return p.of.ruleText(p.Check)
	}
	return listingCell(p.of, name)
}

// ruleText spells a policy's expression, which may be nil, for this session.
func (r *relation) ruleText(rule *catalog.Rule) cell {
	if rule == nil {
		return null
	}
	d := r.s.directory()
	sql := r.s.ex.Names.RuleText(rule, func(o *catalog.Object) []string {
		switch in := d.schemaByOID(oid(o.Parent)); {
		case in == nil:
			return r.s.ex.Txn.Catalog().Path(o.ID)
		case d.byOID[oid(o.ID)] != nil && d.visible(in, o.Name), d.byOID[oid(o.ID)] == nil && slices.Contains(d.searched, in):
			return []string{o.Name}
		default:
			return []string{r.s.schemaName(in), o.Name}
		}
	})
	if resolve.DialectOfRule(rule) != ast.Postgres {
		return text("(" + sql + ")")
	}
	return text(r.phrasing().spell(sql, types.Of(types.Bool), false))
}

func policyDependencies(r *relation) (rows []row) {
	for _, p := range r.policies() {
		rows = append(rows, dependency(p.address(), r.address(), automatic))
		rules := catalog.Security{Policies: []catalog.Policy{p.Policy}}
		for _, rule := range rules.Rules() {
			for _, id := range rule.Needs {
				switch o := r.s.ex.Txn.Catalog().Get(id); {
				case o == nil || o == r.object:
				case o.Routine != nil:
					rows = append(rows, dependency(p.address(), address{"pg_proc", oid(id), 0}, normal))
				case o.Type != nil:
					rows = append(rows, dependency(p.address(), address{"pg_type", oid(id), 0}, normal))
				default:
					rows = append(rows, dependency(p.address(), address{"pg_class", oid(id), 0}, normal))
				}
			}
		}
	}
	return rows
}
