package run

import (
	"context"
	"slices"

	"deltad/catalog"
	"deltad/exec/internal/resolve"
	"deltad/exec/internal/settings"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/bind"
	"deltad/internal/sql/plan"
	"deltad/internal/sql/types"
	"deltad/internal/sqlerr"
)

// Prepare returns the plan of a statement, checked and ready for a purpose. It is the cached one if that still holds.
func (ex *Execution) Prepare(ctx context.Context, source Source, purpose Purpose, binder Binder) (p *Plan, err error) {
	// A variable may stand wherever a column does.
	if source.Tree != nil && ex.session.Variables() == nil && ex.Settings.Get(settings.PlanCacheMode) != settings.ForceCustomPlan {
		if p, err = ex.prepareGeneric(ctx, source, purpose, binder); p != nil || err != nil {
			return p, err
		}
	}
	ex.Server.Plans.Misses.Add(1)
	err = ex.Bind(ctx, purpose, func(r *resolve.Resolver) (err error) {
		p, err = binder(ctx, r)
		return err
	})
	return p, err
}

// prepareGeneric returns no plan if the statement needs a custom one.
func (ex *Execution) prepareGeneric(ctx context.Context, source Source, purpose Purpose, binder Binder) (*Plan, error) {
	cache, declared := ex.Server.Plans, ex.params.Types
	key := keyOf(source, ex.Names.Settings, declared)
	cached := cache.get(key, declared)
	if cached != nil && cached.plan == nil {
		return nil, nil
	}
	// Until the checks, a binder sees what the server knows already. So all that they ask a bucket goes out together.
	if !ex.started {
		if err := ex.Txn.Recall(); err != nil {
			return nil, err
		}
	}
	count := &cache.Hits
	for range maxBindings {
		if cached == nil {
			cached, count = &cachedPlan{declared: declared}, &cache.Misses
			params := bind.Params{Types: slices.Clone(declared)}
			result, err := resolve.Bind(&ex.Names, &params, nil, func(r *resolve.Resolver) (err error) {
				cached.plan, err = binder(ctx, r)
				return err
			})
			if result.NotGeneric {
				cache.put(key, source, &cachedPlan{declared: declared})
				return nil, ex.Start(ctx, result.Refs()...)
			} else if err != nil { // the custom binding tells whether that is so, and whether the user may know
				return nil, ex.Start(ctx, result.Refs()...)
			}
			cached.deps, cached.params = result.Dependencies, params.Types
			cache.put(key, source, cached)
		}
		if purpose == ToRun && cached.plan.Buffers {
			if err := ex.startOptimistic(cached.deps); err != nil {
				return nil, err
			}
		}
		switch state, err := ex.admit(ctx, cached.deps, purpose); {
		case err != nil:
			return nil, err
		case state != stale:
			count.Add(1)
			ex.params.Types = cached.params
			return cached.plan, ex.startScans(ctx, cached.deps, purpose)
		}
		cached = nil
	}
	return nil, errUnsteady()
}

// maxBindings bounds how often a statement is bound while others change what it names.
const maxBindings = 100

func errUnsteady() error {
	return sqlerr.New(sqlerr.SerializationFailure, "could not serialize access: what the statement names keeps changing").
		WithHint("Run the transaction again.")
}

// Bind makes a custom plan, or a part of one, ready for a purpose. It calls binder until what that has bound holds.
func (ex *Execution) Bind(ctx context.Context, purpose Purpose, binder func(*resolve.Resolver) error) error {
	if err := ex.Start(ctx); err != nil {
		return err
	}
	custom := ex.custom()
	custom.Describes = purpose == ToDescribe
	for attempts := 0; attempts < maxBindings; {
		params := bind.Params{Types: slices.Clone(ex.params.Types), Values: ex.params.Values}
		result, failure := resolve.Bind(&ex.Names, &params, custom, binder)
		needed := purpose
		if failure != nil && result.Probe == nil && purpose == ToRun {
			needed = ToExplain // the error is not worth a wait for locks
		}
		state, err := ex.admit(ctx, result.Dependencies, needed)
		switch {
		case err != nil:
			return err
		case state == stale, state == waited && len(custom.Answers) > 0:
			custom.Answers = nil
			attempts++
		case result.Probe != nil:
			if err := ex.startScans(ctx, result.Dependencies, ToExplain); err != nil {
				return err
			}
			custom.Answers = append(custom.Answers, result.Probe(ctx, prober{ex, purpose != ToDescribe}))
		case failure != nil:
			ex.Secrecy.Quotes = ex.Secrecy.Quotes || result.Quotes
			return failure
		default:
			ex.params.Types = params.Types
			return ex.startScans(ctx, result.Dependencies, purpose)
		}
	}
	return errUnsteady()
}

// BindQuery is Bind for a query within a utility statement, which may change the result.
func (ex *Execution) BindQuery(ctx context.Context, purpose Purpose, query *ast.Query) (node plan.Node, _ error) {
	err := ex.Bind(ctx, purpose, func(r *resolve.Resolver) (err error) {
		node, err = r.Binder().Query(ctx, query)
		return err
	})
	if err != nil || purpose == ToDescribe {
		return node, err
	}
	return ex.Instantiate(node)
}

// ViewColumns returns the columns that a view has now. The caller checks that the user may know of it.
func (ex *Execution) ViewColumns(ctx context.Context, view *catalog.Object) (columns []*plan.Column, _ error) {
	err := ex.Bind(ctx, ToDescribe, func(r *resolve.Resolver) error {
		node, err := r.View(ctx, view)
		if err == nil {
			columns = node.Columns()
		}
		return err
	})
	return columns, err
}

// Mentions is that of resolve.Names.
func (ex *Execution) Mentions(ctx context.Context, view *catalog.Object) ([]resolve.Mention, error) {
	return ex.Names.Mentions(ctx, view, ex.custom())
}

// DefineRule is that of resolve.Names.
func (ex *Execution) DefineRule(ctx context.Context, of *catalog.Object, text string, dialect ast.Dialect, as *types.Type) (*catalog.Rule, *resolve.Dependencies, error) {
	return ex.Names.DefineRule(ctx, ex.custom(), of, text, dialect, as)
}

// RoutineMentions is that of resolve.Names.
func (ex *Execution) RoutineMentions(ctx context.Context, o *catalog.Object) ([]resolve.Mention, error) {
	return ex.Names.RoutineMentions(ctx, o, ex.custom())
}
