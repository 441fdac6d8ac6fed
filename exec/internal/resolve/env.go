package resolve

import "deltad/internal/sql/bind"

// Env is what expressions are bound in. Its binders can name no table: that takes a Resolver.
type Env struct{ bind.Env }

// Env returns what the user's expressions are bound in. custom is nil for a generic plan.
func (n *Names) Env(params *bind.Params, custom *Custom) Env {
	s := n.Settings
	env := bind.Env{Dialect: s.Dialect, Zone: s.Zone, Params: params, User: s.User, SessionUser: s.SessionUser, Database: s.Catalog, Schema: n.currentSchema()}
	env.Type, env.Groups = n.typeNamed, n.groups
	if custom != nil {
		env.Now, env.Setting, env.Variable, env.System = custom.Now, custom.Setting, custom.Variable, custom.System
	}
	return Env{env}
}

// Binder returns a binder for casts, calls and the like.
func (env Env) Binder() *bind.Binder { return bind.New(env.Env) }
