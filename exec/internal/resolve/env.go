package resolve

import (
	"deltad/catalog"
	"deltad/internal/sql/bind"
)

// Env is what expressions are bound in. Its binders can name no table: that takes a Resolver.
type Env struct {
	bind.Env
	callees callees
}

// Env returns what the user's expressions are bound in. custom is nil for a generic plan.
func (n *Names) Env(params *bind.Params, custom *Custom) Env {
	s := n.Settings
	env := bind.Env{Dialect: s.Dialect, Zone: s.Zone, Params: params, User: s.User, SessionUser: s.SessionUser, Database: s.Catalog, Schema: n.currentSchema()}
	env.Type, env.Groups = n.typeNamed, n.groups
	if custom != nil {
		env.Now, env.Setting, env.Variable, env.System = custom.Now, custom.Setting, custom.Variable, custom.System
	}
	alone := &Resolver{binding: &binding{root: n, params: params, custom: custom, result: Result{Dependencies: &Dependencies{}}}}
	return Env{Env: env}.calling(callees{r: alone, forRule: true, unchecked: true})
}

func (env Env) calling(c callees) Env {
	env.callees, env.Routines = c, c.named
	return env
}

// Calling returns env for a new rule of a table or a domain, which finds routines by the search path. called is told of each.
func (env Env) Calling(called Called) Env {
	c := env.callees
	c.pinned, c.called, c.forRule = nil, called, true
	return env.calling(c)
}

// CallingOnly returns env for a stored rule, which calls what it did when it was made. The others among ids are ignored.
func (env Env) CallingOnly(ids []catalog.ID, called Called) Env {
	c := env.callees
	c.pinned, c.called, c.forRule = append([]catalog.ID{}, ids...), called, true
	for _, id := range ids {
		if o := c.r.root.Txn.Catalog().Get(id); o != nil && o.Type != nil { // a domain's rules come along
			c.pinned = append(c.pinned, o.Needs...)
		}
	}
	return env.calling(c)
}

// Binder returns a binder for casts, calls and the like.
func (env Env) Binder() *bind.Binder { return bind.New(env.Env) }
