package run

import (
	"reflect"
	"slices"
	"sync/atomic"

	"deltad/exec/internal/resolve"
	"deltad/exec/internal/settings"
	"deltad/internal/memo"
	"deltad/internal/sql/ast"
	"deltad/internal/sql/types"
)

// planCacheSize bounds the estimated bytes of the cached plans.
const planCacheSize = 32 << 20

// PlanCache keeps generic plans for all sessions. Nothing is ever invalidated in it: each execution checks what its plan
// rests on, and replaces one that is stale.
type PlanCache struct {
	plans *memo.Cache[planKey, *cachedPlan]
	// Hits counts the statements that ran or were described by a cached plan, and Misses those that were bound.
	Hits, Misses atomic.Int64
}

// NewPlanCache returns an empty cache.
func NewPlanCache() *PlanCache {
	return &PlanCache{plans: memo.NewCache[planKey, *cachedPlan](planCacheSize)}
}

// Size is the estimated bytes in the cache.
func (c *PlanCache) Size() int64 { return c.plans.Size() }

// Source identifies a statement to the cache. Its zero value is one that is not worth keeping.
type Source struct {
	// Tree stands for the text and the dialect that it was read in, since the parser's results are cached too.
	Tree ast.Statement
	// Length is that of the text.
	Length int
}

type planKey struct {
	tree     ast.Statement
	settings settings.Binding
	// params tells most lists of types apart.
	params string
}

// cachedPlan is a generic plan or, without one, the knowledge that the statement needs custom plans.
type cachedPlan struct {
	plan *Plan
	deps *resolve.Dependencies
	// declared is the types of the parameters as they were given, and params as binding has completed them.
	declared, params []types.Type
}

func keyOf(source Source, binding settings.Binding, declared []types.Type) planKey {
	params := make([]byte, 0, 64)
	for _, t := range declared {
		params = append(params, byte(t.Kind), byte(t.Alias), byte(t.Precision), byte(t.Scale)) //nolint:gosec // they are small
	}
	return planKey{source.Tree, binding, string(params)}
}

func (c *PlanCache) get(key planKey, declared []types.Type) *cachedPlan {
	cached, _ := c.plans.Get(key)
	if cached == nil || !slices.EqualFunc(cached.declared, declared, identical) {
		return nil
	}
	return cached
}

func (c *PlanCache) put(key planKey, source Source, cached *cachedPlan) {
	const overhead = 1 << 10
	size := overhead + resolve.BytesPerCharacter*source.Length
	if cached.deps != nil {
		size += cached.deps.Size
	}
	c.plans.Put(key, cached, size)
}

// identical is quick for the types that are no more than their kind, as most parameters' are.
func identical(a, b types.Type) bool {
	if a.Kind == b.Kind && a.Kind < types.Real && a.Alias == b.Alias {
		return true
	}
	return reflect.DeepEqual(a, b)
}
